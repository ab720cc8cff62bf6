"""Symmetry of the objects' places: in a mirror at any angle, or under a turn."""

from typing import NamedTuple

import numpy as np

from rulesight.valuation.groups.clusters import evident_clusters
from rulesight.valuation.groups.figure import TINY, Figure, distances, remembered

_ANCHORS, _ANCHOR_PARTNERS = 2, 16  # an axis takes an outermost object to one about as far out
_MOST_FOLDS = 12
_AS_GOOD, _AS_GOOD_FACTOR = 0.002, 1.5  # errors that are this near the least are ties
_EVIDENT = 0.1  # of the distance between neighbours: an error that chance seldom gives
_CELLS = 2**21


class Symmetry(NamedTuple):
    """``error`` is the root mean square distance from an object's image to the nearest object,
    which is its partner. ``angle`` is that of the mirror's axis, or of the turn, in radians."""

    error: float
    angle: float
    partners: np.ndarray


def of_figure(figure: Figure, kind: str) -> np.ndarray:
    """The error of its best "mirror" or "rotation"."""
    return np.array(_least_error(_FINDERS[kind](figure.points)))


def of_partners(figure: Figure, kind: str) -> np.ndarray:
    """That error, for the pairs that the symmetry joins.

    Where the places have several symmetries, it is the one whose partners look most alike.
    """

    def unlikeness(symmetry: Symmetry) -> int:
        return int((abs(figure.looks - figure.looks[symmetry.partners]) > 0.5).sum())

    errors = np.full((len(figure.points),) * 2, np.nan)
    if symmetries := _FINDERS[kind](figure.points):
        every, partners = np.arange(len(errors)), min(symmetries, key=unlikeness).partners
        errors[every, partners] = errors[partners, every] = _least_error(symmetries)
    return errors


def of_clusters(figure: Figure, kind: str) -> np.ndarray:
    """For each object, the error of its cluster."""
    errors = np.full(len(figure.points), np.nan)
    for members in evident_clusters(figure):
        errors[members] = _least_error(_FINDERS[kind](figure.points[members]))
    return errors


def mirror_axis(figure: Figure) -> np.ndarray:
    """Degrees anticlockwise from the horizontal, from -22.5, so that no usual axis is at an end.

    There is none unless the figure has just one evident axis.
    """
    mirrors = mirrors_of(figure.points)
    one_axis = len({mirror.partners.tobytes() for mirror in mirrors}) == 1
    if not (one_axis and _is_evident(figure.points, mirrors[0].error / 2)):
        return np.array(np.nan)
    return np.array((22.5 - np.degrees(mirrors[0].angle)) % 180 - 22.5)


def shows(figure: Figure, kind: str) -> bool:
    return _is_evident(figure.points, float(of_figure(figure, kind)))


def shows_symmetric_clusters(figure: Figure) -> bool:
    """There are several clusters of some size, and one is symmetric."""
    clusters = [figure.points[own] for own in evident_clusters(figure) if len(own) > 3]
    return len(clusters) > 1 and any(
        _is_evident(own, 2 * _least_error(mirrors_of(own) + rotations_of(own))) for own in clusters
    )


@remembered
def mirrors_of(points: np.ndarray) -> list[Symmetry]:
    """The best mirrors through the centroid. One that moves no object does not count."""
    if len(points) < 2:
        return []
    centred = points - points.mean()
    radii = abs(centred)
    anchors = np.argsort(-radii, kind="stable")[:_ANCHORS]
    others = np.argsort(abs(radii - radii[anchors, None]), 1, kind="stable")[:, :_ANCHOR_PARTNERS]
    doubled = np.angle(centred[anchors, None] * centred[others]).ravel()
    partners = _nearest(np.exp(1j * doubled)[:, None] * centred.conj(), centred)
    doubled = np.angle((centred * centred[partners]).sum(1))
    images = np.exp(1j * doubled)[:, None] * centred.conj()
    moving = (partners != np.arange(len(points))).any(1)
    return _best(images[moving], centred, partners[moving], doubled[moving] / 2)


@remembered
def rotations_of(points: np.ndarray) -> list[Symmetry]:
    """The best turns about the centroid by a whole fraction of a circle, the smallest first."""
    if len(points) < 2:
        return []
    centred = points - points.mean()
    angles = 2 * np.pi / np.arange(min(len(points), _MOST_FOLDS), 1, -1)
    images = np.exp(1j * angles)[:, None] * centred
    partners = _nearest(images, centred)
    moving = (partners == np.arange(len(points))).sum(1) <= max(len(points) // 4, 1)
    return _best(images[moving], centred, partners[moving], angles[moving])


_FINDERS = {"mirror": mirrors_of, "rotation": rotations_of}


def _nearest(images: np.ndarray, points: np.ndarray) -> np.ndarray:
    parts = np.array_split(images, min(images.size * len(points) // _CELLS + 1, len(images)))
    return np.vstack([abs(part[..., None] - points).argmin(2) for part in parts])


def _best(
    images: np.ndarray, points: np.ndarray, partners: np.ndarray, angles: np.ndarray
) -> list[Symmetry]:
    errors = np.sqrt((abs(images - points[partners]) ** 2).mean(1))
    good = errors <= _AS_GOOD + _AS_GOOD_FACTOR * errors.min(initial=np.inf)
    return [*map(Symmetry, errors[good].tolist(), angles[good].tolist(), partners[good])]


def _least_error(symmetries: list[Symmetry]) -> float:
    return min((one.error for one in symmetries), default=np.nan)


def _is_evident(points: np.ndarray, error: float) -> bool:
    if len(points) < 4:
        return False
    return bool(error + TINY < _EVIDENT * np.sort(distances(points), 1)[:, 1].mean())

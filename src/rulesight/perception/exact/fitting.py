"""Finds the named shapes that account for a patch, and what it costs to say so.

Costs are in nats. A shape pays for its misfit, for being rare, warped or tilted, and for what of
it would be hidden. So a rectangle with a side out of sight is a square, if enough of one shows.
"""

from typing import NamedTuple

import numpy as np

from rulesight.perception.exact.patches import Patch, square
from rulesight.perception.exact.poses import Poses
from rulesight.perception.exact.starts import starts_for
from rulesight.perception.exact.templates import TEMPLATES
from rulesight.perception.opencv import cv2

SMALLEST = 8
"""The pixels across a patch, below which too many shapes fit."""

# For each round, the reach of its steps as a share of the patch's side, and how many poses of
# each template go on.
_ROUNDS = (((0.1, 0.06, 0.04), 3), ((0.03, 0.02, 0.02), 1), ((0.01, 0.01, 0.01, 0.01), 1))
_EVIDENCE = 8  # A rim counts as this many independent points.
_STRAYS = 0.04  # The share of a rim that may be anywhere.
_TILTED, _MOSTLY_HIDDEN, _DEAREST = 1.3, 5, 9.5  # Nats.
_USUALLY_HIDDEN, _MOST_HIDDEN, _MOST_EXPOSED = 0.35, 0.55, 0.01  # Of a shape's area.
_LEAST_WARP = 0.085  # Of an ellipse or a rectangle: a stretch of a fifth.
_STEEPEST_SQUARE = np.radians(41)
_RINGS = np.sqrt((np.arange(12) + 0.5) / 12)  # Of equal areas.
_RARITIES, _UPRIGHTS, _LOOSEST = np.array([(t.rarity, t.upright, t.loosest) for t in TEMPLATES]).T


class Fit(NamedTuple):
    name: str
    pose: Poses
    cost: float

    @property
    def is_an_x(self) -> bool:
        return self.name == "cross" and (self.pose.shrinks[0] ** 4).real < 0


def noise_of(patch: Patch) -> float:
    """How far a rim may typically be from its outline, in pixels."""
    return 0.32 + 0.003 * patch.side


def fits_of(patch: Patch) -> list[Fit]:
    """The best of each name that fits, best first."""
    if patch.side < SMALLEST:
        return []
    poses = _settled(patch)
    misfits, _ = _misfits_and_depths(poses, patch)
    hidden = _shares_on(cv2.erode(~patch.silhouette, square(3)), poses, patch)
    costs = _costs(poses, misfits) + 2 * hidden
    costs += _MOSTLY_HIDDEN * ((hidden - _USUALLY_HIDDEN) / 0.04).clip(0, 1)
    fit = (costs < _DEAREST) & (misfits < _LOOSEST[poses.templates]) & (hidden < _MOST_HIDDEN)
    fit &= _shares_on(patch.ground, poses, patch) < _MOST_EXPOSED
    named = filter(None, (_named(poses[[row]], costs[row]) for row in np.flatnonzero(fit).tolist()))
    best: dict[str, Fit] = {}
    for one in sorted(named, key=lambda one: one.cost):
        best.setdefault(one.name, one)
    return [*best.values()]


def _settled(patch: Patch) -> Poses:
    """The best pose of each template that is not far behind the best of all."""
    poses, precision = starts_for(patch.rim), noise_of(patch) / _EVIDENCE**0.5
    for reaches, count in _ROUNDS:
        for reach in reaches:
            poses = poses.improved(patch.rim, 0.5 + reach * patch.side, precision)
        misfits, depths = _misfits_and_depths(poses, patch)
        costs = _costs(poses, misfits) + 100 * depths
        order = np.lexsort((costs, poses.templates))
        order = order[costs[order] <= 8 * costs.min() + 2 * _DEAREST]
        templates = poses.templates[order]
        poses = poses[order[np.arange(len(order)) - templates.searchsorted(templates) < count]]
    return poses


def _misfits_and_depths(poses: Poses, patch: Patch) -> tuple[np.ndarray, np.ndarray]:
    """The mean square of the rim's distances from where it may be, in units of noise; and how
    far within the outline the rim lies on average, over the patch's side."""
    distances = poses.distances(patch.rim.points)
    errors = np.where(patch.rim.bare, distances, distances.clip(0)) / noise_of(patch)
    squares = np.sort(errors**2, axis=1)[:, : round((1 - _STRAYS) * errors.shape[1])]
    return squares.mean(axis=1), (-distances).clip(0).mean(axis=1) / patch.side


def _costs(poses: Poses, misfits: np.ndarray) -> np.ndarray:
    steps = _UPRIGHTS[poses.templates]
    tilts = np.abs((np.angle(poses.shrinks, deg=True) + steps / 2) % steps - steps / 2)
    oddness = _RARITIES[poses.templates] + poses.strain + _TILTED * (tilts / 6).clip(0, 1) ** 2
    return _EVIDENCE * misfits / 2 + oddness


def _shares_on(mask: np.ndarray, poses: Poses, patch: Patch) -> np.ndarray:
    """How much of each shape's area lies on one of the patch's masks."""
    spokes = poses.outlines(6) - poses.centres[:, None]
    areas = np.abs((spokes.conj() * np.roll(spokes, 1, axis=1)).imag)
    points = poses.centres[:, None, None] + spokes[..., None] * _RINGS
    return np.average(patch.at(mask, points).mean(axis=2), axis=1, weights=areas)


def _named(pose: Poses, cost: float) -> Fit | None:
    """None for a long shape that is not long enough to differ from the plain one."""
    name = TEMPLATES[pose.templates[0]].name
    if name in ("ellipse", "rectangle", "diamond") and abs(pose.warps[0]) < _LEAST_WARP:
        return None
    if name == "square" and abs(np.angle(pose.shrinks[0] ** 4)) / 4 > _STEEPEST_SQUARE:
        return Fit("diamond", pose, cost + 1)
    return Fit(name, pose, cost)

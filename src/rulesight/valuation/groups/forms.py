"""Circles and polygons that some points might outline, many at a time."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from rulesight.valuation.groups import evidence
from rulesight.valuation.groups.figure import TINY
from rulesight.valuation.groups.lines import best_line, locate_on_segments, segments

_MOST_CIRCLES, _MOST_SIDES = 1500, 24
_OVERSHOOT = 0.1  # how far a form may reach beyond all objects, in parts of the image
_SKEW = 0.15  # radians by which a square's sides may be off
_SQUARE_SIDES, _TRIANGLE_SIDES = 1.35, 1.7  # the longest over the shortest


@dataclass(frozen=True)
class Circles:
    centres: np.ndarray
    radii: np.ndarray
    form, fitted, fewest = "circle", 3, 5

    @property
    def perimeters(self) -> np.ndarray:
        return 2 * np.pi * self.radii

    def take(self, which: np.ndarray) -> Circles:
        return Circles(self.centres[which], self.radii[which])

    def offsets(self, points: np.ndarray) -> np.ndarray:
        return abs(abs(points - self.centres[:, None]) - self.radii[:, None])

    def places(self, points: np.ndarray) -> np.ndarray:
        """(forms, points): how far round each point is, from 0 to 1."""
        return np.angle(points - self.centres[:, None]) / (2 * np.pi) % 1

    def refitted(self, members: np.ndarray) -> Circles:
        """For a single form."""
        terms = np.stack([2 * members.real, 2 * members.imag, np.ones(len(members))], 1)
        x, y, _ = np.linalg.lstsq(terms, abs(members) ** 2)[0]
        centre = complex(x, y)
        return Circles(np.array([centre]), np.array([abs(members - centre).mean()]))


@dataclass(frozen=True)
class Polygons:
    """``corners`` is (forms, corners)."""

    corners: np.ndarray
    fitted = 5

    @property
    def form(self) -> str:
        return "triangle" if self.corners.shape[1] == 3 else "square"

    @property
    def fewest(self) -> int:
        return 2 * self.corners.shape[1]

    @property
    def sides(self) -> np.ndarray:
        return abs(np.roll(self.corners, -1, 1) - self.corners)

    @property
    def perimeters(self) -> np.ndarray:
        return self.sides.sum(1)

    def take(self, which: np.ndarray) -> Polygons:
        return Polygons(self.corners[which])

    def offsets(self, points: np.ndarray) -> np.ndarray:
        return self._on_sides(points)[0].min(1)

    def places(self, points: np.ndarray) -> np.ndarray:
        offsets, along = self._on_sides(points)
        along = along + (self.sides.cumsum(1) - self.sides)[..., None]
        own = np.take_along_axis(along, offsets.argmin(1)[:, None], 1)[:, 0]
        return own / self.perimeters[:, None] % 1

    def refitted(self, members: np.ndarray) -> Polygons:
        offsets = self._on_sides(members)[0][0]
        on_sides = offsets <= offsets.min(0) + evidence.TOLERANCES[0]
        if on_sides.sum(1).min() < 2:
            return self
        centres, headings = np.array([best_line(members[own]) for own in on_sides]).T
        corners = _crossings(centres, headings, np.arange(len(centres))[None])
        return Polygons(corners) if abs(corners - self.corners).max() < _OVERSHOOT else self

    def _on_sides(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return locate_on_segments(self.corners, np.roll(self.corners, -1, 1), points)


Forms = Circles | Polygons


def circles_through(points: np.ndarray) -> Circles:
    a, b, c = points[evidence.some_tuples(points, 3, _MOST_CIRCLES)]
    b, c = b - a, c - a
    area = (b.conj() * c).imag
    centres = (abs(b) ** 2 * c - abs(c) ** 2 * b) / (2j * np.where(area, area, TINY))
    circles = Circles(a + centres, abs(centres))
    extremes = circles.centres[:, None] + circles.radii[:, None] * np.array([1, 1j, -1, -1j])
    return circles.take(_among(extremes, points) & (circles.radii > TINY))


def polygons_along(points: np.ndarray) -> list[Polygons]:
    """The triangles and the squares whose sides lie on the clearest lines."""
    found = itertools.islice(segments(points), _MOST_SIDES)
    if len(lines := [best_line(points[one.members]) for one in found]) < 3:
        return []
    centres, headings = np.array(lines).T
    turns = headings[:, None] / headings
    first, second = np.triu(abs(turns.imag) < _SKEW, 1).nonzero()
    one, other = np.triu(abs(turns.real[np.ix_(first, first)]) < _SKEW, 1).nonzero()
    squares = np.stack([first[one], first[other], second[one], second[other]], 1)
    triangles = evidence.combinations(len(lines), 3).T
    polygons = []
    for sides, uneven in ((triangles, _TRIANGLE_SIDES), (squares, _SQUARE_SIDES)):
        every = Polygons(_crossings(centres, headings, sides))
        regular = every.sides.max(1) < uneven * every.sides.min(1)
        polygons.append(every.take(regular & _among(every.corners, points)))
    return polygons


def _crossings(centres: np.ndarray, headings: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Where each of the lines in a row of ``sides`` meets the one before it."""
    before = np.roll(sides, 1, 1)
    slant = (headings[sides] / headings[before]).imag
    reach = ((centres[before] - centres[sides]) / headings[before]).imag
    return centres[sides] + headings[sides] * reach / np.where(slant, slant, TINY)


def _among(extremes: np.ndarray, points: np.ndarray) -> np.ndarray:
    within = np.ones(len(extremes), bool)
    for own, every in ((extremes.real, points.real), (extremes.imag, points.imag)):
        within &= ((own > every.min() - _OVERSHOOT) & (own < every.max() + _OVERSHOOT)).all(1)
    return within

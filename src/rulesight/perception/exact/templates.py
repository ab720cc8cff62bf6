"""The exact outlines of the named shapes, for fitting to pixels.

Points are complex numbers, x + iy. Every outline can be seen whole from the origin, so the
direction of a point says which side to measure it against.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

DIRECTIONS = 720
VARIANTS = 33

CONCAVE = (None, "star", "cross", "heart")
"""The names of the shapes that may have notches; None is any nameless one."""

_RIGID, _PLIANT, FREE = 0.025, 0.05, 0.25


class Template(NamedTuple):
    """A shape, of any size and at any tilt."""

    name: str
    corners: Callable[[float], np.ndarray]
    """Of each variant from 0 to 1, such as a star with ever blunter points."""
    period: float
    """The degrees after which it looks the same again."""
    stretch: float = _RIGID
    skew: float = _RIGID
    """How much of each is usual. A stretch of s makes the width (1 + s) / (1 - s) of the height."""
    rarity: float = 1
    """What it costs to say that this is the shape, in nats."""
    upright: float = 90
    """The tilts that are usual are multiples of these degrees."""
    loosest: float = 1
    """The greatest misfit. People draw hearts in many ways."""


def _ring(count: int) -> np.ndarray:
    """Evenly spread on the unit circle, starting straight up."""
    return -1j * np.exp(2j * np.pi * np.arange(count) / count)


def _regular(count: int) -> Callable[[float], np.ndarray]:
    return lambda variant: _ring(count)


def _square(variant: float) -> np.ndarray:
    """In the upper half of its variants, with ever rounder corners."""
    radius = max(0.004, variant - 0.5)
    arc = (1 - radius) * (1 + 1j) + radius * np.exp(0.5j * np.pi * np.linspace(0, 1, 5))
    return np.outer(_ring(4), arc).ravel() * 0.8


def _star(points: int) -> Callable[[float], np.ndarray]:
    bluntest = 0.5 if points == 4 else 0.64
    return lambda variant: _ring(2 * points) * ([1, 0.28 + (bluntest - 0.28) * variant] * points)


def _cross(variant: float) -> np.ndarray:
    arm = 0.08 + 0.44 * variant
    return np.outer(_ring(4), [1 - arm * 1j, 1 + arm * 1j, arm + arm * 1j]).ravel()


def _heart(variant: float) -> np.ndarray:
    """From the well-known curve, with its hollow flanks, to two half discs on a square."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    heights = np.cos(np.outer(angles, [1, 2, 3, 4])) @ [-13, 5, 2, 1]
    curve = np.sin(angles) ** 3 + 1j * (heights - 1) / 16
    lobe = 0.41 - 0.2j + 0.59 * np.exp(1j * np.linspace(-0.75, 0.25, 20) * np.pi)
    half = np.append(lobe, 1.03j)
    plain = np.append(half, -half[-2:0:-1].conj())
    radii = np.interp(np.angle(curve), np.angle(plain), np.abs(plain), period=2 * np.pi)
    return curve * (1 + variant * (radii / np.abs(curve) - 1))


TEMPLATES = (
    Template("circle", _regular(180), 30, rarity=0.3, upright=1),
    Template("ellipse", _regular(180), 180, FREE, rarity=2.3),
    Template("square", _square, 90, rarity=0, upright=45),
    Template("rectangle", _square, 180, FREE, rarity=2.7),
    Template("diamond", _square, 180, skew=FREE, rarity=2, upright=45),
    Template("triangle", _regular(3), 120, FREE, FREE, rarity=1.8, upright=1),
    Template("pentagon", _regular(5), 72, _PLIANT, _PLIANT, upright=18),
    Template("hexagon", _regular(6), 60, _PLIANT, _PLIANT, upright=30),
    Template("star", _star(5), 72, upright=18),
    *(Template("star", _star(count), 360 / count, rarity=4, upright=1) for count in (4, 6, 7, 8)),
    Template("cross", _cross, 90, upright=45),
    Template("heart", _heart, 360, _PLIANT, loosest=2),
)


class Sides(NamedTuple):
    """For each template, variant and direction from -180 degrees on: the side that lies there."""

    normals: np.ndarray
    """Of such a length that their dot product with every point on the side is 1."""
    changes: np.ndarray
    """The normals' derivatives by the variant."""


@functools.cache
def sides() -> Sides:
    normals, changes = np.zeros((2, len(TEMPLATES), VARIANTS, DIRECTIONS), np.complex64)
    step = 1e-3
    for index, template in enumerate(TEMPLATES):
        for number, variant in enumerate(np.linspace(0, 1, VARIANTS)):
            corners = template.corners(variant)
            order = np.angle(corners).argsort()
            facing = order[np.angle(corners)[order].searchsorted(np.angle(directions())) - 1]
            own, next_ = _normals(corners), _normals(template.corners(variant + step))
            normals[index, number] = own[facing]
            changes[index, number] = (next_ - own)[facing] / step
    return Sides(normals, changes)


@functools.cache
def directions() -> np.ndarray:
    return -np.exp(2j * np.pi * (np.arange(DIRECTIONS) + 0.5) / DIRECTIONS)


def _normals(corners: np.ndarray) -> np.ndarray:
    outwards = -1j * (np.roll(corners, -1) - corners)
    return outwards / dot(outwards, corners)


def dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one.real * other.real + one.imag * other.imag

"""Checks what was found against the pixels.

Every edge in a flat figure is some object's outline, or furniture such as an axis. So the found
objects are painted over the image. An edge that stays uncovered was missed or misread.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulesight.perception.examples import INPUT_SIDE, Finish
from rulesight.perception.opencv import cv2
from rulesight.perception.paints import filled
from rulesight.perception.palette import Rgb, contrast
from rulesight.perception.pyramid import Pyramid
from rulesight.perception.things import SAME_PAINT, Thing

FAINTEST = 16  # Levels across an edge.
_FAINTEST_SHADING = 3
_MOST_NOISE = 48
_ECHO = 0.35  # The share of an edge's strength that compression may scatter around it.
_ECHO_REACH = 14  # The image's own pixels.
_RULED = 0.45  # Of a row or a column of a plot.
_LARGEST_PATCH = 0.3  # Of the side. A larger one is a plot's ground, or shows by its edges.
_SPECK = 8  # Pixels of edge.
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_NOWHERE = np.zeros((0, 4))


class Unexplained(NamedTuple):
    """Places are boxes in the image's pixels."""

    edges: np.ndarray = _NOWHERE
    share: float = 0
    """Of all the image's edges."""
    patches: np.ndarray = _NOWHERE
    """Flat colour that is neither an object's nor the ground's. It may be a thick line, or a small
    object whose edges a neighbour's outline hides or outshines."""


def unexplained(
    pyramid: Pyramid, things: Sequence[Thing], furniture: np.ndarray | None, side: int
) -> Unexplained:
    """At a resolution of ``side`` or more. ``furniture`` is a mask of the square around it all."""
    image, factor = pyramid.reduced(pyramid.side / side)
    strength = edge_strength(image)
    outlines, colored, cores = _paint(image, factor, things, pyramid.background)
    odd = ~(_above(strength, FAINTEST - 1) | colored)
    holes = odd & cores
    patches = _boxes(odd & ~near(image, pyramid.background), 0) * factor
    patches = patches[(patches[:, 2:] - patches[:, :2]).max(axis=1) < _LARGEST_PATCH * pyramid.side]

    if furniture is not None:
        outlines |= _rulings(strength)
        enlarged = cv2.resize(furniture, (max(image.shape[:2]),) * 2)
        outlines = np.maximum(
            outlines, (enlarged[: len(image), : image.shape[1]] > 0) * np.uint8(255)
        )
    uncovered = cv2.subtract(strength, outlines)
    if uncovered.max() < FAINTEST:
        return Unexplained(_boxes(holes, _SPECK) * factor, patches=patches)
    noise = min(_MOST_NOISE, 3 * np.quantile(strength[::3, ::3], 0.3))
    nearby = cv2.dilate(strength, np.ones((2 * max(2, _ECHO_REACH // factor) + 1,) * 2, np.uint8))
    edges = strength >= np.maximum(FAINTEST + noise, _ECHO * nearby)
    boxes, pixels = _places(edges & (uncovered > 0) | (holes > 0), _SPECK)
    return Unexplained(boxes * factor, pixels / max(1, (edges | (holes > 0)).sum()), patches)


def shaded_share(pyramid: Pyramid) -> float:
    """Of the image, where colour changes gently. A flat figure has only plains and edges."""
    strength = edge_strength(pyramid.reduced(pyramid.side / INPUT_SIDE)[0])
    return float(np.mean((strength >= _FAINTEST_SHADING) & (strength < _MOST_NOISE)))


def has_long_line(pyramid: Pyramid) -> bool:
    """Whether an unbroken, level or upright edge crosses much of the image, as in any plot."""
    image, _ = pyramid.reduced(pyramid.side / (4 * INPUT_SIDE))
    edges = (edge_strength(image) >= FAINTEST // 2).view(np.uint8)
    lines = np.ones((1, 1 + image.shape[1] * 2 // 5)), np.ones((1 + len(image) * 2 // 5, 1))
    return any(cv2.erode(edges, line, borderValue=0).any() for line in lines)


def _rulings(strength: np.ndarray) -> np.ndarray:
    """A mask of the rows and columns that are edge over much of their length, dashed or not."""
    edges = strength >= FAINTEST // 2
    rows, columns = (edges.mean(axis=axis, keepdims=True) > _RULED for axis in (1, 0))
    return cv2.dilate((rows | columns) * np.uint8(255), _NEIGHBOURS)


def edge_points(pyramid: Pyramid, thing: Thing) -> np.ndarray:
    """(points, 2): where the image has an edge under the object's outline."""
    image, factor = pyramid.reduced(thing.window[2] / (2 * len(thing.outline)))
    there, outline = _placed(thing.outline, thing.window / factor, image.shape)
    if not outline.size:
        return np.zeros((0, 2))
    strength = edge_strength(image[there]) * (outline > 127)
    rows, columns = np.nonzero(strength >= max(FAINTEST, _ECHO * strength.max()))
    return (np.column_stack([columns + there[1].start, rows + there[0].start]) + 0.5) * factor


def edge_strength(image: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _NEIGHBOURS))
    return cv2.max(cv2.max(red, green), blue)


def _paint(
    image: np.ndarray, factor: int, things: Sequence[Thing], background: Rgb
) -> tuple[np.ndarray, ...]:
    """Masks of what is within a pixel of an outline, of what has the colour that it should, and
    of what lies deep within a plainly filled shape."""
    outlines, colored, cores = np.zeros((3, *image.shape[:2]), np.uint8)
    for thing in things:
        there, masks = _placed(_masks_of(thing), thing.window / factor, image.shape)
        if not (part := image[there]).size:
            continue
        outline, ink, core = map(np.asarray, cv2.split(masks))
        outlines[there] |= outline
        cores[there] |= core
        colored[there] |= ink if thing.marked else ink & near(part, thing.paint)
        if contrast(thing.ground, background) >= FAINTEST:
            colored[there] |= near(part, thing.ground) & (255 - core)
    outlines = cv2.dilate(_above(outlines, 31), _NEIGHBOURS)
    return outlines, _above(colored, 31), _above(cores, 224)


def _above(levels: np.ndarray, level: int) -> np.ndarray:
    return cv2.threshold(levels, level, 255, cv2.THRESH_BINARY)[1]


def _masks_of(thing: Thing) -> np.ndarray:
    """Its outline, where its paint may be, and where nothing else should be."""
    body = filled(thing.outline)
    is_solid = thing.named and thing.finish == Finish.FILLED
    core = body & ~thing.outline if is_solid else np.zeros_like(body)
    ink: np.ndarray = cv2.dilate(thing.ink * np.uint8(255), _NEIGHBOURS)
    return cv2.merge([thing.outline, ink | (body if thing.marked else core), core])


def _placed(
    mask: np.ndarray, window: np.ndarray, shape: tuple[int, ...]
) -> tuple[tuple[slice, slice], np.ndarray]:
    """The part of an image that a window covers, and the window's mask there."""
    left, top, side = (round(length) for length in window.tolist())
    side = max(side, 1)
    there = np.s_[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
    own = np.s_[max(-top, 0) : max(shape[0] - top, 0), max(-left, 0) : max(shape[1] - left, 0)]
    method = cv2.INTER_AREA if side < len(mask) / 2 else cv2.INTER_LINEAR
    return there, cv2.resize(mask, (side, side), interpolation=method)[own]


def near(image: np.ndarray, color: Rgb, levels: float = SAME_PAINT) -> np.ndarray:
    low, high = ([level + offset for level in color] for offset in (-int(levels), int(levels)))
    return cv2.inRange(image, tuple(low), tuple(high))


def _boxes(mask: np.ndarray, speck: int) -> np.ndarray:
    return _places(mask, speck)[0] if cv2.countNonZero(mask) > speck else _NOWHERE


def _places(mask: np.ndarray, speck: int) -> tuple[np.ndarray, int]:
    """The boxes of a mask's connected parts that are larger than a speck, and their pixels."""
    parts = np.asarray(cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:], float)
    parts = parts[parts[:, cv2.CC_STAT_AREA] > speck]
    boxes = np.hstack([parts[:, :2], parts[:, :2] + parts[:, 2:4]])
    return boxes, int(parts[:, cv2.CC_STAT_AREA].sum())

"""Cuts a blot into patches of one paint each."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulesight.perception import check
from rulesight.perception.blots import Blot
from rulesight.perception.exact.patches import (
    FURTHEST_BLEND,
    MARGIN,
    WIDEST_EDGE,
    Patch,
    joined,
    square,
)
from rulesight.perception.images import blank_image
from rulesight.perception.opencv import cv2
from rulesight.perception.paints import are_blends, filled
from rulesight.perception.palette import Rgb, contrast
from rulesight.perception.things import SAME_PAINT

FLAT = 10  # Levels. Paints that differ by more are two.

_MOST_PAINTS, _MOST_PATCHES = 16, 24  # More are a gradient, a texture or a crowd.
_WIDEST_LINE = 6.5  # Pixels.
_LIGHTEST_BLACK = 60  # Levels.
# Compression blurs hues more than brightness, so differences of brightness count for more.
_BRIGHTNESS_AND_HUES = np.array([[0.6, 1.2, 0.2], [0.5, -0.4, -0.1], [-0.2, -0.3, 0.5]], np.float32)


def patches_of(blot: Blot, width: int, height: int) -> list[Patch]:
    """Largest first, in an image of this size; none if the blot is not a few flat patches."""
    corner = blot.box[:2].astype(int) - MARGIN
    mask = np.pad(blot.mask, MARGIN)
    colors = blank_image(len(mask), mask.shape[1], blot.ground)
    colors[MARGIN:-MARGIN, MARGIN:-MARGIN] = blot.colors
    beyond = np.full_like(mask, 255)
    left, top, right, bottom = (np.array([0, 0, width, height]) - np.tile(corner, 2)).clip(0)
    beyond[top:bottom, left:right] = 0

    inked = mask & ~check.near(colors, blot.ground, 0.4 * contrast(blot.paint, blot.ground))
    line = Patch(corner, inked, blot.paint, beyond, mask & ~inked, is_line=True)
    is_thin = line.keeps_to_its_rim(_WIDEST_LINE)
    if is_thin and are_blends(colors[inked > 0], blot.paint, blot.ground).mean() > 0.9:
        return [line]

    painted = [*itertools.islice(_painted(colors, filled(mask), blot.ground), _MOST_PATCHES + 1)]
    if len(painted) > _MOST_PATCHES:
        return []
    patches = [Patch(corner, pixels, paint, beyond, mask) for pixels, paint in painted]
    fills = [patch for patch in patches if not _is_line(patch, mask)]
    fills.sort(key=lambda patch: -cv2.countNonZero(patch.silhouette))
    return [*_with_covers(fills, mask, beyond, blot.ground)]


def _is_line(patch: Patch, blot_mask: np.ndarray) -> bool:
    """Whether it is another patch's edge, or an outline around the ground."""
    inside = blot_mask[(patch.silhouette & ~patch.pixels) > 0]
    is_empty = np.count_nonzero(inside) < len(inside) / 2
    return patch.keeps_to_its_rim(_WIDEST_LINE if is_empty else WIDEST_EDGE)


def _with_covers(
    patches: list[Patch], blot_mask: np.ndarray, beyond: np.ndarray, ground: Rgb
) -> Iterator[Patch]:
    """Each with what may hide it, which is never what it lies on."""
    inked = [patch for patch in patches if contrast(patch.paint, ground) > FLAT]
    hosts = {patch: [one for one in inked if one.encloses(patch)] for patch in patches}
    # In the colour of what lies around it, a patch is a gap in a heap, or the inside of an outline.
    around = {patch: own[-1].paint if own else ground for patch, own in hosts.items()}
    patches = [patch for patch in patches if contrast(patch.paint, around[patch]) > FLAT]
    painted = np.max([beyond, *(patch.pixels for patch in patches)], axis=0)
    loose = blot_mask & ~painted
    covers = painted | cv2.morphologyEx(loose, cv2.MORPH_OPEN, square(6))
    for patch in patches:
        beneath = joined(hosts[patch]).pixels if hosts[patch] else np.zeros_like(covers)
        yield replace(patch, covers=covers & ~beneath, loose=loose)


def _painted(colors: np.ndarray, mask: np.ndarray, ground: Rgb) -> Iterator[tuple[np.ndarray, Rgb]]:
    """The pixels and the paint of each patch. A blend goes to the nearest paint."""
    paints = _paints(colors, mask)
    exact = [check.near(colors, paint, 2) & mask for paint in paints]
    blends = np.nonzero(mask & ~np.max(exact, axis=0) if paints else mask * 0)
    offsets = colors[blends][:, None] - np.array([*paints, ground], np.float32)
    nearest = np.linalg.norm(offsets @ _BRIGHTNESS_AND_HUES.T, axis=2).argmin(axis=1)
    for index, (own, paint) in enumerate(zip(exact, paints, strict=True)):
        own[blends] = 255 * (nearest == index)
        for pixels in _bodies(own, colors, paint):
            yield pixels, paint


def _bodies(own: np.ndarray, colors: np.ndarray, paint: Rgb) -> Iterator[np.ndarray]:
    """The connected parts that have a core. A thinner one is an edge, or a blend of others."""
    pure = own & check.near(colors, paint)
    own = own & cv2.dilate(pure, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    own &= check.near(colors, paint, FURTHEST_BLEND)
    core = cv2.erode(pure, square(3))
    body = own & cv2.dilate(core, square(7))
    if max(paint) > _LIGHTEST_BLACK:  # A thin neck belongs to it, but a black one may be an edge.
        body |= own & check.near(colors, paint, SAME_PAINT / 2)
    labels = cv2.connectedComponents(body)[1]
    for label in np.flatnonzero(np.bincount(labels[core > 0]))[: 4 * _MOST_PATCHES]:
        pixels = (labels == label) * np.uint8(255)
        around = own & cv2.dilate(pixels, square(7))
        is_corner_of_a_line = cv2.countNonZero(around) > 1.15 * cv2.countNonZero(pixels)
        if not is_corner_of_a_line:
            yield pixels


def _paints(colors: np.ndarray, mask: np.ndarray) -> list[Rgb]:
    """The colours of the flat places, the largest first; none if a colour changes gradually."""
    flat = (check.edge_strength(colors) < FLAT) * np.uint8(255) & mask
    paints: list[Rgb] = []
    while len(samples := colors[flat > 0]):
        samples = samples[:: 1 + len(samples) // 100].astype(np.int16)
        differences = np.abs(samples[:, None] - samples).max(axis=2)
        commonest = (differences < FLAT / 2).sum(axis=1).argmax()
        paint = tuple(samples[commonest].tolist())
        same, close, akin = (
            (differences[commonest] <= most).sum() for most in (0, FLAT, SAME_PAINT)
        )
        is_exact = same > max(3, 0.9 * close)
        is_gradient = not is_exact and len(samples) > 50 and close < akin / 2
        if is_gradient or len(paints) > _MOST_PAINTS:
            return []
        spread = FLAT if is_exact else SAME_PAINT
        if all(contrast(paint, other) > spread for other in paints):
            paints.append(paint)
        flat &= ~check.near(colors, paint, spread)
    return paints

"""Which of the objects that were read to keep: not doubles, parts of others, or marks on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulesight.perception.check import edge_points
from rulesight.perception.examples import Finish
from rulesight.perception.opencv import cv2
from rulesight.perception.paints import filled, is_blend
from rulesight.perception.palette import Rgb, contrast
from rulesight.perception.pyramid import Pyramid
from rulesight.perception.sighting import box_areas, box_overlaps, distinct_boxes, shares_within
from rulesight.perception.things import CLEAR, SAME_PAINT, SURE, Thing, boxes_of

_SAME_BOX = 0.7  # IoU.
_INVISIBLE = 10  # Levels.
_MOSTLY = 0.7
_PARTLY = 0.4
_WITHIN = 0.9
_BORROWED = 0.9  # Of an object's edges.
_OFF_CENTRE = 0.2  # Of a tile's side.
_CLEAR_RANK = 5
_SIZE_WEIGHT = 4
_MOST_PARTS = 5
_AROUND_A_STROKE = np.ones((5, 5), np.uint8)
_A_CELL_WIDER = np.ones((3, 3), np.uint8)


def distinct_by_box(things: Sequence[Thing]) -> list[Thing]:
    """Of objects with nearly one box, the surest."""
    boxes = boxes_of(things)
    scores = np.array([thing.certainty + thing.objectness for thing in things])
    return [things[index] for index in distinct_boxes(boxes, scores, _SAME_BOX)]


def distinct_by_pixels(things: Sequence[Thing], pyramid: Pyramid) -> list[Thing]:
    """Drops, least sure first, each object whose ink or whose edges others account for.

    Boxes cannot decide this: nested objects share most of theirs, and a part shares little.
    """
    boxes, background = boxes_of(things), pyramid.background
    overlaps = box_overlaps(boxes, boxes)
    np.fill_diagonal(overlaps, 0)
    if not overlaps.any():
        return [thing for thing in things if contrast(thing.paint, background) >= _INVISIBLE]
    shares = shares_within(boxes, boxes)
    kept = ~_are_chains(things, shares)
    order = sorted(range(len(things)), key=lambda one: _standing(things[one]))
    for index in order:
        thing, others = things[index], np.flatnonzero(kept & (overlaps[index] > 0)).tolist()
        if kept[index] and contrast(thing.paint, background) < _INVISIBLE:
            # A hole in a letter and a gap in a heap are no objects, but a white disc on red is.
            kept[index] = any(_holds(things[other], thing) for other in others)
        if kept[index] and shares[index, others].sum() > _PARTLY:
            claims = [_claims(things[other], thing, overlaps[index, other]) for other in others]
            kept[index] = np.any(claims, axis=0).mean() < _MOSTLY
    for index in order:
        others = np.flatnonzero(kept & (overlaps[index] > 0)).tolist()
        if (
            others
            and kept[index]
            and not _stands_free(things[index], shares[index, others], background)
        ):
            kept[index] = not _borrows_edges(things[index], [things[i] for i in others], pyramid)
    return _with_signs_as_marks([thing for thing, keep in zip(things, kept, strict=True) if keep])


def _are_chains(things: Sequence[Thing], shares: np.ndarray) -> np.ndarray:
    """Which are large, nameless, and hold more sure shapes than any sign has parts."""
    sure = np.array([thing.named and thing.certainty >= SURE for thing in things])
    odd = np.array([thing.may_be_crowd and not thing.named for thing in things])
    return odd & ((shares[sure] > _WITHIN).sum(axis=0) > _MOST_PARTS)


def _stands_free(thing: Thing, shares: np.ndarray, background: Rgb) -> bool:
    """Whether it is sure, stands out, and has only these small shares in others' boxes."""
    stands_out = contrast(thing.paint, background) >= SAME_PAINT
    return thing.certainty >= SURE and stands_out and shares.sum() < _PARTLY


def _borrows_edges(thing: Thing, others: list[Thing], pyramid: Pyramid) -> bool:
    """Whether it brings neither ink nor an edge of its own, like a gap or a second reading."""
    if thing.certainty >= SURE and _has_own_ink(thing, others, pyramid.background):
        return False
    points = edge_points(pyramid, thing)
    covered = np.zeros(len(points), bool)
    for other in others:
        is_finer = other.window[2] < 1.5 * thing.window[2]
        outline = cv2.dilate(other.outline, _A_CELL_WIDER) if is_finer else other.outline
        if not other.marked:
            covered |= under(outline > 0, other.window, points)
    return len(points) > 0 and covered.mean() > _BORROWED


def _has_own_ink(thing: Thing, others: list[Thing], background: Rgb) -> bool:
    """A thin line's mask is too rough to say whose it is."""
    if contrast(thing.paint, background) < SAME_PAINT:
        return False
    alike = [other for other in others if contrast(thing.paint, other.paint) < SAME_PAINT]
    claims = [under(other.ink, other.window, thing.ink_points) for other in alike]
    return not alike or (not thing.hollow and np.any(claims, axis=0).mean() < _PARTLY)


def _standing(thing: Thing) -> tuple[bool, bool, float]:
    """Of a sure whole and its sure parts, such as a heart and its lobes, the parts go first."""
    is_clear = thing.certainty > CLEAR and thing.rank > _CLEAR_RANK
    size = box_areas(thing.box[None])[0] if is_clear else 1
    return not thing.may_be_crowd, is_clear, thing.rank + _SIZE_WEIGHT * np.log(size + 1e-6)


def _holds(thing: Thing, other: Thing) -> bool:
    margins = (other.box - thing.box) * (1, 1, -1, -1)
    if not thing.named or thing.hollow or margins.min() <= 0:
        return False
    return bool(under(_silhouette(thing), thing.window, other.ink_points).mean() > _WITHIN)


def _silhouette(thing: Thing) -> np.ndarray:
    """A mask of the whole of it, hidden parts included."""
    return cv2.erode(filled(thing.outline), _A_CELL_WIDER) > 0


def _claims(thing: Thing, other: Thing, overlap: float) -> np.ndarray:
    """Which of the other's ink points are this object's too."""
    return under(_body(thing, other, overlap), thing.window, other.ink_points)


def under(mask: np.ndarray, window: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which of the points lie under a mask that covers this window."""
    side = len(mask)
    cells = np.floor((points - window[:2]) * (side / window[2])).astype(int)
    within = ((cells >= 0) & (cells < side)).all(axis=1)
    return within & mask[cells[:, 1] % side, cells[:, 0] % side]


def _body(thing: Thing, other: Thing, overlap: float) -> np.ndarray:
    """The mask within which the other object would be a part of this one."""
    inside = shares_within(other.box[None], thing.box[None])[0, 0] > _MOSTLY
    if (
        thing.marked
        and inside
        and not (thing.may_be_crowd and other.named and other.certainty >= SURE)
    ):
        return thing.outline > 0
    if (
        not thing.named
        and inside
        and not thing.may_be_crowd
        and is_blend(other.paint, thing.paint, thing.ground)
    ):
        if not other.named and overlap < _PARTLY:
            return np.ones_like(thing.ink)
        return cv2.dilate(thing.ink.view(np.uint8), _AROUND_A_STROKE) > 0
    is_solid = thing.named and thing.finish == Finish.FILLED and thing.certainty >= SURE
    if is_solid and inside and contrast(thing.paint, other.paint) < _INVISIBLE:
        # Something in front may have cut off a corner, which the mask of its ink then misses.
        return thing.ink | _silhouette(thing)
    alike = contrast(thing.paint, other.paint) < SAME_PAINT or overlap > _SAME_BOX
    return thing.ink & (alike or other.objectness < SURE)


def _with_signs_as_marks(things: list[Thing]) -> list[Thing]:
    """A nameless thing in the middle of a plain shape is a sign on a tile, with all its parts."""
    boxes = boxes_of(things)
    held = (shares_within(boxes, boxes) > _WITHIN) & (box_areas(boxes)[:, None] < box_areas(boxes))
    revised: list[Thing | None] = [*things]
    for index in np.flatnonzero(held.any(axis=0)).tolist():
        tile, parts = things[index], np.flatnonzero(held[:, index]).tolist()
        if revised[index] and _bears_a_sign(tile, [things[part] for part in parts]):
            revised[index] = replace(tile, finish=Finish.MARKED, outline=filled(tile.outline))
            for part in parts:
                revised[part] = None
    return [thing for thing in revised if thing]


def _bears_a_sign(tile: Thing, parts: list[Thing]) -> bool:
    sign = max(parts, key=lambda part: box_areas(part.box[None])[0])
    offset = (sign.box - tile.box).reshape(2, 2).mean(axis=0) / (tile.box[2:] - tile.box[:2])
    return (
        tile.named
        and not tile.hollow
        and not sign.named
        and np.abs(offset).max() < _OFF_CENTRE
        and all(is_blend(part.paint, sign.paint, tile.paint) for part in parts)
    )

"""Makes one object of a sign, or of a tile that bears one, where the networks saw parts or none.

No training covers all handwriting. But strokes of one paint that hang together, and that named
shapes do not account for, are one thing whatever they look like.
"""

import itertools
from dataclasses import replace

import numpy as np

from rulesight.perception import paints
from rulesight.perception.blots import Blot, union_of
from rulesight.perception.exact.templates import CONCAVE
from rulesight.perception.examples import Finish
from rulesight.perception.opencv import cv2
from rulesight.perception.palette import Rgb
from rulesight.perception.pyramid import sample
from rulesight.perception.reader import CROP_SIDE, windows_around
from rulesight.perception.sighting import box_overlaps, grown, shares_within
from rulesight.perception.survey import Survey
from rulesight.perception.things import SURE, Read, Thing, boxes_of

_SPECK, _SMALLEST, _LARGEST_SCAN = 5, 10, 120  # Pixels.
_MOST_BLOTS = 200
_GOOD_BOX = 0.7  # IoU.
_WHOLE = 0.95  # The objectness at which a sharp-edged blot is one thing.
_MOST_TONES = 3  # More are the cells of a coarse scan, however square each is.
_FEW = 3
_FURTHEST_DOT = 0.35  # Of its sign's side.
_LONGEST_SQUARE = 1.2


def with_signs_whole(survey: Survey, read: Read) -> list[Thing]:
    things = survey.things
    if survey.is_plain or len(survey.blots) > _MOST_BLOTS:
        return things
    for thing in survey.things:
        if thing in things and (strokes := _strokes_seen_as(thing, survey)):
            box, mask = union_of(strokes)
            parts = _within(box, things)
            rest = [one for one in things if one not in parts]
            things = [*rest, _as_blot(thing, box, mask, strokes[0].paint)]
    for blot in itertools.takewhile(lambda blot: blot.side >= _SMALLEST, survey.blots):
        parts = _within(blot.box, things)
        if _is_settled(blot, parts, things):
            continue
        whole = _tile(blot, parts, survey, read)
        if not whole and survey.furniture is None:  # A plot's labels are signs too.
            parts = [one for one in parts if paints.is_blend(one.paint, blot.paint, blot.ground)]
            whole = _sign(blot, parts, survey, read)
        if whole:
            things = [*(thing for thing in things if thing not in parts), whole]
    return _with_fragments_joined(things, survey.blots)


def _within(box: np.ndarray, things: list[Thing]) -> list[Thing]:
    return [*itertools.compress(things, shares_within(boxes_of(things), box[None]) > 0.5)]


def _strokes_seen_as(thing: Thing, survey: Survey) -> list[Blot]:
    """The blots of a bold sign that was seen as a shape, with the ground as its marks.

    A real tile is closed, or else cut into stripes, which are convex.
    """
    if survey.shape_of(thing) in CONCAVE or not (thing.marked or thing.certainty < SURE):
        return []
    boxes = np.array([blot.box for blot in survey.blots]).reshape(-1, 4)
    blots = [*itertools.compress(survey.blots, shares_within(boxes, thing.box[None]) > 0.4)]
    if not 0 < len(blots) <= _FEW or box_overlaps(union_of(blots)[0][None], thing.box[None]) < 0.55:
        return []
    one_paint = all(
        one.has_one_paint and paints.is_blend(one.paint, blots[0].paint, one.ground)
        for one in blots
    )
    is_open = blots[0].is_open or (len(blots) > 1 and not all(one.is_convex for one in blots))
    return blots if one_paint and is_open and (thing.marked or blots[0].is_thin) else []


def _is_small_with_a_speck(blot: Blot, parts: list[Thing]) -> bool:
    """Whether a knob on a tiny sign was seen as an object, though none is so small."""
    sides = np.ptp(boxes_of(parts).reshape(-1, 2, 2), axis=1).max(axis=1)
    return len(parts) > 1 and sides.min() < _SPECK and blot.side < 3 * _SPECK


def _is_settled(blot: Blot, parts: list[Thing], things: list[Thing]) -> bool:
    """Whether it is one sure object already, or lies on one."""
    if not parts:
        return bool((shares_within(blot.box[None], boxes_of(things)) > _GOOD_BOX).any())
    fits = box_overlaps(parts[0].box[None], blot.box[None])[0, 0] > _GOOD_BOX
    named_and_sure = parts[0].named and parts[0].certainty >= SURE
    return len(parts) == 1 and fits and named_and_sure and (parts[0].marked or not blot.inner())


def _tile(blot: Blot, parts: list[Thing], survey: Survey, read: Read) -> Thing | None:
    """An upright rectangle with strokes of one paint on it."""
    inner = blot.inner() if blot.fills_its_box and blot.side <= 2 * _LARGEST_SCAN else None
    if not inner or not inner.has_one_paint or not _is_sign(inner, parts):
        return None
    samples = blot.colors.reshape(-1, 3)
    samples = samples[:: 1 + len(samples) // paints.MANY_POINTS]
    paint, many_colored = paints.marked_paint(samples, np.array(blot.ground))
    stretch = blot.side / min(blot.mask.shape)
    name = "square" if stretch < _LONGEST_SQUARE else "rectangle"
    shape = survey.shapes.index(name) if name in survey.shapes else -1
    thing = _read(blot, parts, survey, read)
    thing = _as_blot(thing, blot.box, paints.filled(blot.mask), paint, shape)
    return replace(thing, many_colored=many_colored, finish=Finish.MARKED)


def _is_sign(inner: Blot, parts: list[Thing]) -> bool:
    """Whether what lies on a tile is a sign, and not nested shapes, which each stand alone."""
    if inner.is_soft and inner.side >= _SMALLEST:
        return True
    pieces = cv2.connectedComponents(inner.mask)[0] - 1
    return not inner.fills_its_box and not (
        len(parts) <= 1 + pieces and _is_accounted_for(inner, parts)
    )


def _sign(blot: Blot, parts: list[Thing], survey: Survey, read: Read) -> Thing | None:
    if not blot.has_one_paint or any(part.marked and part.certainty >= SURE for part in parts):
        return None
    thing = _read(blot, parts, survey, read)
    if _is_small_with_a_speck(blot, parts):
        return _as_blot(thing, blot.box, blot.mask, blot.paint)
    if _is_a_shape(blot, thing) and len(parts) == 1:
        return None
    if blot.is_soft and blot.side <= _LARGEST_SCAN and not _is_accounted_for(blot, parts):
        paint = blot.fill or paints.at_full_ink(blot.paint, blot.ground)
        return _as_blot(thing, blot.box, blot.mask, paint)
    names = [part.chances[-1].argmax() for part in parts if part.named]
    most = _FEW + (len({*names}) > 1)  # A club is three circles and a triangle.
    is_whole = thing.certainty >= _WHOLE or (blot.is_thin and (len(parts) == 1 or not names))
    if thing.named or not is_whole or len(names) > most:
        return None
    return _as_blot(
        thing, blot.box, blot.mask, blot.fill or (blot.paint if blot.is_soft else thing.paint)
    )


def _is_a_shape(blot: Blot, reading: Thing) -> bool:
    """Blur and fine lines make named shapes soft too, but not into a pen's strokes."""
    is_outline = reading.hollow and reading.certainty >= SURE
    return reading.named and (is_outline or not blot.is_thin)


def _is_accounted_for(blot: Blot, parts: list[Thing]) -> bool:
    """Whether it is made of named shapes."""
    inside = shares_within(boxes_of(parts), blot.box[None])[:, 0] > _GOOD_BOX
    named = [
        part
        for part, is_inside in zip(parts, inside, strict=True)
        if is_inside and part.named and part.certainty >= SURE
    ]
    tones = {tuple(level // 24 for level in part.paint) for part in named}
    if blot.is_soft and len(named) > 1 and len(tones) > _MOST_TONES:
        return False
    return blot.share_under(boxes_of(named)) > (0.8 if len(named) > _FEW else 0.97)


def _read(blot: Blot, parts: list[Thing], survey: Survey, read: Read) -> Thing:
    """The blot as one object. Mostly the looks have read it so already."""
    if len(parts) == 1 and box_overlaps(parts[0].box[None], blot.box[None]) > _GOOD_BOX:
        return parts[0]
    return read([survey.pyramid], blot.box[None], np.ones(1))[0]


def _as_blot(thing: Thing, box: np.ndarray, mask: np.ndarray, paint: Rgb, shape: int = -1) -> Thing:
    """The object with this box, mask of the box, paint, and index of a shape."""
    window = windows_around(box[None])[0]
    widened = cv2.dilate(np.pad(mask, 2), np.ones((5, 5), np.uint8))
    body = sample(widened, window - np.append(box[:2] - 2, 0), CROP_SIDE)
    return replace(
        thing,
        box=box,
        window=window,
        objectness=1,
        certainty=1,
        chances=[np.eye(len(thing.chances[-1]))[shape]],
        outline=body,
        ink=body > 0,
        paint=paint,
        many_colored=False,
        finish=Finish.FILLED,
    )


def _with_fragments_joined(things: list[Thing], blots: list[Blot]) -> list[Thing]:
    """A small piece in or beside a sign, in its paint, is a broken stroke or a dot."""
    boxes = np.array([blot.box for blot in blots]).reshape(-1, 4)
    for blot in blots:
        signs = [thing for thing in things if thing.box is blot.box and not thing.named]
        if not signs or not (blot.is_soft or blot.is_thin):
            continue
        around = grown(blot.box, _FURTHEST_DOT * blot.side)
        near = itertools.compress(blots, box_overlaps(boxes, around[None]))
        if fragments := [one for one in near if one is not blot and _is_fragment(one, blot)]:
            own = grown(np.array([one.box for one in fragments]), 2)
            shares = shares_within(boxes_of(things), own).max(axis=1)
            things = [one for one in itertools.compress(things, shares < 0.5) if one not in signs]
            things.append(_as_blot(signs[0], *union_of([blot, *fragments]), signs[0].paint))
    return things


def _is_fragment(piece: Blot, sign: Blot) -> bool:
    shorter, longer = np.sort(piece.box[2:] - piece.box[:2]) / sign.side
    gap = max(*(piece.box[:2] - sign.box[2:]), *(sign.box[:2] - piece.box[2:])) / sign.side
    in_column = sign.box[0] < piece.box[::2].mean() < sign.box[2]
    is_dot = longer < 0.4 and gap < _FURTHEST_DOT and (in_column or piece.side < _SPECK)
    is_stroke = shorter < 0.5 and longer < 1.4 and gap < 0.1 and (sign.is_soft or gap < 0)
    return (is_dot or is_stroke) and paints.is_blend(piece.paint, sign.paint, sign.ground)

"""Makes one object of a sign, or of a tile that bears one, where the networks saw parts or none.

No training covers all handwriting. But strokes of one paint that hang together, and that named
shapes do not account for, are one thing whatever they look like.
"""

from dataclasses import replace

import numpy as np

from rulesight.perception import paints
from rulesight.perception.blots import Blot, blots_of
from rulesight.perception.examples import Finish
from rulesight.perception.opencv import cv2
from rulesight.perception.palette import Rgb
from rulesight.perception.pyramid import sample
from rulesight.perception.reader import CROP_SIDE, windows_around
from rulesight.perception.sighting import box_overlaps, shares_within
from rulesight.perception.survey import Survey
from rulesight.perception.things import SURE, Read, Thing, box_around, boxes_of

_SMALLEST, _LARGEST_SCAN = 12, 120  # Pixels.
_MOST_BLOTS = 200
_GOOD_BOX = 0.7  # IoU.
_WHOLE = 0.95  # The objectness at which a sharp-edged blot is one thing.
_MOST_TONES = 3  # More are the cells of a coarse scan, however square each is.
_FEW = 3
_LONGEST_SQUARE = 1.2


def with_signs_whole(survey: Survey, read: Read, shapes: tuple[str, ...]) -> list[Thing]:
    things = survey.things
    if survey.is_plain or survey.foreign:
        return things
    blots = blots_of(survey.pyramid.image, survey.pyramid.background)
    for blot in sorted(blots, key=_side, reverse=True) if len(blots) <= _MOST_BLOTS else ():
        if _side(blot) < _SMALLEST:
            continue
        shares = shares_within(boxes_of(things), blot.box[None])[:, 0]
        parts = [thing for thing, share in zip(things, shares, strict=True) if share > 0.5]
        if _is_settled(blot, parts, things):
            continue
        whole = _tile(blot, parts, survey, read, shapes)
        if not whole and survey.furniture is None:  # A plot's labels are signs too.
            parts = [one for one in parts if paints.is_blend(one.paint, blot.paint, blot.ground)]
            whole = _sign(blot, parts, survey, read)
        if whole:
            things = [*(thing for thing in things if thing not in parts), whole]
    return _with_fragments_joined(things, blots)


def _side(blot: Blot) -> float:
    return max(blot.box[2:] - blot.box[:2])


def _is_settled(blot: Blot, parts: list[Thing], things: list[Thing]) -> bool:
    """Whether it is one sure object already, or lies on one."""
    if not parts:
        return bool((shares_within(blot.box[None], boxes_of(things)) > _GOOD_BOX).any())
    fits = box_overlaps(parts[0].box[None], blot.box[None])[0, 0] > _GOOD_BOX
    named_and_sure = parts[0].named and parts[0].certainty >= SURE
    return len(parts) == 1 and fits and named_and_sure and (parts[0].marked or not blot.inner())


def _tile(
    blot: Blot, parts: list[Thing], survey: Survey, read: Read, shapes: tuple[str, ...]
) -> Thing | None:
    """An upright rectangle with strokes of one paint on it."""
    inner = blot.inner() if blot.fills_its_box and _side(blot) <= 2 * _LARGEST_SCAN else None
    if not inner or not inner.has_one_paint or not _is_sign(inner, parts):
        return None
    samples = blot.colors.reshape(-1, 3)
    samples = samples[:: 1 + len(samples) // paints.MANY_POINTS]
    paint, many_colored = paints.marked_paint(samples, np.array(blot.ground))
    stretch = _side(blot) / min(blot.mask.shape)
    name = "square" if stretch < _LONGEST_SQUARE else "rectangle"
    shape = shapes.index(name) if name in shapes else -1
    thing = _read(blot, parts, survey, read)
    thing = _as_blot(thing, blot, paints.filled(blot.mask), paint, shape)
    return replace(thing, many_colored=many_colored, finish=Finish.MARKED)


def _is_sign(inner: Blot, parts: list[Thing]) -> bool:
    """Whether what lies on a tile is a sign, and not nested shapes, which each stand alone."""
    if inner.is_soft and _side(inner) >= _SMALLEST:
        return True
    pieces = cv2.connectedComponents(inner.mask)[0] - 1
    return not inner.fills_its_box and not (
        len(parts) <= 1 + pieces and _is_accounted_for(inner, parts)
    )


def _sign(blot: Blot, parts: list[Thing], survey: Survey, read: Read) -> Thing | None:
    if not blot.has_one_paint or any(part.marked and part.certainty >= SURE for part in parts):
        return None
    thing = _read(blot, parts, survey, read)
    if _is_a_shape(blot, thing) and len(parts) == 1:
        return None
    if blot.is_soft and _side(blot) <= _LARGEST_SCAN and not _is_accounted_for(blot, parts):
        return _as_blot(thing, blot, blot.mask, paints.at_full_ink(blot.paint, blot.ground), -1)
    names = [part.chances[-1].argmax() for part in parts if part.named]
    most = _FEW + (len({*names}) > 1)  # A club is three circles and a triangle.
    if thing.named or thing.certainty < _WHOLE or len(names) > most:
        return None
    return _as_blot(thing, blot, blot.mask, blot.paint if blot.is_soft else thing.paint, -1)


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


def _as_blot(thing: Thing, blot: Blot, mask: np.ndarray, paint: Rgb, shape: int) -> Thing:
    """The object with the blot's place and pixels, and this paint and index of a shape."""
    window = windows_around(blot.box[None])[0]
    widened = cv2.dilate(np.pad(mask, 2), np.ones((5, 5), np.uint8))
    body = sample(widened, window - np.append(blot.box[:2] - 2, 0), CROP_SIDE)
    return replace(
        thing,
        box=blot.box,
        window=window,
        objectness=1,
        certainty=1,
        chances=[*thing.chances[:-1], np.eye(len(thing.chances[-1]))[shape]],
        outline=body,
        ink=body > 0,
        paint=paint,
        many_colored=False,
        finish=Finish.FILLED,
    )


def _with_fragments_joined(things: list[Thing], blots: list[Blot]) -> list[Thing]:
    """A small piece beside a sign, in its paint, is a broken stroke or a dot."""
    for blot in blots:
        same = [thing for thing in things if thing.box is blot.box and not thing.named]
        if not same or not (blot.is_soft or blot.is_thin):
            continue
        pieces = [one for one in things if one not in same and _is_fragment(one, blot)]
        whole = replace(same[0], box=box_around(same + pieces))
        things = [*(thing for thing in things if thing not in same + pieces), whole]
    return things


def _is_fragment(thing: Thing, sign: Blot) -> bool:
    shorter, longer = np.sort(thing.box[2:] - thing.box[:2]) / _side(sign)
    gap = max(*(thing.box[:2] - sign.box[2:]), *(sign.box[:2] - thing.box[2:])) / _side(sign)
    is_dot, is_stroke = longer < 0.4 and gap < 0.35, shorter < 0.5 and longer < 1.4 and gap < 0.1
    return (is_dot or is_stroke) and paints.is_blend(thing.paint, sign.paint, sign.ground)

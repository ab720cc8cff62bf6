"""Lets the pixels decide about objects that overlap, nest, are cut off or are in doubt.

A named shape takes the place of what the networks saw if it accounts for a patch of paint
exactly. Where none does, what they saw stands.
"""

import itertools
from dataclasses import replace

import numpy as np

from rulesight.perception import paints
from rulesight.perception.blots import Blot
from rulesight.perception.exact.fitting import SMALLEST, fits_of
from rulesight.perception.exact.guesses import LARGE, Guess, guesses_for
from rulesight.perception.exact.patches import Patch, joined
from rulesight.perception.exact.segmenting import FLAT, patches_of
from rulesight.perception.exact.templates import CONCAVE
from rulesight.perception.examples import Finish
from rulesight.perception.opencv import cv2
from rulesight.perception.palette import contrast
from rulesight.perception.reader import CROP_SIDE, FORM_LENGTH, windows_around
from rulesight.perception.sighting import box_overlaps, shares_within
from rulesight.perception.survey import Survey
from rulesight.perception.things import (
    CERTAIN,
    SAME_PAINT,
    SURE,
    Thing,
    boxes_of,
    with_line_measured,
)

_OVERLAPPED = 0.15  # Of a box.
_WITHIN = 0.85
_SAME_BOX = 0.7  # IoU.
_LEGIBLE = 16  # Pixels.
_GOOD_FIT = 5  # Nats.
_LONG = 1.15
_LARGEST = 0.9  # Of the image's side. A larger shape is a frame.
_OPEN_MIND = 0.8  # Added to the reader's probabilities, so that they only break ties.


def with_shapes_fitted(survey: Survey) -> list[Thing]:
    things = survey.things
    doubts = np.vstack([boxes_of(_questionable(things)), survey.unexplained_places])
    places = np.vstack([doubts, boxes_of([one for one in things if _is_long(one, survey)])])
    for blot in survey.blots if len(places) else ():
        asking = doubts if _stands_alone(blot, survey) else places
        if blot.side >= SMALLEST and box_overlaps(blot.box[None], asking).any():
            things = _repainted(things, blot, places, survey)
    return things


def _questionable(things: list[Thing]) -> list[Thing]:
    boxes = boxes_of(things)
    shares = shares_within(boxes, boxes)
    np.fill_diagonal(shares, 0)
    overlapped = np.maximum(shares, shares.T).max(axis=1, initial=0) > _OVERLAPPED
    return [
        thing
        for thing, is_overlapped in zip(things, overlapped, strict=True)
        if is_overlapped or (thing.named and (thing.certainty < CERTAIN or thing.marked))
    ]


def _is_long(thing: Thing, survey: Survey) -> bool:
    """A long shape may be two objects, or what shows of a plainer one."""
    shorter, longer = sorted((thing.box[2:] - thing.box[:2]).tolist())
    return longer > _LONG * shorter + 1 and survey.shape_of(thing) not in (*CONCAVE, "triangle")


def _stands_alone(blot: Blot, survey: Survey) -> bool:
    """Whether it is one convex object, clear of the image's edge."""
    inside = (blot.box[:2] > 0) & (blot.box[2:] < (survey.pyramid.width, survey.pyramid.height))
    things = np.count_nonzero(box_overlaps(blot.box[None], boxes_of(survey.things)))
    return bool(things == 1 and inside.all() and blot.is_convex)


def _repainted(things: list[Thing], blot: Blot, places: np.ndarray, survey: Survey) -> list[Thing]:
    patches = patches_of(blot, survey.pyramid.width, survey.pyramid.height)
    seen = [*itertools.compress(things, box_overlaps(boxes_of(things), blot.box[None]))]
    marks = _of_tiles(patches, seen)
    asked = [
        one for one in patches if one not in marks and box_overlaps(one.box[None], places).any()
    ]
    guesses = guesses_for(asked, seen, survey.pyramid)
    accepted: list[Patch] = []
    for guess in sorted(guesses, key=lambda guess: -guess.patch.side):
        old = [thing for thing in seen if guess.patch.shows(thing)]
        is_on_a_shape = any(patch.encloses(guess.patch) for patch in accepted)
        if guess.fits and _is_an_object(guess, seen, is_on_a_shape, survey):
            new = _fitted_thing(guess, old, survey)
            if _overrules(new, guess, old):
                things = [*(thing for thing in things if thing not in old), new]
                accepted.append(guess.patch)
        elif guess.is_crossing:
            things = [thing for thing in things if thing not in old]
        elif len(old) == 1 and _is_contradicted(old[0], guess.patch, survey):
            things = [replace(one, certainty=0.5) if one in old else one for one in things]
    if not accepted:
        return things
    explained = joined(accepted)
    # Such as a reading of two objects as one.
    left_over = [one for one in seen if explained.lies_under(one)]
    return [thing for thing in things if thing not in left_over or thing.marked]


def _overrules(new: Thing, guess: Guess, old: list[Thing]) -> bool:
    """In few pixels, or with a poor fit, the networks know better than an outline does."""
    side = guess.patch.side
    if not old:
        return new.certainty >= SURE and (side >= _LEGIBLE or bool(guess.patch.rim.bare.all()))
    if all(thing.certainty > CERTAIN for thing in old):
        agrees = len(old) == 1 and old[0].chances[-1].argmax() == new.chances[-1].argmax()
        is_plain = side >= LARGE and guess.fits[0].cost <= _GOOD_FIT
        if side < _LEGIBLE or not (agrees or is_plain):
            return False
    return new.certainty >= 0.5


def _is_contradicted(thing: Thing, patch: Patch, survey: Survey) -> bool:
    is_solid = thing.finish == Finish.FILLED and survey.shape_of(thing) not in CONCAVE
    return is_solid and patch.is_notched


def _of_tiles(patches: list[Patch], seen: list[Thing]) -> set[Patch]:
    """Those that belong to an object with a pattern or a sign, whose box may miss a stripe."""
    found = set()
    for tile in (thing for thing in seen if thing.marked):
        parts = [one for one in patches if shares_within(one.box[None], tile.box[None]) > _WITHIN]
        if not _is_a_nest(parts, tile.box):
            own = [tile.paint, *(part.paint for part in parts)]
            beside = (one for one in patches if box_overlaps(one.surroundings, tile.box[None]))
            found |= {one for one in beside if any(contrast(one.paint, it) <= FLAT for it in own)}
    return found


def _is_a_nest(parts: list[Patch], box: np.ndarray) -> bool:
    """Whether a patch fills the box, each further one lies on the last, and they are no letter."""
    if not parts or box_overlaps(parts[0].box[None], box[None]) < _SAME_BOX:
        return False
    tile, *marks = parts
    if not marks:
        return not (tile.has_holes or tile.is_notched)
    if not all(outer.encloses(inner) for outer, inner in itertools.pairwise(parts)):
        return False
    mark = Guess(marks[0], fits_of(marks[0]))
    has_counter = any(one.paint == tile.paint for one in marks)
    return _is_no_sign(mark) and not (has_counter and mark.fits[0].name in ("circle", "ellipse"))


def _is_no_sign(guess: Guess) -> bool:
    """Whether it is a shape that no letter has, or stouter than I and O are."""
    if not guess.fits or guess.fits[0].is_an_x:
        return False
    return guess.patch.is_stout or guess.fits[0].name in ("star", "cross")


def _is_an_object(guess: Guess, seen: list[Thing], is_on_a_shape: bool, survey: Survey) -> bool:
    """Gaps, frames, a plot's cells, and the parts of a sign have shapes too."""
    patch = guess.patch
    shown = [thing for thing in seen if patch.shows(thing)]
    is_gap = contrast(patch.paint, survey.ground) <= FLAT and not is_on_a_shape
    if is_gap or guess.fits[0].name not in survey.shapes:
        return False
    if any(thing.named and not thing.marked for thing in shown):
        return True
    if is_on_a_shape:
        return _is_no_sign(guess)
    may_be_furniture = survey.furniture is not None or patch.side > _LARGEST * survey.pyramid.side
    if may_be_furniture and not shown:
        return False
    return not any(_is_of_a_sign(patch, thing) for thing in seen)


def _is_of_a_sign(patch: Patch, thing: Thing) -> bool:
    """Whether it is a small part of a nameless thing, or a thick stroke around a hole."""
    within = shares_within(patch.box[None], thing.box[None]) > _WITHIN
    if thing.named or not within or contrast(patch.paint, thing.paint) > SAME_PAINT:
        return False
    if patch.is_line or thing.certainty < SURE:
        return False
    return patch.has_holes or bool(box_overlaps(patch.box[None], thing.box[None]) < 0.4)


def _fitted_thing(guess: Guess, old: list[Thing], survey: Survey) -> Thing:
    patch, names = guess.patch, (*survey.shapes, None)
    numbers = [names.index(fit.name if fit.name in names else None) for fit in guess.fits]
    odds = np.exp([-fit.cost for fit in guess.fits])
    if len(old) == 1:
        odds *= old[0].chances[-1][numbers] + _OPEN_MIND
    chances = np.bincount(numbers, odds / odds.sum(), len(names))
    agreeing = [one.certainty for one in old if one.chances[-1].argmax() == chances.argmax()]

    outline = guess.fits[odds.argmax()].pose.outlines()[0]
    points = np.column_stack([outline.real, outline.imag])
    box = np.append(points.min(axis=0) - 0.5, points.max(axis=0) + 0.5)
    box = box.clip(0, [survey.pyramid.width, survey.pyramid.height] * 2)
    window = windows_around(box[None])[0]
    cells = ((points - window[:2]) * (CROP_SIDE / window[2])).astype(np.int32)
    ink = patch.within(patch.pixels, window, CROP_SIDE) > 0
    thing = Thing(
        box=box,
        window=window,
        objectness=1,
        chances=[chances],
        certainty=max([chances.max(), *agreeing]),
        form=np.zeros(FORM_LENGTH, np.float32),
        outline=cv2.polylines(patch.within(patch.edge, window, CROP_SIDE), [cells], True, 255, 2),
        ink=ink,
        ink_points=patch.spread_points(paints.POINTS),
        paint=patch.paint,
        many_colored=False,
        ground=survey.ground,
        finish=Finish.HOLLOW if patch.is_line else Finish.FILLED,
        rank=np.inf,
    )
    return with_line_measured(thing, survey.pyramid.image, 2) if patch.is_line else thing

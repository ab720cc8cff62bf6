"""Reads again each object that overlaps another, from several guesses at how far it reaches.

The reader keeps near the box that it is given, so one rough box can decide a hidden shape.
"""

from dataclasses import replace

import numpy as np

from rulesight.perception import check
from rulesight.perception.examples import Finish
from rulesight.perception.opencv import cv2
from rulesight.perception.palette import contrast
from rulesight.perception.sifting import distinct_by_pixels, under
from rulesight.perception.sighting import box_overlaps, shares_within
from rulesight.perception.survey import Survey
from rulesight.perception.things import CERTAIN, SAME_PAINT, SURE, Read, Thing, box_around, boxes_of

_OVERLAPPED = 0.15  # Of a box.
_NESTED = 0.95
_SMALLEST = 14  # Pixels.
_REACH = 0.22  # Of the longer side of what shows.
_GUESSES = _REACH * np.vstack([np.zeros(4), np.diag([-1, -1, 1, 1]), [-0.3, -0.3, 0.3, 0.3]])
_STRAY = 0.05  # Likewise.
_HINT = 3.0
_ONE_PAINT = 10  # Levels.
_MOST_PIECES = 4
_ALL_ALONG = 0.98  # Of a rim.
_NAMELESS = 0.3  # The weight of "no name", which a poor guess gives to any shape.


def with_overlaps_reread(survey: Survey, read: Read, shapes: tuple[str, ...]) -> list[Thing]:
    things = survey.things
    overlapped = [] if survey.foreign else _overlapped(things)
    shown = {thing: _shown(thing, things, survey.pyramid.image) for thing in overlapped}
    shown = {thing: rim for thing, rim in shown.items() if len(rim)}
    if not shown:
        return things
    boxes = np.vstack([_guesses(rim) for rim in shown.values()])
    readings = read([survey.pyramid] * len(boxes), boxes, np.full(len(boxes), _HINT))
    agreed = {
        thing: _agreed(thing, readings[start : start + len(_GUESSES)], rim)
        for start, (thing, rim) in zip(
            range(0, len(boxes), len(_GUESSES)), shown.items(), strict=True
        )
    }
    return distinct_by_pixels([agreed.get(thing, thing) for thing in things], survey.pyramid)


def with_pieces_joined(survey: Survey, read: Read, shapes: tuple[str, ...]) -> list[Thing]:
    """What lies in front of an object may make it look like several of its paint."""
    things, image = survey.things, survey.pyramid.image
    for pieces in [] if survey.foreign else _pieces_behind_others(things):
        rest = [one for one in things if one not in pieces]
        joined = replace(
            pieces[0],
            box=box_around(pieces),
            ink_points=np.vstack([one.ink_points for one in pieces]),
            objectness=0,
        )
        if len(rim := _shown(joined, rest, image)):
            guesses = _guesses(rim)
            readings = read([survey.pyramid] * len(guesses), guesses, np.full(len(guesses), _HINT))
            whole = _agreed(joined, readings, rim)
            if whole is not joined and _accounts_for(whole, rim, rest):
                things = [*rest, whole]
    return things


def _pieces_behind_others(things: list[Thing]) -> list[list[Thing]]:
    """A few objects of one paint, which one of another paint overlaps or touches."""
    boxes = boxes_of(things)
    touching = box_overlaps(boxes + np.array([-2, -2, 2, 2]), boxes) > 0
    paints = np.array([thing.paint for thing in things]).reshape(-1, 3)
    alike = np.abs(paints[:, None] - paints).max(axis=2) < _ONE_PAINT
    covers = ((shares_within(boxes, boxes) > _OVERLAPPED) & ~alike).any(axis=0)
    found: list[list[Thing]] = []
    for front in np.flatnonzero(covers):
        for one in np.flatnonzero(touching[front] & ~alike[front]):
            pieces = [
                things[i] for i in np.flatnonzero(alike[one] & (touching[front] | touching[one]))
            ]
            is_new = not any(piece in earlier for earlier in found for piece in pieces)
            are_filled = all(piece.finish == Finish.FILLED for piece in pieces)
            if 1 < len(pieces) <= _MOST_PIECES and are_filled and is_new:
                found.append(pieces)
    return found


def _accounts_for(whole: Thing, rim: np.ndarray, others: list[Thing]) -> bool:
    """Whether it is a sure shape, whose outline or another's runs all along the paint's rim."""
    on_an_outline = [under(one.outline > 0, one.window, rim) for one in (whole, *others)]
    covered = np.any(on_an_outline, axis=0).mean() > _ALL_ALONG
    return whole.named and whole.certainty > CERTAIN and covered


def _overlapped(things: list[Thing]) -> list[Thing]:
    boxes = boxes_of(things)
    shares = shares_within(boxes, boxes)
    shares[(shares > _NESTED) | (shares.T > _NESTED)] = 0
    return [
        thing
        for thing, own in zip(things, shares, strict=True)
        if own.max() > (_OVERLAPPED if thing.certainty >= SURE else 0)
        and thing.finish == Finish.FILLED
        and max(thing.box[2:] - thing.box[:2]) >= _SMALLEST
    ]


def _shown(thing: Thing, things: list[Thing], image: np.ndarray) -> np.ndarray:
    """(points, 2) around the patches of its paint; none if another object may share them."""
    alike = [one for one in things if contrast(one.paint, thing.paint) < SAME_PAINT]
    others = boxes_of([one for one in alike if one is not thing])
    if box_overlaps((thing.box + np.array([-2, -2, 2, 2]))[None], others).any():
        return np.zeros((0, 2))
    reach = max(thing.box[2:] - thing.box[:2]) / 2
    left, top, right, bottom = (thing.box + reach * np.array([-1, -1, 1, 1])).clip(0).astype(int)
    painted = check.near(image[top:bottom, left:right], thing.paint)
    solid = cv2.morphologyEx(painted, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _, labels, sizes, _ = cv2.connectedComponentsWithStats(solid)
    corners, extents = np.split(np.asarray(sizes)[:, :4], 2, axis=1)
    patches = np.hstack([corners, corners + extents]) + (left, top) * 2
    # Something in front may have cut off a corner, which no object then claims.
    is_whole = (corners > 0).all(axis=1) & (corners + extents < solid.shape[::-1]).all(axis=1)
    cut_off = np.flatnonzero(is_whole & ~box_overlaps(patches, others).any(axis=1))
    x, y = (thing.ink_points - (left, top)).astype(int).clip(0, np.array(solid.shape[::-1]) - 1).T
    own = np.isin(labels, [*labels[y, x], *cut_off]) * solid
    contours, _ = cv2.findContours(own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = np.vstack([np.zeros((0, 2)), *(contour[:, 0] for contour in contours)])
    return points + np.array([left, top]) + 0.5


def _guesses(rim: np.ndarray) -> np.ndarray:
    """The box of what shows, as it is and reaching further on each side."""
    box = np.append(rim.min(axis=0) - 0.5, rim.max(axis=0) + 0.5)
    return box + _GUESSES * np.ptp(rim, axis=0).max()


def _agreed(thing: Thing, readings: list[Thing], rim: np.ndarray) -> Thing:
    """The best reading of the shape that most agree on. A clear majority is sure."""
    stray = _STRAY * np.ptp(rim, axis=0).max() + 1
    readings = [
        one
        for one in [thing, *readings]
        if one.objectness > 0.5
        and contrast(one.paint, thing.paint) < SAME_PAINT
        and (one.box[:2] - stray < rim).all()
        and (rim < one.box[2:] + stray).all()
    ]
    if not readings:
        return thing
    weights = np.array([one.objectness * (1 if one.named else _NAMELESS) for one in readings])
    votes = np.average([one.chances[-1] for one in readings], axis=0, weights=weights) ** 2
    chances = votes / votes.sum()
    alike = [one for one in readings if one.chances[-1].argmax() == chances.argmax()] or readings
    best = max(
        alike, key=lambda one: under(one.outline > 0, one.window, rim).mean() + one.certainty
    )
    certainty = min(best.objectness, float(chances.max()))
    return replace(best, chances=[*best.chances[:-1], chances], certainty=certainty)

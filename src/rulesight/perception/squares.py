"""Tells a square from a rectangle, where a whole side is out of sight.

The pixels cannot, since either could lie there. So the simpler shape wins while enough of it shows.
"""

from dataclasses import replace

import numpy as np

from rulesight.perception import check
from rulesight.perception.examples import Finish
from rulesight.perception.sighting import box_areas, shares_within
from rulesight.perception.survey import Survey
from rulesight.perception.things import SURE, Read, Thing, boxes_of

_LEAST_SHOWN = 0.66  # Of a square.
_FULL = 0.8  # The share of its box that an upright rectangle's ink fills.
_WITHIN = 0.93
_PAST_THE_SIDE = 1.5  # Pixels.
_DOUBT = 0.9 * SURE


def with_hidden_squares(survey: Survey, read: Read, shapes: tuple[str, ...]) -> list[Thing]:
    if not {"square", "rectangle"} <= {*shapes}:
        return survey.things
    return [_named_by_what_shows(thing, survey, shapes) for thing in survey.things]


def _named_by_what_shows(thing: Thing, survey: Survey, shapes: tuple[str, ...]) -> Thing:
    name = (*shapes, None)[thing.chances[-1].argmax()]
    extent = thing.box[2:] - thing.box[:2]
    if name not in ("square", "rectangle") or thing.finish != Finish.FILLED:
        return thing
    shown = extent.min() / max(extent.max(), 1)
    is_usual = name == "square" if shown >= _LEAST_SHOWN else name == "rectangle"
    side = None if is_usual or not _is_upright(thing) else _hidden_side(thing, survey)
    if side is None:
        return thing
    if name == "square":
        return replace(thing, certainty=min(thing.certainty, _DOUBT))
    box, pyramid = thing.box.copy(), survey.pyramid
    box[side] += np.ptp(extent) * (1 if side >= 2 else -1)
    square = np.eye(len(thing.chances[-1]))[shapes.index("square")]
    return replace(
        thing,
        box=box.clip(0, [pyramid.width, pyramid.height] * 2),
        chances=[*thing.chances[:-1], square],
        certainty=thing.objectness,
    )


def _is_upright(thing: Thing) -> bool:
    """Only then do its box's sides tell its own."""
    area = thing.ink.mean() * thing.window[2] ** 2
    return bool(area > _FULL * box_areas(thing.box[None])[0])


def _hidden_side(thing: Thing, survey: Survey) -> int | None:
    """The index in its box of a long side along which only others, or the image's edge, lie."""
    pyramid, box = survey.pyramid, thing.box
    across = int(np.argmin(box[2:] - box[:2]))
    others = boxes_of([other for other in survey.things if other is not thing])
    others = others[shares_within(box[None], others)[0] < _WITHIN]
    for side, outwards in ((across, -1), (across + 2, 1)):
        points = np.linspace(box[:2], box[2:], 12)[1:-1]
        points[:, across] = box[side] + outwards * _PAST_THE_SIDE
        if not 0 <= points[0, across] < (pyramid.width, pyramid.height)[across]:
            return side
        x, y = points.astype(int).T
        is_bare = check.near(pyramid.image[y, x][None], pyramid.background)[0] > 0
        within = (points[:, None] > others[:, :2] - 3) & (points[:, None] < others[:, 2:] + 3)
        if np.mean(within.all(axis=2).any(axis=1) & ~is_bare) >= 0.7:
            return side
    return None

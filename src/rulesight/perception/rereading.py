"""Reads again, from boxes that the pixels give, the objects that the looks missed or mixed up."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulesight.perception import check
from rulesight.perception.examples import Finish
from rulesight.perception.islands import Island, islands_in
from rulesight.perception.palette import contrast
from rulesight.perception.pyramid import Pyramid
from rulesight.perception.sifting import distinct_by_pixels
from rulesight.perception.sighting import box_areas, box_overlaps, shares_within
from rulesight.perception.survey import Survey
from rulesight.perception.things import CERTAIN, SAME_PAINT, SURE, Read, Thing, boxes_of

_CONCAVE = ("star", "cross", "heart")
_SAME_BOX = 0.75  # IoU.
_WITHIN = 0.85
_THINNEST = 12  # Pixels.
_LONG = 1.15
_MOST_MISSED = 128
_FULL_HINT = 3.0


def with_missed_found(survey: Survey, read: Read, shapes: tuple[str, ...]) -> list[Thing]:
    """With the objects that lie in unclaimed patches, for which the YOLO gave no box."""
    if not (survey.unfamiliar or len(survey.unexplained_places)) or survey.foreign:
        return survey.things
    boxes = check.unclaimed(survey.pyramid, survey.things)[:_MOST_MISSED]
    if not len(boxes):
        return survey.things
    found = read([survey.pyramid] * len(boxes), boxes, np.ones(len(boxes)))
    apart = box_overlaps(boxes, boxes_of(survey.things)).sum(axis=1) == 0
    sure = [
        thing
        for thing, is_apart in zip(found, apart, strict=True)
        if thing.certainty > CERTAIN and (thing.named or is_apart)
    ]
    return distinct_by_pixels(survey.things + sure, survey.pyramid)


def with_nests_reread(survey: Survey, read: Read, shapes: tuple[str, ...]) -> list[Thing]:
    """The objects, with each island of a nest read alone, in place of what was seen there."""
    image = survey.pyramid.image
    hosts = [thing for thing in survey.things if _holds_a_shape(thing, image, read, shapes)]
    things = [thing for thing in survey.things if thing not in hosts]
    found = [
        island
        for box in [*_nests(survey), *boxes_of(hosts)]
        for island in islands_in(image, box)
        if not any(_is_part_of(island, thing) for thing in things)
    ]
    if not found:
        return survey.things
    for island, new in _named_shapes(found, read, shapes):
        things = [*(old for old in things if not island.shows(old)), new]
    return things


def _named_shapes(
    islands: list[Island], read: Read, shapes: tuple[str, ...]
) -> Iterator[tuple[Island, Thing]]:
    """The islands that, each read alone, are certainly one named shape."""
    boxes = np.array([island.box - np.tile(island.corner, 2) for island in islands])
    alone = [Pyramid(island.alone()) for island in islands]
    things = read(alone, boxes, np.full(len(islands), _FULL_HINT))
    for island, thing in zip(islands, map(_moved, things, islands), strict=True):
        if thing.named and thing.certainty > CERTAIN and _fits(thing, island, shapes):
            yield island, thing


def with_twins_parted(survey: Survey, read: Read, shapes: tuple[str, ...]) -> list[Thing]:
    """A long, convex shape with notches is two objects of one paint, or else in doubt."""
    things: list[Thing] = []
    for thing in survey.things:
        island = _notched_island(thing, survey, shapes)
        if not island:
            things.append(thing)
            continue
        twins = read([survey.pyramid] * 2, island.largest_discs(), np.full(2, _FULL_HINT))
        apart = box_overlaps(twins[0].box[None], twins[1].box[None]) < _SAME_BOX
        if apart and all(twin.named and twin.certainty >= SURE for twin in twins):
            things += twins
        else:
            things.append(replace(thing, certainty=min(thing.certainty, 0.5)))
    return things


def _notched_island(thing: Thing, survey: Survey, shapes: tuple[str, ...]) -> Island | None:
    if not thing.named or thing.finish != Finish.FILLED:
        return None
    name, (shorter, longer) = (
        shapes[thing.chances[-1].argmax()],
        sorted(thing.box[2:] - thing.box[:2]),
    )
    if name in (*_CONCAVE, "triangle") or longer < _LONG * shorter or shorter < _THINNEST:
        return None
    if np.count_nonzero(box_overlaps(thing.box[None], boxes_of(survey.things))) > 1:
        return None
    islands = islands_in(survey.pyramid.image, thing.box)
    return next((one for one in islands if one.shows(thing) and not one.is_convex), None)


def _holds_a_shape(tile: Thing, image: np.ndarray, read: Read, shapes: tuple[str, ...]) -> bool:
    """Whether it has a mark that is one named shape, stouter than a letter or a digit."""
    if not tile.marked:
        return False
    inner = [
        island
        for island in islands_in(image, tile.box)
        if box_overlaps(island.box[None], tile.box[None]) < _SAME_BOX
    ]
    boxes = np.array([island.box for island in inner]).reshape(-1, 4)
    outermost = np.flatnonzero((shares_within(boxes, boxes) > _WITHIN).all(axis=0))
    if not len(outermost):
        return False
    mark = inner[outermost[0]]
    if shares_within(mark.box[None], tile.box[None]) < _WITHIN:
        return False
    has_hole = len(inner) == 1 and not np.array_equal(mark.pixels, mark.silhouette)
    has_hole |= any(contrast(one.paint, mark.shore) < SAME_PAINT for one in inner)
    return mark.is_stout and not has_hole and any(_named_shapes([mark], read, shapes))


def _nests(survey: Survey) -> np.ndarray:
    """The boxes of the outermost objects that hold another, or something unexplained."""
    boxes = boxes_of(survey.things)
    held = shares_within(np.vstack([boxes, survey.unexplained_places]), boxes) > _WITHIN
    np.fill_diagonal(held, False)
    areas = box_areas(boxes)
    inner = (held[: len(boxes)] & (areas[:, None] < areas)).any(axis=1)
    return boxes[held.any(axis=0) & ~inner]


def _is_part_of(island: Island, thing: Thing) -> bool:
    """Whether it is a mark on the object; or a stroke or a hole, if that is a sign or a line."""
    if thing.objectness < SURE or shares_within(island.box[None], thing.box[None]) < _WITHIN:
        return False
    own = min(contrast(island.paint, one) for one in (thing.paint, thing.ground)) < SAME_PAINT
    return thing.marked or (own and (thing.hollow or not thing.named))


def _moved(thing: Thing, island: Island) -> Thing:
    corner = island.corner
    return replace(
        thing,
        box=thing.box + np.tile(corner, 2),
        window=thing.window + np.append(corner, 0),
        ink_points=thing.ink_points + corner,
    )


def _fits(thing: Thing, island: Island, shapes: tuple[str, ...]) -> bool:
    """Two objects of one paint that overlap are one island, but it has notches."""
    whole = box_overlaps(thing.box[None], island.box[None])[0, 0] > _SAME_BOX
    return whole and (island.is_convex or shapes[thing.chances[-1].argmax()] in _CONCAVE)

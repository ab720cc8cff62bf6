"""The objects that were read in an image, and which of them to keep."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulesight.perception import paints
from rulesight.perception.examples import Finish
from rulesight.perception.palette import Rgb, contrast
from rulesight.perception.reader import CROP_SIDE, Crops, Readout
from rulesight.perception.sighting import box_overlaps, distinct_boxes

SURE = 0.8
"""Below this probability, an object or the name of its shape is in doubt."""

_SAME_BOX = 0.7  # IoU.
SAME_PAINT = 30  # Levels.
_INVISIBLE = 10
_MOSTLY = 0.7
_SMALLEST_CROWD = 120  # Pixels.


@dataclass(frozen=True, eq=False)
class Thing:
    """One object. Places are in the image's pixels, and masks cover its `window`."""

    box: np.ndarray
    window: np.ndarray
    objectness: float
    chances: list[np.ndarray]
    """For each attribute, the probability of each value, and last of none."""
    certainty: float
    """The least of its objectness and the probabilities of its likeliest values."""
    form: np.ndarray
    outline: np.ndarray
    ink: np.ndarray
    ink_points: np.ndarray
    """(points, 2), spread over the ink."""
    paint: Rgb
    many_colored: bool
    ground: Rgb
    """The commonest colour around it."""
    marked: bool
    rank: float
    """Orders objects that are all but certain, too."""

    @property
    def named(self) -> bool:
        return int(self.chances[-1].argmax()) < len(self.chances[-1]) - 1

    @property
    def may_be_crowd(self) -> bool:
        """Whether its pattern is coarse enough to be many objects, with the ground between them."""
        return self.marked and max(self.box[2:] - self.box[:2]) > _SMALLEST_CROWD


def things_of(
    reading: Readout, crops: Crops, hints: np.ndarray, images: Sequence[np.ndarray], drawn: bool
) -> list[Thing]:
    """One for each crop. ``hints`` are the YOLO's logits, and ``images`` those of the crops."""
    windows = crops.windows
    boxes = reading.boxes.cpu().numpy() * windows[:, 2:] + np.tile(windows[:, :2], 2)
    boxes = boxes.clip(0, np.tile(crops.extents, 2))
    boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2])
    # The reader sees an object better than the YOLO does, but not what surrounds it.
    logits = reading.wholeness.cpu().numpy() + 0.7 * np.minimum(hints, 3) - 1
    objectness = (1 + np.tanh(logits / 2)) / 2
    chances = [scores.softmax(dim=1).cpu().numpy() for scores in reading.values]
    # A drawn figure's colours are measured, so only the shape can be in doubt.
    likeliest = [own.max(axis=1) for own in (chances[-1:] if drawn else chances)]
    certainty = np.min([objectness, *likeliest], axis=0)
    forms, ink = reading.form.cpu().numpy(), reading.ink.cpu().numpy()
    outlines = (reading.outline > -1).cpu().numpy() * np.uint8(255)
    points = paints.ink_points(ink, windows)
    finishes = reading.finish.argmax(dim=1).cpu().numpy()
    grounds = paints.grounds_of(crops.pixels)
    colors = _measure(images, crops, points, grounds, finishes)
    ranks = logits + 2 * np.log(certainty + 1e-6)
    return [
        Thing(
            boxes[i],
            windows[i],
            float(objectness[i]),
            [own[i] for own in chances],
            float(certainty[i]),
            forms[i],
            outlines[i],
            ink[i] > 0,
            points[i],
            *colors[i],
            tuple(grounds[i].tolist()),
            finishes[i] == Finish.MARKED,
            float(ranks[i]),
        )
        for i in range(len(boxes))
    ]


def _measure(
    images: Sequence[np.ndarray],
    crops: Crops,
    points: np.ndarray,
    grounds: np.ndarray,
    finishes: np.ndarray,
) -> list[tuple[Rgb, bool]]:
    """Each object's paint, and whether it is many-coloured."""
    x, y = np.moveaxis(points.clip(0, crops.extents[:, None] - 1).astype(int), -1, 0)
    samples = np.array([image[y[index], x[index]] for index, image in enumerate(images)])
    for index in np.flatnonzero(finishes == Finish.HOLLOW).tolist():
        reach = crops.windows[index, 2] / CROP_SIDE + 0.5
        samples[index] = paints.line_pixels(images[index], points[index], reach, grounds[index])
    colors = [(tuple(paint), False) for paint in paints.plain_paints(samples, grounds).tolist()]
    for index in np.flatnonzero(finishes == Finish.MARKED).tolist():
        colors[index] = paints.marked_paint(samples[index], grounds[index])
    return colors


def distinct_by_box(things: Sequence[Thing]) -> list[Thing]:
    """Of objects with nearly one box, the surest."""
    boxes = np.array([thing.box for thing in things]).reshape(-1, 4)
    scores = np.array([thing.certainty + thing.objectness for thing in things])
    return [things[index] for index in distinct_boxes(boxes, scores, _SAME_BOX)]


def distinct_by_ink(things: Sequence[Thing], background: Rgb) -> list[Thing]:
    """Drops, least sure first, each object whose pixels others account for.

    Boxes cannot decide this: nested objects share most of theirs, and a part shares little.
    """
    boxes = np.array([thing.box for thing in things]).reshape(-1, 4)
    overlaps = box_overlaps(boxes, boxes)
    np.fill_diagonal(overlaps, 0)
    kept = np.ones(len(things), bool)
    standing = [(not thing.may_be_crowd, thing.rank) for thing in things]
    for index in sorted(range(len(things)), key=standing.__getitem__):
        thing, others = things[index], np.flatnonzero(kept & (overlaps[index] > 0)).tolist()
        if contrast(thing.paint, background) < _INVISIBLE:
            # A hole in a letter and a gap in a heap are no objects, but a white disc on red is.
            kept[index] = any(_holds(things[other], thing) for other in others)
        if others and kept[index]:
            claims = [_claims(things[other], thing, overlaps[index, other]) for other in others]
            kept[index] = np.any(claims, axis=0).mean() < _MOSTLY
    return [thing for thing, keep in zip(things, kept, strict=True) if keep]


def _holds(thing: Thing, other: Thing) -> bool:
    margins = (other.box - thing.box) * (1, 1, -1, -1)
    return thing.named and margins.min() > 0


def _claims(thing: Thing, other: Thing, overlap: float) -> np.ndarray:
    """Which of the other's ink points are this object's too."""
    side = len(thing.ink)
    cells = np.floor((other.ink_points - thing.window[:2]) * (side / thing.window[2])).astype(int)
    within = ((cells >= 0) & (cells < side)).all(axis=1)
    is_mark = thing.marked and (not other.named or other.certainty < SURE)
    alike = contrast(thing.paint, other.paint) < SAME_PAINT or overlap > _SAME_BOX
    body = thing.outline > 0 if is_mark else thing.ink & alike
    return within & body[cells[:, 1] % side, cells[:, 0] % side]

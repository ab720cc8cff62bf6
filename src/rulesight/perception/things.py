"""The objects that were read in an image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulesight.perception import paints
from rulesight.perception.examples import Finish
from rulesight.perception.palette import Rgb
from rulesight.perception.pyramid import Pyramid
from rulesight.perception.reader import CROP_SIDE, Crops, Readout

SURE = 0.8
"""Below this probability, an object or the name of its shape is in doubt."""

CERTAIN = 0.95
"""Above this probability, a new reading may overrule earlier ones."""

CLEAR = 0.98
"""Above this probability, no closer look can tell more."""

SAME_PAINT = 30  # Levels.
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
    finish: Finish
    rank: float
    """Orders objects that are all but certain, too."""

    @property
    def named(self) -> bool:
        return int(self.chances[-1].argmax()) < len(self.chances[-1]) - 1

    @property
    def marked(self) -> bool:
        return self.finish == Finish.MARKED

    @property
    def hollow(self) -> bool:
        return self.finish == Finish.HOLLOW

    @property
    def may_be_crowd(self) -> bool:
        """Whether it is large enough for its pattern, or its odd form, to be many objects."""
        side = max(self.box[2:] - self.box[:2])
        return side > _SMALLEST_CROWD and (self.marked or not self.named)


Read = Callable[[list[Pyramid], np.ndarray, np.ndarray], list[Thing]]
"""An object for each image, box and hint."""


def boxes_of(things: Sequence[Thing]) -> np.ndarray:
    return np.array([thing.box for thing in things]).reshape(-1, 4)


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
    x, y = np.moveaxis(points.clip(0, crops.extents[:, None] - 1).astype(int), -1, 0)
    samples = np.array([image[y[index], x[index]] for index, image in enumerate(images)])
    colors = paints.plain_paints(samples, grounds).tolist()
    ranks = logits + 2 * np.log(certainty + 1e-6)
    things = (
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
            tuple(colors[i]),
            False,
            tuple(grounds[i].tolist()),
            Finish(finishes[i]),
            float(ranks[i]),
        )
        for i in range(len(boxes))
    )
    return [*map(_measured_closely, things, images, ink)]


def _samples(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = points.astype(int).T
    return image[y.clip(0, len(image) - 1), x.clip(0, image.shape[1] - 1)]


def _measured_closely(thing: Thing, image: np.ndarray, ink: np.ndarray) -> Thing:
    """With the colour of what is not plainly filled: a tile, an outline or a written sign."""
    ground, reach = np.array(thing.ground), thing.window[2] / CROP_SIDE + 0.5
    if thing.marked:
        points = paints.ink_points(ink[None].clip(max=1), thing.window[None], paints.MANY_POINTS)
        paint, many_colored = paints.marked_paint(_samples(image, points[0]), ground)
        return replace(thing, paint=paint, many_colored=many_colored)
    if thing.hollow:
        return with_line_measured(thing, image, reach)
    if thing.named:
        return thing
    samples = _samples(image, thing.ink_points)
    if paints.is_flat(samples, thing.paint):
        return thing
    thickest = paints.line_pixels(image, thing.ink_points, reach, ground)
    return replace(thing, paint=paints.stroke_paint(thickest, thing.paint, thing.ground))


def with_line_measured(thing: Thing, image: np.ndarray, reach: float) -> Thing:
    """With the colour of the line that runs within ``reach`` pixels of its ink points."""
    ground = np.array(thing.ground)
    line = paints.line_pixels(image, thing.ink_points, reach, ground)
    paint = paints.plain_paints(line[None], ground[None])[0]
    return replace(thing, paint=paints.line_paint(paint, ground))

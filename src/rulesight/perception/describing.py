"""Turns the objects found in an image into vectors."""

import numpy as np

from rulesight.perception.examples import AttributeValues
from rulesight.perception.likeness import color_looks, shape_looks
from rulesight.perception.palette import color_name, is_mid_grey
from rulesight.perception.sighting import Sighting
from rulesight.perception.survey import Survey
from rulesight.perception.things import SURE, Thing
from rulesight.scenes.schema import STANDARD_VALUES


def describe(survey: Survey, vocabulary: AttributeValues, drawn: bool) -> Sighting:
    """The objects from top to bottom."""
    things = sorted(survey.things, key=lambda thing: thing.box[1] + thing.box[3])
    vectors = np.zeros((len(things), 5 + sum(map(len, vocabulary.values()))), np.float32)
    looks = {}
    for vector, thing in zip(vectors, things, strict=True):
        vector[:4], vector[-1] = thing.box / survey.pyramid.side, _decisive(thing.objectness)
        if not drawn:
            vector[4:-1] = np.concatenate([chances[:-1] for chances in thing.chances])
    if drawn and things:
        looks = _name(things, vectors[:, 4:-1], vocabulary, is_mid_grey(survey.pyramid.background))
    return Sighting(vectors, survey.unfamiliar, survey.foreign, looks)


def _name(
    things: list[Thing], values: np.ndarray, vocabulary: AttributeValues, on_mid_grey: bool
) -> dict[str, np.ndarray]:
    """Writes at most one colour and one shape into each row of ``values``, and gives the looks."""
    known_colors, known_shapes = vocabulary["color"], vocabulary["shape"]
    colors: list[str | None] = []
    shapes: list[int | None] = []
    for row, thing in zip(values, things, strict=True):
        color = None if thing.many_colored else color_name(thing.paint, on_mid_grey)
        shape = int(thing.chances[-1].argmax())
        colors.append(color if color in known_colors else None)
        shapes.append(shape if shape < len(known_shapes) else None)
        if color in known_colors:
            row[known_colors.index(color)] = 1
        if shape < len(known_shapes):
            row[len(known_colors) + shape] = _decisive(
                max(thing.chances[-1][shape], thing.certainty)
            )

    shape_names = {shape if shape is None else known_shapes[shape] for shape in shapes}
    if {*colors} <= {*STANDARD_VALUES["color"]} and shape_names <= {*STANDARD_VALUES["shape"]}:
        return {}  # A classic figure keeps the classic vector.
    looks = {
        "color": color_looks([thing.paint for thing in things], colors),
        "shape": shape_looks(np.array([thing.form for thing in things]), shapes),
    }
    return {name: own.astype(np.float32) for name, own in looks.items() if own is not None}


def _decisive(probability: float) -> float:
    """What is clear is 1, so that a verdict does not depend on how many facts it rests on."""
    return 1 if probability >= SURE else probability

"""What a detector learns from."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

AttributeValues = dict[str, tuple[str, ...]]

INPUT_SIDE = 128
"""Pixels to which the longer side of an image is scaled, for training and for a first look."""

OTHER = -1
"""The label of a value that is not in the vocabulary."""


class Finish(IntEnum):
    """How an object is painted."""

    FILLED = 0
    HOLLOW = 1
    MARKED = 2
    """It carries stripes, dots or a sign, which are no objects of their own."""


@dataclass(frozen=True)
class Outline:
    """How one object of a drawn figure was drawn, in the image's pixels."""

    contours: list[np.ndarray]
    line_width: float
    finish: Finish
    form: int
    """Objects have the same form if a person would say that they have the same shape."""


@dataclass(frozen=True)
class Drawing:
    """What only the program that drew a figure knows of it."""

    outlines: list[Outline]
    ink: np.ndarray
    """(height, width) uint8: 1 + the index of the object whose own colour shows, or 0."""
    furniture: np.ndarray
    """(height, width) uint8: 255 on axes, grid lines and captions."""


@dataclass(frozen=True)
class Example:
    """An image and its objects."""

    image: np.ndarray
    """(height, width, 3) uint8 RGB."""
    boxes: np.ndarray
    """(objects, 4): x1, y1, x2, y2 as fractions of the longer side. They may cross the edge."""
    labels: np.ndarray
    """(objects, attributes): the index of each value in the vocabulary, or `OTHER`."""
    drawing: Drawing | None = None

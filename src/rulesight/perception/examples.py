"""What a detector learns from."""

from dataclasses import dataclass

import numpy as np

Vocabulary = dict[str, tuple[str, ...]]

INPUT_SIDE = 128
"""Pixels to which the longer side of an image is scaled, for training and for a first look."""

OTHER = -1
"""The label of a value that is not in the vocabulary."""


@dataclass(frozen=True)
class Example:
    """An image and its objects."""

    image: np.ndarray
    """(height, width, 3) uint8 RGB."""
    boxes: np.ndarray
    """(objects, 4): x1, y1, x2, y2 as fractions of the longer side. They may cross the edge."""
    labels: np.ndarray
    """(objects, attributes): the index of each value in the vocabulary, or `OTHER`."""
    foreign: bool = False
    """Whether the whole image is of a kind that the detector is not meant for."""

"""What a network sees in one image, and the interface of such a network."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from rulesight.perception.opencv import cv2


class Sighting(NamedTuple):
    """One image's objects."""

    vectors: np.ndarray
    unfamiliar: bool = False
    """Whether the objects leave part of the image unexplained, or one of them is in doubt."""
    foreign: bool = False
    """Whether the image is of a kind that the detector is not meant for."""
    looks: Mapping[str, np.ndarray] = {}
    """For the attributes whose names do not tell which objects are alike, (objects, numbers)."""


class Network(Protocol):
    """Looks at RGB images. Several threads may call it at once."""

    def __call__(self, images: Iterable[np.ndarray]) -> list[Sighting]: ...


def distinct_boxes(boxes: np.ndarray, scores: np.ndarray, overlap: float) -> np.ndarray:
    """The indices of the boxes that no better one overlaps by more than this IoU, best first."""
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(np.float64)
    kept = cv2.dnn.NMSBoxes(rectangles.tolist(), scores.tolist(), 0, overlap)
    return np.asarray(kept, int).reshape(-1)


def box_overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(boxes, others): the area of each pair's intersection over that of its union."""
    shared = _intersections(boxes, others)
    return shared / (box_areas(boxes)[:, None] + box_areas(others) - shared + 1e-9)


def shares_within(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(boxes, others): how much of each box lies within each of the others."""
    return _intersections(boxes, others) / (box_areas(boxes)[:, None] + 1e-9)


def grown(boxes: np.ndarray, margin: float) -> np.ndarray:
    return boxes + margin * np.array([-1, -1, 1, 1])


def box_areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def _intersections(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    x1, y1, x2, y2 = boxes.T[..., None]
    left, top, right, bottom = others.T
    across = np.maximum(np.minimum(x2, right) - np.maximum(x1, left), 0)
    return across * np.maximum(np.minimum(y2, bottom) - np.maximum(y1, top), 0)

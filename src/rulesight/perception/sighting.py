"""What a network sees in one image, and the interface of such a network."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from rulesight.perception.opencv import cv2


class Sighting(NamedTuple):
    """One image's object vectors, and whether it holds things outside the vocabulary."""

    vectors: np.ndarray
    unfamiliar: bool


class Network(Protocol):
    """Looks at RGB images. Several threads may call it at once."""

    def __call__(self, images: Iterable[np.ndarray]) -> list[Sighting]: ...


def distinct_boxes(boxes: np.ndarray, scores: np.ndarray, overlap: float) -> np.ndarray:
    """The indices of the boxes that no better one overlaps by more than this IoU, best first."""
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(np.float64)
    kept = cv2.dnn.NMSBoxes(rectangles.tolist(), scores.tolist(), 0, overlap)
    return np.asarray(kept, int).reshape(-1)

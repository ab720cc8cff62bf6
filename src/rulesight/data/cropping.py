"""Cuts objects out of their images."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rulesight.scenes.cutouts import CropStore, Cutouts
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import BOX

MARGIN = 0.1  # of the box's longer side, on each side


def with_crops(scenes: Scenes) -> Scenes:
    """Lets scenes that have images give their objects' crops. Nothing is read yet."""
    if scenes.cutouts is not None or all(image is None for image in scenes.images):
        return scenes
    boxes = scenes.vectors[:, BOX].astype(np.float32)
    store = CropStore(scenes.images, scenes.names, scenes.counts, boxes, cut_crops)
    return replace(scenes, cutouts=Cutouts.of(store, len(boxes)))


def rgb_of(image: Path | np.ndarray) -> np.ndarray:
    from rulesight.perception.images import as_rgb, read_image

    return as_rgb(image) if isinstance(image, np.ndarray) else read_image(Path(image))


def cut_crops(image: Path | np.ndarray, boxes: np.ndarray, side: int) -> np.ndarray:
    """(boxes, 3, side, side) uint8: a square around each box, so that nothing is stretched."""
    from rulesight.perception.opencv import cv2

    pixels = rgb_of(image)
    crops = np.empty((len(boxes), side, side, 3), np.uint8)
    for crop, (x1, y1, x2, y2) in zip(crops, (boxes * max(pixels.shape[:2])).tolist(), strict=True):
        length = max(round(max(x2 - x1, y2 - y1) * (1 + 2 * MARGIN)), 1)
        left, top = round((x1 + x2 - length) / 2), round((y1 + y2 - length) / 2)
        method = cv2.INTER_AREA if length > side else cv2.INTER_LINEAR
        crop[:] = cv2.resize(_square(pixels, left, top, length), (side, side), interpolation=method)
    return crops.transpose(0, 3, 1, 2)


def _square(pixels: np.ndarray, left: int, top: int, length: int) -> np.ndarray:
    """What lies beyond the image gets the colour of the image's rim."""
    inside = pixels[max(top, 0) : max(top + length, 0), max(left, 0) : max(left + length, 0)]
    if inside.shape[:2] == (length, length):
        return inside
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    square = np.full((length, length, 3), np.median(rim, axis=0), np.uint8)
    square[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return square

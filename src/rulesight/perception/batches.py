"""Turns examples into what the two networks train on: views for the YOLO, crops for the reader."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rulesight.perception.examples import INPUT_SIDE, Drawing, Example, Finish
from rulesight.perception.finder import FURNITURE_STRIDE
from rulesight.perception.opencv import cv2
from rulesight.perception.pyramid import Pyramid, sample
from rulesight.perception.reader import CROP_SIDE, crop
from rulesight.perception.sighting import box_areas, box_overlaps

CROPS_PER_EXAMPLE = 13
UNKNOWN = -1
"""In place of a finish or a form that the example does not give."""

_DECOYS = 4  # Of an example's crops, those that are meant to hold no whole object.
_MOST_ENLARGED = 3
_OUTLINE_WIDTH = 3  # A crop's pixels.


class TrainingBatch(NamedTuple):
    views: np.ndarray
    """(views, side, side, 3) uint8."""
    view_boxes: np.ndarray
    """(views, most objects, 5): corners in the view's pixels; and 1 for an object to be found,
    0 for one that is too cut off to say, -1 for padding."""
    furniture: np.ndarray
    """(views, height, width) bool."""
    pixels: np.ndarray
    """This and the next three are the reader's `Crops`."""
    windows: np.ndarray
    boxes: np.ndarray
    extents: np.ndarray
    fit: np.ndarray
    """(crops,): 1 where the box holds an object, 0 where it does not, 0.5 in between."""
    true_boxes: np.ndarray
    labels: np.ndarray
    finishes: np.ndarray
    forms: np.ndarray
    masks: np.ndarray
    """(crops, 2, side, side) uint8: outline and ink."""


def make_batch(examples: Sequence[Example], step: int, rng: Generator) -> TrainingBatch:
    """Every third step has fewer and larger views, in which not every cell is near the edge."""
    views, crops = [], []
    for index, example in enumerate(examples):
        pyramid = Pyramid(example.image)
        boxes = example.boxes.reshape(-1, 4) * pyramid.side
        if step % 3 < 2:
            views.append(_view(pyramid, boxes, example.drawing, INPUT_SIDE, 1, rng))
            zoom = 2 ** rng.uniform(0.3, 2.6)
            views.append(_view(pyramid, boxes, example.drawing, INPUT_SIDE, zoom, rng))
        elif index % 2 == 0:
            zoom = rng.choice([1, 1, 2, 4])
            views.append(_view(pyramid, boxes, example.drawing, 2 * INPUT_SIDE, zoom, rng))
        crops.append(_crops(pyramid, boxes, example, rng))
    pixels, listed, furniture = zip(*views, strict=True)
    view_boxes = np.full((len(views), max(1, *map(len, listed)), 5), (0, 0, 1, 1, -1), np.float32)
    for padded, own in zip(view_boxes, listed, strict=True):
        padded[: len(own)] = own
    joined = map(np.concatenate, zip(*crops, strict=True))
    return TrainingBatch(np.stack(pixels), view_boxes, np.stack(furniture), *joined)


def _view(
    pyramid: Pyramid,
    boxes: np.ndarray,
    drawing: Drawing | None,
    pixels: int,
    zoom: float,
    rng: Generator,
) -> tuple[np.ndarray, ...]:
    side = min(pyramid.side, max(pyramid.side / zoom, pixels / _MOST_ENLARGED))
    extent = np.array([pyramid.width, pyramid.height])
    focus = rng.random(2) * extent
    if len(boxes) and rng.random() < 0.85:
        focus = boxes[rng.integers(len(boxes))].reshape(2, 2).mean(axis=0)
    corner = (focus - rng.uniform(0.15, 0.85, 2) * side).clip(0, (extent - side).clip(0))
    window = (*corner, side)

    shown = boxes.clip(np.tile(corner, 2), np.tile(np.minimum(corner + side, extent), 2))
    # The figures' own boxes say which of the objects that the image's edge cuts can be read.
    whole = boxes.clip(0, np.tile(extent, 2)) if drawing else boxes
    share = box_areas(shown) / box_areas(whole).clip(1e-6)
    listed = np.column_stack([(shown - np.tile(corner, 2)) * pixels / side, share > 0.7])

    furniture = np.zeros((pixels // FURNITURE_STRIDE,) * 2, np.uint8)
    if drawing and drawing.furniture.any():
        furniture = Pyramid(cv2.merge([drawing.furniture] * 3)).view(window, len(furniture))[..., 0]
    return pyramid.view(window, pixels), listed[share > 0.1], furniture > 20


def _crops(
    pyramid: Pyramid, boxes: np.ndarray, example: Example, rng: Generator
) -> tuple[np.ndarray, ...]:
    limits = np.tile([pyramid.width, pyramid.height], 2)
    shown = boxes.clip(0, limits)
    readable = np.flatnonzero(box_areas(shown) > (0 if example.drawing else 0.6) * box_areas(boxes))
    if len(readable):
        asked = _rough_boxes(shown[readable], pyramid.side, rng).clip(0, limits)
        overlaps = box_overlaps(asked, shown)
        owners, best = overlaps.argmax(axis=1), overlaps.max(axis=1)
        fit = np.where(best > 0.56, 1, 0.5 * (best > 0.42))
        true_boxes, labels = shown[owners], example.labels[owners]
    else:
        corners = rng.random((CROPS_PER_EXAMPLE, 2)) * limits[:2]
        true_boxes = asked = np.hstack([corners, corners + rng.uniform(4, 40, corners.shape)])
        owners = fit = np.zeros(CROPS_PER_EXAMPLE, int)
        labels = np.zeros((CROPS_PER_EXAMPLE, example.labels.shape[-1]), int)

    crops = crop([pyramid] * len(asked), asked)
    finishes, forms = np.full((2, CROPS_PER_EXAMPLE), UNKNOWN)
    masks = np.zeros((CROPS_PER_EXAMPLE, 2, CROP_SIDE, CROP_SIDE), np.uint8)
    if drawing := example.drawing:
        for index in np.flatnonzero(fit):
            outline = drawing.outlines[owners[index]]
            finishes[index], forms[index] = outline.finish, outline.form
            masks[index] = _masks(drawing, int(owners[index]), crops.windows[index])
    targets = fit.astype(np.float32), true_boxes.astype(np.float32), labels.astype(np.int64)
    return *crops, *targets, finishes, forms, masks


def _rough_boxes(boxes: np.ndarray, image_side: int, rng: Generator) -> np.ndarray:
    """Boxes as the YOLO might give them; the last few are a part, a pair or a miss."""
    chosen = np.resize(rng.permutation(len(boxes)), CROPS_PER_EXAMPLE)
    asked = boxes[chosen]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    for index in range(CROPS_PER_EXAMPLE - _DECOYS, CROPS_PER_EXAMPLE):
        kind, centre = rng.random(), centres[chosen[index]]
        extent = asked[index, 2:] - asked[index, :2]
        if kind < 0.4 and len(boxes) > 1:
            nearest = np.argsort(np.abs(centres - centre).sum(axis=1))[: rng.choice([2, 2, 3, 5])]
            asked[index] = *boxes[nearest, :2].min(axis=0), *boxes[nearest, 2:].max(axis=0)
            continue
        if kind < 0.8:
            part = extent * rng.uniform(0.2, 0.65, 2)
            centre, extent = centre + (extent - part) / 2 * rng.choice([-1, 0, 1], 2), part
        else:
            centre, extent = centre + extent * rng.uniform(-1, 1, 2), extent * rng.uniform(0.6, 1.8)
        asked[index] = *centre - extent / 2, *centre + extent / 2
    extents = asked[:, 2:] - asked[:, :2]
    error = 0.07 * extents + np.minimum(0.1 * extents, 0.25 * image_side / INPUT_SIDE)
    asked += np.tile(error, 2) * rng.normal(size=asked.shape) * rng.random((len(asked), 1))
    asked[:, 2:] = np.maximum(asked[:, 2:], asked[:, :2] + 2)
    return asked


def _masks(drawing: Drawing, owner: int, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    outline, fine = drawing.outlines[owner], 2 * CROP_SIDE
    scale = fine / window[2]
    points = [((one - window[:2]) * scale).astype(np.int32) for one in outline.contours]
    band = np.zeros((fine, fine), np.uint8)
    width = max(2 * _OUTLINE_WIDTH, scale, 1.5 * outline.line_width * scale + 3)
    cv2.polylines(band, points, True, 255, int(width))
    if outline.finish == Finish.MARKED:
        cv2.fillPoly(band, points, 255)
    ink = (sample(drawing.ink, window, fine) == owner + 1) * np.uint8(255)
    return cv2.resize(band, (CROP_SIDE, CROP_SIDE)), cv2.resize(ink, (CROP_SIDE, CROP_SIDE))

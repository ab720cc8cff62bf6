"""Training examples for a detector, from a data set in ultralytics' format."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from rulesight.errors import RulesightError
from rulesight.perception.classes import read_classes
from rulesight.perception.examples import INPUT_SIDE, AttributeValues, Example
from rulesight.perception.images import read_image, scale_image
from rulesight.perception.yolo_format import LabelRows, YoloDataSet, label_path

_KEPT_SIDE = 768
_KEPT_IMAGES = 400
_ZOOMED_SIZES = (9, 24)  # The network's pixels across the object on which a window is set.


def read_yolo_data(data_yaml: Path, seed: int = 0) -> tuple[Iterator[Example], AttributeValues]:
    """An endless stream of views of the ``train`` images, and the vocabulary of their labels.

    A ``classes`` key maps class names to attributes; without one, each name is a ``kind``.
    """
    data = YoloDataSet(data_yaml)
    table = read_classes(data.content.get("classes", data.names), data_yaml)
    class_labels = table.labels_of(data.names)
    if not (images := data.images("train")):
        raise RulesightError(
            f"{data_yaml} needs a line such as 'train: images/train' that leads to images."
        )
    rows = [_learnable(data.label_rows(image), class_labels) for image in images]
    if not any(len(row.classes) for row in rows):
        raise RulesightError(
            f"{data_yaml}: no training image has a labelled object. "
            f"The labels of {images[0]} belong in {label_path(images[0])}."
        )
    return _views(images, rows, class_labels, np.random.default_rng(seed)), table.vocabulary


def _learnable(rows: LabelRows, class_labels: np.ndarray) -> LabelRows:
    """Without the classes that are not listed, and the boxes that have no area."""
    kept = (class_labels[rows.classes, 0] >= 0) & (rows.boxes[:, 2:] > rows.boxes[:, :2]).all(1)
    return LabelRows(rows.classes[kept], rows.boxes[kept])


def _views(
    images: Sequence[Path],
    rows: Sequence[LabelRows],
    class_labels: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[Example]:
    @functools.lru_cache(_KEPT_IMAGES)
    def load(index: int) -> Example:
        image = read_image(images[index])
        image = scale_image(image, min(_KEPT_SIDE, max(image.shape)))
        proportions = np.tile(image.shape[1::-1], 2) / max(image.shape)
        return Example(image, rows[index].boxes * proportions, class_labels[rows[index].classes])

    while True:
        for index in rng.permutation(len(images)):
            yield _random_window(load(index), rng)


def _random_window(whole: Example, rng: np.random.Generator) -> Example:
    """Nearly the whole image, or a part as a closer look would see it.

    Nothing is mirrored or recoloured, since either could change a label.
    """
    extent = np.array(whole.image.shape[1::-1])
    boxes = whole.boxes * extent.max()
    side, focus = extent.max() * rng.uniform(0.7, 1.1), rng.uniform(0, extent)
    if len(boxes) and rng.random() < 0.5:
        box = rng.choice(boxes)
        side = min(side, (box[2:] - box[:2]).max() * INPUT_SIDE / rng.uniform(*_ZOOMED_SIZES))
        focus = (box[:2] + box[2:]) / 2
    window = np.clip(int(side), 1, extent)
    left, top = np.clip(focus - rng.uniform(0, window), 0, extent - window).astype(int)
    image = whole.image[top : top + window[1], left : left + window[0]]
    return Example(image, (boxes - [left, top] * 2) / window.max(), whole.labels)

"""Reads a data set in ultralytics' format, without running or rewriting any of it."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rulesight.errors import Location, RulesightError
from rulesight.files import read_text, read_yaml
from rulesight.perception.classes import read_classes
from rulesight.perception.examples import INPUT_SIDE, Example, Vocabulary
from rulesight.perception.images import SUFFIXES, read_image, scale_image

_KEPT_SIDE = 768
_KEPT_IMAGES = 400
_ZOOMED_SIZES = (9, 24)  # The network's pixels across the object on which a window is set.


def read_yolo_data(data_yaml: Path, seed: int = 0) -> tuple[Iterator[Example], Vocabulary]:
    """An endless stream of views of the ``train`` images, and the vocabulary of their labels.

    A ``classes`` key maps class names to attributes; without one, each name is a ``kind``.
    """
    content = read_yaml(data_yaml)
    names = _class_names(content.get("names"), data_yaml)
    table = read_classes(content.get("classes", names), data_yaml)
    class_labels = table.labels_of(names)
    images = _training_images(content, data_yaml)
    rows = [_read_labels(_label_path(image), len(names)) for image in images]
    rows = [row[class_labels[row[:, 0].astype(int), 0] >= 0] for row in rows]
    if not any(map(len, rows)):
        raise RulesightError(
            f"{data_yaml}: no training image has a labelled object. "
            f"The labels of {images[0]} belong in {_label_path(images[0])}."
        )
    return _views(images, rows, class_labels, np.random.default_rng(seed)), table.vocabulary


def _class_names(names: object, source: Path) -> list[str]:
    if isinstance(names, dict) and names.keys() == set(range(len(names))):
        names = [names[number] for number in range(len(names))]
    if not isinstance(names, list) or not names:
        raise RulesightError(f"{source}: 'names' must list the classes, numbered from 0.")
    return [str(name) for name in names]


def _training_images(content: dict[str, Any], source: Path) -> list[Path]:
    if not content.get("train"):
        raise RulesightError(f"{source} needs a line such as 'train: images/train'.")
    root = source.parent / str(content.get("path") or "")
    images = []
    for entry in content["train"] if isinstance(content["train"], list) else [content["train"]]:
        place = root / str(entry)
        if place.is_dir():
            images += sorted(
                path
                for path in place.rglob("*")
                if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
            )
        elif place.is_file():
            lines = read_text(place, limit=64 * 2**20).splitlines()
            images += [place.parent / line.strip() for line in lines if line.strip()]
        else:
            raise RulesightError(
                f"{source}: {place} does not exist. Paths count from this file's folder, "
                "and nothing is downloaded."
            )
    if not images:
        raise RulesightError(f"{source}: 'train' holds no images.")
    return images


def _label_path(image: Path) -> Path:
    """In ``labels`` in place of the innermost ``images`` folder, or else beside the image."""
    for folder in image.parents:
        if folder.name == "images":
            return (folder.with_name("labels") / image.relative_to(folder)).with_suffix(".txt")
    return image.with_suffix(".txt")


def _read_labels(path: Path, classes: int) -> np.ndarray:
    """Rows of class, centre x, centre y, width, height. An image with no file has no objects."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines() if path.exists() else [], 1):
        if not line.strip():
            continue
        where = Location(str(path), number)
        try:
            label, x, y, width, height = map(float, line.split())
        except ValueError:
            raise RulesightError("expected five numbers: class x y width height.", where) from None
        if label not in range(classes):
            raise RulesightError(f"the class must be from 0 to {classes - 1}.", where)
        if not (0 <= x <= 1 and 0 <= y <= 1 and 0 < width <= 1.01 and 0 < height <= 1.01):
            raise RulesightError("a box must be in fractions of the image, not in pixels.", where)
        rows.append((label, x, y, width, height))
    return np.array(rows).reshape(-1, 5)


def _views(
    images: Sequence[Path],
    rows: Sequence[np.ndarray],
    class_labels: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[Example]:
    @functools.lru_cache(_KEPT_IMAGES)
    def load(index: int) -> Example:
        image = read_image(images[index])
        image = scale_image(image, min(_KEPT_SIDE, max(image.shape)))
        centres, halves = rows[index][:, 1:3], rows[index][:, 3:] / 2
        proportions = np.tile(image.shape[1::-1], 2) / max(image.shape)
        boxes = np.hstack([centres - halves, centres + halves]) * proportions
        return Example(image, boxes, class_labels[rows[index][:, 0].astype(int)])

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

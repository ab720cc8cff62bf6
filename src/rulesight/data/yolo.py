"""Reads the labelled objects of a YOLO data set as scenes."""

import os
from pathlib import Path
from typing import Any

from rulesight.data.records import SceneRecords, as_name, box_from_shares
from rulesight.errors import RulesightError
from rulesight.perception.classes import read_classes
from rulesight.perception.images import image_size
from rulesight.perception.yolo_format import YoloDataSet, label_path
from rulesight.scenes.labels import SPLITS, TRAIN


def read_yolo(data_yaml: Path) -> SceneRecords:
    """An image with no label file is a scene with no objects."""
    data = YoloDataSet(data_yaml)
    by_class, splits = _class_attributes(data), _splits(data)
    records: list[dict[str, Any]] = []
    for image, split in splits.items():
        rows = data.label_rows(image)
        size = image_size(image) if len(rows.classes) else (1, 1)
        objects = [
            by_class[number] | {"box": box_from_shares(corners, size)}
            for number, corners in zip(rows.classes.tolist(), rows.boxes.tolist(), strict=True)
            if by_class[number]
        ]
        records.append(
            {"image_filename": _name(image, data_yaml), "split": split, "objects": objects}
        )
    images = [*splits]
    if not images:
        raise RulesightError(
            f"{data_yaml} needs a line such as 'train: images/train' that leads to images."
        )
    if not any(label_path(image).exists() for image in images):
        raise RulesightError(
            f"{data_yaml}: no image has a label file. "
            f"The objects of {images[0]} belong in {label_path(images[0])}."
        )
    return SceneRecords(
        records, str(data_yaml), images, place=lambda scene, _: str(label_path(images[scene]))
    )


def _class_attributes(data: YoloDataSet) -> list[dict[str, Any]]:
    """Those of a class that ``classes`` does not list are empty."""
    table = read_classes(data.content.get("classes", data.names), data.source)
    return [
        {
            key: as_name(values[index])
            for (key, values), index in zip(table.vocabulary.items(), indexes, strict=True)
            if index >= 0
        }
        for indexes in table.labels_of(data.names).tolist()
    ]


def _splits(data: YoloDataSet) -> dict[Path, str]:
    """An image that is listed twice is held out. But ultralytics demands a ``val``, so one that
    only repeats ``train`` is no split."""
    listed = {split: data.images(split) for split in SPLITS}
    splits = dict.fromkeys(listed[TRAIN], TRAIN)
    for split, images in listed.items():
        if not listed[TRAIN] or not {*listed[TRAIN]} <= {*images}:
            splits |= dict.fromkeys(images, split)
        else:
            splits = dict.fromkeys(images, split) | splits
    return splits


def _name(image: Path, data_yaml: Path) -> str:
    folder = data_yaml.parent.resolve()
    return (
        image.relative_to(folder).as_posix() if image.is_relative_to(folder) else os.fspath(image)
    )

"""Tells what kind of input a user has passed, and hands it to the reader of that kind."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rulesight.data.coco import is_coco, read_coco
from rulesight.data.detecting import LabelledImage
from rulesight.data.folders import list_images, list_unlabelled
from rulesight.data.locating import TABLE_SUFFIXES, splits_of
from rulesight.data.object_table import read_object_table
from rulesight.data.records import Hints, SceneRecords
from rulesight.data.scenes_file import read_json, read_split, records_in
from rulesight.data.tables import is_frame, read_table, table_of_frame
from rulesight.errors import RulesightError, warn
from rulesight.scenes.scenes import Scenes, column
from rulesight.scenes.schema import BOX, LARGEST_FRACTION, OBJECTNESS, Schema

CHECKED_BOXES = 1000  # scenes; a wrong unit or layout shows at once

Input = Scenes | SceneRecords | LabelledImage


def read_inputs(data: Any, layout: Schema, hints: Hints) -> Iterator[Input]:
    """``layout`` is that of object vectors that are given as arrays."""
    if isinstance(data, Scenes):
        yield data
    elif isinstance(data, str | os.PathLike):
        yield from _read_path(Path(data), hints)
    elif is_coco(data):
        yield read_coco(data, None, hints)
    elif isinstance(data, dict):
        yield records_in([data] if is_record(data) else data)
    elif is_frame(data):
        yield read_object_table(table_of_frame(data), hints)
    elif hasattr(data, "getbands"):
        from rulesight.perception.images import rgb_from_pil

        yield LabelledImage(rgb_from_pil(data))
    elif _holds_numbers(data):
        array = np.asarray(data.detach().cpu() if hasattr(data, "detach") else data)
        yield from _read_array(array, layout)
    elif not hasattr(data, "__iter__"):
        raise RulesightError(f"Cannot read a {type(data).__name__}. Give paths or arrays.")
    elif (items := [*data]) and all(map(is_record, items)):
        yield records_in(items)
    else:
        for item, split in zip(items, splits_of(items), strict=True):
            for part in read_inputs(item, layout, hints):
                yield _in_split(part, split) if split else part


def is_record(item: Any) -> bool:
    return isinstance(item, dict) and "objects" in item


def _holds_numbers(data: Any) -> bool:
    """False for an array or a series of paths or records."""
    if not hasattr(data, "shape") or hasattr(data, "to_list"):
        return False
    return getattr(data.dtype, "kind", "f") not in "OU"


def _read_path(path: Path, hints: Hints) -> Iterator[Input]:
    suffix = path.suffix.lower()
    if path.is_dir():
        listed = list_unlabelled(path) if hints.labels_elsewhere else list_images(path)
        yield from (LabelledImage(*example) for example in listed)
    elif not path.exists():
        raise RulesightError(f"There is no file or folder {path}.")
    elif suffix == ".json":
        if is_coco(document := read_json(path)):
            yield read_coco(document, path, hints)
        else:
            yield records_in(document, str(path), path.parent)
    elif suffix in (".yaml", ".yml"):
        from rulesight.data.yolo import read_yolo

        yield read_yolo(path)
    elif suffix in TABLE_SUFFIXES:
        yield read_object_table(read_table(path), hints)
    else:
        yield LabelledImage(path)


def _read_array(array: np.ndarray, layout: Schema) -> Iterator[Input]:
    if array.ndim in (3, 4) and array.shape[-1] in (3, 4):
        yield from map(LabelledImage, array if array.ndim == 4 else array[None])
    elif array.ndim in (2, 3) and array.shape[-1] == layout.width:
        vectors = array if array.ndim == 3 else array[None]
        _check_vectors(vectors)
        yield Scenes.from_padded(vectors, layout)
    else:
        raise RulesightError(
            f"Cannot read an array of shape {array.shape}. Images are (height, width, 3), and "
            f"object vectors are (scenes, objects, {layout.width})."
        )


def _check_vectors(vectors: np.ndarray) -> None:
    if not np.isfinite(vectors.sum()) or (abs(vectors[..., OBJECTNESS] - 0.5) > 0.5001).any():
        raise RulesightError("Object vectors must be finite, with objectness from 0 to 1.")
    some = vectors[:CHECKED_BOXES]
    boxes = some[some[..., OBJECTNESS] > 0][:, BOX]
    if (boxes > LARGEST_FRACTION).any():
        raise RulesightError("These boxes look like pixels. Divide by the image's longer side.")
    if (boxes[:, 2:] < boxes[:, :2]).any():
        warn("Some boxes end before they start. Give x1, y1, x2, y2, not a width and height.")


def _in_split(part: Input, split: str) -> Input:
    """With this split where it has none of its own."""
    if isinstance(part, LabelledImage):
        return part._replace(split=part.split or split)
    if isinstance(part, SceneRecords):
        records = [one | {"split": read_split(one) or split} for one in part.records]
        return replace(part, records=records)
    return replace(part, splits=column([own or split for own in part.splits]))

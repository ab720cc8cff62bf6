"""Lets any Python callable be the detector: it gets a PIL image, and returns the objects in it."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rulesight.data.cropping import rgb_of
from rulesight.data.detecting import LabelledImage, names_of
from rulesight.data.records import KIND, SceneRecords, Size, as_name, box_from_pixels
from rulesight.errors import RulesightError, abridge
from rulesight.files import run_python_file
from rulesight.progress import progress
from rulesight.scenes.schema import LARGEST_FRACTION

DEFAULT_NAME = "detect"
_IN_A_FILE = re.compile(r"(.+\.py)(?::(\w+))?", re.DOTALL)
_BOX_KEYS = ("box", "boxes", "xyxy")
_CORNER_KEYS = (("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"))
_KIND_KEYS = (KIND, "name", "label", "labels", "category", "class", "class_id")
_SCORE_KEYS = ("objectness", "score", "scores", "confidence")
_MASK_KEYS = ("mask", "masks", "segments", "keypoints")
_EXPECTED = 'Return a list such as [{"box": [x1, y1, x2, y2], "label": "cat", "score": 0.9}].'

DetectorFunction = Callable[[Any], Any]


def names_function(path: Path | str | None) -> bool:
    """Whether it is ``FILE.py`` or ``FILE.py:NAME``."""
    return _IN_A_FILE.fullmatch(str(path)) is not None


def load_function(path: Path) -> DetectorFunction:
    named = _IN_A_FILE.fullmatch(str(path))
    assert named is not None
    file, name = named[1], named[2] or DEFAULT_NAME
    if not callable(function := getattr(run_python_file(Path(file), "detector"), name, None)):
        raise RulesightError(f"{file} has no function '{name}'. Name yours as {file}:NAME.")
    return function


def name_of(function: DetectorFunction) -> str:
    return getattr(function, "__name__", type(function).__name__)


def detect_with(function: DetectorFunction, images: Sequence[LabelledImage]) -> SceneRecords:
    from PIL import Image

    source, records = f"The detector '{name_of(function)}'", []
    names = names_of(images)
    with progress("Detecting objects", len(images), logged=len(images) > 100) as advance:
        for name, (pixels, label, split) in zip(names, images, strict=True):
            image = Image.fromarray(rgb_of(pixels))
            size = image.size  # the function may change the image
            try:
                found = function(image)
            except Exception as error:
                problem = f"raised {type(error).__name__} on {name}: {error}"
                raise RulesightError(f"{source} {problem}. It gets one PIL image.") from error
            try:
                scene = _scene(found, size)
            except RulesightError as error:
                raise RulesightError(f"{source}, on {name}: {error} {_EXPECTED}") from None
            records.append(scene | {"image_filename": name, "label": label, "split": split})
            advance(1)

    def place(scene: int, number: int | None) -> str:
        return f"{source}, on {names[scene]}" + ("" if number is None else f", object {number}")

    return SceneRecords(records, source, [one.pixels for one in images], place=place)


def _scene(found: Any, size: Size) -> dict[str, Any]:
    if isinstance(found, Mapping) and "objects" in found:
        return {**found, "objects": _objects(found["objects"], size)}
    return {"objects": _objects(found, size)}


def _objects(found: Any, size: Size) -> list[dict[str, Any]]:
    objects = [*map(_object, _listed(found))]
    boxes = [one["box"] for one in objects if "box" in one]
    if np.max(boxes, initial=0) > LARGEST_FRACTION:
        return [
            one | {"box": box_from_pixels(one["box"], size)} if "box" in one else one
            for one in objects
        ]
    return objects


def _listed(found: Any) -> list[Mapping[str, Any]]:
    """One entry for each object, also from what ultralytics and torchvision return."""
    if isinstance(found, list) and len(found) == 1 and _is_batch_entry(found[0]):
        found = found[0]
    if hasattr(found, "summary") and hasattr(found, "boxes"):
        found = found.summary()
    if isinstance(found, Mapping) and "boxes" in found:
        columns = {key: found[key] for key in found if key not in _MASK_KEYS}
        try:
            rows = [*zip(*columns.values(), strict=True)]
        except (TypeError, ValueError):
            raise RulesightError(f"{abridge(columns)} must have one entry for each box.") from None
        return [dict(zip(columns, row, strict=True)) for row in rows]
    if not isinstance(found, list | tuple) or not all(isinstance(one, Mapping) for one in found):
        raise RulesightError(f"it returned {str(found)[:80]}.")
    return [*found]


def _is_batch_entry(entry: Any) -> bool:
    return "boxes" in entry if isinstance(entry, Mapping) else hasattr(entry, "boxes")


def _object(entry: Mapping[str, Any]) -> dict[str, Any]:
    given = {key: one for key, one in entry.items() if key not in _MASK_KEYS}
    given = {key: one.tolist() if hasattr(one, "tolist") else one for key, one in given.items()}

    def take(keys: Sequence[str]) -> Any:
        values = [given.pop(key) for key in keys if key in given]
        return values[0] if values else None

    box, kind, score = take(_BOX_KEYS), take(_KIND_KEYS), take(_SCORE_KEYS)
    for keys in _CORNER_KEYS:
        if isinstance(box, Mapping) and box.keys() >= {*keys}:
            box = [box[key] for key in keys]
        elif box is None and given.keys() >= {*keys}:
            box = [given.pop(key) for key in keys]
    if box is not None:
        try:
            x1, y1, x2, y2 = map(float, box)
        except (TypeError, ValueError):
            raise RulesightError(f"the box {str(box)[:80]} is not four numbers.") from None
        given["box"] = [x1, y1, x2, y2]
    if kind is not None:
        given[KIND] = kind if isinstance(kind, dict) else as_name(str(kind).removesuffix(".0"))
    return given | {"objectness": score}

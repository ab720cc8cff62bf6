"""Turns whatever a user passes (folders, files, arrays, tensors) into scenes."""

from __future__ import annotations

import itertools
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rulesight.data.attributes import BOX_OVERHANG
from rulesight.data.cropping import with_crops
from rulesight.data.detecting import LabelledImage, detect_scenes
from rulesight.data.folders import list_images
from rulesight.data.scene_keys import without_identifiers
from rulesight.data.scenes_file import label_text, parse_parts, read_parts
from rulesight.devices import GPU_IMAGES, pick_device
from rulesight.errors import RulesightError, RulesightWarning, suggest
from rulesight.scenes.contents import TRUE_ABOVE, shown_schema
from rulesight.scenes.labels import SPLIT_NAMES, SPLITS, TEST
from rulesight.scenes.scenes import Scenes, column
from rulesight.scenes.schema import BOX, KANDINSKY, OBJECTNESS, Schema
from rulesight.scenes.subjects import target_arity

if TYPE_CHECKING:
    from rulesight.perception import Detector

CHECKED_BOXES = 1000  # scenes; a wrong unit or layout shows at once


@dataclass
class Loader:
    """``schema`` is the layout of object vectors that are given as arrays.

    With ``strict``, images that the detector does not know are an error when they are common.
    ``expected`` is the fingerprint of the detector that a model was learned with. Where
    ``target`` is a key of the objects or a relationship, scenes need no label.
    """

    detector_path: Path | None = None
    device: str = "auto"
    schema: Schema = KANDINSKY
    strict: bool = False
    expected: str | None = None
    detector: Detector | None = None
    target: str | None = None
    model_schema: Schema = KANDINSKY
    """Unless a model speaks of others, a few stray colours or shapes get no name."""

    def load(self, data: Any, labels: Any = None, test_only: bool = False) -> Scenes:
        """With ``test_only``, just labelled scenes: all that ``labels`` are given for, or else
        those of the test split, if there is one."""
        by_split = test_only and labels is None
        scenes = Scenes.join(_with_labels(self._parts(data, False, by_split), labels))
        if not test_only:
            return scenes
        if by_split:
            _check_splits(scenes)
        known = scenes.labelled | bool(target_arity(scenes.schema, self.target))
        test = known & scenes.in_split(TEST)
        if not known.any():
            raise RulesightError(
                "The data has no labels. Give the folder that holds true/ and false/, or scenes "
                "that have a label."
            )
        return scenes[test if by_split and test.any() else known]

    def load_for_learning(self, data: Any, labels: Any = None) -> tuple[Scenes, list[Scenes]]:
        """The scenes to learn from, in a schema that only they decide, and the test scenes.

        Records that come with ``labels`` are a fold that the caller chose, so all are for training.
        """
        if labels is not None and not _is_one_input(data):
            data = [one | {"split": None} if _is_record(one) else one for one in data]
        parts = _with_labels(self._parts(data, test_apart=labels is None), labels)
        seen, tests = [], []
        for part in parts:
            _check_splits(part)
            test = part.in_split(TEST)
            tests += [part[test]] if test.any() else []
            seen += [] if test.all() else [part[~test] if test.any() else part]
        if not seen:
            raise RulesightError(
                "The data has no labelled training split: it is all test data. Put images in "
                'train/true and train/false, or give scenes the "split" train.'
            )
        scenes = Scenes.join(seen)
        # A detector gives some chance to each name that it knows, whatever the images show.
        shown = shown_schema(scenes, TRUE_ABOVE if self.detector else 0)
        return without_identifiers(scenes.conform(shown)), tests

    def _parts(self, data: Any, test_apart: bool, only_test_images: bool = False) -> list[Scenes]:
        items = [*self._items(data, test_apart)]
        if not items:
            raise RulesightError("There is no input: give a folder, images or a scenes file.")
        parts: list[Scenes] = []
        for are_images, group in itertools.groupby(
            items, lambda item: isinstance(item, LabelledImage)
        ):
            same: list[Any] = [*group]
            if are_images and only_test_images:
                same = [one for one in same if one.split == TEST and one.label] or same
            parts += [self._detect(same)] if are_images else same
        return [*map(with_crops, parts)]

    def _items(self, data: Any, test_apart: bool) -> Iterator[Scenes | LabelledImage]:
        if isinstance(data, Scenes):
            yield data
        elif isinstance(data, str | os.PathLike):
            yield from _read_path(Path(data), test_apart)
        elif isinstance(data, dict):
            yield from parse_parts([data] if "objects" in data else data, test_apart)
        elif hasattr(data, "getbands"):
            from rulesight.perception.images import rgb_from_pil

            yield LabelledImage(rgb_from_pil(data))
        elif hasattr(data, "shape") and getattr(data.dtype, "kind", "f") not in "OU":
            yield from self._arrays(
                np.asarray(data.detach().cpu() if hasattr(data, "detach") else data)
            )
        elif not hasattr(data, "__iter__"):
            raise RulesightError(f"Cannot read a {type(data).__name__}. Give paths or arrays.")
        elif (items := [*data]) and all(map(_is_record, items)):
            yield from parse_parts(items, test_apart)
        else:
            # Among several inputs, one that is called "test" must not be trained on.
            named = [isinstance(one, str | os.PathLike) and _split_of(Path(one)) for one in items]
            for item, split in zip(items, named, strict=True):
                for part in self._items(item, test_apart):
                    yield _in_split(part, split) if split and len(items) > 1 else part

    def _arrays(self, array: np.ndarray) -> Iterator[Scenes | LabelledImage]:
        if array.ndim in (3, 4) and array.shape[-1] in (3, 4):
            yield from map(LabelledImage, array if array.ndim == 4 else array[None])
        elif array.ndim in (2, 3) and array.shape[-1] == self.schema.width:
            vectors = array if array.ndim == 3 else array[None]
            _check_vectors(vectors)
            yield Scenes.from_padded(vectors, self.schema)
        else:
            raise RulesightError(
                f"Cannot read an array of shape {array.shape}. Images are (height, width, 3), and "
                f"object vectors are (scenes, objects, {self.schema.width})."
            )

    def _detect(self, images: Sequence[LabelledImage]) -> Scenes:
        from rulesight.perception import load_detector

        if self.detector is None:
            device = pick_device(self.device, len(images) >= GPU_IMAGES)
            self.detector = load_detector(self.detector_path, device)
            if self.detector_path and self.expected not in (None, self.detector.fingerprint):
                message = (
                    f"{self.detector_path} is not the detector that the model was learned with."
                )
                warnings.warn(message, RulesightWarning, 2)
        return detect_scenes(self.detector, images, self.strict, self.model_schema)


def plain_values(labels: Any) -> list[Any]:
    """Labels as Python's own values, from an array, a tensor or a list of scalars."""
    values = labels.tolist() if hasattr(labels, "tolist") else labels
    return [value.item() if hasattr(value, "item") else value for value in values]


def _is_record(item: Any) -> bool:
    return isinstance(item, dict) and "objects" in item


def _is_one_input(data: Any) -> bool:
    """False for a list of inputs, also as an array or a series of Python objects."""
    kind = getattr(getattr(data, "dtype", None), "kind", None)
    return not (isinstance(data, list | tuple) or kind == "O")


def _with_labels(parts: list[Scenes], labels: Any) -> list[Scenes]:
    if labels is None:
        return parts
    values, count = plain_values(labels), sum(map(len, parts))
    if len(values) != count:
        raise RulesightError(f"There are {len(values)} labels for {count} examples.")
    texts = map(label_text, values)
    return [replace(one, labels=column([*itertools.islice(texts, len(one))])) for one in parts]


def _check_splits(scenes: Scenes) -> None:
    """Taken for training data, a misspelt test split would leak into the program."""
    for split in sorted({*scenes.splits} - {*SPLITS, None}):
        name = scenes.names[scenes.splits == split][0]
        hint = suggest(split, SPLIT_NAMES)
        raise RulesightError(f"{name}: the split '{split}' is unknown. {hint}")


def _check_vectors(vectors: np.ndarray) -> None:
    if not np.isfinite(vectors.sum()) or (abs(vectors[..., OBJECTNESS] - 0.5) > 0.5001).any():
        raise RulesightError("Object vectors must be finite, with objectness from 0 to 1.")
    some = vectors[:CHECKED_BOXES]
    boxes = some[some[..., OBJECTNESS] > 0][:, BOX]
    if (boxes > 1 + BOX_OVERHANG).any():
        raise RulesightError("These boxes look like pixels. Divide by the image's longer side.")
    if (boxes[:, 2:] < boxes[:, :2]).any():
        message = "Some boxes end before they start. Give x1, y1, x2, y2, not a width and height."
        warnings.warn(message, RulesightWarning, 2)


def _split_of(path: Path) -> str | None:
    """That of a folder such as ``test``, or of a file such as ``CLEVR_HANS_scenes_test.json``."""
    name = path.name.lower()
    return SPLIT_NAMES.get(
        re.split("[_-]", path.stem.lower())[-1] if name.endswith(".json") else name
    )


def _in_split(part: Scenes | LabelledImage, split: str) -> Scenes | LabelledImage:
    """With this split where it has none of its own."""
    if isinstance(part, LabelledImage):
        return part._replace(split=part.split or split)
    return replace(part, splits=column([own or split for own in part.splits]))


def _read_path(path: Path, test_apart: bool) -> Iterator[Scenes | LabelledImage]:
    if path.is_dir():
        yield from (LabelledImage(*example) for example in list_images(path))
    elif not path.exists():
        raise RulesightError(f"There is no file or folder {path}.")
    elif path.suffix.lower() == ".json":
        yield from read_parts(path, test_apart)
    else:
        yield LabelledImage(path)

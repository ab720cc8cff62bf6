"""Turns whatever a user passes (folders, files, arrays, tensors) into scenes."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rulesight.data.cropping import with_crops
from rulesight.data.detecting import LabelledImage, detect_scenes
from rulesight.data.function_detector import (
    DetectorFunction,
    detect_with,
    load_function,
    names_function,
)
from rulesight.data.inputs import Input, is_record, read_inputs
from rulesight.data.label_table import LabelRow, label_rows
from rulesight.data.labelling import how_to_label, with_labels, with_rows
from rulesight.data.records import Hints, SceneRecords
from rulesight.data.scene_keys import without_identifiers
from rulesight.data.scenes_file import no_garbage_collection, parse_parts
from rulesight.data.text_values import read_text_values
from rulesight.devices import GPU_IMAGES, pick_device
from rulesight.errors import RulesightError, suggest, warn
from rulesight.scenes.contents import shown_schema
from rulesight.scenes.labels import SPLIT_NAMES, SPLITS, TEST
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import KANDINSKY, TRUE_ABOVE, Schema
from rulesight.scenes.subjects import target_arity

if TYPE_CHECKING:
    from rulesight.perception import Detector


@dataclass
class Loader:
    """It keeps the detector, once that has been needed."""

    detector_path: Path | None = None
    device: str = "auto"
    array_layout: Schema = KANDINSKY
    """That of object vectors that are given as arrays."""
    strict: bool = False
    """Whether images that the detector does not know are an error, when they are common."""
    hints: Hints = field(default_factory=Hints)
    spoken_of: Schema = KANDINSKY
    """What the model speaks of. Beside only classic colours and shapes, strays get no name."""
    detector: Detector | None = None
    function: DetectorFunction | None = None
    """The user's own, which takes the place of the detector."""
    learned_fingerprint: str | None = None
    """That of the detector that the model was learned with."""
    learned_function: str | None = None
    """The name of the function that the model was learned with, if none was given again."""

    def load(self, data: Any, labels: Any = None, test_only: bool = False) -> Scenes:
        """With ``test_only``, just labelled scenes: all that ``labels`` go with by position, or
        else those of the test split, if there is one. A target about objects needs no label."""
        rows = label_rows(labels, self.hints)
        by_position = labels if rows is None else None
        by_split = test_only and by_position is None
        parts = self._parts(data, rows, only_test_images=by_split)
        scenes = Scenes.join(with_labels(parts, by_position, self.hints))
        if not test_only:
            return scenes
        if by_split:
            _check_splits(scenes)
        known = scenes.labelled | bool(target_arity(scenes.schema, self.hints.target))
        test = known & scenes.in_split(TEST)
        if not known.any():
            raise RulesightError(f"The data has no labels. {how_to_label(scenes)}")
        return scenes[test if by_split and test.any() else known]

    def load_for_learning(self, data: Any, labels: Any = None) -> tuple[Scenes, list[Scenes]]:
        """The scenes to learn from, in a schema that only they decide, and the test scenes.

        Records with ``labels`` by position are a fold that the caller chose, so all are for
        training.
        """
        rows = label_rows(labels, self.hints)
        by_position = labels if rows is None else None
        if by_position is not None and not _is_one_input(data):
            data = [one | {"split": None} if is_record(one) else one for one in data]
        parts = self._parts(data, rows, test_apart=by_position is None)
        seen, tests = [], []
        for part in with_labels(parts, by_position, self.hints):
            _check_splits(part)
            test = part.in_split(TEST)
            if test.any():
                tests.append(part[test])
            if not test.all():
                seen.append(part[~test] if test.any() else part)
        if not seen:
            raise RulesightError(
                "The data has no labelled training split: it is all test data. Put images in "
                'train/true and train/false, or give scenes the "split" train.'
            )
        scenes = Scenes.join(seen)
        # A detector gives some chance to each name that it knows, whatever the images show.
        shown = shown_schema(scenes, TRUE_ABOVE if self.detector else 0)
        return without_identifiers(scenes.conform(shown)), tests

    def _parts(
        self,
        data: Any,
        rows: list[LabelRow] | None,
        *,
        test_apart: bool = False,
        only_test_images: bool = False,
    ) -> list[Scenes]:
        hints = replace(self.hints, labels_elsewhere=rows is not None)
        parts: list[Scenes] = []
        with no_garbage_collection():
            items = [*read_inputs(data, self.array_layout, hints)]
            if not items:
                raise RulesightError("There is no input: give a folder, images or a scenes file.")
            items = items if rows is None else with_rows(items, rows)
            items = [part for one in items for part in _parsed(one, test_apart, hints)]
        kinds = itertools.groupby(items, lambda item: isinstance(item, LabelledImage))
        for are_images, group in kinds:
            same: list[Any] = [*group]
            if are_images and only_test_images:
                same = [one for one in same if one.split == TEST and one.label] or same
            parts += self._detect(same, test_apart) if are_images else same
        return [*map(with_crops, parts)]

    def _detect(self, images: Sequence[LabelledImage], test_apart: bool) -> list[Scenes]:
        from rulesight.perception import load_detector

        if self.function is None and self.detector_path and names_function(self.detector_path):
            self.function = load_function(self.detector_path)
        if self.function is not None:
            return parse_parts(detect_with(self.function, images), test_apart)
        if self.learned_function:
            raise RulesightError(
                f"This run was learned with your own detector, '{self.learned_function}'. Pass it "
                "again as --detector FILE.py:NAME, or in Python as detector=."
            )
        if self.detector is None:
            device = pick_device(self.device, len(images) >= GPU_IMAGES)
            self.detector = load_detector(self.detector_path, device)
            if self.detector_path and self.learned_fingerprint not in (
                None,
                self.detector.fingerprint,
            ):
                warn(f"{self.detector_path} is not the detector that the model was learned with.")
        return [detect_scenes(self.detector, images, self.strict, self.spoken_of)]


def _parsed(given: Input, test_apart: bool, hints: Hints) -> Sequence[Input]:
    if not isinstance(given, SceneRecords):
        return [given]
    read_text_values(given, hints)
    return parse_parts(given, test_apart)


def _is_one_input(data: Any) -> bool:
    """False for a list of inputs, also as an array or a series of Python objects."""
    kind = getattr(getattr(data, "dtype", None), "kind", None)
    return not (isinstance(data, list | tuple) or kind == "O")


def _check_splits(scenes: Scenes) -> None:
    """Taken for training data, a misspelt test split would leak into the program."""
    for split in sorted({*scenes.splits} - {*SPLITS, None}):
        name = scenes.names[scenes.splits.tolist().index(split)]
        hint = suggest(split, SPLIT_NAMES)
        raise RulesightError(f"{name}: the split '{split}' is unknown. {hint}")

"""Turns images into scenes, and says which of them are not understood."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rulesight.errors import RulesightError, abridge, warn
from rulesight.scenes.labels import TEST, TRAIN, Label, meaning_of
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import KANDINSKY, STANDARD_VALUES, Attribute, Schema
from rulesight.valuation.descriptions import LOOK

if TYPE_CHECKING:
    from rulesight.perception import Detections, Detector

FOREIGN_SHARE = 0.1
STRAY_SHARE, FEWEST_WITH_A_STRAY = 0.01, 10


class LabelledImage(NamedTuple):
    pixels: Path | np.ndarray
    label: Label | None = None
    split: str | None = None


def names_of(images: Sequence[LabelledImage]) -> list[str]:
    pixels = (one.pixels for one in images)
    return [str(one) if isinstance(one, Path) else f"image {i}" for i, one in enumerate(pixels)]


def detect_scenes(
    detector: Detector, images: Sequence[LabelledImage], strict: bool, spoken_of: Schema = KANDINSKY
) -> Scenes:
    """With ``strict``, images that the detector is not meant for are an error when they are common
    outside the test split.

    ``spoken_of`` has the values that the model speaks of.
    """
    pixels, labels, splits = zip(*images, strict=True)
    found, names = detector.detect(pixels), names_of(images)
    if strict:
        _refuse_foreign(found, names, np.array(splits) != TEST)
    _report_unfamiliar(found, names)
    _report_repeats(images, names, found.digests)
    scenes = Scenes.of(
        np.concatenate(found.vectors),
        [len(vectors) for vectors in found.vectors],
        Schema.from_vocabulary(detector.vocabulary),
        labels=labels,
        splits=splits,
        names=names,
        images=pixels,
    )
    if not detector.drawn:
        return scenes
    strays = _strays(scenes) & all(map(_is_classic, spoken_of.attributes))
    return _with_looks(_with_shown_names(scenes, strays), found.looks, strays)


def _is_classic(attribute: Attribute) -> bool:
    return attribute.values == STANDARD_VALUES.get(attribute.name)


def _classic_columns(schema: Schema, name: str) -> list[int]:
    keys = (f"{name}.{value}" for value in STANDARD_VALUES[name])
    return [schema.columns[key] for key in keys if key in schema.columns]


def _strays(scenes: Scenes) -> np.ndarray:
    """The few scenes with other colours or shapes among many of the classic ones."""
    classic = np.ones(len(scenes.vectors), bool)
    for name in STANDARD_VALUES:
        classic &= scenes.vectors[:, _classic_columns(scenes.schema, name)].any(axis=1)
    strays = np.zeros(len(scenes), bool)
    strays[scenes.owners[~classic]] = True
    # Test scenes have no say in how the others are read.
    test = scenes.in_split(TEST)
    return strays & np.where(test, _are_few(strays), _are_few(strays[~test]))


def _are_few(strays: np.ndarray) -> bool:
    return len(strays) >= FEWEST_WITH_A_STRAY and strays.sum() <= max(1, STRAY_SHARE * len(strays))


def _with_shown_names(scenes: Scenes, strays: np.ndarray) -> Scenes:
    """With columns for just the names that occur. Those of stray scenes must be classic."""
    if strays.any():
        warn(
            f"Among figures of the classic three colours and shapes, a few show another: "
            f"{abridge(scenes.names[strays], 3)}. There it matches no name."
        )
    in_stray, attributes = strays[scenes.owners], []
    for attribute in scenes.schema.attributes:
        columns = scenes.schema.columns[attribute.name]
        others = np.setdiff1d(np.r_[columns], _classic_columns(scenes.schema, attribute.name))
        scenes.vectors[np.ix_(in_stray, others)] = 0
        shown = itertools.compress(attribute.values, scenes.vectors[:, columns].sum(axis=0))
        attributes.append(Attribute(attribute.name).including(shown))
    return scenes.conform(Schema.of(attributes))


def _with_looks(
    scenes: Scenes, looks: Sequence[Mapping[str, np.ndarray]], strays: np.ndarray
) -> Scenes:
    given = [
        (f"{name}{LOOK}", start, numbers)
        for own, start in itertools.compress(zip(looks, scenes.starts, strict=True), ~strays)
        for name, numbers in own.items()
    ]
    added = {Attribute(name, "list of numbers", size=rows.shape[1]) for name, _, rows in given}
    scenes = scenes.conform(Schema.of([*scenes.schema.attributes, *added]))
    for name, start, numbers in given:
        rows = scenes.vectors[start : start + len(numbers)]
        rows[:, scenes.schema.columns[name]] = numbers
        rows[:, scenes.schema.columns[f"{name}.known"]] = 1
    return scenes


def _refuse_foreign(found: Detections, names: list[str], have_a_say: np.ndarray) -> None:
    foreign, count = [*itertools.compress(names, found.foreign & have_a_say)], have_a_say.sum()
    if len(foreign) > FOREIGN_SHARE * count:
        message = _foreign_message(foreign, count)
        raise RulesightError(f"{message} To learn regardless, set allow_unfamiliar.")


def _foreign_message(foreign: list[str], count: int) -> str:
    return (
        f"{len(foreign)} of {count} images show things that the detector does not know: "
        f"{abridge(foreign, 3)}. Train one that does with 'rulesight train-detector', "
        "and pass it as --detector."
    )


def _report_unfamiliar(found: Detections, names: list[str]) -> None:
    if foreign := [*itertools.compress(names, found.foreign)]:
        warn(_foreign_message(foreign, len(names)))
    if unclear := [*itertools.compress(names, found.unfamiliar & ~found.foreign)]:
        warn(
            f"{len(unclear)} of {len(names)} images are not fully understood by the detector, so "
            f"an object in them may be missed or misread: {abridge(unclear, 3)}."
        )


def _report_repeats(images: Sequence[LabelledImage], names: list[str], digests: list[str]) -> None:
    copies: dict[str, list[int]] = defaultdict(list)
    for i, digest in enumerate(digests):
        if images[i].label:
            copies[digest].append(i)
    flattering = "is in two splits, so that the later one's accuracy is flattered"
    problems: dict[str, list[str]] = defaultdict(list)
    for same in copies.values():
        listed = " = ".join(names[i] for i in same[:3])
        if len({meaning_of(label) for i in same if (label := images[i].label)}) > 1:
            problems["has two different labels"].append(listed)
        if len({images[i].split or TRAIN for i in same}) > 1:
            problems[flattering].append(listed)
    for problem, listed_names in problems.items():
        warn(f"The same image {problem}: {abridge(listed_names)}.")

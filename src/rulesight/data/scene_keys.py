"""Reads a scene's own attributes, such as the weather, and tells them from bookkeeping."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulesight.data.attributes import MAX_CELLS, Values, is_structure, read_attribute
from rulesight.data.spelling import SCENE_KEYS, check_predicate_names
from rulesight.errors import RulesightError, warn
from rulesight.scenes.labels import meaning_of
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import Attribute, Schema

PREFIX = "scene_"
FEWEST_TO_JUDGE = 8  # scenes; among fewer, any key may differ in each by chance
IDENTIFIER_SHARE = 0.5  # of the scenes have a name of their own

# By a key's last word: it says which scene this is, where it came from, or what its label is.
_BOOKKEEPING = re.compile(
    r"(.*_)?(id|ids|idx|index|uuid|guid|hash|seed|file|filename|path|url|label|labels|split)"
    r"|(image_|img_|scene_|file_|class_|label_|category_)?name"
    r"|(image_|img_)?(width|height)|image|img|class|target|kp|y|ground_truth|gt"
    r"|directions|license|date_captured|version|comment|note|notes|description|caption"
)


def is_bookkeeping(key: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", key.strip()).lower()
    return not words or _BOOKKEEPING.fullmatch(words) is not None


def read_scene_attributes(
    records: Sequence[dict[str, Any]], taken: Collection[str], place: Callable[[int], str]
) -> dict[Attribute, np.ndarray]:
    """Each attribute with its columns. One whose name is ``taken`` gets a prefix."""
    keys = {key for own in {*map(tuple, records)} for key in own} - {*SCENE_KEYS}
    columns: dict[Attribute, np.ndarray] = {}
    room = MAX_CELLS // 2 // len(records)
    for key in sorted(key for key in keys if not is_bookkeeping(key)):
        given = (record.get(key) for record in records)
        listed = [None if type(one) is float and math.isnan(one) else one for one in given]
        values = Values(key, listed, len(records), place)
        if not values.given or {*map(type, values.given)} == {list} or is_structure(values):
            continue
        name = key
        while name in taken or (name != key and name in keys):
            name = PREFIX + name
        try:
            attribute, own = read_attribute(values, room)
            check_predicate_names([name, *(one.name for one in columns)], (), place(0))
        except RulesightError as error:
            warn(f"The key '{key}' is passed over. {error}")
            continue
        columns[replace(attribute, name=name)] = own
        room -= attribute.width
    return columns


def with_scene_keys_of(schema: Schema, scenes: Scenes) -> Scenes:
    """Whether a key gets the prefix depends on the objects beside it, so ``schema`` decides."""
    known, own = {one.name for one in schema.scene_attributes}, scenes.schema.scene_attributes
    free = known - {one.name for one in own}
    if not free:
        return scenes

    def renamed(attribute: Attribute) -> Attribute:
        names = {PREFIX + attribute.name, attribute.name.removeprefix(PREFIX)} & free
        return replace(attribute, name=names.pop()) if names else attribute

    attributes = tuple(one if one.name in known else renamed(one) for one in own)
    return replace(scenes, schema=replace(scenes.schema, scene_attributes=attributes))


def without_identifiers(scenes: Scenes) -> Scenes:
    """For learning: without keys that repeat the label, or that only name or number the scenes.

    Labels often follow the order of a file, so that a rule about those would fit by accident.
    """
    schema, kept = scenes.schema, []
    classes = [*map(meaning_of, scenes.labels[scenes.labelled])] if schema.scene_attributes else []
    for attribute in schema.scene_attributes:
        own = scenes.scene_vectors[:, schema.scene_columns[attribute.name]]
        values = _values(attribute, own[scenes.labelled])
        if len(scenes) >= FEWEST_TO_JUDGE and _identifies(attribute, own):
            problem = "only tells scenes apart, so no rule will use it"
        elif attribute.kind == "name" and classes and [*map(meaning_of, values)] == classes:
            problem = "repeats the label, so no rule will use it"
        else:
            kept.append(attribute)
            if not _one_to_one(values, classes):
                continue
            problem = "has one value for each class. If it only restates the label, remove it"
        warn(f"The key '{attribute.name}' {problem}.")
    return scenes.conform(replace(schema, scene_attributes=tuple(kept)))


def _identifies(attribute: Attribute, columns: np.ndarray) -> bool:
    if attribute.kind == "name":
        return bool(((columns > 0).sum(0) == 1).sum() > IDENTIFIER_SHARE * len(columns))
    steps = np.diff(columns)
    return attribute.kind == "number" and bool((steps > 0).all() and np.median(steps) == 1)


def _values(attribute: Attribute, columns: np.ndarray) -> list[Any]:
    if attribute.kind == "name":
        return [attribute.values[i] for i in columns.argmax(1).tolist()]
    return columns.tolist()


def _one_to_one(values: list[Any], classes: list[Any]) -> bool:
    pairs = {*zip(values, classes, strict=True)}
    return len(values) >= FEWEST_TO_JUDGE and 1 < len(pairs) == len({*values}) == len({*classes})

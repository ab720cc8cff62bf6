"""Finds the keys of a scenes file that would be ignored or misread as they are spelt."""

import difflib
import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from rulesight.errors import RulesightError, warn
from rulesight.logic.language import IN
from rulesight.scenes.labels import SPLIT_NAMES
from rulesight.scenes.schema import STANDARD_VALUES

SCENE_KEYS = ("objects", "label", "split", "image_filename", "relationships")
_CORNERS = ({"x1", "y1", "x2", "y2"}, {"xmin", "ymin", "xmax", "ymax"})
_ALIKE = 0.75


def _plain(key: str) -> str:
    return key.strip().lower().replace("colour", "color")


def _alike(one: str, other: str) -> bool:
    matcher = difflib.SequenceMatcher(None, _plain(one)[:100], _plain(other)[:100])
    return matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE


def check_scene_keys(record: Mapping[str, Any]) -> None:
    """A key that stands in for one of ``SCENE_KEYS`` would be misread as an attribute."""
    absent = [key for key in SCENE_KEYS if key not in record]
    for key, value in record.items():
        if key in (*SCENE_KEYS, "labels"):
            continue
        names_split = isinstance(value, str) and value.lower() in SPLIT_NAMES
        for meant in absent:
            if _alike(key, meant) or (meant == "split" and names_split):
                raise RulesightError(f"the key '{key}' is not read. Rename it to '{meant}'.")


def check_object_keys(examples: Mapping[str, Any], source: str) -> None:
    """``examples`` has one value of each key that objects have."""
    for corners in _CORNERS:
        if "box" not in examples and corners <= {_plain(key) for key in examples}:
            raise RulesightError(f'{source}: give the corners as "box": [x1, y1, x2, y2].')
    for key, value in examples.items():
        four = isinstance(value, list) and len(value) == len(_CORNERS[0])
        if "box" not in examples and four and "box" in _plain(key):
            raise RulesightError(
                f"{source}: '{key}' would not be read as the object's place. Call it 'box', "
                "and give x1, y1, x2, y2 as fractions of the image's longer side."
            )
        if key != _plain(key) == "objectness":
            raise RulesightError(f"{source}: rename the key '{key}' to 'objectness'.")
        if key != _plain(key) and _plain(key) in STANDARD_VALUES.keys() - examples.keys():
            message = f"{source}: '{key}' is an attribute of its own, not '{_plain(key)}'."
            warn(f"{message} Rename it if that is meant.")


def check_apart(groups: Collection[Sequence[str]], source: str) -> None:
    """Two keys that are nearly the same word, and never in one group, are probably one key."""
    together = {key: {key} for group in groups for key in group}
    for group in groups:
        for key in group:
            together[key].update(group)
    for one, other in itertools.combinations(sorted(together), 2):
        problem = f"{source} has '{one}' in some places and '{other}' in others."
        if other in together[one]:
            continue
        if _plain(one) == _plain(other):
            raise RulesightError(f"{problem} Use one spelling.")
        if _alike(one, other):
            warn(f"{problem} They are read as two keys.")


def check_predicate_names(
    attributes: Collection[str], relations: Collection[str], source: str
) -> None:
    """Each attribute and relationship becomes a predicate, and has columns, under its name."""
    for name in (*attributes, *relations):
        if name == IN or not name.strip():
            raise RulesightError(f"{source}: the name '{name}' is reserved. Choose another.")
        if name in attributes and name in relations:
            problem = f"'{name}' is both an attribute and a relationship."
            raise RulesightError(f"{source}: {problem} Rename one.")
        for other in attributes:
            if name in attributes and name.startswith(f"{other}."):
                problem = f"'{name}' would hide a column of '{other}'."
                raise RulesightError(f"{source}: {problem} Write it without the dot.")

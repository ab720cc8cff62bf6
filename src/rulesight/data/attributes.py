"""Turns the values that a scenes file gives for one key into columns of the object vectors."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from rulesight.errors import RulesightError, warn
from rulesight.scenes.contents import number_constants
from rulesight.scenes.schema import LARGEST_FRACTION, STANDARD_VALUES, Attribute, Kind, spelling_of

MAX_VALUES = 1000
MAX_CELLS = 2**29
ROUNDING = 0.02  # by which probabilities may add up to more than 1

_LARGEST = float(np.finfo(np.float32).max)
_LARGEST_EXACT = 2**53
_FAULTY_SHARE = 0.1  # with more than this, the values were never meant as probabilities or vectors
_BOX_FIELDS = {"x", "y", "w", "h", "width", "height"}
_TOO_WIDE = f"the object vectors would hold over {MAX_CELLS:,} numbers. Split the file."
_QUOTED_TRUTHS = {"true": True, "false": False}
_QUOTED_NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)*|\.\d+)(e[-+]?\d+)?")

_KINDS: dict[type, Kind] = {
    str: "name",
    dict: "name",
    bool: "truth value",
    int: "number",
    float: "number",
    list: "list of numbers",
}


class MixedKindsError(RulesightError):
    """One key has values of several kinds, such as numbers and names."""


class Values:
    """One key's values, over ``count`` objects; None or "" where one lacks it.

    ``place`` names an object.
    """

    def __init__(
        self, key: str, values: Sequence[Any], count: int, place: Callable[[int], str]
    ) -> None:
        self.key, self.count, self._place = key, count, place
        values = _as_in_json(values)
        self.rows, self.given = np.arange(len(values)), [*values]
        if None in values or "" in values:
            self.rows = np.flatnonzero([value is not None and value != "" for value in values])
            self.given = [values[row] for row in self.rows.tolist()]

    def warn(self, problem: str) -> None:
        warn(str(self.error(0, problem)))

    def error(self, index: int, problem: str) -> RulesightError:
        found = f"'{self.key}' is {str(self.given[index])[:80]}"
        return RulesightError(f"{self._place(int(self.rows[index]))}: {found}; {problem}")

    def refuse(self, wrong: Any, problem: str) -> None:
        if np.any(wrong):
            raise self.error(int(np.argmax(wrong)), problem)

    def spread(self, given: np.ndarray, otherwise: float = 0, dtype: str = "float32") -> np.ndarray:
        """One row for every object."""
        full = np.full((self.count, *given.shape[1:]), otherwise, dtype=dtype)
        full[self.rows] = given
        return full

    def numbers(self, problem: str) -> np.ndarray:
        """(given, 1), where each value must be one number."""
        return self._table([[value] for value in self.given], 1, problem)

    def lists(self, width: int, problem: str) -> np.ndarray:
        """(given, width), where each value must be a list of so many numbers."""
        return self._table(self.given, width, problem)

    def _table(self, rows: list[Any], width: int, problem: str) -> np.ndarray:
        if not ({*map(type, rows)} <= {list} and {*map(len, rows)} <= {width}):
            self.refuse([type(row) is not list or len(row) != width for row in rows], problem)
        flat = [*chain.from_iterable(rows)]
        if not (types := {*map(type, flat)}) <= {int, float, bool}:
            self.refuse([not {*map(type, row)} <= {int, float, bool} for row in rows], problem)
        if int in types:  # a whole number may be too long for any float
            flat = [number if abs(number) < _LARGEST else np.inf for number in flat]
        numbers = np.array(flat, dtype=np.float64).reshape(len(rows), width)
        self.refuse(~(abs(numbers) < _LARGEST).all(1), "give finite numbers, or leave the key out.")
        return numbers


def _as_in_json(values: Sequence[Any]) -> Sequence[Any]:
    """Records that were made in Python may hold tuples, arrays, tensors and NumPy's scalars."""
    types = {*map(type, values)}
    if types == {list}:
        types = {*map(type, chain.from_iterable(values))}
    if not any(one is tuple or hasattr(one, "tolist") for one in types):
        return values
    plain = [one.tolist() if hasattr(one, "tolist") else one for one in values]
    return [[*_as_in_json(one)] if isinstance(one, list | tuple) else one for one in plain]


def read_boxes(values: Values) -> np.ndarray:
    boxes = values.lists(4, "give a list of four numbers, x1, y1, x2, y2, without quotes.")
    values.refuse(
        (abs(boxes - 0.5) > LARGEST_FRACTION - 0.5).any(1),
        "that looks like pixels. Divide by the image's longer side.",
    )
    values.refuse(
        (boxes[:, 2:] < boxes[:, :2]).any(1),
        "give the corners x1, y1, x2, y2 with x1 <= x2 and y1 <= y2, not a width and height.",
    )
    return values.spread(boxes)


def read_objectness(values: Values) -> np.ndarray:
    problem = "give a probability from 0 to 1, without quotes."
    objectness = values.numbers(problem)
    values.refuse(abs(objectness[:, 0] - 0.5) > 0.5, problem)
    return values.spread(objectness, otherwise=1)


def is_structure(values: Values) -> bool:
    """Whether the values are records or lists of other tools, such as masks, and no attribute."""
    given, types = values.given, {*map(type, values.given)}
    if values.key in STANDARD_VALUES or not types <= {dict, list}:
        return False
    if types == {list}:
        if {*map(type, chain.from_iterable(given))} <= {int, float, bool}:
            usual, count = Counter(map(len, given)).most_common(1)[0]
            return not usual or len(given) - count > _FAULTY_SHARE * len(given)
        return True
    if list in types or given[0].keys() & _BOX_FIELDS >= {"x", "y"}:
        return True
    faulty = sum(
        not all(map(_is_chance, one.items())) or sum(one.values()) > 1 + ROUNDING for one in given
    )
    return faulty > _FAULTY_SHARE * len(given) or not any(given)


def read_attribute(values: Values, room: int) -> tuple[Attribute, np.ndarray]:
    """The attribute that the values describe, and its columns, of which ``room`` may be used."""
    types = {*map(type, values.given)}
    if not types <= _KINDS.keys():
        problem = "give a plain Python string, number, truth value, list or dictionary."
        values.refuse([type(value) not in _KINDS for value in values.given], problem)
    if types <= {str, bool}:
        truths = {one: _QUOTED_TRUTHS.get(str(one).strip().lower()) for one in {*values.given}}
        if None not in truths.values():
            values.given, types = [truths[one] for one in values.given], {bool}
    kind = _KINDS[type(values.given[0])]
    if {_KINDS[type_] for type_ in types} != {kind}:
        other = [_KINDS[type(value)] != kind for value in values.given].index(True)
        problem = f"elsewhere it is a {kind}. Use one kind of value for it."
        raise MixedKindsError(str(values.error(other, problem)))
    if kind == "name":
        return _read_names(values, types, room)
    size = len(values.given[0]) if kind == "list of numbers" else 1
    if size >= room:
        raise values.error(0, _TOO_WIDE)
    if kind == "list of numbers":
        numbers = values.lists(size, f"give a list of {size} numbers, the same length throughout.")
    else:
        numbers = values.numbers(f"give a {kind}.")
    constants: tuple[str, ...] = ()
    if kind == "number":
        _check_exact(values, numbers[:, 0])
        constants = number_constants(numbers)
    attribute = Attribute(values.key, kind, size=size).including(constants)
    columns = np.column_stack([numbers, np.ones(len(numbers))])
    return attribute, values.spread(columns, dtype="float64" if kind == "number" else "float32")


def _check_exact(values: Values, numbers: np.ndarray) -> None:
    if abs(numbers).max() >= _LARGEST_EXACT and len({*values.given}) > len(np.unique(numbers)):
        raise values.error(
            int(abs(numbers).argmax()),
            "whole numbers past 2**53 lose digits, and some of these would become equal. "
            "Use a coarser unit, subtract the least, or leave the key out.",
        )


def _read_names(values: Values, types: set[type], room: int) -> tuple[Attribute, np.ndarray]:
    problem = "give probabilities from 0 to 1, by name and unquoted, that add up to at most 1."
    rows, names, chances = np.arange(len(values.given)), values.given, np.ones(len(values.given))
    if dict in types:
        given = [{one: 1} if type(one) is str else one for one in values.given]
        rows, names = rows.repeat([*map(len, given)]), [*chain.from_iterable(given)]
        listed = [*chain.from_iterable(map(dict.values, given))]
        plain = {*map(type, names)} <= {str} and {*map(type, listed)} <= {int, float}
        if not (plain and all(0 <= chance <= 1 for chance in {*listed})):
            values.refuse([not all(map(_is_chance, one.items())) for one in given], problem)
        chances = np.array(listed)

    tidy = {name: spelling_of(values.key, name) for name in {*names}}
    attribute = Attribute(values.key).including(tidy.values())
    if dict not in types:
        _check_names(values, attribute.values)
    if attribute.width > MAX_VALUES:
        problem = f"it has {attribute.width} different values, over the limit of {MAX_VALUES}."
        raise values.error(0, f"{problem} Leave identifiers out.")
    if attribute.width > room:
        raise values.error(0, _TOO_WIDE)
    position = {value: i for i, value in enumerate(attribute.values)}
    position = {name: position[word] for name, word in tidy.items()}
    columns = np.zeros((len(values.given), attribute.width), dtype=np.float32)
    cells = rows * attribute.width + np.fromiter(map(position.get, names), np.int64, len(names))
    np.add.at(columns.reshape(-1), cells, chances.astype(np.float32))
    values.refuse(columns.sum(1) > 1 + ROUNDING, problem)
    return attribute, values.spread(columns.clip(max=1))


def passes_for_another_kind(name: str) -> bool:
    """Whether a file that gave it in plain quotes would mean a number, a truth or nothing."""
    return not name or name.lower() in _QUOTED_TRUTHS or bool(_QUOTED_NUMBER.fullmatch(name))


def _is_chance(entry: tuple[Any, Any]) -> bool:
    name, chance = entry
    return type(name) is str and type(chance) in (int, float) and 0 <= chance <= 1


def _check_names(values: Values, names: Sequence[str]) -> None:
    if all(map(_QUOTED_NUMBER.fullmatch, names)):
        if not all(name.lstrip("-").isdigit() for name in names):
            raise values.error(0, "write numbers without quotes, and with a decimal point.")
        values.warn("in quotes it is read as a name. Without them, it would be a number.")
    words = [name for name in names if len(name) > 1]
    if len({word.lower() for word in words}) < len(words):
        values.warn("some of its values differ only in capitals, and are read as different.")

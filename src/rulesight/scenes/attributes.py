"""Turns the values that a scenes file gives for one key into columns of the object vectors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rulesight.errors import RulesightError
from rulesight.scenes.schema import STANDARD_VALUES, Attribute, Kind

MAX_VALUES = 1000
MAX_NUMBER_CONSTANTS = 16
MAX_CELLS = 2**29
ROUNDING = 0.02
BOX_OVERHANG = 0.5

_KINDS: dict[type, Kind] = {
    str: "name",
    dict: "name",
    bool: "truth value",
    int: "number",
    float: "number",
    list: "list of numbers",
}


class Values:
    """One key's values, with None for each object that lacks it. ``place`` names an object."""

    def __init__(self, key: str, values: Sequence[Any], place: Callable[[int], str]) -> None:
        self.key, self.count, self._place = key, len(values), place
        self.rows = [row for row, value in enumerate(values) if value is not None]
        self.given = [values[row] for row in self.rows]

    def error(self, index: int, problem: str) -> RulesightError:
        found = f"'{self.key}' is {str(self.given[index])[:80]}"
        return RulesightError(f"{self._place(self.rows[index])}: {found}; {problem}")

    def refuse(self, wrong: Any, problem: str) -> None:
        if np.any(wrong):
            raise self.error(int(np.argmax(wrong)), problem)

    def spread(self, given: np.ndarray, otherwise: float = 0) -> np.ndarray:
        """One row for every object."""
        full = np.full((self.count, *given.shape[1:]), otherwise, dtype=np.float32)
        full[self.rows] = given
        return full

    def numbers(self, size: int | None, problem: str) -> np.ndarray:
        """(given, size) from lists of that size, or (given, 1) from single numbers."""
        rows = self.given if size is not None else [[value] for value in self.given]
        width = 1 if size is None else size
        self.refuse([type(row) is not list or len(row) != width for row in rows], problem)
        flat = [number for row in rows for number in row]
        if not set(map(type, flat)) <= {int, float, bool}:
            self.refuse([not {*map(type, row)} <= {int, float, bool} for row in rows], problem)
        largest = float(np.finfo(np.float32).max)
        numbers = np.array([n if abs(n) < largest else np.nan for n in flat], dtype=np.float64)
        numbers = numbers.reshape(len(rows), width)
        self.refuse(np.isnan(numbers).any(1), "give finite numbers, or leave the key out.")
        return numbers


def read_boxes(values: Values) -> np.ndarray:
    boxes = values.numbers(4, "give four numbers: x1, y1, x2, y2.")
    values.refuse(
        (abs(boxes - 0.5) > 0.5 + BOX_OVERHANG).any(1),
        "that looks like pixels. Divide by the image's longer side.",
    )
    values.refuse(
        (boxes[:, 2:] < boxes[:, :2]).any(1),
        "give the corners x1, y1, x2, y2 with x1 <= x2 and y1 <= y2, not a width and height.",
    )
    return values.spread(boxes)


def read_objectness(values: Values) -> np.ndarray:
    problem = "give a probability from 0 to 1."
    objectness = values.numbers(None, problem)
    values.refuse(abs(objectness[:, 0] - 0.5) > 0.5, problem)
    return values.spread(objectness, otherwise=1)


def read_attribute(values: Values) -> tuple[Attribute, np.ndarray]:
    """The attribute that the values describe, and its columns."""
    kind = _KINDS[type(values.given[0])]
    if {_KINDS[type_] for type_ in set(map(type, values.given))} != {kind}:
        values.refuse(
            [_KINDS[type(value)] != kind for value in values.given],
            f"elsewhere it is a {kind}. Use one kind of value for it.",
        )
    if kind == "name":
        return _read_names(values)
    size = len(values.given[0]) if kind == "list of numbers" else None
    numbers = values.numbers(size, f"give a list of {size} numbers, as for the first object.")
    constants: tuple[str, ...] = ()
    if kind == "number":
        distinct = np.unique(numbers)
        if len(np.unique(distinct.astype(np.float32))) < len(distinct) and not (distinct % 1).any():
            raise values.error(int(abs(numbers).argmax()), "whole numbers must be below 2**24.")
        if len(distinct) <= MAX_NUMBER_CONSTANTS and not (distinct % 1).any():
            constants = tuple(str(int(number)) for number in distinct)
    attribute = Attribute(values.key, kind, size=numbers.shape[1]).including(constants)
    return attribute, values.spread(np.column_stack([numbers, np.ones(len(numbers))]))


def _read_names(values: Values) -> tuple[Attribute, np.ndarray]:
    plain = [i for i, value in enumerate(values.given) if type(value) is str]
    entries = [
        (i, name, chance)
        for i, value in enumerate(values.given)
        if type(value) is dict
        for name, chance in value.items()
    ]
    problem = "give probabilities from 0 to 1 that add up to at most 1."
    for i, _, chance in entries:
        if type(chance) not in (int, float) or not 0 <= chance <= 1:
            raise values.error(i, problem)
    rows = plain + [entry[0] for entry in entries]
    names = [values.given[i] for i in plain] + [entry[1] for entry in entries]
    chances = [1.0] * len(plain) + [entry[2] for entry in entries]

    standard = STANDARD_VALUES.get(values.key, ())
    tidy = {name: name.strip() for name in set(names)}
    tidy |= {name: word.lower() for name, word in tidy.items() if word.lower() in standard}
    attribute = Attribute(values.key).including(tidy.values())
    if attribute.width > MAX_VALUES or attribute.width * values.count > MAX_CELLS:
        raise values.error(
            0, f"it has {attribute.width} different values, too many. Leave identifiers out."
        )
    position = {value: i for i, value in enumerate(attribute.values)}
    columns = np.zeros((len(values.given), attribute.width), dtype=np.float32)
    columns[rows, [position[tidy[name]] for name in names]] = chances
    values.refuse(columns.sum(1) > 1 + ROUNDING, problem)
    return attribute, values.spread(columns)

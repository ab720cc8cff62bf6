"""Which attributes objects have, and where each stands in the object vector."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal
from unicodedata import normalize

from rulesight.errors import RulesightError

DRAWN_VALUES = {
    "color": (
        *("red", "yellow", "blue", "green", "cyan", "magenta", "purple"),
        *("orange", "pink", "brown", "black", "grey", "white"),
    ),
    "shape": (
        *("square", "circle", "triangle", "rectangle", "ellipse", "diamond"),
        *("pentagon", "hexagon", "star", "cross", "heart"),
    ),
}
"""The names that figures are drawn with, and that the shipped detector gives."""
STANDARD_VALUES = {"color": ("red", "yellow", "blue"), "shape": ("square", "circle", "triangle")}
BOX = slice(0, 4)
OBJECTNESS = -1
TRUE_ABOVE = 0.5  # of a fact, and of an object's being there
LARGEST_FRACTION = 1.5  # a box may reach out of its image, but a coordinate past this is in pixels
_SLACK = 1e-3

Kind = Literal["name", "truth value", "number", "list of numbers"]
Columns = Mapping[str, int | slice]


def spelling_of(attribute: str, value: str) -> str:
    """A value as it is stored: trimmed, composed, and in small letters if it is a standard one."""
    value = normalize("NFC", value.strip())
    return value.lower() if value.lower() in STANDARD_VALUES.get(attribute, ()) else value


def likeliest(value: Any) -> Any:
    """An attribute's value, where a scenes file may give probabilities by name."""
    return max(value, key=value.__getitem__) if isinstance(value, dict) and value else value


@dataclass(frozen=True)
class Attribute:
    """A name takes one column per value. Other kinds take ``size`` columns, then a column that
    is 1 where the object has the attribute. A number's ``values`` are its constants, if few.
    """

    name: str
    kind: Kind = "name"
    values: tuple[str, ...] = ()
    size: int = 1

    @property
    def width(self) -> int:
        return len(self.values) if self.kind == "name" else self.size + 1

    @property
    def keys(self) -> list[str]:
        """The names that its columns go by."""
        if self.kind == "name":
            return [f"{self.name}.{value}" for value in self.values]
        return [self.name, f"{self.name}.known"]

    def including(self, values: Iterable[str]) -> Attribute:
        """With these values too, in the standard order."""
        every = {*self.values, *(spelling_of(self.name, value) for value in values)}
        standard = STANDARD_VALUES.get(self.name, ()) if self.kind == "name" else ()
        return replace(self, values=standard if every <= {*standard} else tuple(sorted(every)))


@dataclass(frozen=True)
class Schema:
    """The object vector is the box, the attributes in this order, and objectness.

    A scene's own attributes, such as the weather, stand in a vector of their own.
    """

    attributes: tuple[Attribute, ...]
    relations: tuple[str, ...] = ()
    boxes: bool = True
    scene_attributes: tuple[Attribute, ...] = ()

    @classmethod
    def of(
        cls,
        attributes: Iterable[Attribute],
        relations: Iterable[str] = (),
        boxes: bool = True,
        scene_attributes: Iterable[Attribute] = (),
    ) -> Schema:
        """In the standard order: color, shape, then the others by name."""
        relations = tuple(sorted(set(relations)))
        return cls(_in_order(attributes), relations, boxes, _in_order(scene_attributes))

    @classmethod
    def from_vocabulary(cls, vocabulary: Mapping[str, Iterable[str]]) -> Schema:
        """Named attributes, with attributes and values in just the order given."""
        return cls(
            tuple(Attribute(name, "name", (*values,)) for name, values in vocabulary.items())
        )

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Schema:
        attributes, scene_attributes = (
            tuple(Attribute(**{**one, "values": (*one["values"],)}) for one in listed)
            for listed in (saved["attributes"], saved.get("scene_attributes", ()))
        )
        return cls(attributes, tuple(saved["relations"]), saved["boxes"], scene_attributes)

    @cached_property
    def dtype(self) -> str:
        """Timestamps and coordinates need more digits than probabilities do."""
        return "float64" if any(one.kind == "number" for one in self.attributes) else "float32"

    @cached_property
    def by_name(self) -> dict[str, Attribute]:
        return {attribute.name: attribute for attribute in self.attributes}

    @cached_property
    def every_attribute(self) -> dict[str, Attribute]:
        """Those of objects and those of scenes, which never share a name."""
        return {one.name: one for one in (*self.attributes, *self.scene_attributes)}

    @cached_property
    def width(self) -> int:
        return BOX.stop + sum(attribute.width for attribute in self.attributes) + 1

    @cached_property
    def columns(self) -> dict[str, Any]:
        """Indexes by name: ``box``, ``color``, ``color.red``, ``mass``, ``mass.known``, ...

        An attribute called ``x1`` takes that name from the box's first column.
        """
        box = {"box": BOX, "x1": 0, "y1": 1, "x2": 2, "y2": 3}
        return box | _columns(self.attributes, BOX.stop) | {"objectness": self.width - 1}

    @cached_property
    def scene_width(self) -> int:
        return sum(attribute.width for attribute in self.scene_attributes)

    @cached_property
    def scene_columns(self) -> dict[str, Any]:
        return _columns(self.scene_attributes, 0)

    def check(self, vectors: Any) -> None:
        """Refuses an array or a tensor of object vectors that would give meaningless truths."""
        if 0 in vectors.shape or (vectors.min() >= -_SLACK and vectors.max() <= 1 + _SLACK):
            return
        if not abs(vectors).max() < math.inf:
            raise RulesightError("Object vectors must be finite, but these hold NaN or infinity.")
        chances = [one.name for one in self.attributes if one.kind in ("name", "truth value")]
        for name in (*chances, "objectness"):
            own = vectors[..., self.columns[name]]
            if (abs(own - 0.5) > 0.5 + _SLACK).any():
                raise RulesightError(
                    f"'{name}' in the object vectors runs from {own.min():.3g} to {own.max():.3g}. "
                    "Give probabilities from 0 to 1, for example through a softmax or a sigmoid."
                )

    def union(self, other: Schema) -> Schema:
        """The schema, in the standard order, that holds the objects of both."""
        return Schema.of(
            _merged(self.attributes, other.attributes),
            self.relations + other.relations,
            self.boxes or other.boxes,
            _merged(self.scene_attributes, other.scene_attributes),
        )

    def including(self, constants: Mapping[str, Iterable[str]]) -> Schema:
        """With more values for its named attributes."""

        def added(attributes: Iterable[Attribute]) -> tuple[Attribute, ...]:
            named = (one for one in attributes if one.kind == "name")
            return tuple(one.including(constants.get(one.name, ())) for one in named)

        return self.union(Schema(added(self.attributes), (), False, added(self.scene_attributes)))


def _in_order(attributes: Iterable[Attribute]) -> tuple[Attribute, ...]:
    return tuple(sorted(attributes, key=lambda one: (one.name not in STANDARD_VALUES, one.name)))


def _columns(attributes: Iterable[Attribute], start: int) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for attribute in attributes:
        name, stop = attribute.name, start + attribute.width
        if attribute.kind == "name":
            found[name] = slice(start, stop)
            found |= {f"{name}.{value}": i for i, value in enumerate(attribute.values, start)}
        else:
            found[name] = slice(start, stop - 1) if attribute.kind == "list of numbers" else start
            found[f"{name}.known"] = stop - 1
        start = stop
    return found


def _merged(ours: Iterable[Attribute], theirs: Iterable[Attribute]) -> Iterable[Attribute]:
    merged = {attribute.name: attribute.including(()) for attribute in ours}
    for attribute in theirs:
        mine = merged.setdefault(attribute.name, attribute)
        if (mine.kind, mine.size) != (attribute.kind, attribute.size):
            raise RulesightError(
                f"The attribute '{mine.name}' is a {mine.kind} in one place and a "
                f"{attribute.kind} of another kind or length in another. Make them agree."
            )
        merged[mine.name] = mine.including(attribute.values)
    return merged.values()


KANDINSKY = Schema.from_vocabulary(STANDARD_VALUES)

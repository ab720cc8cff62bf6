"""One description of each built-in quantity and predicate. Nothing here needs torch."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from rulesight.logic.language import IMAGE, IN, OBJECT
from rulesight.logic.syntax import Sign
from rulesight.scenes.schema import Attribute, Schema
from rulesight.valuation import geometry
from rulesight.valuation.groups import catalogue

ONE, TWO = (OBJECT,), (OBJECT, OBJECT)
BOX = "box"
LOOK = "_look"  # color_look holds numbers that are less than 1 apart for colours that look alike
GEOMETRIC_TIE = 1e-6  # smaller differences between boxes are rounding


@dataclass(frozen=True)
class Quantity:
    """A number that ``formula`` computes from boxes, or else the attribute that it ``reads``.

    ``extremes`` are the words for the objects that have the least and the most of it. People seldom
    speak of a ``rare`` one, and of a ``specialised`` one only through its predicate.

    One that depends on the whole figure has a ``survey`` in place of a formula. It gives groups
    that are worth trying where many figures are as ``shown`` asks.
    """

    name: str
    types: tuple[str, ...]
    noun: str
    formula: Callable[..., Any] | None = None
    reads: str = BOX
    symmetric: bool = True
    extremes: tuple[str, str] | None = None
    rare: bool = False
    specialised: bool = False
    survey: catalogue.Survey | None = None
    shown: catalogue.Survey | None = None

    @property
    def geometric(self) -> bool:
        return self.formula is not None or self.survey is not None

    @property
    def tie(self) -> float:
        return GEOMETRIC_TIE if self.geometric else 0.0


@dataclass(frozen=True)
class Description:
    """A predicate that ``reads`` one key of the scenes, and so is false where that is missing.

    ``phrases`` stand between its two objects, in their order and then in the opposite one.
    """

    name: str
    types: tuple[str, ...]
    reads: str | None = None
    symmetric: bool = False
    phrases: tuple[str, str] | None = None

    @property
    def geometric(self) -> bool:
        return self.reads == BOX

    @property
    def collinear(self) -> bool:
        """Whether it says that its objects, however many, lie on one line."""
        return False


@dataclass(frozen=True, kw_only=True)
class Cut(Description):
    """True where a quantity is below (``sign`` 1) or above (-1) a learnable threshold.

    The name is apt only for thresholds within ``apt``; ``start`` is None where no start is natural.
    That of a ``fitted`` cut is generous, and the only one worth a first try. Two objects of which
    it holds are in one ``group``, if that names one.
    """

    quantity: Quantity
    wording: Callable[[float], str]
    start: float | None = None
    apt: tuple[float, float] = (-math.inf, math.inf)
    sign: int = 1
    fitted: bool = False
    group: str | None = None

    @property
    def collinear(self) -> bool:
        return self.quantity.formula is geometry.line_error


@dataclass(frozen=True, kw_only=True)
class Order(Description):
    """Compares one quantity of two objects."""

    quantity: Quantity
    sign: Sign


@dataclass(frozen=True, kw_only=True)
class Reading(Description):
    """An attribute has the value given as an argument, or for a truth value, has ``truth``."""

    attribute: Attribute
    truth: bool = True


@dataclass(frozen=True, kw_only=True)
class Likeness(Description):
    """Two objects look the ``same``, or different, in one attribute, named or not."""

    same: bool


class Listed(Description):
    """A relationship that the scenes list."""


class Presence(Description):
    """The object is there."""


def _measured(formula: Callable[..., Any], objects: int, noun: str, **more: Any) -> Quantity:
    return Quantity(formula.__name__, ONE * objects, noun, formula, **more)


def _surveyed(entry: catalogue.Entry) -> Quantity:
    return Quantity(
        entry.quantity,
        ONE * entry.objects or (IMAGE,),
        entry.noun,
        symmetric=entry.converse is None,
        specialised=True,
        survey=entry.survey,
        shown=entry.shown,
    )


_GEOMETRY = (
    _measured(geometry.x, 1, "x", extremes=("leftmost", "rightmost")),
    _measured(geometry.y, 1, "y", extremes=("topmost", "lowest")),
    _measured(geometry.size, 1, "size", extremes=("smallest", "largest")),
    _measured(geometry.width, 1, "width", extremes=("narrowest", "widest"), rare=True),
    _measured(geometry.height, 1, "height", extremes=("shortest", "tallest"), rare=True),
    _measured(
        geometry.distance_from_middle,
        1,
        "distance from the middle",
        extremes=("innermost", "outermost"),
        rare=True,
    ),
    _measured(geometry.distance_from_edge, 1, "distance from the edge", rare=True),
    _measured(geometry.distance, 2, "distance", extremes=("nearest", "farthest")),
    _measured(geometry.x_distance, 2, "horizontal distance", shown=catalogue.SHOWS_COLUMNS),
    _measured(geometry.y_distance, 2, "vertical distance", shown=catalogue.SHOWS_ROWS),
    _measured(geometry.log_size_ratio, 2, "logarithm of the ratio of the sizes"),
    _measured(geometry.gap, 2, "gap", specialised=True),
    _measured(geometry.box_gap, 2, "gap between the boxes", specialised=True),
    _measured(geometry.overhang, 2, "overhang", symmetric=False, specialised=True),
    _measured(
        geometry.left_right_mismatch,
        2,
        "distance from the left-right mirror image",
        specialised=True,
    ),
    _measured(
        geometry.top_bottom_mismatch,
        2,
        "distance from the top-bottom mirror image",
        specialised=True,
    ),
    _measured(
        geometry.segment_distance, 3, "distance from the segment", symmetric=False, specialised=True
    ),
    _measured(geometry.line_error, 5, "distance from the best line", specialised=True),
    *map(_surveyed, catalogue.ENTRIES),
    Quantity(
        "mirror_axis",
        (IMAGE,),
        "angle of the mirror axis",
        survey=catalogue.MIRROR_AXIS,
        shown=catalogue.SHOWS_MIRROR,
    ),
)


@lru_cache(64)
def quantities_of(schema: Schema) -> dict[str, Quantity]:
    """Where an attribute is called ``size``, the box's is ``box_size``."""
    found = {
        one.name: Quantity(one.name, (subject,), one.name.replace("_", " "), reads=one.name)
        for subject, one in _attributes(schema)
        if one.kind == "number"
    }
    for quantity in _GEOMETRY if schema.boxes else ():
        name = quantity.name
        while name in found or name in schema.by_name:
            name = f"box_{name}"
        found[name] = replace(quantity, name=name)
    return found


@lru_cache(64)
def predicates_of(schema: Schema) -> dict[str, Description]:
    """The default neural predicates. A key of the scenes replaces a built-in of its name."""
    quantities, attributes = quantities_of(schema), [*_attributes(schema)]
    found = {one.name: one for one in (_about_boxes(quantities) if schema.boxes else ())}
    keys = {one.name for _, one in attributes}
    for subject, attribute in attributes:
        for one in _about_attribute(attribute, subject, schema):
            if one.name == attribute.name or one.name not in keys:
                found[one.name] = one
    found |= {name: Listed(name, TWO, name) for name in schema.relations}
    return found | {IN: Presence(IN, (OBJECT, IMAGE))}


def value_type(attribute: Attribute) -> str:
    """The type of an attribute's values: its name, unless that is a built-in type."""
    return f"{attribute.name}_value" if attribute.name in (OBJECT, IMAGE) else attribute.name


def _attributes(schema: Schema) -> Iterator[tuple[str, Attribute]]:
    yield from ((IMAGE, attribute) for attribute in schema.scene_attributes)
    yield from ((OBJECT, attribute) for attribute in schema.attributes)


def _about_boxes(quantities: dict[str, Quantity]) -> Iterator[Description]:
    by_formula = {one.formula or one.survey: one for one in quantities.values()}

    def cut(
        name: str,
        formula: Callable[..., Any] | catalogue.Survey,
        start: float,
        apt: tuple[float, float],
        wording: str | Callable[[float], str],
        *phrases: str,
        **more: Any,
    ) -> Cut:
        quantity = by_formula[formula]
        return Cut(
            name,
            quantity.types,
            BOX,
            quantity.symmetric,
            (phrases[0], phrases[-1]) if phrases else None,
            quantity=quantity,
            wording=wording.format if isinstance(wording, str) else wording,
            start=start,
            apt=apt,
            **more,
        )

    def order(name: str, formula: Callable[..., Any], sign: Sign, *phrases: str) -> Order:
        both = phrases[0], phrases[1]
        return Order(name, TWO, BOX, phrases=both, quantity=by_formula[formula], sign=sign)

    said = "centres nearer than {:.3g} of the image"
    yield cut("closeby", geometry.distance, 0.165, (0, 0.45), said, "is close to")
    said = "centres within {:.3g} of the image from one line (root mean square)"
    yield cut("online", geometry.line_error, 0.02, (0, 0.1), said)
    yield order("left_of", geometry.x, "<", "is left of", "is right of")
    yield order("above", geometry.y, "<", "is above", "is below")
    yield order("larger", geometry.size, ">", "is larger than", "is smaller than")
    said = "centres within {:.3g} of the image in y"
    yield cut(
        "same_row", geometry.y_distance, 0.04, (0, 0.15), said, "is in the same row as", group="row"
    )
    said = "centres within {:.3g} of the image in x"
    yield cut(
        "same_column",
        geometry.x_distance,
        0.04,
        (0, 0.15),
        said,
        "is in the same column as",
        group="column",
    )
    yield cut("same_size", geometry.log_size_ratio, 0.1, (0, 0.3), _sides, "is about as large as")
    said = "a gap of less than {:.3g} of the image, as between discs"
    yield cut("touching", geometry.gap, 0.01, (-0.01, 0.04), said, "touches")
    said = "a gap of less than {:.3g} of the image between the boxes"
    yield cut("overlapping", geometry.box_gap, -0.001, (-0.02, 0), said, "overlaps")
    yield cut("adjoining", geometry.box_gap, 0.005, (0, 0.01), said, "touches")
    said = "the box reaches less than {:.3g} of the image out of the other"
    yield cut("inside", geometry.overhang, 0.002, (-0.02, 0.02), said, "is inside", "contains")
    said = "centres within {:.3g} of the image from mirroring each other"
    for axis, formula in (
        ("left_right", geometry.left_right_mismatch),
        ("top_bottom", geometry.top_bottom_mismatch),
    ):
        phrase = f"is the {axis.replace('_', '-')} mirror image of"
        yield cut(f"mirrored_{axis}", formula, 0.03, (0, 0.1), said, phrase)
    said = "the first centre within {:.3g} of the image from the segment between the others"
    yield cut("between", geometry.segment_distance, 0.03, (0, 0.1), said)
    for entry in catalogue.ENTRIES:
        start, highest, said, fitted = entry.tolerance
        phrases = entry.phrase, entry.converse or entry.phrase
        more = {"fitted": fitted, "group": entry.group}
        yield cut(entry.predicate, entry.survey, start, (0, highest), said, *phrases, **more)


def _sides(log_ratio: float) -> str:
    return f"box sides differ by less than {math.expm1(log_ratio):.0%}"


def _about_attribute(attribute: Attribute, subject: str, schema: Schema) -> Iterator[Description]:
    name = attribute.name
    if attribute.kind == "truth value":
        yield Reading(name, (subject,), name, attribute=attribute)
        yield Reading(f"not_{name}", (subject,), name, attribute=attribute, truth=False)
    elif attribute.values:
        yield Reading(name, (subject, value_type(attribute)), name, attribute=attribute)
    if subject == IMAGE:
        return
    look = schema.by_name.get(name + LOOK)
    if attribute.kind == "name" and look and look.kind == "list of numbers":
        yield Likeness(f"same_{name}_pair", TWO, name, True, same=True)
        yield Likeness(f"diff_{name}_pair", TWO, name, True, same=False)
    if attribute.kind == "number":
        number = quantities_of(schema)[name]
        yield Order(f"same_{name}_pair", TWO, name, True, quantity=number, sign="=:=")
        yield Order(f"less_{name}", TWO, name, quantity=number, sign="<")
        for level, side, sign in (("low", "below", 1), ("high", "above", -1)):
            wording = (f"{name} {side} ".replace("{", "{{").replace("}", "}}") + "{:.15g}").format
            yield Cut(f"{level}_{name}", ONE, name, quantity=number, wording=wording, sign=sign)

"""The built-in valuation functions, made from their descriptions.

Each takes vectors ``z`` and one-hot constants ``a``, on the last axis, and broadcasts over the
axes before it. A vector is that of an object or of the scene, extended as by ``Batch``.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from rulesight.logic.language import IMAGE
from rulesight.scenes.schema import Schema
from rulesight.valuation import numbers
from rulesight.valuation.descriptions import (
    LOOK,
    Cut,
    Description,
    Likeness,
    Listed,
    Order,
    Quantity,
    Reading,
)

START_SLOPE = 40.0
_LAST_BIT = 2.0**-24
_SMALLEST_SCALE = 0.005  # of the image, for a threshold that lies at 0


class Measure:
    """Computes a quantity."""

    def __init__(self, quantity: Quantity, schema: Schema) -> None:
        self.quantity = quantity
        own = quantity.types == (IMAGE,)
        self._width = schema.scene_width if own else schema.width
        columns = schema.scene_columns if own else schema.columns
        self._column = 0 if quantity.geometric else columns[quantity.reads]

    def parts(self, *z: Tensor) -> list[Tensor]:
        """A surveyed quantity has no value but in a scene, so it comes ready, as (..., 2)."""
        if self.quantity.survey:
            return [z[0][..., 1]]
        if self.quantity.formula:
            return [self.quantity.formula(*z)]
        return [*z[0][..., self._column :: self._width].unbind(-1)]

    def known(self, *z: Tensor) -> Tensor | float:
        """1 where an attribute is given, else 0. The valuation sees to missing boxes."""
        if self.quantity.survey:
            return z[0][..., 0]
        return 1.0 if self.quantity.geometric else z[0][..., self._column + 1]

    def __call__(self, *z: Tensor) -> Tensor:
        """(1 + parts, ...): whether the quantity is known, and then its parts."""
        parts = self.parts(*z)
        return torch.stack([torch.ones_like(parts[0]) * self.known(*z), *parts])


class Builtin(nn.Module):
    def __init__(self, description: Description, schema: Schema) -> None:
        super().__init__()
        self.description = description
        self.geometric, self.symmetric = description.geometric, description.symmetric
        self.columns = schema.scene_columns if description.types[0] == IMAGE else schema.columns


class Logistic(Builtin):
    """``v_closeby`` and its like: a logistic regression on one quantity.

    The threshold is ``position`` away from an exact ``origin``. The parameters are relative to
    ``scale``, so one learning rate suits every quantity.
    """

    description: Cut
    origin: Tensor
    scale: Tensor

    def __init__(self, description: Cut, schema: Schema) -> None:
        super().__init__(description, schema)
        self.measure, self.sign = Measure(description.quantity, schema), description.sign
        self.position = nn.Parameter(torch.zeros(()))
        self.log_slope = nn.Parameter(torch.zeros(()))
        self.register_buffer("scale", torch.ones(()))
        self.register_buffer("origin", torch.zeros(numbers.PARTS))
        self.set_threshold(description.start or 0)

    def quantity(self, *z: Tensor) -> Tensor:
        return self.sign * self.measure.parts(*z)[0]

    def forward(self, *z: Tensor) -> Tensor:
        parts = self.measure.parts(*z)
        room = self.sign * numbers.difference(self.origin[: len(parts)].unbind(), parts)
        margin = self.position + room / self.scale
        # However gentle the slope, the verdict is that of the exact comparison.
        truths = torch.sigmoid(self.log_slope.exp() * margin) + _LAST_BIT * (margin > 0)
        return truths.clamp(max=1) * self.measure.known(*z)

    @property
    def threshold(self) -> float:
        moved = self.sign * float(self.position.detach() * self.scale)
        return float(numbers.joined(self.origin.unbind())) + moved

    @torch.no_grad()
    def move_threshold(self, threshold: float) -> None:
        self.origin.copy_(self.origin.new_tensor(numbers.parts_of(threshold)))
        self.position.zero_()

    @torch.no_grad()
    def set_threshold(self, threshold: float, scale: float = 0, slope: float = START_SLOPE) -> None:
        """The truth falls from 0.73 to 0.27 within ``scale / slope`` of the threshold."""
        self.move_threshold(threshold)
        self.scale.fill_(scale or abs(threshold) or (_SMALLEST_SCALE if self.geometric else 1))
        self.log_slope.fill_(math.log(slope))

    def describe(self) -> str:
        """The threshold in human terms."""
        return self.description.wording(self.threshold)

    def extra_repr(self) -> str:
        return self.describe()

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        if f"{prefix}position" in state:  # in run format 1, it counts from 0
            state.setdefault(f"{prefix}origin", torch.zeros(numbers.PARTS))
        super()._load_from_state_dict(state, prefix, *rest)


class In(Builtin):
    """``v_in``: the object is there."""

    def forward(self, z: Tensor, image: None = None) -> Tensor:
        return z[..., self.columns["objectness"]]


class HasValue(Builtin):
    """``v_color``, ``v_shape`` and their like: the probability of the attribute's value."""

    def chances(self, z: Tensor) -> Tensor:
        return z[..., self.columns[self.description.name]]

    def forward(self, z: Tensor, a: Tensor) -> Tensor:
        return (self.chances(z) * a).sum(-1)


class HasNumber(HasValue):
    def __init__(self, description: Reading, schema: Schema) -> None:
        super().__init__(description, schema)
        name, subject = description.name, description.types[:1]
        self.measure = Measure(Quantity(name, subject, name, reads=name), schema)
        self.values = [
            *zip(*(numbers.parts_of(float(v)) for v in description.attribute.values), strict=True)
        ]

    def chances(self, z: Tensor) -> Tensor:
        known, *parts = self.measure(z)[..., None]
        return known * numbers.holds("=:=", [parts, z.new_tensor(self.values).unbind()], 0)


class Flag(Builtin):
    """A truth-valued attribute is given, and has this truth. Its next column says it is given."""

    description: Reading

    def forward(self, z: Tensor) -> Tensor:
        column = self.columns[self.description.attribute.name]
        truth = z[..., column]
        return (truth if self.description.truth else 1 - truth) * z[..., column + 1]


class InOrder(Builtin):
    """``left_of``, ``less_mass`` and their like."""

    description: Order

    def __init__(self, description: Order, schema: Schema) -> None:
        super().__init__(description, schema)
        self.measure = Measure(description.quantity, schema)

    def forward(self, z1: Tensor, z2: Tensor) -> Tensor:
        sides = [self.measure.parts(z) for z in (z1, z2)]
        in_order = numbers.holds(self.description.sign, sides, self.description.quantity.tie)
        return in_order * self.measure.known(z1) * self.measure.known(z2)


class Alike(Builtin):
    """By their looks where both objects have one, and else by their likeliest names."""

    description: Likeness

    def forward(self, z1: Tensor, z2: Tensor) -> Tensor:
        name, same = self.description.reads, self.description.same
        names, look, known = (self.columns[f"{name}{key}"] for key in ("", LOOK, f"{LOOK}.known"))
        (first, one), (second, other) = (
            torch.nn.functional.pad(z[..., names], (0, 1)).max(-1) for z in (z1, z2)
        )
        by_name = first.minimum(second) * ((one == other) == same)
        offsets = zip(z1[..., look].unbind(-1), z2[..., look].unbind(-1), strict=True)
        apart = sum((a - b).square() for a, b in offsets)
        by_look = torch.as_tensor((apart < 1) == same).to(by_name.dtype)
        return by_look.where(z1[..., known] * z2[..., known] > 0, by_name)


class Relationship(Builtin):
    """Stands for a relationship that the scenes list; its truths are looked up."""


def function_for(description: Description, schema: Schema) -> Builtin:
    match description:
        case Cut():
            return Logistic(description, schema)
        case Order():
            return InOrder(description, schema)
        case Reading() if description.attribute.kind == "truth value":
            return Flag(description, schema)
        case Reading() if description.attribute.kind == "number":
            return HasNumber(description, schema)
        case Reading():
            return HasValue(description, schema)
        case Likeness():
            return Alike(description, schema)
        case Listed():
            return Relationship(description, schema)
    return In(description, schema)

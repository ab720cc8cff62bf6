"""The built-in valuation functions.

Each takes object vectors ``z`` and one-hot constants ``a``, on the last axis, and broadcasts
over the axes before it.
"""

import math

import torch
from torch import Tensor, nn

from rulesight.scenes.schema import OBJECTNESS

START_SLOPE = 40.0
_TINY = 1e-12  # keeps the gradient of a root finite at 0
_TIE = 1e-6  # differences below this are rounding


class Builtin(nn.Module):
    """``geometric`` ones are false for an object with no box."""

    geometric = False
    symmetric = False


class Logistic(Builtin):
    """A logistic regression on one quantity: true where that is below a learnable threshold.

    The parameters are relative to ``scale``, so one learning rate suits every quantity.
    """

    wording = "{:.3g}"
    scale: Tensor

    def __init__(self, threshold: float) -> None:
        super().__init__()
        self.position = nn.Parameter(torch.zeros(()))
        self.log_slope = nn.Parameter(torch.zeros(()))
        self.register_buffer("scale", torch.ones(()))
        self.set_threshold(threshold)

    def quantity(self, *z: Tensor) -> Tensor:
        raise NotImplementedError

    def defined(self, *z: Tensor) -> Tensor | float:
        """1 where the objects have the quantity, else 0."""
        return 1.0

    def forward(self, *z: Tensor) -> Tensor:
        margin = self.position - self.quantity(*z) / self.scale
        return torch.sigmoid(self.log_slope.exp() * margin) * self.defined(*z)

    @property
    def threshold(self) -> float:
        return float(self.position.detach() * self.scale)

    @torch.no_grad()
    def set_threshold(self, threshold: float, scale: float = 0, slope: float = START_SLOPE) -> None:
        """The truth falls from 0.73 to 0.27 within ``scale / slope`` of the threshold."""
        self.scale.fill_(scale or abs(threshold) or 1)
        self.position.fill_(threshold / float(self.scale))
        self.log_slope.fill_(math.log(slope))

    def describe(self) -> str:
        """The threshold in human terms."""
        return self.wording.format(self.threshold)

    def extra_repr(self) -> str:
        return self.describe()


def _centre(z: Tensor, axis: int) -> Tensor:
    return (z[..., axis] + z[..., axis + 2]) / 2


def _log_side(z: Tensor) -> Tensor:
    """The logarithm of the side of a square with the box's area."""
    return ((z[..., 2] - z[..., 0]) * (z[..., 3] - z[..., 1])).clamp(min=_TINY).log() / 2


class In(Builtin):
    """``v_in``: the object is there."""

    def forward(self, z: Tensor, image: None = None) -> Tensor:
        return z[..., OBJECTNESS]


class HasValue(Builtin):
    """``v_color``, ``v_shape`` and their like: the probability of the attribute's value."""

    def __init__(self, columns: slice) -> None:
        super().__init__()
        self.columns = columns

    def forward(self, z: Tensor, a: Tensor) -> Tensor:
        return torch.einsum("...k,...k->...", z[..., self.columns], a)


class Closeby(Logistic):
    """``v_closeby``: on the distance between two centres."""

    geometric = symmetric = True
    wording = "centres nearer than {:.3g} of the image"

    def __init__(self, radius: float = 0.165) -> None:
        super().__init__(radius)

    def quantity(self, *z: Tensor) -> Tensor:
        across, down = (_centre(z[0], axis) - _centre(z[1], axis) for axis in (0, 1))
        return (across * across + down * down + _TINY).sqrt()


class Online(Logistic):
    """``v_online``: on the root mean square distance of the centres from their best line."""

    geometric = symmetric = True
    wording = "centres within {:.3g} of the image from one line (root mean square)"

    def __init__(self, tolerance: float = 0.02) -> None:
        super().__init__(tolerance)

    def quantity(self, *z: Tensor) -> Tensor:
        x, y = (torch.stack([_centre(one, axis) for one in z]) for axis in (0, 1))
        x, y = x - x.mean(0), y - y.mean(0)
        xx, yy, xy = (x * x).mean(0), (y * y).mean(0), (x * y).mean(0)
        # The smaller eigenvalue of the centres' covariance.
        variance = (xx + yy) / 2 - ((xx - yy) ** 2 / 4 + xy**2 + _TINY**2).sqrt()
        return variance.clamp(min=_TINY).sqrt()


class Aligned(Logistic):
    """``same_column`` on axis 0 and ``same_row`` on axis 1."""

    geometric = symmetric = True

    def __init__(self, axis: int, tolerance: float = 0.04) -> None:
        super().__init__(tolerance)
        self.axis = axis
        self.wording = f"centres within {{:.3g}} of the image in {'xy'[axis]}"

    def quantity(self, *z: Tensor) -> Tensor:
        return (_centre(z[0], self.axis) - _centre(z[1], self.axis)).abs()


class SameSize(Logistic):
    geometric = symmetric = True

    def __init__(self, tolerance: float = 0.1) -> None:
        super().__init__(tolerance)

    def quantity(self, *z: Tensor) -> Tensor:
        return (_log_side(z[0]) - _log_side(z[1])).abs()

    def describe(self) -> str:
        return f"box sides differ by less than {math.expm1(self.threshold):.0%}"


class Before(Builtin):
    """``left_of`` on axis 0 and ``above`` on axis 1."""

    geometric = True

    def __init__(self, axis: int) -> None:
        super().__init__()
        self.axis = axis

    def forward(self, z1: Tensor, z2: Tensor) -> Tensor:
        return _centre(z1, self.axis) + _TIE < _centre(z2, self.axis)


class Larger(Builtin):
    geometric = True

    def forward(self, z1: Tensor, z2: Tensor) -> Tensor:
        return _log_side(z1) > _log_side(z2) + 10 * _TIE


class Flag(Builtin):
    """A truth-valued attribute is given, and is ``value``. Its next column says it is given."""

    def __init__(self, column: int, value: bool) -> None:
        super().__init__()
        self.column, self.value = column, value

    def forward(self, z: Tensor) -> Tensor:
        truth = z[..., self.column]
        return (truth if self.value else 1 - truth) * z[..., self.column + 1]


class HasNumber(Builtin):
    def __init__(self, column: int, numbers: list[float]) -> None:
        super().__init__()
        self.column, self.numbers = column, numbers

    def forward(self, z: Tensor, a: Tensor) -> Tensor:
        return (z[..., self.column] == a @ z.new_tensor(self.numbers)) * z[..., self.column + 1]


class Compare(Builtin):
    """Two objects' numbers are equal, or the first is less."""

    def __init__(self, column: int, equal: bool) -> None:
        super().__init__()
        self.column, self.symmetric = column, equal

    def forward(self, z1: Tensor, z2: Tensor) -> Tensor:
        compare = torch.eq if self.symmetric else torch.lt
        known = z1[..., self.column + 1] * z2[..., self.column + 1]
        return compare(z1[..., self.column], z2[..., self.column]) * known


class Level(Logistic):
    """A number is low (``sign`` 1) or high (``sign`` -1)."""

    def __init__(self, name: str, column: int, sign: int) -> None:
        super().__init__(0)
        self.name, self.column, self.sign = name, column, sign

    def quantity(self, *z: Tensor) -> Tensor:
        return self.sign * z[0][..., self.column]

    def defined(self, *z: Tensor) -> Tensor:
        return z[0][..., self.column + 1]

    def describe(self) -> str:
        side = "below" if self.sign > 0 else "above"
        return f"{self.name} {side} {self.sign * self.threshold + 0:.4g}"


class Relationship(Builtin):
    """Stands for a relationship that the scenes list; its truths are looked up."""

"""What boxes measure. Each formula takes object vectors, on the last axis, and broadcasts.

Only tensors' own methods are used, so that describing a predicate does not import torch.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

_TINY = 1e-12  # keeps the gradient of a root finite at 0
_SEGMENT_END = 0.05  # the share of a segment, at each end, that does not count as between


def x(z: Tensor) -> Tensor:
    return (z[..., 0] + z[..., 2]) / 2


def y(z: Tensor) -> Tensor:
    return (z[..., 1] + z[..., 3]) / 2


def width(z: Tensor) -> Tensor:
    return z[..., 2] - z[..., 0]


def height(z: Tensor) -> Tensor:
    return z[..., 3] - z[..., 1]


def size(z: Tensor) -> Tensor:
    """The side of a square with the box's area."""
    return (width(z) * height(z)).clamp(min=_TINY).sqrt()


def distance_from_middle(z: Tensor) -> Tensor:
    return _length(x(z) - 0.5, y(z) - 0.5)


def distance_from_edge(z: Tensor) -> Tensor:
    return 0.5 - (x(z) - 0.5).abs().maximum((y(z) - 0.5).abs())


def distance(a: Tensor, b: Tensor) -> Tensor:
    return _length(x(a) - x(b), y(a) - y(b))


def x_distance(a: Tensor, b: Tensor) -> Tensor:
    return (x(a) - x(b)).abs()


def y_distance(a: Tensor, b: Tensor) -> Tensor:
    return (y(a) - y(b)).abs()


def log_size_ratio(a: Tensor, b: Tensor) -> Tensor:
    return (size(a).log() - size(b).log()).abs()


def gap(a: Tensor, b: Tensor) -> Tensor:
    """Between two discs as large as the objects; negative where they overlap."""
    return distance(a, b) - (size(a) + size(b)) / 2


def box_gap(a: Tensor, b: Tensor) -> Tensor:
    """Negative where the boxes overlap."""
    across = x_distance(a, b) - (width(a) + width(b)) / 2
    return across.maximum(y_distance(a, b) - (height(a) + height(b)) / 2)


def overhang(a: Tensor, b: Tensor) -> Tensor:
    """How far the first box reaches out of the second; negative where it lies inside."""
    across = x_distance(a, b) + (width(a) - width(b)) / 2
    return across.maximum(y_distance(a, b) + (height(a) - height(b)) / 2)


def left_right_mismatch(a: Tensor, b: Tensor) -> Tensor:
    """From one centre to the other's mirror image in the image's vertical axis."""
    return _length(x(a) + x(b) - 1, y(a) - y(b))


def top_bottom_mismatch(a: Tensor, b: Tensor) -> Tensor:
    return _length(x(a) - x(b), y(a) + y(b) - 1)


def segment_distance(middle: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """From the first centre to the segment that joins the other two."""
    across, down = x(b) - x(a), y(b) - y(a)
    right, below = x(middle) - x(a), y(middle) - y(a)
    along = (right * across + below * down) / (across * across + down * down + _TINY)
    along = along.clamp(_SEGMENT_END, 1 - _SEGMENT_END)
    return _length(right - along * across, below - along * down)


def line_error(*z: Tensor) -> Tensor:
    """The root mean square distance of the centres from their best line."""
    across, down = _centred([x(one) for one in z]), _centred([y(one) for one in z])
    xx, yy, xy = (
        _mean([one * other for one, other in zip(first, second, strict=True)])
        for first, second in ((across, across), (down, down), (across, down))
    )
    # The smaller eigenvalue of the centres' covariance.
    variance = (xx + yy) / 2 - ((xx - yy) ** 2 / 4 + xy**2 + _TINY**2).sqrt()
    return variance.clamp(min=_TINY).sqrt()


def _length(across: Tensor, down: Tensor) -> Tensor:
    return (across * across + down * down + _TINY).sqrt()


def _mean(values: list[Tensor]) -> Tensor:
    return sum(values[1:], values[0]) / len(values)


def _centred(values: list[Tensor]) -> list[Tensor]:
    mean = _mean(values)
    return [value - mean for value in values]

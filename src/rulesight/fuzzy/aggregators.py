"""Aggregators: the truth of "for all" or "there exists" from the truths of the instances.

``dim`` names the axes to reduce (None: all). ``mask`` broadcasts against the values and marks
those that count; the others have no effect on the result or its gradient. Over no values at
all, a universal aggregator gives 1 and an existential one 0.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

Axes = int | Sequence[int] | None
_LEAST_DOUBT = 1e-6
_FEW = 4096


def mean(values: Tensor, dim: Axes = None, mask: Tensor | None = None) -> Tensor:
    """The mean, or 0 where nothing counts."""
    axes = as_axes(dim)
    if mask is None:
        return values.mean(axes) if values.numel() else values.sum(axes)
    values, mask = torch.broadcast_tensors(values, mask)
    return values.where(mask, 0).sum(axes) / mask.sum(axes).clamp(min=1)


def is_one_of(p: float | Tensor, *numbers: float) -> bool:
    """An exponent that is a tensor may be learned, so it takes no shortcut."""
    return not isinstance(p, Tensor) and p in numbers


def power(values: Tensor, p: float) -> Tensor:
    """torch is quick at squares and cubes, and twenty times slower at other powers."""
    if is_one_of(p, 4, 6, 8, 12):
        return power(values.square(), p // 2)
    return values if is_one_of(p, 1) else values.pow(p)


def root(values: Tensor, p: float) -> Tensor:
    """The p-th root, with a gradient of 0 in place of infinity at 0."""
    if is_one_of(p, 1):
        return values
    zero = values == 0
    return values.masked_fill(zero, 1).pow(1 / p).masked_fill(zero, 0)


def p_mean(values: Tensor, p: float, dim: Axes = None, mask: Tensor | None = None) -> Tensor:
    """Existential: from the mean at p = 1 towards the maximum as p grows."""
    if mask is None and is_one_of(p, 2) and 0 < values.numel() <= _FEW:
        # One operation in place of six, but slower for each value and less exact on long sums.
        norm: Tensor = torch.linalg.vector_norm(values, p, as_axes(dim))
        return norm / math.sqrt(values.numel() / norm.numel())
    if mask is not None:
        values = values.where(mask, 1)  # else a masked NaN would reach the gradient through pow
    return root(mean(power(values, p), dim, mask), p)


def p_mean_error(values: Tensor, p: float, dim: Axes = None, mask: Tensor | None = None) -> Tensor:
    """Universal: from the mean at p = 1 towards the minimum as p grows."""
    return 1 - p_mean(1 - values, p, dim, mask)


def maximum(values: Tensor, dim: Axes = None, mask: Tensor | None = None) -> Tensor:
    """Existential: the best instance."""
    if mask is not None:
        values = values.where(mask, 0)
    return values.amax(as_axes(dim) or ()) if values.numel() else values.sum(as_axes(dim))


def minimum(values: Tensor, dim: Axes = None, mask: Tensor | None = None) -> Tensor:
    """Universal: the worst instance."""
    if mask is not None:
        values = values.where(mask, 1)
    return values.amin(as_axes(dim) or ()) if values.numel() else values.sum(as_axes(dim)) + 1


def pooled(values: Tensor, dim: Axes = None, mask: Tensor | None = None) -> Tensor:
    """Existential: the truth whose odds are the sum of the instances' odds.

    Unlike a maximum, it gives every instance a gradient, and small truths add up as chances do.
    Unlike a noisy or, it does not come exponentially close to 1 when many are undecided.
    """
    if mask is not None:
        values = values.where(mask, 0)
    return from_odds(odds(values).sum(as_axes(dim)))


def odds(truths: Tensor) -> Tensor:
    return truths / (1 - truths + _LEAST_DOUBT)


def from_odds(total: Tensor) -> Tensor:
    return total / (1 + total)


def satisfaction(truths: Tensor, weights: Tensor | None = None, p: float = 2) -> Tensor:
    """One truth for a vector of axioms' truths. An axiom of weight 2 counts as two of weight 1."""
    if weights is None:
        return p_mean_error(truths, p)
    return 1 - root(((1 - truths).pow(p) * weights).sum() / weights.sum(), p)


def as_axes(dim: Axes) -> tuple[int, ...] | None:
    if dim is None:
        return None
    return (dim,) if isinstance(dim, int) else tuple(dim)

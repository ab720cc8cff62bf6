"""The aggregators as configurable operators, under LTNtorch's names."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from rulesight.fuzzy import aggregators
from rulesight.fuzzy.aggregators import Axes
from rulesight.fuzzy.connectives import Operator, Stabilisable, falsity, pi_0


def check_mask(mask: Tensor, xs: Tensor) -> None:
    if mask.shape != xs.shape:
        raise ValueError(f"The mask has shape {tuple(mask.shape)}, the values {tuple(xs.shape)}.")
    if mask.dtype != torch.bool:
        raise ValueError(f"A mask must hold booleans, not {mask.dtype}.")


@dataclass(frozen=True)
class PowerMean:
    """A p-mean of truths, or of their errors. Its sum can be taken a piece at a time."""

    p: float
    stable: bool
    of_errors: bool

    def bases(self, xs: Tensor) -> Tensor:
        """What is raised to the power p and averaged."""
        if self.of_errors:
            return falsity(xs, self.stable)
        return pi_0(xs) if self.stable else xs

    def total(self, xs: Tensor, mask: Tensor | None = None) -> Tensor:
        bases = self.bases(xs)
        if mask is not None:
            bases = bases.where(mask, 0)
        return aggregators.power(bases, self.p).sum()

    def from_total(self, total: Tensor, count: int) -> Tensor:
        return self._truth(aggregators.root(total / max(count, 1), self.p))

    def __call__(self, xs: Tensor, dim: Axes, mask: Tensor | None) -> Tensor:
        return self._truth(aggregators.p_mean(self.bases(xs), self.p, dim, mask))

    def _truth(self, mean: Tensor) -> Tensor:
        return falsity(mean, stable=False) if self.of_errors else mean


class AggregationOperator(Operator):
    def __call__(self, *args: Any, **kwargs: Any) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__.")


class _BuiltIn(AggregationOperator):
    def _reduction(self, *options: Any, **named_options: Any) -> Any:
        """The function of (values, dim, mask) that does the work."""
        raise NotImplementedError

    def __call__(
        self,
        xs: Tensor,
        dim: Axes = None,
        keepdim: bool = False,
        mask: Tensor | None = None,
        *options: Any,
        **named_options: Any,
    ) -> Tensor:
        if mask is not None:
            check_mask(mask, xs)
        result: Tensor = self._reduction(*options, **named_options)(xs, dim, mask)
        if not keepdim:
            return result
        reduced = {axis % xs.dim() for axis in aggregators.as_axes(dim) or range(xs.dim())}
        return result.reshape([1 if axis in reduced else n for axis, n in enumerate(xs.shape)])


class AggregMin(_BuiltIn):
    def _reduction(self) -> Any:
        return aggregators.minimum


class AggregMax(_BuiltIn):
    def _reduction(self) -> Any:
        return aggregators.maximum


class ExistsPooled(_BuiltIn):
    def _reduction(self) -> Any:
        return aggregators.pooled


class ForallPooled(_BuiltIn):
    def _reduction(self) -> Any:
        return lambda xs, dim, mask: 1 - aggregators.pooled(1 - xs, dim, mask)


class AggregMean(_BuiltIn):
    def _reduction(self) -> PowerMean:
        return PowerMean(1, stable=False, of_errors=False)


class _PowerMeanOperator(Stabilisable, _BuiltIn):
    _of_errors: bool

    def __init__(self, p: float = 2, stable: bool = True) -> None:
        self.p = p
        super().__init__(stable)

    def _reduction(self, p: float | None = None, stable: bool | None = None) -> PowerMean:
        return PowerMean(self.p if p is None else p, self._is_stable(stable), self._of_errors)


class AggregPMean(_PowerMeanOperator):
    """A smooth maximum. A call may override ``p`` and ``stable``."""

    _of_errors = False


class AggregPMeanError(_PowerMeanOperator):
    """A smooth minimum. A call may override ``p`` and ``stable``."""

    _of_errors = True


def is_built_in(operator: AggregationOperator) -> bool:
    """Whether it is known to keep no state, and to ignore the values that a mask excludes."""
    return type(operator).__module__ == __name__


def as_power_mean(operator: AggregationOperator, **options: Any) -> PowerMean | None:
    """The power mean that the operator computes, if it is known to be one."""
    if isinstance(operator, _BuiltIn) and is_built_in(operator):
        reduction = operator._reduction(**options)
        if isinstance(reduction, PowerMean):
            return reduction
    return None


def quantify(
    operator: AggregationOperator,
    universal: bool,
    values: Tensor,
    axes: tuple[int, ...],
    mask: Tensor | None = None,
    **options: Any,
) -> Tensor:
    """Reduces ``axes`` with any operator. Over nothing, "for all" is 1 and "exists" is 0."""
    if mask is not None:
        values, mask = torch.broadcast_tensors(values, mask)
    if not values.numel():
        return values.sum(axes) + float(universal)
    if mask is None:
        return operator(values, dim=axes, **options)
    # The operator never meets an empty selection, where a user's own would divide by 0.
    empty = ~mask.any(axes, keepdim=True)
    truths = operator(values.masked_fill(empty, 0.5), axes, mask=mask | empty, **options)
    return truths.masked_fill(empty.squeeze(axes), float(universal))

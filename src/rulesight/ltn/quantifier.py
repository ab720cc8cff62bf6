"""Quantifiers on formulas, with guards."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from rulesight.fuzzy.quantifiers import AggregationOperator, as_power_mean, is_built_in, quantify
from rulesight.ltn import deferred
from rulesight.ltn.axes import Sizes, align, joint_sizes
from rulesight.ltn.connective import as_deferred, truths_of
from rulesight.ltn.diagonal import end_diagonals, undiag_on_error
from rulesight.ltn.objects import LTNObject, Variable, check_formula, derive, require_objects
from rulesight.ltn.recording import Recording, record

Variables = Variable | list[Variable]


class Quantifier:
    """Aggregates a formula over variables. ``quantifier`` is "f" (for all) or "e" (exists)."""

    def __init__(self, agg_op: AggregationOperator, quantifier: str) -> None:
        if not isinstance(agg_op, AggregationOperator):
            raise TypeError(f"Expected a fuzzy_ops.AggregationOperator, not {agg_op!r}.")
        if quantifier not in ("f", "e"):
            raise ValueError(f"quantifier is 'f' (for all) or 'e' (exists), not {quantifier!r}.")
        self.agg_op = agg_op
        self.quantifier = quantifier

    def __repr__(self) -> str:
        return f"Quantifier(agg_op={self.agg_op!r}, quantifier={self.quantifier!r})"

    @undiag_on_error
    def __call__(
        self,
        vars: Variables,
        formula: LTNObject,
        cond_vars: Variables | None = None,
        cond_fn: Callable[..., Tensor] | None = None,
        **kwargs: Any,
    ) -> LTNObject:
        """With a guard, only the combinations count for which ``cond_fn(*cond_vars)`` is true."""
        if (cond_vars is None) != (cond_fn is None):
            raise ValueError("A guard needs both cond_vars and cond_fn.")
        variables = _as_list(vars, "The quantified variables")
        require_objects([formula], "Quantified formulas")
        check_formula(formula, "The values of a quantified formula")
        guard = None if cond_vars is None else _guard(cond_vars, cond_fn)

        sizes = joint_sizes([formula] if guard is None else [guard, formula])
        bound = {variable.free_vars[0] for variable in variables}
        if missing := sorted(bound - sizes.keys()):
            raise ValueError(
                f"Cannot quantify over {', '.join(missing)}: "
                f"the formula's free variables are {formula.free_vars}."
            )
        if not bound:
            return formula
        free = [name for name in sizes if name not in bound]
        truths = self._aggregate(formula, guard, sizes, free, kwargs)
        end_diagonals(variables)
        return derive(truths.contiguous(), free, [formula], holds_truths=False)

    @staticmethod
    def transpose_vars(object: LTNObject, new_vars_order: list[str]) -> LTNObject:
        """The same object with its axes in another order."""
        return LTNObject(align(object.value, object.free_vars, new_vars_order), new_vars_order)

    @staticmethod
    def compute_mask(
        formula: LTNObject,
        cond_vars: Variables,
        cond_fn: Callable[..., Tensor],
        aggregation_vars: list[str],
    ) -> tuple[LTNObject, LTNObject]:
        """The formula and the guard's mask, both over the variables of either."""
        guard = _guard(cond_vars, cond_fn)
        sizes = joint_sizes([guard, formula])
        order = sorted(guard.free_vars, key=lambda name: name in aggregation_vars)
        order += [name for name in sizes if name not in order]
        shape = [sizes[name] for name in order]
        values, mask = (align(truths_of(o), o.free_vars, order) for o in (formula, guard))
        return LTNObject(values.expand(shape), order), LTNObject(mask.expand(shape), list(order))

    def _aggregate(
        self,
        formula: LTNObject,
        guard: LTNObject | None,
        sizes: Sizes,
        free: list[str],
        options: dict[str, Any],
    ) -> Tensor:
        large = math.prod(sizes.values()) >= deferred.MIN_DEFERRED_SIZE
        if large and is_built_in(self.agg_op) and _has_just(formula, sizes):
            mean = None if free else as_power_mean(self.agg_op, **options)
            if guard is None and mean is not None:
                return as_deferred(formula).aggregate(mean)
            if (
                guard is not None
                and guard.free_vars
                and (passing := int(guard.value.count_nonzero()))
            ):
                if mean is not None:
                    return as_deferred(formula).where(_positions(guard)).aggregate(mean)
                if formula._deferred is not None and 2 * passing <= guard.value.numel():
                    formula = formula._deferred.compute_where(_positions(guard))

        values, mask = formula.value, None
        if guard is not None:
            values = align(truths_of(formula), formula.free_vars, sizes)
            mask = align(guard.value, guard.free_vars, sizes)
        axes = tuple(axis for axis, name in enumerate(sizes) if name not in free)
        return quantify(self.agg_op, self.quantifier == "f", values, axes, mask, **options)


def _has_just(formula: LTNObject, sizes: Sizes) -> bool:
    """Whether it has an axis for each of these variables, and no other."""
    return len(formula.shape()) == len(formula.free_vars) == len(sizes)


def _positions(guard: LTNObject) -> dict[str, Tensor]:
    return dict(zip(guard.free_vars, guard.value.nonzero(as_tuple=True), strict=True))


def _as_list(variables: Variables, role: str) -> list[Variable]:
    listed = list(variables) if isinstance(variables, list) else [variables]
    require_objects(listed, role, Variable)
    return listed


def _guard(cond_vars: Variables, cond_fn: Callable[..., Tensor] | None) -> LTNObject:
    variables = _as_list(cond_vars, "cond_vars")
    if not callable(cond_fn):
        raise TypeError(f"cond_fn must be a function, not {type(cond_fn).__name__}.")
    sizes = joint_sizes(variables)

    def condition(*rows: Tensor) -> Tensor:
        return cond_fn(*(LTNObject(one, list(sizes)) for one in rows))

    output = record(condition, variables, sizes, finish=lambda mask: mask)
    mask = output.value if isinstance(output, Recording) else output.reshape([*sizes.values()])
    if mask.dtype != torch.bool:
        raise ValueError(f"cond_fn must return booleans, not {mask.dtype}.")
    return LTNObject(mask, list(sizes))

"""Connectives on formulas."""

import math
from typing import Any

from torch import Tensor

from rulesight.fuzzy.connectives import (
    BinaryConnectiveOperator,
    ConnectiveOperator,
    UnaryConnectiveOperator,
    connect,
    is_built_in,
)
from rulesight.ltn import deferred
from rulesight.ltn.axes import align, joint_sizes
from rulesight.ltn.deferred import Deferred
from rulesight.ltn.diagonal import undiag_on_error
from rulesight.ltn.objects import LTNObject, check_formula, derive, require_objects


class Connective:
    """Applies a fuzzy operator to formulas. The result has the free variables of them all."""

    def __init__(self, connective_op: ConnectiveOperator) -> None:
        if not isinstance(connective_op, ConnectiveOperator):
            raise TypeError(f"Expected a fuzzy_ops.ConnectiveOperator, not {connective_op!r}.")
        self.connective_op = connective_op

    def __repr__(self) -> str:
        return f"Connective(connective_op={self.connective_op!r})"

    @undiag_on_error
    def __call__(self, *operands: LTNObject, **kwargs: Any) -> LTNObject:
        operator = self.connective_op
        for kind, arity in ((UnaryConnectiveOperator, 1), (BinaryConnectiveOperator, 2)):
            if isinstance(operator, kind) and len(operands) != arity:
                raise ValueError(f"{operator!r} takes {arity} operand(s), not {len(operands)}.")
        require_objects(operands, "The operands of a connective")
        for operand in operands:
            check_formula(operand, "The operands of a connective")

        sizes, built_in = joint_sizes(operands), is_built_in(operator)
        content: Tensor | Deferred
        if built_in and not kwargs and math.prod(sizes.values()) >= deferred.MIN_DEFERRED_SIZE:
            content = Deferred.connecting(operator, [as_deferred(o) for o in operands], sizes)
            if content.operations > deferred.MAX_OPERATIONS:
                content = content.compute_whole()
        else:
            aligned = (align(truths_of(o), o.free_vars, sizes) for o in operands)
            content = connect(operator, *aligned, **kwargs).contiguous()
        return derive(content, list(sizes), operands, holds_truths=built_in)


def truths_of(formula: LTNObject) -> Tensor:
    """The value with one axis for each free variable and no other."""
    value, rank = formula.value, len(formula.free_vars)
    if value.dim() == rank:
        return value
    if math.prod(value.shape[rank:]) != 1:
        raise RuntimeError(
            f"Expected a formula, not a term with individuals of shape {tuple(value.shape[rank:])}."
        )
    return value.reshape(value.shape[:rank])


def as_deferred(formula: LTNObject) -> Deferred:
    if formula._deferred is not None:
        return formula._deferred
    # The tensor may change in place before it is read, as by an optimiser's step.
    return Deferred.of(truths_of(formula).clone(), joint_sizes([formula]))

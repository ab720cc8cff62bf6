"""The fuzzy operators under LTNtorch's names, and the satisfaction of several formulas."""

import torch
from torch import Tensor

from rulesight.fuzzy.connectives import (
    AndLuk,
    AndMin,
    AndProd,
    BinaryConnectiveOperator,
    ConnectiveOperator,
    Equiv,
    ImpliesGodel,
    ImpliesGoguen,
    ImpliesKleeneDienes,
    ImpliesLuk,
    ImpliesReichenbach,
    NotGodel,
    NotStandard,
    Operator,
    OrLuk,
    OrMax,
    OrProbSum,
    UnaryConnectiveOperator,
    eps,
    pi_0,
    pi_1,
)
from rulesight.fuzzy.quantifiers import (
    AggregationOperator,
    AggregMax,
    AggregMean,
    AggregMin,
    AggregPMean,
    AggregPMeanError,
    check_mask,
)
from rulesight.ltn.objects import LTNObject, check_values

__all__ = [
    "AggregMax",
    "AggregMean",
    "AggregMin",
    "AggregPMean",
    "AggregPMeanError",
    "AggregationOperator",
    "AndLuk",
    "AndMin",
    "AndProd",
    "BinaryConnectiveOperator",
    "ConnectiveOperator",
    "Equiv",
    "ImpliesGodel",
    "ImpliesGoguen",
    "ImpliesKleeneDienes",
    "ImpliesLuk",
    "ImpliesReichenbach",
    "LTNObject",
    "NotGodel",
    "NotStandard",
    "OrLuk",
    "OrMax",
    "OrProbSum",
    "SatAgg",
    "UnaryConnectiveOperator",
    "check_mask",
    "check_values",
    "eps",
    "pi_0",
    "pi_1",
]


class SatAgg(Operator):
    """One truth for several closed formulas; by default their p-mean error with p = 2."""

    def __init__(self, agg_op: AggregationOperator = AggregPMeanError(p=2)) -> None:  # noqa: B008
        if not isinstance(agg_op, AggregationOperator):
            raise TypeError(f"Expected a fuzzy_ops.AggregationOperator, not {agg_op!r}.")
        self.agg_op = agg_op

    def __call__(self, *closed_formulas: LTNObject | Tensor) -> Tensor:
        truths = torch.stack([_closed(f, n) for n, f in enumerate(closed_formulas, start=1)])
        check_values(truths, role="The truths given to SatAgg")
        return self.agg_op(truths, dim=0)


def _closed(formula: LTNObject | Tensor, number: int) -> Tensor:
    if isinstance(formula, Tensor) and formula.dim() == 0:
        return formula
    if not isinstance(formula, LTNObject):
        raise TypeError(f"Argument {number} of SatAgg is neither a formula nor a scalar tensor.")
    if formula.free_vars:
        names = ", ".join(f"'{name}'" for name in formula.free_vars)
        raise ValueError(f"Formula {number} given to SatAgg is not closed: quantify over {names}.")
    if formula.value.dim():
        raise ValueError(f"Formula {number} given to SatAgg has shape {tuple(formula.shape())}.")
    return formula.value

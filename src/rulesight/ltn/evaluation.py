"""The truth of a text formula, in any world that gives its domains and atoms a meaning."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Protocol

import torch
from torch import Tensor

from rulesight.errors import RulesightError
from rulesight.fuzzy import connectives, quantifiers
from rulesight.fuzzy.connectives import ConnectiveOperator, connect
from rulesight.fuzzy.quantifiers import AggregationOperator, PowerMean, as_power_mean, quantify
from rulesight.logic.formulas import Binder, Connected, Formula, Negation, Quantified, parts
from rulesight.logic.syntax import Atom, Constant, Differ, Term
from rulesight.ltn.pieces import Share, piece_size, sum_pieces
from rulesight.ltn.scope import Individuals, Range, Scope

MAX_BINDINGS = 2**25

Argument = Individuals | Constant


@dataclass(frozen=True)
class Semantics:
    """The operators behind the words of a formula. ``p`` is for combining the axioms."""

    negation: ConnectiveOperator = field(default_factory=connectives.NotStandard)
    conjunction: ConnectiveOperator = field(default_factory=connectives.AndProd)
    disjunction: ConnectiveOperator = field(default_factory=connectives.OrProbSum)
    implication: ConnectiveOperator = field(default_factory=connectives.ImpliesReichenbach)
    forall: AggregationOperator = field(default_factory=quantifiers.AggregPMeanError)
    exists: AggregationOperator = field(default_factory=lambda: quantifiers.AggregPMean(p=6))
    p: float = 2


# Under these a formula is above one half just when it holds of the atoms that are above one half.
_GUARD_SEMANTICS = Semantics(
    conjunction=connectives.AndMin(),
    disjunction=connectives.OrMax(),
    implication=connectives.ImpliesKleeneDienes(),
    forall=quantifiers.AggregMin(),
    exists=quantifiers.AggregMax(),
)


class World(Protocol):
    """Results broadcast like the positions of the arguments."""

    @property
    def device(self) -> torch.device: ...

    def size(self, domain: str) -> int: ...

    def truths(self, atom: Atom, arguments: Sequence[Argument], scope: Scope) -> Tensor: ...

    def differ(self, left: Argument, right: Argument) -> Tensor: ...


@dataclass(frozen=True)
class Evaluator:
    """Evaluates closed or open formulas whose binders all have a domain."""

    world: World
    semantics: Semantics

    def truth(self, formula: Formula, scope: Scope) -> Tensor:
        """A tensor that broadcasts to the scope's shape."""
        match formula:
            case Atom(_, terms):
                return self.world.truths(formula, [_meaning(t, scope) for t in terms], scope)
            case Differ((left, right)):
                return self.world.differ(_meaning(left, scope), _meaning(right, scope)).float()
            case Negation(body):
                return connect(self.semantics.negation, self.truth(body, scope))
            case Connected(connective, operands):
                operator = self._operator(connective)
                truths = (self.truth(operand, scope) for operand in operands)
                return reduce(lambda left, right: connect(operator, left, right), truths)
            case Quantified():
                return self._quantify(formula, scope)

    def holds(self, guard: Formula, scope: Scope) -> Tensor:
        """A guard is true or false, and passes no gradient."""
        with torch.no_grad():
            return replace(self, semantics=_GUARD_SEMANTICS).truth(guard, scope) > 0.5

    def width(self, formula: Formula) -> int:
        """The most bindings that the formula's own quantifiers make at once."""
        inner = max(map(self.width, parts(formula)), default=1)
        if isinstance(formula, Quantified):
            return inner * math.prod(map(self._length, formula.groups))
        return inner

    def _operator(self, connective: str) -> ConnectiveOperator:
        both, implies = self.semantics.conjunction, self.semantics.implication
        if connective == "<->":
            return connectives.Equiv(both, implies)
        return {"and": both, "or": self.semantics.disjunction, "->": implies}[connective]

    def _length(self, group: Sequence[Binder]) -> int:
        lengths = [self.world.size(str(binder.domain)) for binder in group]
        if len(set(lengths)) > 1:
            found = ", ".join(f"{b.domain} has {n}" for b, n in zip(group, lengths, strict=True))
            raise RulesightError(f"diag needs domains of one length, but {found}.", group[0].where)
        return lengths[0]

    def _quantify(self, formula: Quantified, scope: Scope) -> Tensor:
        operator = self.semantics.forall if formula.universal else self.semantics.exists
        ranges: list[Range] = [(group, range(self._length(group))) for group in formula.groups]
        ranges.sort(key=lambda entry: len(entry[1]))  # a short last axis defeats vectorisation
        if not scope.shape and (mean := as_power_mean(operator)):
            width = self.width(formula)
            if width > piece_size(self.world.device):
                return self._quantify_in_pieces(formula, ranges, width, mean)
        values, mask, axes = self._instances(formula, ranges, scope)
        return quantify(operator, formula.universal, values, axes, mask)

    def _quantify_in_pieces(
        self, formula: Quantified, ranges: list[Range], width: int, mean: PowerMean
    ) -> Tensor:
        *others, (group, whole) = ranges
        # Twice the usual size, since each piece also pays for walking through the formula.
        step = max(1, 2 * piece_size(self.world.device) * len(whole) // width)
        axis = sum(len(span) <= step for _, span in others)  # which keeps the longest last
        count = 0

        def pieces(share: Share) -> Iterator[Tensor]:
            nonlocal count
            count, scope = 0, Scope(pieces=len(whole[::step]), share=share)
            for start in whole[::step]:
                own = [*others[:axis], (group, whole[start : start + step]), *others[axis:]]
                values, mask, _ = self._instances(formula, own, scope)
                if mask is None:
                    count += values.numel()
                else:
                    count += int(mask.count_nonzero()) * values.numel() // mask.numel()
                yield mean.total(values, mask)

        total = sum_pieces(pieces)
        return mean.from_total(total, count) if count else total + float(formula.universal)

    def _instances(
        self, formula: Quantified, ranges: list[Range], outer: Scope
    ) -> tuple[Tensor, Tensor | None, tuple[int, ...]]:
        """The body's truths, the mask of those that count, and the axes to aggregate."""
        bindings = math.prod(outer.shape) * math.prod(len(span) for _, span in ranges)
        if bindings > MAX_BINDINGS:
            raise RulesightError(
                f"this needs {bindings:,} bindings at once, over the limit of {MAX_BINDINGS:,}. "
                "Use fewer variables or smaller domains.",
                formula.where,
            )
        scope, mask = outer.extended(ranges, self.world.device), None
        if formula.guard is not None:
            scope, mask = outer.narrowed(ranges, self.holds(formula.guard, scope))
        values = self.truth(formula.body, scope)
        count = len(scope.shape) - len(outer.shape)
        # Along outer axes that the body does not depend on, the result need not be repeated.
        padded = (1,) * (len(scope.shape) - values.dim()) + values.shape
        shape = scope.shape[:count] + padded[count:]
        if values.shape != shape:
            values = values.expand(shape)
        return values, mask, tuple(range(count))


def _meaning(term: Term, scope: Scope) -> Argument:
    return term if isinstance(term, Constant) else scope.bindings[term]

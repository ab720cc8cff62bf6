"""The truths of any column: at its own cutoffs, or at up to 64 values of one of them at once."""

from __future__ import annotations

import numpy as np

from rulesight.search import operators
from rulesight.search.bits import plain
from rulesight.search.budget import Cache
from rulesight.search.columns import (
    Closure,
    Column,
    Cutoff,
    Equals,
    Exceeds,
    Exists,
    Fact,
    Groups,
    Holds,
    HowMany,
    InEveryGroup,
    Leads,
    Least,
    Most,
    Negated,
    Next,
    Odd,
    Opposite,
    Reaches,
    Thresholded,
    pattern_of,
)
from rulesight.search.facts import Facts
from rulesight.search.hypotheses import Test
from rulesight.search.tables import Table

_FROM_BIT = np.array([2**64 - 2**i for i in range(65)], dtype=np.uint64).view(np.int64)


class Evaluation:
    """Truths are -1 and 0, one for each item of the column's arity."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._cache: Cache[Column, np.ndarray] = Cache(lambda truths: truths.nbytes)

    def __call__(self, column: Column) -> np.ndarray:
        return self._cache.get(column, lambda: self._compute(column))

    def test(self, test: Test, arity: int) -> np.ndarray:
        exists = self(Exists(test.pattern, arity))
        return ~exists if test.absent else exists

    def _compute(self, column: Column) -> np.ndarray:
        facts = self.facts
        match column:
            case Fact():
                return facts.truths(column)
            case Thresholded(number, below, cutoff):
                values, value = facts.values(number), np.float64(cutoff.value)
                return plain(values < value if below else values > value)
            case Negated(inner):
                return ~self(inner) & facts.pairs.apart if inner.arity == 2 else ~self(inner)
            case Exists():
                return self._exists(column)
            case Least():
                return self._least(column)
            case Next(relation):
                between = pattern_of(3, (relation, (0, 2)), (relation, (2, 1)))
                return self(relation) & ~self(Exists(between, 2))
            case Opposite(relation):
                pairs, related = facts.pairs, self(relation) != 0
                before, after = (
                    np.bincount(one[related], minlength=facts.items(1))
                    for one in (pairs.second, pairs.first)
                )
                return plain(before[pairs.first] == after[pairs.second]) & pairs.apart
            case Closure(relation):
                return facts.pairs.closure(self(relation))
            case Holds() | InEveryGroup() | Leads():
                return self(column.spelled)
            case Reaches(count, number, exactly):
                return operators.reaches(self._levels(count, number + 1), number, exactly)
            case Odd(count):
                return operators.odd(self._levels(count))
            case Exceeds(count, other):
                return operators.exceeds(self._levels(count), self._levels(other))
            case Equals(count, other):
                return operators.equals(self._levels(count), self._levels(other))
            case Most(count):
                return operators.most(self._levels(count), facts.objects)

    def _exists(self, column: Exists) -> np.ndarray:
        pattern, arity = column.pattern, column.arity
        if arity < pattern.size or any(len(one.variables) > 2 for one in pattern.literals):
            return Table.of_scenes(self.facts).satisfying(pattern, self).projected(arity)
        # With no variable to bind, whole arrays are quicker than a table.
        facts = self.facts
        truths = facts.pairs.apart if arity == 2 else np.full(facts.items(arity), -1, np.int8)
        for literal in pattern.literals:
            truths = truths & self._spread(self(literal.column), literal.variables, arity)
        return truths

    def _spread(self, truths: np.ndarray, variables: tuple[int, ...], arity: int) -> np.ndarray:
        """A literal's truths, on the items of a pattern that has ``arity`` variables."""
        if variables == tuple(range(arity)):
            return truths
        if not variables:
            return self._spread(truths.take(self.facts.objects.owner), (0,), arity)
        pairs = self.facts.pairs
        if len(variables) == 2:
            return truths.take(pairs.mirror)
        return truths.take(pairs.second if variables[0] else pairs.first)

    def _least(self, column: Least) -> np.ndarray:
        facts, tie = self.facts, self.facts.lexicon.quantities[column.number.name].tie
        values = facts.values(column.number) * (-1 if column.greatest else 1)
        runs, of_kind = facts.objects, self(column.kind)
        if column.arity == 2:
            runs = (
                operators.Runs(facts.objects.lengths**2) if column.overall else facts.pairs.of_first
            )
            of_kind = of_kind.take(facts.pairs.second) & facts.pairs.apart
        least = runs.reduce(np.fmin, np.where(of_kind != 0, values, np.nan))
        return ~plain(least.take(runs.owner) + tie < values) & of_kind

    def _levels(self, count: HowMany | Groups, depth: int = 0) -> np.ndarray:
        facts = self.facts
        depth = depth or max(facts.objects.longest, 1)
        if isinstance(count, Groups):
            return facts.objects.levels(facts.pairs.group_leaders(self(count.relation)), depth)
        runs = facts.pairs.of_first if count.arity else facts.objects
        return runs.levels(self(Exists(count.pattern, count.pattern.size)), depth)


class Sweep(Evaluation):
    """Truths are words, whose bit i says what holds with the cutoff at ``grid[i]``, which rises."""

    def __init__(self, fixed: Evaluation, cutoff: Cutoff, grid: np.ndarray) -> None:
        super().__init__(fixed.facts)
        self.fixed, self.cutoff, self.grid = fixed, cutoff, grid

    def __call__(self, column: Column) -> np.ndarray:
        return super().__call__(column) if self.cutoff in column.cutoffs else self.fixed(column)

    def _compute(self, column: Column) -> np.ndarray:
        if isinstance(column, Thresholded):
            values = self.facts.values(column.number)
            words = plain(values < self.grid[0] if column.below else values > self.grid[-1]).astype(
                np.int64
            )
            inside = ((values >= self.grid[0]) & (values <= self.grid[-1])).nonzero()[0]
            bits = np.searchsorted(self.grid, values[inside], "right" if column.below else "left")
            words[inside] = _FROM_BIT[bits] if column.below else ~_FROM_BIT[bits]
            return words
        if isinstance(column, Fact):
            moved = (self.fixed(column.moved({self.cutoff: value})) for value in self.grid.tolist())
            return np.bitwise_or.reduce(
                [one & (_FROM_BIT[i] ^ _FROM_BIT[i + 1]) for i, one in enumerate(moved)]
            )
        return super()._compute(column)

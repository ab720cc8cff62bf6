"""Finds the examples that each one-literal refinement of a pattern covers, all at once.

Covers do not depend on labels, so one expansion serves every slot of every target.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from rulesight.search import tuning
from rulesight.search.bits import pack, to_sets, unpack
from rulesight.search.budget import Budget, Cache
from rulesight.search.columns import Pattern
from rulesight.search.costs import Costs
from rulesight.search.derivation import Derivation, Stock
from rulesight.search.hypotheses import Test
from rulesight.search.sample import Sample
from rulesight.search.tables import Table, TooManyBindings

Placement = tuple[int, ...]
_CACHED_WORDS = 2**15


@dataclass(frozen=True, eq=False)
class Candidates:
    """Patterns with the (words, n) examples that they cover.

    A pattern of many bindings is a greater ``burden`` to refine, and a scene's own test cannot be
    refined at all. One that ends in a derived column is only worth a look if it tells more than its
    ``hurdle``. ``families`` are equal where only the cutoffs of the last literal differ.
    """

    covers: np.ndarray
    costs: np.ndarray
    burdens: np.ndarray
    hurdles: np.ndarray
    graded: np.ndarray
    families: np.ndarray
    build: Callable[[int], Pattern]

    @property
    def nbytes(self) -> int:
        return self.covers.nbytes + 24 * len(self.costs)


class Expander:
    def __init__(self, sample: Sample, costs: Costs, budget: Budget) -> None:
        self.sample, self.facts, self.costs, self.budget = sample, sample.facts, costs, budget
        self.lexicon = sample.facts.lexicon
        self._salts = np.random.default_rng(0).integers(2**62, size=self.facts.items(1))
        self._identities: dict[Pattern, Hashable] = {}
        self._cheapest: dict[Hashable, Pattern] = {}
        self.free_memory()

    def free_memory(self) -> None:
        """What is dropped here is made again if it is needed."""
        self.derivation = Derivation(self.sample.evaluation, self.costs, self.budget.clock)
        self._last: tuple[Pattern, Table] | None = None
        self._expansions: Cache[Hashable, Candidates] = Cache(lambda one: one.nbytes)

    def identity(self, pattern: Pattern) -> Hashable:
        """Equal for patterns with the same bindings up to renaming. None if there are too many or
        none, or the pattern may not grow."""
        if pattern not in self._identities:
            self._identities[pattern] = None
            with suppress(TooManyBindings):
                if self.lexicon.allows(pattern) and len(table := self._table(pattern)):
                    identity = self._identities[pattern] = self._fingerprint(table)
                    known = self._cheapest.setdefault(identity, pattern)
                    if self.costs(pattern) < self.costs(known) - 0.5:
                        self._cheapest[identity] = pattern
        return self._identities[pattern]

    def refinements(self, pattern: Pattern, effort: tuning.Effort, exactly: bool) -> Candidates:
        """Those of the pattern ``exactly``, or of the cheapest one with its bindings."""
        pattern = pattern if exactly else self._cheapest[self._identities[pattern]]
        stocks = self.derivation.stocks(effort.depth)
        sizes = self._sizes(pattern, stocks, effort)
        key = (
            pattern,
            sizes,
            effort.depth if sizes != self._plain_sizes(stocks) else min(effort.depth, 1),
        )
        return self._expansions.get(key, lambda: self._expand(pattern, stocks, sizes))

    def of_wide_literals(self) -> Candidates:
        """A literal of three or more objects can only be a pattern's first."""
        return self._expansions.get("wide", self._wide)

    def _wide(self) -> Candidates:
        columns = [] if self.sample.arity else self.derivation.literals(3, or_more=True)
        columns = [one for one in columns if one.arity <= self.lexicon.variables]
        covers = np.zeros((len(columns), len(self.sample)), dtype=bool)
        for covered, column in zip(covers, columns, strict=True):
            tuples = self.facts.tuples_of(getattr(column, "number", column))  # type: ignore[arg-type]
            assert tuples is not None
            covered[self.facts.objects.owner[tuples[0, self.sample.evaluation(column) != 0]]] = True
        patterns = [Pattern(0).plus(one, tuple(range(one.arity))) for one in columns]
        costs = np.array([self.costs(Test(one)) for one in patterns], np.float32)
        families = [hash(one.moved(dict.fromkeys(one.cutoffs, 0.0))) for one in patterns]
        graded = np.array([bool(one.cutoffs) for one in patterns], bool)
        sets = np.ascontiguousarray(pack(covers).T)
        return Candidates(
            sets,
            costs,
            costs / 2,
            0 * costs,
            graded,
            np.array(families, int),
            patterns.__getitem__,
        )

    def _table(self, pattern: Pattern) -> Table:
        if self._last is None or self._last[0] != pattern:
            table = self.sample.root.satisfying(pattern, self.sample.evaluation)
            self.budget.spend(
                20 * len(table) + 20 * tuning.CALL_CELLS * (1 + len(pattern.literals))
            )
            self._last = pattern, table
        return self._last[1]

    def _fingerprint(self, table: Table) -> Hashable:
        salts = [self._salts.take(table.columns[variable]) for variable in sorted(table.columns)]
        rows = sum(salts, table.origin)
        rows = rows ^ (rows >> 29)
        sums = [int(np.dot(own, rows)) for own in salts]
        fixed = self.sample.arity
        return len(table), int(rows.sum()), *sums[:fixed], *sorted(sums[fixed:])

    def _plain_sizes(self, stocks: list[Stock]) -> tuple[int, ...]:
        return 0, stocks[1].plain, stocks[2].plain

    def _sizes(
        self, pattern: Pattern, stocks: list[Stock], effort: tuning.Effort
    ) -> tuple[int, ...]:
        """How many columns of each arity are tried on a pattern."""
        length = len(pattern.literals) + pattern.size - self.sample.arity
        breadth = effort.breadth / tuning.NARROWING ** max(
            length - (1 if self.sample.arity else 2), 0
        )
        if effort.depth > 1 and not length:  # the longest columns are tried at least by themselves
            breadth = len(stocks[1].bank)
        sizes = [0 if pattern.literals else len(stocks[0].bank)]
        for (bank, plain), rich in zip(stocks[1:], (breadth, min(breadth, 1024)), strict=True):
            sizes.append(min(int(plain + rich) // 64 * 64, len(bank)) if rich >= 64 else plain)
        return tuple(sizes)

    def _tables(self, pattern: Pattern) -> list[tuple[Table, list[Placement]]]:
        """The bindings with none, one and two more variables, and where a literal goes in each."""
        table, size, most = self._table(pattern), pattern.size, self.lexicon.variables
        old = [(), *((v,) for v in range(size)), *itertools.combinations(range(size), 2)]
        tables: list[tuple[Table, list[Placement]]] = [(table, old)]
        if size < most and table.growth <= tuning.MOST_ROWS:
            tables.append((table.joined(size), [(size,), *((v, size) for v in range(size))]))
        if len(tables) > 1 and size + 1 < most and self.facts.with_pairs:
            if size:  # to a literal on two new objects, only the set of the old ones matters
                marks = sum((self._salts.take(one) for one in table.columns.values()), table.origin)
                table = table.take(np.sort(np.unique(marks, return_index=True)[1]))
            rows = (self.facts.objects.lengths.take(table.scene) ** 2).sum()
            if rows <= (tuning.TWO_NEW_VARIABLES_ROWS if size else tuning.MOST_ROWS):
                tables.append((table.joined(size).joined(size + 1), [(size, size + 1)]))
        return tables

    def _expand(self, pattern: Pattern, stocks: list[Stock], sizes: tuple[int, ...]) -> Candidates:
        words, useful, placements, added = [], [], [], []
        for new, (table, own) in enumerate(self._tables(pattern)):
            for variables in own:
                size = sizes[len(variables)]
                if len(variables) == 1 and (pattern.size > 1 or (new and pattern.size)):
                    size = min(size, stocks[1].plain + 64 * (size > stocks[1].plain))
                if not (size and len(table)):
                    continue
                own_words = stocks[len(variables)].bank.words[: -(-size // 64)]
                somewhere, telling = self._reduce(own_words, table, variables, implied=not new)
                words.append(somewhere)
                useful.append(unpack(telling, size).nonzero()[0])
                placements.append(variables)
                added.append(new)
        return self._candidates(pattern, stocks, words, useful, placements, added)

    def _reduce(
        self, words: np.ndarray, table: Table, variables: Placement, implied: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each example, the literals that hold on some row of it; and the literals that hold
        anywhere. With ``implied``, those that hold on every row tell nothing, and are left out."""
        (present, first), places = table.runs, table.places(variables)
        somewhere = np.zeros((len(words), -(-len(self.sample) // 64) * 64), np.int64)
        everywhere, step = np.zeros(len(words), np.int64), max(_CACHED_WORDS // len(table), 1)
        for part in (slice(start, start + step) for start in range(0, len(words), step)):
            holds = words[part].take(places, 1, mode="wrap")
            somewhere[part, present] = np.bitwise_or.reduceat(holds, first, axis=1)
            if implied:
                everywhere[part] = np.bitwise_and.reduce(holds, axis=1)
        self.budget.spend(
            len(words) * (2 * len(table) + 25 * len(self.sample)) + 15 * tuning.CALL_CELLS
        )
        return somewhere, np.bitwise_or.reduce(somewhere, axis=1) & ~everywhere

    def _candidates(
        self,
        pattern: Pattern,
        stocks: list[Stock],
        words: list[np.ndarray],
        useful: list[np.ndarray],
        placements: list[Placement],
        added: list[int],
    ) -> Candidates:
        blank = np.zeros((0, -(-len(self.sample) // 64) * 64), np.int64)
        starts = np.cumsum([0, *(64 * len(one) for one in words)])
        which = np.repeat(np.arange(len(useful)), [*map(len, useful)])
        index = np.concatenate([np.zeros(0, np.intp), *useful])
        covers = to_sets(np.vstack([blank, *words]), starts[-1]).take(starts[which] + index, 1)

        def gathered(read: Callable[[Stock], np.ndarray]) -> np.ndarray:
            parts = (
                read(stocks[len(one)]).take(own)
                for one, own in zip(placements, useful, strict=True)
            )
            return np.concatenate([read(stocks[0])[:0], *parts])

        new = np.array(added, np.float32).take(which)
        own_costs = gathered(lambda stock: stock.bank.costs)
        costs = own_costs + tuning.VARIABLE * new + np.float32(self.costs(Test(pattern)))
        spare = max(self.facts.items(1) / len(self.facts.scenes) - pattern.size, 1)
        bindings = gathered(lambda stock: stock.bank.log_densities) + new * np.log2(spare)
        bindings += np.log2(len(self._table(pattern)) / len(self.sample))
        burdens = (0.5 * costs + 0.3 * bindings).astype(np.float32)
        burdens[np.array([not one for one in placements], bool).take(which)] = np.inf
        plain = np.array([stocks[len(one)].plain for one in placements], int).take(which)

        @cache
        def build(i: int) -> Pattern:
            variables = placements[which[i]]
            return pattern.plus(stocks[len(variables)].bank.build(int(index[i])), variables)

        return Candidates(
            covers,
            costs,
            burdens,
            (own_costs - np.float32(tuning.HURDLE_FROM)) * (index >= plain),
            gathered(lambda stock: stock.bank.graded) | bool(pattern.cutoffs),
            gathered(lambda stock: stock.bank.families) + which,
            build,
        )

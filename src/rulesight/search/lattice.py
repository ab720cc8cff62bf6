"""Beam search over conjunctions, from general to specific.

Expanding a pattern finds the cover of all its one-literal refinements at once. Covers do not
depend on labels, so every slot of a program draws on, and adds to, the same pools.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from rulesight.search.bits import pack, transpose, unpack
from rulesight.search.budget import Budget
from rulesight.search.columns import Columns, Menu, rungs
from rulesight.search.facts import Facts
from rulesight.search.patterns import Pattern, Test, Thresholds, Use
from rulesight.search.pool import Offer, Pool, Tally, best_offers, best_score, ranked
from rulesight.search.scoring import Slot, information_gain
from rulesight.search.tables import MAX_ROWS, Table, TooManyBindings
from rulesight.search.vocabulary import FURTHER_NEGATION, LITERAL, NEGATION, TEST

OFFERS = 4
NEAR = 5.0  # bits; a test this close to the best may still win on validation scenes
PATIENCE = 3
RECALL = 0.95
SECOND_NEW_VARIABLE_ROWS = 400_000
CALL_CELLS = 4000  # what a call into NumPy costs, in cells


class Lattice:
    """The patterns that refine one of ``roots``. While ``plain``, negated literals are left out."""

    plain = False

    def __init__(
        self, facts: Facts, budget: Budget, thorough: bool, roots: Sequence[Pattern] = (Pattern(0),)
    ) -> None:
        self.facts, self.budget, self.vocabulary, self.roots = (
            facts,
            budget,
            facts.vocabulary,
            roots,
        )
        self._columns = {arity: Columns(facts, arity, thorough) for arity in (1, 2)}
        self._menus: dict[tuple[int, int], Menu] = {}
        self._words = -(-facts.size // 64)
        deepest = max(len(root.uses) for root in roots) + self.vocabulary.limits.literals
        self.levels = [Pool(self._words) for _ in range(deepest + 1)]
        self._identities: dict[Hashable, Hashable] = {}
        self._expanded: dict[Hashable, float] = {}
        self._hashes = np.random.default_rng(0).integers(2**40, size=len(facts.owner))
        for root in roots:
            graded = sorted(root.predicates & facts.ladders.keys())
            for rung in range(max((len(facts.ladders[name]) for name in graded), default=1)):
                at = [facts.ladders[name].take(rung, mode="clip") for name in graded]
                self._insert(root, tuple(zip(graded, map(float, at), strict=True)))
            if not graded:
                self.visit(root, ())
            if not root.uses:
                self._seed_wide(root)

    def _seed_wide(self, root: Pattern) -> None:
        """A predicate of three or more objects can only be a pattern's first literal."""
        for feature in (one for one in self.facts.wide if one in self.vocabulary.features):
            pattern = root.plus(Use(feature, tuple(range(feature.arity))))
            objects, values = self.facts.wide[feature]
            for thresholds in rungs(self.facts, feature):
                holds = values < thresholds[0][1] if thresholds else values
                covered = np.zeros(self.facts.size, dtype=bool)
                covered[self.facts.owner[objects[0, holds]]] = True
                self._add(pattern, thresholds, covered & (self.facts.counts >= pattern.size))

    def _insert(self, pattern: Pattern, thresholds: Thresholds) -> None:
        with suppress(TooManyBindings):
            table = Table.of(self.facts, pattern, dict(thresholds))
            self._add(pattern, thresholds, np.bincount(table.scene, minlength=self.facts.size) > 0)

    def _add(self, pattern: Pattern, thresholds: Thresholds, covered: np.ndarray) -> None:
        cost = TEST + self.vocabulary.pattern_cost(pattern)
        self.levels[len(pattern.uses)].add(
            pack(covered)[:, None],
            cost,
            lambda _: (Test(pattern), thresholds),
            graded=bool(thresholds),
        )

    def search(
        self, slot: Slot, absent: bool, width: int, bound: float, most: int = OFFERS
    ) -> list[Offer]:
        """The best patterns whose presence, or absence, fits the slot.

        ``width`` patterns of each length are expanded on the way, of those that could still score
        under ``bound``.
        """
        offers: list[Offer] = []
        seen: set[Hashable] = set()
        best_gain, stalled = 0.0, 0
        for level, pool in enumerate(self.levels):
            tally = pool.tally(slot, bound + NEAR, self.plain)
            if not len(tally.indexes):
                continue
            self.budget.spend(len(tally.indexes) * (self._words + 10) + 10 * CALL_CELLS)
            offers += pool.offers(slot, tally, absent, most, bound + NEAR)
            if most == OFFERS:
                bound = best_score(offers, bound)
            if width and stalled <= PATIENCE and level + 1 < len(self.levels):
                gain = self._expand_level(pool, slot, tally, absent, width, bound, seen)
                stalled = 0 if gain > best_gain + 1 or level < 2 else stalled + 1
                best_gain = max(best_gain, gain)
        return best_offers(offers, most)

    def _expand_level(
        self,
        pool: Pool,
        slot: Slot,
        tally: Tally,
        absent: bool,
        width: int,
        bound: float,
        seen: set[Hashable],
    ) -> float:
        """Expands the most promising patterns, and returns the best gain among them all."""
        indexes, p, n = tally
        costs = pool.costs.take(indexes)
        # A refinement covers no more, so at best it sheds just the scenes that it should not cover.
        ideal = (p * (not absent), n * absent)
        hope = slot.score(*ideal, costs + LITERAL + NEGATION * absent, absent)
        wanted, unwanted = (n, p) if absent else (p, n)
        totals = (slot.negatives, slot.positives) if absent else (slot.positives, slot.negatives)
        alive = np.flatnonzero((hope < bound) & (wanted > 0) & (unwanted > 0))
        if not len(alive):
            return 0
        gain = information_gain(wanted, unwanted, *totals)
        potential = information_gain(np.arange(totals[0] + 1), 0, *totals)[wanted]
        burden = 0.5 * costs + 0.3 * pool.log_bindings.take(indexes)
        # One ranking follows the evidence. The other keeps positives, for when the evidence
        # for a rule only shows once most of it is in place.
        orders = (ranked(burden - gain - lean * potential, alive, 12 * width) for lean in (0, 0.2))
        rankings = [map(indexes.item, order) for order in orders]
        siblings: Counter[int] = Counter()
        for turn in range(width):
            if self.budget.exhausted:
                break
            self._expand_next(pool, rankings[turn % 2], seen, siblings, max(2, width // 3))
        return float((gain - burden).max())

    def _expand_next(
        self,
        pool: Pool,
        ranking: Iterator[int],
        seen: set[Hashable],
        siblings: Counter[int],
        most: int,
    ) -> None:
        for index in ranking:
            block = pool.block_of(index)
            test, thresholds = pool[index]
            shape = frozenset(test.pattern.uses)
            # Each ranking may try a pattern at its own favourite threshold.
            tried = (shape, id(ranking) if thresholds else None)
            if tried in seen or (siblings[block] >= most and len(shape) > 1):
                continue
            seen.add(tried)
            identity = self.visit(test.pattern, thresholds)
            if identity is not None and identity not in seen:
                seen.add(identity)
                siblings[block] += 1
                return

    def visit(self, pattern: Pattern, thresholds: Thresholds) -> Hashable:
        """Expands a pattern, unless one with the same bindings up to renaming was expanded.

        Returns what identifies those bindings, or None for a pattern that cannot be expanded.
        """
        key = (pattern.size, frozenset(pattern.uses), thresholds)
        if key not in self._identities:
            self._identities[key] = None
            if len(pattern.uses) + 1 < len(self.levels) and self.vocabulary.allows(pattern):
                with suppress(TooManyBindings):
                    table = Table.of(self.facts, pattern, dict(thresholds))
                    self.budget.spend(10 * len(table) + 10 * CALL_CELLS * (1 + len(pattern.uses)))
                    sums = (int(self._hashes.take(one).sum()) for one in table.columns.values())
                    identity, cost = (
                        (len(table), *sorted(sums)),
                        self.vocabulary.pattern_cost(pattern),
                    )
                    if len(table) and cost < self._expanded.get(identity, np.inf) - 0.5:
                        self._expand(pattern, thresholds, table)
                        self._expanded[identity] = cost
                    self._identities[key] = identity
        return self._identities[key]

    def _expand(self, pattern: Pattern, thresholds: Thresholds, table: Table) -> None:
        tables = [table]
        if pattern.size < self.vocabulary.variables and table.growth <= MAX_ROWS:
            tables.append(table.joined(pattern.size))
        if len(tables) > 1 and pattern.size + 1 < self.vocabulary.variables:
            # To a literal on two new objects, only the set of the old ones matters.
            marks = sum(self._hashes.take(column) for column in table.columns.values())
            base = (
                table.take(np.sort(np.unique(marks, return_index=True)[1]))
                if pattern.size
                else table
            )
            most = SECOND_NEW_VARIABLE_ROWS if pattern.size else MAX_ROWS
            if (self.facts.counts.take(base.scene) ** 2).sum() <= most:
                tables.append(base.joined(pattern.size).joined(pattern.size + 1))
        key = (pattern.size, len(tables) - 1)
        menu = self._menus.setdefault(key, Menu(self.facts, self._columns, *key))
        if not menu.entries:
            return

        somewhere, everywhere = self._reduce(menu, tables)
        covers = transpose(somewhere)
        implied = unpack(everywhere, 64 * len(everywhere))
        useful = (covers.any(0) & ~implied)[menu.bits]
        for name, threshold in thresholds:  # all uses of a predicate share one threshold
            useful &= np.isnan(menu.rungs[name]) | (menu.rungs[name] == threshold)
        chosen = np.flatnonzero(useful)

        def build(index: int) -> tuple[Test, Thresholds]:
            column, variables, *_ = menu.entries[chosen[index]]
            merged = tuple(sorted({*thresholds, *column.thresholds}))
            return Test(pattern.plus(column.use(variables))), merged

        costs = TEST + self.vocabulary.pattern_cost(pattern) + menu.costs[chosen]
        root = self._root(pattern)
        negated = any(use.feature.negated for use in pattern.uses[len(root.uses) :])
        costs += FURTHER_NEGATION * negated * menu.negated[chosen]
        self.levels[len(pattern.uses) + 1].add(
            covers[:, menu.bits[chosen]],
            costs,
            build,
            np.log2(len(table) / self.facts.size) + menu.log_growth[chosen],
            negated | menu.negated[chosen],
            bool(thresholds) | menu.graded[chosen],
        )

    def _reduce(self, menu: Menu, tables: list[Table]) -> tuple[np.ndarray, np.ndarray]:
        """The literals that hold on some row of each scene, and those that hold on every row."""
        count = sum(len(self._columns[len(one)].words) for group in menu.groups for one in group)
        somewhere = np.zeros((count, 64 * self._words), dtype=np.uint64)
        everywhere = np.zeros(count, dtype=np.uint64)
        line = 0
        for table, group in zip(tables, menu.groups, strict=True):
            present, first = table.groups
            for variables in group:
                places = table.places(variables)
                for word in self._columns[len(variables)].words:
                    holds = word.take(places)
                    somewhere[line, present] = np.bitwise_or.reduceat(holds, first)
                    if table is tables[0]:
                        everywhere[line] = np.bitwise_and.reduce(holds)
                    line += 1
                    self.budget.spend(5 * len(table) + 20 * self.facts.size + 4 * CALL_CELLS)
        return somewhere, everywhere

    def necessary(self, slot: Slot) -> Pattern:
        """The most telling pattern that nearly all of the slot's positives have, of literals that
        could not be standing in for an untrained predicate: no geometry, threshold or negation."""
        functions = self.vocabulary.grounding.functions
        found = [(float(slot.negatives), self.roots[0])]
        for pool in self.levels:
            p, n = slot.tally(pool.covers)
            scores = n + pool.costs
            for index in ranked(
                scores, np.flatnonzero((p >= RECALL * slot.positives) & ~pool.negated), 2000
            ):
                (pattern, *_), thresholds = pool[index]
                used = map(functions.get, pattern.predicates)
                if not thresholds and not any(getattr(one, "geometric", False) for one in used):
                    found.append((float(scores[index]), pattern))
                    break
        return min(found, key=lambda pair: pair[0])[1]

    def explore_around(self, pattern: Pattern, thresholds: Thresholds) -> None:
        """Makes known the patterns that add a literal to this one, or swap one for another."""
        ladders = self.facts.ladders
        bare, root = pattern, self._root(pattern)
        for i in reversed(range(len(root.uses), len(pattern.uses))):
            if pattern.uses[i].feature.predicate in ladders:  # one threshold may do the work of two
                bare = bare.without(i, root.size)
        for near in (pattern, bare, *self.generalisations(pattern)):
            nearest = tuple(
                (name, float(ladders[name][abs(ladders[name] - threshold).argmin()]))
                for name, threshold in thresholds
                if name in near.predicates
            )
            if not self.budget.clock.over:
                self.visit(near, nearest)

    def generalisations(self, pattern: Pattern) -> Iterator[Pattern]:
        """The pattern less each literal that its root does not prescribe."""
        root = self._root(pattern)
        return (pattern.without(i, root.size) for i in range(len(root.uses), len(pattern.uses)))

    def _root(self, pattern: Pattern) -> Pattern:
        roots = [root for root in self.roots if pattern.uses[: len(root.uses)] == root.uses]
        return min(roots, key=lambda root: len(root.uses), default=Pattern(0))

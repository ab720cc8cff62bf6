"""Makes banks of columns for one sample, within the work that an effort allows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from rulesight.search import tuning
from rulesight.search.bank import Bank
from rulesight.search.bits import plain, to_sets, unpack
from rulesight.search.budget import Clock
from rulesight.search.columns import (
    Column,
    Exists,
    HowMany,
    Negated,
    both,
    converse,
    pattern_of,
)
from rulesight.search.costs import Costs
from rulesight.search.counts import Counts
from rulesight.search.evaluation import Evaluation
from rulesight.search.tables import TooManyBindings


class BankMaker:
    """``scenes``, ``objects`` and ``pairs`` count the items of each arity."""

    def __init__(self, evaluation: Evaluation, costs: Costs, clock: Clock) -> None:
        self.evaluation, self.costs, self.clock = evaluation, costs, clock
        self.facts, self.lexicon = evaluation.facts, evaluation.facts.lexicon
        self.scenes, self.objects = self.facts.items(0), self.facts.items(1)
        has_pairs = self.facts.with_pairs and self.facts.objects.longest > 1
        self.pairs = self.facts.items(2) if has_pairs else 0

    def with_variants(
        self, arity: int, columns: Sequence[Column], known: Bank | None = None
    ) -> Bank:
        """With negations and converses. A scene's test is negated by its absence instead."""
        tieless = [
            one for one in self.lexicon.orders() if one in columns and self._seldom_ties(one)
        ]
        negatable = (one for one in columns if arity and self.lexicon.negatable(one))
        negations = [Negated(one) for one in negatable if one not in tieless]
        bank = self.evaluated(arity, [*columns, *negations])
        banks = [bank, self.converses(bank)] if arity == 2 and len(bank) else [bank]
        new = self.distinct(arity, banks, known)
        return Bank.join(bank.items, [known, new]) if known else new

    def _seldom_ties(self, order: Column) -> bool:
        """Then its negation is its converse, but for a few pairs on which it could fit noise."""
        ordered = 2 * np.count_nonzero(self.evaluation(order))
        return bool(ordered > (1 - tuning.RARE_TIES) * (self.pairs - self.objects))

    def evaluated(self, arity: int, columns: Sequence[Column]) -> Bank:
        items, kept, sets = (self.scenes, self.objects, self.pairs)[arity], list[Column](), []
        for column in columns:
            with suppress(TooManyBindings):
                if not (kept and self.clock.overdue):
                    sets.append(np.packbits(self.evaluation(column), bitorder="little"))
                    kept.append(column)
        return Bank.of(kept, items, sets, [*map(self.costs, kept)])

    def distinct(
        self, arity: int, banks: list[Bank], known: Bank | None = None, most: int = 0
    ) -> Bank:
        """Of the ``most`` cheapest, if that is given."""
        items = (self.scenes, self.objects, self.pairs)[arity]
        if most and len(costs := np.concatenate([bank.costs for bank in banks])) > most:
            dearest = np.partition(costs, most)[most]
            banks = [bank.take(bank.costs <= dearest) for bank in banks]
        return Bank.join(items, banks).distinct(items - self.objects * (arity == 2), known)

    def affordable(self, bank: Bank, cells_a_word: float) -> Bank:
        """The cheapest columns of the bank, as many as the effort allows."""
        words = int(tuning.DERIVING_CELLS / max(cells_a_word, 1)) * (not self.clock.overdue)
        return bank.take(slice(64 * max(words, 1))) if len(bank) > 64 * words else bank

    def affirmed(self, bank: Bank) -> Bank:
        return bank.take(np.array([not _is_negation(one) for one in bank.columns()], dtype=bool))

    def converses(self, relations: Bank) -> Bank:
        sets = to_sets(relations.words.take(self.facts.pairs.mirror, 1), len(relations))
        return relations.derived(self.pairs, sets, 0, converse)

    def conjunctions(self, first: Bank, second: Bank) -> Bank:
        second = self.affordable(second, 24 * len(first) * first.items)
        sets = first.sets[:, :, None] & second.sets[:, None]
        return first.paired(second, first.items, sets, 0, both)

    def _towards(self, relations: Bank, kinds: Bank) -> Iterator[np.ndarray]:
        """For each kind, the words of the relations to a partner of that kind."""
        for members in unpack(kinds.sets.T, self.objects):
            yield relations.words & plain(members).take(self.facts.pairs.second)

    def having(self, relations: Bank, kinds: Bank) -> Bank:
        if not len(kinds):
            return kinds
        relations = self.affordable(relations, (3 * self.pairs + 100 * self.objects) * len(kinds))
        words = [self.facts.pairs.of_first.any(one) for one in self._towards(relations, kinds)]
        sets = by_kind(np.array(words), len(relations))
        cost = tuning.OPERATOR + tuning.VARIABLE
        return kinds.paired(relations, self.objects, sets, cost, _some_partner)

    def partner_counts(self, relations: Bank, kinds: Bank) -> Counts:
        partners = max(self.facts.objects.longest - 1, 1)
        depth = max(min(partners, tuning.MOST_LEVELS), tuning.PARTNER_COUNTS + 1)
        relations = self.affordable(relations, self.pairs * len(kinds) * depth)
        runs = self.facts.pairs.of_first
        words = np.array([runs.levels(one, depth) for one in self._towards(relations, kinds)])
        levels = np.array([by_kind(one, len(relations)) for one in words.swapaxes(0, 1)])
        bank = kinds.paired(relations, self.objects, levels[0], tuning.VARIABLE, _partners)
        return Counts(bank, levels.reshape(depth, *bank.sets.shape), depth >= partners)


def by_kind(words: np.ndarray, relations: int) -> np.ndarray:
    """(kinds, relation words, objects) -> (object words, kinds, relations)."""
    kinds, count, objects = words.shape
    sets = to_sets(words.reshape(kinds * count, objects), 64 * kinds * count)
    return sets.reshape(len(sets), kinds, 64 * count)[..., :relations]


def _partners(kind: Column, relation: Column) -> HowMany:
    return HowMany(pattern_of(2, (relation, (0, 1)), (kind, (1,))))


def _some_partner(kind: Column, relation: Column) -> Exists:
    return Exists(_partners(kind, relation).pattern, 1)


def _is_negation(column: Column) -> bool:
    if isinstance(column, Exists) and len(column.pattern.literals) == 1:
        column = column.pattern.literals[0].column
    return isinstance(column, Negated)

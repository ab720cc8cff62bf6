"""Makes new columns from old, cheapest first, and those with equal values once."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulesight.search import operators, tuning
from rulesight.search.bank import Bank
from rulesight.search.bits import plain, to_sets, unpack
from rulesight.search.budget import Clock
from rulesight.search.columns import (
    ANYTHING,
    Applied,
    Closure,
    Column,
    Exceeds,
    Exists,
    Fact,
    Groups,
    HowMany,
    Least,
    Next,
    Opposite,
    Pattern,
    Thresholded,
    both,
    converse,
    negated,
    pattern_of,
)
from rulesight.search.costs import Costs, is_apt
from rulesight.search.counts import Counts, bounded, compared, highest
from rulesight.search.evaluation import Evaluation
from rulesight.search.grouping import Grouping
from rulesight.search.ladders import at_each_rung
from rulesight.search.making import BankMaker, by_kind
from rulesight.valuation.descriptions import Listed


class Stock(NamedTuple):
    """The columns of one arity. The first ``plain`` are tried everywhere; the others, which stand
    by cost, only in short patterns."""

    bank: Bank
    plain: int


class Derivation:
    def __init__(self, evaluation: Evaluation, costs: Costs, clock: Clock) -> None:
        self.make, self.clock = BankMaker(evaluation, costs, clock), clock
        self.facts, self.lexicon = evaluation.facts, evaluation.facts.lexicon
        self.limits, self._stocks = self.lexicon.limits, dict[int, list[Stock]]()
        self.scenes, self.objects, self.pairs = self.make.scenes, self.make.objects, self.make.pairs
        self.grouping = Grouping(self.make)

    def stocks(self, depth: int) -> list[Stock]:
        """For arities 0, 1 and 2, with operators nested up to this depth."""
        if depth not in self._stocks:
            plain_banks = [self.basic[0], self.basic[1], self.basic[2]]
            rich: list[list[Bank]] = [[], [], []]
            if depth:
                plain_banks[1:] = self._with_extremes, self._with_orders
                plain_banks = [*map(self._with_groups, range(3), plain_banks)]
            if depth and self.pairs:
                rich[2] = self._rich_relations(depth)
                rich[1] = self._about_partners(depth, rich[2])
                rich[1] += self._about_groups
            rich[0] = self._about_scenes(depth, rich[1])
            self._stocks[depth] = [*map(self._stock, range(3), plain_banks, rich)]
        return self._stocks[depth]

    def _stock(self, arity: int, plain_bank: Bank, rich: list[Bank]) -> Stock:
        more = self.make.distinct(arity, rich, known=plain_bank)
        return Stock(Bank.join(plain_bank.items, [plain_bank, more]), len(plain_bank))

    def _with_groups(self, arity: int, bank: Bank) -> Bank:
        more = self.make.distinct(arity, [self.grouping.literals[arity]], known=bank)
        return Bank.join(bank.items, [bank, more])

    @cached_property
    def _member_kinds(self) -> Bank:
        return self._kinds.take(~self._kinds.graded).take(slice(1, tuning.MEMBER_KINDS))

    @cached_property
    def _about_groups(self) -> list[Bank]:
        if not self._affords_triples:
            return []
        of_one = self.grouping.literals[1]
        simple = self._simple_kinds.take(slice(1, None))
        placed = self._with_extremes.take(slice(len(self.basic[1]), None))
        placed = Bank.join(self.objects, [placed, of_one])
        kinds = Bank.join(self.objects, [self._member_kinds, placed])
        members = self.grouping.about_members(self.make.affirmed(kinds), simple, self._likenesses)
        every = self.make.distinct(1, [of_one, *members, self.make.conjunctions(of_one, simple)])
        possible = np.ones(self.objects, dtype=bool)
        return [every, every.negations(possible)] if self.limits.negation else [every]

    # The predicates and quantities themselves.

    def literals(self, arity: int, or_more: bool = False) -> list[Column]:
        """Each offered literal at each of its rungs, not negated."""
        if arity > 1 and not self.pairs:
            return []
        offered = [*self.lexicon.literals, *self.lexicon.comparisons()]
        return [
            column
            for one in offered
            if (one.arity >= arity if or_more else one.arity == arity) and not self.clock.overdue
            if not self.lexicon.is_surveyed(one)
            for column in at_each_rung(one, self.facts.rungs)
        ]

    @cached_property
    def basic(self) -> list[Bank]:
        return [self.make.with_variants(arity, self.literals(arity)) for arity in range(3)]

    # Least and greatest, and the neighbours in an order.

    def _extremes(self, arity: int, kinds: Iterable[Column]) -> list[Least]:
        numbers = [
            one for one in self.lexicon.numbers if one.arity == arity and self.limits.negation
        ]
        return [
            Least(one, most, kind) for kind in kinds for one in numbers for most in (False, True)
        ]

    @cached_property
    def _with_extremes(self) -> Bank:
        return self.make.with_variants(1, self._extremes(1, [ANYTHING]), self.basic[1])

    @cached_property
    def _with_orders(self) -> Bank:
        if not (self.pairs and self.limits.negation and self._affords_triples):
            return self.basic[2]
        extremes = self._extremes(2, [ANYTHING])
        columns: list[Column] = [*extremes, *(replace(one, overall=True) for one in extremes)]
        orders = self.lexicon.orders()[: tuning.MOST_ORDERS]
        columns += [*map(Next, orders), *(map(Opposite, orders) if self.limits.counting else ())]
        return self.make.with_variants(2, columns, self.basic[2])

    # Closures and chains.

    @cached_property
    def _links(self) -> Bank:
        """The relations that hold for few pairs, as those that link neighbours do."""
        basic = self.make.affirmed(self.basic[2])
        below = [*map(self._has_a_name, basic.columns())]
        sparse = basic.sizes < tuning.SPARSE * (self.pairs - self.objects)
        return basic.take(np.flatnonzero(sparse & np.array(below, dtype=bool)))

    def _has_a_name(self, relation: Column) -> bool:
        own = (
            one
            for one in relation.parts()
            if isinstance(one, Thresholded) and not one.cutoff.pinned
        )
        return all(
            any(is_apt(cut, one) for cut in self.lexicon.cuts_of(one.number.name)) for one in own
        )

    def _rich_relations(self, depth: int) -> list[Bank]:
        if not self._affords_triples:
            return []
        described, links = self.lexicon.described, self._links
        listed = [
            one
            for fact in self.lexicon.literals
            if isinstance(fact, Fact) and fact.arity == 2
            if isinstance(described.get(fact.predicate), Listed)
            for one in (fact, converse(fact))
        ][: tuning.MOST_ORDERS]
        steps = [
            pattern_of(3, (one, (0, 2)), (other, (2, 1))) for one in listed for other in listed
        ]
        steps += [pattern_of(3, (one, order)) for one in self._triples for order in _ORDERS]
        chains = self.make.evaluated(2, [Exists(one, 2) for one in steps])
        banks = [chains, self._closures(links)]
        if depth > 1:
            kinds = self._simple_kinds.take(slice(1, None)).columns()
            through = self.make.evaluated(
                2, [Exists(pattern_of(2, (kind, (1,))), 2) for kind in kinds]
            )
            narrowed = self.make.conjunctions(
                links, Bank.join(self.pairs, [self._likenesses, through])
            )
            banks += [self._closures(self.make.distinct(2, [chains, narrowed], links))]
            banks += [self.make.with_variants(2, self._extremes(2, kinds))]
        return banks

    def _closures(self, relations: Bank) -> Bank:
        relations = self.make.affordable(relations, self.pairs * self.facts.objects.longest * 12)
        sets = to_sets(self.facts.pairs.closure(relations.words), len(relations))
        closures = relations.derived(self.pairs, sets, tuning.OPERATOR, _closure)
        return self.make.distinct(2, [closures], known=relations)

    @cached_property
    def _triples(self) -> list[Column]:
        return self.literals(3)[: tuning.RUNGS]

    @cached_property
    def _affords_triples(self) -> bool:
        return (self.facts.objects.lengths.astype(float) ** 3).sum() <= tuning.DERIVING_CELLS

    # What an object's partners are like.

    @cached_property
    def _kinds(self) -> Bank:
        """Anything, and then the conjunctions of up to three literals with one cutoff at most."""
        level = kinds = self.basic[1]
        simple = self._simple_kinds.take(slice(1, None))
        for _ in range(2):
            longer = self.make.conjunctions(simple, level.take(slice(tuning.MOST_KINDS)))
            level = self.make.distinct(1, [longer], known=kinds)
            kinds = self.make.distinct(1, [kinds, level])
        return Bank.join(self.objects, [self._simple_kinds.take(slice(1)), kinds])

    @cached_property
    def _simple_kinds(self) -> Bank:
        simple = self.make.affirmed(self.basic[1].take(~self.basic[1].graded))
        return Bank.join(
            self.objects,
            [self.make.evaluated(1, [ANYTHING]), simple.take(slice(tuning.SIMPLE_KINDS))],
        )

    @cached_property
    def _likenesses(self) -> Bank:
        """The cheapest relations, which compare attributes."""
        relations = self.make.affirmed(self.basic[2].take(~self.basic[2].graded))
        return relations.take(np.flatnonzero(relations.costs < tuning.BOXES)[: tuning.MOST_ORDERS])

    def _about_partners(self, depth: int, rich_relations: list[Bank]) -> list[Bank]:
        simple, anything = self._simple_kinds, self._simple_kinds.take(slice(1))
        affirmed = self.make.affirmed(self._with_orders)
        ungraded = affirmed.take(~affirmed.graded)
        # Only these are counted, or go with a narrower kind of partner or a second relation.
        common = self.make.distinct(2, [ungraded, self._links, *rich_relations])
        common = self.make.affordable(common, 4 * self.pairs * len(simple))
        further = self._likenesses if depth == 1 else ungraded.take(slice(tuning.SIMPLE_KINDS))
        double = self.make.distinct(2, [self.make.conjunctions(further, common)], known=common)
        double = double.take(slice(depth * tuning.DOUBLE_RELATIONS))
        kinds = self._kinds.take(~self._kinds.graded).take(slice(tuning.PARTNER_KINDS))
        helpers = [self.make.having(common, kinds), self.make.having(double, simple)]
        extremes = self.make.affirmed(self._with_extremes.take(slice(len(self.basic[1]), None)))
        helpers += [self.make.having(common, extremes.take(slice(tuning.MOST_ORDERS)))]
        helpers += [self.make.having(affirmed, simple)]
        if depth > 1:
            nested = self.make.distinct(1, [self._with_extremes, helpers[0]], known=kinds)
            helpers += [
                self.make.having(common.take(slice(64)), nested.take(slice(tuning.NESTED_KINDS)))
            ]
        helpers += [self.make.evaluated(1, self._extremes(1, simple.columns()[1:]))]
        helpers += [self.make.evaluated(1, self._between(simple.columns()))]
        if self.limits.counting:
            counts = self.make.partner_counts(common, simple)
            helpers += bounded(self.make.partner_counts(common, anything), tuning.PARTNER_COUNTS)
            helpers += bounded(counts, tuning.PARTNER_COUNTS - 2, parity=depth > 1)
            doubly = self.make.partner_counts(double, anything)
            helpers += bounded(doubly, 2 * depth, parity=depth > 1)
            helpers += compared(counts, tuning.COMPARED_COUNTS * depth // 3)
            helpers += [highest(counts, self.facts.objects)] if counts.whole else []
        every = self.make.distinct(
            1, helpers, most=min(tuning.EFFORTS[depth].breadth, tuning.BANK_BITS // self.objects)
        )
        possible = np.ones(self.objects, dtype=bool)
        return [every, every.negations(possible)] if self.limits.negation else [every]

    def _between(self, kinds: list[Column]) -> list[Column]:
        return [
            Exists(pattern_of(3, (triple, (0, 1, 2)), (kind, (1,)), (kind, (2,))), 1)
            for triple in self._triples[::2]
            for kind in kinds
        ]

    # Counts in a scene.

    @cached_property
    def _with_a_neighbour(self) -> Bank:
        """Having a neighbour of some kind, or one that is alike: the helpers that people count."""
        if not self.pairs:
            return self.basic[1].take(slice(0))
        links, simple = self._links, self._simple_kinds
        alike = self.make.distinct(2, [self.make.conjunctions(self._likenesses, links)], links)
        helpers = [self.make.having(links, simple), self.make.having(alike, simple.take(slice(1)))]
        return self.make.distinct(1, helpers, self.basic[1], tuning.COUNTED_KINDS[-1])

    def _counted_kinds(self, depth: int, helpers: list[Bank]) -> Bank:
        most = tuning.COUNTED_KINDS[depth]
        kinds = self._kinds.take(slice(most if helpers else 3 * most))
        if helpers:
            cheapest = self.make.distinct(1, helpers, most=2 * most).take(slice(most))
            narrowed = self.make.conjunctions(self._simple_kinds, cheapest.take(slice(most // 4)))
            derived = self.make.distinct(1, [narrowed, cheapest], kinds).take(slice(2 * most))
            derived = self.make.distinct(1, [derived, self._with_a_neighbour], kinds)
            kinds = Bank.join(self.objects, [kinds, derived])
        return kinds.take(slice(self._most_counted))

    @property
    def _most_counted(self) -> int:
        return tuning.MOST_COUNT_TESTS // self.facts.objects.longest

    def _about_scenes(self, depth: int, helpers: list[Bank]) -> list[Bank]:
        if not (self.limits.counting and self.objects):
            return []
        counted = [self._objects_of(self._counted_kinds(depth, helpers))]
        if self.pairs and self._affords_triples:
            counted[0] = Bank.join(self.objects, [counted[0], self._groups_counted(depth)])
            counted += [self._groups_by_kind] if depth else []
        majorities = [self._majorities()] if depth and self.limits.negation else []
        return [test for one in counted for test in self._tests_of_counts(one, depth)] + majorities

    def _objects_of(self, kinds: Bank) -> Bank:
        return kinds.derived(self.objects, kinds.sets, tuning.VARIABLE, _members)

    def _groups_counted(self, depth: int) -> Bank:
        """For each relation, one member of each group that it joins."""
        links = self._links if depth else self._likenesses
        if depth > 1:
            links = self.make.distinct(2, [links, self.make.conjunctions(self._likenesses, links)])
        if depth:
            links = self.make.distinct(2, [links, self.grouping.groups])
        links = self.make.affordable(links, self.pairs * self.facts.objects.longest * 12)
        leaders = to_sets(self.facts.pairs.group_leaders(links.words), len(links))
        return links.derived(self.objects, leaders, tuning.OPERATOR, Groups)

    @cached_property
    def _groups_by_kind(self) -> Bank:
        held = self.make.affirmed(self._member_kinds).take(slice(tuning.PARTNER_KINDS))
        leading = self.make.distinct(1, self.grouping.leading(held, self._likenesses))
        return self._objects_of(leading.take(slice(self._most_counted // 4)))

    def _tests_of_counts(self, members: Bank, depth: int) -> list[Bank]:
        if not len(members):
            return []
        runs = self.facts.objects
        words = runs.levels(members.words, runs.longest + 1)
        levels = np.array([to_sets(one, len(members)) for one in words])
        counts = Counts(members.derived(self.scenes, levels[0], 0, lambda count: count), levels)
        most_compared = tuning.COMPARED_COUNTS * (2 if depth > 1 else 1)
        return [*bounded(counts, runs.longest), *compared(counts, most_compared)]

    def _majorities(self) -> Bank:
        """That most objects of a kind have a trait."""
        runs, kinds = self.facts.objects, self._simple_kinds
        traits = Bank.join(self.objects, [self.basic[1], self._with_a_neighbour])
        traits = self.make.affordable(traits, 4 * self.objects * runs.longest * len(kinds))
        words = [
            operators.exceeds(
                runs.levels(traits.words & plain(members), runs.longest),
                runs.levels(~traits.words & plain(members), runs.longest),
            )
            for members in unpack(kinds.sets.T, self.objects)
        ]
        sets, cost = by_kind(np.array(words), len(traits)), tuning.VARIABLE + tuning.COUNT
        return kinds.paired(traits, self.scenes, sets, cost + 2 * tuning.REPEAT, _majority)


_ORDERS = ((0, 1, 2), (2, 0, 1))


def _closure(relation: Column) -> Column:
    match relation:
        case Exists(Pattern(2, (Applied(forward, (1, 0)),))):
            return converse(Closure(forward))
    return Closure(relation)


def _members(kind: Column) -> HowMany:
    return HowMany(pattern_of(1, (kind, (0,))))


def _majority(kind: Column, trait: Column) -> Exceeds:
    return Exceeds(_members(both(kind, trait)), _members(both(kind, negated(trait))))

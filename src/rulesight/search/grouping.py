"""The columns about groups: which the scenes give cause to try, and what a group may hold."""

from functools import cached_property, partial

import numpy as np

from rulesight.search import tuning
from rulesight.search.bank import Bank
from rulesight.search.columns import (
    ANYTHING,
    LEADING_ORDERS,
    Column,
    Fact,
    Holds,
    InEveryGroup,
    Leads,
    Thresholded,
)
from rulesight.search.counts import bounded, highest
from rulesight.search.ladders import at_each_rung
from rulesight.search.making import BankMaker
from rulesight.valuation.groups.catalogue import Survey
from rulesight.valuation.groups.figure import Figure, figure_of


class Grouping:
    def __init__(self, make: BankMaker) -> None:
        self.make, self.facts, self.lexicon = make, make.facts, make.lexicon
        self._shown: dict[Survey, bool] = {}

    @cached_property
    def literals(self) -> list[Bank]:
        """For arities 0, 1 and 2: the predicates that look at whole figures."""
        columns = [
            column
            for one in self._offered
            if self.lexicon.is_surveyed(one) and (one.arity < 2 or self.make.pairs)
            for column in at_each_rung(one, self.facts.rungs)
        ]
        return [
            self.make.with_variants(arity, [one for one in columns if one.arity == arity])
            for arity in range(3)
        ]

    @cached_property
    def groups(self) -> Bank:
        """The relations that say "in the same group"."""
        columns: list[Column] = []
        for one in filter(self.lexicon.group_of, self._offered if self.make.pairs else ()):
            if isinstance(one, Thresholded) and not self.lexicon.is_surveyed(one):
                columns.append(self._at_start(one))
            else:
                columns += at_each_rung(one, self.facts.rungs)
        groups = self.make.distinct(2, [self.make.evaluated(2, columns)])
        return groups.take(groups.sizes < tuning.WHOLE * (self.make.pairs - self.make.objects))

    def about_members(self, kinds: Bank, simple: Bank, likenesses: Bank) -> list[Bank]:
        """What an object's group holds, how large it is, and in what its members agree.

        ``kinds`` and the ``simple`` ones are about one object; ``likenesses`` compare two.
        """
        if not len(self.groups):
            return []
        spatial = self._spatial(likenesses)
        banks = [*self._holding(self.groups, simple), *self._holding(spatial, kinds)]
        banks += [self._holds(spatial, self._arrangements(simple, likenesses), every=False)]
        if self.lexicon.limits.negation:
            shared: list[Column] = [
                InEveryGroup(group, likeness)
                for group in spatial.columns()
                for likeness in likenesses.columns()
                if self.lexicon.group_of(likeness)
            ]
            banks += [self._mixed(spatial, likenesses), self.make.evaluated(1, shared)]
        return banks + self._sized(spatial)

    def leading(self, held: Bank, likenesses: Bank) -> list[Bank]:
        """The first members of the groups of each kind, by which such groups are counted.

        Their kinds are what they hold of ``held``, their sizes, and whether their members agree.
        """
        orders = {one.predicate for one in self.lexicon.orders()}
        if not (self.lexicon.limits.negation and orders >= {*LEADING_ORDERS} and len(self.groups)):
            return []
        make, spatial, banks = self.make, self._spatial(likenesses), []
        for index in range(min(len(spatial), tuning.COUNTED_GROUPINGS)):
            group = spatial.take(slice(index, index + 1))
            plain = self._mixed(group, likenesses).negations(np.ones(make.objects, bool))
            kinds = make.distinct(1, [*self._holding(group, held), plain, *self._sized(group)])
            banks.append(make.conjunctions(make.evaluated(1, [Leads(group.build(0))]), kinds))
        return banks

    def _spatial(self, likenesses: Bank) -> Bank:
        return self.groups.take(~np.isin(self.groups.hashes, likenesses.hashes))

    def _mixed(self, groups: Bank, likenesses: Bank) -> Bank:
        """That another member differs from the object."""
        unlike = self.make.conjunctions(groups, self._differences(likenesses))
        return self.make.having(unlike, self._anything)

    def _sized(self, groups: Bank) -> list[Bank]:
        if not (self.lexicon.limits.counting and len(groups)):
            return []
        sizes = self.make.partner_counts(groups, self._anything)
        largest = [highest(sizes, self.facts.objects)] if sizes.whole else []
        return bounded(sizes, min(tuning.GROUP_SIZES, len(sizes.levels) - 1)) + largest

    @cached_property
    def _anything(self) -> Bank:
        return self.make.evaluated(1, [ANYTHING])

    def _holding(self, groups: Bank, kinds: Bank) -> list[Bank]:
        """That some member is of a kind, and that every one is."""
        ways = (False, True) if self.lexicon.limits.negation else (False,)
        return [self._holds(groups, kinds, every) for every in ways]

    def _holds(self, groups: Bank, kinds: Bank, every: bool) -> Bank:
        if not (len(groups) and len(kinds)):
            return kinds.take(slice(0))
        sought = kinds.negations(np.ones(kinds.items, bool)) if every else kinds
        partners = self.make.having(groups, sought).sets.reshape(len(kinds.sets), len(kinds), -1)
        sets = kinds.sets[..., None] & ~partners if every else kinds.sets[..., None] | partners
        groups = groups.take(slice(sets.shape[2]))
        return kinds.paired(groups, kinds.items, sets, tuning.MEMBER, partial(Holds, every=every))

    def _differences(self, likenesses: Bank) -> Bank:
        """Members may differ in an attribute, in size, or in their row or column."""
        alike = self._at_their_starts("same_size", "same_row", "same_column")
        possible = self.facts.pairs.apart != 0
        return Bank.join(self.make.pairs, [likenesses, alike.negations(possible)])

    def _arrangements(self, simple: Bank, likenesses: Bank) -> Bank:
        """An object of one kind that stands against one of another, perhaps alike in something."""
        make = self.make
        against = self._at_their_starts("on_top_of", "directly_left_of")
        if not len(against):
            return simple.take(slice(0))
        alike = Bank.join(make.pairs, [likenesses, self._at_their_starts("same_size")])
        against = make.distinct(2, [against, make.conjunctions(against, alike)])
        partners = make.having(against, Bank.join(make.objects, [self._anything, simple]))
        every = make.distinct(1, [partners, make.conjunctions(simple, partners)])
        return every.take(slice(tuning.ARRANGEMENTS))

    def _at_their_starts(self, *predicates: str) -> Bank:
        columns: list[Column] = [
            self._at_start(one)
            for one in self._offered
            if isinstance(one, Thresholded)
            if any(cut.name in predicates for cut in self.lexicon.cuts_of(one.number.name))
        ]
        return self.make.evaluated(2, columns)

    def _at_start(self, column: Thresholded) -> Thresholded:
        cuts = self.lexicon.cuts_of(column.number.name)
        start = None if column.cutoff.pinned else cuts[0].start
        return column if start is None else column.moved({column.cutoff: start})

    @cached_property
    def _offered(self) -> list[Fact | Thresholded]:
        offered = (*self.lexicon.literals, *self.lexicon.comparisons())
        return [one for one in offered if isinstance(one, Fact) or self._has_cause(one)]

    def _has_cause(self, column: Thresholded) -> bool:
        if column.number.confidence:
            return False
        quantity = self.lexicon.quantities[column.number.name]
        if quantity.shown is None or (self.lexicon.has_modes and quantity.survey):
            return column.below
        if quantity.shown not in self._shown:
            self._shown[quantity.shown] = self._is_common(quantity.shown)
        return self._shown[quantity.shown] and (column.below or quantity.survey is not None)

    def _is_common(self, shown: Survey) -> bool:
        """Whether enough of the figures show it. The first few mostly settle that."""
        needed, seen = max(tuning.SHOWING_SHARE * len(self.figures), 2), 0
        for looked, figure in enumerate(self.figures):
            if seen >= needed or self.make.clock.over:
                break
            if looked >= len(self.figures) / 2 and 3 * seen < needed:
                break
            seen += shown(figure)
        return seen >= needed

    @cached_property
    def figures(self) -> list[Figure]:
        """Those that decide which groupings are tried."""
        scenes = self.facts.scenes
        if self.facts.objects.longest > tuning.MOST_GROUPED:
            return []
        chosen = np.random.default_rng(0).permutation(len(scenes))[: tuning.SHOWING_SAMPLE]
        figures = (figure_of(scenes[[index]].vectors)[0] for index in chosen.tolist())
        return [one for one in figures if len(one.points)]

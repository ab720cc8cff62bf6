"""Packs every literal on an object, or on a pair, into bits, to try them all at once."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulesight.search.bits import words_of
from rulesight.search.facts import Facts
from rulesight.search.patterns import Feature, Thresholds, Use
from rulesight.search.vocabulary import VARIABLE


class Column(NamedTuple):
    feature: Feature
    swapped: bool
    thresholds: Thresholds

    def use(self, variables: tuple[int, ...]) -> Use:
        return Use(self.feature, variables[::-1] if self.swapped else variables)


def rungs(facts: Facts, feature: Feature) -> list[Thresholds]:
    """The thresholds at which to try a feature."""
    if feature.predicate not in facts.ladders:
        return [()]
    return [((feature.predicate, float(rung)),) for rung in facts.ladders[feature.predicate]]


class Columns:
    """The literals of one arity: ``words`` has a bit for each, on every object or pair.

    Negations of graded relations would double the work, so they come only when ``thorough``.
    """

    def __init__(self, facts: Facts, arity: int, thorough: bool) -> None:
        possible = facts.distinct if arity == 2 else np.ones(len(facts.owner), dtype=bool)
        features = sorted(facts.features(arity), key=facts.vocabulary.feature_cost)
        functions = facts.vocabulary.grounding.functions
        features += [
            ~feature
            for feature in filter(facts.vocabulary.negatable, features)
            if thorough or not getattr(functions.get(feature.predicate), "geometric", False)
        ]
        self.columns: list[Column] = []
        truths, seen = [], {np.packbits(one).tobytes() for one in (possible, possible & False)}
        for feature in features:
            both_ways = arity == 2 and feature._replace(negated=False) not in facts.symmetric
            for thresholds in rungs(facts, feature):
                forward = facts.truths(feature, dict(thresholds)) & possible
                for swapped in (False, True)[: 1 + both_ways]:
                    column = forward[facts.mirror] if swapped else forward
                    if (key := np.packbits(column).tobytes()) not in seen:
                        seen.add(key)
                        truths.append(column)
                        self.columns.append(Column(feature, swapped, thresholds))
        self.words = words_of(truths, len(possible))
        self.density = [np.count_nonzero(one) / np.count_nonzero(possible) for one in truths]


@dataclass(frozen=True)
class Menu:
    """The literals that can refine a pattern of ``size`` variables, adding up to ``new`` more."""

    facts: Facts
    by_arity: dict[int, Columns]
    size: int
    new: int

    @cached_property
    def groups(self) -> list[list[tuple[int, ...]]]:
        """The variables that a literal can take, by how many of them are new."""
        old, size = range(self.size), self.size
        groups: list[list[tuple[int, ...]]] = [
            [*((v,) for v in old), *itertools.combinations(old, 2)],
            [(size,), *((v, size) for v in old)],
            [(size, size + 1)],
        ]
        return groups[: self.new + 1]

    @cached_property
    def entries(self) -> list[tuple[Column, tuple[int, ...], int, float]]:
        """Each literal's column and variables, its bit among all groups, and its density."""
        entries, start = [], 0
        for variables in itertools.chain(*self.groups):
            packed = self.by_arity[len(variables)]
            for bit, column in enumerate(packed.columns):
                entries.append((column, variables, start + bit, float(packed.density[bit])))
            start += 64 * len(packed.words)
        return entries

    @cached_property
    def bits(self) -> np.ndarray:
        return np.array([entry[2] for entry in self.entries], dtype=np.intp)

    @cached_property
    def added(self) -> np.ndarray:
        return np.array([max(max(entry[1]) + 1 - self.size, 0) for entry in self.entries])

    @cached_property
    def costs(self) -> np.ndarray:
        costs = [self.facts.vocabulary.feature_cost(entry[0].feature) for entry in self.entries]
        return np.array(costs) + VARIABLE * self.added

    @cached_property
    def negated(self) -> np.ndarray:
        return np.array([entry[0].feature.negated for entry in self.entries])

    @cached_property
    def graded(self) -> np.ndarray:
        return np.array([bool(entry[0].thresholds) for entry in self.entries])

    @cached_property
    def log_growth(self) -> np.ndarray:
        """An estimate of how each literal changes the number of bindings."""
        free = max(self.facts.counts.mean() - self.size, 1)
        return np.log2([entry[3] for entry in self.entries]) + self.added * np.log2(free)

    @cached_property
    def rungs(self) -> dict[str, np.ndarray]:
        """For each graded predicate, the threshold of each literal, or NaN for other literals."""
        rungs = {name: np.full(len(self.entries), np.nan) for name in self.facts.ladders}
        for i, entry in enumerate(self.entries):
            for name, threshold in entry[0].thresholds:
                rungs[name][i] = threshold
        return rungs

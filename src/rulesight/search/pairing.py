"""The best programs of two short tests, neither of which need tell anything alone."""

import heapq
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from rulesight.search import tuning
from rulesight.search.bits import unpack
from rulesight.search.columns import Pattern
from rulesight.search.expansion import Candidates, Expander
from rulesight.search.hypotheses import Hypothesis, Test
from rulesight.search.scoring import Scorer


class Pairing:
    """The shortest tests do not depend on the labels, so all targets share them."""

    def __init__(self, expander: Expander) -> None:
        self._expander = expander

    @cached_property
    def _tests(self) -> tuple[list[Test], np.ndarray, np.ndarray]:
        return _short_tests(self._expander, tuning.EFFORTS[1])

    def best(self, scorer: Scorer) -> list[Hypothesis]:
        return _best_pairs(*self._tests, scorer)


def _best_pairs(
    tests: list[Test], passed: np.ndarray, costs: np.ndarray, scorer: Scorer
) -> list[Hypothesis]:
    """Scores every "and" and every "or" of the tests, in two matrix products."""
    if not tests:
        return []
    sides = [passed[:, side].astype(np.float32) for side in (scorer.positive, scorer.negative)]
    both = [(side @ side.T).astype(np.intp) for side in sides]
    either = [one.diagonal()[:, None] + one.diagonal() - one for one in both]
    prices = scorer.price * (costs[:, None] + costs)
    programs = []
    for (hits, false_alarms), joined_by_and in ((both, True), (either, False)):
        scores = np.triu(scorer.table[hits, false_alarms] + prices, 1).ravel()
        scores[scores == 0] = np.inf
        most = min(tuning.PAIR_OFFERS, len(scores) - 1)
        for index in np.sort(np.argpartition(scores, most)[:most]).tolist():
            pair = [tests[one] for one in divmod(index, len(tests))]
            programs.append(Hypothesis.of([pair] if joined_by_and else [[one] for one in pair]))
    return programs


def short_patterns(expander: Expander, effort: tuning.Effort, roots: int) -> list[Candidates]:
    """Those of one literal, and the refinements of the cheapest ``roots`` among them."""
    root = Pattern(expander.sample.arity)
    if expander.identity(root) is None:
        return []
    first = expander.refinements(root, effort, exactly=True)
    refinable = np.flatnonzero(np.isfinite(first.burdens))
    shortest = refinable[np.argsort(first.costs[refinable], kind="stable")[:roots]]
    patterns = [one for one in map(first.build, shortest.tolist()) if expander.identity(one)]
    return [first, *(expander.refinements(one, effort, exactly=True) for one in patterns)]


def _short_tests(
    expander: Expander, effort: tuning.Effort
) -> tuple[list[Test], np.ndarray, np.ndarray]:
    """The cheapest different tests of one or two literals, with the examples that pass them, and
    their costs."""
    if not (levels := short_patterns(expander, effort, tuning.PAIRED_ROOTS)):
        return [], np.zeros((0, 0), bool), np.zeros(0)
    ranked = heapq.merge(*(_by_cost(level, number) for number, level in enumerate(levels)))
    cheapest: dict[bytes, tuple[float, Candidates, int]] = {}
    for cost, number, index in ranked:
        level = levels[number]
        cheapest.setdefault(level.covers[:, index].tobytes(), (cost, level, index))
        if len(cheapest) == tuning.PAIRED_TESTS:
            break
    kept = [one for one in cheapest.values() if expander.lexicon.allows(one[1].build(one[2]))]
    signs = (False, True) if expander.lexicon.limits.negation else (False,)
    covers = [unpack(level.covers[:, index], len(expander.sample)) for _, level, index in kept]
    return (
        [Test(level.build(index), absent) for absent in signs for _, level, index in kept],
        np.array([cover ^ absent for absent in signs for cover in covers]),
        np.array([cost + tuning.NEGATION * absent for absent in signs for cost, *_ in kept]),
    )


def _by_cost(level: Candidates, number: int) -> Iterator[tuple[float, int, int]]:
    for index in np.argsort(level.costs, kind="stable")[: tuning.PAIRED_TESTS].tolist():
        yield level.costs.item(index), number, index

"""Exact verdicts of hypotheses, and the sweep that finds their best thresholds."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from rulesight.search.facts import Facts
from rulesight.search.patterns import Hypothesis, Test, Thresholds
from rulesight.search.scoring import Scorer
from rulesight.search.tables import TooManyBindings, cover, covers_along

REACH = 3  # rungs on each side that a sweep looks at


class Evaluator:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._covers: dict[tuple[Test, Thresholds], np.ndarray] = {}
        self._sweeps: dict[tuple[Test, Thresholds, str, float, float], np.ndarray] = {}

    def cover(self, test: Test, thresholds: Thresholds) -> np.ndarray:
        key = (test, _used(test, thresholds))
        if key not in self._covers:
            self._covers[key] = cover(self.facts, test, dict(thresholds))
        return self._covers[key]

    def passing(self, tests: Iterable[Test], thresholds: Thresholds) -> np.ndarray:
        passed = np.ones(self.facts.size, dtype=bool)
        for test in tests:
            passed &= self.cover(test, thresholds)
        return passed

    def verdicts(self, hypothesis: Hypothesis) -> np.ndarray:
        verdicts = np.zeros(self.facts.size, dtype=bool)
        for rule in hypothesis.rules:
            verdicts |= self.passing(rule, hypothesis.thresholds)
        return verdicts

    def tuned(self, hypothesis: Hypothesis, scorer: Scorer) -> Hypothesis:
        """With each threshold in the middle of its best range."""
        for name, _ in hypothesis.thresholds * min(len(hypothesis.thresholds), 2):
            if name not in self.facts.fixed:
                with suppress(TooManyBindings):
                    low, high = self.best_range(hypothesis, name, scorer)
                    hypothesis = hypothesis.at(((name, (low + high) / 2),))
        return hypothesis

    def best_range(self, hypothesis: Hypothesis, name: str, scorer: Scorer) -> tuple[float, float]:
        """The widest range of one predicate's threshold over which the labels fit best."""
        ladder = self.facts.ladders[name]
        step = np.diff(ladder) if len(ladder) > 1 else np.array([abs(ladder[0]) or 1])
        ladder = np.concatenate([[ladder[0] - 2 * step[0]], ladder, [ladder[-1] + 2 * step[-1]]])
        rung = int(abs(ladder - dict(hypothesis.thresholds)[name]).argmin())
        ends = max(rung - REACH, 0), min(rung + REACH, len(ladder) - 1)
        grid = np.interp(np.linspace(*ends, 64), np.arange(len(ladder)), ladder)
        for _ in range(2):
            bits = scorer.bits(*scorer.tally(self._along(hypothesis, name, grid)))
            edges = np.flatnonzero(np.diff(bits <= bits.min() + 1e-9, prepend=False, append=False))
            runs = zip(edges[::2], edges[1::2] - 1, strict=True)
            first, last = max(runs, key=lambda run: grid[run[1]] - grid[run[0]])
            best = float(grid[first]), float(grid[last])
            if last - first > 8:
                break
            grid = np.linspace(grid[max(first - 2, 0)], grid[min(last + 2, 63)], 64)
        return best

    def _along(self, hypothesis: Hypothesis, name: str, grid: np.ndarray) -> np.ndarray:
        def along(test: Test) -> np.ndarray:
            if name not in test.pattern.predicates:
                return self.cover(test, hypothesis.thresholds)[:, None]
            others = tuple(one for one in _used(test, hypothesis.thresholds) if one[0] != name)
            key = (test, others, name, grid[0], grid[-1])
            if key not in self._sweeps:
                self._sweeps[key] = covers_along(self.facts, test, dict(others), name, grid)
            return self._sweeps[key]

        verdicts = np.zeros((self.facts.size, 64), dtype=bool)
        for rule in hypothesis.rules:
            verdicts |= _all(along, rule)
        return verdicts


def _all(truth: Callable[[Test], np.ndarray], tests: tuple[Test, ...]) -> np.ndarray:
    passed = truth(tests[0])
    for test in tests[1:]:
        passed = passed & truth(test)
    return passed


def _used(test: Test, thresholds: Thresholds) -> Thresholds:
    return tuple(one for one in thresholds if one[0] in test.pattern.predicates)

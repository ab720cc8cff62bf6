"""The labelled examples that a search looks at."""

from __future__ import annotations

from functools import partial

import numpy as np

from rulesight.scenes.subjects import Subjects
from rulesight.search.bits import unpack
from rulesight.search.budget import Cache
from rulesight.search.columns import Cutoff
from rulesight.search.evaluation import Evaluation, Sweep
from rulesight.search.facts import Facts
from rulesight.search.hypotheses import Hypothesis, Test
from rulesight.search.tables import Table


class Sample:
    """``subjects`` are the examples, in the order in which labels and verdicts stand."""

    def __init__(self, facts: Facts, subjects: Subjects | None = None) -> None:
        self.facts, self.evaluation = facts, Evaluation(facts)
        self.root, self.arity = Table.of_scenes(facts), 0
        if subjects is not None and len(subjects.objects):
            objects = subjects.objects + facts.objects.starts[subjects.scene]
            every, self.arity = np.arange(len(subjects.scene)), len(objects)
            self.root = Table(facts, every, subjects.scene, dict(enumerate(objects)))
        self._items = self.root.places(tuple(range(self.arity)))
        self._passing: Cache[Test, np.ndarray] = Cache(lambda truths: truths.nbytes)
        self._swept: Cache[object, np.ndarray] = Cache(lambda words: words.nbytes)

    def __len__(self) -> int:
        return len(self.root)

    def passing(self, tests: tuple[Test, ...]) -> np.ndarray:
        passed = np.ones(len(self), dtype=bool)
        for test in tests:
            passed &= self._passing.get(test, partial(self._on, self.evaluation, test)) != 0
        return passed

    def verdicts(self, hypothesis: Hypothesis) -> np.ndarray:
        verdicts = np.zeros(len(self), dtype=bool)
        for rule in hypothesis.rules:
            verdicts |= self.passing(rule)
        return verdicts

    def verdicts_along(
        self, hypothesis: Hypothesis, cutoff: Cutoff, grid: np.ndarray
    ) -> np.ndarray:
        """(examples, grid): the verdicts with one cutoff at each of up to 64 rising values."""
        sweep, verdicts = Sweep(self.evaluation, cutoff, grid), np.zeros(len(self), np.int64)

        def words(test: Test) -> np.ndarray:
            if cutoff not in test.cutoffs:
                return -self.passing((test,)).view(np.int8)
            key = test.moved({cutoff: np.inf}), cutoff.name, grid[0], grid[-1]
            return self._swept.get(key, lambda: self._on(sweep, test))

        for rule in hypothesis.rules:
            passed = np.int64(-1)
            for test in rule:
                passed = passed & words(test)
            verdicts |= passed
        return unpack(verdicts[:, None], len(grid))

    def _on(self, evaluation: Evaluation, test: Test) -> np.ndarray:
        return evaluation.test(test, self.arity).take(self._items)

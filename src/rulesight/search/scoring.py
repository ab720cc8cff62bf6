"""Description length: the bits to write a program down, and then the labels given its verdicts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rulesight.search.bits import count_within, pack

FIRST_ERROR = 2.0


@dataclass(frozen=True)
class Scorer:
    """Scores verdicts on the scenes that ``positive`` or ``negative`` marks.

    With ``noise``, false positives are charged as if they were that rare, which favours pure
    clauses: the ones that a program of several clauses is made of.
    """

    positive: np.ndarray
    negative: np.ndarray
    noise: float | None = None

    @cached_property
    def totals(self) -> tuple[int, int]:
        return int(self.positive.sum()), int(self.negative.sum())

    @cached_property
    def _log_factorial(self) -> np.ndarray:
        return np.cumsum(np.log2(np.maximum(np.arange(sum(self.totals) + 1), 1)))

    @cached_property
    def _error_bits(self) -> np.ndarray:
        errors = np.arange(sum(self.totals) + 1)
        return FIRST_ERROR * (errors > 0) + np.log2(errors + 1) - self._log_factorial

    @cached_property
    def baseline(self) -> float:
        """The bits that the labels take with no program."""
        return float(self._group(self.totals[1], self.totals[0]))

    @cached_property
    def price(self) -> float:
        """What a bit of program costs. A handful of labels cannot afford even a true rule,
        and among many there are more accidents to resist."""
        return min(self.baseline / 40, 1.05 + self.baseline / 700, 1.6)

    def assuming(self, noise: float | None) -> Scorer:
        return replace(self, noise=noise)

    def _group(self, right: Any, wrong: Any) -> Any:
        factorial = self._log_factorial
        return factorial[right + wrong] - factorial[right] + self._error_bits[wrong]

    def bits(self, hits: Any, false_alarms: Any) -> Any:
        """The labels' bits, given how many positives and negatives are covered."""
        positives, negatives = self.totals
        rest = self._group(negatives - false_alarms, positives - hits)
        if self.noise is None:
            covered = self._group(hits, false_alarms)
        else:
            covered = -hits * np.log2(1 - self.noise) - false_alarms * np.log2(self.noise)
        informative = hits * negatives > false_alarms * positives
        return np.where(informative, covered + rest, self.baseline)

    def tally(self, verdicts: np.ndarray) -> tuple[Any, Any]:
        """Covered positives and negatives, for (scenes,) or (scenes, n) verdicts."""
        return verdicts[self.positive].sum(0), verdicts[self.negative].sum(0)

    def errors(self, verdicts: np.ndarray) -> Any:
        hits, false_alarms = self.tally(verdicts)
        return self.totals[0] - hits + false_alarms

    def score(self, verdicts: np.ndarray, cost: float) -> float:
        return float(self.bits(*self.tally(verdicts))) + self.price * cost


class Slot:
    """A place for one test in a program whose other tests are given.

    ``covered`` scenes are true by another clause, and only ``reached`` ones pass the other tests
    of this clause. ``cost`` is that of the rest of the program.
    """

    def __init__(self, scorer: Scorer, covered: np.ndarray, reached: np.ndarray, cost: float):
        self.scorer, self.cost = scorer, cost
        self.hits, self.false_alarms = scorer.tally(covered)
        undecided = reached & ~covered
        self.positives, self.negatives = scorer.tally(undecided)
        self._positive = pack(scorer.positive & undecided)
        self._negative = pack(scorer.negative & undecided)

    def tally(self, covers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The undecided positives and negatives in each of (words, n) packed covers."""
        return count_within(covers, self._positive), count_within(covers, self._negative)

    def score(self, p: Any, n: Any, cost: Any, absent: bool = False) -> np.ndarray:
        """The whole program's score with each test here, or with its absence."""
        if absent:
            p, n = self.positives - p, self.negatives - n
        bits = self.scorer.bits(self.hits + p, self.false_alarms + n)
        return bits + self.scorer.price * (self.cost + cost)


def information_gain(p: np.ndarray, n: Any, positives: int, negatives: int) -> np.ndarray:
    """In bits; negative where the cover is poorer in positives than the whole."""
    sizes = np.arange(positives + negatives + 1)
    table = (sizes * np.log2(np.maximum(sizes, 1))).astype(np.float32)

    def entropy(a: Any, b: Any) -> Any:
        return table[a + b] - table[a] - table[b]

    gain = entropy(positives, negatives) - entropy(p, n) - entropy(positives - p, negatives - n)
    return np.where(p * negatives >= n * positives, gain, -gain)

"""Description length: the bits to write a program down, and then the labels given its verdicts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rulesight.search import tuning
from rulesight.search.bits import count_within, pack


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores verdicts on the examples that ``positive`` or ``negative`` marks.

    False alarms may be charged as if they had a given, low rate. That favours pure rules, the ones
    that a program of several rules is made of. A low ``miss_rate`` favours a rule's single tests.
    """

    positive: np.ndarray
    negative: np.ndarray
    false_alarm_rate: float | None = None
    miss_rate: float | None = None

    @cached_property
    def totals(self) -> tuple[int, int]:
        return int(self.positive.sum()), int(self.negative.sum())

    @cached_property
    def _log_factorial(self) -> np.ndarray:
        return np.cumsum(np.log2(np.maximum(np.arange(sum(self.totals) + 1), 1)))

    @cached_property
    def _error_bits(self) -> np.ndarray:
        errors = np.arange(sum(self.totals) + 1)
        return tuning.FIRST_ERROR * (errors > 0) + np.log2(errors + 1) - self._log_factorial

    @cached_property
    def baseline(self) -> float:
        """The bits that the labels take with no program."""
        return float(self._group(max(self.totals), min(self.totals)))

    @cached_property
    def price(self) -> float:
        """What a bit of program costs."""
        rising = 1 + self.baseline / tuning.PRICE_DOUBLES_AT
        return min(self.baseline / tuning.FULL_PRICE_FROM, rising, tuning.HIGHEST_PRICE)

    @cached_property
    def demanding_purity(self) -> Scorer:
        return replace(self, false_alarm_rate=tuning.PURE)

    @cached_property
    def demanding_completeness(self) -> Scorer:
        return replace(self, miss_rate=tuning.PURE)

    def _group(self, right: Any, wrong: Any, rate: float | None = None) -> Any:
        if rate is not None:
            return -right * np.log2(1 - rate) - wrong * np.log2(rate)
        factorial = self._log_factorial
        return factorial[right + wrong] - factorial[right] + self._error_bits[wrong]

    def bits(self, hits: Any, false_alarms: Any) -> Any:
        """The labels' bits, given how many positives and negatives are covered."""
        positives, negatives = self.totals
        covered = self._group(hits, false_alarms, self.false_alarm_rate)
        rest = self._group(negatives - false_alarms, positives - hits, self.miss_rate)
        informative = hits * negatives > false_alarms * positives
        return np.where(informative, covered + rest, self.baseline)

    @cached_property
    def table(self) -> np.ndarray:
        """``bits`` for every number of hits and false alarms."""
        hits, false_alarms = np.ogrid[: self.totals[0] + 1, : self.totals[1] + 1]
        return self.bits(hits, false_alarms).astype(np.float32)

    def tally(self, verdicts: np.ndarray) -> tuple[Any, Any]:
        """Covered positives and negatives, for (examples,) or (examples, n) verdicts."""
        if verdicts.ndim == 1:
            return np.count_nonzero(verdicts & self.positive), np.count_nonzero(
                verdicts & self.negative
            )
        return verdicts[self.positive].sum(0), verdicts[self.negative].sum(0)

    def errors(self, verdicts: np.ndarray) -> Any:
        hits, false_alarms = self.tally(verdicts)
        return self.totals[0] - hits + false_alarms

    def score(self, verdicts: np.ndarray, cost: float) -> float:
        return float(self.table[self.tally(verdicts)]) + self.price * cost


class Slot:
    """A place for one test in a program whose other tests are given.

    ``covered`` examples are true by another rule, and only ``reached`` ones pass the other tests
    of this rule. ``cost`` is that of the rest of the program. What a test makes of the undecided
    examples is its *outcome*: an index into the slot's tables, for p positives and n negatives.
    """

    def __init__(self, scorer: Scorer, covered: np.ndarray, reached: np.ndarray, cost: float):
        self.scorer, self.cost = scorer, cost
        hits, false_alarms = scorer.tally(covered)
        undecided = reached & ~covered
        self.positives, self.negatives = scorer.tally(undecided)
        self._positive = pack(scorer.positive & undecided)
        self._negative = pack(scorer.negative & undecided)
        self.bits = scorer.table[hits:, false_alarms:][: self.positives + 1, : self.negatives + 1]
        self.bits = self.bits + np.float32(scorer.price * cost)

    def outcomes(self, covers: np.ndarray) -> np.ndarray:
        """For (words, n) sets of examples."""
        p = count_within(covers, self._positive).astype(np.int32)
        return p * (self.negatives + 1) + count_within(covers, self._negative)

    @cached_property
    def hopes(self) -> np.ndarray:
        """``bits`` for an outcome that tuning a cutoff has made a little better."""
        slack = round(tuning.RUNG_SLACK * (self.positives + self.negatives))
        p = np.minimum(np.arange(self.positives + 1) + slack, self.positives)
        return self.bits.take(p, 0).take(np.maximum(np.arange(self.negatives + 1) - slack, 0), 1)

    @cached_property
    def gains(self) -> np.ndarray:
        """The information in each outcome, in bits; negative where it is poor in positives."""
        positives, negatives = self.positives, self.negatives
        sizes = np.arange(positives + negatives + 1)
        table = (sizes * np.log2(np.maximum(sizes, 1))).astype(np.float32)
        entropy = sliding_window_view(table, negatives + 1) - table[: positives + 1, None]
        entropy -= table[: negatives + 1]
        gain = entropy[-1, -1] - entropy - entropy[::-1, ::-1]
        richer = sizes[: positives + 1, None] * negatives >= sizes[: negatives + 1] * positives
        return np.where(richer, gain, -gain)

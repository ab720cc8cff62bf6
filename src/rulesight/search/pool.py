"""Candidate tests with the scenes that each covers, ready to be scored in any slot."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rulesight.search.patterns import ABSENT, Test, Thresholds
from rulesight.search.scoring import Slot
from rulesight.search.vocabulary import NEGATION

LADDER_SLACK = 0.02  # the share of each label that a threshold between two rungs might win
HOPEFUL = 3


class Offer(NamedTuple):
    """A ``hopeful`` offer is scored as if its threshold had been tuned."""

    score: float
    test: Test
    thresholds: Thresholds
    hopeful: bool


class Tally(NamedTuple):
    """Some tests of a pool, and how many of a slot's positives and negatives each covers."""

    indexes: np.ndarray
    p: np.ndarray
    n: np.ndarray


class Pool:
    """Tests are added in blocks, and a test is only built when it is asked for."""

    def __init__(self, words: int) -> None:
        self._covers: np.ndarray = np.zeros((words, 256), dtype=np.uint64)
        self._numbers: np.ndarray = np.zeros((4, 256), dtype=np.float32)
        self._firsts: list[int] = []
        self._builders: list[Callable[[int], tuple[Test, Thresholds]]] = []
        self.size = 0

    def add(
        self,
        covers: np.ndarray,
        costs: np.ndarray | float,
        build: Callable[[int], tuple[Test, Thresholds]],
        log_bindings: np.ndarray | float = 0,
        negated: np.ndarray | bool = False,
        graded: np.ndarray | bool = False,
    ) -> None:
        """``covers`` is (words, n), and ``build`` gives the i-th of these n tests."""
        start, stop = self.size, self.size + covers.shape[1]
        if stop > self._covers.shape[1]:
            self._covers, self._numbers = (
                np.concatenate([held, np.empty((len(held), stop), held.dtype)], axis=1)
                for held in (self._covers, self._numbers)
            )
        self._covers[:, start:stop] = covers
        self._numbers[0, start:stop], self._numbers[1, start:stop] = costs, log_bindings
        self._numbers[2, start:stop], self._numbers[3, start:stop] = negated, graded
        self._firsts.append(start)
        self._builders.append(build)
        self.size = stop

    @property
    def covers(self) -> np.ndarray:
        return self._covers[:, : self.size]

    @property
    def costs(self) -> np.ndarray:
        return self._numbers[0, : self.size]

    @property
    def log_bindings(self) -> np.ndarray:
        return self._numbers[1, : self.size]

    @property
    def negated(self) -> np.ndarray:
        """Marks the tests whose pattern has a negated literal."""
        return self._numbers[2, : self.size] > 0

    @property
    def graded(self) -> np.ndarray:
        """Marks the tests that have a threshold."""
        return self._numbers[3, : self.size] > 0

    def block_of(self, index: int) -> int:
        return bisect_right(self._firsts, index) - 1

    def __getitem__(self, index: int) -> tuple[Test, Thresholds]:
        block = self.block_of(index)
        return self._builders[block](index - self._firsts[block])

    def tally(self, slot: Slot, bound: float, plain: bool = False) -> Tally:
        """Of the tests that are short enough to score under ``bound``, and with ``plain`` have no
        negated literal."""
        able = self.costs < bound / slot.scorer.price - slot.cost
        indexes = np.flatnonzero(able & ~self.negated if plain else able)
        if 3 * len(indexes) < self.size:
            return Tally(indexes, *slot.tally(self._covers.take(indexes, axis=1)))
        return Tally(indexes, *(counts.take(indexes) for counts in slot.tally(self.covers)))

    def offers(
        self, slot: Slot, tally: Tally, absent: bool, most: int, bound: float
    ) -> list[Offer]:
        """The best tests for a slot that score under ``bound``, or might with a finer threshold."""
        indexes, p, n = tally
        costs = self.costs.take(indexes) + NEGATION * absent
        scores = slot.score(p, n, costs, absent)
        rankings = {False: ranked(scores, np.flatnonzero(scores < bound), 6 * most)}
        hopes = scores.copy()
        if len(graded := np.flatnonzero(self.graded.take(indexes))):
            slack = round(LADDER_SLACK * (slot.positives + slot.negatives)) * (-1 if absent else 1)
            finer = (
                (p[graded] + slack).clip(0, slot.positives),
                (n[graded] - slack).clip(0, slot.negatives),
            )
            hopes[graded] = slot.score(*finer, costs[graded], absent)
            among = graded[hopes[graded] < bound]
            hopes += scores / 10  # between equal hopes, the better fit as it stands
            rankings[True] = ranked(hopes, among, 6 * HOPEFUL)
        offers: dict[tuple[Test, bool], Offer] = {}
        for hopeful, ranking in rankings.items():
            enough = len(offers) + (HOPEFUL if hopeful else most)
            for i in ranking:
                if len(offers) == enough:
                    break
                test, thresholds = self[indexes[i]]
                test = test._replace(quantifier=ABSENT) if absent else test
                score = float((hopes if hopeful else scores)[i])
                offers.setdefault((test, hopeful), Offer(score, test, thresholds, hopeful))
        return [*offers.values()]


def best_offers(offers: list[Offer], most: int) -> list[Offer]:
    """The best of those that have their score, then the best of the hopeful."""
    offers = sorted(offers, key=lambda offer: offer.score)
    sure, hopeful = ([one for one in offers if one.hopeful == kind] for kind in (False, True))
    return sure[:most] + hopeful[:HOPEFUL]


def best_score(offers: list[Offer], bound: float) -> float:
    return min([bound, *(offer.score for offer in offers if not offer.hopeful)])


def ranked(scores: np.ndarray, among: np.ndarray, most: int) -> Iterator[int]:
    """The indexes with the lowest scores first; equal scores keep their order."""
    scores = scores[among]
    if len(among) > most:
        kept = np.flatnonzero(scores <= np.partition(scores, most)[most])
        among, scores = among[kept], scores[kept]
    return iter(among[np.argsort(scores, kind="stable")[:most]].tolist())

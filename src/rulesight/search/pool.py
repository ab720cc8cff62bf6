"""Candidate tests with the scenes that each covers, ready to be scored in any slot."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rulesight.search.patterns import ABSENT, Test, Thresholds
from rulesight.search.scoring import Slot
from rulesight.search.vocabulary import NEGATION


class Offer(NamedTuple):
    score: float
    test: Test
    thresholds: Thresholds


class Pool:
    """Tests are added in blocks, and a test is only built when it is asked for."""

    def __init__(self, words: int) -> None:
        self._covers: np.ndarray = np.zeros((words, 256), dtype=np.uint64)
        self._numbers: np.ndarray = np.zeros((3, 256), dtype=np.float32)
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
        self._numbers[2, start:stop] = negated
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

    def block_of(self, index: int) -> int:
        return bisect_right(self._firsts, index) - 1

    def __getitem__(self, index: int) -> tuple[Test, Thresholds]:
        block = self.block_of(index)
        return self._builders[block](index - self._firsts[block])

    def offers(
        self, slot: Slot, p: np.ndarray, n: np.ndarray, absent: bool, most: int, worst: float
    ) -> list[Offer]:
        """The best tests for a slot, with different patterns, that score under ``worst``."""
        scores = slot.score(p, n, self.costs + NEGATION * absent, absent)
        offers: dict[Test, Offer] = {}
        for index in ranked(scores, np.flatnonzero(scores < worst), 6 * most):
            test, thresholds = self[index]
            test = test._replace(quantifier=ABSENT) if absent else test
            offers.setdefault(test, Offer(float(scores[index]), test, thresholds))
            if len(offers) == most:
                break
        return [*offers.values()]


def ranked(scores: np.ndarray, among: np.ndarray, most: int) -> Iterator[int]:
    """The indexes with the lowest scores first; equal scores keep their order."""
    scores = scores[among]
    if len(among) > most:
        kept = np.flatnonzero(scores <= np.partition(scores, most)[most])
        among, scores = among[kept], scores[kept]
    return iter(among[np.argsort(scores, kind="stable")[:most]].tolist())

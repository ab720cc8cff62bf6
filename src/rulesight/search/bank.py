"""Many columns of one arity, packed into bits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from rulesight.search import tuning
from rulesight.search.bits import pack, to_words
from rulesight.search.columns import Column, negated

_MIX = 1_000_003


@dataclass(frozen=True)
class Bank:
    """``sets`` is (item words, columns), and ``build`` describes a column when it is asked for.

    Columns of one *family* differ only in their cutoffs, and ``graded`` ones have some.
    """

    items: int
    sets: np.ndarray
    costs: np.ndarray
    families: np.ndarray
    graded: np.ndarray
    build: Callable[[int], Any]

    def __len__(self) -> int:
        return len(self.costs)

    @classmethod
    def of(
        cls, columns: list[Column], items: int, octets: list[np.ndarray], costs: list[float]
    ) -> Bank:
        """``octets`` are the columns' truths, packed eight to a byte."""
        rows = np.zeros((len(columns), -(-items // 64) * 8), np.uint8)
        for row, own in zip(rows, octets, strict=True):
            row[: len(own)] = own
        families = [hash(one.moved(dict.fromkeys(one.cutoffs, 0.0))) for one in columns]
        return cls(
            items,
            np.ascontiguousarray(rows.view("<u8").T),
            np.array(costs, np.float32),
            np.array(families, np.int64),
            np.array([bool(one.cutoffs) for one in columns], bool),
            columns.__getitem__,
        )

    @classmethod
    def join(cls, items: int, banks: Sequence[Bank]) -> Bank:
        firsts = np.cumsum([0, *map(len, banks)])
        builders = [bank.build for bank in banks]

        def build(index: int) -> Any:
            which = int(firsts.searchsorted(index, "right")) - 1
            return builders[which](index - int(firsts[which]))

        sets = np.hstack([np.zeros((-(-items // 64), 0), np.uint64), *(one.sets for one in banks)])
        costs, families, graded = (
            np.concatenate(
                [np.zeros(0, dtype), *(getattr(bank, key) for bank in banks)], dtype=dtype
            )
            for key, dtype in (("costs", np.float32), ("families", np.int64), ("graded", bool))
        )
        return cls(items, sets, costs, families, graded, build)

    @cached_property
    def words(self) -> np.ndarray:
        return to_words(self.sets, self.items)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bitwise_count(self.sets).sum(0, dtype=np.int64)

    @cached_property
    def log_densities(self) -> np.ndarray:
        return np.log2(np.maximum(self.sizes, 1) / max(self.items, 1), dtype=np.float32)

    @cached_property
    def hashes(self) -> np.ndarray:
        salts = np.random.default_rng(0).integers(2**63, size=len(self.sets), dtype=np.uint64)
        # A product only carries differences upwards, so the bytes also count in reverse.
        return np.einsum(
            "i,ij->j", 2 * salts + 1, self.sets + self.sets.byteswap() * np.uint64(_MIX)
        )

    def columns(self) -> list[Column]:
        return [self.build(index) for index in range(len(self))]

    def take(self, which: np.ndarray | slice) -> Bank:
        indexes, build = np.arange(len(self))[which], self.build
        return Bank(
            self.items,
            self.sets.take(indexes, 1),
            self.costs[indexes],
            self.families[indexes],
            self.graded[indexes],
            cache(lambda index: build(int(indexes[index]))),
        )

    def distinct(self, possible: int, known: Bank | None = None) -> Bank:
        """Cheapest first, each set of items once, and without those that are ``known`` or that
        hold on none or all of the ``possible`` items."""
        order = np.argsort(self.costs, kind="stable")
        order = order[(self.sizes[order] > 0) & (self.sizes[order] < possible)]
        order = order[np.sort(np.unique(self.hashes[order], return_index=True)[1])]
        return self.take(order[~np.isin(self.hashes[order], known.hashes)] if known else order)

    def derived(
        self, items: int, sets: np.ndarray, cost: float, make: Callable[[Any], Any]
    ) -> Bank:
        """One new column for each of these."""
        build, families = self.build, self.families * _MIX + hash(make)
        costs = self.costs + np.float32(cost)
        return Bank(items, sets, costs, families, self.graded, lambda index: make(build(index)))

    def negations(self, possible: np.ndarray) -> Bank:
        sets = ~self.sets & pack(possible)[:, None]
        return self.derived(self.items, sets, tuning.NEGATION, negated)

    def paired(
        self,
        other: Bank,
        items: int,
        sets: np.ndarray,
        cost: float,
        make: Callable[[Any, Any], Any],
    ) -> Bank:
        """One new column for each of these with each of the other's; ``sets`` has an axis each."""
        ours, theirs, count = self.build, other.build, len(other)
        families = (self.families[:, None] * _MIX + other.families) * _MIX + hash(make)
        return Bank(
            items,
            sets.reshape(len(sets), len(self) * count),
            (self.costs[:, None] + other.costs + np.float32(cost)).ravel(),
            families.ravel(),
            (self.graded[:, None] | other.graded).ravel(),
            lambda index: make(ours(index // count), theirs(index % count)),
        )

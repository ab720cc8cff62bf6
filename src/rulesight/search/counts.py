"""Truths from counts: bounds, parity, comparisons, and which object has the most."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rulesight.search import operators, tuning
from rulesight.search.bank import Bank
from rulesight.search.bits import pack, to_sets, to_words
from rulesight.search.columns import (
    Equals,
    Exceeds,
    Most,
    Odd,
    Reaches,
)
from rulesight.search.costs import bound_cost
from rulesight.search.operators import Runs


class Counts(NamedTuple):
    """``bank`` describes counts, whose ``levels`` are (levels, item words, counts). Unless they are
    ``whole``, some counts go beyond the last level."""

    bank: Bank
    levels: np.ndarray
    whole: bool = True


def bounded(counts: Counts, most: int, parity: bool = True) -> list[Bank]:
    bank, levels = counts.bank, counts.levels
    bounds = [(n, True) for n in range(1, most + 1)] + [(n, False) for n in range(2, most + 1)]
    tests = [
        bank.derived(
            bank.items,
            operators.reaches(levels, number, exactly),
            bound_cost(number, exactly),
            partial(Reaches, number=number, exactly=exactly),
        )
        for number, exactly in bounds
    ]
    if parity and counts.whole:
        tests += [bank.derived(bank.items, operators.odd(levels), tuning.COUNT + 1, Odd)]
    return tests


def compared(counts: Counts, most: int) -> list[Bank]:
    if not counts.whole or not len(counts.bank):
        return []
    most = min(most, int((tuning.DERIVING_CELLS / 10 / counts.levels[..., 0].size) ** 0.5))
    cheapest = np.argsort(counts.bank.costs, kind="stable")[:most]
    bank, levels = counts.bank.take(cheapest), counts.levels[..., cheapest]
    sides, cost = (levels[..., :, None], levels[..., None, :]), tuning.COUNT - tuning.VARIABLE
    real = pack(np.ones(bank.items, dtype=bool))[:, None, None]
    return [
        bank.paired(bank, bank.items, compare(*sides) & real, cost, make)
        for compare, make in ((operators.exceeds, Exceeds), (operators.equals, Equals))
    ]


def highest(counts: Counts, objects: Runs) -> Bank:
    cheapest = np.argsort(counts.bank.costs, kind="stable")[: 2 * tuning.COMPARED_COUNTS]
    levels = np.array([to_words(one[:, cheapest], counts.bank.items) for one in counts.levels])
    sets = to_sets(operators.most(levels, objects), len(cheapest))
    return counts.bank.take(cheapest).derived(counts.bank.items, sets, tuning.COUNT + 1, Most)

"""The bindings that satisfy a pattern, and the scenes that a test or a hypothesis covers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulesight.scenes.scenes import spans
from rulesight.search.bits import unpack
from rulesight.search.facts import Facts
from rulesight.search.patterns import ABSENT, EXISTS, Pattern, Test, Use

MAX_ROWS = 4_000_000
_THERMOMETER = np.array([2**64 - 2**i for i in range(65)], dtype=np.uint64)


class TooManyBindings(Exception):
    """The search passes over such a pattern."""


@dataclass(frozen=True)
class Table:
    """One row per binding, sorted by scene, with a column of objects per variable."""

    facts: Facts
    scene: np.ndarray
    columns: Mapping[int, np.ndarray]

    def __len__(self) -> int:
        return len(self.scene)

    @classmethod
    def of(cls, facts: Facts, pattern: Pattern, thresholds: Mapping[str, float]) -> Table:
        table, pending = cls(facts, np.arange(facts.size), {}), [*pattern.uses]
        for use in pattern.uses:
            if use.feature.arity > 2:
                objects, _ = facts.tuples(use.feature, thresholds.get(use.feature.predicate))
                table = cls(
                    facts, facts.owner[objects[0]], dict(zip(use.variables, objects, strict=True))
                )
                pending.remove(use)
        while True:
            for use in [use for use in pending if {*use.variables} <= table.columns.keys()]:
                table = table.where(use, thresholds)
                pending.remove(use)
            if not (free := [v for v in range(pattern.size) if v not in table.columns]):
                return table
            completed = [
                [u for u in pending if {*u.variables} <= {v, *table.columns}] for v in free
            ]
            variable, uses = max(zip(free, completed, strict=True), key=lambda pair: len(pair[1]))
            allowed = np.ones(len(facts.owner), dtype=bool)
            for use in (use for use in uses if use.feature.arity == 1):
                allowed &= facts.truths(use.feature, thresholds)
                pending.remove(use)
            table = table.joined(variable, allowed)

    @cached_property
    def groups(self) -> tuple[np.ndarray, np.ndarray]:
        """The scenes that have rows, and the first row of each."""
        first = np.flatnonzero(np.diff(self.scene, prepend=-1))
        return self.scene[first], first

    @property
    def growth(self) -> int:
        """How many rows one more variable would have to be tried on."""
        return int(self.facts.counts.take(self.scene).sum())

    def take(self, rows: np.ndarray) -> Table:
        columns = {variable: column.take(rows) for variable, column in self.columns.items()}
        return Table(self.facts, self.scene.take(rows), columns)

    def places(self, variables: tuple[int, ...]) -> np.ndarray:
        """Where each row's scene, object or pair stands in the facts' arrays."""
        if len(variables) == 2:
            return self.facts.row.take(self.columns[variables[0]]) + self.columns[variables[1]]
        return self.columns[variables[0]] if variables else self.scene

    def where(self, use: Use, thresholds: Mapping[str, float]) -> Table:
        holds = self.facts.truths(use.feature, thresholds, self.places(use.variables))
        return self.take(np.flatnonzero(holds))

    def joined(self, variable: int, allowed: np.ndarray | None = None) -> Table:
        """With ``variable`` bound to each allowed object that the row does not use yet."""
        counts, starts, objects = self.facts.counts, self.facts.starts, None
        if allowed is not None:
            objects = np.flatnonzero(allowed)
            counts = np.bincount(self.facts.owner[objects], minlength=self.facts.size)
            starts = np.cumsum(counts) - counts
        each = counts.take(self.scene)
        if each.sum() > MAX_ROWS:
            raise TooManyBindings
        new = spans(starts.take(self.scene), each)
        new = new if objects is None else objects.take(new)
        unused, first = np.ones(len(new), dtype=bool), np.cumsum(each) - each
        for column in self.columns.values():
            # An object's place in its row's run follows from its rank among the allowed ones.
            taken = slice(None) if allowed is None else np.flatnonzero(allowed.take(column))
            rank = column[taken] if objects is None else np.searchsorted(objects, column[taken])
            unused[first[taken] + rank - starts.take(self.scene[taken])] = False
            each[taken] -= 1
        columns = {name: np.repeat(column, each) for name, column in self.columns.items()}
        return Table(self.facts, np.repeat(self.scene, each), {**columns, variable: new[unused]})


def quantify(test: Test, counts: np.ndarray) -> np.ndarray:
    """The test's truth, given how many bindings its pattern has."""
    if test.quantifier in (EXISTS, "at_least"):
        return counts >= max(test.number, 1)
    return counts == test.number if test.quantifier == "exactly" else counts <= test.number


def cover(facts: Facts, test: Test, thresholds: Mapping[str, float]) -> np.ndarray:
    table = Table.of(facts, test.pattern, thresholds)
    return quantify(test, np.bincount(table.scene, minlength=facts.size))


def covers_along(
    facts: Facts, test: Test, thresholds: Mapping[str, float], predicate: str, grid: np.ndarray
) -> np.ndarray:
    """(scenes, 64): the test's truth at each of 64 rising thresholds of one predicate."""
    swept = [use for use in test.pattern.uses if use.feature.predicate == predicate]
    kept = tuple(use for use in test.pattern.uses if not (use in swept and use.feature.negated))
    loosest = {**thresholds, predicate: grid[-1]}
    table = Table.of(facts, Pattern(test.pattern.size, kept), loosest)
    holds = np.full(len(table), _THERMOMETER[0])
    for use in swept:
        quantities = _quantities(table, use, grid[-1])
        below = _THERMOMETER.take(np.searchsorted(grid, quantities, side="right"))
        holds &= ~below if use.feature.negated else below
    counts = np.zeros((facts.size, 64), dtype=np.int16)
    present, first = table.groups
    if test.quantifier in (EXISTS, ABSENT):
        counts[present] = unpack(np.bitwise_or.reduceat(holds, first)[:, None], 64)
    else:
        counts[present] = np.add.reduceat(unpack(holds[:, None], 64), first, dtype=np.int16)
    return quantify(test, counts)


def _quantities(table: Table, use: Use, loosest: float) -> np.ndarray:
    facts = table.facts
    if use.feature.arity <= 2:
        return facts.values(use.feature).take(table.places(use.variables))
    objects, values = facts.tuples(use.feature, loosest)
    mix = np.random.default_rng(0).integers(2**62, size=use.feature.arity)
    keys = mix @ objects
    order = np.argsort(keys)
    wanted = mix @ np.stack([table.columns[variable] for variable in use.variables])
    return values[order[np.searchsorted(keys, wanted, sorter=order)]]

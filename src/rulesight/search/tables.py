"""The bindings that satisfy a pattern."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulesight.scenes.scenes import spans
from rulesight.search import tuning
from rulesight.search.columns import Applied, Column, Fact, Measured, Pattern, Thresholded
from rulesight.search.facts import Facts
from rulesight.search.operators import Runs

Truths = Callable[[Column], np.ndarray]


class TooManyBindings(Exception):
    """The search passes over such a pattern."""


@dataclass(frozen=True)
class Table:
    """One row for each binding, with a column of objects for each variable.

    Each row descends from an ``origin``, a row of the table that it started as, and they stay in
    that order. While cutoffs are swept, ``words`` says at which of them a row holds.
    """

    facts: Facts
    origin: np.ndarray
    scene: np.ndarray
    columns: Mapping[int, np.ndarray]
    words: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.scene)

    @classmethod
    def of_scenes(cls, facts: Facts) -> Table:
        every = np.arange(len(facts.scenes))
        return cls(facts, every, every, {})

    def satisfying(self, pattern: Pattern, truths: Truths) -> Table:
        """Binds the pattern's other variables, next the one that completes the most literals."""
        table, pending = self, [*pattern.literals]
        for literal in pattern.literals:
            if len(literal.variables) > 2:
                table = table._on_tuples(literal, truths(literal.column))
                pending.remove(literal)
        while True:
            for literal in [one for one in pending if {*one.variables} <= table.columns.keys()]:
                table = table._where(truths(literal.column).take(table.places(literal.variables)))
                pending.remove(literal)
            if not (free := [v for v in range(pattern.size) if v not in table.columns]):
                return table
            completed = [
                [one for one in pending if {*one.variables} <= {v, *table.columns}] for v in free
            ]
            variable, literals = max(zip(free, completed, strict=True), key=lambda one: len(one[1]))
            table = table._joined_by(variable, literals, truths)

    @cached_property
    def runs(self) -> tuple[np.ndarray, np.ndarray]:
        """The origins that have rows, and the first row of each."""
        changes = np.ones(len(self), dtype=bool)
        np.not_equal(self.origin[1:], self.origin[:-1], out=changes[1:])
        first = changes.nonzero()[0]
        return self.origin[first], first

    @property
    def growth(self) -> int:
        """How many rows one more variable would have to be tried on."""
        return int(self.facts.objects.lengths.take(self.scene).sum())

    def take(self, rows: np.ndarray) -> Table:
        columns = {variable: column.take(rows) for variable, column in self.columns.items()}
        origin = self.origin.take(rows)
        scene = origin if self.scene is self.origin else self.scene.take(rows)
        words = None if self.words is None else self.words.take(rows)
        return Table(self.facts, origin, scene, columns, words)

    def places(self, variables: tuple[int, ...]) -> np.ndarray:
        """Where each row's scene, object or pair stands among the items of its arity."""
        if len(variables) == 2:
            return (
                self.facts.pairs.row.take(self.columns[variables[0]]) + self.columns[variables[1]]
            )
        return self.columns[variables[0]] if variables else self.scene

    def projected(self, arity: int) -> np.ndarray:
        """For each item of this arity, whether some row has it as its first variables."""
        places = self.places(tuple(range(arity)))
        truths = np.zeros(self.facts.items(arity), np.int8 if self.words is None else np.int64)
        if self.words is None:
            truths[places] = -1
        else:
            np.bitwise_or.at(truths, places, self.words)
        return truths

    def joined(self, variable: int) -> Table:
        """With ``variable`` bound to each object that the row does not use yet."""
        return self._extended(variable, self.facts.objects, self.scene, None)

    def _joined_by(self, variable: int, literals: list[Applied], truths: Truths) -> Table:
        """Like ``joined``, but passes over objects that one of these literals rules out."""
        objects, allowed = self.facts.objects, np.ones(len(self.facts.objects.owner), dtype=bool)
        for literal in literals:
            if len(literal.variables) == 1:
                allowed &= truths(literal.column) != 0
        link = next((one for one in literals if len(one.variables) == 2), None)
        if link is None:
            candidates = allowed.nonzero()[0]
            runs = Runs(np.bincount(objects.owner[candidates], minlength=len(objects.lengths)))
            return self._extended(variable, runs, self.scene, candidates)
        pairs, related = self.facts.pairs, (truths(link.column) != 0).nonzero()[0]
        forward = link.variables[1] == variable
        if not forward:
            related = np.sort(pairs.mirror.take(related))
        related = related[allowed.take(pairs.second.take(related))]
        runs = Runs(np.bincount(pairs.first.take(related), minlength=len(allowed)))
        anchors = self.columns[link.variables[not forward]]
        return self._extended(variable, runs, anchors, pairs.second.take(related))

    def _extended(
        self, variable: int, runs: Runs, keys: np.ndarray, candidates: np.ndarray | None
    ) -> Table:
        """Each row with each unused candidate in the run of its key."""
        lengths = runs.lengths.take(keys)
        if lengths.sum() > tuning.MOST_ROWS:
            raise TooManyBindings
        rows, new = np.repeat(np.arange(len(self)), lengths), spans(runs.starts.take(keys), lengths)
        new = new if candidates is None else candidates.take(new)
        return self._with(rows, {variable: new})

    def _with(self, rows: np.ndarray, new: Mapping[int, np.ndarray]) -> Table:
        if self.columns:
            unused = np.ones(len(rows), dtype=bool)
            for column, objects in itertools.product(self.columns.values(), new.values()):
                unused &= column.take(rows) != objects
            kept = unused.nonzero()[0]
            rows, new = rows.take(kept), {name: one.take(kept) for name, one in new.items()}
        taken = self.take(rows)
        return Table(self.facts, taken.origin, taken.scene, {**taken.columns, **new}, taken.words)

    def _where(self, holds: np.ndarray) -> Table:
        table = self
        if holds.dtype != np.int8:
            holds = holds if self.words is None else holds & self.words
            table = Table(self.facts, self.origin, self.scene, self.columns, holds)
        kept = (holds != 0).nonzero()[0]
        return table if len(kept) == len(self) else table.take(kept)

    def _on_tuples(self, literal: Applied, holds: np.ndarray) -> Table:
        """Binds a literal of three or more objects, before any other is bound."""
        source = (
            literal.column.number if isinstance(literal.column, Thresholded) else literal.column
        )
        if self.columns or not isinstance(source, Fact | Measured):
            raise TooManyBindings
        kept, tuples = (holds != 0).nonzero()[0], self.facts.tuples_of(source)
        assert tuples is not None
        every = range(source.arity)
        orders = [*itertools.permutations(every)] if self.facts.is_unordered(source) else [[*every]]
        if len(kept) * len(orders) > tuning.MOST_ROWS:
            raise TooManyBindings
        objects = tuples[:, kept][np.array(orders)].transpose(1, 2, 0).reshape(source.arity, -1)
        scene = self.facts.objects.owner[objects[0]]
        words = None if holds.dtype == np.int8 else np.repeat(holds[kept], len(orders))
        return Table(
            self.facts, scene, scene, dict(zip(literal.variables, objects, strict=True)), words
        )

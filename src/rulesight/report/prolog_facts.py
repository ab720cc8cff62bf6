"""Lists the ground atoms of neural predicates, with their truths, and the values of quantities."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from rulesight.errors import RulesightError
from rulesight.logic.language import OBJECT
from rulesight.logic.syntax import Atom, Comparison
from rulesight.reasoning.reasoner import Reasoner
from rulesight.report.prolog_rules import is_unordered
from rulesight.valuation import numbers
from rulesight.valuation.tensor import CALL_ROWS, Valuation

MAX_TUPLES = 20_000_000  # of one predicate in one scene


class FactFinder:
    """For the neural predicates that a reasoner's targets need."""

    def __init__(self, reasoner: Reasoner) -> None:
        self.reasoner, program = reasoner, reasoner.program
        needed = program.needs(reasoner.targets)
        self.predicates = [name for name in reasoner.grounding.functions if name in needed]
        # Object variables differ, so only an atom like p(A,A) reads a repeated object.
        self._repeating = {
            atom.predicate
            for rules in program.rules.values()
            for rule in rules
            for test in (condition.test for condition in rule.conditions)
            for atom in (test.quantities if isinstance(test, Comparison) else [test])
            if isinstance(atom, Atom) and len(objects := rule.objects_in(atom)) > len({*objects})
        }

    def is_unordered(self, name: str) -> bool:
        """Such a predicate has one fact for each set of objects, not one for each order."""
        wide = self.reasoner.program.signatures[name].objects > 2
        return wide and getattr(self.reasoner.grounding[name], "symmetric", False)

    def truths(self, valuation: Valuation, name: str) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """In chunks: scenes (rows), their objects (rows, arity), and (*constants, rows) truths."""
        arity = self.reasoner.program.signatures[name].objects
        for scene, objects in self._rows(valuation, name, arity, self.is_unordered(name)):
            yield scene, objects, valuation.rows(name, scene, [*objects.T])

    def values(
        self, valuation: Valuation, name: str
    ) -> Iterator[tuple[Tensor, Tensor, np.ndarray]]:
        """Like ``truths``, for a quantity: the rows in which it is known, and its exact values."""
        quantity = self.reasoner.grounding.measures[name].quantity
        arity = quantity.types.count(OBJECT)
        for scene, objects in self._rows(valuation, name, arity, is_unordered(quantity)):
            if arity:
                known, *parts = valuation.measured_rows(name, scene, [*objects.T])
            else:
                known, *parts = valuation.measured(name)[:, scene]
            rows = known > 0
            yield scene[rows], objects[rows], numbers.joined([part[rows] for part in parts])

    def _rows(
        self, valuation: Valuation, name: str, arity: int, unordered: bool
    ) -> Iterator[tuple[Tensor, Tensor]]:
        counts = valuation.batch.mask.sum(1)
        for count in counts.unique().tolist():
            for tuples in self._tuples(name, count, arity, unordered):
                for scenes in (counts == count).nonzero()[:, 0].split(CALL_ROWS // len(tuples)):
                    scene = scenes.repeat_interleave(len(tuples))
                    yield scene, tuples.to(scene.device).repeat(len(scenes), 1)

    def _tuples(self, name: str, count: int, arity: int, unordered: bool) -> Iterator[Tensor]:
        objects = range(count)
        if (math.comb if unordered else math.perm)(count, arity) > MAX_TUPLES:
            raise RulesightError(
                f"'{name}' has over {MAX_TUPLES:,} possible facts in a scene of {count} objects. "
                "Export without --facts, or with smaller scenes."
            )
        tuples: Iterator[tuple[int, ...]]
        if name not in self._repeating:
            distinct = itertools.combinations if unordered else itertools.permutations
            tuples = distinct(objects, arity)
        elif unordered:
            tuples = itertools.combinations_with_replacement(objects, arity)
        else:
            tuples = itertools.product(objects, repeat=arity)
        while chunk := [*itertools.islice(tuples, CALL_ROWS)]:
            yield torch.tensor(chunk)

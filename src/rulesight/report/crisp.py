"""Lists the ground atoms of neural predicates, with their truths."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import torch
from torch import Tensor

from rulesight.errors import RulesightError
from rulesight.logic.syntax import Atom
from rulesight.reasoning.reasoner import Reasoner
from rulesight.valuation.grounding import CALL_ROWS, Valuation

MAX_TUPLES = 20_000_000  # of one predicate in one scene


class FactFinder:
    """For the neural predicates that a reasoner's targets need."""

    def __init__(self, reasoner: Reasoner) -> None:
        self.reasoner, program = reasoner, reasoner.program
        needed = program.needs(reasoner.targets)
        self.predicates = [name for name in reasoner.grounding.functions if name in needed]
        # Object variables differ, so only an atom like p(A,A) reads a repeated object.
        self._repeating = {
            test.predicate
            for rules in program.rules.values()
            for rule in rules
            for condition in rule.conditions
            if isinstance(test := condition.test, Atom)
            and len(objects := rule.objects_in(test)) > len({*objects})
        }

    def is_unordered(self, name: str) -> bool:
        """Such a predicate has one fact for each set of objects, not one for each order."""
        wide = self.reasoner.program.signatures[name].objects > 2
        return wide and getattr(self.reasoner.grounding[name], "symmetric", False)

    def truths(self, valuation: Valuation, name: str) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """In chunks: scenes (rows), their objects (rows, arity), and (*constants, rows) truths."""
        counts = valuation.batch.mask.sum(1)
        for count in counts.unique().tolist():
            for tuples in self._tuples(name, count):
                for scenes in (counts == count).nonzero()[:, 0].split(CALL_ROWS // len(tuples)):
                    scene = scenes.repeat_interleave(len(tuples))
                    objects = tuples.to(scene.device).repeat(len(scenes), 1)
                    yield scene, objects, valuation.rows(name, scene, [*objects.T])

    def _tuples(self, name: str, count: int) -> Iterator[Tensor]:
        arity, objects = self.reasoner.program.signatures[name].objects, range(count)
        unordered = self.is_unordered(name)
        if (math.comb if unordered else math.perm)(count, arity) > MAX_TUPLES:
            raise RulesightError(
                f"'{name}' has over {MAX_TUPLES:,} possible facts in a scene of {count} objects. "
                "Export without --facts, or with smaller scenes."
            )
        tuples: Iterator[tuple[int, ...]]
        if name not in self._repeating:
            tuples = (itertools.combinations if unordered else itertools.permutations)(
                objects, arity
            )
        elif unordered:
            tuples = itertools.combinations_with_replacement(objects, arity)
        else:
            tuples = itertools.product(objects, repeat=arity)
        while chunk := [*itertools.islice(tuples, CALL_ROWS)]:
            yield torch.tensor(chunk)

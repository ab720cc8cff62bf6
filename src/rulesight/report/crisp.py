"""Turns scenes into facts of 0 and 1 on which a program gives the model's own answers.

A label comes from a product of truths. Facts of 0.7 and 0.7 each pass a cut at 0.5 while their
product fails, so a doubtful scene gets the cut nearest to 0.5 at which the two agree.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from rulesight.errors import RulesightError
from rulesight.logic.syntax import Atom
from rulesight.reasoning.reasoner import Reasoner
from rulesight.valuation.batch import BATCH_CELLS, Batch
from rulesight.valuation.grounding import CALL_ROWS, Valuation

MOST_CUTS = 256
MAX_TUPLES = 20_000_000  # of one predicate in one scene


class _Crisp(Valuation):
    """A fact holds where its truth is above its scene's cut."""

    cuts: Tensor

    def block(self, predicate: str) -> Tensor:
        truths, objects = super().block(predicate), self.language.signatures[predicate].objects
        return (truths > self.cuts.view(-1, *[1] * objects)).to(truths.dtype)

    def rows(
        self,
        predicate: str,
        scene: Tensor,
        objects: Sequence[Tensor],
        through: Callable[..., Tensor] | None = None,
    ) -> Tensor:
        truths = super().rows(predicate, scene, objects, through)
        return (truths > self.cuts[scene]).to(truths.dtype)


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

    def cuts(self, batch: Batch, wanted: Tensor) -> tuple[Tensor, list[int]]:
        """Each scene's cut, given the (scenes, targets) verdicts; and the scenes that have none."""
        cuts, hopeless = batch.vectors.new_full((len(wanted),), 0.5), []
        for scene in (self._verdicts(batch, cuts) != wanted).any(1).nonzero()[:, 0].tolist():
            size = max(1, BATCH_CELLS // batch.mask.shape[1] ** 2)
            for tried in self._candidates(_copies(batch, scene, 1)).split(size):
                verdicts = self._verdicts(_copies(batch, scene, len(tried)), tried)
                if (agrees := (verdicts == wanted[scene]).all(1)).any():
                    cuts[scene] = tried[agrees][0]
                    break
            else:
                hopeless.append(scene)
        return cuts, hopeless

    def _verdicts(self, batch: Batch, cuts: Tensor) -> Tensor:
        valuation = _Crisp(self.reasoner.grounding, batch)
        valuation.cuts = cuts
        return self.reasoner.read(self.reasoner.chain(valuation)) > 0.5

    def _candidates(self, scene: Batch) -> Tensor:
        """Cuts between the scene's truths, where rounding cannot move a fact across."""
        valuation = self.reasoner.grounding(scene)
        found = [scene.vectors.new_tensor([0, 1])]
        for name in self.predicates:
            found += [truths.flatten() for *_, truths in self.truths(valuation, name)]
        levels = torch.cat(found).round(decimals=5).unique()
        between = (levels[1:] + levels[:-1]) / 2
        return between[(between - 0.5).abs().argsort()][:: -(-len(between) // MOST_CUTS)]


def _copies(batch: Batch, scene: int, count: int) -> Batch:
    rows = [scene] * count
    relations = {name: related[rows] for name, related in batch.relations.items()}
    return Batch(batch.vectors[rows], batch.mask[rows], relations)

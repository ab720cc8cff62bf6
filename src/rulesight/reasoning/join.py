"""Evaluates one rule's body, adding one object variable at a time to the bindings that survive.

Truths are (*constant variables, bindings, next object). A constant variable's axis has size 1
before its first use and, unless the head needs it, after its last.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from rulesight.errors import RulesightError
from rulesight.fuzzy.aggregators import from_odds, odds
from rulesight.logic.language import IMAGE, OBJECT
from rulesight.logic.program import Program, Rule
from rulesight.logic.syntax import Atom, Comparison, Constant, Differ, Leaf, Term, Variable
from rulesight.reasoning.conjunctions import WEAKEST_LINK, Conjunction, decided
from rulesight.reasoning.plan import Step, is_wide, plan
from rulesight.valuation import numbers
from rulesight.valuation.tensor import Valuation

CHUNK_CELLS = 2**21
EXACT_BINDINGS = 5000
MAX_BINDINGS = 5 * 10**8
MAX_OPEN_CELLS = 2**27
MAX_GRADIENT_CELLS = 2**27


@dataclass(frozen=True)
class Bindings:
    """Rows that each give a scene and an object of it for some variables."""

    scene: Tensor
    objects: Mapping[Variable, Tensor]

    def __len__(self) -> int:
        return self.scene.shape[0]

    def take(self, rows: Tensor | slice) -> Bindings:
        if isinstance(rows, slice):
            return Bindings(self.scene[rows], {k: one[rows] for k, one in self.objects.items()})
        objects = {name: column.index_select(0, rows) for name, column in self.objects.items()}
        return Bindings(self.scene.index_select(0, rows), objects)

    def followed_by(self, other: Bindings) -> Bindings:
        both = {name: torch.cat([own, other.objects[name]]) for name, own in self.objects.items()}
        return Bindings(torch.cat([self.scene, other.scene]), both)

    def extend(self, rows: Tensor, variable: Variable | None, objects: Tensor) -> Bindings:
        """These rows, with ``variable`` bound to ``objects``."""
        taken = self.take(rows)
        return Bindings(taken.scene, {**taken.objects, variable: objects}) if variable else taken


Chunk = tuple[Bindings, Variable | None, Tensor]


class Source(Protocol):
    """What a join reads."""

    program: Program
    valuation: Valuation
    conjunction: Conjunction

    @property
    def present(self) -> Tensor: ...

    def block(self, predicate: str) -> Tensor: ...


class Join:
    """One rule on one batch.

    Bindings at or below their scene's ``floor`` are dropped. That is 0, except in crowded scenes;
    a caller that needs only a scene's best may raise it as results come.
    """

    def __init__(self, rule: Rule, source: Source) -> None:
        self.rule, self.language, self.block = rule, source.program.language, source.block
        self.program, self.valuation = source.program, source.valuation
        self.conjunction, self.present = source.conjunction, source.present
        self.mask, self.like = self.valuation.batch.mask, self.valuation.batch.vectors
        self.axes = rule.axes
        self.floor = self.like.new_zeros(len(self.mask))
        most, variables = self.mask.shape[1], len(rule.objects)
        self.crowded = math.perm(most, variables) > EXACT_BINDINGS
        if self.crowded:
            smallest = next(n for n in range(most + 1) if math.perm(n, variables) > EXACT_BINDINGS)
            self.floor.masked_fill_(self.mask.sum(1) >= smallest, self.conjunction.crowded_floor)
        self.pools = self.conjunction.pools and not (
            self.crowded or source.program.is_recursive(rule.head.predicate)
        )
        self._work = self.mask.new_zeros(len(self.mask), dtype=torch.int64)
        self._recorded = 0

    def run(self, start: Bindings | None = None) -> Iterator[Chunk]:
        """Yields chunks of rows, the variable bound last, and the truths over both."""
        if start is None:
            start = Bindings(torch.arange(len(self.mask), device=self.mask.device), {})
        steps = plan(self.rule, [*start.objects], self.language)
        if max(step.depth for step in steps) * self.mask.shape[1] > MAX_OPEN_CELLS:
            raise RulesightError(
                "this clause keeps too many attribute variables open at once. "
                "Move the literals that share one into a helper rule.",
                self.rule.head.where,
            )
        truths = self.like.new_ones(*[1] * len(self.axes), len(start), 1)
        for column in start.objects.values():
            truths = self.conjunction.both(truths, self.present[start.scene, column, None])
        return self._in_chunks(start.scene, truths, start.take, steps)

    def best(self, truths: Tensor) -> Tensor:
        """(rows, next object): the truth under the best constants."""
        if not self.axes:
            return truths
        choices = truths.flatten(0, -3)
        return choices[0] if len(choices) == 1 else choices.amax(0)

    def any_of(self, truths: Tensor, axes: Sequence[int]) -> Tensor:
        """Combines the alternatives along these axes, which keep a size of 1."""
        if not self.pools:
            return truths.amax([*axes], keepdim=True)
        return from_odds(odds(truths).sum([*axes], keepdim=True))

    def survivors(self, truths: Tensor, scene: Tensor) -> tuple[Tensor, Tensor]:
        """The row and the next object of each binding that is above the floor."""
        above = self.best(truths.detach()) > self.floor.index_select(0, scene)[:, None]
        rows, objects = above.nonzero(as_tuple=True)
        return rows, objects

    def _in_chunks(
        self,
        scene: Tensor,
        truths: Tensor,
        bind: Callable[[Tensor | slice], Bindings],
        steps: list[Step],
    ) -> Iterator[Chunk]:
        """Takes the next step a few rows at a time. ``bind`` makes the rows that it is given."""
        size = max(1, CHUNK_CELLS // (self.mask.shape[1] * steps[0].depth))
        if scene.shape[0] <= size:
            yield from self._advance(bind(slice(None)), truths, steps)
            return
        for number, part in enumerate(truths.split(size, -2)):
            # The floor may have risen since these rows were found.
            alive = self.survivors(part, scene[number * size :][:size])[0]
            if number == 0 or len(alive):
                rows = bind(alive + number * size)
                self._count_work(rows.scene)
                yield from self._advance(rows, _pick(part, alive), steps)

    def _advance(self, rows: Bindings, truths: Tensor, steps: list[Step]) -> Iterator[Chunk]:
        step, *later = steps
        if step.variable is not None:
            free = self.present.index_select(0, rows.scene)
            for column in rows.objects.values():
                free.scatter_(1, column[:, None], 0)
            truths = self.conjunction.both(truths, free)
        for condition, closing in zip(step.conditions, step.closing, strict=True):
            factor = self.lookup(condition.test, rows, step.variable, truths)
            truths = self.conjunction.both(truths, 1 - factor if condition.negated else factor)
            self._count_gradients(truths)
            truths = self.any_of(truths, closing) if closing else truths

        if not later:
            if self.crowded:
                truths = truths * (truths > self.floor.index_select(0, rows.scene)[:, None])
            yield rows, step.variable, truths
        elif step.variable is None:
            yield from self._in_chunks(rows.scene, truths, rows.take, later)
        else:
            kept, objects = self.survivors(truths, rows.scene)
            yield from self._in_chunks(
                rows.scene.index_select(0, kept),
                _pick(truths.flatten(-2)[..., None], kept * truths.shape[-1] + objects),
                lambda part: rows.extend(kept[part], step.variable, objects[part]),
                later,
            )

    def lookup(self, test: Leaf, rows: Bindings, last: Variable | None, alive: Tensor) -> Tensor:
        """The truths of one atom or comparison, aligned with the body's."""
        if isinstance(test, Differ):
            return self._differ(test)
        if isinstance(test, Comparison):
            truths = self._compare(test, rows, last, alive)
        else:
            truths = self._atom(test, rows, last, alive)
        return decided(truths) if self.conjunction is WEAKEST_LINK else truths

    def _atom(self, test: Atom, rows: Bindings, last: Variable | None, alive: Tensor) -> Tensor:
        signature, objects = self.language.signatures[test.predicate], self.rule.objects_in(test)
        typed = zip(test.terms, signature.types, strict=True)
        constants = [(term, type_) for term, type_ in typed if type_ not in (OBJECT, IMAGE)]
        if is_wide(test, self.language):
            return self._align(self._call(self.valuation.rows, test, rows, last, alive), constants)
        apart = signature.neural and len(objects) == len({*objects}) == 2
        block = (self.valuation.distinct_pairs if apart else self.block)(test.predicate)
        return self._gather(self._align(block, constants), objects, rows, last)

    def _compare(
        self, test: Comparison, rows: Bindings, last: Variable | None, alive: Tensor
    ) -> Tensor:
        sides: list[numbers.Parts] = []
        known, tie = self.like.new_ones(()), 0.0
        for side in test.sides:
            if not isinstance(side, Atom):
                sides.append(numbers.parts_of(side))
                continue
            if len(objects := self.rule.objects_in(side)) > 2:
                called = self._call(self.valuation.measured_rows, side, rows, last, alive)
                own = [self._align(part, []) for part in called]
            else:
                measured = self.valuation.measured(side.predicate)
                own = [self._gather(self._align(one, []), objects, rows, last) for one in measured]
            known = known * own[0]
            sides.append(own[1:])
            tie = max(tie, self.valuation.grounding.measures[side.predicate].quantity.tie)
        return numbers.truth(test.sign, sides, tie) * known

    def _call(
        self,
        function: Callable[[str, Tensor, list[Tensor]], Tensor],
        atom: Atom,
        rows: Bindings,
        last: Variable | None,
        alive: Tensor,
    ) -> Tensor:
        """(..., rows, next object): computed for the bindings that are alive, and 0 elsewhere."""
        kept, new = self.survivors(alive, rows.scene)
        full = rows.extend(kept, last, new)
        columns = [full.objects[term] for term in self.rule.objects_in(atom)]
        called = function(atom.predicate, full.scene, columns)
        block = called.new_zeros(*called.shape[:-1], *alive.shape[-2:])
        block[..., kept, new] = called
        return block

    def _gather(
        self, block: Tensor, objects: list[Variable], rows: Bindings, last: Variable | None
    ) -> Tensor:
        """From (*axes, scenes, *objects) to (*axes, rows, next object)."""
        given = [term for term in rows.objects if term in objects]
        order = [*given, *(term for term in {*objects} if term == last)]
        if objects != order:
            labels = [order.index(term) for term in objects]
            block = torch.einsum(block, [..., *labels], [..., *range(len(order))])
        most, cell = self.mask.shape[1], rows.scene
        for term in given:
            cell = cell * most + rows.objects[term]
        block = block if last in objects else block[..., None]
        return _pick(block.flatten(len(self.axes), -2), cell)

    def _align(self, block: Tensor, constants: list[tuple[Term, str]]) -> Tensor:
        """Replaces a block's constant arguments by the rule's axes."""
        if not constants:
            return block[(None,) * len(self.axes)]
        block = block[tuple(self._index(term, type_) for term, type_ in constants)]
        labels = [self.axes.index(term) for term, _ in constants if isinstance(term, Variable)]
        if labels != sorted({*labels}):
            block = torch.einsum(block, [*labels, ...], [*sorted({*labels}), ...])
        return block[tuple(slice(None) if i in labels else None for i in range(len(self.axes)))]

    def _index(self, term: Term, type_: str) -> int | slice:
        is_constant = isinstance(term, Constant)
        return self.language.domains[type_].index(term.name) if is_constant else slice(None)

    def _differ(self, test: Differ) -> Tensor:
        type_ = next(self.rule.types[term] for term in test.terms if isinstance(term, Variable))
        if type_ in (OBJECT, IMAGE):
            distinct = type_ == OBJECT and test.terms[0] != test.terms[1]
            return self.like.new_full((), distinct)
        same = self.valuation.one_hots(len(self.language.domains[type_]))
        return self._align(1 - same[..., None, None], [(term, type_) for term in test.terms])

    def _count_gradients(self, truths: Tensor) -> None:
        """Chunks do not bound the memory that the backward pass needs."""
        self._recorded += truths.numel() * truths.requires_grad
        if self._recorded > MAX_GRADIENT_CELLS:
            raise RulesightError(
                f"{self.rule.clause} has too many bindings here to keep their gradients. "
                "Use a smaller batch, or torch.no_grad() if you are not training.",
                self.rule.head.where,
            )

    def _count_work(self, scene: Tensor) -> None:
        self._work += torch.bincount(scene, minlength=len(self.mask)) * self.mask.shape[1]
        if self._work.max() > MAX_BINDINGS:
            raise RulesightError(
                f"{self.rule.clause} has over {MAX_BINDINGS:,} bindings in one scene. "
                "Use fewer object variables: split it into helper rules, or count with at_least.",
                self.rule.head.where,
            )


def _pick(table: Tensor, rows: Tensor) -> Tensor:
    """``table[..., rows, :]``. Torch selects fast only along the first axis of dense memory."""
    *outer, height, width = table.shape
    if (copies := math.prod(outer)) > 1:
        rows = (torch.arange(copies, device=rows.device)[:, None] * height + rows).flatten()
    flat = table.reshape(-1, width) if width > 1 else table.reshape(-1)
    return flat.index_select(0, rows).view(*outer, rows.shape[0] // copies, width)

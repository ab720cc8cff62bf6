"""Evaluates one rule's body, adding one object variable at a time to the bindings that survive.

Truths are (*constant variables, bindings, next object). A constant variable's axis has size 1
before its first use and, unless the head needs it, after its last.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from rulesight.errors import RulesightError
from rulesight.logic.language import IMAGE, IN, OBJECT, Language
from rulesight.logic.program import Condition, Rule
from rulesight.logic.syntax import Atom, Constant, Differ, Term, Variable
from rulesight.valuation.grounding import MAX_BLOCK_CELLS, Valuation

CHUNK_CELLS = 2**21
EXACT_BINDINGS = 5000
CROWDED_FLOOR = 0.01
MAX_BINDINGS = 5 * 10**8


@dataclass(frozen=True)
class Bindings:
    """Rows that each give a scene and an object of it for some variables."""

    scene: Tensor
    objects: Mapping[Variable, Tensor]

    def __len__(self) -> int:
        return len(self.scene)

    def take(self, rows: Tensor) -> Bindings:
        objects = {name: column.index_select(0, rows) for name, column in self.objects.items()}
        return Bindings(self.scene.index_select(0, rows), objects)

    def extend(self, rows: Tensor, variable: Variable | None, objects: Tensor) -> Bindings:
        """These rows, with ``variable`` bound to ``objects``."""
        taken = self.take(rows)
        return Bindings(taken.scene, {**taken.objects, variable: objects}) if variable else taken


@dataclass(frozen=True)
class Step:
    """Binds ``variable``, if any, and applies the conditions that this completes."""

    variable: Variable | None
    conditions: tuple[Condition, ...]


def plan(rule: Rule, bound: Sequence[Variable], language: Language) -> list[Step]:
    """Binds next the variable that completes the most conditions, to keep few rows alive."""
    needs = {c: {*c.test.terms} & {*rule.objects} for c in rule.conditions}
    known, steps = {*bound}, []

    def weight(condition: Condition) -> float:
        free = isinstance(condition.test, Differ) or condition.test.predicate == IN
        return 0 if free else 0.3 if condition.negated else 1

    def promise(variable: Variable) -> tuple[float, float]:
        touched = [c for c in needs if variable in needs[c]]
        now = sum(weight(c) for c in touched if needs[c] <= known | {variable})
        return now, sum(weight(c) / len(needs[c]) for c in touched)

    variable = None
    while True:
        ready = [c for c in needs if needs[c] <= known]
        ready.sort(key=lambda condition: is_wide(condition.test, language))
        steps.append(Step(variable, tuple(ready)))
        needs = {c: need for c, need in needs.items() if c not in ready}
        if not (unbound := [one for one in rule.objects if one not in known]):
            return steps
        variable = max(unbound, key=promise)
        known.add(variable)


def is_wide(test: Atom | Differ, language: Language) -> bool:
    """A neural predicate of three or more objects has no block: it is called on the survivors."""
    signature = language.signatures[test.predicate] if isinstance(test, Atom) else None
    return signature is not None and signature.neural and signature.objects > 2


class Join:
    """One rule on one batch. ``block`` gives the truths of a predicate.

    Bindings at or below their scene's ``floor`` are dropped. That is 0, except in crowded scenes;
    a caller that needs only a scene's best may raise it as results come.
    """

    def __init__(
        self, rule: Rule, language: Language, valuation: Valuation, block: Callable[[str], Tensor]
    ) -> None:
        self.rule, self.language, self.valuation, self.block = rule, language, valuation, block
        self.mask, self.like = valuation.batch.mask, valuation.batch.vectors
        self.axes = [name for name, type_ in rule.types.items() if type_ not in (OBJECT, IMAGE)]
        self.floor = self.like.new_zeros(len(self.mask))
        most, variables = self.mask.shape[1], len(rule.objects)
        if math.perm(most, variables) > EXACT_BINDINGS:
            smallest = next(n for n in range(most + 1) if math.perm(n, variables) > EXACT_BINDINGS)
            self.floor += CROWDED_FLOOR * (self.mask.sum(1) >= smallest)
        self._work = self.mask.new_zeros(len(self.mask), dtype=torch.int64)

    def run(
        self, start: Bindings | None = None
    ) -> Iterator[tuple[Bindings, Variable | None, Tensor]]:
        """Yields chunks of rows, the variable bound last, and the truths over both."""
        if start is None:
            start = Bindings(torch.arange(len(self.mask), device=self.mask.device), {})
        steps = plan(self.rule, [*start.objects], self.language)
        return self._advance(start, self.like.new_ones(*[1] * len(self.axes), len(start), 1), steps)

    def survivors(self, truths: Tensor, scene: Tensor) -> tuple[Tensor, Tensor]:
        """The row and the next object of each binding that is above the floor."""
        best = truths.flatten(0, -3).amax(0) if self.axes else truths
        rows, objects = (best > self.floor[scene, None]).nonzero(as_tuple=True)
        return rows, objects

    def _advance(
        self, rows: Bindings, truths: Tensor, steps: list[Step]
    ) -> Iterator[tuple[Bindings, Variable | None, Tensor]]:
        step, *later = steps
        size = max(1, CHUNK_CELLS // self.mask.shape[1])
        if len(rows) > size:
            for part in torch.arange(len(rows), device=self.mask.device).split(size):
                part = part[self.survivors(truths[..., part, :], rows.scene[part])[0]]
                self._count_work(rows.scene[part])
                yield from self._advance(rows.take(part), truths[..., part, :], steps)
            return

        if step.variable is not None:
            free = self.mask.index_select(0, rows.scene)
            for column in rows.objects.values():
                free.scatter_(1, column[:, None], False)
            truths = truths * free
        pending = [condition for one in reversed(steps) for condition in reversed(one.conditions)]
        for condition in step.conditions:
            pending.pop()
            factor = self.lookup(condition.test, rows, step.variable, truths)
            self._check_size(truths, factor)
            truths = self._eliminate(
                truths * (1 - factor if condition.negated else factor), pending
            )

        if not later:
            crowded = self.floor[rows.scene, None]
            yield rows, step.variable, truths * (truths > crowded) if crowded.any() else truths
        elif step.variable is None:
            yield from self._advance(rows, truths, later)
        else:
            kept, objects = self.survivors(truths, rows.scene)
            truths = truths.flatten(-2).index_select(-1, kept * truths.shape[-1] + objects)
            yield from self._advance(
                rows.extend(kept, step.variable, objects), truths[..., None], later
            )

    def _eliminate(self, truths: Tensor, pending: list[Condition]) -> Tensor:
        if not self.axes:
            return truths
        needed = {term for one in pending for term in one.test.terms} | {*self.rule.head.terms}
        done = [i for i, name in enumerate(self.axes) if truths.shape[i] > 1 and name not in needed]
        return truths.amax(done, keepdim=True) if done else truths

    def lookup(
        self, test: Atom | Differ, rows: Bindings, last: Variable | None, alive: Tensor
    ) -> Tensor:
        """The truths of one atom or inequality, aligned with the body's."""
        if isinstance(test, Differ):
            return self._differ(test)
        types = self.language.signatures[test.predicate].types
        objects = [term for term in test.terms if self.rule.types.get(term) == OBJECT]  # type: ignore[arg-type]
        constants = [pair for pair in zip(test.terms, types, strict=True) if pair[1] not in _FIXED]
        if is_wide(test, self.language):
            kept, new = self.survivors(alive, rows.scene)
            full = rows.extend(kept, last, new)
            called = self.valuation.rows(
                test.predicate, full.scene, [*map(full.objects.get, objects)]
            )  # type: ignore[list-item]
            block = called.new_zeros(*called.shape[:-1], *alive.shape[-2:])
            block[..., kept, new] = called
            return self._align(block, constants)

        block = self._align(self.block(test.predicate), constants)
        given = [term for term in rows.objects if term in objects]
        order = [*given, *([last] if last in objects else [])]
        if objects != order:
            labels = [order.index(term) for term in objects]  # type: ignore[arg-type]
            block = torch.einsum(block, [..., *labels], [..., *range(len(order))])
        most, cell = self.mask.shape[1], rows.scene
        for term in given:
            cell = cell * most + rows.objects[term]
        width = most if last in objects else 1
        return block.reshape(*block.shape[: len(self.axes)], -1, width).index_select(-2, cell)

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
        if type_ in _FIXED:
            distinct = type_ == OBJECT and test.terms[0] != test.terms[1]
            return self.like.new_full((), distinct)
        same = torch.eye(len(self.language.domains[type_])).to(self.like)
        return self._align(1 - same[..., None, None], [(term, type_) for term in test.terms])

    def _check_size(self, truths: Tensor, factor: Tensor) -> None:
        if self.axes and math.prod(map(max, truths.shape, factor.shape)) > MAX_BLOCK_CELLS:
            raise RulesightError(
                "this clause keeps too many attribute variables open at once. "
                "Put the literals that share one next to each other.",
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


_FIXED = (OBJECT, IMAGE)

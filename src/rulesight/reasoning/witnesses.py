"""For ground atoms, the binding that proves each, or else the one that comes nearest."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rulesight.logic.language import IMAGE, OBJECT
from rulesight.logic.program import Rule
from rulesight.logic.syntax import Atom, Constant, Leaf, Term, Variable
from rulesight.reasoning.chaining import Chaining, rank_in_scene
from rulesight.reasoning.conjunctions import PRODUCT
from rulesight.reasoning.join import Bindings, Join

BEAM = 1000  # partial bindings kept in a scene while looking for the nearest
FAILURE = 0.02  # what a failing literal multiplies a binding's nearness by
HELPER = 0.5  # and a failing helper besides, since several of its own may fail

Value = int | str | None  # an object's index, a constant, or the image
Pins = Mapping[Variable, str]


class Goal(NamedTuple):
    scene: int
    predicate: str
    values: tuple[Value, ...]


class Witness(NamedTuple):
    """``values`` are those of ``rule.types``, or None if the rule has no binding at all.

    ``truths`` are those of its conditions.
    """

    rule: Rule
    values: tuple[Value, ...] | None
    truths: Sequence[float] = ()

    @property
    def truth(self) -> float:
        return 0.0 if self.values is None else min(self.truths, default=1.0)

    @property
    def distance(self) -> tuple[float, float]:
        failing = math.inf if self.values is None else sum(one <= 0.5 for one in self.truths)
        return failing, -self.truth


class _PinnedJoin(Join):
    """With given values for some constant variables."""

    pins: Pins

    def _index(self, term: Term, type_: str) -> int | slice:
        if isinstance(term, Variable) and term in self.pins:
            place = self.language.domains[type_].index(self.pins[term])
            return slice(place, place + 1)
        return super()._index(term, type_)


class _LenientJoin(_PinnedJoin):
    """No literal is quite false, so the best binding is the one in which the fewest fail."""

    def lookup(self, test: Leaf, rows: Bindings, last: Variable | None, alive: Tensor) -> Tensor:
        truths = super().lookup(test, rows, last, alive)
        # The logarithm keeps the order of truths that are all but 0, such as two distances.
        doubt = FAILURE * (1 + 0.25 / (1 - torch.minimum(truths, 1 - truths).log()))
        is_helper = isinstance(test, Atom) and test.predicate in self.program.rules
        return torch.where(truths > 0.5, 1 - doubt, doubt * (HELPER if is_helper else 1))

    def survivors(self, truths: Tensor, scene: Tensor) -> tuple[Tensor, Tensor]:
        rows, objects = super().survivors(truths, scene)
        if not len(rows) or scene[rows].bincount().max() <= BEAM:
            return rows, objects
        order, rank = rank_in_scene(scene[rows], self.best(truths)[rows, objects])
        kept = order[rank < BEAM]
        return rows[kept], objects[kept]


class _Search(Chaining):
    """Looks for bindings among the truths of ``source``, or those that it is told to assume."""

    def __init__(self, source: Chaining, pins: Pins | None = None, lenient: bool = False) -> None:
        # Only a product tells how many literals fail.
        conjunction = PRODUCT if lenient else source.conjunction
        super().__init__(source.program, source.valuation, conjunction=conjunction)
        self.source, self.pins, self.lenient = source, pins or {}, lenient

    def block(self, predicate: str) -> Tensor:
        return (
            self._blocks[predicate] if predicate in self._blocks else self.source.block(predicate)
        )

    def join(self, rule: Rule) -> Join:
        kind = _LenientJoin if self.lenient else _PinnedJoin
        join = kind(rule, self)
        join.pins = self.pins
        if self.lenient:
            join.floor.zero_()
        return join

    def consequences(self, predicates: Sequence[str]) -> dict[str, Tensor]:
        """One round of chaining."""
        return {name: self._infer(name) for name in predicates}


class Witnesses:
    def __init__(self, chaining: Chaining) -> None:
        self.chaining, self.program = chaining, chaining.program
        self.counts = chaining.batch.mask.sum(1).tolist()
        self._arrays: dict[str, np.ndarray] = {}
        self._rounds: dict[str, list[Chaining]] = {}

    def truths(self, goal: Goal) -> np.ndarray:
        """The goal's truth; if it leaves out its last object, one for each object."""
        if goal.predicate not in self._arrays:
            self._arrays[goal.predicate] = self.chaining.block(goal.predicate).cpu().numpy()
        return self._arrays[goal.predicate][self._cell(goal)]

    def truth(self, goal: Goal) -> float:
        return float(self.truths(goal))

    def _cell(self, goal: Goal) -> tuple[int, ...]:
        types = self.program.signatures[goal.predicate].types
        domains = self.program.language.domains
        constants = [
            domains[type_].index(value)
            for value, type_ in zip(goal.values, types, strict=False)
            if isinstance(value, str)
        ]
        return (*constants, goal.scene, *(one for one in goal.values if isinstance(one, int)))

    def find(self, goals: Sequence[Goal]) -> dict[Goal, list[Witness]]:
        """For goals of one predicate: a true one's best witness, or one for each rule."""
        found: dict[Goal, list[Witness]] = {goal: [] for goal in goals}
        holds = {goal: self.truth(goal) > 0.5 for goal in goals}
        sources = {goal: self._before(goal) if holds[goal] else self.chaining for goal in goals}
        for rule in self.program.rules[goals[0].predicate]:
            # One search finds one binding in each scene, so a scene's goals take turns.
            groups: dict[Any, list[tuple[Goal, dict[Variable, Value]]]] = defaultdict(list)
            turns: Counter[Any] = Counter()
            for goal in goals:
                if (given := _match(rule, goal)) is not None:
                    pins = tuple(pair for pair in given.items() if isinstance(pair[1], str))
                    key = sources[goal], pins, not holds[goal]
                    turns[key, goal.scene] += 1
                    groups[*key, turns[key, goal.scene]].append((goal, given))
            for (source, pins, lenient, _), members in groups.items():
                search = _Search(source, dict(pins), lenient)
                witnesses = self._bind(search, rule, self._start(rule, members))
                for goal, _ in members:
                    found[goal].append(witnesses.get(goal.scene, Witness(rule, None)))
        for goal, own in found.items():
            own.sort(key=lambda witness: -witness.truth if holds[goal] else witness.distance)
            del own[1 if holds[goal] else len(own) :]
        return found

    def _before(self, goal: Goal) -> Chaining:
        """The truths of the round before a recursive goal got its own, so no proof is circular."""
        name = goal.predicate
        if not self.program.is_recursive(name):
            return self.chaining
        if name not in self._rounds:
            stratum = self.program.strata(name)[-1]
            rounds: list[Chaining] = []
            final = {one: self.chaining.block(one) for one in stratum}
            blocks, earlier = {one: torch.zeros_like(final[one]) for one in stratum}, final
            while not rounds or not all(torch.equal(blocks[one], earlier[one]) for one in stratum):
                rounds.append(search := _Search(self.chaining))
                for one in stratum:
                    search.assume(one, blocks[one])
                blocks, earlier = search.consequences(stratum), blocks
            self._rounds |= dict.fromkeys(stratum, rounds)
        every, cell, truth = self._rounds[name], self._cell(goal), self.truth(goal)
        reached = (i for i in range(1, len(every)) if every[i].block(name)[cell] >= truth)
        return every[next(reached, len(every)) - 1]

    def _start(self, rule: Rule, members: list[tuple[Goal, dict[Variable, Value]]]) -> Bindings:
        device = self.chaining.batch.mask.device
        return Bindings(
            torch.tensor([goal.scene for goal, _ in members], device=device),
            {
                name: torch.tensor([given[name] for _, given in members], device=device)
                for name in rule.objects
                if name in members[0][1]
            },
        )

    def _bind(self, search: _Search, rule: Rule, start: Bindings) -> dict[int, Witness]:
        """Completes one binding in each scene: its objects, then one constant after another."""
        rows, _ = search.best_bindings(rule, 1, start)
        if not len(rows):
            return {}
        open_ = [one for one in rule.axes if one not in search.pins]
        if not open_:
            return _measure(_Search(search.source, search.pins), rule, rows)
        options = [
            _Search(search.source, {**search.pins, open_[0]: value}, search.lenient)
            for value in self.program.language.domains[rule.types[open_[0]]]
        ]
        scores = search.batch.vectors.new_zeros(len(options), len(self.counts))
        for own, option in zip(scores, options, strict=True):
            best, truths = option.best_bindings(rule, 1, rows)
            own[best.scene] = truths
        choices = scores.argmax(0)[rows.scene]
        found: dict[int, Witness] = {}
        for choice in choices.unique().tolist():
            found |= self._bind(
                options[choice], rule, rows.take((choices == choice).nonzero()[:, 0])
            )
        return found


def _match(rule: Rule, goal: Goal) -> dict[Variable, Value] | None:
    """The values that a goal gives a rule's head, if the head can be that goal."""
    given: dict[Variable, Value] = {}
    for term, value in zip(rule.head.terms, goal.values, strict=True):
        if value != (term.name if isinstance(term, Constant) else given.setdefault(term, value)):
            return None
    objects = [value for value in given.values() if isinstance(value, int)]
    return given if len({*objects}) == len(objects) else None


def _measure(search: _Search, rule: Rule, rows: Bindings) -> dict[int, Witness]:
    join = search.join(rule)
    alive = join.like.new_ones(*[1] * len(join.axes), len(rows), 1)
    truths = []
    for condition in rule.conditions:
        own = (join.lookup(condition.test, rows, None, alive) * alive).flatten()
        truths.append((1 - own if condition.negated else own).tolist())
    values = [
        rows.objects[name].tolist()
        if type_ == OBJECT
        else [None if type_ == IMAGE else search.pins[name]] * len(rows)
        for name, type_ in rule.types.items()
    ]
    return {
        scene: Witness(rule, tuple(one[i] for one in values), [one[i] for one in truths])
        for i, scene in enumerate(rows.scene.tolist())
    }

"""Proof trees: why an atom holds, or the nearest it comes to holding.

All scenes of a batch are proved together, level by level. Every truth is the reasoner's own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch

from rulesight.logic.program import Condition, Rule
from rulesight.logic.syntax import (
    Atom,
    Comparison,
    Constant,
    Literal,
    Term,
    Variable,
    quote,
    rewrite,
)
from rulesight.reasoning.evidence import Member, members, source_goal, value_in_words
from rulesight.reasoning.reasoner import Reasoner
from rulesight.reasoning.witnesses import Goal, Value, Witness, Witnesses
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.subjects import subjects_of
from rulesight.valuation.batch import Batch

MAX_DEPTH = 60
MOST_COUNTED = 12  # counted objects that get a proof of their own


@dataclass(slots=True)
class Proof:
    """A literal about ``objects``, which are indexes into the scene, with its truth.

    The ``children`` of a true atom are the body of its best clause. Those of a false one are the
    nearest binding of its clause, or with ``alternatives`` one node for each clause, the nearest
    first. Those of a literal that ``counts`` are the objects or values that it counted.
    """

    literal: str
    truth: float
    objects: tuple[int, ...] = ()
    note: str = ""
    children: list[Proof] = field(default_factory=list)
    predicate: str | None = None
    alternatives: bool = False
    counts: bool = False

    @property
    def holds(self) -> bool:
        return self.truth > 0.5

    def walk(self, depth: int = 0) -> Iterator[tuple[int, Proof]]:
        yield depth, self
        for child in self.children:
            yield from child.walk(depth + 1)

    def failures(self) -> list[Proof]:
        """The innermost literals that fail."""
        if self.holds:
            return []
        inner = [] if self.counts else self.children[:1] if self.alternatives else self.children
        return [one for child in inner for one in child.failures()] or [self]

    def to_dict(self) -> dict[str, Any]:
        return {
            "literal": self.literal,
            "truth": round(self.truth, 6),
            "holds": self.holds,
            "objects": [*self.objects],
            "note": self.note,
            "children": [child.to_dict() for child in self.children],
        }


@torch.no_grad()
def prove(
    reasoner: Reasoner, scenes: Scenes, examples: np.ndarray | None = None
) -> Iterator[tuple[int, list[Proof]]]:
    """Yields each scene's index with one proof for each target, in no fixed order of scenes.

    Where targets are about objects or pairs, a scene has those proofs for each of its examples,
    in the order of ``subjects_of``, and each proof's ``objects`` are its example's. ``examples``
    are the indexes of the only ones to prove.
    """
    subjects, wanted = subjects_of(scenes.counts, reasoner.arity), defaultdict(list)
    for row in range(len(subjects.scene)) if examples is None else examples:
        wanted[int(subjects.scene[row])].append(tuple(subjects.objects[:, row].tolist()))
    for part in reasoner.batches(scenes):
        chaining = reasoner.judge(Batch.of(scenes[part], reasoner.grounding.device))
        prover = _Prover(Witnesses(chaining))
        goals = [
            [
                Goal(i, name, subject or (None,))
                for subject in wanted[scene]
                for name in reasoner.targets
            ]
            for i, scene in enumerate(part.tolist())
        ]
        prover.solve(goal for own in goals for goal in own)
        for index, own in zip(part.tolist(), goals, strict=True):
            yield index, [prover.tree(goal) for goal in own]


class _Step(NamedTuple):
    """A condition under a binding, and its goal if rules derive it, for any scene."""

    text: str
    objects: tuple[int, ...]
    goal: Goal | None


class _Prover:
    def __init__(self, witnesses: Witnesses) -> None:
        self.witnesses, self.program = witnesses, witnesses.program
        # same_color_pair and its like read better as facts than as rules over colours.
        defaults = {*self.program.language.defaults}
        self._ruled = {
            name
            for name, rules in self.program.rules.items()
            if any(
                rule.clause not in defaults and (rule.conditions or rule.types) for rule in rules
            )
        }
        self._found: dict[Goal, list[Witness]] = {}
        self._steps: dict[tuple[Rule, tuple[Value, ...]], list[_Step]] = {}

    def solve(self, goals: Iterable[Goal]) -> None:
        for _ in range(MAX_DEPTH):
            pending = defaultdict(list)
            for goal in dict.fromkeys(goals):
                if goal not in self._found and goal.predicate in self._ruled:
                    pending[goal.predicate].append(goal)
            found: dict[Goal, list[Witness]] = {}
            for alike in pending.values():
                found |= self.witnesses.find(alike)
            self._found |= found
            goals = [
                part
                for goal, witnesses in found.items()
                for witness in witnesses
                for _, _, parts in self._conditions(goal, witness)
                for part in parts
            ]
            if not goals:
                return

    def tree(self, goal: Goal) -> Proof:
        text = str(Atom(goal.predicate, tuple(Constant(_name(one)) for one in goal.values)))
        objects = tuple(one for one in goal.values if isinstance(one, int))
        proof = Proof(text, self.witnesses.truth(goal), objects, predicate=goal.predicate)
        self._expand(proof, goal, set())
        if goal.predicate not in self.program.rules:
            proof.note = "it has no clause"
        return proof

    def _conditions(self, goal: Goal, witness: Witness) -> Iterator[tuple[_Step, int, list[Goal]]]:
        """Each condition's step and position, with the goals that are worth expanding."""
        rule = witness.rule
        if witness.values is None:
            return
        if (key := (rule, witness.values)) not in self._steps:
            binding = dict(zip(rule.types, witness.values, strict=True))
            self._steps[key] = [self._step(one, binding) for one in rule.conditions]
        for i, step in enumerate(self._steps[key]):
            parts = []
            if step.goal is not None:
                part, holds = step.goal._replace(scene=goal.scene), witness.truths[i] > 0.5
                if part.predicate in self.program.countings:
                    parts = [one for _, own in self._counted(part) for one in own]
                elif rule.conditions[i].negated:
                    parts = [] if holds else [part]
                elif holds or goal.predicate not in self.program.needs([part.predicate]):
                    parts = [part]
            yield step, i, parts

    def _step(self, condition: Condition, binding: Mapping[Variable, Value]) -> _Step:
        test = condition.test
        values = tuple(
            binding[term] if isinstance(term, Variable) else term.name for term in test.terms
        )
        derived = isinstance(test, Atom) and (
            test.predicate in self._ruled or test.predicate in self.program.countings
        )
        return _Step(
            str(_ground(condition.written, binding)),
            tuple(dict.fromkeys(value for value in values if isinstance(value, int))),
            Goal(0, test.predicate, values) if derived and isinstance(test, Atom) else None,
        )

    def _counted(self, comparison: Goal) -> Iterator[tuple[list[Member], list[Goal]]]:
        """For each count, its members, and the goals of those that get a proof."""
        counting = self.program.countings[comparison.predicate]
        for count, source in zip(counting.comparison.counts, counting.sources, strict=True):
            goal = source_goal(self.witnesses, comparison, source)
            found = members(self.witnesses, goal)
            proved = found[:MOST_COUNTED] if len(count.counted) == 1 else []
            yield found, [goal._replace(values=(*goal.values, *one)) for one in proved]

    def _measured(self, test: Comparison, scene: int, binding: Mapping[Variable, Value]) -> str:
        said = []
        for quantity in test.quantities:
            values = (binding[term] for term in quantity.terms if isinstance(term, Variable))
            objects = [value for value in values if isinstance(value, int)]
            value = value_in_words(self.witnesses, quantity.predicate, scene, objects)
            said.append(f"{_ground(quantity, binding)} {value}")
        return ", ".join(said)

    def _expand(self, proof: Proof, goal: Goal, shown: set[Goal]) -> None:
        witnesses = self._found.get(goal, [])
        if goal in shown:
            proof.note = "as above" if witnesses else ""
            return
        shown.add(goal)
        if len(witnesses) == 1:
            self._fill(proof, goal, witnesses[0], shown)
            return
        proof.alternatives = bool(witnesses)
        for witness in witnesses:
            place = self.program.rules[goal.predicate].index(witness.rule) + 1
            proof.children.append(Proof(f"clause {place}", witness.truth))
            self._fill(proof.children[-1], goal, witness, shown)

    def _fill(self, proof: Proof, goal: Goal, witness: Witness, shown: set[Goal]) -> None:
        rule = witness.rule
        if witness.values is None:
            present = int(self.witnesses.counts[goal.scene])
            few = present < len(rule.objects)
            needs = f"needs {len(rule.objects)} different objects, and the scene has {present}"
            proof.note = needs if few else "no binding comes near"
            return
        for step, i, parts in self._conditions(goal, witness):
            test = rule.conditions[i].test
            name = test.predicate if isinstance(test, Atom) else None
            child = Proof(step.text, witness.truths[i], step.objects, predicate=name)
            proof.children.append(child)
            if step.goal and name in self.program.countings:
                self._fill_count(child, step.goal._replace(scene=goal.scene), shown)
            elif isinstance(test, Comparison):
                binding = dict(zip(rule.types, witness.values, strict=True))
                child.note = self._measured(test, goal.scene, binding)
            elif parts:
                self._expand(child, parts[0], shown)
                if rule.conditions[i].negated:
                    offenders = [one for _, node in child.walk() for one in node.objects]
                    child.objects = tuple(dict.fromkeys(offenders))
                    child.note = f"because of {_names(child.objects)}" if offenders else ""
        if not proof.holds and all(child.holds for child in proof.children):
            proof.note = "one of its objects is probably not there"

    def _fill_count(self, proof: Proof, comparison: Goal, shown: set[Goal]) -> None:
        notes = []
        for found, parts in self._counted(comparison):
            objects = (one for member in found for one in member if isinstance(one, int))
            proof.objects = tuple(dict.fromkeys([*proof.objects, *objects]))
            names = (_names(one) if len(one) == 1 else f"({_names(one)})" for one in found)
            notes.append(str(len(found)) + f": {', '.join(names)}" * bool(found))
            for part in parts:
                proof.children.append(Proof(_names(part.values[-1:]), self.witnesses.truth(part)))
                self._expand(proof.children[-1], part, shown)
        proof.counts, proof.note = True, f"counted {'; against '.join(notes)}"


def _name(value: Value) -> str:
    return "img" if value is None else value if isinstance(value, str) else f"obj{value}"


def _names(values: Sequence[Value]) -> str:
    return ", ".join(quote(_name(one)) for one in values)


def _ground(literal: Literal, binding: Mapping[Variable, Value]) -> Literal:
    named: dict[Term, Term] = {
        variable: Constant(_name(value)) for variable, value in binding.items()
    }
    return rewrite(literal, lambda term: named.get(term, term))

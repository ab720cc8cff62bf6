"""Samples the positives and near misses of a rule.

Each figure is edited at random until it meets a goal, such as "the rule fails, but would hold
without its third literal". The rule's truth on a blurred copy tells good edits from bad.
"""

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch

from rulesight.errors import RulesightError
from rulesight.kandinsky.layouts import Layouts
from rulesight.kandinsky.variants import variants
from rulesight.logic.syntax import Clause
from rulesight.progress import progress
from rulesight.reasoning.reasoner import Reasoner
from rulesight.scenes.scenes import Scenes
from rulesight.valuation.functions import Logistic, Online
from rulesight.valuation.grounding import Grounding

NEAR_MISS_SHARE = 0.85
MAX_DRAWN_OBJECTS = 200
_COUNTS_TO_TRY = (4, 5, 6, 3, 2, 7, 8, 9, 10, 11, 12, 1)
_DOUBT = 0.1
_BLUR, _BLURRED_SLOPE, _TEMPERATURE = 0.08, 1.5, 0.25
_CHAINS, _CELLS = 192, 2**21
_ROUNDS, _ATTEMPTS = 80, 12


@dataclass(frozen=True)
class Goal:
    holds: tuple[Reasoner, ...] = ()
    fails: tuple[Reasoner, ...] = ()


class Sampler:
    """Draws labelled scenes of a written program. Several targets are the classes of a task.

    ``objects`` lists the object counts to draw from; by default a few at which the rule can both
    hold and fail. ``palette`` limits an attribute to some of its values.
    """

    def __init__(
        self,
        reasoner: Reasoner,
        objects: Sequence[int] | None = None,
        palette: Mapping[str, Sequence[str]] | None = None,
        seed: int = 0,
    ) -> None:
        self.grounding, self.clauses = reasoner.grounding, reasoner.program.clauses
        self.schema, self.rng = self.grounding.schema, np.random.default_rng(seed)
        if not reasoner.targets:
            raise RulesightError("The rules have no target. Define kp(X).")
        if objects and not 1 <= min(objects) <= max(objects) <= MAX_DRAWN_OBJECTS:
            raise RulesightError(f"A drawn figure has from 1 to {MAX_DRAWN_OBJECTS} objects.")
        self.choices = [
            np.array([*map(one.values.index, (palette or {}).get(one.name, one.values))])
            for one in self.schema.attributes
        ]
        self.blurred = copy.deepcopy(self.grounding)
        for function in self.blurred.functions.values():
            if isinstance(function, Logistic):
                function.set_threshold(function.threshold, slope=_BLURRED_SLOPE)
        self.lines = [
            self.grounding.language.signatures[name].objects
            for name in sorted(reasoner.program.needs(reasoner.targets))
            if isinstance(self.grounding.functions.get(name), Online)
        ]

        self.rules = {name: self._reasoner(self.clauses, name) for name in reasoner.targets}
        rules = [*self.rules.values()]
        self.goals = {
            name: Goal((rule,), tuple(other for other in rules if other is not rule))
            for name, rule in self.rules.items()
        }
        if len(rules) == 1:
            self.goals = {"true": Goal(holds=(*rules,)), "false": Goal(fails=(*rules,))}
        self.counts = list(objects or self._workable_counts())
        self.near_misses = self._near_miss_goals()

    def sample(self, count: int) -> Scenes:
        """``count`` scenes in random order, with equally many of each label."""
        labels, vectors = [], []
        with progress("Composing figures", count) as advance:
            shares = np.array_split(np.arange(count), len(self.goals))
            for (label, plain), share in zip(self.goals.items(), shares, strict=True):
                goals, missing = self.near_misses[label], len(share)
                near = np.arange(round(missing * NEAR_MISS_SHARE) if goals else 0)
                for i, goal in enumerate(goals):
                    vectors.append(self._reach(goal, len(near[i :: len(goals)]), attempts=3))
                    missing -= len(vectors[-1])
                    advance(len(vectors[-1]))
                vectors.append(self._reach(plain, missing, _ATTEMPTS))
                if len(vectors[-1]) < missing:
                    raise self._failure(label)
                labels += [label] * len(share)
                advance(missing)
        order = self.rng.permutation(count)
        scenes = Scenes.from_padded(np.concatenate(vectors)[order], self.schema)
        scenes.labels[:] = np.array(labels, dtype=object)[order]
        return scenes

    def _reasoner(self, clauses: Sequence[Clause], target: str) -> Reasoner:
        return Reasoner(clauses, grounding=self.grounding, targets=[target])

    def _failure(self, label: str) -> RulesightError:
        return RulesightError(
            f"Found too few figures with the label '{label}'. Check that the rules can both hold "
            "and fail, or give another number of objects with --objects."
        )

    def _workable_counts(self) -> list[int]:
        reached: dict[int, set[str]] = {}
        for count in _COUNTS_TO_TRY:
            counts = np.array([count])
            reached[count] = {
                label
                for label, goal in self.goals.items()
                if self._climb(goal, counts, count)[1].all()
            }
            workable = [count for count, labels in reached.items() if labels == {*self.goals}]
            if len(workable) == 3 or (workable and count > max(6, workable[0] + 1)):
                break
        for label in self.goals.keys() - set().union(*reached.values()):
            raise self._failure(label)
        return workable or [count for count, labels in reached.items() if labels]

    def _near_miss_goals(self) -> dict[str, list[Goal]]:
        """For each label, the goals under which a variant of the program gets it wrong."""
        near: dict[str, list[Goal]] = {label: [] for label in self.goals}
        for (label, goal), target in zip(self.goals.items(), self.rules, strict=False):
            positives = Scenes.from_padded(self._reach(goal, 64, attempts=1), self.schema)
            used = self.rules[target].program.needs([target])
            own = [clause for clause in self.clauses if clause.head.predicate in used]
            for clauses in variants(own):
                with suppress(RulesightError):  # dropping a literal can leave a variable untyped
                    variant = self._reasoner(clauses, target)
                    if (variant.truths(positives) < 0.5).any():
                        near[label].append(Goal(goal.holds, (*goal.fails, variant)))
                        continue
                    for other, its in self.goals.items():
                        if other != label:
                            near[other].append(Goal((*its.holds, variant), its.fails))
        return near

    def _reach(self, goal: Goal, needed: int, attempts: int) -> np.ndarray:
        """The vectors of up to ``needed`` figures that meet the goal."""
        most = max(self.counts)
        found = [np.zeros((0, most, self.schema.width), np.float32)]
        while needed and attempts:
            counts = self.rng.choice(self.counts, min(needed, _CELLS // most**2))
            layouts, done = self._climb(goal, counts, most)
            found.append(layouts[done].vectors(self.schema))
            needed -= int(done.sum())
            attempts -= 3 if not done.any() and attempts <= 3 else int(done.mean() < 0.5)
            attempts = max(attempts, 0)
        return np.concatenate(found)

    def _climb(self, goal: Goal, counts: np.ndarray, most: int) -> tuple[Layouts, np.ndarray]:
        """One figure per count, and whether it met the goal. Several chains race for each."""
        chains = min(max(1, _CHAINS // len(counts)), max(1, _CELLS // (most**2 * len(counts))))
        owner = np.repeat(np.arange(len(counts)), chains)
        current = Layouts.random(counts[owner], most, self.choices, self.rng)
        result, done = current[np.arange(len(counts)) * chains], np.zeros(len(counts), dtype=bool)
        height = self._height(goal, current)
        for _ in range(_ROUNDS):
            met = np.flatnonzero(self._meets(goal, current))
            for _ in range(2):
                met = met[self._meets(goal, current[met].shaken(self.rng))] if len(met) else met
            result.objects[owner[met]], done[owner[met]] = current.objects[met], True
            if done.all():
                break
            going = ~done[owner]
            current, height, owner = current[going], height[going], owner[going]
            edited = current.edited(self.rng, self.lines)
            new = self._height(goal, edited)
            better = new - height >= _TEMPERATURE * np.log(self.rng.random(len(new)))
            current.objects[better], height[better] = edited.objects[better], new[better]
        return result, done

    def _meets(self, goal: Goal, layouts: Layouts) -> np.ndarray:
        holds, fails = self._truths(goal, self.grounding, layouts, blur=0)
        return (holds > 1 - _DOUBT).all(0) & (fails < _DOUBT).all(0)

    def _height(self, goal: Goal, layouts: Layouts) -> np.ndarray:
        holds, fails = self._truths(goal, self.blurred, layouts, _BLUR)
        pull = 0.5 / max(1, len(fails)) if goal.holds else 1
        return np.log(holds + 1e-12).sum(0) - pull * np.log(fails + 1e-6).sum(0)

    @torch.no_grad()
    def _truths(
        self, goal: Goal, grounding: Grounding, layouts: Layouts, blur: float
    ) -> tuple[np.ndarray, np.ndarray]:
        valuation = grounding(layouts.batch(self.schema, blur))
        truths = np.array([rule(valuation).numpy() for rule in (*goal.holds, *goal.fails)])
        return truths[: len(goal.holds)], truths[len(goal.holds) :]

"""Samples the positives and near misses of a rule.

A near miss is a figure that the rule labels one way, and a variant of the rule the other.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from rulesight.errors import RulesightError
from rulesight.kandinsky.demands import Demand, FigureFinder
from rulesight.kandinsky.variants import variants
from rulesight.logic.syntax import Clause
from rulesight.progress import progress
from rulesight.reasoning.reasoner import Reasoner
from rulesight.scenes.scenes import Scenes

NEAR_MISS_SHARE = 0.85
MAX_DRAWN_OBJECTS = 200
_ATTEMPTS = 12
_COUNTS_TO_TRY = (4, 5, 6, 3, 2, 7, 8, 9, 10, 11, 12, 1)


class Sampler:
    """Draws labelled scenes of a written program. Several targets are the classes of a task.

    ``objects`` lists the object counts to draw from; by default a few at which the rule can both
    hold and fail. ``palette`` limits an attribute to some of its values.
    """

    def __init__(
        self,
        reasoner: Reasoner,
        objects: Sequence[int] | None,
        palette: Mapping[str, Sequence[str]],
        seed: int,
    ) -> None:
        self.grounding, self.clauses = reasoner.grounding, reasoner.program.clauses
        self.schema, self.rng = self.grounding.schema, np.random.default_rng(seed)
        if objects and not 1 <= min(objects) <= max(objects) <= MAX_DRAWN_OBJECTS:
            raise RulesightError(f"A drawn figure has from 1 to {MAX_DRAWN_OBJECTS} objects.")
        self.finder = FigureFinder(reasoner, palette, self.rng)
        self.rules = {name: self._reasoner(self.clauses, name) for name in reasoner.targets}
        rules = [*self.rules.values()]
        self.demands = {
            name: Demand((rule,), tuple(other for other in rules if other is not rule))
            for name, rule in self.rules.items()
        }
        if len(rules) == 1:
            self.demands = {"true": Demand(holds=(*rules,)), "false": Demand(fails=(*rules,))}
        self.counts = list(objects or self._workable_counts())
        self.near_misses = self._near_miss_demands()

    def sample(self, count: int) -> Scenes:
        """``count`` scenes in random order, with equally many of each label."""
        labels, vectors = [], []
        with progress("Composing figures", count) as advance:
            shares = np.array_split(np.arange(count), len(self.demands))
            for (label, plain), share in zip(self.demands.items(), shares, strict=True):
                demands, missing = self.near_misses[label], len(share)
                near = round(missing * NEAR_MISS_SHARE)
                # What one demand cannot fill passes to the next.
                for i, demand in enumerate(demands):
                    vectors.append(self._reach(demand, -(-near // (len(demands) - i)), attempts=1))
                    near, missing = near - len(vectors[-1]), missing - len(vectors[-1])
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
                for label, demand in self.demands.items()
                if len(self.finder.find(demand, counts, count))
            }
            workable = [count for count, labels in reached.items() if labels == {*self.demands}]
            if len(workable) == 3 or (workable and count > max(6, workable[0] + 1)):
                break
        for label in self.demands.keys() - set().union(*reached.values()):
            raise self._failure(label)
        return workable or [count for count, labels in reached.items() if labels]

    def _near_miss_demands(self) -> dict[str, list[Demand]]:
        """For each label, the demands under which a variant of the program gets it wrong."""
        near: dict[str, list[Demand]] = {label: [] for label in self.demands}
        for (label, demand), target in zip(self.demands.items(), self.rules, strict=False):
            positives = Scenes.from_padded(self._reach(demand, 64, attempts=1), self.schema)
            used = self.rules[target].program.needs([target])
            own = [clause for clause in self.clauses if clause.head.predicate in used]
            for clauses in variants(own):
                with suppress(RulesightError):  # dropping a literal can leave a variable untyped
                    variant = self._reasoner(clauses, target)
                    if (variant.truths(positives) < 0.5).any():
                        near[label].append(Demand(demand.holds, (*demand.fails, variant)))
                        continue
                    for other, its in self.demands.items():
                        if other != label:
                            near[other].append(Demand((*its.holds, variant), its.fails))
        return near

    def _reach(self, demand: Demand, needed: int, attempts: int) -> np.ndarray:
        """The vectors of up to ``needed`` figures that meet the demand."""
        most = max(self.counts)
        found = [np.zeros((0, most, self.schema.width), np.float32)]
        while needed and attempts:
            found.append(self.finder.find(demand, self.rng.choice(self.counts, needed), most))
            attempts -= 2 * len(found[-1]) < needed
            needed -= len(found[-1])
        return np.concatenate(found)

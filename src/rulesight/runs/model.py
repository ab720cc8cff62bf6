"""A program with its valuation functions, ready to label scenes."""

from __future__ import annotations

import copy
import difflib
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rulesight.data.loader import Loader
from rulesight.devices import reasoning_device
from rulesight.errors import RulesightError, RulesightWarning, abridge, suggest
from rulesight.learning.examples import TRUE, Examples
from rulesight.logic.syntax import Clause, Threshold, atoms
from rulesight.reasoning.reasoner import Reasoner
from rulesight.runs.parameters import load_parameters
from rulesight.runs.run_folder import Run
from rulesight.scenes.labels import TEST
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import KANDINSKY, STANDARD_VALUES, Attribute, Schema
from rulesight.valuation.custom import Custom, mark_of
from rulesight.valuation.grounding import Grounding


@dataclass(frozen=True)
class Predictions:
    """``truths`` is (scenes, targets). ``scenes`` are in the layout of ``reasoner``."""

    scenes: Scenes
    reasoner: Reasoner
    targets: Mapping[str, str]
    truths: np.ndarray

    @property
    def binary(self) -> bool:
        return [*self.targets] == [TRUE]

    @property
    def classes(self) -> np.ndarray:
        return np.array([False, True] if self.binary else [*self.targets])

    @property
    def indexes(self) -> np.ndarray:
        """Each scene's predicted class, as an index into ``classes``."""
        return (self.truths[:, 0] > 0.5).astype(int) if self.binary else self.truths.argmax(1)

    @property
    def labels(self) -> np.ndarray:
        return self.classes[self.indexes]

    @property
    def probabilities(self) -> np.ndarray:
        """The truth of the target; with several classes, that of the predicted one."""
        return self.truths.max(1)

    @property
    def expected(self) -> np.ndarray:
        """Each scene's given class, as an index into ``classes``, or -1 where it has no label."""
        wanted = Examples.of(self.scenes, self.targets).truths
        indexes = wanted[:, 0] == 1 if self.binary else wanted.argmax(1)
        return np.where(self.scenes.labelled, indexes, -1)

    def metrics(self) -> dict[str, Any]:
        """Accuracy and confusion counts on the labelled scenes; rows are the given classes."""
        expected, labelled = self.expected, self.scenes.labelled
        counts = np.zeros((len(self.classes),) * 2, dtype=int)
        np.add.at(counts, (expected[labelled], self.indexes[labelled]), 1)
        names = [str(name).lower() if self.binary else str(name) for name in self.classes]
        metrics = {
            "accuracy": float(counts.trace() / max(counts.sum(), 1)),
            "examples": int(counts.sum()),
            "split": TEST if self.scenes.in_split(TEST)[labelled].all() else "all",
            "confusion": {
                given: dict(zip(names, row, strict=True))
                for given, row in zip(names, counts.tolist(), strict=True)
            },
        }
        outcomes = ("true_negatives", "false_positives", "false_negatives", "true_positives")
        return metrics | (
            dict(zip(outcomes, counts.ravel().tolist(), strict=True)) if self.binary else {}
        )


class Model:
    """``predicates`` supply the valuation functions that the run does not have built in."""

    def __init__(
        self,
        run: Run,
        predicates: Sequence[Any] = (),
        device: str = "auto",
        detector: Path | None = None,
    ) -> None:
        self.run, self.predicates, self.device = run, tuple(predicates), device
        record = run.record
        if missing := sorted({*record.plugins} - {mark_of(one).name for one in predicates}):
            used = {word for text in run.files.texts.values() for word in missing if word in text}
            if used or not run.edited:
                raise RulesightError(
                    f"This run needs your own valuation function for: {abridge(missing)}. Pass the "
                    "file that defines it as --plugin FILE.py, or in Python as predicates=[...]."
                )
        try:
            self.schema = Schema.from_json(record.schema) if record.schema else None
        except (KeyError, TypeError) as error:
            raise RulesightError(f"The schema in {run.folder} is damaged: {error}.") from None
        if detector is None and record.detector and record.detector.path:
            detector = Path(record.detector.path)
        expected = record.detector.fingerprint if record.detector else None
        self.loader = Loader(detector, device, self.schema or KANDINSKY, expected=expected)
        self._reasoners: dict[tuple[Schema, str], Reasoner] = {}

    @classmethod
    def open(cls, path: Path, *arguments: Any, **options: Any) -> Model:
        return cls(Run.open(path), *arguments, **options)

    @property
    def fallback(self) -> str | None:
        """The class of examples to which no rule applies, that is, where no target is true.

        A true-or-false task has one, ``true`` or ``false``, only while its target has no clause.
        """
        targets = self.run.record.targets
        heads = {clause.head.predicate for clause in self.run.files.clauses}
        return None if [*targets] == [TRUE] and targets[TRUE] in heads else self.run.record.fallback

    @property
    def default_schema(self) -> Schema:
        """The run's schema; for written rules, the one that their language files imply."""
        if self.schema:
            return self.schema
        constants, signatures = self.run.files.constants, self.run.files.signatures
        named = {name: values for name, values in constants.items() if name in signatures}
        attributes = [
            Attribute(name).including(values)
            for name, values in {**STANDARD_VALUES, **named}.items()
        ]
        return Schema.of(attributes)

    def reasoner(self, schema: Schema | None = None, device: str = "cpu") -> Reasoner:
        """The program as a module, for object vectors in the layout of ``schema``."""
        schema = schema or self.default_schema
        if (schema, device) not in self._reasoners:
            grounding = Grounding(schema, self.run.files, copy.deepcopy(self.predicates), device)
            load_parameters(grounding, self.run)
            grounding.use_thresholds(self.run.files.thresholds, keep_slopes=True)
            targets = [*self.run.record.targets.values()] or None
            reasoner = Reasoner(self.run.files.clauses, grounding=grounding, targets=targets).eval()
            self._check_targets(reasoner)
            self._check_levels(reasoner)
            self._reasoners[schema, device] = reasoner
        return self._reasoners[schema, device]

    def targets(self, reasoner: Reasoner) -> Mapping[str, str]:
        """Each class's predicate. Written rules with several targets name their own classes."""
        names = reasoner.targets
        written = {TRUE: names[0]} if len(names) == 1 else dict(zip(names, names, strict=True))
        return self.run.record.targets or written

    def predict(self, scenes: Scenes) -> Predictions:
        schema = self._schema_for(scenes.schema)
        reasoner = self.reasoner(schema, reasoning_device(self.device, scenes.counts))
        self._check_data(scenes, reasoner)
        scenes = scenes.conform(schema)
        return Predictions(scenes, reasoner, self.targets(reasoner), reasoner.truths(scenes))

    def _schema_for(self, data: Schema) -> Schema:
        """The model's schema, with room for the values that only the data has."""
        if self.schema is None:
            files, implied = self.run.files, self.default_schema.attributes
            declared = [
                one for one in implied if one.name in files.constants or not data.attributes
            ]
            named = mentioned_values(files.clauses + files.background, STANDARD_VALUES)
            added = [Attribute(name, values=(*values,)) for name, values in named.items() if values]
            return data.union(Schema((*declared, *added), boxes=not data.attributes))
        shared = tuple(one for one in data.attributes if one.name in self.schema.by_name)
        return self.schema.union(Schema(shared, boxes=False))

    def _check_targets(self, reasoner: Reasoner) -> None:
        heads = {clause.head.predicate for clause in reasoner.program.clauses}
        if not reasoner.targets or (self.run.edited and heads and not heads & {*reasoner.targets}):
            target = next(iter(reasoner.targets), "kp")
            hint = suggest(target, heads) if heads else ""
            raise RulesightError(f"{self.run.source} has no clause for {target}(X). {hint}".strip())

    def _check_levels(self, reasoner: Reasoner) -> None:
        """A threshold on a number has no sensible default."""
        summary, logistics = self.run.record.summary, reasoner.grounding.logistics
        given = {one.predicate for one in self.run.files.thresholds}
        given |= {*summary.parameters} if summary else set()
        for name in sorted(reasoner.program.needs(reasoner.targets) & logistics.keys() - given):
            if logistics[name].description.start is None:
                raise RulesightError(
                    f"'{name}' has no threshold yet. Add a line such as "
                    f"'{Threshold(name, 2.5)}', or learn one from labelled data: "
                    f"rulesight learn DATA --rules {self.run.source} -o RUN"
                )

    def _check_data(self, scenes: Scenes, reasoner: Reasoner) -> None:
        """Data that lacks what the program reads would quietly get wrong labels."""
        data, grounding = scenes.schema, reasoner.grounding
        needed = reasoner.program.needs(reasoner.targets) & grounding.functions.keys()
        functions = [grounding[name] for name in sorted(needed)]
        if not len(scenes.vectors):
            return
        if not data.boxes and any(getattr(one, "geometric", False) for one in functions):
            raise RulesightError('The program needs positions, but no object has a "box".')
        if (
            self.schema
            and grounding.schema.width != self.schema.width
            and any(isinstance(function, Custom) for function in functions)
        ):
            new = grounding.schema.columns.keys() - self.schema.columns.keys()
            raise RulesightError(
                f"The data has values that the run has no column for ({abridge(sorted(new))}), so "
                "your own predicates would misread it. Learn again with them in consts.txt."
            )
        given = {*data.by_name, *data.relations}
        for name in sorted({*grounding.schema.by_name, *grounding.schema.relations} - given):
            if any(name in predicate for predicate in needed):
                others = given - {*grounding.schema.by_name, *grounding.schema.relations}
                problem = f"The program reads '{name}', which no scene here has."
                if difflib.get_close_matches(name, others):
                    raise RulesightError(
                        f"{problem} They have {abridge(sorted(others))}: rename it."
                    )
                warnings.warn(problem, RulesightWarning, 2)


def mentioned_values(
    clauses: Iterable[Clause], among: Mapping[str, Collection[str]]
) -> dict[str, set[str]]:
    """Which of these values of attributes the clauses name."""
    used = [one for clause in clauses for one in atoms(clause.body)]
    return {
        name: {term.name for one in used if one.predicate == name for term in one.terms} & {*values}
        for name, values in among.items()
    }

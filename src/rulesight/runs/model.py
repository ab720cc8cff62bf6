"""A program with its valuation functions, ready to label scenes."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rulesight.data.function_detector import names_function
from rulesight.data.loader import Loader
from rulesight.data.records import Hints
from rulesight.data.scene_keys import with_scene_keys_of
from rulesight.devices import own_randomness, reasoning_device
from rulesight.errors import RulesightError, abridge
from rulesight.learning.examples import Examples, with_only_label
from rulesight.logic.checks import check_defined, infer_signatures
from rulesight.logic.syntax import Threshold
from rulesight.reasoning.reasoner import Reasoner
from rulesight.runs.implied_keys import mentioned_values, with_mentioned_numbers
from rulesight.runs.new_data import check_keys, check_kinds, check_values, clashing, shared_part
from rulesight.runs.parameters import add_concepts, load_parameters, use_thresholds
from rulesight.runs.predictions import Judged, LabelPredictions, Predictions
from rulesight.runs.run_folder import Run
from rulesight.runs.weighing import stored_weights
from rulesight.runs.without_data import no_target
from rulesight.scenes.contents import shown_schema
from rulesight.scenes.labels import (
    TRUE,
    has_label_sets,
    is_binary,
    is_plain_truth,
    targets_by_class,
)
from rulesight.scenes.scenes import Scenes, column
from rulesight.scenes.schema import (
    DRAWN_VALUES,
    KANDINSKY,
    STANDARD_VALUES,
    TRUE_ABOVE,
    Attribute,
    Schema,
)
from rulesight.scenes.subjects import given_truths, without_key
from rulesight.valuation.custom import mark_of
from rulesight.valuation.grounding import Grounding
from rulesight.valuation.registry import pair_rules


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
        self.schema = run.schema
        missing = {*record.plugins} - {mark_of(one).name for one in predicates}
        if missing := {name for name in missing if not run.edited or _mentions(run, name)}:
            raise RulesightError(
                f"This run needs your own valuation function for: {abridge(sorted(missing))}. Pass "
                "the file that defines it as --plugin FILE.py, or in Python as predicates=[...]."
            )
        self.loader = Loader(detector, device, self.schema or KANDINSKY)
        if stored := record.detector:
            self.loader.learned_fingerprint = stored.fingerprint
            self.loader.learned_function = None if detector else stored.function
            # What a run names is never run as code.
            if detector is None and stored.path and not names_function(stored.path):
                self.loader.detector_path = Path(stored.path)
        named = mentioned_values(run.files, DRAWN_VALUES)
        self.loader.spoken_of = self.default_schema.including(named)
        target = record.settings.get("target") or record.targets.get(TRUE)
        self.loader.hints = Hints(target, self.schema or Schema(()), (*record.per_label,))
        self._reasoners: dict[tuple[Schema, str], Reasoner] = {}

    @property
    def fallback(self) -> str | None:
        """The class of examples to which no rule applies, that is, where no target is true.

        A true-or-false task has one, ``true`` or ``false``, only while its target has no clause.
        """
        record = self.run.record
        return None if is_binary(record.targets) and self.run.has_rule else record.fallback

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
            with own_randomness(0):  # a new module draws its first weights
                grounding = Grounding(
                    schema, self.run.files, copy.deepcopy(self.predicates), device
                )
                add_concepts(grounding, self.run)
            load_parameters(grounding, self.run)
            use_thresholds(grounding, self.run)
            targets, arity = [*self.run.record.targets.values()] or None, self._arity(grounding)
            clauses = self.run.files.clauses
            reasoner = Reasoner(clauses, grounding=grounding, targets=targets, arity=arity).eval()
            self._check_targets(reasoner)
            self._check_levels(reasoner)
            self._reasoners[schema, device] = reasoner
        return self._reasoners[schema, device]

    def targets(self, reasoner: Reasoner) -> Mapping[str, str]:
        """Each class's predicate."""
        return self.run.record.targets or targets_by_class(reasoner.targets)

    def predict(self, scenes: Scenes) -> Judged:
        if self.schema:
            scenes = with_scene_keys_of(self.schema, scenes)
        schema, record = self._schema_for(scenes), self.run.record
        reasoner = self.reasoner(schema, reasoning_device(self.device, scenes.counts))
        if self.schema:
            check_kinds(scenes.schema, reasoner)
            check_values(self.schema, scenes, reasoner)
        check_keys(scenes, reasoner, record.optional_keys)
        return self.judge(scenes, reasoner)

    def judge(self, scenes: Scenes, reasoner: Reasoner) -> Judged:
        """Like ``predict``, for scenes that are known to suit this reasoner."""
        targets, arity, schema = self.targets(reasoner), reasoner.arity, reasoner.grounding.schema
        given = given_truths(scenes, targets[TRUE], arity) if arity else None
        for name in clashing(scenes.schema, schema):
            scenes = scenes.conform(without_key(scenes.schema, name))
        scenes, record = scenes.conform(schema), self.run.record
        if is_binary(targets):
            if not arity:
                scenes = with_only_label(scenes, self.loader.hints.target or targets[TRUE])
        elif record.per_label or (not record.targets and has_label_sets(scenes.labels)):
            return self._judge_labels(scenes, reasoner)
        truths, weights = reasoner.truths_by_clause(scenes), stored_weights(self.run, reasoner)
        chances = record.fallback_chances
        return Predictions(
            scenes, reasoner, targets, *truths, self.fallback, chances, given, weights
        )

    def _judge_labels(self, scenes: Scenes, reasoner: Reasoner) -> LabelPredictions:
        targets = self.targets(reasoner)
        # A plain true or false says nothing of any one label, and must not hinder a prediction.
        said = column([None if is_plain_truth(label) else label for label in scenes.labels])
        given = Examples.of(replace(scenes, labels=said), targets, exclusive=False).truths
        truths, by_clause = reasoner.truths_by_clause(scenes)
        heads = np.array([clause.head.predicate for clause in reasoner.target_clauses], object)
        parts = {}
        for i, (label, target) in enumerate(targets.items()):
            alone = copy.copy(reasoner)
            alone.targets = (target,)
            parts[label] = Predictions(
                scenes,
                alone,
                {TRUE: target},
                truths[:, [i]],
                by_clause[:, heads == target],
                self.fallback_of(label),
                self.run.record.of_label(label).fallback_chances,
                given[:, i],
                stored_weights(self.run, alone, label),
                label,
            )
        return LabelPredictions(scenes, reasoner, parts)

    def fallback_of(self, label: str) -> str | None:
        """Like ``fallback``, for one of several labels."""
        target = self.run.record.targets.get(label)
        has_rule = any(clause.head.predicate == target for clause in self.run.files.clauses)
        return None if has_rule else self.run.record.of_label(label).fallback

    def _schema_for(self, scenes: Scenes) -> Schema:
        """The model's schema, with room for the values that only the data has."""
        files, data = self.run.files, scenes.schema
        if self.schema:
            known = {name: one.values for name, one in data.every_attribute.items()}
            shown = shown_schema(scenes, TRUE_ABOVE).including(mentioned_values(files, known))
            return self.schema.union(shared_part(shown, self.schema))
        implied = self.default_schema.attributes
        declared = [one for one in implied if one.name in files.constants or not data.attributes]
        named = mentioned_values(files, DRAWN_VALUES)
        added = [Attribute(name, values=(*values,)) for name, values in named.items() if values]
        schema = data.union(Schema((*declared, *added), boxes=not data.attributes))
        for target in self.run.record.targets.values():
            schema = without_key(schema, target)
        return with_mentioned_numbers(schema, self.run)

    def _arity(self, grounding: Grounding) -> int:
        """A run records it. Of written rules with a named target, the clauses imply it."""
        record, language = self.run.record, grounding.language
        if record.summary or record.arity or not is_binary(record.targets) or not self.run.has_rule:
            return record.arity
        clauses = (*language.defaults, *language.background, *self.run.files.clauses)
        check_defined(clauses, language)
        return min(infer_signatures(clauses, language)[record.targets[TRUE]].objects, 2)

    def _check_targets(self, reasoner: Reasoner) -> None:
        run, record = self.run, self.run.record
        by_hand = run.edited or not (record.summary or record.fallback or record.per_label)
        if not reasoner.targets or (by_hand and run.files.clauses and not run.has_rule):
            raise no_target(run)

    def _check_levels(self, reasoner: Reasoner) -> None:
        """A threshold on a number has no sensible default."""
        logistics = reasoner.grounding.logistics
        needed = reasoner.program.needs(reasoner.targets) & logistics.keys()
        for name in sorted(needed - self.run.thresholds.keys()):
            if logistics[name].description.start is None:
                raise RulesightError(
                    f"'{name}' has no threshold yet. Add a line such as "
                    f"'{Threshold(name, 2.5)}', or learn one from labelled data: "
                    f"rulesight learn DATA --rules {self.run.source} -o RUN"
                )


def _mentions(run: Run, predicate: str) -> bool:
    through_pairs = (rule.head.predicate for rule in pair_rules(predicate))
    return not run.named.isdisjoint((predicate, *through_pairs))

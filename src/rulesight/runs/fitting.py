"""Learns a model from data, and records how well it does."""

import copy
import re
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from rulesight.data.function_detector import DetectorFunction, name_of
from rulesight.data.label_table import goes_by_name
from rulesight.data.labelling import plain_values
from rulesight.data.loader import Loader
from rulesight.data.records import Hints
from rulesight.devices import own_randomness, reasoning_device
from rulesight.files import read_text
from rulesight.learning.examples import with_only_label
from rulesight.learning.induction import Induction
from rulesight.learning.loop import learn
from rulesight.learning.settings import Settings
from rulesight.learning.summary import ClauseSummary
from rulesight.learning.task import Task, language_files
from rulesight.learning.thresholds import settle
from rulesight.logic.formulas import read_axioms
from rulesight.logic.language_files import LanguageFiles
from rulesight.logic.syntax import Clause, Threshold
from rulesight.reasoning.reasoner import Reasoner
from rulesight.runs.folds import cross_validate, deal_folds
from rulesight.runs.implied_keys import mentioned_values
from rulesight.runs.measuring import calibrate, choose_fallback, measure
from rulesight.runs.model import Model
from rulesight.runs.parameters import (
    can_memorise,
    concept_records,
    describe_parameters,
    dump_parameters,
    start_from,
)
from rulesight.runs.portraits import add_portraits
from rulesight.runs.predictions import Judged
from rulesight.runs.record import DetectorRecord, LabelRecord, Record, task_line
from rulesight.runs.run_folder import Run
from rulesight.scenes.contents import scenes_lacking
from rulesight.scenes.labels import (
    TRAIN,
    VAL,
    is_binary,
    meaning_of,
    read_label,
)
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import DRAWN_VALUES, KANDINSKY
from rulesight.scenes.subjects import target_arity, without_key
from rulesight.search.budget import INTERRUPTED
from rulesight.valuation.custom import Custom
from rulesight.valuation.grounding import Grounding

HEADING = "% Learned by rulesight. You can edit it: every command reads the program from here."


class _Loaded(NamedTuple):
    """``labels`` are as the caller gave them."""

    scenes: Scenes
    tests: list[Scenes]
    labels: Any
    seconds: float


class Fitter:
    """``function`` is the user's own detector. The files that the settings name are read at once,
    so that a mistake in them does not wait for the detector."""

    def __init__(
        self,
        settings: Settings,
        predicates: Sequence[Any],
        pretrained: Run | None,
        function: DetectorFunction | None,
    ) -> None:
        self.settings, self.predicates = settings, predicates
        self.files = language_files(settings)
        self.files.check_syntax()
        self.axioms = read_axioms(settings.kb) if settings.kb else ()
        self.pretrained = pretrained or (
            Run.open(settings.pretrained) if settings.pretrained else None
        )
        self.loader = Loader(
            settings.detector,
            settings.device,
            strict=not settings.allow_unfamiliar,
            hints=Hints(settings.target),
            spoken_of=KANDINSKY.including(mentioned_values(self.files, DRAWN_VALUES)),
            function=function,
        )

    def fit(self, data: Any, labels: Any) -> Model:
        settings, loaded = self.settings, self._load(data, labels)
        if not settings.folds:
            return self._learn(loaded)
        about_objects = bool(target_arity(loaded.scenes.schema, settings.target))
        folds = deal_folds(loaded.scenes, settings.folds, about_objects, settings.seed)
        model = self._learn(loaded)
        summary = model.run.record.summary
        if summary and summary.stopped != INTERRUPTED:
            start = time.perf_counter()
            summary.cross_validation = cross_validate(
                loaded.scenes, folds, lambda scenes: self._learn(self._load(scenes)), model
            )
            summary.seconds["folds"] = round(time.perf_counter() - start, 4)
        return model

    def _load(self, data: Any, labels: Any = None) -> _Loaded:
        start, target = time.perf_counter(), self.settings.target
        with own_randomness(self.settings.seed):
            scenes, tests = self.loader.load_for_learning(data, labels)
        if target and not target_arity(scenes.schema, target):
            scenes = with_only_label(scenes, target)
        return _Loaded(scenes, tests, labels, time.perf_counter() - start)

    def _learn(self, loaded: _Loaded) -> Model:
        settings, loader = self.settings, self.loader
        scenes = _with_written_values(loaded.scenes, self.files, loader)
        schema, arity = scenes.schema, target_arity(scenes.schema, settings.target)
        if settings.target and (arity or settings.target not in schema.by_name):
            schema = without_key(schema, settings.target)
        device = reasoning_device(settings.device, scenes.counts)
        with own_randomness(settings.seed, device):
            grounding = Grounding(schema, self.files, copy.deepcopy(self.predicates), device).eval()
            trusted = self._set_starting_values(grounding)
            task = Task.of(scenes if arity else scenes.conform(schema), grounding, settings)
            induction, chosen = learn(Induction(task, grounding, settings, self.axioms, trusted))
            run, reasoner = _as_run(induction, chosen, scenes)

            record, summary = run.record, induction.summary
            seconds = {"detect": loaded.seconds, **summary.seconds}
            summary.seconds = {stage: round(one, 4) for stage, one in seconds.items()}
            record.labels = _spellings(task, loaded.labels, from_folders=bool(loader.detector))
            record.detector = self._detector_record()
            model = Model(run, self.predicates, settings.device)
            model.loader.detector, model.loader.function = loader.detector, loader.function
            seen = choose_fallback(model, model.judge(scenes, reasoner))
            unseen = _unseen_by_networks(seen, induction) if can_memorise(reasoner) else None
            measure(model, calibrate(model, seen, unseen), loaded.tests)
        if line := task_line(record):
            run.program += f"{line}\n"
        return model

    def _set_starting_values(self, grounding: Grounding) -> set[str]:
        """Returns the predicates whose values the user chose."""
        settings, written = self.settings, self.files.thresholds
        trusted = {*settings.thresholds, *(one.predicate for one in written)}
        if self.pretrained:
            trusted |= start_from(grounding, self.pretrained)
            for concept in grounding.concepts.values():  # the search must not change what they mean
                concept.requires_grad_(not settings.searches)
            grounding.use_thresholds(written, keep_slopes=True)
        grounding.set_thresholds(settings.thresholds)
        for name in settings.frozen:
            grounding[name].requires_grad_(False)
        return trusted

    def _detector_record(self) -> DetectorRecord | None:
        loader, path = self.loader, self.settings.detector
        if loader.detector:
            return DetectorRecord(
                loader.detector.fingerprint, str(path.resolve()) if path else None
            )
        if loader.function is not None:
            return DetectorRecord("", function=name_of(loader.function))
        return None


def _with_written_values(scenes: Scenes, files: LanguageFiles, loader: Loader) -> Scenes:
    """With room for declared constants, and for what rules name and the detector could see.

    The user's own detector declares its vocabulary, and their predicates rely on those columns.
    """
    vocabulary = loader.detector.vocabulary if loader.detector else {}
    named = vocabulary if loader.detector_path else mentioned_values(files, vocabulary)
    return scenes.conform(scenes.schema.including(files.constants).including(named))


def _as_run(induction: Induction, chosen: Sequence[Clause], scenes: Scenes) -> tuple[Run, Reasoner]:
    reasoner, grounding = induction.reasoner(chosen).eval(), induction.grounding
    summary, trained = induction.summary, induction.trainer.changing(reasoner)
    thresholds = settle(reasoner, trained, scenes)
    summary.program = [ClauseSummary(str(clause), 1.0) for clause in reasoner.program.clauses]
    summary.parameters = describe_parameters(trained, reasoner)
    used = reasoner.program.needs([*reasoner.program.rules, *induction.trainer.mentioned])
    task, settings = induction.task, induction.settings
    keys = [*grounding.schema.every_attribute, "box"]
    record = Record(
        targets=dict(task.targets),
        schema=asdict(grounding.schema),
        language=grounding.files.language_texts,
        knowledge_base=read_text(settings.kb) if settings.kb else None,
        settings=_portable(settings),
        plugins=[k for k, f in grounding.functions.items() if isinstance(f, Custom) and k in used],
        concepts=concept_records(grounding, used),
        summary=summary,
        arity=reasoner.arity,
        thresholds=thresholds,
        per_label={} if task.train.exclusive else {name: LabelRecord() for name in task.targets},
        optional_keys=[key for key in keys if scenes_lacking(scenes, key).any()],
    )
    lines = [HEADING, *(one.clause for one in summary.program)]
    lines += [str(Threshold(*pair)) for pair in thresholds.items()]
    program = "".join(f"{line}\n" for line in lines)
    run = Run(record, program, parameters=dump_parameters(grounding))
    add_portraits(run, grounding, used, task.train.scenes)
    return run, reasoner


def _spellings(task: Task, labels: Any, from_folders: bool) -> list[Any] | None:
    """The classes as the caller wrote them, such as 0 and 1, so that predictions compare equal."""
    if not task.train.exclusive:
        return None
    if labels is None or goes_by_name(labels):
        whole = all(re.fullmatch("0|-?[1-9][0-9]{0,17}", name) for name in task.targets)
        return [*map(int, task.targets)] if whole and not from_folders else None
    spelt = {text: value for value in plain_values(labels, Hints()) if (text := read_label(value))}
    if not is_binary(task.targets):
        return [spelt[name] for name in task.targets]
    by_truth = {meaning_of(text): spelt[text] for text in task.train.scenes.labels if text in spelt}
    return [by_truth.get(False, False), by_truth.get(True, True)]


def _portable(settings: Settings) -> dict[str, Any]:
    """With absolute paths, so that the file works as a config from anywhere."""
    paths = {key: value.resolve() for key, value in settings if hasattr(value, "resolve")}
    return settings.model_copy(update=paths).model_dump(mode="json")


def _unseen_by_networks(seen: Judged, induction: Induction) -> np.ndarray:
    """Marks the validation examples, and the training examples that were held out."""
    scenes = seen.scenes
    unseen, training = scenes.in_split(VAL), scenes.in_split(TRAIN)
    unseen[training if induction.task.arity else training & scenes.labelled] = induction.is_held_out
    return unseen[seen.subjects.scene] & seen.labelled_in(TRAIN, VAL)

"""Learns a model from data, and records how well it does."""

import copy
import math
import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from rulesight.data.function_detector import DetectorFunction, name_of
from rulesight.data.label_table import goes_by_name
from rulesight.data.labelling import plain_values
from rulesight.data.loader import Loader
from rulesight.data.records import Hints
from rulesight.devices import own_randomness, reasoning_device
from rulesight.files import read_text
from rulesight.learning.examples import TRUE, with_only_label
from rulesight.learning.induction import Induction
from rulesight.learning.loop import learn
from rulesight.learning.settings import Settings
from rulesight.learning.summary import ClauseSummary
from rulesight.learning.task import Task, language_files
from rulesight.logic.language_files import CLAUSES, LanguageFiles
from rulesight.logic.syntax import Clause, Threshold
from rulesight.reasoning.reasoner import Reasoner
from rulesight.runs.folds import cross_validate, deal_folds
from rulesight.runs.measuring import calibrate, choose_fallback, measure
from rulesight.runs.model import Model, mentioned_values
from rulesight.runs.parameters import (
    add_concepts,
    concept_records,
    dump_parameters,
    load_parameters,
)
from rulesight.runs.portraits import add_portraits
from rulesight.runs.predictions import Judged
from rulesight.runs.record import DetectorRecord, LabelRecord, Record, task_line
from rulesight.runs.run_folder import Run
from rulesight.scenes.contents import scenes_lacking
from rulesight.scenes.labels import TRAIN, VAL, meaning_of, read_label
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import DRAWN_VALUES, KANDINSKY
from rulesight.scenes.subjects import target_arity, without_key
from rulesight.search.budget import INTERRUPTED
from rulesight.valuation.custom import Custom
from rulesight.valuation.functions import Logistic
from rulesight.valuation.grounding import Grounding

HEADING = "% Learned by rulesight. You can edit it: every command reads the program from here."
FEW_PARAMETERS = 8


def fit(
    data: Any,
    labels: Any,
    settings: Settings,
    predicates: Sequence[Any],
    pretrained: Run | None = None,
    function: DetectorFunction | None = None,
) -> Model:
    """``function`` is the user's own detector."""
    files = language_files(settings)
    for part in ("signatures", "constants", "background", "clauses", "modes"):
        getattr(files, part)  # a typing mistake should not wait for the detector
    loader = Loader(settings.detector, settings.device, strict=not settings.allow_unfamiliar)
    loader.hints, loader.function = Hints(settings.target), function
    written = mentioned_values(files.clauses + files.background, DRAWN_VALUES)
    loader.model_schema = KANDINSKY.including(written)

    def fit_fold(scenes: Scenes) -> Model:
        return _fit(_load(loader, scenes, None, settings), loader, settings, predicates, pretrained)

    loaded = _load(loader, data, labels, settings)
    about_objects = bool(target_arity(loaded.scenes.schema, settings.target))
    folds = None
    if settings.folds:
        folds = deal_folds(loaded.scenes, settings.folds, about_objects, settings.seed)
    model = _fit(loaded, loader, settings, predicates, pretrained)
    summary = model.run.record.summary
    if folds is not None and summary and summary.stopped != INTERRUPTED:
        start = time.perf_counter()
        summary.cross_validation = cross_validate(loaded.scenes, folds, fit_fold, model)
        summary.seconds["folds"] = round(time.perf_counter() - start, 4)
    return model


class _Loaded(NamedTuple):
    """``labels`` are as the caller gave them."""

    scenes: Scenes
    tests: list[Scenes]
    labels: Any
    seconds: float


def _load(loader: Loader, data: Any, labels: Any, settings: Settings) -> _Loaded:
    start = time.perf_counter()
    with own_randomness(settings.seed):
        scenes, tests = loader.load_for_learning(data, labels)
    if settings.target and not target_arity(scenes.schema, settings.target):
        scenes = with_only_label(scenes, settings.target)
    return _Loaded(scenes, tests, labels, time.perf_counter() - start)


def _fit(
    loaded: _Loaded,
    loader: Loader,
    settings: Settings,
    predicates: Sequence[Any],
    pretrained: Run | None,
) -> Model:
    scenes, tests, labels, seconds = loaded
    files = language_files(settings)
    scenes = _with_written_values(scenes, files, loader)
    arity = target_arity(scenes.schema, settings.target)
    schema = scenes.schema
    if arity or settings.target not in schema.by_name:
        schema = without_key(schema, settings.target or "")
    device = reasoning_device(settings.device, scenes.counts)
    with own_randomness(settings.seed, device):
        grounding = Grounding(schema, files, copy.deepcopy(predicates), device).eval()
        trusted = _prepare(grounding, settings, pretrained)
        task = Task.of(scenes if arity else scenes.conform(schema), grounding, settings)
        induction, chosen = learn(task, grounding, settings, trusted)
        run, reasoner = _as_run(induction, chosen, scenes)

        record, summary = run.record, induction.summary
        summary.seconds = {
            k: round(one, 4) for k, one in {"detect": seconds, **summary.seconds}.items()
        }
        record.settings = _portable(settings)
        record.knowledge_base = read_text(settings.kb) if settings.kb else None
        record.labels = _spellings(task, labels, from_folders=loader.detector is not None)
        if loader.detector:
            path = str(settings.detector.resolve()) if settings.detector else None
            record.detector = DetectorRecord(loader.detector.fingerprint, path)
        elif loader.function is not None:
            record.detector = DetectorRecord("", function=name_of(loader.function))
        model = Model(run, predicates, settings.device)
        model.loader.detector, model.loader.function = loader.detector, loader.function
        seen = choose_fallback(model, model.judge(scenes, reasoner))
        unseen = _unseen_by_networks(seen, induction) if _can_memorise(reasoner) else None
        measure(model, calibrate(model, seen, unseen), tests)
    if line := task_line(record):
        run.program += f"{line}\n"
    return model


def _with_written_values(scenes: Scenes, files: LanguageFiles, loader: Loader) -> Scenes:
    """With room for declared constants, and for what rules name and the detector could see.

    The user's own detector declares its vocabulary, and their predicates rely on those columns.
    """
    vocabulary = loader.detector.vocabulary if loader.detector else {}
    clauses = files.clauses + files.background
    named = vocabulary if loader.detector_path else mentioned_values(clauses, vocabulary)
    return scenes.conform(scenes.schema.including(files.constants).including(named))


def _as_run(induction: Induction, chosen: Sequence[Clause], scenes: Scenes) -> tuple[Run, Reasoner]:
    reasoner, grounding = induction.reasoner(chosen).eval(), induction.grounding
    summary, trained = induction.summary, induction.trainer.changing(reasoner)
    thresholds = _settle_thresholds(reasoner, trained, scenes)
    summary.program = [ClauseSummary(str(clause), 1.0) for clause in reasoner.program.clauses]
    summary.parameters = _describe_parameters(trained, reasoner)
    used = reasoner.program.needs([*reasoner.program.rules, *induction.trainer.mentioned])
    task = induction.task
    keys = [*grounding.schema.every_attribute, "box"]
    record = Record(
        targets=dict(task.targets),
        schema=asdict(grounding.schema),
        language={name: text for name, text in grounding.files.texts.items() if name != CLAUSES},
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
    add_portraits(run, grounding, used, induction.task.train.scenes)
    return run, reasoner


def _prepare(grounding: Grounding, settings: Settings, pretrained: Run | None) -> set[str]:
    """Gives the predicates their starting values, and returns those that the user chose."""
    trusted = {*settings.thresholds, *(one.predicate for one in grounding.files.thresholds)}
    pretrained = pretrained or (Run.open(settings.pretrained) if settings.pretrained else None)
    if pretrained and pretrained.record.summary:
        learned = {*pretrained.record.summary.parameters, *pretrained.record.concepts}
        trusted |= learned
        add_concepts(grounding, pretrained)
        load_parameters(grounding, pretrained, only=learned)
        for concept in grounding.concepts.values():  # the search must not change what they mean
            concept.requires_grad_(not settings.searches)
        for name in pretrained.thresholds.keys() & grounding.logistics.keys():
            grounding.logistics[name].move_threshold(pretrained.thresholds[name])
        grounding.use_thresholds(grounding.files.thresholds, keep_slopes=True)
    grounding.set_thresholds(settings.thresholds)
    for name in settings.frozen:
        grounding[name].requires_grad_(False)
    return trusted


def _spellings(task: Task, labels: Any, from_folders: bool) -> list[Any] | None:
    """The classes as the caller wrote them, such as 0 and 1, so that predictions compare equal."""
    if not task.train.exclusive:
        return None
    if labels is None or goes_by_name(labels):
        whole = all(re.fullmatch("0|-?[1-9][0-9]{0,17}", name) for name in task.targets)
        return [*map(int, task.targets)] if whole and not from_folders else None
    spelt = {text: value for value in plain_values(labels, Hints()) if (text := read_label(value))}
    if [*task.targets] != [TRUE]:
        return [spelt[name] for name in task.targets]
    by_truth = {meaning_of(text): spelt[text] for text in task.train.scenes.labels if text in spelt}
    return [by_truth.get(False, False), by_truth.get(True, True)]


def _portable(settings: Settings) -> dict[str, Any]:
    """With absolute paths, so that the file works as a config from anywhere."""
    paths = {key: value.resolve() for key, value in settings if hasattr(value, "resolve")}
    return settings.model_copy(update=paths).model_dump(mode="json")


def _can_memorise(reasoner: Reasoner) -> bool:
    """Whether the program uses a trained network, which is too sure of its training examples."""
    used, learnable = reasoner.program.needs(reasoner.targets), reasoner.grounding.learnable
    return any(_size(learnable[name]) > FEW_PARAMETERS for name in used & learnable.keys())


def _unseen_by_networks(seen: Judged, induction: Induction) -> np.ndarray:
    """Marks the validation examples, and the training examples that were held out."""
    scenes = seen.scenes
    unseen = scenes.in_split(VAL)
    unseen[scenes.in_split(TRAIN) & (scenes.labelled | bool(induction.task.arity))] = (
        induction.held_out
    )
    return unseen[seen.subjects.scene] & seen.labelled_in(TRAIN, VAL)


def _size(function: nn.Module) -> int:
    return sum(one.numel() for one in function.parameters())


def _describe_parameters(trained: Mapping[str, Any], reasoner: Reasoner) -> dict[str, str]:
    """In human terms, for each predicate of the program that has parameters."""
    used, described = reasoner.program.needs(reasoner.targets), {}
    for name, function in reasoner.grounding.functions.items():
        if name not in used and name not in trained:
            continue
        own: Any = getattr(function, "function", function)
        parameters = {k.removeprefix("function."): one for k, one in function.named_parameters()}
        if name in reasoner.grounding.logistics or hasattr(own, "describe"):
            described[name] = str(own.describe())
        elif name in reasoner.grounding.concepts:
            described[name] = "an invented concept"
        elif (count := _size(function)) > FEW_PARAMETERS:
            described[name] = f"{count} learned parameters"
        elif parameters:
            described[name] = ", ".join(
                f"{key} = {' '.join(f'{value:.3g}' for value in one.flatten().tolist())}"
                for key, one in parameters.items()
            )
    return described


def _settle_thresholds(
    reasoner: Reasoner, trained: Collection[str], scenes: Scenes
) -> dict[str, float]:
    """Rounds the thresholds in use to the digits that matter, which their text will then say.

    Those are the digits that the predicate's slope tells apart, and more if a verdict needs them.
    """
    grounding = reasoner.grounding
    used = {*reasoner.program.needs(reasoner.targets), *trained}
    used |= {one.predicate for one in grounding.files.thresholds}
    logistics = {name: one for name, one in grounding.logistics.items() if name in used}
    exact = {name: one.threshold for name, one in logistics.items()}
    if not exact:
        return {}

    def verdicts_with(thresholds: dict[str, float]) -> np.ndarray:
        for name, threshold in thresholds.items():
            logistics[name].move_threshold(threshold)
        return reasoner.truths(scenes) > 0.5

    verdicts = verdicts_with(exact)
    for more in (0, 1, 2, 4):
        rounded = {
            name: round(exact[name], _decimals(one, exact[name]) + more) + 0.0
            for name, one in logistics.items()
        }
        if np.array_equal(verdicts_with(rounded), verdicts):
            return rounded
    verdicts_with(exact)
    return exact


def _decimals(function: Logistic, threshold: float) -> int:
    doubt = float(function.scale / function.log_slope.detach().exp())
    unit = min(doubt / 2, abs(threshold) / 10 or doubt)
    return -math.floor(math.log10(unit)) if 0 < unit < math.inf else 17

"""Learns a model from data, and records how well it does."""

import copy
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from rulesight.data.loader import Loader, plain_values
from rulesight.data.scenes_file import label_text
from rulesight.devices import reasoning_device
from rulesight.files import read_text
from rulesight.learning.examples import TRUE
from rulesight.learning.induction import Induction
from rulesight.learning.settings import Settings
from rulesight.learning.summary import ClauseSummary, Summary, Suspect
from rulesight.learning.task import Task, language_files
from rulesight.logic.language_files import CLAUSES
from rulesight.logic.program import Program
from rulesight.logic.syntax import Clause, Threshold
from rulesight.reasoning.reasoner import Reasoner
from rulesight.runs.model import Model, Predictions
from rulesight.runs.parameters import dump_parameters, load_parameters
from rulesight.runs.run_folder import DetectorRecord, Record, Run
from rulesight.scenes.labels import SPLITS, TEST, truth_of
from rulesight.scenes.scenes import Scenes
from rulesight.valuation.custom import Custom
from rulesight.valuation.functions import Logistic
from rulesight.valuation.grounding import Grounding

MOST_SUSPECTS = 200


def fit(
    data: Any,
    labels: Any,
    settings: Settings,
    predicates: Sequence[Any],
    pretrained: Run | None = None,
) -> Model:
    files = language_files(settings)
    for part in ("signatures", "constants", "background", "clauses", "modes"):
        getattr(files, part)  # a typing mistake should not wait for the detector
    start = time.perf_counter()
    loader = Loader(settings.detector, settings.device, strict=not settings.allow_unfamiliar)
    scenes = loader.load(data, labels)
    scenes = scenes.conform(scenes.schema.including(files.constants))
    seconds = time.perf_counter() - start

    device = reasoning_device(settings.device, scenes.counts)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        grounding = Grounding(scenes.schema, files, copy.deepcopy(predicates), device).eval()
        trusted = _prepare(grounding, settings, pretrained)
        task = Task.of(scenes, grounding, settings)
        induction = Induction(task, grounding, settings, trusted)
        chosen = induction.run()

    summary = induction.summary
    summary.seconds = {
        k: round(one, 4) for k, one in {"detect": seconds, **summary.seconds}.items()
    }
    reasoner = induction.reasoner(chosen).eval()
    used = reasoner.program.needs([*reasoner.program.rules, *induction.trainer.mentioned])
    thresholds = _thresholds(reasoner, induction.trainer.changing(reasoner))
    summary.data_digest = scenes.digest()
    _measure(summary, Predictions(scenes, reasoner, task.targets, reasoner.truths(scenes)))
    summary.program = _describe_clauses(induction, chosen, reasoner.program)
    summary.parameters = _describe_parameters(induction.trainer.changing(reasoner), reasoner)
    if not chosen:
        summary.suspects = []

    record = Record(
        dict(task.targets),
        asdict(scenes.schema),
        {name: text for name, text in files.texts.items() if name != CLAUSES},
        read_text(settings.kb) if settings.kb else None,
        [k for k, one in grounding.functions.items() if isinstance(one, Custom) and k in used],
        settings=_portable(settings),
        summary=summary,
    )
    record.labels = _spellings(task, labels, from_folders=loader.detector is not None)
    if loader.detector:
        path = str(settings.detector.resolve()) if settings.detector else None
        record.detector = DetectorRecord(loader.detector.fingerprint, path)
    run = Run(record, _program_text(summary, thresholds), parameters=dump_parameters(grounding))
    model = Model(run, predicates, settings.device)
    model.loader.detector = loader.detector
    return model


def _prepare(grounding: Grounding, settings: Settings, pretrained: Run | None) -> set[str]:
    """Gives the predicates their starting values, and returns those that the user chose."""
    trusted = {*settings.thresholds}
    pretrained = pretrained or (Run.open(settings.pretrained) if settings.pretrained else None)
    if pretrained and pretrained.record.summary:
        trusted |= {*pretrained.record.summary.parameters}
        load_parameters(grounding, pretrained, only=pretrained.record.summary.parameters)
    grounding.set_thresholds(settings.thresholds)
    for name in settings.frozen:
        grounding[name].requires_grad_(False)
    return trusted


def _spellings(task: Task, labels: Any, from_folders: bool) -> list[Any] | None:
    """The classes as the caller wrote them, such as 0 and 1, so that predictions compare equal."""
    if labels is None:
        whole = all(name.removeprefix("-").isdecimal() for name in task.targets)
        return [*map(int, task.targets)] if whole and not from_folders else None
    spelt = {label_text(value): value for value in plain_values(labels)}
    if [*task.targets] != [TRUE]:
        return [spelt[name] for name in task.targets]
    by_truth = {truth_of(text): value for text, value in spelt.items() if text}
    return [by_truth[False], by_truth[True]]


def _portable(settings: Settings) -> dict[str, Any]:
    """With absolute paths, so that the file works as a config from anywhere."""
    paths = {key: value.resolve() for key, value in settings if hasattr(value, "resolve")}
    return settings.model_copy(update=paths).model_dump(mode="json")


def _measure(summary: Summary, predictions: Predictions) -> None:
    scenes: Scenes = predictions.scenes
    expected = predictions.expected
    wrong = scenes.labelled & (predictions.indexes != expected)
    for split in SPLITS:
        if (members := scenes.labelled & scenes.in_split(split)).any():
            summary.accuracy[split] = float((~wrong)[members].mean())
            summary.examples[split] = int(members.sum())
    classes, probabilities = predictions.classes.tolist(), predictions.probabilities
    summary.suspects = [
        Suspect(scenes.names[i], classes[expected[i]], round(float(probabilities[i]), 4))
        for i in np.flatnonzero(wrong & ~scenes.in_split(TEST))[:MOST_SUSPECTS]
    ]


def _describe_clauses(
    induction: Induction, chosen: Mapping[Clause, float], program: Program
) -> list[ClauseSummary]:
    train, described = induction.task.train, []
    for clause in program.clauses:
        if clause not in chosen:
            described.append(ClauseSummary(str(clause), 1.0))
            continue
        target, rules = clause.head.predicate, [*program.clauses]
        if not program.is_recursive(target):
            rules = [one for one in rules if one == clause or one.head.predicate != target]
        alone = Reasoner(rules, grounding=induction.grounding, targets=[target])
        covered = alone.truths(train.scenes)[:, 0] > 0.5
        truths = train.truths[covered, induction.targets.index(target)]
        counts = int(truths.sum()), int((1 - truths).sum())
        described.append(ClauseSummary(str(clause), round(chosen[clause], 4), *counts))
    return described


def _describe_parameters(trained: Mapping[str, Any], reasoner: Reasoner) -> dict[str, str]:
    """In human terms, for each predicate of the program that has parameters."""
    used, described = reasoner.program.needs(reasoner.targets), {}
    for name, function in reasoner.grounding.functions.items():
        if name not in used and name not in trained:
            continue
        own: Any = getattr(function, "function", function)
        parameters = {k.removeprefix("function."): one for k, one in function.named_parameters()}
        if isinstance(function, Logistic) or hasattr(own, "describe"):
            described[name] = str(own.describe())
        elif (count := sum(one.numel() for one in parameters.values())) > 8:
            described[name] = f"{count} learned parameters"
        elif parameters:
            described[name] = ", ".join(
                f"{key} = {' '.join(f'{value:.3g}' for value in one.flatten().tolist())}"
                for key, one in parameters.items()
            )
    return described


def _thresholds(reasoner: Reasoner, trained: Collection[str]) -> list[Threshold]:
    """Those that the program uses or that were trained, set to just what their text will say."""
    used = {*reasoner.program.needs(reasoner.targets), *trained}
    logistics = reasoner.grounding.logistics
    thresholds = [Threshold(name, one.threshold) for name, one in logistics.items() if name in used]
    reasoner.grounding.use_thresholds(thresholds, keep_slopes=True)
    return thresholds


def _program_text(summary: Summary, thresholds: Sequence[Threshold]) -> str:
    heading = (
        "% Learned by rulesight. You can edit it: every command reads the program from here.\n"
    )
    lines = [*(one.clause for one in summary.program), *thresholds]
    return heading + "".join(f"{line}\n" for line in lines)

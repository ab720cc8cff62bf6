"""Cross-validation: learns again without each fold, and sets the results side by side."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulesight.data.repeats import fingerprints
from rulesight.errors import RulesightError, RulesightWarning, warn
from rulesight.learning.summary import CrossValidation, FoldProgram
from rulesight.logic.sameness import form_of
from rulesight.progress import progress
from rulesight.runs.model import Model
from rulesight.runs.predictions import Judged, Predictions
from rulesight.scenes.labels import TEST, meaning_of
from rulesight.scenes.scenes import Scenes, column
from rulesight.scenes.schema import KANDINSKY
from rulesight.search.budget import INTERRUPTED
from rulesight.valuation.descriptions import predicates_of, quantities_of
from rulesight.valuation.registry import pair_rules

NO_FOLD = -1
FEWEST_DISTINCT = 0.5  # of the scenes; with fewer, objects simply have fixed places


def deal_folds(scenes: Scenes, count: int, about_objects: bool, seed: int) -> np.ndarray:
    """Each scene's fold, with the labels in equal shares. A scene with no label is in none.

    Copies of a picture stay together, or each would be scored by a program that has seen it.
    """
    members = np.flatnonzero(scenes.labelled | about_objects)
    prints = fingerprints(scenes) if scenes.schema.boxes else np.arange(len(scenes))
    prints = np.where(
        scenes.counts > 0, prints.astype(np.uint64), np.arange(len(scenes), dtype=np.uint64)
    )
    if len(np.unique(prints[members])) < FEWEST_DISTINCT * len(members):
        prints = np.arange(len(scenes))
    _, firsts, copy_of = np.unique(prints[members], return_index=True, return_inverse=True)
    if len(firsts) < count:
        raise RulesightError(
            f"There are {len(firsts)} different labelled scenes outside the test split, which is "
            f"too few for {count} folds."
        )
    labels = [label and meaning_of(label) for label in scenes.labels[members[firsts]]]
    for label, examples in Counter(labels).items():
        if examples < 2 and isinstance(label, bool | str) and not about_objects:
            raise RulesightError(
                f"Only one scene is labelled '{label}', so its fold could not learn that label. "
                "Add another, or do without folds."
            )
    shuffled = np.random.default_rng(seed).permutation(len(firsts)).tolist()
    folds, dealt = np.full(len(scenes), NO_FOLD), np.zeros(len(firsts), dtype=int)
    dealt[sorted(shuffled, key=lambda one: str(labels[one]))] = np.arange(len(firsts)) % count
    folds[members] = dealt[copy_of]
    return folds


def cross_validate(
    scenes: Scenes, folds: np.ndarray, fit: Callable[[Scenes], Model], final: Model
) -> CrossValidation | None:
    """``fit`` gets the scenes with one fold as their test split. None if it was interrupted."""
    accuracies, sizes, verdicts = [], [], []
    programs: dict[str, list[tuple[int, Model]]] = defaultdict(list)
    count, dealt = int(folds.max()) + 1, scenes[folds != NO_FOLD]
    with progress("Cross-validating", count, logged=True) as advance:
        for fold in range(count):
            splits = column(np.where(folds == fold, TEST, scenes.splits).tolist())
            in_fold = folds[folds != NO_FOLD] == fold
            try:
                # What there is to say of the data was said when all of it was learned from.
                with warnings.catch_warnings(action="ignore", category=RulesightWarning):
                    model = fit(replace(scenes, splits=splits))
                    judged = model.predict(dealt)
                    metrics = judged.metrics(in_fold[judged.subjects.scene])
            except RulesightError as error:
                warn(f"There is no cross-validation. Without fold {fold + 1}: {error}")
                return None
            except KeyboardInterrupt:
                return None
            if (summary := model.run.record.summary) and summary.stopped == INTERRUPTED:
                return None
            accuracies.append(metrics["accuracy"])
            sizes.append(metrics["examples"])
            verdicts.append(_verdicts(judged))
            programs[_form(model)].append((fold + 1, model))
            advance(1)
    commonest_first = sorted(programs.items(), key=lambda pair: -len(pair[1]))
    return CrossValidation(
        mean=float(np.mean(accuracies)),
        standard_deviation=float(np.std(accuracies, ddof=1)),
        accuracies=accuracies,
        examples=sizes,
        folds_agree=len(programs) == 1,
        same_labels=float(np.mean([len({*said}) == 1 for said in zip(*verdicts, strict=True)])),
        programs=[
            FoldProgram([fold for fold, _ in same], _lines(same[0][1]), form == _form(final))
            for form, same in commonest_first
        ],
    )


def _verdicts(judged: Judged) -> list[object]:
    """By name, since a fold may lack one of several labels."""
    if isinstance(judged, Predictions):
        return judged.labels.tolist()
    return [tuple(np.compress(row, [*judged.by_label])) for row in judged.holds]


def _form(model: Model) -> str:
    run, schema = model.run, model.schema or KANDINSKY
    symmetric = {name for name, one in predicates_of(schema).items() if one.symmetric}
    symmetric |= {name for name, one in quantities_of(schema).items() if one.symmetric}
    symmetric |= {rule.head.predicate for name in schema.by_name for rule in pair_rules(name)}
    return form_of(
        run.files.clauses, run.record.targets.values(), symmetric - {*run.record.plugins}
    )


def _lines(model: Model) -> list[str]:
    return [*map(str, (*model.run.files.clauses, *model.run.directives))]

"""Records how well a model that was just learned does."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulesight.data.repeats import count_repeats
from rulesight.errors import RulesightError, RulesightWarning
from rulesight.learning.summary import Summary, Suspect
from rulesight.runs.model import Model
from rulesight.runs.predictions import Predictions
from rulesight.runs.weighing import clause_classes, stored_weights, weigh
from rulesight.scenes.labels import SPLITS, TRAIN, VAL
from rulesight.scenes.scenes import Scenes

MOST_SUSPECTS = 200
FEWEST_HELD_OUT = 20


def choose_fallback(model: Model, seen: Predictions) -> Predictions:
    """Records the likeliest class of the training examples to which no rule applies.

    The classes' overall shares count as one more example, and so decide where there is none.
    """
    if seen.binary and model.run.has_rule:
        return seen
    expected, names, training = seen.expected, seen.class_names, seen.labelled_in(TRAIN)
    uncovered = training & ~(seen.truths > 0.5).any(1)
    counts = np.bincount(expected[uncovered], minlength=len(names))
    shares = np.bincount(expected[training], minlength=len(names)) / training.sum()
    model.run.record.fallback = names[int((counts + shares).argmax())]
    return replace(seen, fallback=model.run.record.fallback)


def calibrate(model: Model, seen: Predictions, held_out: np.ndarray | None = None) -> Predictions:
    """Weighs the clauses on the training and validation examples.

    The examples that ``held_out`` marks alone count, if there are enough.
    """
    members = seen.labelled_in(TRAIN, VAL)
    if held_out is not None and held_out.sum() >= FEWEST_HELD_OUT:
        members = held_out
    if not members.any():
        raise RulesightError(
            "Weights need labelled examples, and test data has no say in them. Give a validation "
            "split, or examples with no split."
        )
    weigh(model.run.record, seen, members)
    return replace(seen, weights=stored_weights(model.run, seen.reasoner))


def measure(model: Model, seen: Predictions, tests: Sequence[Scenes]) -> None:
    """Test scenes go the way of any new data. A fault in them must not cost the program."""
    summary, parts = model.run.record.summary, [seen]
    assert summary is not None
    _add_accuracy(summary, seen)
    _add_covers(summary, seen)
    if model.run.has_rule:
        _add_suspects(summary, seen)
    try:
        if tests:
            parts.append(model.predict(Scenes.join(tests)))
            _add_accuracy(summary, parts[-1])
    except RulesightError as error:
        warnings.warn(f"There is no test accuracy. {error}", RulesightWarning, 2)
    scenes = Scenes.join([part.scenes for part in parts])
    summary.data_digest = scenes.digest()
    if not seen.reasoner.arity:
        # Repeated images were named when they were detected.
        summary.repeated = count_repeats(scenes[scenes.labelled], warn=not model.loader.detector)


def _add_accuracy(summary: Summary, predictions: Predictions) -> None:
    right = predictions.indexes == predictions.expected
    for split in SPLITS:
        if (members := predictions.labelled_in(split)).any():
            summary.accuracy[split] = float(right[members].mean())
            summary.examples[split] = int(members.sum())


def _add_covers(summary: Summary, seen: Predictions) -> None:
    training, expected = seen.labelled_in(TRAIN), seen.expected
    described = {one.clause: one for one in summary.program}
    clauses, classes = seen.reasoner.target_clauses, clause_classes(seen.reasoner, seen.targets)
    for clause, label, truths in zip(clauses, classes, seen.clause_truths.T, strict=True):
        if one := described.get(str(clause)):
            right = expected[training & (truths > 0.5)] == label
            one.positives, one.negatives = int(right.sum()), int((~right).sum())


def _add_suspects(summary: Summary, seen: Predictions) -> None:
    expected, classes, probabilities = seen.expected, seen.classes.tolist(), seen.probabilities
    wrong = np.flatnonzero((expected >= 0) & (seen.indexes != expected))
    names = seen.names if len(wrong) else []
    summary.contradicted = len(wrong)
    summary.suspects = [
        Suspect(names[i], classes[expected[i]], round(float(probabilities[i]), 4))
        for i in wrong[:MOST_SUSPECTS]
    ]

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
from rulesight.scenes.labels import SPLITS, TRAIN
from rulesight.scenes.scenes import Scenes

MOST_SUSPECTS = 200


def choose_fallback(model: Model, seen: Predictions) -> Predictions:
    """Records the likeliest class of the training examples to which no rule applies.

    The classes' overall shares count as one more example, and so decide where there is none.
    """
    if seen.binary and model.run.has_rule:
        return seen
    expected, names, record = seen.expected, seen.class_names, model.run.record
    training = (expected >= 0) & seen.in_split(TRAIN)
    uncovered = training & ~(seen.truths > 0.5).any(1)
    counts = np.bincount(expected[uncovered], minlength=len(names))
    weights = counts + np.bincount(expected[training], minlength=len(names)) / training.sum()
    record.fallback = names[int(weights.argmax())]
    chances = (weights / weights.sum()).round(4).tolist()
    record.fallback_chances = dict(zip(names, chances, strict=True))
    return replace(seen, fallback=record.fallback, fallback_chances=record.fallback_chances)


def measure(model: Model, seen: Predictions, tests: Sequence[Scenes]) -> None:
    """Test scenes go the way of any new data. A fault in them must not cost the program."""
    summary, parts = model.run.record.summary, [seen]
    assert summary is not None
    _add_accuracy(summary, seen)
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
    expected = predictions.expected
    right = predictions.indexes == expected
    for split in SPLITS:
        if (members := (expected >= 0) & predictions.in_split(split)).any():
            summary.accuracy[split] = float(right[members].mean())
            summary.examples[split] = int(members.sum())


def _add_suspects(summary: Summary, seen: Predictions) -> None:
    expected, classes, probabilities = seen.expected, seen.classes.tolist(), seen.probabilities
    wrong = np.flatnonzero((expected >= 0) & (seen.indexes != expected))
    names = seen.names if len(wrong) else []
    summary.contradicted = len(wrong)
    summary.suspects = [
        Suspect(names[i], classes[expected[i]], round(float(probabilities[i]), 4))
        for i in wrong[:MOST_SUSPECTS]
    ]

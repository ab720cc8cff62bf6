"""Records how well a model that was just learned does."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rulesight.data.repeats import count_repeats
from rulesight.errors import RulesightError, warn
from rulesight.learning.networks import FEWEST_HELD_OUT
from rulesight.learning.summary import Summary, Suspect
from rulesight.runs.model import Model
from rulesight.runs.predictions import Judged, LabelPredictions, Predictions
from rulesight.runs.weighing import clause_classes, stored_weights, weigh
from rulesight.scenes.labels import SPLITS, TRAIN, VAL
from rulesight.scenes.scenes import Scenes

MOST_SUSPECTS = 200


def choose_fallback(model: Model, seen: Judged) -> Judged:
    """Records the likeliest class of the training examples to which no rule applies.

    The classes' overall shares count as one more example, and so decide where there is none.
    """

    def with_fallback(part: Predictions) -> Predictions:
        if part.binary and part.reasoner.target_clauses:
            return part
        expected, names, training = part.expected, part.class_names, part.labelled_in(TRAIN)
        uncovered = training & ~(part.truths > 0.5).any(1)
        counts = np.bincount(expected[uncovered], minlength=len(names))
        shares = np.bincount(expected[training], minlength=len(names)) / training.sum()
        fallback = names[int((counts + shares).argmax())]
        model.run.record.of_label(part.label).fallback = fallback
        return replace(part, fallback=fallback)

    return _with_each_part(seen, with_fallback)


def calibrate(model: Model, seen: Judged, held_out: np.ndarray | None = None) -> Judged:
    """Weighs the clauses on the training and validation examples.

    The examples that ``held_out`` marks alone count, if there are enough.
    """
    if not seen.labelled_in(TRAIN, VAL).any():
        raise RulesightError(
            "Weights need labelled examples, and test data has no say in them. Give a validation "
            "split, or examples with no split."
        )

    def weighed(part: Predictions) -> Predictions:
        members = part.labelled_in(TRAIN, VAL)
        if held_out is not None and (members & held_out).sum() >= FEWEST_HELD_OUT:
            members &= held_out
        if members.any():
            weigh(model.run.record, part, members)
        return replace(part, weights=stored_weights(model.run, part.reasoner, part.label))

    return _with_each_part(seen, weighed)


def _with_each_part(seen: Judged, change: Callable[[Predictions], Predictions]) -> Judged:
    if isinstance(seen, LabelPredictions):
        return replace(seen, by_label={name: change(one) for name, one in seen.by_label.items()})
    return change(seen)


def measure(model: Model, seen: Judged, tests: Sequence[Scenes]) -> None:
    """Test scenes go the way of any new data. A fault in them must not cost the program."""
    summary, parts = model.run.record.summary, [seen]
    assert summary is not None
    _add_accuracy(summary, seen)
    for part in seen.parts:
        _add_covers(summary, part)
        if part.reasoner.target_clauses:
            _add_suspects(summary, part)
    try:
        if tests:
            parts.append(model.predict(Scenes.join(tests)))
            _add_accuracy(summary, parts[-1])
    except RulesightError as error:
        warn(f"There is no test accuracy. {error}")
    scenes = Scenes.join([part.scenes for part in parts])
    summary.data_digest = scenes.digest()
    if not seen.reasoner.arity:
        # Repeated images were named when they were detected.
        detected = model.loader.detector is not None
        summary.repeated = count_repeats(scenes[scenes.labelled], quietly=detected)


def _add_accuracy(summary: Summary, predictions: Judged) -> None:
    right = ~predictions.wrong
    for split in SPLITS:
        if (members := predictions.labelled_in(split)).any():
            summary.accuracy[split] = float(right[members].mean())
            summary.examples[split] = int(members.sum())
        for part in predictions.parts:
            if part.label is not None and (members := part.labelled_in(split)).any():
                own = summary.label_accuracy.setdefault(part.label, {})
                own[split] = float((~part.wrong)[members].mean())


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
    wrong = np.flatnonzero(seen.wrong)
    names = seen.names if len(wrong) else []
    summary.contradicted += len(wrong)
    summary.suspects += [
        Suspect(names[i], classes[expected[i]], round(float(probabilities[i]), 4), seen.label)
        for i in wrong[: MOST_SUSPECTS - len(summary.suspects)]
    ]

"""Learns the weights of a model's clauses into its record, and reads them from there."""

from collections.abc import Mapping

import numpy as np

from rulesight.learning.weights import Weights, learn_weights
from rulesight.reasoning.reasoner import Reasoner
from rulesight.runs.predictions import Predictions
from rulesight.runs.record import Record
from rulesight.runs.run_folder import Run
from rulesight.scenes.labels import TRUE, class_names

SUREST = 0.9999  # A weight has four decimals, and rounding must not make it certain.


def weigh(record: Record, predictions: Predictions, members: np.ndarray) -> None:
    """Records the weights that are likeliest for these labelled examples."""
    assert record.summary is not None
    names, reasoner = predictions.class_names, predictions.reasoner
    weights = learn_weights(
        predictions.clause_truths[members],
        clause_classes(reasoner, predictions.targets),
        predictions.expected[members],
        len(names),
    )
    described = {one.clause: one for one in record.summary.program}
    for clause, label, row in zip(
        reasoner.target_clauses, weights.classes, weights.table[:-1], strict=True
    ):
        if one := described.get(str(clause)):
            one.weight = min(round(float(row[label]), 4), SUREST)
            mistakes = {name: row[i] for i, name in enumerate(names) if i != label}
            one.mistakes = _as_shares(mistakes) if len(mistakes) > 1 else {}
    own = record.of_label(predictions.label)
    own.fallback_chances = _as_shares(dict(zip(names, weights.table[-1], strict=True)))
    own.sharpness = round(weights.sharpness, 4)


def stored_weights(run: Run, reasoner: Reasoner, label: str | None = None) -> Weights | None:
    """None where the probability is the raw truth. A clause that was not weighed has weight 1."""
    record, own = run.record, run.record.of_label(label)
    if record.summary is None or own.sharpness is None or run.edited:
        return None
    targets = record.targets if label is None else {TRUE: record.targets[label]}
    names, classes = class_names(targets), clause_classes(reasoner, targets)
    described = {one.clause: one for one in record.summary.program}
    table = np.eye(len(names))[classes]
    for row, clause in zip(table, reasoner.target_clauses, strict=True):
        if one := described.get(str(clause)):
            mistakes = (1 - row) * [one.mistakes.get(name, 1) for name in names]
            row[:] = one.weight * row + (1 - one.weight) * mistakes / mistakes.sum()
    otherwise = np.array([own.fallback_chances[name] for name in names])
    return Weights(classes, np.vstack([table, otherwise / otherwise.sum()]), own.sharpness)


def clause_classes(reasoner: Reasoner, targets: Mapping[str, str]) -> np.ndarray:
    """The class that each of the targets' clauses gives, as an index."""
    names = class_names(targets)
    indexes = {predicate: names.index(name) for name, predicate in targets.items()}
    return np.array([indexes[one.head.predicate] for one in reasoner.target_clauses], dtype=int)


def _as_shares(amounts: Mapping[str, float]) -> dict[str, float]:
    total = sum(amounts.values())
    return {name: float(f"{amount / total:.4g}") for name, amount in amounts.items()}

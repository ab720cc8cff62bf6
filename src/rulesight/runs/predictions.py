"""What a model says of some scenes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rulesight.learning.examples import Examples
from rulesight.learning.weights import Weights
from rulesight.reasoning.reasoner import Reasoner
from rulesight.scenes.labels import TEST, TRUE, class_names, is_binary
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.subjects import Subjects, example_names, subjects_of


@dataclass(frozen=True)
class _OfScenes(ABC):
    """Scenes that a model has labelled, in the layout of its ``reasoner``."""

    scenes: Scenes
    reasoner: Reasoner

    @property
    @abstractmethod
    def labelled(self) -> np.ndarray:
        """Where the data says what is right."""

    @property
    def subjects(self) -> Subjects:
        return subjects_of(self.scenes.counts, self.reasoner.arity)

    @property
    def names(self) -> list[str]:
        return example_names(self.scenes, self.reasoner.arity)

    def in_split(self, split: str) -> np.ndarray:
        """Where an example belongs to this split."""
        return self.scenes.in_split(split)[self.subjects.scene]

    def labelled_in(self, *splits: str) -> np.ndarray:
        """Where an example has a label, and belongs to one of these splits."""
        return self.labelled & np.any([self.in_split(one) for one in splits], axis=0)


@dataclass(frozen=True)
class Predictions(_OfScenes):
    """One decision of each example: true or false, or a class. ``truths`` is (examples, targets).

    An example is a scene, unless the target is about objects; then ``given`` has the data's own
    truth of each, or NaN. ``fallback`` is the class where no rule applies. ``weights`` turn the
    (examples, target clauses) ``clause_truths`` into chances; without them, truths stand in.

    Where it is one of several labels that is decided, ``label`` names it, and ``given`` is set.
    """

    targets: Mapping[str, str]
    truths: np.ndarray
    clause_truths: np.ndarray
    fallback: str | None = None
    fallback_chances: Mapping[str, float] = field(default_factory=dict)
    given: np.ndarray | None = None
    weights: Weights | None = None
    label: str | None = None

    @property
    def binary(self) -> bool:
        return is_binary(self.targets)

    @property
    def classes(self) -> np.ndarray:
        return np.array([False, True] if self.binary else [*self.targets])

    @property
    def class_names(self) -> list[str]:
        return class_names(self.targets)

    @property
    def class_titles(self) -> list[str]:
        """As a reader is told them."""
        return self.class_names if self.label is None else [f"not {self.label}", self.label]

    @property
    def without_rule(self) -> np.ndarray:
        """Where no rule applies. A true-or-false program with a rule also decides what is false."""
        if self.binary and self.fallback is None:
            return np.zeros(len(self.truths), dtype=bool)
        return self.greatest_truths <= 0.5

    @property
    def indexes(self) -> np.ndarray:
        """Each example's predicted class, as an index into ``classes``."""
        indexes = (self.truths[:, 0] > 0.5).astype(int) if self.binary else self.truths.argmax(1)
        if self.fallback is not None:
            indexes[self.without_rule] = self.class_names.index(self.fallback)
        return indexes

    @property
    def labels(self) -> np.ndarray:
        return self.classes[self.indexes]

    @property
    def chances(self) -> np.ndarray:
        """(examples, classes). Each row sums to 1."""
        if self.weights:
            return self.weights.chances(self.clause_truths, self.indexes)
        truths, tiny = self.truths.astype(float), float(np.finfo(np.float32).tiny)
        chances = np.hstack([1 - truths, truths]) if self.binary else truths + tiny
        if self.fallback is not None:
            chances[self.without_rule] = [
                self.fallback_chances.get(name, name == self.fallback) for name in self.class_names
            ]
        return chances / chances.sum(1, keepdims=True)

    @property
    def greatest_truths(self) -> np.ndarray:
        """The target's raw truth; with several classes, that of the truest."""
        return self.truths.max(1)

    @property
    def probabilities(self) -> np.ndarray:
        """The chance of true; with several classes, that of the predicted one."""
        if self.weights:
            return self.chances[np.arange(len(self.truths)), 1 if self.binary else self.indexes]
        truths = self.greatest_truths
        if self.fallback is not None:
            name = TRUE if self.binary else self.fallback
            truths[self.without_rule] = self.fallback_chances.get(name, name == self.fallback)
        return truths

    @property
    def expected(self) -> np.ndarray:
        """Each example's given class, as an index into ``classes``, or -1 where it has none."""
        if self.given is not None:
            return np.nan_to_num(self.given, nan=-1).astype(int)
        wanted = Examples.of(self.scenes, self.targets).truths
        indexes = wanted[:, 0] == 1 if self.binary else wanted.argmax(1)
        return np.where(self.scenes.labelled, indexes, -1)

    @property
    def parts(self) -> Sequence[Predictions]:
        """One for each decision that is made of an example."""
        return [self]

    @property
    def labelled(self) -> np.ndarray:
        return self.expected >= 0

    @property
    def wrong(self) -> np.ndarray:
        return self.labelled & (self.indexes != self.expected)

    def metrics(self, members: np.ndarray | None = None) -> dict[str, Any]:
        """By default on all labelled examples. The rows of the confusion are the given classes."""
        expected, names = self.expected, self.class_names
        labelled = self.labelled if members is None else self.labelled & members
        counts = np.zeros((len(names),) * 2, dtype=int)
        np.add.at(counts, (expected[labelled], self.indexes[labelled]), 1)
        metrics = {
            "accuracy": float(counts.trace() / max(counts.sum(), 1)),
            "examples": int(counts.sum()),
            "unit": ("scenes", "objects", "ordered pairs")[self.reasoner.arity],
            "split": TEST if self.in_split(TEST)[labelled].all() else "all",
            "no_rule_applies": int(self.without_rule[labelled].sum()),
            "confusion": {
                given: dict(zip(names, row, strict=True))
                for given, row in zip(names, counts.tolist(), strict=True)
            },
        }
        outcomes = ("true_negatives", "false_positives", "false_negatives", "true_positives")
        return metrics | (
            dict(zip(outcomes, counts.ravel().tolist(), strict=True)) if self.binary else {}
        )


@dataclass(frozen=True)
class LabelPredictions(_OfScenes):
    """Several labels on each scene, each of them true or false whatever the others are."""

    by_label: Mapping[str, Predictions]

    @property
    def parts(self) -> Sequence[Predictions]:
        return [*self.by_label.values()]

    @property
    def classes(self) -> np.ndarray:
        return np.array([*self.by_label])

    @property
    def holds(self) -> np.ndarray:
        """(scenes, labels)."""
        return np.column_stack([part.labels for part in self.parts])

    @property
    def probabilities(self) -> np.ndarray:
        """(scenes, labels): the chance that each holds."""
        return np.column_stack([part.probabilities for part in self.parts])

    @property
    def truths(self) -> np.ndarray:
        return np.hstack([part.truths for part in self.parts])

    @property
    def labelled(self) -> np.ndarray:
        return np.any([part.labelled for part in self.parts], axis=0)

    @property
    def wrong(self) -> np.ndarray:
        return np.any([part.wrong for part in self.parts], axis=0)

    def metrics(self, members: np.ndarray | None = None) -> dict[str, Any]:
        """A scene counts as right if all its labels are, as in scikit-learn."""
        labelled = self.labelled if members is None else self.labelled & members
        each = {label: part.metrics(labelled) for label, part in self.by_label.items()}
        each = {label: own for label, own in each.items() if own["examples"]}
        return {
            "accuracy": float((labelled & ~self.wrong).sum() / max(labelled.sum(), 1)),
            "examples": int(labelled.sum()),
            "unit": "scenes",
            "split": TEST if self.in_split(TEST)[labelled].all() else "all",
            "mean_label_accuracy": sum(own["accuracy"] for own in each.values())
            / max(len(each), 1),
            "labels": each,
        }


Judged = Predictions | LabelPredictions

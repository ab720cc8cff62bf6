"""Scenes with the truth that each target should have on them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rulesight.errors import RulesightError, abridge, suggest, warn
from rulesight.scenes.labels import (
    TRUE,
    Label,
    LabelSet,
    as_set,
    class_names,
    is_binary,
    label_names,
    only_label,
    truth_of,
)
from rulesight.scenes.scenes import Scenes, column, rank_within
from rulesight.scenes.subjects import example_rows, given_truths
from rulesight.search.tuning import FEWEST_SCENES


@dataclass(frozen=True)
class Examples:
    """``truths`` is (examples, targets): 1, 0, or NaN where there is no label.

    An example is a scene, or ``arity`` of its objects. Indexes and ``len`` go by scenes.
    """

    scenes: Scenes
    truths: np.ndarray
    arity: int = 0
    exclusive: bool = True

    @classmethod
    def of(
        cls, scenes: Scenes, targets: Mapping[str, str], arity: int = 0, exclusive: bool = True
    ) -> Examples:
        """``targets`` maps each class to its predicate; a binary task has the class ``true``.

        Unless they are ``exclusive``, they are labels, of which an example may have any number.
        """
        if arity:
            truths = given_truths(scenes, targets[TRUE], arity).astype(np.float32)
            return cls(scenes, truths[:, None], arity)
        rows: dict[Label | None, list[float | None]] = {None: [np.nan] * len(targets)}
        for label in set(scenes.labels) - {None}:
            if not exclusive:
                rows[label] = [*map(as_set(label).truth, targets)]
            elif is_binary(targets) and truth_of(label) is not None:
                rows[label] = [truth_of(label)]
            elif label in targets:
                rows[label] = [label == name for name in targets]
            else:
                where = abridge(scenes.names[scenes.labels == label], 2)
                raise RulesightError(
                    f"The label '{label}' of {where} is none of the model's classes. "
                    + suggest(str(label), class_names(targets))
                )
        truths = np.array([rows[label] for label in scenes.labels], dtype=np.float32)
        return cls(scenes, truths.reshape(len(scenes), len(targets)), exclusive=exclusive)

    @classmethod
    def join(cls, *parts: Examples) -> Examples:
        scenes = Scenes.join([part.scenes for part in parts]).conform(parts[0].scenes.schema)
        return replace(
            parts[0], scenes=scenes, truths=np.concatenate([one.truths for one in parts])
        )

    def __len__(self) -> int:
        return len(self.scenes)

    def __getitem__(self, which: np.ndarray) -> Examples:
        rows = example_rows(self.scenes.counts, self.arity, which)
        return replace(self, scenes=self.scenes[which], truths=self.truths[rows])

    def wrong(self, truths: np.ndarray) -> np.ndarray:
        """Where predicted (scenes, targets) truths contradict the labels."""
        return (abs((truths > 0.5) - self.truths) > 0.5).any(1)

    def balanced_error(self, truths: np.ndarray) -> float:
        """The share of wrong verdicts, where each label counts as much as any other."""
        verdicts = truths > 0.5
        shares = [
            (verdicts[own] != label).mean()
            for label in (0, 1)
            if (own := self.truths == label).any()
        ]
        return float(np.mean(shares))

    def sample(self, most: int, pairs: float, rng: np.random.Generator) -> np.ndarray:
        """The indexes of at most ``most`` scenes with at most about ``pairs`` pairs of objects.

        Where not all fit, the labels are represented as equally as they can be, and a few scenes
        that are far larger than the others are left out.
        """
        order, sizes = rng.permutation(len(self)), self.scenes.counts.astype(float) ** 2
        if not self.arity:
            order = order[_in_turn(self.truths[order])]
        if sizes.sum() > pairs:
            order = order[sizes[order] <= max(pairs / FEWEST_SCENES, 4 * np.median(sizes))]
        affordable = int(np.cumsum(sizes[order]).searchsorted(pairs, "right"))
        return np.sort(order[: min(most, max(affordable, FEWEST_SCENES))])

    def sample_rows(self, most: int, pairs: float, rng: np.random.Generator) -> np.ndarray:
        """Like ``sample``, for the labelled examples of the scenes."""
        rows = example_rows(self.scenes.counts, self.arity, self.sample(most, pairs, rng))
        rows = rows[~np.isnan(self.truths[rows]).all(1)]
        if self.arity:
            rows = rng.permutation(rows)
            rows = np.sort(rows[_in_turn(self.truths[rows])[: 2 * most]])
        return rows

    def rows_in_parts(self, pairs: float) -> Iterator[np.ndarray]:
        """All examples, in runs of scenes that have about this many pairs of objects."""
        part = (np.cumsum(self.scenes.counts**2) // pairs).astype(int)
        for scenes in np.split(np.arange(len(self)), np.flatnonzero(np.diff(part)) + 1):
            yield example_rows(self.scenes.counts, self.arity, scenes)


def with_only_label(scenes: Scenes, name: str) -> Scenes:
    """Scenes that have several labels, as true or false by this one."""
    if not (sets := {label for label in scenes.labels if isinstance(label, LabelSet)}):
        return scenes
    if (names := label_names(sets)) and name not in names:
        warn(f"No example has the label '{name}'. {suggest(name, names)}")
    return replace(scenes, labels=column([only_label(label, name) for label in scenes.labels]))


def _in_turn(truths: np.ndarray) -> np.ndarray:
    """An order that takes the labels in turn."""
    kinds = np.nan_to_num(truths, nan=-1) @ np.arange(1, truths.shape[1] + 1)
    if ((holding := truths == 1).sum(1) > 1).any():  # of several labels, the rarest counts
        rarest = np.where(holding, holding.sum(0), np.inf).argmin(1)
        kinds = np.where(holding.any(1), rarest, -1)
    return np.argsort(rank_within(kinds), kind="stable")

"""Scenes with the truth that each target should have on them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rulesight.errors import RulesightError, abridge, suggest
from rulesight.scenes.labels import truth_of
from rulesight.scenes.scenes import Scenes, rank_within
from rulesight.scenes.subjects import example_rows, given_truths

TRUE = "true"


@dataclass(frozen=True)
class Examples:
    """``truths`` is (examples, targets): 1, 0, or NaN where there is no label.

    An example is a scene, or ``arity`` of its objects. Indexes and ``len`` go by scenes.
    """

    scenes: Scenes
    truths: np.ndarray
    arity: int = 0

    @classmethod
    def of(cls, scenes: Scenes, targets: Mapping[str, str], arity: int = 0) -> Examples:
        """``targets`` maps each class to its predicate; a binary task has the class ``true``."""
        if arity:
            truths = given_truths(scenes, targets[TRUE], arity).astype(np.float32)
            return cls(scenes, truths[:, None], arity)
        rows: dict[str | None, list[float | None]] = {None: [np.nan] * len(targets)}
        for label in set(scenes.labels) - {None}:
            rows[label] = (
                [truth_of(label)] if [*targets] == [TRUE] else [label == c for c in targets]
            )
            if rows[label] == [None] or ([*targets] != [TRUE] and label not in targets):
                known = ("true", "false") if [*targets] == [TRUE] else targets
                where = abridge(scenes.names[scenes.labels == label], 2)
                raise RulesightError(
                    f"The label '{label}' of {where} is none of the model's classes. "
                    + suggest(label, known)
                )
        truths = np.array([rows[label] for label in scenes.labels], dtype=np.float32)
        return cls(scenes, truths.reshape(len(scenes), len(targets)))

    @classmethod
    def join(cls, *parts: Examples) -> Examples:
        scenes = Scenes.join([part.scenes for part in parts]).conform(parts[0].scenes.schema)
        return cls(scenes, np.concatenate([part.truths for part in parts]), parts[0].arity)

    def __len__(self) -> int:
        return len(self.scenes)

    def __getitem__(self, which: np.ndarray) -> Examples:
        rows = example_rows(self.scenes.counts, self.arity, which)
        return Examples(self.scenes[which], self.truths[rows], self.arity)

    def wrong(self, truths: np.ndarray) -> np.ndarray:
        """Where predicted (scenes, targets) truths contradict the labels."""
        return (abs((truths > 0.5) - self.truths) > 0.5).any(1)

    def sample(self, most: int, pairs: float, rng: np.random.Generator) -> np.ndarray:
        """The indexes of at most ``most`` scenes with at most about ``pairs`` pairs of objects.

        Where not all fit, the labels are represented as equally as they can be.
        """
        each = float((self.scenes.counts**2).mean()) if len(self) else 1
        most = int(min(most, max(pairs / max(each, 1), 8)))
        order = rng.permutation(len(self))
        if self.arity:
            return np.sort(order[:most])
        kinds = np.nan_to_num(self.truths[order], nan=-1) @ np.arange(1, self.truths.shape[1] + 1)
        return np.sort(order[np.argsort(rank_within(kinds), kind="stable")[:most]])

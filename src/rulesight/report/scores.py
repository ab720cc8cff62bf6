"""The page's figures: the program and its rivals on the reported data, each with its data named."""

import copy
import math
from dataclasses import dataclass, replace

import numpy as np

from rulesight.errors import RulesightError
from rulesight.learning.summary import RivalSummary, Summary
from rulesight.reasoning.reasoner import Reasoner
from rulesight.report.findings import SPLIT_TITLES
from rulesight.runs.predictions import Judged, Predictions
from rulesight.scenes.labels import SPLITS


@dataclass(frozen=True)
class Score:
    """The program on the labelled examples of one split. ``confusions`` has one matrix, with
    a row for each given class; with several labels, one for each."""

    split: str
    title: str
    members: np.ndarray
    accuracy: float
    examples: int
    confusions: list[dict[str, dict[str, int]]]


@dataclass(frozen=True)
class RivalScore:
    """``accuracies`` has one for each of the program's scores."""

    accuracies: list[float]
    disagreements: int


class Scores:
    """``splits`` starts with the most telling one. ``own`` is whether the run learned from them."""

    def __init__(self, predictions: Judged, recorded: Summary | None) -> None:
        self._predictions = predictions
        members = {split: predictions.labelled_in(split) for split in reversed(SPLITS)}
        self.splits = [self._score(split, one) for split, one in members.items() if one.any()]
        self.own = recorded is not None and self._are_those_of(recorded)
        if self.own:
            self.splits = [
                replace(one, title=f"the run's {SPLIT_TITLES[one.split]} data")
                for one in self.splits
            ]

    def of_rival(self, rival: RivalSummary) -> RivalScore | None:
        """None if the rival cannot run, as when it needs a plug-in that the program does not."""
        whole = self._predictions
        if not (deciding := [one for one in whole.parts if rival.target in one.reasoner.targets]):
            return None
        (program,) = deciding
        grounding = copy.deepcopy(program.reasoner.grounding)
        try:
            grounding.set_thresholds(rival.thresholds)
            reasoner = Reasoner(
                rival.clauses,
                grounding=grounding,
                targets=[rival.target],
                arity=program.reasoner.arity,
            ).eval()
        except RulesightError:
            return None
        truths = program.truths.copy()
        column = program.reasoner.targets.index(rival.target)
        truths[:, column] = reasoner.truths(program.scenes)[:, 0]
        said = replace(program, truths=truths).indexes
        wrong = [one.wrong for one in whole.parts if one is not program]
        right = ~np.any([*wrong, program.labelled & (said != program.expected)], axis=0)
        accuracies = [float(right[one.members].mean()) for one in self.splits]
        return RivalScore(accuracies, int((said != program.indexes).sum()))

    def _score(self, split: str, members: np.ndarray) -> Score:
        whole = self._predictions
        if any(whole.scenes.splits[whole.subjects.scene[members]]):
            title = f"the reported data's '{split}' split"
        else:
            title = "the reported data" + " with no split" * any(whole.scenes.splits)
        metrics = whole.metrics(members)
        confusions = [_confusion(part, members) for part in whole.parts]
        return Score(split, title, members, metrics["accuracy"], metrics["examples"], confusions)

    def _are_those_of(self, recorded: Summary) -> bool:
        if recorded.data_digest:
            return recorded.data_digest == self._predictions.scenes.digest()
        # Runs of format 1 have only their counts and accuracies to be known by.
        return {one.split: one.examples for one in self.splits} == recorded.examples and all(
            math.isclose(one.accuracy, recorded.accuracy[one.split], abs_tol=1e-3)
            for one in self.splits
        )


def _confusion(part: Predictions, members: np.ndarray) -> dict[str, dict[str, int]]:
    titles, rows = part.class_titles, part.metrics(members)["confusion"].values()
    return {
        given: dict(zip(titles, row.values(), strict=True))
        for given, row in zip(titles, rows, strict=True)
    }

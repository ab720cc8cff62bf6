"""What a run has to say, in words, for the terminal and for the page. Nothing here needs torch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from rulesight.learning.summary import RivalSummary, Summary
from rulesight.logic.clauses import parse_clauses
from rulesight.logic.syntax import Clause, quote
from rulesight.report.english import English, after_if
from rulesight.report.english.grammar import several
from rulesight.report.portraits import pictured_in
from rulesight.report.scene_words import scene_in_words
from rulesight.runs.run_folder import Run
from rulesight.scenes.labels import FALSE, TRUE
from rulesight.scenes.schema import KANDINSKY
from rulesight.valuation.descriptions import Cut, predicates_of

SPLIT_TITLES = {"train": "training", "val": "validation", "test": "test"}
UNITS = ("example", "object", "ordered pair")  # by how many objects the target is about
POOR_FIT = 0.95
NO_RULE = (
    "No rule was found: none explains these labels so well that chance is ruled out. "
    "Check the labels, look at what 'rulesight detect' sees, add examples, raise --max-variables, "
    "or add a predicate of your own with --plugin."
)
TOO_FEW = (
    "No rule was found: there are too few examples to tell a rule from chance. Some programs fit "
    "them all, but programs as long would fit almost any labels. Add examples."
)
TENTATIVE = (
    "Too few examples to rule out chance: this is only the likeliest program for these {}. "
    "Add examples before you rely on it."
)
MISFIT = (
    "The program misses many training labels. Either those labels are wrong, or the true rule "
    "needs a concept that the language lacks, and the program only comes near it. Look at the "
    "examples that it contradicts; if their labels are right, add a predicate with --plugin."
)
OVERFITTED = (
    "Overfitting: the networks have memorised training labels, and do much worse on labels that "
    "they never trained on (accuracy {:.3f}). Do not trust the training accuracy. Check the "
    "labels, or add examples."
)
DROPPED = (
    "Overfitting: networks were trained on the objects' looks, but they only memorised training "
    "labels and did no better on held-out ones, so the program does without them."
)
CROWDED = "The scenes are too crowded to search relations, so only single objects were tried."
EDITED = (
    "The program was edited after learning, so the figures that were measured then are left out. "
    "'rulesight evaluate' measures it again. Its probabilities are raw truths, until 'rulesight "
    "learn --rules' weighs its clauses."
)


@dataclass
class SaidClause:
    """``label`` is the class that a target's clause gives. A helper is ``needed`` in English
    unless its meaning is already part of the other sentences."""

    clause: str
    english: str
    label: str | None
    needed: bool = True
    weight: float | None = None
    positives: int | None = None
    negatives: int | None = None

    @property
    def sentence(self) -> str:
        return f"{self.label} if {self.english}." if self.label else f"{self.english}."

    @property
    def reliability(self) -> str | None:
        """None for a helper, and for a clause that was not measured."""
        if self.positives is None or self.negatives is None:
            return None
        covered = self.positives + self.negatives
        said = "covers no training example"
        if covered:
            # Rounding must not hide a mistake.
            share = min(self.positives / covered, 0.99 if self.negatives else 1)
            said = (
                f"right in {share:.0%} of the {several(covered, 'training example')} that it covers"
            )
        return said if self.weight is None else f"{said}; weight {_chance_text(self.weight)}"


@dataclass
class SaidRival:
    """On ``scene`` the program gives the label ``program_says``, and the rival the other."""

    program: list[SaidClause]
    scene: dict[str, Any]
    scene_in_words: list[str]
    figure: str | None
    program_says: str
    rival_says: str
    thresholds: list[str]


class Findings:
    """``summary`` is empty for written rules and edited runs."""

    def __init__(self, run: Run) -> None:
        self.run, self.edited = run, run.edited
        self.learned = run.record.summary is not None and not self.edited
        stored = run.record.summary or Summary()
        # The predicates' parameters are the only result that an edit leaves in force.
        parameters = stored.parameters | _thresholds_in_words(run)
        self.summary = replace(stored if self.learned else Summary(), parameters=parameters)
        self.thresholds = [*map(str, run.directives)]
        self.program = self._say(run.files.clauses)
        for said, measured in zip(self.program, self.summary.program, strict=False):
            if measured.positives is not None:
                weighed = run.record.sharpness is not None or run.record.per_label
                said.weight = measured.weight if weighed else None
                said.positives, said.negatives = measured.positives, measured.negatives
        self.portraits = pictured_in(run)
        self.rivals = [self._rival(rival) for rival in self.summary.rivals]

    @property
    def in_one_sentence(self) -> list[str]:
        """For each target of several clauses, all of them together."""
        english = English(self.run, self.run.files.clauses)
        targets = english.targets
        said = ((self._label(target, targets), english.whole(target)) for target in targets)
        return [f"In all: {label} if {after_if(whole)}." for label, whole in said if whole]

    @property
    def otherwise(self) -> str | None:
        """The chance of the label where no clause holds."""
        record = self.run.record
        if self.learned and record.per_label:
            chances = ", ".join(
                f"{quote(label)} {min(own.fallback_chances[TRUE], 0.999):.3g}"
                for label, own in record.per_label.items()
                if own.sharpness is not None
            )
            return f"The chance of a label where none of its clauses holds: {chances}."
        if not self.learned or record.sharpness is None or not self.run.has_rule:
            return None
        label = record.fallback or FALSE
        chance = _chance_text(min(record.fallback_chances[label], 0.9999))
        return f"Where no clause holds, the label is {quote(label)} with a chance of {chance}."

    @property
    def cross_validation(self) -> list[str]:
        """The accuracy with its spread, and how far the folds agree."""
        if not (result := self.summary.cross_validation):
            return []
        count, each = len(result.accuracies), ", ".join(f"{one:.3f}" for one in result.accuracies)
        same = sum(len(one.folds) for one in result.programs if one.same_as_learned)
        agreement = f"All {count} folds found this program, up to renaming and thresholds."
        if same < count:
            found = "agree on another program than this"
            if not result.folds_agree:
                found = (
                    f"found {len(result.programs)} different programs, and {same} of them this one"
                )
            alike = math.floor(result.same_labels * 1000) / 1000
            agreement = f"The folds {found}. They all label {alike:.1%} of the examples alike."
        elif not self.run.has_rule:
            agreement = "No fold found a rule either."
        return [
            f"cross-validated accuracy {result.mean:.3f} ± {result.standard_deviation:.3f} (mean "
            f"and standard deviation of {count} folds, without test data: {each})",
            agreement,
        ]

    def _label(self, target: str, targets: Sequence[str]) -> str:
        classes = {predicate: name for name, predicate in self.run.record.targets.items()}
        named = len(targets) > 1 or self.run.record.per_label
        return quote(classes.get(target, target)) if named else "true"

    def _say(self, clauses: Sequence[Clause]) -> list[SaidClause]:
        english = English(self.run, clauses)
        targets = english.targets
        said: dict[Clause, str] = {}
        while pending := [
            clause
            for clause in clauses
            if clause not in said and clause.head.predicate in {*targets, *english.cited}
        ]:
            said |= {clause: english.sentence(clause) for clause in pending}
        return [
            SaidClause(
                str(clause),
                said.get(clause) or english.sentence(clause),
                self._label(name, targets) if (name := clause.head.predicate) in targets else None,
                clause in said,
            )
            for clause in clauses
        ]

    def _rival(self, rival: RivalSummary) -> SaidRival:
        label = self._label(rival.target, [*self.run.record.targets.values()])
        verdicts = ("false" if label == "true" else f"not {label}", label)
        stored = rival.figure in self.run.figures and self.run.folder
        return SaidRival(
            self._say(parse_clauses("\n".join(rival.clauses))),
            rival.scene,
            scene_in_words(rival.scene),
            str(stored / str(rival.figure)) if stored else None,
            verdicts[not rival.verdict],
            verdicts[rival.verdict],
            [
                f"{name}: threshold {_rival_threshold(value)}"
                for name, value in rival.thresholds.items()
            ],
        )

    @property
    def _training_accuracy(self) -> float:
        """Of several labels, that of the worst which has a rule."""
        ruled, each = {said.label for said in self.program}, self.summary.label_accuracy
        own = [each[name] for name in each if quote(name) in ruled] or [self.summary.accuracy]
        return min(by_split.get("train", 1) for by_split in own)

    @property
    def notices(self) -> list[str]:
        """What the reader must know before trusting the program."""
        notices = [EDITED] if self.edited else []
        if stopped := self.summary.stopped:
            notices.append(f"Learning stopped early ({stopped}): this is the best program so far.")
        if self.summary.overfitted:
            held_out = self.summary.held_out
            notices.append(DROPPED if held_out is None else OVERFITTED.format(held_out))
        elif self.program and self._training_accuracy < POOR_FIT:
            notices.append(MISFIT)
        if self.summary.tentative:
            seen = sum(count for split, count in self.summary.examples.items() if split != "test")
            notices.append(TENTATIVE.format(seen))
        notices += [CROWDED] if self.summary.pairs_left_out else []
        given, classes = {said.label for said in self.program}, self.run.record.targets
        if not given - {None}:
            no_rule = TOO_FEW if self.summary.candidates else NO_RULE
            notices.append(no_rule if self.learned else "The program has no clause for a target.")
        elif per_label := self.run.record.per_label:
            notices += [
                f"There is no rule for the label {quote(name)}, so it is {own.fallback or FALSE} "
                "of every example."
                for name, own in per_label.items()
                if quote(name) not in given
            ]
        elif len(classes) > 1:
            notices += [
                f"There is no rule for the class {quote(name)}."
                for name in classes
                if quote(name) not in given
            ]
        if (fallback := self.run.record.fallback) and (len(classes) > 1 or not self.run.has_rule):
            notices.append(
                f"Where no rule applies, the label is the likeliest one: {quote(fallback)}."
            )
        return notices

    def to_dict(self) -> dict[str, Any]:
        def program(clauses: list[SaidClause]) -> list[dict[str, Any]]:
            return [{k: v for k, v in asdict(one).items() if k != "needed"} for one in clauses]

        measured = asdict(self.summary)
        return {key: measured[key] for key in measured if key not in ("loss", "weights")} | {
            "program": program(self.program),
            "rivals": [
                asdict(said) | {"program": program(said.program), "clauses": stored.clauses}
                for said, stored in zip(self.rivals, self.summary.rivals, strict=True)
            ],
            "concepts": {
                one.name: {"picture": one.path, "share": one.portrait.share}
                for one in self.portraits
            },
            "in_one_sentence": self.in_one_sentence,
            "thresholds": self.run.thresholds,
            "fallback": self.run.record.fallback,
            "fallback_chances": self.run.record.fallback_chances,
            "per_label": {name: asdict(own) for name, own in self.run.record.per_label.items()},
            "edited": self.edited,
            "notices": self.notices,
        }


def _chance_text(chance: float) -> str:
    """With enough digits that doubt never looks like certainty."""
    return f"{chance:.2f}" if chance < 0.99 else f"{chance:.4g}"


def _thresholds_in_words(run: Run) -> dict[str, str]:
    """Those in force, whether learned, edited or left at their default."""
    if not (run.thresholds or run.edited):
        return {}
    replaced = {clause.head.predicate for clause in run.files.all_clauses}
    if run.record.summary:
        replaced |= {*run.record.plugins, *run.record.summary.parameters}
    said = {}
    for name, cut in predicates_of(run.schema or KANDINSKY).items():
        if isinstance(cut, Cut) and name in run.thresholds:
            said[name] = cut.wording(run.thresholds[name])
        elif isinstance(cut, Cut) and cut.start and run.edited and name in run.named - replaced:
            said[name] = cut.wording(cut.start)
    return said


def _rival_threshold(value: float) -> str:
    """Within the image, three digits tell all. A timestamp or a latitude needs every one."""
    return f"{value:.3g}" if abs(value) < 1 else f"{value:.15g}"

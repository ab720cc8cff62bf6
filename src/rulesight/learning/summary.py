"""What learning found out, as it is saved with a run. Nothing here needs torch."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class ClauseSummary:
    """A target's clause covers ``positives`` and ``negatives`` of the training scenes.

    For a helper clause, both are None. ``weight`` is the chance that the clause is right where it
    decides. With several classes, ``mistakes`` has the others' shares of where it is wrong.
    """

    clause: str
    weight: float
    positives: int | None = None
    negatives: int | None = None
    mistakes: dict[str, float] = field(default_factory=dict)


@dataclass
class SizeRow:
    """The most accurate program of one size that the search met, on the scenes it searched."""

    target: str
    literals: int
    accuracy: float
    examples: int
    clauses: list[str]


@dataclass
class RivalSummary:
    """A program that fits as well. On ``scene`` it says ``verdict``, and the learned one differs.

    ``scene`` is as in a scenes file. ``figure`` names its picture in the run folder, and
    ``thresholds`` are those of the predicates that only the rival uses.
    """

    target: str
    clauses: list[str]
    scene: dict[str, Any]
    verdict: bool
    figure: str | None = None
    thresholds: dict[str, float] = field(default_factory=dict)


@dataclass
class Suspect:
    """A training or validation example whose label the program contradicts.

    Of several labels on an example, ``about`` names the one that is contradicted.
    """

    input: str
    label: bool | str
    probability: float
    about: str | None = None

    @property
    def label_text(self) -> str:
        if self.about is not None:
            return self.about if self.label else f"not {self.about}"
        return str(self.label).lower() if isinstance(self.label, bool) else self.label


@dataclass
class AxiomSummary:
    """``violations`` are the inputs where the axiom is least true, with its truth there."""

    name: str
    formula: str
    weight: float
    satisfaction: float
    violations: list[tuple[str, float]]


@dataclass
class FoldProgram:
    """One program, up to renaming and thresholds, as the first of these ``folds`` wrote it."""

    folds: list[int]
    clauses: list[str]
    same_as_learned: bool


@dataclass
class CrossValidation:
    """``accuracies`` and ``examples`` have an entry for each fold, and the deviation is the
    sample's. ``programs`` starts with the commonest. ``same_labels`` is the share of the examples
    that the programs of all folds label alike."""

    mean: float
    standard_deviation: float
    accuracies: list[float]
    examples: list[int]
    folds_agree: bool
    same_labels: float
    programs: list[FoldProgram]


@dataclass
class Summary:
    """``parameters`` describes each learned predicate. ``weights`` holds each candidate's weight
    at the first steps of ``loss``, and ``stopped`` says what ended the learning early.

    ``suspects`` are the first of ``contradicted`` labels. ``repeated`` counts each split's
    examples that are copies of training examples.

    A ``tentative`` program fits, but too few examples to rule out chance; ``candidates`` fit too,
    but are too long even for that. ``estimate`` is the accuracy to expect on new data, where no
    split measures it. ``pairs_left_out`` says that the scenes were too crowded to search relations.

    ``held_out`` is the accuracy on labels that the networks never trained on. ``overfitted`` says
    that they fit their own labels much better, by memorising them.

    With several labels on an example, ``accuracy`` counts those that get all of them right, and
    ``label_accuracy`` has each label's own, by split.
    """

    program: list[ClauseSummary] = field(default_factory=list)
    accuracy: dict[str, float] = field(default_factory=dict)
    examples: dict[str, int] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)
    sizes: list[SizeRow] = field(default_factory=list)
    rivals: list[RivalSummary] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)
    contradicted: int = 0
    repeated: dict[str, int] = field(default_factory=dict)
    axioms: list[AxiomSummary] = field(default_factory=list)
    loss: list[float] = field(default_factory=list)
    weights: dict[str, list[float]] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    stopped: str | None = None
    data_digest: str | None = None
    tentative: bool = False
    candidates: list[SizeRow] = field(default_factory=list)
    estimate: float | None = None
    pairs_left_out: bool = False
    held_out: float | None = None
    overfitted: bool = False
    cross_validation: CrossValidation | None = None
    label_accuracy: dict[str, dict[str, float]] = field(default_factory=dict)

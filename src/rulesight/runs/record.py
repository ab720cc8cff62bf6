"""What ``run.json`` holds, and the part of it that a program's text carries along."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from rulesight.errors import Location, RulesightError
from rulesight.learning.summary import Summary
from rulesight.scenes.labels import FALSE, TRUE, class_names

FORMAT_VERSION = 2
SHARPEST = 100

_TASK_LINE = re.compile(r"^% task: (\{.*\})[ \t]*$", re.MULTILINE)
_TASK_FIELDS = ("targets", "arity", "labels", "fallback", "fallback_chances", "per_label")


@dataclass
class DetectorRecord:
    """``path`` is None for the shipped detector. ``function`` is the name of the user's own."""

    fingerprint: str
    path: str | None = None
    function: str | None = None


@dataclass
class ConceptRecord:
    """Concepts with the same ``encoder`` share that network."""

    arity: Literal[1, 2]
    encoder: int = 0


@dataclass
class Portrait:
    """``figure`` names a picture in the run folder, whose ``rows`` have these titles. The
    predicate is true of this ``share`` of the training objects, or of their pairs."""

    figure: str
    arity: int
    rows: list[str]
    share: float | None = None


@dataclass
class LabelRecord:
    """What a ``Record`` has once, for one of several labels that do not exclude each other."""

    fallback: str | None = None
    fallback_chances: dict[str, float] = field(default_factory=dict)
    sharpness: float | None = None


@dataclass
class Record:
    """The content of ``run.json``."""

    targets: dict[str, str] = field(default_factory=dict)  # each class's predicate
    schema: dict[str, Any] | None = None
    language: dict[str, str] = field(default_factory=dict)  # the language files' texts
    knowledge_base: str | None = None
    plugins: list[str] = field(default_factory=list)  # predicates that need the user's code
    concepts: dict[str, ConceptRecord] = field(default_factory=dict)  # the invented predicates
    portraits: dict[str, Portrait] = field(default_factory=dict)  # of predicates that see pixels
    detector: DetectorRecord | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    summary: Summary | None = None
    files: dict[str, str] = field(default_factory=dict)  # each other file's hash, as written
    labels: list[bool | int | float | str] | None = None  # the classes as the data spelt them
    fallback: str | None = None  # the class of examples to which no rule applies
    fallback_chances: dict[str, float] = field(default_factory=dict)  # of each class, for those
    sharpness: float | None = None  # as in Weights; None if the clauses were never weighed
    arity: int = 0  # how many objects the targets are about
    thresholds: dict[str, float] = field(default_factory=dict)  # as they were learned
    optional_keys: list[str] = field(default_factory=list)  # which some training scenes lacked
    per_label: dict[str, LabelRecord] = field(default_factory=dict)  # if targets are not classes
    format: int = FORMAT_VERSION

    def of_label(self, label: str | None) -> "Record | LabelRecord":
        """Where the fallback and the weights are: those of one label, or with None the task's."""
        return self if label is None else self.per_label.get(label, LabelRecord())


def task_line(record: Record) -> str:
    """A comment with what clauses cannot say, so that a copy of the text predicts as the run does.

    A plain true-or-false task needs none.
    """
    plain = len(record.targets) < 2 and record.labels in (None, [False, True])
    if plain and not (record.arity or record.fallback or record.per_label):
        return ""
    said = {name: value for name in _TASK_FIELDS if (value := getattr(record, name))}
    if not record.fallback:
        said.pop("fallback_chances", None)
    if record.per_label:
        said["per_label"] = {
            label: {"fallback": own.fallback, "fallback_chances": own.fallback_chances}
            if own.fallback
            else {}
            for label, own in record.per_label.items()
        }
    return f"% task: {json.dumps(said)}"


def with_task_of(program: str, source: str, record: Record) -> Record:
    """The record of written rules, with what their task line says."""
    if not (line := _TASK_LINE.search(program)):
        return record
    from pydantic import TypeAdapter, ValidationError

    try:
        said = TypeAdapter(Record).validate_json(line[1])
    except ValidationError:
        said = Record()
    if not said.targets or not is_consistent(said):
        where = Location(source, program.count("\n", 0, line.start()) + 1)
        raise RulesightError("this task line is damaged. Restore it, or remove it.", where)
    return replace(record, **{name: getattr(said, name) for name in _TASK_FIELDS})


def is_consistent(record: Record) -> bool:
    classes = class_names(record.targets)
    spelt = record.labels is None or len(record.labels) == len(classes)
    pictured = all(one.arity > 0 for one in record.portraits.values())
    if record.per_label and (
        [*record.per_label] != [*record.targets]
        or TRUE in record.targets
        or record.arity
        or any(own.fallback not in (None, TRUE, FALSE) for own in record.per_label.values())
    ):
        return False
    return spelt and pictured and record.arity in (0, 1, 2) and record.fallback in (None, *classes)


def check_weights(record: Record, source: object) -> None:
    """Users may set them by hand."""
    classes = [FALSE, TRUE] if record.per_label else class_names(record.targets)
    for own in record.per_label.values() or [record]:
        if own.sharpness is not None and record.summary is not None:
            _check_weights(record.summary, own.fallback_chances, own.sharpness, classes, source)


def _check_weights(
    summary: Summary,
    otherwise: dict[str, float],
    sharpness: float,
    classes: list[str],
    source: object,
) -> None:
    program = summary.program
    chances = [*(one.weight for one in program), *otherwise.values()]
    demands = {
        "each weight and chance must be from 0 to 1": all(0 <= one <= 1 for one in chances),
        "each share in 'mistakes' must be above 0, and at most 1": all(
            0 < share <= 1 for one in program for share in one.mistakes.values()
        ),
        "'fallback_chances' must have each class, and one above 0": (
            {*otherwise} == {*classes} and any(otherwise.values())
        ),
        f"'sharpness' must be above 0, and at most {SHARPEST}": 0 < sharpness <= SHARPEST,
    }
    for demand, met in demands.items():
        if not met:
            raise RulesightError(f"In {source}, {demand}.")

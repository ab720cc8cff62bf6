"""The spellings of labels and splits, and the classes that labels make."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from rulesight.errors import RulesightError, abridge, warn

TRAIN, VAL, TEST = SPLITS = ("train", "val", "test")
TRUE, FALSE = "true", "false"
UNLABELLED = ("unlabelled", "unlabeled")

_TRUTHS = dict.fromkeys(("true", "positive", "positives", "pos", "yes", "1"), True) | dict.fromkeys(
    ("false", "negative", "negatives", "neg", "no", "0", "counterfactual", "counterfactuals"), False
)
_OFTEN_MISSPELT = ("true", "false", "positive", "negative")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), VAL),
    **dict.fromkeys(("test", "testing"), TEST),
}
_NO_SPLIT = re.compile(r"new|classid_\d+|")  # what CLEVR's and CLEVR-Hans's generators write
_SPLIT_VARIANT = re.compile(rf"({'|'.join(SPLIT_NAMES)})([ab]|[\d_ -].*)?")


@dataclass(frozen=True)
class LabelSet:
    """Several labels on one example. Unless ``failing`` lists those that do not hold, and so
    leaves the others open, every label that is not ``holding`` fails."""

    holding: frozenset[str]
    failing: frozenset[str] | None = None

    @classmethod
    def of(cls, truths: Mapping[str, bool | None]) -> "LabelSet | None":
        """None if no truth is known."""
        holding, failing = (
            frozenset(name for name in truths if truths[name] is wanted) for wanted in (True, False)
        )
        return cls(holding, failing) if holding or failing else None

    @property
    def names(self) -> frozenset[str]:
        return self.holding.union(self.failing or ())

    def truth(self, name: str) -> bool | None:
        return name in self.holding if self.failing is None or name in self.names else None

    def to_json(self) -> list[str] | dict[str, bool]:
        names = sorted(self.names)
        return names if self.failing is None else {name: name in self.holding for name in names}

    def __repr__(self) -> str:
        return str(self.to_json())


Label = str | LabelSet


def read_label(label: Any) -> Label | None:
    """A label as it is stored: ``true``, ``"True"`` and ``1`` are all read by ``truth_of``.

    A list of names, or truths by name, is a set of labels.
    """
    label = label.tolist() if hasattr(label, "tolist") else label
    if isinstance(label, LabelSet):
        return label
    if isinstance(label, dict):
        return LabelSet.of({_label_name(name): _label_truth(one) for name, one in label.items()})
    if isinstance(label, list | tuple | set | frozenset):
        if len(names := frozenset(map(_label_name, label))) < len(label):
            raise RulesightError(
                f"the labels {str(label)[:80]} have a name twice. List the names of those that "
                'hold, or give truths by name, as in {"striped": true}.'
            )
        return LabelSet(names)
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    if not isinstance(label, str | int | None):
        raise RulesightError(
            f"the label {str(label)[:80]} must be true, false, a class name or a list of names."
        )
    text = "" if label is None else normalize("NFC", str(label).strip())
    return None if text.lower() in ("", *UNLABELLED) else text


def _label_name(name: Any) -> str:
    is_scalar = isinstance(name, str | int | float) or hasattr(name, "item")
    text = read_label(name) if is_scalar else None
    if not isinstance(text, str) or is_plain_truth(text):
        raise RulesightError(f"each of several labels needs a name, and {str(name)[:80]} is none.")
    return text


def _label_truth(value: Any) -> bool | None:
    if value is None or value != value:  # NaN
        return None
    if not isinstance(text := read_label(value), str) or (truth := truth_of(text)) is None:
        raise RulesightError(f"each of several labels is true or false, not {str(value)[:80]}.")
    return truth


def is_plain_truth(label: Label | None) -> bool:
    return isinstance(label, str) and label.lower() in (TRUE, FALSE)


def has_label_sets(labels: Iterable[Label | None]) -> bool:
    return any(isinstance(label, LabelSet) for label in labels)


def label_names(labels: Iterable[Label | None]) -> tuple[str, ...]:
    """The names, sorted, if any example has a set of labels. A class counts as a set of one."""
    distinct = {label for label in labels if label is not None}
    if not has_label_sets(distinct):
        return ()
    return tuple(sorted({name for label in distinct for name in as_set(label).names}))


def as_set(label: Label) -> LabelSet:
    if is_plain_truth(label):
        raise RulesightError(
            f"Examples have several labels here, so the label '{label}' does not say which it is "
            "about. Give each example a list of names, or learn one label with --target."
        )
    return LabelSet(frozenset([label])) if isinstance(label, str) else label


def only_label(label: Label | None, name: str) -> Label | None:
    """What a set of labels says of this one: true, false or nothing."""
    if not isinstance(label, LabelSet):
        return label if label is None or truth_of(label) is not None else str(label == name).lower()
    return None if (truth := label.truth(name)) is None else str(truth).lower()


@lru_cache(1024)
def split_named(text: str) -> str | None:
    """The split that a text such as ``Validation`` or ``valB`` means. An unknown one stays."""
    text = text.strip().lower()
    if _NO_SPLIT.fullmatch(text):
        return None
    variant = _SPLIT_VARIANT.fullmatch(text)
    named = {SPLIT_NAMES[word] for word in re.findall("[a-z]+", text) if word in SPLIT_NAMES}
    return SPLIT_NAMES[variant[1]] if variant and len(named) < 2 else text


def truth_of(label: Label) -> bool | None:
    """True or False for one of their spellings, and None for any other class."""
    return _TRUTHS.get(label.lower()) if isinstance(label, str) else None


def meaning_of(label: Label) -> bool | Label:
    """The same for all spellings of one label."""
    return label if (truth := truth_of(label)) is None else truth


def classes_of(labels: Iterable[Label | None]) -> tuple[str, ...]:
    """The classes of a multi-class task, sorted; none if every label means true or false."""
    names = {label for label in labels if isinstance(label, str)}
    return () if all(truth_of(name) is not None for name in names) else tuple(sorted(names))


def is_binary(targets: Collection[str]) -> bool:
    """``targets`` go by their classes, and a true-or-false task has only that of ``true``."""
    return [*targets] == [TRUE]


def class_names(targets: Collection[str]) -> list[str]:
    return [FALSE, TRUE] if is_binary(targets) else [*targets]


def targets_by_class(predicates: Sequence[str]) -> dict[str, str]:
    """For written rules. One target is true or false, and several name their own classes."""
    return {TRUE: predicates[0]} if len(predicates) == 1 else {name: name for name in predicates}


def check_classes(labels: Iterable[Label | None], source: object) -> None:
    """A stray or misspelt label would quietly become a class of its own."""
    distinct = {*labels}
    classes = label_names(distinct) or classes_of(distinct)
    words = [name for name in classes_of(distinct) if not name.isdigit()]
    if {True, False} <= {*map(truth_of, words)}:
        others = abridge(f"'{name}'" for name in classes if truth_of(name) is None)
        message = f"{source} has {others} beside true and false labels, so each label is a class."
        warn(f"{message} For true or false only, mend that.")
    elif any(truth_of(name) is not None for name in words):
        for name in (name for name in words if truth_of(name) is None):
            if meant := difflib.get_close_matches(name.lower(), _OFTEN_MISSPELT, n=1, cutoff=0.75):
                message = f"{source} has the label '{name}', which is taken as a class."
                warn(f"{message} Did you mean '{meant[0]}'?")
    spellings: dict[str, str] = {}
    for name in classes:
        if len(name) > 1 and (first := spellings.setdefault(name.lower(), name)) != name:
            raise RulesightError(
                f"{source} has the classes {abridge(classes)}. "
                f"Spell '{first}' and '{name}' one way."
            )

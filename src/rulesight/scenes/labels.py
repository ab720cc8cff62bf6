"""The spellings of labels and splits."""

import re
import warnings
from collections.abc import Iterable
from functools import lru_cache

from rulesight.errors import RulesightError, RulesightWarning, abridge

TRAIN, VAL, TEST = SPLITS = ("train", "val", "test")
UNLABELLED = ("unlabelled", "unlabeled")

_TRUTHS = dict.fromkeys(("true", "positive", "positives", "pos", "yes", "1"), True) | dict.fromkeys(
    ("false", "negative", "negatives", "neg", "no", "0", "counterfactual", "counterfactuals"), False
)
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), VAL),
    **dict.fromkeys(("test", "testing"), TEST),
}
_NO_SPLIT = re.compile(r"new|classid_\d+|")  # what CLEVR's and CLEVR-Hans's generators write
_SPLIT_VARIANT = re.compile(rf"({'|'.join(SPLIT_NAMES)})([ab]|[\d_ -].*)?")


@lru_cache(1024)
def split_named(text: str) -> str | None:
    """The split that a text such as ``Validation`` or ``valB`` means. An unknown one stays."""
    text = text.strip().lower()
    if _NO_SPLIT.fullmatch(text):
        return None
    variant = _SPLIT_VARIANT.fullmatch(text)
    named = {SPLIT_NAMES[word] for word in re.findall("[a-z]+", text) if word in SPLIT_NAMES}
    return SPLIT_NAMES[variant[1]] if variant and len(named) < 2 else text


def truth_of(label: str) -> bool | None:
    """True or False for one of their spellings, and None for any other class."""
    return _TRUTHS.get(label.lower())


def meaning_of(label: str) -> bool | str:
    """The same for all spellings of one label."""
    return _TRUTHS.get(label.lower(), label)


def classes_of(labels: Iterable[str | None]) -> tuple[str, ...]:
    """The classes of a multi-class task, sorted; none if every label means true or false."""
    names = {label for label in labels if label is not None}
    return () if all(truth_of(name) is not None for name in names) else tuple(sorted(names))


def check_classes(labels: Iterable[str | None], source: object) -> None:
    """A stray or misspelt label would quietly become a class of its own."""
    classes = classes_of(labels)
    words = [name for name in classes if not name.isdigit()]
    if {True, False} <= {*map(truth_of, words)}:
        others = abridge(f"'{name}'" for name in classes if truth_of(name) is None)
        message = f"{source} has {others} beside true and false labels, so each label is a class."
        warnings.warn(f"{message} For true or false only, mend that.", RulesightWarning, 2)
    spellings: dict[str, str] = {}
    for name in classes:
        if len(name) > 1 and (first := spellings.setdefault(name.lower(), name)) != name:
            raise RulesightError(
                f"{source} has the classes {abridge(classes)}. "
                f"Spell '{first}' and '{name}' one way."
            )

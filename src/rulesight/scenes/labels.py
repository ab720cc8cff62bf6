"""The spellings of labels and splits."""

from collections.abc import Iterable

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


def truth_of(label: str) -> bool | None:
    """True or False for one of their spellings, and None for any other class."""
    return _TRUTHS.get(label.lower())


def classes_of(labels: Iterable[str | None]) -> tuple[str, ...]:
    """The classes of a multi-class task, sorted; none if every label means true or false."""
    names = {label for label in labels if label is not None}
    return () if all(truth_of(name) is not None for name in names) else tuple(sorted(names))

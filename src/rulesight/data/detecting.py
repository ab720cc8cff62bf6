"""Turns images into scenes, and says which of them are not understood."""

from __future__ import annotations

import itertools
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rulesight.errors import RulesightError, RulesightWarning, abridge
from rulesight.scenes.labels import TRAIN, truth_of
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import Schema

if TYPE_CHECKING:
    from rulesight.perception import Detector

UNFAMILIAR_SHARE = 0.1


class LabelledImage(NamedTuple):
    pixels: Path | np.ndarray
    label: str | None = None
    split: str | None = None


def detect_scenes(detector: Detector, images: Sequence[LabelledImage], strict: bool) -> Scenes:
    """With ``strict``, images that the detector does not know are an error when they are common."""
    pixels, labels, splits = zip(*images, strict=True)
    found = detector.detect(pixels)
    names = [str(one) if isinstance(one, Path) else f"image {i}" for i, one in enumerate(pixels)]
    _report_unfamiliar(detector, [*itertools.compress(names, found.unfamiliar)], len(names), strict)
    _report_repeats(images, names, found.digests)
    return Scenes.of(
        np.concatenate(found.vectors),
        [len(vectors) for vectors in found.vectors],
        Schema.from_vocabulary(detector.vocabulary),
        labels=labels,
        splits=splits,
        names=names,
        images=pixels,
    )


def _report_unfamiliar(detector: Detector, names: list[str], total: int, strict: bool) -> None:
    if not names:
        return
    known = "; ".join(", ".join(values) for values in detector.vocabulary.values())
    message = (
        f"{len(names)} of {total} images show things that the detector does not know (it knows "
        f"{known}): {abridge(names, 3)}. Train one that does with 'rulesight train-detector', "
        "and pass it as --detector."
    )
    if strict and len(names) > UNFAMILIAR_SHARE * total:
        raise RulesightError(f"{message} To learn regardless, set allow_unfamiliar.")
    warnings.warn(message, RulesightWarning, 2)


def _report_repeats(images: Sequence[LabelledImage], names: list[str], digests: list[str]) -> None:
    copies: dict[str, list[int]] = defaultdict(list)
    for i, digest in enumerate(digests):
        copies[digest] += [i] if images[i].label else []
    problems: dict[str, list[str]] = defaultdict(list)
    for same in (same for same in copies.values() if len(same) > 1):
        labels = {str(images[i].label) for i in same}
        splits = {images[i].split or TRAIN for i in same}
        listed = " = ".join(names[i] for i in same[:3])
        if len({label if truth_of(label) is None else truth_of(label) for label in labels}) > 1:
            problems["has two different labels"].append(listed)
        if len(splits) > 1:
            problems["is in two splits, so that the later one's accuracy is flattered"].append(
                listed
            )
    for problem, listed_names in problems.items():
        warnings.warn(f"The same image {problem}: {abridge(listed_names)}.", RulesightWarning, 2)

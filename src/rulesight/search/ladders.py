"""Where cutoffs are first tried, and how a tuned one is rounded."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from rulesight.search import tuning
from rulesight.search.columns import Column, Cutoff, Thresholded
from rulesight.search.lexicon import Dial

_SAMPLE = 20_000
_ROUNDING = 2e-6  # values of float32 that differ by less may be the same


def rungs_of(values: np.ndarray, dial: Dial, scenes: int) -> np.ndarray:
    """Rising cutoffs between the values, closer together where one side is rare."""
    if dial.fitted:
        return np.array([dial.start])
    per_scene = len(values) / max(scenes, 1)
    values = values[(values > dial.within[0]) & (values < dial.within[1])]
    if len(values) > _SAMPLE:
        values = np.random.default_rng(0).choice(values, _SAMPLE)
    rounding = _ROUNDING if values.dtype == np.float32 else 0
    values = np.sort(values).astype(np.float64)
    gaps = np.diff(values)
    cuts = np.flatnonzero(gaps > rounding)
    bounded = math.isfinite(dial.within[1])
    count = tuning.RUNGS * (2 if dial.numbers[0].arity == 2 else 1) // (3 if bounded else 1)
    if len(cuts) > count:
        rarest = min(0.3 / per_scene, 0.07)
        odds = np.linspace(1, -1, count) * np.log(rarest / (1 - rarest))
        shares = np.linspace(0, 1, count + 2)[1:-1] if bounded else 1 / (1 + np.exp(-odds))
        if dial.numbers[0].arity > 2:
            shares = np.geomspace(min(0.1 * scenes / len(values), 0.1), 0.95, tuning.RUNGS)
        near = np.unique(np.searchsorted(cuts, shares * len(values)).clip(max=len(cuts) - 1))
        # A gap near a rung is a likelier boundary than the rung itself.
        reach = np.diff(near, prepend=0, append=len(cuts)) // 3
        windows = zip(near - reach[:-1], near + reach[1:] + 1, strict=True)
        cuts = cuts[[low + gaps[cuts[low:high]].argmax() for low, high in windows]]
    starts = [] if dial.start is None or not (len(values) or bounded) else [dial.start]
    return np.union1d((values[cuts] + values[cuts + 1]) / 2, starts)


def at_each_rung(column: Column, rungs: Callable[[Cutoff], np.ndarray]) -> list[Column]:
    """Moves one cutoff at a time."""
    found = []
    for cutoff in column.cutoffs:
        values = rungs(cutoff).tolist()
        if isinstance(column, Thresholded) and column.arity == 2 and len(values) > tuning.RUNGS:
            # What is said of most pairs is better said of the rest.
            third = len(values) // 3
            values = (
                values if cutoff.pinned else values[:-third] if column.below else values[third::2]
            )
        found += [column.moved({cutoff: value}) for value in values]
    return found if column.cutoffs else [column]


def round_numbers(low: float, high: float) -> Iterator[float]:
    """Those that might stand for this range, roundest first: any far rounder one near it, then the
    roundest in its middle."""
    middle, width = (low + high) / 2, high - low
    for digits in range(-math.ceil(math.log10(abs(middle) + width)), 18) if width > 0 else ():
        room = width * (1 if 10.0**-digits > 20 * width else 0.3)
        for rounded in (round(middle, digits), round(round(2 * middle, digits) / 2, digits + 1)):
            if abs(rounded - middle) <= room:
                yield rounded + 0.0
                if abs(rounded - middle) <= 0.3 * width:
                    return
    yield middle

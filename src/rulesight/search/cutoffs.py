"""Moves cutoffs to where the labels fit best."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np

from rulesight.search import tuning
from rulesight.search.columns import Cutoff, Fact
from rulesight.search.hypotheses import Hypothesis
from rulesight.search.ladders import round_numbers
from rulesight.search.sample import Sample
from rulesight.search.scoring import Scorer
from rulesight.search.tables import TooManyBindings

_GRID, _GRID_THROUGH_RULES = 64, 12  # a background rule is chained once for each value
_ZOOMS = 3


def tuned(
    hypothesis: Hypothesis, cutoffs: Iterable[Cutoff], sample: Sample, scorer: Scorer
) -> Hypothesis:
    """With each of these cutoffs, in turn, in the middle of its best range."""
    for cutoff in cutoffs:
        with suppress(TooManyBindings):
            low, high = best_range(hypothesis, cutoff, sample, scorer, zooms=1)
            if not low < cutoff.value < high:
                hypothesis = hypothesis.moved({cutoff: (low + high) / 2})
    return hypothesis


def polished(
    hypothesis: Hypothesis, sample: Sample, scorer: Scorer, preferred: Mapping[str, list[float]]
) -> Hypothesis:
    """With each cutoff at a ``preferred`` value if that fits as well, and else at a round one."""
    for cutoff in hypothesis.cutoffs:
        with suppress(TooManyBindings):
            low, high = best_range(hypothesis, cutoff, sample, scorer, _ZOOMS)
            cuts = [] if cutoff.pinned else sample.facts.lexicon.cuts_of(cutoff.name)
            for cut in cuts:
                high = min(high, cut.apt[1]) if low < cut.apt[1] else high  # so that it has a name
            fitting = [one for one in preferred.get(cutoff.name, ()) if low <= one <= high]
            # "Inside" or "touching" keeps its plain meaning wherever that fits.
            fitting += [cut.start for cut in cuts if cut.quantity.specialised and cut.start]
            tried = (
                hypothesis.moved({cutoff: one}) for one in (*fitting, *round_numbers(low, high))
            )
            bits = scorer.score(sample.verdicts(hypothesis), 0)
            hypothesis = next(
                (one for one in tried if scorer.score(sample.verdicts(one), 0) <= bits), hypothesis
            )
    return hypothesis


def best_range(
    hypothesis: Hypothesis, cutoff: Cutoff, sample: Sample, scorer: Scorer, zooms: int
) -> tuple[float, float]:
    """The widest range near a cutoff over which the labels fit best."""
    facts = (one for one in hypothesis.parts() if isinstance(one, Fact)) if cutoff.pinned else ()
    in_rules = any(cutoff in fact.depends_on for fact in facts)
    grid = _grid_around(cutoff, sample, _GRID_THROUGH_RULES if in_rules else _GRID)
    for _ in range(zooms + 1):
        bits = scorer.table[scorer.tally(sample.verdicts_along(hypothesis, cutoff, grid))]
        first, last = widest_best_run(bits, grid)
        best = float(grid[first]), float(grid[last])
        if last - first > len(grid) // (3 if zooms > 1 else 16):
            break
        grid = np.linspace(grid[max(first - 1, 0)], grid[min(last + 1, len(grid) - 1)], len(grid))
    return best


def widest_best_run(badness: np.ndarray, grid: np.ndarray) -> tuple[int, int]:
    """The first and last index of the widest stretch of the grid that does as well as any."""
    edges = np.flatnonzero(np.diff(badness <= badness.min() + 1e-6, prepend=False, append=False))
    runs = zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True)
    return max(runs, key=lambda run: grid[run[1]] - grid[run[0]])


def _grid_around(cutoff: Cutoff, sample: Sample, size: int) -> np.ndarray:
    """Between the neighbouring rungs; past the outermost, up to where the values end."""
    facts = sample.facts
    low, high = facts.extent(cutoff)
    ladder = np.unique([min(low, cutoff.value), *facts.rungs(cutoff), max(high, cutoff.value)])
    rung = int(abs(ladder - cutoff.value).argmin())
    reach = tuning.SWEPT_RUNGS * (2 if len(ladder) > tuning.RUNGS + 3 else 1)
    ends = max(rung - reach, 0), min(rung + reach, len(ladder) - 1)
    # Steps that are not whole keep the grid off values that are.
    places = np.linspace(ends[0] + 1e-3, ends[1] - 1e-3, size)
    return np.interp(places, np.arange(len(ladder)), ladder)

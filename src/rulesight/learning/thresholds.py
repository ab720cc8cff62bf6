"""Hands the search's thresholds to the valuation functions, and finds those of given rules."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from rulesight.learning.examples import Examples
from rulesight.learning.training import STEEP_SLOPE
from rulesight.reasoning.reasoner import Reasoner
from rulesight.search import tuning
from rulesight.search.budget import Clock
from rulesight.search.columns import Thresholded
from rulesight.search.cutoffs import best_range, widest_best_run
from rulesight.search.facts import Facts
from rulesight.search.ladders import roundest
from rulesight.search.lexicon import Lexicon, Limits
from rulesight.search.searching import Quest
from rulesight.search.tables import TooManyBindings
from rulesight.valuation.functions import Logistic

STEEPEST_SLOPE = 5000.0
EDGE_MARGIN = 8.0  # examples at the edges of the gap get a truth within e**-8 of 0 or 1
TRIED_VALUES, ZOOMS = 9, 4
SWEPT_SCENES = 1000


def adopt(quest: Quest, thresholds: Mapping[str, float]) -> None:
    """Gives each built-in predicate the threshold that its name stands for in the best program."""
    sample = quest.climber.sample
    lexicon, logistics = sample.facts.lexicon, sample.facts.lexicon.grounding.logistics
    for cutoff in quest.best.cutoffs:
        names = (
            [cutoff.name] if cutoff.pinned else [cut.name for cut in lexicon.cuts_of(cutoff.name)]
        )
        for name in (
            one for one in names if one in logistics and thresholds.get(one) == cutoff.value
        ):
            low = high = cutoff.value
            with suppress(TooManyBindings):
                low, high = best_range(quest.best, cutoff, sample, quest.both, zooms=1)
            _set(logistics[name], cutoff.value, low, high, np.ptp(sample.facts.extent(cutoff)))


def _set(function: Logistic, threshold: float, low: float, high: float, spread: float) -> None:
    """As steep as it takes for the examples on both sides to be clear."""
    scale = (max(abs(threshold), 0.005) if function.geometric else float(spread)) or 1
    room = max(min(threshold - low, high - threshold), 1e-12)
    slope = float(np.clip(EDGE_MARGIN * scale / room, STEEP_SLOPE, STEEPEST_SLOPE))
    function.set_threshold(threshold, scale, slope)


def sweep(reasoner: Reasoner, examples: Examples, rng: np.random.Generator, clock: Clock) -> None:
    """Moves each threshold that the rules use to where their verdicts fit the labels best.

    Descent alone feels only the examples near a threshold, and stops at the first dip.
    """
    grounding = reasoner.grounding
    needed = reasoner.program.needs(reasoner.targets) & grounding.learnable.keys()
    names = sorted(needed & grounding.logistics.keys())
    examples = examples[examples.sample(SWEPT_SCENES, 4 * tuning.SAMPLE_PAIRS, rng)]
    few = examples.scenes[examples.sample(SWEPT_SCENES, tuning.SAMPLE_PAIRS / 4, rng)]
    facts = Facts(few, Lexicon(reasoner.program, grounding, Limits(), pinned=names))

    def errors_at(function: Logistic, threshold: float) -> float:
        function.move_threshold(threshold)
        return examples.balanced_error(reasoner.truths(examples.scenes))

    for name in names * min(len(names), 2):
        function, column = grounding.logistics[name], facts.lexicon.column(name, ())
        assert isinstance(column, Thresholded)
        start, extent = function.threshold, facts.extent(column.cutoff)
        grid = np.unique([*extent, *facts.rungs(column.cutoff)])
        best, low, high = errors_at(function, start), start, start
        for _ in range(0 if clock.over or len(grid) < 2 else ZOOMS):
            errors = np.array([errors_at(function, one) for one in grid.tolist()])
            first, last = widest_best_run(errors, grid)
            if errors[first] <= best:
                best, low, high = errors[first], grid[first], grid[last]
            if last - first >= TRIED_VALUES // 2 or clock.over:
                break
            around = grid[max(first - 1, 0)], grid[min(last + 1, len(grid) - 1)]
            grid = np.union1d(np.linspace(*around, TRIED_VALUES), [low, high])
        threshold = roundest(float(low), float(high))
        threshold = threshold if errors_at(function, threshold) <= best else float(low)
        _set(function, threshold, low, high, np.ptp(extent))

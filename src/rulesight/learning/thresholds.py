"""Sets the valuation functions' thresholds: as the search found them, by a sweep for given rules,
and in the end to round numbers."""

import math
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial

import numpy as np

from rulesight.learning.examples import Examples
from rulesight.learning.training import STEEP_SLOPE
from rulesight.reasoning.reasoner import Reasoner
from rulesight.scenes.scenes import Scenes
from rulesight.search import tuning
from rulesight.search.budget import Clock
from rulesight.search.columns import Thresholded
from rulesight.search.cutoffs import best_range, widest_best_run
from rulesight.search.facts import Facts
from rulesight.search.ladders import round_numbers
from rulesight.search.lexicon import Lexicon, Limits
from rulesight.search.searching import Quest
from rulesight.search.tables import TooManyBindings
from rulesight.valuation.functions import Logistic

STEEPEST_SLOPE = 5000.0
EDGE_MARGIN = 8.0  # examples at the edges of the gap get a truth within e**-8 of 0 or 1
TRIED_VALUES, ZOOMS = 9, 4
SWEPT_SCENES, SWEPT_PAIRS = 2000, 30_000_000


def adopt(quest: Quest, thresholds: Mapping[str, float]) -> None:
    """Gives each built-in predicate the threshold that its name stands for in the best program."""
    sample = quest.climber.sample
    lexicon, logistics = sample.facts.lexicon, sample.facts.lexicon.grounding.logistics
    for cutoff in quest.best.cutoffs:
        names = [cutoff.name] if cutoff.pinned else [c.name for c in lexicon.cuts_of(cutoff.name)]
        standing_for_it = (one for one in names if thresholds.get(one) == cutoff.value)
        for name in (one for one in standing_for_it if one in logistics):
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
    few = examples[examples.sample(SWEPT_SCENES // 4, tuning.SAMPLE_PAIRS, rng)]
    many = examples[examples.sample(SWEPT_SCENES, SWEPT_PAIRS, rng)]
    facts = Facts(few.scenes, Lexicon(reasoner.program, grounding, Limits(), pinned=names))
    for name in names * 2 if len(names) > 1 else names:  # each bears on the others' best values
        function, column = grounding.logistics[name], facts.lexicon.column(name, ())
        assert isinstance(column, Thresholded)
        extent = facts.extent(column.cutoff)
        grid = np.unique([*extent, *facts.rungs(column.cutoff)])
        if len(grid) < 2 or clock.over:
            continue
        for part in (few, many) if len(many) > len(few) else (few,):
            error_at = partial(_error_at, reasoner, part, function)
            low, high, grid = _zoom(error_at, grid, clock)
        error = error_at(low)
        threshold = next((one for one in round_numbers(low, high) if error_at(one) <= error), low)
        _set(function, threshold, low, high, np.ptp(extent))


def _error_at(
    reasoner: Reasoner, examples: Examples, function: Logistic, threshold: float
) -> float:
    function.move_threshold(threshold)
    return examples.balanced_error(reasoner.truths(examples.scenes))


def _zoom(
    error_at: Callable[[float], float], grid: np.ndarray, clock: Clock
) -> tuple[float, float, np.ndarray]:
    """The ends of the best range, and a finer grid around it."""
    for _ in range(ZOOMS):
        first, last = widest_best_run(np.array([*map(error_at, grid.tolist())]), grid)
        low, high = float(grid[first]), float(grid[last])
        around = grid[max(first - 1, 0)], grid[min(last + 1, len(grid) - 1)]
        grid = np.union1d(np.linspace(*around, TRIED_VALUES), [low, high])
        if last - first >= TRIED_VALUES // 2 or clock.over:
            break
    return low, high, grid


def settle(reasoner: Reasoner, trained: Collection[str], scenes: Scenes) -> dict[str, float]:
    """Rounds the thresholds in use to the digits that matter, which their text will then say.

    Those are the digits that the predicate's slope tells apart, and more if a verdict needs them.
    """
    grounding = reasoner.grounding
    used = {*reasoner.program.needs(reasoner.targets), *trained}
    used |= {one.predicate for one in grounding.files.thresholds}
    logistics = {name: one for name, one in grounding.logistics.items() if name in used}
    exact = {name: one.threshold for name, one in logistics.items()}
    if not exact:
        return {}

    def verdicts_with(thresholds: dict[str, float]) -> np.ndarray:
        for name, threshold in thresholds.items():
            logistics[name].move_threshold(threshold)
        return reasoner.truths(scenes) > 0.5

    verdicts = verdicts_with(exact)
    for more in (0, 1, 2, 4):
        rounded = {
            name: round(exact[name], _decimals(one, exact[name]) + more) + 0.0
            for name, one in logistics.items()
        }
        if np.array_equal(verdicts_with(rounded), verdicts):
            return rounded
    verdicts_with(exact)
    return exact


def _decimals(function: Logistic, threshold: float) -> int:
    doubt = float(function.scale / function.log_slope.detach().exp())
    unit = min(doubt / 2, abs(threshold) / 10 or doubt)
    return -math.floor(math.log10(unit)) if 0 < unit < math.inf else 17

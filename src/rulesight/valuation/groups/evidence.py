"""How much better than chance some points follow a path, in nats."""

import itertools
import math
from functools import cache

import numpy as np

from rulesight.valuation.groups.figure import TINY, neighbours

TOLERANCES = np.array([0.0015, 0.004, 0.009, 0.02], np.float32)  # of the image
NEEDED = 2.5  # beyond the price of choosing the path: one scattered figure in dozens has a group
_WIDEST_BAND = 0.3  # of a path's surroundings
_IRREGULAR = 0.2  # the share of gaps that a crossing or a missing object may spoil
_SPREADS = (0.04, 0.18)  # of even gaps


def alignment(
    offsets: np.ndarray, surroundings: np.ndarray, fitted: int | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For (paths, points) offsets: each path's evidence, and the tolerance that gives it.

    By chance, the points within a path's ``surroundings`` would be at any offset from it. The
    ``fitted`` ones were used to place it, and tell nothing.
    """
    around = np.maximum((offsets < surroundings[:, None]).sum(1) - fitted, 1)
    near = np.array([(offsets < one).sum(1) for one in TOLERANCES])
    share = ((near - fitted) / around).clip(TINY, 1 - TINY)
    band = (TOLERANCES[:, None] / (surroundings + TINY)).clip(max=1 - TINY)
    each = share * np.log(share / band) + (1 - share) * np.log((1 - share) / (1 - band))
    evidence = np.where((share > band) & (band < _WIDEST_BAND), around * each, 0)
    return evidence.max(0), TOLERANCES[evidence.argmax(0)]


def evenness(gaps: np.ndarray) -> np.ndarray:
    """For (paths, gaps) between successive members, padded with NaN: that they are alike."""
    counts = np.isfinite(gaps).sum(1)
    usual = np.sort(gaps, 1)[np.arange(len(gaps)), counts // 2]
    misfit = gaps / (usual[:, None] + TINY) - 1
    evidence = np.zeros(len(gaps))
    for spread in _SPREADS:
        odds = np.exp(1 - (misfit / spread) ** 2 / 2) / (spread * math.sqrt(math.tau))
        each = np.log(_IRREGULAR + (1 - _IRREGULAR) * odds)
        # The usual gap fits itself.
        evidence = np.fmax(evidence, np.nansum(each, 1) - np.fmax.reduce(each, 1))
    return evidence


def price_of_choosing(fitted: int, count: int) -> float:
    return math.log(max(math.comb(count, fitted), 1)) + NEEDED


def some_tuples(points: np.ndarray, size: int, most: int) -> np.ndarray:
    """(size, tuples) of points to lay paths through: all, or else neighbours and random ones."""
    count = len(points)
    if math.comb(count, size) <= most:
        return combinations(count, size)
    rng, near = np.random.default_rng(0), neighbours(points, 12)
    tuples = rng.integers(count, size=(size, most))
    local = tuples[0, : most // 2]
    tuples[1:, : len(local)] = near[local, rng.integers(near.shape[1], size=(size - 1, len(local)))]
    return tuples[:, np.diff(np.sort(tuples, 0), axis=0).all(0)]


@cache
def combinations(count: int, size: int) -> np.ndarray:
    return np.array([*itertools.combinations(range(count), size)], int).reshape(-1, size).T

"""Smooth curves of objects, traced by good continuation: each step is much like the last."""

import math

import numpy as np

from rulesight.valuation.groups import evidence
from rulesight.valuation.groups.figure import TINY, Group, neighbours, remembered

FEWEST_MEMBERS = 5
_FIRST_STEPS, _NEXT_STEPS = 5, 12  # the nearest objects that a step may lead to
_MOST_STEPS = 100
# Of a step's log length and heading: drawn well, and roughly.
_SPREADS = ((0.08, 0.07), (0.3, 0.25))
_KEPT_TURN = 0.6  # how much of its last turn a curve is expected to make again
_LOST = -2.0  # the evidence of a step at which a trace ends


@remembered
def curves_of(points: np.ndarray) -> list[Group]:
    """The error is the root mean square of the turns that were not expected, in radians."""
    if len(points) < FEWEST_MEMBERS:
        return []
    paths, gains, swerves = _traces(points)
    curves, free = list[Group](), np.ones(len(points), bool)
    needed = math.log(len(points) * _FIRST_STEPS) + evidence.NEEDED
    while True:
        # A curve may cross an earlier one, but not follow it.
        totals = np.where(free[paths], gains, np.minimum(gains, 0) - 1).cumsum(1)
        best, last = np.unravel_index(totals.argmax(), totals.shape)
        if totals[best, last] < needed:
            return curves
        path = paths[best, : last + 1]
        if len(members := path[free[path]]) < FEWEST_MEMBERS:
            gains[best] = -np.inf
            continue
        free[members] = False
        error = np.sqrt(np.mean(swerves[best, 2 : last + 1] ** 2))
        curves.append(Group(members, "curve", float(error)))


def _traces(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From each object by each first step, all at once. Each result is (traces, steps): the objects
    that are visited, the evidence of the step to each, and its unexpected turn."""
    near = neighbours(points, _NEXT_STEPS)
    around = near[:, : 2 * _NEXT_STEPS // 3]
    density = around.shape[1] / (np.pi * abs(points[around[:, -1]] - points) ** 2 + TINY)
    seconds = near[:, :_FIRST_STEPS]
    paths = np.zeros((seconds.size, min(len(points), _MOST_STEPS)), int)
    paths[:, 0], paths[:, 1] = np.arange(len(points)).repeat(seconds.shape[1]), seconds.ravel()
    gains, swerves = np.full(paths.shape, -np.inf), np.zeros(paths.shape)
    gains[:, :2] = 0
    going, expected = np.arange(len(paths)), points[paths[:, 1]] - points[paths[:, 0]] + TINY
    for length in range(2, paths.shape[1]):
        here = paths[going, length - 1]
        options = near[here]
        steps = points[options] - points[here, None] + TINY
        changes = np.log(steps / expected[:, None])
        likelihood = sum(
            np.exp(-((changes.real / stretch) ** 2 + (changes.imag / swerve) ** 2) / 2)
            / (math.tau * stretch * swerve * len(_SPREADS))
            for stretch, swerve in _SPREADS
        )
        gain = np.log(likelihood / (abs(steps) ** 2 * density[here, None]) + TINY)
        gain[(options[..., None] == paths[going, None, :length]).any(2)] = -np.inf
        kept = np.flatnonzero(gain.max(1) > _LOST)
        if not len(going := going[kept]):
            break
        chosen = kept, gain[kept].argmax(1)
        paths[going, length], gains[going, length] = options[chosen], gain[chosen]
        swerves[going, length] = changes[chosen].imag
        before = points[here[kept]] - points[paths[going, length - 2]] + TINY
        expected = steps[chosen] * np.exp(1j * _KEPT_TURN * np.angle(steps[chosen] / before))
    return paths, gains, swerves

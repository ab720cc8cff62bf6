"""Groups by proximity: objects that a chain of short steps joins."""

import numpy as np

from rulesight.valuation.groups.figure import TINY, Figure, distances, spanning_tree

CLEAR_BREAK = 1.7  # steps between clusters are this much longer than the longest within one
CROWDED = 0.25  # the chance of a neighbour as near, in a figure that looks clumped
SNUG = 0.6  # of an object's size: the gap to its neighbour in a part


def cluster_step(figure: Figure) -> np.ndarray:
    """The longest step, from centre to centre, that a chain between two objects must take."""
    return longest_steps(distances(figure.points))


def part_gap(figure: Figure) -> np.ndarray:
    """The widest gap between boxes that a chain between two objects must cross."""
    return longest_steps(_box_gaps(figure).max(0))


def stack_gap(figure: Figure) -> np.ndarray:
    """From the first box down to the second, if that is the next one straight below it."""
    return _gap_to_next(figure, along=1)


def row_gap(figure: Figure) -> np.ndarray:
    """From the first box across to the second, if that is the next one straight to its right."""
    return _gap_to_next(figure, along=0)


def longest_steps(lengths: np.ndarray) -> np.ndarray:
    """For each pair, the least over all chains of the longest step."""
    steps, joined = np.zeros(lengths.shape), np.zeros(len(lengths), bool)
    for new, via, length in spanning_tree(lengths):
        steps[new, joined] = steps[joined, new] = np.maximum(steps[via, joined], length)
        joined[new] = True
    return steps


def evident_clusters(figure: Figure) -> list[np.ndarray]:
    """The members of the clusters at the clearest break in the steps' lengths, if there is one.

    Most objects must have joined another by then, or any close pair would make a break.
    """
    steps = cluster_step(figure)
    lengths = np.unique(steps[steps > 0])
    nearest = (steps + np.diag(np.full(len(steps), np.inf))).min(1, initial=np.inf)
    lengths = lengths[lengths >= np.quantile(nearest, 0.6)] if len(lengths) > 1 else lengths
    breaks = lengths[1:] / lengths[:-1]
    if breaks.max(initial=0) < CLEAR_BREAK:
        return [np.arange(len(steps))]
    leaders = (steps <= lengths[breaks.argmax()]).argmax(1)
    return [np.flatnonzero(leaders == one) for one in np.unique(leaders)]


def shows_clusters(figure: Figure) -> bool:
    count = len(figure.points)
    if count < 4:
        return False
    nearest = np.sort(distances(figure.points), 1)[:, 1]
    chances = -np.expm1(-(count - 1) * np.pi * nearest**2)
    several = sum(len(members) > 1 for members in evident_clusters(figure)) > 1
    return several or bool(chances.mean() < CROWDED)


def shows_stacks_or_rows(figure: Figure) -> bool:
    """Half of the objects stand squarely against another."""
    sides = (figure.boxes[:, 2:] - figure.boxes[:, :2]).mean(1)
    room = np.maximum.outer(sides, sides)
    offsets = figure.points[:, None] - figure.points
    squarely = np.minimum(abs(offsets.real), abs(offsets.imag)) < room / 8
    against = squarely & (np.fmin(stack_gap(figure), row_gap(figure)) < 2 * SNUG * room)
    return bool(2 * (against | against.T).any(1).sum() >= max(len(sides), 1))


def shows_rows(figure: Figure) -> bool:
    return _are_level(figure.points.imag)


def shows_columns(figure: Figure) -> bool:
    return _are_level(figure.points.real)


def _are_level(places: np.ndarray) -> bool:
    """Most objects are level with another, and there are several levels."""
    sharing = (abs(places[:, None] - places) < min(0.01, 0.1 / len(places))).sum(1) > 1
    return bool(sharing.mean() > 0.75 and np.ptp(places[sharing]) > 0.05)


def shows_parts(figure: Figure) -> bool:
    """Most objects nearly touch another, but not all hang together."""
    sides = (figure.boxes[:, 2:] - figure.boxes[:, :2]).mean(1)
    if len(sides) < 4:
        return False
    gaps, snug = part_gap(figure), SNUG * np.median(sides)
    return bool(((gaps < snug).sum(1) > 1).mean() > 0.75 and gaps.max() > snug)


def _box_gaps(figure: Figure) -> np.ndarray:
    """(2, objects, objects): across and down; negative where the boxes' extents overlap."""
    gaps = figure.boxes.T[:2, None] - figure.boxes.T[2:, :, None]
    return np.maximum(gaps, gaps.swapaxes(1, 2))


def _gap_to_next(figure: Figure, along: int) -> np.ndarray:
    centres = figure.points.real, figure.points.imag
    ahead, aside = (one - one[:, None] for one in (centres[along], centres[1 - along]))
    breadths = figure.boxes[:, 3 - along] - figure.boxes[:, 1 - along]
    in_line = (abs(aside) < np.maximum.outer(breadths, breadths) / 2) & (ahead > abs(aside) + TINY)
    ahead = np.where(in_line, ahead, np.inf)
    is_next = in_line & (ahead <= ahead.min(1, keepdims=True, initial=np.inf) + TINY)
    return np.where(is_next, _box_gaps(figure)[along].clip(min=0), np.nan)

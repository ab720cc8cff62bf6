"""Straight lines of objects, at any angle and with any spacing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulesight.valuation.groups import evidence
from rulesight.valuation.groups.figure import TINY, Group, remembered

FEWEST_MEMBERS = 4
_MOST_SEGMENTS = 3000


class Segment(NamedTuple):
    members: np.ndarray
    evidence: float


@remembered
def lines_of(points: np.ndarray) -> list[Group]:
    """An object where two lines cross belongs to the clearer one."""
    lines, free = [], np.ones(len(points), bool)
    for members, found in segments(points) if len(points) >= FEWEST_MEMBERS else ():
        if found < evidence.price_of_choosing(2, len(points)):
            break
        if len(own := members[free[members]]) >= max(FEWEST_MEMBERS - 1, len(members) / 2):
            free[own] = False
            centre, heading = best_line(points[members])
            offsets = ((points[members] - centre) / heading).imag
            lines.append(Group(own, "line", float(np.sqrt(np.mean(offsets**2)))))
    return lines


def segments(points: np.ndarray) -> Iterator[Segment]:
    """Runs of three or more points between two of them, the clearest first, and each once."""
    first, last = evidence.some_tuples(points, 2, _MOST_SEGMENTS)
    offsets, along = locate_on_segments(points[first], points[last], points)
    found, tolerances = evidence.alignment(offsets, abs(points[last] - points[first]) / 4, 2)
    kept = np.flatnonzero(found > 0)
    members = offsets[kept] < tolerances[kept, None]
    gaps = np.diff(np.sort(np.where(members, along[kept], np.nan), 1), axis=1)
    found = found[kept] + evidence.evenness(gaps)
    sizes, tolerances = members.sum(1), tolerances[kept]
    while found.max(initial=0) > 0:
        best = found.argmax()
        own = np.flatnonzero(members[best])
        yield Segment(own, float(found[best]))
        # A broad run may be two sharp ones side by side, so those stay.
        found[(2 * members[:, own].sum(1) > sizes) & (3 * tolerances > tolerances[best])] = 0


def locate_on_segments(
    starts: np.ndarray, ends: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(*segments, points): how far each point is from each segment, and how far along it."""
    lengths = abs(ends - starts) + TINY
    turn, origin = (
        one.astype(np.complex64)[..., None] for one in ((ends - starts).conj() / lengths, starts)
    )
    relative = (points.astype(np.complex64) - origin) * turn
    along = relative.real.clip(0, lengths.astype(np.float32)[..., None])
    return np.sqrt((relative.real - along) ** 2 + relative.imag**2), along


def best_line(points: np.ndarray) -> tuple[complex, complex]:
    """A point on it, and its heading, of length 1."""
    centre = points.mean()
    return centre, np.exp(0.5j * np.angle(((points - centre) ** 2).sum()))

"""The objects of one scene as points, and the groups that are found among them."""

from collections.abc import Callable, Iterator
from functools import lru_cache, wraps
from typing import NamedTuple, TypeVar

import numpy as np

from rulesight.scenes.schema import BOX, OBJECTNESS

Found = TypeVar("Found")
TINY = 1e-9
_REMEMBERED_FIGURES = 8192


class Figure(NamedTuple):
    """``points`` are the centres, as x + iy. ``looks`` has a row of attributes for each object."""

    points: np.ndarray
    boxes: np.ndarray
    looks: np.ndarray


class Group(NamedTuple):
    """``error`` says how far the members are from a perfect ``form``."""

    members: np.ndarray
    form: str
    error: float


def figure_of(vectors: np.ndarray) -> tuple[Figure, np.ndarray]:
    """The figure of the objects that are there and have a box, and their rows in ``vectors``.

    They are sorted by place, so that nothing depends on the order in which they are listed.
    """
    rows = np.flatnonzero((vectors[:, OBJECTNESS] > 0.5) & vectors[:, BOX].any(1))
    rows = rows[np.lexsort(vectors[rows, BOX].T)]
    boxes = vectors[rows, BOX].astype(np.float32).astype(np.float64)
    points = (boxes[:, 0] + boxes[:, 2]) / 2 + 1j * (boxes[:, 1] + boxes[:, 3]) / 2
    return Figure(points, boxes, vectors[rows, BOX.stop : OBJECTNESS]), rows


def remembered(find: Callable[[np.ndarray], Found]) -> Callable[[np.ndarray], Found]:
    """For a costly function of points. The search, the reasoner and the report all ask for it."""

    @lru_cache(_REMEMBERED_FIGURES)
    def from_bytes(points: bytes) -> Found:
        return find(np.frombuffer(points, np.complex128))

    return wraps(find)(lambda points: from_bytes(points.tobytes()))


def distances(points: np.ndarray) -> np.ndarray:
    return abs(points[:, None] - points)


def neighbours(points: np.ndarray, most: int) -> np.ndarray:
    """(points, most): the nearest others of each, the nearest first."""
    apart = distances(points)
    np.fill_diagonal(apart, np.inf)
    return np.argsort(apart, 1, kind="stable")[:, : min(most, len(points) - 1)]


def spanning_tree(lengths: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """Grows the shortest tree: each point, the earlier one that it joins, and by what length.

    The length is infinite for a point that starts a tree.
    """
    left, reach = np.ones(len(lengths), bool), np.full(len(lengths), np.inf)
    via = np.zeros(len(lengths), int)
    for _ in lengths:
        new = int(left.nonzero()[0][reach[left].argmin()])
        yield new, via.item(new), reach.item(new)
        left[new], nearer = False, lengths[new] < reach
        reach[nearer], via[nearer] = lengths[new, nearer], new

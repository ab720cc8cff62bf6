"""The operators that make columns from columns, on words: 64 columns or cutoffs at a time.

Items lie along the last axis. A count is held as *levels*: on a first axis, whether it is more
than 0, more than 1, and so on.
"""

from functools import cached_property

import numpy as np

from rulesight.scenes.scenes import spans
from rulesight.search.bits import plain

_CACHED_BYTES = 2**18


class Runs:
    """Consecutive items that belong together: a scene's objects, or an object's pairs."""

    def __init__(self, lengths: np.ndarray) -> None:
        self.lengths, self.starts = lengths, np.cumsum(lengths) - lengths
        self.longest = int(lengths.max(initial=0))
        self._filled = lengths.nonzero()[0]

    @cached_property
    def owner(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def reduce(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """One value for each run; 0 for an empty one."""
        if len(self._filled) == len(self.lengths) > 0:
            return operation.reduceat(values, self.starts, axis=-1)
        reduced = np.zeros((*values.shape[:-1], len(self.lengths)), values.dtype)
        if len(self._filled):
            reduced[..., self._filled] = operation.reduceat(values, self.starts[self._filled], -1)
        return reduced

    def any(self, words: np.ndarray) -> np.ndarray:
        return self.reduce(np.bitwise_or, words)

    def levels(self, words: np.ndarray, depth: int) -> np.ndarray:
        """The first ``depth`` levels of the count in each run."""
        order = np.argsort(-self.lengths, kind="stable")
        starts, levels = (
            self.starts[order],
            np.zeros((depth, *words.shape[:-1], len(order)), words.dtype),
        )
        longer = np.searchsorted(-self.lengths[order], -np.arange(self.longest))
        for rank, runs in enumerate(longer.tolist()):
            item, own = words.take(starts[:runs] + rank, -1), levels[: rank + 1, ..., :runs]
            own[1:] |= own[:-1] & item
            own[0] |= item
        return levels.take(np.argsort(order), -1)


class Pairs:
    """All ordered pairs of one scene's objects, an object and itself too, scene after scene.

    Objects are numbered through all scenes, and the pair (a, b) is at ``row[a] + b``.
    """

    def __init__(self, objects: Runs) -> None:
        self._objects = objects
        self.of_first = Runs(objects.lengths[objects.owner])
        scene_start = objects.starts[objects.owner]
        self.row = self.of_first.starts - scene_start
        self.first = self.of_first.owner
        self.second = spans(scene_start, self.of_first.lengths)
        self.apart = plain(self.first != self.second)

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def mirror(self) -> np.ndarray:
        return self.row[self.second] + self.first

    def closure(self, words: np.ndarray) -> np.ndarray:
        """Lets paths pass through the first object of each scene, then the second, and so on."""
        closed, sizes = words.copy(), self._objects.lengths
        starts = np.cumsum(sizes**2) - sizes**2
        for size in np.unique(sizes[sizes > 2]).tolist():
            pairs = starts[sizes == size, None] + np.arange(size**2)
            step = max(_CACHED_BYTES // max(size**2 * words[..., :1].nbytes, 1), 1)
            for part in np.split(pairs, range(step, len(pairs), step)):
                squares = words.take(part.reshape(-1, size, size), -1)
                for via in range(size):
                    squares |= squares[..., via, None] & squares[..., None, via, :]
                closed[..., part.reshape(-1, size, size)] = squares
        return closed & self.apart

    def group_leaders(self, words: np.ndarray) -> np.ndarray:
        """The first object of each group that the relation joins."""
        joined = self.closure(words | words.take(self.mirror, -1))
        return ~self.of_first.any(joined & plain(self.second < self.first))


def reaches(levels: np.ndarray, number: int, exactly: bool) -> np.ndarray:
    return levels[number - 1] & ~levels[number] if exactly else levels[number - 1]


def odd(levels: np.ndarray) -> np.ndarray:
    return np.bitwise_xor.reduce(levels)


def exceeds(levels: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.bitwise_or.reduce(levels & ~others)


def equals(levels: np.ndarray, others: np.ndarray) -> np.ndarray:
    return ~np.bitwise_or.reduce(levels ^ others)


def most(levels: np.ndarray, objects: Runs) -> np.ndarray:
    return ~exceeds(objects.any(levels).take(objects.owner, -1), levels)

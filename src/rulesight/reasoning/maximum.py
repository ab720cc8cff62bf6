"""Combines the truths of alternative bindings, a chunk at a time."""

from torch import Tensor

from rulesight.fuzzy.aggregators import from_odds, odds

_UNDERFLOW = 1e-20


class Maximum:
    """The largest value in each of ``size`` cells, and 0 in a cell that gets none.

    With ``sharpness``, it is the mean of the values, each weighted by its own ``sharpness``-th
    power: zeros count for nothing, and the result never exceeds the largest.
    """

    def __init__(self, size: int, sharpness: float | None) -> None:
        self.size, self.sharpness = size, sharpness
        self._chunks: list[tuple[Tensor, Tensor]] = []
        self._largest: Tensor | None = None

    def add(self, cells: Tensor, values: Tensor) -> None:
        """``cells`` is (n,) and ``values`` is (..., n)."""
        cells = cells.expand_as(values)
        if self.sharpness is not None:
            self._chunks.append((cells, values))
            values = values.detach()
        if self._largest is None:
            self._largest = values.new_zeros(*values.shape[:-1], self.size)
        if self._largest.requires_grad or values.requires_grad:
            self._largest = self._largest.scatter_reduce(-1, cells, values, "amax")
        else:
            self._largest.scatter_reduce_(-1, cells, values, "amax")

    def result(self) -> Tensor:
        assert self._largest is not None, "a join yields at least one chunk"
        if self.sharpness is None:
            return self._largest
        # Powers are taken relative to the largest, which cancels out, so that none underflows.
        scale = self._largest.clamp(min=_UNDERFLOW)
        total = weighted = scale.new_zeros(scale.shape)
        for cells, values in self._chunks:
            lean = (values / scale.gather(-1, cells)) ** self.sharpness
            total = total.scatter_add(-1, cells, lean)
            weighted = weighted.scatter_add(-1, cells, lean * values)
        return weighted / total.clamp(min=0.5)


class Pool:
    """Like ``Maximum``, for ``aggregators.pooled``."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._odds: Tensor | None = None

    def add(self, cells: Tensor, values: Tensor) -> None:
        if self._odds is None:
            self._odds = values.new_zeros(*values.shape[:-1], self.size)
        self._odds = self._odds.index_add(-1, cells, odds(values))

    def result(self) -> Tensor:
        assert self._odds is not None, "a join yields at least one chunk"
        return from_odds(self._odds)

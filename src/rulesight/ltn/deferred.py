"""Connectives whose result is too large to be worth storing.

Only built-in connectives wait. Predicates run when they are called, so their errors, random
numbers and side effects come when a program expects them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from rulesight.fuzzy.quantifiers import PowerMean
from rulesight.ltn.axes import Sizes, align, longest_last
from rulesight.ltn.pieces import Share, piece_size, sum_pieces

MIN_DEFERRED_SIZE = 2**13
# Bounds the depth of recursion, and the work repeated where a formula uses one part twice.
MAX_OPERATIONS = 24

_SURVIVORS = "diag_ of survivors"  # no variable can have this label


@dataclass(frozen=True)
class Deferred:
    """``compute`` gives the truths from the leaves, once those broadcast against each other."""

    leaves: tuple[tuple[Tensor, list[str]], ...]
    compute: Callable[[Iterator[Tensor]], Tensor]
    sizes: Sizes
    operations: int = 0

    @staticmethod
    def of(truths: Tensor, names: list[str]) -> Deferred:
        return Deferred(((truths, list(names)),), next, dict(zip(names, truths.shape, strict=True)))

    @staticmethod
    def connecting(
        operator: Callable[..., Tensor], operands: Sequence[Deferred], sizes: Sizes
    ) -> Deferred:
        leaves = tuple(leaf for operand in operands for leaf in operand.leaves)
        if not torch.is_grad_enabled():
            leaves = tuple((truths.detach(), names) for truths, names in leaves)
        return Deferred(
            leaves,
            lambda tensors: operator(*[operand.compute(tensors) for operand in operands]),
            sizes,
            1 + sum(operand.operations for operand in operands),
        )

    def compute_whole(self) -> Tensor:
        order = longest_last(self.sizes)
        with torch.enable_grad():  # the leaves remember whether gradients were wanted
            truths = self.compute(iter(self._aligned(order)))
            return align(truths, order, self.sizes).contiguous()

    def where(self, mask: Tensor, names: list[str]) -> Deferred:
        """Only the combinations of ``names`` that ``mask`` marks, along one new axis."""
        positions = dict(zip(names, mask.nonzero(as_tuple=True), strict=True))

        def select(truths: Tensor, own: list[str]) -> tuple[Tensor, list[str]]:
            guarded = [name for name in own if name in positions]
            if not guarded:
                return truths, own
            others = [name for name in own if name not in positions]
            rows = positions[guarded[0]]
            for name in guarded[1:]:
                rows = rows * self.sizes[name] + positions[name]
            flat = align(truths, own, others + guarded).flatten(len(others))
            return flat.gather(-1, rows.expand(*flat.shape[:-1], -1)), [*others, _SURVIVORS]

        sizes = {name: size for name, size in self.sizes.items() if name not in positions}
        sizes[_SURVIVORS] = len(positions[names[0]])
        return replace(self, leaves=tuple(select(*leaf) for leaf in self.leaves), sizes=sizes)

    def aggregate(self, mean: PowerMean) -> Tensor:
        """The mean over all the variables."""
        order = longest_last(self.sizes)
        leaves = self._aligned(order)
        count = math.prod(self.sizes.values())
        # Cut the second longest axis where that is enough, to leave the innermost one long.
        limit = piece_size(leaves[0].device)
        axis = -2 if len(order) > 1 and count <= limit * self.sizes[order[-2]] else -1
        length = self.sizes[order[axis]]
        step = max(1, limit * length // count)
        if step >= length:
            return mean.from_total(mean.total(self.compute(iter(leaves))), count)

        starts = range(0, length, step)
        columns = [
            leaf.split(step, axis) if leaf.shape[axis] == length else [leaf] * len(starts)
            for leaf in leaves
        ]

        def pieces(share: Share) -> Iterator[Tensor]:
            for parts in zip(*columns, strict=True):
                yield mean.total(self.compute(map(share, parts)))

        return mean.from_total(sum_pieces(pieces), count)

    def _aligned(self, order: list[str]) -> list[Tensor]:
        return [align(truths, names, order).contiguous() for truths, names in self.leaves]

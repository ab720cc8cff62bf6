"""Formulas whose truths are too many to be worth storing.

Only built-in connectives and the recorded arithmetic of predicates wait. Users' code has run by
then, so its random numbers and side effects come when a program expects them.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from rulesight.fuzzy.quantifiers import PowerMean
from rulesight.ltn.axes import Sizes, align, joint_sizes, longest_last
from rulesight.ltn.objects import LTNObject
from rulesight.ltn.pieces import Share, piece_size, sum_pieces
from rulesight.ltn.recording import Recording

MIN_DEFERRED_SIZE = 2**13
# Bounds the depth of recursion, and the work repeated where a formula uses one part twice.
MAX_OPERATIONS = 24

_SURVIVORS = "diag_ of survivors"  # no variable can have this label

Leaf = tuple[Tensor | Recording, list[str]]


@dataclass(frozen=True)
class Deferred:
    """``compute`` gives the truths from the leaves, once those broadcast against each other."""

    leaves: tuple[Leaf, ...]
    compute: Callable[[Iterator[Tensor]], Tensor]
    sizes: Sizes
    operations: int = 0

    @staticmethod
    def of(truths: Tensor | Recording, sizes: Sizes) -> Deferred:
        return Deferred(((truths, list(sizes)),), next, sizes)

    @staticmethod
    def connecting(
        operator: Callable[..., Tensor], operands: Sequence[Deferred], sizes: Sizes
    ) -> Deferred:
        operator = copy.deepcopy(operator)  # its settings may change before it is used
        leaves = tuple(leaf for operand in operands for leaf in operand.leaves)
        if not torch.is_grad_enabled():
            leaves = tuple(
                (_computed(truths).detach() if truths.requires_grad else truths, names)
                for truths, names in leaves
            )
        return Deferred(
            leaves,
            lambda tensors: operator(*[operand.compute(tensors) for operand in operands]),
            sizes,
            1 + sum(operand.operations for operand in operands),
        )

    def compute_whole(self) -> Tensor:
        order = longest_last(self.sizes) if self.operations else list(self.sizes)
        with torch.enable_grad():  # the leaves remember whether gradients were wanted
            truths = align(self.compute(iter(self._aligned(order))), order, self.sizes)
            # A copy, since the reader may write into it, and other formulas share the leaves.
            return truths.clone(memory_format=torch.contiguous_format)

    def where(self, positions: Mapping[str, Tensor]) -> Deferred:
        """Only the listed combinations of these variables, along one new and last axis."""
        sizes = {name: size for name, size in self.sizes.items() if name not in positions}
        sizes[_SURVIVORS] = len(next(iter(positions.values())))

        def narrowed(truths: Tensor | Recording, names: list[str]) -> Leaf:
            if isinstance(truths, Recording) and not truths.is_computed:
                own = {name: n for name, n in sizes.items() if name in (*names, _SURVIVORS)}
                if math.prod(own.values()) < math.prod(truths.sizes.values()):
                    arguments = [_select(argument, positions) for argument in truths.arguments]
                    return truths.on(arguments, own), list(own)
            selected = _select(LTNObject(_computed(truths), names), positions)
            return selected.value, selected.free_vars

        return replace(self, leaves=tuple(narrowed(*leaf) for leaf in self.leaves), sizes=sizes)

    def compute_where(self, positions: Mapping[str, Tensor]) -> LTNObject:
        """The truths of the listed combinations in their places, and 0 in the others."""
        others = [name for name in self.sizes if name not in positions]
        listed = self.where(positions).compute_whole()
        whole = listed.new_zeros([self.sizes[name] for name in (*others, *positions)])
        places: tuple[Any, ...] = (..., *positions.values())
        whole[places] = listed
        return LTNObject(whole, [*others, *positions])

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
        return [align(_computed(leaf), names, order).contiguous() for leaf, names in self.leaves]


def _computed(truths: Tensor | Recording) -> Tensor:
    return truths.value if isinstance(truths, Recording) else truths


def _select(item: LTNObject, positions: Mapping[str, Tensor]) -> LTNObject:
    sizes = joint_sizes([item])
    guarded = [name for name in sizes if name in positions]
    if not guarded:
        return item
    others = [name for name in sizes if name not in positions]
    rows = positions[guarded[0]]
    for name in guarded[1:]:
        rows = rows * sizes[name] + positions[name]
    flat = align(item.value, item.free_vars, others + guarded).flatten(len(others), len(sizes) - 1)
    return LTNObject(flat.index_select(len(others), rows), [*others, _SURVIVORS])

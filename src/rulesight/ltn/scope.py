"""What the variables of a text formula stand for while it is evaluated.

A variable is a tensor of positions in its domain. These broadcast against each other, so an atom
is computed over its own variables only. A quantifier adds its axes on the left, which leaves
the tensors of the variables around it as they are.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from rulesight.logic.formulas import Binder
from rulesight.logic.syntax import Variable
from rulesight.ltn.pieces import Share


@dataclass(frozen=True)
class Individuals:
    """``span`` is set where the positions are consecutive, along their first axis alone."""

    domain: str
    positions: Tensor
    span: range | None = None


# Variables that advance together, and the positions that they run through.
Range = tuple[Sequence[Binder], range]


@dataclass(frozen=True)
class Scope:
    """``pieces`` and ``share`` are those of the sum that this scope is one piece of."""

    shape: tuple[int, ...] = ()
    bindings: Mapping[Variable, Individuals] = field(default_factory=dict)
    pieces: int = 1
    share: Share = lambda tensor: tensor

    def extended(self, ranges: Sequence[Range], device: torch.device) -> Scope:
        """With one new leading axis for each range, in their order."""
        shape, bindings = self.shape, dict(self.bindings)
        for group, span in reversed(ranges):
            column = torch.arange(span.start, span.stop, device=device)
            column = column.view(len(span), *[1] * len(shape))
            bindings |= {one.variable: Individuals(str(one.domain), column, span) for one in group}
            shape = (len(span), *shape)
        return Scope(shape, bindings, self.pieces, self.share)

    def narrowed(self, ranges: Sequence[Range], mask: Tensor) -> tuple[Scope, Tensor]:
        """Like ``extended``, but without most of what ``mask`` excludes; and what remains to mask.

        The ranges that the mask depends on share one axis. For each binding of the outer
        variables it lists the combinations that pass, padded to the longest such list.
        """
        count = len(ranges)
        mask = mask.reshape((1,) * (count + len(self.shape) - mask.dim()) + mask.shape)
        guarded = [axis for axis in range(count) if mask.shape[axis] > 1]
        lengths, outer = [mask.shape[axis] for axis in guarded], mask.shape[count:]
        if not guarded or not mask.numel():
            return self.extended(ranges, mask.device), mask
        by_outer = mask.reshape(*lengths, -1).movedim(-1, 0)
        passing = by_outer.flatten(1).count_nonzero(1)
        longest = max(1, int(passing.max()))  # a model need not cope with an empty batch
        if 2 * longest > math.prod(lengths):  # listing them would cost more than it saves
            return self.extended(ranges, mask.device), mask

        found = by_outer.nonzero()
        owners = found[:, 0]
        slots = torch.arange(len(found), device=mask.device) - (passing.cumsum(0) - passing)[owners]
        lists = found.new_zeros(len(guarded), longest, len(passing))
        lists[:, slots, owners] = found[:, 1:].T
        bindings = dict(self.bindings)
        for axis, chosen in zip(guarded, lists, strict=True):
            group, span = ranges[axis]
            positions = (chosen + span.start).reshape(longest, *outer)
            bindings |= {one.variable: Individuals(str(one.domain), positions) for one in group}
        listed = replace(self, shape=(longest, *self.shape), bindings=bindings)
        others = [ranges[axis] for axis in range(count) if axis not in guarded]
        filled = torch.arange(longest, device=mask.device)[:, None] < passing
        return listed.extended(others, mask.device), filled.reshape(longest, *outer)

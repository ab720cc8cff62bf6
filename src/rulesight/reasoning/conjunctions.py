"""The ways in which the truths of a body combine."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from rulesight.scenes.schema import TRUE_ABOVE

_JUST_FALSE = TRUE_ABOVE - 2**-24  # the largest float32 whose negation is above a half


@dataclass(frozen=True)
class Conjunction:
    """``running`` combines the first one, two and so on along the last axis. In crowded scenes,
    bindings at or below ``crowded_floor`` are dropped. With ``pools``, alternatives combine by
    ``aggregators.pooled`` and not by their maximum, except in recursion and in crowded scenes."""

    both: Callable[[Tensor, Tensor], Tensor]
    running: Callable[[Tensor], Tensor]
    crowded_floor: float
    pools: bool = False


PRODUCT = Conjunction(torch.mul, lambda truths: truths.cumprod(-1), 0.01)
"""For training: every literal gets a gradient."""

POOLED = replace(PRODUCT, pools=True)
"""For training networks, which start with no reason to prefer one alternative to another."""

WEAKEST_LINK = Conjunction(torch.minimum, lambda truths: truths.cummin(-1).values, 0.25)
"""For verdicts: a result is above a half just if it follows from the facts that are."""


def decided(facts: Tensor) -> Tensor:
    """A fact of exactly a half is false, so its negation must be true."""
    return facts.where(facts > TRUE_ABOVE, facts.clamp(max=_JUST_FALSE))

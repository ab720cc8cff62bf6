"""Exact numbers on any device, and their comparison.

Not every device has float64, so an exact number is the sum of three float32 parts.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rulesight.logic.syntax import Sign

PARTS = 3
SOFTNESS = 0.002  # of the image: within this of a tie, a comparison of boxes is in doubt
Parts = Sequence[Any]  # tensors or floats, the largest first


def split(exact: Any) -> list[Any]:
    """Float32 arrays or scalars that add up to these float64 ones."""
    parts, rest = [], np.asarray(exact, dtype=np.float64)
    for _ in range(PARTS):
        parts.append(rest.astype(np.float32))
        rest = rest - parts[-1]
    return parts


def parts_of(number: float) -> list[float]:
    largest = float(np.finfo(np.float32).max)
    return [float(part) for part in split(min(max(number, -largest), largest))]


def joined(parts: Sequence[Tensor]) -> np.ndarray:
    """The exact numbers, on the host."""
    return np.array([part.detach().cpu().numpy() for part in parts], np.float64).sum(0)


def difference(left: Parts, right: Parts) -> Tensor:
    differences: list[Any] = [a - b for a, b in zip_longest(left, right, fillvalue=0.0)]
    return sum(differences[1:], differences[0])


def holds(sign: Sign, sides: Sequence[Parts], tie: float) -> Tensor:
    """Where the comparison is true. Sides within ``tie`` of each other are equal."""
    if sign in ("even", "odd"):
        return torch.stack([part % 2 for part in sides[0]]).sum(0) % 2 == (sign == "odd")
    excess = difference(*sides)
    less, more = excess < -tie, excess > tie
    return {
        "<": lambda: less,
        ">": lambda: more,
        "=<": lambda: ~more,
        ">=": lambda: ~less,
        "=:=": lambda: ~(less | more),
        "=\\=": lambda: less | more,
    }[sign]()


def truth(sign: Sign, sides: Sequence[Parts], tie: float) -> Tensor:
    """Above a half just where the comparison holds. Only boxes, which have a ``tie``, are in doubt
    near the boundary, and so have gradients."""
    crisp = holds(sign, sides, tie)
    if not tie or sign not in ("<", ">", "=<", ">="):
        return crisp.to(sides[0][0].dtype)
    excess = difference(*sides)
    soft = torch.sigmoid((excess if sign in (">", ">=") else -excess) / SOFTNESS)
    return soft.where(excess.abs() > tie, crisp.to(soft.dtype))

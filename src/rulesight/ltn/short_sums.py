"""Sums and lengths of very short rows, such as points in the plane, taken column by column.

On the CPU torch reduces them one row at a time, which takes eight times as long and is most of
the cost of a distance.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from rulesight.ltn.axes import MANY_ROWS

_WIDTHS = (2, 3, 4)
_SUMS = (torch.sum, Tensor.sum)
_NORMS = (torch.norm, Tensor.norm, torch.linalg.norm, torch.linalg.vector_norm)
# What these functions pass on for an argument that was left out, or that means the same.
_DEFAULTS = {
    "p": (2, "fro"),
    "ord": (2, None),
    "keepdim": (False,),
    "dtype": (None,),
    "out": (None,),
}


def quick_short_sums(rows: Sequence[Tensor]) -> AbstractContextManager[Any]:
    """The context in which to run a function of these arguments."""
    return _ByColumns() if rows and _is_short(rows[0]) else nullcontext()


def _is_short(rows: Tensor) -> bool:
    many = rows.dim() == 2 and rows.shape[0] >= MANY_ROWS and rows.shape[1] in _WIDTHS
    return many and rows.is_cpu and rows.dtype == torch.float32 and not rows.requires_grad


class _ByColumns(TorchFunctionMode):
    def __torch_function__(
        self, operation: Any, types: Any, positional: Any = (), named: Any = None
    ) -> Any:
        named = named or {}
        if operation in _SUMS and _is_over_columns(positional, named):
            return reduce(torch.add, positional[0].unbind(1))
        if operation in _NORMS and len(positional) == 1 and _is_over_columns(positional, named):
            return reduce(torch.add, positional[0].square().unbind(1)).sqrt()
        return operation(*positional, **named)


def _is_over_columns(positional: Sequence[Any], named: dict[str, Any]) -> bool:
    options = dict(named)
    dim = positional[1] if len(positional) == 2 else options.pop("dim", None)
    plain = all(value in _DEFAULTS.get(name, ()) for name, value in options.items())
    return dim in (1, -1) and plain and len(positional) in (1, 2) and _is_short(positional[0])

"""Which torch operations give each row's result from that row alone, with no chance or state.

The lists need not be complete: an operation that is missing only loses a shortcut.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

_ELEMENTWISE = """
    add radd iadd sub rsub isub mul rmul imul div rdiv idiv truediv rtruediv itruediv pow rpow
    neg abs sign square sqrt rsqrt reciprocal exp expm1 log log1p log2 sin cos tan atan atan2 erf
    hypot floor ceil round clamp clip clamp_min clamp_max maximum minimum lerp masked_fill
    lt le gt ge eq ne and or xor invert logical_and logical_or logical_not isclose
    sigmoid tanh relu relu6 leaky_relu elu selu celu gelu silu mish softplus softsign hardtanh
    hardsigmoid hardswish log_sigmoid float double long int bool clone contiguous detach
    to type_as zeros_like ones_like
"""
ELEMENTWISE = frozenset(_ELEMENTWISE.split())
RESHAPING = frozenset({"view", "reshape", "flatten", "squeeze", "unsqueeze"})

# For each operation along axes, the position of its argument ``dim``.
_ALONG_AXES = {
    **dict.fromkeys(["sum", "mean", "prod", "amax", "amin", "max", "min", "all", "any"], 1),
    **dict.fromkeys(["logsumexp", "softmax", "log_softmax", "cumsum", "unbind"], 1),
    **dict.fromkeys(["cat", "concat", "stack"], 1),
    **dict.fromkeys(["norm", "linalg_norm", "linalg_vector_norm", "chunk", "split"], 2),
    **dict.fromkeys(["cosine_similarity", "normalize"], 2),
}
_DEFAULT_AXIS = {"cosine_similarity": 1, "normalize": 1}


def is_rowwise(
    name: str,
    arguments: Sequence[Any],
    options: Mapping[str, Any],
    rows: Sequence[Tensor],
    others: Sequence[Tensor],
) -> bool:
    """``rows`` are the tensors among the arguments that have a row for each combination."""
    rank = max(tensor.dim() for tensor in (*rows, *others))
    lined_up = all(tensor.dim() == rank for tensor in rows)
    shared = all(tensor.dim() < rank or len(tensor) == 1 for tensor in others)
    if options.get("out") is not None:
        return False
    if name in ELEMENTWISE or (name == "where" and len(arguments) == 3):
        return lined_up and shared
    if name == "pairwise_distance":
        return lined_up and shared and rank > 1
    if name in _ALONG_AXES:
        position = _ALONG_AXES[name]
        given = arguments[position] if len(arguments) > position else _DEFAULT_AXIS.get(name)
        axes = options.get("dim", options.get("axis", given))
        return lined_up and not others and _spares_rows(axes, rank + (name == "stack"))
    if len(rows) > 1 or not arguments or arguments[0] is not rows[0]:
        return False
    return _is_rowwise_layer(name, arguments, options, others)


def reshaped_row(
    reshape: Callable[..., Tensor], arguments: Sequence[Any], options: Mapping[str, Any]
) -> torch.Size | None:
    """The new shape of one row, if the first argument's rows stay rows in a new tensor."""
    if not arguments or reshape.__name__.endswith("_"):
        return None
    blank = torch.empty(arguments[0].shape, dtype=arguments[0].dtype, device="meta")
    result = reshape(blank, *arguments[1:], **options)
    kept = result.shape[:1] == blank.shape[:1] and result.dtype == blank.dtype and result.numel()
    return result.shape[1:] if kept else None


def _spares_rows(dim: object, rank: int) -> bool:
    axes = dim if isinstance(dim, tuple | list) else [dim]
    return bool(axes) and all(type(axis) is int and axis % rank != 0 for axis in axes)


def _is_rowwise_layer(
    name: str, arguments: Sequence[Any], options: Mapping[str, Any], weights: Sequence[Tensor]
) -> bool:
    """For operations whose first argument has the rows."""
    rank = arguments[0].dim()
    match name, arguments[1:]:
        case "linear" | "matmul" | "mm" | "mv", _:
            return rank > 1 and all(weight.dim() <= 2 for weight in weights)
        case "layer_norm", (shape, *_):
            return len(shape) < rank
        case "dropout" | "batch_norm", _:
            return options.get("training") is False
        case "embedding", _:
            return options.get("max_norm", True) is None and not options["scale_grad_by_freq"]
        case "getitem", (tuple([first, *rest]),):
            every_row = len(rest) < rank if first is ... else _is_everything(first)
            return every_row and all(map(_is_plain, rest))
    return False


def _is_plain(index: object) -> bool:
    """Not a list or a tensor, which may also change before it is used."""
    parts = (index.start, index.stop, index.step) if isinstance(index, slice) else [index]
    return all(part is None or type(part) is int for part in parts)


def _is_everything(index: object) -> bool:
    return isinstance(index, slice) and index.start is index.stop is index.step is None

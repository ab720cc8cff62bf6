"""Lining up tensors by the names of their axes."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor

from rulesight.ltn.objects import LTNObject, require_objects

Sizes = Mapping[str, int]
MANY_ROWS = 4096  # from which a pass over them costs more than a few of torch's calls


def joint_sizes(objects: Iterable[LTNObject]) -> dict[str, int]:
    """Each free variable's number of individuals, in order of first appearance."""
    sizes: dict[str, int] = {}
    for item in objects:
        for name, size in zip(item.free_vars, item.shape(), strict=False):
            if sizes.setdefault(name, size) != size:
                raise RuntimeError(
                    f"Two variables labelled '{name}' have {sizes[name]} and {size} individuals. "
                    "Give them different labels."
                )
    return sizes


def align(value: Tensor, names: Sequence[str], order: Iterable[str]) -> Tensor:
    """A view with its named axes in ``order``, of size 1 where ``value`` has no such axis."""
    moves, missing = _alignment(tuple(names), tuple(order))
    if moves:
        value = value.permute(*moves, *range(len(moves), value.dim()))
    for axis in missing:
        value = value.unsqueeze(axis)
    return value


@functools.lru_cache(maxsize=1024)
def _alignment(names: tuple[str, ...], order: tuple[str, ...]) -> tuple[list[int], list[int]]:
    """The permutation, if one is needed, and the axes to add after it."""
    moves = [names.index(name) for name in order if name in names]
    missing = [axis for axis, name in enumerate(order) if name not in names]
    return (moves if moves != sorted(moves) else []), missing


def longest_last(sizes: Sizes) -> list[str]:
    """The order in which to lay out axes: a short innermost one defeats vectorisation."""
    return sorted(sizes, key=sizes.__getitem__)


def as_rows(item: LTNObject, sizes: Sizes) -> Tensor:
    """One row for each combination of the variables: (combinations, *individual's shape)."""
    value = item.value
    if not sizes:
        return value.unsqueeze(0).contiguous()
    if len(sizes) == len(item.free_vars) == 1:
        return value.contiguous()
    count, individual = math.prod(sizes.values()), value.shape[len(item.free_vars) :]
    value = align(value, item.free_vars, sizes)
    if count >= MANY_ROWS and _packs_into_a_word(value, individual):
        value = value.view(torch.int64).expand(*sizes.values(), 1).contiguous().view(value.dtype)
    return value.expand(*sizes.values(), *individual).contiguous().view(count, *individual)


def _packs_into_a_word(value: Tensor, individual: torch.Size) -> bool:
    """Points in the plane: torch repeats one 8-byte word many times faster than two of 4."""
    return (
        individual == (2,)
        and value.dtype == torch.float32
        and not value.requires_grad
        and value.is_contiguous()
        and all(step % 2 == 0 for step in (value.storage_offset(), *value.stride()[:-1]))
    )


def process_ltn_objects(objects: list[LTNObject]) -> tuple[list[LTNObject], list[str], list[int]]:
    """The objects as rows over all their variables, with those variables and their sizes."""
    require_objects(objects, "The objects")
    sizes = joint_sizes(objects)
    rows = [LTNObject(as_rows(item, sizes), list(sizes)) for item in objects]
    return rows, list(sizes), list(sizes.values())

"""Lining up tensors by the names of their axes."""

import math
from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor

from rulesight.ltn.objects import LTNObject, require_objects

Sizes = Mapping[str, int]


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
    order = list(order)
    if order == names:
        return value
    shape = [value.shape[names.index(name)] if name in names else 1 for name in order]
    moves = [names.index(name) for name in order if name in names]
    if moves != sorted(moves):
        value = value.permute(*moves, *range(len(names), value.dim()))
    return value.reshape((*shape, *value.shape[len(names) :]))


def longest_last(sizes: Sizes) -> list[str]:
    """The order in which to lay out axes: a short innermost one defeats vectorisation."""
    return sorted(sizes, key=sizes.__getitem__)


def as_rows(item: LTNObject, sizes: Sizes) -> Tensor:
    """One row for each combination of the variables: (combinations, *individual's shape)."""
    individual = item.value.shape[len(item.free_vars) :]
    aligned = align(item.value, item.free_vars, sizes)
    shape, count = list(sizes.values()), math.prod(sizes.values())
    if count > _MANY_ROWS and _packs_into_a_word(aligned, individual):
        words = aligned.view(torch.int64).expand(*shape, 1)
        return words.contiguous().view(aligned.dtype).reshape(count, *individual)
    return aligned.expand((*shape, *individual)).reshape(count, *individual).contiguous()


_MANY_ROWS = 4096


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

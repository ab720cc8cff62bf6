"""Torch operations that were written down, to be done again on other tensors."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

# What these give does not depend on a tensor's values.
ABOUT_SHAPE = frozenset({"shape", "size", "dim", "ndim", "len", "numel", "dtype", "device"})


@dataclass(frozen=True)
class Slot:
    """Slots number the inputs, and then the tensors that each step gives."""

    number: int


class Step(NamedTuple):
    operation: Callable[..., Any]
    positional: Sequence[Any]
    named: dict[str, Any]

    def perform(self, slots: Sequence[Tensor]) -> Any:
        positional = [_filled(item, slots) for item in self.positional]
        named = {name: _filled(item, slots) for name, item in self.named.items()}
        return self.operation(*positional, **named)


def _filled(item: Any, slots: Sequence[Tensor]) -> Any:
    if type(item) is Slot:
        return slots[item.number]
    return mapped(item, Slot, lambda slot: slots[slot.number])


def play(steps: Iterable[Step], inputs: Iterable[Tensor]) -> list[Tensor]:
    """The tensor in each slot."""
    slots = list(inputs)
    for step in steps:
        result = step.perform(slots)
        slots += [result] if isinstance(result, Tensor) else tensors_in(result)
    return slots


def name_of(operation: Any) -> str:
    """One name for ``torch.add``, ``Tensor.add_`` and ``Tensor.__add__``; none if not torch's."""
    if operation.__name__ == "__get__":  # a property
        return str(getattr(operation.__self__, "__name__", ""))
    module = getattr(operation, "__module__", None) or "torch"
    return operation.__name__.strip("_") if module.partition(".")[0] == "torch" else ""


def autocasts() -> bool:
    """A step does not remember this mode, so none is written down under it."""
    return torch.is_autocast_enabled("cpu") or torch.is_autocast_enabled("cuda")


def mapped(item: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """An operation's arguments or results, with everything of one kind changed."""
    if isinstance(item, kind):
        return change(item)
    if isinstance(item, (list, tuple)):
        parts = [mapped(part, kind, change) for part in item]
        return type(item)(*parts) if hasattr(item, "_fields") else type(item)(parts)
    if isinstance(item, dict):
        return {key: mapped(value, kind, change) for key, value in item.items()}
    return item


def tensors_in(item: Any) -> list[Tensor]:
    if isinstance(item, Tensor):
        return [item]
    parts = item.values() if isinstance(item, dict) else item
    if not isinstance(item, (list, tuple, dict)):
        return []
    return [tensor for part in parts for tensor in tensors_in(part)]

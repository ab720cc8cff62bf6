"""The calls that ``__torch_function__`` intercepts: their names, and the tensors in them."""

from collections.abc import Callable
from typing import Any

from torch import Tensor


def name_of(operation: Any) -> str:
    """One name for ``torch.add``, ``Tensor.add_`` and ``Tensor.__add__``; none if not torch's."""
    if operation.__name__ == "__get__":  # a property
        return str(getattr(operation.__self__, "__name__", ""))
    module = getattr(operation, "__module__", None) or "torch"
    return operation.__name__.strip("_") if module.partition(".")[0] == "torch" else ""


def mapped(item: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """A call's arguments or results, with everything of one kind changed."""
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
    if isinstance(item, dict):
        item = list(item.values())
    if isinstance(item, (list, tuple)):
        return [tensor for part in item for tensor in tensors_in(part)]
    return []

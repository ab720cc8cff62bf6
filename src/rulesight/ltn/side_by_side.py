"""Several starts of a small problem in one pass, where torch's cost is that of each call.

The user's code runs under ``vmap``, while each weight stands for its stack of starts.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from rulesight.ltn.calls import mapped, name_of, tensors_in
from rulesight.ltn.objects import check_values, is_plain, unchecked_truths
from rulesight.ltn.recording import at_once

# The numbers in the largest tensor, over all the starts, beyond which one pass gains nothing.
_MOST_NUMBERS = 2**19
# Under vmap no tensor seems to need a gradient, so code that asks would skip its hooks.
_ABOUT_GRADIENTS = frozenset({"requires_grad", "grad_fn", "grad", "register_hook", "retain_grad"})


class Trial(TorchFunctionMode):
    """Watches an ordinary evaluation, to tell whether the starts can share one."""

    def __init__(self, weights: Sequence[Tensor], starts: int) -> None:
        super().__init__()
        self._most_numbers = _MOST_NUMBERS // starts
        self.passed = all(
            is_plain(weight) and not (weight._backward_hooks or weight._post_accumulate_grad_hooks)
            for weight in weights
        )

    def __torch_function__(
        self, operation: Any, types: Any, positional: Any = (), named: Any = None
    ) -> Any:
        result = operation(*positional, **(named or {}))
        large = any(one.numel() > self._most_numbers for one in tensors_in((positional, result)))
        if large or (name_of(operation) in _ABOUT_GRADIENTS and result is not False):
            self.passed = False
        return result


def side_by_side(
    satisfaction: Callable[[], Tensor], weights: Sequence[Tensor], stacks: Sequence[Tensor]
) -> Tensor:
    """Each start's satisfaction. ``stacks`` has a row for each start, for each of the weights."""

    def one_start(*own: Tensor) -> list[Tensor]:
        with _replacing(weights, own), at_once(), unchecked_truths() as truths:
            return [satisfaction(), *truths]

    values: Tensor
    values, *truths = torch.vmap(one_start)(*stacks)
    check_values(*truths)
    return values.flatten()


@contextmanager
def _replacing(weights: Sequence[Any], replacements: Sequence[Tensor]) -> Iterator[None]:
    """Unlike ``functional_call``, this reaches tensors that belong to no module."""
    kinds = [type(weight) for weight in weights]
    for weight, replacement in zip(weights, replacements, strict=True):
        weight.__class__, weight.replacement = _Replaced, replacement
    try:
        yield
    finally:
        for weight, kind in zip(weights, kinds, strict=True):
            weight.__class__ = kind
            del weight.replacement


class _Replaced(Tensor):
    replacement: Tensor

    @classmethod
    def __torch_function__(
        cls, operation: Any, types: Any, positional: Any = (), named: Any = None
    ) -> Any:
        positional, named = mapped((positional, named or {}), cls, lambda one: one.replacement)
        match positional:
            case (rows, weight, Tensor() as bias) if operation is torch.nn.functional.linear:
                return rows @ weight.t() + bias  # vmap's own form takes two more operations
        return operation(*positional, **named)

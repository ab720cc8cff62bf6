"""Several starts of a small problem in one pass, where torch's cost is that of each call.

The operations that lead from the weights to the satisfaction are written down once, and then
played under ``vmap``. What does not depend on the weights is not computed again.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from rulesight.ltn.objects import check_values, unchecked_truths
from rulesight.ltn.recording import at_once
from rulesight.ltn.steps import (
    ABOUT_SHAPE,
    Slot,
    Step,
    autocasts,
    mapped,
    name_of,
    play,
    tensors_in,
)

# The numbers in the largest tensor, over all the starts, beyond which one pass gains nothing.
_MOST_NUMBERS = 2**19
_ABOUT_KIND = ABOUT_SHAPE | {"requires_grad", "is_cpu", "is_meta", "is_floating_point"}


class _Unrepeatable(BaseException):
    """Not an Exception, so that the code being traced does not catch it."""


def side_by_side(
    satisfaction: Callable[[], Tensor], weights: Sequence[Tensor], starts: int
) -> Callable[[Sequence[Tensor]], Tensor] | None:
    """A function from each weight's stack of starts to their satisfactions, if there can be one.

    ``satisfaction`` must keep no state and draw no random numbers.
    """
    if any(weight._backward_hooks or weight._post_accumulate_grad_hooks for weight in weights):
        return None
    trace = _Trace(weights, _MOST_NUMBERS // starts)
    try:
        with torch.enable_grad(), at_once(), unchecked_truths() as truths, trace:
            value = satisfaction().reshape(())
    except _Unrepeatable:
        return None
    if id(value) not in trace.slots:
        return None
    steps = trace.steps
    wanted = [trace.slots[id(one)].number for one in (value, *truths) if id(one) in trace.slots]

    def one_start(*own: Tensor) -> list[Tensor]:
        slots = play(steps, own)
        return [slots[number] for number in wanted]

    def every_start(stacks: Sequence[Tensor]) -> Tensor:
        values: Tensor
        values, *truths = torch.vmap(one_start)(*stacks)
        check_values(*truths)
        return values

    return every_start


class _Trace(TorchFunctionMode):
    def __init__(self, weights: Sequence[Tensor], most_numbers: int) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self.slots: dict[int, Slot] = {}
        self._tensors: list[Tensor] = []  # held, so that no id is used again
        self._most_numbers = most_numbers
        self._add(weights)

    def __torch_function__(
        self, operation: Any, types: Any, positional: Any = (), named: Any = None
    ) -> Any:
        named = named or {}
        given = tensors_in((positional, named))
        follows = any(id(tensor) in self.slots for tensor in given)
        if not follows or name_of(operation) in _ABOUT_KIND:
            return operation(*positional, **named)
        step = Step(operation, *mapped((positional, named), Tensor, self._kept))
        result = operation(*positional, **named)
        made = tensors_in(result)
        # Without a tensor, Python has read a value or set a hook. Without gradients, this may
        # be the inside of an autograd.Function.
        if not made or not torch.is_grad_enabled() or autocasts():
            raise _Unrepeatable
        if any(tensor.numel() > self._most_numbers for tensor in (*given, *made)):
            raise _Unrepeatable
        self.steps.append(step)
        self._add(made)
        return result

    def _add(self, tensors: Sequence[Tensor]) -> None:
        for tensor in tensors:
            self.slots[id(tensor)] = Slot(len(self._tensors))
            self._tensors.append(tensor)

    def _kept(self, tensor: Tensor) -> Slot | Tensor:
        if id(tensor) in self.slots:
            return self.slots[id(tensor)]
        if tensor.requires_grad:  # it may come from the weights, by a way that was not seen
            raise _Unrepeatable
        return tensor.clone()

"""Runs a function of rows on stand-ins, and writes its row-wise operations down.

The function's Python code runs once. The tape keeps copies of the weights that it reads. At
any other operation, such as dropout or a batch's mean, the tape stops: it is played on all the
rows, and the function carries on with real tensors, as if nothing had been recorded.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from rulesight.ltn.axes import Sizes, as_rows
from rulesight.ltn.calls import mapped, name_of, tensors_in
from rulesight.ltn.objects import LTNObject
from rulesight.ltn.rowwise import RESHAPING, is_rowwise, reshaped_row
from rulesight.ltn.short_sums import quick_short_sums

_SAMPLE_ROWS = 2
_ABOUT_SHAPE = frozenset({"shape", "size", "dim", "ndim", "len", "numel", "dtype", "device"})
_UNREADABLE = "An autograd.Function or compiled code cannot take a stand-in x; give it x[:]."


@dataclass(frozen=True)
class Slot:
    """Slots number the arguments, and then the tensors that each step gives."""

    number: int


class Tape:
    def __init__(self, arguments: Sequence[LTNObject], sizes: Sizes) -> None:
        self.arguments = [LTNObject(one.value.clone(), list(one.free_vars)) for one in arguments]
        self.device = arguments[0].value.device
        self.samples: list[Tensor] = []  # each slot's first rows
        self.real: list[Tensor] = []  # each slot's rows, once the tape has stopped
        self._sizes = sizes
        self._with_gradients = torch.is_grad_enabled()
        self._steps: list[tuple[Callable[..., Any], Any]] = []
        self._stand_ins: list[weakref.ref[StandIn]] = []

    def run(self, function: Callable[..., Any]) -> Any:
        """The slot of the function's output, if that is a number for each row that can wait.

        Otherwise the output itself.
        """
        firsts = [one.value[(0,) * len(one.free_vars)] for one in self.arguments]
        output = function(*(self._stand_in(torch.stack([row] * _SAMPLE_ROWS)) for row in firsts))
        if isinstance(output, StandIn) and output.tape is self:
            output = output.slot
        if any(stand_in() is not None for stand_in in self._stand_ins):
            self._stop()  # The function or a hook has kept one, which must be part of the result.
        if isinstance(output, Slot) and (self.real or self.samples[output.number][0].numel() != 1):
            return self.real_rows(output)
        return output

    def is_recording(self) -> bool:
        same_mode = self._with_gradients == torch.is_grad_enabled()
        return not self.real and same_mode and not torch.is_autocast_enabled(self.device.type)

    def record(self, operation: Callable[..., Any], positional: Any, named: Any) -> Any:
        def kept(tensor: Tensor) -> Slot | Tensor:
            return tensor.slot if isinstance(tensor, StandIn) else tensor.clone()

        operands = mapped((positional, named), Tensor, kept)
        result = _perform(operation, operands, self.samples)
        self._steps.append((operation, operands))
        return mapped(result, Tensor, self._stand_in)

    def play(self, arguments: Sequence[LTNObject], sizes: Sizes) -> list[Tensor]:
        """Every slot's rows. The function may write into its own, so they are never views."""
        slots = []
        for argument in arguments:
            rows = as_rows(argument, sizes)
            slots.append(rows.clone() if rows.numel() == argument.value.numel() else rows)
        with quick_short_sums(slots):
            for operation, operands in self._steps:
                slots += tensors_in(_perform(operation, operands, slots))
        return slots

    def real_rows(self, slot: Slot) -> Tensor:
        self._stop()
        rows = self.real[slot.number]
        # Forward-mode gradients are off inside an autograd.Function, and not under no_grad.
        if rows.requires_grad and not torch._C._is_fwd_grad_enabled():
            raise RuntimeError(_UNREADABLE)
        return rows

    @contextmanager
    def as_when_called(self) -> Iterator[None]:
        with (
            torch.inference_mode(False),
            torch.set_grad_enabled(self._with_gradients),
            torch.autocast(self.device.type, enabled=False),
        ):
            yield

    def _stop(self) -> None:
        if not self.real:
            with self.as_when_called():
                self.real = self.play(self.arguments, self._sizes)

    def _stand_in(self, sample: Tensor) -> StandIn:
        shape = (math.prod(self._sizes.values()), *sample.shape[1:])
        made: StandIn = Tensor._make_wrapper_subclass(
            StandIn, shape, dtype=sample.dtype, device=sample.device
        )
        made.tape, made.slot = self, Slot(len(self.samples))
        self.samples.append(sample)
        self._stand_ins.append(weakref.ref(made))
        return made


def _perform(operation: Callable[..., Any], operands: Any, slots: Sequence[Tensor]) -> Any:
    positional, named = mapped(operands, Slot, lambda slot: slots[slot.number])
    return operation(*positional, **named)


class StandIn(Tensor):
    """Has the shape of all the rows, and no memory."""

    tape: Tape
    slot: Slot

    @classmethod
    def __torch_function__(
        cls, operation: Any, types: Any, positional: Any = (), named: Any = None
    ) -> Any:
        named, name = named or {}, name_of(operation)
        if name in _ABOUT_SHAPE and positional and not positional[0].tape.real:
            return super().__torch_function__(operation, types, positional, named)

        tensors = tensors_in((positional, named))
        rows = [tensor for tensor in tensors if isinstance(tensor, StandIn)]
        others = [tensor for tensor in tensors if not isinstance(tensor, StandIn)]
        tape = rows[0].tape
        if tape.is_recording() and all(tensor.tape is tape for tensor in rows):
            if name in RESHAPING:
                if (shape := reshaped_row(operation, positional, named)) is not None:
                    return tape.record(torch.reshape, (rows[0], (-1, *shape)), {})
            elif is_rowwise(name, positional, named, rows, others):
                return tape.record(operation, positional, named)
        positional, named = mapped((positional, named), cls, lambda x: x.tape.real_rows(x.slot))
        return operation(*positional, **named)

    @classmethod
    def __torch_dispatch__(cls, *call: Any, **named: Any) -> Any:
        raise RuntimeError(_UNREADABLE)

"""Runs a function of rows on stand-ins, and writes its row-wise operations down.

The function's Python code runs once. The tape keeps copies of the weights that it reads. At
any other operation, such as dropout or a batch's mean, the tape is played on all the rows and
the function carries on with real tensors, as if nothing had been recorded.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from rulesight.ltn.axes import Sizes, as_rows
from rulesight.ltn.objects import LTNObject
from rulesight.ltn.rowwise import RESHAPING, is_rowwise
from rulesight.ltn.short_sums import quick_short_sums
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

_SAMPLE_ROWS = 2


def run_on_stand_ins(
    function: Callable[..., Any], arguments: Sequence[LTNObject], sizes: Sizes
) -> tuple[Tape | None, Any]:
    """The function's output; and the tape, if that can still give the output for any rows."""
    tape = Tape([LTNObject(a.value.clone(), list(a.free_vars)) for a in arguments], sizes)
    firsts = [argument.value[(0,) * len(argument.free_vars)] for argument in tape.arguments]
    try:
        output = function(*(tape.stand_in(torch.stack([row] * _SAMPLE_ROWS)) for row in firsts))
    finally:
        tape.running = False
    whole = isinstance(output, StandIn) and output.tape is tape and tape.real is None
    return (tape if whole else None), output


@dataclass
class Tape:
    arguments: Sequence[LTNObject]
    sizes: Sizes
    with_gradients: bool = field(default_factory=torch.is_grad_enabled)
    steps: list[Step] = field(default_factory=list)
    samples: list[Tensor] = field(default_factory=list)  # each slot's first rows
    real: list[Tensor] | None = None  # each slot's rows, once recording has had to stop
    running: bool = True

    @property
    def device(self) -> torch.device:
        return self.arguments[0].value.device

    def stand_in(self, sample: Tensor) -> StandIn:
        shape = (math.prod(self.sizes.values()), *sample.shape[1:])
        made: StandIn = Tensor._make_wrapper_subclass(
            StandIn, shape, dtype=sample.dtype, device=sample.device
        )
        made.tape, made.slot = self, Slot(len(self.samples))
        self.samples.append(sample)
        return made

    def is_recording(self) -> bool:
        same_mode = self.with_gradients == torch.is_grad_enabled()
        return self.running and self.real is None and same_mode and not autocasts()

    def record(self, operation: Callable[..., Any], arguments: Any) -> Any:
        def kept(tensor: Tensor) -> Slot | Tensor:
            return tensor.slot if isinstance(tensor, StandIn) else tensor.clone()

        step = Step(operation, *mapped(arguments, Tensor, kept))
        result = step.perform(self.samples)
        self.steps.append(step)
        return mapped(result, Tensor, self.stand_in)

    def play(self, arguments: Sequence[LTNObject], sizes: Sizes) -> list[Tensor]:
        """Every slot's rows. The function may write into its own, so they are never views."""
        inputs = []
        for argument in arguments:
            rows = as_rows(argument, sizes)
            inputs.append(rows.clone() if rows.numel() == argument.value.numel() else rows)
        with quick_short_sums(inputs):
            return play(self.steps, inputs)

    def all_rows(self, slot: Slot) -> Tensor:
        if self.real is None:
            with self.as_when_called():
                self.real = self.play(self.arguments, self.sizes)
        rows = self.real[slot.number]
        if self.running and rows.requires_grad and not torch.is_grad_enabled():
            raise RuntimeError("An autograd.Function would pass no gradient to a stand-in.")
        return rows

    @contextmanager
    def as_when_called(self) -> Iterator[None]:
        with (
            torch.inference_mode(False),
            torch.set_grad_enabled(self.with_gradients),
            torch.autocast(self.device.type, enabled=False),
        ):
            yield


class StandIn(Tensor):
    """Has the shape of all the rows, and no memory."""

    tape: Tape
    slot: Slot

    @classmethod
    def __torch_function__(
        cls, operation: Any, types: Any, positional: Any = (), named: Any = None
    ) -> Any:
        named, name = named or {}, name_of(operation)
        if name in ABOUT_SHAPE and positional and positional[0].tape.real is None:
            with torch._C.DisableTorchFunctionSubclass():
                return operation(*positional, **named)

        tensors = tensors_in((positional, named))
        rows = [tensor for tensor in tensors if isinstance(tensor, StandIn)]
        others = [tensor for tensor in tensors if not isinstance(tensor, StandIn)]
        tape = rows[0].tape
        if tape.is_recording() and all(tensor.tape is tape for tensor in rows):
            if name in RESHAPING and not operation.__name__.endswith("_"):
                shape = _reshaped(operation, positional, named, rows[0])
                if shape is not None:
                    return tape.record(torch.reshape, ((rows[0], (-1, *shape)), {}))
            elif is_rowwise(name, positional, named, rows, others):
                return tape.record(operation, (positional, named))
        positional, named = mapped((positional, named), StandIn, real_rows)
        return operation(*positional, **named)

    @classmethod
    def __torch_dispatch__(cls, *call: Any, **named: Any) -> Any:
        raise RuntimeError("Compiled code cannot read a stand-in for rows; give it a clone().")


def real_rows(stand_in: StandIn) -> Tensor:
    return stand_in.tape.all_rows(stand_in.slot)


def _reshaped(operation: Any, positional: Any, named: Any, rows: Tensor) -> torch.Size | None:
    """The new shape of one row, if the rows stay rows."""
    blank = torch.empty(rows.shape, dtype=rows.dtype, device="meta")
    positional, named = mapped((positional, named), StandIn, lambda _: blank)
    result: Tensor = operation(*positional, **named)
    kept = result.shape[:1] == blank.shape[:1] and result.dtype == blank.dtype and result.numel()
    return result.shape[1:] if kept else None

"""Runs a function of rows now, and leaves its arithmetic until it is known which rows count.

The function gets stand-ins for its rows. Its Python code runs once, when it is called, and the
row-wise operations on the stand-ins go on a tape, with copies of the weights that they read. At
any other operation, such as dropout or a batch's mean, the tape is played on all the rows and
the function carries on with real tensors, as if nothing had been recorded.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from rulesight.errors import RulesightWarning
from rulesight.ltn.axes import Sizes, as_rows
from rulesight.ltn.objects import LTNObject
from rulesight.ltn.pieces import keep_freed_memory, piece_size
from rulesight.ltn.rowwise import RESHAPING, is_rowwise
from rulesight.ltn.short_sums import quick_short_sums
from rulesight.ltn.state import State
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

MIN_RECORDED_ROWS = 2**15
_SAMPLE_ROWS = 2
_at_once = ContextVar("at_once", default=False)


@dataclass
class _Tape:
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

    def stand_in(self, sample: Tensor) -> _StandIn:
        shape = (math.prod(self.sizes.values()), *sample.shape[1:])
        made: _StandIn = Tensor._make_wrapper_subclass(
            _StandIn, shape, dtype=sample.dtype, device=sample.device
        )
        made.tape, made.slot = self, Slot(len(self.samples))
        self.samples.append(sample)
        return made

    def is_recording(self) -> bool:
        same_mode = self.with_gradients == torch.is_grad_enabled()
        return self.running and self.real is None and same_mode and not autocasts()

    def record(self, operation: Callable[..., Any], arguments: Any) -> Any:
        def kept(tensor: Tensor) -> Slot | Tensor:
            return tensor.slot if isinstance(tensor, _StandIn) else tensor.clone()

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


class _StandIn(Tensor):
    """Has the shape of all the rows, and no memory."""

    tape: _Tape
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
        rows = [tensor for tensor in tensors if isinstance(tensor, _StandIn)]
        others = [tensor for tensor in tensors if not isinstance(tensor, _StandIn)]
        tape = rows[0].tape
        if tape.is_recording() and all(tensor.tape is tape for tensor in rows):
            if name in RESHAPING and not operation.__name__.endswith("_"):
                shape = _reshaped(operation, positional, named, rows[0])
                if shape is not None:
                    return tape.record(torch.reshape, ((rows[0], (-1, *shape)), {}))
            elif is_rowwise(name, positional, named, rows, others):
                return tape.record(operation, (positional, named))
        positional, named = mapped((positional, named), _StandIn, _real)
        return operation(*positional, **named)

    @classmethod
    def __torch_dispatch__(cls, *call: Any, **named: Any) -> Any:
        raise RuntimeError("Compiled code cannot read a stand-in for rows; give it a clone().")


def _real(stand_in: _StandIn) -> Tensor:
    return stand_in.tape.all_rows(stand_in.slot)


def _reshaped(operation: Any, positional: Any, named: Any, rows: Tensor) -> torch.Size | None:
    """The new shape of one row, if the rows stay rows."""
    blank = torch.empty(rows.shape, dtype=rows.dtype, device="meta")
    positional, named = mapped((positional, named), _StandIn, lambda _: blank)
    result: Tensor = operation(*positional, **named)
    kept = result.shape[:1] == blank.shape[:1] and result.dtype == blank.dtype and result.numel()
    return result.shape[1:] if kept else None


@dataclass
class Recording:
    """One number for each combination of the variables, yet to be computed.

    ``finish`` converts and checks the numbers, as they are computed.
    """

    _tape: _Tape
    _output: Slot
    finish: Callable[[Tensor], Tensor]
    arguments: Sequence[LTNObject]
    sizes: Sizes

    @property
    def requires_grad(self) -> bool:
        return self._tape.samples[self._output.number].requires_grad

    @property
    def is_computed(self) -> bool:
        return "value" in vars(self)

    def on(self, arguments: Sequence[LTNObject], sizes: Sizes) -> Recording:
        """The same function of other individuals."""
        return replace(self, arguments=arguments, sizes=sizes)

    @cached_property
    def value(self) -> Tensor:
        """Computed in pieces, whose widest layer fits the processor's cache."""
        name, rows = max(self.sizes, key=self.sizes.__getitem__), math.prod(self.sizes.values())
        widest = max(sample[0].numel() for sample in self._tape.samples)
        length = self.sizes[name]
        step = max(1, 2 * piece_size(self._tape.device) * length // (rows * widest))
        keep_freed_memory()
        with self._tape.as_when_called():
            columns = [_split(argument, name, step, length) for argument in self.arguments]
            pieces = []
            for start, *parts in zip(range(0, length, step), *columns, strict=True):
                sizes = {**self.sizes, name: min(step, length - start)}
                output = self._tape.play(parts, sizes)[self._output.number]
                pieces.append(self.finish(output).reshape(*sizes.values()))
            return torch.cat(pieces, list(self.sizes).index(name))


def _split(argument: LTNObject, name: str, step: int, length: int) -> list[LTNObject]:
    if name not in argument.free_vars:
        return [argument] * math.ceil(length / step)
    parts = argument.value.split(step, argument.free_vars.index(name))
    return [LTNObject(part, argument.free_vars) for part in parts]


def record(
    function: Callable[..., Any],
    arguments: Sequence[LTNObject],
    sizes: Sizes,
    finish: Callable[[Tensor], Tensor],
) -> Any:
    """A ``Recording`` where that can save work; or else what the function gives for all rows."""
    if not _is_worth_recording(arguments, sizes) or _is_compiled(function):
        return _on_all_rows(function, arguments, sizes)
    # Compiled code and autograd.Functions need real tensors. Any other error comes again.
    with suppress(Exception):
        tape, output = _run(function, arguments, sizes)
        if tape is not None and output.numel() == len(output):
            return Recording(tape, output.slot, finish, tape.arguments, sizes)
        return _real(output) if isinstance(output, _StandIn) else output
    before = State(function)
    output = _on_all_rows(function, arguments, sizes)
    if before.has_changed():
        warnings.warn(_RAN_TWICE, RulesightWarning, stacklevel=2)
    return output


def _on_all_rows(function: Callable[..., Any], arguments: Sequence[LTNObject], sizes: Sizes) -> Any:
    rows = [as_rows(argument, sizes) for argument in arguments]
    with quick_short_sums(rows):
        return function(*rows)


_RAN_TWICE = (
    "A predicate or guard was started twice for one call, and may have changed its state twice. "
    "To prevent that, pass each of its arguments through x = x[:] on its first line."
)


@contextmanager
def at_once() -> Iterator[None]:
    """Records nothing, for a caller that has already chosen the rows that count."""
    token = _at_once.set(True)
    try:
        yield
    finally:
        _at_once.reset(token)


def _is_worth_recording(arguments: Sequence[LTNObject], sizes: Sizes) -> bool:
    """Whether there are many rows, each argument repeated among them."""
    rows = math.prod(sizes.values())
    if rows < MIN_RECORDED_ROWS or _at_once.get():
        return False
    device = arguments[0].value.device
    repeated = all(
        argument.shape()[: len(argument.free_vars)].numel() < rows for argument in arguments
    )
    plain = all(type(argument.value) in (Tensor, torch.nn.Parameter) for argument in arguments)
    return repeated and plain and device.type in ("cpu", "cuda") and not autocasts()


def _is_compiled(function: Callable[..., Any]) -> bool:
    """``torch.compile`` would take the stand-ins for part of the model."""
    modules = function.modules() if isinstance(function, torch.nn.Module) else ()
    return any(
        hasattr(code, "_torchdynamo_orig_callable")
        for module in modules
        for code in (module.forward, module._compiled_call_impl, getattr(module, "func", None))
    )


def _run(
    function: Callable[..., Any], arguments: Sequence[LTNObject], sizes: Sizes
) -> tuple[_Tape | None, Any]:
    """The function's output; and the tape, if that can still give the output for any rows."""
    tape = _Tape([LTNObject(a.value.clone(), list(a.free_vars)) for a in arguments], sizes)
    firsts = [argument.value[(0,) * len(argument.free_vars)] for argument in tape.arguments]
    try:
        output = function(*(tape.stand_in(torch.stack([row] * _SAMPLE_ROWS)) for row in firsts))
    finally:
        tape.running = False
    whole = isinstance(output, _StandIn) and output.tape is tape and tape.real is None
    return (tape if whole else None), output


def treats_rows_alone(function: Callable[..., Any], arguments: Sequence[LTNObject]) -> bool:
    """Tries the function, which should keep no state, on a few copies of the first row."""
    try:
        firsts = [LTNObject(one.value[(0,) * len(one.free_vars)], []) for one in arguments]
        return not _is_compiled(function) and _run(function, firsts, {"copies": 7})[0] is not None
    except Exception:
        return False

"""A predicate's or guard's arithmetic, left until it is known which rows count."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from rulesight.errors import warn
from rulesight.ltn.axes import Sizes, as_rows
from rulesight.ltn.objects import LTNObject, is_plain
from rulesight.ltn.pieces import keep_freed_memory, piece_size
from rulesight.ltn.reach import State, needs_real_tensors
from rulesight.ltn.short_sums import quick_short_sums
from rulesight.ltn.tape import Slot, Tape

MIN_RECORDED_ROWS = 2**15
_RAN_TWICE = (
    "A predicate or guard was started twice for one call, and may have changed its state twice. "
    "To prevent that, pass each of its arguments through x = x[:] on its first line."
)
_at_once = ContextVar("at_once", default=False)


@dataclass
class Recording:
    """One number for each combination of the variables, yet to be computed.

    ``finish`` converts and checks the numbers, as they are computed.
    """

    _tape: Tape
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
    if not _is_worth_recording(arguments, sizes) or needs_real_tensors(function):
        return _on_all_rows(function, arguments, sizes)
    # Code that needs real tensors may have been out of sight. Any other error comes again.
    with suppress(Exception):
        tape = Tape(arguments, sizes)
        output = tape.run(function)
        if isinstance(output, Slot):
            return Recording(tape, output, finish, tape.arguments, sizes)
        return output
    before = State(function)
    output = _on_all_rows(function, arguments, sizes)
    if before.has_changed():
        warn(_RAN_TWICE)
    return output


def _on_all_rows(function: Callable[..., Any], arguments: Sequence[LTNObject], sizes: Sizes) -> Any:
    rows = [as_rows(argument, sizes) for argument in arguments]
    with quick_short_sums(rows):
        return function(*rows)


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
    device = arguments[0].value.device.type
    repeated = all(
        argument.shape()[: len(argument.free_vars)].numel() < rows for argument in arguments
    )
    plain = all(is_plain(argument.value) for argument in arguments)
    return (
        repeated and plain and device in ("cpu", "cuda") and not torch.is_autocast_enabled(device)
    )

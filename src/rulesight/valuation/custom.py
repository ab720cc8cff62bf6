"""The user's own valuation functions: marking, collecting and calling them."""

from __future__ import annotations

import inspect
import operator
import os
import reprlib
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from rulesight.errors import Location, RulesightError, abridge
from rulesight.files import run_python_file
from rulesight.logic.language import OBJECT
from rulesight.scenes.schema import OBJECTNESS, Columns
from rulesight.valuation.groups.catalogue import IN_SAME

_MARK = "__neural_predicate__"
_ROUNDING = 1e-5
MAX_SIDE = 512
_TORCH = str(Path(torch.__file__).parent) + os.sep
Marked = TypeVar("Marked")


@dataclass(frozen=True)
class Mark:
    name: str
    types: tuple[str, ...]
    pixels: int | None = None
    groups: bool = False


def neural_predicate(
    name: str, *types: str, pixels: int | None = None
) -> Callable[[Marked], Marked]:
    """Marks a function, a module class or a module as the valuation function of ``name``.

    It gets one (B, D) tensor per object, one (B, k) one-hot tensor per constant and None for the
    image, and returns (B,) truths. Without ``types`` they come from ``neural_preds.txt``, or else
    every argument is an object. A parameter called ``columns`` receives the vector's layout.

    With ``pixels``, each object comes as its crop: (B, 3, pixels, pixels), RGB from 0 to 1.
    """
    if not all(isinstance(word, str) and word for word in (name, *types)):
        raise RulesightError('Name the predicate: @neural_predicate("near", "object", "object").')
    if pixels is not None and not (type(pixels) is int and 1 <= pixels <= MAX_SIDE):
        raise RulesightError(
            f"pixels is the side of each crop of '{name}': a whole number from 1 to {MAX_SIDE}, "
            f"not {pixels!r}."
        )
    return partial(_marked, Mark(name, types, pixels))


def grouping(name: str) -> Callable[[Marked], Marked]:
    """Marks a function that puts one scene's objects into groups, each of which is a ``name``.

    It gets the (objects, D) vectors, and returns a list of rows for each group. A parameter called
    ``columns`` receives the vector's layout. Rules use it as ``in_same_<name>(A,B)``.
    """
    if not (isinstance(name, str) and name):
        raise RulesightError('Say what one group is called: @grouping("pile").')
    return partial(_marked, Mark(IN_SAME + name, (OBJECT, OBJECT), groups=True))


def _marked(mark: Mark, target: Marked) -> Marked:
    setattr(target, _MARK, mark)
    return target


def mark_of(target: Any) -> Mark:
    if not isinstance(mark := getattr(target, _MARK, None), Mark):
        raise RulesightError(f"{target!r} is not marked. Decorate it with @neural_predicate(...).")
    return mark


class LogisticRegression(nn.Module):
    """(B, input_dim) -> (B, output_dim) probabilities."""

    def __init__(self, input_dim: int, output_dim: int = 1) -> None:
        super().__init__()
        self.linear = nn.Linear(input_dim, output_dim)

    def forward(self, x: Tensor) -> Tensor:
        return torch.sigmoid(self.linear(x))


class Custom(nn.Module):
    """Calls a marked function or module, and checks what it returns."""

    def __init__(self, target: Any, columns: Columns, device: torch.device) -> None:
        super().__init__()
        self.name, self.pixels = mark_of(target).name, mark_of(target).pixels
        self._vectorises, self._columns = True, columns
        if isinstance(target, type):
            options = _asked_for(target, columns=columns, device=device)
            target = self._guarded(target, **options)
        if not callable(target):
            raise self._error("cannot be called. Mark a function or a torch.nn.Module.")
        self.function = target
        self._called = target.forward if isinstance(target, nn.Module) else target
        self._options = _asked_for(self._called, columns=columns)

    @property
    def arity(self) -> int:
        """How many arguments the function needs."""
        parameters = inspect.signature(self._called).parameters.values()
        single = [
            one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        ]
        needed = [one for one in single if one.default is one.empty]
        return len(needed) - sum(one.name in self._options for one in needed)

    def takes(self, count: int) -> bool:
        try:
            inspect.signature(self._called).bind(*[None] * count, **self._options)
        except TypeError:
            return False
        return True

    def check_arguments(self, count: int) -> None:
        if not self.takes(count):
            raise self._error(f"must take {count} arguments, one per type, not {self.arity}.")

    def forward(self, *arguments: Tensor | None) -> Tensor:
        return self._in_range(self._call(*arguments), arguments)

    def for_each_choice(
        self, arguments: Callable[[Sequence[Tensor]], list[Any]], one_hots: Sequence[Tensor]
    ) -> Tensor:
        """(choices, B), from (choices, B, k) ``one_hots`` for each constant argument.

        Under ``vmap``, what does not depend on the constants is computed once: the network of
        ``digit(crop, value)`` runs once and not ten times. Some code, such as ``if value[0, 3]``,
        cannot run there, and is called for one choice after another.
        """
        if self._vectorises:
            try:
                mapped = torch.vmap(lambda *own: self._call(*arguments(own)), randomness="same")
                return self._in_range(mapped(*one_hots).flatten(), ()).view(len(one_hots[0]), -1)
            except RulesightError:
                self._vectorises = False
        return torch.stack([self(*arguments(own)) for own in zip(*one_hots, strict=True)])

    def _call(self, *arguments: Tensor | None) -> Tensor:
        first = next(argument for argument in arguments if argument is not None)
        truths = self._guarded(self.function, *arguments, **self._options)
        shape = getattr(truths, "shape", None)
        if not isinstance(truths, Tensor) or not (
            shape == (len(first),) or (shape == () and len(first) == 1)
        ):
            found = f"shape {tuple(truths.shape)}" if isinstance(truths, Tensor) else type(truths)
            raise self._error(f"returned {found} for {len(first)} rows. Return a tensor of (B,).")
        return truths.reshape(-1).to(first.dtype)

    def _in_range(self, truths: Tensor, arguments: Sequence[Tensor | None]) -> Tensor:
        outside = ~((truths - 0.5).abs() <= 0.5 + _ROUNDING)
        if outside.any():
            row = int(outside.nonzero()[0])
            given = [one[row] for one in arguments if one is not None]
            same = [one for one in given if torch.equal(one, given[0])]
            case = " for an object paired with itself" if len(same) > 1 else ""
            raise self._error(f"returned {truths[row]:.3g}{case}. Return truths from 0 to 1.")
        return truths.clamp(0, 1)

    def _guarded(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames[1:] if not frame.filename.startswith(_TORCH)]
            where = Location(own[0].filename, own[0].lineno or 1) if own else None
            problem = f"raised {type(error).__name__}: {error}"
            if isinstance(error, KeyError):
                problem += f". The columns of this data are {abridge(self._columns, 20)}."
            raise self._error(problem, where) from error

    def _error(self, problem: str, where: Location | None = None) -> RulesightError:
        return RulesightError(f"The valuation function of '{self.name}' {problem}", where)


class OwnGrouping(Custom):
    """Calls a marked grouping on each scene. Its groups have no gradient."""

    def __init__(self, target: Any, columns: Columns, device: torch.device) -> None:
        super().__init__(target, columns, device)
        if any(one.requires_grad for one in self.parameters()):
            raise self._error("is a grouping, which cannot be trained. Freeze its parameters.")

    def check_arguments(self, count: int) -> None:
        if not self.takes(1):
            raise self._error(f"must take one argument, a scene's objects, not {self.arity}.")

    def together(self, vectors: Tensor) -> Tensor:
        """(scenes, objects, objects): 1 where two objects are in one group."""
        together = vectors.new_zeros(*vectors.shape[:2], vectors.shape[1])
        for scene, own in zip(together, vectors.detach(), strict=True):
            rows = (own[:, OBJECTNESS] > 0.5).nonzero()[:, 0]
            for members in self._groups(own[rows]) if len(rows) else ():
                scene[rows[members, None], rows[members]] = 1
        return together

    def _groups(self, objects: Tensor) -> list[list[int]]:
        def called() -> Any:
            found = self.function(objects, **self._options)
            return [*found] if inspect.isgenerator(found) else found

        found, wanted = self._guarded(called), "Return a list of rows for each group."
        try:
            groups = [[*map(operator.index, members)] for members in found]
        except TypeError:
            raise self._error(f"returned {reprlib.repr(found)}. {wanted}") from None
        for row in (row for members in groups for row in members):
            if not 0 <= row < len(objects):
                raise self._error(f"returned row {row} for {len(objects)} objects. {wanted}")
        return groups


def _asked_for(function: Callable[..., Any], **offered: Any) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in parameters}


def load_plugin(path: Path) -> list[Any]:
    """Runs a Python file, and collects what it marks."""
    module = run_python_file(path, "plug-in")
    # A mark that an instance or a subclass merely inherits does not make a second predicate.
    marked = {
        id(one): one for one in vars(module).values() if _MARK in getattr(one, "__dict__", ())
    }
    if not marked:
        raise RulesightError(f"{path} marks nothing. Decorate a function with @neural_predicate.")
    return list(marked.values())

"""Diagonal quantification: variables that advance together, as in ``zip``."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import ParamSpec, Self, TypeVar

from rulesight.ltn.objects import DIAGONAL_PREFIX, LTNObject, Variable, require_objects

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Diagonal(list[Variable]):
    """The variables that ``diag`` joined. As a context manager, it holds them until the block ends.

    Within such a block, another diagonal on one of them takes its partners along, and on ending
    hands them back.
    """

    def __init__(self, variables: Sequence[Variable]) -> None:
        super().__init__(variables)
        self.held = False
        self._outer: dict[Variable, Diagonal] = {
            partner: outer
            for variable in variables
            for outer in variable._diagonals
            if outer.held
            for partner in outer._members
        }
        self._members: list[Variable] = list(dict.fromkeys([*variables, *self._outer]))
        self._label: str = DIAGONAL_PREFIX + "_".join(one.latent_var for one in self._members)
        for outer in self._outer.values():
            if len(outer._members) == len(self._members):  # The same variables keep their axis.
                self._label = outer._label
        for variable in self._members:
            self._join(variable)

    def __enter__(self) -> Self:
        self.held = True
        for variable in self._members:
            self._join(variable)
        return self

    def __exit__(self, *exception: object) -> None:
        self.held = False
        self.end()

    def end(self) -> None:
        """Parts the variables, unless a ``with`` block holds them."""
        for variable in () if self.held else self._members:
            if any(current is self for current in variable._diagonals):
                outer = self._outer.get(variable)
                if outer is not None and outer.held:
                    outer._join(variable)
                else:
                    undiag(variable)

    def _join(self, variable: Variable) -> None:
        variable.free_vars, variable._diagonals = [self._label], (self,)


def diag(*vars: Variable) -> Diagonal:
    """Puts the variables on one axis, until they are quantified or a ``with`` block ends."""
    require_objects(vars, "The arguments of diag", Variable)
    if len(vars) < 2:
        raise ValueError("diag needs two variables or more.")
    if len({len(variable.value) for variable in vars}) > 1:
        counts = ", ".join(f"{v.latent_var} has {len(v.value)}" for v in vars)
        raise ValueError(f"diag needs variables with equally many individuals, but {counts}.")
    return Diagonal(vars)


def undiag(*vars: Variable) -> list[Variable]:
    """Gives each variable its own axis again."""
    require_objects(vars, "The arguments of undiag", Variable)
    for variable in vars:
        variable.free_vars, variable._diagonals = [variable.latent_var], ()
    return list(vars)


def end_diagonals(quantified: Sequence[Variable]) -> None:
    """Parts the variables of every diagonal that has now been quantified."""
    for variable in quantified:
        for diagonal in variable._diagonals:
            diagonal.end()


def undiag_on_error(call: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A failed call never reaches its quantifier, so it ends the diagonals of its arguments."""

    @functools.wraps(call)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return call(*args, **kwargs)
        except BaseException:
            for argument in (*args, *kwargs.values()):
                for item in argument if isinstance(argument, list) else [argument]:
                    for diagonal in item._diagonals if isinstance(item, LTNObject) else ():
                        diagonal.end()
            raise

    return guarded

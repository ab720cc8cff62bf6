"""Diagonal quantification: variables that advance together, as in ``zip``."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ParamSpec, Self, TypeVar

from rulesight.errors import RulesightWarning
from rulesight.ltn.objects import DIAGONAL_PREFIX, LTNObject, Variable, require_objects

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Diagonal(list[Variable]):
    """The variables that ``diag`` joined. As a context manager, it parts them on leaving.

    It notes whether anyone has looked at it. A quantifier that meets a diagonal which nobody
    has may be meeting the remains of a formula that an exception cut short.
    """

    claimed = False

    def __iter__(self) -> Iterator[Variable]:
        self.claimed = True
        return super().__iter__()

    def __add__(self, other: Any) -> Any:
        return [*self, *other]

    def __radd__(self, other: Any) -> Any:
        return [*other, *self]

    def __enter__(self) -> Self:
        self.claimed = True
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def undo(self) -> None:
        undiag(*(v for v in self if any(joined is self for joined in v._diagonals)))


def diag(*vars: Variable) -> Diagonal:
    """Puts the variables on one axis, until they are quantified or given to ``undiag``."""
    require_objects(vars, "The arguments of diag", Variable)
    if len(vars) < 2:
        raise ValueError("diag needs two variables or more.")
    if len({len(variable.value) for variable in vars}) > 1:
        counts = ", ".join(f"{v.latent_var} has {len(v.value)}" for v in vars)
        raise ValueError(f"diag needs variables with equally many individuals, but {counts}.")
    diagonal = Diagonal(vars)
    label = DIAGONAL_PREFIX + "_".join(variable.latent_var for variable in vars)
    for variable in vars:
        variable.free_vars, variable._diagonals = [label], (diagonal,)
    return diagonal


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
            if not diagonal.claimed:
                names = ", ".join(joined.latent_var for joined in diagonal)
                warnings.warn(
                    f"{names} were quantified together because of an earlier ltn.diag({names}). "
                    "If that is meant, give the result of ltn.diag to the quantifier; if it is "
                    f"left over from an error, call ltn.undiag({names}) first.",
                    RulesightWarning,
                    stacklevel=4,
                )
            diagonal.undo()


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
                        diagonal.undo()
            raise

    return guarded

"""The error that a user's mistake raises, and the warning for what they should know."""

import difflib
import warnings
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Location:
    """A place in a text: a file's name, or a label such as ``<rules>``."""

    source: str
    line: int
    column: int | None = None

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {self.column}"
        return f"{self.source}, line {self.line}{column}"


class RulesightError(ValueError):
    """Bad input. The message names the cause and the remedy; the command line exits with 2."""

    def __init__(self, message: str, where: Location | None = None) -> None:
        super().__init__(f"{where}: {message}" if where else message)
        self.where = where


class RulesightWarning(UserWarning):
    """Something about the input that does not stop the work."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(name, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Known: {abridge(names, 20)}." if names else "None is defined."


def abridge(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def warn(message: str) -> None:
    warnings.warn(message, RulesightWarning, stacklevel=3)

"""Immutable terms, literals and clauses. ``str`` gives text that parses back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal as OneOf

from rulesight.errors import Location

_BARE_NAME = re.compile(r"[a-z][A-Za-z0-9_]*|0|-?[1-9][0-9]{0,17}")
_KEYWORDS = {
    *("not", "at_least", "at_most", "exactly"),
    *("and", "or", "implies", "iff", "forall", "for_all", "exists", "where"),
}


def quote(name: str) -> str:
    """A name as a Prolog atom, in quotes unless it is a plain word or a whole number."""
    if _BARE_NAME.fullmatch(name) and name not in _KEYWORDS:
        return name
    escaped = (
        f"\\{char}" if char in "\\'" else char if char.isprintable() else f"\\x{ord(char):x}\\"
        for char in name
    )
    return f"'{''.join(escaped)}'"


def quote_word(name: str) -> str:
    """Like ``quote``, for a place where a number cannot stand, such as a predicate's."""
    quoted = quote(name)
    return quoted if quoted[0] not in "-0123456789" else f"'{quoted}'"


@dataclass(frozen=True)
class Variable:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Constant:
    name: str

    def __str__(self) -> str:
        return quote(self.name)


Term = Variable | Constant


@dataclass(frozen=True)
class Atom:
    predicate: str
    terms: tuple[Term, ...]
    where: Location | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        arguments = f"({','.join(map(str, self.terms))})" if self.terms else ""
        return quote_word(self.predicate) + arguments


@dataclass(frozen=True)
class Differ:
    """``A \\= B``."""

    terms: tuple[Term, Term]
    where: Location | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.terms[0]} \\= {self.terms[1]}"


@dataclass(frozen=True)
class Not:
    """``\\+ Goal``. Variables that occur only inside the goal are its own."""

    body: tuple[Literal, ...]

    def __str__(self) -> str:
        return f"\\+ {_goal_text(self.body)}"


Bound = OneOf["at_least", "at_most", "exactly"]


@dataclass(frozen=True)
class Count:
    """``at_least(3, O, Goal)``: how many objects ``O`` meet the goal."""

    bound: Bound
    number: int
    counted: Variable
    body: tuple[Literal, ...]

    def __str__(self) -> str:
        return f"{self.bound}({self.number}, {self.counted}, {_goal_text(self.body)})"


Literal = Atom | Differ | Not | Count


@dataclass(frozen=True)
class Clause:
    head: Atom
    body: tuple[Literal, ...] = ()

    def __str__(self) -> str:
        body = f" :- {', '.join(map(str, self.body))}" if self.body else ""
        return f"{self.head}{body}."


def _goal_text(body: tuple[Literal, ...]) -> str:
    text = ", ".join(map(str, body))
    return text if len(body) == 1 and isinstance(body[0], Atom) else f"({text})"


def atom(predicate: str, *terms: Term) -> Atom:
    return Atom(predicate, terms)


def leaves(literals: Iterable[Literal]) -> Iterator[Atom | Differ]:
    """The atoms and inequalities, however deep inside negations and counts."""
    for literal in literals:
        if isinstance(literal, Not | Count):
            yield from leaves(literal.body)
        else:
            yield literal


def atoms(literals: Iterable[Literal]) -> Iterator[Atom]:
    return (leaf for leaf in leaves(literals) if isinstance(leaf, Atom))


def variables(literals: Iterable[Literal]) -> tuple[Variable, ...]:
    """The variables, each once, in order of appearance."""
    terms = (term for leaf in leaves(literals) for term in leaf.terms)
    return tuple(dict.fromkeys(term for term in terms if isinstance(term, Variable)))

"""Immutable terms, literals and clauses. ``str`` gives text that parses back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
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


Sign = OneOf["<", "=<", ">", ">=", "=:=", "=\\=", "even", "odd"]
OPPOSITES: dict[Sign, Sign] = {"<": ">=", ">": "=<", "=:=": "=\\=", "even": "odd"}
OPPOSITES |= {opposite: sign for sign, opposite in OPPOSITES.items()}


def number_text(number: float) -> str:
    """The shortest text that Prolog reads as this number."""
    mantissa, e, exponent = repr(float(number) + 0).partition("e")
    return f"{float(mantissa)}e{int(exponent)}" if e else mantissa.removesuffix(".0")


def _comparison_text(sign: Sign, sides: Iterable[object]) -> str:
    texts = [number_text(side) if isinstance(side, float) else str(side) for side in sides]
    return f"{sign}({texts[0]})" if len(texts) == 1 else f" {sign} ".join(texts)


@dataclass(frozen=True)
class Comparison:
    """``distance(A,B) < 0.2``, or ``even(legs(O))`` with one side. An atom names a quantity."""

    sign: Sign
    sides: tuple[Atom | float, ...]

    @property
    def quantities(self) -> list[Atom]:
        return [side for side in self.sides if isinstance(side, Atom)]

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(term for quantity in self.quantities for term in quantity.terms)

    @property
    def where(self) -> Location | None:
        return self.quantities[0].where

    def __str__(self) -> str:
        return _comparison_text(self.sign, self.sides)


@dataclass(frozen=True)
class NumberOf:
    """How many objects or values meet the goal; with two variables, how many groups it joins."""

    counted: tuple[Variable, ...]
    body: tuple[Literal, ...]

    def __str__(self) -> str:
        name = "number_of" if len(self.counted) == 1 else "number_of_groups"
        return f"{name}({', '.join(map(str, self.counted))}, {_goal_text(self.body)})"


@dataclass(frozen=True)
class CountComparison:
    """``number_of(...) > number_of(...)``, or ``even(number_of(...))``. A number comes second."""

    sign: Sign
    sides: tuple[NumberOf | float, ...]

    @classmethod
    def of(cls, count: Count) -> CountComparison:
        signs: dict[Bound, Sign] = {"at_least": ">=", "at_most": "=<", "exactly": "=:="}
        counted = NumberOf((count.counted,), count.body)
        return cls(signs[count.bound], (counted, float(count.number)))

    @property
    def counts(self) -> list[NumberOf]:
        return [side for side in self.sides if isinstance(side, NumberOf)]

    @property
    def body(self) -> tuple[Literal, ...]:
        return tuple(literal for count in self.counts for literal in count.body)

    def __str__(self) -> str:
        return _comparison_text(self.sign, self.sides)


Leaf = Atom | Differ | Comparison
Nested = Not | Count | CountComparison
Literal = Leaf | Nested


@dataclass(frozen=True)
class Threshold:
    """``:- threshold(closeby, 0.2).``"""

    predicate: str
    value: float
    where: Location | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return f":- threshold({quote_word(self.predicate)}, {number_text(self.value)})."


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


def leaves(literals: Iterable[Literal]) -> Iterator[Leaf]:
    """The atoms and comparisons, however deep inside negations and counts."""
    for literal in literals:
        if isinstance(literal, Nested):
            yield from leaves(literal.body)
        else:
            yield literal


def rewrite(literal: Literal, change: Callable[[Term], Term]) -> Literal:
    """With every term changed, except where a count names its variables."""

    def inside(part: Any) -> Any:
        if isinstance(part, float):
            return part
        if isinstance(part, Atom | Differ):
            key, changed = "terms", tuple(map(change, part.terms))
        else:
            key = "sides" if isinstance(part, Comparison | CountComparison) else "body"
            changed = tuple(map(inside, getattr(part, key)))
        changes: dict[str, Any] = {key: changed}
        return replace(part, **changes)

    return inside(literal)


def quantities(literals: Iterable[Literal]) -> Iterator[Atom]:
    comparisons = (leaf for leaf in leaves(literals) if isinstance(leaf, Comparison))
    return (quantity for comparison in comparisons for quantity in comparison.quantities)


def atoms(literals: Iterable[Literal]) -> Iterator[Atom]:
    return (leaf for leaf in leaves(literals) if isinstance(leaf, Atom))


def variables(literals: Iterable[Literal]) -> tuple[Variable, ...]:
    """The variables, each once, in order of appearance."""
    terms = (term for leaf in leaves(literals) for term in leaf.terms)
    return tuple(dict.fromkeys(term for term in terms if isinstance(term, Variable)))

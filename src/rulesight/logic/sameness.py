"""Tells whether two programs are the same, up to renaming and order."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence

from rulesight.logic.syntax import (
    Atom,
    Clause,
    Comparison,
    Count,
    Differ,
    Literal,
    Not,
    NumberOf,
    Term,
    Variable,
    variables,
)

_MIRRORED = {">": "<", ">=": "=<"}
_MARK, _ANY_NUMBER = "*", "#"

Roles = Mapping[Term, str]
"""What tells a variable from the others, in place of its name."""


def form_of(clauses: Sequence[Clause], targets: Iterable[str], symmetric: Collection[str]) -> str:
    """A text that ignores the names of variables and helpers, the order of clauses, literals and
    the arguments of ``symmetric`` predicates, and the numbers that quantities are compared with."""
    forms = _Forms(clauses, symmetric, ())
    return _digest(f"{target}:{forms.definition(target)}" for target in targets)


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256(repr(sorted(texts)).encode()).hexdigest()[:16]


class _Forms:
    """``inside`` are the predicates whose definitions are being written, the outermost first."""

    def __init__(
        self, clauses: Sequence[Clause], symmetric: Collection[str], inside: tuple[str, ...]
    ) -> None:
        self.clauses, self.symmetric, self.inside = clauses, symmetric, inside
        self._names: dict[str, str] = {}

    def definition(self, predicate: str) -> str:
        """A predicate with clauses goes by them, and any other by its name."""
        if predicate not in self._names:
            own = [clause for clause in self.clauses if clause.head.predicate == predicate]
            if predicate in self.inside:
                self._names[predicate] = f"recursion {self.inside[::-1].index(predicate)}"
            elif own:
                deeper = _Forms(self.clauses, self.symmetric, (*self.inside, predicate))
                self._names[predicate] = _digest(map(deeper._clause, own))
            else:
                self._names[predicate] = predicate
        return self._names[predicate]

    def _clause(self, clause: Clause) -> str:
        """Singles out each variable in turn, and tells the others by how they stand to it."""
        own = variables([clause.head, *clause.body])
        texts = [self._text(clause, {})]
        for first in own:
            roles: Roles = {first: "first"}
            for _ in own:
                roles = {
                    one: _digest([roles.get(one, ""), self._text(clause, {**roles, one: _MARK})])
                    for one in own
                }
            texts.append(self._text(clause, roles))
        return _digest(texts)

    def _text(self, clause: Clause, roles: Roles) -> str:
        return f"{self._terms(clause.head.terms, roles)}:-{self._body(clause.body, roles)}"

    def _terms(self, terms: Iterable[Term], roles: Roles) -> list[str]:
        return [roles.get(one, "_") if isinstance(one, Variable) else f"'{one}" for one in terms]

    def _body(self, literals: Iterable[Literal], roles: Roles) -> list[str]:
        return sorted(self._part(literal, roles) for literal in literals)

    def _part(self, part: Literal | NumberOf, roles: Roles) -> str:
        if isinstance(part, Atom):
            terms = self._terms(part.terms, roles)
            order = sorted if part.predicate in self.symmetric else list
            return f"{self.definition(part.predicate)}{order(terms)}"
        if isinstance(part, Differ):
            return f"differ{sorted(self._terms(part.terms, roles))}"
        if isinstance(part, Not):
            return f"not{self._body(part.body, roles)}"
        if isinstance(part, Count):
            counted = self._terms([part.counted], roles)
            return f"{part.bound} {part.number}{counted}{self._body(part.body, roles)}"
        if isinstance(part, NumberOf):
            return f"count{self._terms(part.counted, roles)}{self._body(part.body, roles)}"
        is_threshold = isinstance(part, Comparison) and part.sign in (*_MIRRORED, "<", "=<")
        sides = [
            (_ANY_NUMBER if is_threshold else str(side))
            if isinstance(side, float | int)
            else self._part(side, roles)
            for side in part.sides
        ]
        if part.sign in _MIRRORED:
            return f"{_MIRRORED[part.sign]}{sides[::-1]}"
        return f"{part.sign}{sides if part.sign in _MIRRORED.values() else sorted(sides)}"

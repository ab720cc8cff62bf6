"""Parses clauses in Prolog syntax."""

import math
from typing import Any, cast

from lark import Token, v_args

from rulesight.errors import RulesightError
from rulesight.logic.parsing import TermBuilder, parse, unquote
from rulesight.logic.syntax import (
    Atom,
    Bound,
    Clause,
    Comparison,
    Count,
    CountComparison,
    Differ,
    Literal,
    Not,
    NumberOf,
    Sign,
    Term,
    Threshold,
    Variable,
    leaves,
)

MAX_LITERALS = 200
_SPELLINGS = {"<=": "=<", "=": "=:=", "==": "=:="}
_MIRRORED = {"<": ">", ">": "<", "=<": ">=", ">=": "=<"}


@v_args(inline=True)
class _ClauseBuilder(TermBuilder):
    def start(self, *statements: Clause | Threshold) -> tuple[Clause | Threshold, ...]:
        return statements

    def threshold(self, keyword: Token, predicate: Token, value: float) -> Threshold:
        if keyword != "threshold":
            problem = "the only directive is of the form ':- threshold(closeby, 0.2).'"
            raise RulesightError(problem, self.locate(keyword))
        return Threshold(unquote(predicate), value, self.locate(keyword))

    def number(self, text: Token) -> float:
        if not math.isfinite(number := float(text)):
            raise RulesightError("this number is too large.", self.locate(text))
        return number

    def number_of(self, *parts: Any) -> NumberOf:
        return NumberOf(parts[:-1], parts[-1])

    def comparison(self, left: Any, sign: Token, right: Any) -> Literal:
        name = _SPELLINGS.get(sign, str(sign))
        if isinstance(left, float):
            return self._compare(_MIRRORED.get(name, name), (right, left), sign)
        return self._compare(name, (left, right), sign)

    def parity(self, word: Token, side: Any) -> Literal:
        return self._compare(str(word), (side,), word)

    def _compare(self, sign: str, sides: tuple[Any, ...], token: Token) -> Literal:
        kinds = {type(side) for side in sides} - {float}
        if kinds == {Atom}:
            return Comparison(cast(Sign, sign), sides)
        if kinds == {NumberOf}:
            return CountComparison(cast(Sign, sign), sides)
        raise RulesightError(
            "compare a quantity with a quantity or a number, or a count with a count or a number.",
            self.locate(token),
        )

    def clause(self, head: Atom, body: tuple[Literal, ...] = ()) -> Clause:
        if len([*leaves(body)]) > MAX_LITERALS:
            raise RulesightError(
                f"this clause is over the limit of {MAX_LITERALS} literals. "
                "Move a part of it into a helper rule.",
                head.where,
            )
        return Clause(head, body)

    def body(self, *literals: Literal) -> tuple[Literal, ...]:
        return literals

    goal = body

    def differ(self, left: Term, sign: Token, right: Term) -> Differ:
        return Differ((left, right), self.locate(sign))

    def negation(self, goal: tuple[Literal, ...]) -> Not:
        return Not(goal)

    def count(self, bound: Token, number: Token, of: Variable, goal: tuple[Literal, ...]) -> Count:
        if int(number) < 0:
            raise RulesightError("a count cannot be negative.", self.locate(number))
        return Count(cast(Bound, str(bound)), int(number), of, goal)


def parse_statements(
    text: str, source: str = "<rules>"
) -> tuple[tuple[Clause, ...], tuple[Threshold, ...]]:
    """The clauses and facts of ``text``, and its thresholds. ``source`` names it in errors."""
    statements = parse("clauses.lark", text, _ClauseBuilder(source))
    thresholds: dict[str, Threshold] = {}
    for one in statements:
        if isinstance(one, Threshold) and thresholds.setdefault(one.predicate, one) != one:
            raise RulesightError(f"'{one.predicate}' has two thresholds. Keep one.", one.where)
    return tuple(one for one in statements if isinstance(one, Clause)), (*thresholds.values(),)


def parse_clauses(text: str, source: str = "<rules>") -> tuple[Clause, ...]:
    return parse_statements(text, source)[0]

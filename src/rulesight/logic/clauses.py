"""Parses clauses in Prolog syntax."""

from typing import cast

from lark import Token, v_args

from rulesight.errors import RulesightError
from rulesight.logic.parsing import TermBuilder, parse
from rulesight.logic.syntax import (
    Atom,
    Bound,
    Clause,
    Count,
    Differ,
    Literal,
    Not,
    Term,
    Variable,
    leaves,
)

MAX_LITERALS = 200


@v_args(inline=True)
class _ClauseBuilder(TermBuilder):
    def start(self, *clauses: Clause) -> tuple[Clause, ...]:
        return clauses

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


def parse_clauses(text: str, source: str = "<rules>") -> tuple[Clause, ...]:
    """The clauses and facts of ``text``. ``source`` names it in errors."""
    return parse("clauses.lark", text, _ClauseBuilder(source))

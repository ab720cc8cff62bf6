"""The programs that are one slip away from a given one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rulesight.logic.language import is_presence
from rulesight.logic.syntax import Clause, Count, Literal, Not


def variants(clauses: Sequence[Clause]) -> Iterator[tuple[Clause, ...]]:
    """With one clause or one literal dropped, or one count changed."""
    for i, clause in enumerate(clauses):
        before, after = clauses[:i], clauses[i + 1 :]
        if any(other.head.predicate == clause.head.predicate for other in (*before, *after)):
            yield (*before, *after)
        for body in _bodies(clause.body):
            yield (*before, Clause(clause.head, body), *after)


def _bodies(body: tuple[Literal, ...]) -> Iterator[tuple[Literal, ...]]:
    for i, literal in enumerate(body):
        before, after = body[:i], body[i + 1 :]
        if not is_presence(literal):
            yield (*before, *after)
        for changed in _changes(literal):
            yield (*before, changed, *after)


def _changes(literal: Literal) -> Iterator[Literal]:
    if isinstance(literal, Not | Count):
        yield from (replace(literal, body=body) for body in _bodies(literal.body) if body)
    if isinstance(literal, Count):
        if literal.bound == "exactly":
            yield from (replace(literal, bound="at_least"), replace(literal, bound="at_most"))
        else:
            numbers = (literal.number - 1, literal.number + 1)
            yield from (replace(literal, number=number) for number in numbers if number >= 0)

"""What a clause says, as a tree. Each variable is bound in just one place."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from rulesight.logic.syntax import OPPOSITES, Comparison, Sign, Variable
from rulesight.valuation.descriptions import Quantity

Pieces = tuple[str | Variable, ...]


class Limit(NamedTuple):
    quantity: Quantity
    sign: Sign
    value: float


class Likeness(NamedTuple):
    same: bool
    attribute: str


class OfGroup(NamedTuple):
    """What ``phrase`` says of an object's group. With ``membership``, that it is no stray; with
    ``leads``, that it is its group's first member."""

    noun: str
    phrase: str
    membership: bool = False
    leads: bool = False


@dataclass(frozen=True)
class Quality:
    """Said of one object by ``phrase``. It may also stand with the object's noun: as the ``value``
    of an ``attribute``, such as "red" or "square", or as a ``tail``, such as "on the left"."""

    subject: Variable
    phrase: str
    attribute: str | None = None
    value: str | None = None
    tail: str | None = None
    limit: Limit | None = None
    group: OfGroup | None = None


@dataclass(frozen=True)
class Link:
    """Said of two objects: ``forward`` stands between them, ``backward`` between them reversed.

    The second may be the first's ``role``, which it ``may_lack``. The first may have less of the
    quantity ``order``. ``steps`` are what a chain of such links is made of, ``joining`` opens a
    sentence about the two, ``pair`` names them both, and ``mutual`` is said of both. They may
    be in one ``group``.
    """

    first: Variable
    second: Variable
    forward: str
    backward: str | None = None
    note: str = ""
    likeness: Likeness | None = None
    role: str | None = None
    may_lack: bool = False
    order: Quantity | None = None
    steps: str | None = None
    joining: str | None = None
    pair: str | None = None
    mutual: str | None = None
    group: str | None = None

    @property
    def symmetric(self) -> bool:
        return self.forward == self.backward

    def words(self, subject: Variable) -> str | None:
        return self.forward if subject == self.first else self.backward


@dataclass(frozen=True)
class Plain:
    """A whole sentence, and its denial. It gives the value of an ``attribute``, or else is about
    an ``arrangement`` of objects, or has nothing to make use of."""

    affirmed: Pieces
    denied: Pieces
    attribute: str | None = None
    arrangement: bool = False
    comparison: Comparison | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Extreme:
    """Of the objects that are as ``among`` says of the subject, it is "the ``before`` one
    ``after``". It stands for the conjunction ``spelled``."""

    subject: Variable
    before: str
    after: str
    among: tuple[Statement, ...]
    spelled: tuple[Statement, ...] = field(compare=False)


@dataclass(frozen=True)
class Some:
    """All ``parts`` hold of some ``own`` variables. Their objects are none of the ``given``."""

    own: tuple[Variable, ...]
    parts: tuple[Statement, ...]
    given: tuple[Variable, ...] = ()


@dataclass(frozen=True)
class No:
    statement: Statement


@dataclass(frozen=True)
class Either:
    options: tuple[Statement, ...]


@dataclass(frozen=True)
class Amount:
    """How many values of one ``counted`` variable meet the goal, or how many groups two join."""

    counted: tuple[Variable, ...]
    goal: Some


@dataclass(frozen=True)
class Tally:
    sign: Sign
    left: Amount
    right: Amount | float | None


Statement = Quality | Link | Plain | Extreme | Some | No | Either | Tally
Parts = Sequence[Statement]  # of a conjunction
Idiom = tuple[Parts, Statement]  # some parts, and what they say together


def parts_of(statement: Statement) -> tuple[Statement, ...]:
    return statement.parts if isinstance(statement, Some) and not statement.own else (statement,)


def some(
    own: Sequence[Variable], parts: Iterable[Statement], given: Sequence[Variable] = ()
) -> Statement:
    flat = tuple(dict.fromkeys(inner for part in parts for inner in parts_of(part)))
    if not own:
        return flat[0] if len(flat) == 1 else Some((), flat)
    return Some(tuple(own), flat, tuple(given))


def either(options: Iterable[Statement]) -> Statement:
    flat = [one for own in options for one in (own.options if isinstance(own, Either) else [own])]
    return flat[0] if len(flat) == 1 else Either(tuple(flat))


def tally(sign: Sign, left: Amount, right: Amount | float | None) -> Statement:
    """In its simplest form: "more than one" is "at least two", and "at least one" is "some"."""
    if isinstance(right, Amount) and sign in ("<", "=<"):
        return Tally(">" if sign == "<" else ">=", right, left)
    if isinstance(right, float):
        if sign in (">", ">="):
            sign, right = ">=", float(math.floor(right) + 1 if sign == ">" else math.ceil(right))
        elif sign in ("<", "=<"):
            sign, right = "=<", float(math.ceil(right) - 1 if sign == "<" else math.floor(right))
        if len(left.counted) == 1:
            any_ = some((*left.counted, *left.goal.own), left.goal.parts, left.goal.given)
            if (sign, right) in ((">=", 1), ("=\\=", 0)):
                return any_
            if (sign, right) in (("=<", 0), ("=:=", 0)):
                return No(any_)
    return Tally(sign, left, right)


def likeness(first: Variable, second: Variable, same: bool, attribute: str) -> Link:
    phrase = f"has the same {attribute} as" if same else f"differs in {attribute} from"
    return Link(first, second, phrase, phrase, likeness=Likeness(same, attribute))


def negate(statement: Statement) -> Statement:
    match statement:
        case No():
            return statement.statement
        case Some(own=(), parts=parts) if parts:
            return either(map(negate, parts))
        case Either():
            return some((), map(negate, statement.options))
        case Tally():
            return tally(OPPOSITES[statement.sign], statement.left, statement.right)
        case Link(likeness=Likeness(same, attribute)):
            return likeness(statement.first, statement.second, not same, attribute)
    return No(statement)


def without_no(statement: Statement) -> Statement:
    return statement.statement if isinstance(statement, No) else statement


def is_negative(statement: Statement) -> bool:
    """Whether its denial is the simpler thing to say."""
    if isinstance(statement, Either):
        return all(map(is_negative, statement.options))
    if isinstance(statement, Tally):
        return statement.sign in ("=<", "=\\=")
    if isinstance(statement, Link):
        return statement.likeness is not None and not statement.likeness.same
    return isinstance(statement, No)


def nesting(part: Any) -> int:
    """How deeply variables are bound within one another's reach."""
    inner = _inside(part) if isinstance(part, Statement | Amount) else part
    deepest = max(map(nesting, inner), default=0) if isinstance(inner, tuple) else 0
    return deepest + (isinstance(part, Amount) or (isinstance(part, Some) and bool(part.own)))


def free(part: Any) -> list[Variable]:
    """The variables that a statement, or several, mention and do not bind, in order."""
    if isinstance(part, Variable):
        return [part]
    inner = _inside(part) if isinstance(part, Statement | Amount) else part
    if not isinstance(inner, tuple | list):
        return []
    bound = part.own if isinstance(part, Some) else part.counted if isinstance(part, Amount) else ()
    return [*dict.fromkeys(one for own in inner for one in free(own) if one not in bound)]


def pattern(statement: Statement, *places: Variable) -> Hashable:
    """Equal for statements that say the same of the variables in their ``places``."""
    numbers = {variable: i for i, variable in enumerate(places)}
    outer = {*free(statement)} - {*places}

    def walk(part: Any) -> Hashable:
        if isinstance(part, Variable):
            return part if part in outer else numbers.setdefault(part, len(numbers))
        if isinstance(part, Link) and part.symmetric:
            return frozenset(map(walk, (part.first, part.second))), part.forward, part.note
        if isinstance(part, Some):
            return walk(part.own), frozenset(map(walk, part.parts))
        if isinstance(part, Statement | Amount):
            return type(part).__name__, walk(_inside(part))
        return tuple(map(walk, part)) if isinstance(part, tuple) else part

    return walk(statement)


def _inside(part: Statement | Amount) -> tuple[Any, ...]:
    return tuple(getattr(part, one.name) for one in fields(part) if one.compare)

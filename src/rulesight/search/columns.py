"""What the search manipulates. A column is a truth or a number about each scene, object or pair.

Columns are immutable descriptions: ``evaluation`` computes them, and ``writing`` gives the clauses
that define them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

LEADING_ORDERS = ("left_of", "above")


class Cutoff(NamedTuple):
    """Equal cutoffs in a program are one parameter. A ``pinned`` one belongs to the predicate of
    its name, and so has one value throughout; any other belongs to its literals."""

    name: str
    value: float
    pinned: bool = False


@dataclass_transform(frozen_default=True)
class Node:
    """Equal by type and fields, like a frozen dataclass, but quick to hash."""

    __match_args__: ClassVar[tuple[str, ...]]
    fields: ClassVar[tuple[Any, ...]]
    cutoffs: ClassVar[tuple[Cutoff, ...]]
    _hash: ClassVar[int]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)

    def __post_init__(self) -> None:
        own = vars(self)
        fields = tuple(own.values())
        cutoffs = _cutoffs_in(fields)
        if len(cutoffs) > 1:
            cutoffs = tuple(dict.fromkeys(cutoffs))
        own.update(fields=fields, cutoffs=cutoffs, _hash=hash((type(self), fields)))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: Any) -> bool:
        return (
            type(other) is type(self) and self._hash == other._hash and self.fields == other.fields
        )

    def moved(self, values: Mapping[Cutoff, float]) -> Self:
        """With these cutoffs at other values."""
        if not any(cutoff in values for cutoff in self.cutoffs):
            return self
        return type(self)(*_moved(self.fields, values))

    def parts(self) -> Iterator[Node]:
        """Itself, and all nodes below it."""
        pending: list[Any] = [self]
        while pending:
            if isinstance(part := pending.pop(), Node):
                yield part
                pending += reversed(part.fields)
            elif isinstance(part, tuple):
                pending += reversed(part)

    def unified(self) -> Self:
        """With all pinned cutoffs of one name at the value of the first."""
        pinned = [cutoff for cutoff in self.cutoffs if cutoff.pinned]
        first = {cutoff.name: cutoff.value for cutoff in reversed(pinned)}
        return self.moved({one: first[one.name] for one in pinned if one.value != first[one.name]})


def _cutoffs_in(parts: tuple[Any, ...]) -> tuple[Cutoff, ...]:
    found: tuple[Cutoff, ...] = ()
    for part in parts:
        if isinstance(part, Node):
            found += part.cutoffs
        elif isinstance(part, tuple):
            found += (part,) if isinstance(part, Cutoff) else _cutoffs_in(part)
    return found


def _moved(part: Any, values: Mapping[Cutoff, float]) -> Any:
    if isinstance(part, Node):
        return part.moved(values)
    if isinstance(part, Cutoff):
        return part._replace(value=values.get(part, part.value))
    return tuple(_moved(one, values) for one in part) if isinstance(part, tuple) else part


class Fact(Node):
    """A predicate with its constants filled in. A rule's truths may depend on cutoffs."""

    predicate: str
    constants: tuple[str, ...]
    arity: int
    depends_on: tuple[Cutoff, ...] = ()


class Measured(Node):
    """A quantity; or with ``confidence``, the log odds of a learnable predicate of the user's."""

    name: str
    arity: int
    constants: tuple[str, ...] = ()
    confidence: bool = False


class Thresholded(Node):
    number: Measured
    below: bool
    cutoff: Cutoff

    @property
    def arity(self) -> int:
        return self.number.arity


class Negated(Node):
    column: Column

    @property
    def arity(self) -> int:
        return self.column.arity


class Applied(Node):
    """A column on variables, which are numbered from 0."""

    column: Column
    variables: tuple[int, ...]


class Pattern(Node):
    """A conjunction over ``size`` different objects."""

    size: int
    literals: tuple[Applied, ...] = ()

    def plus(self, column: Column, variables: tuple[int, ...]) -> Pattern:
        """A column that is a plain conjunction adds its literals one by one."""
        added = [Applied(column, variables)]
        if isinstance(column, Exists) and column.pattern.size == column.arity:
            own = column.pattern.literals
            added = [Applied(one.column, tuple(variables[i] for i in one.variables)) for one in own]
        size = max([self.size, *(variable + 1 for variable in variables)])
        return Pattern(size, (*self.literals, *added))

    def without(self, index: int, kept: int) -> Pattern:
        """Drops one literal, and any variable from ``kept`` on that only it used."""
        rest = self.literals[:index] + self.literals[index + 1 :]
        left = sorted({*range(kept), *(variable for one in rest for variable in one.variables)})
        renamed = (Applied(one.column, tuple(map(left.index, one.variables))) for one in rest)
        return Pattern(len(left), tuple(renamed))


class Exists(Node):
    """About the pattern's first ``arity`` variables: that the others can be bound."""

    pattern: Pattern
    arity: int


class Least(Node):
    """No object of the kind has less of the number, or with ``greatest`` more.

    For a number of pairs, that is among the first object's partners, or ``overall``.
    """

    number: Measured
    greatest: bool
    kind: Column
    overall: bool = False

    @property
    def arity(self) -> int:
        return self.number.arity


class _OfRelation(Node):
    relation: Column
    arity: ClassVar[int] = 2


class Next(_OfRelation):
    """In order, with nothing between."""


class Opposite(_OfRelation):
    """As many objects come before the first as after the second."""


class Closure(_OfRelation):
    """A chain of the relation leads from the first to the second."""


class Holds(Node):
    """Some member of the object's group is of the kind, or ``every`` one. It is a member itself."""

    kind: Column
    group: Column
    every: bool
    arity: ClassVar[int] = 1

    @property
    def spelled(self) -> Column:
        """In the terms of the other operators."""
        kind = self.kind if self.every else negated(self.kind)
        exception = Exists(pattern_of(2, (self.group, (0, 1)), (negated(kind), (1,))), 1)
        throughout = both(kind, Negated(exception))
        return throughout if self.every else Negated(throughout)


class InEveryGroup(Node):
    """Every group has a member that is like the object."""

    group: Column
    likeness: Column
    arity: ClassVar[int] = 1

    @property
    def spelled(self) -> Column:
        by_another = Exists(pattern_of(3, (self.likeness, (0, 2)), (self.group, (1, 2))), 2)
        lacking = ((Negated(one), (0, 1)) for one in (self.group, self.likeness, by_another))
        return Negated(Exists(pattern_of(2, *lacking), 1))


class Leads(Node):
    """The first member of its group: from the left, and then from the top. Counting those of a
    kind counts groups."""

    group: Column
    arity: ClassVar[int] = 1

    @property
    def spelled(self) -> Column:
        left_of, above = (Fact(name, (), 2) for name in LEADING_ORDERS)
        fellow, level = (self.group, (0, 1)), (Negated(left_of), (0, 1))
        earlier = (
            pattern_of(2, fellow, (left_of, (1, 0))),
            pattern_of(2, fellow, (above, (1, 0)), level),
        )
        return both(*(Negated(Exists(one, 1)) for one in earlier))


class HowMany(Node):
    """The objects that can stand for the pattern's last variable."""

    pattern: Pattern

    @property
    def arity(self) -> int:
        return self.pattern.size - 1


class Groups(Node):
    """The number of groups into which the relation joins a scene's objects."""

    relation: Column
    arity: ClassVar[int] = 0


class _OfCount(Node):
    count: HowMany | Groups

    @property
    def arity(self) -> int:
        return self.count.arity


class Reaches(_OfCount):
    """The count is at least the number, or ``exactly`` that."""

    number: int
    exactly: bool


class Odd(_OfCount):
    pass


class Exceeds(_OfCount):
    other: HowMany | Groups


class Equals(_OfCount):
    other: HowMany | Groups


class Most(_OfCount):
    """No object of the scene has a higher count."""


Column = (
    Fact
    | Thresholded
    | Negated
    | Exists
    | Least
    | Next
    | Opposite
    | Closure
    | Holds
    | InEveryGroup
    | Leads
    | Reaches
    | Odd
    | Exceeds
    | Equals
    | Most
)


def negated(column: Column) -> Column:
    return column.column if isinstance(column, Negated) else Negated(column)


ANYTHING = Exists(Pattern(1), 1)


def pattern_of(size: int, *literals: tuple[Column, tuple[int, ...]]) -> Pattern:
    pattern = Pattern(size)
    for column, variables in literals:
        pattern = pattern.plus(column, variables)
    return pattern


def both(first: Column, second: Column) -> Column:
    variables = tuple(range(first.arity))
    return Exists(pattern_of(first.arity, (first, variables), (second, variables)), first.arity)


def converse(relation: Column) -> Column:
    return Exists(pattern_of(2, (relation, (1, 0))), 2)

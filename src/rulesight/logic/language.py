"""The predicates, types and background knowledge that rules are written in."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from rulesight.errors import Location, RulesightError, suggest
from rulesight.logic.syntax import Atom, Clause, Literal, leaves

OBJECT = "object"
IMAGE = "image"
IN = "in"
DEFAULT_TARGET = "kp"


@dataclass(frozen=True)
class Signature:
    """A predicate's argument types. A neural one gets its truth from a valuation function."""

    name: str
    types: tuple[str, ...]
    neural: bool = False
    where: Location | None = field(default=None, compare=False)

    @property
    def objects(self) -> int:
        """How many of its arguments are objects."""
        return self.types.count(OBJECT)

    @property
    def constant_types(self) -> tuple[str, ...]:
        return tuple(type_ for type_ in self.types if type_ not in (OBJECT, IMAGE))

    def arranged(
        self, objects: Iterable[Any], constants: Iterable[Any], image: Any = None
    ) -> list[Any]:
        """Object and constant arguments, and the image if it takes one, in its own order."""
        sources, others = {OBJECT: iter(objects), IMAGE: itertools.repeat(image)}, iter(constants)
        return [next(sources.get(type_, others)) for type_ in self.types]

    def __str__(self) -> str:
        return f"{self.name}:{len(self.types)}:{','.join(self.types)}"


@dataclass(frozen=True)
class Language:
    """``domains`` holds the constants of each type other than ``object`` and ``image``.

    ``defaults`` are definitions that hold unless the background or the program has its own.
    ``unregistered`` neural predicates are declared but have no valuation function.
    ``quantities`` are the numbers that comparisons can name.
    """

    signatures: Mapping[str, Signature]
    domains: Mapping[str, tuple[str, ...]]
    background: tuple[Clause, ...] = ()
    defaults: tuple[Clause, ...] = ()
    unregistered: frozenset[str] = frozenset()
    quantities: Mapping[str, Signature] = field(default_factory=dict)

    def position(self, predicate: str, constants: tuple[str, ...]) -> tuple[int, ...]:
        """Where these constant arguments stand on the leading axes of the predicate's block."""
        typed = zip(self.signatures[predicate].constant_types, constants, strict=True)
        return tuple(self.domains[type_].index(name) for type_, name in typed)

    def declaring(self, targets: Iterable[str], arity: int = 0) -> "Language":
        """With these predicates about an image, or about ``arity`` objects."""
        added = {name: Signature(name, subject_types(arity)) for name in targets}
        return replace(self, signatures={**added, **self.signatures})


def is_presence(literal: Literal) -> bool:
    """Whether it only says that an object is in the image."""
    return isinstance(literal, Atom) and literal.predicate == IN


def length_of(clauses: Iterable[Clause]) -> int:
    """In literals, those of presence aside."""
    return sum(not is_presence(one) for clause in clauses for one in leaves(clause.body))


def subject_types(arity: int) -> tuple[str, ...]:
    return (OBJECT,) * arity or (IMAGE,)


def look_up(predicates: Iterable[str], signatures: Mapping[str, Signature]) -> list[Signature]:
    """The signatures of predicates that a user named."""
    try:
        return [signatures[name] for name in predicates]
    except KeyError as error:
        hint = suggest(name := error.args[0], signatures)
        raise RulesightError(f"There is no predicate '{name}'. {hint}") from None

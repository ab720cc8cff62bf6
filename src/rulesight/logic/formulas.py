"""First-order formulas and knowledge bases: syntax and parser. ``str`` parses back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal as OneOf

from lark import Token, v_args

from rulesight.errors import Location, RulesightError
from rulesight.files import read_text
from rulesight.logic.parsing import TermBuilder, parse, unquote
from rulesight.logic.syntax import Atom, Differ, Term, Variable, quote_word

# Each variable in scope takes an axis, and torch handles only so many.
MAX_VARIABLES = 16


@dataclass(frozen=True)
class Negation:
    body: Formula

    def __str__(self) -> str:
        return f"not {_nested(self.body)}"


@dataclass(frozen=True)
class Connected:
    """Two operands; "and" and "or" may have more."""

    connective: OneOf["and", "or", "->", "<->"]
    operands: tuple[Formula, ...]

    def __str__(self) -> str:
        return f" {self.connective} ".join(map(_nested, self.operands))


@dataclass(frozen=True)
class Binder:
    """``X in points``, or only ``X``."""

    variable: Variable
    domain: str | None = None
    where: Location | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return (
            f"{self.variable} in {quote_word(self.domain)}" if self.domain else str(self.variable)
        )


@dataclass(frozen=True)
class Quantified:
    """The variables of one group advance together; different groups combine in every way."""

    universal: bool
    groups: tuple[tuple[Binder, ...], ...]
    guard: Formula | None
    body: Formula
    where: Location | None = field(default=None, compare=False, repr=False)

    @property
    def binders(self) -> tuple[Binder, ...]:
        return tuple(binder for group in self.groups for binder in group)

    def written_domain(self, binder: Binder) -> str | None:
        """The binder's domain, or else the next one written, as for X in ``X, Y in points``."""
        onwards = self.binders[self.binders.index(binder) :]
        return next((later.domain for later in onwards if later.domain), None)

    def __str__(self) -> str:
        groups = ", ".join(
            f"diag({', '.join(map(str, group))})" if len(group) > 1 else str(group[0])
            for group in self.groups
        )
        guard = f" where {_nested(self.guard)}" if self.guard else ""
        return f"{'forall' if self.universal else 'exists'} {groups}{guard}: {self.body}"


Formula = Atom | Differ | Negation | Connected | Quantified


@dataclass(frozen=True)
class Axiom:
    name: str
    formula: Formula
    weight: float = 1.0
    where: Location | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        weight = "" if self.weight == 1 else f" [{self.weight}]"
        return f"{quote_word(self.name)}{weight}: {self.formula}."


def _nested(formula: Formula) -> str:
    return f"({formula})" if isinstance(formula, Connected | Quantified) else str(formula)


def parts(formula: Formula) -> tuple[Formula, ...]:
    """The formulas directly inside this one."""
    match formula:
        case Negation(body):
            return (body,)
        case Connected(_, operands):
            return operands
        case Quantified(guard=guard, body=body):
            return (guard, body) if guard else (body,)
    return ()


Binders = Mapping[Variable, Binder]


def walk(formula: Formula, scope: Binders | None = None) -> Iterator[tuple[Formula, Binders]]:
    """The formula and all inside it, each with the binders that surround it."""
    scope = scope or {}
    yield formula, scope
    if isinstance(formula, Quantified):
        scope = {**scope, **{binder.variable: binder for binder in formula.binders}}
    for part in parts(formula):
        yield from walk(part, scope)


def rewrite_quantifiers(
    formula: Formula,
    rewrite: Callable[[Quantified, tuple[Binder, ...]], Quantified],
    outer: tuple[Binder, ...] = (),
) -> Formula:
    """Replaces each quantifier, outermost first, by ``rewrite(it, the binders around it)``."""
    match formula:
        case Negation(body):
            return Negation(rewrite_quantifiers(body, rewrite, outer))
        case Connected(connective, operands):
            rewritten = tuple(rewrite_quantifiers(part, rewrite, outer) for part in operands)
            return Connected(connective, rewritten)
        case Quantified():
            new = rewrite(formula, outer)
            outer += new.binders
            guard = new.guard and rewrite_quantifiers(new.guard, rewrite, outer)
            return replace(new, guard=guard, body=rewrite_quantifiers(new.body, rewrite, outer))
    return formula


def with_domains(formula: Formula, choose: Callable[[Quantified, Binder], str]) -> Formula:
    """The formula with the domain that ``choose`` gives written on every binder."""

    def rewrite(quantified: Quantified, _: object) -> Quantified:
        groups = tuple(
            tuple(replace(binder, domain=choose(quantified, binder)) for binder in group)
            for group in quantified.groups
        )
        return replace(quantified, groups=groups)

    return rewrite_quantifiers(formula, rewrite)


def parse_axioms(text: str, source: str = "<axioms>") -> tuple[Axiom, ...]:
    """The axioms of a knowledge base: closed formulas with distinct names."""
    axioms: dict[str, Axiom] = {}
    for axiom in parse("formulas.lark", text, _Builder(source)):
        if axiom.name in axioms:
            raise RulesightError(f"another axiom is named '{axiom.name}'. Rename one.", axiom.where)
        _check_scopes(axiom.formula)
        axioms[axiom.name] = axiom
    if not axioms:
        raise RulesightError(f"{source} holds no axiom. One reads like 'name: forall X: p(X).'")
    return tuple(axioms.values())


def read_axioms(path: Path) -> tuple[Axiom, ...]:
    return parse_axioms(read_text(path), str(path))


def _check_scopes(formula: Formula) -> None:
    for part, scope in walk(formula):
        if isinstance(part, Quantified):
            bound = set(scope)
            for binder in part.binders:
                if binder.variable in bound:
                    message = f"{binder.variable} is already quantified here. Use another name."
                    raise RulesightError(message, binder.where)
                bound.add(binder.variable)
                if len(bound) > MAX_VARIABLES:
                    message = f"this is over the limit of {MAX_VARIABLES} variables in scope."
                    raise RulesightError(message, binder.where)
        elif isinstance(part, Atom | Differ):
            for term in part.terms:
                if isinstance(term, Variable) and term not in scope:
                    raise RulesightError(
                        f"the variable {term} is free in {part}. "
                        f"Put 'forall {term}:' or 'exists {term}:' in front of it.",
                        part.where,
                    )


@v_args(inline=True)
class _Builder(TermBuilder):
    def __init__(self, source: str) -> None:
        super().__init__(source)
        self._axioms = 0

    def start(self, *axioms: Axiom) -> tuple[Axiom, ...]:
        return axioms

    def axiom(self, label: tuple[Token, float] | None, formula: Formula) -> Axiom:
        self._axioms += 1
        if label:
            return Axiom(unquote(label[0]), formula, label[1], self.locate(label[0]))
        places = (getattr(part, "where", None) for part, _ in walk(formula))
        return Axiom(f"axiom_{self._axioms}", formula, where=next(filter(None, places)))

    def label(self, name: Token, weight: float | None) -> tuple[Token, float]:
        return name, weight or 1.0

    def weight(self, number: Token) -> float:
        if not 1e-30 <= float(number) <= 1e30:  # weights are added up as 32-bit numbers
            raise RulesightError(
                "a weight must be a positive number, from 1e-30 to 1e30.", self.locate(number)
            )
        return float(number)

    def equivalence(self, *operands: Formula) -> Formula:
        return Connected("<->", operands)

    def implication(self, *operands: Formula) -> Formula:
        return Connected("->", operands)

    def disjunction(self, *operands: Formula) -> Formula:
        return Connected("or", operands)

    def conjunction(self, *operands: Formula) -> Formula:
        return Connected("and", operands)

    def negation(self, body: Formula) -> Formula:
        return Negation(body)

    def comparison(self, left: Term, sign: Token, right: Term) -> Formula:
        differ = Differ((left, right), self.locate(sign))
        return Negation(differ) if sign.type == "EQUAL" else differ

    def quantified(
        self,
        word: Token,
        groups: tuple[tuple[Binder, ...], ...],
        guard: Formula | None,
        body: Formula,
    ) -> Formula:
        return Quantified(word.type == "FORALL", groups, guard, body, self.locate(word))

    def groups(self, *groups: tuple[Binder, ...]) -> tuple[tuple[Binder, ...], ...]:
        return groups

    def group(self, *binders: Binder) -> tuple[Binder, ...]:
        return binders

    def binder(self, name: Token, domain: Token | None) -> Binder:
        if name.type != "VARIABLE":
            message = f"a variable starts with a capital letter: write {name.capitalize()}."
            raise RulesightError(message, self.locate(name))
        return Binder(self.variable(name), unquote(domain) if domain else None, self.locate(name))

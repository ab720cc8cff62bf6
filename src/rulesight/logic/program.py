"""Checks clauses and brings them into the flat, stratified form that the reasoner runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rulesight.errors import RulesightError
from rulesight.logic.checks import check_defined, infer_signatures, variable_types
from rulesight.logic.dependencies import possible_targets
from rulesight.logic.language import DEFAULT_TARGET, IMAGE, OBJECT, Language, Signature
from rulesight.logic.syntax import (
    Atom,
    Clause,
    Count,
    CountComparison,
    Leaf,
    Literal,
    Nested,
    Not,
    NumberOf,
    Variable,
    leaves,
    quantities,
    variables,
)

MAX_PREDICATES = 2000
MAX_GOALS = 10_000
MAX_OBJECT_VARIABLES = 16
MAX_CONSTANT_VARIABLES = 16


@dataclass(frozen=True)
class Condition:
    """An atom or comparison that must hold, or with ``negated`` must fail.

    ``written`` is the literal that it stands for.
    """

    test: Leaf
    negated: bool
    written: Literal


@dataclass(frozen=True, eq=False)
class Rule:
    """A clause with no nested goal. ``candidate`` is its place among the weighted clauses."""

    head: Atom
    conditions: tuple[Condition, ...]
    types: Mapping[Variable, str]
    clause: Clause
    candidate: int | None = None

    @cached_property
    def objects(self) -> list[Variable]:
        return [variable for variable, type_ in self.types.items() if type_ == OBJECT]

    @cached_property
    def axes(self) -> list[Variable]:
        """The variables that stand for constants."""
        return [variable for variable, type_ in self.types.items() if type_ not in (OBJECT, IMAGE)]

    @cached_property
    def uses(self) -> set[str]:
        return {c.test.predicate for c in self.conditions if isinstance(c.test, Atom)}

    def objects_in(self, literal: Leaf) -> list[Variable]:
        """An atom's object arguments, in order and with repeats."""
        return [t for t in literal.terms if isinstance(t, Variable) and self.types[t] == OBJECT]


@dataclass(frozen=True)
class Counting:
    """Defines ``head`` by comparing counts. Each count has a source: an atom whose terms are those
    of the head that its goal mentions, in the same order, and then the counted variables."""

    head: Atom
    comparison: CountComparison
    sources: tuple[Atom, ...]


class Program:
    """Background, ``clauses`` and weighted ``candidates``, checked against a language.

    A negated or counted goal becomes a predicate of its own, with ``#`` in its name.
    """

    def __init__(
        self, language: Language, clauses: Sequence[Clause], candidates: Sequence[Clause] = ()
    ) -> None:
        self.clauses, self.candidates = tuple(clauses), tuple(candidates)
        heads = {clause.head.predicate for clause in (*language.background, *clauses, *candidates)}
        defaults = [clause for clause in language.defaults if clause.head.predicate not in heads]
        fixed = (*defaults, *language.background, *clauses)
        if len(heads) > MAX_PREDICATES:
            raise RulesightError(f"The rules define more than {MAX_PREDICATES} predicates.")
        check_defined((*fixed, *candidates), language)
        self.signatures = infer_signatures((*fixed, *candidates), language)
        self.language = replace(language, signatures=self.signatures)

        self.rules: dict[str, list[Rule]] = defaultdict(list)
        self.countings: dict[str, Counting] = {}
        self._goals = 0
        places = [None] * len(fixed) + list(range(len(candidates)))
        for clause, place in zip((*fixed, *candidates), places, strict=True):
            self._add(clause, variable_types(clause, self.language), place)
        self.rules = dict(self.rules)
        uses = {
            name: {one.predicate for one in own.sources} for name, own in self.countings.items()
        }
        uses |= {name: {u for one in own for u in one.uses} for name, own in self.rules.items()}
        self._needs = {name: _reach(name, uses) for name in uses}
        self._strata: dict[str, list[tuple[str, ...]]] = {}
        self._check_stratified()

    def needs(self, predicates: Iterable[str]) -> set[str]:
        """These predicates, and all that they depend on."""
        return {need for name in predicates for need in (name, *self._needs.get(name, ()))}

    def measures(self, predicates: Iterable[str]) -> set[str]:
        """The quantities that these predicates, or any that they depend on, compare."""
        rules = (rule for name in self.needs(predicates) for rule in self.rules.get(name, ()))
        return {one.predicate for rule in rules for one in quantities(rule.clause.body)}

    def implied_targets(self) -> tuple[str, ...]:
        possible = possible_targets(self.clauses + self.candidates, self.language.background)
        # A kp that is about something else is a mistake, which the reasoner will name.
        return tuple(
            name
            for name in possible
            if name == DEFAULT_TARGET or self.signatures[name].types == (IMAGE,)
        )

    def is_recursive(self, predicate: str) -> bool:
        return predicate in self._needs.get(predicate, ())

    def strata(self, predicate: str) -> list[tuple[str, ...]]:
        """The derived predicates that a query needs, in groups, each after those that it uses."""
        if predicate not in self._strata:
            groups: dict[frozenset[str], list[str]] = defaultdict(list)
            for name in sorted(self.needs([predicate]) & self._needs.keys()):
                groups[self._needs[name] | {name}].append(name)
            self._strata[predicate] = [tuple(groups[reach]) for reach in sorted(groups, key=len)]
        return self._strata[predicate]

    def _add(self, clause: Clause, types: Mapping[Variable, str], place: int | None = None) -> None:
        plain = [literal for literal in clause.body if isinstance(literal, Leaf)]
        own = variables((clause.head, *plain))
        conditions = tuple(
            self._condition(literal, own, types) for literal in dict.fromkeys(clause.body)
        )
        rule = Rule(clause.head, conditions, {name: types[name] for name in own}, clause, place)
        if len(rule.objects) > MAX_OBJECT_VARIABLES:
            raise RulesightError(
                f"this clause is over the limit of {MAX_OBJECT_VARIABLES} object variables. "
                "Count with at_least(N, O, Goal) instead.",
                clause.head.where,
            )
        if len(rule.axes) > MAX_CONSTANT_VARIABLES:
            raise RulesightError(
                f"this clause is over the limit of {MAX_CONSTANT_VARIABLES} attribute variables. "
                "Move a part of it into a helper rule.",
                clause.head.where,
            )
        self.rules[clause.head.predicate].append(rule)

    def _condition(
        self, literal: Literal, outer: tuple[Variable, ...], types: Mapping[Variable, str]
    ) -> Condition:
        if isinstance(literal, Leaf):
            return Condition(literal, False, literal)
        inner = variables(literal.body)
        shared = tuple(variable for variable in inner if variable in outer)
        if isinstance(literal, Not):
            only, *others = literal.body
            if not others and isinstance(only, Leaf) and shared == inner:
                return Condition(only, True, literal)
            return Condition(self._define(literal, shared, types), True, literal)
        comparison = CountComparison.of(literal) if isinstance(literal, Count) else literal
        sources = []
        for count in comparison.counts:
            _check_counted(count, literal, outer, types)
            own = (variable for variable in shared if variable in variables(count.body))
            sources.append(self._define(count, (*own, *count.counted), types))
        head = self._declare(literal, shared, types)
        self.countings[head.predicate] = Counting(head, comparison, tuple(sources))
        return Condition(head, False, literal)

    def _declare(
        self, goal: Nested | NumberOf, terms: tuple[Variable, ...], types: Mapping[Variable, str]
    ) -> Atom:
        where = next(leaves(goal.body)).where
        self._goals += 1
        if self._goals > MAX_GOALS:
            raise RulesightError(f"the rules have over {MAX_GOALS} negations and counts.", where)
        name = f"goal#{self._goals}"
        while name in self.signatures:
            name += "#"
        self.signatures[name] = Signature(name, tuple(types[term] for term in terms), where=where)
        return Atom(name, terms, where)

    def _define(
        self, goal: Not | NumberOf, terms: tuple[Variable, ...], types: Mapping[Variable, str]
    ) -> Atom:
        head = self._declare(goal, terms, types)
        self._add(Clause(head, goal.body), types)
        return head

    def _check_stratified(self) -> None:
        for name, rules in self.rules.items():
            for condition in (condition for rule in rules for condition in rule.conditions):
                test = condition.test
                nested = isinstance(condition.written, Nested)
                if nested and isinstance(test, Atom) and name in self.needs([test.predicate]):
                    raise RulesightError(
                        f"{condition.written} depends on the predicate that its own clause "
                        "defines. Recursion cannot pass through a negation or a count.",
                        test.where,
                    )


def _check_counted(
    count: NumberOf, literal: Nested, outer: Sequence[Variable], types: Mapping[Variable, str]
) -> None:
    groups, inner = len(count.counted) > 1, variables(count.body)
    for counted in count.counted:
        own = counted in inner and counted not in outer and count.counted.count(counted) == 1
        if not own or types[counted] == IMAGE or (groups and types[counted] != OBJECT):
            kind = "an object" if groups else "an object or a value"
            raise RulesightError(
                f"in {literal}, {counted} must be {kind} that occurs only in the count's goal.",
                next(leaves(literal.body)).where,
            )


def _reach(start: str, uses: Mapping[str, set[str]]) -> frozenset[str]:
    found: set[str] = set()
    frontier = uses[start]
    while frontier:
        found |= frontier
        frontier = set().union(*(uses.get(name, ()) for name in frontier)) - found
    return frozenset(found)

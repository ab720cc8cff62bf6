"""Turns clauses into statements, with their helpers unfolded in place."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from rulesight.logic.language import IMAGE, IN, OBJECT, is_presence
from rulesight.logic.syntax import (
    Atom,
    Clause,
    Comparison,
    Count,
    CountComparison,
    Differ,
    Leaf,
    Literal,
    Not,
    NumberOf,
    Term,
    Variable,
    atoms,
    rewrite,
    variables,
)
from rulesight.report.english import groups, idioms
from rulesight.report.english.kinds import VALUE, kinds_by_clause
from rulesight.report.english.phrasebook import Phrasebook
from rulesight.report.english.statements import (
    Amount,
    Plain,
    Some,
    Statement,
    either,
    negate,
    parts_of,
    some,
    tally,
)

# Past these, a helper is cited by name and gets sentences of its own.
MOST_ALTERNATIVES = 3
MOST_DEPTH = 10  # helpers, negations and counts
MOST_UNFOLDED = 40


class Meaning:
    """``kinds`` says of each variable in a statement whether it is an object."""

    def __init__(
        self, phrasebook: Phrasebook, clauses: Sequence[Clause], targets: Collection[str]
    ) -> None:
        self.phrasebook, self._targets = phrasebook, targets
        self.kinds: dict[Variable, str] = {}
        self.cited: set[str] = set()
        self._kinds_in = kinds_by_clause(phrasebook, clauses, targets)
        self._clauses: dict[str, list[Clause]] = defaultdict(list)
        for clause in clauses:
            self._clauses[clause.head.predicate].append(clause)
        self._open: list[str] = []
        self._unfolded = self._depth = 0

    def of_clause(self, clause: Clause) -> tuple[Atom, Statement]:
        """Its head, over the statement's variables, and when the head holds."""
        self._open, self._unfolded = [clause.head.predicate], 0
        kinds = self._kinds_in[clause]
        given: dict[Term, Term] = {one: self._fresh(kinds[one]) for one in variables([clause.head])}
        return _renamed(clause.head, given), self._goal(clause.body, given, kinds)

    def of_predicate(self, name: str) -> tuple[list[Variable], Statement] | None:
        """Its arguments, and when any of its several clauses holds of them."""
        if len(clauses := self._clauses[name]) < 2:
            return None
        self._open, self._unfolded = [], 0
        kinds = self._kinds_in[clauses[0]]
        terms = [self._fresh(kinds[one]) for one in variables([clauses[0].head])]
        statement = self._unfold(Atom(name, tuple(terms)))
        return (terms, statement) if statement else None

    def _fresh(self, kind: str) -> Variable:
        variable = Variable(f"V{len(self.kinds)}")
        self.kinds[variable] = kind
        return variable

    def _objects(self, terms: Collection[Term]) -> list[Variable]:
        return [one for one in terms if isinstance(one, Variable) and self.kinds[one] == OBJECT]

    def _goal(
        self, body: Sequence[Literal], given: Mapping[Term, Term], kinds: Mapping[Variable, str]
    ) -> Statement:
        """``given`` has the statement's terms for the variables that the body shares."""
        plain = variables(one for one in body if isinstance(one, Leaf))
        own: dict[Term, Variable] = {v: self._fresh(kinds[v]) for v in plain if v not in given}
        scope = {**given, **own}
        self._depth += 1
        parts = [one for literal in body for one in parts_of(self._literal(literal, scope, kinds))]
        self._depth -= 1
        bound = [one for one in own.values() if self.kinds[one] != IMAGE]
        apart = self._objects([*given.values()]) if self._objects(bound) else []
        return some(bound, idioms.recognised(parts, self.phrasebook, self.kinds), apart)

    def _literal(
        self, literal: Literal, scope: Mapping[Term, Term], kinds: Mapping[Variable, str]
    ) -> Statement:
        match literal:
            case Atom():
                return self._atom(_renamed(literal, scope))
            case Differ():
                return self._differ(*(scope.get(term, term) for term in literal.terms))
            case Comparison():
                sides = [_renamed(s, scope) if isinstance(s, Atom) else s for s in literal.sides]
                renamed = replace(literal, sides=tuple(sides))
                return self.phrasebook.comparison(renamed, self._objects(renamed.terms))
            case Not():
                return negate(self._goal(literal.body, _shared(literal.body, scope), kinds))
        comparison = CountComparison.of(literal) if isinstance(literal, Count) else literal
        left, *right = (self._amount(count, scope, kinds) for count in comparison.counts)
        last = comparison.sides[-1]
        return tally(
            comparison.sign, left, last if isinstance(last, float) else next(iter(right), None)
        )

    def _amount(
        self, count: NumberOf, scope: Mapping[Term, Term], kinds: Mapping[Variable, str]
    ) -> Amount:
        shared = _shared(count.body, scope)
        counted = [self._fresh(kinds.get(one, OBJECT)) for one in count.counted]
        goal = self._goal(
            count.body, shared | dict(zip(count.counted, counted, strict=True)), kinds
        )
        given = tuple(self._objects([*shared.values()]))
        # The goal's own objects stay a statement of their own, about what is counted.
        return Amount(tuple(counted), Some((), parts_of(goal), given))

    def _differ(self, left: Term, right: Term) -> Statement:
        if left != right and self._objects([left]):
            return Some((), ())  # different variables are different objects anyway
        a, b = (one if isinstance(one, Variable) else str(one) for one in (left, right))
        return Plain((a, " differs from ", b), (a, " is ", b))

    def _atom(self, atom: Atom) -> Statement:
        if atom.predicate == IN:
            return Some((), ())
        if atom.predicate not in self._targets and (unfolded := self._unfold(atom)):
            return unfolded
        self.cited.add(atom.predicate)
        kinds = [self.kinds[one] if isinstance(one, Variable) else VALUE for one in atom.terms]
        return self.phrasebook.atom(atom, kinds)

    def _unfold(self, call: Atom) -> Statement | None:
        name, objects = call.predicate, self._objects(call.terms)
        clauses = self._clauses.get(name, [])
        if (
            not 0 < len(clauses) <= MOST_ALTERNATIVES
            or name in self._open
            or self._depth > MOST_DEPTH
            or self._unfolded >= MOST_UNFOLDED
            or len({*objects}) < len(objects)
            or not all(_is_general(clause, call) for clause in clauses)
        ):
            return None
        step = _chain_step(clauses) if len(objects) == len(call.terms) == 2 else None
        if not step and any(one.predicate == name for c in clauses for one in atoms(c.body)):
            return None
        self._open.append(name)
        self._unfolded += 1
        options = [
            self._goal(c.body, dict(zip(c.head.terms, call.terms, strict=True)), self._kinds_in[c])
            for c in ([step] if step else clauses)
        ]
        self._open.pop()
        if step:
            return idioms.chain(options[0], *objects)
        return groups.holding(options, self.kinds) or either(options)


def _renamed(atom: Atom, scope: Mapping[Term, Term]) -> Atom:
    return replace(atom, terms=tuple(scope.get(term, term) for term in atom.terms))


def _shared(body: Sequence[Literal], scope: Mapping[Term, Term]) -> dict[Term, Term]:
    return {one: scope[one] for one in variables(body) if one in scope}


def _is_general(clause: Clause, call: Atom) -> bool:
    """Whether it is a rule whose head takes any arguments of the call."""
    head = clause.head
    fits = len(head.terms) == len(call.terms) and variables([head]) == head.terms
    return fits and bool(clause.body)


def _chain_step(clauses: Sequence[Clause]) -> Clause | None:
    """If two clauses say "one or more steps", the one that says what a step is."""
    name = clauses[0].head.predicate
    for base, longer in itertools.permutations(clauses) if len(clauses) == 2 else ():
        (start, end), body = longer.head.terms, _without_presence(longer.body)
        middles = {*variables(body)} - {start, end}
        if len(middles) != 1 or any(one.predicate == name for one in atoms(base.body)):
            continue
        (middle,) = middles
        if body == {Atom(name, (start, middle)), Atom(name, (middle, end))}:
            return base
        for step, rest in itertools.permutations([(start, middle), (middle, end)]):
            if body == _without_presence(_body_about(base, step)) | {Atom(name, rest)}:
                return base
    return None


def _body_about(clause: Clause, terms: Sequence[Term]) -> list[Literal]:
    places = dict(zip(clause.head.terms, terms, strict=True))
    return [rewrite(one, lambda term: places.get(term, term)) for one in clause.body]


def _without_presence(body: Iterable[Literal]) -> set[Literal]:
    return {one for one in body if not is_presence(one)}

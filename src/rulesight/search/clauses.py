"""Between the search's patterns and clauses as people read and write them."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from rulesight.errors import RulesightError
from rulesight.logic.language import IMAGE, IN, OBJECT
from rulesight.logic.program import Program
from rulesight.logic.syntax import (
    Atom,
    Bound,
    Clause,
    Constant,
    Count,
    Literal,
    Not,
    Term,
    Variable,
    atom,
    atoms,
    variables,
)
from rulesight.search.patterns import ABSENT, EXISTS, Feature, Hypothesis, Pattern, Test, Use

X = Variable("X")


class Writer:
    """Writes hypotheses as clauses, inventing a named helper for each negated or nested pattern."""

    def __init__(self, program: Program, taken: Sequence[str] = ()) -> None:
        self.signatures, self._taken = program.signatures, {*program.signatures, *taken}
        self.helpers: dict[tuple[tuple[Term, ...], tuple[Literal, ...]], Clause] = {}

    def clauses(self, hypothesis: Hypothesis, target: str) -> list[Clause]:
        """The target's clauses. The helpers that they need gather in ``helpers``."""
        return [Clause(atom(target, X), tuple(self._body(rule))) for rule in hypothesis.rules]

    def program(self, hypothesis: Hypothesis, target: str) -> list[str]:
        """The target's clauses and their helpers, as text."""
        clauses = self.clauses(hypothesis, target)
        return [str(one) for one in (*clauses, *needed_helpers(clauses, [*self.helpers.values()]))]

    def _body(self, tests: Sequence[Test]) -> Iterator[Literal]:
        inline = True
        for test in sorted(tests, key=lambda test: (test.quantifier != EXISTS, repr(test))):
            if test.quantifier not in (EXISTS, ABSENT):
                body = self._literals(test.pattern, [Variable("O")])
                yield Count(cast(Bound, test.quantifier), test.number, Variable("O"), body)
                continue
            pattern = _tidy(test.pattern)
            body = self._literals(pattern, [Variable(f"O{i + 1}") for i in range(pattern.size)])
            if test.quantifier == EXISTS and (inline or not pattern.size):
                inline &= not pattern.size
                yield from body
            else:
                goal = (
                    (self._helper(f"has_{_name(pattern)}", (X,), body),) if pattern.size else body
                )
                yield Not(goal) if test.quantifier == ABSENT else goal[0]

    def _literals(self, pattern: Pattern, objects: Sequence[Variable]) -> tuple[Literal, ...]:
        present = [atom(IN, one, X) for one in objects]
        return (*present, *(self._literal(use, objects) for use in pattern.uses))

    def _literal(self, use: Use, objects: Sequence[Variable]) -> Literal:
        feature, arguments = use.feature, [objects[i] for i in use.variables]
        if feature.partner is None:
            positive = self._atom(feature, arguments)
        else:
            one, other = Variable("O1"), Variable("O2")
            related = self._atom(
                feature.relation, [other, one] if feature.swapped else [one, other]
            )
            body = (atom(IN, other, X), related, *(self._atom(f, [other]) for f in feature.partner))
            head = self._helper(_helper_name(feature), (one, X), body)
            positive = atom(head.predicate, *arguments, X)
        return Not((positive,)) if feature.negated else positive

    def _atom(self, feature: Feature, objects: Sequence[Variable]) -> Atom:
        sources: dict[str, Iterator[Term]] = {OBJECT: iter(objects), IMAGE: itertools.repeat(X)}
        constants = map(Constant, feature.constants)
        types = self.signatures[feature.predicate].types
        return atom(feature.predicate, *(next(sources.get(type_, constants)) for type_ in types))

    def _helper(self, name: str, terms: tuple[Term, ...], body: tuple[Literal, ...]) -> Atom:
        if (terms, body) not in self.helpers:
            name = re.sub(r"\W+", "_", name).lower()
            numbered = (f"{name}_{i}" if i > 1 else name for i in itertools.count(1))
            name = next(one for one in numbered if one not in self._taken)
            self._taken.add(name)
            self.helpers[terms, body] = Clause(Atom(name, terms), body)
        return self.helpers[terms, body].head


def needed_helpers(clauses: Iterable[Clause], helpers: Sequence[Clause]) -> list[Clause]:
    """The helpers that the clauses use, directly or through each other."""
    needed, pending = [], [*clauses]
    while pending:
        used = {one.predicate for one in atoms(pending.pop(0).body)}
        found = [one for one in helpers if one.head.predicate in used and one not in needed]
        needed += found
        pending += found
    return needed


def _tidy(pattern: Pattern) -> Pattern:
    """The best described object first, and each object's attributes before the relations."""
    described = [sum(use.variables == (v,) for use in pattern.uses) for v in range(pattern.size)]
    order = sorted(range(pattern.size), key=lambda variable: -described[variable])
    renamed = [Use(use.feature, tuple(map(order.index, use.variables))) for use in pattern.uses]

    def position(use: Use) -> tuple[object, ...]:
        feature = use.feature
        late = feature.partner is not None, feature.negated, not feature.predicate.endswith("_pair")
        return feature.arity, sorted(use.variables), *late, feature.predicate, feature.constants

    return Pattern(pattern.size, tuple(sorted(renamed, key=position)))


def _word(feature: Feature) -> str:
    if feature.partner is not None:
        return ("not_" if feature.negated else "") + _helper_name(feature)
    worded = feature.constants and not any(name[-1:].isdigit() for name in feature.constants)
    words = feature.constants if worded else (feature.predicate, *feature.constants)
    return "_".join(("not",) * feature.negated + words).removesuffix("_pair")


def _helper_name(helper: Feature) -> str:
    partner = "_".join(map(_word, helper.partner or ())) or "something"
    relation = _word(helper.relation)
    return f"has_{partner}_{relation}" if helper.swapped else f"{relation}_{partner}"


def _name(pattern: Pattern) -> str:
    """``blue_circle``, ``red_closeby_square`` or ``same_row_diff_shape_pair``."""
    nouns = [
        "_".join(_word(use.feature) for use in pattern.uses if use.variables == (variable,))
        for variable in range(pattern.size)
    ]
    links = [use for use in pattern.uses if len(use.variables) > 1]
    relations = "_".join(dict.fromkeys(_word(use.feature) for use in links))
    if pattern.size == 1:
        return nouns[0] or "object"
    if pattern.size == 2 and any(nouns):
        first, second = (nouns[i] or "object" for i in (links[0].variables if links else (0, 1)))
        return f"{first}_{relations or 'and'}_{second}"
    group = "pair" if pattern.size == 2 else f"group_of_{pattern.size}"
    return "_".join(filter(None, [*nouns, relations, group]))


def read_pattern(clause: Clause, program: Program) -> Pattern:
    """A checked clause's body as a pattern, for the search to start from."""
    types = (
        Program(program.language, [*program.clauses, clause]).rules[clause.head.predicate][-1].types
    )
    objects = [one for one in variables(clause.body) if types.get(one) == OBJECT]
    uses: list[Use] = []
    for literal in clause.body:
        inner = literal.body[0] if isinstance(literal, Not) and len(literal.body) == 1 else literal
        if isinstance(inner, Atom) and inner.predicate == IN and inner is literal:
            continue
        terms = inner.terms if isinstance(inner, Atom) else ()
        own = tuple(objects.index(term) for term in terms if term in objects)
        constants = tuple(term.name for term in terms if isinstance(term, Constant))
        images = sum(isinstance(term, Variable) and types.get(term) == IMAGE for term in terms)
        wide = len(own) > 2 and (inner is not literal or any(len(use[1]) > 2 for use in uses))
        if (
            not isinstance(inner, Atom)
            or wide
            or len({*own}) + len(constants) + images != len(terms)
        ):
            raise RulesightError(
                f"the search cannot start from {literal}. Move it into a background rule, and "
                "use that rule's head here.",
                clause.head.where,
            )
        uses.append(Use(Feature(inner.predicate, constants, len(own), inner is not literal), own))
    return Pattern(len(objects), tuple(uses))

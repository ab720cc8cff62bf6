"""Clauses as English sentences.

Up to two objects are described as a person would. Anything that this would leave open to two
readings names its objects A, B, C instead.
"""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from string import ascii_uppercase

from rulesight.logic.language import DEFAULT_TARGET, IMAGE, OBJECT
from rulesight.logic.syntax import (
    Atom,
    Clause,
    Comparison,
    Constant,
    Count,
    CountComparison,
    Differ,
    Literal,
    Not,
    Term,
    Variable,
    atoms,
    quote,
    variables,
)
from rulesight.report.descriptions import AwkwardError, Body, Describer
from rulesight.report.phrases import Phrases, indefinite, inflect, listed, number, word
from rulesight.runs.run_folder import Run

Names = Mapping[Variable, str]
_LETTERS = ascii_uppercase[: ascii_uppercase.index("V")]


def target_names(run: Run) -> Collection[str]:
    """The recorded targets; for written rules ``kp``, or the unused predicates of one argument."""
    clauses = run.files.clauses
    heads = [one.head.predicate for one in clauses if len(one.head.terms) == 1]
    if run.record.targets or DEFAULT_TARGET in heads:
        return [*run.record.targets.values()] or [DEFAULT_TARGET]
    used = {one.predicate for clause in clauses for one in atoms(clause.body)}
    return [head for head in dict.fromkeys(heads) if head not in used]


class English(Describer):
    """Says the clauses of one program. ``cited`` gathers the helpers that a sentence names."""

    def __init__(self, run: Run, clauses: Sequence[Clause]) -> None:
        self.targets = target_names(run)
        super().__init__(Phrases(run, clauses, self.targets), clauses, self.targets)

    def sentence(self, clause: Clause) -> str:
        """For a target, what a scene must be like. For a helper, when its head holds."""
        body = self.body_of(clause)
        names = _with_names({}, variables([clause.head]), body)
        said = self._exists(body, names)
        if clause.head.predicate in self.targets:
            return said
        objects = [name for one, name in names.items() if body.kinds.get(one) == OBJECT]
        apart = f" for different objects {listed(objects)}" if len(objects) > 1 else ""
        return f"{_call(clause.head, names)} holds{apart}" + f" if {said}" * bool(clause.body)

    def _exists(self, body: Body, names: Names) -> str:
        own = [one for one in body.own if one not in names]
        about = [one for one in body.literals if {*variables([one])} & {*own}]
        said = [self._introduce(body.only(about), own, names)] if own else []
        said += self._facts(body.only(one for one in body.literals if one not in about), names)
        return _all_of(said)

    def _introduce(self, body: Body, own: list[Variable], names: Names) -> str:
        if natural := self._naturally(body, own, names, absent=False):
            return natural
        if self._only_aligned(body, own):
            return f"{number(len(own))} objects are on one line"
        inner = _with_names(names, own, body)
        objects = [inner[one] for one in own if body.kinds.get(one) == OBJECT]
        values = [inner[one] for one in own if body.kinds.get(one) != OBJECT]
        which = "an object" if len(objects) == 1 else f"{number(len(objects))} different objects"
        parts = [f"{which} {listed(objects)}{_other_than(body, names)}"] if objects else []
        parts += [f"some {listed(values)}"] if values else []
        facts = self._facts(body, inner)
        verb = "are" if len(objects or values) > 1 else "is"
        return f"there {verb} {' and '.join(parts)}" + f" such that {_all_of(facts)}" * bool(facts)

    def _only_aligned(self, body: Body, own: list[Variable]) -> bool:
        line = body.literals[0] if len(body.literals) == 1 else None
        built_in = "online" not in self.phrases.defined
        return built_in and line == Atom("online", tuple(own)) and len(own) > 2

    def _naturally(self, body: Body, own: list[Variable], names: Names, absent: bool) -> str | None:
        outer = [one for one in names if body.kinds.get(one) != IMAGE and one in body.scope]
        if any(body.kinds.get(one) != OBJECT for one in (*own, *outer)):
            return None
        try:
            if len(own) == len(outer) == 1:
                return f"{names[outer[0]]} {self.with_partner(body, outer[0], own[0], absent)}"
            if len(own) == 1 and not outer:
                return self._one(body, own[0], absent)
            apart = all(len({*variables([one])} & {*own}) == 1 for one in body.literals)
            if own and apart and not outer and not absent:
                return self._unrelated(body, own)
            if len(own) == 2 and not outer:
                return self._two(body, own, absent)
        except AwkwardError:
            pass
        return None

    def _one(self, body: Body, subject: Variable, absent: bool) -> str:
        lacking = [one for one in body.literals if isinstance(one, Not)]
        if absent and len(lacking) == 1:
            rest = body.only(one for one in body.literals if one not in lacking)
            needed = self.goal_phrase(body.inside(lacking[0]), subject, negated=False)
            return f"every {self.noun(rest, subject)} {needed}"
        noun = self.noun(body, subject, last=True)
        return f"there is no {noun}" if absent else f"there is {indefinite(noun)}"

    def _unrelated(self, body: Body, own: list[Variable]) -> str:
        nouns, count = [self.noun(body.about(one, ()), one) for one in own], number(len(own))
        if len({*nouns}) == 1:
            alike = self.noun(body.about(own[0], ()), own[0], plural=True, last=True)
            return f"there are at least {count} {alike}"
        if any(" and " in noun for noun in nouns):
            raise AwkwardError
        return f"there are {count} different objects ({listed([*map(indefinite, nouns)])})"

    def _two(self, body: Body, pair: list[Variable], absent: bool) -> str:
        if not all({*pair} & {*variables([one])} for one in body.literals):
            raise AwkwardError
        links = [one for one in body.literals if {*pair} <= {*variables([one])}]
        nouns = [self.noun(body.about(one, links), one) for one in pair]
        compared = [self.comparison(one) for one in links]
        if links and all(compared) and nouns == ["object"] * 2:
            shared = listed([one.of_both for one in compared if one])
            return f"{'no two' if absent else 'two'} objects have {shared}"
        for (subject, partner), noun in zip((pair, pair[::-1]), nouns, strict=True):
            rest = body.only([*links, *body.about(partner, links).literals])
            try:
                said = self.with_partner(rest, subject, partner)
            except AwkwardError:
                continue
            return f"no {noun} {said}" if absent else f"{indefinite(noun)} {said}"
        raise AwkwardError

    def _facts(self, body: Body, names: Names) -> list[str]:
        """One statement for each literal, with what is said of one object or pair put together."""
        groups: dict[object, list[Literal]] = {}
        for literal in body.literals:
            key: object = literal
            if isinstance(literal, Atom) and self.comparison(literal):
                key = frozenset(literal.terms)
            elif isinstance(literal, Atom) and self.adjective(literal):
                key = literal.terms[0]
            groups.setdefault(key, []).append(literal)
        said = []
        for key, literals in groups.items():
            if isinstance(key, frozenset):
                compared = [self.comparison(one) for one in literals]
                shared = listed([one.of_both for one in compared if one])
                said.append(f"{listed(sorted(names[one] for one in key))} have {shared}")
            elif isinstance(key, Variable):
                noun = self.noun(body.only(literals), key)
                plain = noun.removesuffix(" object")
                said.append(f"{names[key]} is {indefinite(noun) if plain == noun else plain}")
            else:
                said.append(self._fact(body, literals[0], names))
        return said

    def _fact(self, body: Body, literal: Literal, names: Names) -> str:
        subjects = [one for one in variables([literal]) if one in names]
        subjects = [one for one in subjects if body.kinds.get(one) != IMAGE]
        if isinstance(literal, Comparison | CountComparison):
            return str(literal)
        if isinstance(literal, Differ):
            return " differs from ".join(_name(term, names) for term in literal.terms)
        if len(subjects) == 1 and body.kinds.get(subjects[0]) == OBJECT:
            try:
                return f"{names[subjects[0]]} {self.verb_phrase(body, literal, subjects[0])}"
            except AwkwardError:
                pass
        if isinstance(literal, Count):
            return self._count(body.inside(literal), literal, names)
        if isinstance(literal, Not):
            return self._absent(body.inside(literal), names)
        if not subjects and (helper := self.unfold(body, literal)):
            return self._exists(helper, _reserved(names))
        return self._atom(body, literal, names, negated=False)

    def _atom(self, body: Body, atom: Atom, names: Names, negated: bool) -> str:
        terms = [_name(term, names) for term in atom.terms]
        objects = all(body.kinds.get(term) == OBJECT for term in atom.terms)  # type: ignore[arg-type]
        self.cited.add(atom.predicate)
        if compared := self.comparison(atom):
            return f"{listed(terms)} {inflect('has', negated, plural=True)} {compared.of_both}"
        if objects and atom.predicate == "online" and atom.predicate not in self.phrases.defined:
            return f"{listed(terms)} {inflect('is', negated, plural=True)} on one line"
        if objects and len(terms) == 2:
            verb = inflect(self.phrases.relation(atom.predicate) or "", negated)
            return f"{terms[0]} {verb} {terms[1]}"
        if len(terms) == 2 and atom.predicate in self.phrases.attributes:
            return f"{terms[0]} {inflect('has', negated)} {word(atom.predicate)} = {terms[1]}"
        return f"{_call(atom, names)} {'does not hold' if negated else 'holds'}"

    def _absent(self, body: Body, names: Names) -> str:
        own = [one for one in body.own if one not in names]
        if not own and len(body.literals) == 1 and isinstance(only := body.literals[0], Atom):
            closed = all(body.kinds.get(one) == IMAGE for one in variables([only]))
            if closed and (helper := self.unfold(body, only)):
                return self._absent(helper, _reserved(names))
            return self._atom(body, only, names, negated=True)
        natural = self._naturally(body, own, names, absent=True)
        return natural or f"it is false that ({self._exists(body, names)})"

    def _count(self, body: Body, count: Count, names: Names) -> str:
        counted, plural = count.counted, count.number != 1
        digits = number(count.number) if count.number else "0"
        amount = f"there {'are' if plural else 'is'} {count.bound.replace('_', ' ')} {digits}"
        if not any(one in names and body.kinds.get(one) != IMAGE for one in body.scope):
            try:
                if body.own == [counted]:
                    return f"{amount} {self.noun(body, counted, plural, last=True)}"
            except AwkwardError:
                pass
        inner = _with_names(names, [counted], body)
        which = f"object{'s' * plural} {inner[counted]}{_other_than(body, names)}"
        return f"{amount} {which} such that ({self._exists(body, inner)})"


def _all_of(statements: Sequence[str]) -> str:
    """Joined so that none can be read as a part of another."""
    if len(statements) < 2:
        return statements[0] if statements else "any scene will do"
    closed = [f"({one})" if " such that " in one or ";" in one else one for one in statements]
    if any(mark in one for one in closed for mark in (" and ", ",", " that ", " with ")):
        return f"{'; '.join(closed[:-1])}; and {closed[-1]}"
    return f"{', '.join(closed[:-1])}, and {closed[-1]}"


def _with_names(names: Names, new: Iterable[Variable], body: Body) -> dict[Variable, str]:
    named = dict(names)
    for variable in new:
        kind = body.kinds.get(variable)
        letters = itertools.chain(_LETTERS, (f"O{i}" for i in itertools.count(1)))
        supply = letters if kind == OBJECT else (f"V{i}" for i in itertools.count(1))
        unused = (name for name in supply if name not in named.values())
        named[variable] = "X" if kind == IMAGE else next(unused)
    return named


def _reserved(names: Names) -> Names:
    """For a helper's own variables: the same letters are taken, but none is in scope."""
    return {Variable(f"#{name}"): name for name in names.values()}


def _other_than(body: Body, names: Names) -> str:
    others = [names[one] for one in body.scope if one in names and body.kinds.get(one) == OBJECT]
    return f" (other than {listed(others)})" if others else ""


def _name(term: Term, names: Names) -> str:
    return str(term) if isinstance(term, Constant) else names.get(term, "X")


def _call(atom: Atom, names: Names) -> str:
    terms = ",".join(_name(term, names) for term in atom.terms)
    return quote(atom.predicate) + f"({terms})" * bool(terms)

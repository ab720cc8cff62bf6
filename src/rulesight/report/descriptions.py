"""Noun and verb phrases about one object: "red square", "is close to a circle"."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from rulesight.logic.language import IMAGE, IN, OBJECT
from rulesight.logic.syntax import (
    Atom,
    Clause,
    Constant,
    Count,
    Differ,
    Literal,
    Not,
    Variable,
    atoms,
    quote,
    variables,
)
from rulesight.report.phrases import (
    ADJECTIVES,
    Comparison,
    Phrases,
    indefinite,
    inflect,
    listed,
    word,
)

MOST_UNFOLDED = 3  # helpers within helpers; deeper ones are cited by name


class AwkwardError(Exception):
    """There is no plain wording with just one reading."""


@dataclass(frozen=True)
class Body:
    """A conjunction, without ``in``. ``own`` are the variables that it binds itself, and
    ``scope`` those that it shares with its head or with the body around it as well."""

    literals: tuple[Literal, ...]
    own: list[Variable]
    scope: list[Variable]
    kinds: Mapping[Variable, str]
    depth: int = 0

    @classmethod
    def of(
        cls, literals: Sequence[Literal], shared: Sequence[Variable], kinds: Mapping[Variable, str]
    ) -> Body:
        plain = variables(one for one in literals if isinstance(one, Atom | Differ))
        own = [one for one in plain if one not in shared and kinds.get(one) != IMAGE]
        said = (one for one in literals if not (isinstance(one, Atom) and one.predicate == IN))
        return cls(tuple(dict.fromkeys(said)), own, [*shared, *own], kinds)

    def only(self, literals: Iterable[Literal]) -> Body:
        return replace(self, literals=tuple(literals))

    def about(self, subject: Variable, besides: Sequence[Literal]) -> Body:
        return self.only(
            one for one in self.literals if one not in besides and subject in variables([one])
        )

    def inside(self, goal: Not | Count) -> Body:
        shared = [one for one in variables(goal.body) if one in self.scope]
        body = replace(Body.of(goal.body, shared, self.kinds), depth=self.depth)
        if isinstance(goal, Count) and goal.counted not in body.own:
            return replace(body, own=[goal.counted, *body.own], scope=[*body.scope, goal.counted])
        return body


class Describer:
    """Words a helper in place, where one clause defines it and it is not recursive."""

    def __init__(self, phrases: Phrases, clauses: Sequence[Clause], targets: Collection[str]):
        self.phrases = phrases
        self.cited: set[str] = set()
        definitions = Counter(clause.head.predicate for clause in clauses)
        self._helpers = {
            name: clause
            for clause in clauses
            if definitions[name := clause.head.predicate] == 1
            and name not in targets
            and clause.body
            and variables([clause.head]) == clause.head.terms
            and all(one.predicate != name for one in atoms(clause.body))
        }

    def body_of(self, clause: Clause) -> Body:
        return Body.of(clause.body, variables([clause.head]), self.phrases.kinds(clause))

    def unfold(self, around: Body, call: Atom) -> Body | None:
        helper = self._helpers.get(call.predicate)
        if not helper or around.depth >= MOST_UNFOLDED or variables([call]) != call.terms:
            return None
        return replace(self.body_of(helper), depth=around.depth + 1)

    def comparison(self, literal: Literal) -> Comparison | None:
        if isinstance(literal, Atom) and len(literal.terms) == len(variables([literal])) == 2:
            return self.phrases.comparison(literal.predicate)
        return None

    def adjective(self, atom: Atom) -> str | None:
        """The value that an atom gives an object, if it can stand alone as a word."""
        match atom.terms:
            case (Variable(), Constant(name)) if name.isalpha() and name.islower():
                describes = atom.predicate in (*ADJECTIVES, "shape")
                return name if describes and atom.predicate not in self.phrases.defined else None
        return None

    def noun(self, body: Body, subject: Variable, plural: bool = False, last: bool = False) -> str:
        """With no article. Unless it is the ``last`` of its sentence, a tail is in brackets."""
        words: dict[str, str] = {}
        having, phrases = [], []
        for literal in body.literals:
            if subject not in variables([literal]):
                raise AwkwardError
            value = self.adjective(literal) if isinstance(literal, Atom) else None
            if isinstance(literal, Atom) and value and literal.predicate not in words:
                words[literal.predicate] = value
            elif (phrase := self.verb_phrase(body, literal, subject)).startswith("has ") and (
                isinstance(literal, Atom) and literal.predicate not in self.phrases.defined
            ):
                having.append(phrase.removeprefix("has "))
            else:
                phrases.append(_in_plural(phrase) if plural else phrase)
        head = words.get("shape", "object")
        head += ("es" if head.endswith(("s", "x")) else "s") * plural
        front = " ".join([*(words[name] for name in ADJECTIVES if name in words), head])
        tails = [f"with {listed(having)}"] if having else []
        tails += [f"that {' and '.join(phrases)}"] if phrases else []
        tail = " ".join(tails)
        return f"{front} {tail if last or not phrases else f'({tail})'}".strip()

    def verb_phrase(self, body: Body, literal: Literal, subject: Variable) -> str:
        """What a literal says about one object, whose other objects are all its own."""
        if not isinstance(literal, Not):
            return self._quality(body, literal, subject, negated=False)
        return self.goal_phrase(body.inside(literal), subject, negated=True)

    def goal_phrase(self, goal: Body, subject: Variable, negated: bool) -> str:
        """That the subject meets the goal of a negation, or with ``negated`` that it does not."""
        if [one for one in goal.scope if goal.kinds.get(one) != IMAGE] != [subject, *goal.own]:
            raise AwkwardError
        if len(goal.own) == 1:
            return self.with_partner(goal, subject, goal.own[0], negated)
        if goal.own or len(goal.literals) != 1:
            raise AwkwardError
        return self._quality(goal, goal.literals[0], subject, negated)

    def _quality(self, body: Body, atom: Literal, subject: Variable, negated: bool) -> str:
        if not isinstance(atom, Atom):
            raise AwkwardError
        name = atom.predicate
        terms = [term for term in atom.terms if body.kinds.get(term) != IMAGE]  # type: ignore[arg-type]
        if value := self.adjective(atom):
            return inflect(f"is {indefinite(value) if name == 'shape' else value}", negated)
        if len(terms) == 2 and terms[0] == subject and isinstance(terms[1], Constant):
            self.cited.add(name)
            return inflect(f"has {word(name)} = {terms[1]}", negated)
        if terms != [subject] or name == IN:
            raise AwkwardError
        if (helper := self.unfold(body, atom)) and len(helper.own) == 1:
            own_subject = helper.scope[atom.terms.index(subject)]
            try:
                return self.with_partner(helper, own_subject, helper.own[0], negated)
            except AwkwardError:
                pass
        self.cited.add(name)
        return inflect(self.phrases.quality(name) or f"satisfies {quote(name)}", negated)

    def with_partner(
        self, body: Body, subject: Variable, partner: Variable, negated: bool = False
    ) -> str:
        """How the subject relates to some other object; ``negated``, that it does to none."""
        links = [one for one in body.literals if subject in variables([one])]
        if body.kinds.get(partner) != OBJECT:
            raise AwkwardError
        noun = self.noun(body.only(one for one in body.literals if one not in links), partner)
        verbs, compared = [], []
        for link in links:
            if not isinstance(link, Atom) or link.terms not in (
                (subject, partner),
                (partner, subject),
            ):
                raise AwkwardError
            if comparison := self.comparison(link):
                compared.append(comparison)
            elif verb := self.phrases.relation(link.predicate, link.terms[0] != subject):
                self.cited.add(link.predicate)
                verbs.append(verb)
            else:
                raise AwkwardError
        if not verbs and len(compared) == 1 and (compared[0].same or not negated):
            (same, attribute), compared = compared[0], []
            verbs = [f"has the same {attribute} as" if same else f"has another {attribute} than"]
        if not verbs or (len(verbs) > 1 and negated) or (compared and " with " in noun):
            raise AwkwardError
        if noun == "object" and not compared:
            if verbs == ["is close to"]:
                return f"has {'nothing' if negated else 'something'} close by"
            whom = "any other object" if negated else "another object"
        else:
            whom = f"any {noun}" if negated else indefinite(noun)
        whom += f" of {listed([one.of_partner for one in compared])}" if compared else ""
        return f"{' and '.join(inflect(verb, negated) for verb in verbs)} {whom}"


def _in_plural(phrase: str) -> str:
    if " and " in phrase:
        raise AwkwardError
    if phrase.startswith("does not "):
        return "do" + phrase.removeprefix("does")
    return inflect(phrase, plural=True).replace("as its", "as their")

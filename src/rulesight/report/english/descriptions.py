"""Noun and verb phrases about one object: "red square", "is close to a circle"."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from rulesight.logic.language import OBJECT
from rulesight.logic.syntax import Sign, Variable
from rulesight.report.english.grammar import (
    contracted,
    indefinite,
    inflect,
    listed,
    number,
    plural_of,
)
from rulesight.report.english.measures import other_side
from rulesight.report.english.phrasebook import ADJECTIVES, NOUNS
from rulesight.report.english.statements import (
    Amount,
    Either,
    Extreme,
    Limit,
    Link,
    No,
    Parts,
    Quality,
    Some,
    Statement,
    Tally,
    free,
    is_negative,
    negate,
    nesting,
    parts_of,
    without_no,
)

Names = Mapping[Variable, str]
MOST_NESTED = 3  # relative clauses within one another; past that, names are easier to follow
_BOUNDS = {">=": "at least", "=<": "at most", "=:=": "exactly", "=\\=": "other than"}


class AwkwardError(Exception):
    """There is no plain wording with just one reading."""


class Place(NamedTuple):
    """Where a phrase stands: whose it is, which objects have ``names``, and whether it is the
    ``last`` of its sentence, so that nothing can be mistaken for a part of it. What follows an
    ``inner`` subject might be taken to be about an earlier one."""

    subject: Variable
    names: Names
    plural: bool = False
    last: bool = True
    inner: bool = False


def how_many(sign: Sign, bound: float | None) -> str:
    if bound is None:
        return f"an {sign} number of"
    return f"{_BOUNDS[sign]} {number(bound) if bound else 0}"


def shortened(noun: str, earlier: str) -> str:
    """Says "blue one" after "red object"."""
    for long, short in ((" object", " one"), (" objects", " ones")):
        if (
            noun.endswith(long)
            and earlier.endswith((" object", " objects"))
            and not re.search(" (that|of) ", noun)
        ):
            return noun.removesuffix(long) + short
    return noun


class Describer:
    def __init__(self, kinds: Mapping[Variable, str]) -> None:
        self.kinds = kinds
        self._called: dict[Variable, str] = {}  # each object's noun, with its adjectives

    def noun(self, parts: Parts, place: Place) -> str:
        """With no article. Unless it is the last of its sentence, a clause is in brackets."""
        qualities = in_front(parts, place.subject)
        values = {one.attribute: one.value for one in qualities}
        head = next((values.pop(name) for name in NOUNS if name in values), None) or "object"
        order = [*(name for name in values if name not in ADJECTIVES), *ADJECTIVES]
        adjectives = [str(values[name]) for name in order if name in values]
        rest = [one for one in parts if one not in qualities]
        tails = [one for one in rest if isinstance(one, Quality) and one.tail]
        if any(one.subject != place.subject for one in tails):
            raise AwkwardError
        having = [str(one.tail)[5:] for one in tails if str(one.tail).startswith("with ")]
        words = [*adjectives, plural_of(head) if place.plural else head]
        words += [str(one.tail) for one in tails if not str(one.tail).startswith("with ")]
        words += [f"with {listed(having)}"] if having else []
        if rest := [one for one in rest if one not in tails]:
            said = self.verb_phrases(rest, place._replace(last=True))
            is_open = place.inner and len(rest) > 1
            if is_open and (both := re.fullmatch(r"(is|are) ([^()]*) and \1 ([^()]*)", said)):
                said, is_open = "{} both {} and {}".format(*both.groups()), len(rest) > 2
            words.append(f"that {said}" if place.last and not is_open else f"(that {said})")
        self._called[place.subject] = " ".join([*adjectives, head])
        return " ".join(words)

    def extreme(self, extreme: Extreme, place: Place) -> str:
        noun = self.noun(
            extreme.among, place._replace(plural=False, last=place.last and not extreme.after)
        )
        return " ".join(filter(None, ["the", extreme.before, noun, extreme.after]))

    def the_or_noun(self, parts: Parts, place: Place) -> str:
        """Like ``noun``, but "the largest object" where that is all there is to say."""
        extreme = the_one(parts) if len(parts) == 1 else None
        return self.extreme(extreme, place) if extreme else self.noun(parts, place)

    def verb_phrases(self, parts: Parts, place: Place, joined: str = "and") -> str:
        """Those that are a matter of one noun come first: "is a red square"."""
        phrases = []
        if len(qualities := in_front(parts, place.subject)) > 1 and joined == "and":
            noun = self.noun(qualities, place)
            phrases = [f"are {noun}" if place.plural else f"is {indefinite(noun)}"]
            parts = [one for one in parts if one not in qualities]
        alone = len(parts) + len(phrases) == 1
        for part in parts:
            phrase = self.verb_phrase(part, place._replace(last=place.last and part is parts[-1]))
            phrases.append(phrase if alone or "either " not in phrase else f"({phrase})")
        return contracted(f" {joined} ".join(phrases))

    def verb_phrase(self, part: Statement, place: Place) -> str:
        """What a statement says about one object, whose other objects are its own or named."""
        subject, names, plural = place.subject, place.names, place.plural
        if nesting(part) > MOST_NESTED:
            raise AwkwardError
        if subject not in (mentioned := free(part)) or not {*mentioned} <= {subject, *names}:
            raise AwkwardError
        part, negated = (part.statement, True) if isinstance(part, No) else (part, False)
        match part:
            case Quality(value=str(value)) if plural and part.attribute in NOUNS:
                return inflect(f"is {plural_of(value)}", negated, plural)
            case Quality(limit=Limit() as limit) if negated and (
                beyond := other_side(subject, limit)
            ):
                return inflect(beyond.phrase, plural=plural)
            case Quality():
                return inflect(part.phrase, negated, plural)
            case Extreme() if not plural:
                return inflect(f"is {self.extreme(part, place)}", negated)
            case Link():
                other = part.second if subject == part.first else part.first
                return self._linking(part, names[other], place, negated)
            case Either():
                return contracted(f"either {self.verb_phrases(part.options, place, 'or')}")
            case Some(own=()):
                return f"({self.verb_phrases(part.parts, place._replace(last=True))})"
            case Some(own=(partner,)) if {*part.given} <= {*free(part.parts)}:
                return self._with_partner(partner, part.parts, place, negated)
            case Tally(sign, Amount((partner,), goal), float() | None as bound):
                if {*goal.given} <= {*free(goal.parts)}:
                    return self._with_several(partner, goal.parts, place, sign, bound)
        raise AwkwardError

    def _linking(self, link: Link, whom: str, place: Place, negated: bool = False) -> str:
        if not (words := link.words(place.subject)):
            raise AwkwardError
        if words.startswith("has as ") and " that " not in whom:
            return inflect(f"has {whom}{words.removeprefix('has')}", negated, place.plural)
        verb, is_long = inflect(words, negated, place.plural), re.search(r" that | with |\(", whom)
        return f"{verb}{link.note} {whom}" if is_long else f"{verb} {whom}{link.note}"

    def _with_partner(self, partner: Variable, parts: Parts, place: Place, negated: bool) -> str:
        """How the subject relates to some other object; ``negated``, that it does to none."""
        if negated and len(lacking := [*filter(is_negative, parts)]) == 1:
            try:
                return self._with_every(
                    partner, [p for p in parts if p not in lacking], negate(lacking[0]), place
                )
            except AwkwardError:
                pass
        if found := _by_role(parts, place.subject, partner):
            role, other = found
            denied = isinstance(other, No)
            if isinstance(link := without_no(other), Link):
                return self._linking(link, _its(role, place), place, negated != denied)
        if not negated and not _links(parts, place.subject, partner):
            return self._not_with_some(partner, parts, place)
        link, rest = self._main_link(partner, parts, place)
        if link.likeness and link.likeness.same and negated and not rest and not place.plural:
            only = "one" if self._called.get(place.subject, "object") == "object" else "object"
            return f"is the only {only} of its {link.likeness.attribute}"
        if link.forward == "is close to" and not rest and not link.note:
            return inflect(
                f"has {'nothing' if negated else 'something'} close by", False, place.plural
            )
        if len(rest) == 1 and isinstance(rest[0], Extreme) and rest[0].subject == partner:
            return self._linking(link, self.extreme(rest[0], _of(partner, place)), place, negated)
        if (extreme := the_one(rest)) and not negated and free(rest) == [partner]:
            own = _of(partner, place)._replace(last=True)
            more = self.verb_phrases([one for one in rest if one != extreme], own)
            return self._linking(link, f"{self.extreme(extreme, own)} (which {more})", place)
        noun, is_other = self._partner(partner, rest, place)
        if negated:
            whom = f"any {'other ' * is_other}{noun}"
        else:
            whom = f"another {noun}" if is_other else indefinite(noun)
        whom = re.sub(r"^an object that is (?=an? \w+ of )", "", whom)  # a parent of a parent of
        return self._linking(link, whom, place, negated)

    def _not_with_some(self, partner: Variable, parts: Parts, place: Place) -> str:
        for part in parts:
            if isinstance(part, No) and (links := _links([part.statement], place.subject, partner)):
                noun, is_other = self._partner(partner, [p for p in parts if p != part], place)
                return self._linking(links[0], f"some {'other ' * is_other}{noun}", place, True)
        raise AwkwardError

    def _with_every(self, partner: Variable, given: Parts, needed: Statement, place: Place) -> str:
        """That what is ``needed`` holds for every other object of which the ``given`` does."""
        if links := _links([needed], place.subject, partner):
            if found := _by_role([*given, needed], place.subject, partner):
                said = self._linking(links[0], _its(found[0], place), place)
                return said + " (if it has one)" * found[0].may_lack
            noun, is_other = self._partner(partner, given, place)
            return self._linking(links[0], f"every {'other ' * is_other}{noun}", place)
        link, rest = self._main_link(partner, given, place)
        if rest or place.subject in free(needed):
            raise AwkwardError
        if link.role and (link.first == place.subject or link.symmetric):
            noun, _ = self._partner(partner, parts_of(needed), place)
            said = f"has {indefinite(noun)} as its {link.role}{' (if any)' * link.may_lack}"
            if " that " in noun:
                raise AwkwardError
            return inflect(said, plural=place.plural)
        noun, _ = self._partner(partner, parts_of(needed), place, plural=True)
        return self._linking(link, f"only {noun}", place)

    def _with_several(
        self, partner: Variable, parts: Parts, place: Place, sign: Sign, bound: float | None
    ) -> str:
        link, rest = self._main_link(partner, parts, place)
        noun, is_other = self._partner(partner, rest, place, plural=bound != 1)
        amount = f"{number(bound)} or more" if sign == ">=" and bound else how_many(sign, bound)
        whom = "others" if noun == "objects" else f"{'other ' * is_other}{noun}"
        return self._linking(link, f"{amount} {whom}", place)

    def _main_link(self, partner: Variable, parts: Parts, place: Place) -> tuple[Link, Parts]:
        """The link that gives the verb, and the other parts."""
        links = [one for one in _links(parts, place.subject, partner) if one.words(place.subject)]
        if not links:
            raise AwkwardError
        link = min(links, key=lambda one: (one.likeness is not None, one.order is not None))
        return link, [one for one in parts if one != link]

    def _partner(
        self, partner: Variable, parts: Parts, place: Place, plural: bool = False
    ) -> tuple[str, bool]:
        """Its noun, and whether the subject might be taken for such an object."""
        if self.kinds[partner] != OBJECT:
            raise AwkwardError
        subject = place.subject
        alike = [one for one in _links(parts, subject, partner) if one.likeness]
        rest = [one for one in parts if one not in alike]
        own = _of(partner, place)._replace(plural=plural)
        for part in rest:
            if subject in free(part) and subject not in place.names:
                # "It" has one meaning only right beside its noun.
                if not isinstance(without_no(part), Link):
                    raise AwkwardError
                own = own._replace(names={**own.names, subject: "them" if place.plural else "it"})
        noun, earlier = self.noun(rest, own), self._called.get(subject, "")
        front = self._called[partner]
        if alike:
            shared = listed([
                f"{('their own' if place.plural else 'its own') if same else 'another'} {attribute}"
                for same, attribute in (one.likeness for one in alike if one.likeness)
            ])  # fmt: skip
            front = self.noun(in_front(rest, partner), own)
            return f"{front} of {shared}{noun.removeprefix(front)}", False
        if degree := re.fullmatch(r"([\w ]+) that (?:is|are) (\w+er) than (?:it|them)", noun):
            return shortened(f"{degree[2]} {degree[1]}", earlier), False  # a smaller one
        chained = r"\(?that (?:is|are) joined by a chain of ([^()]*) to it\)?$"
        noun = re.sub(chained, r"in its cluster of \1", noun) if len(rest) == 1 else noun
        related = any(subject in free(part) for part in rest)
        is_other = not related and (front == earlier or (front == "object" and not rest))
        return noun if is_other else shortened(noun, earlier), is_other


def in_front(parts: Parts, subject: Variable) -> list[Quality]:
    """The qualities that make the noun and its adjectives, one for each attribute."""
    found: dict[str | None, Quality] = {}
    for one in parts:
        if isinstance(one, Quality) and one.value and one.subject == subject:
            found.setdefault("noun" if one.attribute in NOUNS else one.attribute, one)
    return [*found.values()]


def the_one(parts: Parts) -> Extreme | None:
    """An extreme that picks out one object of the scene, not one of each colour."""
    extremes = (one for one in parts if isinstance(one, Extreme))
    return next((one for one in extremes if not one.after.startswith("of its")), None)


def _of(partner: Variable, place: Place) -> Place:
    return Place(partner, place.names, last=place.last, inner=True)


def _links(parts: Parts, subject: Variable, partner: Variable) -> list[Link]:
    return [p for p in parts if isinstance(p, Link) and {p.first, p.second} == {subject, partner}]


def _by_role(parts: Parts, subject: Variable, partner: Variable) -> tuple[Link, Statement] | None:
    """If the partner has a role for the subject, and just one more thing is said of the two."""
    for link in _links(parts, subject, partner) if len(parts) == 2 else ():
        other = parts[parts[0] == link]
        if (
            link.role
            and (link.first == subject or link.symmetric)
            and {*free(other)} == {subject, partner}
        ):
            return link, other
    return None


def _its(link: Link, place: Place) -> str:
    return f"{'their' if place.plural else 'its'} {link.role}"

"""Whole sentences that need no names for their objects. Each raises where it does not fit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, permutations

from rulesight.logic.syntax import Variable
from rulesight.report.english.descriptions import (
    AwkwardError,
    Describer,
    Names,
    Place,
    in_front,
    shortened,
    the_one,
)
from rulesight.report.english.grammar import all_of, indefinite, is_plural, listed, number
from rulesight.report.english.groups import about_groups
from rulesight.report.english.measures import noun_of
from rulesight.report.english.mutual import is_mutual, of_pair, of_sets
from rulesight.report.english.statements import (
    Extreme,
    Link,
    No,
    Parts,
    Plain,
    Quality,
    Some,
    Statement,
    either,
    free,
    is_negative,
    negate,
    parts_of,
    pattern,
    without_no,
)
from rulesight.valuation import geometry

_DIRECTIONS: dict[object, str] = {
    geometry.x: "from left to right",
    geometry.y: "from top to bottom",
}
_IN_TURN = ("one", "another", "a third", "a fourth")


class Phrasings(Describer):
    def naturally(self, some: Some, names: Names, absent: bool) -> str | None:
        """That there are such objects, or with ``absent`` that there are none."""
        if not {*some.given} <= {*free(some.parts)}:
            return None
        with suppress(AwkwardError):
            return about_groups(some, absent)
        special = (self._alike, self._sorted, self._cycle, self._arranged, self._star)
        for phrasing in (*special, self._unrelated):
            with suppress(AwkwardError):
                return phrasing(some, names, absent)
        for subject, parts in _subjects(some):
            with suppress(AwkwardError):
                return (self._none if absent else self._one)(parts, Place(subject, names))
        return None

    def _one(self, parts: Parts, place: Place) -> str:
        if (extreme := the_one(parts)) and len(parts) > 1:
            subject = self.extreme(extreme, place._replace(last=False))
            return f"{subject} {self.verb_phrases([p for p in parts if p != extreme], place)}"
        front = in_front(parts, place.subject)
        rest = [one for one in parts if one not in front]
        having = all(isinstance(one, Quality) and one.phrase.startswith("has ") for one in rest)
        if having or (front and any(map(is_negative, rest))):
            return f"there is {indefinite(self.noun(parts, place))}"
        subject, said = self._subject_and_rest(parts, place)
        if subject == "object" or any(isinstance(one, Extreme) for one in rest):
            return f"some {subject} {said}"
        return f"{indefinite(subject)} {said}"

    def _none(self, parts: Parts, place: Place) -> str:
        if (extreme := the_one(parts)) and len(parts) > 1:
            subject = self.extreme(extreme, place._replace(last=False))
            needed = parts_of(either(negate(one) for one in parts if one != extreme))
            unsure = " (if there is one)" * bool(extreme.among)
            return f"{subject}{unsure} {self.verb_phrases(needed, place)}"
        if lacking := [*filter(is_negative, parts)] or [*filter(_has_exception, parts)][:1]:
            with suppress(AwkwardError):
                noun = self.noun([p for p in parts if p not in lacking], place._replace(last=False))
                said = self.verb_phrases(parts_of(either(map(negate, lacking))), place)
                if not said.startswith(("is not ", "does not ")):  # "every ... not" reads two ways
                    return f"every {noun} {said}"
        if len(in_front(parts, place.subject)) == len(parts):
            return f"there is no {self.noun(parts, place)}"
        return "no {} {}".format(*self._subject_and_rest(parts, place))

    def _subject_and_rest(self, parts: Parts, place: Place) -> tuple[str, str]:
        """The noun takes all that it can without a clause, so long as something is left to say."""
        simple = [*in_front(parts, place.subject)]
        tails = [one for one in parts if isinstance(one, Quality) and one.tail]
        simple += tails if len(simple) + len(tails) < len(parts) else tails[:-1]
        noun = self.noun(simple, place._replace(last=False))
        return noun, self.verb_phrases([one for one in parts if one not in simple], place)

    def _sorted(self, some: Some, names: Names, absent: bool) -> str:
        """No two objects are in one order by position and in another by some quantity."""
        for along, other in permutations(some.parts) if absent and len(some.parts) == 2 else ():
            link = without_no(other)
            if not (
                isinstance(along, Link) and along.order and isinstance(link, Link) and link.order
            ):
                continue
            direction = _DIRECTIONS.get(along.order.formula)
            if (
                direction
                and link.order.formula not in _DIRECTIONS
                and {*free(along)} == {*free(link)} == {*some.own}
            ):
                noun = noun_of(link.order)
                change = "increases" if link.first == along.first else "decreases"
                often = "always" if isinstance(other, No) else "never"
                return f"the {'number of ' * is_plural(noun)}{noun} {often} {change} {direction}"
        raise AwkwardError

    def _star(self, some: Some, names: Names, absent: bool) -> str:
        """One object has several partners, which their nouns alone do not tell apart."""
        for hub in (*some.given, *some.own):
            partners = [one for one in some.own if one != hub]
            pairs = [*combinations(partners, 2)]
            told_apart = all(_exclusive(some.parts, *pair) for pair in pairs)
            if told_apart or len(partners) > len(_IN_TURN):
                continue
            if any({*pair} <= {*free(part)} for pair in pairs for part in some.parts):
                continue
            branches = [[p for p in some.parts if one in free(p)] for one in partners]
            own = [p for p in some.parts if not {*free(p)} & {*partners}]
            with suppress(AwkwardError):
                place = Place(hub, names, last=False)
                noun = self.noun(own, place)
                if hub in names and (absent or own):
                    raise AwkwardError
                some_noun = "some object" if noun == "object" else indefinite(noun)
                subject = names.get(hub) or (f"no {noun}" if absent else some_noun)
                return f"{subject} {self._with_each(partners, branches, place)}"
        raise AwkwardError

    def _with_each(
        self, partners: Sequence[Variable], branches: list[list[Statement]], place: Place
    ) -> str:
        shapes = {
            pattern(Some((), (*own,)), one) for one, own in zip(partners, branches, strict=True)
        }
        if len(shapes) == 1:
            return self._with_several(partners[0], branches[0], place, ">=", len(partners))
        phrases = []
        for partner, parts, which in zip(partners, branches, _IN_TURN, strict=False):
            link, rest = self._main_link(partner, parts, place)
            whom = f"{which} object" if which == "one" or rest else which
            if rest:
                whom += f" (which {self.verb_phrases(rest, Place(partner, place.names))})"
            phrases.append(self._linking(link, whom, place))
        return listed(phrases)

    def _cycle(self, some: Some, names: Names, absent: bool) -> str:
        """A chain leads from one object to another, and a step or a chain leads back."""
        match some.parts:
            case (Link() as there, Link() as back) if there.joining or back.joining:
                opposed = (there.first, there.second) == (back.second, back.first)
                same = there.steps == back.steps and not there.symmetric
                if opposed and same and {*free(there)} == {*some.own}:
                    return f"there is {'no' if absent else 'a'} cycle of {there.steps}"
        raise AwkwardError

    def _alike(self, some: Some, names: Names, absent: bool) -> str:
        """Objects of one kind, of which nothing is said but how they stand to each other."""
        mutual = [one for one in some.parts if is_mutual(one) and {*free(one)} <= {*some.own}]
        nouns = self._nouns(some, mutual, names, plural=True)
        if not mutual or len({*nouns}) > 1 or nouns[0].startswith("the "):
            raise AwkwardError
        said = of_pair(nouns[0], mutual, absent) if len(nouns) == 2 else None
        if said := said or of_sets(nouns[0], some.own, mutual, absent):
            return said
        raise AwkwardError

    def _arranged(self, some: Some, names: Names, absent: bool) -> str:
        """One statement joins all the objects, and their nouns can stand in it."""
        joining = [one for one in some.parts if len({*free(one)} & {*some.own}) > 1]
        if len(joining) != 1 or {*free(joining)} != {*some.own}:
            raise AwkwardError
        nouns = dict(zip(some.own, self._nouns(some, joining, names), strict=True))
        match joining[0]:
            case Link(start, end, joining=str(opening)):
                opening = f"no{opening.removeprefix('a')}" if absent else opening
                one, other = nouns[start], nouns[end]
                other = f"another {other}" if one == other else _with_article(shortened(other, one))
                return f"{opening} {_with_article(one)} to {other}"
            case Plain(pieces, arrangement=True):
                order = free(joining)
                first, *rest = (nouns[one] for one in order)
                plural = self._nouns(some, joining, names, plural=True)[some.own.index(order[-1])]
                if pieces[-1] == " are on one line" and {*rest} == {first}:
                    return f"{'no ' * absent}{number(len(nouns))} {plural} are on one line"
                if pieces[1] == " is" and not (absent and first.startswith("the ")):
                    ends = listed([*map(_with_article, rest)])
                    if rest[0] == rest[1]:
                        others = "other " * (first == rest[0]) + plural
                        ends = f"two {'others' if plural == 'objects' else others}"
                    return f"{f'no {first}' if absent else _with_article(first)} is between {ends}"
        raise AwkwardError

    def _unrelated(self, some: Some, names: Names, absent: bool) -> str:
        if len(some.own) < 2:
            raise AwkwardError
        nouns, count = self._nouns(some, (), names), len(some.own)
        if len({*nouns}) == 1:
            plural = self._nouns(some, (), names, plural=True)[0]
            return f"there are {'fewer than' if absent else 'at least'} {number(count)} {plural}"
        each_own = [
            ([p for p in some.parts if one in free(p)], Place(one, names)) for one in some.own
        ]
        if not absent and all(_exclusive(some.parts, *pair) for pair in combinations(some.own, 2)):
            return all_of([self._one(*own) for own in each_own])
        if count == 2 and all(parts for parts, _ in each_own):
            one, other = (self.verb_phrases(*own) for own in each_own)
            if absent:
                return f"whenever one object {one}, no other {other}"
            return all_of([f"one object {one}", f"another {other}"])
        each = listed([*map(_with_article, nouns)])
        if any(" and " in noun for noun in nouns):
            each = all_of([*map(_with_article, nouns)])
        return f"there are {'no ' * absent}{number(count)} different objects ({each})"

    def _nouns(self, some: Some, joining: Parts, names: Names, plural: bool = False) -> list[str]:
        """One for each object, if all that is said besides ``joining`` is about single ones."""
        rest = [one for one in some.parts if one not in joining]
        if any(len({*free(one)} & {*some.own}) != 1 for one in rest):
            raise AwkwardError
        return [
            self.the_or_noun(
                [p for p in rest if one in free(p)], Place(one, names, plural, last=False)
            )
            for one in some.own
        ]


def _with_article(noun: str) -> str:
    return noun if noun.startswith("the ") else indefinite(noun)


def _has_exception(part: Statement) -> bool:
    """Whether its denial is about every partner."""
    return isinstance(part, Some) and sum(map(is_negative, part.parts)) == 1


def _exclusive(parts: Parts, one: Variable, other: Variable) -> bool:
    """Whether their nouns alone show that two objects are not the same."""
    pairs = ((a, b) for a in in_front(parts, one) for b in in_front(parts, other))
    return any(a.attribute == b.attribute and a.value != b.value for a, b in pairs)


def _subjects(some: Some) -> Iterator[tuple[Variable, Parts]]:
    """Each object that all the others can be described by way of, with what is said of it."""
    for pair in combinations(some.own, 2):
        linked = any({*pair} <= {*free(part)} for part in some.parts)
        if not linked and not _exclusive(some.parts, *pair):
            return
    extremes = [one.subject for one in some.parts if isinstance(one, Extreme)]
    owners = [one.first for one in some.parts if isinstance(one, Link) and one.role]
    for subject in dict.fromkeys([*extremes, *owners, *some.own]):
        if subject in some.own:
            others = [one for one in some.own if one != subject]
            with suppress(AwkwardError):
                yield subject, _nested(subject, others, some.parts)


def _nested(subject: Variable, others: Sequence[Variable], parts: Parts) -> Parts:
    """The parts, with those about each partner of the subject in a statement of their own."""
    nested = [one for one in parts if not {*free(one)} & {*others}]
    while others:
        branch = {others[0]}
        for _ in others:
            branch |= {
                v for one in parts if branch & {*free(one)} for v in free(one) if v in others
            }
        own = [one for one in parts if branch & {*free(one)}]
        partners = {v for one in own if subject in free(one) for v in free(one) if v in branch}
        if len(partners) != 1:
            raise AwkwardError
        (partner,) = partners
        inner = _nested(partner, [one for one in others if one in branch - partners], own)
        nested.append(Some((partner,), tuple(inner)))
        others = [one for one in others if one not in branch]
    return nested

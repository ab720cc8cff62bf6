"""Any statement as a sentence: as a person would say it, or else with its objects named."""

import itertools
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from string import ascii_uppercase

from rulesight.logic.language import IMAGE, OBJECT
from rulesight.logic.syntax import Variable
from rulesight.report.english.descriptions import (
    AwkwardError,
    Names,
    Place,
    how_many,
    shortened,
)
from rulesight.report.english.grammar import all_of, enclosed, listed, number, plural_of
from rulesight.report.english.groups import groups_of_a_kind, groups_or_strays
from rulesight.report.english.idioms import steps_of
from rulesight.report.english.mutual import to_each_other
from rulesight.report.english.phrasings import Phrasings
from rulesight.report.english.statements import (
    Amount,
    Either,
    Extreme,
    Link,
    No,
    Parts,
    Plain,
    Quality,
    Some,
    Statement,
    Tally,
    either,
    free,
    is_negative,
    negate,
    parts_of,
    pattern,
    some,
    without_no,
)

_LETTERS = ascii_uppercase[: ascii_uppercase.index("V")]
_COMPARED = {
    ">": "there are more {} than {}",
    ">=": "there are at least as many {} as {}",
    "=:=": "there are as many {} as {}",
    "=\\=": "the number of {} differs from the number of {}",
}
_SHARES = {">": "most", ">=": "at least half of the", "=:=": "exactly half of the"}
_SMALL_SHARES = {
    ">": "fewer than half of the",
    ">=": "at most half of the",
    "=:=": "exactly half of the",
}


class Speaker(Phrasings):
    def say(self, statement: Statement, names: Names) -> str:
        """``names`` has each variable that the statement mentions and does not bind."""
        names = self.named(names, free(statement))  # the image is bound nowhere
        if isinstance(statement, Some) and not statement.own:
            return self._all(statement.parts, names)
        if isinstance(statement, Link) and statement.joining:
            return f"{statement.joining} {names[statement.first]} to {names[statement.second]}"
        if both := _of_both(statement, names):
            return both
        inner = without_no(statement)
        subjects = free(statement)
        if not isinstance(inner, Link):
            subjects.sort(key=[*names].index)
        for subject in subjects:
            with suppress(AwkwardError):
                return f"{names[subject]} {self.verb_phrase(statement, Place(subject, names))}"
        negated = isinstance(statement, No)
        match inner:
            case Plain():
                pieces = inner.denied if negated else inner.affirmed
                return "".join(one if isinstance(one, str) else names[one] for one in pieces)
            case Either():
                return self._either(inner.options, names)
            case Tally():
                return self._tally(inner, names)
            case Some() if inner.own:
                return self._exists(inner, names, negated)
            case Extreme():
                spelled = some((), inner.spelled)
                return self.say(negate(spelled) if negated else spelled, names)
        return "no scene will do"

    def named(self, names: Names, new: Iterable[Variable]) -> dict[Variable, str]:
        named = dict(names)
        for variable in new:
            letters = itertools.chain(_LETTERS, (f"O{i}" for i in itertools.count(1)))
            values = (f"V{i}" for i in itertools.count(1))
            supply = letters if self.kinds[variable] == OBJECT else values
            unused = (name for name in supply if name not in named.values())
            named.setdefault(variable, "X" if self.kinds[variable] == IMAGE else next(unused))
        return named

    def _all(self, parts: Parts, names: Names) -> str:
        """With the qualities of each object, and the likenesses of each pair, put together."""
        groups: dict[object, list[Statement]] = {}
        for part in parts:
            key: object = part
            if isinstance(part, Quality) and part.value:
                key = part.subject
            elif isinstance(part, Link) and part.likeness:
                key = frozenset(free(part))
            groups.setdefault(key, []).append(part)
        said = []
        for key, own in groups.items():
            if isinstance(key, Variable):
                said.append(f"{names[key]} {self.verb_phrases(own, Place(key, names))}")
            elif isinstance(key, frozenset):
                said.append(f"{listed([names[v] for v in names if v in key])} {to_each_other(own)}")
            else:
                said.append(self.say(own[0], names))
        return all_of(said)

    def _either(self, options: Parts, names: Names) -> str:
        """Says "if there is an A, then B" for "there is no A, or B"."""
        absent = [one for one in options if isinstance(one, No) and not _is_universal(one)]
        if not absent:
            return f"either {all_of([self.say(one, names) for one in options], 'or')}"
        given = absent if len(absent) < len(options) else absent[:-1]
        needed = either(one for one in options if one not in given)
        return self._if(some((), map(negate, given)), needed, names)

    def _if(self, given: Statement, needed: Statement, names: Names) -> str:
        condition = self.say(given, names)
        if any(mark in condition for mark in (";", ", then ", "for ")):
            condition = f"({condition})"
        return f"if {condition}, then {enclosed(self.say(needed, names))}"

    def _exists(self, statement: Some, names: Names, absent: bool) -> str:
        own = statement.own
        about = tuple(one for one in statement.parts if {*free(one)} & {*own})
        if len(about) < len(statement.parts):
            apart = [one for one in statement.parts if one not in about]
            split = some((), [Some(own, about, statement.given), *apart])
            return self.say(negate(split) if absent else split, names)
        only_objects = all(self.kinds[one] == OBJECT for one in own)
        if only_objects and (said := self.naturally(statement, names, absent)):
            return said
        names = self.named(names, own)
        if absent and (lacking := [*filter(is_negative, about)]):
            given = [one for one in about if one not in lacking]
            needed = either(map(negate, lacking))
            claim = self._if(some((), given), needed, names) if given else self.say(needed, names)
            return f"for {self._introduce(statement, names, 'every', 'all', 'every')}, {claim}"
        count = number(sum(self.kinds[one] == OBJECT for one in own))
        words = ("no", f"no {count}", "no") if absent else ("an", count, "some")
        which = self._introduce(statement, names, *words).replace(" and no V", " and V")
        opening = f"there {'are' if 'different objects' in which else 'is'} {which}"
        return f"{opening} such that {self._all(about, names)}" if about else opening

    def _introduce(self, statement: Some, names: Names, one: str, several: str, values: str) -> str:
        """A statement's own variables, after the words for one object, several, and values."""
        objects = [names[own] for own in statement.own if self.kinds[own] == OBJECT]
        others = [names[own] for own in statement.own if self.kinds[own] != OBJECT]
        which = f"{several} different objects" if len(objects) > 1 else f"{one} object"
        said = [f"{which} {listed(objects)}{_other_than(statement.given, names)}"] * bool(objects)
        return " and ".join(said + [f"{values} {listed(others)}"] * bool(others))

    def _tally(self, tally: Tally, names: Names) -> str:
        sign, left, right = tally.sign, tally.left, tally.right
        if isinstance(right, Amount):
            with suppress(AwkwardError):
                return self._share(tally, right, names)
            one, other = self._counted(left, names), self._counted(right, names)
            if " than " in one or " as " in one:
                one = self._counted(left, names, last=False)
            return _COMPARED[sign].format(one, shortened(other, one))
        verb = "is" if right in (1, None) else "are"
        amount = how_many(sign, right).replace("other than", "not exactly")
        return f"there {verb} {amount} {self._counted(left, names, right != 1)}"

    def _share(self, tally: Tally, right: Amount, names: Names) -> str:
        """Those that have a quality are compared with those that lack it."""
        if any(
            len(one.counted) > 1 or self.kinds[one.counted[0]] != OBJECT or one.goal.given
            for one in (tally.left, right)
        ):
            raise AwkwardError
        for own, other, shares in (
            (tally.left, right, _SHARES),
            (right, tally.left, _SMALL_SHARES),
        ):
            (subject,), parts = own.counted, own.goal.parts
            others = {pattern(one, *other.counted) for one in other.goal.parts}
            for part in parts:
                common = [one for one in parts if one != part]
                lacking = {pattern(one, subject) for one in (*common, *parts_of(negate(part)))}
                if lacking == others and not is_negative(part) and tally.sign in shares:
                    place = Place(subject, names, plural=True)
                    noun = self.noun(common, place._replace(last=False))
                    return f"{shares[tally.sign]} {noun} {self.verb_phrase(part, place)}"
        raise AwkwardError

    def _counted(self, amount: Amount, names: Names, plural: bool = True, last: bool = True) -> str:
        """The noun for what is counted."""
        goal, first = amount.goal, amount.counted[0]
        is_object = self.kinds[first] == OBJECT
        with suppress(AwkwardError):
            if not {*goal.given} <= {*free(goal.parts)}:
                raise AwkwardError
            if len(amount.counted) > 1:
                return _groups(amount, plural)
            if is_object:
                groups = groups_of_a_kind(goal.parts, plural)
                return groups or self.noun(goal.parts, Place(first, names, plural, last))
            return self._values(first, goal.parts, Place(first, names, plural, last))
        inner, ending = self.named(names, amount.counted), "s" * plural
        condition = f"({self.say(some((), goal.parts), inner)})"
        which = listed([inner[one] for one in amount.counted])
        which += _other_than(goal.given if is_object else (), names)
        if len(amount.counted) > 1:
            return f"group{ending} when objects {which} are put together if {condition}"
        return f"{'object' if is_object else 'value'}{ending} {which} such that {condition}"

    def _values(self, value: Variable, parts: Parts, place: Place) -> str:
        """Says "different colours", or "different colours among the squares"."""
        match parts:
            case (Some(own=(owner,), parts=inner, given=()),):
                for part in inner:
                    if isinstance(part, Plain) and part.attribute and free(part) == [owner, value]:
                        rest = [one for one in inner if one != part]
                        noun = self.noun(rest, place._replace(subject=owner, plural=True))
                        among = f" among the {noun}" * bool(rest)
                        return _different(part.attribute, place.plural) + among
        raise AwkwardError


def _of_both(statement: Statement, names: Names) -> str | None:
    """Some object stands in the same relation to two that have names."""
    match statement:
        case Some((own,), (Link() as one, Link() as other)) if own == one.first == other.first:
            ends = one.second, other.second
            if replace(one, second=other.second) == other and {*statement.given} <= {*ends}:
                both = f"both {names[ends[0]]} and {names[ends[1]]}"
                return f"some object {one.forward} {both}{one.note}"
    return None


def _different(attribute: str, plural: bool) -> str:
    return f"different {plural_of(attribute)}" if plural else attribute


def _groups(amount: Amount, plural: bool) -> str:
    links = [one for one in amount.goal.parts if isinstance(one, Link)]
    if not links or len(links) < len(amount.goal.parts) or free(amount):
        raise AwkwardError
    if len(links) == 1 and links[0].group:
        return groups_or_strays(links[0].group, plural)
    alike = [one.likeness.attribute for one in links if one.likeness and one.likeness.same]
    if len(alike) == len(links) == 1:
        return _different(alike[0], plural)
    if len(alike) == len(links):
        return f"{_different('combination', plural)} of {listed(alike)}"
    if steps := steps_of(links, links[0].first):
        joined = "joined by" if steps.endswith("links") else "of"
        return f"cluster{'s' * plural} {joined} {steps}"
    raise AwkwardError


def _is_universal(statement: No) -> bool:
    inner = statement.statement
    return isinstance(inner, Some) and any(map(is_negative, inner.parts))


def _other_than(given: Sequence[Variable], names: Names) -> str:
    return f" (other than {listed([names[one] for one in given])})" if given else ""

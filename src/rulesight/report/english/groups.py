"""Says of a group what a clause says of its members: "every cluster holds a red triangle"."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from rulesight.logic.syntax import Variable
from rulesight.report.english.descriptions import AwkwardError, Describer, Place, how_many
from rulesight.report.english.grammar import contracted, indefinite, inflect, plural_of
from rulesight.report.english.statements import (
    Amount,
    Idiom,
    Link,
    No,
    OfGroup,
    Parts,
    Quality,
    Some,
    Statement,
    Tally,
    free,
    is_negative,
    negate,
    parts_of,
    pattern,
    some,
    without_no,
)

Kinds = Mapping[Variable, str]
_PATHS = ("line", "curve", "outline")  # objects are "on" these, and some are on none


def holding(options: Parts, kinds: Kinds) -> Quality | None:
    """For two alternatives: an object is of some kind, or another of its group is."""
    match options:
        case [own, Some(own=(other,), parts=parts)] if len(free(options)) == 1:
            (subject,) = free(options)
            for group, rest in _sharing(parts, subject, other, by_likeness=True):
                if _patterns(rest, other) == _patterns(parts_of(own), subject):
                    with suppress(AwkwardError):
                        noun = Describer(kinds).the_or_noun(rest, Place(other, {}, last=False))
                        noun = noun if noun.startswith("the ") else indefinite(noun)
                        return _of_group(subject, group, f"holds {noun}")
    return None


def idioms(parts: Parts, kinds: Kinds) -> Iterator[Idiom]:
    """Those of a conjunction."""
    for part in parts:
        match part, free(part):
            case No(Some(own=(other,), parts=inner)), [subject]:
                yield from _agreeing(part, subject, other, inner)
                yield from _leading(part, subject, other, inner, parts)
                yield from _largest(part, subject, other, inner)
                yield from _in_every(part, subject, other, inner)
                with suppress(AwkwardError):
                    yield from _holding_only(part, subject, other, inner, parts, kinds)
            case Tally(sign, Amount((other,), goal), float() | None as others), [subject]:
                for group, rest in _sharing(goal.parts, subject, other):
                    if others is None:  # with the object itself, odd is even
                        sign = "odd" if sign == "even" else "even"
                    amount = how_many(sign, None if others is None else others + 1)
                    if not rest:
                        yield [part], _of_group(subject, group, f"has {amount} members")


def about_groups(statement: Some, absent: bool) -> str:
    """A sentence whose subject is a group, if nothing else is said of the one object."""
    facts = _facts_of_one_group(statement.parts)
    if len(statement.own) > 1 or not facts:
        raise AwkwardError
    noun, phrases, lacking = facts[0].noun, [], []
    is_member = noun not in _PATHS
    for part, fact in zip(statement.parts, facts, strict=True):
        if fact.leads or (fact.membership and isinstance(part, No)):
            raise AwkwardError
        is_member |= fact.membership
        if fact.phrase and absent and isinstance(part, No):
            lacking.append(fact.phrase)
        elif fact.phrase:
            phrases.append(inflect(fact.phrase, isinstance(part, No)))
    if all(one.membership for one in facts):
        raise AwkwardError
    subject, given = noun if is_member else groups_or_strays(noun), " and ".join(phrases)
    if lacking:
        needed = f"{'either ' * (len(lacking) > 1)}{' or '.join(lacking)}"
        return f"every {subject} {f'that {given} ' * bool(given)}{needed}"
    return f"{'no' if absent else 'some'} {subject} {contracted(given)}"


def groups_of_a_kind(parts: Parts, plural: bool) -> str | None:
    """Counting the first members of some groups counts those groups."""
    facts = _facts_of_one_group(parts)
    if not facts:
        return None
    signed = [(fact, isinstance(part, No)) for fact, part in zip(facts, parts, strict=True)]
    leads = any(fact.leads and not negated for fact, negated in signed)
    if not leads or any(fact.membership for fact in facts):
        return None
    phrases = [inflect(fact.phrase, negated, plural) for fact, negated in signed if fact.phrase]
    noun = groups_or_strays(facts[0].noun, plural)
    return f"{noun} that {' and '.join(phrases)}" if phrases else noun


def groups_or_strays(noun: str, plural: bool = False) -> str:
    """An object that is in no group counts as a group of one."""
    said = plural_of(noun) if plural else noun
    return said + (" and stray objects" if plural else " or stray object") * (noun in _PATHS)


def _facts_of_one_group(parts: Parts) -> list[OfGroup]:
    """What each part says of a group; empty unless all speak of the same sort of group."""
    said = [without_no(part) for part in parts]
    facts = [one.group for one in said if isinstance(one, Quality) and one.group]
    return facts if len(facts) == len(said) and len({one.noun for one in facts}) == 1 else []


def _of_group(subject: Variable, noun: str, phrase: str) -> Quality:
    said = f"is {'on' if noun in _PATHS else 'in'} {indefinite(noun)} that {phrase}"
    return Quality(subject, said, group=OfGroup(noun, phrase))


def _sharing(
    parts: Parts, one: Variable, other: Variable, by_likeness: bool = False
) -> Iterator[tuple[str, Parts]]:
    """What the group is called that a part puts the two objects in, and the other parts."""
    for part in parts:
        if isinstance(part, Link) and {part.first, part.second} == {one, other}:
            rest = [own for own in parts if own != part]
            if part.group:
                yield part.group, rest
            elif by_likeness and part.likeness and part.likeness.same:
                yield f"set of one {part.likeness.attribute}", rest


def _patterns(parts: Sequence[Statement], subject: Variable) -> set[object]:
    return {pattern(one, subject) for one in parts}


def _holding_only(
    part: Statement, subject: Variable, other: Variable, inner: Parts, around: Parts, kinds: Kinds
) -> Iterator[Idiom]:
    """An object is of some kind, and no other of its group fails to be."""
    known = {pattern(one, subject): one for one in around if free(one) == [subject]}
    for group, rest in _sharing(inner, subject, other, by_likeness=True):
        kind = parts_of(negate(some((), rest))) if free(rest) == [other] else ()
        if kind and _patterns(kind, other) <= known.keys():
            noun = Describer(kinds).noun(kind, Place(other, {}, plural=True, last=False))
            own = [known[one] for one in _patterns(kind, other)]
            yield [part, *own], _of_group(subject, group, f"holds only {noun}")


def _agreeing(part: Statement, subject: Variable, other: Variable, inner: Parts) -> Iterator[Idiom]:
    """No other of its group differs from the object."""
    for group, rest in _sharing(inner, subject, other):
        if len(rest) == 1 and is_negative(rest[0]) and isinstance(same := negate(rest[0]), Link):
            if same.likeness:
                yield [part], _of_group(subject, group, f"is all of one {same.likeness.attribute}")
            elif same.group:
                yield [part], _of_group(subject, group, f"lies in one {same.group}")


def _leading(
    part: Statement, subject: Variable, other: Variable, inner: Parts, around: Parts
) -> Iterator[Idiom]:
    """No other of its group comes before it in one order, or ties there and does so in another."""
    for group, rest in _sharing(inner, subject, other):
        if len(rest) == 1 and isinstance(before := rest[0], Link) and before.order:
            after = pattern(before, other, subject)
            for second in around:
                if _breaks_ties(second, subject, group, before, after):
                    fact = OfGroup(group, "", leads=True)
                    phrase = f"is the first member of its {group}"
                    yield [part, second], Quality(subject, phrase, group=fact)


def _breaks_ties(part: Statement, subject: Variable, group: str, by: Link, after: object) -> bool:
    """No other of its group that is not ``after`` it comes first in another order than ``by``."""
    match part:
        case No(Some(own=(rival,), parts=inner)):
            for noun, rest in _sharing(inner, subject, rival):
                match sorted(rest, key=lambda one: isinstance(one, No)):
                    case [Link(order=order), No(level)] if order and order != by.order:
                        return noun == group and pattern(level, subject, rival) == after
    return False


def _largest(part: Statement, subject: Variable, other: Variable, inner: Parts) -> Iterator[Idiom]:
    match inner:
        case [Tally(">", Amount((theirs,), goal), Amount((ours,), own))]:
            for group, rest in _sharing(goal.parts, other, theirs):
                if [(group, rest)] == [*_sharing(own.parts, subject, ours)] and not rest:
                    yield [part], _of_group(subject, group, "has as many members as the largest")


def _in_every(part: Statement, subject: Variable, other: Variable, inner: Parts) -> Iterator[Idiom]:
    """No object is outside its group, unlike it, and without a fellow member that is like it."""
    match inner:
        case [No(Link(group=str(group)) as apart), Link() as unlike, No(Some((third,), fellow))]:
            alike = negate(unlike)
            if {*free(apart)} == {*free(unlike)} == {subject, other} and isinstance(alike, Link):
                for noun, rest in _sharing(fellow, other, third):
                    same = [pattern(one, subject, third) for one in rest]
                    fits = noun == group and same == [pattern(alike, subject, other)]
                    if fits and alike.likeness and alike.likeness.same:
                        trait, every = indefinite(alike.likeness.attribute), groups_or_strays(group)
                        yield [part], Quality(subject, f"has {trait} that every {every} holds")

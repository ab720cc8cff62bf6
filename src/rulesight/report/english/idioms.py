"""Recognises, by their structure, the things that people have a word for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from rulesight.logic.syntax import OPPOSITES, Atom, Variable
from rulesight.report.english import groups, measures
from rulesight.report.english.grammar import ordinal, plural_of
from rulesight.report.english.phrasebook import NOUNS, Phrasebook
from rulesight.report.english.statements import (
    Amount,
    Extreme,
    Idiom,
    Limit,
    Link,
    No,
    Parts,
    Plain,
    Quality,
    Some,
    Statement,
    Tally,
    free,
    parts_of,
    pattern,
)
from rulesight.valuation import geometry
from rulesight.valuation.descriptions import Quantity

COUNTERPART = "counterpart from the other end of the row"
_RANKINGS: dict[object, str] = {geometry.x: "row", geometry.y: "column"}
_NEIGHBOURS: dict[object, str] = {geometry.x: "right-hand neighbour", geometry.y: "neighbour below"}


def recognised(parts: Parts, phrasebook: Phrasebook, kinds: groups.Kinds) -> Parts:
    """A conjunction, with each idiom in the place of the parts that spell it out."""
    while found := next(groups.idioms(parts, kinds), None) or next(
        _idioms(parts, phrasebook), None
    ):
        spelled, idiom = found
        first = min(map(parts.index, spelled))
        parts = [*parts[:first], idiom, *(one for one in parts[first:] if one not in spelled)]
    return parts


def _idioms(parts: Parts, phrasebook: Phrasebook) -> Iterator[Idiom]:
    for part in parts:
        match part:
            case No(Some(own=(other,), parts=inner)):
                yield from _extreme(part, other, inner, 0, parts)
                yield from _nearest(part, other, inner, parts, phrasebook)
                yield from _most(part, other, inner)
                yield from _next(part, other, inner, parts)
            case No(Some(own=(_, _)) as pair):
                yield from _closest_pair(part, pair, parts, phrasebook)
            case Tally("=:=", Amount((other,), goal), float(ahead)) if ahead > 0 and not ahead % 1:
                yield from _extreme(part, other, goal.parts, int(ahead), parts)
            case Tally("=:=", left, Amount() as right):
                yield from _counterpart(part, left, right)
    limits = [(part, *found) for part in parts if (found := _limit(part))]
    for (first, subject, limit), (second, same, other_limit) in permutations(limits, 2):
        if subject == same and (both := measures.together(subject, limit, other_limit)):
            yield [first, second], both


def _limit(part: Statement) -> tuple[Variable, Limit] | None:
    match part:
        case Quality(limit=Limit() as limit):
            return part.subject, limit
        case No(Quality(subject, limit=Limit() as limit)):
            return subject, limit._replace(sign=OPPOSITES[limit.sign])
    return None


def _extreme(
    part: Statement, other: Variable, inner: Parts, ahead: int, around: Parts
) -> Iterator[Idiom]:
    """Just so many others of its kind are ``ahead`` of an object."""
    orders = [one for one in inner if isinstance(one, Link) and one.order]
    if len(orders) != 1 or len(free(part)) != 1 or (place := ordinal(ahead)) is None:
        return
    (order,), (subject,) = orders, free(part)
    if not order.order or {order.first, order.second} != {subject, other}:
        return
    before, after = measures.extreme_words(order.order, order.first == other, place)
    known = {pattern(one, subject): one for one in around if free(one) == [subject]}
    among = []
    for one in inner:
        if isinstance(one, Link) and one.likeness and one.likeness.same:
            after = f"of its {one.likeness.attribute} {after}".strip()
        elif free(one) == [other] and pattern(one, other) in known:
            among.append(known[pattern(one, other)])
        elif one != order:
            return
    yield [part, *among], Extreme(subject, before, after, tuple(among), (part, *among))


def _ranked(part: Statement, phrasebook: Phrasebook) -> tuple[Quantity, Atom, Atom] | None:
    """For a comparison of one quantity of two pairs: the quantity, its lesser side, the other."""
    comparison = part.comparison if isinstance(part, Plain) else None
    if not comparison or comparison.sign not in ("<", ">") or len(comparison.quantities) != 2:
        return None
    less, more = comparison.quantities[:: 1 if comparison.sign == "<" else -1]
    quantity = phrasebook.quantity(less.predicate)
    fits = less.predicate == more.predicate and len(less.terms) == 2 and quantity.extremes
    return (quantity, less, more) if fits else None


def _nearest(
    part: Statement, other: Variable, inner: Parts, around: Parts, phrasebook: Phrasebook
) -> Iterator[Idiom]:
    """No other object, or none of the second's kind, is nearer to the first, or farther."""
    ranked = [found for one in inner if (found := _ranked(one, phrasebook))]
    kind = [one for one in inner if not _ranked(one, phrasebook)]
    if len(ranked) != 1 or len(free(part)) != 2 or not (noun := _simple_noun(kind, other)):
        return
    quantity, less, more = ranked[0]
    for a, b in permutations(free(part)):
        own_kind = [replace(one, subject=b) for one in kind if isinstance(one, Quality)]
        for farthest, (rival, own) in enumerate(((less, more), (more, less))):
            fits = {*rival.terms} == {a, other} and {*own.terms} == {a, b}
            if fits and quantity.extremes and {*own_kind} <= {*around}:
                role = f"{quantity.extremes[farthest]} {noun if kind or farthest else 'neighbour'}"
                phrases = f"has as its {role}", f"is the {role} of"
                yield [part, *own_kind], Link(a, b, *phrases, role=role, may_lack=bool(kind))


def _most(part: Statement, other: Variable, inner: Parts) -> Iterator[Idiom]:
    """No other object stands in some relation to more objects."""
    match inner, free(part):
        case [Tally(">", theirs, Amount((partner,), goal))], [subject]:
            links = [one for one in goal.parts if isinstance(one, Link)]
            noun = _simple_noun([one for one in goal.parts if one not in links], partner)
            same = {pattern(one, other, *theirs.counted) for one in theirs.goal.parts} == {
                pattern(one, subject, partner) for one in goal.parts
            }
            if not (same and noun and len(links) == 1 and (words := links[0].words(subject))):
                return
            phrase = f"{words} the most {'others' if noun == 'object' else plural_of(noun)}"
            if links[0].likeness and links[0].likeness.same and noun == "object":
                phrase = f"has the commonest {links[0].likeness.attribute}"
            if subject in free(links):
                yield [part], Quality(subject, phrase + links[0].note)


def _simple_noun(parts: Parts, subject: Variable) -> str | None:
    """For an object of which nothing, or one word, is said."""
    match parts:
        case []:
            return "object"
        case [Quality(own, attribute=attribute, value=str(value))] if own == subject:
            return value if attribute in NOUNS else f"{value} object"
    return None


def _closest_pair(
    part: Statement, pair: Some, around: Parts, phrasebook: Phrasebook
) -> Iterator[Idiom]:
    """Two objects are each other's nearest, and no two others are nearer."""
    ranked = [found for one in pair.parts if (found := _ranked(one, phrasebook))]
    rest = [one for one in pair.parts if not _ranked(one, phrasebook)]
    if len(ranked) != 1 or len(ends := free(part)) != 2:
        return
    quantity, less, more = ranked[0]
    farthest = {*more.terms} == {*pair.own}
    if {frozenset(less.terms), frozenset(more.terms)} != {frozenset(ends), frozenset(pair.own)}:
        return

    def is_extreme(one: Statement) -> bool:
        start = (quantity.extremes or ("", ""))[farthest]
        return isinstance(one, Link) and not one.may_lack and (one.role or "").startswith(start)

    mutual = [one for one in around if is_extreme(one) and {*free(one)} == {*ends}]
    if len(mutual) == 2 and all(is_extreme(one) and {*free(one)} == {*pair.own} for one in rest):
        degree = "most distant" if farthest else "closest"
        phrase = f"forms the {degree} pair with"
        yield (
            [part, *mutual],
            Link(ends[0], ends[1], phrase, phrase, pair=f"the two {degree} objects"),
        )


def _next(part: Statement, other: Variable, inner: Parts, around: Parts) -> Iterator[Idiom]:
    """One object comes before another, and none comes between them."""
    for link in around:
        if not (isinstance(link, Link) and link.order):
            continue
        if {*inner} == {replace(link, second=other), replace(link, first=other)}:
            noun = measures.noun_of(link.order)
            forward, backward = (f"comes in order of {noun} just {w}" for w in ("before", "after"))
            if role := _NEIGHBOURS.get(link.order.formula):
                forward, backward = (
                    f"is immediately{str(words).removeprefix('is')}"
                    for words in (link.forward, link.backward)
                )
            role = role or f"successor in order of {noun}"
            yield (
                [part, link],
                Link(link.first, link.second, forward, backward, role=role, may_lack=True),
            )


def _counterpart(part: Statement, left: Amount, right: Amount) -> Iterator[Idiom]:
    """As many objects are left of one as are right of the other."""
    match left.goal.parts, right.goal.parts:
        case (Link(order=Quantity() as order) as one,), (Link() as other,):
            opposed = (one.first in left.counted) != (other.first in right.counted)
            if opposed and order == other.order and len(ends := free(part)) == 2:
                ranking = _RANKINGS.get(order.formula, f"order of {measures.noun_of(order)}")
                role = COUNTERPART.replace("row", ranking)
                phrase = f"has as its {role}"
                yield [part], Link(ends[0], ends[1], phrase, phrase, role=role, may_lack=True)


def chain(step: Statement, start: Variable, end: Variable) -> Link | None:
    """One or more such steps lead from the start to the end."""
    links = [one for one in parts_of(step) if isinstance(one, Link)]
    if len(links) < len(parts_of(step)) or not links:
        return None
    symmetric = all(one.symmetric for one in links)
    if not symmetric and all(one.symmetric or one.first == end for one in links):
        start, end = end, start
    steps = steps_of(links, start)
    if steps and symmetric:
        phrase = f"is joined by a chain of {steps} to"
        return Link(start, end, phrase, phrase, steps=steps, joining=f"a chain of {steps} joins")
    if steps:
        forward, backward = (
            f"leads by a chain of {steps} to",
            f"is reached by a chain of {steps} from",
        )
        return Link(
            start, end, forward, backward, steps=steps, joining=f"a chain of {steps} leads from"
        )
    return None


def steps_of(links: Sequence[Link], start: Variable) -> str | None:
    """What a chain or a cluster is made of, such as "close objects"."""
    alike = [one.likeness.attribute for one in links if one.likeness and one.likeness.same]
    others = [one for one in links if not (one.likeness and one.likeness.same)]
    if len(others) == 1 and others[0].steps and (others[0].symmetric or others[0].first == start):
        return others[0].steps + "".join(f" of one {attribute}" for attribute in alike)
    phrases = [f"{words} the next{one.note}" for one in links if (words := one.words(start))]
    return f"objects (each {' and '.join(phrases)})" if len(phrases) == len(links) else None

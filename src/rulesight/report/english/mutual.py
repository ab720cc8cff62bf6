"""Sentences about objects that stand in the same way to each other: "two squares touch"."""

from collections.abc import Sequence

from rulesight.logic.syntax import Variable
from rulesight.report.english.grammar import all_of, inflect, listed, number, plural_of
from rulesight.report.english.idioms import COUNTERPART
from rulesight.report.english.statements import (
    Likeness,
    Link,
    No,
    Parts,
    Statement,
    free,
    is_negative,
    negate,
    without_no,
)


def is_mutual(part: Statement) -> bool:
    link = without_no(part)
    return isinstance(link, Link) and link.symmetric


def to_each_other(parts: Parts) -> str:
    """The verb phrase for two objects of which all these mutual statements hold."""
    phrases, shared = [], []
    for part in parts:
        link = without_no(part)
        assert isinstance(link, Link)
        if link.likeness:
            same, attribute = link.likeness
            shared.append(f"the same {attribute}" if same else f"different {plural_of(attribute)}")
            continue
        phrase = link.mutual or f"{link.forward} each other"
        phrases.append(inflect(phrase, isinstance(part, No), plural=True) + link.note)
    return " and ".join(phrases + [f"have {listed(shared)}"] * bool(shared))


def of_pair(noun: str, parts: Parts, absent: bool) -> str:
    """That two such objects are so, or with ``absent`` that no two are."""
    alike = [one for one in parts if isinstance(one, Link) and one.likeness]
    if noun == "objects" and (idiom := _idiom(alike, [p for p in parts if p not in alike], absent)):
        return idiom
    if not absent:
        return f"two {noun} {to_each_other(parts)}"
    if len(lacking := [*filter(is_negative, parts)]) == 1:
        given, needed = [p for p in parts if p not in lacking], to_each_other([negate(*lacking)])
        if not given:
            return f"all {noun} {needed}"
        return f"any two {noun} that {to_each_other(given)} {'also ' * (len(given) > 1)}{needed}"
    if alike and (others := [one for one in parts if one not in alike]):
        return f"no two {noun} that {to_each_other(others)} {to_each_other(alike)}"
    return f"no two {noun} {to_each_other(parts)}"


def _idiom(alike: Sequence[Link], others: Parts, absent: bool) -> str | None:
    match [one.likeness for one in alike], others:
        case [_, *_], [Link(pair=str(pair))] if not absent:
            return f"{pair} {to_each_other(alike)}"
        case [_], [Link(pair=str(pair))]:
            return f"{pair} {to_each_other([negate(alike[0])])}"
        case [Likeness(True, attribute)], [] if absent:
            return f"all {plural_of(attribute)} differ"
        case [Likeness(False, attribute)], [Link(role=role)] if absent and role == COUNTERPART:
            return f"the {plural_of(attribute)} read the same from both ends of the row"
        case [Likeness(False, attribute)], [Link(joining=str(), steps=steps)] if absent:
            return f"every cluster of {steps} is all of one {attribute}"
    return None


def of_sets(noun: str, objects: Sequence[Variable], parts: Parts, absent: bool) -> str | None:
    """Two separate pairs, or several objects that all share an attribute."""
    pairs = [*dict.fromkeys(frozenset(free(part)) for part in parts)]
    if not absent and len(pairs) == 2 and len(pairs[0] | pairs[1]) == len(objects) == 4:
        one, other = (to_each_other([p for p in parts if {*free(p)} == pair]) for pair in pairs)
        others = "others" if noun == "objects" else f"other {noun}"
        return all_of([f"two {noun} {one}", f"two {others} {other}"])
    joined = {objects[0]}
    for _ in objects:
        joined = joined.union(*(pair for pair in pairs if pair & joined))
    match [*{part.likeness if isinstance(part, Link) else None for part in parts}]:
        case [Likeness(True, attribute)] if joined == {*objects}:
            return f"{'no ' * absent}{number(len(objects))} {noun} have the same {attribute}"
    return None

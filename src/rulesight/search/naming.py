"""Short names for invented helpers."""

import re

from rulesight.search.columns import (
    ANYTHING,
    Applied,
    Closure,
    Column,
    Exists,
    Fact,
    Holds,
    HowMany,
    InEveryGroup,
    Leads,
    Least,
    Most,
    Negated,
    Next,
    Opposite,
    Pattern,
    Thresholded,
)
from rulesight.search.costs import is_apt
from rulesight.search.lexicon import Lexicon

MOST_WORDS = 4
_FILLERS = {"is", "in", "the", "as", "about", "pair", "image"}


def helper_name(column: Column, lexicon: Lexicon) -> str:
    """A name that says what the helper means, or else one that claims nothing."""
    words = _words(column, lexicon)
    if not words or len(words) > MOST_WORDS:
        return ("has_match", "qualifies", "linked")[column.arity]
    name = re.sub(r"\W+", "_", "_".join(words)).lower()
    return name if name[0].isalpha() else f"is_{name}"


def _words(column: Column, lexicon: Lexicon, swapped: bool = False) -> list[str]:
    match column:
        case Fact(predicate, constants):
            worded = constants and not any(name[-1:].isdigit() for name in constants)
            return (
                [*constants] if worded else [*_predicate(predicate, lexicon, swapped), *constants]
            )
        case Thresholded(number, below, cutoff):
            cuts = [one.name for one in lexicon.cuts_of(number.name) if is_apt(one, column)]
            if named := [cutoff.name] if cutoff.pinned else cuts:
                return _predicate(named[0], lexicon, swapped)
            return ["low" if below else "high", *number.name.split("_")]
        case Negated(inner):
            return ["not", *own] if (own := _words(inner, lexicon, swapped)) else []
        case Least(number, greatest, kind, overall):
            extremes = lexicon.quantities[number.name].extremes
            words = (
                [extremes[greatest]]
                if extremes
                else ["greatest" if greatest else "least", number.name]
            )
            return words + (_words(kind, lexicon) if kind != ANYTHING else ["pair"] * overall)
        case Next(relation):
            return ["just", *_words(relation, lexicon, swapped)]
        case Opposite():
            return ["opposite"]
        case Closure(Fact(predicate)) | Closure(Exists(Pattern(_, (Applied(Fact(predicate)),)))):
            return [*predicate.removesuffix("_of").split("_"), "chain"]
        case Most(HowMany(pattern)):
            own = _of_pattern(pattern, 1, lexicon)
            return ["most", *(word for word in own if word != "another")] if own else []
        case Holds(kind, group, every):
            noun, own = lexicon.group_of(group) or "group", _words(kind, lexicon)
            verb = "all" if every else "has"
            return [noun, verb, *own] if 0 < len(own) <= MOST_WORDS - 2 else [noun, "qualifies"]
        case InEveryGroup(group):
            return ["like", "in", "every", lexicon.group_of(group) or "group"]
        case Leads(group):
            return ["first", "of", lexicon.group_of(group) or "group"]
        case Closure():
            return ["connected"]
        case Exists(pattern, arity):
            return _of_pattern(pattern, arity, lexicon)
    return []


def _of_pattern(pattern: Pattern, arity: int, lexicon: Lexicon) -> list[str]:
    if pattern.size > max(arity + 1, 2) or (arity == 2 and pattern.size > 2):
        return []
    literals = sorted(
        pattern.literals, key=lambda one: (max(one.variables, default=0), -len(one.variables))
    )
    parts = [_words(one.column, lexicon, one.variables == (1, 0)) for one in literals]
    if not all(parts):
        return []
    words = [word for part in parts for word in part]
    if arity == 1 and len(parts) == 1 and pattern.size == 2:
        return [*words, "another"]
    return words if arity or words[:1] == ["has"] else ["has", *words]


def _predicate(name: str, lexicon: Lexicon, swapped: bool) -> list[str]:
    description = lexicon.described.get(name)
    if description and description.phrases:
        words = re.split(r"[ -]", description.phrases[swapped])
    else:
        words = ["has", *name.removesuffix("_of").split("_")] if swapped else name.split("_")
    return [word for word in words if word not in _FILLERS] or [name]

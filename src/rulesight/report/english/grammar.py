"""Forms of words."""

import re
from collections.abc import Sequence

from rulesight.logic.syntax import quote

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ORDINALS = ("", "second", "third", "fourth", "fifth", "sixth")
_PLURALS = {"person": "people", "child": "children", "man": "men", "woman": "women"}


def word(name: str) -> str:
    """A name as it stands in a sentence: in quotes, unless it is made of plain words."""
    plain = re.fullmatch(r"[a-z]+(_[a-z]+)*", name) and quote(name) == name
    return "colour" if name == "color" else name.replace("_", " ") if plain else quote(name)


def number(count: float) -> str:
    whole = count == int(count) and 0 <= count < len(_NUMBERS)
    return _NUMBERS[int(count)] if whole else f"{count:.15g}"


def several(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def ordinal(before: int) -> str | None:
    """The word for the one that comes after so many others; the first needs none."""
    return _ORDINALS[before] if before < len(_ORDINALS) else None


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def indefinite(noun: str) -> str:
    starts_with_vowel = re.match(r"[aei]|o(?!ne\b)|u(?!ni|s)|x ", noun)
    return f"{'an' if starts_with_vowel else 'a'} {noun}"


def is_plural(noun: str) -> bool:
    return bool(re.search(r"[^sui]s$", noun))


def plural_of(noun: str) -> str:
    if noun in _PLURALS or is_plural(noun) or noun.endswith("'"):
        return _PLURALS.get(noun, noun)
    if re.search(r"[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def inflect(phrase: str, negated: bool = False, plural: bool = False) -> str:
    """A phrase that starts with a verb in the singular, in another form."""
    verb, _, rest = phrase.partition(" ")
    if verb == "is":
        verb = ("are" if plural else "is") + " not" * negated
    elif negated or plural:
        stem = re.sub(r"(?<=ch|sh|ss)es$|s$", "", re.sub(r"(?<=..)ies$", "y", verb))
        stem = "have" if verb == "has" else stem
        verb = f"{'do' if plural else 'does'} not {stem}" if negated else stem
    return f"{verb} {re.sub(r'(?<![^ ])its ', 'their ', rest) if plural else rest}".strip()


def contracted(phrases: str) -> str:
    """Two short verb phrases with one verb: "is neither red nor a square"."""
    short = r"((?:an? )?\w+)"
    phrases = re.sub(
        rf"^(is|are) not {short} and \1 not {short}$", r"\1 neither \2 nor \3", phrases
    )
    return re.sub(rf"^either (is|are) {short} or \1 {short}$", r"\1 either \2 or \3", phrases)


def all_of(statements: Sequence[str], last: str = "and") -> str:
    """Joined so that none can be read as a part of another."""
    if len(statements) < 2:
        return statements[0] if statements else "any scene will do"
    closed = [enclosed(one) for one in statements]
    marks = (" and ", ",", " or ")
    if " that " in "".join(closed[:-1]) or any(mark in one for one in closed for mark in marks):
        return f"{'; '.join(closed[:-1])}; {last} {closed[-1]}"
    return f"{', '.join(closed[:-1])}, {last} {closed[-1]}"


def enclosed(statement: str) -> str:
    """In brackets, if what follows could otherwise be read as a part of it."""
    marks = (" such that ", ";", ", and ", ", or ", ", then ")
    is_open = statement.startswith(("for ", "whenever ")) or any(
        mark in statement for mark in marks
    )
    return f"({statement})" if is_open else statement

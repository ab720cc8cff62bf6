"""The English words for single predicates, and what each variable of a program stands for."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rulesight.logic.language import IMAGE, IN, OBJECT
from rulesight.logic.syntax import Clause, Constant, Variable, atoms, quote
from rulesight.runs.run_folder import Run

VALUE = "value"
ADJECTIVES = ("size", "length", "color", "material")  # in the order that English puts them
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")

# Each relation, then its converse.
_RELATIONS = {
    "closeby": ("is close to", "is close to"),
    "left_of": ("is left of", "is right of"),
    "left": ("is left of", None),
    "right": ("is right of", None),
    "front": ("is in front of", None),
    "behind": ("is behind", None),
    "above": ("is above", "is below"),
    "larger": ("is larger than", "is smaller than"),
    "same_row": ("is in the same row as", "is in the same row as"),
    "same_column": ("is in the same column as", "is in the same column as"),
    "same_size": ("is about as large as", "is about as large as"),
    "touches": ("touches", "is touched by"),
    "contact": ("is in contact with", None),
}


class Comparison(NamedTuple):
    """``same_color_pair`` and its like."""

    same: bool
    attribute: str

    @property
    def of_both(self) -> str:
        plural = self.attribute + ("s" if self.attribute in ("colour", "shape", "size") else "")
        return f"the same {self.attribute}" if self.same else f"different {plural}"

    @property
    def of_partner(self) -> str:
        return f"{'the same' if self.same else 'another'} {self.attribute}"


def word(name: str) -> str:
    """A name as it stands in a sentence: in quotes, unless it is a plain word."""
    return "colour" if name == "color" else quote(name)


def number(count: int) -> str:
    return _NUMBERS[count] if count < len(_NUMBERS) else str(count)


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def indefinite(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def inflect(phrase: str, negated: bool = False, plural: bool = False) -> str:
    """A phrase that starts with a verb in the singular, in another form."""
    verb, _, rest = phrase.partition(" ")
    if verb == "is":
        verb = ("are" if plural else "is") + " not" * negated
    elif negated or plural:
        stem = {"has": "have", "touches": "touch", "satisfies": "satisfy"}[verb]
        verb = f"{'do' if plural else 'does'} not {stem}" if negated else stem
    return f"{verb} {rest}".strip()


class Phrases:
    """Knows a run's predicates from its record alone, so that ``show`` needs no torch."""

    def __init__(self, run: Run, clauses: Sequence[Clause], targets: Collection[str]) -> None:
        schema = run.record.schema or {}
        self.attributes = {"color": "name", "shape": "name"}
        self.attributes |= {one["name"]: one["kind"] for one in schema.get("attributes", ())}
        self.relations = {*schema.get("relations", ())}
        self.defined = {clause.head.predicate for clause in clauses}
        self._slots = {(IN, 0): OBJECT, (IN, 1): IMAGE} | {(one, 0): IMAGE for one in targets}
        for name, signature in run.files.signatures.items():
            for i, type_ in enumerate(signature.types):
                self._slots[name, i] = type_ if type_ in (OBJECT, IMAGE) else VALUE
        known = -1
        while known < (known := len(self._slots)):
            for clause in (*run.files.background, *clauses):
                self.kinds(clause)

    def kinds(self, clause: Clause) -> dict[Variable, str]:
        """Which variables are known to be objects, the image, or values."""
        places = [
            (term, (one.predicate, i))
            for one in atoms((clause.head, *clause.body))
            for i, term in enumerate(one.terms)
        ]
        found: dict[Variable, str] = {}
        for term, slot in places:
            kind = VALUE if isinstance(term, Constant) else self._slots.get(slot)
            if kind := kind or self._built_in_kind(*slot):
                self._slots.setdefault(slot, kind)
                found |= {term: kind} if isinstance(term, Variable) else {}
        for term, slot in places:
            if term in found:
                self._slots.setdefault(slot, found[term])
        return found

    def _built_in_kind(self, name: str, position: int) -> str | None:
        if name in self.defined:
            return None
        if name in self.attributes:
            return VALUE if position else OBJECT
        related = name in _RELATIONS or name in self.relations or self._numeric(name, "less")
        known = related or name == "online" or self.comparison(name) or self.quality(name)
        return OBJECT if known else None

    def _numeric(self, name: str, prefix: str) -> str | None:
        start, _, attribute = name.partition("_")
        is_number = start == prefix and self.attributes.get(attribute) == "number"
        return word(attribute) if is_number else None

    def comparison(self, name: str) -> Comparison | None:
        match = re.fullmatch(r"(same|diff)_(.+)_pair", name)
        if not match or name in self.defined or name in self.relations:
            return None
        return Comparison(match[1] == "same", word(match[2]))

    def quality(self, name: str) -> str | None:
        """The verb phrase of a built-in predicate of one object."""
        if self.attributes.get(name) == "truth value":
            own_verb = re.fullmatch(r"(is|has)_[a-z_]+", name)
            return name.replace("_", " ") if own_verb else f"is {word(name)}"
        if self.attributes.get(name.removeprefix("not_")) == "truth value":
            return f"has {word(name.removeprefix('not_'))} = false"
        for level in ("low", "high"):
            if attribute := self._numeric(name, level):
                return f"has a {level} {attribute}"
        return None

    def relation(self, name: str, converse: bool = False) -> str | None:
        """The words between two objects; None where English has none for that direction."""
        if name in _RELATIONS and name not in self.defined:
            # A relationship that the scenes list need not be symmetric, whatever its name.
            return None if converse and name in self.relations else _RELATIONS[name][converse]
        if attribute := self._numeric(name, "less"):
            return f"has a {'higher' if converse else 'lower'} {attribute} than"
        if name not in _RELATIONS and (role := re.fullmatch(r"([a-z]+)_of", name)):
            return f"has as its {role[1]}" if converse else f"is {indefinite(role[1])} of"
        return None if converse else f"has the relation {quote(name)} to"

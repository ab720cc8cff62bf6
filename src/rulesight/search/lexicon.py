"""The predicates and numbers that the language, the modes and the settings offer to the search."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from rulesight.errors import RulesightError, suggest
from rulesight.logic.language import IMAGE, IN, OBJECT
from rulesight.logic.language_files import NEURAL_PREDS
from rulesight.logic.modes import check_modes, modes_from_types
from rulesight.logic.program import Program
from rulesight.logic.syntax import Atom, Constant
from rulesight.search import tuning
from rulesight.search.columns import (
    Column,
    Cutoff,
    Exists,
    Fact,
    Holds,
    Measured,
    Negated,
    Node,
    Pattern,
    Thresholded,
)
from rulesight.valuation.descriptions import Cut, Description, Order, Quantity, Reading
from rulesight.valuation.grounding import Grounding
from rulesight.valuation.groups.catalogue import IN_SAME


@dataclass(frozen=True)
class Limits:
    variables: int = 6
    literals: int = 12
    clauses: int = 6
    negation: bool = True
    counting: bool = True


@dataclass(frozen=True)
class Dial:
    """The cutoffs of one name: the numbers that they cut, on which ``sides`` (True is below), and
    within which range. ``start`` is the value that a pinned one has now, and the only one at which
    a ``fitted`` one is first tried."""

    name: str
    numbers: tuple[Measured, ...]
    sides: tuple[bool, ...]
    pinned: bool = False
    start: float | None = None
    within: tuple[float, float] = (-math.inf, math.inf)
    fitted: bool = False

    def at(self, value: float) -> Cutoff:
        return Cutoff(self.name, float(value), self.pinned)


class Lexicon:
    """``program`` holds the background. ``forbidden`` atoms may use variables as wildcards.

    The thresholds of ``pinned`` predicates mean something to the user, so all their uses share one.
    """

    def __init__(
        self,
        program: Program,
        grounding: Grounding,
        limits: Limits,
        forbidden: Sequence[Atom] = (),
        targets: Iterable[str] = (),
        pinned: Collection[str] = (),
    ) -> None:
        self.program, self.grounding, self.limits = program, grounding, limits
        self.described: dict[str, Description] = grounding.descriptions
        self.quantities = {name: one.quantity for name, one in grounding.measures.items()}
        # A network is no dial. The search takes its verdicts as they are.
        self._seeing = {*grounding.crop_sides}
        self._learnable = grounding.learnable.keys() - self._seeing
        self._forbidden = forbidden
        for atom in forbidden:
            self._check_forbidden(atom)
        banned = {atom.predicate for atom in forbidden if not _has_constants(atom)} | {*targets}
        self.offered = [name for name in self._read_modes() if not program.needs([name]) & banned]
        # A user who lists the predicates gets no others, and so no comparisons.
        listed = self.is_listed = NEURAL_PREDS in grounding.files.texts or self.has_modes
        self._pinned = {*self._learnable} if listed else {*pinned} | program.needs(program.rules)
        self.dials: dict[tuple[str, bool], Dial] = {}
        self.literals = [one for name in self.offered for one in self._literals(name)]
        self.numbers = self._numbers(listed, banned)
        if len(self.literals) > tuning.MOST_LITERALS:
            raise RulesightError(
                f"The language offers over {tuning.MOST_LITERALS} literals. "
                "Narrow it with modes.txt."
            )

    def dial(self, cutoff: Cutoff) -> Dial:
        return self.dials[cutoff.name, cutoff.pinned]

    def column(self, name: str, constants: tuple[str, ...]) -> Fact | Thresholded:
        """A predicate, with any cutoff at its present value."""
        arity, cut = self.program.signatures[name].objects, self.described.get(name)
        if name not in self._learnable:
            below = sorted(self.program.needs([name]) & self._learnable & {*self.described})
            return Fact(name, constants, arity, tuple(self._pin(one) for one in below))
        if isinstance(cut, Cut):
            cutoff = self._pin(name)
            return Thresholded(self.dial(cutoff).numbers[0], cut.sign > 0, cutoff)
        numbers = tuple(Measured(name, arity, one, True) for one in self._constants(name, ()))
        dial = self.dials.setdefault((name, True), Dial(name, numbers, (False,), True, 0.0))
        return Thresholded(Measured(name, arity, constants, True), False, dial.at(0))

    def number(self, quantity: Quantity) -> Measured:
        """A quantity whose cutoffs belong to their literals."""
        number = Measured(quantity.name, quantity.types.count(OBJECT))
        dial = Dial(quantity.name, (number,), (True, False))
        if quantity.specialised and (cuts := self.cuts_of(quantity.name)):
            within = min(cut.apt[0] for cut in cuts), max(cut.apt[1] for cut in cuts)
            dial = Dial(
                quantity.name, (number,), (True,), False, cuts[-1].start, within, cuts[-1].fitted
            )
        self.dials.setdefault((quantity.name, False), dial)
        return number

    def comparisons(self) -> Iterator[Thresholded]:
        """Each side of each quantity whose cutoffs are free, at no value yet."""
        for dial in self.dials.values():
            for below in () if dial.pinned else dial.sides:
                yield Thresholded(dial.numbers[0], below, dial.at(0))

    def cuts_of(self, quantity: str) -> list[Cut]:
        cuts = (one for one in self.described.values() if isinstance(one, Cut))
        return [cut for cut in cuts if cut.quantity.name == quantity]

    def is_surveyed(self, column: Column) -> bool:
        """Whether it cuts a quantity that depends on the whole figure."""
        if not isinstance(column, Thresholded) or column.number.confidence:
            return False
        return self.quantities[column.number.name].survey is not None

    def group_of(self, column: Column) -> str | None:
        """If the column says that two objects are in one group: what such a group is called."""
        if isinstance(column, Thresholded) and column.below:
            return next((cut.group for cut in self.cuts_of(column.number.name)), None)
        if isinstance(column, Fact) and column.arity == 2:
            match = re.fullmatch(f"same_(.+)_pair|{IN_SAME}(.+)", column.predicate)
            return match and (match[1] or match[2])
        return None

    def orders(self) -> list[Fact]:
        facts = (one for one in self.literals if isinstance(one, Fact))
        return [
            fact
            for fact in facts
            if isinstance(order := self.described.get(fact.predicate), Order)
            and not order.symmetric
        ]

    def negatable(self, column: Column) -> bool:
        """Not the predicate for a false attribute, whose negation would be double, and not one
        with a forbidden value, which negating the other values would bring back."""
        if isinstance(column, Thresholded):  # a free cutoff has its other side instead
            return self.limits.negation and len(self.dial(column.cutoff).sides) == 1
        if not isinstance(column, Fact):
            return self.limits.negation
        reading = self.described.get(column.predicate)
        double = isinstance(reading, Reading) and not reading.truth
        restricted = any(atom.predicate == column.predicate for atom in self._forbidden)
        return self.limits.negation and not double and not restricted

    def allows(self, pattern: Pattern) -> bool:
        """As in Aleph, a recall bounds the literals that share the same inputs."""
        for mode in self._recalls:
            marks = [m for m, type_ in zip(mode.marks, mode.types, strict=True) if type_ == OBJECT]
            inputs = Counter(
                tuple(v for v, mark in zip(one.variables, marks, strict=False) if mark == "+")
                for one in pattern.literals
                if predicate_of(one.column) == mode.predicate
            )
            if max(inputs.values(), default=0) > (mode.recall or math.inf):
                return False
        return not (self._seeing and any(map(self._borrows_a_look, pattern.parts())))

    def _borrows_a_look(self, part: Node) -> bool:
        """To take a look from another object that is alike only patches a network."""
        match part:
            case Holds(kind, Fact()):
                return predicate_of(kind) in self._seeing
            case Exists(Pattern(2, literals), 1):
                seen = {
                    one.variables for one in literals if predicate_of(one.column) in self._seeing
                }
                return (1,) in seen and any(len(variables) == 2 for variables in seen)
        return False

    def _read_modes(self) -> list[str]:
        signatures, modes = self.program.signatures, self.grounding.files.modes
        usable = {*self.grounding.functions, *self.program.rules}
        check_modes(modes, {name: signatures[name] for name in usable})
        declared = [mode for mode in modes if mode.kind == "modeb"]
        self.has_modes = bool(declared)
        self._recalls = [mode for mode in declared if mode.recall and mode.predicate != IN]
        entering = [mode for mode in declared if mode.predicate == IN]
        if entering and not any("-" in mode.marks for mode in declared):
            raise RulesightError(
                f"{entering[0]} is partial: no mode brings in an object. Write -object in it.",
                entering[0].where,
            )
        self.variables = min([self.limits.variables, *(m.recall for m in entering if m.recall)])
        implied = modes_from_types(signatures[name] for name in sorted(usable) if "#" not in name)
        names = dict.fromkeys(mode.predicate for mode in declared or implied)
        return [one for one in names if one != IN and {OBJECT, IMAGE} & {*signatures[one].types}]

    def _is_free(self, name: str) -> bool:
        cut = self.described.get(name)
        plain = isinstance(cut, Cut) and len(cut.types) <= 2
        return plain and name in self._learnable and name not in self._pinned

    def _literals(self, name: str) -> Iterator[Fact | Thresholded]:
        if not self._is_free(name):
            yield from (self.column(name, one) for one in self._constants(name, self._forbidden))

    def _numbers(self, listed: bool, banned: set[str]) -> list[Measured]:
        """Gives dials to the free quantities. Returns those that have a least and a greatest."""
        ordered = []
        for name, quantity in self.quantities.items():
            users = [
                one.name
                for one in self.described.values()
                if isinstance(one, Cut | Order) and one.quantity is quantity
            ]
            if {name, quantity.reads, *users} & banned or quantity.types.count(OBJECT) > 2:
                continue
            # Every quantity of a pair has a predicate, unless the user's own has replaced it.
            cuts = self.cuts_of(name)
            replaced = (len(quantity.types) > 1 or quantity.specialised) and not cuts
            if not (listed or replaced) and all(self._is_free(cut.name) for cut in cuts):
                self.number(quantity)
            worded = quantity.extremes or not quantity.geometric
            in_order = any(
                isinstance(self.described[one], Order) for one in {*users} & {*self.offered}
            )
            if worded and OBJECT in quantity.types and (in_order or not listed):
                ordered.append(Measured(name, len(quantity.types)))
        return ordered

    def _pin(self, name: str) -> Cutoff:
        logistic = self.grounding.logistics[name]
        cut, arity = logistic.description, self.program.signatures[name].objects
        number = Measured(cut.quantity.name, arity)
        within = cut.apt if cut.quantity.specialised else (-math.inf, math.inf)
        dial = Dial(name, (number,), (cut.sign > 0,), True, logistic.threshold, within, cut.fitted)
        return self.dials.setdefault((name, True), dial).at(logistic.threshold)

    def _check_forbidden(self, atom: Atom) -> None:
        usable = {*self.grounding.functions, *self.program.rules}
        if atom.predicate not in usable:
            if atom.predicate in self.quantities or atom.predicate in self.grounding.schema.columns:
                return
            hint = suggest(atom.predicate, {*usable, *self.quantities})
            raise RulesightError(f"Cannot forbid the unknown predicate '{atom.predicate}'. {hint}")
        types = self.program.signatures[atom.predicate].types
        if atom.terms and len(atom.terms) != len(types):
            raise RulesightError(f"Cannot forbid {atom}: it takes {len(types)} arguments.")
        for term, type_ in zip(atom.terms, types, strict=False):
            names = self.program.language.domains.get(type_, ())
            if isinstance(term, Constant) and term.name not in names:
                raise RulesightError(f"Cannot forbid {atom}. {suggest(term.name, names)}")

    def _constants(self, name: str, forbidden: Sequence[Atom]) -> Iterator[tuple[str, ...]]:
        signature, domains = self.program.signatures[name], self.program.language.domains
        bans = [
            [
                term
                for term, type_ in zip(atom.terms, signature.types, strict=True)
                if type_ in domains
            ]
            for atom in forbidden
            if atom.predicate == name
        ]
        choices = itertools.product(*(domains.get(type_, ()) for type_ in signature.constant_types))
        for constants in itertools.islice(choices, tuning.MOST_LITERALS + 1):
            if not any(all(map(_matches, ban, constants)) for ban in bans):
                yield constants


def predicate_of(column: Column) -> str | None:
    """The predicate that a literal, perhaps a negated one, is written with."""
    column = column.column if isinstance(column, Negated) else column
    if isinstance(column, Thresholded) and column.cutoff.pinned:
        return column.cutoff.name
    return column.predicate if isinstance(column, Fact) else None


def _matches(term: object, constant: str) -> bool:
    return not isinstance(term, Constant) or term.name == constant


def _has_constants(atom: Atom) -> bool:
    return any(isinstance(term, Constant) for term in atom.terms)

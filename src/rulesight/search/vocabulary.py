"""The features that the modes offer to the search, and what each costs to write down."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rulesight.errors import RulesightError, suggest
from rulesight.logic.language import IMAGE, IN, OBJECT
from rulesight.logic.modes import check_modes, modes_from_types
from rulesight.logic.program import Program
from rulesight.logic.syntax import Atom, Constant
from rulesight.search.patterns import ABSENT, EXISTS, Feature, Hypothesis, Pattern, Test
from rulesight.valuation.custom import Custom
from rulesight.valuation.functions import Flag, Logistic
from rulesight.valuation.grounding import Grounding

MAX_FEATURES = 5000

# Description lengths, in bits.
VARIABLE, LITERAL, NEGATION, THRESHOLD, GEOMETRY = 2.0, 4.0, 2.5, 2.0, 1.0
HELPER, COUNT, TEST, CLAUSE = 4.0, 5.5, 1.0, 2.0
FURTHER_NEGATION = 3.0  # several in one clause can disguise an "or", and are hard to read
OWN_PREDICATE = -0.5  # between equals, the user's own predicate wins
PAIR = 0.05  # between equals, color(O2,red) reads better than same_color_pair(O1,O2)


@dataclass(frozen=True)
class Limits:
    variables: int = 6
    literals: int = 12
    clauses: int = 6
    negation: bool = True
    counting: bool = True


class Vocabulary:
    """``program`` holds the background. ``forbidden`` atoms may use variables as wildcards."""

    def __init__(
        self,
        program: Program,
        grounding: Grounding,
        limits: Limits,
        forbidden: Sequence[Atom] = (),
        targets: Iterable[str] = (),
    ) -> None:
        self.program, self.grounding, self.limits = program, grounding, limits
        signatures = program.signatures
        usable = {*grounding.functions, *program.rules}
        for atom in forbidden:
            self._check_forbidden(atom, usable)
        banned = {atom.predicate for atom in forbidden if not _constants(atom)} | {*targets}

        check_modes(grounding.files.modes, {name: signatures[name] for name in usable})
        declared = [mode for mode in grounding.files.modes if mode.kind == "modeb"]
        modes = declared or modes_from_types(
            signatures[name]
            for name in sorted(usable)
            if "#" not in name
            and not name.startswith(("touching", "overlapping", "inside", "mirrored_", "between"))
        )
        self.recalls = [mode for mode in declared if mode.recall and mode.predicate != IN]
        entering = [mode for mode in declared if mode.predicate == IN]
        if entering and not any("-" in mode.marks for mode in declared):
            raise RulesightError(
                f"{entering[0]} is partial: no mode brings in an object. Write -object in it.",
                entering[0].where,
            )
        self.variables = min([limits.variables, *(m.recall for m in entering if m.recall)])

        self._restricted = {atom.predicate for atom in forbidden}
        self.features: list[Feature] = []
        for name in dict.fromkeys(mode.predicate for mode in modes):
            signature = signatures[name]
            about_scenes = OBJECT in signature.types or IMAGE in signature.types
            if name != IN and about_scenes and not program.needs([name]) & banned:
                self.features += self._features(name, forbidden)
        if len(self.features) > MAX_FEATURES:
            raise RulesightError(
                f"The language offers over {MAX_FEATURES} literals. Narrow it with modes.txt."
            )
        self.prescribed: list[Feature] = []
        self.graded = {
            name
            for name, function in grounding.learnable.items()
            if isinstance(function, Logistic | Custom)
        }
        self._costs: dict[Feature, float] = {}

    def _check_forbidden(self, atom: Atom, usable: set[str]) -> None:
        if atom.predicate not in usable:
            hint = suggest(atom.predicate, usable)
            raise RulesightError(f"Cannot forbid the unknown predicate '{atom.predicate}'. {hint}")
        types = self.program.signatures[atom.predicate].types
        if atom.terms and len(atom.terms) != len(types):
            raise RulesightError(f"Cannot forbid {atom}: it takes {len(types)} arguments.")
        for term, type_ in zip(atom.terms, types, strict=False):
            names = self.program.language.domains.get(type_, ())
            if isinstance(term, Constant) and term.name not in names:
                raise RulesightError(f"Cannot forbid {atom}. {suggest(term.name, names)}")

    def _features(self, name: str, forbidden: Sequence[Atom]) -> Iterable[Feature]:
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
        for constants in itertools.islice(choices, MAX_FEATURES + 1):
            if not any(
                all(
                    not isinstance(term, Constant) or term.name == constant
                    for term, constant in zip(ban, constants, strict=True)
                )
                for ban in bans
            ):
                yield Feature(name, constants, signature.objects)

    def prescribe(self, patterns: Iterable[Pattern]) -> None:
        """Grounds the features of starting patterns, even those that the search may not add."""
        used = (use.feature._replace(negated=False) for one in patterns for use in one.uses)
        self.prescribed += [one for one in dict.fromkeys(used) if one not in self.features]

    def negatable(self, feature: Feature) -> bool:
        """Not the predicate for a false attribute, whose negation would be double, and not one
        with a forbidden value, which negating the other values would bring back."""
        function = self.grounding.functions.get(feature.predicate)
        double = isinstance(function, Flag) and not function.description.truth
        return self.limits.negation and not double and feature.predicate not in self._restricted

    def allows(self, pattern: Pattern) -> bool:
        """As in Aleph, a recall bounds the literals that share the same inputs."""
        for mode in self.recalls:
            marks = [m for m, type_ in zip(mode.marks, mode.types, strict=True) if type_ == OBJECT]
            inputs = Counter(
                tuple(v for v, mark in zip(use.variables, marks, strict=False) if mark == "+")
                for use in pattern.uses
                if use.feature.predicate == mode.predicate
            )
            if max(inputs.values(), default=0) > (mode.recall or math.inf):
                return False
        return True

    def feature_cost(self, feature: Feature) -> float:
        if feature not in self._costs:
            function = self.grounding.functions.get(feature.predicate)
            cost = LITERAL + NEGATION * feature.negated + PAIR * (feature.arity > 1)
            cost += THRESHOLD * (feature.predicate in self.graded)
            cost += GEOMETRY * getattr(function, "geometric", False)
            cost += OWN_PREDICATE * isinstance(function, Custom)
            if feature.partner is not None:
                cost += HELPER + sum(map(self.feature_cost, feature.partner))
            self._costs[feature] = cost
        return self._costs[feature]

    def is_roundabout(self, relation: Feature, partner: Iterable[Feature]) -> bool:
        """To differ in shape from a square is a poor way to say that there is a square."""
        return bool(self.program.needs([relation.predicate]) & {one.predicate for one in partner})

    def pattern_cost(self, pattern: Pattern) -> float:
        features = [use.feature for use in pattern.uses]
        repeated = FURTHER_NEGATION * max(sum(one.negated for one in features) - 1, 0)
        return VARIABLE * pattern.size + sum(map(self.feature_cost, features)) + repeated

    def cost(self, hypothesis: Hypothesis) -> float:
        tests = hypothesis.tests
        nested = sum(
            max(sum(test.quantifier == EXISTS and test.pattern.size > 0 for test in rule) - 1, 0)
            for rule in hypothesis.rules
        )
        structure = CLAUSE * max(len(hypothesis.rules) - 1, 0) + HELPER * nested
        return structure + sum(
            quantifier_cost(one) + self.pattern_cost(one.pattern) for one in tests
        )


def quantifier_cost(test: Test) -> float:
    if test.quantifier in (EXISTS, ABSENT):
        return TEST + NEGATION * (test.quantifier == ABSENT)
    # Of counts that fit equally, "exactly" says the most.
    return TEST + COUNT + math.log2(max(test.number, 2)) + PAIR * (test.quantifier != "exactly")


def _constants(atom: Atom) -> bool:
    return any(isinstance(term, Constant) for term in atom.terms)

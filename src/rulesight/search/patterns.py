"""What the search manipulates: features, patterns of them, tests, and programs of tests."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

EXISTS, ABSENT = "exists", "absent"


class Feature(NamedTuple):
    """A predicate with its constants filled in, over ``arity`` objects.

    With ``partner``, it is a helper about one object: the predicate relates that object to
    another, which has the partner's features. With ``swapped``, the other object comes first.
    """

    predicate: str
    constants: tuple[str, ...]
    arity: int
    negated: bool = False
    partner: tuple[Feature, ...] | None = None
    swapped: bool = False

    def __invert__(self) -> Feature:
        return self._replace(negated=not self.negated)

    @property
    def relation(self) -> Feature:
        """The binary feature that a helper is built on."""
        return Feature(self.predicate, self.constants, 2)


class Use(NamedTuple):
    """A feature applied to variables, which are numbered from 0."""

    feature: Feature
    variables: tuple[int, ...]


class Pattern(NamedTuple):
    """A conjunction over ``size`` distinct objects."""

    size: int
    uses: tuple[Use, ...] = ()

    def plus(self, use: Use) -> Pattern:
        return Pattern(max(self.size, max(use.variables, default=-1) + 1), (*self.uses, use))

    def without(self, index: int, kept: int = 0) -> Pattern:
        """Drops one literal, and any variable from ``kept`` on that only it used."""
        uses = self.uses[:index] + self.uses[index + 1 :]
        left = sorted({*range(kept), *(variable for use in uses for variable in use.variables)})
        renamed = (Use(use.feature, tuple(map(left.index, use.variables))) for use in uses)
        return Pattern(len(left), tuple(renamed))

    @property
    def predicates(self) -> set[str]:
        return {use.feature.predicate for use in self.uses}


class Test(NamedTuple):
    """A statement about a scene: the pattern exists, is absent, or has a bounded count."""

    pattern: Pattern
    quantifier: str = EXISTS
    number: int = 0


Thresholds = tuple[tuple[str, float], ...]


class Hypothesis(NamedTuple):
    """True where all tests of some rule hold. Each graded predicate has one threshold."""

    rules: tuple[tuple[Test, ...], ...] = ()
    thresholds: Thresholds = ()

    @property
    def tests(self) -> list[Test]:
        return [test for rule in self.rules for test in rule]

    @property
    def literals(self) -> int:
        """How many literals it takes to write, those of helpers included and ``in`` aside."""
        features = [use.feature for test in self.tests for use in test.pattern.uses]
        helpers = sum(1 + len(one.partner) for one in features if one.partner is not None)
        return len(features) + helpers + sum(test.quantifier != EXISTS for test in self.tests)

    def places(self) -> Iterator[tuple[int, int]]:
        return ((i, j) for i, rule in enumerate(self.rules) for j in range(len(rule)))

    def put(self, rule: int, place: int, test: Test | None, offered: Thresholds = ()) -> Hypothesis:
        """With a test set, added at the end, or removed. Its own thresholds beat ``offered``."""
        rules = [*self.rules, ()]
        rules[rule] = (*rules[rule][:place], *([test] if test else []), *rules[rule][place + 1 :])
        return self.with_rules([tests for tests in rules if tests], offered)

    def with_rules(self, rules: list[tuple[Test, ...]], offered: Thresholds = ()) -> Hypothesis:
        used = {name for rule in rules for test in rule for name in test.pattern.predicates}
        known = dict(offered) | dict(self.thresholds)
        return Hypothesis(
            tuple(rules), tuple((name, known[name]) for name in sorted(used & {*known}))
        )

    def at(self, offered: Thresholds) -> Hypothesis:
        """With these thresholds in place of its own."""
        return Hypothesis(self.rules, offered).with_rules([*self.rules], self.thresholds)

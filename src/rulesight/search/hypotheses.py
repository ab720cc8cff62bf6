"""Whole programs for one target."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rulesight.search.columns import Fact, Negated, Node, Pattern, Thresholded


class Test(Node):
    """Of an example: that the pattern exists, or that it is ``absent``.

    The pattern's first variables are the example's objects, if it has any.
    """

    pattern: Pattern
    absent: bool = False


class Place(NamedTuple):
    """Where a test stands. One past the last rule, or the last test, is where a new one goes."""

    rule: int
    test: int


class Hypothesis(Node):
    """True where all tests of some rule hold."""

    rules: tuple[tuple[Test, ...], ...] = ()

    @classmethod
    def of(cls, rules: Iterable[Iterable[Test]]) -> Hypothesis:
        """With no empty rule and nothing twice, and with one value for each pinned cutoff."""
        tidy = (tuple(dict.fromkeys(rule)) for rule in rules)
        return cls(tuple(dict.fromkeys(rule for rule in tidy if rule))).unified()

    @property
    def tests(self) -> list[Test]:
        return [test for rule in self.rules for test in rule]

    def places(self) -> Iterator[Place]:
        return (Place(i, j) for i, rule in enumerate(self.rules) for j in range(len(rule)))

    def __getitem__(self, place: Place) -> Test:
        return self.rules[place.rule][place.test]

    def with_test(self, place: Place, *tests: Test) -> Hypothesis:
        """With these tests, perhaps none, in place of the one that stands there."""
        rules = [*self.rules, ()]
        own = rules[place.rule]
        rules[place.rule] = (*own[: place.test], *tests, *own[place.test + 1 :])
        return Hypothesis.of(rules)

    def without_rule(self, index: int) -> Hypothesis:
        return Hypothesis(self.rules[:index] + self.rules[index + 1 :])


def negations(pattern: Pattern) -> int:
    return sum(isinstance(literal.column, Negated) for literal in pattern.literals)


def is_plain(hypothesis: Hypothesis) -> bool:
    """Whether each literal is a predicate or a comparison, perhaps negated."""
    columns = (one.column for test in hypothesis.tests for one in test.pattern.literals)
    bare = (one.column if isinstance(one, Negated) else one for one in columns)
    return all(isinstance(one, Fact | Thresholded) for one in bare)

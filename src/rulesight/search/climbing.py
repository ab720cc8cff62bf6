"""Local search over the programs for one target: drop, replace or add one test at a time."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from rulesight.search import tuning
from rulesight.search.beam import Beam
from rulesight.search.columns import Applied, Exists, Pattern
from rulesight.search.cutoffs import tuned
from rulesight.search.expansion import Expander
from rulesight.search.hypotheses import Hypothesis, Place, Test
from rulesight.search.scoring import Scorer, Slot
from rulesight.search.tables import TooManyBindings

EMPTY = Hypothesis()
_GAIN = 1e-3


class Climber:
    """With ``starts``, each rule's first test refines one of them. ``met`` gathers the programs
    that were scored."""

    def __init__(self, expander: Expander, starts: Sequence[Pattern] = ()) -> None:
        self.expander, self.sample, self.costs = expander, expander.sample, expander.costs
        self.starts, self.limits = starts, expander.lexicon.limits
        self.met: dict[Hypothesis, None] = {EMPTY: None}
        self._scores: dict[tuple[Hypothesis, Scorer], float] = {}
        self._filled: dict[Hashable, list[Hypothesis]] = {}
        self._peaks: dict[Hashable, Hypothesis] = {}

    def score(self, hypothesis: Hypothesis, scorer: Scorer) -> float:
        """Infinite for a program with an empty test, or with too many bindings."""
        if (key := (hypothesis, scorer)) not in self._scores:
            self._scores[key] = math.inf
            if all(test.pattern != Pattern(0) for test in hypothesis.tests):
                try:
                    verdicts = self.sample.verdicts(hypothesis)
                except TooManyBindings:
                    return math.inf
                self._scores[key] = scorer.score(verdicts, self.costs(hypothesis))
                self.met[hypothesis] = None
        return self._scores[key]

    def errors(self, hypothesis: Hypothesis, scorer: Scorer) -> int:
        return int(scorer.errors(self.sample.verdicts(hypothesis)))

    def best(self, hypotheses: Iterable[Hypothesis], scorer: Scorer) -> Hypothesis:
        return min(hypotheses, key=lambda one: self.score(one, scorer))

    def weakest_part(self, hypothesis: Hypothesis, scorer: Scorer) -> float:
        """The bits that the least useful rule or test saves."""
        smaller = [EMPTY, *self._without_parts(hypothesis)]
        return self.score(self.best(smaller, scorer), scorer) - self.score(hypothesis, scorer)

    def climb(
        self,
        start: Hypothesis,
        scorer: Scorer,
        effort: tuning.Effort,
        admits: Callable[[Hypothesis], bool] = lambda hypothesis: True,
    ) -> Hypothesis:
        """Takes the best improving move, the cheap kinds first, until there is none."""
        current, path = start, []
        while (key := (current, scorer, effort)) not in self._peaks:
            path.append(key)
            for moves in self._moves(current, scorer, effort):
                possible = (one for one in moves if self.score(one, scorer) < math.inf)
                better = self.best([current, *filter(admits, possible)], scorer)
                if self.score(better, scorer) < self.score(current, scorer) - _GAIN:
                    current = better
                    break
            else:
                self._peaks[key] = current
        self._peaks |= dict.fromkeys(path, self._peaks[key])
        return self._peaks[key]

    def _moves(
        self, current: Hypothesis, scorer: Scorer, effort: tuning.Effort
    ) -> Iterator[Iterable[Hypothesis]]:
        bound = self.score(current, scorer)

        def filled(rest: Hypothesis, place: Place) -> list[Hypothesis]:
            return self.fill(rest, place, scorer, effort, bound)

        yield self.simpler(current, scorer)
        budget = self.expander.budget
        for place in () if budget.clock.over else current.places():
            yield self.mend(current, place, scorer, effort, bound)  # one literal needs no budget
        if current.rules and budget.exhausted:
            return
        if len(current.tests) > 1:
            yield filled(EMPTY, Place(0, 0))
        yield [one for rest, place in self._growth(current, scorer) for one in filled(rest, place)]
        for index, rule in enumerate(current.rules if len(current.tests) > 1 else ()):
            if len(rule) > 1:  # one pattern may say what several tests say
                yield filled(current.without_rule(index), Place(len(current.rules) - 1, 0))
        for place in current.places() if len(current.tests) > 1 else ():
            yield filled(current, place)

    def _growth(self, current: Hypothesis, scorer: Scorer) -> Iterator[tuple[Hypothesis, Place]]:
        hits, false_alarms = scorer.tally(self.sample.verdicts(current))
        if hits < scorer.totals[0] and len(current.rules) < self.limits.clauses:
            yield current, Place(len(current.rules), 0)
            for twin in (rule for rule in current.rules if len(rule) == 2):
                # A rule that shares a test with another: this, and either that or something else.
                for place in range(bool(self.starts), 2):
                    yield Hypothesis((*current.rules, twin)), Place(len(current.rules), place)
        for index, rule in enumerate(current.rules if false_alarms else ()):
            if len(rule) < tuning.MOST_TESTS:
                yield current, Place(index, len(rule))

    def _without_parts(self, hypothesis: Hypothesis) -> Iterator[Hypothesis]:
        yield from map(hypothesis.without_rule, range(len(hypothesis.rules)))
        for place in hypothesis.places():
            if len(hypothesis.rules[place.rule]) > 1 and (place.test or not self.starts):
                yield hypothesis.with_test(place)

    def simpler(self, current: Hypothesis, scorer: Scorer) -> Iterator[Hypothesis]:
        """With a part, a literal or a cutoff less, or with its cutoffs tuned."""
        yield from self._without_parts(current)
        yield self._tuned(current, current, scorer)
        for place in current.places():
            test = current[place]
            for pattern in (*self._shorter(current, place), *self._unfolded(test.pattern)):
                shorter = Test(pattern, test.absent)
                yield self._tuned(current.with_test(place, shorter), shorter, scorer)
        for one, other in itertools.permutations(current.cutoffs, 2):
            if one.name == other.name:
                merged = current.moved({one: other.value})
                yield tuned(merged, [other], self.sample, scorer)

    def _shorter(self, hypothesis: Hypothesis, place: Place) -> list[Pattern]:
        """The test's pattern less each literal that its start does not prescribe."""
        pattern, root = hypothesis[place].pattern, self._root(hypothesis, place)
        free = range(len(root.literals), len(pattern.literals))
        return [pattern.without(index, root.size) for index in free]

    def _root(self, hypothesis: Hypothesis, place: Place) -> Pattern:
        def bare(pattern: Pattern) -> tuple[Applied, ...]:
            return pattern.moved(dict.fromkeys(pattern.cutoffs, 0.0)).literals

        own = bare(hypothesis[place].pattern)
        roots = [
            one for one in self.starts if own[: len(one.literals)] == bare(one) and not place.test
        ]
        return min(roots, key=lambda one: len(one.literals), default=Pattern(self.sample.arity))

    def _unfolded(self, pattern: Pattern) -> Iterator[Pattern]:
        """With a helper's literals in place of the helper."""
        for index, literal in enumerate(() if self.starts else pattern.literals):
            if isinstance(helper := literal.column, Exists):
                new = range(pattern.size, pattern.size + helper.pattern.size - helper.arity)
                if new.stop <= self.expander.lexicon.variables:
                    opened = Exists(helper.pattern, helper.pattern.size)
                    yield pattern.without(index, pattern.size).plus(
                        opened, (*literal.variables, *new)
                    )

    def _tuned(self, hypothesis: Hypothesis, part: Hypothesis | Test, scorer: Scorer) -> Hypothesis:
        """With the cutoffs of that part of it tuned."""
        names = {cutoff.name for cutoff in part.cutoffs if cutoff.pinned}
        cutoffs = [one for one in hypothesis.cutoffs if one in part.cutoffs or one.name in names]
        if not cutoffs or self.expander.budget.clock.over:
            return hypothesis
        return tuned(hypothesis, cutoffs, self.sample, scorer)

    def slot(self, hypothesis: Hypothesis, place: Place, scorer: Scorer) -> Slot:
        rule = (*hypothesis.rules, ())[place.rule]
        own, others = (
            rule[: place.test] + rule[place.test + 1 :],
            hypothesis.without_rule(place.rule),
        )
        cost = self.costs(hypothesis.with_test(place)) + tuning.RULE * bool(
            others.rules and not own
        )
        return Slot(scorer, self.sample.verdicts(others), self.sample.passing(own), cost)

    def fill(
        self, rest: Hypothesis, place: Place, scorer: Scorer, effort: tuning.Effort, bound: float
    ) -> list[Hypothesis]:
        """The program with each of the best tests for one place, sought from nothing."""
        rules = [*rest.rules, ()]
        beside = frozenset(rules[place.rule][: place.test] + rules[place.rule][place.test + 1 :])
        key = frozenset(rest.without_rule(place.rule).rules), beside, not place.test, scorer, effort
        if key not in self._filled:
            beam = self._beam(rest, place, scorer, effort, bound)
            starts = self.starts if beam.rooted else [Pattern(self.sample.arity)]
            if beam.slot.positives and (beam.slot.negatives or not beside):
                for absent in beam.signs[:: -1 if beside else 1]:
                    beam.search(starts, absent, self.limits.literals)
            tests = [offer.test for offer in beam.offers()]
            self._filled[key] = self._placed(rest, place, [*tests, *map(Test, starts)], scorer)
        return self._filled[key]

    def best_literal(self, scorer: Scorer, effort: tuning.Effort) -> Hypothesis:
        first = Place(0, 0)
        beam = self._beam(EMPTY, first, scorer, effort, scorer.baseline)
        beam.search(self.starts or [Pattern(self.sample.arity)], absent=False, steps=1)
        tests = [offer.test for offer in beam.offers()]
        return self.best([EMPTY, *self._placed(EMPTY, first, tests, scorer)], scorer)

    def mend(
        self, current: Hypothesis, place: Place, scorer: Scorer, effort: tuning.Effort, bound: float
    ) -> list[Hypothesis]:
        """The program with a test that has up to two more literals, perhaps for one of its own."""
        test, beam = current[place], self._beam(current, place, scorer, effort, bound)
        shorter = [one for one in self._shorter(current, place) if one.literals]
        room = (
            self.limits.literals
            + len(self._root(current, place).literals)
            - len(test.pattern.literals)
        )
        whole = [test.pattern, *self._unfolded(test.pattern)] if room > 0 else []
        beam.search(whole + shorter, test.absent, min(max(room, 1), 2))
        return self._placed(current, place, [offer.test for offer in beam.offers()], scorer)

    def _beam(
        self, rest: Hypothesis, place: Place, scorer: Scorer, effort: tuning.Effort, bound: float
    ) -> Beam:
        rooted = bool(self.starts) and not place.test
        return Beam(self.expander, self.slot(rest, place, scorer), effort, bound, rooted)

    def _placed(
        self, rest: Hypothesis, place: Place, tests: list[Test], scorer: Scorer
    ) -> list[Hypothesis]:
        placed = ((rest.with_test(place, test), test) for test in tests if test.pattern.literals)
        return [self._tuned(hypothesis, test, scorer) for hypothesis, test in placed]

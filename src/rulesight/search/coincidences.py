"""Chooses among the many programs that a few examples allow.

That all positives are symmetric, or have just two colours, would be a coincidence if it were not
the rule. That all have a navy object would not. So a test that the positives pass counts as
shorter, the fewer jumbled scenes pass it. It counts as longer, the more often it fails once the
positives are shaken a little, as "nothing is right of 0.8" does.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import BOX
from rulesight.search import tuning
from rulesight.search.bits import unpack
from rulesight.search.budget import Budget
from rulesight.search.columns import Equals, Exceeds, Fact, Measured, Negated
from rulesight.search.cutoffs import tuned
from rulesight.search.expansion import Expander
from rulesight.search.facts import Facts
from rulesight.search.hypotheses import Hypothesis, Test
from rulesight.search.pairing import short_patterns
from rulesight.search.rivals import probes
from rulesight.search.sample import Sample
from rulesight.search.scoring import Scorer
from rulesight.search.searching import Quest
from rulesight.search.tables import TooManyBindings


def reconsider(quest: Quest, rng: np.random.Generator) -> None:
    """Puts a rule of striking tests in the place of the best program, if it scores better."""
    climber, scorer = quest.climber, quest.train
    judge = _Judge(_beside_made_up(climber.expander, scorer, rng), scorer)
    with suppress(TooManyBindings):
        rules = (Hypothesis.of([one]) for one in judge.best_rules(quest.best))
        best = min([quest.best, *rules], key=judge.score)
        if (
            best != quest.best
            and judge.score(best) < scorer.baseline - scorer.price * tuning.BELIEF
        ):
            retuned = tuned(best, best.cutoffs, climber.sample, scorer)
            quest.best = min([best, retuned], key=judge.score)
            quest.striking = True


class _Judge:
    """The expander's sample has the scorer's examples, then jumbled scenes, and then shaken
    positives. What has ``passed`` is (those scenes, tests)."""

    def __init__(self, expander: Expander, scorer: Scorer) -> None:
        self.expander, self.scorer, self.sample = expander, scorer, expander.sample
        self.examples = len(scorer.positive)

    def score(self, hypothesis: Hypothesis) -> float:
        cost, verdicts = self.expander.costs(hypothesis), self.sample.verdicts(hypothesis)
        if len(hypothesis.rules) == 1:
            cost -= sum(self.expander.costs(one) - self._cost(one) for one in hypothesis.tests)
        else:
            cost += self._fragility(verdicts)
        return self.scorer.score(verdicts[: self.examples], cost)

    def best_rules(self, known: Hypothesis) -> Iterator[list[Test]]:
        """The best rule that grows from each of the most promising tests."""
        if not (tests := [*dict.fromkeys([*known.tests, *self._promising_tests()])]):
            return
        passed = np.stack([self.sample.passing((one,)) for one in tests], 1)
        costs = np.array([*map(self._cost, tests)])
        alone = self._scores(passed, costs)
        for first in _lowest(alone, costs, most=tuning.STRIKING_ROOTS):
            rule, score = [first], alone[first]
            while len(rule) < tuning.MOST_TESTS:
                narrowed = passed & passed[:, rule].all(1, keepdims=True)
                longer = self._scores(narrowed, costs + costs[rule].sum())
                if longer.min() >= score:
                    break
                rule, score = [*rule, int(longer.argmin())], longer.min()
            yield [tests[index] for index in rule]

    def _promising_tests(self) -> Iterator[Test]:
        """The cheapest; those that do best alone; and those that best complete the best so far."""
        lexicon, effort = self.expander.lexicon, tuning.EFFORTS[1]
        leader, lowest = np.ones((len(self.sample), 1), bool), np.inf
        for level in short_patterns(self.expander, effort, tuning.STRIKING_ROOTS):
            covers = unpack(level.covers.T, len(self.sample)).T
            for absent in (False, True)[: 1 + lexicon.limits.negation]:
                telling = np.flatnonzero(self._is_telling(covers ^ absent))
                passed = covers[:, telling] ^ absent
                costs = level.costs[telling] + tuning.NEGATION * absent + self._fragility(passed)
                costs = self._discounted(costs, passed)
                alone = self._scores(passed, costs)
                if alone.min(initial=np.inf) < lowest:
                    leader, lowest = passed[:, [alone.argmin()]], alone.min()
                together = self._scores(passed & leader, costs)
                for index in _lowest(costs, alone, together, most=tuning.STRIKING_TESTS):
                    if lexicon.allows(pattern := level.build(telling.item(index))):
                        yield Test(pattern, absent)

    def _scores(self, passed: np.ndarray, costs: np.ndarray) -> np.ndarray:
        bits = self.scorer.table[self.scorer.tally(passed[: self.examples])]
        return bits + self.scorer.price * costs

    def _is_telling(self, passed: np.ndarray) -> np.ndarray:
        """That nearly all positives pass, and a smaller share of the negatives."""
        hits, false_alarms = self.scorer.tally(passed[: self.examples])
        positives, negatives = self.scorer.totals
        informative = false_alarms * positives < hits * negatives
        return (hits >= tuning.STRIKING_SHARE * positives) & informative

    def _cost(self, test: Test) -> float:
        passed = self.sample.passing((test,))
        cost = self.expander.costs(test) + self._fragility(passed)
        if _only_seems_striking(test) or not self._is_telling(passed):
            return float(cost)
        return float(self._discounted(cost, passed))

    def _fragility(self, passed: np.ndarray) -> np.ndarray:
        """The bits for the share of the positives that pass only until they are shaken."""
        positives = passed[: self.examples][self.scorer.positive]
        shaken = passed[self.examples + tuning.JUMBLED :]
        return tuning.FRAGILE * (positives.mean(0) - shaken.mean(0)).clip(0)

    def _discounted(self, costs: np.ndarray, passed: np.ndarray) -> np.ndarray:
        real, jumbled = passed[: self.examples], passed[self.examples :][: tuning.JUMBLED]
        surprise = np.log2(real.mean(0) / (jumbled.mean(0) + 1 / len(jumbled)))
        return costs - np.clip(tuning.SURPRISE * surprise, 0, tuning.MOST_DISCOUNT * costs)


def _lowest(*keys: np.ndarray, most: int) -> list[int]:
    """The indexes that are among the lowest by some key."""
    return np.unique([np.argsort(one, kind="stable")[:most] for one in keys]).tolist()


def _only_seems_striking(test: Test) -> bool:
    """Jumbling spreads every value over all scenes, and upsets any accident of two counts."""
    parts = [*test.parts()]
    said = [one for one in parts if isinstance(one, Fact | Measured)]
    only_values = all(isinstance(one, Fact) and one.constants for one in said)
    lacks_values = (
        test.absent and only_values and not any(isinstance(one, Negated) for one in parts)
    )
    return lacks_values or any(isinstance(one, Equals | Exceeds) for one in parts)


def _beside_made_up(expander: Expander, scorer: Scorer, rng: np.random.Generator) -> Expander:
    facts = expander.facts
    positives = facts.scenes[np.flatnonzero(scorer.positive)]
    scenes = Scenes.join([facts.scenes, _jumbled(facts.scenes, rng), _shaken(positives, rng)])
    sample = Sample(Facts(scenes, facts.lexicon, facts.with_pairs))
    joint = Expander(sample, expander.costs, Budget(np.inf, expander.budget.clock))
    joint.derivation.grouping.figures = expander.derivation.grouping.figures
    return joint


def _jumbled(scenes: Scenes, rng: np.random.Generator) -> Scenes:
    """Scenes with no order in them: the examples' looks and sizes, mixed and put anywhere."""
    made = probes(scenes, tuning.JUMBLED, rng, rate=1, move=True)
    vectors = made.vectors.copy()
    placed = np.flatnonzero(vectors[:, BOX].any(1))
    vectors[placed, BOX] = vectors[rng.permutation(placed), BOX]
    return replace(made, vectors=vectors)


def _shaken(scenes: Scenes, rng: np.random.Generator) -> Scenes:
    """Copies, each shifted and zoomed a little as a whole, and its objects less by themselves."""
    copies = Scenes.join([scenes] * -(-tuning.SHAKEN // len(scenes)))
    vectors, owners = copies.vectors.copy(), copies.owners
    corners = vectors[:, BOX].reshape(-1, 2, 2)
    centres, halves = corners.mean(1), (corners[:, 1] - corners[:, 0]) / 2
    zooms = rng.lognormal(0, tuning.ZOOM, (len(copies), 1))[owners]
    centres = 0.5 + (centres - 0.5) * zooms + rng.normal(0, tuning.SHIFT, (len(copies), 2))[owners]
    centres += rng.normal(0, tuning.JITTER, centres.shape)
    halves = halves * zooms * rng.lognormal(0, tuning.SIZE_JITTER, (len(halves), 1))
    placed = np.flatnonzero(vectors[:, BOX].any(1))
    vectors[placed, BOX] = np.hstack([centres - halves, centres + halves])[placed]
    return replace(copies, vectors=vectors)

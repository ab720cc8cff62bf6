"""Local search over whole programs: add a clause, add a test to one, or swap a test."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress

from rulesight.search.budget import INTERRUPTED, Budget
from rulesight.search.evaluation import Evaluator
from rulesight.search.facts import Facts
from rulesight.search.lattice import NEAR, OFFERS, Lattice
from rulesight.search.patterns import ABSENT, EXISTS, Hypothesis, Pattern, Test
from rulesight.search.pool import Offer, Pool, best_offers, best_score
from rulesight.search.quantified import count_pool, helper_pools, scene_pool
from rulesight.search.scoring import Scorer, Slot
from rulesight.search.tables import TooManyBindings
from rulesight.search.vocabulary import CLAUSE

# How much of the language is open: then come negated literals and helpers, then negated geometry.
PLAIN, NEGATED, THOROUGH = range(3)
NARROW = 4
# Each beam width has stages: a tier, and the noise that the first climb assumes. None assumes
# nothing, and 0 goes on from the best program so far.
Schedule = tuple[tuple[int, tuple[tuple[int, float | None], ...]], ...]
QUICK: Schedule = ((NARROW, ((PLAIN, None), (NEGATED, 0))),)
SCHEDULE: Schedule = (
    (NARROW, ((PLAIN, None), (PLAIN, 0.01), (NEGATED, None), (NEGATED, 0), (PLAIN, 0.12))),
    (12, ((PLAIN, 0), (PLAIN, None), (PLAIN, 0.12), (THOROUGH, None), (THOROUGH, 0))),
    (32, ((PLAIN, None), (PLAIN, 0.01), (PLAIN, 0.12), (THOROUGH, 0), (THOROUGH, 0.12))),
)
MAX_TESTS = 5
LONG_PROGRAM = 48.0  # in bits; a longer program may be patchwork for what one helper says
LONG_PATTERN = 38.0
AMPLE_EVIDENCE = 60.0
STRAY_ERRORS = 0.01
FEW_EXAMPLES = 100  # too few to vouch for a rule that only the widest beam would find
GAIN = 1e-3


class Composer:
    """Finds short programs that fit. With ``starts``, each clause refines one of them."""

    def __init__(self, facts: Facts, budget: Budget, starts: Sequence[Pattern] = ()) -> None:
        self.facts, self.budget, self.starts = facts, budget, starts
        self.vocabulary, self.limits = facts.vocabulary, facts.vocabulary.limits
        self.evaluator = Evaluator(facts)
        self.found: dict[Hypothesis, None] = {Hypothesis(): None}
        self._climbed: dict[Hashable, Hypothesis] = {}
        self._tier = NEGATED
        self._open_lattices(thorough=False)
        # Each pool, and whether the absence of its tests is a test too.
        self._pools: list[tuple[Pool, bool]] = [
            (count_pool(facts), False),
            (scene_pool(facts), True),
        ]
        self._has_helpers = False

    def _open_lattices(self, thorough: bool) -> None:
        self._thorough = thorough
        self.free = self.rooted = Lattice(self.facts, self.budget, thorough)
        if self.starts:
            self.rooted = Lattice(self.facts, self.budget, thorough, self.starts)

    def _open_helpers(self) -> None:
        if not self._has_helpers:
            lacking, counted = helper_pools(self.facts)
            self._pools += [(lacking, True), (counted, False)]
            self._has_helpers = True

    def _set_tier(self, tier: int, helpers: bool) -> None:
        if tier >= NEGATED and helpers:
            self._open_helpers()
        if tier == THOROUGH and not self._thorough:
            self._open_lattices(thorough=True)
        self._tier = tier
        self.free.plain = self.rooted.plain = tier == PLAIN

    def score(self, hypothesis: Hypothesis, scorer: Scorer) -> float:
        return scorer.score(self.evaluator.verdicts(hypothesis), self.vocabulary.cost(hypothesis))

    def errors(self, hypothesis: Hypothesis, scorer: Scorer) -> int:
        return int(scorer.errors(self.evaluator.verdicts(hypothesis)))

    def fits(self, hypothesis: Hypothesis) -> bool:
        """Whether each test says something, with bindings that fit in memory."""
        if any(test.pattern == Pattern(0) for test in hypothesis.tests):
            return False
        with suppress(TooManyBindings):
            self.evaluator.verdicts(hypothesis)
            return all(name in self.facts.ladders for name, _ in hypothesis.thresholds)
        return False

    def ranking(self, scorer: Scorer) -> list[Hypothesis]:
        """Every program that was tried, best first."""
        return sorted(self.found, key=lambda hypothesis: self.score(hypothesis, scorer))

    def run(self, scorer: Scorer, quick: bool = False) -> Hypothesis:
        """Searches ever wider, until a program settles the matter or widening stops helping."""
        try:
            self._run(scorer, QUICK if quick else SCHEDULE)
        except KeyboardInterrupt:
            self.budget.clock.stopped = INTERRUPTED
        return self.ranking(scorer)[0]

    def choose(self, best: Hypothesis, train: Scorer, both: Scorer) -> Hypothesis:
        """Of the programs that fit the training scenes about as well as ``best``, the one that
        does best on those and the validation scenes together."""
        allowed = self.errors(best, train) + max(1, round(0.01 * sum(train.totals)))

        def admits(hypothesis: Hypothesis) -> bool:
            return self.errors(hypothesis, train) <= allowed

        self._set_tier(max(self._tier, NEGATED), helpers=False)
        starts = [one for one in self.ranking(both) if admits(one)][:2]
        climbed = [self.climb(start, both, NARROW, admits) for start in starts]
        return min(filter(admits, [*climbed, *starts]), key=lambda one: self.score(one, both))

    def _run(self, scorer: Scorer, schedule: Schedule) -> None:
        best, before = Hypothesis(), math.inf
        for width, stages in schedule:
            for tier, noise in stages:
                exact = bool(best.rules) and not self.errors(best, scorer)
                if self.budget.exhausted and best.rules:
                    return
                # Negation might say in one test what a plain program needs several for.
                if self._is_settled(best, scorer) and (len(best.tests) == 1 or self._tier > PLAIN):
                    return
                if exact and noise:
                    continue
                settled = self._is_settled(best, scorer)
                self._set_tier(tier, helpers=not settled)
                start = best if noise == 0 or settled else Hypothesis()
                found = self.climb(start, scorer.assuming(noise or None), width)
                found = self.climb(found, scorer, width)
                best = min(best, found, key=lambda hypothesis: self.score(hypothesis, scorer))
            score = self.score(best, scorer)
            ample = score < scorer.baseline / 2 and scorer.baseline - score > AMPLE_EVIDENCE
            errors = self.errors(best, scorer)
            if ample and 0 < errors <= STRAY_ERRORS * sum(scorer.totals):
                return
            if score > before - GAIN and (best.rules or sum(scorer.totals) < FEW_EXAMPLES):
                return
            before = score

    def _is_settled(self, hypothesis: Hypothesis, scorer: Scorer) -> bool:
        """An exact fit, each part of which explains far more than it costs, is no accident."""
        if not hypothesis.rules or self.errors(hypothesis, scorer):
            return False
        score = self.score(hypothesis, scorer)
        rivals = [Hypothesis(), *self._with_less(hypothesis, literals=False)]
        margins = [self.score(rival, scorer) - score for rival in rivals]
        return margins[0] > AMPLE_EVIDENCE and min(margins) > AMPLE_EVIDENCE / 2

    def climb(
        self,
        start: Hypothesis,
        scorer: Scorer,
        width: int,
        admits: Callable[[Hypothesis], bool] = lambda hypothesis: True,
    ) -> Hypothesis:
        """Takes the best improving move, the cheap kinds first, until there is none."""
        current, path = self.evaluator.tuned(start, scorer), []
        while (
            key := (current, scorer.totals, scorer.noise, width, self._tier)
        ) not in self._climbed:
            self.found[current] = None
            path.append(key)
            bound = self.score(current, scorer)
            for moves in self._moves(current, scorer, width, bound):
                scores = self._scores(filter(admits, moves), scorer)
                better = min(scores, key=scores.__getitem__, default=current)
                if scores.get(better, bound) < bound - GAIN:
                    current = better
                    break
            else:
                self._climbed[key] = current
        self._climbed |= dict.fromkeys(path, self._climbed[key])
        return self._climbed[key]

    def _scores(self, hypotheses: Iterable[Hypothesis], scorer: Scorer) -> dict[Hypothesis, float]:
        scores = {hypothesis: self.score(hypothesis, scorer) for hypothesis in hypotheses}
        self.found |= dict.fromkeys(scores)
        return scores

    def _moves(
        self, current: Hypothesis, scorer: Scorer, width: int, bound: float
    ) -> Iterator[Iterable[Hypothesis]]:
        def fill(rule: int, place: int, width: int) -> list[Hypothesis]:
            nonlocal bound
            filled = self._fill(current, rule, place, scorer, width, bound)
            bound = min([bound, *(self.score(one, scorer) for one in filled)] if width else [bound])
            return filled

        yield self._tuned(self._with_less(current, literals=True), scorer)
        if self.budget.clock.over and current.rules:
            return
        if self.vocabulary.cost(current) > LONG_PROGRAM:
            self._open_helpers()
        if len(current.tests) > 1:
            yield self._fill(Hypothesis(), 0, 0, scorer, width * (self._tier > PLAIN), bound)
        elif self.vocabulary.cost(current) > LONG_PATTERN and not self.errors(current, scorer):
            # Its score prunes so much that a far wider look for a shorter one is cheap.
            yield self._fill(Hypothesis(), 0, 0, scorer, 4 * width, bound)
        for rule, place in current.places():
            test = current.rules[rule][place]
            if _in_lattice(test):
                self.lattice(place).explore_around(test.pattern, current.thresholds)
            yield fill(rule, place, 0)

        for rule, tests in enumerate(current.rules):
            if len(tests) > 1:  # one pattern may say what several tests say
                shortened = [*current.rules[:rule], tests[:1], *current.rules[rule + 1 :]]
                yield self._fill(current.with_rules(shortened), rule, 0, scorer, width, bound)

        hits, false_alarms = scorer.tally(self.evaluator.verdicts(current))
        growth = []
        if hits < scorer.totals[0] and len(current.rules) < self.limits.clauses:
            growth += fill(len(current.rules), 0, width)
        for rule, tests in enumerate(current.rules if false_alarms else ()):
            growth += fill(rule, len(tests), width) if len(tests) < MAX_TESTS else []
        yield growth
        if width and len(current.tests) > 1 and (false_alarms or hits < scorer.totals[0]):
            for rule, place in current.places():
                yield fill(rule, place, width)

    def lattice(self, place: int) -> Lattice:
        return self.free if place else self.rooted

    def _with_less(self, hypothesis: Hypothesis, literals: bool) -> Iterator[Hypothesis]:
        """Without one clause, one test, or one literal."""
        for rule, place in hypothesis.places():
            tests = hypothesis.rules[rule]
            if not place:
                yield hypothesis.with_rules([one for one in hypothesis.rules if one is not tests])
            if len(tests) > 1 and (place or not self.starts):
                yield hypothesis.put(rule, place, None)
            if literals and _in_lattice(tests[place]):
                for pattern in self.lattice(place).generalisations(tests[place].pattern):
                    yield hypothesis.put(rule, place, tests[place]._replace(pattern=pattern))

    def _tuned(self, hypotheses: Iterable[Hypothesis], scorer: Scorer) -> list[Hypothesis]:
        tuned = (self.evaluator.tuned(one, scorer) for one in hypotheses if self.fits(one))
        return [hypothesis for hypothesis in tuned if self.fits(hypothesis)]

    def slot(self, hypothesis: Hypothesis, rule: int, place: int, scorer: Scorer) -> Slot:
        rules, thresholds = [*hypothesis.rules, ()], hypothesis.thresholds
        own = rules[rule][:place] + rules[rule][place + 1 :]
        others = Hypothesis(hypothesis.rules[:rule] + hypothesis.rules[rule + 1 :], thresholds)
        cost = self.vocabulary.cost(hypothesis.put(rule, place, None))
        cost += CLAUSE * (bool(others.rules) and not own)
        return Slot(
            scorer, self.evaluator.verdicts(others), self.evaluator.passing(own, thresholds), cost
        )

    def _fill(
        self, current: Hypothesis, rule: int, place: int, scorer: Scorer, width: int, bound: float
    ) -> list[Hypothesis]:
        """The program with each of the best tests for one place."""
        slot, offers = self.slot(current, rule, place, scorer), list[Offer]()
        if not (slot.positives and (slot.negatives or not place)):
            return []
        unrestricted = bool(place) or not self.starts
        polarities = (False, True)[: 1 + (unrestricted and self.limits.negation)]
        for pool, negatable in self._pools if unrestricted else ():
            tally = pool.tally(slot, bound + NEAR)
            for absent in polarities[: 1 + negatable]:
                offers += pool.offers(slot, tally, absent, OFFERS, bound + NEAR)
        for absent in polarities[:: -1 if place else 1]:
            bound = best_score(offers, bound)
            offers += self.lattice(place).search(slot, absent, width, bound)

        offers = [offer for offer in offers if self.vocabulary.allows(offer.test.pattern)]
        filled = []
        for offer in best_offers(offers, OFFERS):
            hypothesis = current.put(rule, place, offer.test, offer.thresholds)
            filled += [hypothesis.at(offer.thresholds), hypothesis]
        return self._tuned(dict.fromkeys(filled), scorer)


def _in_lattice(test: Test) -> bool:
    return test.quantifier in (EXISTS, ABSENT)

"""Each target's search: one loop that raises the effort while the score improves."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

from rulesight.progress import progress
from rulesight.search import tuning
from rulesight.search.budget import INTERRUPTED
from rulesight.search.climbing import EMPTY, Climber
from rulesight.search.hypotheses import Hypothesis, Place, is_plain
from rulesight.search.pairing import Pairing
from rulesight.search.scoring import Scorer


class Belief(Enum):
    FOUND = "the labels are too well explained for chance"
    TENTATIVE = "it is likely, but there are too few examples to rule out chance"
    NONE = "no program does better than chance"


@dataclass
class Quest:
    """The search for one target. ``train`` scores the training examples, and ``both`` the
    validation examples as well. Each of the task's ``targets`` is another chance of a fluke.
    A ``striking`` program was chosen for an order that the positives share.
    """

    climber: Climber
    train: Scorer
    both: Scorer
    targets: int = 1
    best: Hypothesis = EMPTY
    effort: tuning.Effort = tuning.EFFORTS[0]
    done: bool = field(default=False, init=False)
    striking: bool = field(default=False, init=False)

    @property
    def exact(self) -> bool:
        return bool(self.best.rules) and not self.climber.errors(self.best, self.train)

    @property
    def has_few_examples(self) -> bool:
        return self.targets * self.both.baseline < tuning.FEW_BITS

    @property
    def well_founded(self) -> bool:
        """Whether each part of the best program explains far more than it costs."""
        return (
            bool(self.best.rules)
            and self.climber.weakest_part(self.best, self.train) > tuning.AMPLE
        )

    def worth(self, effort: tuning.Effort) -> tuning.Effort:
        """A narrower effort where what is unexplained may be only chance."""
        hopeless = (effort.depth > 1 or self.targets > 1) and self.belief() is Belief.NONE
        if effort.depth and (hopeless or self.errs_like_noise):
            return effort._replace(width=tuning.CHECKING_WIDTH, cells=tuning.CHECKING_CELLS)
        return effort

    def try_harder(self, effort: tuning.Effort, pairing: Pairing) -> None:
        climber, scorer, before = self.climber, self.train, self.best
        self.effort, bound = effort, climber.score(before, scorer)
        self._consider(*climber.fill(EMPTY, Place(0, 0), scorer, effort, bound))
        fresh = self.best != before
        self._consider(climber.climb(self.best, scorer, effort))
        if not self._is_settled and not climber.expander.budget.exhausted:
            if not (fresh or self.well_founded):
                self._consider(climber.climb(EMPTY, scorer, effort))
            if effort.depth == 1 and not climber.starts:
                pairs = pairing.best(scorer)
                if (paired := climber.best([self.best, *pairs], scorer)) != self.best:
                    self._consider(climber.climb(paired, scorer, effort))
            pure = climber.climb(EMPTY, scorer.demanding_purity, effort)
            self._consider(climber.climb(pure, scorer, effort))
            if self.exact and not self._is_settled:  # it may be an "or" in disguise
                start = climber.best_literal(scorer.demanding_purity, effort)
                self._consider(climber.climb(start, scorer, effort))
        if effort.depth and climber.costs(self.best) > tuning.PATCHWORK:
            self._try_two_tests(effort)
        improved = climber.score(self.best, scorer) < bound - tuning.NEAR
        if self.exact and self.well_founded:
            self.done = self._is_settled or effort.depth > 0
        elif effort.depth and not (improved and self.belief() is Belief.FOUND):
            few = scorer.baseline < tuning.FEW_BITS
            self.done = few or effort.depth > 1 or self.errs_like_noise
        elif effort.depth:  # if no operator has helped, nesting them deeper will not
            self.done = self.errs_like_noise and is_plain(self.best)

    @property
    def errs_like_noise(self) -> bool:
        """Wrong labels are few and fall on both sides. A rule that is only near the true one is
        often too strict or too lax."""
        if self.exact or not self.well_founded:
            return False
        hits, false_alarms = self.train.tally(self.climber.sample.verdicts(self.best))
        positives, negatives = self.train.totals
        covered, rest = hits + false_alarms, positives + negatives - hits - false_alarms
        rates = false_alarms / max(covered, 1), (positives - hits) / max(rest, 1)
        few = false_alarms + positives - hits <= tuning.USUAL_NOISE * (positives + negatives)
        return few and tuning.LOPSIDED * max(rates) <= min(rates)

    @property
    def _is_settled(self) -> bool:
        short = self.climber.costs(self.best) <= tuning.SHORT_TEST
        return self.exact and short and self.well_founded

    def _try_two_tests(self, effort: tuning.Effort) -> None:
        """Starts from a literal that nearly all positives pass, and leaves that one as it is."""
        climber, scorer = self.climber, self.train
        climber.expander.budget.grant(tuning.EFFORTS[0].cells)
        first = climber.best_literal(scorer.demanding_completeness, effort)
        if first.rules:
            bound = climber.score(self.best, scorer)
            both = climber.fill(first, Place(0, 1), scorer, effort, bound)
            self._consider(*both)
            if self.best in both:
                self._consider(climber.climb(self.best, scorer, effort))

    def _consider(self, *others: Hypothesis) -> None:
        self.best = self.climber.best([self.best, *others], self.train)

    def validate(self) -> None:
        """Of the programs that fit the training examples about as well as the best, takes the one
        that does best on those and the validation examples together."""
        climber, train = self.climber, self.train
        allowed = climber.errors(self.best, train) + max(1, round(0.01 * sum(train.totals)))

        def admits(hypothesis: Hypothesis) -> bool:
            return climber.errors(hypothesis, train) <= allowed

        starts = sorted(
            filter(admits, [*climber.met]), key=lambda one: climber.score(one, self.both)
        )
        effort = self.effort._replace(width=tuning.EFFORTS[0].width)
        climbed = [climber.climb(start, self.both, effort, admits) for start in starts[:2]]
        self.best = climber.best(climbed, self.both)

    def evidence(self) -> float:
        """The bits that the best program saves, at its full price."""
        climber, scorer = self.climber, self.both
        cost = climber.costs(self.best) - min(map(climber.costs, climber.starts), default=0)
        cost += math.log2(self.targets)
        return scorer.baseline - scorer.score(climber.sample.verdicts(self.best), 0) - cost

    def belief(self) -> Belief:
        if not self.best.rules:
            return Belief.NONE
        if self.evidence() >= tuning.BELIEF:
            return Belief.FOUND
        if self.striking:
            return Belief.TENTATIVE
        cost = self.both.baseline - self.evidence()
        fits = not self.climber.errors(self.best, self.both)
        likely = cost <= max(tuning.LIKELY_PROGRAM, self.both.baseline)
        return Belief.TENTATIVE if fits and likely and self.has_few_examples else Belief.NONE


def search(quests: Sequence[Quest], efforts: Sequence[tuning.Effort] = tuning.EFFORTS) -> None:
    """The targets take turns, so that a time limit leaves each with the best of an equal effort."""
    expander = quests[0].climber.expander
    budget, facts, pairing = expander.budget, expander.facts, Pairing(expander)
    crowding = max(facts.items(2) * facts.with_pairs / tuning.USUAL_PAIRS, 1) ** 0.5

    def allow(effort: tuning.Effort) -> None:
        budget.cells = effort.cells * crowding / len(quests) ** 0.5

    try:
        with progress("Searching", len(efforts) * len(quests)) as advance:
            for effort, quest in itertools.product(efforts, quests):
                first = effort is tuning.EFFORTS[0] and quest is quests[0]
                if not quest.done and (first or not budget.clock.over):
                    allow(own := quest.worth(effort))
                    quest.try_harder(own, pairing)
                advance(1)
    except KeyboardInterrupt:
        budget.clock.stopped = INTERRUPTED
        for quest in quests:
            quest.best = quest.climber.best([*quest.climber.met], quest.train)
    for quest in quests:
        if quest.both.totals != quest.train.totals and not budget.clock.over:
            allow(tuning.EFFORTS[0])
            quest.validate()

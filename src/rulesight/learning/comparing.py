"""Sets a found program beside the others that the search met."""

from collections.abc import Sequence

import numpy as np

from rulesight.learning.summary import RivalSummary, SizeRow
from rulesight.logic.language import length_of
from rulesight.logic.syntax import Clause
from rulesight.scenes.describing import describe_scene
from rulesight.search import tuning
from rulesight.search.climbing import EMPTY, Climber
from rulesight.search.cutoffs import polished
from rulesight.search.hypotheses import Hypothesis
from rulesight.search.rivals import alternatives, find_rivals
from rulesight.search.scoring import Scorer
from rulesight.search.searching import Quest
from rulesight.search.writing import Writer

FOLDS = 4
MOST_CANDIDATES = 3


class Comparer:
    """Each other program is written on its own, but with the names that ``writer`` has given."""

    def __init__(self, target: str, quest: Quest, writer: Writer) -> None:
        self.target, self.quest, self.writer = target, quest, writer
        self.climber, self.arity = quest.climber, quest.climber.sample.arity

    def sizes(self) -> list[SizeRow]:
        """Each size at which a program is more accurate than all smaller ones."""
        climber, scorer, best = self.climber, self.quest.train, self.quest.best
        shorter = [one for one in climber.met if one.rules and _length(one) < _length(best)]
        errors = {one: climber.errors(one, scorer) for one in (*shorter, best)}
        rows: list[SizeRow] = []
        own = self._row(best)
        for one in sorted(errors, key=lambda one: (_length(one), errors[one], climber.costs(one))):
            accuracy = 1 - errors[one] / sum(scorer.totals)
            if one != best and (not rows or accuracy > rows[-1].accuracy):
                row = self._row(one)  # written out, a helper may be longer than the others
                rows = [smaller for smaller in rows if smaller.literals < row.literals] + [row]
        return [row for row in rows if row.literals < own.literals] + [own]

    def candidates(self) -> list[SizeRow]:
        """The best programs that fit, though none can be told from chance."""
        quest = self.quest
        every = dict.fromkeys([quest.best, *alternatives(quest)])
        fitting = [one for one in every if not self.climber.errors(one, quest.both)]
        return [*map(self._row, fitting[:MOST_CANDIDATES])]

    def rivals(self, rng: np.random.Generator) -> list[RivalSummary]:
        if self.arity or self.climber.expander.budget.clock.over:
            return []
        summaries = []
        for other, scene, verdict in find_rivals(self.quest, rng):
            clauses, thresholds = self._written(other)
            objects = describe_scene(scene, 0)
            summaries.append(
                RivalSummary(self.target, [*map(str, clauses)], objects, verdict, None, thresholds)
            )
        return summaries

    def held_out_verdicts(self, rng: np.random.Generator) -> np.ndarray:
        """Each example's verdict by the program that a short search picks without its label."""
        climber, scorer, best = self.climber, self.quest.train, self.quest.best
        folds = rng.permutation(len(climber.sample)) % FOLDS
        verdicts = climber.sample.verdicts(best)
        effort = self.quest.effort._replace(width=tuning.EFFORTS[0].width)
        for held_out in (folds == fold for fold in range(FOLDS)):
            rest = Scorer(scorer.positive & ~held_out, scorer.negative & ~held_out)
            if min(rest.totals):
                climber.expander.budget.cells = tuning.RIVAL_CELLS / FOLDS
                fresh = Climber(climber.expander, climber.starts)
                chosen = fresh.best(fresh.simpler(best, rest), rest)
                if not self.quest.well_founded:
                    chosen = fresh.best([fresh.climb(EMPTY, rest, effort), chosen], rest)
                chosen = polished(chosen, climber.sample, rest, {})
                verdicts[held_out] = climber.sample.verdicts(chosen)[held_out]
            else:
                verdicts[held_out] = rest.totals[0] > 0
        return verdicts

    def _row(self, hypothesis: Hypothesis) -> SizeRow:
        scorer = self.quest.train
        clauses, _ = self._written(hypothesis)
        accuracy = 1 - self.climber.errors(hypothesis, scorer) / sum(scorer.totals)
        return SizeRow(
            self.target, length_of(clauses), accuracy, sum(scorer.totals), [*map(str, clauses)]
        )

    def _written(self, hypothesis: Hypothesis) -> tuple[list[Clause], dict[str, float]]:
        """Its clauses, and the thresholds in which it differs from the program."""
        if hypothesis != self.quest.best:
            kept = {cutoff.name: [cutoff.value] for cutoff in self.quest.best.cutoffs}
            hypothesis = polished(hypothesis, self.climber.sample, self.quest.both, kept)
        named = self.writer.thresholds
        writer = Writer(self.writer.lexicon, [self.target], named)
        clauses = writer.program(hypothesis, self.target, self.arity)
        logistics = self.writer.lexicon.grounding.logistics
        own = writer.thresholds.items()
        return clauses, {name: value for name, value in own if name in logistics.keys() - named}


def estimate(comparers: Sequence[Comparer], seed: int) -> float:
    """The accuracy to expect on new data: by cross-validation, and never quite 1."""
    quests = [comparer.quest for comparer in comparers]
    verdicts = np.stack([one.held_out_verdicts(np.random.default_rng(seed)) for one in comparers])
    labels = np.stack([quest.train.positive for quest in quests])
    right = (verdicts == labels).all(0)[quests[0].train.positive | quests[0].train.negative]
    return float((right.sum() + 1) / (len(right) + 2))


def _length(hypothesis: Hypothesis) -> int:
    return sum(len(test.pattern.literals) + test.absent for test in hypothesis.tests)

"""Runs the search: on a sample, which grows by the examples that its programs get wrong."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rulesight.learning.examples import Examples
from rulesight.scenes.subjects import Subjects, subjects_of
from rulesight.search import tuning
from rulesight.search.budget import Budget, Clock
from rulesight.search.climbing import EMPTY, Climber
from rulesight.search.coincidences import reconsider
from rulesight.search.columns import Pattern
from rulesight.search.costs import Costs
from rulesight.search.cutoffs import polished, tuned
from rulesight.search.expansion import Expander
from rulesight.search.facts import Facts
from rulesight.search.hypotheses import Hypothesis, is_plain
from rulesight.search.lexicon import Lexicon
from rulesight.search.sample import Sample
from rulesight.search.scoring import Scorer
from rulesight.search.searching import Belief, Quest, search
from rulesight.search.tables import TooManyBindings

Quests = dict[str, Quest]


def believed(quest: Quest) -> Hypothesis:
    return EMPTY if quest.belief() is Belief.NONE else quest.best


@dataclass
class Proposer:
    """``starts`` are the patterns that each target's rules must refine, and ``preferred`` the
    thresholds that stay if they fit as well as any."""

    lexicon: Lexicon
    targets: Sequence[str]
    train: Examples
    val: Examples
    clock: Clock
    rng: np.random.Generator
    starts: Mapping[str, Sequence[Pattern]] = field(default_factory=dict)
    preferred: Mapping[str, float] = field(default_factory=dict)

    def propose(self, efforts: Sequence[tuning.Effort]) -> Quests:
        """Rows are examples: scenes, or their objects or pairs."""
        self._costs = Costs(self.lexicon, self.train.arity)
        self._val_rows = self.val.sample_rows(
            tuning.VALIDATION_SAMPLE, tuning.SAMPLE_PAIRS / 4, self.rng
        )
        rows = self._rows(tuning.WHOLE_SET)
        if len(self.train.truths) > len(rows) > tuning.FIRST_SAMPLE * len(self.targets):
            # A plain program that also fits what it has not seen needs no more search.
            quests = self._search(self._rows(tuning.FIRST_SAMPLE * len(self.targets)), efforts[:1])
            if self.clock.over or (
                all(one.exact for one in quests.values()) and not len(self._mistakes(quests))
            ):
                self._polish(quests)
                return quests
        quests = self._search(rows, efforts)
        for _ in range(tuning.ROUNDS):
            if len(rows) == len(self.train.truths) or self.clock.over:
                break
            if not all(quest.exact for quest in quests.values()):
                larger = self._rows(tuning.NOISY_SAMPLE)
                found = any(quest.belief() is Belief.FOUND for quest in quests.values())
                if len(larger) > len(rows) * (1 if found else 1.5):
                    quests = self._refitted(larger, quests, efforts[:2])
                break
            if not len(mistakes := np.setdiff1d(self._mistakes(quests), rows)):
                break
            rows = np.union1d(rows, self.rng.permutation(mistakes)[: tuning.ADDED_MISTAKES])
            quests = self._refitted(rows, quests, efforts)
        if efforts is tuning.EFFORTS:
            self._reconsider(quests)
        self._polish(quests)
        return quests

    def _reconsider(self, quests: Quests) -> None:
        """For one target about scenes, whose examples leave much open."""
        quest, *others = quests.values()
        guided = quest.climber.starts or len(self.val.truths)
        if others or guided or self.train.arity or self.clock.over:
            return
        # One fact that fits beyond chance stands. What else the positives share is a rival.
        literals = sum(len(test.pattern.literals) for test in quest.best.tests)
        plain = literals == 1 and is_plain(quest.best) and quest.best.tests[0].pattern.size == 1
        if plain and not quest.best.cutoffs and quest.exact and quest.belief() is Belief.FOUND:
            return
        if quest.has_few_examples and not quest.well_founded:
            reconsider(quest, self.rng)

    def _rows(self, most: int) -> np.ndarray:
        return self.train.sample_rows(most, tuning.SAMPLE_PAIRS, self.rng)

    def _search(self, rows: np.ndarray, efforts: Sequence[tuning.Effort]) -> Quests:
        return self._continued(self._quests(rows), efforts)

    def _continued(self, quests: Quests, efforts: Sequence[tuning.Effort]) -> Quests:
        search([*quests.values()], efforts)
        return quests

    def _refitted(
        self, rows: np.ndarray, earlier: Quests, efforts: Sequence[tuning.Effort]
    ) -> Quests:
        """Starts from the earlier programs, and searches afresh for those that no longer fit."""
        quests = self._quests(rows)
        for quest, before in zip(quests.values(), earlier.values(), strict=True):
            quest.effort = before.effort._replace(width=tuning.EFFORTS[0].width)
            climber, start = quest.climber, before.best
            climber.expander.budget.cells = tuning.EFFORTS[0].cells
            if climber.score(start, quest.train) < np.inf:
                quest.best = tuned(start, start.cutoffs, climber.sample, quest.train)
                if not (before.exact and quest.exact):
                    quest.best = climber.climb(quest.best, quest.train, quest.effort)
            quest.done = quest.exact or (not before.exact and quest.belief() is Belief.FOUND)
        return self._continued(quests, efforts)

    def _quests(self, rows: np.ndarray) -> Quests:
        examples = Examples.join(self.train, self.val)
        every = np.concatenate([rows, self._val_rows + len(self.train.truths)])
        # With the examples of a label side by side, counting skips the words that hold none.
        every = every[np.lexsort(examples.truths[every].T)]
        sample, truths = self._sample(examples, every), examples.truths[every]
        expander = Expander(sample, self._costs, Budget(0, self.clock))
        training, quests = every < len(self.train.truths), {}
        for target, labels in zip(self.targets, truths.T, strict=True):
            both = train = Scorer(labels == 1, labels == 0)
            if not training.all():
                train = Scorer(both.positive & training, both.negative & training)
            quests[target] = Quest(
                Climber(expander, self.starts.get(target, ())), train, both, len(self.targets)
            )
        return quests

    def _sample(self, examples: Examples, rows: np.ndarray) -> Sample:
        subjects = subjects_of(examples.scenes.counts, examples.arity)
        scenes, owner = subjects.scene[rows], np.arange(len(rows))
        if examples.arity:
            scenes, owner = np.unique(scenes, return_inverse=True)
        with_pairs = (examples.scenes.counts[scenes] ** 2).sum() <= tuning.CROWDED_PAIRS
        facts = Facts(
            examples.scenes[scenes], self.lexicon, bool(with_pairs) or examples.arity == 2
        )
        return Sample(facts, Subjects(owner, subjects.objects[:, rows]))

    def _mistakes(self, quests: Quests) -> np.ndarray:
        """The training rows that the programs get wrong, among enough to find some."""
        train, found = self.train, [np.zeros(0, dtype=int)]
        for rows in train.rows_in_parts(tuning.SAMPLE_PAIRS):
            sample = self._sample(train, rows)
            try:
                verdicts = np.stack([sample.verdicts(quest.best) for quest in quests.values()], 1)
            except TooManyBindings:
                continue
            found.append(rows[(abs(verdicts - train.truths[rows]) > 0.5).any(1)])
            if sum(map(len, found)) > 4 * tuning.ADDED_MISTAKES or self.clock.over:
                break
        return np.concatenate(found)

    def _polish(self, quests: Quests) -> None:
        """Rounds the cutoffs. Those of earlier targets are kept if they fit, or if they must be."""
        preferred = defaultdict(list, {name: [value] for name, value in self.preferred.items()})
        pinned: dict[str, float] = {}
        for quest in quests.values():
            if quest.belief() is Belief.NONE:
                continue
            sample, scorer = quest.climber.sample, quest.both
            if quest.striking:  # Its cutoffs were not chosen for the labels alone.
                verdicts = sample.verdicts(quest.best)
                scorer = Scorer(verdicts, ~verdicts)
            best = polished(quest.best, sample, scorer, preferred)
            fixed = {
                one: pinned.setdefault(one.name, one.value) for one in best.cutoffs if one.pinned
            }
            quest.best = best.moved(fixed)
            for cutoff in quest.best.cutoffs:
                preferred[cutoff.name].append(cutoff.value)

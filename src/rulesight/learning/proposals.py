"""Runs the search for one target: on a sample, which grows by the scenes that it gets wrong."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from rulesight.learning.examples import Examples
from rulesight.learning.summary import RivalSummary, SizeRow
from rulesight.learning.thresholds import adopt
from rulesight.logic.syntax import Clause
from rulesight.progress import progress
from rulesight.reasoning.reasoner import Reasoner
from rulesight.scenes.describing import describe_scene
from rulesight.search.budget import Budget, Clock
from rulesight.search.clauses import Writer
from rulesight.search.composer import NARROW, Composer
from rulesight.search.facts import Facts
from rulesight.search.patterns import Hypothesis, Pattern, Test, Use
from rulesight.search.rivals import find_rivals
from rulesight.search.scoring import Scorer
from rulesight.search.vocabulary import Vocabulary

WHOLE_SET, FIRST_SAMPLE, NOISY_SAMPLE, VALIDATION_SAMPLE = 700, 256, 2000, 200
SAMPLE_PAIRS = 2_000_000
ROUNDS, ADDED_MISTAKES = 4, 64
EFFORT, EFFORT_PER_PAIR = 4e9, 6000
RUNNERS_UP, MOST_CONTEXTS = 4, 6
SIGNIFICANCE, SHORT_PROGRAM = 4.0, 17.0  # bits
RARE = 0.1


@dataclass
class Proposal:
    """The search's result for one target. ``scorer`` spans the training and validation samples."""

    target: str
    best: Hypothesis
    composer: Composer
    scorer: Scorer
    train_scorer: Scorer
    unadopted: Hypothesis
    exact: bool = False

    def clauses(self, writer: Writer) -> list[Clause]:
        return writer.clauses(self.best, self.target)

    def runners_up(self, writer: Writer) -> list[Clause]:
        """Other clauses that did well, at the thresholds that now hold. Descent sees only the
        training scenes, so programs that only validation tells from the best are left out."""
        graded = {name for name, _ in self.unadopted.thresholds}

        def overruled(other: Hypothesis) -> bool:
            on_train, on_both = (
                self.composer.errors(other, scorer) - self.composer.errors(self.unadopted, scorer)
                for scorer in (self.train_scorer, self.scorer)
            )
            return on_train <= 0 < on_both

        others = (
            clause
            for hypothesis in self.composer.ranking(self.scorer)[: 10 * RUNNERS_UP]
            if {name for name, _ in hypothesis.thresholds} <= graded and not overruled(hypothesis)
            for clause in writer.clauses(hypothesis, self.target)
        )
        own = self.clauses(writer)
        return [clause for clause in dict.fromkeys(others) if clause not in own][:RUNNERS_UP]

    def contexts(self, predicate: str, writer: Writer) -> Iterator[Clause]:
        """Clauses in which a predicate that is not yet trained might supply what is missing."""
        slot = self.composer.slot(Hypothesis(), 0, 0, self.train_scorer)
        necessary, vocabulary = self.composer.rooted.necessary(slot), self.composer.vocabulary
        features = [one for one in vocabulary.features if one.predicate == predicate]
        for feature in features[:MOST_CONTEXTS]:
            for size in range(feature.arity + 1):  # how many of its objects are new
                new = tuple(range(necessary.size, necessary.size + size))
                places = itertools.permutations(range(necessary.size + size), feature.arity)
                placed = (one for one in places if tuple(v for v in one if v in new) == new)
                for variables in itertools.islice(placed, MOST_CONTEXTS):
                    pattern = necessary.plus(Use(feature, variables))
                    if pattern.size <= vocabulary.variables:
                        yield from writer.clauses(Hypothesis(((Test(pattern),),)), self.target)

    def sizes(self, writer: Writer) -> list[SizeRow]:
        """Each size at which a program is more accurate than all smaller ones."""
        composer, scorer = self.composer, self.train_scorer
        slot, met = composer.slot(Hypothesis(), 0, 0, scorer), [self.unadopted]
        for pool in composer.rooted.levels[: self.best.literals]:
            if pool.size:
                p, n = slot.tally(pool.covers)
                test, thresholds = pool[int(np.argmax(p - n - pool.costs / 1000))]
                met.append(Hypothesis(((test,),), thresholds))
        met += [one for one in composer.ranking(scorer) if one.literals < self.best.literals]
        errors = {
            one: composer.errors(one, scorer) for one in met if one.literals and composer.fits(one)
        }
        rows: list[SizeRow] = []
        for one in sorted(errors, key=lambda one: (one.literals, errors[one])):
            accuracy = 1 - errors[one] / sum(scorer.totals)
            if one is self.unadopted or not rows or accuracy > rows[-1].accuracy:
                clauses = writer.program(self.best if one is self.unadopted else one, self.target)
                rows.append(
                    SizeRow(self.target, one.literals, accuracy, sum(scorer.totals), clauses)
                )
        return rows

    def rivals(self, writer: Writer, rng: np.random.Generator) -> list[RivalSummary]:
        if not self.best.rules or self.composer.budget.clock.over:
            return []
        summaries, own = [], dict(self.best.thresholds)
        for other, scene, verdict in find_rivals(self.composer, self.unadopted, self.scorer, rng):
            clauses, objects = writer.program(other, self.target), describe_scene(scene, 0)
            thresholds = {name: value for name, value in other.thresholds if name not in own}
            summaries.append(RivalSummary(self.target, clauses, objects, verdict, None, thresholds))
        return summaries


@dataclass
class Proposer:
    """``starts`` are the patterns that each target's clauses must refine."""

    vocabulary: Vocabulary
    clock: Clock
    rng: np.random.Generator
    starts: Mapping[str, Sequence[Pattern]] = field(default_factory=dict)
    trusted: Collection[str] = ()
    quick: bool = False

    def propose(
        self, target: str, train: Examples, val: Examples, fixed: Mapping[str, float]
    ) -> Proposal:
        """``fixed`` thresholds were settled by other targets."""
        val = val[val.sample(VALIDATION_SAMPLE, SAMPLE_PAIRS / 4, self.rng)]
        search = partial(self._search, target, val=val, fixed=fixed)
        sample, proposal = train.sample(WHOLE_SET, SAMPLE_PAIRS, self.rng), None
        if len(train) > len(sample) > FIRST_SAMPLE:  # a simple rule shows in a few scenes
            few = train.sample(FIRST_SAMPLE, SAMPLE_PAIRS, self.rng)
            if (first := search(train[few], quick=True)).exact or self.clock.over:
                sample, proposal = few, first
        proposal = proposal or search(train[sample])
        for _ in range(ROUNDS):
            if len(sample) == len(train) or self.clock.over:
                break
            if not proposal.exact:
                larger = train.sample(NOISY_SAMPLE, SAMPLE_PAIRS, self.rng)
                return (
                    search(train[larger], earlier=proposal)
                    if len(larger) > len(sample)
                    else proposal
                )
            mistakes = np.setdiff1d(np.flatnonzero(self._wrong(proposal, train)), sample)
            if not len(mistakes):
                break
            sample = np.union1d(sample, self.rng.permutation(mistakes)[:ADDED_MISTAKES])
            proposal = search(train[sample], earlier=proposal)
        return proposal

    def _wrong(self, proposal: Proposal, examples: Examples) -> np.ndarray:
        background, writer = self.vocabulary.program, Writer(self.vocabulary.program)
        clauses = [*background.clauses, *proposal.clauses(writer), *writer.helpers.values()]
        reasoner = Reasoner(clauses, grounding=self.vocabulary.grounding, targets=[proposal.target])
        return examples.wrong(reasoner.truths(examples.scenes))

    def _search(
        self,
        target: str,
        train: Examples,
        val: Examples,
        fixed: Mapping[str, float],
        earlier: Proposal | None = None,
        quick: bool = False,
    ) -> Proposal:
        both = Examples.join(train, val)
        facts, labels = Facts(both.scenes, self.vocabulary, fixed), both.truths[:, 0]
        training = np.arange(len(both)) < len(train)
        scorer = Scorer(labels == 1, labels == 0)
        train_scorer = Scorer(scorer.positive & training, scorer.negative & training)
        effort = EFFORT + EFFORT_PER_PAIR * len(facts.left)
        with progress(f"Searching for {target}", effort) as advance:
            budget = Budget(effort, self.clock, advance)
            composer = Composer(facts, budget, self.starts.get(target, ()))
            if earlier and earlier.best.rules and composer.fits(earlier.best):
                best = composer.climb(earlier.best, train_scorer, NARROW)
                if earlier.exact and composer.errors(best, train_scorer):
                    best = composer.run(train_scorer, quick or self.quick)
            else:
                best = composer.run(train_scorer, quick or self.quick)
            if len(val):
                best = composer.choose(best, train_scorer, scorer)
        if not _is_significant(composer, best, scorer):
            best = Hypothesis()
        adopted = adopt(composer, best, scorer, self.trusted)
        exact = bool(best.rules) and not composer.errors(best, train_scorer)
        return Proposal(target, adopted, composer, scorer, train_scorer, best, exact)


def _is_significant(composer: Composer, hypothesis: Hypothesis, scorer: Scorer) -> bool:
    """Whether the program says more about the labels than it takes to write at the full price.

    A handful of examples can never say that much, so an exact fit also passes if it is very
    short, or picks out a rare class with one test.
    """
    cost = composer.vocabulary.cost(hypothesis)
    cost -= min(map(composer.vocabulary.pattern_cost, composer.starts), default=0)
    saved = scorer.baseline - scorer.bits(*scorer.tally(composer.evaluator.verdicts(hypothesis)))
    if composer.errors(hypothesis, scorer):
        return saved >= cost + SIGNIFICANCE
    rare = min(scorer.totals) <= RARE * sum(scorer.totals) and len(hypothesis.tests) == 1
    return saved >= cost - SIGNIFICANCE or cost <= SHORT_PROGRAM or rare

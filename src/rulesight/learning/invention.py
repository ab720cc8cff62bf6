"""Learns what things look like, where their named attributes do not explain the labels.

The search picks among seeds, which are clusters of crops. A network takes over each seed that it
picked, and descent through the reasoner sharpens the networks on the labels. Then the search runs
again. The result stands only if it does better on labels that the networks never saw.
"""

from __future__ import annotations

import copy
import gc
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rulesight.learning.examples import Examples
from rulesight.learning.induction import CHECKED_SCENES, Induction
from rulesight.learning.networks import FEWEST_HELD_OUT, hold_out, judge_held_out, train_networks
from rulesight.learning.seeds import Seed, Seedbed, has_named_colours, looks_vary, mergers
from rulesight.learning.teaching import teach_clusters, teach_seeds
from rulesight.logic.syntax import Clause, Constant, Variable, atom
from rulesight.reasoning.reasoner import Reasoner
from rulesight.search import tuning
from rulesight.search.columns import Fact, Negated
from rulesight.search.cutoffs import polished
from rulesight.search.hypotheses import Hypothesis
from rulesight.search.searching import Belief, Quest
from rulesight.valuation.concepts import Concept, Encoder

GOOD_ENOUGH = 0.04  # errors, for each example of the rarer label, with which attributes suffice
EFFORTS = tuning.EFFORTS[:2]  # the search runs several times, and on facts with errors
SORTED_OBJECTS = 10_000
ROUNDS, NEW_SEEDS, MOST_CONCEPTS = 4, 2, 16
MERGED = 4  # of the newest concepts, whose mergers are offered as seeds
ROUND_STEPS, LAST_STEPS = 250, 1200
# Each of these bits of unexplained labels makes a program dearer by its price again, up to a limit.
JUNK_BITS, LOWEST_MARKUP, HIGHEST_MARKUP = 150, 2.0, 4.0
NEW_SEED_BITS = 4.0  # so that a concept is not traded for a seed that says the same
SIGNIFICANT, BEYOND_DOUBT = 2.0, 3.0  # standard deviations


def invent(plain: Induction, chosen: list[Clause]) -> tuple[Induction, list[Clause]]:
    """Given what the search found without training any network: the same, or a better program."""
    scenes, labels = plain.task.train.scenes, plain.checked.truths
    if not (scenes.cutouts and len(scenes.vectors)) or plain.clock.over:
        return plain, chosen
    rarer = min((labels == 1).sum(), (labels == 0).sum())
    if plain.errors(chosen) <= GOOD_ENOUGH * rarer or not scenes.has_pictures:
        return plain, chosen
    inventor = _Inventor(plain, chosen)
    if not (inventor.untrained or (inventor.may_invent and looks_vary(scenes))):
        return plain, chosen
    before, history = plain.state(), copy.deepcopy(plain.trainer.history)
    if found := inventor.run():
        return found
    plain.grounding.remove_concepts(inventor.concept_names)
    plain.grounding.load_state_dict(before)
    plain.summary.held_out, plain.trainer.history = None, history
    return plain, chosen


class _Trial:
    """Holds a program against the plain one, on some examples."""

    def __init__(self, plain: Reasoner, examples: Examples) -> None:
        self._examples = examples
        self._was_wrong = examples.wrong(plain.truths(examples.scenes))

    def lead(self, program: Reasoner) -> float:
        """In standard deviations, where the two disagree."""
        wrong = self._examples.wrong(program.truths(self._examples.scenes))
        mended, broken = (self._was_wrong & ~wrong).sum(), (wrong & ~self._was_wrong).sum()
        return float((mended - broken) / math.sqrt(max(mended + broken, 1)))


class _Inventor:
    def __init__(self, plain: Induction, chosen: list[Clause]) -> None:
        self.plain, self.chosen, self.grounding = plain, chosen, plain.grounding
        self.train, self.held_out = hold_out(plain)
        self.can_judge = len(self.held_out.truths) >= FEWEST_HELD_OUT
        self._latest = plain
        self.concept_names: list[str] = []
        self.encoder: Encoder | None = None
        lexicon = plain.writer.lexicon
        self.may_invent = plain.settings.invent and self.can_judge and not lexicon.is_listed
        # The user's own untrained networks come first, even with too few labels to judge them by.
        networks = self.grounding.crop_sides.keys() & self.grounding.learnable.keys()
        self.untrained = [
            fact
            for fact in lexicon.literals
            if isinstance(fact, Fact) and fact.predicate in networks - plain.trusted
        ]

    def run(self) -> tuple[Induction, list[Clause]] | None:
        """None unless the program is clearly better than the plain one."""
        plain, reasoner = self.plain, self.plain.reasoner(self.chosen)
        some = self.train[self.train.sample(CHECKED_SCENES, math.inf, plain.rng)]
        trained, unseen = _Trial(reasoner, some), _Trial(reasoner, self.held_out)
        with plain.timed("train"):
            self._make_seeds()
        for number in range(ROUNDS):
            with self._planted(reasoner) as seeds:
                stage = self._searched(seeds)
                program = stage.adopted()
                reasoner = stage.reasoner(program)
                needed = reasoner.program.needs(stage.targets)
                picked = [name for name in seeds if name in needed]
                if not number:
                    clusters_lead = self._lead_of_clusters(reasoner, picked, trained)
                    if clusters_lead <= SIGNIFICANT and unseen.lead(reasoner) <= SIGNIFICANT / 2:
                        return None
                with plain.timed("train"):
                    bridges = self._hand_over(picked, needed)
            last = not bridges or number + 1 == ROUNDS or plain.clock.over
            reasoner = self._descend(stage, program, bridges, last)
            if last:
                break
        self._affirm(stage)
        self._renumber()
        stage = self._searched([])
        program = stage.choose()
        reasoner = stage.reasoner(program)
        if self.can_judge:
            judge_held_out(stage, reasoner, self.train, self.held_out)
        # A few held-out labels cannot show much. What clusters have shown, they need only bear out.
        needed_lead = SIGNIFICANT / 2 if clusters_lead > BEYOND_DOUBT else SIGNIFICANT
        lead = (unseen if self.can_judge else trained).lead(reasoner)
        return (stage, program) if lead > needed_lead else None

    def _descend(
        self, stage: Induction, program: list[Clause], bridges: list[Clause], last: bool
    ) -> Reasoner:
        """Trains the networks that the program needs, with the bridges in place of its seeds."""
        stage.refresh_language()
        stage.invented_helpers += bridges
        needed = stage.reasoner(program).program.needs(stage.targets)
        self._drop([name for name in self.concept_names if name not in needed])
        with self.plain.timed("train"):
            steps = LAST_STEPS if last and stage.errors(program) else ROUND_STEPS
            reasoner = stage.reasoner(program)
            train_networks(stage, reasoner, steps, (self.train, self.held_out))
        return reasoner

    def _lead_of_clusters(self, program: Reasoner, seeds: list[str], trained: _Trial) -> float:
        """Clusters are made without the labels, so the training examples can judge those."""
        only_clusters = all(self.grounding.concepts[name] in self.bed.seeds for name in seeds)
        return trained.lead(program) if seeds and only_clusters else 0

    def _make_seeds(self) -> None:
        train = self.train
        most = int(SORTED_OBJECTS / train.scenes.counts.mean()) + 1
        self.clustered = train[train.sample(most, math.inf, self.plain.rng)]
        self.colour_blind = has_named_colours(self.clustered.scenes)
        self.bed = Seedbed(self.clustered.scenes, self.colour_blind)
        self.seeds = [*self.bed.seeds]

    def _leaning(self, program: Reasoner) -> list[Seed]:
        """Seeds for the looks that go with the program's mistakes."""
        clustered = self.clustered
        if not self.can_judge or clustered.arity or clustered.truths.shape[1] > 1:
            return []
        verdicts, residuals = (
            program.truths(clustered.scenes)[:, 0] > 0.5,
            clustered.truths[:, 0].copy(),
        )
        for part in (verdicts, ~verdicts):
            residuals[part] -= residuals[part].mean() if part.any() else 0
        return self.bed.leaning(residuals)

    @property
    def _may_add_concepts(self) -> bool:
        return self.may_invent and len(self.concept_names) < MOST_CONCEPTS

    @contextmanager
    def _planted(self, program: Reasoner) -> Iterator[list[str]]:
        """Adds to the language, for a while, the seeds that might improve on the program."""
        concepts = self.grounding.concepts
        seeds: list[Seed] = [
            *self.seeds,
            *self._leaning(program),
            *mergers([concepts[name] for name in self.concept_names[-MERGED:]]),
        ]
        if not self._may_add_concepts:
            seeds = [one for one in seeds if one.arity in {fact.arity for fact in self.untrained}]
        names = [*itertools.islice(self._free_names("seed"), len(seeds))]
        for name, seed in zip(names, seeds, strict=True):
            self.grounding.add_concept(name, seed)
        try:
            yield names
        finally:
            self.grounding.remove_concepts(names)

    def _searched(self, seeds: list[str]) -> Induction:
        """Few seeds are taken at a time. Once descent has widened them, the others are not needed
        to patch what they lack."""
        marked_up = self._latest is not self.plain
        for quest in self._latest.quests.values():
            quest.climber.expander.free_memory()
        gc.collect()  # a bank's builders refer to the derivation that holds it
        stage = self._latest = self.plain.branch(self.train, self.held_out)
        stage.search(EFFORTS)
        most = NEW_SEEDS if self._may_add_concepts else min(NEW_SEEDS, len(self.untrained))
        for quest in stage.quests.values():
            if quest.belief() is not Belief.NONE:
                quest.best = _modest(quest, {*seeds}, most, marked_up)
        return stage

    def _hand_over(self, seeds: list[str], needed: set[str]) -> list[Clause]:
        """Teaches a network in place of each seed. Returns clauses that say so."""
        pupils = {seed: self._pupil(self.grounding.concepts[seed].arity, needed) for seed in seeds}
        taken = [self.grounding.concepts[seed] for seed in seeds]
        # All seeds about pairs guess at one thing: that two objects look the same.
        has_pair = any(one.arity == 2 for one in taken)
        self.seeds = [one for one in self.seeds if one not in taken]
        self.seeds = [one for one in self.seeds if not (has_pair and one.arity == 2)]
        if pupils:
            teach_seeds(self.grounding, pupils, self.bed.scenes, self.plain.rng, self.plain.clock)
        return [self._bridge(seed, pupil) for seed, pupil in pupils.items()]

    def _pupil(self, arity: int, needed: set[str]) -> Fact:
        for fact in self.untrained:
            if fact.arity == arity and (fact.constants or fact.predicate not in needed):
                self.untrained.remove(fact)
                return fact
        if self.encoder is None:
            self.encoder = Encoder(self.colour_blind).to(self.grounding.device)
            teach_clusters(self.encoder, self.bed.crops, self.bed.partitions, self.plain.clock)
        self.concept_names.append(name := next(self._free_names("concept")))
        self.grounding.add_concept(name, Concept(self.encoder, arity))
        return Fact(name, (), arity)

    def _bridge(self, seed: str, pupil: Fact) -> Clause:
        objects = [*map(Variable, "AB"[: pupil.arity])]
        signature = self.grounding.language.signatures[pupil.predicate]
        terms = signature.arranged(objects, map(Constant, pupil.constants))
        return Clause(atom(seed, *objects), (atom(pupil.predicate, *terms),))

    def _drop(self, names: list[str]) -> None:
        self.grounding.remove_concepts(names)
        self.concept_names = [name for name in self.concept_names if name not in names]

    def _affirm(self, stage: Induction) -> None:
        """Turns round a concept that is only wanted where it is false."""
        programs = [quest.best for quest in stage.quests.values()]
        parts = Counter(part for program in programs for part in program.parts())
        present = (test for program in programs for test in program.tests if not test.absent)
        wanted = Counter(one.column for test in present for one in test.pattern.literals)
        for name in self.concept_names:
            if 0 < parts[fact := Fact(name, (), 1)] == wanted[Negated(fact)]:
                self.grounding.concepts[name].negate()

    def _renumber(self) -> None:
        concepts = [self.grounding.concepts[name] for name in self.concept_names]
        self._drop(self.concept_names)
        for concept in concepts:
            self.concept_names.append(name := next(self._free_names("concept")))
            self.grounding.add_concept(name, concept)

    def _free_names(self, stem: str) -> Iterator[str]:
        taken = {*self.grounding.language.signatures, *self.plain.task.background.signatures}
        return (name for i in itertools.count(1) if (name := f"{stem}_{i}") not in taken)


def _modest(quest: Quest, seeds: set[str], most: int, marked_up: bool) -> Hypothesis:
    """The best program with at ``most`` so many seeds.

    A network's mistakes are not random, so some junk always mends a share of them. Once there are
    networks, the price of a program's length is therefore ``marked_up``.
    """
    climber, scorer = quest.climber, quest.both

    def seeds_of(hypothesis: Hypothesis) -> set[str]:
        return {one.predicate for one in hypothesis.parts() if isinstance(one, Fact)} & seeds

    shrunk = quest.best
    while shrunk.rules:  # so that the climber meets the best program's simpler forms
        cost = climber.costs(shrunk)
        shorter = [one for one in climber.simpler(shrunk, scorer) if climber.costs(one) < cost]
        shrunk = climber.best(shorter, scorer)
    able = [one for one in climber.met if len(seeds_of(one)) <= most]

    def bits(hypothesis: Hypothesis, markup: float) -> float:
        cost = climber.costs(hypothesis) + NEW_SEED_BITS * marked_up * len(seeds_of(hypothesis))
        return scorer.score(climber.sample.verdicts(hypothesis), markup * cost)

    markup = min(LOWEST_MARKUP + bits(climber.best(able, scorer), 0) / JUNK_BITS, HIGHEST_MARKUP)
    markup = markup if marked_up else 1
    best = min([one for one in able if one.rules] or able, key=lambda one: bits(one, markup))
    return polished(best, climber.sample, scorer, {})

"""The state of learning one task, and its steps: search, choice by descent, and the summary."""

from __future__ import annotations

import copy
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from rulesight.learning import knowledge
from rulesight.learning.axioms import SceneAxioms
from rulesight.learning.comparing import Comparer, estimate
from rulesight.learning.examples import Examples
from rulesight.learning.imitation import imitate
from rulesight.learning.networks import networks_of, train_networks
from rulesight.learning.proposals import Proposer, Quests, believed
from rulesight.learning.settings import Settings
from rulesight.learning.summary import Summary
from rulesight.learning.task import Task, X, read_forbidden
from rulesight.learning.thresholds import adopt
from rulesight.learning.training import FINE, History, Trainer
from rulesight.logic.formulas import Axiom
from rulesight.logic.program import Program
from rulesight.logic.syntax import Clause, Not, atom, atoms, leaves
from rulesight.reasoning.reasoner import Reasoner
from rulesight.search import tuning
from rulesight.search.budget import Clock
from rulesight.search.climbing import EMPTY
from rulesight.search.hypotheses import Hypothesis
from rulesight.search.lexicon import Lexicon, Limits
from rulesight.search.rivals import alternatives, probes
from rulesight.search.searching import Belief
from rulesight.search.starts import read_pattern
from rulesight.search.writing import Writer, needed_helpers
from rulesight.valuation.grounding import Grounding

STEPS_AFTER_SEARCH = 16
HEAD_START = 2.0  # in logits, for the clause that the search put in a slot
RUNNERS_UP, MOST_RIVALS = 4, 9
CHECKED_SCENES, CHECKED_PAIRS, AXIOM_PROBES = 2000, 2_000_000, 200


class Induction:
    """Learns one task. ``grounding`` is trained in place. ``trusted`` predicates start from values
    that the user chose."""

    def __init__(
        self,
        task: Task,
        grounding: Grounding,
        settings: Settings,
        axioms: Sequence[Axiom],
        trusted: Iterable[str],
    ) -> None:
        self.task, self.grounding, self.settings = task, grounding, settings
        self.trusted = {*trusted}
        self.targets = [*task.targets.values()]
        self.rng = np.random.default_rng(settings.seed)
        self.clock = Clock(settings.time_limit and time.monotonic() + settings.time_limit)
        self.invented_helpers: list[Clause] = []
        self.summary = Summary(seconds={"search": 0.0, "train": 0.0})
        self.quests: Quests = {}
        self.is_held_out = np.zeros(len(task.train), dtype=bool)  # from the networks

        blank = self.reasoner(())
        defined = {*blank.program.rules, *self.targets}
        self.axioms = SceneAxioms(axioms, blank.program.language, defined) if axioms else None
        self.train, self.val, seen = task.train, task.val, task.train
        if self.axioms:
            seen = Examples.join(task.train, task.unlabelled)
        self.trainer = Trainer(seen, settings, self.axioms, self.rng, self.clock)
        if self.axioms and settings.searches:
            if taught := networks_of(self.trainer, blank):  # untrained, they imply wrong labels
                self.trusted |= {*taught}
                with self.timed("train"):
                    train_networks(self, blank)
            made_up = probes(seen.scenes, AXIOM_PROBES, self.rng, rate=0.5)
            self.train, self.val = (
                Examples.join(labelled, knowledge.implied(self.axioms, blank, scenes, task.train))
                for labelled, scenes in ((task.train, task.unlabelled.scenes), (task.val, made_up))
            )
        checked = Examples.join(self.train, self.val)
        self.checked = checked[checked.sample(CHECKED_SCENES, CHECKED_PAIRS, self.rng)]

    @cached_property
    def writer(self) -> Writer:
        writer = Writer(self._lexicon(), self.targets)
        self.invented_helpers = writer.helpers
        return writer

    def branch(self, train: Examples, val: Examples) -> Induction:
        """A fresh search of these examples, with the predicates that the grounding has now. It
        shares the clock and the summary."""
        other = copy.copy(self)
        other.train, other.val, other.quests = train, val, {}
        other.refresh_language()
        other.writer = Writer(other._lexicon(), self.targets)
        other.invented_helpers = other.writer.helpers
        return other

    def refresh_language(self) -> None:
        language = self.grounding.language
        self.task = replace(self.task, background=Program(language, self.task.background.clauses))

    def summarise(self, chosen: list[Clause]) -> None:
        summary, trainer = self.summary, self.trainer
        summary.loss, summary.weights = trainer.history.loss, trainer.history.weights
        summary.stopped = self.clock.stopped
        with self.timed("inspect"):
            self._inspect(chosen)
            if self.settings.by_satisfaction:
                reasoner = self.reasoner(chosen)
                summary.axioms = knowledge.summarise(self.axioms, reasoner, trainer.examples)

    def helpers(self, clauses: Iterable[Clause]) -> list[Clause]:
        """The invented helpers that these clauses need, and the user's own."""
        invented = needed_helpers(clauses, self.invented_helpers)
        return [*invented, *self.task.background.clauses]

    def reasoner(
        self, clauses: Iterable[Clause], candidates: Sequence[Clause] = (), slots: int = 1
    ) -> Reasoner:
        rules = [*clauses]
        rules += self.helpers([*rules, *candidates])
        return Reasoner(
            rules,
            candidates,
            slots=slots,
            grounding=self.grounding,
            targets=self.targets,
            arity=self.task.arity,
        )

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start, seconds = time.perf_counter(), self.summary.seconds
        yield
        seconds[stage] = seconds.get(stage, 0) + time.perf_counter() - start

    def errors(self, clauses: Iterable[Clause], validation: bool = False) -> int:
        examples = self.val if validation else self.checked
        return int(examples.wrong(self.reasoner(clauses).truths(examples.scenes)).sum())

    def search(self, efforts: Sequence[tuning.Effort]) -> None:
        with self.timed("search"):
            self.quests = self._search(efforts)

    def adopted(self) -> list[Clause]:
        """The search's program, as it stands."""
        return self._with_default_class(self._adopted())

    def search_and_choose(self, efforts: Sequence[tuning.Effort] = tuning.EFFORTS) -> list[Clause]:
        self.search(efforts)
        return self.choose()

    def choose(self) -> list[Clause]:
        with self.timed("train"):
            return self._choose(self.adopted())

    def state(self) -> dict[str, torch.Tensor]:
        return copy.deepcopy(self.grounding.state_dict())

    def _lexicon(self) -> Lexicon:
        settings, background = self.settings, self.task.background
        limits = Limits(
            settings.max_variables,
            settings.max_literals,
            settings.max_clauses,
            settings.negation,
            settings.counting,
        )
        forbidden = [
            one
            for text in settings.forbid
            for one in read_forbidden(text, background, self.grounding)
        ]
        written = {one.predicate for clause in self.task.given for one in atoms(clause.body)}
        pinned = self.trusted | written | self.trainer.mentioned
        return Lexicon(background, self.grounding, limits, forbidden, self.targets, pinned)

    def _search(self, efforts: Sequence[tuning.Effort]) -> Quests:
        lexicon, logistics = self.writer.lexicon, self.grounding.logistics
        starts = {
            target: [
                read_pattern(one, lexicon)
                for one in self.task.given
                if one.head.predicate == target
            ]
            for target in self.targets
        }
        preferred = {name: logistics[name].threshold for name in self.trusted & logistics.keys()}
        examples = self.train, self.val
        proposer = Proposer(
            lexicon, self.targets, *examples, self.clock, self.rng, starts, preferred
        )
        return proposer.propose(efforts)

    def _adopted(self) -> dict[str, list[Clause]]:
        """Each target's clauses, with the valuation functions set to what they mean in them."""
        programs: dict[str, Hypothesis] = {}
        taught: set[str] = set()
        for target, quest in self.quests.items():
            programs[target] = believed(quest)
            for cutoff in programs[target].cutoffs:
                if cutoff.pinned and cutoff.name not in {*self.grounding.logistics, *taught}:
                    programs[target] = imitate(quest, programs[target], cutoff)
                    taught.add(cutoff.name)
        self.writer.start_over(programs.values())
        for quest in (self.quests[target] for target in programs if programs[target] != EMPTY):
            adopt(quest, self.writer.thresholds)
        return {
            name: self.writer.clauses(one, name, self.task.arity) for name, one in programs.items()
        }

    def _choose(self, proposed: list[Clause]) -> list[Clause]:
        """Under axioms, descent may choose another program that fits as well. It also tunes the
        user's own predicates. If the result is worse than the search's program, that one stands."""
        own = {*self.trainer.changing(self.reasoner(proposed))}
        own -= {*self.grounding.logistics, *self.grounding.crop_sides}
        if not proposed or not (self.axioms or own):
            return proposed
        others = [*self._runners_up()] if self.axioms else []
        state, errors = self.state(), self.errors(proposed)
        mixture = self.reasoner((), [*dict.fromkeys(proposed + others)], len(proposed))
        mixture.logits.data = HEAD_START * torch.eye(*mixture.logits.shape).to(mixture.logits)
        self.trainer.history = History()
        if self.trainer.changing(mixture):
            self.trainer.train(mixture, self.settings.steps or STEPS_AFTER_SEARCH, FINE)
        self.trainer.weigh(mixture)
        if self.errors(chosen := [*mixture.chosen()]) <= errors:
            return chosen
        self.grounding.load_state_dict(state)
        return proposed

    def _runners_up(self) -> Iterator[Clause]:
        """Other clauses that fit as well, with no threshold that the program lacks."""
        for target, quest in self.quests.items():
            climber, cutoffs = quest.climber, {*quest.best.cutoffs}
            errors = climber.errors(quest.best, quest.both)
            others = (one for one in alternatives(quest) if {*one.cutoffs} <= cutoffs)
            fitting = [one for one in others if climber.errors(one, quest.both) <= errors]
            for other in fitting[:RUNNERS_UP]:
                yield from self.writer.clauses(other, target, self.task.arity)

    def _with_default_class(self, clauses: dict[str, list[Clause]]) -> list[Clause]:
        """The proposed clauses. Of several classes, the hardest may be "none of the others"."""
        proposed = [clause for own in clauses.values() for clause in own]
        if len(clauses) == 1 or not (self.settings.negation and self.task.train.exclusive):
            return proposed
        scores = {name: one.climber.score(one.best, one.both) for name, one in self.quests.items()}
        hardest = max(scores, key=scores.__getitem__)
        rest = [target for target in clauses if target != hardest]
        if not all(map(clauses.get, rest)):
            return proposed
        default = Clause(atom(hardest, X), tuple(Not((atom(one, X),)) for one in rest))
        simpler = [clause for target in rest for clause in clauses[target]] + [default]
        written = [*clauses[hardest], *needed_helpers(clauses[hardest], self.invented_helpers)]
        shorter = len(rest) <= sum(len([*leaves(clause.body)]) - 1 for clause in written)
        return simpler if self.errors(simpler) < self.errors(proposed) + shorter else proposed

    def _inspect(self, chosen: list[Clause]) -> None:
        """What else the search met, and how far its result can be trusted."""
        summary, heads = self.summary, {clause.head.predicate for clause in chosen}
        comparers = [Comparer(target, quest, self.writer) for target, quest in self.quests.items()]
        for comparer in comparers:
            quest, belief = comparer.quest, comparer.quest.belief()
            summary.pairs_left_out |= not quest.climber.sample.facts.with_pairs
            if belief is Belief.NONE or comparer.target not in heads:
                if quest.has_few_examples and quest.exact and not self.clock.over:
                    summary.candidates += comparer.candidates()
            elif not self.clock.over:
                summary.tentative |= belief is Belief.TENTATIVE
                summary.sizes += comparer.sizes()
                if len(summary.rivals) < MOST_RIVALS:
                    summary.rivals += comparer.rivals(self.rng)
        measured = len(self.task.val) or summary.held_out is not None
        if chosen and comparers and not measured and not self.clock.over:
            summary.estimate = estimate(comparers, self.settings.seed)

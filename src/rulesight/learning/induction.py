"""From a task to a program: search, then gradient descent, then a check of what descent chose."""

from __future__ import annotations

import copy
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from rulesight.errors import RulesightError
from rulesight.learning import knowledge
from rulesight.learning.alternation import alternate, unswept_predicates
from rulesight.learning.examples import Examples
from rulesight.learning.objectives import Satisfaction, cross_entropy
from rulesight.learning.proposals import Proposal, Proposer
from rulesight.learning.settings import Settings
from rulesight.learning.summary import Summary
from rulesight.learning.task import Task, X, read_forbidden
from rulesight.learning.training import CLOSING_IN, FINE, FROM_AFAR, History, Trainer
from rulesight.logic.formulas import read_axioms
from rulesight.logic.syntax import Clause, Not, atom
from rulesight.reasoning.reasoner import Reasoner
from rulesight.scenes.scenes import Scenes
from rulesight.search.budget import Clock
from rulesight.search.clauses import Writer, needed_helpers, read_pattern
from rulesight.search.rivals import probes
from rulesight.search.vocabulary import Limits, Vocabulary
from rulesight.valuation.functions import Level
from rulesight.valuation.grounding import Grounding

STEPS_AFTER_SEARCH, STEPS_ALONE = 16, 200
HEAD_START = 2.0  # in logits, for the clause that the search put in a slot
CHECKED_SCENES, CHECKED_PAIRS, AXIOM_PROBES = 2000, 2_000_000, 200

Weighted = dict[Clause, float]


class Induction:
    """Learns one task. ``grounding`` is trained in place. ``trusted`` predicates start from values
    that the user chose."""

    def __init__(
        self, task: Task, grounding: Grounding, settings: Settings, trusted: Iterable[str] = ()
    ) -> None:
        self.task, self.grounding, self.settings = task, grounding, settings
        self.trusted = {*trusted}
        self.targets = [*task.targets.values()]
        self.rng = np.random.default_rng(settings.seed)
        self.clock = Clock(settings.time_limit and time.monotonic() + settings.time_limit)
        self.writer = Writer(task.background, self.targets)
        self.summary = Summary(seconds={"search": 0.0, "train": 0.0})
        self.proposals: list[Proposal] = []

        blank = self.reasoner(())
        self.axioms = (
            knowledge.scene_axioms(read_axioms(settings.kb), blank) if settings.kb else None
        )
        self.train, self.val, seen = task.train, task.val, task.train
        if self.axioms:
            seen = Examples.join(task.train, task.unlabelled)
            made_up = probes(seen.scenes, AXIOM_PROBES, self.rng, rate=0.5)
            self.train, self.val = (
                Examples.join(labelled, knowledge.implied(self.axioms, blank, scenes, task.train))
                for labelled, scenes in ((task.train, task.unlabelled.scenes), (task.val, made_up))
            )
        objective = Satisfaction(self.axioms) if settings.by_satisfaction else cross_entropy
        mentioned = self.axioms.predicates if self.axioms else frozenset()
        self.trainer = Trainer(
            seen, objective, settings.batch_size, self.rng, self.clock, mentioned
        )
        checked = Examples.join(self.train, self.val)
        self.checked = checked[checked.sample(CHECKED_SCENES, CHECKED_PAIRS, self.rng)]

    def run(self) -> Weighted:
        """The targets' clauses with their weights."""
        settings = self.settings
        if settings.rules or settings.concept or not settings.search or settings.candidates:
            with self.timed("train"):
                chosen = self._train_given()
        elif unswept := unswept_predicates(self.task.background, self.grounding):
            chosen = alternate(self, unswept)
        else:
            chosen = self.search_and_choose()
        history = self.trainer.history
        self.summary.loss, self.summary.weights = history.loss, history.weights
        self.summary.stopped = self.clock.stopped
        with self.timed("inspect"):
            for proposal in self.proposals:
                if {*proposal.clauses(self.writer)} <= {*chosen}:
                    self.summary.sizes += proposal.sizes(self.writer)
                    self.summary.rivals += proposal.rivals(self.writer, self.rng)
            if settings.by_satisfaction:
                reasoner = self.reasoner(chosen)
                self.summary.axioms = knowledge.summarise(
                    self.axioms, reasoner, self.trainer.examples
                )
        return chosen

    def helpers(self, clauses: Iterable[Clause]) -> list[Clause]:
        """The invented helpers that these clauses need, and the user's own."""
        invented = needed_helpers(clauses, [*self.writer.helpers.values()])
        return [*invented, *self.task.background.clauses]

    def reasoner(
        self, clauses: Iterable[Clause], candidates: Sequence[Clause] = (), slots: int = 1
    ) -> Reasoner:
        rules = [*clauses]
        rules += self.helpers([*rules, *candidates])
        return Reasoner(
            rules, candidates, slots=slots, grounding=self.grounding, targets=self.targets
        )

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start, seconds = time.perf_counter(), self.summary.seconds
        yield
        seconds[stage] = seconds.get(stage, 0) + time.perf_counter() - start

    def errors(self, clauses: Iterable[Clause], validation: bool = False) -> int:
        examples = self.val if validation else self.checked
        return int(examples.wrong(self.reasoner(clauses).truths(examples.scenes)).sum())

    def _train_given(self) -> Weighted:
        """Weighs the user's candidates, unless they are a fixed program, and tunes predicates."""
        settings, given = self.settings, tuple(dict.fromkeys(self.task.given))
        if not given:
            raise RulesightError(
                f"With the search off, {self.targets[0]}(X) needs clauses. Put them in the "
                "language folder's clauses.txt, or in the setting 'candidates'."
            )
        self._centre_levels(self.task.train.scenes)
        chosen, steps = dict.fromkeys(given, 1.0), settings.steps or STEPS_ALONE
        if not (settings.rules or settings.concept):
            mixture = self.reasoner((), given, settings.slots * len(self.targets))
            self.trainer.train(mixture, steps, FROM_AFAR)
            self.trainer.weigh(mixture)
            chosen = mixture.chosen()
        self.tune(self.reasoner(chosen), steps)
        return chosen

    def _centre_levels(self, scenes: Scenes) -> None:
        """A threshold on a number has no natural start but the middle of the data."""
        for name, function in self.grounding.learnable.items():
            if isinstance(function, Level):
                column = scenes.schema.columns[function.description.quantity.reads]
                numbers = scenes.vectors[scenes.vectors[:, column + 1] > 0, column]
                if len(numbers):
                    start = function.threshold if name in self.trusted else np.median(numbers)
                    function.set_threshold(float(start), float(numbers.std()))

    def search_and_choose(self, quick: bool = False) -> Weighted:
        with self.timed("search"):
            self.proposals = self._search(quick)
        with self.timed("train"):
            return self._choose()

    def state(self) -> dict[str, torch.Tensor]:
        return copy.deepcopy(self.grounding.state_dict())

    def _search(self, quick: bool) -> list[Proposal]:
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
        vocabulary = Vocabulary(background, self.grounding, limits, forbidden, self.targets)
        starts = {
            target: [
                read_pattern(one, background)
                for one in self.task.given
                if one.head.predicate == target
            ]
            for target in self.targets
        }
        vocabulary.prescribe(pattern for own in starts.values() for pattern in own)
        proposer = Proposer(vocabulary, self.clock, self.rng, starts, self.trusted, quick)
        proposals: list[Proposal] = []
        for target in self.targets:
            settled = dict(pair for earlier in proposals for pair in earlier.best.thresholds)
            train, val = (self.task.of_target(part, target) for part in (self.train, self.val))
            proposals.append(proposer.propose(target, train, val, settled))
        return proposals

    def _choose(self) -> Weighted:
        """Lets descent choose among the proposals and tune the predicates. If the result is worse
        than the search's own program, that one stands."""
        proposed = self._with_default_class()
        if not proposed:
            return {}
        others = [clause for one in self.proposals for clause in one.runners_up(self.writer)]
        state, errors = self.state(), self.errors(proposed)
        steps = self.settings.steps or STEPS_AFTER_SEARCH
        for candidates, jointly in ((proposed + others, True), (proposed, False)):
            mixture = self.reasoner((), [*dict.fromkeys(candidates)], len(proposed))
            mixture.logits.data = HEAD_START * torch.eye(*mixture.logits.shape).to(mixture.logits)
            self.trainer.history = History()
            if jointly and self.trainer.changing(mixture):
                self.trainer.train(mixture, steps, FINE)
            self.trainer.weigh(mixture)
            chosen = mixture.chosen()
            # Only the user's axioms can justify another program that merely fits as well.
            if self.errors(chosen) <= errors - ({*chosen} != {*proposed} and not self.axioms):
                return chosen
            self.grounding.load_state_dict(state)
        return dict(zip(proposed, mixture.weights.amax(0).tolist(), strict=True))

    def _with_default_class(self) -> list[Clause]:
        """The proposed clauses. Of several classes, the hardest may be "none of the others"."""
        clauses = {one.target: one.clauses(self.writer) for one in self.proposals}
        proposed = [clause for own in clauses.values() for clause in own]
        if len(clauses) == 1 or not self.settings.negation:
            return proposed
        hardest = max(self.proposals, key=lambda one: one.composer.score(one.unadopted, one.scorer))
        rest = [target for target in clauses if target != hardest.target]
        default = Clause(atom(hardest.target, X), tuple(Not((atom(one, X),)) for one in rest))
        simpler = [clause for target in rest for clause in clauses[target]] + [default]
        shorter = len(rest) < hardest.best.literals
        better = (
            all(map(clauses.get, rest)) and self.errors(simpler) < self.errors(proposed) + shorter
        )
        return simpler if better else proposed

    def tune(self, program: Reasoner, steps: int) -> None:
        self.trainer.train(program, steps, FROM_AFAR)
        self.trainer.train(program, -(-steps // 2), CLOSING_IN)
        self.trainer.converge(program)

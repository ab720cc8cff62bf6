"""Gradient descent on rule weights and valuation functions together."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from rulesight.errors import RulesightError
from rulesight.fuzzy.descent import descend
from rulesight.learning.axioms import SceneAxioms
from rulesight.learning.examples import Examples
from rulesight.learning.objectives import cross_entropy, dissatisfaction
from rulesight.learning.settings import Settings
from rulesight.logic.syntax import leaves
from rulesight.progress import progress
from rulesight.reasoning.reasoner import Reasoner
from rulesight.search.budget import INTERRUPTED, Clock
from rulesight.valuation.batch import Batch
from rulesight.valuation.functions import Logistic

WEIGHT_RATE = 0.4
STEEP_SLOPE = 300.0
BINDINGS, REFOCUS_EVERY = 8, 8
MOST_BATCHES, BATCH_PAIRS = 16, 400_000
LBFGS_ROUNDS, LBFGS_BATCHES = 4, 4
DECAY = 1e-9  # stops a perfect fit from driving weights towards infinity
LITERAL_NATS = 1.0  # a literal must explain this much of the labels to be worth having
COMMITMENT, WEIGHING_STEPS = 0.3, 20


@dataclass(frozen=True)
class Pace:
    """Learning rates, and how the logistics' slope and the maximum's sharpness rise on the way.

    While they are soft, distant examples pull too.
    """

    threshold_rate: float
    custom_rate: float
    slopes: tuple[float, float] | None = None
    sharpness: tuple[float, float] | None = None


FROM_AFAR = Pace(0.06, 0.03, slopes=(3, 60), sharpness=(4, 32))
CLOSING_IN = Pace(0.02, 0.003, slopes=(40, 150))
FINE = Pace(0.002, 0.0003)


@dataclass
class History:
    loss: list[float] = field(default_factory=list)
    weights: dict[str, list[float]] = field(default_factory=dict)


@dataclass
class Trainer:
    """Each descent adds to ``history``."""

    examples: Examples
    settings: Settings
    axioms: SceneAxioms | None
    rng: np.random.Generator
    clock: Clock
    history: History = field(default_factory=History)

    @property
    def mentioned(self) -> frozenset[str]:
        """The predicates that the axioms train, even if no rule uses them."""
        return self.axioms.predicates if self.axioms else frozenset()

    def changing(self, reasoner: Reasoner) -> dict[str, nn.Module]:
        """The valuation functions that training this reasoner would change."""
        needed = reasoner.program.needs([*reasoner.targets, *self.mentioned])
        return {name: one for name, one in reasoner.grounding.learnable.items() if name in needed}

    def weigh(self, reasoner: Reasoner) -> None:
        """Trains the rule weights alone, until each slot has settled on a clause."""
        with frozen(reasoner.grounding.functions.values()):
            self.train(reasoner, WEIGHING_STEPS, FINE)

    def train(self, reasoner: Reasoner, steps: int, pace: Pace) -> None:
        with frozen(_seeing(reasoner)):
            self._train(reasoner, steps, pace)

    def _train(self, reasoner: Reasoner, steps: int, pace: Pace) -> None:
        functions = self.changing(reasoner)
        if not (functions or reasoner.program.candidates):
            return
        every_logistic = reasoner.grounding.logistics
        logistics = [every_logistic[name] for name in functions if name in every_logistic]
        custom = [one for name, one in functions.items() if name not in every_logistic]
        batches = _Batches(self, reasoner, {*functions}, math.ceil(steps / REFOCUS_EVERY))
        lengths = [sum(1 for _ in leaves(clause.body)) for clause in reasoner.program.candidates]
        prior = reasoner.logits.new_tensor(lengths) * LITERAL_NATS / max(len(self.examples), 40)

        def loss(step: int) -> Tensor:
            done = step / max(steps - 1, 1)
            if pace.slopes:
                set_slopes(logistics, _between(*pace.slopes, done))
            value = batches.loss(step, _between(*pace.sharpness, done) if pace.sharpness else None)
            self.record(reasoner, value.item())
            # Late in training each slot is pressed to settle on one clause, as it will be printed.
            undecided = 1 - reasoner.logits.softmax(1).square().sum(1)
            settling = COMMITMENT * max(2 * done - 1, 0) * undecided.mean()
            return value + (reasoner.weights @ prior).sum() + settling

        groups = [
            ([reasoner.logits], WEIGHT_RATE),
            (parameters_of(logistics), pace.threshold_rate),
            (parameters_of(custom), pace.custom_rate),
        ]
        with progress("Training", steps) as advance:

            def after_step(step: int, value: float) -> bool:
                advance(1)
                return self.clock.over

            try:
                descend(loss, groups, steps, decay=bool(functions), after_step=after_step)
            except KeyboardInterrupt:
                self.clock.stopped = INTERRUPTED
        if pace.slopes:
            set_slopes(logistics, STEEP_SLOPE)

    def converge(self, reasoner: Reasoner) -> None:
        """Finishes the user's own functions with L-BFGS, which needs no learning rate, so that
        parameters of any scale get as far as they must."""
        with frozen(_seeing(reasoner)):
            changing, logistics = self.changing(reasoner).items(), reasoner.grounding.logistics
            custom = {name: one for name, one in changing if name not in logistics}
            for _ in range(LBFGS_ROUNDS if custom and not self.clock.over else 0):
                batches = _Batches(self, reasoner, {*custom}, LBFGS_BATCHES)
                minimise(batches.total, custom.values())

    def record(self, reasoner: Reasoner, loss: float) -> None:
        candidates = reasoner.program.candidates
        for clause, weight in zip(candidates, reasoner.weights.amax(0).tolist(), strict=True):
            self.history.weights.setdefault(str(clause), []).append(round(weight, 4))
        self.history.loss.append(round(loss, 5))


class _Batches:
    """Fixed mini-batches, each of which remembers all that training does not change."""

    def __init__(self, trainer: Trainer, reasoner: Reasoner, changing: set[str], wanted: int):
        self.trainer, self.reasoner, self.changing = trainer, reasoner, changing
        examples, rng = trainer.examples, trainer.rng
        size = len(examples.sample(trainer.settings.batch_size, BATCH_PAIRS, rng))
        most = size * min(MOST_BATCHES, wanted)
        chosen = rng.permutation(examples.sample(most, math.inf, rng))
        # Sorting by label and dealing in turn gives each batch its share of every label.
        chosen = chosen[np.lexsort(examples.truths[chosen].T)]
        count = -(-len(chosen) // size)
        self.parts = []
        for part in (examples[chosen[start::count]] for start in range(count)):
            chaining = reasoner.chain(Batch.of(part.scenes, reasoner.grounding.device))
            self.parts.append((chaining, chaining.batch.vectors.new_tensor(part.truths)))
        self._focused: dict[int, int] = {}

    def loss(self, step: int, sharpness: float | None = None) -> Tensor:
        index = step % len(self.parts)
        chaining, labels = self.parts[index]
        stale = step - self._focused.get(index, -math.inf) >= REFOCUS_EVERY * len(self.parts)
        if self.changing and stale:
            chaining.focus(self.changing, BINDINGS)
            self._focused[index] = step
        chaining.sharpness = sharpness if self.changing else None
        chaining.refresh(self.changing, self.reasoner.weights)
        truths = self.reasoner.read(chaining)
        if self.trainer.settings.by_satisfaction:
            return dissatisfaction(truths, labels, self.trainer.axioms, chaining)
        return cross_entropy(truths, labels)

    def total(self) -> Tensor:
        return torch.stack([self.loss(step) for step in range(len(self.parts))]).mean()


def _seeing(reasoner: Reasoner) -> list[nn.Module]:
    """Predicates that look at pixels are left to ``networks``, which holds labels out for them."""
    return [reasoner.grounding[name] for name in reasoner.grounding.crop_sides]


def _between(start: float, end: float, done: float) -> float:
    return start * (end / start) ** done


def set_slopes(logistics: Iterable[Logistic], slope: float) -> None:
    """A distance's slope is relative to its threshold, however far that has moved."""
    for logistic in logistics:
        size = (
            max(abs(logistic.threshold / logistic.scale.item()), 0.1) if logistic.geometric else 1
        )
        logistic.log_slope.data.fill_(math.log(slope / size))


def parameters_of(functions: Iterable[nn.Module]) -> list[nn.Parameter]:
    every = (parameter for function in functions for parameter in function.parameters())
    return [parameter for parameter in dict.fromkeys(every) if parameter.requires_grad]


@contextmanager
def frozen(functions: Iterable[nn.Module]) -> Iterator[None]:
    parameters = parameters_of(functions)
    for parameter in parameters:
        parameter.requires_grad_(False)
    try:
        yield
    finally:
        for parameter in parameters:
            parameter.requires_grad_(True)


def minimise(loss: Callable[[], Tensor], functions: Iterable[nn.Module], steps: int = 25) -> None:
    """L-BFGS on the functions' parameters, which are put back if it goes astray."""
    parameters = parameters_of(functions)
    before = [parameter.detach().clone() for parameter in parameters]
    optimiser = torch.optim.LBFGS(parameters, max_iter=steps, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimiser.zero_grad()
        value = loss() + DECAY * sum(parameter.square().sum() for parameter in parameters)
        if value.requires_grad:
            value.backward()
        return value.detach()

    try:
        optimiser.step(closure)
    except RulesightError:  # a long trial step took the function outside 0 to 1
        for parameter, old in zip(parameters, before, strict=True):
            parameter.data.copy_(old)

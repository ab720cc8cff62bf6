"""Learning with the search off: the user's clauses are weighed, and their predicates trained."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from rulesight.errors import RulesightError
from rulesight.learning.induction import Induction
from rulesight.learning.networks import networks_of, train_networks
from rulesight.learning.thresholds import sweep
from rulesight.learning.training import CLOSING_IN, FROM_AFAR, Trainer
from rulesight.logic.syntax import Clause
from rulesight.reasoning.reasoner import Reasoner
from rulesight.scenes.scenes import Scenes
from rulesight.valuation.grounding import Grounding

STEPS = 200


def train_given(induction: Induction) -> list[Clause]:
    """Weighs the user's candidates, unless they are a fixed program, and tunes predicates."""
    settings, task, trainer = induction.settings, induction.task, induction.trainer
    if not (given := tuple(dict.fromkeys(task.given))):
        raise RulesightError(
            f"With the search off, {induction.targets[0]}(X) needs clauses. Put them in the "
            "language folder's clauses.txt, or in the setting 'candidates'."
        )
    chosen, steps = [*given], settings.steps or STEPS
    if networks_of(trainer, induction.reasoner(given)):
        return _train_by_sight(induction, given)
    if not (settings.rules or settings.concept):
        _centre_levels(induction.grounding, task.train.scenes, induction.trusted)
        mixture = induction.reasoner((), given, settings.slots * len(induction.targets))
        trainer.train(mixture, steps, FROM_AFAR)
        trainer.weigh(mixture)
        chosen = [*mixture.chosen()]
    program = induction.reasoner(chosen)
    sweep(program, task.train, induction.rng, induction.clock)
    if induction.axioms or trainer.changing(program).keys() - program.grounding.logistics.keys():
        tune(trainer, program, steps)
        if not induction.axioms:
            sweep(program, task.train, induction.rng, induction.clock)
    return chosen


def _train_by_sight(induction: Induction, given: tuple[Clause, ...]) -> list[Clause]:
    """No threshold can be swept before the networks mean something, so they come first."""
    settings, task = induction.settings, induction.task
    _centre_levels(induction.grounding, task.train.scenes, induction.trusted)
    if settings.rules or settings.concept:
        chosen = [*given]
        train_networks(induction, induction.reasoner(chosen))
    else:
        mixture = induction.reasoner((), given, settings.slots * len(induction.targets))
        train_networks(induction, mixture)
        induction.trainer.weigh(mixture)
        chosen = [*mixture.chosen()]
    sweep(induction.reasoner(chosen), task.train, induction.rng, induction.clock)
    return chosen


def tune(trainer: Trainer, program: Reasoner, steps: int) -> None:
    trainer.train(program, steps, FROM_AFAR)
    trainer.train(program, -(-steps // 2), CLOSING_IN)
    trainer.converge(program)


def _centre_levels(grounding: Grounding, scenes: Scenes, trusted: Collection[str]) -> None:
    """A threshold on a number has no natural start but the middle of the data."""
    for name, function in grounding.logistics.items():
        if function.description.start is None and name in grounding.learnable:
            column = scenes.schema.columns[function.description.quantity.reads]
            numbers = scenes.vectors[scenes.vectors[:, column + 1] > 0, column]
            if len(numbers):
                start = function.threshold if name in trusted else np.median(numbers)
                function.set_threshold(float(start), float(numbers.std()))

"""Search and descent take turns, for predicates whose right values no sweep finds."""

from __future__ import annotations

import copy
from typing import NamedTuple

import numpy as np
from torch import Tensor

from rulesight.learning.contexts import contexts
from rulesight.learning.given import tune
from rulesight.learning.induction import Induction
from rulesight.learning.proposals import Quests
from rulesight.learning.training import FROM_AFAR, History
from rulesight.logic.language import length_of
from rulesight.logic.program import Program
from rulesight.logic.syntax import Clause, atoms
from rulesight.search import tuning
from rulesight.valuation.grounding import Grounding

TURNS, TRIAL_STEPS, STEPS = 2, 80, 400
QUICK = tuning.EFFORTS[:1]
PREFERENCE = 0.03  # the share of errors that a program with the user's predicate is forgiven
GOOD_ENOUGH = 0.01  # the share of errors at which another turn is not worth its time


class _Outcome(NamedTuple):
    badness: int
    length: int
    chosen: list[Clause]
    state: dict[str, Tensor]
    quests: Quests
    history: History


def unswept_predicates(background: Program, grounding: Grounding) -> list[str]:
    """The user's own predicates that have parameters and see no pixels, and rules over them."""
    own = [
        name
        for name in grounding.learnable
        if name not in {*grounding.logistics, *grounding.crop_sides}
    ]
    derived = (name for name in background.rules if "#" not in name)
    return own + [name for name in derived if background.needs([name]) & {*own}]


def alternate(induction: Induction, unswept: list[str]) -> list[Clause]:
    outcomes: list[_Outcome] = []

    def note(chosen: list[Clause]) -> bool:
        """Says whether the program fits. A flexible predicate can memorise training labels, so
        validation errors count extra."""
        errors, written = induction.errors(chosen), [*chosen, *induction.helpers(chosen)]
        used = {one.predicate for clause in written for one in atoms(clause.body)}
        length, uses_unswept = length_of(written), not used.isdisjoint(unswept)
        badness = errors + 2 * induction.errors(chosen, validation=True) + length
        # The user's predicate wins over a built-in one that says about the same.
        if uses_unswept and (not outcomes or length <= outcomes[0].length):
            badness -= 1 + round(PREFERENCE * len(induction.checked))
        history = copy.deepcopy(induction.trainer.history)
        outcomes.append(
            _Outcome(badness, length, chosen, induction.state(), induction.quests, history)
        )
        if len(outcomes) > 1:
            return errors <= GOOD_ENOUGH * len(induction.checked)
        has_cutoffs = any(quest.best.cutoffs for quest in induction.quests.values())
        return not errors and (uses_unswept or not has_cutoffs)

    untrained = induction.state()
    if not note(induction.search_and_choose(QUICK)):
        induction.grounding.load_state_dict(untrained)
        for _ in range(TURNS):
            if induction.clock.over:
                break
            with induction.timed("train"):
                fits = note(_train(induction, unswept))
            if note(induction.search_and_choose(QUICK if fits else tuning.EFFORTS)) or fits:
                break
    best = min(reversed(outcomes), key=lambda outcome: outcome.badness)
    induction.grounding.load_state_dict(best.state)
    induction.quests, induction.trainer.history = best.quests, best.history
    return best.chosen


def _train(induction: Induction, predicates: list[str]) -> list[Clause]:
    """Tries each predicate briefly in each clause where it might help, then trains it in the
    best. In a mixture, the clauses would be judged while it still meant nothing."""
    trainer, chosen = induction.trainer, []
    for name in predicates:
        start, trials = induction.state(), []
        for target, quest in induction.quests.items():
            for context in contexts(name, quest):
                (clause,) = induction.writer.clauses(context, target, induction.task.arity)
                trainer.history = History()
                trainer.train(induction.reasoner([clause]), TRIAL_STEPS, FROM_AFAR)
                trials.append((np.mean(trainer.history.loss[-8:] or np.inf), clause))
                induction.grounding.load_state_dict(start)
        if trials:
            _, clause = min(trials, key=lambda trial: trial[0])
            trainer.history = History()
            tune(trainer, induction.reasoner([clause]), STEPS)
            chosen = [clause]
    return chosen

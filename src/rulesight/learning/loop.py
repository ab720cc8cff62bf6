"""From a task to a program: by search, by descent, or by both in turn."""

from rulesight.learning.alternation import alternate, unswept_predicates
from rulesight.learning.given import train_given
from rulesight.learning.induction import Induction
from rulesight.learning.invention import invent
from rulesight.learning.networks import hold_out, judge_held_out, networks_of
from rulesight.learning.training import frozen
from rulesight.logic.syntax import Clause


def learn(induction: Induction) -> tuple[Induction, list[Clause]]:
    """The targets' clauses, and the induction that knows their helpers and their summary."""
    if not induction.settings.searches:
        with induction.timed("train"):
            chosen = train_given(induction)
    else:
        taught_by_axioms = networks_of(induction.trainer, induction.reasoner(()))
        with frozen(taught_by_axioms.values()):
            unswept = unswept_predicates(induction.task.background, induction.grounding)
            chosen = alternate(induction, unswept) if unswept else induction.search_and_choose()
        if taught_by_axioms:
            judge_held_out(induction, induction.reasoner(chosen), *hold_out(induction))
        induction, chosen = invent(induction, chosen)
    induction.summarise(chosen)
    return induction, chosen

"""From a task to a program: by search, by descent, or by both in turn."""

from collections.abc import Iterable

from rulesight.learning.alternation import alternate, unswept_predicates
from rulesight.learning.given import train_given
from rulesight.learning.induction import Induction
from rulesight.learning.invention import invent
from rulesight.learning.networks import hold_out, judge_held_out, networks_of
from rulesight.learning.settings import Settings
from rulesight.learning.task import Task
from rulesight.learning.training import frozen
from rulesight.logic.syntax import Clause
from rulesight.valuation.grounding import Grounding


def learn(
    task: Task, grounding: Grounding, settings: Settings, trusted: Iterable[str] = ()
) -> tuple[Induction, list[Clause]]:
    """The targets' clauses, and the induction that knows their helpers and their summary."""
    induction = Induction(task, grounding, settings, trusted)
    if not settings.searches:
        with induction.timed("train"):
            chosen = train_given(induction)
    else:
        taught_by_axioms = networks_of(induction.trainer, induction.reasoner(()))
        with frozen(taught_by_axioms.values()):
            unswept = unswept_predicates(task.background, grounding)
            chosen = alternate(induction, unswept) if unswept else induction.search_and_choose()
        if taught_by_axioms:
            judge_held_out(induction, induction.reasoner(chosen), *hold_out(induction))
        induction, chosen = invent(induction, chosen)
    induction.summarise(chosen)
    return induction, chosen

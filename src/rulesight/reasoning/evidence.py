"""The numbers behind a comparison in a proof: what was measured, and what was counted."""

from collections.abc import Sequence

import numpy as np
import torch

from rulesight.logic.language import OBJECT
from rulesight.logic.syntax import Atom
from rulesight.reasoning.counting import chained
from rulesight.reasoning.witnesses import Goal, Value, Witnesses
from rulesight.scenes.schema import TRUE_ABOVE
from rulesight.valuation import numbers

Member = tuple[Value, ...]  # one object, one value, or the objects of a group


def value_in_words(witnesses: Witnesses, quantity: str, scene: int, objects: Sequence[int]) -> str:
    valuation = witnesses.chaining.valuation
    if len(objects) > 2:
        row = torch.tensor([[scene, *objects]], device=valuation.batch.mask.device).T
        known, *parts = valuation.measured_rows(quantity, row[0], [*row[1:]])[:, 0]
    else:
        known, *parts = valuation.measured(quantity).movedim(0, -1)[(scene, *objects)]
    digits = 4 if valuation.grounding.measures[quantity].quantity.geometric else 15
    return f"is {float(numbers.joined(parts)):.{digits}g}" if known else "is not given"


def source_goal(witnesses: Witnesses, comparison: Goal, source: Atom) -> Goal:
    """The goal of one count in a comparison, without the values that it counts."""
    head = witnesses.program.countings[comparison.predicate].head
    given = dict(zip(head.terms, comparison.values, strict=True))
    values = tuple(given[term] for term in source.terms if term in given)
    return Goal(comparison.scene, source.predicate, values)


def members(witnesses: Witnesses, source: Goal) -> list[Member]:
    """What a count's goal is true of."""
    program = witnesses.program
    counted = program.signatures[source.predicate].types[len(source.values) :]
    if len(counted) == 2:
        return _groups(witnesses, source)
    if counted == (OBJECT,):
        return [(i,) for i in np.flatnonzero(witnesses.truths(source) > TRUE_ABOVE).tolist()]
    return [
        (value,)
        for value in program.language.domains[counted[0]]
        if witnesses.truth(source._replace(values=(*source.values, value))) > TRUE_ABOVE
    ]


def _groups(witnesses: Witnesses, source: Goal) -> list[Member]:
    joined = (chained(torch.as_tensor(witnesses.truths(source))) > TRUE_ABOVE).tolist()
    present = (witnesses.chaining.present[source.scene] > TRUE_ABOVE).tolist()
    objects = [i for i, there in enumerate(present) if there and i not in source.values]
    groups = (tuple(j for j in objects if i == j or joined[i][j]) for i in objects)
    return [*dict.fromkeys(groups)]

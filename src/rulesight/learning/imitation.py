"""Teaches a learnable predicate of the user's to be true where the search cut its confidence."""

from functools import partial
from typing import Any

import numpy as np
import torch

from rulesight.learning.objectives import cross_entropy
from rulesight.learning.training import minimise
from rulesight.search.columns import Cutoff, Measured, Negated, Node, Thresholded
from rulesight.search.facts import Facts
from rulesight.search.hypotheses import Hypothesis
from rulesight.search.searching import Quest
from rulesight.valuation.batch import Batch

MOST_TUPLES, STEPS, STEEPNESS, GOOD_IMITATION = 4000, 60, 10.0, 0.98


def imitate(quest: Quest, best: Hypothesis, cutoff: Cutoff) -> Hypothesis:
    """The program, as it is to be written once the function has learned the cutoff.

    A function with random weights may rank objects the wrong way round, so that the search used
    it negated. Then it is taught the opposite, if it can learn that.
    """
    climber, facts = quest.climber, quest.climber.sample.facts
    as_it_is = best.moved({cutoff: 0.0})
    if climber.score(as_it_is, quest.both) <= climber.score(best, quest.both):
        return as_it_is
    numbers = facts.lexicon.dial(cutoff).numbers
    objects, odds = _some_tuples(facts, numbers)
    above = odds > cutoff.value
    if above.all() or not above.any():
        return as_it_is
    flipped = _flipped(best, cutoff)
    inverted = climber.costs(flipped) < climber.costs(best)
    already = min((odds > 0)[above].mean(), (odds <= 0)[~above].mean()) > 0.8
    function = facts.lexicon.grounding[cutoff.name]
    if inverted and not already:
        before = {key: value.clone() for key, value in function.state_dict().items()}
        if _teach(facts, numbers, objects, ~above) >= GOOD_IMITATION:
            return flipped.moved({cutoff: 0.0})
        function.load_state_dict(before)
    _teach(facts, numbers, objects, above)
    return as_it_is


def _flipped(part: Any, cutoff: Cutoff) -> Any:
    match part:
        case Negated(Thresholded() as column) if column.cutoff == cutoff:
            return column
        case Thresholded() if part.cutoff == cutoff:
            return Negated(part)
        case Node() if cutoff in part.cutoffs:
            return type(part)(*_flipped(part.fields, cutoff))
        case tuple() if not isinstance(part, Cutoff):
            return tuple(_flipped(one, cutoff) for one in part)
    return part


def _some_tuples(facts: Facts, numbers: tuple[Measured, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Some (arity, n) tuples of objects, and the (numbers, n) log odds on them."""
    objects = facts.tuples_of(numbers[0])
    if objects is None and numbers[0].arity == 2:
        objects = np.stack([facts.pairs.first, facts.pairs.second])
    elif objects is None:
        objects = np.arange(facts.items(1))[None]
    odds = np.stack([facts.values(number) for number in numbers])
    kept = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(odds[0])))[:MOST_TUPLES]
    return objects[:, kept], odds[:, kept]


def _teach(
    facts: Facts, numbers: tuple[Measured, ...], objects: np.ndarray, wanted: np.ndarray
) -> float:
    """Returns the share of the rarer outcome that the function then gets right."""
    grounding, name = facts.lexicon.grounding, numbers[0].name
    valuation = grounding(Batch.of(facts.scenes, grounding.device))
    scene = facts.objects.owner[objects[0]]
    rows, local = (
        torch.as_tensor(one).to(grounding.device)
        for one in (scene, objects - facts.objects.starts[scene])
    )
    labels = valuation.batch.vectors.new_tensor(wanted.reshape(-1, 1))

    def truths() -> torch.Tensor:
        every = valuation.rows(name, rows, [*local])
        return torch.cat(
            [every[facts.lexicon.program.language.position(name, one.constants)] for one in numbers]
        )[:, None]

    def loss(steepness: float) -> torch.Tensor:
        return cross_entropy(torch.sigmoid(steepness * truths().logit(1e-7)), labels)

    # The second, steeper loss puts the boundary right where the function itself is shallow.
    for steepness in (1, STEEPNESS):
        minimise(partial(loss, steepness), [grounding[name]], STEPS)
    right = ((truths() > 0.5) == labels).cpu().numpy().ravel()
    return float(min(right[wanted.ravel()].mean(), right[~wanted.ravel()].mean()))

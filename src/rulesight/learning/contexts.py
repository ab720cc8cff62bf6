"""Programs in which a predicate that is not yet trained might supply what is missing."""

import itertools
from collections.abc import Iterator

import numpy as np

from rulesight.search import tuning
from rulesight.search.beam import ranked
from rulesight.search.climbing import EMPTY
from rulesight.search.columns import Fact, Pattern
from rulesight.search.hypotheses import Hypothesis, Place, Test
from rulesight.search.lexicon import predicate_of
from rulesight.search.searching import Quest

RECALL = 0.95
MOST_PLACES = 6


def contexts(predicate: str, quest: Quest) -> Iterator[Hypothesis]:
    """It joins what nearly all positives have, or what nearly all negatives have and no positive
    may, or what every object of that kind must be."""
    lexicon = quest.climber.expander.lexicon
    columns = [one for one in lexicon.literals if predicate_of(one) == predicate][:MOST_PLACES]
    may_negate = lexicon.limits.negation and not quest.climber.starts
    for absent in (False, True) if may_negate else (False,):
        shared = _necessary(quest, absent)
        for column in columns:
            for variables in _placements(shared.size, column.arity):
                pattern = shared.plus(column, variables)
                if pattern.size <= lexicon.variables:
                    yield Hypothesis(((Test(pattern, absent),),))


def _placements(size: int, arity: int) -> Iterator[tuple[int, ...]]:
    for added in range(arity + 1):
        new = tuple(range(size, size + added))
        every = itertools.permutations(range(size + added), arity)
        placed = (one for one in every if tuple(v for v in one if v in new) == new)
        yield from itertools.islice(placed, MOST_PLACES)


def _necessary(quest: Quest, of_negatives: bool) -> Pattern:
    """The most telling pattern that nearly all examples of one label have, of literals that could
    not be standing in for an untrained predicate: no geometry, threshold or negation."""
    climber, expander = quest.climber, quest.climber.expander
    slot = climber.slot(EMPTY, Place(0, 0), quest.train)
    pattern = climber.starts[0] if climber.starts else Pattern(climber.sample.arity)
    needed, best = (
        (slot.negatives, slot.positives) if of_negatives else (slot.positives, slot.negatives)
    )
    best += climber.costs(Test(pattern))

    def is_plain(pattern: Pattern) -> bool:
        column = pattern.literals[-1].column
        described = expander.lexicon.described.get(predicate_of(column) or "")
        return isinstance(column, Fact) and not (described and described.geometric)

    while expander.identity(pattern) is not None:
        found = expander.refinements(pattern, tuning.EFFORTS[0], exactly=True)
        p, n = np.divmod(slot.outcomes(found.covers), slot.negatives + 1)
        wanted, unwanted = (n, p) if of_negatives else (p, n)
        scores = unwanted + found.costs
        able = np.flatnonzero((wanted >= RECALL * needed) & (scores < best) & ~found.graded)
        index = next((i for i in ranked(scores, able, len(able)) if is_plain(found.build(i))), None)
        if index is None:
            break
        pattern, best = found.build(index), scores[index]
    return pattern

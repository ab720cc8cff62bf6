"""Other programs that fit the data as well, each with a scene that would tell them apart."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import BOX
from rulesight.search import tuning
from rulesight.search.beam import Beam
from rulesight.search.budget import Budget
from rulesight.search.columns import Applied, Fact, Pattern
from rulesight.search.expansion import Expander
from rulesight.search.facts import Facts
from rulesight.search.hypotheses import Hypothesis, Test
from rulesight.search.sample import Sample
from rulesight.search.scoring import Scorer, Slot
from rulesight.search.searching import Quest
from rulesight.search.tables import TooManyBindings


class Rival(NamedTuple):
    """``verdict`` is the rival's on ``scene``; the program's is the opposite."""

    hypothesis: Hypothesis
    scene: Scenes
    verdict: bool


def probes(
    scenes: Scenes, count: int, rng: np.random.Generator, rate: float, move: bool = False
) -> Scenes:
    """Made-up scenes: real ones in which attributes come from other objects, at this rate.

    With ``move``, the boxes are laid out afresh as well.
    """
    rounds = [rng.permutation(len(scenes)) for _ in range(-(-count // len(scenes)))]
    made = Scenes.join([scenes[order] for order in rounds])[:count].conform(scenes.schema)
    vectors, start = made.vectors.copy(), BOX.stop
    for attribute in scenes.schema.attributes:
        columns = slice(start, start := start + attribute.width)
        given = np.flatnonzero(vectors[:, columns].any(1))
        changed = given[rng.random(len(given)) < rate]
        vectors[changed, columns] = made.vectors[rng.choice(given, len(changed)), columns]
    if move and scenes.schema.boxes and made.counts.any():
        sizes = vectors[:, 2:4] - vectors[:, :2]
        corners = rng.random(sizes.shape) * (1 - sizes)
        vectors[:, BOX] = np.hstack([corners, corners + sizes]) * sizes.any(1, keepdims=True)
    blank = Scenes.of(vectors, made.counts, made.schema)
    whole = rng.permutation(made.scene_vectors)
    return replace(blank, relations=made.relations, scene_vectors=whole, cutouts=made.cutouts)


def find_rivals(quest: Quest, rng: np.random.Generator) -> list[Rival]:
    climber, best, scorer = quest.climber, quest.best, quest.both
    facts = climber.sample.facts
    count = int(
        np.clip(tuning.PROBE_PAIRS * facts.items(0) / max(facts.items(2), 1), 8, tuning.PROBES)
    )
    accepted = np.flatnonzero(climber.sample.verdicts(best) & scorer.positive)
    positives = facts.scenes[rng.permutation(accepted)[: min(tuning.PROBES // 3, count)]]
    shuffled = probes(facts.scenes if len(accepted) < 2 else positives, count // 2, rng, rate=1)
    edited = [probes(positives, count // 4, rng, 0.15, move) for move in (False, True)]
    mixed = probes(facts.scenes, count // 8, rng, rate=0.5)
    scenes = Scenes.join([positives, shuffled, *edited, mixed])
    probed = Sample(Facts(scenes, facts.lexicon, facts.with_pairs))
    real = np.arange(len(scenes)) < len(positives)
    verdicts = probed.verdicts(best)
    chance = ~real & verdicts & (np.arange(len(scenes)) < len(positives) + len(shuffled))
    stricter = [*_stricter(probed, quest, Scorer(real, chance))]

    errors, cost = climber.errors(best, scorer), climber.costs(best)
    rivals: list[Rival] = []
    seen = {verdicts.tobytes()}
    for other in (*stricter, *alternatives(quest)):
        with suppress(TooManyBindings):
            if len(rivals) == tuning.MOST_RIVALS or climber.errors(other, scorer) > errors:
                continue
            its = probed.verdicts(other)
            differ = np.flatnonzero((its != verdicts) & ~real)
            # Any idle literal that the positives happen to meet makes a narrower program.
            idle = (
                other not in stricter
                and (its <= verdicts).all()
                and climber.costs(other) > cost + 2
            )
            if len(differ) > 1 and its.tobytes() not in seen and not idle:
                seen.add(its.tobytes())
                clearest = differ[np.argmin(scenes.counts[differ])]
                rivals.append(Rival(other, probed.facts.scenes[[clearest]], bool(its[clearest])))
    return rivals


def alternatives(quest: Quest) -> list[Hypothesis]:
    """Programs of about the same length and fit, best first. They have the best one's cutoffs
    where they can, so that they differ in what they say."""
    climber, best, scorer = quest.climber, quest.best, quest.both
    bound = climber.score(best, scorer) + scorer.price * tuning.RIVAL_BITS
    found = [*climber.met, *_with_twins(best, quest)]
    for place in best.places():
        climber.expander.budget.cells = tuning.RIVAL_CELLS
        rooted = bool(climber.starts) and not place.test
        effort = quest.effort._replace(width=tuning.EFFORTS[0].width)
        beam = Beam(
            climber.expander,
            climber.slot(best, place, scorer),
            effort,
            bound,
            rooted,
            tuning.RIVALS_TRIED,
        )
        starts = climber.starts if rooted else [Pattern(climber.sample.arity)]
        beam.search(starts, best[place].absent, len(best[place].pattern.literals) + 1)
        found += [best.with_test(place, offer.test) for offer in beam.offers()]
    own = {cutoff.name: cutoff.value for cutoff in best.cutoffs}
    near = [
        one
        for one in dict.fromkeys(found)
        if one.rules and climber.costs(one) * scorer.price < bound
    ]
    moved = (one.moved({c: own[c.name] for c in one.cutoffs if c.name in own}) for one in near)
    scores = {one: climber.score(one, scorer) for one in moved if one != best}
    return sorted((one for one in scores if scores[one] < bound), key=scores.__getitem__)[
        : tuning.RIVALS_TRIED
    ]


def _with_twins(best: Hypothesis, quest: Quest) -> Iterator[Hypothesis]:
    """With a fact in place of another that holds of just the same objects. The search makes such
    columns once, and so never meets both."""
    evaluation, derivation = quest.climber.sample.evaluation, quest.climber.expander.derivation
    for place in best.places():
        size, literals = best[place].pattern.size, best[place].pattern.literals
        for i, literal in enumerate(literals):
            if not isinstance(own := literal.column, Fact) or own.arity > 2:
                continue
            for twin in derivation.lexicon.literals:
                if (
                    twin.arity == own.arity
                    and twin != own
                    and np.array_equal(evaluation(twin), evaluation(own))
                ):
                    changed = (*literals[:i], Applied(twin, literal.variables), *literals[i + 1 :])
                    yield best.with_test(place, Test(Pattern(size, changed), best[place].absent))


def _stricter(probed: Sample, quest: Quest, scorer: Scorer) -> Iterator[Hypothesis]:
    """What all positives share beyond the program, if that is too much to be chance.

    It is the rule that tells them from made-up scenes which the program accepts.
    """
    climber, (test, *others) = quest.climber, quest.best.tests
    if others or test.absent or not test.pattern.size or not min(scorer.totals):
        return
    expander = Expander(
        probed, climber.costs, Budget(tuning.RIVAL_CELLS, climber.expander.budget.clock)
    )
    every = np.ones(len(probed), dtype=bool)
    bound = scorer.baseline + scorer.price * climber.costs(quest.best) - tuning.RIVAL_BITS
    effort = tuning.EFFORTS[0]._replace(width=6)
    beam = Beam(expander, Slot(scorer, ~every, every, 0), effort, bound, rooted=True)
    beam.search([test.pattern], False, tuning.STRICTER_LITERALS)
    found = [Hypothesis.of([[offer.test]]) for offer in beam.offers() if offer.score < bound]
    fitting = [one for one in found if probed.verdicts(one)[scorer.positive].all()]
    yield from sorted(fitting, key=climber.costs)[:1]

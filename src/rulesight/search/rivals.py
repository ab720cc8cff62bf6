"""Other programs that fit the data as well, each with a scene that would tell them apart."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import BOX
from rulesight.search.budget import Budget
from rulesight.search.composer import Composer
from rulesight.search.evaluation import Evaluator
from rulesight.search.facts import Facts
from rulesight.search.lattice import Lattice
from rulesight.search.patterns import ABSENT, EXISTS, Hypothesis
from rulesight.search.scoring import Scorer, Slot
from rulesight.search.tables import TooManyBindings
from rulesight.search.vocabulary import LITERAL

PROBES, PROBE_PAIRS = 384, 300_000
MOST_RIVALS, CONSIDERED = 3, 24
EXTRA_BITS = 12.0  # how much longer than the program a rival may be
STRICTER_EVIDENCE = 12.0
STRICTER_WIDTH, STRICTER_CELLS, STRICTER_POSITIVES = 6, 1e8, 128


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
    return replace(blank, relations=made.relations)


def find_rivals(
    composer: Composer, best: Hypothesis, scorer: Scorer, rng: np.random.Generator
) -> list[Rival]:
    facts = composer.facts
    count = int(np.clip(PROBE_PAIRS * facts.size / max(len(facts.left), 1), 8, PROBES))
    accepted = np.flatnonzero(composer.evaluator.verdicts(best) & scorer.positive)
    accepted = rng.permutation(accepted)[: min(STRICTER_POSITIVES, count)]
    positives = facts.scenes[accepted]
    shuffled = probes(positives, count // 2, rng, rate=1)
    edited = [probes(positives, count // 4, rng, 0.15, move) for move in (False, True)]
    scenes = Scenes.join([positives, shuffled, *edited])
    probed = Evaluator(Facts(scenes, facts.vocabulary, dict(best.thresholds)))
    real = np.arange(len(scenes)) < len(positives)
    verdicts = probed.verdicts(best)

    chance = ~real & verdicts & (np.arange(len(scenes)) < len(positives) + len(shuffled))
    stricter = [*_stricter(probed, best, Scorer(real, chance), composer)]
    errors, cost = composer.errors(best, scorer), facts.vocabulary.cost(best)
    rivals: list[Rival] = []
    seen = {verdicts.tobytes()}
    # Rivals are judged at the program's own thresholds, so that they differ in what they say.
    others = (one.at(best.thresholds) for one in _alternatives(composer, best, scorer))
    for other in (*stricter, *others):
        with suppress(TooManyBindings):
            if len(rivals) == MOST_RIVALS or composer.errors(other, scorer) > errors:
                continue
            its = probed.verdicts(other)
            differ = np.flatnonzero((its != verdicts) & ~real)
            # Any idle literal that the positives happen to meet makes a narrower program.
            idle = other not in stricter and (its <= verdicts).all()
            same = its.tobytes() in seen
            if (
                len(differ) > 1
                and not same
                and not (idle and facts.vocabulary.cost(other) > cost + 2)
            ):
                seen.add(its.tobytes())
                clearest = differ[np.argmin(scenes.counts[differ])]
                rivals.append(Rival(other, probed.facts.scenes[[clearest]], bool(its[clearest])))
    return rivals


def _alternatives(composer: Composer, best: Hypothesis, scorer: Scorer) -> list[Hypothesis]:
    """Programs of about the same length and fit, with one test swapped or found on the way."""
    bound = composer.score(best, scorer) + scorer.price * EXTRA_BITS
    found = dict(composer.found)
    for rule, place in best.places():
        slot = composer.slot(best, rule, place, scorer)
        absent = best.rules[rule][place].quantifier == ABSENT
        for offer in composer.lattice(place).search(slot, absent, 0, bound, most=CONSIDERED):
            found[best.put(rule, place, offer.test, offer.thresholds)] = None
    scores = {}
    for hypothesis in found:
        with suppress(TooManyBindings):
            scores[hypothesis] = composer.score(hypothesis, scorer)
    near = [one for one in scores if scores[one] < bound and one.rules and composer.fits(one)]
    return sorted(near, key=scores.__getitem__)[:CONSIDERED]


def _stricter(
    probed: Evaluator, best: Hypothesis, scorer: Scorer, composer: Composer
) -> Iterator[Hypothesis]:
    """What all positives share beyond the program, if that is too much to be chance.

    It is the rule that tells them from made-up scenes which the program accepts.
    """
    test = best.tests[0]
    if len(best.tests) > 1 or test.quantifier != EXISTS or not min(scorer.totals):
        return
    budget = Budget(STRICTER_CELLS, composer.budget.clock)
    lattice = Lattice(probed.facts, budget, thorough=False, roots=[test.pattern])
    lattice.plain = True
    every = np.ones(probed.facts.size, dtype=bool)
    slot, cost = Slot(scorer, ~every, every, 0), composer.vocabulary.cost(best)
    bound = scorer.baseline + scorer.price * cost - STRICTER_EVIDENCE
    offers = [one for one in lattice.search(slot, False, STRICTER_WIDTH, bound) if not one.hopeful]
    found = [
        Hypothesis(((offer.test,),), offer.thresholds)
        for offer in offers
        if offer.score < min(bound, offers[0].score + LITERAL)
    ]
    fitting = [one for one in found if probed.verdicts(one)[scorer.positive].all()]
    yield from sorted(fitting, key=composer.vocabulary.cost)[:1]

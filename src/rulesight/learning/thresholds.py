"""Hands the thresholds that the search swept to the valuation functions."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

import numpy as np
import torch

from rulesight.learning.objectives import cross_entropy
from rulesight.learning.training import STEEP_SLOPE, minimise
from rulesight.search.composer import Composer
from rulesight.search.facts import Facts
from rulesight.search.patterns import Feature, Hypothesis, Use
from rulesight.search.scoring import Scorer
from rulesight.search.tables import TooManyBindings
from rulesight.valuation.batch import Batch
from rulesight.valuation.functions import Level, Logistic

STEEPEST_SLOPE = 5000.0
EDGE_MARGIN = 16.0  # examples at the edges of the gap get a truth within e**-8 of 0 or 1
IMITATED_TUPLES, IMITATION_STEPS, IMITATION_STEEPNESS, GOOD_IMITATION = 4000, 60, 10.0, 0.98


def adopt(
    composer: Composer, hypothesis: Hypothesis, scorer: Scorer, trusted: Collection[str]
) -> Hypothesis:
    """Sets or trains each graded predicate to agree with the hypothesis, which is returned with
    the thresholds that now hold. A ``trusted`` threshold stays if it fits as well as any."""
    facts, grounding = composer.facts, composer.vocabulary.grounding
    for name, threshold in hypothesis.thresholds:
        function = grounding[name]
        if name in facts.fixed:
            continue
        if not isinstance(function, Logistic):
            as_it_is = hypothesis.at(((name, 0.0),))
            if not composer.fits(as_it_is) or composer.errors(as_it_is, scorer) > composer.errors(
                hypothesis, scorer
            ):
                hypothesis = _imitate(facts, hypothesis, name, threshold)
            hypothesis = hypothesis.at(((name, 0.0),))
            continue
        low = high = threshold
        with suppress(TooManyBindings):
            low, high = composer.evaluator.best_range(hypothesis, name, scorer)
        if name in trusted and low <= function.sign * function.threshold <= high:
            threshold = function.sign * function.threshold
        spread = float(np.ptp(facts.ladders[name])) if isinstance(function, Level) else 0
        scale = spread or abs(threshold) or high - low or 1
        gap = 2 * max(min(threshold - low, high - threshold), 1e-12)
        slope = float(np.clip(EDGE_MARGIN * scale / gap, STEEP_SLOPE, STEEPEST_SLOPE))
        function.set_threshold(function.sign * threshold, scale, slope)
        hypothesis = hypothesis.at(((name, threshold),))
    return hypothesis


def _imitate(facts: Facts, hypothesis: Hypothesis, name: str, threshold: float) -> Hypothesis:
    """Trains the user's function to be true where its confidence is now above the cut.

    A function with random weights may rank objects the wrong way round, so that the search used
    it negated. Then it is taught the opposite, if it can learn that.
    """
    features = [one for one in facts.vocabulary.features if one.predicate == name]
    objects, quantities = _tuples(facts, features)
    below = quantities < threshold
    if below.all() or not below.any():
        return hypothesis
    used = [use.feature for test in hypothesis.tests for use in test.pattern.uses if _is(use, name)]
    inverted = all(feature.negated and feature.partner is None for feature in used)
    already = min((quantities < 0)[below].mean(), (quantities >= 0)[~below].mean()) > 0.8
    function = facts.vocabulary.grounding[name]
    if inverted and not already:
        before = {key: value.clone() for key, value in function.state_dict().items()}
        if _teach(facts, name, objects, ~below) >= GOOD_IMITATION:
            return _flipped(hypothesis, name)
        function.load_state_dict(before)
    _teach(facts, name, objects, below)
    return hypothesis


def _is(use: Use, name: str) -> bool:
    return use.feature.predicate == name


def _flipped(hypothesis: Hypothesis, name: str) -> Hypothesis:
    def flip(uses: tuple[Use, ...]) -> tuple[Use, ...]:
        return tuple(use._replace(feature=~use.feature) if _is(use, name) else use for use in uses)

    rules = [
        tuple(
            test._replace(pattern=test.pattern._replace(uses=flip(test.pattern.uses)))
            for test in rule
        )
        for rule in hypothesis.rules
    ]
    return hypothesis.with_rules(rules)


def _tuples(facts: Facts, features: list[Feature]) -> tuple[np.ndarray, np.ndarray]:
    """Some (arity, n) tuples of objects, and the (features, n) quantities on them."""
    if features[0].arity > 2:
        objects = facts.wide[features[0]][0]
        quantities = np.stack([facts.wide[feature][1] for feature in features])
    else:
        pairs, every = np.stack([facts.left, facts.right]), np.arange(len(facts.owner))[None]
        objects = pairs if features[0].arity == 2 else every
        quantities = np.stack([facts.values(feature) for feature in features])
    finite = np.flatnonzero(np.isfinite(quantities[0]))
    kept = np.random.default_rng(0).permutation(finite)[:IMITATED_TUPLES]
    return objects[:, kept], quantities[:, kept]


def _teach(facts: Facts, name: str, objects: np.ndarray, wanted: np.ndarray) -> float:
    """Returns the share of the rarer outcome that the function then gets right."""
    grounding = facts.vocabulary.grounding
    valuation = grounding(Batch.of(facts.scenes, grounding.device))
    scene = facts.owner[objects[0]]
    rows, local = (
        torch.as_tensor(one).to(grounding.device) for one in (scene, objects - facts.starts[scene])
    )
    labels = valuation.batch.vectors.new_tensor(wanted.reshape(-1, 1))
    features = [one for one in facts.vocabulary.features if one.predicate == name]

    def truths() -> torch.Tensor:
        every = valuation.rows(name, rows, [*local])
        return torch.cat([every[facts.position(feature)] for feature in features])[:, None]

    def loss(steepness: float) -> torch.Tensor:
        return cross_entropy(torch.sigmoid(steepness * truths().logit(1e-7)), labels)

    # The second, steeper loss puts the boundary right where the function itself is shallow.
    for steepness in (1, IMITATION_STEEPNESS):
        minimise(partial(loss, steepness), [grounding[name]], IMITATION_STEPS)
    right = ((truths() > 0.5) == labels).cpu().numpy().ravel()
    return float(min(right[wanted.ravel()].mean(), right[~wanted.ravel()].mean()))

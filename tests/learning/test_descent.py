"""What gradient descent does with no help from the search."""

import random

import pytest
import torch
from torch import nn

from rulesight import LogisticRegression, RuleLearner, RulesightError, neural_predicate
from tests.support import RED_TRIANGLE, is_rule, scenes_of

RADIUS = pytest.approx(0.165, abs=0.012)


def radius(model):
    return model.reasoner.grounding["closeby"].threshold


def test_weights_alone_pick_the_right_clause_of_fifty():
    literals = RED_TRIANGLE.removesuffix(".").split(", ")[2:]
    literals += ["color(O2,blue)", "shape(O2,circle)", "same_shape_pair(O1,O2)", "above(O1,O2)"]
    rng, clauses = random.Random(0), {RED_TRIANGLE}
    while len(clauses) < 50:
        body = sorted(rng.sample(literals, rng.randint(2, 6)), key=literals.index)
        clauses.add(f"kp(X) :- in(O1,X), in(O2,X), {', '.join(body)}.")

    model = RuleLearner(search=False, candidates=sorted(clauses), thresholds={"closeby": 0.33})
    model.fit(scenes_of("red-triangle"))

    assert is_rule(model, RED_TRIANGLE) and radius(model) == RADIUS
    curve = model.summary.weights[RED_TRIANGLE]
    assert curve[0] < 0.05 and curve[-1] > 0.95


@pytest.mark.parametrize("objective", ["bce", "ltn"])
@pytest.mark.parametrize("start", [0.08, 0.33])
def test_a_fixed_rule_moves_closeby_into_the_gap(objective, start):
    model = RuleLearner(rules=RED_TRIANGLE, thresholds={"closeby": start}, objective=objective)
    model.fit(scenes_of("red-triangle"))
    assert radius(model) == RADIUS and model.summary.accuracy["test"] == 1


def test_a_concept_is_trained_alone_then_frozen_or_tuned(tmp_path):
    concept = RuleLearner(concept="closeby").fit(scenes_of("closeby", 200, 0, 0, 0, 0.3, (2,)))
    assert radius(concept) == pytest.approx(0.3, abs=0.025)
    concept.save(tmp_path)

    scenes = scenes_of("closeby", 100, 0, 0)
    frozen = RuleLearner(pretrained=tmp_path, frozen="closeby", concept=None, rules=RED_TRIANGLE)
    assert radius(frozen.fit(scenes)) == radius(concept)
    assert radius(RuleLearner(pretrained=concept).fit(scenes)) == RADIUS


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_logistic_regression_with_random_weights_replaces_closeby(seed):
    @neural_predicate("closeby")
    class Near(nn.Module):
        def __init__(self, device):
            super().__init__()
            self.regression = LogisticRegression(input_dim=1).to(device)

        def forward(self, a, b):
            offset = (a[:, :2] + a[:, 2:4] - b[:, :2] - b[:, 2:4]) / 2
            return self.regression(torch.norm(offset, dim=1, keepdim=True)).squeeze()

    model = RuleLearner(predicates=[Near], seed=seed).fit(scenes_of("red-triangle"))
    assert is_rule(model, RED_TRIANGLE) and model.summary.accuracy["test"] >= 0.99


def test_with_the_search_off_there_must_be_clauses():
    with pytest.raises(RulesightError, match=r"clauses\.txt"):
        RuleLearner(search=False).fit(scenes_of("closeby"))

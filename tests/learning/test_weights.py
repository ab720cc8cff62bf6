"""Clause weights, and the probabilities that come from them."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from rulesight import RuleLearner, RulesightError, neural_predicate
from rulesight.learning.weights import Weights, learn_weights
from tests.support import coloured

pytestmark = pytest.mark.filterwarnings("ignore:.*(two different labels|repeat a training)")
RED = "kp(X) :- in(O,X), color(O,red)."
BLUE = "kp(X) :- in(O,X), color(O,blue)."


def scenes_with(*groups):
    """Each group is its objects' colours, and how many such scenes have each label."""
    return [
        {"objects": [{"color": one} for one in colours.split()], "label": label}
        for colours, counts in groups
        for label, count in counts.items()
        for _ in range(count)
    ]


def chance(model, colours):
    return model.predict_proba(scenes_with((colours, {None: 1})))[0, 1]


@pytest.fixture(scope="module")
def noisy():
    groups = ("red", {True: 89, False: 9}), ("blue", {True: 19, False: 79})
    return RuleLearner().fit(scenes_with(*groups))


def test_a_weight_is_how_often_the_clause_is_right(noisy, capsys):
    assert [one.weight for one in noisy.summary.program] == [0.9]
    assert [chance(noisy, "red"), chance(noisy, "blue")] == pytest.approx([0.9, 0.2], abs=1e-3)
    noisy.show()
    assert "right in 91% of the 98 training examples that it covers; weight 0.90\n" in (
        capsys.readouterr().out
    )


def test_twenty_examples_give_no_certainty():
    model = RuleLearner(rules=RED).fit(coloured(20))
    assert 0.8 < chance(model, "red") < 0.95 and 0.05 < chance(model, "blue") < 0.2


def test_the_weightier_of_two_clauses_decides():
    groups = [("red", {True: 90, False: 10}), ("red blue", {True: 90, False: 10})]
    groups += [("blue", {True: 60, False: 40}), ("yellow", {True: 10, False: 90})]
    model = RuleLearner(rules=BLUE + RED).fit(scenes_with(*groups))
    chances = [chance(model, colours) for colours, _ in groups]
    assert chances == pytest.approx([0.9, 0.9, 0.6, 0.1], abs=0.01)


def test_a_rule_that_is_mostly_wrong_gives_its_label_and_a_low_chance():
    scenes = scenes_with(("red", {True: 30, False: 70}), ("blue", {False: 50}))
    model = RuleLearner(rules=RED).fit(scenes)
    assert model.predict(scenes[:1])[0] and chance(model, "red") == pytest.approx(0.3, abs=0.01)


def test_each_class_has_its_share_of_a_clauses_mistakes():
    groups = [("red", {"a": 160, "b": 38, "c": 2}), ("blue", {"b": 90}), ("yellow", {"c": 90})]
    scenes = scenes_with(*groups)
    model = RuleLearner().fit(scenes)
    assert model.predict_proba(scenes[:1])[0] == pytest.approx([0.8, 0.19, 0.01], abs=0.01)
    assert model.predict_truth(scenes[:1]).tolist() == [[1, 0, 0]]


def test_a_target_about_objects_is_weighed_by_objects():
    objects = [{"color": "red", "hot": i > 0} for i in range(4)] + [{"color": "blue", "hot": False}]
    scenes = [{"objects": objects}] * 50
    model = RuleLearner(rules="hot(O) :- color(O,red).", target="hot").fit(scenes)
    assert model.predict_proba(scenes[:1])[:, 1] == pytest.approx([0.75] * 4 + [0.02], abs=0.01)


@pytest.mark.parametrize("sharpness", [0.25, 1, 2])
def test_the_weights_that_drew_the_labels_are_found_again(sharpness):
    rng, classes = np.random.default_rng(0), np.array([1, 1])
    table = np.array([[0.05, 0.95], [0.3, 0.7], [0.9, 0.1]])
    truths = rng.beta(0.2, 0.5, (20_000, 2))
    # Each clause's facts are settled by one draw, as under a maximum.
    holds = rng.logistic(size=(len(truths), 1)) < sharpness * np.log(truths / (1 - truths))
    row = np.where(holds.any(1), holds.argmax(1), 2)
    found = learn_weights(truths, classes, (rng.random(len(row)) < table[row, 1]).astype(int), 2)
    assert found.table == pytest.approx(table, abs=0.02)
    assert found.sharpness == pytest.approx(sharpness)


def test_weights_of_one_give_the_raw_truth_and_doubt_overturns_no_label():
    truths = np.random.default_rng(0).random((500, 2)) ** 2
    plain = Weights(np.array([1, 1]), np.array([[0.0, 1], [0, 1], [1, 0]]))
    predicted = (truths.max(1) > 0.5).astype(int)
    assert plain.chances(truths, predicted)[:, 1] == pytest.approx(truths.max(1))
    weak = replace(plain, table=np.array([[0.4, 0.6], [0.3, 0.7], [0.99, 0.01]]))
    chances = weak.chances(truths, predicted)
    assert (chances.argmax(1) == predicted).all() and chances.sum(1) == pytest.approx(1)


def test_a_network_that_memorises_is_weighed_on_held_out_examples():
    @neural_predicate("marked")
    class Marked(torch.nn.Linear):
        def __init__(self):
            super().__init__(40, 1)

        def forward(self, z, columns):
            return super().forward(z[:, columns["code"]]).sigmoid()[:, 0]

    rng = random.Random(0)
    codes = [[rng.gauss(0, 1) for _ in range(40)] for _ in range(430)]
    scenes = [{"objects": [{"code": one}], "label": one[0] > 0} for one in codes]
    train, val, new = scenes[:30], [one | {"split": "val"} for one in scenes[30:230]], scenes[230:]
    learner = RuleLearner([Marked], rules="kp(X) :- in(O,X), marked(O).", steps=20)

    def overconfidence():
        return learner.predict_proba(new).max(1).mean() - learner.score(new)

    labels = learner.fit(train).predict(new)
    assert overconfidence() > 0.15
    assert (learner.calibrate(val).predict(new) == labels).all() and abs(overconfidence()) < 0.08
    learner.fit(train + val)
    assert abs(overconfidence()) < 0.08


def test_test_data_has_no_say_in_the_weights():
    scenes, tests = coloured(30), scenes_with(("red", {False: 30}))
    tests = [one | {"split": "test"} for one in tests]
    model = RuleLearner().fit(scenes + tests)
    assert chance(model, "red") == chance(RuleLearner().fit(scenes), "red")
    with pytest.raises(RulesightError, match="test data has no say"):
        model.calibrate(tests)


def test_edited_weights_hold_and_edited_rules_give_the_raw_truth(noisy, cli, tmp_path):
    run, data = tmp_path / "run", tmp_path / "new.json"
    noisy.save(run)
    data.write_text(json.dumps(coloured(1)))

    def with_weight(weight):
        record = json.loads((run / "run.json").read_text())
        record["summary"]["program"][0]["weight"] = weight
        (run / "run.json").write_text(json.dumps(record))
        return cli("predict", run, data, "--json")

    assert "from 0 to 1" in with_weight(1.5).err
    (row,) = with_weight(0.7).json
    assert (row["label"], row["probability"], row["truth"]) == (True, 0.7, 1)
    (run / "program.pl").write_text(RED + BLUE)
    assert cli("predict", run, data, "--json").json[0]["probability"] == 1
    assert "raw truths" in cli("show", run).out

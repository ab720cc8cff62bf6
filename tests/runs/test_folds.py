"""Cross-validation, and whether programs are the same up to renaming."""

import random
from statistics import mean, stdev

import numpy as np
import pytest

from rulesight import RuleLearner, RulesightError
from rulesight.data.scenes_file import parse_scenes
from rulesight.logic.clauses import parse_clauses
from rulesight.logic.sameness import form_of
from rulesight.runs.folds import deal_folds
from tests.data.exports import as_records, pets, write_json
from tests.support import coloured

pytestmark = pytest.mark.filterwarnings("ignore::rulesight.RulesightWarning")


def noisy(count):
    rng = random.Random(0)
    return [one | {"label": one["label"] != (rng.random() < 0.15)} for one in coloured(count)]


def form(text):
    return form_of(parse_clauses(text), ["kp"], {"near"})


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("kp(X):-a(A),b(B),near(A,B).", "kp(Y):-near(P,Q),b(P),a(Q).", True),
        ("kp(X):-a(A),b(B),on(A,B).", "kp(X):-a(A),b(B),on(B,A).", False),
        ("kp(X):-a(A),b(A).", "kp(X):-a(A),b(B).", False),
        ("kp(X):-c(A,red).", "kp(X):-c(A,blue).", False),
        ("kp(X):-a(A). kp(X):-b(A).", "kp(X):-b(B). kp(X):-a(A).", True),
        ("kp(X):-\\+h(A). h(A):-a(A).", "g(B):-a(B). kp(X):-\\+g(A).", True),
        ("kp(X):-\\+h(A). h(A):-a(A).", "kp(X):-\\+h(A). h(A):-b(A).", False),
        ("kp(X):-h(A,B). h(A,B):-on(A,C),h(C,B).", "kp(X):-g(A,B). g(P,Q):-g(R,Q),on(P,R).", True),
        ("kp(X):-x(A)<0.3,y(A)>y(B).", "kp(X):-y(B)<y(A),x(A)<0.31.", True),
        ("kp(X):-x(A)<0.3.", "kp(X):-x(A)>0.3.", False),
        ("kp(X):-at_least(2,O,a(O)).", "kp(X):-at_least(3,O,a(O)).", False),
        (
            "kp(X):-near(A,B),near(B,C),near(C,A),near(D,E),near(E,F),near(F,D).",
            "kp(X):-near(A,B),near(B,C),near(C,D),near(D,E),near(E,F),near(F,A).",
            False,
        ),
    ],
)
def test_programs_are_the_same_up_to_renaming(one, other, same):
    assert (form(one) == form(other)) == same


def test_the_figures_are_those_of_learning_each_fold_by_hand():
    records = noisy(90)
    result = RuleLearner(folds=3).fit(records).summary.cross_validation
    folds, by_hand = deal_folds(parse_scenes(records), 3, False, 0), []
    for fold in range(3):
        held, rest = (np.compress((folds == fold) == is_held, records) for is_held in (True, False))
        by_hand.append(RuleLearner().fit(rest).score(held))
    assert result.accuracies == by_hand and result.examples == [30] * 3 and min(by_hand) < 1
    assert (result.mean, result.standard_deviation) == pytest.approx(
        (mean(by_hand), stdev(by_hand))
    )
    assert result.folds_agree and result.same_labels == 1 and result.programs[0].same_as_learned


def test_test_data_has_no_say(cli, tmp_path):
    def result(tests):
        data = write_json({"scenes": noisy(60) + tests}, tmp_path / "scenes.json")
        return cli("learn", data, "-o", tmp_path / "run", "--folds", 2, "--json").json

    wrong = [one | {"label": not one["label"]} for one in coloured(40, split="test")]
    assert result(wrong)["cross_validation"] == result([])["cross_validation"]
    assert "All 2 folds found this program" in cli("show", tmp_path / "run").out


def test_folds_that_disagree_are_listed(capsys):
    """Only one scene tells two rules apart, so the fold that learns without it finds the other."""
    scenes = [
        {"objects": [{"a": i % 2 == 0, "b": i % 2 == 0}], "label": i % 2 == 0} for i in range(60)
    ]
    prefers_a = "a(O1)" in RuleLearner().fit(scenes).program
    telling = {"objects": [{"a": True, "b": False}], "label": not prefers_a}
    model = RuleLearner(folds=2).fit([*scenes, telling])
    result = model.summary.cross_validation
    assert not result.folds_agree and result.same_labels == pytest.approx(60 / 61)
    model.show(brief=True)
    assert "The folds found 2 different programs, and 1 of them this one" in capsys.readouterr().out


def test_labels_are_shared_out_and_copies_of_a_picture_stay_together():
    records = [one for one in as_records(pets(50)) if one["objects"]]
    scenes = parse_scenes([*records, *records, {"objects": []}])
    folds = deal_folds(scenes, 4, False, 0)
    assert folds[-1] == -1 and (folds[:40] == folds[40:80]).all()
    assert np.ptp(np.bincount(folds[:40][scenes.labels[:40] == "True"])) <= 1
    with pytest.raises(RulesightError, match="too few for 50 folds"):
        deal_folds(scenes, 50, False, 0)

"""With default settings, the rule behind near-miss scenes is the one that is learned."""

from dataclasses import replace

import pytest

from rulesight import RuleLearner
from rulesight.kandinsky.patterns import PATTERNS
from tests.support import RED_TRIANGLE, is_rule, scenes_of

OBJECTS = (4, 5, 6)


@pytest.mark.parametrize("objective", ["bce", "ltn"])
@pytest.mark.parametrize("name", [name for name in PATTERNS if name != "nine-circles"])
def test_the_patterns(name, objective):
    model = RuleLearner(objective=objective).fit(scenes_of(name))
    assert is_rule(model, PATTERNS[name].rules), model.program
    assert model.summary.accuracy == {"train": 1, "test": 1}
    assert model.summary.program[0].weight > 0.95


@pytest.mark.parametrize("radius", [0.12, 0.4])
def test_any_radius(radius):
    model = RuleLearner().fit(scenes_of("red-triangle", radius=radius))
    assert is_rule(model, RED_TRIANGLE)
    assert model.reasoner.grounding["closeby"].threshold == pytest.approx(radius, rel=0.08)


@pytest.mark.parametrize(
    ("rules", "clauses", "words"),
    [
        (
            "kp(X) :- \\+ (in(O,X), color(O,blue), shape(O,circle)).",
            1,
            "\\+ (in(O1,X), color(O1,blue), shape(O1,circle))",
        ),
        (
            "kp(X) :- \\+ (in(A,X), shape(A,square), \\+ (in(B,X), closeby(A,B))).",
            2,
            "\\+ close_to_another(O1)",
        ),
        ("kp(X) :- \\+ (in(A,X), in(B,X), same_row(A,B), diff_shape_pair(A,B)).", 1, "same_row"),
        (
            "kp(X) :- in(A,X), color(A,red), shape(A,circle), \\+ (in(B,X), shape(B,square)).",
            1,
            "\\+ (in(O2,X), shape(O2,square))",
        ),
        ("kp(X) :- exactly(2, O, (in(O,X), color(O,red))).", 1, "exactly(2, O,"),
        (
            "kp(X) :- in(A,X), color(A,red), shape(A,square). "
            "kp(X) :- in(A,X), in(B,X), color(A,blue), shape(B,circle), same_column(A,B).",
            2,
            "same_column",
        ),
        (
            "kp(X) :- in(A,X), in(B,X), color(A,red), color(B,blue), left_of(A,B), larger(B,A).",
            1,
            "larger",
        ),
    ],
)
def test_richer_rules(rules, clauses, words):
    model = RuleLearner().fit(scenes_of(rules, objects=OBJECTS))
    assert model.summary.accuracy["test"] >= 0.99
    assert len(model.program) == clauses and words in model.program, model.program


def test_several_classes_and_one_for_the_rest():
    red, blue = (f"in(O,X), color(O,{color}), shape(O,circle)" for color in ("red", "blue"))
    rules = f"sun(X) :- {red}. sea(X) :- {blue}. rest(X) :- \\+ ({red}), \\+ ({blue})."
    scenes = scenes_of(rules, 300, 0, 300, objects=OBJECTS)
    model = RuleLearner().fit(scenes)
    assert model.classes_.tolist() == ["rest", "sea", "sun"]
    assert (model.predict(scenes) == scenes.labels).all()
    assert "rest(X) :- \\+ sea(X), \\+ sun(X)." in model.program


def test_a_tenth_of_the_labels_flipped():
    scenes = scenes_of("red-triangle")
    train = scenes.split("train")
    labels = train.labels == "true"
    labels[::10] ^= True
    labels[5::20] ^= True
    assert is_rule(RuleLearner().fit(train, labels), RED_TRIANGLE)


def test_a_large_set_is_searched_on_a_sample_and_fitted_whole():
    model = RuleLearner().fit(scenes_of("red-triangle", 4000, 0, 0))
    assert is_rule(model, RED_TRIANGLE) and model.summary.accuracy == {"train": 1}


def test_scenes_from_a_hesitant_detector(tmp_path):
    scenes = scenes_of("twopairs")
    vectors = scenes.vectors.copy()
    vectors[:, 4:] = 0.1 + 0.7 * vectors[:, 4:]
    hesitant = replace(scenes, vectors=vectors)
    RuleLearner().fit(hesitant).save(tmp_path)
    model = RuleLearner.load(tmp_path)
    assert is_rule(model, PATTERNS["twopairs"].rules) and model.score(hesitant) == 1


def test_crowded_scenes():
    rule = "kp(X) :- in(A,X), in(B,X), color(A,red), shape(A,square), color(B,blue), closeby(A,B)."
    assert is_rule(RuleLearner().fit(scenes_of(rule, 200, 0, 0, radius=0.08, objects=(30,))), rule)

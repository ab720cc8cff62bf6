"""Quantities, the predicates that cut them, thresholds in the text, and likeness by looks."""

import math

import pytest
import torch

from rulesight import Grounding, Reasoner, RuleLearner, RulesightError
from rulesight.valuation.descriptions import quantities_of
from tests.reasoning.vectors import at
from tests.valuation.test_grounding import true_atoms

# Centres (0.2, 0.3), (0.6, 0.6) and (0.2, 0.9); sizes 0.2, 0.2 and 0.1.
BOXES = [[0.15, 0.1, 0.25, 0.5], [0.5, 0.5, 0.7, 0.7], [0.15, 0.85, 0.25, 0.95]]
VALUES = {
    "x": ((0,), 0.2),
    "y": ((0,), 0.3),
    "width": ((0,), 0.1),
    "height": ((0,), 0.4),
    "size": ((0,), 0.2),
    "distance_from_middle": ((2,), 0.5),
    "distance_from_edge": ((2,), 0.1),
    "distance": ((0, 1), 0.5),
    "x_distance": ((0, 1), 0.4),
    "y_distance": ((0, 1), 0.3),
    "log_size_ratio": ((2, 1), math.log(2)),
    "gap": ((0, 1), 0.3),
    "box_gap": ((0, 1), 0.25),
    "overhang": ((0, 1), 0.4),
    "left_right_mismatch": ((0, 1), math.hypot(0.2, 0.3)),
    "top_bottom_mismatch": ((0, 1), math.hypot(0.4, 0.1)),
    "segment_distance": ((1, 0, 2), 0.4),
    "line_error": ((0, 0, 2, 2, 1), 0.16),
}


def holds(rules, *scenes):
    return RuleLearner.from_rules(rules).predict([*scenes]).tolist()


@pytest.mark.parametrize(
    "name", [name for name, one in quantities_of(Grounding().schema).items() if not one.survey]
)
def test_a_quantity_is_what_a_ruler_measures_and_has_finite_gradients(name):
    places, value = VALUES[name]
    formula = quantities_of(Grounding().schema)[name].formula
    assert float(formula(*torch.tensor(BOXES)[[*places]])) == pytest.approx(value, abs=1e-6)
    coinciding = at((0.5, 0.5))[0, 0].requires_grad_()
    formula(*[coinciding] * len(places)).backward()
    assert coinciding.grad.isfinite().all()


@pytest.mark.parametrize(
    ("predicate", "pairs"),
    [
        ("touching", "01 10 02 20"),
        ("overlapping", "02 20"),
        ("adjoining", "01 10 02 20"),
        ("inside", "20"),
        ("mirrored_left_right", "13 31"),
        ("mirrored_top_bottom", "34 43"),
    ],
)
def test_contact_containment_and_mirroring(predicate, pairs):
    boxes = [
        [0.0, 0.1, 0.3, 0.4],
        [0.3, 0.2, 0.4, 0.3],
        [0.05, 0.15, 0.1, 0.2],
        [0.6, 0.2, 0.7, 0.3],
        [0.6, 0.7, 0.7, 0.8],
    ]
    found = true_atoms([{"box": box} for box in boxes], [predicate])
    found -= {f"{predicate}({i},{i})" for i in range(len(boxes))}
    assert found == {f"{predicate}({a},{b})" for a, b in pairs.split()}


def test_numbers_of_the_data_are_compared_exactly():
    scenes = [{"objects": [{"time": 1700000000.25 + i / 4}]} for i in range(3)]
    assert holds("kp(X) :- time(_) > 1700000000.5.", *scenes) == [False, False, True]
    assert holds("kp(X) :- time(_) =:= 1700000000.5.", *scenes) == [False, True, False]


def test_boxes_that_differ_by_rounding_are_equal():
    scene = {"objects": [{"box": [x, 0, x + 0.1, 0.1]} for x in (0.1, 0.7)]}
    assert holds("kp(X) :- size(A) =:= size(B), width(A) >= 0.1, \\+ larger(_,_).", scene) == [True]


def test_an_attribute_keeps_its_name_and_the_box_gives_way():
    scene = {"objects": [{"box": [0, 0, 0.1, 0.1], "size": 7.5}]}
    assert holds("kp(X) :- size(A) > 7, box_size(A) < 0.2.", scene) == [True]


def test_a_scenes_own_keys_are_predicates_and_quantities():
    scenes = [
        {"objects": [], "weather": weather, "indoor": indoor, "temperature": temperature}
        for weather, indoor, temperature in (("rain", True, 20.5), ("sun", False, 20))
    ]
    for body in ("weather(X,rain)", "indoor(X)", "\\+ not_indoor(X)", "temperature(X) > 20"):
        assert holds(f"kp(X) :- {body}.", *scenes) == [True, False]


def test_looks_overrule_names_where_both_objects_have_one():
    def pair(*objects):
        return {"objects": [{"color": name, "color_look": look} for name, look in objects]}

    scenes = [
        pair(("red", [0, 0]), ("blue", [0.6, 0.6])),
        pair(("red", [0, 0]), ("red", [0.8, 0.8])),
        pair(("red", [0, 0]), ("red", None)),
        pair(("red", None), ("blue", None)),
    ]
    assert holds("kp(X) :- same_color_pair(A,B).", *scenes) == [True, False, True, False]
    assert holds("kp(X) :- diff_color_pair(A,B).", *scenes) == [False, True, False, True]


def test_a_directive_sets_a_threshold():
    scenes = [{"objects": [{"mass": mass}]} for mass in (48.1004, 48.1005, 48.1006)]
    rules = ":- threshold(high_mass, 48.1005). kp(X) :- high_mass(_)."
    assert holds(rules, *scenes) == [False, False, True]


@pytest.mark.parametrize(
    ("directive", "message"),
    [
        ("threshold(closby, 0.2)", "Did you mean 'closeby'"),
        ("threshold(left_of, 0.2)", "has no threshold"),
        ("threshold(closeby, -1)", "cannot be -1"),
        ("threshold(closeby, 0.2). :- threshold(closeby, 0.3)", "two thresholds"),
        ("treshold(closeby, 0.2)", "the only directive"),
    ],
)
def test_a_wrong_directive_is_named_with_its_line(directive, message):
    with pytest.raises(RulesightError, match=f"line 2.*{message}"):
        Reasoner(f"kp(X) :- closeby(A,B).\n:- {directive}.")

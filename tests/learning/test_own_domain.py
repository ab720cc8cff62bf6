"""Scenes with no boxes and no language files, in a vocabulary of their own."""

import random

import pytest

from examples import clevr_hans
from rulesight import RuleLearner, RulesightError, RulesightWarning


def parcels(count, seed):
    rng = random.Random(seed)

    def parcel():
        one = {
            "material": rng.choice(["glass", "wood", "Soft Foam"]),
            "mass": round(rng.uniform(0, 50), 2),
            "floor": rng.randint(1, 5),
            "sealed": rng.random() < 0.5,
        }
        return {key: value for key, value in one.items() if rng.random() < 0.9}

    for _ in range(count):
        objects = [parcel() for _ in range(rng.randint(0, 5))]
        places = range(len(objects))
        on = [[j for j in places if j != i and rng.random() < 0.4] for i in places]
        yield {"objects": objects, "relationships": {"on": on}}


def pairs(scene):
    objects = scene["objects"]
    return [(a, b) for a in objects for b in objects if a is not b]


def stacked(scene):
    objects, rows = scene["objects"], scene["relationships"]["on"]
    return [(objects[j], objects[i]) for i, row in enumerate(rows) for j in row]


RULES = {
    "high_mass(O1)": lambda s: any(o.get("mass", 0) > 31 and o.get("sealed") for o in s["objects"]),
    "not_sealed(O1)": lambda s: any(o.get("sealed") is False for o in s["objects"]),
    "floor(O1,3)": lambda s: any(o.get("floor") == 3 for o in s["objects"]),
    "same_floor_pair(O1,O2)": lambda s: any(
        a.get("floor", 8) == b.get("floor") for a, b in pairs(s)
    ),
    "less_mass(": lambda s: any(a.get("mass", 99) < b.get("mass", 0) for a, b in stacked(s)),
    "material(O1,'Soft Foam'), on(O2,O1)": lambda s: any(
        b.get("material") == "Soft Foam" for _, b in stacked(s)
    ),
}


def labelled(rule, seed):
    return [scene | {"label": RULES[rule](scene)} for scene in parcels(300, seed)]


@pytest.mark.parametrize("rule", RULES)
def test_each_kind_of_attribute(rule, tmp_path):
    RuleLearner().fit(labelled(rule, 0)).save(tmp_path)
    model = RuleLearner.load(tmp_path)
    assert rule in model.program and len(model.program) == 1, model.program
    assert model.score(labelled(rule, 1)) >= 0.99


def test_forbidding_an_attribute_forbids_all_its_predicates():
    assert "floor" not in RuleLearner(forbid="floor").fit(labelled("floor(O1,3)", 0)[:60]).program


def test_a_written_threshold_must_be_learned_first():
    rules, scenes = "kp(X) :- in(O,X), sealed(O), high_mass(O).", labelled("high_mass(O1)", 0)
    with pytest.raises(RulesightError, match="no threshold yet"):
        RuleLearner.from_rules(rules).predict(scenes)
    assert RuleLearner(rules=rules).fit(scenes).score(labelled("high_mass(O1)", 1)) >= 0.98


def test_values_that_training_never_saw_are_compared_by_name():
    def scene(*materials):
        return {"objects": [{"material": one} for one in materials], "label": len({*materials}) < 2}

    model = RuleLearner().fit([scene(a, b) for a in "xyz" for b in "xyz"] * 5)
    assert model.predict([scene("new", "new"), scene("new", "other")]).tolist() == [True, False]


def test_data_that_lacks_what_the_program_reads_is_named():
    model = RuleLearner().fit(labelled("floor(O1,3)", 0))
    with pytest.raises(RulesightError, match="rename it"):
        model.predict({"objects": [{"floors": 3}]})
    with pytest.warns(RulesightWarning, match="floor"):
        assert not model.predict({"objects": [{"mass": 3.5}]})[0]


def test_written_rules_are_false_where_their_colour_is_absent():
    model = RuleLearner.from_rules("kp(X) :- in(O,X), color(O,red).")
    for objects in ([{"color": "green"}], []):
        assert not model.predict({"objects": objects})[0]


def test_a_plugin_overrides_a_clevr_relationship():
    def thing(shape, x, depth):
        place = {"pixel_coords": [x, 100, depth], "3d_coords": [0.1, 0.2, 0.7], "rotation": 31.5}
        return {"shape": shape, "color": "cyan", "size": "large", "material": "metal", **place}

    scene = {
        "objects": [thing("cube", 100, 8.5), thing("sphere", 400, 12.0)],
        "relationships": {"front": [[1], []]},
    }
    rules = "kp(X) :- shape(A,cube), leftside(A), rightside(B), front(A,B), in(A,X)."
    sides = [clevr_hans.leftside, clevr_hans.rightside]
    assert not RuleLearner.from_rules(rules, sides).predict(scene)[0]
    assert RuleLearner.from_rules(rules, [*sides, clevr_hans.front]).predict(scene)[0]

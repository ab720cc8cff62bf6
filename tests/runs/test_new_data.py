"""What a model says of data that differs from what it learned from."""

import json
import random
import warnings
from types import SimpleNamespace

import numpy as np
import pytest

from rulesight import RuleLearner, RulesightError, RulesightWarning, neural_predicate
from rulesight.data.loader import Loader
from rulesight.data.scenes_file import parse_scenes
from rulesight.scenes.describing import describe_scene
from tests.support import coloured, scenes_of

pytestmark = pytest.mark.filterwarnings("ignore:.*(repeat a training|two different labels)")


def things(*objects, **keys):
    return [{"objects": [one], **keys} for one in objects]


def written(path, scenes):
    path.write_text(json.dumps({"scenes": scenes}))
    return path


@pytest.fixture(scope="module")
def parcels():
    rng = random.Random(0)
    objects = [
        {"material": rng.choice(["glass", "wood"]), "mass": rng.uniform(0, 50), "r": 1}
        for _ in range(120)
    ]
    labels = [one["material"] == "glass" and one["mass"] > 20 for one in objects]
    return RuleLearner().fit(things(*objects), labels)


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([{"material": "Glass", "mass": 40}], "'material'.* never saw .*'Glass'.*'glass'"),
        ([{"material": "glass", "mass": 40}, {"material": "glass"}], "'mass'.* missing in .*#1"),
        ([{"material": "glass", "weight": 40}], "'mass', which no scene here has.*weight"),
    ],
)
def test_unseen_values_and_missing_keys_are_named(parcels, objects, message):
    with pytest.warns(RulesightWarning, match=message):
        assert not parcels.predict(things(*objects))[-1]


def test_only_the_keys_that_the_program_reads_matter(parcels):
    with warnings.catch_warnings(action="error"):
        for unused in ({}, {"r": "now a name"}):
            assert parcels.predict(things({"material": "glass", "mass": 40} | unused)).all()
    with pytest.raises(RulesightError, match="'mass' is a name of objects here"):
        parcels.predict(things({"material": "glass", "mass": "heavy"}))


def test_an_edited_run_needs_just_the_plugins_that_it_still_uses(tmp_path):
    @neural_predicate("red")
    def red(z):
        return z[:, 4]

    RuleLearner([red], rules="kp(X) :- in(O,X), red(O).").fit(coloured(9)).save(tmp_path)
    (tmp_path / "program.pl").write_text("kp(X) :- in(O,X), color(O,red). % not red(O)")
    assert RuleLearner.load(tmp_path).score(coloured(9)) == 1
    (tmp_path / "program.pl").write_text("kp(X) :- in(O,X), \\+ red(O).")
    with pytest.raises(RulesightError, match="valuation function for: red"):
        RuleLearner.load(tmp_path)


@pytest.mark.parametrize("odd", [{"legs": 2.5}, {"on": "maybe"}, {"color": "green"}, {"new": 1}])
@pytest.mark.parametrize("parsed", [False, True])
@pytest.mark.filterwarnings("ignore::rulesight.RulesightWarning")
def test_test_scenes_have_no_say(odd, parsed):
    objects = [{"legs": i % 5, "on": ("true", "false")[i % 2], "color": "red"} for i in range(60)]
    train = [{"objects": [one], "label": one["legs"] in (1, 3)} for one in objects]
    both = train + things(objects[0] | odd, label=False, split="test")
    plain = RuleLearner().fit(train)
    model = RuleLearner().fit(parse_scenes(both) if parsed and "on" not in odd else both)
    assert (str(model.program), model.model.schema) == (str(plain.program), plain.model.schema)
    assert model.summary.accuracy == {"train": 1, "test": 1}


def test_test_scenes_that_cannot_be_scored_cost_no_program():
    with pytest.warns(RulesightWarning, match="no test accuracy.*'cat'"):
        model = RuleLearner().fit(coloured(30) + coloured(1, label="cat", split="test"))
    assert model.summary.accuracy == {"train": 1}


def test_hesitant_facts_give_the_labels_of_sure_ones():
    scenes = scenes_of("red-triangle")
    model, sure = RuleLearner().fit(scenes), scenes.vectors.reshape(-1, 6, 11)
    hesitant = sure.copy()
    hesitant[..., 4:] = 0.05 + 0.85 * sure[..., 4:]
    assert (model.predict(hesitant) == model.predict(sure)).all()
    assert model.predict(hesitant).mean() == pytest.approx(0.5, abs=0.01)


def test_real_doubt_stays_doubt():
    def thing(colour, shape, chance):
        rest = (1 - chance) / 2
        colours = {one: chance if one == colour else rest for one in ("red", "blue", "yellow")}
        shapes = {one: chance if one == shape else rest for one in ("triangle", "square", "circle")}
        return {"color": colours, "shape": shapes}

    pairs = [
        (c, s) for c in ("red", "blue", "yellow") for s in ("triangle", "square", "circle")
    ] * 9
    labels = [pair == ("red", "triangle") for pair in pairs]
    model = RuleLearner().fit(things(*(thing(*pair, 0.9) for pair in pairs)), labels)
    assert model.summary.accuracy["train"] == 1
    doubtful = things(thing("red", "triangle", 0.45), thing("red", "triangle", 0.55))
    assert model.predict_truth(doubtful) == pytest.approx([0.45, 0.55])
    less, more = model.predict_proba(doubtful)[:, 1]
    assert 0.3 < less < 0.5 < more < 0.7
    legends = [model.explain(doubtful, i).legend[0] for i in (0, 1)]
    assert legends == ["color uncertain, shape uncertain", "red triangle"]


def test_a_hesitant_plugin_that_is_needed_twice():
    @neural_predicate("marked")
    def marked(z, columns):
        return 0.3 + 0.4 * (z[:, columns["code"]][:, 0] > 0)

    rng = random.Random(0)
    codes = [[rng.randint(0, 1) for _ in range(3)] for _ in range(80)]
    scenes = [{"objects": [{"code": [c, 0]} for c in own], "label": sum(own) > 1} for own in codes]
    model = RuleLearner([marked], counting=False).fit(scenes)
    assert model.summary.accuracy["train"] == model.score(scenes) == 1


def test_where_no_rule_applies_the_likeliest_class_is_given(cli, tmp_path):
    classes = {"glass": "Fragile goods", "wood": "burns", "steel": "safe"}
    materials = ["glass", "wood", "steel", "steel"] * 10
    scenes = [{"objects": [{"material": one}], "label": classes[one]} for one in materials]
    model = RuleLearner(negation=False).fit(scenes)
    model.save(tmp_path / "run")
    new = written(tmp_path / "new.json", [*scenes[:3], {"objects": []}])
    (tmp_path / "copy.pl").write_text((tmp_path / "run/program.pl").read_text())
    for path in (tmp_path / "run", tmp_path / "copy.pl"):
        first, *_, last = cli("predict", path, new, "--json").json
        assert (first["label"], "note" in first) == ("Fragile goods", False)
        assert (last["label"], last["probability"]) == ("safe", pytest.approx(0.42, abs=0.01))
        assert last["note"] == "no rule applies"
    with pytest.warns(RulesightWarning, match="No rule applies to .*#3.*'safe'"):
        assert model.predict_proba(new)[3] == pytest.approx([0.29, 0.29, 0.42], abs=0.01)
    assert "no rule applies" in str(model.explain(new, 3)) and model.model.fallback == "safe"


def test_with_no_rule_the_majority_label_is_given_and_that_is_said(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = written(tmp_path / "s.json", [coloured(1)[0] | {"label": i % 10 > 0} for i in range(50)])
    assert cli("learn", data, "-o", "run", "--json").json["accuracy"] == {"train": 0.9}
    assert cli("predict", "run", data, "--json").json[0]["probability"] == pytest.approx(
        0.9, abs=0.01
    )
    for command, *more in (
        ("evaluate", data),
        ("predict", data),
        ("explain", data, "--index", 0),
        ("report", data, "-o", "page.html"),
        ("export", "-o", "out.pl"),
        ("show",),
    ):
        outcome = cli(command, "run", *more)
        assert outcome.code == 0 and "no rule" in (outcome.out + outcome.err).lower()
    with pytest.warns(RulesightWarning, match="no rule"):
        assert RuleLearner.from_rules(str(RuleLearner.load("run").program)).predict(data).all()
    (tmp_path / "run/program.pl").write_text("kp(X) :- in(O,X), color(O,blue).")
    assert not RuleLearner.load("run").predict(data).any()


@pytest.mark.parametrize(("start", "step"), [(1_700_000_000, 1), (48.1, 1e-6), (1.7e15, 1)])
def test_large_and_fine_numbers_stay_apart(start, step):
    scenes = things(*({"t": start + i * step} for i in range(20)))
    assert describe_scene(parse_scenes(scenes), 7) == scenes[7]
    cut = start + 9.5 * step
    for rules in (f"high_t(O). :- threshold(high_t, {cut:.7f}).", f"t(O) > {cut:.7f}."):
        model = RuleLearner.from_rules(f"kp(X) :- in(O,X), {rules}")
        assert model.predict(scenes).tolist() == [False] * 10 + [True] * 10
    assert f"t {scenes[7]['objects'][0]['t']}".removesuffix(".0") in str(model.explain(scenes, 7))


def test_a_learned_threshold_has_the_digits_that_matter():
    latitudes = np.random.default_rng(0).uniform(48.1, 48.101, 100).tolist()
    scenes = [{"objects": [{"lat": one}], "label": one > 48.1005} for one in latitudes]
    model = RuleLearner().fit(scenes)
    assert "48.100" in model.program and len(str(model.program).split("48.")[1]) < 12
    assert model.score(scenes) == RuleLearner.from_rules(str(model.program)).score(scenes) == 1


def test_the_true_number_of_contradicted_labels_is_given(capsys):
    scenes = coloured(3000)
    for scene in scenes[::10]:
        scene["label"] = not scene["label"]
    RuleLearner().fit(scenes).show(brief=True)
    assert "and 298 more" in capsys.readouterr().out


def test_repeats_are_named_whatever_the_order_of_their_objects(capsys):
    scenes = [
        {"objects": [one["objects"][0], {"mass": i + 0.5}], "label": one["label"]}
        for i, one in enumerate(coloured(33))
    ]
    copies = [one | {"objects": one["objects"][::-1]} for one in scenes[:5]]
    tests = [one | {"split": "test"} for one in copies + scenes[30:]]
    with pytest.warns(RulesightWarning, match="5 of 8 test scenes repeat.*#30 = <scenes>#0"):
        RuleLearner().fit(scenes[:30] + tests).show()
    assert "on 8 examples, of which 5 repeat" in capsys.readouterr().out


def test_a_colour_that_only_test_images_show_is_not_in_the_schema(monkeypatch):
    def seen(colour, split):
        chances = {one: 0.97 if one == colour else 0.01 for one in ("red", "blue", "green", "pink")}
        return {"objects": [{"color": chances}], "label": colour == "red", "split": split}

    def detect(loader, images, test_apart):
        loader.detector = SimpleNamespace(fingerprint="", vocabulary={})
        return [
            parse_scenes([seen("red", None), seen("blue", None)] * 10 + [seen("green", "test")])
        ]

    monkeypatch.setattr(Loader, "_detect", detect)
    with pytest.warns(RulesightWarning, match="never saw it be 'green'"):
        model = RuleLearner().fit(np.zeros((21, 8, 8, 3), np.uint8))
    assert model.model.schema.by_name["color"].values == ("red", "yellow", "blue")
    assert "test" in model.summary.accuracy


def test_a_test_value_of_another_kind_costs_no_program():
    tests = things({"color": "red"}, {"color": 3}, label=True, split="test")
    with pytest.warns(RulesightWarning, match="test scenes are left out.*scene 31"):
        model = RuleLearner().fit(coloured(30) + tests)
    assert model.program == RuleLearner().fit(coloured(30)).program


def test_new_values_raise_no_warning_where_the_program_only_compares_them():
    def scene(*materials):
        return {"objects": [{"material": one} for one in materials]}

    rules = "kp(X) :- in(A,X), in(B,X), same_material_pair(A,B)."
    model = RuleLearner(rules=rules).fit([scene("x", "x"), scene("x", "y")] * 5, [True, False] * 5)
    with warnings.catch_warnings(action="error"):
        assert model.predict([scene("p", "p"), scene("p", "q")]).tolist() == [True, False]


def test_a_classic_value_that_the_data_lacks_is_not_called_unseen():
    scenes = [{"objects": [{"shape": shape}]} for shape in ("star", "circle")]
    model = RuleLearner().fit(scenes * 20, [True, False] * 20)
    with warnings.catch_warnings(action="error"):
        assert model.predict(scenes[1:]).tolist() == [False]

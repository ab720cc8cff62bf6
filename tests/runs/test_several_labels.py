"""Several labels on one scene, each learned as its own target."""

import json
import random
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score
from sklearn.model_selection import cross_val_score

from rulesight import RuleLearner, RulesightError, RulesightWarning
from tests.data.exports import write_csv, write_json

NAMES = ["has red", "pair"]
pytestmark = pytest.mark.filterwarnings("ignore:.*(repeat a training|two different labels)")


def truths_of(objects):
    shapes = [one["shape"] for one in objects]
    return [any(one["color"] == "red" for one in objects), len({*shapes}) < len(shapes)]


def make_scenes(count, seed=0):
    rng, scenes = random.Random(seed), []
    for number in range(count):
        objects = [
            {"color": rng.choice(["red", "blue", "yellow"]), "shape": rng.choice([*"abcd"])}
            for _ in range(rng.randint(1, 4))
        ]
        label = [name for name, holds in zip(NAMES, truths_of(objects), strict=True) if holds]
        scenes.append({"image_filename": f"{number}.png", "objects": objects, "label": label})
    return scenes


SCENES, NEW = make_scenes(120), make_scenes(40, seed=1)
WANTED, NEW_WANTED = (np.array([truths_of(one["objects"]) for one in own]) for own in (SCENES, NEW))
BARE = [one | {"label": None} for one in SCENES]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("several") / "run"
    RuleLearner().fit(SCENES + [one | {"split": "test"} for one in NEW]).save(folder)
    return folder


def test_labels_do_not_exclude_each_other(run):
    model = RuleLearner.load(run)
    assert {*NEW_WANTED.sum(1)} == {0, 1, 2}
    assert model.classes_.tolist() == NAMES
    assert (model.predict(NEW) == NEW_WANTED).all()
    assert abs(model.predict_proba(NEW) - NEW_WANTED).max() < 0.1
    assert (model.predict_truth(NEW) == NEW_WANTED).all()
    assert model.summary.label_accuracy == {name: {"train": 1, "test": 1} for name in NAMES}
    copy = RuleLearner.from_rules(str(model.program))
    assert copy.classes_.tolist() == NAMES and (copy.predict(NEW) == NEW_WANTED).all()


@pytest.mark.parametrize("form", ["columns", "cell", "list", "numbered", "frame", "mapping"])
def test_each_way_to_write_them_gives_the_same_labels(run, tmp_path, form):
    names, lists = [one["image_filename"] for one in SCENES], [one["label"] for one in SCENES]
    tables = {
        "columns": [["file", "has red", "pair"], *zip(names, *WANTED.T.astype(int), strict=True)],
        "cell": [["file", "labels"], *zip(names, map("; ".join, lists), strict=True)],
        "list": [["file", "label"], *zip(names, lists, strict=True)],
        "numbered": [
            ["file", "tag 1", "tag 2"],
            *([n, *one] for n, one in zip(names, lists, strict=True)),
        ],
    }
    labels = {
        "frame": pd.DataFrame(WANTED, columns=NAMES),
        "mapping": dict(zip(names, lists, strict=True)),
    }.get(form)
    if form in tables:
        labels = write_csv(tmp_path / "labels.csv", tables[form])
    metrics = RuleLearner.load(run).evaluate(BARE, labels)
    assert (metrics["accuracy"], metrics["examples"], [*metrics["labels"]]) == (1, 120, NAMES)
    assert (RuleLearner().fit(BARE, labels).predict(NEW) == NEW_WANTED).all()


def test_scores_are_those_of_scikit_learn(run):
    flipped = NEW_WANTED ^ (np.random.default_rng(0).random(NEW_WANTED.shape) < 0.2)
    metrics = RuleLearner.load(run).evaluate(NEW, flipped)
    assert metrics["accuracy"] == accuracy_score(flipped, NEW_WANTED) < 1
    each = [metrics["labels"][name]["accuracy"] for name in NAMES]
    assert each == (flipped == NEW_WANTED).mean(0).tolist()
    assert cross_val_score(RuleLearner(), BARE, WANTED, cv=2, scoring="f1_macro").min() == 1


def test_each_label_has_its_own_gaps_weights_and_fallback(tmp_path):
    rng = random.Random(0)
    labels = [
        {"noisy": bool(red) != (rng.random() < 0.1), "sparse": bool(pair) if i % 2 else None}
        | {"usual": rng.random() < 0.85, "never": False}
        for i, (red, pair) in enumerate(WANTED)
    ]
    RuleLearner().fit(BARE, labels).save(tmp_path / "run")
    model = RuleLearner.load(tmp_path / "run")
    with pytest.warns(RulesightWarning, match="There is no rule for '(usual|never)'"):
        never, noisy, sparse, usual = model.predict_proba(NEW).T
        assert model.evaluate(BARE, labels)["labels"]["sparse"]["examples"] == 60
    assert ((noisy > 0.5) == NEW_WANTED[:, 0]).all() and 0.8 < noisy.max() < 0.96
    assert ((sparse > 0.5) == NEW_WANTED[:, 1]).all() and sparse.max() > 0.93
    assert never.max() < 0.02 and usual == pytest.approx(0.85, abs=0.08)
    assert {one.about for one in model.summary.suspects} == {"noisy"}


def test_target_picks_one_label_to_learn_or_to_use(run):
    for model in (
        RuleLearner(target="has red").fit(SCENES),
        RuleLearner.load(run, target="has red"),
    ):
        assert model.predict(NEW).tolist() == NEW_WANTED[:, 0].tolist()
        assert len(model.program) == 1 and model.score(NEW) == 1
        assert model.summary.accuracy["train"] == 1
    with pytest.raises(RulesightError, match=r"no label 'par'\. Did you mean 'pair'"):
        RuleLearner.load(run, target="par")


def test_written_rules_are_scored_label_by_label():
    model = RuleLearner.from_rules("a(X) :- in(O,X), color(O,red). b(X) :- in(O,X), color(O,blue).")
    scenes = [{"objects": [{"color": "red"}, {"color": "blue"}], "labels": ["a", "b"]}]
    assert (
        model.evaluate([*scenes, {"objects": [], "labels": ["b"]}])["mean_label_accuracy"] == 0.75
    )


def test_the_commands_speak_of_each_label(run, cli, tmp_path):
    data = write_json({"scenes": NEW}, tmp_path / "new.json")
    rows = cli("predict", run, data, "--json").json
    assert [row["label"] for row in rows] == [one["label"] for one in NEW]
    assert [*rows[0]["probability"]] == NAMES
    assert "pair: accuracy 1.000" in cli("evaluate", run, data).out
    shown = cli("show", run).out
    assert "'has red' if there is a red object" in shown and "each alone: 'has red' 1.000" in shown
    index = NEW_WANTED.tolist().index([False, True])
    why = cli("explain", run, data, "--index", index, "--json").json
    assert why["label"] == ["pair"] and len(why["other_classes"]) == 1
    assert "not 'has red' (0.0" in cli("explain", run, data, "--index", index).out

    assert cli("report", run, data, "-o", tmp_path / "page.html").code == 0
    page = (tmp_path / "page.html").read_text()
    gallery = json.loads(page.split('id="data">')[1].split("</script>")[0])
    assert gallery["classes"] == ["not has red", "has red", "not pair", "pair"]
    assert [one[3] for one in gallery["examples"]] == np.add(NEW_WANTED, [0, 2]).ravel().tolist()
    assert page.count('<table class="confusion">') == 2


@pytest.mark.skipif(not shutil.which("swipl"), reason="needs SWI-Prolog")
def test_prolog_gives_each_label_that_holds(run, tmp_path):
    RuleLearner.load(run).export(tmp_path / "rules.pl", NEW)
    for predicate in ("predicted", "given_label"):
        goal = f"forall({predicate}(S,L), format('~w ~w~n', [S,L]))"
        command = ["swipl", "-q", "-g", goal, "-t", "halt", tmp_path / "rules.pl"]
        answers = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
        assert sorted(answers) == sorted(f"s{i} {NAMES[k]}" for i, k in np.argwhere(NEW_WANTED))


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ([0, 1, 1], "have a name twice"),
        ({"a": "x"}, "true or false, not x"),
        (True, "does not say"),
    ],
)
def test_unclear_labels_are_refused(label, message):
    with pytest.raises(RulesightError, match=message):
        RuleLearner().fit([*SCENES, {"objects": [], "label": label}])

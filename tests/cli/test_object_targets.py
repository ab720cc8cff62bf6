"""Targets about objects and about ordered pairs."""

import json
from pathlib import Path

import pytest

from rulesight import RuleLearner

FAMILY = {
    "objects": [
        {"legs": 1, "odd": True},
        {"legs": 2, "odd": False},
        {"legs": 3, "odd": True},
        {"legs": 4},
    ],
    "relationships": {"parent": [[], [0], [1], []], "grandparent": [[], [], [0], []]},
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("family.json").write_text(json.dumps([FAMILY, FAMILY | {"split": "test"}]))
    Path("odd.pl").write_text("odd(A) :- legs(A,1).\nodd(A) :- legs(A,3).\n")
    Path("grandparent.pl").write_text("grandparent(A,B) :- parent(A,C), parent(C,B).\n")


@pytest.mark.parametrize(
    ("target", "unit", "labelled", "true"),
    [("odd", "objects", 3, [[0], [2]]), ("grandparent", "ordered pairs", 12, [[0, 2]])],
)
def test_every_command_counts_objects_or_pairs(cli, target, unit, labelled, true):
    rules, option = f"{target}.pl", ("--target", target)
    assert f"1.000 on {labelled} test {unit}" in cli("evaluate", rules, "family.json", *option).out
    rows = cli("predict", rules, "family.json", *option, "--json").json
    assert [row["objects"] for row in rows if row["label"]] == true * 2
    assert f"{target}(A" in cli("show", rules, *option).out

    explain = ("explain", rules, "family.json", "--index", 0, *option, "--json")
    assert cli(*explain).json["about"] == true[0]
    other = "1" if target == "odd" else "2,0"
    assert cli(*explain, "--objects", other).json["label"] is False
    assert "the scene has 4" in cli(*explain, "--objects", "9").err


def test_new_data_needs_no_truths():
    model = RuleLearner.load("odd.pl", target="odd")
    scenes = [{"objects": [{"legs": 3}, {"legs": 2.5}]}, {"objects": []}]
    assert model.predict_proba(scenes).tolist() == [[0, 1], [1, 0]]

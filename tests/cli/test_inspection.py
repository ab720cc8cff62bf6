import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rulesight import RuleLearner
from rulesight.generation import generate
from rulesight.report.pictures import HOLDS, shade_of
from rulesight.report.proof_picture import LONGEST_LINE, proof_rows


@pytest.fixture
def rules(tmp_path):
    (path := tmp_path / "rules.pl").write_text("kp(X) :- in(A,X), color(A,red), shape(A,square).")
    return path


@pytest.fixture
def scenes(tmp_path):
    records = [
        {"label": shape == "square", "objects": [{"color": "red", "shape": shape}]}
        for shape in ("square", "circle")
    ]
    (path := tmp_path / "scenes.json").write_text(json.dumps({"scenes": records}))
    return path


@pytest.mark.parametrize("stored", [None, "format-1", "format-2"])
def test_show_imports_no_heavy_library(rules, stored):
    model = Path(__file__).parents[1] / "stored" / stored / "run" if stored else rules
    command = [sys.executable, "-X", "importtime", "-m", "rulesight", "show", model]
    done = subprocess.run([*command, "--device", "cpu"], capture_output=True, text=True)
    assert "a red " in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert not imported & {"torch", "matplotlib", "numpy"}


def test_show_as_json(cli, rules):
    shown = cli("show", rules, "--json").json
    assert shown["program"][0]["english"] == "there is a red square"
    assert (shown["accuracy"], shown["edited"]) == ({}, False)


def test_explain_an_image_marks_it_and_writes_only_to_the_cache(cli, rules, tmp_path):
    generate(rules, tmp_path / "figures", 2, 0, 0)
    (image,) = (tmp_path / "figures/train/true").iterdir()
    explained = cli("explain", rules, image, "--json").json
    (predicted,) = cli("predict", rules, image, "--json").json
    assert explained["label"] is True
    assert explained["proof"]["truth"] == pytest.approx(predicted["probability"], abs=1e-5)
    assert Path(explained["picture"]).is_relative_to(os.environ["XDG_CACHE_HOME"])
    assert [*image.parent.iterdir()] == [image]

    (marked,) = explained["marked"]
    pixels = np.array(Image.open(explained["picture"]).convert("RGB"))
    top, left = np.argwhere((pixels < 255).any(2)[:, :100]).min(0)  # of the scene, 440 px wide
    x1, y1, _, y2 = np.array(explained["objects"][marked]["box"]) * 440
    beside = pixels[top + int((y1 + y2) / 2), left + int(x1) - 4]
    assert bytes(beside).hex() == HOLDS[1:]


def test_explain_a_scene_with_no_boxes(cli, rules, scenes, tmp_path):
    assert "--index" in cli("explain", rules, scenes).err
    assert cli("explain", rules, scenes, "--index", 2).code == 2
    outcome = cli("explain", rules, scenes, "--index", 1, "-o", tmp_path / "why.png")
    assert "fails at: shape(obj0,square)" in outcome.out and "obj0: red circle" in outcome.out
    assert Image.open(tmp_path / "why.png").format == "PNG"


@pytest.mark.parametrize(
    ("command", "name", "more"),
    [("explain", "a.png", ["--index", 0]), ("report", "a.html", []), ("export", "a.pl", [])],
)
def test_only_our_own_files_are_replaced(cli, rules, scenes, tmp_path, command, name, more):
    data = ["--data", scenes] if command == "export" else [scenes]
    arguments = [command, rules, *data, *more, "-o", out := tmp_path / name, "--json"]
    for _ in range(2):
        assert str(out) in cli(*arguments).json.values()
    out.write_text("mine")
    refused = cli(*arguments)
    assert (refused.code, out.read_text()) == (2, "mine")
    assert str(out) in refused.err


def test_the_header_of_predict_stays_out_of_a_pipe(cli, rules, scenes):
    plain = cli("predict", rules, scenes)
    assert plain.err.startswith("label  prob.  input") and "of true" in plain.err
    assert plain.out == f"true   1.000  {scenes}#0\nfalse  0.000  {scenes}#1\n"
    assert not cli("predict", rules, scenes, "--json").err


def test_a_long_note_is_pictured_whole():
    model = RuleLearner.from_rules("kp(X) :- at_least(2, O, (in(O,X), color(O,red))).")
    why = model.explain({"objects": [{"color": "red"}] * 40})
    rows = proof_rows(why.lines[:2], {})
    assert why.tree.children[0].note in " ".join(row.text.strip() for row in rows)
    assert max(len(row.text) for row in rows) <= LONGEST_LINE


def test_a_mere_point_is_drawn_large_enough_to_see(tmp_path):
    model = RuleLearner.from_rules("kp(X) :- in(O,X), color(O,red).")
    why = model.explain({"objects": [{"box": [0.5] * 4, "color": "red"}]})
    pixels = np.array(Image.open(why.save(tmp_path / "why.png")).convert("RGB"))
    assert (pixels == shade_of("red")).all(2).sum() > 200

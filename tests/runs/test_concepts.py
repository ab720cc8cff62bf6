"""A run with invented concepts: its pictures, its names and its reuse."""

import shutil
from html import unescape

import numpy as np
import pytest
from PIL import Image

from benchmarks.digit_figures import ARROWS, draw_figures
from rulesight import RuleLearner
from rulesight.report.findings import Findings
from rulesight.runs.contact_sheet import examples_in
from rulesight.runs.fitting import Fitter
from rulesight.runs.record import ConceptRecord, Record
from rulesight.runs.run_folder import Run
from rulesight.valuation.concepts import Concept, Encoder

RULES = r"""
has_concept_1(X) :- in(A,X), concept_1(A).
kp(X) :- has_concept_1(X).
unused(A,B) :- concept_10(A,B).
"""


def has_red(things):
    return any(one.colour == "red" for one in things)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    options = {"train": 60, "test": 20, "objects": 2, "colours": ["red", "blue"]}
    return draw_figures(tmp_path_factory.mktemp("arrows"), has_red, ARROWS, **options)


@pytest.fixture(scope="module")
def learned(data, tmp_path_factory):
    """``concept_1`` comes to mean red, which a picture's pixels can confirm."""
    prepare, folder = Fitter._set_starting_values, tmp_path_factory.mktemp("run")

    def with_concepts(fitter, grounding):
        encoder = Encoder()
        grounding.add_concept("concept_1", Concept(encoder, 1))
        grounding.add_concept("concept_10", Concept(encoder, 2))
        return prepare(fitter, grounding)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Fitter, "_set_starting_values", with_concepts)
        RuleLearner(rules=RULES, steps=25).fit(data).save(folder)
    return folder


@pytest.fixture
def run(learned, tmp_path):
    return shutil.copytree(learned, tmp_path / "run")


def contents(folder):
    return {one.name: one.read_bytes() for one in folder.iterdir()}


def test_the_picture_has_the_truest_and_the_least_true_crops(run, cli):
    shown = cli("show", run, "--json").json["concepts"]
    sheet = Image.open(shown["concept_1"]["picture"])
    for row, is_red in enumerate([True, False]):
        means = np.array([np.mean(one, (0, 1)) for one in examples_in(sheet, row, 1)])
        assert len(means) == 12 and ((means[:, 0] > means[:, 2]) == is_red).all()
    assert len([*examples_in(Image.open(shown["concept_10"]["picture"]), 1, 2)]) == 6
    text = cli("show", run).out
    assert "some object looks like concept_1" in text
    assert shown["concept_1"]["picture"] in text and "▀" not in text


def test_a_terminal_shows_the_crops(run, cli, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    for key, value in {"FORCE_COLOR": "1", "COLORTERM": "truecolor", "COLUMNS": "80"}.items():
        monkeypatch.setenv(key, value)
    lines = [one for one in cli("show", run).out.splitlines() if "▀" in one]
    assert len(lines) == 2 * 2 * 8 and {one.count("▀") for one in lines} == {64}
    (run / "looks-concept_1.png").write_bytes(b"damaged")
    assert cli("show", run).out.count("most true") == 1


def test_explain_and_report_show_the_pictures(run, data, tmp_path):
    model = RuleLearner.load(run)
    explanation, sheet = model.explain(data, 1), Image.open(run / "looks-concept_1.png")
    assert [one.name for one in explanation.concepts] == ["concept_1"]
    whole = np.asarray(Image.open(explanation.save(tmp_path / "why.png")).convert("RGB"))
    assert np.asarray(sheet)[40:90].tobytes()[: 3 * 600] in whole.tobytes()
    page = unescape(model.report(data, tmp_path / "page.html").read_text())
    assert page.count('class="portrait"') == 2


def test_renaming_changes_the_name_and_nothing_else(run, data, cli):
    before = RuleLearner.load(run).predict_proba(data)
    assert cli("rename", run, "concept_1", "three").code == 0
    model = RuleLearner.load(run)
    assert np.array_equal(model.predict_proba(data), before) and model.summary
    assert "has_three(X) :- in(A,X), three(A)." in model.program and "concept_10" in model.program
    assert "there is a three" in cli("show", run).out
    assert {one.name for one in run.glob("*.png")} == {"looks-three.png", "looks-concept_10.png"}
    assert "striped(A)" in model.rename("three", "striped").program
    assert np.array_equal(model.predict_proba(data), before)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("concept_2", "two", "Did you mean 'concept_1'"),
        *(("concept_1", new, "cannot name") for new in ("Three", "3", "a b", "", "not", "../x")),
        *(
            ("concept_1", new, "already means")
            for new in ("closeby", "color", "kp", "concept_10", "unused", "x", "same_color_pair")
        ),
    ],
)
def test_a_bad_name_is_refused(run, cli, old, new, message):
    before, outcome = contents(run), cli("rename", run, old, new)
    assert outcome.code == 2 and message in outcome.err and contents(run) == before


def test_the_search_of_another_task_uses_a_concept_unchanged(run, tmp_path):
    def two_red(things):
        return sum(one.colour == "red" for one in things) >= 2

    options = {"train": 60, "test": 20, "objects": 3, "colours": ["red", "blue"], "seed": 1}
    other = draw_figures(tmp_path / "other", two_red, ARROWS, **options)
    first = RuleLearner.load(run).rename("concept_1", "warm")
    second = RuleLearner(pretrained=first, forbid=["color", "concept_10"]).fit(other)
    assert "warm(" in second.program and second.score(other) == 1
    weights = [one.reasoner.grounding["warm"].state_dict() for one in (first, second)]
    assert all(weights[0][key].equal(weights[1][key]) for key in weights[0])


@pytest.mark.parametrize(
    ("body", "english"),
    [
        ("three(A), in(B,X), one(B), left_of(A,B)", "a three is left of a one"),
        ("five(A), color(A,red)", "there is a red five"),
        ("striped(A), shape(A,circle)", "there is a striped circle"),
        ("concept_1(A), color(A,red)", "a red object looks like concept_1"),
        ("in(B,X), same_digit(A,B)", "two objects have the same digit as each other"),
    ],
)
def test_english(body, english):
    names = ("three", "one", "five", "striped", "concept_1", "same_digit")
    record = Record(concepts={name: ConceptRecord(1 + name.startswith("same")) for name in names})
    assert Findings(Run(record, f"kp(X) :- in(A,X), {body}.")).program[0].english == english

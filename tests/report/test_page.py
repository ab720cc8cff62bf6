import json
import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from rulesight import RuleLearner, neural_predicate
from rulesight.learning.summary import RivalSummary
from rulesight.logic.syntax import quote
from rulesight.report import charts, gallery
from rulesight.report.names import name_among, short_names
from rulesight.report.scores import RivalScore, Scores

HOSTILE = "</script><img src=x onerror=document.title='broken'>{{7*7}}$x^$"


def scene(x, label, **more):
    objects = [{"color": "red", "box": [left, 0.1, left + 0.05, 0.15]} for left in (0.1, x)]
    return {"objects": objects, "label": label, **more}


def embedded(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text("utf-8"))[1])


def test_the_page_has_every_section_and_needs_nothing_else(full_run, tmp_path):
    full_run.save(tmp_path / "run")
    scenes = [scene(0.2, True), scene(0.8, False, split="test")]
    text = (
        RuleLearner.load(tmp_path / "run").report(scenes, tmp_path / "page.html").read_text("utf-8")
    )
    sections = re.findall(r'<section id="(\w+)"', text)
    assert " ".join(sections) == "program metrics rivals curves sizes axioms suspects gallery"
    assert re.findall("<h3>(.*?)<", text) == ["closeby", "Loss", "Choice of clauses"]
    assert "reported data with no split, 1 example" in text and "; split, 1 example" in text
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', text))


def test_no_loss_is_charted_where_no_descent_ran(tmp_path):
    scenes = [scene(0.2, True), scene(0.8, False)] * 10
    text = RuleLearner().fit(scenes).report(scenes, tmp_path / "page.html").read_text()
    assert "<h3>Loss" not in text and "right in 100% of the 10 training examples" in text


def test_errors_get_the_thumbnails_first(tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_THUMBNAILS", 1)
    Image.fromarray(np.zeros((30, 40, 3), np.uint8)).save(picture := tmp_path / "a.png")
    scenes = [scene(x, True, image_filename=str(picture)) for x in (0.2, 0.8, 0.2)]
    page = RuleLearner.from_rules("kp(X) :- closeby(A,B).").report(scenes, tmp_path / "page.html")
    assert [*embedded(page)["thumbnails"]] == ["1"]


def test_an_own_predicate_gets_a_curve_and_appears_in_proofs(tmp_path):
    @neural_predicate("heavy", "object")
    class Heavy(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.limit = torch.nn.Parameter(torch.tensor(2.0))

        def forward(self, z, columns):
            return torch.sigmoid(z[:, columns["mass"]] - self.limit)

    scenes = [{"objects": [{"mass": mass / 2}] * (mass > 0)} for mass in range(9)]
    learner = RuleLearner.from_rules("kp(X) :- heavy(A).", [Heavy])
    page = learner.report(scenes, tmp_path / "page.html")
    assert "<h3>heavy</h3>" in page.read_text("utf-8")
    assert "heavy(obj0)" in embedded(page)["texts"]


def test_a_curve_has_the_exact_values_of_the_objects_that_have_one():
    times = [1.7e15 + 1000 * i for i in range(6)]
    scenes = [{"objects": [{"time": time}, {"color": "red"}]} for time in times]
    rules = f"kp(X) :- high_time(A).\n:- threshold(high_time, {times[2] + 500})."
    predictions = RuleLearner.from_rules(rules).predictions(scenes)
    (chart,) = charts.predicate_charts(predictions, {}, {})
    assert {*chart.figure.axes[0].lines[0].get_xdata()} == {*times}


def test_notebook_forms_escape_names():
    learner = RuleLearner.from_rules(f"kp(X) :- color(A,{quote(HOSTILE)}).")
    explanation = learner.explain({"objects": [{"color": HOSTILE}], "image_filename": HOSTILE})
    for html in (learner._repr_html_(), explanation._repr_html_()):
        assert "&lt;img src=x" in html and "<img src=x" not in html
    assert RuleLearner()._repr_html_() is None


def red_squares(colour_decides=None):
    """Red squares and blue circles. Red circles and blue squares join them once one decides."""
    kinds = [("red", "square", True), ("blue", "circle", False)] * 10
    if colour_decides is not None:
        kinds += [("red", "circle", colour_decides), ("blue", "square", not colour_decides)] * 10
    return [{"objects": [{"color": c, "shape": s}], "label": label} for c, s, label in kinds]


@pytest.fixture(scope="module")
def undecided():
    learner = RuleLearner().fit(red_squares())
    learner.model.run.record.summary.rivals = [
        RivalSummary("kp", [f"kp(X) :- in(A,X), {test}."], {"objects": []}, True)
        for test in ("color(A,red)", "shape(A,square)")
    ]
    return learner


@pytest.mark.parametrize("digest", [True, False])
def test_the_runs_own_data_is_told_from_other_data(undecided, digest):
    summary = undecided.model.run.record.summary
    summary = summary if digest else replace(summary, data_digest=None)
    own, other = (
        Scores(undecided.predictions(data), summary) for data in (red_squares(), red_squares(True))
    )
    assert [one.title for one in own.splits] == ["the run's training data"]
    assert [one.title for one in other.splits] == ["the reported data"]


def test_other_data_with_the_same_figures_is_other_data(undecided):
    alike = [one | {"objects": one["objects"] * 2} for one in red_squares()]
    assert not Scores(undecided.predictions(alike), undecided.model.run.record.summary).own


def test_rivals_are_scored_on_the_reported_data(undecided, tmp_path):
    summary = undecided.model.run.record.summary
    data = red_squares(colour_decides="color" not in summary.program[0].clause)
    scores = Scores(undecided.predictions(data), summary)
    found = [scores.of_rival(rival).accuracies for rival in summary.rivals]
    written = (RuleLearner.from_rules("\n".join(rival.clauses)) for rival in summary.rivals)
    assert found == [[rules.score(data)] for rules in written]
    assert scores.splits[0].accuracy == 0.5 and [1.0] in found
    text = undecided.report(data, tmp_path / "page.html").read_text("utf-8")
    assert "cannot tell" not in text and "They disagree on 20 of the" in text
    assert "differs from the data that the run was learned from" in text
    assert scores.of_rival(replace(summary.rivals[0], clauses=["kp(X) :- gone(A)."])) is None


def test_a_rival_is_scored_at_its_own_thresholds():
    data = [scene(0.2, True), scene(0.5, True), scene(0.8, False)]
    predictions = RuleLearner.from_rules("kp(X) :- closeby(A,B).").predictions(data)
    rival = RivalSummary("kp", ["kp(X) :- closeby(A,B)."], {}, True, None, {"closeby": 0.5})
    scores = Scores(predictions, None)
    assert scores.of_rival(rival) == RivalScore([1.0], disagreements=1)
    assert scores.of_rival(replace(rival, thresholds={})).disagreements == 0


def test_names_lose_the_folder_that_holds_the_data():
    names = ["/home/ann/set/true/1.png", "/home/ann/set/false/1.png", "scene 3"]
    shown = [*short_names(names).values()]
    assert shown == ["true/1.png", "false/1.png", "scene 3"]
    assert [*short_names(names[:1]).values()] == ["1.png"]
    assert name_among("moved/set/false/1.png", shown) == "false/1.png"

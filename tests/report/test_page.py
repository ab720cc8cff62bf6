import json
import os
import re
import shutil
import subprocess
from html import unescape

import numpy as np
import pytest
import torch
from PIL import Image

from rulesight import RuleLearner, neural_predicate
from rulesight.logic.syntax import quote
from rulesight.report import gallery

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = "</script><img src=x onerror=document.title='broken'>{{7*7}}$x^$"

# Uses the page as a reader would, and leaves what it saw in the document.
VISIT = """<script>
const seen = {}, look = (step) => seen[step] = {
  count: document.getElementById("count").textContent,
  cards: [...document.querySelectorAll(".example")].map((card) => card.textContent)};
look("opened");
document.getElementById("next").click(); look("next");
document.getElementById("errors").click(); look("errors");
seen.injected = document.querySelectorAll("img[src=x]").length;
seen.marks = document.querySelectorAll(".example svg text").length;
document.body.replaceChildren(JSON.stringify(seen));
</script>"""


def visit(page, folder):
    (folder / "visited.html").write_text(page.read_text("utf-8") + VISIT, "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={folder / 'profile'}", (folder / "visited.html").as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    return json.loads(unescape(re.search(r"<body>(.*)</body>", done.stdout, re.S)[1]))


def scene(x, label, **more):
    objects = [{"color": "red", "box": [left, 0.1, left + 0.05, 0.15]} for left in (0.1, x)]
    return {"objects": objects, "label": label, **more}


def embedded(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text("utf-8"))[1])


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_gallery_pages_and_filters_and_hostile_names_stay_text(tmp_path):
    scenes = [scene(0.2, HOSTILE) for _ in range(29)] + [
        scene(0.8, HOSTILE, image_filename=HOSTILE)
    ]
    for one in scenes:
        one["objects"][0][f"{HOSTILE}!"] = HOSTILE
    rules = f"""{quote(HOSTILE)}(X) :- closeby(A,B).
        far(X) :- {quote(f"{HOSTILE}!")}(A,{quote(HOSTILE)}), in(B,X), \\+ closeby(A,B)."""
    seen = visit(RuleLearner.from_rules(rules).report(scenes, tmp_path / "page.html"), tmp_path)
    assert [seen[step]["count"] for step in ("opened", "next")] == ["1–24 of 30", "25–30 of 30"]
    (error,) = seen["errors"]["cards"]
    assert HOSTILE in error and "✗ 0.00   closeby(obj" in error
    assert (seen["injected"], seen["marks"]) == (0, 2)


def test_the_page_has_every_section_and_needs_nothing_else(full_run, tmp_path):
    full_run.save(tmp_path / "run")
    scenes = [scene(0.2, True), scene(0.8, False, split="test")]
    text = (
        RuleLearner.load(tmp_path / "run").report(scenes, tmp_path / "page.html").read_text("utf-8")
    )
    sections = re.findall(r'<section id="(\w+)"', text)
    assert " ".join(sections) == "program metrics rivals curves sizes axioms suspects gallery"
    assert re.findall("<h3>(.*?)<", text) == ["closeby", "Loss", "Rule weights"]
    assert "takes as training data, 1 example" in text and "test data, 1 example" in text
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', text))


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


def test_notebook_forms_escape_names():
    learner = RuleLearner.from_rules(f"kp(X) :- color(A,{quote(HOSTILE)}).")
    explanation = learner.explain({"objects": [{"color": HOSTILE}], "image_filename": HOSTILE})
    for html in (learner._repr_html_(), explanation._repr_html_()):
        assert "&lt;img src=x" in html and "<img src=x" not in html
    assert RuleLearner()._repr_html_() is None

"""Concepts from pixels, on drawn arrows and textures, with no label on any object."""

import json
import random

import pytest
from PIL import Image, ImageDraw
from torch import nn

from benchmarks.digit_figures import ARROWS, TEXTURES, draw_figures, none_is, two_equal
from examples import end_to_end
from rulesight import RuleLearner, neural_predicate
from rulesight.learning import invention, teaching
from rulesight.search import tuning

SHADES = ("teal", "olive", "tan", "navy")


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(teaching, "ENCODER_STEPS", 60)
    monkeypatch.setattr(teaching, "HEAD_STEPS", 40)
    monkeypatch.setattr(teaching, "NETWORK_STEPS", 60)
    monkeypatch.setattr(invention, "ROUND_STEPS", 30)
    monkeypatch.setattr(invention, "LAST_STEPS", 60)
    monkeypatch.setattr(invention, "EFFORTS", tuning.EFFORTS[:1])


def figures(folder, rule, looks=ARROWS, train=240, objects=3, **options):
    return draw_figures(folder, rule, looks, train=train, test=100, objects=objects, **options)


def bodies(model):
    return [
        [one.predicate for one in clause.body if one.predicate != "in"] for clause in model.program
    ]


def test_the_example_goes_from_images_to_two_concepts_and_their_rule(tmp_path):
    model = end_to_end.main(tmp_path, train=240, kinds=(3, 7, 4))
    assert bodies(model) == [["concept_1", "concept_2", "left_of"]]
    assert model.summary.accuracy["test"] >= 0.9
    assert model.summary.held_out >= 0.9 and not model.summary.overfitted
    loaded = RuleLearner.load(tmp_path / "run")
    assert loaded.score(tmp_path / "figures") == model.summary.accuracy["test"]
    assert (tmp_path / "run" / "looks-concept_1.png").exists()


def test_a_concept_of_pairs_is_invented(tmp_path):
    model = RuleLearner().fit(figures(tmp_path, two_equal, objects=2))
    assert [str(one) for one in model.program] == ["kp(X) :- in(O1,X), in(O2,X), concept_1(O1,O2)."]
    assert model.summary.accuracy["test"] >= 0.95


@neural_predicate("mine", "object", pixels=16)
class Mine(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Flatten(), nn.Linear(768, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, crop):
        return self.layers(1 - crop).sigmoid()[:, 0]


def test_the_users_network_gets_its_place_under_a_negation(tmp_path):
    model = RuleLearner([Mine]).fit(figures(tmp_path, none_is("up"), train=80))
    assert [str(one) for one in model.program] == [r"kp(X) :- \+ (in(O1,X), mine(O1))."]
    assert model.summary.accuracy["test"] >= 0.95


def test_nothing_is_invented_where_attributes_explain_noisy_labels(tmp_path):
    rng = random.Random(0)

    def has_red(things):
        return any(one.colour == "red" for one in things) != (rng.random() < 0.1)

    options = {"colours": ("red", "blue", "green"), "balanced": False, "objects": 2}
    model = RuleLearner().fit(figures(tmp_path, has_red, TEXTURES, **options))
    assert bodies(model) == [["color"]] and not model.reasoner.grounding.concepts


def test_random_labels_are_not_memorised(tmp_path):
    data = figures(tmp_path, two_equal, TEXTURES, train=120, objects=2)
    scenes, rng = json.loads(data.read_text())["scenes"], random.Random(0)
    data.write_text(json.dumps([one | {"label": rng.random() < 0.5} for one in scenes]))
    model = RuleLearner().fit(data)
    assert not model.program and not model.reasoner.grounding.concepts


def test_invention_can_be_turned_off(tmp_path):
    model = RuleLearner(invent=False).fit(figures(tmp_path, none_is("up"), train=120, objects=1))
    assert "concept" not in str([*map(str, model.program)])


def test_a_colour_that_has_no_name_becomes_a_concept():
    rng, images, labels = random.Random(0), [], []
    for _ in range(260):
        image, colours = Image.new("RGB", (96, 48), "white"), rng.choices(SHADES, k=2)
        for left, colour in zip((8, 56), colours, strict=True):
            draw = getattr(ImageDraw.Draw(image), rng.choice(["ellipse", "rectangle"]))
            draw((left, top := rng.randint(2, 20), left + 24, top + 24), colour)
        images.append(image)
        labels.append("teal" in colours)
    model = RuleLearner().fit(images[:200], labels[:200])
    assert bodies(model) == [["concept_1"]]
    assert model.score(images[200:], labels[200:]) == 1

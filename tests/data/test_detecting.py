import json
import warnings
from unittest import mock

import numpy as np
import pytest
from PIL import Image, ImageDraw

from rulesight import RuleLearner, RulesightError, RulesightWarning, generate
from rulesight.data.detecting import LabelledImage, detect_scenes
from rulesight.data.loader import Loader
from rulesight.kandinsky.drawing import COLORS, SHAPES
from rulesight.perception import load_detector
from rulesight.scenes.schema import KANDINSKY


@pytest.fixture(scope="module")
def detector():
    return load_detector()


def row(*colors, shift=0, sides=4):
    image = Image.new("RGB", (200, 200), "white")
    for place, color in enumerate(colors):
        centre = (30 + 45 * place, 40 + 2 * shift + 10 * place, 18)
        ImageDraw.Draw(image).regular_polygon(centre, sides, fill=color)
    return np.asarray(image)


def classic(count, split=None):
    return [LabelledImage(row("red", "blue", shift=i), split=split) for i in range(count)]


def test_one_stray_does_not_widen_the_classic_vector(detector):
    assert detect_scenes(detector, classic(12), strict=True).schema == KANDINSKY
    images = [*classic(12), LabelledImage(row("olive", "green"))]
    with pytest.warns(RulesightWarning, match="image 12. There it matches no name"):
        scenes = detect_scenes(detector, images, strict=True)
    assert scenes.schema == KANDINSKY
    assert scenes.objects(12)[:, 4:].tolist() == [[0, 0, 0, 1, 0, 0, 1]] * 2


def test_a_rare_colour_is_kept_for_a_model_that_knows_it(detector):
    images = [*classic(12), LabelledImage(row("green"))]
    scenes = detect_scenes(detector, images, False, KANDINSKY.including({"color": ["green"]}))
    assert scenes.objects(12)[0, scenes.schema.columns["color.green"]] == 1


def test_one_image_keeps_its_own_names(detector):
    scenes = detect_scenes(detector, [LabelledImage(row("green", sides=6))], strict=False)
    assert [one.values for one in scenes.schema.attributes] == [("green",), ("hexagon",)]


@pytest.mark.filterwarnings("ignore::rulesight.RulesightWarning")
def test_test_images_have_no_say_in_how_the_others_are_read(detector):
    tests = [LabelledImage(row("green", shift=i), split="test") for i in range(1, 6)]
    scenes = detect_scenes(detector, [*classic(12), LabelledImage(row("green")), *tests], True)
    assert scenes.vectors[-6:, scenes.schema.columns["color.green"]].tolist() == [0] + [1] * 5


def test_a_rule_about_nameless_shades_holds_on_one_image_as_on_many():
    rng, shades = np.random.default_rng(0), ["olive", "teal", "tan", "darkgreen", "red", "blue"]
    images, labels = [], np.arange(60) % 2 == 0
    for index, label in enumerate(labels):
        colors = rng.choice(shades, 3, replace=False)[[0, 1, 0 if label else 2]]
        images.append(row(*rng.permutation(colors), shift=index))
    with warnings.catch_warnings(action="error", category=RulesightWarning):
        detect_scenes(load_detector(), [*map(LabelledImage, images)], strict=True)
    model = RuleLearner().fit(images, labels)
    assert "_color_pair" in model.program
    assert model.predict(images).tolist() == labels.tolist()
    assert [model.predict([image])[0] for image in images[:12]] == labels[:12].tolist()


def test_every_name_can_be_generated_and_is_read_back(detector, tmp_path):
    rule = "kp(X) :- in(O,X), color(O,cyan), shape(O,ellipse)."
    generate(rule, tmp_path, 40, 0, 0, palette={"color": COLORS, "shape": SHAPES}, size=400)
    scenes = json.loads((tmp_path / "scenes.json").read_text())["scenes"]
    found = detector.detect([tmp_path / scene["image_filename"] for scene in scenes]).vectors
    names, seen = np.array(COLORS + SHAPES), set()
    for scene, vectors in zip(scenes, found, strict=True):
        expected = sorted([one["color"], one["shape"]] for one in scene["objects"])
        assert sorted(names[vector[4:-1] > 0.5].tolist() for vector in vectors) == expected
        seen.update(*expected)
    assert seen == {*names}


def test_predict_and_evaluate_say_what_is_not_understood(cli, tmp_path):
    from sklearn.datasets import load_sample_image

    (tmp_path / "rules.pl").write_text("kp(X) :- in(O,X), color(O,red).")
    for label, image in (("true", row("red")), ("false", load_sample_image("china.jpg"))):
        (tmp_path / "data" / label).mkdir(parents=True)
        Image.fromarray(image).save(tmp_path / "data" / label / f"{label}.png")
    for command in ("predict", "evaluate"):
        said = cli(command, tmp_path / "rules.pl", tmp_path / "data").err
        assert "1 of 2 images" in said and "false.png" in said


def test_written_rules_may_name_a_colour_that_few_images_or_none_show(tmp_path):
    (rules := tmp_path / "rules.pl").write_text("kp(X) :- in(O,X), color(O,green).")
    model, images = RuleLearner.load(rules), [one.pixels for one in classic(12)]
    assert not model.predict(images).any()
    assert model.predict([*images, row("green")]).tolist() == [False] * 12 + [True]


@pytest.mark.filterwarnings("ignore::rulesight.RulesightWarning")
def test_test_images_decide_neither_a_refusal_nor_the_schema():
    from sklearn.datasets import load_sample_images

    photographs = load_sample_images().images
    odd = [*photographs, row("olive", "teal", "green", sides=6)]

    def for_learning(images):
        with mock.patch("rulesight.data.loader.read_inputs", return_value=images):
            return Loader(strict=True).load_for_learning([])[0]

    alone = for_learning(classic(4))
    beside = for_learning(classic(4) + [LabelledImage(one, split="test") for one in odd])
    assert alone.schema == beside.schema == KANDINSKY
    assert np.array_equal(alone.vectors, beside.vectors)
    with pytest.raises(RulesightError, match="2 of 6 images"):
        for_learning([*classic(4), *map(LabelledImage, photographs), *classic(30, "test")])


def test_a_folder_may_hold_avif_and_jpeg_2000(tmp_path):
    for suffix in ("avif", "jp2"):
        Image.fromarray(row("red", "blue")).save(tmp_path / f"figure.{suffix}")
    assert Loader().load(tmp_path).counts.tolist() == [2, 2]

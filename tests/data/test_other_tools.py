"""Keys and files beyond the plain scenes file."""

import json
import os
import random

import pytest

from rulesight import RuleLearner, RulesightError, RulesightWarning
from rulesight.data.loader import Loader
from rulesight.data.scenes_file import parse_scenes, read_scenes, write_scenes
from rulesight.scenes.describing import describe_scene
from tests.support import coloured

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*repeat a training scene")


@pytest.mark.parametrize(
    ("given", "meant"),
    [("new", None), ("classid_0", None), ("trainA", "train"), ("valB", "val"), ("test_2", "test")],
)
def test_the_splits_of_clevr(given, meant):
    assert parse_scenes(coloured(1, split=given)).splits.tolist() == [meant]


@pytest.mark.parametrize("split", ["tset", "train_test", "holdout"])
def test_an_unknown_split_is_not_learned_from_but_can_be_labelled(split):
    with pytest.raises(RulesightError, match=f"the split '{split}' is unknown"):
        RuleLearner().fit(coloured(6) + coloured(1, split=split))
    assert RuleLearner.from_rules("kp(X) :- in(O,X).").predict(coloured(1, split=split)).all()


def test_the_files_of_clevr_hans(tmp_path):
    paths = []
    for split in ("train", "test"):
        (tmp_path / split / "images").mkdir(parents=True)
        (tmp_path / split / "images" / "0.png").touch()
        scenes = [
            {
                "split": f"classid_{i % 3}",
                "class_id": i % 3,
                "image_index": i,
                "image_filename": f"{i}.png",
                "directions": {"left": [-1, 0, 0]},
                "objects": [scene["objects"][0] | {"mask": {"size": [320, 480], "counts": "a1"}}],
            }
            for i, scene in enumerate(coloured(30))
        ]
        paths.append(tmp_path / split / f"CLEVR_HANS_scenes_{split}.json")
        paths[-1].write_text(json.dumps({"info": {}, "scenes": scenes}))
    with pytest.warns(RulesightWarning, match="passed over 'mask'"):
        model, first = RuleLearner().fit(paths), read_scenes(paths[0])
    assert model.classes_.tolist() == [0, 1, 2] and not model.model.schema.scene_attributes
    assert model.summary.accuracy == {"train": 1, "test": 1} and first.images[0].is_file()


@pytest.mark.parametrize(
    "value",
    [
        {"x": 30, "y": 40, "width": 9, "height": 9},
        {"x": 0.1, "y": 0.1, "w": 0.1, "h": 0.1},
        {"pose": {"yaw": 1}},
        [[1, 2], [3, 4]],
        ["tag", "other"],
        [],
        {},
    ],
)
def test_a_nested_key_is_passed_over_and_named(value):
    with pytest.warns(RulesightWarning, match="passed over 'extra'"):
        scenes = parse_scenes([{"objects": [{"color": "red", "extra": value}]}])
    assert [*scenes.schema.by_name] == ["color"]


def test_whole_numbers_that_would_merge_are_refused():
    assert parse_scenes([{"objects": [{"t": 2**60}, {"t": 2**61}]}]).vectors[1, 4] == 2**61
    with pytest.raises(RulesightError, match=r"past 2\*\*53"):
        parse_scenes([{"objects": [{"t": 2**60}, {"t": 2**60 + 1}]}])


def test_an_image_on_another_drive_gets_an_absolute_path(tmp_path, monkeypatch):
    def refuse(*paths):
        raise ValueError("path is on mount 'C:', start on mount 'D:'")

    scenes = parse_scenes(coloured(1, image_filename="0.png"), folder=tmp_path / "elsewhere")
    monkeypatch.setattr(os.path, "relpath", refuse)
    write_scenes(scenes, tmp_path / "s.json")
    assert read_scenes(tmp_path / "s.json").names[0] == (tmp_path / "elsewhere/0.png").as_posix()


def test_a_scenes_own_attributes_are_written_back(tmp_path):
    own = {"weather": "rain", "night": True, "at": 1700000000.25}
    scenes = parse_scenes(coloured(1, color="blue", image_index=4, sceneId="a", **own))
    write_scenes(scenes, tmp_path / "s.json")
    expected = own | {"scene_color": "blue", "objects": [{"color": "red"}]}
    assert describe_scene(read_scenes(tmp_path / "s.json"), 0) == expected


def test_a_scenes_own_attributes_are_predicates():
    rng, scenes = random.Random(0), coloured(90)
    for scene in scenes:
        scene["color"], scene["heat"] = rng.choice(["grey", "white", "pink"]), rng.uniform(0, 30)
        scene["label"] = scene["color"] == "grey"
    model = RuleLearner().fit(scenes)
    assert "scene_color(X,grey)" in model.program
    assert model.predict([{"objects": [], "color": "grey"}]).all()
    hot = RuleLearner.from_rules("kp(X) :- heat(X) > 20.").predict(scenes)
    assert hot.tolist() == [scene["heat"] > 20 for scene in scenes]


@pytest.mark.parametrize(
    ("value", "message", "kept"),
    [
        (lambda i, label: f"shot-{i}", "only tells scenes apart", False),
        (lambda i, label: 100 + i, "only tells scenes apart", False),
        (lambda i, label: "Yes" if label else "No", "repeats the label", False),
        (lambda i, label: "good" if label else "bad", "one value for each class", True),
        (lambda i, label: i if i % 2 else "many", "passed over", False),
    ],
)
def test_no_key_of_a_scene_leaks_in_silence(value, message, kept):
    scenes = [one | {"source": value(i, one["label"])} for i, one in enumerate(coloured(12))]
    with pytest.warns(RulesightWarning, match=message):
        seen, _ = Loader().load_for_learning(scenes)
    assert bool(seen.schema.scene_attributes) == kept

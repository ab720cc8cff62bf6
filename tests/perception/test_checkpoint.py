import pickle

import numpy as np
import pytest
import torch

from rulesight.errors import RulesightError
from rulesight.perception import load_detector
from rulesight.perception.checkpoint_config import read_checkpoint_config
from rulesight.perception.library import importable_tasks

CONFIG = """
checkpoint: best.pt
image_size: 128
classes:
  thing: {material: wood, size: small}
"""


TINY = {"nc": 1, "backbone": [[-1, 1, "Conv", [8, 3, 8]]], "head": [[[-1], 1, "Detect", ["nc"]]]}


def save_checkpoint(path, scores, layout=TINY, channels=3, **more):
    """A model that gives every anchor these scores, by class name."""
    with importable_tasks() as tasks:
        model = tasks.DetectionModel(layout, ch=channels, nc=len(scores), verbose=False)
        model.names = dict(enumerate(scores))
        for name, branches in model.model[-1].named_children():
            for branch in branches if name.endswith("cv3") else ():
                branch[-1].weight.data.zero_()
                branch[-1].bias.data = torch.tensor([*scores.values()]).logit()
        torch.save({"model": model, **more}, path)


@pytest.fixture
def config(tmp_path):
    save_checkpoint(tmp_path / "best.pt", {"thing": 0.9})
    (tmp_path / "detector.yaml").write_text(CONFIG)
    return tmp_path / "detector.yaml"


@pytest.mark.parametrize("layout", ["yolov8n.yaml", "yolo26n.yaml"])
def test_class_scores_add_up_by_attribute_in_stock_models(tmp_path, figure, layout):
    scores = {"red_ball": 0.6, "red_box": 0.3, "blue_box": 0.1, "ignored": 0.2}
    save_checkpoint(tmp_path / "best.pt", scores, layout)
    (tmp_path / "detector.yaml").write_text("""
        checkpoint: best.pt
        image_size: 64
        classes:
          red_ball: {color: red, shape: ball}
          blue_box: {shape: box, color: blue}
          red_box: {color: red, shape: box}
    """)
    vectors = load_detector(tmp_path / "detector.yaml").detect([figure]).vectors[0]
    np.testing.assert_allclose(vectors[0, 4:8], [0.9, 0.1, 0.6, 0.4], atol=1e-4)


@pytest.mark.parametrize(("stored", "size"), [(64, 64), ([96, 160], 160), (None, 640)])
def test_the_size_is_the_stored_one_unless_it_is_written(config, stored, size):
    arguments = {"train_args": {"imgsz": stored}} if stored else {}
    save_checkpoint(config.with_name("best.pt"), {"thing": 0.9}, **arguments)
    assert read_checkpoint_config(config).image_size == 128
    config.write_text(CONFIG.replace("image_size: 128", ""))
    assert read_checkpoint_config(config).image_size == size


@pytest.mark.parametrize("name", ["Ann's models/best.pt", "yolov5n.pt", "yolov3/last.pth"])
def test_a_checkpoint_may_have_any_name(config, figure, name):
    (moved := config.parent / name).parent.mkdir(exist_ok=True)
    config.with_name("best.pt").rename(moved)
    config.write_text(CONFIG.replace("best.pt", name))
    assert len(load_detector(config).detect([figure]).vectors[0])


def test_names_stay_as_written_though_ultralytics_renamed_them(config, figure):
    save_checkpoint(config.with_name("best.pt"), {"True": 0.6, "False": 0.2, "7": 0.2})
    config.write_text("{checkpoint: best.pt, image_size: 32, classes: [off, on, 7]}")
    detector = load_detector(config)
    assert detector.vocabulary == {"kind": ("off", "on", "7")}
    np.testing.assert_allclose(detector.detect([figure]).vectors[0][0, 4:7], [0.2, 0.6, 0.2], 1e-4)


def test_other_numbers_of_channels_are_named(config, figure):
    save_checkpoint(config.with_name("best.pt"), {"thing": 0.9}, channels=10)
    with pytest.raises(RulesightError, match="10 channels"):
        load_detector(config).detect([figure])


def test_the_fingerprint_follows_the_config_and_the_checkpoint(config):
    fingerprints = {load_detector(config).fingerprint}
    config.write_text(CONFIG + "confidence: 0.5")
    fingerprints.add(load_detector(config).fingerprint)
    config.with_name("best.pt").write_bytes(b"other weights")
    fingerprints.add(load_detector(config).fingerprint)
    assert len(fingerprints) == 3


def test_a_checkpoint_cannot_run_code(config, figure, tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    torch.save({"model": MakesAFile()}, tmp_path / "best.pt")
    config.write_text(CONFIG.replace("image_size: 128", ""))
    with pytest.raises(RulesightError, match="not safe to load"):
        load_detector(config).detect([figure])
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("best.pt", "yolov8n.pt", "no checkpoint at"),
        ("image_size", "imagesize", "Did you mean 'image_size'"),
        ("128", "large", "must be a number"),
        ("thing", "things", "Did you mean 'thing'"),
        ("small", "[1, 2]", "must be names"),
        ("small}", "small}\n  other: {size: large}", "same attributes"),
    ],
)
def test_mistakes_in_the_config_are_named(config, figure, old, new, message):
    config.write_text(CONFIG.replace(old, new))
    with pytest.raises(RulesightError, match=message):
        load_detector(config).detect([figure])


def test_a_detector_that_has_run_can_be_pickled(config, figure):
    (detector := load_detector(config)).detect([figure])
    assert len(pickle.loads(pickle.dumps(detector)).detect([figure[:200]]).vectors[0])

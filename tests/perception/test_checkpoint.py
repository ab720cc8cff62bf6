import numpy as np
import pytest
import safetensors.torch
import torch

from rulesight.errors import RulesightError
from rulesight.perception import load_detector, yolo
from rulesight.perception.folder import SHIPPED, WEIGHTS
from rulesight.perception.library import import_tasks

CONFIG = """
checkpoint: best.pt
image_size: 128
classes:
  thing: {material: wood, size: small}
"""


@pytest.fixture
def config(tmp_path):
    """A one-class checkpoint, whose class score is the shipped detector's objectness."""
    model = yolo.build_model(1)
    state = safetensors.torch.load_file(SHIPPED / WEIGHTS)
    model.load_state_dict(
        {name: rows[:1] if yolo.SCORE_LAYER in name else rows for name, rows in state.items()}
    )
    model.names = {0: "thing"}
    torch.save({"model": model.half()}, tmp_path / "best.pt")
    (tmp_path / "detector.yaml").write_text(CONFIG)
    return tmp_path / "detector.yaml"


def test_a_checkpoint_finds_objects_with_the_mapped_attributes(config, figure, boxes):
    detector = load_detector(config)
    assert detector.vocabulary == {"material": ("wood",), "size": ("small",)}
    vectors = detector.detect([figure[:240]]).vectors[0]
    np.testing.assert_allclose(vectors[np.argsort(vectors[:, 1]), :4], boxes, atol=0.01)
    np.testing.assert_allclose(vectors[:, 4:], 1, atol=0.01)


@pytest.mark.parametrize("layout", ["yolov8n.yaml", "yolo26n.yaml"])
def test_class_scores_add_up_by_attribute_in_stock_models(tmp_path, figure, layout):
    model = import_tasks().DetectionModel(layout, nc=4, verbose=False)
    model.names = dict(enumerate(["red_ball", "red_box", "blue_box", "ignored"]))
    for name, branches in model.model[-1].named_children():
        for branch in branches if name.endswith("cv3") else ():
            branch[-1].weight.data.zero_()
            branch[-1].bias.data = torch.tensor([0.6, 0.3, 0.1, 0.2]).logit()
    torch.save({"model": model}, tmp_path / "best.pt")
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
        ("small", "yes", "must be names"),
        ("small}", "small}\n  other: {size: large}", "same attributes"),
    ],
)
def test_mistakes_in_the_config_are_named(config, figure, old, new, message):
    config.write_text(CONFIG.replace(old, new))
    with pytest.raises(RulesightError, match=message):
        load_detector(config).detect([figure])

"""Any callable as the detector."""

import json
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

from examples import photo_detector
from rulesight import RuleLearner, RulesightError
from rulesight.data.loader import Loader
from rulesight.scenes.describing import describe_scene
from tests.data.exports import write_labels, write_pictures

IMAGE = np.zeros((40, 80, 3), np.uint8)
BOX = [20, 10, 60, 30]
CORNERS = dict(zip(("xmin", "ymin", "xmax", "ymax"), BOX, strict=True))


def found_by(function):
    return describe_scene(Loader(function=function).load(IMAGE), 0)


def blobs(image):
    _, _, found, _ = cv2.connectedComponentsWithStats(np.asarray(image)[..., 0].copy())
    return [
        {"box": [x, y, x + width, y + height], "label": "wide" if width > height else "tall"}
        for x, y, width, height, _ in found[1:]
    ]


@pytest.mark.parametrize(
    "result",
    [
        [{"box": BOX, "kind": "cat", "objectness": 0.75}],
        [{"box": np.array(BOX) / 80, "label": "cat", "score": np.float32(0.75)}],
        [{"box": CORNERS, "label": "cat", "score": 0.75}],
        [CORNERS | {"name": "cat", "class": 15, "confidence": 0.75}],
        [{"boxes": torch.tensor([BOX]), "labels": ["cat"], "scores": torch.tensor([0.75])}],
        {"objects": [{"box": BOX, "kind": "cat", "score": 0.75, "mask": IMAGE}]},
    ],
)
def test_what_detectors_return_gives_the_same_object(result):
    cat = {"box": [0.25, 0.125, 0.75, 0.375], "kind": "cat", "objectness": 0.75}
    assert found_by(lambda image: result) == {"objects": [cat]}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda image: None, "on image 0: it returned None. Return a list"),
        (lambda image: image.shape, "raised AttributeError on image 0.*one PIL image"),
        (lambda image: [{"box": [1, 2]}], "is not four numbers"),
        (lambda image: [{"box": [60, 10, 20, 30]}], "on image 0, object 0: 'box'"),
    ],
)
def test_a_faulty_function_is_named_with_its_image(function, message):
    with pytest.raises(RulesightError, match=message):
        found_by(function)


def test_the_example_hands_over_what_the_pipeline_finds(monkeypatch):
    def pipeline(task, model):
        return lambda image, threshold: [{"score": 1.0, "label": image.mode, "box": CORNERS}]

    monkeypatch.setitem(sys.modules, "transformers", SimpleNamespace(pipeline=pipeline))
    assert found_by(photo_detector.detect)["objects"][0]["kind"] == "RGB"
    photo_detector.detr.cache_clear()


def test_a_run_asks_for_its_function_and_never_runs_one_by_itself(cli, tmp_path):
    scenes = [
        {"name": f"{i}.png", "label": i % 2 == 1, "split": "train" if i < 30 else "test"}
        | {"objects": [{"box": [i, 5, i + 10 + 20 * (i % 2), 20 + i % 7]}]}
        for i in range(40)
    ]
    pictures, run = tmp_path / "pictures", tmp_path / "run"
    write_pictures(scenes, pictures)
    labels = write_labels(scenes, tmp_path / "labels.csv")
    model = RuleLearner(detector=blobs).fit(pictures, labels)
    assert "kind(O1,wide)" in model.program and model.score(pictures, labels) == 1

    (tmp_path / "mine.py").write_text("from tests.data.test_function_detector import blobs")
    detector = ("--detector", f"{tmp_path / 'mine.py'}:blobs")
    assert cli("learn", pictures, "--labels", labels, *detector, "-o", run).code == 0
    assert cli("predict", run, pictures / "1.png", *detector, "--json").json[0]["label"] is True
    assert RuleLearner.load(run, detector=blobs).predict(pictures / "2.png").tolist() == [False]
    assert "your own detector, 'blobs'" in cli("predict", run, pictures).err
    assert (
        "no function 'detect'"
        in cli("predict", run, pictures, "--detector", tmp_path / "mine.py").err
    )

    record = json.loads((run / "run.json").read_text())
    record["detector"] = {"fingerprint": "", "path": detector[1]}
    (run / "run.json").write_text(json.dumps(record))
    loaded = RuleLearner.load(run)
    assert loaded.model.loader.detector_path is None and loaded.settings.detector is None

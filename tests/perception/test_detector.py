import json
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch

from rulesight.errors import RulesightError
from rulesight.kandinsky import drawing
from rulesight.kandinsky.drawing import draw, encode_png
from rulesight.perception import load_detector
from rulesight.perception.folder import CONFIG, SHIPPED, WEIGHTS

COLORS = np.array(["red", "yellow", "blue"])
SHAPES = np.array(["square", "circle", "triangle"])
THREE_OBJECTS = np.hstack([np.eye(3, 13), np.eye(3, 11), np.ones((3, 1))])


def assert_finds(detector, boxes, colors, shapes):
    image = draw(boxes, COLORS[colors], SHAPES[shapes], np.random.default_rng(1), 600)
    detections = detector.detect([image])
    vectors = detections.vectors[0]
    assert len(vectors) == len(boxes)
    found = vectors[np.abs(boxes[:, None] - vectors[:, :4]).max(axis=2).argmin(axis=1)]
    assert (np.abs(found[:, :4] - boxes).max(axis=1) < (boxes[:, 2] - boxes[:, 0]) / 5).all()
    assert np.array_equal(found[:, 4:17].argmax(axis=1), colors)
    assert np.array_equal(found[:, 17:28].argmax(axis=1), shapes)
    assert not detections.unfamiliar[0]


def grid_of_boxes(columns, spacing, size):
    corners = np.mgrid[:columns, :columns].reshape(2, -1).T * spacing + 0.03
    return np.hstack([corners, corners + size])


def test_vectors_are_box_probabilities_and_objectness(detector, figure, boxes):
    assert detector.vocabulary == {"color": drawing.COLORS, "shape": drawing.SHAPES}
    detections = detector.detect([figure])
    vectors = detections.vectors[0]
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors[:, :4], boxes, atol=0.006)
    np.testing.assert_allclose(vectors[:, 4:], THREE_OBJECTS, atol=0.005)
    assert not detections.unfamiliar[0]


@pytest.mark.parametrize("size", [(64, 64), (4096, 4096), (400, 220)])
def test_boxes_are_fractions_of_the_longer_side(detector, figure, boxes, size):
    width, height = size
    image = cv2.resize(figure, (width, width), interpolation=cv2.INTER_AREA)[:height]
    vectors = detector.detect([image]).vectors[0]
    np.testing.assert_allclose(vectors[:, :4], boxes, atol=0.01)
    np.testing.assert_allclose(vectors[:, 4:], THREE_OBJECTS, atol=0.2)


def test_hundreds_of_tiny_objects(detector):
    colors, shapes = np.random.default_rng(0).integers(3, size=(2, 400))
    assert_finds(detector, grid_of_boxes(20, 0.047, 8 / 600), colors, shapes)


def test_touching_circles_of_one_colour(detector):
    assert_finds(detector, grid_of_boxes(10, 0.04, 0.04), np.full(100, 2), np.full(100, 1))


@pytest.mark.parametrize("columns", [1, 4])
def test_tiny_objects_beside_a_huge_one(detector, columns):
    boxes = np.vstack([grid_of_boxes(columns, 0.08, 0.015), [0.42, 0.42, 0.96, 0.96]])
    assert_finds(detector, boxes, np.arange(len(boxes)) % 3, np.arange(len(boxes))[::-1] % 3)


def test_empty_images_and_no_images(detector):
    images = [np.full((*size, 3), 200, np.uint8) for size in [(100, 100), (1, 1), (2, 900)]]
    assert [vectors.shape for vectors in detector.detect(images).vectors] == [(0, 29)] * 3
    assert detector.detect([]).vectors == []


def test_results_do_not_depend_on_the_batch(detector, figure, private_cache):
    small = draw(
        grid_of_boxes(2, 0.3, 0.025),
        COLORS[[0] * 4],
        SHAPES[[2] * 4],
        np.random.default_rng(0),
        600,
    )
    images = [np.roll(image, shift, axis=1) for shift in range(10) for image in (figure, small)]
    together = detector.detect(images).vectors
    shutil.rmtree(private_cache)
    for index in (0, 1, 19):
        alone = detector.detect([images[index]]).vectors[0]
        np.testing.assert_allclose(alone, together[index], atol=1e-4)


def test_digests_follow_content(detector, figure, tmp_path):
    paths = [tmp_path / name for name in ("a.png", "b.png", "c.png")]
    for path, image in zip(paths, [figure, figure, figure[::-1]], strict=True):
        path.write_bytes(encode_png(image))
    first, same, other = detector.detect(paths).digests
    assert first == same != other


def test_an_unreadable_image_is_named_and_threads_are_restored(detector, figure, tmp_path):
    (tmp_path / "notes.png").write_text("not an image")
    threads = torch.get_num_threads(), cv2.getNumThreads()
    with pytest.raises(RulesightError, match=r"notes.png"):
        detector.detect([figure, tmp_path / "notes.png"])
    assert (torch.get_num_threads(), cv2.getNumThreads()) == threads


FRESH_PROCESS = """
import os, sys
from pathlib import Path
import cv2
from rulesight.perception import load_detector

sockets = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and sockets.append(event))
before = dict(os.environ), cv2.getNumThreads()
assert len(load_detector().detect([Path(sys.argv[1])]).vectors[0]) == 3
assert not set(sockets) - {"socket.gethostname"}, sockets
assert cv2.getNumThreads() == before[1]
assert not [name for name in os.environ.keys() - before[0] if name.startswith(("OMP", "YOLO"))]
print(*sorted({"torch", "ultralytics", "torchvision", "torch._dynamo"} & sys.modules.keys()))
"""


def test_a_fresh_process_stays_offline_quiet_and_light(figure, tmp_path):
    (tmp_path / "figure.png").write_bytes(encode_png(figure))
    environment = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    command = [sys.executable, "-c", FRESH_PROCESS, tmp_path / "figure.png"]
    for imported in ("torch\n", "\n"):
        result = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert (result.stdout, result.stderr) == (imported, "")


def test_the_shipped_weights_are_small():
    assert (SHIPPED / WEIGHTS).stat().st_size < 5_000_000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "format version 99"),
        ({"weights_sha256": "0"}, "is damaged"),
        ({"vocabulary": {"color": "red"}}, "distinct names"),
        ({"vocabulary": {"color": ["red"]}}, "does not fit"),
    ],
)
def test_a_bad_folder_is_explained(tmp_path, figure, change, message):
    folder = shutil.copytree(SHIPPED, tmp_path / "detector")
    (folder / CONFIG).write_text(json.dumps(json.loads((folder / CONFIG).read_text()) | change))
    with pytest.raises(RulesightError, match=message):
        load_detector(folder).detect([figure])


def test_wrong_paths_and_devices_are_explained(tmp_path, figure):
    (tmp_path / "best.pt").touch()
    for name, message in [("none", "no detector"), ("", f"no {CONFIG}"), ("best.pt", "YAML")]:
        with pytest.raises(RulesightError, match=message):
            load_detector(tmp_path / name)
    with pytest.raises(RulesightError, match="device 'abacus'"):
        load_detector(device="abacus").detect([figure])

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from rulesight import RuleLearner
from rulesight.errors import RulesightError
from rulesight.perception import load_detector

STORED = Path(__file__).parents[1] / "stored" / "format-1"


def figures():
    """One that a first look settles, one that needs close-ups, a crowd, and a strange colour."""
    for count, size, color in [(3, 70, "red"), (3, 9, "blue"), (20, 9, "gold"), (2, 70, "green")]:
        image = Image.new("RGB", (400, 400), "lightgrey")
        for index in range(count):
            x, y = 20 + index % 5 * (size + 40), 30 + index * 17
            pen = ImageDraw.Draw(image)
            (pen.ellipse if index % 2 else pen.rectangle)((x, y, x + size, y + size), color)
        yield np.asarray(image)


def test_a_stored_detector_gives_the_detections_that_it_gave_when_it_was_stored():
    then = json.loads((STORED / "detections.json").read_text())
    detector = load_detector(STORED / "detector")
    now = detector.detect([*figures()])
    assert detector.fingerprint == then["fingerprint"]
    assert now.unfamiliar.tolist() == then["unfamiliar"] == [False, False, False, True]
    for vectors, expected in zip(now.vectors, then["vectors"], strict=True):
        np.testing.assert_allclose(vectors, expected, atol=1e-3)


def test_what_a_stored_detector_does_not_know_is_still_not_learned_from():
    *_, green = figures()
    with pytest.raises(RulesightError, match="train-detector"):
        RuleLearner(detector=STORED / "detector").fit([green, green[::-1]], [True, False])

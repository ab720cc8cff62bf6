import itertools

import numpy as np
import pytest

from rulesight.errors import RulesightError
from rulesight.kandinsky.training_figures import training_figures
from rulesight.perception import load_detector
from rulesight.perception.examples import OTHER, Example
from rulesight.perception.training import train_detector

SHIPPED = {"color": ("red", "yellow", "blue"), "shape": ("square", "circle", "triangle")}


def train(vocabulary, out, steps, seed=0):
    return train_detector(
        training_figures(*vocabulary.values(), seed), vocabulary, out, steps, seed
    )


def test_training_is_reproducible_and_may_replace_its_own_folder(tmp_path):
    fingerprints = []
    for seed in (0, 0, 1):
        assert not train(SHIPPED, tmp_path / "detector", 1, seed)["warm_start"]
        fingerprints.append(load_detector(tmp_path / "detector").fingerprint)
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


def test_a_new_attribute_is_learned_from_any_stream(tmp_path, figure, boxes):
    vocabulary = {"color": ("blue", "red", "yellow"), "outline": ("angular", "round")}
    example = Example(figure, boxes, np.array([[1, 0], [2, 1], [0, 0]]))
    figures = train_detector(itertools.repeat(example), vocabulary, tmp_path / "own", steps=25)
    assert figures["warm_start"]
    detector = load_detector(tmp_path / "own")
    assert detector.vocabulary == vocabulary
    vectors = detector.detect([figure]).vectors[0]
    found = vectors[np.abs(boxes[:, None] - vectors[:, :4]).max(axis=2).argmin(axis=1)]
    assert found[:, 4:7].argmax(axis=1).tolist() == [1, 2, 0]
    assert found[:, 7:9].argmax(axis=1).tolist() == [0, 1, 0]


@pytest.mark.parametrize("name", ["notes.txt", "detector.json", "weights.safetensors"])
def test_a_folder_of_other_files_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(RulesightError, match="new or empty folder"):
        train(SHIPPED, tmp_path, 1)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_impossible_requests_are_refused(tmp_path):
    with pytest.raises(RulesightError, match="ran out"):
        train_detector([], SHIPPED, tmp_path)
    with pytest.raises(RulesightError, match="at least 1 step"):
        train(SHIPPED, tmp_path, 0)
    with pytest.raises(RulesightError, match="distinct"):
        train({"color": ("red", "red"), "shape": ("circle",)}, tmp_path, 1)


def test_training_figures_are_labelled_truly_and_include_strangers():
    examples = list(itertools.islice(training_figures(["red", "blue"], ["circle"], 0), 150))
    for example in examples:
        side = len(example.image)
        for box, (color, _) in zip(example.boxes * side, example.labels, strict=True):
            if color != OTHER and box[2] - box[0] > 20:
                x, y = ((box[:2] + box[2:]) / 2).astype(int)
                red, _, blue = example.image[y, x]
                assert (blue > red) == color
    labels = np.vstack([example.labels for example in examples])
    assert set(labels[:, 0]) == {OTHER, 0, 1}
    assert set(labels[:, 1]) == {OTHER, 0}
    assert any(example.foreign for example in examples)

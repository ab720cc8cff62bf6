import itertools

import numpy as np
import pytest

from rulesight.errors import RulesightError
from rulesight.kandinsky.training_figures import TrainingFigures
from rulesight.perception import load_detector, training
from rulesight.perception.examples import OTHER, Example, Finish
from rulesight.perception.training import train_detector

CLASSIC = {"color": ("red", "yellow", "blue"), "shape": ("square", "circle", "triangle")}


def train(vocabulary, out, steps, seed=0):
    return train_detector(TrainingFigures(*vocabulary.values()), vocabulary, out, steps, seed)


def test_training_is_reproducible_and_may_replace_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "SHIPPED_BATCH", 2)
    fingerprints = []
    for seed in (0, 0, 1):
        assert not train(load_detector().vocabulary, tmp_path / "detector", 1, seed)["warm_start"]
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
        train(CLASSIC, tmp_path, 1)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_impossible_requests_are_refused(tmp_path):
    with pytest.raises(RulesightError, match="ran out"):
        train_detector([], CLASSIC, tmp_path)
    with pytest.raises(RulesightError, match="at least 1 step"):
        train(CLASSIC, tmp_path, 0)
    with pytest.raises(RulesightError, match="distinct"):
        train({"color": ("red", "red"), "shape": ("circle",)}, tmp_path, 1)


def test_interrupted_training_goes_on_to_the_same_weights(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(training, "SAVE_SECONDS", 0)
    figures, drawn = TrainingFigures(*CLASSIC.values()), itertools.count()

    def interrupted(rng):
        if next(drawn) == 2 * training.WARM_BATCH:
            raise KeyboardInterrupt
        return figures(rng)

    with pytest.raises(KeyboardInterrupt):
        train_detector(interrupted, CLASSIC, tmp_path / "resumed", 3)
    assert "Training the detector: 1 of 3" in capsys.readouterr().err
    assert train(CLASSIC, tmp_path / "resumed", 3)["resumed_at"] == 2
    assert capsys.readouterr().err == "Training the detector: 3 of 3\n"
    train(CLASSIC, tmp_path / "whole", 3)
    resumed, whole = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        for name in ("resumed", "whole")
    )
    assert resumed == whole


def test_training_figures_are_labelled_truly_and_include_strangers():
    rng, draw = np.random.default_rng(0), TrainingFigures(["red", "blue"], ["circle"])
    examples, agree = [draw(rng) for _ in range(100)], []
    for example in examples:
        for index, (box, (color, _)) in enumerate(zip(example.boxes, example.labels, strict=True)):
            rows, columns = np.nonzero(example.drawing.ink == index + 1)
            x1, y1, x2, y2 = box * max(example.image.shape)
            assert x1 - 1 <= columns.mean() <= x2 and y1 - 1 <= rows.mean() <= y2
            if color != OTHER and example.drawing.outlines[index].finish == Finish.FILLED:
                red, _, blue = np.median(example.image[rows, columns], axis=0)
                agree.append((blue > red) == color)
    assert np.mean(agree) > 0.98
    labels = np.vstack([example.labels for example in examples])
    assert set(labels[:, 0]) == {OTHER, 0, 1}
    assert set(labels[:, 1]) == {OTHER, 0}

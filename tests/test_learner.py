import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from rulesight import RuleLearner, RulesightError, RulesightWarning, neural_predicate
from tests.support import RED_TRIANGLE, coloured, scenes_of

SAMPLE = Path(__file__).parents[1] / "data" / "sample"


@pytest.fixture(scope="module")
def written():
    return RuleLearner.from_rules(RED_TRIANGLE)


def test_every_kind_of_input_gives_the_same_labels(written):
    paths = sorted(SAMPLE.glob("test/*/*.png"))
    expected = [path.parent.name == "true" for path in paths]
    pictures = [Image.open(path) for path in paths]
    arrays = [np.asarray(picture) for picture in pictures]
    for data in (SAMPLE / "test", paths, [*map(str, paths)], pictures, arrays, np.stack(arrays)):
        assert written.predict(data).tolist() == expected
    assert written.predict(arrays[-1]).tolist() == written.predict(paths[-1]).tolist() == [True]


def test_object_vectors_padded_or_ragged(written):
    scenes = scenes_of("red-triangle")
    vectors = torch.from_numpy(scenes.vectors).view(len(scenes), 6, 11)
    padded = torch.nn.functional.pad(vectors, (0, 0, 0, 2))
    for data in (vectors, padded, [*vectors[:50].numpy()]):
        probabilities = written.predict_proba(data)
        assert np.allclose(probabilities.sum(1), 1)
        assert ((probabilities[:, 1] > 0.5) == (scenes.labels[: len(data)] == "true")).all()


@pytest.mark.parametrize("data", [np.zeros((2, 3, 64, 64)), [], 3, np.full((1, 2, 11), np.nan)])
def test_other_input_is_refused(written, data):
    with pytest.raises(RulesightError):
        written.predict(data)


def test_scikit_learn_can_drive_it():
    scenes = scenes_of("closeby", 100, 0, 0)
    vectors, labels = scenes.vectors.reshape(100, 4, 11), (scenes.labels == "true").astype(int)
    model = RuleLearner(seed=4, max_variables=2)
    assert clone(model).get_params() == model.get_params()
    assert model.set_params(seed=5).get_params()["seed"] == 5
    assert repr(model) == "RuleLearner(seed=5, max_variables=2)"
    assert cross_val_score(model, vectors, labels, cv=2).min() > 0.9
    copy = pickle.loads(pickle.dumps(model.fit(vectors, labels)))
    assert (copy.predict(vectors) == labels).all()


@pytest.mark.parametrize("spelling", [(0, 1), ("no", "yes"), (-1, 1), (2, 10), ("cat", "dog")])
def test_predictions_are_spelt_as_the_labels_were(spelling, tmp_path):
    scenes = scenes_of("closeby", 100, 0, 0)
    labels = np.array(spelling)[(scenes.labels == "true").astype(int)]
    RuleLearner().fit(scenes, labels).save(tmp_path)
    model = RuleLearner.load(tmp_path)
    assert (model.predict(scenes) == labels).all()
    assert (model.classes_[model.predict_proba(scenes).argmax(1)] == labels).all()


def test_inputs_named_after_splits_are_those_splits():
    model = RuleLearner().fit([SAMPLE / "train", SAMPLE / "test"])
    assert model.summary.examples == {"train": 80, "test": 20}


def test_a_wrapper_folder_is_looked_through_and_a_loose_image_is_named(written, tmp_path):
    shutil.copytree(SAMPLE / "test", tmp_path / "unzipped")
    shutil.copy(next(SAMPLE.glob("val/true/*.png")), tmp_path / "unzipped" / "stray.png")
    with pytest.warns(RulesightWarning, match="stray"):
        assert written.evaluate(tmp_path)["true_positives"] == 10


def test_boxes_in_the_wrong_form_are_named(written):
    vectors = np.array([[[0.5, 0.5, 0.1, 0.1, 1, 0, 0, 1, 0, 0, 1]]])
    with pytest.warns(RulesightWarning, match="width and height"):
        written.predict(vectors)
    vectors[..., :4] *= 640
    with pytest.raises(RulesightError, match="pixels"):
        written.predict(vectors)


def test_an_opened_image_is_turned_as_its_file_would_be(written, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(next(SAMPLE.glob("val/true/*.png"))).save(tmp_path / "turned.png", exif=exif)
    by_path, opened = map(
        written.predictions, (tmp_path / "turned.png", Image.open(tmp_path / "turned.png"))
    )
    assert np.allclose(by_path.scenes.vectors, opened.scenes.vectors, atol=1e-3)


def test_a_capitalised_constant_is_not_taken_for_a_variable():
    with pytest.raises(RulesightError, match="Write red"):
        RuleLearner.from_rules("kp(X) :- in(A,X), color(A,Red).").predict(scenes_of("closeby"))


def test_misuse_is_named():
    with pytest.raises(RulesightError, match="Did you mean 'max_variables'"):
        RuleLearner(max_vars=3)
    with pytest.raises(RulesightError, match="fit or load"):
        RuleLearner().predict(SAMPLE)
    with pytest.raises(RulesightError, match="3 labels for 800"):
        RuleLearner().fit(scenes_of("closeby"), [0, 1, 0])


def test_a_repeated_image_is_named(written, tmp_path):
    image = next(SAMPLE.glob("test/true/*.png"))
    for place in ("Train/Positive", "Train/neg", "test/1"):
        (tmp_path / place).mkdir(parents=True)
        shutil.copy(image, tmp_path / place)
    with pytest.warns(RulesightWarning) as caught:
        written.predict(tmp_path)
    messages = " ".join(str(one.message) for one in caught)
    assert (
        "two different labels" in messages and "two splits" in messages and image.name in messages
    )


def test_photographs_are_not_learned_from():
    from sklearn.datasets import load_sample_images

    china, flower = load_sample_images().images
    images = [china, flower, china[:300], flower[:300], china[:, :400], flower[:, :400]]
    with pytest.raises(RulesightError, match="train-detector"):
        RuleLearner().fit(images, [0, 1] * 3)


def test_the_truths_of_written_classes_about_the_datas_own_keys():
    model = RuleLearner.from_rules(r"warm(X) :- in(O,X), hot(O). cool(X) :- in(O,X), \+ hot(O).")
    assert model.predict_truth({"objects": [{"hot": True}]}).tolist() == [[0, 1]]


def test_a_pretrained_predicate_without_its_plugin_is_named():
    warm = neural_predicate("warm", "object")(lambda z: z[:, 4])
    first = RuleLearner([warm], rules="kp(X) :- in(O,X), warm(O).").fit(coloured(30))
    with pytest.warns(RulesightWarning, match="plug-in: warm"):
        RuleLearner(pretrained=first).fit(coloured(30))

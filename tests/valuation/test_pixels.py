import json
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from rulesight import Grounding, neural_predicate
from rulesight.data.loader import Loader
from rulesight.errors import RulesightError
from rulesight.logic.language_files import LanguageFiles
from rulesight.scenes import cutouts
from rulesight.scenes.scenes import Scenes
from rulesight.valuation import crops
from rulesight.valuation.batch import Batch
from rulesight.valuation.concepts import Concept, Encoder

COUNTS = (3, 1, 0, 2, 3)


def shade(row):
    return 20 * (row + 1)


@pytest.fixture
def path(tmp_path):
    """Wide images of squares. The red of each tells its row among all objects."""
    scenes, row = [], 0
    for number, count in enumerate(COUNTS):
        image, objects = np.full((40, 100, 3), 255, np.uint8), []
        for left in range(0, 30 * count, 30):
            image[10:30, left : left + 20] = shade(row), 0, 0
            objects.append({"box": [left / 100, 0.1, left / 100 + 0.2, 0.3]})
            row += 1
        Image.fromarray(image).save(tmp_path / f"{number}.png")
        scenes.append({"image_filename": f"{number}.png", "objects": objects})
    (tmp_path / "scenes.json").write_text(json.dumps({"scenes": scenes}))
    return tmp_path / "scenes.json"


@pytest.fixture
def scenes(path):
    return Loader().load(path)


def rows_of(scenes):
    return (scenes.crops(12)[:, 0, 6, 6] // 20 - 1).tolist()


@pytest.mark.parametrize("in_memory", [2**20, 1])
def test_crops_follow_their_objects_and_are_cut_once(path, monkeypatch, in_memory):
    monkeypatch.setattr(cutouts, "BYTES_IN_MEMORY", in_memory)
    scenes, others = Loader().load(path), Loader().load(path)
    assert rows_of(scenes[[4, 1]]) == [6, 7, 8, 3]
    assert rows_of(pickle.loads(pickle.dumps(scenes))) == rows_of(scenes) == [*range(9)]
    assert rows_of(Scenes.join([others[3:4], scenes[:1], others[1:2]])) == [4, 5, 0, 1, 2, 3]
    for image in path.parent.glob("*.png"):
        image.unlink()
    assert rows_of(scenes.with_objects(np.arange(9) % 4 == 0)) == [0, 4, 8]
    assert scenes[2:3].crops(12).shape == (0, 3, 12, 12)


def test_a_crop_is_square_with_a_margin_even_beyond_the_image(scenes):
    expected = np.full((3, 24, 24), 255)
    expected[:, 2:22, 2:22] = np.array([shade(0), 0, 0])[:, None, None]
    assert np.array_equal(scenes.crops(24)[0], expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image_filename": None}, "has no picture"),
        ({"image_filename": "gone.png"}, r"no file .*gone\.png"),
        ({"objects": [{"color": "red"}]}, 'object 0 of .*has no "box"'),
    ],
)
def test_what_is_missing_is_named(path, change, message):
    content = json.loads(path.read_text())
    content["scenes"][1] |= change
    path.write_text(json.dumps(content))
    scenes = Loader().load(path)
    assert scenes[3:].has_pictures and not scenes.has_pictures
    with pytest.raises(RulesightError, match=message):
        scenes.crops(8)


def red(crop):
    return crop[:, 0, 4, 4]


def test_blocks_of_objects_pairs_and_constants(scenes, monkeypatch):
    monkeypatch.setattr(crops, "CALL_PIXELS", 256)
    sizes = []

    def times(crop, level):
        sizes.append(len(crop))
        return red(crop) * (level @ torch.tensor([0.5, 1]))

    def branching(crop, level):
        return red(crop) * (1 if level[0, 1] else 0.5)

    predicates = [
        neural_predicate("redder", pixels=8)(lambda one, other: red(one) > red(other)),
        neural_predicate("times", "object", "level", pixels=8)(times),
        neural_predicate("branching", "object", "level", pixels=8)(branching),
    ]
    files = LanguageFiles({"consts.txt": "level:half,whole"})
    valuation = Grounding(scenes.schema, files, predicates)(Batch.of(scenes))
    mask, reds = valuation.batch.mask, torch.zeros(5, 3)
    reds[mask] = torch.tensor([shade(row) / 255 for row in range(9)])
    for name in ("times", "branching"):
        assert torch.allclose(valuation.block(name), torch.stack([reds / 2, reds]))
    assert sizes == [3, 3, 3], "each crop is seen once, whatever the number of constants"
    redder = (reds[:, :, None] > reds[:, None]) & mask[:, None]
    assert torch.equal(valuation.block("redder"), redder.float())


def test_a_distortion_reaches_the_predicate(scenes):
    grounding = Grounding(scenes.schema, predicates=[neural_predicate("red", pixels=8)(red)])
    batch = Batch.of(scenes, distort=torch.ones_like)
    assert torch.equal(grounding(batch).block("red"), batch.mask.float())
    with pytest.raises(RulesightError, match="no picture"):
        grounding(batch.vectors).block("red")


def test_jitter_moves_a_crop_a_little_and_never_flips_it():
    crop = torch.zeros(200, 3, 24, 24)
    crop[..., 2:10, 2:10] = 1
    moved = crops.jitter(crop)
    own_quarter = moved[..., :12, :12].sum((1, 2, 3)) / moved.sum((1, 2, 3))
    assert own_quarter.min() > 0.7 and moved[..., 6, 6].mean() > 0.9
    assert moved.std(0).max() > 0.2


def test_concepts_share_one_look_at_each_object(scenes):
    grounding, seen = Grounding(scenes.schema), []
    encoder = Encoder()
    grounding.add_concept("one", Concept(encoder, 1))
    grounding.add_concept("pair", Concept(encoder, 2))
    encoder = grounding.concepts["one"].encoder
    embeddings = encoder(torch.from_numpy(scenes.crops(24)) / 255)
    encoder.register_forward_hook(lambda _, given, __: seen.append(len(given[0])))
    valuation = grounding(Batch.of(scenes))
    ones, pairs = valuation.block("one"), valuation.block("pair")
    assert seen == [9]
    assert torch.allclose(ones[valuation.batch.mask], grounding["one"](embeddings), atol=1e-5)
    last = embeddings[6:]
    assert torch.allclose(pairs[4], grounding["pair"](last[:, None], last[None]), atol=1e-5)
    assert torch.allclose(pairs[4], pairs[4].T) and not pairs[2].any()
    valuation.forget(["one"])
    valuation.block("one")
    assert seen == [9, 9]
    with pytest.raises(RulesightError, match="name of another predicate"):
        grounding.add_concept("closeby", Concept(encoder, 2))


def test_too_many_crops_for_one_gradient_are_refused(scenes):
    predicate = neural_predicate("wide", *["object"] * 4, pixels=512)(nn.Linear(1, 1))
    predicate.forward = lambda *crops: crops[0].mean((1, 2, 3))
    with pytest.raises(RulesightError, match="over the limit of 128"):
        Grounding(scenes.schema, predicates=[predicate])(Batch.of(scenes)).block("wide")

"""COCO annotations and YOLO data sets give the scenes that a scenes file would."""

import itertools

import numpy as np
import pytest
from PIL import Image

from rulesight import RuleLearner, RulesightError, RulesightWarning
from rulesight.data.coco_masks import corners_around
from rulesight.data.loader import Loader
from rulesight.perception.images import image_size, read_image
from tests.data.exports import (
    as_records,
    coco,
    content,
    pets,
    write_csv,
    write_json,
    write_labels,
    write_pictures,
    write_yolo,
)

PETS = pets()
pytestmark = pytest.mark.filterwarnings("error::rulesight.RulesightWarning")


def test_coco_and_yolo_give_the_same_scenes_as_a_scenes_file(tmp_path):
    labels, expected = write_labels(PETS, tmp_path / "labels.csv"), content(as_records(PETS))
    assert content(write_json(coco(PETS), tmp_path / "coco.json"), labels) == expected
    assert content(coco(PETS), labels) == expected
    for (got, *rest), (wanted, *others) in zip(
        content(write_yolo(PETS, tmp_path), labels), expected, strict=True
    ):
        assert rest == others
        for one, other in zip(got["objects"], wanted["objects"], strict=True):
            assert one == other | {"box": pytest.approx(other["box"], abs=1e-6)}


@pytest.mark.parametrize(
    ("annotations", "pictures", "prefix"),
    [
        ("train/_annotations.coco.json", "train", ""),
        ("annotations/instances_default.json", "images", ""),
        ("annotations/instances_default.json", "images/default", ""),
        ("annotations/instances_val2017.json", "val2017", ""),
        ("annotations/all.json", "my shots", ""),
        ("result.json", "images", "images\\"),
        ("result.json", "images", "/home/someone/media/upload/3/"),
        ("labels.json", "data", ""),
    ],
)
def test_the_pictures_are_found_where_tools_put_them(tmp_path, annotations, pictures, prefix):
    scenes = PETS[:4]
    write_pictures(scenes, tmp_path / pictures)
    document = coco([one | {"name": prefix + one["name"]} for one in scenes])
    loaded = Loader().load(write_json(document, tmp_path / annotations))
    assert [*loaded.images] == [tmp_path / pictures / one["name"] for one in scenes]
    assert (loaded.crops(12)[:, :, 6, 2:10] == 255).all()


def test_each_split_may_have_its_own_file_with_the_same_names(tmp_path):
    paths, rows = [], [["file", "label"]]
    for split, folder in (("train", "train"), ("test", "test")):
        own = [one for one in PETS if one["split"] == split]
        own = [one | {"name": f"{i}.png"} for i, one in enumerate(own)]
        write_pictures(own, tmp_path / folder)
        paths.append(write_json(coco(own), tmp_path / folder / "_annotations.coco.json"))
        rows += [[f"{folder}/{one['name']}", one["label"]] for one in own]
    assert content(paths, write_csv(tmp_path / "labels.csv", rows)) == content(as_records(PETS))
    with pytest.raises(RulesightError, match=r"line 2: '0.png' could be any of .*train.*test"):
        content(paths, write_csv(tmp_path / "labels.csv", [["file", "label"], ["0.png", 1]]))


def test_labels_may_go_by_the_ids_of_the_images(tmp_path):
    rows = [[i, one["label"], one["split"]] for i, one in enumerate(PETS, 100)]
    labels = write_csv(tmp_path / "labels.csv", [["image_id", "label", "split"], *rows])
    assert content(coco(PETS), labels) == content(as_records(PETS))
    shifted = [one | {"name": f"{i}.png"} for i, one in enumerate(PETS, 101)]
    assert content(coco(shifted), labels) == content(as_records(PETS))


def test_what_annotations_say_beside_boxes_becomes_attributes():
    document = coco(PETS[2:3])
    document["categories"][3]["supercategory"] = "street"
    first, second = document["annotations"]
    first |= {"category_id": 1, "iscrowd": 1, "score": 0.75, "keypoints": [1, 2, 2]}
    first["attributes"] = {"occluded": False, "age": "2.5", "coat": "short", "track_id": 4}
    second |= {"category_id": 3, "segmentation": [[8, 4, 24, 8, 16, 20]], "bbox": None}
    ((scene, _, _),) = content(document)
    assert scene["objects"][0] | {"box": None} == {
        **{"box": None, "kind": "cat", "supercategory": "pets", "crowd": True, "objectness": 0.75},
        **{"occluded": False, "age": 2.5, "coat": "short"},
    }
    assert scene["objects"][1] == {
        "box": [0.1, 0.05, 0.3, 0.25],
        **{"kind": "traffic light", "supercategory": "street"},
    }


def test_the_box_of_a_mask_is_that_of_its_pixels():
    rng = np.random.default_rng(0)
    for _ in range(50):
        mask = rng.random((5, 7)) < 0.1
        mask[rng.integers(5), rng.integers(7)] = True
        runs = [len([*run]) for _, run in itertools.groupby([False, *mask.T.ravel()])]
        runs[0] -= 1
        rows, columns = mask.nonzero()
        expected = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert corners_around({"size": [5, 7], "counts": runs}) == expected
    # pycocotools packs rows 10 to 49 of the columns 30 to 32, in 100 rows, as this.
    assert corners_around({"size": [100, 40], "counts": "Rn2X1l1000be0"}) == [30, 10, 33, 50]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"category_id": 9}, r'image p01.png, annotation 0: its "category_id" is 9'),
        ({"bbox": [1, 2]}, "must be four numbers"),
        ({"bbox": [], "segmentation": [[1, 2, 3]]}, "neither polygons nor run lengths"),
    ],
)
def test_a_faulty_annotation_is_named(change, message):
    document = coco(PETS[:3])
    document["annotations"][0] |= change
    with pytest.raises(RulesightError, match=message):
        content(document)


def test_annotations_without_an_image_and_images_without_a_picture_are_named(tmp_path):
    document = coco(PETS[:3])
    document["annotations"][0]["image_id"] = 7
    write_pictures(PETS[:2], tmp_path)
    with pytest.warns(RulesightWarning) as caught:
        content(write_json(document, tmp_path / "coco.json"))
    said = " ".join(str(one.message) for one in caught)
    assert "no picture for p02.png" in said and "images that it lacks: 7" in said


@pytest.mark.parametrize("suffix", ["png", "jpg", "tiff", "webp"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_the_size_of_a_picture_is_that_of_its_upright_pixels(tmp_path, suffix, orientation):
    exif, path = Image.Exif(), tmp_path / f"turned.{suffix}"
    exif[0x0112] = orientation
    Image.new("RGB", (30, 20)).save(path, exif=exif)
    assert image_size(path) == read_image(path).shape[1::-1]


def test_every_command_reads_a_yolo_data_set(cli, tmp_path):
    scenes = pets(90)
    data, run = write_yolo(scenes, tmp_path), tmp_path / "run"
    rows = [[one["name"].removesuffix(".png"), "yes" if one["label"] else "no"] for one in scenes]
    labels = ("--labels", write_csv(tmp_path / "labels.csv", [["Image", "Class"], *rows]))
    learned = cli("learn", data, "-o", run, *labels, "--json").json
    assert learned["accuracy"] == {"train": 1, "test": 1}
    assert ",cat)" in learned["program"][0]["clause"]
    assert cli("evaluate", run, data, *labels, "--json").json["examples"] == 30
    assert cli("predict", run, data, "--json").json[0]["input"] == "train/images/p00.png"
    assert cli("report", run, data, *labels, "-o", tmp_path / "page.html").code == 0
    assert (tmp_path / "page.html").read_text().count("data:image/jpeg") == 90
    assert cli("export", run, "--facts", data, *labels, "-o", tmp_path / "rules.pl").code == 0
    assert (tmp_path / "rules.pl").read_text().count("\ngiven_label(") == 90
    assert cli("detect", data, *labels, "-o", tmp_path / "scenes.json").code == 0
    assert content(tmp_path / "scenes.json") == content(data, labels[1])
    assert RuleLearner.load(run).explain(data, "p03.png").image == tmp_path / "train/images/p03.png"

import json

import numpy as np
import pytest

from rulesight.errors import RulesightError, RulesightWarning
from rulesight.perception.yolo_format import YoloDataSet

BOX = "0 .5 .25 .2 .1"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file under the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path / "settings"))

    def write(name, text=""):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        ("nc: 2", ["class_0", "class_1"]),
        ("nc: '1'\nnames:", ["class_0"]),
        ("names: {'1': b, '0': a}", ["a", "b"]),
        ("nc: 2.0\nnames: {0: on, 1: off}", ["on", "off"]),
        ("names: [No, 007, 1.10, 12:30, null]", ["No", "007", "1.10", "12:30", "null"]),
    ],
)
def test_names_are_as_written(write, lines, names):
    assert YoloDataSet(write("data.yaml", lines)).names == names


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("train: images", "'names' must list"),
        ("names: {1: a, 2: b}", "numbered from 0"),
        ("nc: 3\nnames: [a]", "'nc' is 3, but there are 1"),
        ("nc: many", "whole number"),
        ("nc: 99999999999", "whole number"),
    ],
)
def test_mistakes_in_the_names_are_named(write, lines, message):
    with pytest.raises(RulesightError, match=message):
        YoloDataSet(write("data.yaml", lines))


@pytest.mark.parametrize(
    ("place", "lines", "listed"),
    [
        ("sets/pets", "train: ../train/images", ""),
        ("sets/pets", "train: [../train/images, train]", ""),
        ("sets/pets", "path: sets/pets\ntrain: train/images", ""),
        ("configs", "path: ../sets/pets\ntrain: train", ""),
        ("configs", "path: pets\ntrain: train", ""),
        ("configs", "train: ../sets/pets/train", ""),
        ("sets/pets", "path: null\ntrain: train.txt", "./train/images/a.jpg"),
        ("sets/pets", "train: train.txt", "sets/pets/train/images/a.jpg\n\n"),
        ("sets/pets", "train: train.txt", "train\\images\\a.jpg"),
    ],
)
def test_paths_count_from_where_people_count_them(write, tmp_path, place, lines, listed):
    settings = {"datasets_dir": str(tmp_path / "sets")}
    write("settings/Ultralytics/settings.json", json.dumps(settings))
    image = write("sets/pets/train/images/a.jpg")
    write("sets/pets/train/labels/a.txt", BOX)
    write("sets/pets/train.txt", listed)
    data = YoloDataSet(write(f"{place}/data.yaml", f"nc: 1\n{lines}").relative_to(tmp_path))
    assert data.images("train") == [image] and data.images("test") == []
    assert data.label_rows(image).classes.tolist() == [0]


def test_a_path_with_two_meanings_is_named(write):
    near, _ = write("set/images/a.png"), write("images/b.png")
    with pytest.warns(RulesightWarning, match="could mean"):
        data = YoloDataSet(write("set/data.yaml", "{nc: 1, path: ., validation: images}"))
        assert data.images("val") == [near]


def test_hidden_folders_are_passed_over_and_links_are_followed(write, tmp_path):
    for name in ("a.avif", "b.JPG", "._b.JPG", ".ipynb_checkpoints/a-checkpoint.png", "notes.txt"):
        write(f"images/{name}")
    for name in ("pool/images/c.png", "loose/d.png"):
        write(name)
    for name in ("labels/a.txt", "labels/b.txt", "pool/labels/c.txt", "labels/more/d.txt"):
        write(name, BOX)
    for link, target in {"linked": "pool/images", "more": "loose", "loop": "images"}.items():
        (tmp_path / "images" / link).symlink_to(tmp_path / target)
    data = YoloDataSet(write("data.yaml", "{nc: 1, train: images}"))
    found = [(image.name, len(data.label_rows(image).boxes)) for image in data.images("train")]
    assert found == [("a.avif", 1), ("b.JPG", 1), ("c.png", 1), ("d.png", 1)]


@pytest.mark.parametrize(
    ("entry", "message"),
    [("images", r"a\.heic: .* Convert it"), ("train.txt", "line 1: there is no image")],
)
def test_no_image_is_left_out_in_silence(write, entry, message):
    write("images/a.heic")
    write("train.txt", "images/gone.png")
    with pytest.raises(RulesightError, match=message):
        YoloDataSet(write("data.yaml", f"nc: 1\ntrain: {entry}")).images("train")


@pytest.mark.parametrize(
    ("more", "rows"),
    [
        ("", f"\ufeff{BOX}\r\n{BOX}"),
        ("", "0.0 .4 .2 .6 .2 .5 .3"),
        ("kpt_shape: [2, 3]", f"{BOX} .1 .1 2 .9 .9 2"),
        ("kpt_shape: [1, 2]", f"{BOX} .9 .9"),
    ],
)
def test_boxes_polygons_and_poses_give_the_same_box(write, more, rows):
    write("labels/a.txt", rows)
    found = YoloDataSet(write("data.yaml", f"nc: 1\n{more}")).label_rows(write("images/a.png"))
    np.testing.assert_allclose(found.boxes, [[0.4, 0.2, 0.6, 0.3]])

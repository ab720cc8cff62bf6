import itertools

import numpy as np
import pytest

from rulesight.errors import RulesightError
from rulesight.kandinsky.drawing import encode_png
from rulesight.perception.yolo_data import read_yolo_data

DATA = "path: set\ntrain: images/train\nnames: {0: red_box, 1: blue_box}\n"


@pytest.fixture
def data_yaml(tmp_path):
    for kind in ("images", "labels"):
        (tmp_path / "set" / kind / "train").mkdir(parents=True)
    image = np.full((200, 400, 3), 200, np.uint8)
    image[40:60, 80:120] = (255, 0, 0)
    image[100:160, 240:320] = (0, 0, 255)
    (tmp_path / "set/images/train/a.png").write_bytes(encode_png(image))
    (tmp_path / "set/labels/train/a.txt").write_text("0 .25 .25 .1 .1\r\n\r\n1 .7 .65 .2 .3")
    (tmp_path / "data.yaml").write_text(DATA)
    return tmp_path / "data.yaml"


def test_boxes_follow_the_pixels_in_every_view(data_yaml):
    examples, vocabulary = read_yolo_data(data_yaml)
    assert vocabulary == {"kind": ("red_box", "blue_box")}
    sides = set()
    for example in itertools.islice(examples, 40):
        sides.add(side := max(example.image.shape[:2]))
        for box, (kind,) in zip(example.boxes, example.labels, strict=True):
            x1, y1, x2, y2 = np.rint(box * side).astype(int).clip(0)
            expected = np.zeros(example.image.shape[:2], bool)
            expected[y1:y2, x1:x2] = True
            assert np.array_equal(example.image[..., 2 * kind] == 255, expected)
    assert len(sides) > 5


def test_classes_map_to_attributes_and_unlisted_ones_are_background(data_yaml):
    data_yaml.write_text(DATA + "classes: {blue_box: {color: blue, shape: box}}")
    examples, vocabulary = read_yolo_data(data_yaml)
    assert vocabulary == {"color": ("blue",), "shape": ("box",)}
    assert next(examples).labels.tolist() == [[0, 0]]


def test_train_may_be_a_list_of_files(data_yaml, tmp_path):
    (tmp_path / "set/train.txt").write_text("./images/train/a.png\n")
    data_yaml.write_text(DATA.replace("images/train", "[train.txt]"))
    assert len(next(read_yolo_data(data_yaml)[0]).boxes) == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [("0 .5 .5", "five numbers"), ("2 .5 .5 .1 .1", "from 0 to 1"), ("0 50 50 9 9", "pixels")],
)
def test_a_bad_row_is_named(data_yaml, tmp_path, row, message):
    (tmp_path / "set/labels/train/a.txt").write_text(f"0 .5 .5 .1 .1\n{row}\n")
    with pytest.raises(RulesightError, match=f"a.txt, line 2: .*{message}"):
        read_yolo_data(data_yaml)


def test_missing_labels_are_explained(data_yaml, tmp_path):
    (tmp_path / "set/labels/train/a.txt").unlink()
    with pytest.raises(RulesightError, match="no training image has a labelled object"):
        read_yolo_data(data_yaml)


def test_a_download_script_is_not_run(data_yaml, tmp_path):
    script = f"download: open({str(tmp_path / 'made')!r}, 'w')"
    data_yaml.write_text(DATA.replace("set", "absent") + script)
    with pytest.raises(RulesightError, match="nothing is downloaded"):
        read_yolo_data(data_yaml)
    assert not (tmp_path / "made").exists()

"""Tables of labels and tables of objects, as people save and type them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from rulesight import RuleLearner, RulesightError, RulesightWarning
from rulesight.data.loader import Loader
from tests.data.exports import (
    as_records,
    coco,
    content,
    object_rows,
    pets,
    write_csv,
    write_labels,
    write_pictures,
)

PETS = pets()
EXPECTED = content(as_records(PETS))
pytestmark = pytest.mark.filterwarnings("error::rulesight.RulesightWarning")

SAVED_AS = {
    "as it is": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "byte-order mark": lambda text: "\ufeff" + text,
    "title": lambda text: "Pets, labelled in May\n,,\n" + text,
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "empty rows": lambda text: text.replace("\n", "\n,,\n\n"),
    "header repeated": lambda text: text + text.splitlines()[0],
    "capitals": lambda text: text.replace("True", "TRUE").replace("label,split", "Label,SET"),
    "ones": lambda text: text.replace("True", "1").replace("False", "0"),
    "floats": lambda text: text.replace("True", "1.0").replace("False", "0.0"),
    "German": lambda text: text.replace("True", "WAHR").replace("False", "FALSCH"),
    "index": lambda text: "".join(
        f"{i or ''},{line}\n" for i, line in enumerate(text.splitlines())
    ),
}


def read(tmp_path, text, **options):
    (tmp_path / "table.csv").write_text(text, encoding="utf-8")
    return [scene["objects"] for scene, _, _ in content(tmp_path / "table.csv", **options)]


def labels_read(tmp_path, text, names=("a.png", "b.png", "c.png")):
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    records = [{"image_filename": name, "objects": []} for name in names]
    return [str(label).lower() for _, label, _ in content(records, tmp_path / "labels.csv")]


@pytest.mark.parametrize("change", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, change):
    labels = write_labels(PETS, tmp_path / "labels.csv")
    objects = write_csv(tmp_path / "objects.csv", object_rows(PETS))
    for path in (labels, objects):
        path.write_text(change(path.read_text()), encoding="utf-8")
    assert content(coco(PETS), labels) == EXPECTED
    assert content(objects) == EXPECTED


@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv])
def test_data_frames_read_as_their_files_do(tmp_path, read_csv):
    labels = read_csv(write_labels(PETS, tmp_path / "labels.csv"))
    objects = read_csv(write_csv(tmp_path / "objects.csv", object_rows(PETS)))
    assert content(objects) == content(objects, labels) == content(coco(PETS), labels) == EXPECTED
    assert content(as_records(PETS), labels["label"]) == EXPECTED


def test_a_frame_may_have_its_names_as_its_index_and_lists_in_its_cells():
    frame = pd.DataFrame({"box": [[0, 0, 0.5, 0.5]], "legs": pd.array([None], "Int64")}, ["a"])
    assert content(frame.rename_axis("scene"))[0][0] == {"objects": [{"box": [0, 0, 0.5, 0.5]}]}


def test_reading_a_table_imports_no_data_frame_library(tmp_path):
    path = write_csv(tmp_path / "objects.csv", object_rows(PETS))
    code = (
        f"import sys, rulesight.data.loader as l; l.Loader().load({str(path)!r}); "
        "sys.exit(len({'pandas', 'polars', 'ultralytics'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "text",
    [
        "a.png,yes\nb.png,no\nc.png,no",
        "Datei;Ergebnis\na.png;T\nb.png;F\nc.png;F",
        "id,target\na,positive\nb,negative\nc,neg",
        "row id,Image Path,has_cat,notes\n1,C:\\pics\\A.PNG,1,odd\n2,./b.png,0,\n3,c.jpg,0,",
        "image,choice\n/data/upload/1/0a1b2c3d-a.png,Y\nb.png,N\nc.png,N\nb.png,N",
    ],
)
def test_labels_under_the_headers_and_names_that_people_use(tmp_path, text):
    assert labels_read(tmp_path, text) == ["true", "false", "false"]


def test_the_copies_that_roboflow_makes_get_their_original_s_label(tmp_path):
    names = ["a_png.rf.12ab.jpg", "a_png.rf.34cd.jpg", "007_jpg.rf.56ef.jpg"]
    assert labels_read(tmp_path, "file,label\na.png,x\n7,z", names) == ["x", "x", "z"]


def test_files_with_no_label_and_labels_with_no_file_are_named(tmp_path):
    names = ["one/a.png", "one/b.png", "two/c.png", "two/d.png", "two/d.jpg"]
    text = "file,label\na.png,1\nb.png,\none/c.png,0\nd.png,0"
    with pytest.warns(RulesightWarning) as caught:
        assert labels_read(tmp_path, text, names) == ["true", "none", "none", "false", "none"]
    assert [str(one.message) for one in caught] == [
        "3 images have no label: one/b.png, two/c.png, two/d.jpg.",
        f"1 label has no image in the data: one/c.png ({tmp_path / 'labels.csv'}, line 4).",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\na.png,1\na.png,0", "line 3: a.png already has another label, from .*line 2"),
        ("file,label\na.png,true\nb.png,false\nc.png,ture", "line 4: the label 'ture' is neither"),
        ("file,label\na.png,1\nb.png,0\nc.png,#REF!", "line 4: the label '#REF!' is neither"),
        ("file,x1,x2\n" + "a.png,1,0\n" * 4 + "b.png,0,o", "line 6, column 'x2': 'o' is neither"),
        ("file,label,split\na.png,1,tset", "line 2: the split 'tset' is unknown.*'test'"),
        ("file,label\na.png,1,2", "line 2: this row has 3 cells"),
        ("file,label\n,1", "line 2, column 'file': this row names no image"),
        ('file,label\na.png,"1\nb.png,0\nc.png,0', "line 2.*quotation marks"),
        ("file,colour,animal\na.png,red,cat", "no column of labels.*'animal'.*--target"),
        ("file,label,Label\na.png,1,0", "2 columns called 'label'"),
        ("file,label\nx.png,1", "No label is about an image.*x.png.*a.png"),
        ("file,label\n", "no rows below its header"),
        ("a.png\nb.png", "is not a table"),
    ],
)
def test_faulty_labels_are_refused_with_their_line(tmp_path, text, message):
    with pytest.raises(RulesightError, match=message):
        labels_read(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "image,x1,y1,x2,y2\np01.png,20,10,60,30",
        "image,x1,y1,x2,y2\np01,0.25,0.125,0.75,0.375",
        "ImageID,XMin,XMax,YMin,YMax\np01,0.25,0.75,0.25,0.75",
        "image,x_center,y_center,width,height\np01.png,0.5,0.5,0.5,0.5",
        "image,bbox_x,bbox_y,bbox_width,bbox_height,image_width,image_height\nz,40,20,80,40,160,80",
        "image;left;top;right;bottom\nz;0,25;0,125;0,75;0,375",
        'image,box\nz,"[0.25, 0.125, 0.75, 0.375]"',
    ],
)
def test_boxes_in_the_layouts_that_tools_write(tmp_path, text):
    write_pictures(PETS[1:2], tmp_path / "images")
    assert read(tmp_path, text) == [[{"box": [0.25, 0.125, 0.75, 0.375]}]]


def test_cells_become_what_their_column_holds(tmp_path):
    text = (
        "scene;object id;Colour;mass;legs;sealed;rank;class\n"
        "a;1;Red;1.234,5;4;yes;K;1\na;2;blue;n/a;0;NO;7;2\nb;;;;;no;;"
    )
    assert read(tmp_path, text) == [
        [
            {"color": "red", "mass": 1234.5, "legs": 4, "sealed": True, "rank": "K", "kind": "1"},
            {"color": "blue", "legs": 0, "sealed": False, "rank": "7", "kind": "2"},
        ],
        [],
    ]


def test_a_label_column_that_differs_within_an_image_is_the_objects_kind(tmp_path):
    assert read(tmp_path, "image,label\na,cat\na,dog") == [[{"kind": "cat"}, {"kind": "dog"}]]
    with pytest.warns(RulesightWarning, match="taken for the image's label"):
        assert read(tmp_path, "image,label,legs\na,zoo,4", labels={"a": "zoo"}) == [[{"legs": 4}]]


def test_a_table_of_objects_may_hold_several_labels_and_a_column_about_trains(tmp_path):
    rows = [["scene", "mode", "label_late", "label_full"], ["a", "train", 1, 0], ["a", "bus", 1, 0]]
    ((scene, label, split),) = content(write_csv(tmp_path / "objects.csv", rows))
    assert scene["objects"] == [{"mode": "train"}, {"mode": "bus"}] and split is None
    assert label.to_json() == {"late": True, "full": False}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,x1,y1,x2,y2\nz,20,10,60,30", "line 2: the boxes are in pixels.*'image_width'"),
        ("image,x1,y1,x2,y2\nz,0,0,,1", "line 2, column 'x2': a part of the box is missing"),
        ("image,x1,y1,x2,y2\nz,0,0,1,1\nz,1,0,0,1", "line 3: 'box' is .* x1 <= x2"),
        ('image,mass\nz,"1,234"', "line 2, column 'mass': the comma in '1,234' may mark"),
        ("image;mass\nz;1,5\nz;1.5", "has a decimal comma, but '1.5'"),
        ("image,mass\nz,1.5 kg", "without its unit"),
        ("image,mass\n" + "z,2\n" * 9 + "z,2..", "line 11, column 'mass': '2..' is not a number"),
        ("image,kind,label\nz,a,1\nz,a,0", "line 3: z has the label '0' here, and '1'"),
        ("file,label\na.png,1", "no column about objects.*--labels"),
        ("image,mass\nz,2\nTotal,2", "line 3: 'Total' would be read as an image"),
        ("kind,mass\ncat,2", "no column that names each object's image"),
    ],
)
def test_faulty_objects_are_refused_with_their_line(tmp_path, text, message):
    with pytest.raises(RulesightError, match=message):
        read(tmp_path, text)


def test_test_rows_have_no_say_in_what_a_column_is_and_a_model_keeps_its_kinds(tmp_path):
    rows = [[i, i % 4, i % 4 > 0, "train"] for i in range(60)] + [["odd", "many", True, "test"]]
    path = write_csv(tmp_path / "objects.csv", [["scene", "legs", "label", "split"], *rows])
    with pytest.warns(RulesightWarning, match="no test accuracy"):
        model = RuleLearner().fit(path)
    assert model.model.schema.by_name["legs"].kind == "number"
    assert model.predict(pd.DataFrame({"scene": [*"ab"], "legs": [1, 0]})).tolist() == [True, False]


def test_the_splits_of_a_table_of_labels_keep_test_rows_out_as_well():
    objects = pd.DataFrame({"scene": [*"abc"], "legs": [0, 1, 4]})
    labels = objects[["scene"]].assign(label=[0, 1, 1], split=["train", "train", "test"])
    seen, _ = Loader().load_for_learning(objects, labels)
    assert seen.schema.by_name["legs"].kind == "truth value"


def test_a_column_may_be_a_target_about_objects():
    kinds = ["cat", "dog", "cat", "cow"] * 20
    frame = pd.DataFrame({"image": [i // 4 for i in range(80)], "kind": kinds})
    model = RuleLearner(target="Purrs").fit(frame.assign(Purrs=frame["kind"] == "cat"))
    assert model.predict(frame[:4]).tolist() == [True, False, True, False]


def test_a_flat_folder_learns_what_its_class_folders_do(cli, tmp_path):
    sample, rows = Path(__file__).parents[2] / "data/sample", [["filename", "label", "split"]]
    (tmp_path / "flat/batch 1").mkdir(parents=True)
    for number, path in enumerate(sorted(sample.glob("*/*/*.png"))):
        shutil.copy(path, tmp_path / "flat/batch 1" / f"{number:03}.png")
        rows.append([f"{number:03}.png", path.parent.name, path.parent.parent.name])
    labels = write_csv(tmp_path / "labels.csv", rows)
    flat = cli("learn", tmp_path / "flat", "--labels", labels, "-o", tmp_path / "a", "--json").json
    nested = cli("learn", sample, "-o", tmp_path / "b", "--json").json
    assert [flat[key] for key in ("accuracy", "examples")] == [
        nested["accuracy"],
        nested["examples"],
    ]
    assert flat["program"][0]["clause"] == nested["program"][0]["clause"]
    assert "--labels" in cli("learn", tmp_path / "flat/batch 1", "-o", tmp_path / "c").err


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("image,class\na.png,cat\nb.png\tdog\n", 3),
        ("scene,class,mass\none,cat,1\ntwo;dog;2\n", 3),
        ("image;class,mass\na.png,cat,1\n", 2),
    ],
)
def test_a_row_with_another_separator_is_not_an_image(text, line, tmp_path):
    (tmp_path / "objects.csv").write_text(text)
    with pytest.raises(RulesightError, match=f"line {line}.*another separator"):
        Loader().load(tmp_path / "objects.csv")

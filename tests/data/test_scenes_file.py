"""Scenes files as people have them: read rightly, or refused with the cause."""

import gc
import json

import numpy as np
import pytest

from rulesight.data import scenes_file
from rulesight.data.loader import Loader
from rulesight.data.scenes_file import describe_scene, parse_scenes, read_scenes, write_scenes
from rulesight.errors import RulesightError, RulesightWarning
from rulesight.scenes.labels import truth_of
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import KANDINSKY

pytestmark = pytest.mark.filterwarnings("error")
BOX = [0.1, 0.1, 0.2, 0.2]
RECORDS = [
    {
        "objects": [
            {"box": BOX, "color": "green", "mass": 1e-8, "on": False, "at": [1.5, 2.0]},
            {"color": {"green": 0.25, "red": 0.75}, "objectness": 0.5},
        ],
        "relationships": {"over": [[1], []]},
    },
    {"objects": [], "relationships": {"over": []}},
    {"objects": [{"on": True}, {}, {}], "relationships": {"over": [[], [0, 2], [1]]}},
]


def scene(*objects, **keys):
    return [{"objects": [*objects], **keys}]


def described(scenes):
    return [describe_scene(scenes, i) for i in range(len(scenes))]


def test_the_standard_layout():
    scenes = parse_scenes(scene({"shape": "Circle ", "color": {"blue": 0.5}, "box": BOX}))
    assert scenes.schema == KANDINSKY
    assert scenes.vectors[0] == pytest.approx([*BOX, 0, 0, 0.5, 0, 1, 0, 1])


def test_writing_and_reading_loses_nothing(tmp_path):
    extra = {"label": True, "split": "Validation", "image_filename": "in\\é 1.png"}
    text = json.dumps({"scenes": [record | extra for record in RECORDS]}, indent=1)
    (tmp_path / "given.json").write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    write_scenes(read_scenes(tmp_path / "given.json"), tmp_path / "out/written.json")
    again = read_scenes(tmp_path / "out/written.json")
    assert described(again) == RECORDS and {*again.splits} == {"val"} and gc.isenabled()
    assert again.images[0].resolve() == tmp_path / "in/é 1.png"
    for taken in (tmp_path / "given.json", tmp_path):
        with pytest.raises(RulesightError, match=r"did not write it|is a folder"):
            write_scenes(again, taken)


def test_picking_and_joining_keep_objects_and_relationships():
    scenes = parse_scenes(RECORDS)
    assert described(scenes[[2, 0]]) == [RECORDS[2], RECORDS[0]]
    assert described(Scenes.join([parse_scenes([record]) for record in RECORDS])) == RECORDS
    fewer = scenes.with_objects(np.array([False, True, False, True, True]))
    assert [one["relationships"]["over"] for one in described(fewer)] == [[[]], [], [[1], [0]]]


def test_a_file_with_the_keys_of_clevr():
    one = {"color": "gray", "size": "large", "shape": "cube", "material": "metal"}
    one |= {"rotation": 12.5, "3d_coords": [1.5, -2.5, 0.7], "pixel_coords": [200, 90, 11.5]}
    record = {"image_index": 0, "image_filename": "0.png", "split": "val", "objects": [one, one]}
    record |= {"directions": {"left": [-1, 0, 0]}, "relationships": {"left": [[1], []]}}
    scenes = parse_scenes({"info": {"split": "val"}, "scenes": [record]})
    assert described(scenes) == [{key: record[key] for key in ("objects", "relationships")}]
    assert not scenes.schema.boxes and scenes.relations["left"].tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("labels", "truth"),
    [([True, "True", 1, 1.0, " pos", "YES"], True), ([False, "false", 0, "0", "Negative"], False)],
)
def test_spellings_of_a_label(labels, truth):
    scenes = parse_scenes([{"objects": [], "label": label} for label in labels])
    assert {*map(truth_of, scenes.labels)} == {truth}


def test_quoted_truth_values_and_empty_cells():
    scenes = parse_scenes(scene(*({"on": value} for value in ("TRUE", "false", True, "", None))))
    assert described(scenes)[0]["objects"] == [{"on": True}, {"on": False}, {"on": True}, {}, {}]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"train": scene()}, "holds no scenes"),
        ({"scenes": scene(), "rulesight_format": 2}, "later rulesight"),
        (scene(lable=True), "scene 0: .*'lable'.*'label'"),
        (scene(Labels=True), "'Labels'.*'label'"),
        (scene(relations={}), "'relations'.*'relationships'"),
        (scene(subset="test"), "'subset'.*'split'"),
        (scene(label=0.5), "true, false, a class name"),
        (scene(label="Cat") + scene(label="cat"), "Spell 'Cat' and 'cat' one way"),
        (scene({"bbox": BOX}), "Call it 'box'"),
        (scene({"x1": 0, "y1": 0, "x2": 1, "y2": 1}), "give the corners"),
        (scene({"Objectness": 0.5}), "rename the key"),
        (scene({"box": BOX}, {"box": [10, 10, 50, 50]}), "object 1: .*pixels"),
        (scene({"box": [0.5, 0.5, 0.1, 0.1]}), "not a width and height"),
        (scene({"box": ["0", "0", "1", "1"]}), "without quotes"),
        (scene({"objectness": 98}), "probability from 0 to 1"),
        (scene({"color": "red"}, {"colour": "red"}), "one spelling"),
        (scene({"color": {"red": 0.8, "Red": 0.8}}), "add up to at most 1"),
        (scene({"color": "red"}, {"color": {"red": "0.5"}}), "object 1: .*unquoted"),
        (scene({"color": {"red": float("nan")}}), "probabilities from 0 to 1"),
        (scene({"mass": "1.5"}, {"mass": "2"}), "without quotes"),
        (scene({"mass": 1}, {"mass": "2"}), "object 1: .*elsewhere it is a number"),
        (scene({"mass": float("nan")}), "finite"),
        (scene({"mass": 10**400}), "finite"),
        (scene({"mass": {1, 2}}), "plain Python"),
        (scene(*[{"at": [1]}] * 20, {"at": [1, 2]}), "same length"),
        (scene({"in": True}), "'in' is reserved"),
        (scene({}, relationships={"in": [[]]}), "'in' is reserved"),
        (scene({"on": True}, relationships={"on": [[]]}), "both an attribute and a relationship"),
        (scene({"color": "red", "color.red": 1}), "hide a column"),
        (scene({}, {}, relationships={"on": [[1]]}), "one list for each object"),
        (scene({}, {}, relationships={"on": [[2], []]}), "from 0 to 1"),
        (scene({}, {}, {}, relationships={"on": [[0, 1, 0]] * 3}), "matrix"),
        (scene(*[{}] * 2001), "limit of 2000"),
        (scene(*({"id": f"n{i}"} for i in range(1001))), "limit of 1000"),
        (scene({f"key{i}": 1 for i in range(201)}), "over 200"),
    ],
)
def test_what_would_be_misread_is_refused(document, message):
    with pytest.raises(RulesightError, match=message):
        parse_scenes(document)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (scene({"colour": "red"}), "not 'color'"),
        (scene({"shape": "cube"}, {"shpae": "cube"}), "two keys"),
        (scene({"legs": "4"}), "read as a name"),
        (scene({"size": "big"}, {"size": "Big"}), "only in capitals"),
        (scene(label=True) + scene(label=False) + scene(label="ture"), "'ture' beside"),
    ],
)
def test_what_may_be_meant_gets_a_warning(document, message):
    with pytest.warns(RulesightWarning, match=message):
        parse_scenes(document)


def test_vectors_too_large_for_memory_are_refused(monkeypatch):
    monkeypatch.setattr(scenes_file, "MAX_CELLS", 100)
    with pytest.raises(RulesightError, match=r"'b' is .*Split the file"):
        parse_scenes(scene({"a": [0] * 30, "b": [0] * 30}, {}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"objects": [{"color": "red", "color": "blue"}]}]', r"'color' .* twice \(red, blue\)"),
        ('[{"objects": []},\n]', "not valid JSON"),
        ("[" * 10**5, "nests too deeply"),
        ("9" * 5000, "too long a number"),
    ],
    ids=lambda value: value[:16],
)
def test_faulty_json_is_named(tmp_path, text, message):
    (tmp_path / "s.json").write_text(text)
    with pytest.raises(RulesightError, match=message):
        read_scenes(tmp_path / "s.json")


def test_records_may_hold_numpy_values():
    plain = {"box": [0.25, 0.25, 0.5, 0.5], "mass": 3, "color": "red", "sealed": True}
    made = [
        {"box": box, "mass": np.int64(3), "color": np.str_("red"), "sealed": np.True_}
        for box in (np.array(plain["box"]), [*np.array(plain["box"])], tuple(plain["box"]))
    ]
    expected = parse_scenes([{"objects": [plain]}])
    for one in made:
        assert np.array_equal(parse_scenes([{"objects": [one]}]).vectors, expected.vectors)


@pytest.mark.parametrize("name", ["1.5", "7", "true", ""])
def test_a_name_that_looks_like_a_number_or_a_truth_is_written_as_a_name(name, tmp_path):
    scenes = parse_scenes(scene({"kind": {name: 1}}, grade={name: 1}))
    write_scenes(scenes, tmp_path / "scenes.json")
    again = read_scenes(tmp_path / "scenes.json")
    assert again.schema == scenes.schema and described(again) == described(scenes)


def test_an_unprintable_split_is_named():
    with pytest.raises(RulesightError, match="is unknown"):
        Loader().load_for_learning(scene(split="\0"))

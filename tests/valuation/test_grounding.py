"""The built-in predicates and the valuation tensor."""

import pytest
import torch

from rulesight import Grounding, RulesightError
from rulesight.data.scenes_file import parse_scenes
from rulesight.logic.language_files import LanguageFiles
from rulesight.valuation.batch import Batch
from tests.reasoning.vectors import at, random_vectors


def true_atoms(objects, predicates=None, thresholds=None, **relationships):
    scenes = parse_scenes([{"objects": objects, "relationships": relationships}])
    grounding = Grounding(scenes.schema)
    grounding.set_thresholds(thresholds or {})
    truths, names = grounding(Batch.of(scenes)).matrix(predicates)
    return {name.replace("obj", "") for name, p in zip(names, truths[0], strict=True) if p > 0.5}


def test_the_matrix_names_each_ground_atom():
    vectors = random_vectors(3, 2)
    vectors[2, 1] = 0
    truths, names = Grounding()(vectors).matrix()
    column = dict(zip(names, truths.T, strict=True))
    assert truths.shape == (3, 2 + 2 * 6 + 13 * 4) and len(column) == len(names)
    assert torch.equal(column["color(obj1,blue)"], vectors[:, 1, 6])
    assert torch.equal(column["shape(obj0,circle)"], vectors[:, 0, 8])
    assert torch.equal(column["in(obj1,img)"], vectors[:, 1, 10])
    assert not any(truth[2] for name, truth in column.items() if "obj1" in name)


def test_the_matrix_takes_any_neural_predicates():
    valuation = Grounding()(at((0, 0), (0.5, 0.5)))
    assert valuation.matrix(["online"])[0].shape == (1, 32)
    assert valuation.matrix([])[0].shape == (1, 0)
    with pytest.raises(RulesightError, match="Did you mean 'closeby'"):
        valuation.matrix(["close_by"])


@pytest.mark.parametrize(
    ("predicate", "pairs"),
    [
        ("left_of", "01 21"),
        ("above", "02 12"),
        ("larger", "20 21"),
        ("closeby", "00 11 22 01 10"),
        ("same_row", "00 11 22 01 10"),
        ("same_column", "00 11 22 02 20"),
        ("same_size", "00 11 22 01 10"),
    ],
)
def test_geometry_is_by_centres_and_false_without_a_box(predicate, pairs):
    boxes = [[0.1, 0.1, 0.2, 0.2], [0.2, 0.1, 0.3, 0.2], [0.05, 0.6, 0.25, 0.8], None]
    expected = {f"{predicate}({a},{b})" for a, b in pairs.split()}
    assert true_atoms([{"box": box} for box in boxes], [predicate]) == expected


def test_predicates_of_other_attributes_are_false_where_they_are_missing():
    objects = [{"on": True, "n": 1}, {"on": False, "n": 3}, {}]
    found = true_atoms(objects, thresholds={"low_n": 2, "high_n": 2}, over=[[1], [], []])
    assert found == {
        *("in(0,img)", "in(1,img)", "in(2,img)", "on(0)", "not_on(1)", "over(1,0)"),
        *("n(0,1)", "n(1,3)", "less_n(0,1)", "low_n(0)", "high_n(1)"),
        *("same_n_pair(0,0)", "same_n_pair(1,1)"),
    }


def test_the_datas_own_names_win_over_derived_ones():
    objects = [{"box": [0, 0, 1, 1], "on": True, "not_on": True, "above": True, "x1": "far"}]
    expected = {"not_on(0)", "above(0)", "x1(0,far)"}
    assert true_atoms(objects, ["not_on", "above", "x1"]) == expected


@pytest.mark.parametrize("predicate", ["color", "closeby", "left_of", "in"])
def test_rows_agree_with_blocks(predicate):
    valuation = Grounding()(random_vectors(3, 4))
    scene, *objects = torch.tensor([[0, 2, 2], [1, 0, 3], [2, 3, 0]])
    objects = objects[: valuation.language.signatures[predicate].objects]
    expected = valuation.block(predicate)[(..., scene, *objects)]
    torch.testing.assert_close(valuation.rows(predicate, scene, objects), expected)


def test_whole_number_vectors_give_fractional_truths():
    vectors = torch.tensor([[[0, 0, 1, 1, 1, 0, 0, 1, 0, 0, 1]] * 2])
    assert Grounding()(vectors).block("closeby").is_floating_point()


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (0, torch.nan, "finite"),
        (10, torch.nan, "finite"),
        (5, 2.5, "'color'"),
        (10, -1, "'objectness'"),
    ],
)
def test_vectors_without_meaning_are_refused(column, value, message):
    vectors = random_vectors(2, 2)
    vectors[1, 1, column] = value
    with pytest.raises(RulesightError, match=message):
        Grounding()(vectors)


@pytest.mark.parametrize(
    "arguments",
    [[torch.ones(2, 11)], [torch.ones(1, 2, 9)], [torch.ones(1, 2, 11), torch.ones(2)], [[[0]]]],
)
def test_wrong_shapes_are_refused(arguments):
    with pytest.raises(RulesightError, match="must be"):
        Grounding()(*arguments)


@pytest.mark.parametrize("thresholds", [{"closeby": -1}, {"left_of": 1}, {"near": 1}])
def test_wrong_thresholds_are_refused(thresholds):
    with pytest.raises(RulesightError, match=next(iter(thresholds))):
        Grounding().set_thresholds(thresholds)


def test_declarations_choose_the_predicates():
    grounding = Grounding(lang=LanguageFiles({"neural_preds.txt": "online:3:object,object,object"}))
    assert {*grounding.functions} == {"in", "online"}
    assert grounding(at((0, 0), (0.2, 0.2), (0.9, 0.9))).block("online")[0, 0, 1, 2] > 0.99
    with pytest.raises(RulesightError, match=r"line 1: .*Write closeby:2:object,object"):
        Grounding(lang=LanguageFiles({"neural_preds.txt": "closeby:1:object"}))

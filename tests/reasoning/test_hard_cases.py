"""Inputs that break other reasoners."""

import itertools
import math

import pytest
import torch

from rulesight import Grounding, Reasoner, RulesightError
from rulesight.data.scenes_file import parse_scenes
from rulesight.logic.language_files import LanguageFiles
from rulesight.logic.syntax import Clause
from rulesight.reasoning import join
from rulesight.scenes.schema import KANDINSKY
from rulesight.valuation.batch import Batch
from tests.reasoning.random_programs import RandomProgram, random_scenes
from tests.reasoning.vectors import RED_TRIANGLE, at, random_vectors

ONLINE = "kp(X) :- in(A,X), online(A,B,C,D,E)."
CLOSE = "kp(X) :- in(A,X), closeby(A,B)."


def objects_of(count):
    return ", ".join(f"in(O{i},X)" for i in range(count))


@pytest.mark.parametrize("sharpness", [None, 1, 8])
@pytest.mark.parametrize("slots", [1, 3])
def test_false_is_exactly_zero(sharpness, slots):
    vectors = random_vectors(3, 4)
    vectors[..., 4:10] = 0
    candidates = [RED_TRIANGLE, "kp(X) :- at_least(1, O, (in(O,X), color(O,_)))."]
    reasoner = Reasoner(candidates=candidates, slots=slots, sharpness=sharpness)
    truths = reasoner(vectors.requires_grad_())
    truths.sum().backward()
    assert truths.tolist() == [0, 0, 0] and vectors.grad.isfinite().all()


@pytest.mark.parametrize("length", [5, 60])
def test_a_chain_of_rules_is_derived_in_full(length):
    rules = [f"p{i}(O) :- p{i + 1}(O)." for i in range(length)]
    rules += ["kp(X) :- in(O,X), p0(O).", f"p{length}(O) :- color(O,red)."]
    assert Reasoner(rules)(at((0.5, 0.5))).item() == 1


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("gap", "expected"), [(0.05, 1), (0.4, 0)])
def test_recursion_over_closeby_is_derived_in_full(weighted, gap, expected):
    vectors = at(*[(0.05 * i + gap * (i > 7), 0.5) for i in range(16)])
    vectors[0, 1:, 4:7] = torch.tensor([0.0, 1, 0])
    vectors[0, -1, 4:7] = torch.tensor([0.0, 0, 1])
    rules = ["kp(X) :- color(A,red), color(B,blue), joined(A,B).", "joined(A,B) :- closeby(A,B)."]
    step = ["joined(A,C) :- closeby(A,B), joined(B,C)."]
    reasoner = Reasoner(rules, step) if weighted else Reasoner(rules + step)
    reasoner.logits.data[0, 0] = 20
    assert reasoner(vectors).item() == pytest.approx(expected, abs=1e-3)


def test_a_literal_written_twice_counts_once():
    vectors = random_vectors(5, 4)
    twice = RED_TRIANGLE.replace(".", ", color(O1,red), closeby(O1,O2).")
    assert torch.equal(Reasoner(twice)(vectors), Reasoner(RED_TRIANGLE)(vectors))


def test_a_repeated_variable_is_one_object():
    rules = "p(A,B,B) :- left_of(A,B). same(X) :- p(A,B,B). apart(X) :- p(A,B,C)."
    truths = Reasoner(rules, targets=["same", "apart"])(at((0.1, 0), (0.5, 0), (0.9, 0)))
    assert truths.tolist() == [[1, 0]]


@pytest.mark.parametrize("seed", range(8))
def test_another_literal_never_gives_more_answers(seed):
    program = RandomProgram(seed)
    reasoner, scenes = program.reasoner(random_scenes(seed, soft=True))
    others = program.clauses[:-1]
    head, body = program.clauses[-1].head, program.clauses[-1].body
    # A plain literal on variables of its own leaves the scope of every other variable as it is.
    for text in ("color(Z,red)", "touches(Y,Z)", "\\+ shape(Z,circle)"):
        extra = Reasoner(f"kp(X) :- {text}.", grounding=reasoner.grounding).program.clauses[0].body
        longer = Reasoner([*others, Clause(head, body + extra)], grounding=reasoner.grounding)
        assert (longer(Batch.of(scenes)) <= reasoner(Batch.of(scenes)) + 1e-6).all()


def test_free_object_and_colour_variables():
    vectors = random_vectors(6, 3)
    truths = Reasoner("kp(X) :- color(A,C), color(B,C).")(vectors)
    pairs = [
        vectors[:, a, 4:7] * vectors[:, b, 4:7] for a, b in itertools.combinations(range(3), 2)
    ]
    torch.testing.assert_close(truths, torch.cat(pairs, 1).amax(1))


@pytest.mark.parametrize("order", [*itertools.permutations(["red", "Yellow", "blue"])])
def test_attributes_go_by_name(order):
    files = LanguageFiles({"consts.txt": f"color:{','.join(order)}"})
    grounding = Grounding(KANDINSKY.including(files.constants), files)
    vectors = random_vectors(4, 1)
    assert torch.equal(
        Reasoner("kp(X) :- color(O,red).", grounding=grounding)(vectors), vectors[:, 0, 4]
    )


@pytest.mark.parametrize("offset", [0, 0.048, 0.2])
def test_online_is_the_same_at_every_angle(offset):
    points = torch.tensor([[0, -0.4], [0, -0.2], [offset, 0], [0, 0.2], [0, 0.4]])
    turns = [(math.cos(a), math.sin(a)) for a in map(math.radians, range(0, 360, 15))]
    scenes = [at(*(points @ torch.tensor([[c, s], [-s, c]]) + 0.5).tolist()) for c, s in turns]
    expected = 1 / (1 + math.exp(-40 * (1 - 0.4 * offset / 0.02)))
    assert Reasoner(ONLINE)(torch.cat(scenes)).tolist() == pytest.approx([expected] * 24, abs=2e-3)


@pytest.mark.parametrize(("rule", "needed"), [(CLOSE, 2), (ONLINE, 5), ("kp(X) :- in(_,X).", 1)])
@pytest.mark.parametrize("padding", [0, 5])
def test_too_few_objects_are_false(rule, needed, padding):
    for count in range(needed):
        vectors = torch.cat([at(*[(0.01, 0.01)] * count), torch.zeros(1, padding, 11)], 1)
        assert Reasoner(rule)(vectors).item() == 0


def test_masked_objects_may_hold_anything():
    vectors = at((0.1, 0.1), (math.nan, 0.1))
    assert Reasoner(CLOSE)(vectors, torch.tensor([[True, False]])).item() == 0


@pytest.mark.parametrize("rule", [RED_TRIANGLE, ONLINE, "kp(X) :- at_most(1, O, color(O,_))."])
def test_no_scenes_give_no_truths(rule):
    assert Reasoner(rule)(torch.zeros(0, 6, 11)).shape == (0,)


@pytest.mark.parametrize("test", ["closeby", "same_row", "same_column", "same_size", "online"])
@pytest.mark.parametrize("side", [0, 0.1])
def test_objects_with_one_centre_have_finite_gradients(test, side):
    vectors = at(*[(0.5, 0.5)] * 5, side=side).requires_grad_()
    reasoner = Reasoner(ONLINE if test == "online" else CLOSE.replace("closeby", test))
    reasoner(vectors).sum().backward()
    gradients = [vectors.grad, *(one.grad for one in reasoner.grounding[test].parameters())]
    assert all(gradient.isfinite().all() for gradient in gradients)


def test_only_crowded_scenes_have_a_floor_whatever_their_batch():
    vectors = at(*[(0.5, 0.5)] * 80).repeat(2, 1, 1)
    vectors[..., 4] = 0.005
    vectors[1, 10:] = 0
    truths = Reasoner("kp(X) :- color(A,red), in(B,X).")(vectors)
    assert truths.tolist() == pytest.approx([0, 0.005])


@pytest.mark.parametrize("cells", [2**21, 500])
def test_crowded_scenes_match_a_dense_product(cells, monkeypatch):
    monkeypatch.setattr(join, "CHUNK_CELLS", cells)
    vectors = random_vectors(3, 24)
    reasoner = Reasoner("kp(X) :- color(A,red), left_of(A,B), closeby(B,C), shape(C,circle).")
    left, close = map(reasoner.grounding(vectors).block, ("left_of", "closeby"))
    apart = 1 - torch.eye(24)
    factors = vectors[..., 4], left, close * apart, vectors[..., 8], apart
    expected = torch.einsum("sa,sab,sbc,sc,ac->sabc", *factors).flatten(1).amax(1)
    assert reasoner(vectors).tolist() == pytest.approx(expected.tolist(), abs=1e-6)


def test_too_many_bindings_are_refused(monkeypatch):
    monkeypatch.setattr(join, "CHUNK_CELLS", 2**12)
    monkeypatch.setattr(join, "MAX_BINDINGS", 10**5)
    reasoner = Reasoner(f"kp(X) :- {objects_of(8)}.")
    with pytest.raises(RulesightError, match="bindings in one scene"):
        reasoner(random_vectors(1, 40))


def test_only_a_smoothed_maximum_keeps_the_gradient_of_every_binding(monkeypatch):
    monkeypatch.setattr(join, "MAX_GRADIENT_CELLS", 1000)
    reasoner = Reasoner(f"kp(X) :- {objects_of(3)}.", sharpness=2)
    vectors = random_vectors(2, 30).requires_grad_()
    with pytest.raises(RulesightError, match="smaller batch"):
        reasoner(vectors)
    results = reasoner.eval()(vectors), vectors[..., -1].topk(3).values.prod(1)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(one.sum(), vectors) for one in results))


def test_a_huge_block_is_refused_with_its_line():
    reasoner = Reasoner("kp(X) :- p(A,B,C,D,E).\np(A,B,C,D,E) :- online(A,B,C,D,E).")
    with pytest.raises(RulesightError, match=r"line 2.*10,000,000,000 ground atoms"):
        reasoner(random_vectors(1, 100))


def test_many_values_work_until_too_many_are_open_at_once():
    scenes = parse_scenes([{"objects": [{"kind": f"k{i}"}, {"kind": "k0"}]} for i in range(100)])
    grounding = Grounding(scenes.schema)
    truths = Reasoner("kp(X) :- diff_kind_pair(A,B).", grounding=grounding).truths(scenes)
    assert truths[:, 0].tolist() == [0] + [1] * 99
    every = ", ".join(f"kind({one},{value})" for one in "AB" for value in "TUVW")
    with pytest.raises(RulesightError, match="open at once"):
        Reasoner(f"kp(X) :- {every}.", grounding=grounding).truths(scenes)


@pytest.mark.parametrize(("bound", "expected"), [("at_least", 0), ("at_most", 1), ("exactly", 0)])
def test_a_huge_count_costs_nothing(bound, expected):
    assert Reasoner(f"kp(X) :- {bound}({10**17}, O, in(O,X)).")(at((0, 0))).item() == expected

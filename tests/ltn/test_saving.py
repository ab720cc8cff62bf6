import pytest
import safetensors.torch
import torch
from torch import nn

from rulesight import ltn
from rulesight.errors import RulesightError
from rulesight.ltn import saving

AXIOMS = """
ends [0.00002]: warm(centre) and not warm(first).
'the rest' [2]: forall X in points, Y in points where X \\= Y: near(X, Y) -> (warm(X) <-> warm(Y)).
kinds: kind(first, 0) and kind(centre, 1).
"""


def predicates(width=4):
    shared = nn.Linear(2, width)
    warm = nn.Sequential(shared, nn.BatchNorm1d(width).eval(), nn.Linear(width, 1), nn.Sigmoid())
    kind = ltn.Predicate.from_logits(nn.Sequential(shared, nn.Linear(width, 2)))
    return {"warm": warm, "kind": kind, "near": lambda u, v: torch.exp(-(u - v).square().sum(1))}


def trained(**more):
    torch.manual_seed(0)
    points, centre = torch.randn(2, 6).T, torch.zeros(2, requires_grad=True)
    tensors = {"points": points, "first": points[0], "centre": centre}
    knowledge = ltn.KnowledgeBase(AXIOMS, **tensors, **predicates(), **more)
    knowledge.fit(5, rate=0.1)
    return knowledge


@pytest.fixture
def path(tmp_path):
    trained().save(path := tmp_path / "knowledge.safetensors")
    return path


def test_a_loaded_base_has_the_same_truths_and_learns_on(path):
    original, loaded = trained(), ltn.KnowledgeBase.load(str(path), **predicates())
    torch.testing.assert_close(loaded.truths(), original.truths())
    torch.testing.assert_close(loaded.satisfaction(), original.satisfaction())
    assert loaded.fit(3).history == pytest.approx(original.fit(3).history)
    loaded.save(path)
    again = ltn.KnowledgeBase.load(path, **predicates())
    torch.testing.assert_close(again.truths(), original.truths())


def test_given_data_is_used_and_a_given_learned_tensor_is_filled(path):
    points, centre = torch.ones(3, 2), torch.zeros(2, requires_grad=True)
    loaded = ltn.KnowledgeBase.load(path, points=points, centre=centre, **predicates())
    torch.testing.assert_close(loaded.truths(), trained().truths(points=points))
    assert centre.any()


def test_what_is_not_saved_is_asked_for(path):
    semantics = ltn.Semantics(exists=ltn.fuzzy_ops.AggregPMean(p=3))
    trained(semantics=semantics).save(path)
    with pytest.raises(RulesightError, match=r"kind=\.\.\., near=\.\.\., semantics="):
        ltn.KnowledgeBase.load(path, warm=predicates()["warm"])
    assert ltn.KnowledgeBase.load(path, semantics=semantics, **predicates()).semantics is semantics


def test_a_predicate_of_another_shape_is_refused_before_any_is_changed(path):
    given = predicates() | {"kind": predicates(width=5)["kind"]}
    before = given["warm"][0].weight.clone()
    with pytest.raises(RulesightError, match="'kind' differs"):
        ltn.KnowledgeBase.load(path, **given)
    assert torch.equal(given["warm"][0].weight, before)


def test_other_files_are_neither_loaded_nor_overwritten(path):
    foreign = safetensors.torch.save({"weight": torch.ones(1)})
    for content in (path.read_bytes()[:-9], b"", foreign):
        path.write_bytes(content)
        with pytest.raises(RulesightError, match="not a saved KnowledgeBase"):
            ltn.KnowledgeBase.load(path, **predicates())
    with pytest.raises(RulesightError, match="Choose another name"):
        trained().save(path)


def test_a_later_format_is_named(path, monkeypatch):
    monkeypatch.setattr(saving, "FORMAT_VERSION", 0)
    with pytest.raises(RulesightError, match="Upgrade"):
        ltn.KnowledgeBase.load(path, **predicates())

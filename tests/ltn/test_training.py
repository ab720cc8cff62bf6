import pytest
import torch
from torch import nn

from rulesight import ltn
from rulesight.errors import RulesightError


def test_the_best_start_is_kept_and_frozen_layers_are_not_redrawn():
    torch.manual_seed(2)
    frozen = nn.Linear(2, 2).requires_grad_(False)
    before = frozen.weight.clone()
    classify = ltn.Predicate.from_logits(nn.Sequential(frozen, nn.Linear(2, 2)))
    base = ltn.KnowledgeBase("c(a, 0).", c=classify, a=torch.ones(2))
    result = base.fit(3, restarts=6)
    assert len(set(result.restarts)) == 6 and result.restarts[-1] < result.satisfaction
    assert base.satisfaction().item() == result.satisfaction == max(result.restarts)
    assert len(result.history) == 3 and torch.equal(frozen.weight, before)


def test_a_constant_learns_from_batches():
    torch.manual_seed(0)
    centre = ltn.Constant(torch.zeros(2), trainable=True)
    points = 0.1 * torch.randn(50, 2) + torch.tensor([1.0, -1.0])
    base = ltn.KnowledgeBase(
        "forall X in points: near(X, centre).",
        near=lambda u, v: (-(u - v).square().sum(1)).exp(),
        points=points,
        centre=centre,
    )
    base.fit(80, rate=0.1, decay=True, batches=[{"points": part} for part in points.split(10)])
    assert centre.value.tolist() == pytest.approx([1, -1], abs=0.1)
    with pytest.raises(RulesightError, match="ran out"):
        base.fit(2, batches=iter([{}]))


def test_minibatches_keep_rows_together_and_cover_each_epoch():
    batches = ltn.minibatches(4, a=torch.arange(10), b=-torch.arange(10))
    for _ in range(2):
        epoch = [next(batches) for _ in range(3)]
        assert all(torch.equal(batch["a"], -batch["b"]) for batch in epoch)
        assert sorted(torch.cat([batch["a"] for batch in epoch]).tolist()) == list(range(10))
    with pytest.raises(RulesightError, match="one length"):
        ltn.minibatches(4, a=torch.arange(10), b=torch.arange(9))

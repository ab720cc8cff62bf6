import types

import pytest
import torch
from torch import nn

from rulesight import ltn
from rulesight.errors import RulesightError
from rulesight.fuzzy.descent import descend
from rulesight.ltn import training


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


config = types.ModuleType("config")


class Net(nn.Module):
    shared_calls = 0

    def __init__(self, quirk):
        super().__init__()
        self.quirk, self.calls = quirk, 0
        self.first, self.norm, self.last = nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Linear(3, 1)
        self.alias = self.last.weight.detach()
        self.count = torch.zeros(())
        if quirk == "backward hook":
            self.last.register_full_backward_hook(lambda _, inputs, outputs: (-inputs[0],))
        if quirk == "gradient hook":
            self.last.weight.register_hook(torch.zeros_like)

    def forward(self, rows):
        hidden = self.first(rows).tanh()
        match self.quirk:
            case "dropout":
                hidden = nn.functional.dropout(hidden)
            case "batch norm":
                hidden = self.norm(hidden.repeat(2, 1))[: len(rows)]
            case "batch mean":
                hidden = hidden - hidden.mean(0) / 2
            case "counter":
                self.calls += 1
                hidden = hidden / self.calls
            case "class counter":
                Net.shared_calls += 1
                hidden = hidden / Net.shared_calls
            case "module counter":
                config.calls += 1
                hidden = hidden / (2 if 3 < config.calls < 12 else 1)
            case "data counter":
                self.count.data += 1
                hidden = hidden / (2 if 3 < self.count < 12 else 1)
            case "hook if needed" if hidden.requires_grad:
                hidden.register_hook(torch.neg)
            case "branch":
                hidden = hidden if hidden.sum() > 0 else -hidden
            case "alias":
                hidden = hidden * self.alias
        return self.last(hidden).sigmoid()


STATELESS = ["plain", "batch mean"]
COUNTERS = ["counter", "class counter", "module counter", "data counter"]
HOOKS = ["gradient hook", "backward hook", "hook if needed"]
QUIRKS = [*STATELESS, *COUNTERS, *HOOKS, "dropout", "batch norm", "branch", "alias"]


def knowledge_with(quirk):
    torch.manual_seed(0)
    Net.shared_calls = config.calls = 0
    return ltn.KnowledgeBase(
        "p(a). not p(b). forall X, Y in d where X \\= Y: p(X) -> p(Y) or p(b).",
        p=Net(quirk),
        d=torch.randn(4, 2),
        a=torch.ones(2),
        b=torch.zeros(2, requires_grad=True),
    )


@pytest.mark.parametrize("quirk", QUIRKS)
def test_starts_side_by_side_end_as_they_would_in_turn(quirk, monkeypatch):
    def run():
        base = knowledge_with(quirk)
        result = ltn.fit(base.satisfaction, base._learners(), 6, rate=0.1, restarts=3, decay=True)
        assert [type(weight) for weight in base.parameters()[-2:]] == [nn.Parameter, torch.Tensor]
        return result.restarts, result.history, base.parameters(), torch.rand(())

    descents = []
    monkeypatch.setattr(training, "descend", lambda *a, **k: descents.append(1) or descend(*a, **k))
    found = run()
    assert (len(descents) == 1) == (quirk in STATELESS)
    monkeypatch.setattr(training, "needs_real_tensors", lambda _: True)
    torch.testing.assert_close(found, run(), atol=1e-4, rtol=1e-4)


def test_starts_on_a_diagonal_go_side_by_side(monkeypatch):
    x, y = (ltn.Variable(name, torch.rand(4, 2)) for name in "xy")
    p = ltn.Predicate.from_logits(nn.Linear(2, 1), "sigmoid")
    forall, label = ltn.Quantifier(ltn.fuzzy_ops.AggregMean(), "f"), ltn.Constant(torch.tensor(0))
    monkeypatch.delattr(training._Training, "_in_turn")
    result = ltn.fit(lambda: forall(ltn.diag(x, y), p(y, label)).value, [p], 3, restarts=2)
    assert result.history[0] < result.satisfaction


def test_a_schedule_in_the_formula_is_called_once_a_step():
    weight, calls = torch.zeros((), requires_grad=True), 0

    def satisfaction():
        nonlocal calls
        calls += 1
        return weight.sigmoid() ** calls

    ltn.fit(satisfaction, [weight], 5, restarts=3)
    assert calls == 3 * (5 + 1)


def test_a_truth_that_leaves_its_range_later_is_still_an_error():
    base = ltn.KnowledgeBase("p(a).", p=lambda a: a, a=torch.tensor([0.5], requires_grad=True))
    with pytest.raises(ValueError, match=r"must lie in \[0, 1\]"):
        base.fit(9, rate=0.3, restarts=2)

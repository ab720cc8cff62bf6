"""A predicate whose arithmetic waits must give what it gives on plain rows, and run once."""

import copy
import warnings
import weakref

import pytest
import torch
from torch import nn
from torch.nn import functional

from rulesight import ltn
from rulesight.data.scenes_file import no_garbage_collection
from rulesight.errors import RulesightWarning
from rulesight.ltn import axes, deferred, pieces, recording, short_sums
from rulesight.ltn import fuzzy_ops as ops

Forall = ltn.Quantifier(ops.AggregPMeanError(), "f")
Not = ltn.Connective(ops.NotStandard())


@pytest.fixture(autouse=True)
def everything_is_large(monkeypatch):
    monkeypatch.setattr(recording, "MIN_RECORDED_ROWS", 2)
    monkeypatch.setattr(deferred, "MIN_DEFERRED_SIZE", 2)
    monkeypatch.setattr(pieces, "PIECE_SIZE", 10)
    monkeypatch.setattr(short_sums, "MANY_ROWS", 2)
    monkeypatch.setattr(axes, "MANY_ROWS", 2)
    torch.manual_seed(0)


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.view_as(x))
    backward = staticmethod(lambda ctx, gradient: -gradient)


class Pairs(nn.Module):
    def __init__(self, body):
        super().__init__()
        self.body, self.calls = body, 0
        self.linear, self.norm = nn.Linear(3, 3), nn.BatchNorm1d(3)

    def forward(self, u, v):
        self.calls += 1
        return self.body(self, u, v).sigmoid()


def in_place(m, u, v):
    first = u[:, 0]
    u += m.linear(v).relu_()
    return first


def written_into(m, u, v):
    before = u * 2
    u[:, 0] = v[:, 1]
    return (u + before).sum(1)


def partly_without_gradients(m, u, v):
    hidden = m.linear(u)
    with torch.no_grad():
        scale = hidden.abs()
    return (hidden * scale * v).sum(1)


def by_frequency(m, u, v):
    return functional.embedding((u > v).long(), m.linear.weight, scale_grad_by_freq=True).sum(
        (1, 2)
    )


def sliced_by_a_tensor(m, u, v):
    width = torch.tensor(1)
    part = (u * v)[:, :width]
    width += 1
    return part.sum(1)


ROWWISE = [
    lambda m, u, v: m.linear(u - v).square().sum(dim=1),
    lambda m, u, v: torch.cat([u, m.linear(v)], 1).mean(-1, keepdim=True),
    lambda m, u, v: torch.stack([u, v], dim=2).flatten(1)[:, 3],
    lambda m, u, v: (u.view(len(u), 3, 1) * v[:, None, :]).amax((1, 2)),
    lambda m, u, v: (1 - u @ m.linear.weight / 2 + v).max(1).values,
    lambda m, u, v: torch.where(u > v, u, 0.5)[..., 1:].norm(dim=1).unsqueeze(1).squeeze(),
    lambda m, u, v: torch.linalg.vector_norm(u - v, dim=-1) + torch.norm(u, 1, 1) + v.sum(1),
    lambda m, u, v: u.norm(p=1, dim=1) + u.sum(1, True)[:, 0] + v.sum(1, dtype=torch.float64),
    lambda m, u, v: functional.cosine_similarity(u, v) + functional.pairwise_distance(u, v),
    lambda m, u, v: functional.layer_norm(u, (3,)).softmax(1).unbind(1)[0] * v.to(u.device)[:, 0],
    lambda m, u, v: functional.dropout(m.norm.eval()(u), training=False).chunk(3, 1)[1] + v[:, :1],
    in_place,
]
ACROSS_ROWS = [
    lambda m, u, v: m.norm(m.linear(u) * v).sum(1),
    lambda m, u, v: functional.dropout(m.linear(u) * v).sum(1),
    lambda m, u, v: (u - v.mean(0)).sum(1),
    lambda m, u, v: (u * v).softmax(-2)[:, 0],
    lambda m, u, v: u[:, 0] / v.max(),
    lambda m, u, v: u[:, 0] * torch.arange(len(v)) + torch.rand(len(v)),
    lambda m, u, v: (u[:, 0] * v[:, :1]).mean(1),
    lambda m, u, v: (u @ v.T)[:, 0],
    lambda m, u, v: (u * v).view(3, -1)[0],
    lambda m, u, v: u[0, 0] * v[:, 0].flip(0),
    lambda m, u, v: u[:, 0] if v.sum() > 0 else v[:, 0],
    written_into,
    partly_without_gradients,
    by_frequency,
    sliced_by_a_tensor,
]


def close(a, b):
    return a.value[:, 0] > b.value[:, 0] + 0.5


def both_ways(model, learned, finish):
    """Values, gradients and state, from the library and from plain rows."""
    points = [torch.randn(count, 3, requires_grad=learned) for count in (7, 5)]
    x, y = ltn.Variable("x", points[0]), ltn.Variable("y", points[1])
    results = []
    for twin, plain in ((model, False), (copy.deepcopy(model), True)):
        torch.manual_seed(1)
        if plain:
            truths = twin(points[0].repeat_interleave(5, 0), points[1].repeat(7, 1))
            atom = ltn.LTNObject(truths.reshape(7, 5).float(), ["x", "y"])
        else:
            atom = ltn.Predicate(twin)(x, y)
            waited = atom._deferred is not None
        value = finish(x, y, atom).value
        leaves = [*twin.parameters(), *(points if learned else [])]
        total = value.sum() + 0 * leaves[0].sum()
        gradients = torch.autograd.grad(total, leaves, materialize_grads=True)
        results.append((value, gradients, twin.state_dict(), torch.rand(())))
    torch.testing.assert_close(*results)
    return waited


@pytest.mark.parametrize("body", [*ROWWISE, *ACROSS_ROWS])
@pytest.mark.parametrize("learned", [False, True])
def test_against_plain_rows(body, learned):
    for finish in (
        whole,
        lambda x, y, atom: Forall([x, y], Not(atom), [x, y], close),
        lambda x, y, atom: Forall(y, Not(atom), [y, x], close),
        lambda x, y, atom: Forall([x, y], atom, x, lambda x: x.value[:, 0] > x.value[:, 0].mean()),
    ):
        model = Pairs(body)
        assert both_ways(model, learned, finish) == (body in ROWWISE)
        assert model.calls == 1


def whole(x, y, atom):
    return atom


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_code_that_needs_real_tensors_runs_once():
    traced = torch.jit.trace(lambda u: u * 2, torch.ones(1))
    compiled = torch.compile(lambda u: u * 2, backend="eager")
    for body in (
        lambda m, u, v: Reversed.apply(m.linear(u * v)).sum(1),
        lambda m, u, v: traced(u * v).sum(1),
        lambda m, u, v: compiled(u * v).sum(1),
    ):
        model = Pairs(body)
        assert not both_ways(model, True, whole) and model.calls == 1
    model = Pairs(ROWWISE[0])
    model.linear.register_full_backward_hook(lambda _, inputs, outputs: (-inputs[0],))
    assert not both_ways(model, True, whole) and model.calls == 1


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_such_code_that_is_out_of_sight_runs_again_and_is_named_if_it_has_a_state(monkeypatch):
    monkeypatch.setattr(recording, "needs_real_tensors", lambda _: False)
    traced = torch.jit.trace(lambda u: u * 2, torch.ones(1))
    for body in (
        lambda m, u, v: Reversed.apply(m.linear(u * v)).sum(1),
        lambda m, u, v: traced(u * v).sum(1),
    ):
        with pytest.warns(RulesightWarning, match="twice"):
            both_ways(Pairs(body), True, whole)
    x, y = (ltn.Variable(name, torch.rand(3, 1, requires_grad=True)) for name in "xy")
    with warnings.catch_warnings(action="error"):
        ltn.Predicate(func=lambda u, v: Reversed.apply(u * v))(x, y).value.sum().backward()
        model = Pairs(lambda m, u, v: Reversed.apply(u[:] * v[:]))
        ltn.Predicate(model)(x, y)
    assert (x.value.grad < 0).all() and model.calls == 1


def test_what_changes_after_the_call_does_not_reach_it():
    model, points = Pairs(ROWWISE[0]), torch.randn(4, 3)
    x, y = ltn.Variable("x", points), ltn.Variable("y", points)
    expected, later = ltn.Predicate(model)(x, y).value, ltn.Predicate(model)(x, y)
    negated = Not(later)
    with torch.no_grad(), torch.autocast("cpu"):
        model.linear.weight.data.zero_(), points.zero_()
        assert torch.equal(later.value, expected) and later.value.requires_grad
        later.value.zero_()
        assert torch.equal(negated.value, 1 - expected)


def test_an_activation_that_a_hook_keeps_is_part_of_the_result():
    model, points = Pairs(ROWWISE[0]), torch.randn(4, 3)
    x, y = ltn.Variable("x", points), ltn.Variable("y", points)
    seen = []
    model.linear.register_forward_hook(lambda *call: seen.append(call[-1]))
    truth = Forall([x, y], ltn.Predicate(model)(x, y)).value
    seen[0].register_hook(torch.zeros_like)
    truth.backward()
    assert not model.linear.weight.grad.any()
    with pytest.raises(RuntimeError, match="give it x"):  # which would lose its gradient
        Reversed.apply(seen[0])
    assert Reversed.apply(seen[0][:]).requires_grad


def test_a_guard_spares_the_rows_that_it_excludes():
    x, y = ltn.Variable("x", torch.arange(6.0)), ltn.Variable("y", torch.arange(6.0))
    ratio = ltn.Predicate(func=lambda u, v: u / v)  # a truth only where the guard holds
    guard = {"cond_vars": [x, y], "cond_fn": lambda x, y: 2 * x.value == y.value - 1}
    smallest = ltn.Quantifier(ops.AggregMin(), "f")
    assert smallest(y, ratio(x, y), **guard).value.tolist() == pytest.approx(
        [0, 1 / 3, 0.4, 1, 1, 1]
    )
    assert 0 < Forall([x, y], ratio(x, y), **guard).value < 0.4
    with pytest.raises(ValueError, match="outputs of a predicate"):
        Forall([x, y], ratio(x, y))


def test_rows_are_freed_without_waiting_for_the_garbage_collector():
    x, y = ltn.Variable("x", torch.rand(4, 1)), ltn.Variable("y", torch.rand(4, 1))
    rows = []

    def product(u, v):
        rows.append(weakref.ref((u * v)[:]._base))
        return u * v

    with no_garbage_collection():
        ltn.Predicate(func=product)(x, y)
        assert rows[0]() is None

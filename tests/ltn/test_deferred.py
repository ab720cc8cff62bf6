"""A result that waits to be computed must behave as if it had not."""

import torch

from rulesight import ltn
from rulesight.ltn import deferred, pieces
from rulesight.ltn import fuzzy_ops as ops

And = ltn.Connective(ops.AndProd(stable=False))
Forall = ltn.Quantifier(ops.AggregPMeanError(stable=False), "f")


def truths(name, count):
    generator = torch.Generator().manual_seed(count)
    return ltn.LTNObject(torch.rand(count, generator=generator, requires_grad=True), [name])


def test_reading_gives_a_contiguous_value_from_the_operands_as_they_were():
    p, q = truths("x", 5000), truths("y", 2)
    expected = torch.outer(p.value, q.value)
    both = And(p, q)
    assert both._deferred is not None and both.shape() == (5000, 2)
    with torch.no_grad():
        p.value.zero_()
        assert both.value.requires_grad
    assert both.value.is_contiguous() and torch.equal(both.value, expected)


def test_built_without_gradients_it_has_none():
    p, q = truths("x", 100), truths("y", 101)
    inner = And(p, q)
    with torch.no_grad():
        outer = And(inner, q)
    assert not outer.value.requires_grad


def test_long_chains_and_reused_parts_stay_cheap():
    ones = ltn.LTNObject(torch.ones(deferred.MIN_DEFERRED_SIZE), ["x"])
    chain = doubled = ones
    for _ in range(1100):
        chain = And(chain, ones)
    for _ in range(60):
        doubled = And(doubled, doubled)
    assert chain.value.all() and doubled.value.all()


def test_second_derivatives(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_SIZE", 4000)
    p, q = truths("x", 100), truths("y", 101)
    variables = [ltn.Variable("x", p.value), ltn.Variable("y", q.value)]

    def curvature(truth):
        (slope,) = torch.autograd.grad(truth, p.value, create_graph=True)
        return torch.autograd.grad(1e4 * slope.square().sum(), [p.value, q.value])

    direct = 1 - (1 - torch.outer(p.value, q.value)).square().mean().sqrt()
    torch.testing.assert_close(curvature(Forall(variables, And(p, q)).value), curvature(direct))

"""A result that waits to be computed must behave as if it had not."""

import pytest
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


def test_later_changes_to_an_operator_or_to_a_predicates_table_do_not_reach_it():
    table, operator = torch.full((deferred.MIN_DEFERRED_SIZE,), 0.5), ops.AndProd(stable=False)
    atom = ltn.Predicate(func=lambda rows: rows)(ltn.Variable("x", table))
    both = ltn.Connective(operator)(atom, atom)
    operator.stable = True
    table.zero_()
    assert (both.value == 0.25).all()


@pytest.mark.parametrize("size", [10, 10**6])
def test_a_weights_hook_gets_its_whole_gradient_once(size, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_SIZE", size)
    weight, seen = torch.tensor(0.5, requires_grad=True), []
    weight.register_hook(seen.append)
    meanings = {"p": lambda x, y: weight * x * y, "d": torch.linspace(0, 1, 9)}
    ltn.KnowledgeBase("forall X, Y in d: p(X, Y)", **meanings).satisfaction().backward()
    assert seen == [weight.grad]


@pytest.mark.parametrize("count", [5, 10_000])
@pytest.mark.parametrize("start", [1.0, 2.0, 4.0])
def test_an_exponent_can_be_learned(count, start):
    p, exponent = truths("x", count), torch.tensor(start, requires_grad=True)
    found = Forall(ltn.Variable("x", p.value), p, p=exponent).value
    expected = 1 - (1 - p.value).pow(exponent).mean().pow(1 / exponent)
    torch.testing.assert_close(*(torch.autograd.grad(t, exponent) for t in (found, expected)))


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

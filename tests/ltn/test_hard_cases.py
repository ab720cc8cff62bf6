import warnings

import pytest
import torch

from rulesight import ltn
from rulesight.ltn import fuzzy_ops as ops

AGGREGATORS = [
    ops.AggregMin(),
    ops.AggregMax(),
    ops.AggregMean(),
    ops.AggregPMean(),
    ops.AggregPMean(p=6, stable=False),
    ops.AggregPMeanError(),
    ops.AggregPMeanError(stable=False),
]
And = ltn.Connective(ops.AndProd())
Forall = ltn.Quantifier(ops.AggregPMeanError(), "f")
P = ltn.Predicate(func=lambda *rows: torch.cat(rows, 1).sum(1).sigmoid())


def variable(name, count, **options):
    generator = torch.Generator().manual_seed(ord(name[0]))
    return ltn.Variable(name, torch.randn(count, 2, generator=generator, **options))


@pytest.mark.parametrize("operator", AGGREGATORS, ids=repr)
@pytest.mark.parametrize(("kind", "expected"), [("f", 1), ("e", 0)])
@pytest.mark.parametrize("count", [0, 3, 3000])
def test_quantifying_over_nothing(operator, kind, expected, count):
    x, y = variable("x", count, requires_grad=True), variable("y", 4, requires_grad=True)
    guard = {"cond_vars": x, "cond_fn": lambda x: x.value[:, 0] > 99} if count else {}
    for variables in (x, [x, y]):
        result = ltn.Quantifier(operator, kind)(variables, And(P(x), P(x, y)), **guard)
        assert (result.value == expected).all()
        assert not torch.autograd.grad(result.value.sum(), y.value)[0].any()


@pytest.mark.parametrize("operator", AGGREGATORS, ids=repr)
def test_a_guard_that_is_empty_for_some(operator):
    x = ltn.Variable("x", torch.tensor([0.0, 1.0, 2.0], requires_grad=True))
    y = ltn.Variable("y", torch.tensor([0.0, 1.0, 2.0]))
    result = ltn.Quantifier(operator, "e")(y, P(x, y), [x, y], lambda x, y: y.value < x.value)
    assert result.value[0] == 0 and (result.value[1:] > 0.5).all()
    assert torch.autograd.grad(result.value.sum(), x.value)[0].isfinite().all()


@pytest.mark.parametrize("operator", AGGREGATORS, ids=repr)
def test_a_real_nan_is_not_hidden(operator):
    values, x = torch.tensor([0.5, torch.nan]), variable("x", 2)
    assert operator(values, mask=torch.tensor([True, True])).isnan()
    with pytest.raises(ValueError, match="nan"):
        ltn.Quantifier(operator, "f")(
            x, ltn.LTNObject(values, ["x"]), x, lambda x: x.value[:, 0] < 9
        )
    with pytest.raises(ValueError, match="nan"):
        ltn.Predicate(func=lambda rows: values)(x)


@pytest.mark.parametrize("count", [3, 200])
def test_operands_are_unchanged(count):
    x, y = variable("x", count), variable("y", count + 1)
    p, q = P(x), P(y, x)
    before = repr((p, q, x, y))
    Forall(x, And(p, q), cond_vars=[x, y], cond_fn=lambda x, y: x.value[:, 0] < y.value[:, 0])
    Forall(x, p, cond_vars=[y], cond_fn=lambda y: y.value[:, 0] < 0)
    assert repr((p, q, x, y)) == before


@pytest.mark.parametrize(
    "failure",
    [
        lambda x, y: ltn.Predicate(func=lambda a, b: 1 / 0)(x, y),
        lambda x, y: ltn.Function(func=lambda a: 1 / 0)(x),
        lambda x, y: And(P(x, y), ltn.Constant(torch.tensor(7.0))),
        lambda x, y: "not a formula",
    ],
)
def test_an_error_ends_a_diagonal(failure):
    x, y = variable("x", 3), variable("y", 3)
    with pytest.raises((ZeroDivisionError, ValueError, TypeError)):
        Forall(ltn.diag(x, y), failure(x, y))
    assert P(x, y).free_vars == ["x", "y"]


def test_a_block_pairs_every_formula_in_it_and_ends_on_an_error():
    x, y = variable("x", 3), variable("y", 3)
    paired = Forall(ltn.diag(x, y), P(x, y)).value
    with pytest.raises(ZeroDivisionError), ltn.diag(x, y) as both:
        assert Forall([x, y], P(x, y)).value == Forall(both, P(x, y)).value == paired
        earlier = P(x, y)
        assert Forall(ltn.diag(y, x), earlier).value == paired
        with pytest.raises(TypeError):
            Forall([x, y], "not a formula")
        assert Forall([x, y], P(x, y)).value == paired
        Forall([x, y], 1 / 0)
    assert P(x, y).free_vars == ["x", "y"]


def test_blocks_nest():
    x, y, z = (variable(name, 3) for name in "xyz")
    with ltn.diag(x, y):
        with ltn.diag(y, z):
            Forall([x, y, z], P(x, y, z))
            assert P(x, y, z).shape() == (3,)
        assert P(x, y, z).free_vars == ["diag_x_y", "z"]
    assert P(x, y, z).free_vars == ["x", "y", "z"]


@pytest.mark.filterwarnings("error")
def test_a_bare_diagonal_lasts_until_it_is_quantified():
    x, y = variable("x", 3), variable("y", 3)
    ltn.diag(x, y)
    assert Forall([x, y], P(x, y)).value == Forall(ltn.diag(x, y), P(x, y)).value
    assert P(x, y).free_vars == ["x", "y"]


def test_a_diagonal_in_use_draws_no_warning():
    x, y, z = variable("x", 3), variable("y", 3), variable("z", 2)
    with warnings.catch_warnings(action="error"):
        first = Forall(ltn.diag(x, y) + [z], P(x, y, z))  # noqa: RUF005
        second = Forall([z] + ltn.diag(x, y), P(x, y, z))  # noqa: RUF005
        third = Forall([*ltn.diag(x, y), z], P(x, y, z))
    assert first.value == second.value == third.value != Forall([x, y, z], P(x, y, z)).value


@pytest.mark.parametrize("count", [2, 10_000])
def test_keywords_reach_the_operator(count):
    false = ltn.LTNObject(torch.zeros(count), ["x"])
    assert And(false, false).value.all()
    assert not And(false, false, stable=False).value.any()


def test_sat_agg_names_the_free_variable():
    with pytest.raises(ValueError, match=r"Formula 2 .* 'stray'"):
        ops.SatAgg()(torch.tensor(1.0), P(variable("stray", 2)))


@pytest.mark.parametrize("labels", [torch.eye(3), torch.arange(3), torch.arange(3.0)])
def test_logits_as_a_predicate(labels):
    model, x, label = torch.nn.Linear(2, 3), variable("x", 5), ltn.Variable("label", labels)
    logits = model(x.value)
    predicate = ltn.Predicate.from_logits(model)
    assert predicate.model is model
    torch.testing.assert_close(predicate(x, label).value, logits.softmax(1))
    torch.testing.assert_close(predicate(x, ltn.Constant(labels[1])).value, logits.softmax(1)[:, 1])
    several = ltn.Predicate.from_logits(model, "sigmoid")
    torch.testing.assert_close(several(x, label).value, logits.sigmoid())
    with pytest.raises(ValueError, match="from 0 to 2"):
        predicate(x, ltn.Constant(torch.tensor(3)))


@pytest.mark.parametrize("count", [3, 400])
def test_tensors_stay_on_their_device(count):
    x, y = (ltn.Variable(name, torch.empty(count, 2, device="meta")) for name in "xy")
    c = ltn.Constant(torch.empty(2, device="meta"), trainable=True)
    result = ops.SatAgg()(Forall([x, y], And(P(x, c), P(y))))
    assert {x.value.device.type, c.value.device.type, result.device.type} == {"meta"}

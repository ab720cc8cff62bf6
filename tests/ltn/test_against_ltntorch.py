"""The same programs run on LTNtorch and on ours."""

import inspect
import random
from types import SimpleNamespace

import pytest
import torch
from torch import tensor

from rulesight import ltn as ours
from rulesight.ltn import deferred, pieces, recording

theirs = pytest.importorskip("ltn")

SIZES = {"x": 3, "y": 4, "z": 2, "u": 3}
STABLE = ["AndProd", "OrProbSum", "ImpliesReichenbach", "ImpliesGoguen"]
PLAIN = ["AndMin", "AndLuk", "OrMax", "OrLuk", "ImpliesKleeneDienes", "ImpliesGodel", "ImpliesLuk"]


class RandomProgram:
    """Builds one formula from a seed, with whichever library it is given."""

    def __init__(self, ltn, seed):
        self.ltn, self.ops, self.random = ltn, ltn.fuzzy_ops, random.Random(seed)
        self.generator = torch.Generator().manual_seed(seed)
        self.leaves = []
        self.variables = {name: ltn.Variable(name, self.leaf(n, 2)) for name, n in SIZES.items()}
        self.constant = ltn.Constant(self.leaf(2), trainable=True)

    def leaf(self, *shape):
        self.leaves.append(torch.randn(*shape, generator=self.generator).requires_grad_())
        return self.leaves[-1]

    def term(self):
        term = self.random.choice([*self.variables.values(), self.constant])
        if self.random.random() < 0.2:
            weights = self.leaf(4, 2)
            function = self.ltn.Function(func=lambda a, b: torch.cat([a, b], 1).tanh() @ weights)
            return function(term, self.term())
        return term

    def atom(self):
        terms = [self.term() for _ in range(self.random.randint(1, 3))]
        weights = self.leaf(2 * len(terms))
        model = lambda *rows: 0.05 + 0.9 * (torch.cat(rows, 1) @ weights).sigmoid()  # noqa: E731
        return self.ltn.Predicate(func=model)(*terms)

    def binary(self):
        name = self.random.choice([*STABLE, *STABLE, *PLAIN, "Equiv"])
        if name == "Equiv":
            return self.ops.Equiv(self.ops.AndProd(), self.ops.ImpliesReichenbach())
        options = {"stable": self.random.random() < 0.7} if name in STABLE[:3] else {}
        return getattr(self.ops, name)(**options)

    def quantified(self, body, names):
        operator, kind = self.random.choice(
            [
                (self.ops.AggregPMeanError(), "f"),
                (self.ops.AggregPMean(p=3), "e"),
                (self.ops.AggregMean(), "f"),
                (self.ops.AggregMin(), "f"),
            ]
        )
        options = {"p": 4} if hasattr(operator, "p") and self.random.random() < 0.3 else {}
        if self.random.random() < 0.4:
            other = self.random.choice([n for n in [*body.free_vars, "z"] if n in SIZES])
            guarded = [self.variables[names[0]], self.variables[other]]
            self.random.shuffle(guarded)
            # The first individual always passes: over an empty guard LTNtorch's gradient is NaN.
            first = self.variables[names[0]].value[0, 0]
            options["cond_vars"] = guarded
            options["cond_fn"] = lambda a, b: (
                (a.value[:, 0] > b.value[:, 1])
                | (a.value[:, 0] == first)
                | (b.value[:, 0] == first)
            )
        variables = [self.variables[name] for name in names]
        return self.ltn.Quantifier(operator, kind)(variables, body, **options)

    def formula(self, depth):
        kind = self.random.choice(["binary"] * 3 + ["not", "quantified", "diagonal"])
        if depth == 0:
            return self.atom()
        if kind == "not":
            return self.ltn.Connective(self.ops.NotStandard())(self.formula(depth - 1))
        if kind == "binary":
            connective = self.ltn.Connective(self.binary())
            return connective(self.formula(depth - 1), self.formula(depth - 1))
        if kind == "diagonal":
            x, u = self.variables["x"], self.variables["u"]
            pair = self.ltn.Predicate(func=lambda a, b: (a * b).sum(1).sigmoid())
            return self.ltn.Quantifier(self.ops.AggregPMeanError(), "f")(
                self.ltn.diag(x, u), self.ltn.Connective(self.binary())(pair(x, u), self.atom())
            )
        body = self.formula(depth - 1)
        if not body.free_vars:
            return body
        count = self.random.randint(1, len(body.free_vars))
        return self.quantified(body, self.random.sample(body.free_vars, count))

    def run(self):
        opened = self.formula(3)
        closed, free_vars = opened, list(opened.free_vars)
        while closed.free_vars:
            closed = self.quantified(closed, list(closed.free_vars))
        total = self.ops.SatAgg()(closed, tensor(0.5))
        gradients = torch.autograd.grad(total, self.leaves, materialize_grads=True)
        return free_vars, total, gradients, self.value_of(opened, free_vars)

    def value_of(self, formula, free_vars):
        """Aligned by name, since LTNtorch reorders the axes of a formula that it guards."""
        sizes = dict(zip(formula.free_vars, formula.shape(), strict=True))
        value = formula.value
        for name in sizes.keys() - set(free_vars):
            value = value.narrow(formula.free_vars.index(name), 0, 1)
        order = [formula.free_vars.index(name) for name in [*free_vars, *sizes]]
        return value.permute(tuple(dict.fromkeys(order))).flatten()


@pytest.mark.parametrize("in_pieces", [False, True])
def test_random_formulas(in_pieces, monkeypatch):
    if in_pieces:
        monkeypatch.setattr(deferred, "MIN_DEFERRED_SIZE", 2)
        monkeypatch.setattr(pieces, "PIECE_SIZE", 10)
        monkeypatch.setattr(recording, "MIN_RECORDED_ROWS", 2)
    for seed in range(120):
        free_vars, *numbers = RandomProgram(ours, seed).run()
        expected_vars, *expected = RandomProgram(theirs, seed).run()
        assert free_vars == expected_vars, seed
        torch.testing.assert_close(
            numbers, expected, atol=1e-5, rtol=1e-5, check_dtype=False, msg=f"seed {seed}"
        )


@pytest.mark.parametrize("name", ["NotStandard", "NotGodel", *STABLE, *PLAIN])
def test_operators_at_the_edges(name):
    steps = tensor([0.0, 0.25, 0.5, 1.0])
    operands = torch.cartesian_prod(steps, steps).T[: 1 if name.startswith("Not") else 2]
    for options in [{}, {"stable": False}] if name in STABLE else [{}]:
        mine, other = (getattr(ltn.fuzzy_ops, name)() for ltn in (ours, theirs))
        assert (repr(mine), vars(mine)) == (repr(other), vars(other))
        torch.testing.assert_close(mine(*operands, **options), other(*operands, **options))


@pytest.mark.parametrize("name", ["AggregMin", "AggregMean", "AggregPMean", "AggregPMeanError"])
@pytest.mark.parametrize("dim", [None, 0, -1, (0, 2)])
def test_aggregators(name, dim):
    values = torch.rand(2, 3, 4, generator=torch.Generator().manual_seed(0))
    mask = torch.arange(24).reshape(2, 3, 4) % 5 != 0
    mine, other = (getattr(ltn.fuzzy_ops, name)() for ltn in (ours, theirs))
    calls = [(values, dim), (values, dim, True, mask)]
    calls += [(values, dim, False, None, 5, False)] if "P" in name else []
    for call in calls:
        torch.testing.assert_close(mine(*call), other(*call), check_dtype=False)


@pytest.mark.parametrize("module", ["core", "fuzzy_ops"])
def test_public_names_and_constructors(module):
    for name, expected in vars(getattr(theirs, module)).items():
        if getattr(expected, "__module__", None) == f"ltn.{module}":
            found = getattr(getattr(ours, module), name)
            parameters = [
                [(p.name, repr(p.default)) for p in inspect.signature(item).parameters.values()]
                for item in (found, expected)
            ]
            assert parameters[0][: len(parameters[1])] == parameters[1], name
            assert {member for member in dir(expected) if member[0] != "_"} <= set(dir(found))


def vocabulary(ltn):
    torch.manual_seed(0)
    ops = ltn.fuzzy_ops
    return SimpleNamespace(
        ltn=ltn,
        ops=ops,
        x=ltn.Variable("x", torch.rand(2, 2)),
        y=ltn.Variable("y", torch.rand(3, 2)),
        z=ltn.Variable("z", torch.rand(4, 2)),
        c=ltn.Constant(tensor([1.0, 2.0])),
        p=ltn.Predicate(func=lambda *rows: torch.cat(rows, 1).sum(1).sigmoid()),
        both=ltn.Connective(ops.AndProd()),
        forall=ltn.Quantifier(ops.AggregPMeanError(), "f"),
        positive=lambda *rows: rows[0].value[:, 0] > 0,
    )


MISTAKES = [
    lambda v: v.ltn.LTNObject(1, []),
    lambda v: v.ltn.LTNObject(tensor(1), [1]),
    lambda v: v.ltn.Constant([1.0]),
    lambda v: v.ltn.Variable("diag_a", tensor([1.0])),
    lambda v: v.ltn.Variable(1, tensor([1.0])),
    lambda v: v.ltn.Predicate(),
    lambda v: v.ltn.Predicate(torch.nn.ReLU(), lambda a: a),
    lambda v: v.ltn.Predicate(lambda a: a),
    lambda v: v.ltn.Function(func=torch.nn.ReLU()),
    lambda v: v.ltn.Predicate(func=lambda a: a.sum(1) + 3)(v.x),
    lambda v: v.ltn.Predicate(func=lambda a: a)(v.x),
    lambda v: v.p(tensor(1.0)),
    lambda v: v.p(v.x, v.ltn.Variable("x", torch.rand(5, 2))),
    lambda v: v.ltn.Connective(v.ops.AggregMin()),
    lambda v: v.ltn.Connective(v.ops.UnaryConnectiveOperator())(v.p(v.x)),
    lambda v: v.both(v.p(v.x)),
    lambda v: v.both(v.p(v.x), tensor(1.0)),
    lambda v: v.both(v.p(v.x), v.c),
    lambda v: v.both(v.x, v.x),
    lambda v: v.ltn.Quantifier(v.ops.AndMin(), "f"),
    lambda v: v.ltn.Quantifier(v.ops.AggregMin(), "x"),
    lambda v: v.forall(v.c, v.p(v.x)),
    lambda v: v.forall(v.x, tensor(1.0)),
    lambda v: v.forall(v.y, v.p(v.x)),
    lambda v: v.forall(v.x, v.p(v.x), cond_vars=[v.x]),
    lambda v: v.forall(v.x, v.p(v.x), cond_vars=[v.c], cond_fn=v.positive),
    lambda v: v.forall(v.x, v.p(v.x), cond_vars=[v.x], cond_fn=3),
    lambda v: v.forall(v.x, v.p(v.x), cond_vars=[v.x], cond_fn=lambda a: a.value[:, 0]),
    lambda v: v.ltn.diag(v.x),
    lambda v: v.ltn.diag(v.x, v.y),
    lambda v: v.ltn.diag(v.x, v.c),
    lambda v: v.ltn.undiag(v.c),
    lambda v: v.ops.SatAgg(v.ops.AndMin()),
    lambda v: v.ops.SatAgg()(v.p(v.x)),
    lambda v: v.ops.SatAgg()(0.5),
    lambda v: v.ops.SatAgg()(tensor(3.0)),
    lambda v: v.ops.AggregMean()(tensor([[0.1, 0.2]]), mask=tensor([True, False])),
]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_exception_types(mistake):
    with pytest.raises((TypeError, ValueError, RuntimeError)) as expected:
        mistake(vocabulary(theirs))
    with pytest.raises(expected.type):
        mistake(vocabulary(ours))


@pytest.mark.parametrize(
    "build",
    [
        lambda v: v.ltn.Variable("n", tensor([1, 2])),
        lambda v: v.ltn.Variable("n", tensor([1.0, 2.0]).double(), add_batch_dim=False),
        lambda v: v.ltn.Constant(tensor([1, 2]), trainable=True),
        lambda v: v.ltn.Function(func=lambda a, b: a[:, :1].double())(v.x, v.y),
        lambda v: v.ltn.Function(func=lambda a: a)(v.c),
        lambda v: v.ltn.Predicate(func=lambda a: a[:, :1] > 0.5)(v.y),
        lambda v: v.p(v.ltn.Variable("many", torch.rand(2000, 2)), v.y),
        lambda v: v.ltn.process_ltn_objects([v.x, v.c, v.y])[0][1],
        lambda v: v.forall.transpose_vars(v.p(v.x, v.y), ["y", "x"]),
        lambda v: v.forall.compute_mask(v.p(v.x, v.y), [v.y, v.z], v.positive, ["y"])[0],
    ],
)
def test_shapes_and_types(build):
    found, expected = build(vocabulary(ours)), build(vocabulary(theirs))
    assert (repr(found), found.shape()) == (repr(expected), expected.shape())
    torch.testing.assert_close(found.value, expected.value)


def test_users_own_operators():
    def run(ltn):
        class Squared(ltn.fuzzy_ops.BinaryConnectiveOperator):
            def __call__(self, x, y):
                return torch.stack([x, y], dim=1).prod(1) ** 2

        class Average(ltn.fuzzy_ops.AggregationOperator):
            def __call__(self, xs, dim=None, keepdim=False, mask=None):
                return xs.mean(dim) if mask is None else (xs * mask).sum(dim) / mask.sum(dim)

        v, average = vocabulary(ltn), ltn.Quantifier(Average(), "f")
        body = ltn.Connective(Squared())(v.p(v.x), v.p(v.y))
        return average(v.y, average(v.x, body, cond_vars=v.x, cond_fn=v.positive)).value.item()

    assert run(ours) == pytest.approx(run(theirs))

import itertools
import random
from functools import reduce

import pytest
import torch
from torch import nn

from rulesight import ltn
from rulesight.errors import RulesightError
from rulesight.logic.formulas import Connected, Negation
from rulesight.logic.syntax import Atom, Constant, Differ
from rulesight.ltn import fuzzy_ops as ops
from rulesight.ltn import pieces


def random_text(choose, depth, bound):
    def term():
        return choose.choice([*bound, *bound, "c"])

    kind = choose.choice(["and", "or", "->", "<->", "not", "quantifier", "quantifier"])
    if not depth:
        return choose.choice([f"p({term()})", f"q({term()},{term()})", f"q({term()},{term()})"])
    if bound and kind == "not":
        return f"not ({random_text(choose, depth - 1, bound)})"
    if bound and (kind != "quantifier" or len(bound) > 2):
        operands = [f"({random_text(choose, depth - 1, bound)})" for _ in range(2)]
        return f" {'and' if kind == 'quantifier' else kind} ".join(operands)
    x, y = f"X{len(bound)}", f"Y{len(bound)}"
    binders, new = choose.choice(
        [
            (f"{x} in five", [x]),
            (f"{x}, {y} in three", [x, y]),
            (f"{x} in five, {y} in three", [x, y]),
            (f"diag({x} in three, {y} in others)", [x, y]),
        ]
    )
    bound = bound + new
    guards = ["", f"where below({term()},{term()})", f"where {term()} \\= {term()}"]
    guards += [f"where below({x},{term()}) and not p({term()})"] * 2
    body = random_text(choose, depth - 1, bound)
    return f"{choose.choice(['forall', 'exists'])} {binders} {choose.choice(guards)}: {body}"


def naive(formula, meanings, values, crisp=False):
    """One binding at a time."""
    both, implies = ops.AndProd(not crisp), ops.ImpliesReichenbach(not crisp)
    if isinstance(formula, Atom | Differ):
        rows = [meanings[t.name] if isinstance(t, Constant) else values[t] for t in formula.terms]
        if isinstance(formula, Differ):
            return (rows[0] != rows[1]).any().float()
        truth = meanings[formula.predicate](*(row[None] for row in rows))[0]
        return (truth > 0.5).float() if crisp else truth
    if isinstance(formula, Negation):
        return 1 - naive(formula.body, meanings, values, crisp)
    if isinstance(formula, Connected):
        table = {"and": both, "or": ops.OrProbSum(), "->": implies, "<->": ops.Equiv(both, implies)}
        operands = [naive(operand, meanings, values, crisp) for operand in formula.operands]
        return reduce(table[formula.connective], operands)
    groups = [
        list(zip(*(meanings[formula.written_domain(b)] for b in group), strict=True))
        for group in formula.groups
    ]
    truths = []
    for choice in itertools.product(*groups):
        variables = (binder.variable for binder in formula.binders)
        inner = values | dict(zip(variables, itertools.chain(*choice), strict=True))
        if not formula.guard or naive(formula.guard, meanings, inner, crisp=True):
            truths.append(naive(formula.body, meanings, inner))
    if not truths:
        return torch.tensor(float(formula.universal))
    return (ops.AggregPMeanError() if formula.universal else ops.AggregPMean(6))(
        torch.stack(truths)
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_formulas_against_a_naive_twin(seed, monkeypatch):
    torch.manual_seed(seed)
    shapes = [(5, 2), (3, 2), (3, 2), (2,), (4,)]
    five, three, others, c, weights = leaves = [torch.randn(s, requires_grad=True) for s in shapes]

    def meanings():
        scaled = weights * 2  # a predicate's closure may hold part of a graph
        return {
            "five": five.tanh(),
            "three": three,
            "others": others,
            "c": c,
            "p": lambda a: (a @ weights[:2]).sigmoid(),
            "q": lambda a, b: (torch.cat([a, b], 1) @ scaled).sigmoid(),
            "below": lambda a, b: a[:, 0] < b[:, 1] - 0.5,
        }

    def with_gradients(truth):
        return truth, torch.autograd.grad(truth + 0 * c.sum(), leaves, materialize_grads=True)

    text = random_text(random.Random(seed), 3, [])
    base = ltn.KnowledgeBase(text, **meanings())
    expected = with_gradients(naive(base.axioms[0].formula, meanings(), {}))
    for size in (10**6, 10, 2):
        monkeypatch.setattr(pieces, "PIECE_SIZE", size)
        found = with_gradients(base.truths(**meanings())["axiom_1"])
        torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4, msg=text)


def test_satisfaction_is_sat_agg_with_weights():
    base = ltn.KnowledgeBase("one [2]: p(a). two: p(b).", p=lambda x: x, a=0.3, b=0.8)
    expected = ops.SatAgg()(*torch.tensor([0.3, 0.3, 0.8]))
    assert base.satisfaction() == pytest.approx(expected)
    assert base.satisfaction(a=0.8) == pytest.approx(0.8, abs=1e-3)
    assert str(base) == "one [2.0]: p(a).\ntwo: p(b)."


def test_other_semantics():
    godel = ltn.Semantics(conjunction=ops.AndMin(), exists=ops.AggregMax())
    text = "it: exists X in d: p(X) and p(c)"
    base = ltn.KnowledgeBase(text, semantics=godel, p=lambda x: x, d=[0.25, 0.5], c=0.75)
    assert base.truths()["it"] == 0.5


@pytest.mark.parametrize("size", [50, 10**6])
@pytest.mark.parametrize(("word", "expected"), [("forall", 1), ("exists", 0)])
@pytest.mark.parametrize("binders", ["X in none, Y in some", "X, Y in some where never(X,Y)"])
def test_quantifying_over_nothing(size, word, expected, binders, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_SIZE", size)
    some = torch.rand(10, 1, requires_grad=True)
    meanings = {"none": some[:0], "some": some, "p": torch.mul, "never": lambda x, y: x > y + 1}
    truth = ltn.KnowledgeBase(f"it: {word} {binders}: p(X,Y)", **meanings).truths()["it"]
    assert truth == expected and not torch.autograd.grad(truth, some)[0].any()


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.batches = []

    def forward(self, *rows):
        self.batches.append(len(rows[0]))
        return torch.full((len(rows[0]),), 0.5)


@pytest.mark.parametrize(
    ("quantifiers", "rows"),
    [
        ("forall X, Y in d", 600 * 600),
        ("forall X, Y in d where next(X,Y)", 599),
        ("forall X in d: exists Y in d where next(X,Y)", 600),
        ("forall diag(X in d, Y in d)", 600),
    ],
)
def test_predicates_get_only_the_rows_that_count(quantifiers, rows):
    single, pair = Counting(), Counting()
    meanings = {"p": single, "q": pair, "next": lambda x, y: x + 1 == y, "d": torch.arange(600)}
    ltn.KnowledgeBase(f"{quantifiers}: q(X,Y) -> p(X) and p(Y)", **meanings).satisfaction()
    assert sum(single.batches) <= 2 * 600
    assert sum(pair.batches) == rows and max(pair.batches) <= 2 * pieces.PIECE_SIZE


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("forall X in pints: near(X,a)", 8, "Did you mean 'points'"),
        ("forall X: near(X,a)", 8, "say what X ranges over"),
        ("forall X in one: near(X,a)", 8, "not a domain"),
        ("near(a,a) or neer(a,a)", 14, "Did you mean 'near'"),
        ("near(a,b)", 1, "no constant is bound to 'b'"),
        ("not near(a)", 5, r"does not match near\(u, v\)"),
        ("forall diag(X in points, Y in a): near(X,Y)", 13, "points has 999, a has 2"),
        ("forall W, X, Y, Z in points: near(X,Y)", 1, "over the limit"),
    ],
)
def test_mistakes_have_a_place(text, column, words):
    meanings = {"points": torch.zeros(999, 2), "a": torch.zeros(2), "one": 1}
    with pytest.raises(RulesightError, match=f"line 1, column {column}: .*{words}"):
        ltn.KnowledgeBase(text, near=lambda u, v: u[:, 0], **meanings).satisfaction()


def test_mistakes_in_the_meanings():
    base = ltn.KnowledgeBase("p(a) and\n p(b)", p=lambda x: x, a=0.5, b=1.3)
    with pytest.raises(ValueError, match=r"line 2, column 2: while computing p\(b\)"):
        base.satisfaction()
    with pytest.raises(RulesightError, match="'aa' replaces nothing"):
        base.satisfaction(aa=0.1)
    with pytest.raises(RulesightError, match="not a str"):
        base.satisfaction(a="text")
    with pytest.raises(RulesightError, match="nothing to learn"):
        base.fit(1)

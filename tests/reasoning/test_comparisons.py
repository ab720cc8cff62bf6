"""Comparisons of quantities and of counts: gradients, crowded scenes and mistakes."""

import pytest
import torch

from rulesight import Reasoner, RuleLearner, RulesightError
from rulesight.logic.clauses import parse_clauses
from tests.reasoning.vectors import at, random_vectors

NEAREST = r"nearest(A,B) :- \+ (distance(A,C) < distance(A,B))."


@pytest.mark.parametrize(
    "body",
    [
        "color(A,red), x(A) < x(B), distance(A,B) > 0.2",
        r"color(A,red), \+ (segment_distance(A,B,C) < 0.05)",
        "number_of(O, color(O,red)) > number_of(O, shape(O,square))",
        "even(number_of(O, (in(O,X), color(O,red))))",
        "exactly(2, C, color(_,C))",
        "number_of_groups(A, B, same_color_pair(A,B)) =:= 2",
    ],
)
def test_gradients_match_finite_differences(body, monkeypatch):
    monkeypatch.setattr("rulesight.valuation.numbers.SOFTNESS", 0.05)
    reasoner = Reasoner(f"kp(X) :- {body}.").double()
    vectors = random_vectors(2, 4).double().requires_grad_()
    assert torch.autograd.grad(reasoner(vectors).sum(), vectors)[0].any()
    assert torch.autograd.gradcheck(reasoner, vectors, atol=1e-4, fast_mode=True)


def test_the_backward_pass_keeps_little_of_a_count_of_groups():
    kept = []
    reasoner = Reasoner("kp(X) :- number_of_groups(A, B, closeby(A,B)) >= 3.")
    with torch.autograd.graph.saved_tensors_hooks(lambda one: kept.append(one.numel()), id):
        reasoner(random_vectors(1, 100))
    assert 100**2 < sum(kept) < 40 * 100**2


@pytest.mark.parametrize(
    "rules",
    [
        "kp(X) :- number_of_groups(A, B, closeby(A,B)) =:= 2.",
        "kp(X) :- number_of(O, x(O) < 0.5) =:= number_of(O, x(O) > 0.5).",
        "kp(X) :- nearest(A,B), x(A) < 0.1, "
        rf"\+ (nearest(C,D), distance(C,D) < distance(A,B)). {NEAREST}",
        "kp(X) :- in(A,X), x(B) > 0.5, number_of(C, left_of(C,A)) =:= number_of(C, left_of(B,C)).",
    ],
)
def test_a_scene_of_a_hundred_objects(rules):
    """Two rows of 50 whose gaps widen to the right, against one heap in the lower left."""
    xs = [0.02 + 0.6 * (i >= 50) + i % 50 / 300 + i * i / 10**5 for i in range(100)]
    rows = at(*((x, 0.2) for x in xs))
    heap = at(*((0.3 + x / 10, 0.9) for x in xs))
    assert RuleLearner.from_rules(rules).predict(torch.cat([rows, heap])).tolist() == [True, False]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x(A)", r"is a number. Compare it, as in x\(A\) < 0.5"),
        ("distanse(A,B) < 1", "not a number to compare. Did you mean 'distance'"),
        ("closeby(A,B) < 1", "not a number to compare"),
        ("x(A,B) < 1", "takes 1 arguments"),
        ("x(red) < 1", "Use a variable"),
        ("color(A,C), x(C) < 1", "used as type"),
        ("x(A) < B", "Numbers are compared as in"),
        ("x(A) < .5", "Numbers are compared as in"),
        ("0.2 < x(A) < 0.5", "Numbers are compared as in"),
        ("x(A) + x(B) < 1", "no arithmetic"),
        ("1 < 2", "compare a quantity with"),
        ("x(A) < 1e999", "too large"),
        ("x(A) < number_of(O, in(O,X))", "compare a quantity with"),
        ("number_of(O, in(O,X))", "Numbers are compared as in"),
        ("number_of(A, in(A,X)) > 1", "occurs only in the count's goal"),
        ("number_of_groups(O, C, color(O,C)) > 1", "must be an object"),
        ("number_of_groups(O, O, closeby(O,O)) > 1", "must be an object"),
        ("even(number_of(O, (in(O,X), kp(X))))", "cannot pass through"),
    ],
)
def test_a_mistake_is_named_with_its_line(body, message):
    with pytest.raises(RulesightError, match=f"line 2, column .*{message}"):
        Reasoner(f"kp(X) :- in(A,X),\n {body}.")


@pytest.mark.parametrize(
    "text",
    [
        "p(X) :- even(X), odd(X,2), number_of(A,3), number_of(A,red), number_of(A,'a (b'), x(A).",
        "p(X) :- number_of_groups(A,B,C), number_of(A,'not'), threshold(A,2), 2 \\= N, even('(').",
        "p(X) :- number_of(O, (\\+ q(O))) >= 2, even('it\\'s'(O)), x(O) < -1.0e-7.",
    ],
)
def test_predicates_may_have_the_names_of_the_new_words(text):
    assert [*map(str, parse_clauses(text))] == [text]


@pytest.mark.parametrize("goal", ["not q(O)", "0.5 > x(O)", "-1 < x(O)", r"O \= A", "'a b'(O)"])
def test_any_goal_can_be_counted_without_brackets(goal):
    bare, bracketed = (f"p :- number_of(O, {one}) > 1." for one in (goal, f"({goal})"))
    assert parse_clauses(bare) == parse_clauses(bracketed)

"""The user's own valuation functions."""

import pytest
import torch
from torch import nn

from rulesight import Grounding, LogisticRegression, Reasoner, RulesightError, neural_predicate
from rulesight.logic.language_files import LanguageFiles
from rulesight.valuation.custom import load_plugin
from tests.reasoning.vectors import RED_TRIANGLE, at, random_vectors

NEAR = "kp(X) :- near(A,B)."


@neural_predicate("color")
class Paint(nn.Module):
    def forward(self, z, a):
        return torch.einsum("bk,bk->b", z[:, 4:7], a)


@neural_predicate("in")
class Present(nn.Module):
    def forward(self, z, x):
        return z[:, -1]


@neural_predicate("closeby")
class Nearness(nn.Module):
    def __init__(self, device):
        super().__init__()
        self.regression = LogisticRegression(input_dim=1).to(device)

    def forward(self, z_1, z_2):
        gap = (z_1[:, :2] + z_1[:, 2:4] - z_2[:, :2] - z_2[:, 2:4]) / 2
        return self.regression(gap.norm(dim=1).unsqueeze(-1)).squeeze()


def reasoner_with(function, rule=NEAR, *types):
    marked = neural_predicate("near", *types)(function)
    return Reasoner(rule, grounding=Grounding(predicates=[marked]))


def test_classes_written_for_alphailp_replace_the_built_ins():
    grounding = Grounding(predicates=[Paint, Present, Nearness])
    linear = grounding["closeby"].function.regression.linear
    linear.weight.data.fill_(-40 / 0.165)
    linear.bias.data.fill_(40)
    vectors = random_vectors(8, 4)
    truths = Reasoner(RED_TRIANGLE, grounding=grounding)(vectors)
    torch.testing.assert_close(truths, Reasoner(RED_TRIANGLE)(vectors))
    truths.sum().backward()
    assert linear.weight.grad.any() and "closeby" in grounding.learnable


def test_a_scalar_for_a_batch_of_one_is_accepted():
    reasoner = reasoner_with(lambda z: z[:, 4:5].squeeze(), "kp(X) :- near(A).")
    assert reasoner(at((0, 0))).tolist() == [1]


def test_each_model_has_its_own_registry():
    first, second = Grounding(predicates=[Nearness]), Grounding(predicates=[Nearness])
    assert first["closeby"].function is not second["closeby"].function
    assert Grounding()["closeby"].threshold == pytest.approx(0.165)


def test_arguments_are_flat_and_hold_no_padding():
    seen = []

    def near(a, z, image, columns):
        seen.append((a, z, image))
        return (z[:, columns["color"]] * a).sum(1)

    vectors = torch.cat([at((0.1, 0.1), (0.2, 0.2)), torch.zeros(1, 3, 11)], 1)
    reasoner = reasoner_with(near, "kp(X) :- near(red,O,X).", "color", "object", "image")
    assert reasoner(vectors).item() == 1
    ((a, z, image),) = seen
    assert (a.shape, z.shape, image) == ((6, 3), (6, 11), None) and z[:, -1].all()


def test_types_may_come_from_the_declarations():
    marked = neural_predicate("near")(lambda z, a: a[:, 1] * z[:, 0])
    files = LanguageFiles({"neural_preds.txt": "near:2:object,side", "consts.txt": "side:l,r"})
    block = Grounding(lang=files, predicates=[marked])(at((0.51, 0.5))).block("near")
    assert block.flatten().tolist() == pytest.approx([0, 0.5])


def test_an_object_is_paired_with_itself_only_where_a_rule_asks():
    def near(z1, z2):
        return (-((z1[:, :2] - z2[:, :2]) ** 2).sum(1).sqrt()).exp()

    vectors = random_vectors(2, 3).requires_grad_()
    reasoner_with(near)(vectors).sum().backward()
    assert vectors.grad.isfinite().all()
    assert reasoner_with(near, "kp(X) :- near(A,A).")(vectors).tolist() == [1, 1]


@pytest.mark.parametrize("rule", [NEAR, "kp(X) :- near(A,B,C)."])
@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda z: z[:, :1], r"returned shape \(6, 1\)"),
        (lambda z: z[:, 0].mean(), r"returned shape \(\)"),
        (lambda z: 0.5, "returned <class 'float'>"),
        (lambda z: z[:, 0] * torch.nan, "returned nan"),
        (lambda z: z[:, 0] * 0 + 1.3, "returned 1.3"),
        (lambda z: z[:, 0] * 0 - 0.2, "returned -0.2"),
        (lambda z: z[:, 20], "raised IndexError"),
    ],
)
def test_a_faulty_function_is_named(rule, result, message):
    reasoner = reasoner_with(lambda *z: result(z[0]), rule, *["object"] * (rule.count(",") + 1))
    with pytest.raises(RulesightError, match=f"'near' {message}"):
        reasoner(random_vectors(1, 3))


@pytest.mark.parametrize(
    ("types", "message"),
    [
        (("object", "object", "object"), "must take 3 arguments"),
        (("object", "colour"), "unknown type 'colour'. Did you mean 'color'"),
        (("color", "color"), "needs an argument of type 'object'"),
    ],
)
def test_wrong_types_are_named_before_any_call(types, message):
    with pytest.raises(RulesightError, match=message):
        reasoner_with(lambda z1, z2: z1[:, 0], NEAR, *types)


def test_unmarked_and_repeated_functions_are_refused():
    with pytest.raises(RulesightError, match="is not marked"):
        Grounding(predicates=[len])
    with pytest.raises(RulesightError, match="Two valuation functions"):
        Grounding(predicates=[Paint, Paint])


def test_a_plugin_gives_what_it_marks(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(
        "import rulesight\n@rulesight.neural_predicate('wide')\ndef wide(z): return z[:, 2]\n"
        "alias = wide\n"
    )
    assert [function.__name__ for function in load_plugin(path)] == ["wide"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "marks nothing"),
        ("\n1 / 0", "line 2: .*ZeroDivisionError"),
        ("\n\ndef (", "line 3: .*SyntaxError"),
        ("raise SystemExit(0)", "line 1: .*SystemExit"),
    ],
)
def test_a_faulty_plugin_is_named(tmp_path, text, message):
    (tmp_path / "bad.py").write_text(text)
    with pytest.raises(RulesightError, match=message):
        load_plugin(tmp_path / "bad.py")

import pytest
import torch
from torch import nn

from rulesight import ltn
from rulesight.errors import RulesightWarning

SMOOTH = "forall X, Y in points: near(X, Y) -> (p(X) <-> p(Y))."


class OwnSoftmax(nn.Linear):
    def forward(self, point, label):
        return super().forward(point).softmax(1).gather(1, label.reshape(-1, 1))


def fit(text, steps=60):
    torch.manual_seed(0)
    points = torch.cat([torch.randn(5, 2) + 3, torch.randn(5, 2) - 3])
    return ltn.KnowledgeBase(
        text,
        p=nn.Sequential(nn.Linear(2, 1), nn.Sigmoid()),
        member=ltn.Predicate.from_logits(nn.Linear(2, 2)),
        own=OwnSoftmax(2, 2),
        near=lambda u, v: torch.exp(-(u - v).norm(dim=1)),
        points=points,
        labels=torch.arange(10) // 5,
        a=points[0],
        b=points[-1],
    ).fit(steps, rate=0.3)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"p(a). p(b). {SMOOTH}", "'p' that is true of everything.*where it is false"),
        ("forall X in points: p(X) -> near(X, a)", "'p' that is false of everything"),
        ("member(a, 0) and member(b, 0)", "'member' that ignores its first argument"),
        ("p(a). not p(b). forall X in points: own(X, 1).", "'own' that ignores"),
    ],
)
def test_axioms_that_a_constant_satisfies_are_named(text, reason):
    with pytest.warns(RulesightWarning, match=reason) as caught:
        fit(text)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("steps", [1, 60])
@pytest.mark.parametrize(
    "text",
    [
        f"p(a). not p(b). near(a, a). {SMOOTH}",
        "forall diag(X in points, L in labels): member(X, L)",
        "forall diag(X in points, L in labels): own(X, L)",
    ],
)
def test_axioms_that_need_the_input_draw_no_warning(text, steps):
    assert len(fit(text, steps).history) == steps

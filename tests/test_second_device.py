"""Whatever computes must do so on the device that it is given. CI has no GPU, so one is faked."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

from benchmarks.digit_figures import ARROWS, draw_figures
from rulesight import RuleLearner, ltn, neural_predicate
from tests.second_device import NAME, DeviceFault, SecondDevice
from tests.support import RED_TRIANGLE, scenes_of

ROOT = Path(__file__).parents[1]


@pytest.fixture
def device(monkeypatch):
    submit = ThreadPoolExecutor.submit

    def with_device(function, *arguments, **options):
        with SecondDevice():  # a mode holds for one thread only
            return function(*arguments, **options)

    monkeypatch.setattr(
        ThreadPoolExecutor, "submit", lambda pool, *a, **k: submit(pool, with_device, *a, **k)
    )
    with SecondDevice() as mode:
        yield NAME
    assert mode.calls, "nothing ran on the device"


@pytest.mark.parametrize(
    "misuse",
    [
        lambda there: there + torch.ones(2),
        lambda there: torch.ones(2)[there.long()],
        lambda there: there[:1].numpy(),
        lambda there: np.asarray(there * 2),
        lambda there: there.double(),
        lambda there: torch.zeros(2, dtype=torch.float64, device=there.device),
    ],
)
def test_the_fake_is_strict(device, misuse):
    there = torch.ones(2, device=device)
    assert (there * torch.tensor(2)).cpu().numpy().tolist() == [2, 2]
    with pytest.raises(DeviceFault):
        misuse(there)


def parcels():
    rng, scenes = random.Random(0), []
    for _ in range(60):
        objects = [
            {"mass": rng.uniform(0, 50), "legs": rng.randint(1, 3), "sealed": rng.random() < 0.5}
            for _ in range(3)
        ]
        scenes.append(
            {
                "objects": objects,
                "relationships": {"on": [[1], [2], []]},
                "weather": rng.choice(["rain", "sun"]),
                "label": any(one["mass"] > 38 for one in objects),
            }
        )
    return scenes


@pytest.mark.parametrize("kind", ["figures", "parcels"])
def test_learning_and_every_use_of_the_model(device, kind, tmp_path):
    data = scenes_of("closeby", 60, 0, 20) if kind == "figures" else parcels()
    RuleLearner(device=device, max_variables=2).fit(data).save(tmp_path / "run")
    model = RuleLearner.load(tmp_path / "run", device=device)
    on_cpu = RuleLearner.load(tmp_path / "run", device="cpu")
    assert model.score(data) > 0.9
    assert np.allclose(model.predict_proba(data), on_cpu.predict_proba(data))
    assert str(model.explain(data, 0)) == str(on_cpu.explain(data, 0))
    assert model.export(data=data) == on_cpu.export(data=data)
    assert model.report(data, tmp_path / "page.html").stat().st_size


def test_written_rules_with_counts_and_comparisons(device):
    rules = """kp(X) :- weather(X,rain), in(A,X), mass(A) > 20, \\+ legs(A,2), under(A,B),
                        at_least(1, O, sealed(O)), even(number_of(P, legs(P,1))).
               under(A,B) :- on(B,A).
               under(A,C) :- on(B,A), under(B,C)."""
    there, here = (RuleLearner.from_rules(rules, device=one) for one in (device, "cpu"))
    assert {*there.predict(parcels())} == {False, True}
    assert (there.predict(parcels()) == here.predict(parcels())).all()
    assert str(there.explain(parcels(), 1)) == str(here.explain(parcels(), 1))


def test_learning_with_axioms_and_a_module_of_the_users(device):
    @neural_predicate("closeby")
    class Near(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.radius = torch.nn.Parameter(torch.tensor(0.2))

        def forward(self, a, b):
            distance = (a[:, :2] + a[:, 2:4] - b[:, :2] - b[:, 2:4]).norm(dim=1) / 2
            return torch.sigmoid(50 * (self.radius - distance))

    kb = ROOT / "data/knowledge/red-triangle.kb"
    model = RuleLearner([Near], device=device, rules=RED_TRIANGLE, kb=kb, steps=4)
    assert model.fit(scenes_of("red-triangle", 20, 0, 0)).summary.axioms


def test_detection(device, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    images = sorted(ROOT.glob("data/sample/test/true/*.png"))[:2]
    assert RuleLearner.from_rules(RED_TRIANGLE, device=device).predict(images).all()


def test_ltn(device):
    points = torch.linspace(0, 1, 12).view(6, 2).to(device)
    network = torch.nn.Linear(2, 2).to(device)
    member = ltn.Predicate.from_logits(network)
    similar = ltn.Predicate(func=lambda u, v: torch.exp(-(u - v).square().sum(1)))
    x, y = ltn.Variable("x", points), ltn.Variable("y", points)
    first = ltn.Constant(torch.tensor(0, device=device))
    implies = ltn.Connective(ltn.fuzzy_ops.ImpliesReichenbach())
    forall = ltn.Quantifier(ltn.fuzzy_ops.AggregPMeanError(p=2), quantifier="f")
    axioms = [
        forall([x, y], implies(similar(x, y), member(y, first))),
        forall(x, member(x, first), cond_vars=[x], cond_fn=lambda x: x.value[:, 0] > 0.3),
    ]
    with ltn.diag(x, y):
        axioms.append(forall([x, y], similar(x, y)))
    satisfaction = ltn.fuzzy_ops.SatAgg()(*axioms)
    satisfaction.backward()
    assert satisfaction.device.type == device and network.weight.grad.abs().sum() > 0


def test_a_network_that_sees_crops(device, tmp_path):
    @neural_predicate("red", "object", pixels=4)
    class Red(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = torch.nn.Linear(3, 1)

        def forward(self, crop):
            return self.linear(20 * (crop.mean((2, 3)) - crop.mean((1, 2, 3))[:, None])).sigmoid()[
                :, 0
            ]

    options = {"train": 20, "test": 0, "objects": 2, "colours": ["red", "blue"]}
    path = draw_figures(
        tmp_path, lambda two: "red" in [one.colour for one in two], ARROWS, **options
    )
    (tmp_path / "axioms.kb").write_text("forall X: kp(X) <-> exists A: red(A).")
    settings = {"kb": tmp_path / "axioms.kb", "steps": 40, "device": device}
    assert (
        RuleLearner([Red], rules="kp(X) :- in(A,X), red(A).", **settings).fit(path).score(path) == 1
    )

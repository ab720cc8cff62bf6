"""Networks that look at crops are trained through written rules and axioms."""

import json

import numpy as np
import pytest
import torch
from torch import nn

from benchmarks.digit_figures import ARROWS, Looks, draw_figures, none_is
from rulesight import RuleLearner, neural_predicate
from rulesight.learning import networks
from rulesight.valuation.batch import Batch

NO_UP = r"some(X) :- in(O,X), up(O). kp(X) :- \+ some(X)."
PLUGIN = """
from torch import nn
from rulesight import neural_predicate

@neural_predicate("up", "object", pixels=8)
class Up(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Flatten(), nn.Linear(192, 32), nn.BatchNorm1d(32, momentum=1e-4), nn.ReLU(),
            nn.Dropout(0.1), nn.Linear(32, 1),
        )

    def forward(self, crop):
        return self.layers(crop).sigmoid()[:, 0]
"""
exec(PLUGIN, plugin := {})
Up = plugin["Up"]


@neural_predicate("turns", "object", "quarters", pixels=8)
class Turns(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Flatten(), nn.BatchNorm1d(192), nn.Linear(192, 3))

    def forward(self, crop, value):
        return (self.layers(crop).softmax(1) * value).sum(1)


@pytest.fixture(scope="module")
def arrows(tmp_path_factory):
    return draw_figures(tmp_path_factory.mktemp("up"), none_is("up"), ARROWS, train=200, test=60)


def truths_and_kinds(learner, path, name):
    grounding = learner.reasoner.grounding
    scenes = learner.model.loader.load(path).conform(grounding.schema)
    with torch.no_grad():
        truths = grounding(Batch.of(scenes)).block(name).numpy()
    return truths, np.array(json.loads(path.with_name("kinds.json").read_text()))


def test_a_negated_rule_trains_a_network_that_every_command_uses(arrows, tmp_path, cli):
    (tmp_path / "up.py").write_text(PLUGIN)
    (tmp_path / "rules.pl").write_text(NO_UP)
    run, given = tmp_path / "run", ("--plugin", tmp_path / "up.py", "--json")
    learned = cli("learn", arrows, "-o", run, "--rules", tmp_path / "rules.pl", *given).json
    assert learned["accuracy"]["test"] >= 0.95 and learned["held_out"] >= 0.95
    assert not learned["overfitted"]
    assert cli("evaluate", run, arrows, *given).json["accuracy"] == learned["accuracy"]["test"]
    assert "an up object" in cli("show", run).out

    model = RuleLearner.load(run, [Up])
    assert len(model.summary.loss) < networks.MOST_STEPS / 2, "it stops when all is learned"
    truths, kinds = truths_and_kinds(model, arrows, "up")
    assert ((truths > 0.5) == (kinds == "up")).mean() > 0.98
    scenes = model.model.loader.load(arrows)
    alone = [model.predictions(scenes[[i]]).truths[0] for i in range(3)]
    assert np.allclose(alone, model.predictions(scenes).truths[:3], atol=1e-5)
    assert model.export(data=scenes[:20]).count("\nup(s") == (truths[:20] > 0.5).sum()

    frozen = RuleLearner([Up], rules=NO_UP, pretrained=run, frozen="up").fit(arrows)
    assert frozen.summary.loss == [] and frozen.score(arrows) == model.score(arrows)


def test_values_are_learned_from_their_sums(tmp_path):
    looks = Looks(range(3), lambda kind, *rest: ARROWS.stamp(ARROWS.kinds[kind], *rest))
    options = {"train": 90, "test": 0, "objects": 2, "balanced": False}
    path = draw_figures(tmp_path / "sums", lambda two: two[0].kind + two[1].kind, looks, **options)
    (tmp_path / "lang").mkdir()
    (tmp_path / "lang/consts.txt").write_text("quarters:0,1,2")
    rules = "".join(
        f"class_{a + b}(X) :- in(A,X), in(B,X), turns(A,{a}), turns(B,{b})."
        for a in range(3)
        for b in range(a, 3)
    )
    model = RuleLearner([Turns], rules=rules, lang=tmp_path / "lang", steps=60).fit(path)
    truths, kinds = truths_and_kinds(model, path, "turns")
    assert (truths.argmax(0) == kinds).mean() > 0.95
    assert model.model.run.record.portraits["turns"].rows[2] == "most true for 2"


def test_axioms_train_on_unlabelled_images(tmp_path):
    """No labelled figure has a red arrow, so the axiom alone says what those are."""
    kinds = ("up", "down")
    few = draw_figures(tmp_path / "few", none_is("up"), Looks(kinds, ARROWS.stamp), train=8, test=0)

    options = {"train": 0, "test": 0, "unlabelled": 30, "balanced": False, "colours": ["red"]}
    many = draw_figures(tmp_path / "many", none_is("up"), Looks(["left"], ARROWS.stamp), **options)
    shares = []
    for claim in ("exists A: up(A)", "forall A: not up(A)"):
        (tmp_path / "axioms.kb").write_text(f"(exists B: color(B,red)) -> ({claim}).")
        model = RuleLearner([Up], rules=NO_UP, kb=tmp_path / "axioms.kb", steps=80)
        truths, _ = truths_and_kinds(model.fit([few, many]), many, "up")
        shares.append((truths.max(1) > 0.5).mean())
    assert shares[0] > 0.9 and shares[1] < 0.1


def test_memorised_labels_are_reported_as_overfitting(tmp_path, capsys):
    rng = np.random.default_rng(0)
    noise = Looks([0], lambda *_: np.kron(rng.random((4, 4)), np.ones((7, 7))))
    options = {"train": 40, "val": 60, "test": 0, "objects": 1, "balanced": False}
    path = draw_figures(
        tmp_path, lambda things: round(things[0].x * 128) % 2 == 0, noise, **options
    )
    model = RuleLearner([Up], rules=NO_UP, steps=100).fit(path)
    assert model.summary.overfitted and model.summary.held_out < 0.7
    model.show()
    assert "Overfitting" in capsys.readouterr().out


def test_an_axiom_teaches_a_network_before_the_search(arrows, tmp_path):
    (tmp_path / "axioms.kb").write_text("forall X: kp(X) <-> not exists A: up(A).")
    model = RuleLearner([Up], kb=tmp_path / "axioms.kb", steps=80).fit(arrows)
    truths, kinds = truths_and_kinds(model, arrows, "up")
    assert ((truths > 0.5) == (kinds == "up")).mean() > 0.98
    assert "up(" in model.program and min(model.score(arrows), model.summary.held_out) >= 0.95

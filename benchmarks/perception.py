"""Trains a network of the user's through written rules and axioms, with no label on any object.

    python -m benchmarks.perception [--seeds 3] [CASE ...]

Each row gives the accuracy on test figures, that of the network on their objects, and the CPU
seconds of ``fit``. Boxes come from the scenes file, and test digits appear in no other figure.
"""

import argparse
import itertools
import json
import tempfile
import time
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmarks import digit_figures as figures
from benchmarks.harness import RULESIGHT, timed
from rulesight import RuleLearner, neural_predicate
from rulesight.valuation.batch import Batch


def small_network(outputs):
    """What a user might copy from a tutorial."""
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(8, 16, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(256, 100), nn.ReLU(), nn.Linear(100, outputs)),
    )


@neural_predicate("zero", "object", pixels=28)
class Zero(nn.Module):
    def __init__(self):
        super().__init__()
        self.network = small_network(1)

    def forward(self, crop):
        return self.network(crop).sigmoid()[:, 0]


@neural_predicate("digit", "object", "value", pixels=28)
class Digit(nn.Module):
    def __init__(self):
        super().__init__()
        self.network = small_network(10)

    def forward(self, crop, value):
        return (self.network(crop).softmax(1) * value).sum(1)


ADDITION = {
    "consts.txt": f"value:{','.join(map(str, range(10)))}\nsum:{','.join(map(str, range(19)))}\n",
    "preds.txt": "plus:3:value,value,sum\n",
    "bk.txt": "".join(f"plus({a},{b},{a + b}).\n" for a in range(10) for b in range(10)),
}
SUM_RULES = "total(X,S) :- in(A,X), in(B,X), digit(A,V), digit(B,W), plus(V,W,S).\n" + "".join(
    f"class_{n}(X) :- total(X,{n}).\n" for n in range(19)
)
SUM_AXIOMS = "".join(
    f"forall X: class_{n}(X) -> exists A, B, V, W: digit(A,V) and digit(B,W) and plus(V,W,{n}).\n"
    for n in range(19)
)
NO_ZERO = r"some(X) :- in(O,X), zero(O). kp(X) :- \+ some(X)."
HIGH_ZERO = "kp(X) :- in(O,X), zero(O), y(O) < 0.5."
ONE_ZERO = "exists A: zero(A).\nforall A, B: not (zero(A) and zero(B)).\n"


def high_zero(things):
    return any(one.kind == 0 and one.y < 0.5 for one in things)


def has_one_zero(things):
    return sum(one.kind == 0 for one in things) == 1


@dataclass
class Case:
    figures: dict
    network: type
    rules: str | None = None
    axioms: str | None = None
    language: dict = field(default_factory=dict)


FEW = {"rule": high_zero, "given": has_one_zero, "train": 30, "unlabelled": 2000}
FEW_WITHOUT_ZERO = figures.TASKS["no-0"] | {"train": 100, "unlabelled": 2000}
CASES = {
    "no 0, by a rule": Case(figures.TASKS["no-0"], Zero, NO_ZERO),
    "no 0, by an axiom": Case(
        figures.TASKS["no-0"], Zero, axioms="forall X: kp(X) <-> not exists A: zero(A)."
    ),
    "sums, by a rule": Case(figures.TASKS["sum"], Digit, SUM_RULES, language=ADDITION),
    "sums, by axioms": Case(figures.TASKS["sum"], Digit, axioms=SUM_AXIOMS, language=ADDITION),
    "30 labels": Case(FEW, Zero, HIGH_ZERO),
    "30 labels, and each image has one 0": Case(FEW, Zero, HIGH_ZERO, ONE_ZERO),
    "100 labels": Case(FEW_WITHOUT_ZERO, Zero, NO_ZERO),
    "100 labels, and the rule as an axiom": Case(
        FEW_WITHOUT_ZERO, Zero, NO_ZERO, "forall X: kp(X) <-> not exists A: zero(A)."
    ),
}


def measure(case, folder, seed):
    """The accuracy on figures and on objects, and the seconds."""
    path = figures.draw_figures(folder / "figures", **case.figures, seed=seed)
    (folder / "lang").mkdir()
    for name, text in case.language.items():
        (folder / "lang" / name).write_text(text)
    settings = {"lang": folder / "lang"} if case.language else {}
    if case.axioms:
        (folder / "axioms.kb").write_text(case.axioms)
        settings["kb"] = folder / "axioms.kb"
    start = time.process_time()
    learner = RuleLearner([case.network], rules=case.rules, seed=seed, **settings).fit(path)
    seconds = time.process_time() - start

    scenes = learner.model.loader.load(path)
    test = scenes.in_split("test")
    digits = np.array(json.loads(path.with_name("kinds.json").read_text()))[test]
    grounding = learner.reasoner.grounding
    with torch.no_grad():
        valuation = grounding(Batch.of(scenes[test].conform(grounding.schema)))
        if case.network is Digit:
            right = valuation.block("digit").argmax(0).numpy() == digits
        else:
            right = (valuation.block("zero").numpy() > 0.5) == (digits == 0)
    return learner.summary.accuracy["test"], right.mean(), seconds


def memory_of_many_images(folder, images=100_000):
    """Times ``evaluate`` on a scenes file that lists the same few images over and over."""
    path = figures.draw_figures(folder / "figures", **figures.TASKS["no-0"], test=0)
    RuleLearner([Zero], rules=NO_ZERO, steps=50).fit(path).save(folder / "run")
    scenes = itertools.cycle(json.loads(path.read_text())["scenes"])
    path.write_text(json.dumps({"scenes": [*itertools.islice(scenes, images)]}))
    (folder / "zero.py").write_text("from benchmarks.perception import Zero")
    return timed(*RULESIGHT, "evaluate", folder / "run", path, "--plugin", folder / "zero.py")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", default=[*CASES], metavar="CASE")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--memory", action="store_true", help="only evaluate 100,000 images")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.memory:
        with tempfile.TemporaryDirectory() as folder:
            timing = memory_of_many_images(Path(folder))
        parser.exit(message=f"{timing.seconds:.0f} s, {timing.gigabytes:.2f} GB\n")
    print("| Case | Figures | Objects | Seconds |\n| --- | --- | --- | --- |")
    for name in options.cases:
        results = []
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                results.append(measure(CASES[name], Path(folder), seed))
        scenes, objects, seconds = zip(*results, strict=True)
        cells = (", ".join(f"{one:.3f}" for one in own) for own in (scenes, objects))
        print(f"| {name} | {' | '.join(cells)} | {np.mean(seconds):.0f} |", flush=True)

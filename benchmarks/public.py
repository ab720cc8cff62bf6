"""Accuracy and time on the public Kandinsky, Zendo and trains sets."""

import json
import tempfile
from pathlib import Path

import numpy as np
from harness import RULESIGHT, import_seconds, timed

from rulesight import RuleLearner
from rulesight.data.scenes_file import read_scenes

ACCURACIES = {
    "closeby": 1.0,
    "online-pair": 1.0,
    "twopairs": 1.0,
    "threepairs": 1.0,
    "red-triangle": 0.975,
    "nine-circles": 0.95,
}
RELATIONAL = {
    "zendo1": (0.9, 0.4),
    "zendo2": (0.97, 2.4),
    "trains1": (0.97, 0.4),
    "trains3": (0.97, 0.41),
}


def learn(data, *options):
    """The whole command's timing, its result, and its seconds of search and training."""
    with tempfile.TemporaryDirectory() as run:
        timing = timed(*RULESIGHT, "learn", data, "-o", run, "--json", *options, rounds=3)
    result = json.loads(timing.output)
    return timing, result, result["seconds"]["search"] + result["seconds"]["train"]


def cross_validated(path):
    scenes = read_scenes(path)
    folds = np.random.default_rng(0).permutation(len(scenes)) % 5
    return np.mean(
        [RuleLearner().fit(scenes[folds != k]).score(scenes[folds == k]) for k in range(5)]
    )


def measure(public: Path):
    rows = [("`import torch`", f"{import_seconds():.2f} s", "")]
    for name, accuracy in ACCURACIES.items():
        folder = public / "kandinsky" / name
        timing, result, seconds = learn(folder)
        by_ltn = RuleLearner(objective="ltn").fit(folder).score(folder)
        figure = f"{result['accuracy']['test']:.3f} (ltn {by_ltn:.3f}), {seconds:.2f} s"
        rows.append((f"{name}: test accuracy, search and training", figure, f"{accuracy}, 1 s"))
        if name == "red-triangle":
            figure = (
                f"{timing.seconds:.1f} s, {timing.imports:.1f} imports, {timing.gigabytes:.2f} GB"
            )
            rows.append((f"{name}: the whole command, cold cache", figure, "2 imports, 1.2 GB"))
    for name in ("nine-circles", "threepairs"):
        accuracy = RuleLearner.load(public / "lang" / name).score(public / "kandinsky" / name)
        rows.append((f"{name}: its written rules", f"{accuracy:.3f}", f"{ACCURACIES[name]}"))
    for name in ("closeby", "online"):
        folder = public / "kandinsky" / f"{name}_pretrain"
        accuracy = RuleLearner(concept=name).fit(folder).score(folder)
        rows.append((f"{name} trained alone on {folder.name}", f"{accuracy:.3f}", ""))
    for name, (accuracy, limit) in RELATIONAL.items():
        path = public / "relational" / f"{name}.json"
        _, result, seconds = learn(path)
        clauses = [one["clause"] for one in result["program"]]
        literals = sum(clause.count("(") for clause in clauses)
        figure = (
            f"{result['accuracy']['train']:.0%} (clauses {len(clauses)}, literals {literals}); "
            f"{cross_validated(path):.3f}; {seconds:.2f} s"
        )
        work = f"{name}: fit; five-fold accuracy; search and training"
        rows.append((work, figure, f"100%; {accuracy}; {limit} s"))
    return rows

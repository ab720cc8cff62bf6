"""How often the true rule of each Kandinsky pattern is learned from 400 near-miss scenes."""

import sys
from pathlib import Path

import numpy as np

from rulesight import RuleLearner, sample_scenes
from rulesight.kandinsky.patterns import PATTERNS

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support import is_rule

SEEDS = range(1000, 1010)


def recovered(name, seed, objective, radius=None):
    thresholds = {"closeby": radius} if radius else {}
    scenes, _ = sample_scenes(name, 400, 0, 0, thresholds=thresholds, seed=seed)
    return is_rule(RuleLearner(objective=objective, seed=seed).fit(scenes), PATTERNS[name].rules)


def measure():
    rows = []
    for name in (name for name in PATTERNS if name != "nine-circles"):
        counts = [sum(recovered(name, seed, one) for seed in SEEDS) for one in ("bce", "ltn")]
        figure = f"{counts[0]} of 10; with ltn {counts[1]} of 10"
        rows.append((f"The exact rule of {name}", figure, "9 of 10"))
    for name in ("closeby", "red-triangle"):
        radii = np.linspace(0.12, 0.4, 29)
        count = sum(recovered(name, 1000 + i, "bce", radius) for i, radius in enumerate(radii))
        rows.append((f"The same for {name}, radii 0.12 to 0.4", f"{count} of 29", "9 in 10"))
    return rows

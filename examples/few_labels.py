"""Twenty labels alone, against the same labels with axioms and unlabelled figures.

python examples/few_labels.py OUT_FOLDER [--seeds N]
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rulesight import RuleLearner, sample_scenes

CONFIG = Path(__file__).parents[1] / "configs" / "few-labels.yaml"
LABELS, UNLABELLED, TEST = 20, 400, 1000


def main(out, seeds=10):
    """Returns the test accuracy of each way of learning, for each seed."""
    accuracies = {"labels alone": [], "with axioms": []}
    for seed in range(seeds):
        scenes, _ = sample_scenes("red-triangle", LABELS, 0, TEST, UNLABELLED, seed=seed)
        for name, config in zip(accuracies, (None, CONFIG), strict=True):
            accuracies[name].append(RuleLearner(config=config, seed=seed).fit(scenes).score(scenes))

    figure = Figure(figsize=(4, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([*accuracies], [*accuracies.values()], "o-", color="tab:blue", alpha=0.5)
    axes.set(ylabel="test accuracy", title=f"{LABELS} labels, one line per seed", xmargin=0.2)
    out.mkdir(parents=True, exist_ok=True)
    figure.savefig(out / "few_labels.png")
    return accuracies


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    for name, values in main(**vars(parser.parse_args())).items():
        print(f"{name}: {np.mean(values):.3f} ± {np.std(values):.3f}")

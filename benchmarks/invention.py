"""Invented concepts: `rulesight learn FOLDER` on figures of four digits, or of other looks.

    python -m benchmarks.invention [--seeds 10] [--mode MODE] [TASK ...]

A task has 2,000 training and 500 test figures, and test digits appear in no others. Only the first
seed detects the objects, so its time is that of a whole command with a cold cache.
The modes are `invented`, `no-descent` (the networks only imitate clusters), `plug-in` (a network
of the user's, with and without the rule) and `cnn` (a small network on whole images).
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from benchmarks.digit_figures import TASKS, draw_figures
from benchmarks.harness import RULESIGHT, timed
from benchmarks.perception import NO_ZERO, Zero
from rulesight import RuleLearner

C, OBJECT = r"concept_\d", r"in\(O\d?,X\), "
TWO_RED = (
    rf"at_least\(2, O, \({C}\(O\), color\(O,red\)\)\)"
    rf"|(({C}|color)\(O[12](,red)?\)(, )?){{4}}"
)
LEFT_OF, ONE_AND_NO = rf"{C}\(O1\), {C}\(O2\), left_of\(O.,O.\)", rf"{C}\(O1\), \\\+ \({C}\(O2\)\)"
RIGHT_BODIES = {
    "3-left-of-7": LEFT_OF,
    "0-and-no-4": ONE_AND_NO,
    "two-equal": rf"{C}\(O1,O2\)",
    "two-red-5s": TWO_RED,
    "A-left-of-K": LEFT_OF,
    "striped-and-no-dotted": ONE_AND_NO,
    "two-red-ups": TWO_RED,
}
WITHOUT_DESCENT = (
    "from rulesight.learning import invention; from rulesight.cli import main\n"
    "invention.train_networks = lambda *_: None; main()"
)
CNN_SECONDS = 120


def learned(task, folder, seed, command=RULESIGHT):
    arguments = ("learn", folder, "-o", folder.parent / f"run-{seed}", "--seed", seed, "--json")
    timing = timed(*command, *arguments, cache_home=folder.parent / "cache")
    result = json.loads(timing.output)
    program = " ".join(re.sub(OBJECT, "", one["clause"]) for one in result["program"])
    right = bool(re.fullmatch(rf"kp\(X\) :- ({RIGHT_BODIES[task]})\.", program))
    figures = {"right": right, "accuracy": result["accuracy"]["test"]}
    return figures | {"seconds": timing.seconds, "GB": timing.gigabytes}, program


def without_descent(task, folder, seed):
    return learned(task, folder, seed, (sys.executable, "-c", WITHOUT_DESCENT))


def plugged_in(task, folder, seed):
    found, given = (
        RuleLearner([Zero], rules=one, seed=seed).fit(folder) for one in (None, NO_ZERO)
    )
    figures = {"accuracy": found.summary.accuracy["test"], "given": given.summary.accuracy["test"]}
    return figures, " ".join(map(str, found.program))


def images_of(folder):
    paths = sorted(folder.glob("*/*.png"))
    ink = np.stack(
        [
            255
            - cv2.resize(cv2.imread(str(one)), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            for one in paths
        ]
    )
    labels = torch.tensor([one.parent.name == "true" for one in paths])
    return torch.from_numpy(ink).permute(0, 3, 1, 2) / 255, labels


def whole_image_cnn(task, folder, seed):
    """Four convolutions and a global maximum, with random shifts, for two minutes of CPU."""
    torch.manual_seed(seed)
    (images, labels), (tests, answers) = (images_of(folder / one) for one in ("train", "test"))
    layers = []
    for given, made in ((3, 16), (16, 32), (32, 64), (64, 64)):
        layers += [
            nn.Conv2d(given, made, 3, padding=1),
            nn.MaxPool2d(2),
            nn.BatchNorm2d(made),
            nn.ReLU(),
        ]
    network = nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(64, 1))
    optimiser, start = torch.optim.AdamW(network.parameters()), time.process_time()
    while (done := (time.process_time() - start) / CNN_SECONDS) < 1:
        optimiser.param_groups[0]["lr"] = 0.003 * (1 - done)
        rows, (x, y) = torch.randint(len(images), (32,)), torch.randint(9, (2,)).tolist()
        shifted = nn.functional.pad(images[rows], (x, 8 - x, y, 8 - y))
        logits = network(shifted.contiguous(memory_format=torch.channels_last))[:, 0]
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, labels[rows].float()).backward()
        optimiser.step()
    with torch.no_grad():
        verdicts = network.eval()(nn.functional.pad(tests, (4, 4, 4, 4)))[:, 0] > 0
    return {"accuracy": (verdicts == answers).float().mean().item()}, ""


MODES = {
    "invented": learned,
    "no-descent": without_descent,
    "plug-in": plugged_in,
    "cnn": whole_image_cnn,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tasks", nargs="*", metavar="TASK")
    parser.add_argument("--mode", choices=MODES, default="invented")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    for task in options.tasks or (["no-0"] if options.mode == "plug-in" else RIGHT_BODIES):
        rows = []
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "figures"
            draw_figures(folder, **TASKS[task]).unlink()  # only the images are left
            for seed in range(options.first_seed, options.first_seed + options.seeds):
                figures, program = MODES[options.mode](task, folder, seed)
                rows.append(figures)
                rounded = {key: round(one, 3) for key, one in figures.items()}
                print(task, seed, rounded, program, flush=True)
        means = (f"{key} {statistics.mean(row[key] for row in rows):.3f}" for key in rows[0])
        print(f"{task}, mean of {len(rows)}:", ", ".join(means), flush=True)

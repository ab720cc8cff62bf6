"""Calibration: test log loss with some labels flipped, against the least possible.

python benchmarks/calibration.py [--runs 3] [--scenes 400] [--verbose]

Labels are flipped in training and test data alike. The least possible loss is that of knowing the
rule and the rate of flips, on the same test labels.
"""

import argparse
import math
import random
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np
from everyday_scenes import record, scattered

from rulesight import RuleLearner, RulesightWarning

FLIPS, TEST_SCENES = (0.1, 0.25), 2000
TRUTHS = (False, True)


def count(objects, **values):
    return sum(values.items() <= one.items() for one in objects)


def close(a, b):
    centres = ((np.array(one["box"][:2]) + one["box"][2:]) / 2 for one in (a, b))
    return math.dist(*centres) < 0.3


def plain_objects(rng):
    things = scattered(rng, rng.randint(3, 6))
    return record(things, things, None)["objects"]


def doubtful_object(rng):
    """It is red with just the chance that it says."""
    red = rng.betavariate(0.3, 0.3)
    return [{"color": {"red": red, "blue": 1 - red}}]


def overconfident_object(rng):
    """It says the cube of the odds that it is red."""
    red = rng.betavariate(0.3, 0.3)
    said = red**3 / (red**3 + (1 - red) ** 3)
    return [{"color": {"red": said, "blue": 1 - said}}]


def chance_of_red(objects, power=1):
    red, blue = (objects[0]["color"][name] ** power for name in ("red", "blue"))
    return {True: red / (red + blue), False: blue / (red + blue)}


@dataclass
class Work:
    """``rule`` gives an example's class, or the chance of each."""

    rule: Callable
    classes: tuple = TRUTHS
    arity: int = 0
    draw: Callable = plain_objects
    settings: dict = field(default_factory=dict)


def red_square(objects):
    return count(objects, color="red", shape="square") > 0


WORKS = {
    "One clause": Work(red_square),
    "Two clauses": Work(lambda all_: red_square(all_) or count(all_, color="blue") >= 3),
    "A threshold": Work(
        lambda all_: any(a["color"] == "red" and close(a, b) for a, b in permutations(all_, 2))
    ),
    "Three classes": Work(lambda all_: min(count(all_, color="red"), 2), (0, 1, 2)),
    "Objects": Work(lambda all_, a: count(all_, color=a["color"]) == 1, arity=1),
    "Pairs": Work(lambda _, a, b: a["color"] == "red" and a["shape"] == b["shape"], arity=2),
    "Doubtful facts": Work(chance_of_red, draw=doubtful_object),
    "Overconfident facts": Work(lambda all_: chance_of_red(all_, 1 / 3), draw=overconfident_object),
    "Written rules": Work(
        red_square, settings={"rules": "kp(X) :- in(O,X), color(O,red), shape(O,square)."}
    ),
}


def draw(work, rng, scene_count, flips):
    """Scenes, each example's class as an index, and its true chance."""
    scenes, indexes, chances, others = [], [], [], len(work.classes) - 1
    for _ in range(scene_count):
        objects, labels = work.draw(rng), {}
        for subject in permutations(range(len(objects)), work.arity):
            truth = work.rule(objects, *(objects[i] for i in subject))
            truth = truth if isinstance(truth, dict) else {truth: 1}
            clean = np.array([truth.get(one, 0) for one in work.classes])
            flipped = clean * (1 - flips) + (1 - clean) * flips / others
            (index,) = rng.choices(range(len(flipped)), flipped)
            labels[subject] = work.classes[index]
            indexes.append(index)
            chances.append(flipped[index])
        scenes.append(labelled(objects, labels, work.arity))
    return scenes, np.array(indexes), np.array(chances)


def labelled(objects, labels, arity):
    places = range(len(objects))
    if arity == 0:
        return {"objects": objects, "label": labels[()]}
    if arity == 1:
        return {"objects": [objects[i] | {"wanted": labels[i,]} for i in places]}
    rows = [[j for j in places if labels.get((j, i))] for i in places]
    return {"objects": objects, "relationships": {"wanted": rows}}


def excess_loss(name, flips, seed, scene_count, verbose=False):
    """As a share of the least possible."""
    work, rng = WORKS[name], random.Random(f"{name} {flips} {seed}")
    target = {"target": "wanted"} if work.arity else {}
    model = RuleLearner(**target, **work.settings).fit(draw(work, rng, scene_count, flips)[0])
    scenes, indexes, best = draw(work, rng, TEST_SCENES, flips)
    loss = -np.log(model.predict_proba(scenes)[np.arange(len(indexes)), indexes]).mean()
    least = -np.log(best).mean()
    if verbose:
        print(f"{name}, {flips:.0%}: {loss:.3f} for {least:.3f}", *model.program, flush=True)
    return loss / least - 1


def measure(runs=3, scenes=400, verbose=False):
    warnings.simplefilter("ignore", RulesightWarning)
    for name in WORKS:
        for flips in FLIPS:
            excess = [excess_loss(name, flips, seed, scenes, verbose) for seed in range(runs)]
            yield (
                f"{name}, {flips:.0%} flipped: log loss over the least possible",
                f"{np.mean(excess):+.1%}, at worst {max(excess):+.1%}",
                "at most +10%",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="for each task and rate of flips")
    parser.add_argument("--scenes", type=int, default=400, help="to learn from")
    parser.add_argument("--verbose", action="store_true")
    for row in measure(**vars(parser.parse_args())):
        print(" | ".join(row), flush=True)

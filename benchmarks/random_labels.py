"""Random labels: how often a rule is presented as found where there is none.

python benchmarks/random_labels.py [--runs 5] [--scenes 10 30] [--numbers 0 50] [--verbose]
"""

import argparse
import random
from itertools import product

from everyday_scenes import record, scattered

from rulesight import RuleLearner

SCENES, NUMBERS = (10, 30, 100, 300, 1000), (0, 5, 50)


def draw(rng, count, numbers):
    """Half the scenes are positive. Each object has ``numbers`` random attributes."""
    scenes = []
    for i in range(count):
        things = scattered(rng, rng.randint(3, 6))
        scenes.append(record(things, things, None) | {"label": i % 2 == 0})
        for one in scenes[-1]["objects"]:
            one.update({f"reading{n}": round(rng.random(), 4) for n in range(numbers)})
    return scenes


def false_claims(runs=5, scenes=SCENES, numbers=NUMBERS, verbose=False):
    claims = []
    for count, width, seed in product(scenes, numbers, range(runs)):
        model = RuleLearner().fit(draw(random.Random(f"{count} {width} {seed}"), count, width))
        claims.append(len(model.program) > 0 and not getattr(model.summary, "tentative", False))
        if verbose:
            verdict = "CLAIMED" if claims[-1] else "no claim"
            print(f"{count} scenes, {width} numbers: {verdict}", *model.program, flush=True)
    return f"{sum(claims)} of {len(claims)} runs"


def measure():
    return [("Random labels: a rule presented as found", false_claims(), "at most 1 in 20")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="for each size and width")
    parser.add_argument("--scenes", type=int, nargs="+", default=SCENES)
    parser.add_argument("--numbers", type=int, nargs="+", default=NUMBERS)
    parser.add_argument("--verbose", action="store_true")
    print(false_claims(**vars(parser.parse_args())))

"""Concepts about all objects or about pairs, learned from 5 positives and 20 negatives.

python benchmarks/few_examples.py [--runs 3] [--only SUBSTRING] [--verbose]
"""

import argparse
import random
import statistics
from itertools import combinations

from everyday import balanced_accuracy
from everyday_scenes import COLORS, SHAPES, Thing, is_free, record

from rulesight import RuleLearner

SIZES = (0.06, 0.11, 0.18)
VALUES = {"color": COLORS, "shape": SHAPES, "size": SIZES}


def alike(things, *names):
    return all(len({getattr(thing, name) for thing in things}) == 1 for name in names)


def concepts():
    """Pairs of a name and a function of a scene."""
    for a in VALUES:
        yield f"all share {a}", lambda s, a=a: alike(s, a)
        yield f"a pair shares {a}", lambda s, a=a: any(alike(p, a) for p in combinations(s, 2))
        yield f"no pair shares {a}", lambda s, a=a: not any(alike(p, a) for p in combinations(s, 2))
    for a, b in combinations(VALUES, 2):
        yield f"all share {a} and {b}", lambda s, a=a, b=b: alike(s, a, b)
        yield f"all share {a} or all share {b}", lambda s, a=a, b=b: alike(s, a) or alike(s, b)
        yield f"all share {a} but not {b}", lambda s, a=a, b=b: alike(s, a) and not alike(s, b)
        yield (
            f"a pair shares {a} and {b}",
            lambda s, a=a, b=b: any(alike(p, a, b) for p in combinations(s, 2)),
        )
        yield (
            f"a pair shares {a} but not {b}",
            lambda s, a=a, b=b: any(alike(p, a) and not alike(p, b) for p in combinations(s, 2)),
        )
        yield (
            f"every pair shares {a} or {b}",
            lambda s, a=a, b=b: all(alike(p, a) or alike(p, b) for p in combinations(s, 2)),
        )


def scene(rng):
    """Two to four things. Each attribute is uniform in a quarter of the scenes."""
    count, places = rng.randint(2, 4), []
    colors, shapes, sizes = (
        [rng.choice(values)] * count if rng.random() < 0.25 else rng.choices(values, k=count)
        for values in VALUES.values()
    )
    while len(places) < count:
        place = (rng.random(), rng.random(), sizes[len(places)])
        if is_free(place, places):
            places.append(place)
    looks = zip(places, colors, shapes, strict=True)
    return [Thing(*place, color, shape) for place, color, shape in looks]


def draw(rng, holds, positives, negatives):
    scenes, wanted = [], {True: positives, False: negatives}
    while any(wanted.values()):
        things = scene(rng)
        label = holds(things)
        if wanted[label]:
            wanted[label] -= 1
            scenes.append(record(things, things, None) | {"label": label})
    return scenes


def mean_accuracy(runs=3, only="", verbose=False):
    scores = []
    for name, holds in concepts():
        for seed in range(runs if only in name else 0):
            rng = random.Random(f"{name} {seed}")
            model, fresh = RuleLearner().fit(draw(rng, holds, 5, 20)), draw(rng, holds, 100, 100)
            scores.append(balanced_accuracy([one["label"] for one in fresh], model.predict(fresh)))
            if verbose:
                print(f"{scores[-1]:.3f} {name}:", *model.program, flush=True)
    return f"{statistics.mean(scores):.3f} balanced accuracy, over {len(scores)} runs"


def measure():
    return [("5 positives and 20 negatives", mean_accuracy(), "0.96")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="for each concept")
    parser.add_argument("--only", default="", help="part of a concept's name")
    parser.add_argument("--verbose", action="store_true")
    print(mean_accuracy(**vars(parser.parse_args())))

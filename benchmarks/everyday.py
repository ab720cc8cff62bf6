"""Everyday rules: learn each from labelled scenes, and test on fresh ones and on larger ones.

    python benchmarks/everyday.py [--only SUBSTRING] [--flipped 0.1] [--held-out] [--verbose]

A rule is recovered if its program has at most five clauses and scores 0.95 on both tests.
"""

import argparse
import json
import random
import statistics
import time
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import numpy as np
from everyday_rules import RULES
from everyday_scenes import edited, family, record, relationship

from rulesight import RuleLearner, RulesightError

USUAL_SIZES, LARGER_SIZES = range(4, 9), range(11, 14)
TEST_SCENES = 300
MOST_CLAUSES, NEEDED_ACCURACY = 5, 0.95


def drawn_with(label, rule, rng, size):
    for _ in range(100_000):
        things = rule.layout(rng, size)
        if bool(rule.holds(things)) == label:
            return things
    raise RuntimeError(f"{rule.name} is hardly ever {label} of {size} objects")


def near_miss(rule, rng, positive):
    """A negative scene one or two edits away, if one turns up."""
    for attempt in range(30):
        things = edited(rng, rule.layout, positive)
        if attempt >= 15:
            things = edited(rng, rule.layout, things)
        if not rule.holds(things):
            return things
    return None


def as_record(rule, rng, things):
    """The scene with its labels. Things are shuffled, so that their order tells nothing."""
    ordered = rng.sample(things, len(things))
    scene = record(things, ordered, "parent" if rule.layout is family else "link")
    if rule.arity == 0:
        scene["label"] = bool(rule.holds(things))
    elif rule.arity == 1:
        for one, thing in zip(scene["objects"], ordered, strict=True):
            one[rule.name] = bool(rule.holds(things, thing))
    else:
        rows = relationship(ordered, lambda a, b: rule.holds(things, a, b))
        scene.setdefault("relationships", {})[rule.name] = rows
    return scene


def draw(rule, rng, count, sizes):
    """Each positive has a negative of as many objects, which is more often than not a near miss."""
    scenes = []
    while len(scenes) < count:
        size = rng.choice(sizes)
        if rule.arity:
            scenes.append(rule.layout(rng, size))
            continue
        positive = drawn_with(True, rule, rng, size)
        negative = near_miss(rule, rng, positive) if rng.random() < 0.7 else None
        scenes += [positive, negative or drawn_with(False, rule, rng, size)]
    rng.shuffle(scenes)
    return [as_record(rule, rng, things) for things in scenes[:count]]


def task(rule, train, seed, folder=None):
    """The training scenes, the fresh ones and the larger ones."""
    path = folder and folder / f"{rule.name}-{train}-{seed}.json"
    if path and path.exists():
        return json.loads(path.read_text())
    rng = random.Random(f"{rule.name} {seed}")
    parts = ((train, USUAL_SIZES), (TEST_SCENES, USUAL_SIZES), (TEST_SCENES, LARGER_SIZES))
    scenes = [draw(rule, rng, count, sizes) for count, sizes in parts]
    if path:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(scenes))
    return scenes


def examples(rule, scenes):
    """Each example as its scene and its objects' places, in the order of predictions."""
    return [
        (scene, places)
        for scene in scenes
        for places in permutations(range(len(scene["objects"])), rule.arity)
    ]


def label_of(rule, scene, places):
    if rule.arity == 2:
        return places[0] in scene["relationships"][rule.name][places[1]]
    return scene["objects"][places[0]][rule.name] if places else scene["label"]


def flip(rule, scene, places):
    if rule.arity == 2:
        rows = scene["relationships"][rule.name]
        rows[places[1]] = sorted({*rows[places[1]]} ^ {places[0]})
    elif rule.arity == 1:
        scene["objects"][places[0]][rule.name] ^= True
    else:
        scene["label"] ^= True


def balanced_accuracy(labels, predicted):
    labels, predicted = np.asarray(labels), np.asarray(predicted, dtype=bool)
    return float(predicted[labels].mean() + (~predicted[~labels]).mean()) / 2


def accuracy(model, rule, scenes):
    labels = [label_of(rule, *example) for example in examples(rule, scenes)]
    return balanced_accuracy(labels, model.predict(scenes))


@dataclass
class Outcome:
    recovered: bool
    cpu_seconds: float
    seconds: float


def recover(rule, train=400, flipped=0.0, seed=0, folder=None, verbose=False):
    training, fresh, larger = task(rule, train, seed, folder)
    labelled = examples(rule, training)
    for example in random.Random(seed).sample(labelled, round(flipped * len(labelled))):
        flip(rule, *example)
    model = RuleLearner(target=rule.name) if rule.arity else RuleLearner()
    cpu_start, start = time.process_time(), time.perf_counter()
    try:
        model.fit(training)
    except RulesightError as error:
        print(f"MISSED    {rule.name}: {error}", flush=True)
        return Outcome(False, time.process_time() - cpu_start, time.perf_counter() - start)
    cpu_seconds, seconds = time.process_time() - cpu_start, time.perf_counter() - start
    scores = accuracy(model, rule, fresh), accuracy(model, rule, larger)
    recovered = len(model.program) <= MOST_CLAUSES and min(scores) >= NEEDED_ACCURACY
    print(
        f"{'recovered' if recovered else 'MISSED':9} {rule.name:55} fresh {scores[0]:.3f}  "
        f"larger {scores[1]:.3f}  {len(model.program)} clauses  "
        f"{cpu_seconds:.1f} s CPU  {seconds:.1f} s wall",
        flush=True,
    )
    if verbose:
        model.show(brief=True)
    return Outcome(recovered, cpu_seconds, seconds)


def summarise(outcomes):
    recovered = sum(outcome.recovered for outcome in outcomes)
    seconds = [outcome.seconds for outcome in outcomes]
    cpu = statistics.median(outcome.cpu_seconds for outcome in outcomes)
    return (
        f"{recovered} of {len(outcomes)} recovered; median {statistics.median(seconds):.1f} s "
        f"({cpu:.1f} s CPU), slowest {max(seconds):.1f} s"
    )


def measure():
    rows = []
    for name, flipped, target in (
        ("Everyday rules", 0.0, "95%; median 1.5 s, slowest 10 s"),
        ("Everyday rules, a tenth flipped", 0.1, "85%"),
    ):
        outcomes = {rule: recover(rule, flipped=flipped) for rule in RULES}
        held_out = [outcome for rule, outcome in outcomes.items() if rule.held_out]
        rows.append((name, summarise(list(outcomes.values())), target))
        rows.append((f"{name}: those held out", summarise(held_out), ""))
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="part of a rule's name or of its kind")
    parser.add_argument("--held-out", action="store_true", help="run the held-out rules too")
    parser.add_argument("--train", type=int, default=400)
    parser.add_argument("--flipped", type=float, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the drawn scenes")
    parser.add_argument("--verbose", action="store_true", help="show each program")
    given = parser.parse_args()
    chosen = [
        rule
        for rule in RULES
        if given.only in f"{rule.kind} {rule.name}" and (given.held_out or not rule.held_out)
    ]
    if not chosen:
        parser.error(f"no rule matches {given.only!r}")
    options = (given.train, given.flipped, given.seed, given.keep, given.verbose)
    print(summarise([recover(rule, *options) for rule in chosen]))

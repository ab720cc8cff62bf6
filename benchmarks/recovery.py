"""Rule recovery: learn random target programs from their near misses, and test on fresh scenes.

    python benchmarks/recovery.py [--first-seed 1000] [--programs 100] [--flipped 0.1 --train 600]

Seeds below 1000 are for development. The reported figures use seeds from 1000.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rulesight import RuleLearner, RulesightError
from rulesight.data.scenes_file import read_scenes, write_scenes
from rulesight.generation import sample_scenes

VALUES = {"color": ("red", "yellow", "blue"), "shape": ("square", "circle", "triangle")}
PAIRS = ("same_color_pair", "diff_color_pair", "same_shape_pair", "diff_shape_pair")
GEOMETRY = ("closeby", "left_of", "above", "larger", "same_row", "same_column", "same_size")
TOLERANCES = {
    "closeby": (0.15, 0.35),
    "same_row": (0.03, 0.08),
    "same_column": (0.03, 0.08),
    "same_size": (0.08, 0.2),
}
FRESH_SCENES = 2000


class Programs:
    """Each method writes a random program of one kind."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def attributes(self, variable, fewest=1, most=2):
        names = self.random.sample(sorted(VALUES), self.random.randint(fewest, most))
        return [f"{name}({variable},{self.random.choice(VALUES[name])})" for name in names]

    def body(self, size, relations, most=2):
        """Objects joined in a tree by relations, with some attributes."""
        objects = [f"O{i + 1}" for i in range(size)]
        literals = self.attributes("O1", 2 if size == 1 else 1, 2)
        for i in range(1, size):
            literals += self.attributes(objects[i], 0, most)
            relation = self.random.choice(relations)
            literals.append(f"{relation}({objects[self.random.randrange(i)]},{objects[i]})")
        return ", ".join([f"in({one},X)" for one in objects] + literals)

    def conjunction(self):
        return f"kp(X) :- {self.body(self.random.randint(2, 4), (*PAIRS, 'closeby'), 1)}."

    def geometry(self):
        return f"kp(X) :- {self.body(self.random.randint(2, 4), GEOMETRY, 1)}."

    def clauses(self, heads=("kp", "kp", "kp"), fewest=2):
        sizes = self.random.choices((1, 2, 2, 3, 3, 4), k=self.random.randint(fewest, 3))
        bodies = [self.body(size, PAIRS + GEOMETRY, 1) for size in sizes]
        return " ".join(f"{head}(X) :- {body}." for head, body in zip(heads, bodies, strict=False))

    def negation(self):
        absent = self.body(self.random.randint(1, 2), PAIRS + GEOMETRY, 1)
        present = self.body(self.random.randint(1, 2), PAIRS + GEOMETRY, 1) + ", "
        return (
            f"kp(X) :- {self.random.choice(['', present, present])}\\+ bad(X). bad(X) :- {absent}."
        )

    def for_all(self):
        subject = ", ".join(["in(O1,X)", *self.attributes("O1", 1, 1)])
        if self.random.random() < 0.3:
            relations = f"{self.random.choice(GEOMETRY)}(O1,O2), {self.random.choice(PAIRS)}(O1,O2)"
            return f"kp(X) :- \\+ bad(X). bad(X) :- in(O1,X), in(O2,X), {relations}."
        partner = [f"{self.random.choice(GEOMETRY)}(O1,O2)", *self.attributes("O2", 0, 1)]
        return (
            f"kp(X) :- \\+ bad(X). bad(X) :- {subject}, \\+ good(O1,X). "
            f"good(O1,X) :- in(O2,X), {', '.join(partner)}."
        )

    def counting(self):
        def count():
            bound = self.random.choice(("at_least", "at_most", "exactly"))
            attributes = self.attributes("O")
            number = self.random.randint(1, 4 - len(attributes)) + (bound == "at_least")
            return f"{bound}({number}, O, (in(O,X), {', '.join(attributes)}))"

        second = self.random.choice(["", f", {count()}", f", {self.body(2, PAIRS + GEOMETRY, 1)}"])
        return f"kp(X) :- {count()}{second}."

    def classes(self):
        return self.clauses(("first", "second", "third"), fewest=3)


KINDS = ("conjunction", "geometry", "clauses", "negation", "for_all", "counting", "classes")


def draw_task(seed, train):
    """The target's rules and its scenes. Programs that no figure satisfies are passed over."""
    programs = Programs(seed)
    while True:
        rules = getattr(programs, KINDS[seed % len(KINDS)])()
        thresholds = {k: round(programs.random.uniform(*span), 3) for k, span in TOLERANCES.items()}
        try:
            options = {"objects": range(4, 8), "thresholds": thresholds, "seed": seed}
            return rules, sample_scenes(rules, train, 0, FRESH_SCENES, **options)[0]
        except RulesightError:
            continue


def cached_task(seed, train, folder):
    if folder is None:
        return draw_task(seed, train)
    path = folder / f"{seed}-{train}.json"
    if not path.exists():
        rules, scenes = draw_task(seed, train)
        folder.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".pl").write_text(rules)
        write_scenes(scenes, path)
    return path.with_suffix(".pl").read_text(), read_scenes(path)


@dataclass
class Outcome:
    kind: str
    agreement: float
    seconds: float


def recover(seed, train=400, flipped=0.0, folder=None, verbose=False, **settings):
    rules, scenes = cached_task(seed, 600, folder)
    examples, rng = scenes.split("train")[:train], np.random.default_rng(seed)
    classes = sorted(set(examples.labels))
    for i in rng.choice(len(examples), round(flipped * len(examples)), replace=False):
        examples.labels[i] = str(rng.choice([one for one in classes if one != examples.labels[i]]))
    start = time.process_time()
    model = RuleLearner(**settings).fit(examples)
    seconds = time.process_time() - start
    outcome = Outcome(KINDS[seed % len(KINDS)], model.score(scenes), seconds)
    if verbose:
        print(f"{seed} {outcome.kind} {outcome.agreement:.3f} {seconds:.1f} s", flush=True)
        if outcome.agreement < 0.98:
            print(f"  target:  {rules}\n  learned: {' '.join(map(str, model.program))}")
    return outcome


def summarise(outcomes, needed):
    by_kind = defaultdict(list)
    for outcome in outcomes:
        by_kind[outcome.kind].append(outcome)
    for kind, own in (*sorted(by_kind.items()), ("all", outcomes)):
        recovered = sum(outcome.agreement >= needed for outcome in own)
        median = statistics.median(outcome.seconds for outcome in own)
        yield kind, f"{recovered} of {len(own)} at {needed:.0%}, median {median:.2f} s"


def measure(folder=None):
    if folder is None:
        with tempfile.TemporaryDirectory() as scratch:
            return measure(Path(scratch))
    rows = []
    for name, train, flipped, needed, target in (
        ("clean", 400, 0, 0.98, "90 of 100, median 3 s"),
        ("a tenth flipped", 600, 0.1, 0.97, "99 of 100, median 2 s"),
    ):
        outcomes = [recover(seed, train, flipped, folder) for seed in range(1000, 1100)]
        for kind, figure in summarise(outcomes, needed):
            rows.append((f"Recovery, {name}: {kind}", figure, target if kind == "all" else ""))
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--programs", type=int, default=100)
    parser.add_argument("--train", type=int, default=400)
    parser.add_argument("--flipped", type=float, default=0)
    parser.add_argument("--objective", default="bce")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the drawn scenes")
    given = parser.parse_args()
    start = time.perf_counter()
    results = [
        recover(seed, given.train, given.flipped, given.keep, True, objective=given.objective)
        for seed in range(given.first_seed, given.first_seed + given.programs)
    ]
    for row in summarise(results, 0.97 if given.flipped else 0.98):
        print(*row, sep=": ")
    print(f"{time.perf_counter() - start:.0f} s in all")

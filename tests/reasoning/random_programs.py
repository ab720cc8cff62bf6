"""Seeded random programs and scenes, over a language that has every kind of predicate."""

import itertools
import random

import torch

from rulesight import Grounding, Reasoner, neural_predicate
from rulesight.data.scenes_file import parse_scenes
from rulesight.logic.language_files import PREDS, LanguageFiles
from rulesight.logic.syntax import (
    Atom,
    Clause,
    Comparison,
    Constant,
    Count,
    CountComparison,
    Differ,
    Not,
    NumberOf,
    Variable,
    variables,
)
from rulesight.scenes.schema import STANDARD_VALUES

NEURAL = {
    "in": ("object", "image"),
    "color": ("object", "color"),
    "shape": ("object", "shape"),
    "left_of": ("object", "object"),
    "touches": ("object", "object"),
    "redder": ("object", "object"),
    "either": ("object", "color", "object"),
    "between": ("object", "object", "object"),
    "matching": ("object", "shape", "object", "object"),
}
HEAD_TYPES = [
    (),
    ("image",),
    ("object",),
    ("object", "object"),
    ("object", "image"),
    ("color", "object"),
    ("color", "color"),
    ("shape", "image", "color"),
    ("object", "object", "object"),
    ("object", "color", "object"),
]
# Each quantity's types, and numbers to compare it with, on which its values often lie exactly.
QUANTITIES = {
    "mass": (("object",), (-1.0, 2.0, 2.5, 16777217.0)),
    "temperature": (("image",), (2.0, 2.5)),
    "x": (("object",), (0.3125, 0.5)),
    "distance": (("object", "object"), (0.375, 0.5)),
    "segment_distance": (("object", "object", "object"), (0.25, 0.3)),
}
EXACT = ("mass", "temperature")
SIGNS = ("<", "=<", ">", ">=", "=:=", "=\\=", "even", "odd")
LETTERS = {"object": "ABC", "color": "UV", "shape": "S", "image": "X"}


@neural_predicate("redder", *NEURAL["redder"])
def redder(z1, z2):
    return z1[:, 4] * (1 - z2[:, 4])


@neural_predicate("either", *NEURAL["either"])
def either(z1, a, z2):
    return torch.maximum((z1[:, 4:7] * a).sum(1), (z2[:, 4:7] * a).sum(1) * z2[:, -1])


@neural_predicate("between", *NEURAL["between"])
def between(z1, z2, z3):
    return (z1[:, 0] <= z2[:, 0]) * (z2[:, 0] <= z3[:, 0]) * z2[:, -1]


@neural_predicate("matching", *NEURAL["matching"])
def matching(z1, a, z2, z3):
    return (z1[:, 7:10] * a).sum(1) * (1 - z2[:, 4] * z3[:, 5])


PREDICATES = [redder, either, between, matching]


def random_scenes(seed, soft, counts=(0, 1, 2, 3, 4)):
    """Records of a scenes file. Some objects lack an attribute."""
    rng = random.Random(seed)

    def value(names):
        if not soft or rng.random() < 0.3:
            return rng.choice([*names, *names, None])
        likeliest = rng.choice([0.5, rng.uniform(0.05, 0.5), rng.uniform(0.5, 0.9)])
        chances = likeliest, rng.choice([1, rng.random()]) * (1 - likeliest)
        return dict(zip(rng.sample(names, 2), chances, strict=True))

    def number(key, first):
        values = [-1, 2, 2, 2.5, 3, 16777216, 16777217]
        return {key: rng.choice(values)} if first or rng.random() < 0.8 else {}

    def one_object(first):
        x, y = rng.randrange(8) / 8, rng.randrange(8) / 8
        found = {key: names[0] if first else value(names) for key, names in STANDARD_VALUES.items()}
        doubtful = [0.5, rng.uniform(0.1, 1), *(rng.uniform(0.5, 1) for _ in range(5))]
        objectness = rng.choice(doubtful if soft else [1, 1, 1, 1, 0])
        found |= number("mass", first)
        return found | {"box": [x, y, x + 0.125, y + 0.125], "objectness": objectness}

    return [
        {
            "objects": [one_object(count == 1) for _ in range(count)],
            "relationships": {
                "touches": [[j for j in range(count) if rng.random() < 0.4] for _ in range(count)]
            },
            **number("temperature", count == 1),
        }
        for count in rng.sample(counts, len(counts))
    ]


class RandomProgram:
    """Three strata of predicates. A body uses its own stratum only outside negations and counts."""

    def __init__(self, seed, quantities=QUANTITIES):
        self.quantities = [*quantities]
        self.rng, self._fresh = random.Random(seed), itertools.count()
        self.types, self.strata, self.clauses = dict(NEURAL), [], []
        for level in range(3):
            names = [f"p{level}{i}" for i in range(self.rng.randint(1, 2))] if level < 2 else ["kp"]
            lower = [*self.types]
            self.types |= {
                n: ("image",) if n == "kp" else self.rng.choice(HEAD_TYPES) for n in names
            }
            self.strata.append(names)
            for name in names:
                self.clauses += [self._clause(name, lower) for _ in range(self.rng.randint(1, 3))]
        self.derived = [name for names in self.strata for name in names]
        self.text = "\n".join(map(str, self.clauses))
        typed = {name: self.types[name] for name in self.derived if self.types[name]}
        self.declared = "\n".join(f"{k}:{len(one)}:{','.join(one)}" for k, one in typed.items())

    def reasoner(self, records):
        """The reasoner, which reads the program as text, and the scenes in its layout."""
        scenes = parse_scenes(records)
        grounding = Grounding(scenes.schema, LanguageFiles({PREDS: self.declared}), PREDICATES)
        return Reasoner(self.text, grounding=grounding), scenes

    def _clause(self, name, lower):
        pool = {type_: [*map(Variable, letters)] for type_, letters in LETTERS.items()}
        head = self._atom(name, pool)
        if self.rng.random() < (0.4 if {*self.types[name]} <= {*STANDARD_VALUES} else 0.03):
            return Clause(head)
        return Clause(head, self._body([*self.types], lower, pool, 2, [head]))

    def _atom(self, name, pool):
        def term(type_):
            if type_ in STANDARD_VALUES and self.rng.random() < 0.4:
                return Constant(self.rng.choice(STANDARD_VALUES[type_]))
            return self.rng.choice(pool[type_])

        return Atom(name, tuple(map(term, self.types[name])))

    def _body(self, usable, lower, pool, depth, before):
        rng = self.rng
        names = usable + [name for name in usable if name not in NEURAL]
        body = [self._atom(rng.choice(names), pool) for _ in range(rng.choice([0, 1, 1, 2, 2, 3]))]
        body = body or ([] if depth else [self._atom(rng.choice(names), pool)])
        if rng.random() < 0.25:
            comparison = self._comparison(pool)
            body.append(comparison if rng.random() < 0.7 else Not((comparison,)))
        used = variables([*before, *body])
        if used and rng.random() < 0.3:
            left = rng.choice(used)
            type_ = next(type_ for type_, own in pool.items() if left in own)
            others = [*pool[type_], *map(Constant, STANDARD_VALUES.get(type_, ()))]
            differ = Differ(tuple(rng.sample([left, rng.choice(others)], 2)))
            body.append(differ if rng.random() < 0.8 else Not((differ,)))
        while depth and (not body or rng.random() < 0.3):
            body.append(self._nested(lower, pool, depth))
        return tuple(rng.sample(body, len(body)))

    def _comparison(self, pool):
        def quantity(name):
            return Atom(name, tuple(self.rng.choice(pool[type_]) for type_ in QUANTITIES[name][0]))

        name = self.rng.choice(self.quantities)
        sign = self.rng.choice(SIGNS if name in EXACT else SIGNS[:6])
        if sign in ("even", "odd"):
            return Comparison(sign, (quantity(name),))
        other = self.rng.choice([quantity(name), self.rng.choice(QUANTITIES[name][1])])
        return Comparison(sign, (quantity(name), other))

    def _number_of(self, lower, pool, depth):
        """Of objects, of colours or of groups."""
        kind = self.rng.choice(["objects", "objects", "colours", "groups"])
        own = [Variable(f"N{next(self._fresh)}") for _ in range(1 + (kind == "groups"))]
        inner = pool | {"object": [*self.rng.sample(pool["object"], 1), *own]}
        counted = tuple(own)
        if kind == "groups":
            about = Atom(self.rng.choice(["touches", "redder"]), counted)
        elif kind == "colours":
            counted = (Variable(f"K{next(self._fresh)}"),)
            about, inner["color"] = Atom("color", (*own, *counted)), [*pool["color"], *counted]
        else:
            about = self._atom(self.rng.choice(["in", "color"]), pool | {"object": own})
        more = (
            self._body(lower, lower, inner, depth - 1, [about]) if self.rng.random() < 0.6 else ()
        )
        return NumberOf(counted, (about, *more))

    def _nested(self, lower, pool, depth):
        own = Variable(f"N{next(self._fresh)}")
        inner = pool | {"object": [*self.rng.sample(pool["object"], 1), own]}
        if self.rng.random() < 0.3:
            return Not((self._atom(self.rng.choice(lower), pool),))
        if self.rng.random() < 0.4:
            return Not(self._body(lower, lower, inner, depth - 1, []))
        count, sign = self._number_of(lower, pool, depth), self.rng.choice(SIGNS)
        if len(count.counted) == 1 and self.rng.random() < 0.4:
            bound = self.rng.choice(["at_least", "at_most", "exactly"])
            return Count(bound, self.rng.randint(0, 3), *count.counted, count.body)
        if sign in ("even", "odd"):
            return CountComparison(sign, (count,))
        if self.rng.random() < 0.5:
            return CountComparison(sign, (count, self._number_of(lower, pool, depth)))
        return CountComparison(sign, (count, self.rng.choice([-1.0, 0.0, 1.0, 1.5, 2.0, 9.0])))

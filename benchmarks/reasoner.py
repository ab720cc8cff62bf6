"""The reasoner's speed, and that of alphaILP's dense index-tensor method beside it.

Run as ``python benchmarks/reasoner.py``. Each figure is the best of a few rounds.
"""

import itertools
import json
import random
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from rulesight import Reasoner, RuleLearner
from rulesight.data.scenes_file import read_scenes
from rulesight.logic.syntax import Atom, Clause, Constant, atoms, variables
from rulesight.scenes.describing import describe_scene
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import STANDARD_VALUES

RED_TRIANGLE = (
    "kp(X) :- in(O1,X), in(O2,X), color(O1,red), shape(O1,triangle), diff_color_pair(O1,O2), "
    "diff_shape_pair(O1,O2), closeby(O1,O2)."
)
THREE_OBJECTS = (
    "kp(X) :- in(A,X), in(B,X), in(C,X), color(A,red), left_of(A,B), same_shape_pair(A,B), "
    "above(B,C), diff_color_pair(B,C)."
)
PAIRS = ("same_color_pair", "diff_color_pair", "same_shape_pair", "diff_shape_pair", "closeby")
OBJECTS = 6
BASELINE_BYTES = 3 * 2**30  # with torch itself and passing tensors, the process takes about 4 GB


def random_vectors(scenes: int, objects: int = OBJECTS, doubt: float = 0.003) -> Tensor:
    """``doubt`` is the probability of each wrong value, which is never 0 from a detector."""
    generator = torch.Generator().manual_seed(0)
    corner = torch.rand(scenes, objects, 2, generator=generator) * 0.9
    values = torch.eye(3)[torch.randint(3, (scenes, objects, 2), generator=generator)].flatten(2)
    there = torch.full((scenes, objects, 1), 1 - doubt)
    return torch.cat([corner, corner + 0.08, values * (1 - 3 * doubt) + doubt, there], -1)


def random_candidates(count: int) -> list[str]:
    """Different clauses of two or three objects, each with up to five tests."""
    rng, found = random.Random(0), set()
    while len(found) < count:
        names = "ABC"[: rng.randint(2, 3)]
        tests = [f"{p}({a},{b})" for p in PAIRS for a, b in itertools.combinations(names, 2)]
        tests += [f"{k}({a},{v})" for k, own in STANDARD_VALUES.items() for v in own for a in names]
        body = [f"in({name},X)" for name in names] + sorted(rng.sample(tests, rng.randint(2, 5)))
        found.add(f"kp(X) :- {', '.join(body)}.")
    return sorted(found)


class DenseReasoner(nn.Module):
    """alphaILP's method, on the clauses, valuation functions and weights of ``reasoner``.

    One index tensor holds, for each clause, ground head, substitution and literal, the place of
    a ground atom. Each step gathers by it, multiplies over literals and takes the best
    substitution. It runs as few steps as these rules need, and grounds only what they use.
    """

    STEPS = 2
    FALSE, TRUE = 0, 1

    def __init__(self, reasoner: Reasoner) -> None:
        super().__init__()
        self.reasoner, program = reasoner, reasoner.program
        self.signatures = program.signatures
        self.domains = {**STANDARD_VALUES, "object": range(OBJECTS), "image": ["img"]}
        needed = sorted(program.needs(["kp"]))
        self.ground_atoms = [
            (name, terms) for name in needed for terms in self._choices(self.signatures[name].types)
        ]
        self.places = {atom: i for i, atom in enumerate(self.ground_atoms, start=2)}
        background = [one for one in program.language.defaults if one.head.predicate in needed]
        self.index = self._index([*program.candidates])
        self.background_index = self._index(background)

    def _choices(self, types: tuple[str, ...]) -> list[tuple]:
        """The tuples of constants of these types in which no object comes twice."""
        every = itertools.product(*(self.domains[type_] for type_ in types))
        return [
            terms
            for terms in every
            if len({term for term in terms if isinstance(term, int)}) == types.count("object")
        ]

    def _index(self, clauses: list[Clause]) -> Tensor:
        bodies = [self._ground(clause) for clause in clauses]
        most = max(len(rows) for by_head in bodies for rows in by_head.values())
        longest = max(len([*atoms(clause.body)]) for clause in clauses)
        index = torch.full((len(clauses), len(self.places) + 2, most, longest), self.FALSE)
        for i, by_head in enumerate(bodies):
            for head, rows in by_head.items():
                padded = [row + [self.TRUE] * (longest - len(row)) for row in rows]
                index[i, head, : len(rows)] = torch.tensor(padded)
        return index

    def _ground(self, clause: Clause) -> dict[int, list[list[int]]]:
        """The ground bodies of each ground head."""
        types = {
            term: type_
            for atom in atoms((clause.head, *clause.body))
            for term, type_ in zip(atom.terms, self.signatures[atom.predicate].types, strict=True)
        }
        names = variables((clause.head, *clause.body))
        by_head: dict[int, list[list[int]]] = {}
        for values in self._choices(tuple(types[name] for name in names)):
            value = dict(zip(names, values, strict=True))
            value |= {term: term.name for term in types if isinstance(term, Constant)}
            differs = (one.terms for one in clause.body if not isinstance(one, Atom))
            if all(value[left] != value[right] for left, right in differs):
                head, *body = (
                    self.places[atom.predicate, tuple(value[term] for term in atom.terms)]
                    for atom in atoms((clause.head, *clause.body))
                )
                by_head.setdefault(head, []).append(body)
        return by_head

    def _valuate(self, vectors: Tensor) -> Tensor:
        """One call of a valuation function for each ground atom."""
        columns = [vectors.new_zeros(len(vectors)), vectors.new_ones(len(vectors))]
        for name, terms in self.ground_atoms:
            if not self.signatures[name].neural:
                columns.append(columns[self.FALSE])
                continue
            arguments = [
                vectors[:, term]
                if type_ == "object"
                else torch.eye(3)[self.domains[type_].index(term)].expand(len(vectors), -1)
                for term, type_ in zip(terms, self.signatures[name].types, strict=True)
                if type_ != "image"
            ]
            columns.append(self.reasoner.grounding[name](*arguments))
        return torch.stack(columns, 1)

    @staticmethod
    def _apply_clause(index: Tensor, valuation: Tensor) -> Tensor:
        shape = (len(valuation), *index.shape)
        gathered = valuation[:, :, None, None].expand(shape).gather(1, index.expand(shape))
        return gathered.prod(-1).amax(-1)

    def forward(self, vectors: Tensor) -> Tensor:
        valuation = self._valuate(vectors)
        for _ in range(self.STEPS):
            derived = torch.stack([self._apply_clause(one, valuation) for one in self.index])
            weighted = torch.tensordot(self.reasoner.weights[0], derived, dims=1)
            background = [self._apply_clause(one, valuation) for one in self.background_index]
            valuation = torch.stack([valuation, weighted, *background]).amax(0)
        return valuation[:, self.places["kp", ("img",)]]

    def largest_batch(self, budget: int) -> int:
        """The backward pass keeps what every step gathered, and each product's result."""
        per_literal = sum(index.numel() for index in (self.index, self.background_index))
        per_body = sum(index[..., 0].numel() for index in (self.index, self.background_index))
        return (budget - 8 * per_literal) // (4 * self.STEPS * (per_literal + per_body))


def check_baseline(reasoner: Reasoner, dense: DenseReasoner) -> None:
    """Both give the same answers on crisp scenes, under uneven rule weights."""
    vectors = random_vectors(8, doubt=0)
    with torch.no_grad():
        reasoner.logits.normal_(generator=torch.Generator().manual_seed(0))
        torch.testing.assert_close(dense(vectors), reasoner(vectors))


def seconds(work: Callable[[], object], rounds: int = 3, calls: int = 1) -> float:
    return min(timeit.repeat(work, number=calls, repeat=rounds)) / calls


def inference() -> list[tuple[str, str, str]]:
    vectors, learner = random_vectors(100_000), RuleLearner.from_rules(RED_TRIANGLE, device="cpu")
    ways = {"predict_proba": learner.predict_proba, "Reasoner": Reasoner(RED_TRIANGLE).eval()}
    with torch.no_grad():
        rates = {name: len(vectors) / seconds(partial(way, vectors)) for name, way in ways.items()}
    return [
        (f"Red-triangle inference, {name}", f"{rate:,.0f} scenes/s", "200,000 scenes/s")
        for name, rate in rates.items()
    ]


def training() -> list[tuple[str, str, str]]:
    reasoner = Reasoner(candidates=random_candidates(100))
    dense = DenseReasoner(reasoner)
    check_baseline(reasoner, dense)

    def per_scene(module: nn.Module, scenes: int, rounds: int) -> float:
        vectors, labels = random_vectors(scenes), torch.arange(scenes) % 2.0
        loss = nn.BCELoss()
        return seconds(lambda: loss(module(vectors), labels).backward(), rounds) / scenes

    batch = dense.largest_batch(BASELINE_BYTES)
    ours, theirs = per_scene(reasoner, 256, rounds=5), per_scene(dense, batch, rounds=2)
    work = "Forward and backward, 100 candidates"
    return [
        (f"{work}, dense method, {batch} scenes", f"{theirs * 1e3:.0f} ms a scene", ""),
        (
            f"{work}, 256 scenes",
            f"{ours * 1e3:.2f} ms a scene, {theirs / ours:.0f} times as fast",
            "100 times as fast",
        ),
    ]


def other_paths() -> list[tuple[str, str, str]]:
    crowded = Scenes.from_padded(random_vectors(1000, 100).numpy())
    small = Scenes.from_padded(random_vectors(32).numpy())
    two, three = Reasoner(RED_TRIANGLE), Reasoner(THREE_OBJECTS)
    records = [{"label": True, **describe_scene(small, i)} for i in range(len(small))]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scenes.json")
        path.write_text(json.dumps({"scenes": records * (100_000 // len(records))}))
        times = {
            "Two-object rule, 1,000 scenes of 100": seconds(lambda: two.truths(crowded)),
            "Three-object rule, 1,000 scenes of 100": seconds(lambda: three.truths(crowded)),
            "One call on 32 scenes": seconds(lambda: two.truths(small), calls=100),
            "Reading 100,000 scenes of 6, with probabilities": seconds(
                lambda: read_scenes(path), 1
            ),
        }
    return [(work, f"{time:.2g} s", "") for work, time in times.items()]


def measure() -> list[tuple[str, str, str]]:
    """The work, the measured figure and the target, if there is one."""
    return inference() + training() + other_paths()


if __name__ == "__main__":
    for row in measure():
        print(" | ".join(row))

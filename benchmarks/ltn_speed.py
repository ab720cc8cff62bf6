"""Training on the proximity knowledge base, side by side with LTNtorch.

Run as ``python benchmarks/ltn_speed.py [steps] [starts] [guard] [memory]``. Each program has a
process of its own, so that none inherits another's heap. They take short turns, and each
turn's best time counts. A ratio is the median over the rounds, so that a slow spell of the machine
falls on both sides. ``--cpu`` measures processor time on one thread, for a machine that is busy.
"""

import argparse
import importlib
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from multiprocessing import get_context
from statistics import median
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from rulesight.ltn.pieces import keep_freed_memory

RADIUS = 0.23  # one pair in a hundred is this close
TURN_SECONDS = 0.15
STARTS, STEPS = 8, 2000
FORMS = ("LTNtorch", "objects", "text")

AXIOMS = "c(a, class_a). c(b, class_b). forall {}: sim(X, Y) -> (c(X, L) <-> c(Y, L))."
QUANTIFIERS = {
    "plain": "X, Y in points, L in labels",
    "guarded": "X, Y in points, L in labels where near(X, Y)",
    "diagonal": "diag(X in points, Y in partners), L in labels",
}

Row = tuple[str, str, str]


class Program(NamedTuple):
    """With ``steps``, it is the best of several starts of that length; without, one step."""

    form: str
    kind: str
    points: int
    learns_similarity: bool = False
    steps: int = 0


class Result(NamedTuple):
    seconds: list[float]  # in each round
    satisfaction: float
    gigabytes: float


class Membership(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(2, 5), nn.ELU(), nn.Linear(5, 5), nn.ELU(), nn.Linear(5, 2), nn.Softmax(1)
        )

    def forward(self, point: Tensor, label: Tensor) -> Tensor:
        return torch.sum(self.layers(point) * label, dim=1)


class Similarity(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(4, 16), nn.ELU(), nn.Linear(16, 16), nn.ELU(), nn.Linear(16, 1), nn.Sigmoid()
        )

    def forward(self, u: Tensor, v: Tensor) -> Tensor:
        return self.layers(torch.cat([u, v], dim=1))


def similar(u: Tensor, v: Tensor) -> Tensor:
    return torch.exp(-1.0 * torch.sqrt(torch.sum(torch.square(u - v), dim=1)))


def near(u: Tensor, v: Tensor) -> Tensor:
    return torch.linalg.vector_norm(u - v, dim=1) < RADIUS


def object_form(ltn: Any, kind: str, c: Any, sim: Any, **data: Tensor) -> Callable[[], Tensor]:
    """The same program for either library."""
    ops = ltn.fuzzy_ops
    implies = ltn.Connective(ops.ImpliesReichenbach())
    iff = ltn.Connective(ops.Equiv(ops.AndProd(), ops.ImpliesReichenbach()))
    forall, sat_agg = ltn.Quantifier(ops.AggregPMeanError(p=2), "f"), ops.SatAgg()
    a, b, class_a, class_b = (ltn.Constant(data[name]) for name in ("a", "b", "class_a", "class_b"))
    x, label = ltn.Variable("x", data["points"]), ltn.Variable("l", data["labels"])
    y = ltn.Variable("y", data["partners" if kind == "diagonal" else "points"])
    guard = {"cond_vars": [x, y], "cond_fn": lambda x, y: near(x.value, y.value)}

    def satisfaction() -> Tensor:
        smooth = forall(
            [*(ltn.diag(x, y) if kind == "diagonal" else [x, y]), label],
            implies(sim(x, y), iff(c(x, label), c(y, label))),
            **(guard if kind == "guarded" else {}),
        )
        return sat_agg(c(a, class_a), c(b, class_b), smooth)

    return satisfaction


def stepper(satisfaction: Callable[[], Tensor], modules: nn.Module) -> Callable[[], Tensor]:
    optimiser = torch.optim.Adam(modules.parameters(), lr=0.001)

    def step() -> Tensor:
        optimiser.zero_grad()
        value = satisfaction()
        (1 - value).backward()
        optimiser.step()
        return value

    return step


def best_start(satisfaction: Callable[[], Tensor], modules: nn.Module, steps: int) -> float:
    """What ``ltn.fit`` does, as a user of LTNtorch would write it."""
    ends = []
    for start in range(STARTS):
        for layer in modules.modules() if start else ():
            if isinstance(layer, nn.Linear):
                layer.reset_parameters()
        step = stepper(satisfaction, modules)
        for _ in range(steps):
            step()
        ends.append(satisfaction().item())
    return max(ends)


@cache
def prepared(program: Program) -> tuple[Callable[[], Any], float]:
    """The work to time, and the satisfaction that it first gives."""
    ltn = importlib.import_module("ltn" if program.form == "LTNtorch" else "rulesight.ltn")
    # Left to chance, the state of the heap makes LTNtorch up to twice as slow at 512 points.
    keep_freed_memory()
    torch.manual_seed(0)
    points, labels = 4 * torch.rand(program.points, 2), torch.eye(2)
    data = {"points": points, "partners": points.roll(1, 0), "labels": labels}
    data |= {"a": points[0], "b": points[1], "class_a": labels[0], "class_b": labels[1]}
    c = ltn.Predicate(Membership())
    sim = ltn.Predicate(Similarity()) if program.learns_similarity else ltn.Predicate(func=similar)
    if program.form == "text":
        text = AXIOMS.format(QUANTIFIERS[program.kind])
        knowledge = ltn.KnowledgeBase(text, c=c, sim=sim, near=near, **data)
        satisfaction = knowledge.satisfaction
    else:
        satisfaction = object_form(ltn, program.kind, c, sim, **data)
    modules, steps = nn.ModuleList([c, sim]), program.steps
    searches = {
        "LTNtorch": lambda: best_start(satisfaction, modules, steps),
        "objects": lambda: ltn.fit(satisfaction, modules, steps, restarts=STARTS).satisfaction,
        "text": lambda: knowledge.fit(steps, restarts=STARTS).satisfaction,
    }
    step = stepper(satisfaction, modules)
    return (searches[program.form] if steps else step), step().item()


def take_turn(program: Program, cpu: bool) -> tuple[float, float, float]:
    """The best repetition's seconds, the satisfaction to compare, and the peak memory in GB."""
    if cpu:
        torch.set_num_threads(1)
    clock = time.process_time if cpu else time.perf_counter
    work, value = prepared(program)
    times: list[float] = []
    while sum(times) < TURN_SECONDS:
        start = clock()
        result = work()
        times.append(clock() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return min(times), result if program.steps else value, gigabytes


def race(programs: Sequence[Program], turns: int, cpu: bool) -> list[Result]:
    with ExitStack() as stack:
        pools = [
            stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for _ in programs
        ]
        pairs = list(zip(pools, programs, strict=True))
        rounds = [
            [pool.submit(take_turn, program, cpu).result() for pool, program in pairs]
            for _ in range(turns)
        ]
    return [
        Result([seconds for seconds, _, _ in own], own[0][1], own[-1][2])
        for own in zip(*rounds, strict=True)
    ]


def ratio(ours: Result, baseline: Result) -> str:
    times = median(slow / fast for slow, fast in zip(baseline.seconds, ours.seconds, strict=True))
    first, second = (1000 * median(result.seconds) for result in (ours, baseline))
    return f"{first:,.2f} ms against {second:,.2f} ms: {times:.1f}×"


def require_equal(found: float, expected: float, tolerance: float) -> None:
    if abs(found - expected) > tolerance:
        raise AssertionError(f"Two programs give satisfactions of {found} and {expected}.")


def against_ltntorch(work: str, program: Program, target: str, turns: int, cpu: bool) -> list[Row]:
    theirs, *ours = race([program._replace(form=f) for f in FORMS], turns, cpu)
    rows = []
    for form, result in zip(FORMS[1:], ours, strict=True):
        require_equal(result.satisfaction, theirs.satisfaction, 1e-3 if program.steps else 1e-5)
        rows.append((f"{work}, {program.points:,} points, {form}", ratio(result, theirs), target))
    return rows


def steps(cpu: bool) -> list[Row]:
    return [
        *against_ltntorch("LTN step", Program("", "plain", 19), "2×", 12, cpu),
        *against_ltntorch("LTN step", Program("", "plain", 512), "3×", 20, cpu),
        *against_ltntorch("LTN step", Program("", "plain", 2048), "10×", 3, cpu),
        *against_ltntorch("LTN step, diagonal", Program("", "diagonal", 10_000), "", 4, cpu),
    ]


def starts(cpu: bool) -> list[Row]:
    length, turns = (STEPS // 10, 4) if cpu else (STEPS, 1)
    program = Program("", "plain", 19, steps=length)
    return against_ltntorch(f"LTN, best of {STARTS} × {length:,} steps", program, "5×", turns, cpu)


def guard(cpu: bool) -> list[Row]:
    forms = FORMS[1:]
    programs = [Program(form, kind, 2048, True) for kind in ("plain", "guarded") for form in forms]
    results = race(programs, 3, cpu)
    plain, guarded = results[: len(forms)], results[len(forms) :]
    require_equal(guarded[0].satisfaction, guarded[1].satisfaction, 1e-5)
    work = "LTN step, a network on pairs, guarded to 1% against unguarded, 2,048 points"
    return [
        (f"{work}, {form}", ratio(few, every), "5×")
        for form, every, few in zip(forms, plain, guarded, strict=True)
    ]


def memory(cpu: bool) -> list[Row]:
    (result,) = race([Program("text", "plain", 10_000)], 1, cpu)
    figure = f"{result.seconds[0]:.1f} s, {result.gigabytes:.2f} GB at the peak"
    return [("LTN step, 10,000 points as one batch, text", figure, "under 2 GB")]


PARTS = {part.__name__: part for part in (steps, starts, guard, memory)}


def measure(parts: Sequence[str] = tuple(PARTS), cpu: bool = False) -> list[Row]:
    """Rows of work, measured figure and target."""
    return [row for name in parts for row in PARTS[name](cpu)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    for row in measure(options.parts or tuple(PARTS), options.cpu):
        print(*row, sep=" | ")

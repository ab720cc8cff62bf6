"""One training step of the proximity knowledge base, side by side with LTNtorch.

Run as ``python benchmarks/ltn_speed.py``. Each figure comes from a process of its own, so that
no program inherits another's heap. The programs take turns, and the best round counts.
"""

import importlib
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import torch
from torch import Tensor, nn

RADIUS = 0.25  # about one pair in a hundred is this close
ROUNDS = 2

AXIOMS = "c(a, class_a). c(b, class_b). forall {}: sim(X, Y) -> (c(X, L) <-> c(Y, L))."
QUANTIFIERS = {
    "plain": "X, Y in points, L in labels",
    "guarded": "X, Y in points, L in labels where near(X, Y)",
    "diagonal": "diag(X in points, Y in partners), L in labels",
}


class Membership(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(2, 5), nn.ELU(), nn.Linear(5, 5), nn.ELU(), nn.Linear(5, 2), nn.Softmax(1)
        )

    def forward(self, point: Tensor, label: Tensor) -> Tensor:
        return torch.sum(self.layers(point) * label, dim=1)


def similar(u: Tensor, v: Tensor) -> Tensor:
    return torch.exp(-1.0 * torch.sqrt(torch.sum(torch.square(u - v), dim=1)))


def near(u: Tensor, v: Tensor) -> Tensor:
    return torch.linalg.vector_norm(u - v, dim=1) < RADIUS


def object_form(ltn: Any, kind: str, model: nn.Module, **data: Tensor) -> Callable[[], Tensor]:
    """The same program for either library."""
    ops = ltn.fuzzy_ops
    implies = ltn.Connective(ops.ImpliesReichenbach())
    iff = ltn.Connective(ops.Equiv(ops.AndProd(), ops.ImpliesReichenbach()))
    forall, sat_agg = ltn.Quantifier(ops.AggregPMeanError(p=2), "f"), ops.SatAgg()
    c, sim = ltn.Predicate(model), ltn.Predicate(func=similar)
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


def time_step(form: str, kind: str, count: int, seconds: float) -> tuple[float, float, float]:
    """The median milliseconds of a step, the first satisfaction, and the peak memory in GB."""
    ltn = importlib.import_module("ltn" if form == "LTNtorch" else "rulesight.ltn")
    torch.manual_seed(0)
    model, points, labels = Membership(), 4 * torch.rand(count, 2), torch.eye(2)
    data = {"points": points, "partners": points.roll(1, 0), "labels": labels}
    data |= {"a": points[0], "b": points[1], "class_a": labels[0], "class_b": labels[1]}
    if form == "text":
        text = AXIOMS.format(QUANTIFIERS[kind])
        satisfaction = ltn.KnowledgeBase(text, c=model, sim=similar, near=near, **data).satisfaction
    else:
        satisfaction = object_form(ltn, kind, model, **data)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.001)
    times, values = [], []
    while len(times) < 2 or sum(times[1:]) < seconds:  # the first step only warms up
        start = time.perf_counter()
        optimiser.zero_grad()
        value = satisfaction()
        (1 - value).backward()
        optimiser.step()
        times.append(time.perf_counter() - start)
        values.append(value.item())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return 1000 * statistics.median(times[1:]), values[0], gigabytes


def in_fresh_process(form: str, kind: str, count: int) -> tuple[float, float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(time_step, form, kind, count, 1.5).result()


def compare(kind: str, count: int, targets: tuple[str, str]) -> list[tuple[str, str, str]]:
    forms = ("LTNtorch", "same program", "text")
    rounds = [[in_fresh_process(form, kind, count) for form in forms] for _ in range(ROUNDS)]
    (theirs, expected, _), *ours = map(min, zip(*rounds, strict=True))
    rows = []
    for form, (time_ms, value, _), target in zip(forms[1:], ours, targets, strict=True):
        if abs(value - expected) > 1e-5:
            raise AssertionError(f"{form} gives {value}, LTNtorch {expected}")
        figure = f"{time_ms:,.1f} ms against {theirs:,.1f} ms: {theirs / time_ms:.1f}×"
        rows.append((f"LTN step, {kind}, {count:,} points, {form}", figure, target))
    return rows


def measure() -> list[tuple[str, str, str]]:
    """Rows of work, measured figure and target."""
    rows = [
        *compare("plain", 19, ("over 1×", "")),
        *compare("plain", 512, ("2×", "")),
        *compare("plain", 2048, ("2×", "4×")),
        *compare("guarded", 2048, ("less time than plain", "less time than plain")),
        *compare("diagonal", 10_000, ("", "")),
    ]
    time_ms, _, gigabytes = in_fresh_process("text", "plain", 10_000)
    figure = f"{time_ms / 1000:.1f} s, {gigabytes:.2f} GB at the peak"
    return [*rows, ("LTN step, plain, 10,000 points as one batch, text", figure, "under 2 GB")]


if __name__ == "__main__":
    for row in measure():
        print(*row, sep=" | ")

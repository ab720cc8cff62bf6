"""Classify points in the plane from two labels and one axiom: near points are alike.

python examples/ltn_proximity.py OUT               19 points, the best of 8 starts
python examples/ltn_proximity.py OUT --minibatch   10,000 points in batches of 512
"""

import argparse
from pathlib import Path

import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

from rulesight import ltn

AXIOMS = """
a_is_in_a: member(a, 0).
b_is_in_b: member(b, 1).
near_points_are_alike: forall X, Y in points, L in classes:
    similar(X, Y) -> (member(X, L) <-> member(Y, L)).
"""

FEW_POINTS = torch.tensor([
    [0.4, 0.3], [1.2, 0.3], [2.2, 1.3], [1.7, 1.0], [0.5, 0.5], [0.3, 1.5], [1.3, 1.1],
    [0.9, 1.7], [3.4, 3.3], [3.2, 3.3], [3.2, 2.3], [2.7, 2.0], [3.5, 3.5], [3.3, 2.5],
    [3.3, 1.1], [1.9, 3.7], [1.3, 3.5], [3.3, 1.1], [3.9, 3.7],
])  # fmt: skip


def similar(u: Tensor, v: Tensor) -> Tensor:
    return torch.exp(-torch.linalg.vector_norm(u - v, dim=1))


def plot(classifier: nn.Module, points: Tensor, a: Tensor, b: Tensor, fit: ltn.Fit) -> Figure:
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    plane, curve, starts = figure.subplots(1, 3)
    in_a = classifier(points).softmax(1)[:, 0].detach()
    dots = plane.scatter(*points.T, c=in_a, vmin=0, vmax=1, s=60 if len(points) < 100 else 3)
    figure.colorbar(dots, label="truth of membership in A")
    for name, point in (("a", a), ("b", b)):
        plane.scatter(*point, marker="x", color="red", s=90)
        plane.annotate(name, point.tolist(), (6, 6), textcoords="offset points", color="red")
    plane.set(xlim=(0, 4), ylim=(0, 4), title="Only a and b are labelled")
    curve.plot(fit.history)
    curve.set(xlabel="step", ylabel="satisfaction", title="The start that was kept")
    starts.plot([str(n + 1) for n in range(len(fit.restarts))], fit.restarts, "o")
    starts.set(xlabel="start", ylabel="final satisfaction", title="Every start")
    return figure


def main(arguments: list[str] | None = None) -> ltn.Fit:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", type=Path, help="folder for the plot")
    parser.add_argument("--minibatch", action="store_true", help="10,000 points in batches")
    parser.add_argument("--short", action="store_true", help="a few steps, to see it work")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)

    torch.manual_seed(options.seed)
    classifier = nn.Sequential(
        nn.Linear(2, 5), nn.ELU(), nn.Linear(5, 5), nn.ELU(), nn.Linear(5, 2)
    )
    if options.minibatch:
        points, (a, b) = 4 * torch.rand(10_000, 2), torch.tensor([[3.0, 3.0], [1.0, 1.0]])
        batches, restarts = ltn.minibatches(512, points=points), 1
    else:
        points, (a, b) = FEW_POINTS, torch.tensor([[3.3, 2.5], [1.3, 1.1]])
        batches, restarts = None, 2 if options.short else 8
    knowledge = ltn.KnowledgeBase(
        AXIOMS,
        member=ltn.Predicate.from_logits(classifier),
        similar=similar,
        points=points[:1000] if options.short else points,
        classes=[0, 1],
        a=a,
        b=b,
    )
    steps, rate = (40, 0.03) if options.short else (2000, 0.001)
    fit = knowledge.fit(steps, rate=rate, restarts=restarts, batches=batches)

    print(f"Satisfaction over all points: {fit.satisfaction:.4f}")
    print("Each start:", *(f"{value:.4f}" for value in fit.restarts))
    if not options.minibatch:
        corner = classifier(torch.tensor([1.3, 3.5])).softmax(0)[0].item()
        print(f"Truth that (1.3, 3.5) is in A: {corner:.3f}")
    options.output.mkdir(parents=True, exist_ok=True)
    path = options.output / ("proximity_minibatch.png" if options.minibatch else "proximity.png")
    plot(classifier, points, a, b, fit).savefig(path)
    print(f"Wrote {path}")
    return fit


if __name__ == "__main__":
    torch.set_num_threads(1)  # on tensors this small, more threads only wait for each other
    main()

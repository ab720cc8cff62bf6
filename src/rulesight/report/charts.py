"""The page's charts, as SVG. Users' names go into the captions around them, not into them."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from rulesight.learning.summary import Summary
from rulesight.report.pictures import FAINT, INK, data_url
from rulesight.runs.predictions import Predictions
from rulesight.valuation.batch import Batch
from rulesight.valuation.functions import Measure
from rulesight.valuation.numbers import PARTS

PALETTE = ("#2f5fd0", "#e08a00", "#0b7a4b", "#c2185b", "#7a4fc9", "#008a9a")
GREY = "#c3c9d4"
SAMPLED_SCENES, SAMPLED_TUPLES = 1000, 20

Occurrence = tuple[int, tuple[int, ...]]  # an example, and a predicate's objects in its proof


class Chart(NamedTuple):
    title: str
    caption: str
    figure: Figure
    legend: Sequence[tuple[str, str]] = ()

    @property
    def picture(self) -> str:
        content = io.BytesIO()
        self.figure.savefig(content, format="svg", metadata={"Date": None})
        return data_url(content.getvalue(), "svg+xml")


def chart_axes(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.4, 2.7))
    figure.subplots_adjust(0.16, 0.18, 0.97, 0.96)
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(colors=FAINT, labelsize=9)
    axes.locator_params("x", integer=across in ("step", "fold", "literals"))
    axes.set_xlabel(across, color=FAINT)
    axes.set_ylabel(up, color=FAINT)
    return figure, axes


def training_charts(summary: Summary) -> list[Chart]:
    """There are none where no descent ran."""
    charts = []
    if len(summary.loss) > 1:
        figure, axes = chart_axes("step", "loss")
        axes.plot(summary.loss, color=PALETTE[0])
        charts.append(Chart("Loss", "On the run's training data.", figure))
    curves = sorted(summary.weights.items(), key=lambda one: one[1][-1:], reverse=True)
    if curves and charts:
        figure, axes = chart_axes("step", "share of its slot")
        for rank, (_, weights) in reversed([*enumerate(curves)]):
            axes.plot(weights, color=PALETTE[rank] if rank < len(PALETTE) else GREY)
        legend = [(colour, clause) for colour, (clause, _) in zip(PALETTE, curves, strict=False)]
        caption = "How far descent favoured each candidate, on the run's training data."
        charts.append(Chart("Choice of clauses", caption, figure, legend))
    return charts


def predicate_charts(
    predictions: Predictions, meanings: Mapping[str, str], uses: Mapping[str, list[Occurrence]]
) -> list[Chart]:
    """One for each predicate with parameters: its curve, over the tuples of objects in the data."""
    reasoner, charts = predictions.reasoner, []
    needed = reasoner.program.needs(reasoner.targets)
    needed |= {*meanings} if predictions.label is None else set()
    for name, function in reasoner.grounding.functions.items():
        if name not in needed or not [*function.parameters()]:
            continue
        arity = reasoner.program.signatures[name].objects
        used = [one for one in uses.get(name, ()) if len(one[1]) == arity]
        used = used[:: len(used) // SAMPLED_SCENES + 1]
        sample = _sample(predictions, arity)
        logistic = reasoner.grounding.logistics.get(name) if arity else None
        if logistic:
            sample = _with_quantity(predictions, name, logistic.measure, sample)
            used = _with_quantity(predictions, name, logistic.measure, used)
        if not (sampled := len(sample)):
            continue
        truths = _measure(predictions, name, sample + used)
        if logistic:
            quantity = logistic.description.quantity
            across = _quantities(predictions, name, logistic.measure, sample + used)
            figure, axes = chart_axes(quantity.noun if quantity.geometric else "value", "truth")
            order = np.argsort(across)
            axes.plot(across[order], truths[order], color=INK, zorder=3)
            least = across.min()  # Bins of numbers as large as timestamps would have no width.
            heights, edges = np.histogram(across[:sampled] - least, 50)
            axes.stairs(heights / heights.max() * 0.6, edges + least, fill=True, color=GREY)
            legend, meaning = [(GREY, "random objects of the reported data")], logistic.describe()
        else:
            subjects, ranked = "objects" if arity else "scenes", np.sort(truths[:sampled])
            figure, axes = chart_axes(f"share of {subjects} that are less true", "truth")
            axes.plot(np.linspace(0, 1, sampled), ranked, color=INK, zorder=3)
            across = np.searchsorted(ranked, truths) / sampled
            legend, meaning = [], meanings.get(name, "")
        given = predictions.expected[[example for example, _ in used]]
        for index, label in enumerate(predictions.class_titles[: len(PALETTE)]):
            if len(own := across[sampled:][given == index]):
                level = np.full(len(own), -0.06 * (index + 1))
                axes.plot(own, level, "|", color=PALETTE[index], alpha=0.6)
                legend.append((PALETTE[index], f"in the proofs of examples labelled {label}"))
        axes.set_yticks([0, 0.5, 1])
        title = name if predictions.label is None else f"{name}, for {predictions.label}"
        charts.append(Chart(title, meaning, figure, legend))
    return charts


def _sample(predictions: Predictions, arity: int) -> list[Occurrence]:
    counts, rng = predictions.scenes.counts[predictions.subjects.scene], np.random.default_rng(0)
    examples = rng.permutation(np.flatnonzero(counts >= arity))[:SAMPLED_SCENES].tolist()
    return [
        (example, tuple(objects))
        for example in examples
        for objects in rng.random((SAMPLED_TUPLES, counts[example])).argsort(1)[:, :arity].tolist()
    ]


def _row_of(measure: Measure, row: int) -> Callable[..., Tensor]:
    return lambda *z: measure(*z)[row]


def _with_quantity(
    predictions: Predictions, name: str, measure: Measure, uses: list[Occurrence]
) -> list[Occurrence]:
    """Without the objects that lack the attribute."""
    known = _measure(predictions, name, uses, _row_of(measure, 0))
    return [use for use, given in zip(uses, known, strict=True) if given]


def _quantities(
    predictions: Predictions, name: str, measure: Measure, uses: list[Occurrence]
) -> np.ndarray:
    """An attribute's exact value is the sum of several parts."""
    rows = range(1, 1 + (1 if measure.quantity.geometric else PARTS))
    return np.sum([_measure(predictions, name, uses, _row_of(measure, row)) for row in rows], 0)


@torch.no_grad()
def _measure(
    predictions: Predictions,
    name: str,
    uses: list[Occurrence],
    through: Callable[..., Tensor] | None = None,
) -> np.ndarray:
    """Each tuple's truth, or what ``through`` gives in place of the valuation function."""
    grounding, results = predictions.reasoner.grounding, np.zeros(len(uses))
    examples = [example for example, _ in uses]
    wanted, owners = np.unique(predictions.subjects.scene[examples], return_inverse=True)
    scenes = predictions.scenes[wanted]
    tuples = torch.tensor([objects for _, objects in uses], device=grounding.device)
    for part in map(np.sort, predictions.reasoner.batches(scenes)):
        valuation = grounding(Batch.of(scenes[part], grounding.device))
        rows = np.flatnonzero(np.isin(owners, part))
        scene = torch.as_tensor(np.searchsorted(part, owners[rows]), device=grounding.device)
        found = valuation.rows(name, scene, [*tuples[rows].T], through)
        results[rows] = found.reshape(-1, len(rows)).amax(0).cpu()
    return results

"""Writes the report's charts, and its tables as charts, to SVG and PDF files."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from rulesight.learning.summary import Summary
from rulesight.report.charts import GREY, PALETTE, Chart, chart_axes, training_charts
from rulesight.report.figure_files import VECTOR_FORMATS, file_content, paper_style, printable
from rulesight.report.pictures import FAINT, INK
from rulesight.report.scores import Scores
from rulesight.report.writing import check_destination, write

LONGEST_NAME = 60
MOST_COUNTS_SHOWN = 20  # classes


def write_charts(curves: list[Chart], scores: Scores, summary: Summary, folder: Path) -> None:
    """Each in both formats. Nothing is written if one would replace a file that is not ours."""
    contents: dict[Path, bytes] = {}
    with paper_style():
        charts = [*_confusions(scores), *curves, *training_charts(summary), *_results(summary)]
        for chart in charts:
            name = re.sub(r"\W+", "-", chart.title.lower()).strip("-")[:LONGEST_NAME] or "chart"
            while folder / f"{name}.{VECTOR_FORMATS[0]}" in contents:
                name += "-"
            _add_legend(chart)
            contents |= {
                folder / f"{name}.{one}": file_content(chart.figure, one) for one in VECTOR_FORMATS
            }
    for path in contents:
        check_destination(path)
    for path, content in contents.items():
        write(path, content)


def _add_legend(chart: Chart) -> None:
    """The page has these texts beside the picture."""
    axes = chart.figure.axes[0]
    axes.set_title(printable(f"{chart.title}: {chart.caption}".strip(": ")), size=8, color=INK)
    if chart.legend:
        keys = [Patch(color=colour, label=printable(text)) for colour, text in chart.legend]
        below = {"loc": "upper left", "bbox_to_anchor": (0, -0.22)}
        axes.legend(handles=keys, frameon=False, fontsize=8, **below)  # type: ignore[call-overload]


def _confusions(scores: Scores) -> Iterator[Chart]:
    for score in scores.splits:
        for confusion in score.confusions:
            names = [*map(printable, confusion)]
            counts = np.array([[*row.values()] for row in confusion.values()])
            figure = Figure(figsize=(2 + 0.3 * len(names),) * 2)
            axes = figure.subplots()
            axes.pcolormesh(counts, cmap="Blues", vmin=0)
            axes.set(aspect=1, xlabel="predicted", ylabel="label", ylim=(len(names), 0))
            middles = np.arange(len(names)) + 0.5
            axes.set_xticks(middles, names, rotation=90 if max(map(len, names)) > 6 else 0)
            axes.set_yticks(middles, names)
            for (row, column), count in np.ndenumerate(counts):
                if len(names) <= MOST_COUNTS_SHOWN:
                    colour = "white" if count > counts.max() / 2 else INK
                    place = column + 0.5, row + 0.5
                    axes.text(*place, str(count), color=colour, ha="center", va="center")
            about = f", {names[-1]}" * (len(score.confusions) > 1)
            yield Chart(f"Confusion, {score.split}{about}", score.title, figure)


def _results(summary: Summary) -> Iterator[Chart]:
    if summary.sizes:
        figure, axes = chart_axes("literals", "training accuracy")
        targets, legend = dict.fromkeys(row.target for row in summary.sizes), []
        for number, target in enumerate(targets):
            rows = sorted(
                (row.literals, row.accuracy) for row in summary.sizes if row.target == target
            )
            best = dict(rows)  # of each size, the last
            colour = PALETTE[number] if number < len(PALETTE) else GREY
            axes.plot([*best], [*best.values()], "o-", color=colour)
            legend += [(colour, target)] if len(targets) > 1 and colour != GREY else []
        yield Chart("Accuracy against size", "on the run's training data", figure, legend)
    if result := summary.cross_validation:
        figure, axes = chart_axes("fold", "held-out accuracy")
        axes.plot(range(1, len(result.accuracies) + 1), result.accuracies, "o", color=PALETTE[0])
        axes.axhline(result.mean, color=FAINT, linewidth=1)
        yield Chart(
            "Cross-validation", f"{result.mean:.3f} ± {result.standard_deviation:.3f}", figure
        )

"""One self-contained HTML page about a model on some data."""

from pathlib import Path
from typing import NamedTuple

from rulesight.learning.summary import Summary
from rulesight.report.chart_files import write_charts
from rulesight.report.charts import predicate_charts, training_charts
from rulesight.report.findings import UNITS, Findings
from rulesight.report.gallery import Gallery
from rulesight.report.markup import render
from rulesight.report.names import name_among, short_names
from rulesight.report.scores import Scores
from rulesight.report.writing import SIGNATURE
from rulesight.runs.predictions import Judged
from rulesight.runs.run_folder import Run


class Mention(NamedTuple):
    """An example that the run names."""

    name: str
    in_gallery: bool


def page(run: Run, predictions: Judged, chart_folder: Path | None) -> str:
    """Also writes the charts as files, if there is a folder for them."""
    findings, gallery = Findings(run), Gallery(predictions)
    scores, summary = Scores(predictions, run.record.summary), findings.summary
    data = gallery.data()
    curves = [
        chart
        for part, uses in zip(predictions.parts, gallery.uses, strict=True)
        for chart in predicate_charts(part, summary.parameters, uses)
    ]
    text = render(
        "page.html",
        signature=SIGNATURE,
        findings=findings,
        scores=scores,
        rival_scores=[scores.of_rival(rival) for rival in summary.rivals],
        # In other data, an example of the same name is another example.
        mentions=_mentions(summary, gallery.example_names() if scores.own else set()),
        classes=data["classes"],
        binary=data["binary"],
        weighed=predictions.parts[0].weights is not None,
        splits=[split for split in dict.fromkeys(predictions.scenes.splits) if split],
        training=training_charts(summary),
        curves=curves,
        gallery=data,
        example_count=len(predictions.labelled),
        listed_count=len(gallery.rows),
        unit=UNITS[predictions.reasoner.arity],
    )
    if chart_folder:
        write_charts(curves, scores, summary, chart_folder)
    return text


def _mentions(summary: Summary, shown: set[str]) -> dict[str, Mention]:
    recorded = [one.input for one in summary.suspects]
    recorded += [name for axiom in summary.axioms for name, _ in axiom.violations]
    mentions = {}
    for name, short in short_names(recorded).items():
        found = name_among(name, shown)
        mentions[name] = Mention(found or short, found is not None)
    return mentions

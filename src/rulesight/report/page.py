"""One self-contained HTML page about a model on some data."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rulesight.report.charts import predicate_charts, training_charts
from rulesight.report.findings import SPLIT_TITLES, Findings, class_names
from rulesight.report.gallery import Gallery
from rulesight.report.markup import render
from rulesight.report.writing import SIGNATURE
from rulesight.runs.model import Predictions
from rulesight.runs.run_folder import Run
from rulesight.scenes.labels import SPLITS, TRAIN


def page(run: Run, predictions: Predictions) -> str:
    findings, gallery = Findings(run), Gallery(predictions)
    data = gallery.data()
    curves = predicate_charts(predictions, findings.summary.parameters, gallery.uses)
    return render(
        "page.html",
        signature=SIGNATURE,
        findings=findings,
        splits=[*_metrics(predictions)],
        classes=class_names(predictions),
        training=training_charts(findings.summary),
        curves=curves,
        gallery=data,
    )


def _metrics(predictions: Predictions) -> Iterator[dict[str, Any]]:
    scenes = predictions.scenes
    for split in SPLITS:
        if (members := scenes.labelled & scenes.in_split(split)).any():
            part = replace(predictions, scenes=scenes[members], truths=predictions.truths[members])
            title = f"{SPLIT_TITLES[split]} data"
            if split == TRAIN and not any(part.scenes.splits):
                title = "data with no split, which learning takes as training data"
            yield part.metrics() | {"title": title}

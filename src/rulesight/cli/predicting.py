"""evaluate and predict."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from rulesight.cli.options import (
    Data,
    Detector,
    Device,
    Inputs,
    Json,
    Labels,
    ModelPath,
    Plugins,
    Target,
    open_model,
    output,
)

if TYPE_CHECKING:
    from rulesight.runs.predictions import LabelPredictions, Predictions

NO_RULE_APPLIES = "no rule applies"


def evaluate(
    model: ModelPath,
    data: Data,
    labels: Labels = None,
    target: Target = None,
    detector: Detector = None,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Score a model, on the test split where there is one."""
    with output(as_json) as emit:
        metrics = open_model(model, plugin, device, detector, target).evaluate(data, labels)
        unit = "examples" if metrics["unit"] == "scenes" else metrics["unit"]
        which = f"test {unit}"
        if metrics["split"] != "test":
            which = f"{unit}. There is no test split, so any that it was trained on count too."
        lines = [f"Accuracy {metrics['accuracy']:.3f} on {metrics['examples']} {which}"]
        if "labels" in metrics:
            lines.append("That is with every label right. Each alone:")
            lines += [
                f"{label}: accuracy {own['accuracy']:.3f}\n{_confusion_table(own['confusion'])}"
                for label, own in metrics["labels"].items()
            ]
        else:
            lines.append(_confusion_table(metrics["confusion"]))
        emit(metrics, "\n\n".join(lines))


def _confusion_table(confusion: dict[str, dict[str, int]]) -> str:
    rows = [["label \\ predicted", *confusion]]
    rows += [[label, *map(str, counts.values())] for label, counts in confusion.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def predict(
    model: ModelPath,
    paths: Inputs,
    target: Target = None,
    detector: Detector = None,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Label images, folders or scenes files."""
    with output(as_json) as emit:
        from rulesight.runs.predictions import Predictions

        learner = open_model(model, plugin, device, detector, target)
        if isinstance(judged := learner.predictions(paths), Predictions):
            chance_of = "true" if judged.binary else "that label"
            header = f"label  prob.  input  (the probability is that of {chance_of})"
            listed = [*_class_rows(judged, learner.model.run.record.labels)]
        else:
            header = "input: each label that holds, with its probability"
            listed = [*_label_rows(judged)]
        if not as_json:  # a program that reads standard output gets just a line for each example
            print(header, file=sys.stderr)
        emit([row for row, _ in listed], "\n".join(line for _, line in listed))


def _class_rows(found: "Predictions", spellings: list[Any] | None) -> Iterator[tuple[Any, str]]:
    """Each example's prediction, for JSON and as a line."""
    classes = spellings if not found.binary else None
    labels = [classes[i] for i in found.indexes] if classes else found.labels.tolist()
    subjects = found.subjects
    names, about = found.scenes.names[subjects.scene], subjects.objects.T.tolist()
    figures = (found.probabilities, found.greatest_truths, found.without_rule)
    for name, objects, title, label, probability, truth, without_rule in zip(
        names, about, found.names, labels, *(one.tolist() for one in figures), strict=True
    ):
        row = {"input": name, "label": label, "probability": round(probability, 6)}
        row |= {"truth": round(truth, 6)} | ({"objects": objects} if objects else {})
        row |= {"note": NO_RULE_APPLIES} if without_rule else {}
        shown = str(label).lower() if found.binary else str(label)
        note = f"  ({NO_RULE_APPLIES})" * without_rule
        yield row, f"{shown:5}  {probability:.3f}  {title}{note}"


def _label_rows(judged: "LabelPredictions") -> Iterator[tuple[Any, str]]:
    """Like ``_class_rows``, where a scene can have several labels."""
    labels = judged.classes.tolist()
    rows = zip(judged.names, judged.holds, judged.probabilities.tolist(), strict=True)
    for name, holds, chances in rows:
        holding = judged.classes[holds].tolist()
        probability = {label: round(one, 6) for label, one in zip(labels, chances, strict=True)}
        shown = ", ".join(f"{label} {probability[label]:.3f}" for label in holding)
        row = {"input": name, "label": holding, "probability": probability}
        yield row, f"{name}: {shown or 'no label'}"

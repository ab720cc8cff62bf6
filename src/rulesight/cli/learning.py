"""learn, evaluate, predict and demo."""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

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
    Thresholds,
    given,
    load_plugins,
    open_model,
    output,
    parse_thresholds,
)
from rulesight.errors import warn

if TYPE_CHECKING:
    from rulesight.runs.predictions import Judged, Predictions
    from rulesight.runs.run_folder import Run

NO_RULE_APPLIES = "no rule applies"
DEMO_PATTERN, DEMO_SIZES = "red-triangle", (160, 20, 40)


def learn(
    data: Data,
    out: Annotated[Path, Option("--out", "-o", help="The run folder to write.")],
    labels: Labels = None,
    config: Annotated[Path | None, Option(help="A YAML file of settings.")] = None,
    lang: Annotated[Path | None, Option(help="A folder of language files.")] = None,
    objective: Annotated[str | None, Option(help="bce or ltn. [default: bce]")] = None,
    kb: Annotated[Path | None, Option(help="A file of axioms; implies ltn.")] = None,
    seed: Annotated[int | None, Option(help="[default: 0]")] = None,
    folds: Annotated[int | None, Option(help="Also cross-validate, with this many folds.")] = None,
    forbid: Annotated[list[str] | None, Option(help="A literal not to use: color(_,red)")] = None,
    require: Annotated[list[str] | None, Option(help="A literal for every clause.")] = None,
    rules: Annotated[Path | None, Option(help="Keep these rules; train only predicates.")] = None,
    search: Annotated[bool | None, Option(help="Without, weigh those of clauses.txt.")] = None,
    concept: Annotated[str | None, Option(help="Train only this predicate.")] = None,
    pretrained: Annotated[Path | None, Option(help="Start from this run's predicates.")] = None,
    frozen: Annotated[list[str] | None, Option(help="A predicate not to train.")] = None,
    threshold: Thresholds = None,
    max_variables: Annotated[int | None, Option(help="Objects in a clause. [default: 6]")] = None,
    time_limit: Annotated[float | None, Option(help="Seconds for search and training.")] = None,
    allow_unfamiliar: Annotated[
        bool, Option("--allow-unfamiliar", help="Learn even if the detector is out of its depth.")
    ] = False,
    target: Target = None,
    detector: Detector = None,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Learn a program, print it, and save it."""
    from rulesight.learning.settings import Settings
    from rulesight.runs.run_folder import check_destination, is_run
    from rulesight.search.budget import INTERRUPTED

    options = given(
        lang=lang,
        objective=objective,
        kb=kb,
        seed=seed,
        folds=folds,
        forbid=forbid,
        require=require,
        rules=rules,
        search=search,
        concept=concept,
        pretrained=pretrained,
        frozen=frozen,
        thresholds=parse_thresholds(threshold),
        max_variables=max_variables,
        time_limit=time_limit,
        allow_unfamiliar=allow_unfamiliar or None,
        target=target,
        detector=detector,
        device=device,
    )
    with output(as_json) as emit:
        Settings.of(options, config)
        check_destination(out)
        from rulesight.learner import RuleLearner
        from rulesight.report.overview import overview

        learner = RuleLearner(load_plugins(plugin), config, **options).fit(data, labels or None)
        if learner.summary and learner.summary.stopped == INTERRUPTED and is_run(out):
            out = Path(f"{out.resolve()}-interrupted")  # the finished run stays
        elif learner.model.run.would_lose_rules(out):
            warn(f"No rule was found, so the program in {out} is kept.")
            out = Path(f"{out.resolve()}-no-rule")
        learner.save(out)
        emit(
            _document(learner.model.run) | {"output": str(out)},
            f"{overview(learner.model.run, brief=True)}\nSaved in {out}",
        )


def _document(run: "Run") -> dict[str, Any]:
    assert run.record.summary is not None
    summary = asdict(run.record.summary)
    short = {
        key: value for key, value in summary.items() if key not in ("loss", "weights", "sizes")
    }
    return short | {"thresholds": run.thresholds, "fallback": run.record.fallback}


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
        metrics = open_model(model, plugin, device, detector, target).evaluate(data, labels or None)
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
        learner = open_model(model, plugin, device, detector, target)
        judged = learner.predictions(paths)
        if judged.parts[0].label is None:
            chance_of = "true" if judged.parts[0].binary else "that label"
            header = f"label  prob.  input  (the probability is that of {chance_of})"
            listed = [*_class_rows(judged.parts[0], learner.model.run.record.labels)]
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


def _label_rows(judged: "Judged") -> Iterator[tuple[Any, str]]:
    """Like ``_class_rows``, where a scene can have several labels."""
    holds = {part.label: part.labels.tolist() for part in judged.parts}
    chances = {part.label: part.probabilities.tolist() for part in judged.parts}
    for i, name in enumerate(judged.names):
        holding = [label for label in holds if holds[label][i]]
        probability = {label: round(chances[label][i], 6) for label in chances}
        shown = ", ".join(f"{label} {probability[label]:.3f}" for label in holding)
        row = {"input": name, "label": holding, "probability": probability}
        yield row, f"{name}: {shown or 'no label'}"


def demo(
    out: Annotated[
        Path | None, Option("--out", "-o", help="Keep the figures and run here.")
    ] = None,
    seed: int = 0,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Draw figures by a hidden rule, learn the rule from their pixels, and show it."""
    with output(as_json) as emit, tempfile.TemporaryDirectory() as scratch:
        from rulesight.generation import generate
        from rulesight.learner import RuleLearner
        from rulesight.report.overview import overview

        folder = out or Path(scratch)
        learner = RuleLearner(load_plugins(plugin), **given(seed=seed, device=device))
        generate(DEMO_PATTERN, folder / "figures", *DEMO_SIZES, seed=seed)
        learner.fit(folder / "figures")
        if out:
            learner.save(folder / "run")
        opening = f"Drew {sum(DEMO_SIZES)} figures by a hidden rule, and learned from their pixels:"
        emit(
            _document(learner.model.run), f"{opening}\n\n{overview(learner.model.run, brief=True)}"
        )

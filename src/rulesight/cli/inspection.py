"""show, rename, explain, report and export."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulesight.cli.options import (
    Data,
    Detector,
    Device,
    Json,
    Labels,
    ModelPath,
    Plugins,
    Target,
    load_plugins,
    open_model,
    output,
    split_names,
)
from rulesight.errors import RulesightError


def show(
    model: ModelPath,
    target: Target = None,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Print a program in Prolog and in English, with its rivals."""
    from rulesight.report.findings import Findings
    from rulesight.report.overview import overview
    from rulesight.report.portraits import terminal
    from rulesight.runs.run_folder import Run
    from rulesight.runs.without_data import checked

    console = terminal()
    with output(as_json) as emit:
        run = checked(Run.open(model).about(target), load_plugins(plugin))
        emit(Findings(run).to_dict(), overview(run, console=console))


def rename(
    run: Annotated[Path, Argument(metavar="RUN", help="A run folder.")],
    old: Annotated[str, Argument(metavar="OLD", help="An invented concept, such as concept_1.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its name from now on, such as three.")],
    as_json: Json = False,
) -> None:
    """Give an invented concept a name, everywhere in a run."""
    from rulesight.report.overview import overview
    from rulesight.runs.renaming import renamed
    from rulesight.runs.run_folder import Run

    with output(as_json) as emit:
        result = renamed(Run.open(run), old, new)
        result.save(result.folder or run)
        program = [{"clause": str(clause)} for clause in result.files.clauses]
        emit({"old": old, "new": new, "program": program}, overview(result, brief=True))


def explain(
    model: ModelPath,
    image: Annotated[Path, Argument(metavar="IMAGE", help="An image, or a file of scenes.")],
    out: Annotated[
        Path | None,
        Option("--out", "-o", help="The PNG, SVG or PDF to write. [default: a PNG in the cache]"),
    ] = None,
    index: Annotated[str | None, Option(help="Which scene: a number from 0, or its name.")] = None,
    objects: Annotated[
        str | None, Option(help="For a target about objects, which: 2, or 0,3.")
    ] = None,
    target: Target = None,
    detector: Detector = None,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Say why an image gets its label, and mark the objects in question."""
    with output(as_json) as emit:
        learner = open_model(model, plugin, device, detector, target)
        scene = int(index) if index and index.removeprefix("-").isdecimal() else index
        explanation = learner.explain(image, scene, _object_numbers(objects))
        picture = explanation.save(out)
        emit(
            explanation.to_dict() | {"picture": str(picture)},
            f"{explanation}\n\nPicture: {picture}",
        )


def _object_numbers(text: str | None) -> list[int] | None:
    try:
        return [int(name.removeprefix("obj")) for name in split_names(text)] or None
    except ValueError:
        raise RulesightError(f"Write --objects as 2 or as 0,3, not '{text}'.") from None


def report(
    model: ModelPath,
    data: Data,
    out: Annotated[Path, Option("--out", "-o", help="The HTML file to write.")],
    charts: Annotated[Path | None, Option(help="A folder for the charts as SVG and PDF.")] = None,
    labels: Labels = None,
    target: Target = None,
    detector: Detector = None,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Write one page with the program, its metrics and a proof for each image."""
    with output(as_json) as emit:
        open_model(model, plugin, device, detector, target).report(data, out, labels, charts)
        emit(
            {"report": str(out), "bytes": out.stat().st_size, "charts": charts and str(charts)},
            f"Wrote {out}" + (f", and the charts in {charts}" if charts else ""),
        )


def export(
    model: ModelPath,
    out: Annotated[Path, Option("--out", "-o", help="The Prolog file to write.")],
    facts: Annotated[
        list[Path] | None,
        Option("--facts", "--data", help="Add the facts of these images or scenes."),
    ] = None,
    labels: Labels = None,
    target: Target = None,
    detector: Detector = None,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Write a program that SWI-Prolog runs to the same predictions."""
    with output(as_json) as emit:
        open_model(model, plugin, device, detector, target).export(out, facts, labels)
        emit(
            {"export": str(out), "bytes": out.stat().st_size, "facts": bool(facts)},
            f"Wrote {out}. In SWI-Prolog, ask: predicted(Scene, Label).",
        )

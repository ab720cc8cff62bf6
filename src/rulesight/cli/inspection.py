"""show, explain, report and export."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulesight.cli.options import (
    Data,
    Detector,
    Device,
    Json,
    ModelPath,
    Plugins,
    open_model,
    output,
)


def show(
    model: ModelPath, plugin: Plugins = None, device: Device = None, as_json: Json = False
) -> None:
    """Print a program in Prolog and in English, with its rivals."""
    from rulesight.report.findings import Findings
    from rulesight.report.overview import overview
    from rulesight.runs.run_folder import Run

    with output(as_json) as emit:
        run = Run.open(model)
        emit(Findings(run).to_dict(), overview(run))


def explain(
    model: ModelPath,
    image: Annotated[Path, Argument(metavar="IMAGE", help="An image, or a scenes file.")],
    out: Annotated[
        Path | None, Option("--out", "-o", help="The PNG to write. [default: in the cache]")
    ] = None,
    index: Annotated[int | None, Option(help="Which scene of a scenes file, from 0.")] = None,
    detector: Detector = None,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Say why an image gets its label, and mark the objects in question."""
    with output(as_json) as emit:
        explanation = open_model(model, plugin, device, detector).explain(image, index)
        picture = explanation.save(out)
        emit(
            explanation.to_dict() | {"picture": str(picture)},
            f"{explanation}\n\nPicture: {picture}",
        )


def report(
    model: ModelPath,
    data: Data,
    out: Annotated[Path, Option("--out", "-o", help="The HTML file to write.")],
    detector: Detector = None,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Write one page with the program, its metrics and a proof for each image."""
    with output(as_json) as emit:
        open_model(model, plugin, device, detector).report(data, out)
        emit({"report": str(out), "bytes": out.stat().st_size}, f"Wrote {out}")


def export(
    model: ModelPath,
    out: Annotated[Path, Option("--out", "-o", help="The Prolog file to write.")],
    facts: Annotated[
        list[Path] | None,
        Option("--facts", "--data", help="Add the facts of these images or scenes."),
    ] = None,
    detector: Detector = None,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Write a program that SWI-Prolog runs to the same predictions."""
    with output(as_json) as emit:
        open_model(model, plugin, device, detector).export(out, facts or None)
        emit(
            {"export": str(out), "bytes": out.stat().st_size, "facts": bool(facts)},
            f"Wrote {out}. In SWI-Prolog, ask: predicted(Scene, Label).",
        )


COMMANDS: tuple[Callable[..., None], ...] = (show, explain, report, export)

"""The arguments that several commands share, and the one way in which they print."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulesight.errors import RulesightError

if TYPE_CHECKING:
    from rulesight.learner import RuleLearner

ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A run folder, a rules file or a language folder.")
]
Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA...",
        help="An image folder, scenes files, COCO or YOLO annotations, or a CSV of objects.",
    ),
]
Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", help="Images, folders, or files of objects as for learn."),
]
Labels = Annotated[
    list[Path] | None, typer.Option("--labels", help="A CSV of file names, labels and splits.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", help="A Python file with your own valuation functions."),
]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:1 and so on. [default: auto]")]
Detector = Annotated[
    Path | None,
    typer.Option(
        help="A folder from train-detector, a checkpoint's YAML file, or FILE.py:FUNCTION."
    ),
]
Target = Annotated[
    str | None,
    typer.Option(
        help="The target: a new name, one of several labels, an attribute or a relationship."
    ),
]
Colors = Annotated[str | None, typer.Option(help="The colours to draw: red,green,blue")]
Shapes = Annotated[str | None, typer.Option(help="The shapes to draw: square,circle")]
Seed = Annotated[int, typer.Option(min=0)]
Thresholds = Annotated[
    list[str] | None, typer.Option("--threshold", help="A predicate's threshold: closeby=0.3")
]


@contextmanager
def output(as_json: bool) -> Iterator[Callable[[Any, str], None]]:
    """Yields ``emit(document, text)``. Whatever else gets printed goes to standard error."""
    stdout = sys.stdout

    def emit(document: Any, text: str) -> None:
        encoding = stdout.encoding or "utf-8"
        content = json.dumps(document) if as_json else text
        print(content.encode(encoding, "backslashreplace").decode(encoding), file=stdout)

    with redirect_stdout(sys.stderr):
        yield emit


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set."""
    return {key: value for key, value in options.items() if value not in (None, [], {})}


def load_plugins(paths: list[Path] | None) -> list[Any]:
    if not paths:
        return []
    from rulesight.valuation.custom import load_plugin

    return [marked for path in dict.fromkeys(paths) for marked in load_plugin(path)]


def open_model(
    path: Path,
    plugins: list[Path] | None,
    device: str | None,
    detector: Path | None,
    target: str | None,
) -> RuleLearner:
    from rulesight.learner import RuleLearner

    return RuleLearner.load(
        path, load_plugins(plugins), **given(device=device, detector=detector, target=target)
    )


def parse_thresholds(texts: list[str] | None) -> dict[str, float]:
    try:
        pairs = [text.split("=") for text in texts or ()]
        return {name.strip(): float(value) for name, value in pairs}
    except ValueError:
        raise RulesightError("Write a threshold as NAME=NUMBER, such as closeby=0.3.") from None


def split_names(text: str | None) -> list[str]:
    return [name for part in (text or "").split(",") if (name := part.strip())]

"""The commands, and how their errors and warnings are printed."""

import errno
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

import rulesight
from rulesight.cli import data, detector, inspection, learning, predicting
from rulesight.errors import RulesightError, RulesightWarning

USER_MISTAKE = 2

app = typer.Typer(
    help="Learn readable logic rules from images. Start with: rulesight demo",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: tuple[Callable[..., None], ...] = (
    learning.learn,
    predicting.evaluate,
    predicting.predict,
    inspection.show,
    inspection.rename,
    inspection.explain,
    inspection.report,
    inspection.export,
    data.detect,
    data.generate,
    detector.train_detector,
    learning.demo,
)
for command in COMMANDS:
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(rulesight.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def run(arguments: Sequence[str] | None = None) -> None:
    """Runs one command, and exits with its status."""
    with warnings.catch_warnings():
        warnings.simplefilter("default", RulesightWarning)
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="rulesight")
        except RulesightError as error:
            _fail(str(error))
        except OSError as error:
            remedy = " Free some space, or write elsewhere." * (error.errno == errno.ENOSPC)
            place = f"{error.filename}: " if error.filename else ""
            _fail(f"{place}{error.strerror or error}.{remedy}")
        except MemoryError:
            _fail("Out of memory. Try fewer or smaller inputs at a time.")


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _fail(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(USER_MISTAKE)

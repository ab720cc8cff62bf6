"""Shows the pictures of a run's concepts. Nothing here needs torch."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rulesight.runs.record import Portrait
from rulesight.runs.run_folder import Run

if TYPE_CHECKING:
    from PIL import Image
    from rich.console import Console

TERMINAL_TILE = 16  # columns for a crop; each character shows two pixels, one above the other


@dataclass(frozen=True)
class Pictured:
    """``path`` is None until the run is saved."""

    name: str
    portrait: Portrait
    png: bytes
    path: str | None

    @property
    def sheet(self) -> Image.Image | None:
        """None if the file has been damaged, which is no reason to refuse the run."""
        from PIL import Image

        try:
            return Image.open(io.BytesIO(self.png), formats=["PNG"]).convert("RGB")
        except (OSError, SyntaxError, Image.DecompressionBombError):
            return None

    @property
    def how_often(self) -> str | None:
        if (share := self.portrait.share) is None:
            return None
        subjects = {1: "objects", 2: "pairs"}.get(self.portrait.arity, "tuples")
        return f"true of about {share:.{0 if share >= 0.01 else 1}%} of the training {subjects}"


def pictured_in(run: Run) -> list[Pictured]:
    """Those that the program still mentions, if it was edited."""
    saved = run.record.files if run.folder else {}
    return [
        Pictured(
            name,
            one,
            run.figures[one.figure],
            str(run.folder / one.figure) if run.folder and one.figure in saved else None,
        )
        for name, one in run.record.portraits.items()
        if one.figure in run.figures and (name in run.named or not run.edited)
    ]


def terminal() -> Console | None:
    """Standard output, if it can show pictures."""
    from rich.console import Console

    console = Console(file=sys.stdout)
    colourful = console.color_system in ("256", "truecolor") and not console.no_color
    shows = console.is_terminal and not console.is_jupyter and not console.options.ascii_only
    return console if shows and colourful else None


def in_half_blocks(pictured: Pictured, console: Console) -> Iterator[str]:
    """The lines of a sheet's rows, each with as many examples as the terminal has room for."""
    from PIL import Image
    from rich.color import Color
    from rich.style import Style
    from rich.text import Text

    from rulesight.runs.contact_sheet import examples_in

    arity, sheet = pictured.portrait.arity, pictured.sheet
    if sheet is None:
        return
    size = arity * TERMINAL_TILE, TERMINAL_TILE
    room = max((console.width - 4) // (size[0] + 1), 1)
    for number, title in enumerate(pictured.portrait.rows):
        yield f"    {title if title.isprintable() else ascii(title)}:"
        examples = [*examples_in(sheet, number, arity)][:room]
        tiles = [one.resize(size, Image.Resampling.BOX).tobytes() for one in examples]
        for y in range(0, TERMINAL_TILE, 2):
            line = Text("   ")
            for tile in tiles:
                line.append(" ")
                for x in range(size[0]):
                    starts = (3 * (row * size[0] + x) for row in (y, y + 1))
                    upper, lower = (Color.from_rgb(*tile[at : at + 3]) for at in starts)
                    line.append("▀", Style(color=upper, bgcolor=lower))
            with console.capture() as captured:
                console.print(line, end="", soft_wrap=True)
            yield captured.get()

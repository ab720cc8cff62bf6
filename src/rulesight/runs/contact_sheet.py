"""The layout of a concept's picture: titled rows of crops, or of pairs of crops."""

import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

TILE, COLUMNS = 56, 12  # a crop's side, and how many crops a row has room for
_MARGIN, _GAP, _TITLE, _CAPTION = 12, 6, 22, 20
_ROW_HEIGHT = _TITLE + TILE + _CAPTION
_INK, _FAINT, _FRAME = "#1c2330", "#667085", "#c3c9d4"


class Row(NamedTuple):
    """``crops`` is (examples, arity, 3, TILE, TILE) uint8, and each example has a truth."""

    title: str
    crops: np.ndarray
    truths: Sequence[float]


def examples_per_row(arity: int) -> int:
    return max(COLUMNS // arity, 1)


def draw_sheet(rows: Sequence[Row], arity: int) -> bytes:
    """As a PNG. It does not name the concept, so it stays right when that is renamed."""
    right, bottom = _corner(len(rows), examples_per_row(arity), 0, arity)
    sheet = Image.new("RGB", (right - _GAP * arity + _MARGIN, bottom - _TITLE + _GAP), "white")
    pen, large, small = ImageDraw.Draw(sheet), *map(ImageFont.load_default, (15, 11))
    for number, row in enumerate(rows):
        pen.text((_MARGIN, _corner(number, 0, 0, arity)[1] - _TITLE), row.title, _INK, large)
        for example, (crops, truth) in enumerate(zip(row.crops, row.truths, strict=True)):
            for place, crop in enumerate(crops):
                tile = Image.fromarray(crop.transpose(1, 2, 0))
                sheet.paste(tile, _corner(number, example, place, arity))
            x, y = _corner(number, example, 0, arity)
            pen.rectangle((x - 1, y - 1, x + arity * TILE, y + TILE), outline=_FRAME)
            pen.text((x + arity * TILE / 2, y + TILE + 3), f"{truth:.2f}", _FAINT, small, "ma")
    content = io.BytesIO()
    sheet.save(content, "PNG")
    return content.getvalue()


def examples_in(sheet: Image.Image, row: int, arity: int) -> Iterator[Image.Image]:
    """Cuts a row's examples out again. The crops of a pair stand side by side."""
    for example in range(examples_per_row(arity)):
        x, y = _corner(row, example, 0, arity)
        if sheet.crop((x - 1, y - 1, x, y)).getextrema() != ((255, 255),) * 3:  # it has a frame
            yield sheet.crop((x, y, x + arity * TILE, y + TILE))


def _corner(row: int, example: int, place: int, arity: int) -> tuple[int, int]:
    x = _MARGIN + example * arity * (TILE + _GAP) + place * TILE
    return x, _MARGIN + row * _ROW_HEIGHT + _TITLE

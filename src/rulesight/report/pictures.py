"""Marks objects in an image, and sets a proof beside it."""

import base64
import importlib.util
import io
import itertools
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from rulesight.kandinsky.drawing import COLORS, POLYGONS, paint, random_shade
from rulesight.perception.images import as_rgb, blank_image, read_image, scale_image
from rulesight.report.writing import SIGNATURE
from rulesight.scenes.schema import likeliest

SIDE, MARGIN, LEADING, TYPE_SIZE = 440, 24, 26, 16
MOST_LINES, LONGEST_LINE, MOST_WRAPS = 80, 110, 20
POINT_SIDE = 0.04  # of the image
INK, FAINT, HOLDS, FAILS = "#1c2330", "#667085", "#0b7a4b", "#c2185b"
BACKGROUND, UNKNOWN_SHADE = (226, 228, 232), (140, 145, 155)
GROUP_SHADES = ("#6a1b9a", "#e65100", "#00697a", "#4e342e", "#283593", "#827717")

Objects = Sequence[Mapping[str, Any]]
Groups = Sequence[Sequence[tuple[int, int]]]  # each as the pairs of members to join


class MarkedScene(NamedTuple):
    """``marked`` says of some objects whether they are clear of every literal that fails."""

    image: Path | np.ndarray | None
    objects: Objects
    marked: Mapping[int, bool]
    groups: Groups


class Line(NamedTuple):
    depth: int
    text: str
    truth: float
    note: str

    @property
    def holds(self) -> bool:
        return self.truth > 0.5


class TextRow(NamedTuple):
    """A line as it is set beside a picture."""

    start: str
    start_colour: str
    text: str
    colour: str


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    """One of matplotlib's, found without the second that importing it takes."""
    spec = importlib.util.find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / f"mpl-data/fonts/ttf/{name}.ttf", size)


@cache
def shade_of(color: str | None) -> tuple[int, int, int]:
    return random_shade(color, np.random.default_rng(0)) if color in COLORS else UNKNOWN_SHADE


def look_of(attributes: Mapping[str, Any]) -> tuple[str, tuple[int, int, int]]:
    """The shape and shade in which to draw an object; a grey square where they are unknown."""
    color, shape = (str(likeliest(attributes.get(key))) for key in ("color", "shape"))
    return shape if shape in POLYGONS else "square", shade_of(color)


def drawn_boxes(objects: Objects) -> dict[int, np.ndarray]:
    """Those of the objects that have one. A mere point gets a box that can be seen."""
    boxes = {i: np.array(one["box"], float) for i, one in enumerate(objects) if "box" in one}
    around = np.array([-1, -1, 1, 1]) * POINT_SIDE / 2
    return {i: box + around if (box[:2] == box[2:]).all() else box for i, box in boxes.items()}


def pixels_of(image: Path | np.ndarray | None, side: int) -> np.ndarray | None:
    """A scene's image at this size. A scenes file may well name one that is not at hand."""
    if isinstance(image, np.ndarray):
        return scale_image(as_rgb(image), side)
    return scale_image(read_image(image), side) if image and image.is_file() else None


def marked_figure(scene: MarkedScene) -> Image.Image | None:
    """With no image, the objects are drawn. With no boxes either, there is nothing to show."""
    image, objects, marked, groups = scene
    boxes = {i: box * SIDE for i, box in drawn_boxes(objects).items()}
    if (pixels := pixels_of(image, SIDE)) is None:
        if not boxes:
            return None
        pixels = blank_image(SIDE, SIDE, BACKGROUND)
        for i, box in boxes.items():
            shape, shade = look_of(objects[i])
            paint(pixels, POLYGONS[shape], box, shade, smooth=True)
    figure = Image.fromarray(pixels)
    pen, font = ImageDraw.Draw(figure), _font("DejaVuSans-Bold", 13)
    for ends, colour in group_lines(groups, boxes):
        pen.line(ends.ravel().tolist(), "white", 4)
        pen.line(ends.ravel().tolist(), colour, 2)
    frames = {i: (boxes[i] + [-5, -5, 5, 5]).tolist() for i in marked if i in boxes}
    for i, frame in frames.items():
        pen.rounded_rectangle(frame, 5, outline=HOLDS if marked[i] else FAILS, width=3)
    middle = np.mean([frame[1] for frame in frames.values()] or [0])
    for i, (left, top, _, bottom) in frames.items():
        width = font.getlength(f"obj{i}") + 10
        # Tags point away from the other marked objects, which are often close by.
        above = bottom > figure.height - 20 or (top > 20 and top <= middle)
        x, y = min(max(left, 0), figure.width - width), top - 19 if above else bottom
        pen.rounded_rectangle((x, y, x + width, y + 19), 4, HOLDS if marked[i] else FAILS)
        pen.text((x + 5, y + 2), f"obj{i}", "white", font)
    return figure


def group_lines(
    groups: Groups, boxes: Mapping[int, np.ndarray]
) -> Iterator[tuple[np.ndarray, str]]:
    """The two ends of each line, and its group's colour."""
    for pairs, colour in zip(groups, itertools.cycle(GROUP_SHADES)):
        for pair in pairs:
            yield np.array([boxes[i].reshape(2, 2).mean(0) for i in pair]), colour


def proof_rows(lines: Sequence[Line], legend: Mapping[int, str]) -> list[TextRow]:
    rows = []
    for line in lines[:MOST_LINES]:
        text = "  " * line.depth + line.text + f"  % {line.note}" * bool(line.note)
        mark, colour = ("✓", HOLDS) if line.holds else ("✗", FAILS)
        rows.append(TextRow(f"{mark} {line.truth:.2f}", colour, text, INK if line.holds else FAILS))
    if more := len(lines[MOST_LINES:]):
        rows.append(TextRow("", FAINT, f"and {more} more lines", FAINT))
    rows.append(TextRow("", FAINT, "", FAINT))
    rows += [TextRow(f"obj{i}", FAINT, text, FAINT) for i, text in [*legend.items()][:MOST_LINES]]
    return [part for row in rows for part in _wrapped(row)]


def _wrapped(row: TextRow) -> list[TextRow]:
    """A long text goes on in further rows, which are indented a little more."""
    indent = min(len(row.text) - len(row.text.lstrip()) + 4, LONGEST_LINE // 2)
    first, *rest = textwrap.wrap(
        row.text, LONGEST_LINE, subsequent_indent=" " * indent, max_lines=MOST_WRAPS
    ) or [""]
    return [row._replace(text=first), *(row._replace(start="", text=text) for text in rest)]


def explanation_picture(
    figure: Image.Image | None, headline: str, rows: Sequence[TextRow]
) -> Image.Image:
    font, bold = _font("DejaVuSansMono", TYPE_SIZE), _font("DejaVuSans-Bold", 20)
    left, indent = MARGIN + (figure.width + MARGIN if figure else 0), font.getlength("x" * 8)
    widths = [indent + font.getlength(row.text) for row in rows]
    width = left + max(*widths, bold.getlength(headline[:LONGEST_LINE])) + MARGIN
    height = max(figure.height if figure else 0, LEADING * (len(rows) + 1.6)) + 2 * MARGIN
    picture = Image.new("RGB", (int(width), int(height)), "white")
    if figure:
        picture.paste(figure, (MARGIN, MARGIN))
    pen = ImageDraw.Draw(picture)
    pen.text((left, MARGIN), headline[:LONGEST_LINE], INK, bold)
    for number, (start, colour, text, ink) in enumerate(rows):
        y = MARGIN + LEADING * (number + 1.6)
        pen.text((left, y), start, colour, font)
        pen.text((left + indent, y), text, ink, font)
    return picture


def with_sheets(picture: Image.Image, sheets: Mapping[str, Image.Image]) -> Image.Image:
    """Puts the picture of each concept below, under its name."""
    width = max([picture.width, *(sheet.width + MARGIN for sheet in sheets.values())])
    height = picture.height + sum(LEADING + sheet.height for sheet in sheets.values())
    whole, y = Image.new("RGB", (width, height), "white"), picture.height
    whole.paste(picture)
    pen, font = ImageDraw.Draw(whole), _font("DejaVuSans-Bold", TYPE_SIZE)
    for name, sheet in sheets.items():
        pen.text((MARGIN, y), f"{name}, on the training data", INK, font)
        whole.paste(sheet, (MARGIN // 2, y + LEADING - MARGIN // 4))
        y += LEADING + sheet.height
    return whole


def png(picture: Image.Image) -> bytes:
    content, notes = io.BytesIO(), PngInfo()
    notes.add_text("Software", SIGNATURE)
    picture.save(content, "PNG", pnginfo=notes, compress_level=3)
    return content.getvalue()


def data_url(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"

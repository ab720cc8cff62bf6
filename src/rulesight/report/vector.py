"""Figures for a paper: SVG and PDF, in which text stays text."""

import io
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle
from PIL import Image

from rulesight.kandinsky.drawing import POLYGONS
from rulesight.report.pictures import (
    BACKGROUND,
    FAILS,
    HOLDS,
    INK,
    MarkedScene,
    TextRow,
    drawn_boxes,
    group_lines,
    look_of,
    pixels_of,
)
from rulesight.report.writing import SIGNATURE

FORMATS = ("svg", "pdf")
PICTURE_PIXELS = 1200
SIDE, GAP, LEADING, TYPE_SIZE, INDENT = 220, 14, 13, 8, 40  # in points
_POINTS_PER_INCH = 72
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rulesight",  # the same figure gives the same file
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # a $ in a user's name is no formula
    "text.usetex": False,
}


def paper_style() -> AbstractContextManager[None]:
    """Texts must be made, and not only saved, within it."""
    return matplotlib.rc_context(_STYLE)


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def file_content(figure: Figure, format_: str) -> bytes:
    """With our signature in a comment, so that a later figure may replace it."""
    content, no_date = io.BytesIO(), {"Date" if format_ == "svg" else "CreationDate": None}
    with paper_style():
        figure.savefig(content, format=format_, bbox_inches="tight", metadata=no_date)
    if format_ == "svg":
        return content.getvalue().replace(b"?>\n", f"?>\n<!-- {SIGNATURE} -->\n".encode(), 1)
    # Only at its end can a PDF take a comment without moving what its index points to.
    body, last_word, ending = content.getvalue().rpartition(b"startxref")
    return body + f"% {SIGNATURE}\n".encode() + last_word + ending


def explanation_figure(
    scene: MarkedScene, headline: str, rows: Sequence[TextRow], sheets: Mapping[str, Image.Image]
) -> Figure:
    """The marked picture, its proof beside it, and the pictures of concepts below."""
    figure = Figure(figsize=(SIDE / _POINTS_PER_INCH,) * 2)

    def write(x: float, y: float, text: str, colour: str, **font: Any) -> None:
        """From the top left, in points. Saving widens the figure to hold it."""
        figure.text(x / SIDE, 1 - y / SIDE, printable(text), color=colour, va="top", **font)

    with paper_style():
        pixels = pixels_of(scene.image, PICTURE_PIXELS)
        boxes = drawn_boxes(scene.objects)
        width = SIDE if pixels is None else SIDE * pixels.shape[1] / max(pixels.shape[:2])
        left = width + GAP if pixels is not None or boxes else 0
        if left:
            _draw_scene(figure.add_axes((0, 0, 1, 1)), scene, pixels)
        write(left, 0, headline, INK, size=TYPE_SIZE + 2, weight="bold")
        font = {"size": TYPE_SIZE, "family": "monospace"}
        for number, row in enumerate(rows):
            y = LEADING * (number + 1.6)
            indent = (len(row.text) - len(row.text.lstrip())) * TYPE_SIZE * 0.6
            write(left, y, row.start, row.start_colour, **font)
            write(left + INDENT + indent, y, row.text.lstrip(), row.colour, **font)
        top = max(SIDE if left else 0, LEADING * (len(rows) + 1.6)) + GAP
        for name, sheet in sheets.items():
            write(0, top, f"{name}, on the training data", INK, size=TYPE_SIZE, weight="bold")
            height = 2 * SIDE * sheet.height / sheet.width
            top += LEADING + height
            axes = figure.add_axes((0, 1 - top / SIDE, 2, height / SIDE))
            axes.imshow(sheet, interpolation="none")
            axes.set_axis_off()
    return figure


def _draw_scene(axes: Axes, scene: MarkedScene, pixels: np.ndarray | None) -> None:
    boxes, marked = drawn_boxes(scene.objects), scene.marked
    if pixels is None:
        axes.add_patch(Rectangle((0, 0), 1, 1, color=_colour(BACKGROUND)))
        for i, box in boxes.items():
            shape, shade = look_of(scene.objects[i])
            corners = box[:2] + POLYGONS[shape] * (box[2:] - box[:2])
            axes.add_patch(Polygon(corners, facecolor=_colour(shade)))
    else:
        height, width = np.array(pixels.shape[:2]) / max(pixels.shape[:2])
        axes.imshow(pixels, extent=(0, width, height, 0), interpolation="none")
    for ends, colour in group_lines(scene.groups, boxes):
        axes.plot(*ends.T, color=colour, linewidth=1)
    frames = {i: boxes[i] + [-0.01, -0.01, 0.01, 0.01] for i in marked if i in boxes}
    middle = np.mean([frame[1] for frame in frames.values()] or [0])
    for i, (x1, y1, x2, y2) in frames.items():
        colour = HOLDS if marked[i] else FAILS
        axes.add_patch(
            Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=colour, linewidth=1.5)
        )
        above = y2 > 0.95 or 0.05 < y1 <= middle  # away from the other marked objects
        tag = {"facecolor": colour, "edgecolor": "none", "pad": 1}
        place = max(x1, 0), y1 if above else y2 + 0.01
        axes.text(
            *place, f"obj{i}", color="white", size=7, va="bottom" if above else "top", bbox=tag
        )
    axes.set(xlim=(0, 1), ylim=(1, 0))
    axes.set_axis_off()


def _colour(shade: Sequence[int]) -> tuple[float, float, float]:
    red, green, blue = shade
    return red / 255, green / 255, blue / 255

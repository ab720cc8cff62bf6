"""Marks objects in their scene, and sets a proof beside it."""

import itertools
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle
from PIL import Image

from rulesight.kandinsky.drawing import POLYGONS
from rulesight.reasoning.proofs import Proof
from rulesight.report.figure_files import PNG_DPI, paper_style, printable
from rulesight.report.group_trees import Tree
from rulesight.report.pictures import (
    BACKGROUND,
    FAILS,
    FAINT,
    GROUP_SHADES,
    HOLDS,
    INK,
    Objects,
    drawn_boxes,
    look_of,
    pixels_of,
)

PICTURE_PIXELS = 1200
MOST_LINES, LONGEST_LINE, MOST_WRAPS = 80, 110, 20
SIDE, GAP, LEADING, TYPE_SIZE, INDENT = 220, 14, 13, 8, 40  # in points
_POINTS_PER_INCH = 72


class MarkedScene(NamedTuple):
    """``marked`` says of some objects whether they are clear of every literal that fails."""

    image: Path | np.ndarray | None
    objects: Objects
    marked: Mapping[int, bool]
    groups: Sequence[Tree]


class TextRow(NamedTuple):
    """A line as it is set beside a picture."""

    start: str
    start_colour: str
    text: str
    colour: str


def proof_rows(lines: Sequence[tuple[int, Proof]], legend: Mapping[int, str]) -> list[TextRow]:
    rows = []
    for depth, node in lines[:MOST_LINES]:
        text = "  " * depth + node.literal + f"  % {node.note}" * bool(node.note)
        mark, colour = ("✓", HOLDS) if node.holds else ("✗", FAILS)
        rows.append(TextRow(f"{mark} {node.truth:.2f}", colour, text, INK if node.holds else FAILS))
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
        width = SIDE if pixels is None else SIDE * pixels.shape[1] / max(pixels.shape[:2])
        left = width + GAP if pixels is not None or drawn_boxes(scene.objects) else 0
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
            width, height = np.array(sheet.size) * _POINTS_PER_INCH / PNG_DPI
            top += LEADING + height
            axes = figure.add_axes((0, 1 - top / SIDE, width / SIDE, height / SIDE))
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
    for tree, colour in zip(scene.groups, itertools.cycle(GROUP_SHADES)):
        for pair in tree:
            ends = np.array([boxes[i].reshape(2, 2).mean(0) for i in pair])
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

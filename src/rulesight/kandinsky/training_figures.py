"""Labelled figures to train a detector on, far more varied than any one data set."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rulesight.kandinsky import backdrops
from rulesight.kandinsky.drawing import check_drawable
from rulesight.kandinsky.painters import Painter, SignPainter
from rulesight.perception.examples import INPUT_SIDE, OTHER, Drawing, Example, Outline
from rulesight.perception.palette import color_name

_SIGN_FIGURE_SHARE = 0.19


@dataclass(frozen=True)
class TrainingFigures:
    """Draws a figure whose labels index ``colors`` and ``shapes``; all else is `OTHER`."""

    colors: Sequence[str]
    shapes: Sequence[str]

    def __post_init__(self) -> None:
        check_drawable(self.colors, self.shapes)

    def __call__(self, rng: Generator) -> Example:
        if rng.random() < 0.01:
            image = backdrops.texture(INPUT_SIDE, rng)
            blank = np.zeros(image.shape[:2], np.uint8)
            return Example(
                image, np.zeros((0, 4)), np.zeros((0, 2), int), Drawing([], blank, blank)
            )
        painter = SignPainter(rng) if rng.random() < _SIGN_FIGURE_SHARE else Painter(rng)
        painter.fill()
        canvas = painter.canvas
        boxes = np.array([placed.box for placed in canvas.placed]).reshape(-1, 4)
        labels = [
            (_label(color_name(color), self.colors), _label(form.name, self.shapes))
            for form, color in painter.painted
        ]
        outlines = [
            Outline(
                [contour + placed.corner for contour in placed.sprite.contours],
                placed.sprite.line_width,
                placed.sprite.finish,
                zlib.crc32(form.name.encode()),
            )
            for placed, (form, _) in zip(canvas.placed, painter.painted, strict=True)
        ]
        smallest = (boxes[:, 2:] - boxes[:, :2]).max(axis=1).min(initial=100)
        return Example(
            backdrops.degraded(canvas.image, max(smallest, 4), rng),
            boxes / max(canvas.image.shape),
            np.array(labels, int).reshape(-1, 2),
            Drawing(outlines, canvas.ink, painter.backdrop.furniture),
        )


def _label(name: str | None, vocabulary: Sequence[str]) -> int:
    return vocabulary.index(name) if name in vocabulary else OTHER

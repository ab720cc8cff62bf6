"""What all pictures share: their colours, and how a scene and its objects look."""

import base64
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rulesight.kandinsky.drawing import COLORS, POLYGONS, random_shade
from rulesight.perception.images import as_rgb, read_image, scale_image
from rulesight.scenes.schema import likeliest

POINT_SIDE = 0.04  # of the image
INK, FAINT, HOLDS, FAILS = "#1c2330", "#667085", "#0b7a4b", "#c2185b"
BACKGROUND, UNKNOWN_SHADE = (226, 228, 232), (140, 145, 155)
GROUP_SHADES = ("#6a1b9a", "#e65100", "#00697a", "#4e342e", "#283593", "#827717")

Objects = Sequence[Mapping[str, Any]]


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


def data_url(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"

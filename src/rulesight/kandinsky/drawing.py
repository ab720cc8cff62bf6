"""Draws Kandinsky figures: flat coloured shapes on a plain background."""

import colorsys
from collections.abc import Sequence

import numpy as np

from rulesight.errors import RulesightError, suggest
from rulesight.kandinsky.forms import around, heart_curve
from rulesight.perception.images import blank_image
from rulesight.perception.opencv import cv2
from rulesight.perception.palette import Rgb
from rulesight.scenes.schema import DRAWN_VALUES

COLORS, SHAPES = DRAWN_VALUES["color"], DRAWN_VALUES["shape"]

# The lowest and highest hue (in degrees), saturation and value that are drawn for each name.
_SHADES = {
    "red": ((-12, 0.7, 0.7), (10, 1.0, 1.0)),
    "yellow": ((47, 0.55, 0.85), (62, 1.0, 1.0)),
    "blue": ((204, 0.55, 0.5), (244, 1.0, 1.0)),
    "green": ((95, 0.55, 0.45), (145, 1.0, 1.0)),
    "cyan": ((175, 0.6, 0.8), (183, 1.0, 1.0)),
    "magenta": ((297, 0.75, 0.82), (310, 1.0, 1.0)),
    "purple": ((268, 0.55, 0.45), (286, 1.0, 0.75)),
    "orange": ((24, 0.8, 0.92), (36, 1.0, 1.0)),
    "pink": ((325, 0.3, 0.95), (345, 0.44, 1.0)),
    "brown": ((21, 0.6, 0.4), (32, 0.9, 0.62)),
    "black": ((0, 0.0, 0.14), (360, 0.15, 0.0)),
    "grey": ((0, 0.04, 0.4), (360, 0.0, 0.58)),
    "white": ((0, 0.02, 0.97), (360, 0.0, 1.0)),
}


def _fill_unit_box(corners: np.ndarray) -> np.ndarray:
    """A polygon, moved and stretched so that its bounding box is the unit square."""
    return (corners - corners.min(axis=0)) / np.ptp(corners, axis=0)


_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
_CROSS_X = [1, 2, 2, 3, 3, 2, 2, 1, 1, 0, 0, 1]
POLYGONS = {
    "square": _SQUARE,
    "circle": _fill_unit_box(around([1] * 48)),
    "triangle": _fill_unit_box(around([1] * 3)),
    "rectangle": _SQUARE,
    "ellipse": _fill_unit_box(around([1] * 48)),
    "diamond": _fill_unit_box(around([1] * 4)),
    "pentagon": _fill_unit_box(around([1] * 5)),
    "hexagon": _fill_unit_box(around([1] * 6)),
    "star": _fill_unit_box(around([1, 0.45] * 5)),
    "cross": np.stack([_CROSS_X, np.roll(_CROSS_X, 3)], 1) / 3,
    "heart": _fill_unit_box(heart_curve()),
}
HEIGHTS = {"rectangle": 0.55, "ellipse": 0.55}
"""The height, for a width of 1, of the shapes that a square box would turn into others."""

_SUBPIXEL_BITS = 4
# OpenCV paints this many pixels beyond a polygon's edge.
_SPILL = {cv2.LINE_8: 0.45, cv2.LINE_AA: 0.7}


def draw(
    boxes: np.ndarray,
    colors: Sequence[str],
    shapes: Sequence[str],
    rng: np.random.Generator,
    size: int | None = None,
) -> np.ndarray:
    """An RGB figure in which each shape fills its box: x1, y1, x2, y2 as fractions of the side.

    The background, the shades and, unless ``size`` is given, the resolution are random.
    """
    check_drawable(colors, shapes)
    size = size or int(rng.integers(200, 641))
    # White and grey objects need a background between the two.
    greys = (185, 215) if {"white", "grey"} & {*colors} else (140, 255)
    image = blank_image(size, size, _random_background(*greys, rng))
    palette = {color: random_shade(color, rng) for color in dict.fromkeys(colors)}
    smooth = rng.random() < 0.7
    for box, color, shape in zip(boxes, colors, shapes, strict=True):
        paint(image, POLYGONS[shape], box * size, palette[color], smooth)
    return image


def check_drawable(colors: Sequence[str], shapes: Sequence[str]) -> None:
    """Refuses a colour or a shape that cannot be drawn."""
    for kind, names, known in (("colour", colors, COLORS), ("shape", shapes, SHAPES)):
        for name in names:
            if name not in known:
                raise RulesightError(f"Cannot draw the {kind} '{name}'. {suggest(name, known)}")


def _random_background(darkest: int, lightest: int, rng: np.random.Generator) -> Rgb:
    """A grey, sometimes with a tint."""
    tint = rng.uniform(-12, 12, 3) * (rng.random() < 0.3)
    red, green, blue = np.clip(rng.uniform(darkest, lightest) + tint, 0, 255).round()
    return int(red), int(green), int(blue)


def random_shade(color: str, rng: np.random.Generator) -> Rgb:
    """One of the shades that go by a colour's name."""
    low, high = np.array(_SHADES[color])
    # Overshooting makes the pure colours, which lie on the edge of the range, common.
    hue, saturation, value = low + (high - low) * np.clip(rng.uniform(-0.05, 1.15, 3), 0, 1)
    red, green, blue = colorsys.hsv_to_rgb(hue / 360 % 1, saturation, value)
    return round(red * 255), round(green * 255), round(blue * 255)


def paint(
    image: np.ndarray, polygon: np.ndarray, box: np.ndarray, shade: Rgb, smooth: bool
) -> None:
    """Paints a polygon of the unit square, stretched to a box in pixels."""
    line = cv2.LINE_AA if smooth else cv2.LINE_8
    spill = _SPILL[line]
    # OpenCV's whole coordinates are the centres of pixels, where a box's are their corners.
    corners = polygon * (box[2:] - box[:2] - 2 * spill) + (box[:2] + (spill - 0.5))
    fixed_point = np.rint(corners * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(image, [fixed_point], shade, line, _SUBPIXEL_BITS)


def encode_png(image: np.ndarray) -> bytes:
    """An RGB image as a PNG file's bytes."""
    return cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()

"""Turns one outline into pixels, in any of the ways that drawing programs do."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from rulesight.kandinsky.forms import Contours, Form, arrow_form, nameless_form, sign_form
from rulesight.perception.examples import Finish
from rulesight.perception.opencv import cv2

PENS = ("whole pixels", "pillow", "jagged", "smooth", "exact", "exact")
SCANNED = "scanned"
"""The pen of signs that were scanned with few pixels, and then enlarged."""
_ENLARGEMENTS = (cv2.INTER_NEAREST_EXACT, cv2.INTER_LINEAR, cv2.INTER_CUBIC)
_FRACTION_BITS = 4


@dataclass(frozen=True)
class Sprite:
    """An object on a small canvas of its own. Masks are uint8, from 0 to 255."""

    contours: Contours
    box: np.ndarray
    finish: Finish
    line_width: float
    silhouette: np.ndarray
    body: np.ndarray
    """Where the object's own colour goes."""
    line: np.ndarray | None
    """An edge of another colour."""
    marks: np.ndarray | None

    @property
    def most_cut(self) -> float:
        """The share that the image's edge may take. Half a square would be a rectangle."""
        return 0.37 if np.count_nonzero(self.silhouette) > 0.95 * self._box_area else 0.55

    @property
    def _box_area(self) -> float:
        return float(np.prod(self.box[2:] - self.box[:2]))


def make_sprite(
    form: Form, size: float, finish: Finish, line_width: float, pen: str, rng: Generator
) -> Sprite:
    """``size`` and ``line_width`` are pixels. A hollow object is its line alone."""
    if pen == SCANNED and finish == Finish.FILLED:
        return _scanned_sprite(form, size, rng)
    sign_pen, pen = pen, "exact" if pen == SCANNED else pen
    extent = np.concatenate(form.contours).max(axis=0) * 2 * size
    width, height = (extent + line_width + 5).astype(int)
    centre = np.array([width, height]) / 2 + rng.random(2) - 0.5
    contours = [contour * size + centre for contour in form.contours]
    box = np.concatenate([centre - extent / 2, centre + extent / 2])
    if form.name == "circle" and pen in ("whole pixels", "pillow"):
        silhouette = _native_ellipse(box, (height, width), pen)
    else:
        silhouette = rasterise(contours, (height, width), pen)
    line = None
    if line_width and rng.random() < 0.5:
        line = cv2.min(rasterise(contours, (height, width), pen, 2 * line_width), silhouette)
    elif line_width:
        line = rasterise(contours, (height, width), pen, line_width)
        silhouette = cv2.max(silhouette, line)
        box += np.array([-0.5, -0.5, 0.5, 0.5]) * line_width
    if pen != "exact":
        box = _box_of(silhouette)
    if finish == Finish.HOLLOW and line is not None:
        return Sprite(contours, box, finish, line_width, silhouette, line, None, None)
    if line is not None and line.sum() > 0.65 * silhouette.sum():
        line, line_width = None, 0  # It would leave the object no colour of its own.
    marks = None
    if finish == Finish.MARKED:
        signed = sign_pen == SCANNED or rng.random() < 0.55
        marks = _signs(silhouette, sign_pen, rng) if signed else _texture(silhouette, pen, rng)
        marks = cv2.min(marks, silhouette)
    return Sprite(contours, box, finish, line_width, silhouette, silhouette, line, marks)


def _box_of(silhouette: np.ndarray) -> np.ndarray:
    left, top, across, down = cv2.boundingRect((silhouette > 90).view(np.uint8))
    return np.array([left, top, left + across, top + down], float)


def _scanned_sprite(form: Form, size: float, rng: Generator) -> Sprite:
    side = int(1.3 * size) + 4
    contours = [contour * size + side / 2 for contour in form.contours]
    ink, grain = _scanned(contours, (side, side), size, rng)
    return Sprite(contours, _box_of(ink), Finish.FILLED, 1.2 * grain, ink, ink, None, None)


def _scanned(
    contours: Contours, shape: tuple[int, int], size: float, rng: Generator
) -> tuple[np.ndarray, float]:
    """Uneven ink on a coarse grid, and the side of that grid's cells."""
    grain = max(1, size / (rng.uniform(7, 10) if rng.random() < 0.3 else rng.uniform(14, 24)))
    cells = [max(2, round(length / grain)) for length in shape[::-1]]
    coarse = cv2.resize(rasterise(contours, shape, "exact"), cells, interpolation=cv2.INTER_AREA)
    pressure = 1 - rng.uniform(0, 0.5) * rng.random(coarse.shape) ** 2
    coarse = (coarse * pressure * (rng.uniform(255, 340) / max(1, coarse.max()))).clip(0, 255)
    method = _ENLARGEMENTS[rng.integers(len(_ENLARGEMENTS))]
    return cv2.resize(coarse.astype(np.uint8), shape[::-1], interpolation=method), grain


def rasterise(contours: Contours, shape: tuple[int, int], pen: str, line: float = 0) -> np.ndarray:
    """How much of each pixel the outline covers: filled, or as a line of this width."""
    if pen == "exact":
        fine = 4 if max(shape) < 50 else 2
        large = (shape[0] * fine, shape[1] * fine)
        mask = rasterise([contour * fine for contour in contours], large, "jagged", line * fine)
        return cv2.resize(mask, shape[::-1], interpolation=cv2.INTER_AREA)
    thickness = max(1, round(line))
    if pen == "pillow" and len(contours) == 1:
        image, corners = Image.new("L", shape[::-1]), contours[0].ravel().tolist()
        if line:
            ImageDraw.Draw(image).line(corners + corners[:2], 255, thickness)
        else:
            ImageDraw.Draw(image).polygon(corners, 255)
        return np.asarray(image)
    mask, kind = np.zeros(shape, np.uint8), cv2.LINE_AA if pen == "smooth" else cv2.LINE_8
    bits = 0 if pen == "whole pixels" else _FRACTION_BITS
    points = [np.rint((contour - 0.5) * 2**bits).astype(np.int32) for contour in contours]
    if line:
        # OpenCV's lines come out a pixel wider than asked, except the thinnest.
        return cv2.polylines(mask, points, True, 255, max(1, thickness - 1), kind, bits)
    return cv2.fillPoly(mask, points, 255, kind, bits)


def _native_ellipse(box: np.ndarray, shape: tuple[int, int], pen: str) -> np.ndarray:
    """Libraries draw small circles in ways of their own."""
    if pen == "pillow":
        image, (left, top) = Image.new("L", shape[::-1]), box[:2].astype(int).tolist()
        across, down = np.rint(box[2:] - box[:2] - 1).tolist()
        ImageDraw.Draw(image).ellipse((left, top, left + across, top + down), 255)
        return np.asarray(image)
    centre, radius = (shape[1] // 2, shape[0] // 2), int((box[2:] - box[:2]).min() / 2)
    return cv2.circle(np.zeros(shape, np.uint8), centre, radius, 255, -1)


def _signs(silhouette: np.ndarray, pen: str, rng: Generator) -> np.ndarray:
    """A sign or two, an arrow or a symbol in the middle."""
    depth = cv2.distanceTransform(silhouette, cv2.DIST_L2, 3)
    room, kind = depth.max(), rng.random()
    centre = np.argwhere(depth > 0.9 * room).mean(axis=0)[::-1] + rng.normal(0, room / 14, 2)
    is_square = np.count_nonzero(silhouette) > 0.9 * np.prod(
        np.ptp(_box_of(silhouette).reshape(2, 2), axis=0)
    )
    height = room * rng.uniform(0.7, 2 if is_square else 1.7)
    if kind < 0.1:
        places = (-0.3, 0), (0.3, 0)
        contours = [0.7 * one + at for at in places for one in sign_form(rng, 0, False).contours]
    elif kind < 0.8:
        contours = sign_form(rng, 0, False).contours
    else:
        contours = (arrow_form(rng) if kind < 0.93 else nameless_form(False, rng)).contours
    contours = [contour * height + centre for contour in contours]
    if pen == SCANNED:
        return _scanned(contours, silhouette.shape, height, rng)[0]
    return rasterise(contours, silhouette.shape, "exact" if pen == "pillow" else pen)


def _texture(silhouette: np.ndarray, pen: str, rng: Generator) -> np.ndarray:
    """Stripes, a mesh, checks or dots all over."""
    kind, size = rng.random(), max(silhouette.shape)
    period = max(3.5, size / rng.uniform(3, 14))
    angle = rng.choice([0, np.pi / 2, np.pi / 4, -np.pi / 4, rng.uniform(0, np.pi)])
    y, x = (np.arange(length, dtype=np.float32) / period for length in silhouette.shape)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    # Each runs from 0 in the middle of a stripe to 1 midway between two.
    along, across = (
        np.abs((a * x + b * y[:, None] + rng.random()) % 1 * 2 - 1)
        for a, b in ((cos, sin), (-sin, cos))
    )
    if kind < 0.55:
        inside = rng.uniform(0.12, 0.62) - along
    elif kind < 0.67:
        inside = rng.uniform(0.1, 0.25) - np.minimum(along, across)
    elif kind < 0.84:
        inside = (along - 0.5) * (across - 0.5) * 4
    else:
        inside = rng.uniform(0.3, 0.7) - np.hypot(along, across)
    sharpness = period / 2 if pen in ("smooth", "exact") else 1000
    return ((inside * sharpness + 0.5).clip(0, 1) * 255).astype(np.uint8)

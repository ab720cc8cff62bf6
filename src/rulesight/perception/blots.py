"""Patches of ink that hang together, and what their pixels say of them without any network."""

import functools
from dataclasses import dataclass

import numpy as np

from rulesight.perception.check import near
from rulesight.perception.opencv import cv2
from rulesight.perception.paints import are_blends, filled, is_flat
from rulesight.perception.palette import Rgb, median_color

_FAINTEST_INK = 20  # Levels.
_FULL_INK = 0.85  # Of the thickest.
_LEAST_FILL = 8  # Pixels.
_HALO = 0.35
_THIN = 0.17  # Half the width of a stroke, over the longer side.
_STEP = 0.42  # Pixels between a slanted rim and its hull, on average.
_OPEN = 0.25  # Of its area.
_SOFT = 0.35  # The share of a blot whose ink is not full.


@dataclass(frozen=True)
class Blot:
    """Pixels that differ from a ground. Its arrays cover just its box."""

    box: np.ndarray
    colors: np.ndarray
    mask: np.ndarray
    """255 on its pixels."""
    ground: Rgb

    @property
    def side(self) -> float:
        return float(max(self.box[2:] - self.box[:2]))

    @functools.cached_property
    def _thickness(self) -> np.ndarray:
        return _contrasts(self.colors, self.ground)[self.mask > 0]

    @functools.cached_property
    def paint(self) -> Rgb:
        """Its colour where it is thickest."""
        order = self._thickness.argsort()
        thickest = order[-1 if self.is_soft else len(order) * 3 // 4]
        red, green, blue = self.colors[self.mask > 0][thickest].tolist()
        return red, green, blue

    @property
    def fill(self) -> Rgb | None:
        """The one colour within its rim, if it is drawn with one, whatever its edge is like."""
        depths = cv2.distanceTransform(np.pad(self.mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        inside = self.colors[depths > max(2, depths.max() / 2)]
        if len(inside) < _LEAST_FILL:
            return None
        color = median_color(inside)
        return color if is_flat(inside, color) else None

    @property
    def has_one_paint(self) -> bool:
        own = self.colors[self.mask > 0]
        return are_blends(own[:: 1 + len(own) // 500], self.paint, self.ground).mean() > 0.97

    @property
    def is_soft(self) -> bool:
        """As a scan is, and a flat shape with antialiased edges is not."""
        faint = self._thickness[self._thickness < _FULL_INK * self._thickness.max()]
        flat = np.bincount(faint, minlength=1).max()  # A second paint, such as a fill in an edge.
        return len(faint) - flat > _SOFT * len(self._thickness)

    @property
    def is_thin(self) -> bool:
        depth = cv2.distanceTransform(np.pad(self.mask, 1), cv2.DIST_L2, 3).max()
        return depth < _THIN * max(self.mask.shape)

    @property
    def fills_its_box(self) -> bool:
        return filled(self.mask).mean() > 0.96 * 255

    @functools.cached_property
    def _rim(self) -> np.ndarray:
        return cv2.findContours(self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]

    @property
    def _notches(self) -> float:
        """The area between its rim and its hull."""
        return cv2.contourArea(cv2.convexHull(self._rim)) - cv2.contourArea(self._rim)

    @property
    def is_convex(self) -> bool:
        """Up to the steps of its pixels."""
        return self._notches < _STEP * cv2.arcLength(self._rim, True)

    @property
    def is_open(self) -> bool:
        """Whether the ground reaches far into its hull, as it does into most letters."""
        return self._notches > _OPEN * cv2.contourArea(self._rim)

    def share_under(self, boxes: np.ndarray) -> float:
        """Of its pixels, but for a faint halo, those that lie in any of the boxes."""
        inked = self.mask & (_contrasts(self.colors, self.ground) > _HALO * self._thickness.max())
        left = inked.copy()
        for box in boxes:
            x1, y1, x2, y2 = (box - np.tile(self.box[:2], 2) + (-1, -1, 2, 2)).clip(0).astype(int)
            left[y1:y2, x1:x2] = 0
        return 1 - np.count_nonzero(left) / np.count_nonzero(inked)

    def inner(self) -> "Blot | None":
        """All that lies on it, if its rim has one colour, which is then the ground."""
        if min(self.mask.shape) < 12:
            return None
        part = self.colors[1:-1, 1:-1]
        rim = np.concatenate([part[0], part[-1], part[:, 0], part[:, -1]])
        ground = median_color(rim)
        ink = _ink(part, ground)
        if not 0.02 < ink.mean() / 255 < 0.7 or ink[1:-1, 1:-1].sum() < 0.85 * ink.sum():
            return None
        left, top, width, height = cv2.boundingRect(ink)
        area = np.s_[top : top + height, left : left + width]
        box = np.array([left, top, left + width, top + height]) + np.tile(self.box[:2] + 1, 2)
        return Blot(box, part[area], ink[area], ground)


def blots_of(image: np.ndarray, ground: Rgb, margin: Rgb) -> list[Blot]:
    """Of all that has neither of these colours."""
    ink = _ink(image, ground) if margin == ground else _ink(image, ground) & _ink(image, margin)
    _, labels, sizes, _ = cv2.connectedComponentsWithStats(ink)
    blots = []
    for label, (left, top, width, height, _) in enumerate(np.asarray(sizes)[1:].tolist(), 1):
        area = np.s_[top : top + height, left : left + width]
        box = np.array([left, top, left + width, top + height], float)
        blots.append(Blot(box, image[area], (labels[area] == label) * np.uint8(255), ground))
    return blots


def union_of(blots: list[Blot]) -> tuple[np.ndarray, np.ndarray]:
    """The box around them all, and its mask."""
    boxes = np.array([blot.box for blot in blots], int)
    low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    mask = np.zeros((high - low)[::-1], np.uint8)
    for blot, (left, top, right, bottom) in zip(blots, boxes - np.tile(low, 2), strict=True):
        mask[top:bottom, left:right] |= blot.mask
    return np.append(low, high).astype(float), mask


def _ink(image: np.ndarray, ground: Rgb) -> np.ndarray:
    return cv2.bitwise_not(near(image, ground, _FAINTEST_INK))


def _contrasts(colors: np.ndarray, ground: Rgb) -> np.ndarray:
    return np.abs(colors.astype(np.int16) - np.array(ground, np.int16)).max(axis=-1)

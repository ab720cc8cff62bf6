"""Cuts nested objects out by their pixels, so that each can be read with nothing in or around it.

An island is a patch of one paint that is wholly surrounded by one other. Nothing hides its rim.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rulesight.perception import check
from rulesight.perception.images import blank_image
from rulesight.perception.opencv import cv2
from rulesight.perception.paints import filled
from rulesight.perception.palette import Rgb, contrast
from rulesight.perception.things import SAME_PAINT, Thing

_MOST_PATCHES = 24  # More are a texture or a crowd.
_LEAST_PIXELS = 16
_ONE_SHORE = 0.88  # The share of the surrounding pixels that must be alike.
_SHORE_DISTANCES = (2, 4)  # Pixels: past antialiasing, and past an edge of another colour.
_THICKEST_LINE = 0.2  # Of the radius of the largest disc in the silhouette.
_NOTCH = 0.07  # Of the same radius.
_THICKEST_STROKE = 5  # Pixels from its middle to its rim.
_STOUT = 0.14  # The same, over the longer side.
_MARGIN = 6


@dataclass(frozen=True)
class Island:
    corner: np.ndarray
    """Where the masks start in the image."""
    pixels: np.ndarray
    silhouette: np.ndarray
    """Its pixels, and all that they enclose."""
    paint: Rgb
    shore: Rgb

    @property
    def box(self) -> np.ndarray:
        left, top, width, height = cv2.boundingRect(self.silhouette)
        return np.array([left, top, left + width, top + height], float) + np.tile(self.corner, 2)

    @property
    def is_convex(self) -> bool:
        """Whether no notch in it is deeper than the steps of its pixels are."""
        hull = cv2.convexHull(cv2.findNonZero(self.silhouette))
        wrapped = cv2.fillConvexPoly(np.zeros_like(self.silhouette), hull, 255)
        depths = cv2.distanceTransform(wrapped, cv2.DIST_L2, 3)
        return depths[self.silhouette == 0].max() < max(2.5, _NOTCH * depths.max())

    @property
    def is_stout(self) -> bool:
        """Whether it is thicker at its middle than a pen's stroke."""
        left, top, right, bottom = (self.box - np.tile(self.corner, 2)).astype(int)
        depth = cv2.distanceTransform(self.silhouette, cv2.DIST_L2, 5).max()
        corners = self.pixels[[top + 1, bottom - 2]][:, [left + 1, right - 2]]
        is_an_x = corners.all() and not self.is_convex
        thick = depth > max(_THICKEST_STROKE, _STOUT * max(right - left, bottom - top))
        return thick and not is_an_x

    def largest_discs(self) -> np.ndarray:
        """The boxes of the largest disc that fits in it, and of the largest well away from that."""
        depths, boxes = cv2.distanceTransform(self.silhouette, cv2.DIST_L2, 5), []
        for _ in range(2):
            _, radius, _, centre = cv2.minMaxLoc(depths)
            boxes.append(np.tile(self.corner + centre + 0.5, 2) + radius * np.array([-1, -1, 1, 1]))
            cv2.circle(depths, centre, int(0.7 * radius), 0, cv2.FILLED)
        return np.array(boxes)

    def alone(self) -> np.ndarray:
        """An image of its silhouette on its shore, which starts at `corner`."""
        image = blank_image(len(self.pixels), self.pixels.shape[1], self.shore)
        image[self.silhouette > 0] = self.paint
        return image

    def shows(self, thing: Thing) -> bool:
        """Whether the object's colour was taken from this island."""
        limits = np.array(self.pixels.shape[::-1]) - 1
        x, y = (thing.ink_points - self.corner).clip(0, limits).astype(int).T
        return contrast(thing.paint, self.paint) < SAME_PAINT and self.pixels[y, x].mean() > 64


def islands_in(image: np.ndarray, box: np.ndarray) -> Iterator[Island]:
    """Those that lie within a box, give or take a fifth of its size."""
    reach = max(box[2:] - box[:2]) / 5 + _MARGIN
    left, top, right, bottom = (box + reach * np.array([-1, -1, 1, 1])).clip(0).astype(int)
    part = image[top:bottom, left:right]
    flat = (check.edge_strength(part) < check.FAINTEST).view(np.uint8)
    _, patches, sizes, _ = cv2.connectedComponentsWithStats(flat, connectivity=4)
    large = np.flatnonzero(sizes[1:, cv2.CC_STAT_AREA] >= _LEAST_PIXELS) + 1
    taken = np.zeros(flat.shape, bool)
    for patch in large if len(large) <= _MOST_PATCHES else ():
        own = patches == patch
        if taken[own].any():
            continue
        paint = _commonest(part[own])
        labels = cv2.connectedComponents(check.near(part, paint))[1]
        pixels = (labels == np.bincount(labels[own]).argmax()) * np.uint8(255)
        taken |= pixels > 0
        silhouette = filled(pixels)
        shore = _shore(part, silhouette)
        if shore and contrast(shore, paint) >= SAME_PAINT and not _is_line(pixels, silhouette):
            yield Island(np.array([left, top]), pixels, silhouette, paint, shore)


def _commonest(colors: np.ndarray) -> Rgb:
    red, green, blue = np.median(colors[:: 1 + len(colors) // 200], axis=0).astype(int).tolist()
    return red, green, blue


def _shore(image: np.ndarray, silhouette: np.ndarray) -> Rgb | None:
    """The one colour around a silhouette that stays clear of the image's edge, if there is one."""
    if cv2.countNonZero(silhouette) != cv2.countNonZero(silhouette[1:-1, 1:-1]):
        return None
    distances = cv2.distanceTransform(~silhouette, cv2.DIST_C, 3)
    for distance in _SHORE_DISTANCES[::-1]:
        around = image[distances == distance]
        if len(around):
            shore = _commonest(around)
            if check.near(around[None], shore).mean() > 255 * _ONE_SHORE:
                return shore
    return None


def _is_line(pixels: np.ndarray, silhouette: np.ndarray) -> bool:
    """Whether the paint keeps to the rim, as an outline or another object's edge does."""
    depth = cv2.distanceTransform(silhouette, cv2.DIST_L2, 3)
    return bool(depth[pixels > 0].max() < max(3, _THICKEST_LINE * depth.max()))

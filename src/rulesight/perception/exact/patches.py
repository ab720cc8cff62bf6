"""A patch of one paint: what shows of an object."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulesight.perception.exact.poses import Rim
from rulesight.perception.opencv import cv2
from rulesight.perception.paints import filled
from rulesight.perception.palette import Rgb, contrast
from rulesight.perception.pyramid import sample
from rulesight.perception.sighting import box_overlaps, grown
from rulesight.perception.things import Thing

MARGIN = 5  # Pixels around a blot.
WIDEST_EDGE = 4.5  # Pixels, of a line around a fill.
FURTHEST_BLEND = 80  # Levels.
_THICKEST_LINE = 0.2  # Of the radius of the largest disc in the silhouette.
_THICKEST_STROKE = 4  # Pixels from its middle to its rim.
_STOUT = 0.14  # The same, over the longer side.
_NOTCH = 0.07  # Of the radius of the largest disc in the hull.
_SPECK = 8  # Pixels.
_RIM_POINTS = 72
_MOST_CUTS = 4


def square(side: int) -> np.ndarray:
    """A kernel for growing or shrinking a mask."""
    return np.ones((side, side), np.uint8)


@dataclass(frozen=True, eq=False)
class Patch:
    """Its masks cover its blot's box and a margin, and start at `corner` in the image."""

    corner: np.ndarray
    pixels: np.ndarray
    paint: Rgb
    covers: np.ndarray
    """What may hide a part of an object: any patch, or the image's edge."""
    loose: np.ndarray
    """The blot's ink that is in no patch: edges, blends and specks."""
    is_line: bool = False
    whole: "Patch | None" = None
    """What it was cut from."""

    @functools.cached_property
    def silhouette(self) -> np.ndarray:
        """Its pixels, and all that they enclose."""
        return filled(self.pixels)

    @functools.cached_property
    def box(self) -> np.ndarray:
        left, top, width, height = cv2.boundingRect(self.pixels)
        return np.array([left, top, left + width, top + height], float) + np.tile(self.corner, 2)

    @property
    def side(self) -> float:
        return float(max(self.box[2:] - self.box[:2]))

    @functools.cached_property
    def _depths(self) -> np.ndarray:
        return cv2.distanceTransform(self.silhouette, cv2.DIST_L2, 3)

    @functools.cached_property
    def thickness(self) -> float:
        """How far its paint reaches in from its rim."""
        return float(np.quantile(self._depths[self.pixels > 0], 0.97))

    def keeps_to_its_rim(self, width: float) -> bool:
        """Whether its paint is a line of this many pixels, or one that is thin for its size."""
        radius = self._depths.max()
        return bool(self.thickness < max(_THICKEST_LINE * radius, min(width, radius / 1.3)))

    @property
    def is_stout(self) -> bool:
        """Whether it is thicker at its middle than a pen's stroke."""
        return bool(self._depths.max() > max(_THICKEST_STROKE, _STOUT * self.side))

    @functools.cached_property
    def _contours(self) -> list[np.ndarray]:
        return [*cv2.findContours(self.pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]]

    @functools.cached_property
    def rim(self) -> Rim:
        x, y = np.vstack(self._contours)[:, 0].T
        chosen = np.linspace(0, len(x) - 1, min(len(x), _RIM_POINTS)).astype(int)
        x, y = x[chosen], y[chosen]
        bare = cv2.dilate(self.covers & ~self.silhouette, square(9))[y, x] == 0
        points = x + 1j * y + complex(*self.corner + 0.5)
        return Rim(points.astype(np.complex64), bare)

    def at(self, mask: np.ndarray, points: np.ndarray) -> np.ndarray:
        """One of its masks at these points of the image. Its edge goes on beyond it."""
        x = (points.real - self.corner[0]).astype(int).clip(0, mask.shape[1] - 1)
        y = (points.imag - self.corner[1]).astype(int).clip(0, mask.shape[0] - 1)
        return mask[y, x] > 0

    def within(self, mask: np.ndarray, window: np.ndarray, cells: int) -> np.ndarray:
        """One of its masks in a square of the image: the cells that hold any of it."""
        reach = max(1, round(window[2] / cells))
        return sample(cv2.dilate(mask, square(reach)), window - np.append(self.corner, 0), cells)

    def spread_points(self, count: int) -> np.ndarray:
        """(count, 2), in the image."""
        points = cv2.findNonZero(self.pixels).reshape(-1, 2)
        return points[np.linspace(0, len(points) - 1, count).astype(int)] + self.corner + 0.5

    @property
    def ground(self) -> np.ndarray:
        """A mask of where nothing of it can be hidden, short of the room for an edge."""
        return cv2.erode(~(self.covers | self.silhouette), square(7))

    @property
    def edge(self) -> np.ndarray:
        """A mask of the line around it, in its own paint or another."""
        if self.is_line:
            return cv2.dilate(self.pixels, square(3))
        reach = round(max(WIDEST_EDGE, _THICKEST_LINE * self._depths.max()))
        return self.loose & ~self.silhouette & cv2.dilate(self.pixels, square(2 * reach + 1))

    @property
    def surroundings(self) -> np.ndarray:
        """(1, 4): its box, with a margin."""
        return grown(self.box[None], MARGIN)

    def shows(self, thing: Thing) -> bool:
        """Whether the object was read from it. A line is too fine for a mask of ink to say."""
        if self.whole:
            return self.whole.shows(thing)
        alike = contrast(self.paint, thing.paint) < FURTHEST_BLEND
        if self.is_line or thing.hollow:
            overlap = box_overlaps(self.box[None], thing.box[None])[0, 0]
            if overlap > (0.7 if alike else 0.9):
                return True
        if not alike:
            return self.lies_under(thing)
        around = cv2.dilate(self.pixels, square(3))
        return bool(self.at(around, thing.ink_points @ (1, 1j)).mean() > 0.5)

    def lies_under(self, thing: Thing) -> bool:
        """Whether most of a solid object's ink lies on it, whatever its colour was taken for."""
        share = self.at(self.pixels, thing.ink_points @ (1, 1j)).mean()
        return not thing.hollow and bool(share > (0.5 if thing.marked else 0.8))

    def encloses(self, other: "Patch") -> bool:
        within = (other.box - self.box) * (1, 1, -1, -1) > 0
        return bool(within.all() and not (other.pixels & ~self.silhouette).any())

    @property
    def has_holes(self) -> bool:
        return cv2.countNonZero(self.silhouette & ~self.pixels) > _SPECK

    @property
    def is_notched(self) -> bool:
        """Whether the ground reaches into its hull, further than the steps of its pixels do."""
        if self.is_line:
            return False
        hull = cv2.fillConvexPoly(self.pixels * 0, cv2.convexHull(np.vstack(self._contours)), 255)
        depths = cv2.distanceTransform(hull, cv2.DIST_L2, 3)
        ground = cv2.erode(~(self.covers | self.silhouette), square(3))
        return bool(depths[ground > 0].max(initial=0) > max(2, _NOTCH * depths.max()))

    def halves(self) -> Iterator[tuple["Patch", "Patch"]]:
        """Ways to cut it from notch to notch, where two objects of one paint may meet."""
        contour = max(self._contours, key=len)[:, 0]
        corners = cv2.approxPolyDP(contour, 1.2 + self.side / 200, True)[:, 0]
        points = corners @ (1, 1j)
        turns = np.angle((np.roll(points, -1) - points) * (points - np.roll(points, 1)).conj())
        notches = np.flatnonzero(turns > 0.3)
        cuts = sorted(
            itertools.combinations(notches, 2),
            key=lambda cut: abs(points[cut[0]] - points[cut[1]]) / turns[[*cut]].sum(),
        )
        halves = (self._cut(*corners[[*cut]].tolist()) for cut in cuts[: 5 * _MOST_CUTS])
        return itertools.islice(filter(None, halves), _MOST_CUTS)

    def _cut(self, start: list[int], end: list[int]) -> tuple["Patch", "Patch"] | None:
        parted = cv2.line(self.pixels.copy(), start, end, 0, 3)
        count, labels, sizes, _ = cv2.connectedComponentsWithStats(parted)
        areas = sizes[1:, cv2.CC_STAT_AREA]
        if count != 3 or areas.min() < areas.max() / 5:
            return None
        smaller, larger = ((labels == label) * np.uint8(255) for label in areas.argsort() + 1)
        return replace(self, pixels=smaller, whole=self), replace(self, pixels=larger, whole=self)


def joined(patches: Sequence[Patch]) -> Patch:
    return replace(patches[0], pixels=np.max([patch.pixels for patch in patches], axis=0))

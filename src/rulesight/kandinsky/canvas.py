"""A training figure as it is painted, which keeps every object visible enough to be read."""

from dataclasses import dataclass

import numpy as np

from rulesight.kandinsky.sprites import Sprite
from rulesight.perception.examples import Finish
from rulesight.perception.opencv import cv2
from rulesight.perception.palette import Rgb, contrast

_ALIKE = 12  # Levels; an edge between two colours that are nearer than this does not show.
_MOST_COVERED_BY_NESTING = 0.7

Region = tuple[slice, slice]


@dataclass
class Placed:
    sprite: Sprite
    corner: np.ndarray
    area: int
    hidden: float
    """Pixels that others hide, or that merge with an object of the same colour."""
    nested: float = 0

    @property
    def box(self) -> np.ndarray:
        return self.sprite.box + np.tile(self.corner, 2)


@dataclass(frozen=True)
class Paints:
    body: Rgb
    line: Rgb
    marks: Rgb
    opacity: float


class Canvas:
    """Objects are numbered from 1 in `ink` and among the owners of pixels; 0 is the background."""

    def __init__(self, image: np.ndarray, background: Rgb) -> None:
        self.image = image
        self.ink = np.zeros(image.shape[:2], np.uint8)
        self.placed: list[Placed] = []
        self._owners = np.zeros_like(self.ink)
        self._grounds = [background]

    def ground_of(self, owner: int) -> Rgb:
        """The colour that shows inside an object, or in the background."""
        return self._grounds[owner]

    def place(
        self, sprite: Sprite, centre: np.ndarray, paints: Paints, most_hidden: float, parent: int
    ) -> bool:
        """Paints an object on ``parent``, unless it would hide too much of itself or of another."""
        corner = np.rint(centre - np.array(sprite.silhouette.shape[::-1]) / 2).astype(int)
        there, own = self._regions(sprite, corner)
        solid = sprite.silhouette > 127
        area = int(np.count_nonzero(solid))
        beneath = np.bincount(self._owners[there][solid[own]], minlength=len(self._grounds))
        cut = area - beneath.sum()
        if cut > sprite.most_cut * area or not beneath[parent]:
            return False
        covered = {int(owner): beneath[owner] for owner in np.flatnonzero(beneath)}
        if not self._may_nest(sprite, covered.pop(parent), parent, there, own):
            return False
        if parent and 0 in covered:
            return False
        merged = 0
        for owner, pixels in covered.items():
            other = self.placed[owner - 1]
            if other.hidden + pixels > most_hidden * other.area or pixels > 0.6 * area:
                return False
            merged += pixels * (contrast(paints.body, self._grounds[owner]) < 2 * _ALIKE)
        if merged and merged + cut > most_hidden * area:
            return False

        for owner, pixels in covered.items():
            self.placed[owner - 1].hidden += pixels
        if parent:
            self.placed[parent - 1].nested += beneath[parent]
        self.placed.append(Placed(sprite, corner, area, merged + cut))
        hollow = sprite.finish == Finish.HOLLOW
        self._grounds.append(self._grounds[parent] if hollow else paints.body)
        self._owners[there][solid[own]] = len(self.placed)
        self._paint(sprite, paints, there, own)
        return True

    def _may_nest(
        self, sprite: Sprite, pixels: int, parent: int, there: Region, own: Region
    ) -> bool:
        """Whether the parent's own outline and enough of its colour would still show."""
        if not parent:
            return True
        host = self.placed[parent - 1]
        reach = 2 * int(host.sprite.line_width + 1) + 1
        padded = cv2.dilate(sprite.silhouette, np.ones((reach, reach), np.uint8))[own] > 127
        inside = (self._owners[there][padded] >= parent).all()
        return bool(inside) and host.nested + pixels < _MOST_COVERED_BY_NESTING * host.area

    def _regions(self, sprite: Sprite, corner: np.ndarray) -> tuple[Region, Region]:
        """The part of the canvas that a sprite lies on, and the part of the sprite that does."""
        there, own = [], []
        for start, length, limit in zip(
            corner[::-1].tolist(), sprite.silhouette.shape, self.image.shape[:2], strict=True
        ):
            low = max(start, 0)
            high = max(low, min(start + length, limit))
            there.append(slice(low, high))
            own.append(slice(low - start, high - start))
        return (there[0], there[1]), (own[0], own[1])

    def _paint(self, sprite: Sprite, paints: Paints, there: Region, own: Region) -> None:
        layers = (
            (sprite.body, paints.body),
            (sprite.marks, paints.marks),
            (sprite.line, paints.line),
        )
        for mask, color in layers:
            if mask is not None:
                blend(self.image[there], mask[own], color, paints.opacity)
        body = sprite.body
        if sprite.finish == Finish.HOLLOW:  # A thin line must still show in a small crop's mask.
            reach = max(1, round(max(body.shape) / 18 - sprite.line_width)) | 1
            body = cv2.dilate(body, np.ones((reach, reach), np.uint8))
        self.ink[there][body[own] > body.max() // 2] = len(self.placed)
        if sprite.line is not None:
            self.ink[there][sprite.line[own] > 100] = 0


def blend(image: np.ndarray, mask: np.ndarray, color: Rgb, opacity: float = 1) -> None:
    """Paints a colour through a uint8 mask."""
    share = cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB)
    paint = cv2.multiply(share, (*color, 0), scale=opacity / 255)
    image[:] = cv2.add(cv2.subtract(image, cv2.multiply(image, share, scale=opacity / 255)), paint)

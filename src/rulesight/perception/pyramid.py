"""Square views of an image at any scale, at a cost that depends on the view alone."""

import functools
from collections.abc import Sequence

import numpy as np

from rulesight.perception.opencv import cv2
from rulesight.perception.palette import Rgb

Window = Sequence[float] | np.ndarray
"""The left, top and side of a square, in the image's pixels. It may cross the image's edge."""


class Pyramid:
    """An image and its halvings, each made when first needed."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image
        self.height, self.width = image.shape[:2]
        self.side = max(self.height, self.width)
        self._levels = [image]

    @functools.cached_property
    def background(self) -> Rgb:
        """The median colour of the rim."""
        image, step = self.image, 1 + self.side // 16
        sides = image[0, ::step], image[-1, ::step], image[::step, 0], image[::step, -1]
        rim = np.sort(np.concatenate(sides), axis=0)
        red, green, blue = rim[len(rim) // 2].tolist()
        return red, green, blue

    def reduced(self, most: float) -> tuple[np.ndarray, int]:
        """The smallest halving that is reduced by a factor of ``most`` or less, and its factor."""
        level = 0
        while 2 ** (level + 1) <= most and min(self._levels[level].shape[:2]) > 1:
            level += 1
            if level == len(self._levels):
                height, width = (length // 2 for length in self._levels[-1].shape[:2])
                even = self._levels[-1][: 2 * height, : 2 * width]
                self._levels.append(cv2.resize(even, (width, height)))
        return self._levels[level], 2**level

    def view(self, window: Window, pixels: int) -> np.ndarray:
        """The window, smoothly scaled. Beyond the image's edge is its background."""
        image, factor = self.reduced(window[2] / pixels)
        shrunk = [length / factor for length in window]
        return sample(image, shrunk, pixels, cv2.INTER_LINEAR, self.background)


def sample(
    image: np.ndarray,
    window: Window,
    pixels: int,
    method: int = cv2.INTER_NEAREST,
    beyond: Rgb = (0, 0, 0),
) -> np.ndarray:
    """The image at an even grid of points in a window; by default its own, unmixed pixels."""
    left, top, side = window
    step = side / pixels
    matrix = np.array([[step, 0, left + step / 2 - 0.5], [0, step, top + step / 2 - 0.5]])
    flags = method | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (pixels, pixels), flags=flags, borderValue=beyond)

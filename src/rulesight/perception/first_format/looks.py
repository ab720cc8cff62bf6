"""Decides where an image needs a closer look, and merges the looks.

Constants are in the network's pixels, and boxes are fractions of the image's longer side.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rulesight.perception.examples import INPUT_SIDE
from rulesight.perception.sighting import distinct_boxes

SIDES = (INPUT_SIDE, 192, 256, 384, 512, 768, 1024)
CLOSE_UP_SIDE = 64  # Like all sides, a multiple of the network's coarsest stride.
SAME_OBJECT = 0.4  # IoU.

_LEGIBLE = 4.5  # A smaller object gets a closer look.
_SEPARABLE = 9.0  # So does one whose centre is nearer than this to another's.
_COMFORTABLE = 12.0  # A closer look brings the smallest object to about this size.
_TOO_LARGE = 96.0  # An object that would grow past this keeps its earlier description.
_MOST_ENLARGED = 2  # Enlarging adds no detail, but it gives touching objects a cell each.
_MOST_CLOSE_UPS = 12
_SECOND_OPINION = 256


class Window(NamedTuple):
    """A square part of an image, in its own pixels."""

    left: int
    top: int
    side: int

    def of(self, image: np.ndarray) -> np.ndarray:
        return image[self.top : self.top + self.side, self.left : self.left + self.side]


@dataclass(frozen=True)
class Look:
    """The objects, and faint hints of objects, that the network saw at one scale."""

    side: int
    foreign: bool
    vectors: np.ndarray
    strangeness: np.ndarray
    """For each object, the probability that it is outside the vocabulary."""
    doubtful: np.ndarray
    """For each object, whether any of its probabilities is neither near 0 nor near 1."""

    @property
    def sizes(self) -> np.ndarray:
        return (self.vectors[:, 2:4] - self.vectors[:, :2]).max(axis=1)

    @property
    def centres(self) -> np.ndarray:
        return (self.vectors[:, :2] + self.vectors[:, 2:4]) / 2

    def only(self, chosen: np.ndarray) -> "Look":
        """The same look with fewer objects."""
        objects = self.vectors[chosen], self.strangeness[chosen], self.doubtful[chosen]
        return Look(self.side, self.foreign, *objects)


def unsettled(look: Look) -> np.ndarray:
    """For each object, whether a closer look could change it."""
    pixels = look.sizes * look.side
    x, y = look.centres.T * look.side
    crowded = (np.hypot(x[:, None] - x, y[:, None] - y) < _SEPARABLE).sum(axis=1) > 1
    wanting = (pixels < _LEGIBLE) | crowded | (look.doubtful & (pixels < 2 * _COMFORTABLE))
    return wanting & (not look.foreign)


def close_up_windows(look: Look, open_objects: np.ndarray, image: np.ndarray) -> list[Window]:
    """A window around each unsettled object, if they are few enough for that to save time."""
    if not 0 < open_objects.sum() <= _MOST_CLOSE_UPS:
        return []
    extent = np.array(image.shape[1::-1])
    sides = look.sizes[open_objects] * extent.max() * CLOSE_UP_SIDE / _COMFORTABLE
    sides = sides.clip(CLOSE_UP_SIDE / _MOST_ENLARGED, extent.min()).astype(int)[:, None]
    corners = (look.centres[open_objects] * extent.max() - sides / 2).clip(0, extent - sides)
    return [Window(*row) for row in np.hstack([corners.astype(int), sides]).tolist()]


def with_close_ups(
    look: Look, open_objects: np.ndarray, close_ups: list[tuple[Window, Look]], resolution: int
) -> Look | None:
    """The look with its unsettled objects replaced; None if the close-ups leave any doubt."""
    settled = look.only(~open_objects)
    parts = [settled]
    for first_sight, (window, close_up) in zip(look.vectors[open_objects], close_ups, strict=True):
        vectors = close_up.vectors.copy()
        vectors[:, :4] = (vectors[:, :4] * window.side + window[:2] * 2) / resolution
        seen = replace(close_up, vectors=vectors)
        # The rim of a window cuts objects, so only its middle counts.
        reach = max(first_sight[2:4] - first_sight[:2]) * 1.2
        central = np.abs(seen.centres - (first_sight[:2] + first_sight[2:4]) / 2).max(1) < reach
        central &= ~_within(seen.centres, settled.vectors).any(axis=1)
        lost = first_sight[-1] > 0.5 and not central.any()
        if lost or (unsettled(close_up) & central).any():
            return None
        parts.append(seen.only(central))
    return _merge(look, parts)


def closer_side(look: Look, resolution: int) -> int | None:
    """The side at which to look at the whole image again, if that is called for."""
    if look.foreign:
        # From afar, hundreds of tiny objects look like a photograph's texture.
        return _SECOND_OPINION if look.side < _SECOND_OPINION <= resolution else None
    closer = [side for side in SIDES if look.side < side <= _MOST_ENLARGED * resolution]
    if not closer or not (open_objects := unsettled(look)).any():
        return None
    wanted = _COMFORTABLE / max(look.sizes[open_objects].min(), 1 / look.side)
    return min(closer, key=lambda side: abs(np.log(side / wanted)))


def with_closer_look(earlier: Look, closer: Look) -> Look:
    """The closer look, with the objects that have outgrown it taken from the earlier one."""
    large = earlier.sizes * closer.side > _TOO_LARGE
    # A heap of small objects can pass for a large one, though not for a clear one.
    heap = earlier.doubtful & _within(closer.centres[~closer.doubtful], earlier.vectors).any(axis=0)
    outgrown = earlier.only(large & ~heap & (earlier.vectors[:, -1] > 0.5))
    fragments = closer.doubtful & _within(closer.centres, outgrown.vectors).any(axis=1)
    return _merge(closer, [outgrown, closer.only(~fragments)])


def without_artefacts(look: Look) -> Look:
    """Drops specks that the closest look cannot make out, and doubtful parts of clear objects."""
    clear, doubtful = look.only(~look.doubtful), look.only(look.doubtful)
    comparable = doubtful.sizes[:, None] > clear.sizes / 3
    part = look.doubtful.copy()
    part[look.doubtful] = (_within(doubtful.centres, clear.vectors) & comparable).any(axis=1)
    return look.only((look.sizes * look.side >= _LEGIBLE) & ~part)


def _within(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(points, boxes): whether the point lies in the box."""
    within = (points[:, None] > boxes[:, :2]) & (points[:, None] < boxes[:, 2:4])
    return within[..., 0] & within[..., 1]


def _merge(frame: Look, parts: list[Look]) -> Look:
    """All the parts' objects, each once, as the first part that has it describes it."""
    vectors = np.vstack([part.vectors for part in parts])
    strangeness = np.hstack([part.strangeness for part in parts])
    doubtful = np.hstack([part.doubtful for part in parts])
    kept = distinct_boxes(vectors[:, :4], np.arange(len(vectors), 0.0, -1), SAME_OBJECT)
    return Look(frame.side, frame.foreign, vectors, strangeness, doubtful).only(kept)

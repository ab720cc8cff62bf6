"""What is known of one image so far: its objects, and the places that call for a closer look."""

import functools
import math

import numpy as np

from rulesight.perception import check
from rulesight.perception.blots import Blot, blots_of
from rulesight.perception.examples import INPUT_SIDE
from rulesight.perception.paints import is_blend
from rulesight.perception.palette import Rgb, contrast, median_color
from rulesight.perception.pyramid import Pyramid
from rulesight.perception.sifting import distinct_by_box, distinct_by_pixels
from rulesight.perception.sighting import box_overlaps, grown, shares_within
from rulesight.perception.things import CLEAR, SAME_PAINT, SURE, Thing, boxes_of

CLOSEST = 1024
"""A look has a side: the pixels that the whole image's longer side would have in it."""

_MOST_ENLARGED = 2.3  # Enlarging adds no detail, but it gives touching objects a cell each.
_COMFORTABLE = 24  # A look's pixels. A closer look at a larger object shows nothing new.
_SEPARABLE = 12
_BARELY_SEEN = 8
_TINY = 3
_CROWD = 60  # Boxes, about two for each object.
_SAME_TONE = 4  # Levels.
_SAME_BOX = 0.7  # IoU.
_NESTED = 0.3  # Of a box, within another.
_NEAR = 3
_LAST_FOR_PATCHES = 512
_MARGIN = 32  # Around what a closer look is for; also the YOLO's coarsest stride.
_LARGEST_LETTER = 0.03  # Of the image's side.
_FOREIGN_SHARE = 0.6  # Of an image's edges.
_FOREIGN_SHADING = 0.4  # Of its pixels.
_FOREIGN_PLACES = 5


class Survey:
    """Only a ``drawn`` figure, whose ``shapes`` have names, can be checked against its pixels."""

    def __init__(self, image: np.ndarray, drawn: bool, shapes: tuple[str, ...] = ()) -> None:
        self.shapes = shapes
        self.pyramid = Pyramid(image)
        self.side = INPUT_SIDE
        self.things: list[Thing] = []
        self.furniture: np.ndarray | None = None
        self.open_places = np.array([[0.0, 0, self.pyramid.width, self.pyramid.height]])
        self._drawn = drawn
        self._checked_side = 0
        self._waiting = np.zeros((0, 4))
        self._unexplained = check.Unexplained()

    def window(self) -> tuple[tuple[float, float, float], int]:
        """The square to look at next, and its pixels in the look."""
        scale = self.side / self.pyramid.side
        low = self.open_places[:, :2].min(axis=0) * scale
        high = self.open_places[:, 2:].max(axis=0) * scale
        pixels = min(self.side, (math.ceil(max(high - low) / _MARGIN) + 2) * _MARGIN)
        left, top = ((low + high - pixels) / 2).clip(0, self.side - pixels) / scale
        return (left, top, pixels / scale), pixels

    def choose_boxes(self, boxes: np.ndarray) -> np.ndarray:
        """Which of a look's boxes to read: those at an open place, but not at a clear object.

        A crowd of small boxes is noted for the next look instead, where few of them are wrong.
        """
        clear = boxes_of([thing for thing in self.things if thing.certainty > CLEAR])
        wanted = box_overlaps(boxes, self.open_places).any(axis=1)
        wanted &= ~(box_overlaps(boxes, clear) > _SAME_BOX).any(axis=1)
        sizes = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) * self.side / self.pyramid.side
        small = sizes < _SEPARABLE
        is_crowd = self.side == INPUT_SIDE and np.count_nonzero(small) > _CROWD
        self._waiting = boxes[small & is_crowd]
        return wanted & ~(small & is_crowd)

    def add(self, things: list[Thing]) -> bool:
        """Takes in a look's objects, and says whether to take another, twice as close."""
        if self._drawn:
            self._checked_side = self.side
            things = [thing for thing in things if not self._is_lettering(thing)]
            self.things = distinct_by_pixels(self.things + things, self.pyramid)
            self._check()
        else:
            self.things = distinct_by_box(self.things + things)
        places = [self._unexplained.edges, self._unsettled(), self._waiting]
        if self._drawn:
            places += [thing.box[None] for thing in self.things if thing.may_be_crowd]
        if self.side < _LAST_FOR_PATCHES:
            places.append(self._unexplained.patches)
        self.open_places = np.vstack(places)
        if not self._drawn and len(self.open_places):  # Unchecked, anything may have been missed.
            self.open_places = np.array([[0.0, 0, self.pyramid.width, self.pyramid.height]])
        self.side *= 2
        closest = min(CLOSEST, max(2 * INPUT_SIDE, _MOST_ENLARGED * self.pyramid.side))
        hopeless = (
            self.foreign and self.side > 4 * INPUT_SIDE and len(self.things) < _FOREIGN_PLACES
        )
        return len(self.open_places) > 0 and self.side <= closest and not hopeless

    def revise(self, things: list[Thing]) -> None:
        """Puts these in the place of the objects so far, and checks them against the pixels."""
        if things != self.things:
            self.things = things
            self._check()

    def _check(self) -> None:
        self._unexplained = check.unexplained(
            self.pyramid, self.things, self.furniture, self._checked_side
        )

    def shape_of(self, thing: Thing) -> str | None:
        return (*self.shapes, None)[int(thing.chances[-1].argmax())]

    @functools.cached_property
    def ground(self) -> Rgb:
        """What the objects lie on. In a plot, that need not be the colour of the margin."""
        if self.furniture is None:
            return self.pyramid.background
        height, width = self.pyramid.height, self.pyramid.width
        middle = self.pyramid.image[height // 5 : -height // 5 : 4, width // 5 : -width // 5 : 4]
        return median_color(middle)

    @functools.cached_property
    def blots(self) -> list[Blot]:
        """Largest first."""
        blots = blots_of(self.pyramid.image, self.ground, self.pyramid.background)
        return sorted(blots, key=lambda blot: -blot.side)

    @property
    def unexplained_places(self) -> np.ndarray:
        return np.vstack([self._unexplained.edges, self._unexplained.patches])

    @property
    def is_plain(self) -> bool:
        """Whether it is understood, and all objects are named, not nested nor joined by a paint."""
        if self.unfamiliar or not all(thing.named for thing in self.things):
            return False
        boxes = boxes_of(self.things)
        shares = shares_within(grown(boxes, 1), boxes)
        np.fill_diagonal(shares, 0)
        pairs = ((self.things[one], self.things[other]) for one, other in np.argwhere(shares))
        return shares.max(initial=0) <= _NESTED and not any(
            _may_be_one_sign(*pair, self.pyramid.background) for pair in pairs
        )

    @property
    def unfamiliar(self) -> bool:
        doubts = (thing.certainty < SURE for thing in self.things)
        too_faint = self._drawn and not self.things and np.ptp(self.pyramid.image, (0, 1)).any()
        return len(self._unexplained.edges) > 0 or any(doubts) or bool(too_faint)

    @property
    def foreign(self) -> bool:
        places, share, _ = self._unexplained
        if len(places) < _FOREIGN_PLACES and self.things:
            return False
        return share > _FOREIGN_SHARE or (
            len(places) > 0 and check.shaded_share(self.pyramid) > _FOREIGN_SHADING
        )

    def _is_lettering(self, thing: Thing) -> bool:
        """Whether it is a small sign with no hue, where the YOLO saw a plot's labels."""
        if self.furniture is None or np.ptp(thing.paint) > SAME_PAINT:
            return False
        box = thing.box / self.pyramid.side
        x, y = ((box[:2] + box[2:]) / 2 * (len(self.furniture) - 1)).round().astype(int)
        return max(box[2:] - box[:2]) < _LARGEST_LETTER and self.furniture[y, x] > 0

    def _unsettled(self) -> np.ndarray:
        """Boxes around the small objects that are in doubt or crowded, and their neighbourhoods."""
        boxes = boxes_of(self.things)
        pixel = self.pyramid.side / self.side
        sizes = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) / pixel
        around = grown(boxes, _NEAR * pixel)
        crowded = np.count_nonzero(box_overlaps(around, boxes), axis=1) > 1
        doubtful = np.array([thing.certainty < SURE for thing in self.things], bool)
        unclear = np.array([thing.certainty < CLEAR for thing in self.things], bool)
        # Where some of a crowd are barely seen, smaller ones may hide between the others.
        may_hide = not self._drawn or (sizes[crowded] < _BARELY_SEEN).any()
        wanting = crowded & (sizes < _SEPARABLE) & (unclear | may_hide)
        wanting |= doubtful & (sizes < _COMFORTABLE)
        return around[wanting | (sizes < (_TINY if self._drawn else _SEPARABLE))]


def _may_be_one_sign(thing: Thing, neighbour: Thing, background: Rgb) -> bool:
    """Clear objects of just one shape and paint are a heap. Others may be a club, or a stroke."""
    are_clear = all(one.certainty > CLEAR and not one.hollow for one in (thing, neighbour))
    one_shape = thing.chances[-1].argmax() == neighbour.chances[-1].argmax()
    if are_clear and one_shape and contrast(thing.paint, neighbour.paint) < _SAME_TONE:
        return False
    return is_blend(thing.paint, neighbour.paint, background)

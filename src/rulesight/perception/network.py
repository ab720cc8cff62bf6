"""Runs a detector that `train_detector` made: one quick look, and closer ones where needed."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import safetensors.torch
import torch

from rulesight.errors import RulesightError
from rulesight.perception import yolo
from rulesight.perception.examples import INPUT_SIDE
from rulesight.perception.folder import WEIGHTS, SavedDetector
from rulesight.perception.images import fit_square, scale_image
from rulesight.perception.outputs import (
    FOREIGN,
    OBJECTNESS,
    STRANGER,
    attribute_channels,
    channel_count,
)
from rulesight.perception.sighting import Sighting, distinct_boxes

_SIDES = (INPUT_SIDE, 192, 256, 384, 512, 768, 1024)

# Sizes in the network's pixels.
_LEGIBLE = 5.0  # A smaller object gets a closer look.
_SEPARABLE = 10.0  # So does one whose centre is nearer than this to another's.
_COMFORTABLE = 11.0  # A closer look brings the smallest object to about this size.
_TOO_LARGE = 64.0  # An object that would grow past this keeps its earlier description.

_HINT = 0.05  # Objectness that is worth a closer look.
_CLEAR = 0.995  # A probability that is not.
_SAME_OBJECT = 0.4  # IoU.
_FOREIGN_SHARE = 0.25  # Of an image's cells.


@dataclass(frozen=True)
class _Look:
    """The objects, and hints of objects, at one scale."""

    side: int
    vectors: np.ndarray
    strangeness: np.ndarray
    """For each object, the probability that it is outside the vocabulary."""
    doubtful: np.ndarray
    """For each object, whether any of its probabilities is neither near 0 nor near 1."""
    foreign: bool

    @property
    def sizes(self) -> np.ndarray:
        """Each object's longer edge, as a fraction of the side."""
        return (self.vectors[:, 2:4] - self.vectors[:, :2]).max(axis=1)


class TrainedNetwork:
    """The YOLO in a detector's folder."""

    def __init__(self, saved: SavedDetector, device: str) -> None:
        with torch.random.fork_rng(devices=[]):
            model = yolo.build_model(channel_count(saved.vocabulary))
        try:
            model.load_state_dict(safetensors.torch.load(saved.weights))
        except (RuntimeError, safetensors.SafetensorError):
            raise RulesightError(
                f"{saved.folder / WEIGHTS} does not fit its vocabulary. Train it again."
            ) from None
        self._model = yolo.to_device(model.eval().fuse(verbose=False), device)
        # The head then returns raw scores, and keeps no state that threads would share.
        self._model.model[-1].training = True
        self._device = device
        self._attributes = attribute_channels(saved.vocabulary)

    def __call__(self, images: Iterable[np.ndarray]) -> list[Sighting]:
        originals, squares = [], []
        for image in images:
            large = max(image.shape[:2]) > _SIDES[-1]
            originals.append(scale_image(image, _SIDES[-1]) if large else image)
            squares.append(fit_square(originals[-1], INPUT_SIDE))
        looks = self._look(np.stack(squares))
        return [self._settle(image, look) for image, look in zip(originals, looks, strict=True)]

    def _settle(self, image: np.ndarray, look: _Look) -> Sighting:
        """Looks closer for as long as that promises to help."""
        while side := _closer_side(look, max(image.shape[:2])):
            look = _combine(look, self._look(fit_square(image, side)[None])[0])
        found = look.vectors[:, -1] > 0.5
        vectors = look.vectors[found]
        vectors[:, :4] = vectors[:, :4].clip(0, np.tile(image.shape[1::-1], 2) / max(image.shape))
        reading_order = np.lexsort(vectors[:, :2].T.round(3))
        strange = bool((look.strangeness[found] > 0.9).any())
        return Sighting(vectors[reading_order], look.foreign or strange)

    def _look(self, squares: np.ndarray) -> list[_Look]:
        with torch.inference_mode():
            outputs = self._model(yolo.to_tensor(squares, self._device))
            scores = outputs["scores"]
            probabilities = scores.sigmoid()
            for channels in self._attributes:
                probabilities[:, channels] = scores[:, channels].softmax(dim=1)
            cells = torch.cat([outputs["boxes"], scores[:, :1], probabilities], dim=1)
        return [self._read(grid.T, squares.shape[1]) for grid in cells.cpu().numpy()]

    def _read(self, cells: np.ndarray, side: int) -> _Look:
        """``cells`` has, for each cell: four distances, objectness's logit, all probabilities."""
        foreign = bool((cells[:, 5 + FOREIGN] > 0.5).mean() > _FOREIGN_SHARE)
        hints = np.flatnonzero(cells[:, 5 + OBJECTNESS] > _HINT)
        edges, logits, chances = cells[hints, :4], cells[hints, 4], cells[hints, 5:]
        grid = side // yolo.STRIDE
        centres = np.stack([hints % grid, hints // grid], axis=1, dtype=np.float32) + 0.5
        boxes = np.hstack([centres - edges[:, :2], centres + edges[:, 2:]]) / grid
        # Logits still rank the cells whose probabilities have all rounded to 1.
        kept = distinct_boxes(boxes, logits + 10, _SAME_OBJECT)
        boxes, chances = boxes[kept], chances[kept]
        values = [chances[:, channels] for channels in self._attributes]
        vectors = np.hstack([boxes, *values, chances[:, OBJECTNESS, None]])
        strangeness = chances[:, STRANGER]
        described = np.min([value.max(axis=1) for value in values], axis=0) * (1 - strangeness)
        doubtful = np.minimum(chances[:, OBJECTNESS], np.maximum(described, strangeness)) < _CLEAR
        return _Look(side, vectors, strangeness, doubtful, foreign)


def _closer_side(look: _Look, resolution: int) -> int | None:
    """The side of the next look, if one is called for."""
    if look.foreign or not len(look.vectors):
        return None
    pixels = look.sizes * look.side
    centres = (look.vectors[:, :2] + look.vectors[:, 2:4]) @ np.array([1, 1j]) * look.side / 2
    crowded = (np.abs(centres[:, None] - centres) < _SEPARABLE).sum(axis=1) > 1
    unsettled = (pixels < _LEGIBLE) | crowded | (look.doubtful & (pixels < 2 * _COMFORTABLE))
    if not unsettled.any():
        return None
    # Enlarging adds no detail, but it does give touching objects a cell each.
    closer = [side for side in _SIDES if look.side < side <= max(2 * resolution, 256)]
    wanted = look.side * _COMFORTABLE / max(pixels[unsettled].min(), 1)
    return min(closer, key=lambda side: abs(np.log(side / wanted)), default=None)


def _combine(earlier: _Look, closer: _Look) -> _Look:
    """The closer look, with the objects that have outgrown it taken from the earlier one."""
    outgrown = (earlier.sizes * closer.side > _TOO_LARGE) & (earlier.vectors[:, -1] > 0.5)
    if not outgrown.any():
        return closer
    vectors = np.vstack([earlier.vectors[outgrown], closer.vectors])
    strangeness = np.r_[earlier.strangeness[outgrown], closer.strangeness]
    doubtful = np.r_[earlier.doubtful[outgrown], closer.doubtful]
    precedence = np.r_[earlier.vectors[outgrown, -1] + 1, closer.vectors[:, -1]]
    kept = distinct_boxes(vectors[:, :4], precedence, _SAME_OBJECT)
    return _Look(closer.side, vectors[kept], strangeness[kept], doubtful[kept], closer.foreign)

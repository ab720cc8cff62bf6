"""One quick look, and closer ones where needed."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from rulesight.perception import yolo
from rulesight.perception.examples import INPUT_SIDE
from rulesight.perception.first_format import looks
from rulesight.perception.first_format.layout import (
    BACKBONE,
    FOREIGN,
    HEAD,
    OBJECTNESS,
    STRANGER,
    STRIDE,
    attribute_channels,
    channel_count,
)
from rulesight.perception.first_format.looks import Look
from rulesight.perception.folder import SavedDetector
from rulesight.perception.images import fit_square, scale_image
from rulesight.perception.sighting import Sighting, distinct_boxes
from rulesight.perception.weights import load_weights

_HINT = 0.05  # Objectness that is worth a closer look.
_CLEAR = 0.995  # A probability that is not.
_STRANGE = 0.9
_FOREIGN_SHARE = 0.1  # Of an image's cells.


class FirstFormatNetwork:
    """The YOLO in a detector's folder."""

    def __init__(self, saved: SavedDetector, device: str) -> None:
        with torch.random.fork_rng(devices=[]):
            model = yolo.build_model(BACKBONE, HEAD, channel_count(saved.vocabulary))
        load_weights(model, saved)
        self._model = yolo.for_detection(model, device)
        self._device = device
        self._attributes = attribute_channels(saved.vocabulary)

    def __call__(self, images: Iterable[np.ndarray]) -> list[Sighting]:
        originals, squares = [], []
        for image in images:
            large = max(image.shape[:2]) > looks.SIDES[-1]
            originals.append(scale_image(image, looks.SIDES[-1]) if large else image)
            squares.append(fit_square(originals[-1], INPUT_SIDE))
        settled = self._settle(originals, self._look(squares))
        return [_sighting(look, image) for look, image in zip(settled, originals, strict=True)]

    def _settle(self, images: Sequence[np.ndarray], first_looks: Sequence[Look]) -> list[Look]:
        """Tries close-ups of the unsettled objects, all in one batch, before larger looks."""
        open_objects = [looks.unsettled(look) for look in first_looks]
        windows = list(map(looks.close_up_windows, first_looks, open_objects, images))
        crops = [
            fit_square(window.of(image), looks.CLOSE_UP_SIDE)
            for image, own_windows in zip(images, windows, strict=True)
            for window in own_windows
        ]
        close_ups = iter(self._look(crops) if crops else ())
        settled = []
        for image, look, wanting, own in zip(
            images, first_looks, open_objects, windows, strict=True
        ):
            answer = None if wanting.any() or look.foreign else look
            if own:
                seen = [(window, next(close_ups)) for window in own]
                answer = looks.with_close_ups(look, wanting, seen, max(image.shape[:2]))
            settled.append(answer or self._look_closer(image, look))
        return settled

    def _look_closer(self, image: np.ndarray, look: Look) -> Look:
        while side := looks.closer_side(look, max(image.shape[:2])):
            look = looks.with_closer_look(look, self._look([fit_square(image, side)])[0])
        return looks.without_artefacts(look)

    def _look(self, squares: Sequence[np.ndarray]) -> list[Look]:
        with torch.inference_mode():
            outputs = self._model(yolo.to_tensor(np.stack(squares), self._device))
            scores = outputs["scores"]
            chances = scores.sigmoid()
            for channels in self._attributes:
                chances[:, channels] = scores[:, channels].softmax(dim=1)
        grids = outputs["boxes"], scores[:, OBJECTNESS], chances
        return [
            self._read(edges, logits, cell_chances, len(squares[0]))
            for edges, logits, cell_chances in zip(
                *(grid.cpu().numpy() for grid in grids), strict=True
            )
        ]

    def _read(self, edges: np.ndarray, logits: np.ndarray, chances: np.ndarray, side: int) -> Look:
        """One image's objects, from arrays whose last axis runs over its cells."""
        foreign = bool(np.count_nonzero(chances[FOREIGN] > 0.5) > _FOREIGN_SHARE * len(logits))
        hints = np.flatnonzero(chances[OBJECTNESS] > _HINT)
        grid = side // STRIDE
        centres = np.array([hints % grid, hints // grid], np.float32) + 0.5
        boxes = np.vstack([centres - edges[:2, hints], centres + edges[2:, hints]]).T / grid
        # Odds still rank the cells whose probabilities have all rounded to 1.
        kept = distinct_boxes(boxes, np.exp(logits[hints].clip(max=80)), looks.SAME_OBJECT)
        chances = chances[:, hints[kept]]
        values = [chances[channels] for channels in self._attributes]
        vectors = np.vstack([boxes[kept].T, *values, chances[OBJECTNESS]]).T
        strangeness = chances[STRANGER]
        described = np.min([value.max(axis=0) for value in values], axis=0) * (1 - strangeness)
        doubtful = np.minimum(chances[OBJECTNESS], np.maximum(described, strangeness)) < _CLEAR
        return Look(side, foreign, vectors, strangeness, doubtful)


def _sighting(look: Look, image: np.ndarray) -> Sighting:
    """The likely objects, within the image's edges, from top to bottom."""
    found = look.only(look.vectors[:, -1] > 0.5)
    vectors = found.vectors[np.argsort(found.centres[:, 1])]
    height, width = np.array(image.shape[:2]) / max(image.shape[:2])
    vectors[:, :4] = vectors[:, :4].clip(0, (width, height, width, height))
    unfamiliar = look.foreign or bool((found.strangeness > _STRANGE).any())
    return Sighting(vectors, unfamiliar, foreign=unfamiliar)

"""Runs a detector that `train_detector` made.

The YOLO proposes boxes, the reader describes what each holds, and the pixels are checked.
Wherever something stays unexplained, the same is done again at twice the scale.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from rulesight.perception import check, finder, yolo
from rulesight.perception.describing import describe
from rulesight.perception.exact.repainting import with_shapes_fitted
from rulesight.perception.examples import INPUT_SIDE
from rulesight.perception.folder import SavedDetector
from rulesight.perception.images import scale_image
from rulesight.perception.pyramid import Pyramid
from rulesight.perception.reader import Crops, crop
from rulesight.perception.sighting import Sighting, distinct_boxes
from rulesight.perception.signs import with_signs_whole
from rulesight.perception.survey import CLOSEST, Survey
from rulesight.perception.things import Thing, things_of
from rulesight.perception.weights import Networks, load_weights

_HINT = -3.0  # The logit of objectness at which a box is worth reading.
_SAME_BOX = 0.62  # IoU.
_ROUGH = 0.09  # A box that is off by this share of its window is read again.
_CROPS_AT_ONCE = 128

Proposals = tuple[np.ndarray, np.ndarray]
"""Boxes in an image's pixels, and the YOLO's logits for them."""


class TrainedNetwork:
    """The two networks in a detector's folder."""

    def __init__(self, saved: SavedDetector, device: str) -> None:
        networks = Networks(saved.vocabulary)
        load_weights(networks, saved)
        self._finder = yolo.for_detection(networks.finder, device)
        self._reader = yolo.to_device(networks.reader.fuse(), device)
        self._device = device
        self._vocabulary, self._drawn = saved.vocabulary, saved.drawn

    @torch.inference_mode()
    def __call__(self, images: Iterable[np.ndarray]) -> list[Sighting]:
        surveys, views = [], []
        for image in images:
            large = max(image.shape[:2]) > 2 * CLOSEST
            scaled = scale_image(image, 2 * CLOSEST) if large else image
            survey = Survey(scaled, self._drawn, self._vocabulary.get("shape", ()))
            views.append(survey.pyramid.view((0, 0, survey.pyramid.side), INPUT_SIDE))
            surveys.append(survey)
        looking, proposals = surveys, self._first_look(surveys, views)
        while looking:
            found = zip(looking, self._read(looking, proposals), strict=True)
            looking = [survey for survey, things in found if survey.add(things)]
            proposals = [self._closer_look(survey) for survey in looking]
        for survey in surveys:
            if self._drawn and not survey.foreign:
                survey.revise(with_shapes_fitted(survey))
                survey.revise(with_signs_whole(survey, self._things))
        return [describe(survey, self._vocabulary, self._drawn) for survey in surveys]

    def _first_look(self, surveys: Sequence[Survey], views: list[np.ndarray]) -> list[Proposals]:
        grid = finder.find(self._finder, yolo.to_tensor(np.stack(views), self._device))
        proposals = []
        for survey, furniture, (boxes, logits) in zip(
            surveys, grid.furniture.cpu().numpy(), _proposals(grid), strict=True
        ):
            # Without a line across much of the image, specks are tiny objects and not lettering.
            is_plot = np.count_nonzero(furniture > 1) > len(furniture) / 2
            if is_plot and check.has_long_line(survey.pyramid):
                survey.furniture = (furniture > -2.5) * np.uint8(255)
            boxes = boxes * (survey.pyramid.side / INPUT_SIDE)
            wanted = survey.choose_boxes(boxes)
            proposals.append((boxes[wanted], logits[wanted]))
        return proposals

    def _closer_look(self, survey: Survey) -> Proposals:
        window, pixels = survey.window()
        view = survey.pyramid.view(window, pixels)
        grid = finder.find(self._finder, yolo.to_tensor(view[None], self._device))
        ((boxes, logits),) = _proposals(grid)
        boxes = boxes * (window[2] / pixels) + window[:2] * 2
        wanted = survey.choose_boxes(boxes)
        return boxes[wanted], logits[wanted]

    def _read(self, surveys: Sequence[Survey], proposals: list[Proposals]) -> list[list[Thing]]:
        """The objects in each image's proposals. All images share the reader's batches."""
        found: list[list[Thing]] = [[] for _ in surveys]
        owners = np.repeat(np.arange(len(surveys)), [len(boxes) for boxes, _ in proposals])
        boxes, hints = map(np.concatenate, zip(*proposals, strict=True))
        for start in range(0, len(owners), _CROPS_AT_ONCE):
            part = slice(start, start + _CROPS_AT_ONCE)
            own = [surveys[owner].pyramid for owner in owners[part]]
            things = self._things(own, boxes[part], hints[part])
            for owner, thing in zip(owners[part], things, strict=True):
                if thing.objectness > 0.5:
                    found[owner].append(thing)
        return found

    def _things(self, pyramids: list[Pyramid], boxes: np.ndarray, hints: np.ndarray) -> list[Thing]:
        """One for each box, in the image beside it."""
        crops = crop(pyramids, boxes)
        things = self._read_crops(pyramids, crops, hints)
        better = np.array([thing.box for thing in things])
        rough = np.abs(better - crops.boxes).max(axis=1) > _ROUGH * crops.windows[:, 2]
        if len(again := np.flatnonzero(rough)):
            pyramids = [pyramids[index] for index in again]
            second = self._read_crops(pyramids, crop(pyramids, better[again]), hints[again])
            for index, thing in zip(again, second, strict=True):
                things[index] = thing
        return things

    def _read_crops(self, pyramids: list[Pyramid], crops: Crops, hints: np.ndarray) -> list[Thing]:
        reading = self._reader(*(torch.from_numpy(array).to(self._device) for array in crops))
        images = [pyramid.image for pyramid in pyramids]
        return things_of(reading, crops, hints, images, self._drawn)


def _proposals(grid: finder.Grid) -> list[Proposals]:
    """For each view, in its pixels."""
    logits, codes = grid.objectness.cpu().numpy(), grid.codes.cpu().numpy()
    hinted = np.unravel_index(np.flatnonzero(logits > _HINT), logits.shape)
    views, sizes, rows, columns = hinted
    centres = (torch.from_numpy(np.column_stack([columns, rows])) + 0.5) * finder.STRIDE
    boxes = finder.decode(torch.from_numpy(codes[hinted]), centres, finder.SIZES[sizes, None])
    ends = views.searchsorted(np.arange(1, len(logits)))
    proposals = []
    for own, hints in zip(
        np.split(boxes.numpy(), ends), np.split(logits[hinted], ends), strict=True
    ):
        kept = distinct_boxes(own, hints - _HINT, _SAME_BOX)
        proposals.append((own[kept], hints[kept]))
    return proposals

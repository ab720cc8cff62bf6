"""Runs a user's own ultralytics checkpoint."""

import math
import threading
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

from rulesight.errors import RulesightError
from rulesight.perception import yolo
from rulesight.perception.checkpoint_config import CheckpointConfig
from rulesight.perception.images import blank_image, scale_image
from rulesight.perception.library import importable_tasks
from rulesight.perception.opencv import cv2
from rulesight.perception.sighting import Sighting, distinct_boxes

_PADDING = (114, 114, 114)  # What ultralytics pads with in training.
_SAME_OBJECT = 0.6  # IoU.
_STEEPNESS = 4


def load_checkpoint(path: Path) -> Any:
    """The `DetectionModel` in a ``.pt`` file, unpickling nothing but known layers."""
    with importable_tasks() as tasks:
        try:
            checkpoint = _unpickle(path, tasks)
        except Exception as error:  # Unpickling a bad file can raise anything.
            raise RulesightError(
                f"{path} is damaged, or holds more than an ultralytics model and is not safe to "
                f"load ({type(error).__name__}). Give the best.pt that ultralytics' training wrote."
            ) from None
    model = isinstance(checkpoint, dict) and (checkpoint.get("ema") or checkpoint.get("model"))
    plain_heads = (tasks.Detect, tasks.v10Detect)
    if not isinstance(model, tasks.DetectionModel) or type(model.model[-1]) not in plain_heads:
        raise RulesightError(f"{path} does not hold a YOLO model of the task 'detect'.")
    return model.float()


def _unpickle(path: Path, tasks: ModuleType) -> Any:
    """Ultralytics' own loader would rewrite the path, and look online for what it then misses."""
    allowed_before = set(torch.serialization.get_safe_globals())
    try:
        with tasks._SafeLoad.loading(path):
            return torch.load(path, map_location="cpu", weights_only=True)
    finally:
        # Ultralytics' layers would stay allowed in the caller's own loads. Leaving revokes them.
        added = set(torch.serialization.get_safe_globals()) - allowed_before
        with torch.serialization.safe_globals(list(added)):
            pass


def _takes_grey(model: torch.nn.Module, path: Path) -> bool:
    first = next(layer for layer in model.modules() if isinstance(layer, torch.nn.Conv2d))
    if first.in_channels not in (1, 3):
        raise RulesightError(
            f"{path} was trained on images of {first.in_channels} channels. "
            "Only grey and RGB models can be run."
        )
    return first.in_channels == 1


class CheckpointNetwork:
    """Turns a YOLO's independent class scores into attribute probabilities and an objectness."""

    def __init__(self, config: CheckpointConfig, device: str) -> None:
        model = load_checkpoint(config.checkpoint)
        labels = config.classes.labels_of([str(name) for name in model.names.values()])
        self._listed = labels[:, 0] >= 0
        # (classes, attribute values): whether the class has the value.
        self._membership = np.hstack(
            [
                column[:, None] == np.arange(len(values))
                for column, values in zip(labels.T, config.vocabulary.values(), strict=True)
            ]
        )
        self._grey = _takes_grey(model, config.checkpoint)
        self._model = yolo.for_detection(model, device)
        self._stride = max(32, int(model.stride.max()))
        self._config = config
        self._device = device
        self._head_lock = threading.Lock()  # Decoding remembers the grid of its last input.

    def __call__(self, images: Iterable[np.ndarray]) -> list[Sighting]:
        return [self._sight(image) for image in images]

    def _sight(self, image: np.ndarray) -> Sighting:
        side, threshold = self._config.image_size, self._config.confidence
        scaled = scale_image(image, side)
        height, width = scaled.shape[:2]
        boxes, scores = self._predict(scaled)
        best = scores.max(axis=1)
        hints = np.flatnonzero((best > threshold) & self._listed[scores.argmax(axis=1)])
        kept = hints[distinct_boxes(boxes[hints], best[hints], _SAME_OBJECT)]
        shares = scores[kept] * self._listed
        shares /= shares.sum(axis=1, keepdims=True)
        # Scores are scaled by the box's overlap, so a clear object has about 0.9. Sharpening
        # their odds about the threshold keeps a product of many objects above a half.
        odds_against = (1 - best[kept]) / best[kept] * threshold / (1 - threshold)
        objectness = 1 / (1 + odds_against**_STEEPNESS)
        boxes = boxes[kept].clip(0, [width, height] * 2) / side
        vectors = np.column_stack([boxes, (shares @ self._membership).clip(0, 1), objectness])
        return Sighting(vectors.astype(np.float32), unfamiliar=False)

    def _predict(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each anchor's corners in pixels, and its class scores."""
        height, width = (math.ceil(side / self._stride) * self._stride for side in image.shape[:2])
        padded = blank_image(height, width, _PADDING)
        padded[: image.shape[0], : image.shape[1]] = image
        if self._grey:
            padded = cv2.cvtColor(padded, cv2.COLOR_RGB2GRAY)[..., None]
        head = self._model.model[-1]
        with torch.inference_mode():
            raw = self._model(yolo.to_tensor(padded[None], self._device))
            # An end-to-end head's own output has only the top class, and 300 boxes at most.
            raw = raw.get("one2one" if head.end2end else "one2many", raw)
            with self._head_lock:
                head.xyxy = True
                boxes = head._get_decode_boxes(raw)
        return boxes[0, :4].T.cpu().numpy(), raw["scores"][0].sigmoid().T.cpu().numpy()

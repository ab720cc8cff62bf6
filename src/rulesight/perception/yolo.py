"""Builds and loads ultralytics models. Nothing else imports that package."""

import functools
import os
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np
import torch
from PIL import Image

from rulesight.errors import RulesightError
from rulesight.perception.opencv import cv2

STRIDE = 8
SCORE_LAYER = ".cv3.0.2."  # In the names of the parameters that have a row for each score.

# Rows are ultralytics' [inputs, repeats, module, arguments]. They are code, not part of a saved
# detector, so that opening one builds nothing of its author's choosing.
_BACKBONE = [
    [-1, 1, "Conv", [16, 3, 2]],
    [-1, 1, "Conv", [32, 3, 2]],
    [-1, 1, "Conv", [48, 3, 2]],
    [-1, 1, "Conv", [48, 3, 1]],  # 3: stride 8
    [-1, 1, "Conv", [64, 3, 2]],
    [-1, 1, "Conv", [64, 3, 1]],  # 5: stride 16
    [-1, 1, "Conv", [64, 3, 2]],
    [-1, 1, "Conv", [64, 3, 1]],
]
_HEAD = [
    [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
    [[-1, 5], 1, "Concat", [1]],
    [-1, 1, "Conv", [48, 1, 1]],
    [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
    [[-1, 3], 1, "Concat", [1]],
    [-1, 1, "Conv", [32, 1, 1]],
    [[-1], 1, "Detect", ["nc"]],
]


@functools.cache
def _tasks() -> ModuleType:
    """Imports ultralytics offline and silent, and undoes what it does to the process."""
    torch.get_num_threads()  # Fixes the count before ultralytics can set OMP_NUM_THREADS.
    opencv_threads, open_image, save = cv2.getNumThreads(), Image.open, torch.save
    with tempfile.TemporaryDirectory() as settings_folder:
        environment = {
            "YOLO_OFFLINE": "1",
            "YOLO_AUTOINSTALL": "0",
            "YOLO_VERBOSE": "0",
            "YOLO_CONFIG_DIR": settings_folder,
            "ULTRALYTICS_SAFE_LOAD": "1",
        }
        with (
            mock.patch.dict(os.environ, environment),
            np.printoptions(),
            torch._tensor_str.printoptions(),
        ):
            from ultralytics.nn import tasks
    cv2.setNumThreads(opencv_threads)
    Image.open, torch.save = open_image, save
    return tasks


def build_model(channels: int) -> Any:
    """An untrained `DetectionModel` with a box and ``channels`` scores for each cell."""
    layout = {"backbone": _BACKBONE, "head": _HEAD, "activation": "nn.ReLU(True)", "reg_max": 1}
    return _tasks().DetectionModel({"nc": channels, **layout}, verbose=False)


def load_checkpoint(path: Path) -> Any:
    """The `DetectionModel` in a ``.pt`` file, unpickling nothing but known layers."""
    tasks = _tasks()
    try:
        # The path is absolute and exists, so ultralytics will not look for it online.
        checkpoint, _ = tasks.torch_safe_load(path.resolve(strict=True), safe_only=True)
    except Exception as error:  # Unpickling a bad file can raise anything.
        raise RulesightError(
            f"{path} is damaged, or holds more than an ultralytics model and is not safe to load "
            f"({type(error).__name__}). Give the best.pt that ultralytics' training wrote."
        ) from None
    model = checkpoint.get("ema") or checkpoint.get("model")
    plain_heads = (tasks.Detect, tasks.v10Detect)
    if not isinstance(model, tasks.DetectionModel) or type(model.model[-1]) not in plain_heads:
        raise RulesightError(f"{path} does not hold a YOLO model of the task 'detect'.")
    return model.float()


def for_detection(model: Any, device: str) -> Any:
    """Readies a model to give raw "boxes" and "scores", to several threads at once."""
    model = to_device(model.eval().fuse(verbose=False), device)
    # In this mode the head does not decode, and so keeps no state. Its layers stay as they are.
    model.model[-1].training = True
    return model


def to_device(model: torch.nn.Module, device: str) -> Any:
    """Moves a model, in the memory layout that convolutions are fastest in."""
    try:
        return model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    except (RuntimeError, AssertionError) as error:
        raise RulesightError(f"Cannot use the device '{device}': {error}") from None


def to_tensor(images: np.ndarray, device: str) -> torch.Tensor:
    """(batch, height, width, 3) bytes as (batch, 3, height, width) from 0 to 1."""
    return torch.from_numpy(images).to(device).permute(0, 3, 1, 2).float().div_(255)

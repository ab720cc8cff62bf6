"""Builds ultralytics models, and readies them to run."""

from typing import Any

import numpy as np
import torch

from rulesight.errors import RulesightError
from rulesight.perception.library import import_tasks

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


def build_model(channels: int) -> Any:
    """An untrained `DetectionModel` with a box and ``channels`` scores for each cell."""
    layout = {"backbone": _BACKBONE, "head": _HEAD, "activation": "nn.ReLU(True)", "reg_max": 1}
    return import_tasks().DetectionModel({"nc": channels, **layout}, verbose=False)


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

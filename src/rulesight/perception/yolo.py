"""Builds ultralytics models, and readies them to run."""

from typing import Any

import numpy as np
import torch

from rulesight.errors import RulesightError
from rulesight.perception.library import import_tasks


def build_model(backbone: list[Any], head: list[Any], scores: int, boxes: int = 1) -> Any:
    """An untrained `DetectionModel` with so many scores and boxes for each cell of its grid.

    Layers are ultralytics' [inputs, repeats, module, arguments]. They are code, not part of a
    saved detector, so that opening one builds nothing of its author's choosing.
    """
    layout = {"backbone": backbone, "head": head, "activation": "nn.ReLU(True)", "reg_max": boxes}
    return import_tasks().DetectionModel({"nc": scores, **layout}, verbose=False)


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

"""The crops of a batch's objects, as tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from rulesight.scenes.cutouts import Cutouts

CALL_PIXELS = 2**19  # in all the crops of one call of a network
MAX_GRADIENT_PIXELS = 2**25  # calls do not bound the memory that the backward pass needs
SHIFT, TURN, STRETCH = 0.06, math.radians(10), 0.1

Distortion = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Crops:
    """``objects`` is (scenes, objects): each real object's index in ``cutouts``."""

    cutouts: Cutouts
    objects: np.ndarray
    distort: Distortion | None = None

    def of_cells(self, cells: Tensor, side: int) -> Tensor:
        """(cells, 3, side, side) from 0 to 1, for indexes into the flattened (scenes, objects)."""
        wanted = self.cutouts[self.objects.ravel()[cells.cpu().numpy()]]
        crops = torch.from_numpy(wanted.crops(side)).to(cells.device) / 255
        return self.distort(crops) if self.distort else crops


def in_calls(cells: Tensor, pixels_per_row: int) -> tuple[Tensor, ...]:
    """Splits the last axis evenly, since batch normalisation cannot train on a last row alone."""
    rows = max(CALL_PIXELS // pixels_per_row, 4)
    return cells.tensor_split(-(-cells.shape[-1] // rows), -1) if cells.shape[-1] else ()


def jitter(crops: Tensor) -> Tensor:
    """Shifts, turns and stretches each crop a little. A flip would make a b of a d."""
    count, _, _, side = crops.shape
    shift_x, shift_y, turn, wide, tall = 2 * torch.rand(5, count, 1, 1, device=crops.device) - 1
    steps = (2 * torch.arange(side, device=crops.device) + 1) / side - 1
    x, y = (1 + STRETCH * wide) * steps, (1 + STRETCH * tall) * steps[:, None]
    cos, sin = (TURN * turn).cos(), (TURN * turn).sin()
    across = (cos * x + 2 * SHIFT * shift_x) - sin * y
    down = (sin * x + 2 * SHIFT * shift_y) + cos * y
    grid = torch.stack([across, down], -1).to(crops.dtype)
    return grid_sample(crops, grid, padding_mode="border", align_corners=False)

"""The crops of a batch's objects, as tensors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate

from rulesight.scenes.cutouts import Cutouts

CALL_PIXELS = 2**19  # in all the crops of one call of a network
MAX_GRADIENT_PIXELS = 2**25  # calls do not bound the memory that the backward pass needs
SHIFT, SKEW, BEND = 0.05, 0.09, 0.11  # standard deviations, in halves of a crop's side
KNOTS = 4  # on each axis, the points that are moved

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
    """Shifts, skews and bends each crop a little. A flip would make a b of a d."""
    count, side = len(crops), crops.shape[-1]
    spreads = crops.new_tensor([SKEW, SKEW, SHIFT])
    maps = torch.eye(2, 3).to(crops) + spreads * torch.randn(count, 2, 3).to(crops)
    knots = affine_grid(maps, [count, 1, KNOTS, KNOTS], align_corners=True) * (1 - 1 / side)
    knots = (knots + BEND * torch.randn_like(knots)).permute(0, 3, 1, 2)
    grid = interpolate(knots, side, mode="bilinear", align_corners=True).permute(0, 2, 3, 1)
    return grid_sample(crops, grid, padding_mode="border", align_corners=False)

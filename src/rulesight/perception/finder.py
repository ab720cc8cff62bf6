"""The YOLO, which finds the boxes of things, whatever they look like.

Each cell of its grid has a box for each of a ladder of sizes, so that objects can share a centre.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from rulesight.perception import yolo

STRIDE = 8
SIZES = 3.4 * 1.38 ** torch.arange(12)
"""The longer side, in the view's pixels, of the objects that each of a cell's boxes is for."""
FURNITURE_STRIDE = 2

_FURNITURE_SCORES = (STRIDE // FURNITURE_STRIDE) ** 2
_BACKBONE = [
    [-1, 1, "Conv", [16, 3, 2]],
    [-1, 1, "Conv", [32, 3, 2]],
    [-1, 1, "Conv", [64, 3, 2]],
    [-1, 1, "Conv", [64, 3, 1]],  # 3: stride 8
    [-1, 1, "Conv", [96, 3, 2]],
    [-1, 1, "Conv", [96, 3, 1]],  # 5: stride 16
    [-1, 1, "Conv", [128, 3, 2]],
    [-1, 1, "Conv", [128, 3, 1]],
    [-1, 1, "Conv", [128, 3, 1]],
]
_HEAD = [
    [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
    [[-1, 5], 1, "Concat", [1]],
    [-1, 1, "Conv", [96, 1, 1]],
    [-1, 1, "Conv", [96, 3, 1]],
    [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
    [[-1, 3], 1, "Concat", [1]],
    [-1, 1, "Conv", [48, 1, 1]],
    [[-1], 1, "Detect", ["nc"]],
]


class Grid(NamedTuple):
    """The YOLO's output for a batch of square views."""

    objectness: Tensor
    """(views, sizes, rows, columns) logits."""
    codes: Tensor
    """(views, sizes, rows, columns, 4): boxes as `encode` gives them."""
    furniture: Tensor
    """(views, height, width) logits that a place holds axes, grid lines or captions."""


def build_finder() -> Any:
    model = yolo.build_model(_BACKBONE, _HEAD, len(SIZES) + _FURNITURE_SCORES, len(SIZES))
    head = model.model[-1]
    torch.nn.init.zeros_(head.cv2[0][-1].bias)
    torch.nn.init.constant_(head.cv3[0][-1].bias, -5)
    return model


def find(model: Any, views: Tensor) -> Grid:
    """``views`` is (views, 3, side, side), from 0 to 1."""
    outputs, cells = model(views), (views.shape[-1] // STRIDE,) * 2
    scores = outputs["scores"].float().unflatten(2, cells)
    codes = outputs["boxes"].float().unflatten(2, cells).unflatten(1, (-1, 4)).movedim(2, -1)
    furniture = functional.pixel_shuffle(scores[:, len(SIZES) :], STRIDE // FURNITURE_STRIDE)
    return Grid(scores[:, : len(SIZES)], codes, furniture[:, 0])


def encode(boxes: Tensor, centres: Tensor, sizes: Tensor) -> Tensor:
    """Boxes as an offset from a cell's centre, and the logarithms of their share of its size."""
    middles, extents = (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]
    return torch.cat([(middles - centres) / _reach(sizes), (extents / sizes).log()], -1)


def decode(codes: Tensor, centres: Tensor, sizes: Tensor) -> Tensor:
    middles, halves = centres + codes[..., :2] * _reach(sizes), codes[..., 2:].exp() * sizes / 2
    return torch.cat([middles - halves, middles + halves], -1)


def _reach(sizes: Tensor) -> Tensor:
    return (sizes / 2).clamp(min=STRIDE / 2)

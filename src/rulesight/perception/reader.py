"""The network that reads one object from a crop around its box.

Every crop has the same size, so a shape is as legible among tiny objects as among large ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from rulesight.perception.examples import AttributeValues, Finish
from rulesight.perception.pyramid import Pyramid

CROP_SIDE = 32
FORM_LENGTH = 12
_MARGIN = 1.3  # A window's side over the longer side of its box.
_FEATURES = 256


class Crops(NamedTuple):
    """The reader's input."""

    pixels: np.ndarray
    """(crops, side, side, 3) uint8."""
    windows: np.ndarray
    """(crops, 3): left, top and side in the image's pixels."""
    boxes: np.ndarray
    """(crops, 4), in the image's pixels."""
    extents: np.ndarray
    """(crops, 2): the image's width and height."""


class Readout(NamedTuple):
    """The reader's output, with a row for each crop. Scores and masks are logits."""

    wholeness: Tensor
    """That the box holds one whole object, not a part of one, or several."""
    boxes: Tensor
    """The object's own box, as fractions of the window."""
    finish: Tensor
    form: Tensor
    """Less than 1 apart for two objects of the same nameless shape."""
    values: list[Tensor]
    """For each attribute, a score for each value, and a last one for none of them."""
    outline: Tensor
    """(crops, side, side): where the object makes edges in the image."""
    ink: Tensor
    """(crops, side, side): where its own colour shows."""


def windows_around(boxes: np.ndarray) -> np.ndarray:
    sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True).clip(0) * _MARGIN + 2
    return np.hstack([(boxes[:, :2] + boxes[:, 2:] - sides) / 2, sides])


def crop(pyramids: Sequence[Pyramid], boxes: np.ndarray) -> Crops:
    """Around each box, in the image beside it."""
    extents = np.array([(pyramid.width, pyramid.height) for pyramid in pyramids])
    boxes = boxes.clip(0, np.tile(extents, 2))
    windows = windows_around(boxes)
    pixels = np.empty((len(boxes), CROP_SIDE, CROP_SIDE, 3), np.uint8)
    for index, (pyramid, window) in enumerate(zip(pyramids, windows.tolist(), strict=True)):
        pixels[index] = pyramid.view(window, CROP_SIDE)
    return Crops(pixels, *(array.astype(np.float32) for array in (windows, boxes, extents)))


class _Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs, momentum=0.03)

    def forward(self, features: Tensor) -> Tensor:
        return self.norm(self.conv(features)).relu_()


class Reader(nn.Module):
    def __init__(self, vocabulary: AttributeValues) -> None:
        super().__init__()
        self.to_16 = nn.Sequential(_Layer(4, 32, 2, kernel=4), _Layer(32, 32))
        self.to_8 = nn.Sequential(_Layer(32, 64, 2), _Layer(64, 64))
        self.to_4 = nn.Sequential(_Layer(64, 96, 2), _Layer(96, 96), _Layer(96, 96))
        self.summary = nn.Sequential(_Layer(96, 48, kernel=1), nn.Flatten())
        self.hidden = nn.Linear(48 * 16, _FEATURES)
        self.context = nn.Linear(6, _FEATURES)
        self.second_hidden = nn.Linear(_FEATURES, _FEATURES)
        self.general = nn.Linear(_FEATURES, 1 + len(Finish) + FORM_LENGTH)
        self.box_hidden = nn.Linear(48 * 16, 96)
        self.box = nn.Linear(96, 4)
        self.values = nn.ModuleList(nn.Linear(_FEATURES, len(v) + 1) for v in vocabulary.values())
        self.up_to_8 = nn.Sequential(_Layer(96 + 64, 48, kernel=1), _Layer(48, 64))
        self.up_to_16 = nn.Sequential(_Layer(16 + 32, 16, kernel=1), nn.Conv2d(16, 8, 3, padding=1))

    def forward(self, pixels: Tensor, windows: Tensor, boxes: Tensor, extents: Tensor) -> Readout:
        planes, context = _inputs(pixels, windows, boxes, extents)
        at_16 = self.to_16(planes)
        at_8 = self.to_8(at_16)
        at_4 = self.to_4(at_8)
        summary = self.summary(at_4)
        features = (self.hidden(summary) + self.context(context)).relu()
        features = features + self.second_hidden(features).relu()
        general = self.general(features).float()
        wholeness, finish, form = general.split([1, len(Finish), FORM_LENGTH], dim=1)
        shift = self.box(self.box_hidden(summary).relu()).float() / 16
        own_boxes = (boxes - windows[:, :2].repeat(1, 2)) / windows[:, 2:] + shift
        values = [layer(features).float() for layer in self.values]

        masks = self.up_to_8(torch.cat([functional.interpolate(at_4, scale_factor=2), at_8], 1))
        masks = self.up_to_16(torch.cat([functional.pixel_shuffle(masks, 2), at_16], 1))
        outline, ink = functional.pixel_shuffle(masks, 2).float().unbind(1)
        return Readout(wholeness[:, 0], own_boxes, finish, form, values, outline, ink)

    def fuse(self) -> "Reader":
        """Folds each normalisation into its convolution, for reading only."""
        for layer in self.eval().modules():
            if isinstance(layer, _Layer) and isinstance(layer.norm, nn.BatchNorm2d):
                layer.conv, layer.norm = fuse_conv_bn_eval(layer.conv, layer.norm), nn.Identity()
        return self


def _inputs(pixels: Tensor, windows: Tensor, boxes: Tensor, extents: Tensor) -> tuple[Tensor, ...]:
    """Crops at full contrast, so that a faint object reads like any other; and what that hides.

    A fourth plane is 1 within the box, and -1 beyond the image's edge.
    """
    colors = pixels.permute(0, 3, 1, 2).contiguous().float()
    mean = colors.mean(dim=(2, 3), keepdim=True)
    colors -= mean
    spread = colors.square().mean(dim=(1, 2, 3), keepdim=True).sqrt() + 3
    steps = (torch.arange(CROP_SIDE, device=pixels.device) + 0.5) / CROP_SIDE
    places = windows[:, :2, None] + windows[:, 2:, None] * steps
    in_box = ((places > boxes[:, :2, None]) & (places < boxes[:, 2:, None])).float()
    in_image = ((places > 0) & (places < extents[..., None])).float()
    guide = sum(both[:, 0, None, :] * both[:, 1, :, None] for both in (in_box, in_image)) - 1
    planes = torch.cat([colors / spread, guide[:, None]], 1)  # type: ignore[index]
    side = windows[:, 2:]
    scales = [side.clamp(max=64).log() - 3, (side / extents.amax(1, keepdim=True)).log() + 2]
    context = torch.cat([mean.flatten(1) / 64 - 2, spread.flatten(1) / 32 - 1, *scales], 1)
    return planes.contiguous(memory_format=torch.channels_last), context

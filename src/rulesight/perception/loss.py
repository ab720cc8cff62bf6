"""The training loss.

Ultralytics' own loss scales each class score by the overlap of its box, so no score is a
probability. This one is cross-entropy throughout: a clear object ends up near 1.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from rulesight.perception.examples import INPUT_SIDE, OTHER, Example, Vocabulary
from rulesight.perception.outputs import FOREIGN, OBJECTNESS, STRANGER, attribute_channels
from rulesight.perception.yolo import STRIDE

_GRID = INPUT_SIDE // STRIDE
_CELL_CENTRES = np.mgrid[:_GRID, :_GRID][::-1].reshape(2, -1).T.astype(np.float32) + 0.5
_LEGIBLE = 4 / STRIDE  # Smaller objects get a closer look, so their details matter little.
_BOX_WEIGHT = 5.0


def detection_loss(
    outputs: dict[str, torch.Tensor], examples: Sequence[Example], vocabulary: Vocabulary
) -> torch.Tensor:
    """The loss per object. ``outputs`` has "boxes" and "scores", each (batch, channels, cells)."""
    scores = outputs["scores"].transpose(1, 2)
    targets = zip(*(_targets(example, len(vocabulary)) for example in examples), strict=True)
    central, near, certainty, edges, labels = (
        torch.from_numpy(np.stack(target)).to(scores.device) for target in targets
    )
    binary = functional.binary_cross_entropy_with_logits
    loss = binary(scores[..., OBJECTNESS], central.float(), certainty, reduction="sum")

    # Any cell near a centre may win at detection, so all of them learn to describe the object.
    cells, edges, labels = scores[near], edges[near], labels[near]
    size = (edges.sum(dim=1) / 2).clamp(min=0.1)
    weight = torch.where(central[near], 1.0, 0.25) * (size / _LEGIBLE).clamp(max=1) ** 2
    box_error = (outputs["boxes"].transpose(1, 2)[near] - edges).abs().mean(dim=1)
    box_weight = torch.where(central[near], 1.0, 0.25) / size.clamp(min=1).sqrt()
    loss += _BOX_WEIGHT * (box_weight * box_error).sum()
    loss += binary(cells[:, STRANGER], (labels == OTHER).any(1).float(), weight, reduction="sum")
    for label, channels in zip(labels.T, attribute_channels(vocabulary), strict=True):
        surprise = -cells[:, channels].log_softmax(dim=1)
        named = surprise.gather(1, label.clamp(min=0)[:, None])[:, 0]
        # An unknown value is no more one known value than another.
        loss += (weight * torch.where(label == OTHER, 0.3 * surprise.mean(dim=1), named)).sum()

    foreign = scores.new_tensor([[example.foreign] for example in examples])
    foreign_loss = binary(scores[..., FOREIGN], foreign.expand(-1, _GRID**2))
    return loss / central.sum().clamp(min=len(examples)) + 0.5 * foreign_loss


def _targets(example: Example, attributes: int) -> tuple[np.ndarray, ...]:
    """What each cell should say of the object whose centre is nearest.

    That is: whether the centre is in the cell; whether it is near; the weight of the cell's
    objectness; the distances to the box's left, top, right and bottom edges; and the labels.
    """
    cells = len(_CELL_CENTRES)
    if not len(example.boxes):
        nowhere, zeros = np.zeros(cells, bool), np.zeros((cells, 4), np.float32)
        return (
            nowhere,
            nowhere,
            np.ones(cells, np.float32),
            zeros,
            np.zeros((cells, attributes), int),
        )
    boxes = (example.boxes * _GRID).astype(np.float32)
    centres, extents = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    across, down = (np.abs(_CELL_CENTRES[:, axis, None] - centres[:, axis]) for axis in (0, 1))
    distances = np.hypot(across, down)
    nearest = distances.argmin(axis=1)
    rows = np.arange(cells)
    offset = np.maximum(across[rows, nearest], down[rows, nearest])
    size = extents.min(axis=1)[nearest]

    # Between `central` and the rim of `near` objectness is free. Were it not, a centre on the
    # border of two cells would score a half in each.
    central = offset <= np.maximum(0.52, 0.08 * size)
    near = offset <= np.maximum(0.85, 0.2 * size + 0.55)
    if len(boxes) > 1:
        # A cell midway between two objects would report a box between them.
        first, second = np.partition(distances, 1, axis=1)[:, :2].T
        near &= central | (second - first > 0.25)
    certainty = np.where(central, np.clip(size / _LEGIBLE, 0.3, 1), ~near)

    # An object that is largely outside the image is neither demanded nor forbidden.
    height, width = np.array(example.image.shape[:2]) / max(example.image.shape[:2]) * _GRID
    visible = np.minimum(boxes[:, 2:], (width, height)) - boxes[:, :2].clip(0)
    cut = (visible.clip(0).prod(axis=1) < 0.7 * extents.prod(axis=1))[nearest]
    certainty[cut & (offset < size / 2 + 0.5)] = 0
    edges = np.hstack([_CELL_CENTRES - boxes[nearest, :2], boxes[nearest, 2:] - _CELL_CENTRES])
    return central & ~cut, near & ~cut, certainty.astype(np.float32), edges, example.labels[nearest]

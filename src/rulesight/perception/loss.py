"""The training losses.

Ultralytics' own loss scales each score by the overlap of its box, so no score is a probability.
These are cross-entropy throughout: a clear object ends up near 1.
"""

import torch
from torch import Tensor
from torch.nn import functional

from rulesight.perception.batches import UNKNOWN
from rulesight.perception.examples import OTHER
from rulesight.perception.finder import SIZES, STRIDE, Grid, encode
from rulesight.perception.reader import Readout

Tensors = dict[str, Tensor]
"""The fields of a `TrainingBatch`."""

_binary = functional.binary_cross_entropy_with_logits


def finder_losses(grid: Grid, batch: Tensors) -> Tensors:
    """Each is per object."""
    boxes, wanted = batch["view_boxes"].split([4, 1], dim=-1)
    sizes = SIZES.to(boxes.device, non_blocking=True)
    steps = (torch.arange(grid.objectness.shape[-1], device=boxes.device) + 0.5) * STRIDE
    distance, nearest, runner_up = _distances(boxes, wanted[..., 0], sizes, steps)
    own = batch["view_boxes"].gather(1, nearest.flatten(1)[..., None].expand(-1, -1, 5))
    own = own.view(*nearest.shape, 5)

    # Between `central` and the rim of `near` objectness is free. Were it not, a centre on the
    # border of two cells would score a half in each.
    central, near, is_wanted = distance <= 1, distance <= 1.7, own[..., 4] > 0
    weight = torch.where(near, central & is_wanted, True).float()
    objects = (wanted > 0).sum().clamp(min=len(boxes))
    objectness = _binary(grid.objectness, central.float(), weight, reduction="sum")

    # Any box near a centre may win, so all learn it, except one midway between two objects.
    centres = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1)
    codes = encode(own[..., :4], centres, sizes[:, None, None, None])
    helping = near & (runner_up - distance > 0.3)
    weight = torch.where(central, 1.0, 0.15 * helping) * is_wanted
    box_error = (weight * (grid.codes - codes).abs().sum(dim=-1)).sum()
    furniture = _binary(grid.furniture, batch["furniture"].float())
    return {"found": objectness / objects, "box": box_error / objects, "furniture": 10 * furniture}


def _distances(boxes: Tensor, wanted: Tensor, sizes: Tensor, steps: Tensor) -> tuple[Tensor, ...]:
    """From each of the grid's boxes to the nearest object, its index, and to the next nearest.

    A distance of 1 is a little over half a cell, or half a step in size.
    """
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    longer = (boxes[..., 2:] - boxes[..., :2]).amax(dim=-1).clamp(sizes[0], sizes[-1])
    in_size = (longer[..., None] / sizes).log().abs() / (0.55 * (sizes[1] / sizes[0]).log())
    in_size = in_size + 100 * (wanted < 0)[..., None]
    tolerance = (0.07 * longer).clamp(min=0.53 * STRIDE)
    across, down = ((centres[..., None] - steps).abs() / tolerance[..., None, None]).unbind(2)
    in_place = torch.maximum(across[..., None, :], down[..., None])
    distances = torch.maximum(in_size[..., None, None], in_place[:, :, None])
    distance, nearest = distances.min(dim=1, keepdim=True)
    return distance[:, 0], nearest[:, 0], distances.scatter_(1, nearest, 100).amin(dim=1)


def reader_losses(reading: Readout, batch: Tensors) -> Tensors:
    """Each is per crop."""
    fit, windows = batch["fit"], batch["windows"]
    holds, drawn = (fit == 1).float(), fit * (batch["finishes"] != UNKNOWN)
    true_boxes = (batch["true_boxes"] - windows[:, :2].repeat(1, 2)) / windows[:, 2:]
    surprises = [
        functional.cross_entropy(scores, labels % scores.shape[1], reduction="none")
        for scores, labels in zip(reading.values, batch["labels"].T, strict=True)
    ]
    finish = functional.cross_entropy(
        reading.finish, batch["finishes"].clamp(min=0), reduction="none"
    )
    masks = torch.stack([reading.outline, reading.ink], dim=1)
    return {
        "whole": 2 * _binary(reading.wholeness, holds, (fit != 0.5).float()),
        "own box": 15 * (fit * (reading.boxes - true_boxes).abs().sum(dim=1)).mean(),
        # A drawn figure's colours are measured; learning them is only a start for other detectors.
        "names": (
            fit**2 * (3 * surprises[-1] + (3 - 2.7 * drawn.ceil()) * sum(surprises[:-1]))
        ).mean(),
        "finish": (drawn * finish).mean(),
        "masks": 5 * _binary(masks, batch["masks"] / 255, drawn[:, None, None, None]),
        "form": _form_loss(reading.form, batch["forms"], holds * drawn, batch["labels"][:, -1]),
    }


def _form_loss(embeddings: Tensor, forms: Tensor, usable: Tensor, shapes: Tensor) -> Tensor:
    """Draws nameless objects of one form within 1 of each other, and pushes the rest beyond."""
    usable = usable * (shapes == OTHER)
    pairs = usable[:, None] * usable * (1 - torch.eye(len(forms), device=forms.device))
    distances = ((embeddings[:, None] - embeddings).square().sum(dim=-1) + 1e-4).sqrt()
    same = (forms[:, None] == forms).float()
    errors = _binary(6 * (1 - distances), same, pairs, reduction="none")
    alike, unlike = (
        (errors * kind).sum() / (pairs * kind).sum().clamp(min=1) for kind in (same, 1 - same)
    )
    return 0.3 * alike + 0.9 * unlike

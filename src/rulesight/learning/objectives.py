"""The two losses: cross-entropy, and one minus the satisfaction of a knowledge base."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from rulesight.fuzzy.aggregators import p_mean_error, satisfaction
from rulesight.learning.axioms import SceneAxioms
from rulesight.reasoning.chaining import Chaining

LABEL_DOUBT = 1e-3  # bounds what one wrong label can cost


class Objective(Protocol):
    def __call__(self, truths: Tensor, labels: Tensor, chaining: Chaining) -> Tensor:
        """``truths`` and ``labels`` are (scenes, targets); a missing label is NaN."""


def cross_entropy(truths: Tensor, labels: Tensor, chaining: Chaining | None = None) -> Tensor:
    """Positives and negatives weigh the same, however many there are of each."""
    likelihood = LABEL_DOUBT + (1 - 2 * LABEL_DOUBT) * torch.stack([1 - truths, truths])
    classes = torch.stack([labels == 0, labels == 1])
    return (-(likelihood.log() * classes).sum(1) / classes.sum(1).clamp(min=1)).mean()


def label_axioms(truths: Tensor, labels: Tensor) -> Tensor:
    """(2 * targets,): "every positive is a target", then "no negative is"."""
    every = p_mean_error(truths, 2, dim=0, mask=labels == 1)
    return torch.cat([every, p_mean_error(1 - truths, 2, dim=0, mask=labels == 0)])


class Satisfaction:
    """1 − SatAgg over the label axioms and the user's."""

    def __init__(self, axioms: SceneAxioms | None) -> None:
        self.axioms = axioms

    def __call__(self, truths: Tensor, labels: Tensor, chaining: Chaining) -> Tensor:
        values = label_axioms(truths, labels)
        weights: Sequence[float] = [1.0] * len(values)
        if self.axioms:
            values = torch.cat([values, self.axioms.truths(chaining.block, chaining.batch.mask)])
            weights = [*weights, *self.axioms.weights]
        return 1 - satisfaction(values, values.new_tensor(weights))

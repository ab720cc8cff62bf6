"""The two losses: cross-entropy, and one minus the satisfaction of a knowledge base.

``truths`` and ``labels`` are (examples, targets); a missing label is NaN.
"""

import torch
from torch import Tensor

from rulesight.fuzzy.aggregators import p_mean_error, satisfaction
from rulesight.learning.axioms import SceneAxioms
from rulesight.reasoning.chaining import Chaining

LABEL_DOUBT = 1e-3  # bounds what one wrong label can cost


def cross_entropy(truths: Tensor, labels: Tensor) -> Tensor:
    """Positives and negatives weigh the same, however many there are of each."""
    likelihood = LABEL_DOUBT + (1 - 2 * LABEL_DOUBT) * torch.stack([1 - truths, truths])
    classes = torch.stack([labels == 0, labels == 1])
    return (-(likelihood.log() * classes).sum(1) / classes.sum(1).clamp(min=1)).mean()


def label_axioms(truths: Tensor, labels: Tensor) -> Tensor:
    """(2 * targets,): "every positive is a target", then "no negative is"."""
    every = p_mean_error(truths, 2, dim=0, mask=labels == 1)
    return torch.cat([every, p_mean_error(1 - truths, 2, dim=0, mask=labels == 0)])


def dissatisfaction(
    truths: Tensor, labels: Tensor, axioms: SceneAxioms | None, chaining: Chaining
) -> Tensor:
    """1 − SatAgg over the label axioms and the user's."""
    values = label_axioms(truths, labels)
    weights = [1.0] * len(values)
    if axioms:
        values = torch.cat([values, axioms.truths(chaining.block, chaining.batch.mask)])
        weights += axioms.weights
    return 1 - satisfaction(values, values.new_tensor(weights))

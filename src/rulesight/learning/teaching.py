"""Gives a network its start: it is taught to agree with a seed."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rulesight.fuzzy.descent import descend
from rulesight.learning import objectives
from rulesight.learning.networks import (
    CROPS_PER_STEP,
    WARM_UP,
    in_training,
    rate_for,
    scenes_per_step,
)
from rulesight.learning.training import parameters_of
from rulesight.scenes.scenes import Scenes
from rulesight.search.budget import Clock
from rulesight.search.columns import Fact
from rulesight.valuation.batch import Batch
from rulesight.valuation.concepts import WIDTH, Encoder
from rulesight.valuation.crops import jitter
from rulesight.valuation.grounding import Grounding
from rulesight.valuation.tensor import Valuation

ENCODER_STEPS, HEAD_STEPS, NETWORK_STEPS = 400, 120, 200
HEAD_RATE = 0.03


def teach_clusters(
    encoder: Encoder, crops: Tensor, partitions: Sequence[Tensor], clock: Clock
) -> None:
    """To tell all clusters apart, it must see what any concept about these objects could need."""
    device = next(encoder.parameters()).device
    heads = [nn.Linear(WIDTH, int(groups.max()) + 1).to(device) for groups in partitions]

    def loss(_: int) -> Tensor:
        rows = torch.randint(len(crops), (CROPS_PER_STEP,))
        embedded = encoder(jitter(crops[rows].to(device) / 255))
        pairs = zip(heads, partitions, strict=True)
        losses = [cross_entropy(head(embedded), own[rows].to(device)) for head, own in pairs]
        return torch.stack(losses).mean()

    groups = [(parameters_of([encoder, *heads]), rate_for(encoder))]
    descend(
        loss, groups, ENCODER_STEPS, decay=True, warm_up=WARM_UP, after_step=lambda *_: clock.over
    )


def teach_seeds(
    grounding: Grounding,
    pupils: dict[str, Fact],
    scenes: Scenes,
    rng: np.random.Generator,
    clock: Clock,
) -> None:
    """Each seed's pupil learns to be true where the seed is. Of a concept, only the head learns."""
    functions = [grounding[pupil.predicate] for pupil in pupils.values()]
    concepts = [one for one in grounding.concepts.values() if one in functions]
    own = [one for one in dict.fromkeys(functions) if one not in concepts]
    size = scenes_per_step(grounding, {pupil.predicate for pupil in pupils.values()}, scenes)

    def loss(_: int) -> Tensor:
        some = scenes[np.unique(rng.integers(len(scenes), size=size))]
        sharp, shaken = (grounding(Batch.of(some, grounding.device, how)) for how in (None, jitter))
        with torch.no_grad():
            for concept in concepts:
                shaken.embeddings(concept.encoder)
        with in_training(own):
            return sum(
                objectives.cross_entropy(
                    _truths(shaken, pupil), _truths(sharp, Fact(seed, (), pupil.arity))
                )
                for seed, pupil in pupils.items()
            ) / torch.tensor(len(pupils))

    groups = [(parameters_of(one.head for one in concepts), HEAD_RATE)]
    groups += [(parameters_of([one]), rate_for(one)) for one in own]
    steps = NETWORK_STEPS if own else HEAD_STEPS
    descend(loss, groups, steps, decay=True, after_step=lambda *_: clock.over)


def _truths(valuation: Valuation, fact: Fact) -> Tensor:
    """(objects or pairs, 1)."""
    real = valuation.batch.mask
    position = valuation.language.position(fact.predicate, fact.constants)
    if fact.arity == 1:
        return valuation.block(fact.predicate)[position][real][:, None]
    apart = real[:, :, None] & real[:, None] & (valuation.one_hots(real.shape[1]) == 0)
    return valuation.distinct_pairs(fact.predicate)[position][apart][:, None]

"""Trains rule weights and closeby's radius on several processes or machines.

torchrun --standalone --nproc-per-node 2 examples/distributed.py
"""

import gc
import json
import os

import torch
from torch import distributed, nn

from rulesight import Reasoner, sample_scenes

OPENING = "kp(X) :- in(O1,X), in(O2,X), color(O1,red)"
CANDIDATES = [
    f"{OPENING}.",
    f"{OPENING}, closeby(O1,O2).",
    f"{OPENING}, color(O2,blue).",
    f"{OPENING}, color(O2,blue), closeby(O1,O2).",
]
SCENES, OBJECTS, STEPS = 256, 5, 80


def train(rank=0, ranks=1):
    """Each rank takes an equal share of the scenes, so the mean gradient is the whole set's."""
    options = {"objects": [OBJECTS], "thresholds": {"closeby": 0.22}}
    scenes, _ = sample_scenes(CANDIDATES[-1], SCENES, 0, 0, **options)
    vectors = torch.from_numpy(scenes.vectors).view(SCENES, OBJECTS, -1)[rank::ranks]
    labels = torch.tensor(scenes.labels == "true").float()[rank::ranks]

    reasoner = Reasoner(candidates=CANDIDATES)
    reasoner.grounding["closeby"].set_threshold(0.3, slope=10)
    model = nn.parallel.DistributedDataParallel(reasoner) if ranks > 1 else reasoner
    groups = [{"params": [reasoner.logits], "lr": 0.2}, {"params": reasoner.grounding.parameters()}]
    optimiser = torch.optim.Adam(groups, lr=0.02)
    for _ in range(STEPS):
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy(0.001 + 0.998 * model(vectors), labels).backward()
        optimiser.step()
    return {
        "weights": reasoner.weights[0].tolist(),
        "radius": reasoner.grounding["closeby"].threshold,
    }


if __name__ == "__main__":
    if "RANK" not in os.environ:
        print(json.dumps(train()))
    else:
        distributed.init_process_group("gloo")
        result = train(distributed.get_rank(), distributed.get_world_size())
        if distributed.get_rank() == 0:
            print(json.dumps(result))
        # The wrapper sits in a reference cycle that keeps gloo's threads alive, and one that is
        # still busy when Python exits aborts the process.
        distributed.barrier()
        gc.collect()
        distributed.destroy_process_group()

"""Trains a detector on any stream of labelled images."""

import itertools
import statistics
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from rulesight.errors import RulesightError
from rulesight.perception import yolo
from rulesight.perception.examples import INPUT_SIDE, Example, Vocabulary
from rulesight.perception.folder import (
    SHIPPED,
    SavedDetector,
    check_vocabulary,
    claim_folder,
    read_folder,
    write_folder,
)
from rulesight.perception.images import fit_square
from rulesight.perception.loss import detection_loss
from rulesight.perception.optimiser import Optimiser
from rulesight.perception.outputs import FIRST_VALUE, channel_count
from rulesight.progress import progress

SHIPPED_STEPS = 16_000
WARM_STEPS = 1_500
BATCH = 16
_WARM_PACE = 0.4


def train_detector(
    examples: Iterable[Example],
    vocabulary: Vocabulary,
    out: Path,
    steps: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> dict[str, Any]:
    """Trains on ``steps`` batches of examples, saves the detector in ``out``, and gives figures.

    The shipped vocabulary is learned from nothing, by default for as long as the shipped weights
    were. Any other starts from those weights, and needs far fewer steps.
    """
    vocabulary = check_vocabulary(vocabulary, "Cannot train")
    shipped = read_folder(SHIPPED)
    warm = vocabulary != shipped.vocabulary
    if steps is None:
        steps = WARM_STEPS if warm else SHIPPED_STEPS
    if steps < 1:
        raise RulesightError(f"Training takes at least 1 step, not {steps}.")
    claim_folder(out)
    started = time.perf_counter()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = yolo.build_model(channel_count(vocabulary))
    if warm:
        _start_from(shipped, model, vocabulary)
    model = yolo.to_device(model, device).train()
    optimiser = Optimiser(model)
    stream = iter(examples)
    losses = []
    with progress("Training the detector", steps) as advance:
        for step in range(steps):
            batch = list(itertools.islice(stream, BATCH))
            if len(batch) < BATCH:
                raise RulesightError(f"The examples ran out after {step} of {steps} steps.")
            images = np.stack([fit_square(example.image, INPUT_SIDE) for example in batch])
            loss = detection_loss(model(yolo.to_tensor(images, device)), batch, vocabulary)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0)
            optimiser.step(_pace(step / steps) * (_WARM_PACE if warm else 1))
            losses.append(loss.item())
            advance(1)

    tensors = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    weights = safetensors.torch.save(tensors)
    training = {"steps": steps, "seed": seed, "warm_start": warm}
    write_folder(out, vocabulary, weights, training)
    return {
        "folder": str(out),
        "vocabulary": vocabulary,
        **training,
        "images": steps * BATCH,
        "loss": round(statistics.fmean(losses[-100:]), 4),
        "bytes": len(weights),
        "seconds": round(time.perf_counter() - started, 1),
    }


def _start_from(saved: SavedDetector, model: torch.nn.Module, vocabulary: Vocabulary) -> None:
    """Takes over the weights; of the last layer, the rows of the values that both know."""

    def rows(known: Vocabulary) -> dict[object, int]:
        values = [(attribute, value) for attribute in known for value in known[attribute]]
        return {meaning: row for row, meaning in enumerate([*range(FIRST_VALUE), *values])}

    ours, theirs = rows(vocabulary), rows(saved.vocabulary)
    state = model.state_dict()
    for name, tensor in safetensors.torch.load(saved.weights).items():
        if yolo.SCORE_LAYER in name:
            state[name].zero_()
            for meaning in ours.keys() & theirs.keys():
                state[name][ours[meaning]] = tensor[theirs[meaning]]
        else:
            state[name].copy_(tensor)


def _pace(done: float) -> float:
    """A short rise to the full learning rate, then a straight fall to nothing."""
    return min(0.1 + done / 0.02, 1 - done)

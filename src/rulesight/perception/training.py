"""Trains a detector on drawn figures, or on any stream of labelled images."""

import hashlib
import itertools
import json
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch.utils.data import DataLoader, Dataset

from rulesight.errors import RulesightError
from rulesight.files import replacing
from rulesight.perception import yolo
from rulesight.perception.batches import TrainingBatch, make_batch
from rulesight.perception.examples import AttributeValues, Example
from rulesight.perception.finder import find
from rulesight.perception.folder import (
    SHIPPED,
    SavedDetector,
    check_vocabulary,
    claim_folder,
    read_folder,
    write_folder,
)
from rulesight.perception.loss import Tensors, finder_losses, reader_losses
from rulesight.perception.opencv import cv2
from rulesight.perception.optimiser import Optimiser
from rulesight.perception.reader import Crops
from rulesight.perception.weights import Networks, pack
from rulesight.perception.workers import core_count
from rulesight.progress import progress

Draw = Callable[[np.random.Generator], Example]

SHIPPED_STEPS, SHIPPED_BATCH = 20_000, 64
WARM_STEPS, WARM_BATCH = 1_500, 16
SAVE_SECONDS = 20
_WARM_PACE = 0.3


def train_detector(
    examples: Iterable[Example] | Draw,
    vocabulary: AttributeValues,
    out: Path,
    steps: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> dict[str, Any]:
    """Trains on ``steps`` batches of examples, saves the detector in ``out``, and gives figures.

    ``examples`` is a stream, or a function that draws a figure, which spare cores then run.
    The shipped vocabulary is learned from nothing, which takes long. Any other starts from the
    shipped weights, and needs far fewer steps. A call that was
    interrupted goes on from where it was when it is repeated.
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
    training = {"steps": steps, "seed": seed, "warm_start": warm}
    size = WARM_BATCH if warm else SHIPPED_BATCH
    networks = Networks(vocabulary, seed)
    if warm:
        _start_from(shipped, networks, vocabulary)
    trainer = _Trainer(networks, device)
    snapshot = _snapshot_path(out, [vocabulary, training, callable(examples)])
    first = trainer.resume(snapshot)
    if callable(examples):
        batches = _drawn_batches(examples, range(first, steps), size, seed, device)
    else:
        batches = _streamed_batches(iter(examples), range(first, steps), size, seed)

    losses: deque[torch.Tensor] = deque(maxlen=100)
    saved_at = time.monotonic()
    with progress("Training the detector", steps, done=first, logged=True) as advance:
        for step, batch in enumerate(batches, first):
            losses.append(trainer.step(batch, _pace(step / steps) * (_WARM_PACE if warm else 1)))
            advance(1)
            if time.monotonic() - saved_at > SAVE_SECONDS and step + 1 < steps:
                trainer.save(snapshot, step + 1)
                saved_at = time.monotonic()

    weights = networks.to_bytes()
    write_folder(out, vocabulary, weights, training, drawn=callable(examples))
    snapshot.unlink(missing_ok=True)
    return {
        "folder": str(out),
        "vocabulary": vocabulary,
        **training,
        "resumed_at": first,
        "images": steps * size,
        "loss": round(torch.stack([*losses]).mean().item(), 4),
        "bytes": len(weights),
        "seconds": round(time.perf_counter() - started, 1),
    }


class _Trainer:
    def __init__(self, networks: Networks, device: str) -> None:
        self._networks = yolo.to_device(networks, device).train()
        self._optimiser = Optimiser(networks)
        self._device = torch.device(device)

    def step(self, batch: Tensors, pace: float) -> torch.Tensor:
        networks = self._networks
        batch = {name: tensor.to(self._device, non_blocking=True) for name, tensor in batch.items()}
        with torch.autocast("cuda", torch.bfloat16, enabled=self._device.type == "cuda"):
            grid = find(networks.finder, batch["views"].permute(0, 3, 1, 2) / 255)
            reading = networks.reader(*(batch[name] for name in Crops._fields))
        losses = finder_losses(grid, batch) | reader_losses(reading, batch)
        loss = torch.stack([*losses.values()]).sum()
        loss.backward()
        for network in (networks.finder, networks.reader):
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        self._optimiser.step(pace)
        return loss.detach()

    def save(self, path: Path, steps_done: int) -> None:
        state = {f"optimiser/{name}": one for name, one in self._optimiser.state().items()}
        state |= self._networks.state_dict() | {"steps": torch.tensor(steps_done)}
        with replacing(path) as scratch:
            scratch.write_bytes(pack(state))

    def resume(self, path: Path) -> int:
        """Takes up a saved state, if there is one, and gives the steps that are done."""
        if not path.exists():
            return 0
        try:
            state = safetensors.torch.load(path.read_bytes())
            own = {name: state.pop(name) for name in self._networks.state_dict()}
            self._networks.load_state_dict(own)
            steps_done = int(state.pop("steps"))
            self._optimiser.restore({name.split("/")[1]: one for name, one in state.items()})
        except (KeyError, RuntimeError, safetensors.SafetensorError):
            raise RulesightError(f"{path} is damaged. Delete it to start training anew.") from None
        return steps_done


def _snapshot_path(out: Path, settings: object) -> Path:
    """Named after the settings, so that other training neither takes it up nor overwrites it."""
    digest = hashlib.sha256(json.dumps(settings).encode()).hexdigest()
    return out / f".unfinished-{digest[:12]}.safetensors"


class _DrawnBatches(Dataset[Tensors]):
    """Each batch depends on its step and the seed alone, whichever process draws it."""

    def __init__(self, draw: Draw, size: int, seed: int) -> None:
        self._draw, self._size, self._seed = draw, size, seed

    def __getitem__(self, step: int) -> Tensors:
        rng = np.random.default_rng([self._seed, step])
        return _tensors(make_batch([self._draw(rng) for _ in range(self._size)], step, rng))


def _drawn_batches(
    draw: Draw, steps: range, size: int, seed: int, device: str
) -> Iterable[Tensors]:
    on_cpu = device == "cpu"  # Then the networks need every core themselves.
    return DataLoader(
        _DrawnBatches(draw, size, seed),
        batch_size=None,
        sampler=steps,
        num_workers=0 if on_cpu else core_count() - 1,
        pin_memory=device.startswith("cuda"),
        worker_init_fn=_use_one_thread,
        generator=torch.Generator(),
    )


def _use_one_thread(worker: int) -> None:
    cv2.setNumThreads(0)


def _streamed_batches(
    stream: Iterator[Example], steps: range, size: int, seed: int
) -> Iterator[Tensors]:
    stream = itertools.islice(stream, steps.start * size, None)
    for step in steps:
        examples = list(itertools.islice(stream, size))
        if len(examples) < size:
            raise RulesightError(f"The examples ran out after {step} of {steps.stop} steps.")
        yield _tensors(make_batch(examples, step, np.random.default_rng([seed, step])))


def _tensors(batch: TrainingBatch) -> Tensors:
    return {name: torch.from_numpy(array) for name, array in batch._asdict().items()}


def _start_from(saved: SavedDetector, networks: Networks, vocabulary: AttributeValues) -> None:
    """Takes over the weights; of each attribute's layer, the rows of the values that both know."""
    theirs = safetensors.torch.load(saved.weights)
    shared = {name: one for name, one in theirs.items() if not name.startswith("reader.values.")}
    networks.load_state_dict(shared, strict=False)
    for layer, (attribute, values) in zip(networks.reader.values, vocabulary.items(), strict=True):
        for name, rows in layer.state_dict().items():
            rows.zero_()
            if attribute in saved.vocabulary:
                source = theirs[f"reader.values.{[*saved.vocabulary].index(attribute)}.{name}"]
                known = [*saved.vocabulary[attribute], None]
                for row, value in enumerate([*values, None]):
                    if value in known:
                        rows[row] = source[known.index(value)]


def _pace(done: float) -> float:
    """A short rise to the full learning rate, then a straight fall to nothing."""
    return min(0.1 + done / 0.02, 1 - done)

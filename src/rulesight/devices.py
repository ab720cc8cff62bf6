"""Chooses torch's device, and keeps its random generators apart from the caller's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rulesight.errors import RulesightError

if TYPE_CHECKING:
    import numpy as np

GPU_IMAGES, GPU_PAIRS = 2000, 5_000_000  # below these, starting CUDA costs more than it saves


def pick_device(name: str, heavy: bool) -> str:
    """``auto`` is CUDA, if there is one, for heavy work only."""
    if name == "cpu" or (name == "auto" and not heavy):
        return "cpu"
    import torch

    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).split("\n")[0].split(". ")[0]
        raise RulesightError(f"Cannot use the device '{name}': {reason}. Try 'cpu'.") from None
    return name


def reasoning_device(name: str, object_counts: np.ndarray) -> str:
    return pick_device(name, heavy=int((object_counts**2).sum()) >= GPU_PAIRS)


@contextmanager
def own_randomness(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seeds torch on the CPU and on this device, and then restores the caller's generators."""
    import torch

    place, gpus = torch.device(device), []
    if place.type == "cuda":
        gpus = [torch.cuda.current_device() if place.index is None else place.index]
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu].manual_seed(seed)
        yield

"""A detector's two networks, to and from the bytes in its folder."""

from collections.abc import Mapping

import safetensors.torch
import torch

from rulesight.errors import RulesightError
from rulesight.perception.examples import AttributeValues
from rulesight.perception.finder import build_finder
from rulesight.perception.folder import WEIGHTS, SavedDetector
from rulesight.perception.reader import Reader


class Networks(torch.nn.Module):
    def __init__(self, vocabulary: AttributeValues, seed: int = 0) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.finder = build_finder()
            self.reader = Reader(vocabulary)

    def to_bytes(self) -> bytes:
        """Kernels keep half their digits, which halves the file."""
        state = self.state_dict()
        return pack({name: one.half() if one.ndim > 1 else one for name, one in state.items()})


def load_weights(model: torch.nn.Module, saved: SavedDetector) -> None:
    try:
        model.load_state_dict(safetensors.torch.load(saved.weights))
    except (RuntimeError, safetensors.SafetensorError):
        raise RulesightError(
            f"{saved.folder / WEIGHTS} does not fit its vocabulary. Train it again."
        ) from None


def pack(tensors: Mapping[str, torch.Tensor]) -> bytes:
    return safetensors.torch.save({name: one.cpu().contiguous() for name, one in tensors.items()})

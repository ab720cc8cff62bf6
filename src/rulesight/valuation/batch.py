"""Scenes as padded tensors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from rulesight.scenes.scenes import Scenes, spans
from rulesight.scenes.schema import BOX

BATCH_CELLS = 2**18


@dataclass(frozen=True)
class Batch:
    """``vectors`` is (scenes, objects, width) and ``mask`` marks the real objects.

    Each relation is (scenes, objects, objects).
    """

    vectors: Tensor
    mask: Tensor
    relations: Mapping[str, Tensor] = field(default_factory=dict)

    @classmethod
    def of(cls, scenes: Scenes, device: torch.device | str = "cpu") -> Batch:
        most = int(scenes.counts.max(initial=1))
        mask = np.arange(most) < scenes.counts[:, None]
        cells = spans(np.arange(len(scenes)) * most, scenes.counts)
        vectors = scenes.vectors
        if len(vectors) < mask.size:
            vectors = np.zeros((mask.size, scenes.schema.width), dtype=np.float32)
            vectors[cells] = scenes.vectors
        relations = {}
        for name, pairs in scenes.relations.items():
            related = np.zeros((mask.size, most), dtype=np.float32)
            related[cells[pairs[:, 0]], cells[pairs[:, 1]] % most] = 1
            relations[name] = torch.as_tensor(related, device=device).view(-1, most, most)
        padded = torch.as_tensor(vectors, device=device).view(*mask.shape, scenes.schema.width)
        return cls(padded, torch.as_tensor(mask, device=device), relations)

    @cached_property
    def by_column(self) -> Tensor:
        """``vectors`` with each column contiguous, which is how built-in predicates read it."""
        return self.vectors.permute(2, 0, 1).contiguous().permute(1, 2, 0)

    @cached_property
    def placed(self) -> Tensor:
        """Marks the real objects that have a box."""
        return self.mask & (self.by_column[..., BOX].permute(2, 0, 1).abs().sum(0) > 0)


def batch_indexes(counts: np.ndarray, arity: int = 2) -> Iterator[np.ndarray]:
    """Groups scenes of like size, so that a block over ``arity`` objects stays small."""
    order = np.argsort(counts, kind="stable")
    cells = np.maximum(counts[order], 1).astype(float) ** arity
    start = 0
    while start < len(order):
        window = cells[start : start + int(BATCH_CELLS / cells[start]) + 1]
        size = max(1, int((window * np.arange(1, len(window) + 1) <= BATCH_CELLS).sum()))
        yield order[start : start + size]
        start += size

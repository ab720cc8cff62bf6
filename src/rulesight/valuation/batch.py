"""Scenes as padded tensors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from rulesight.errors import RulesightError
from rulesight.scenes.scenes import Scenes, spans
from rulesight.scenes.schema import BOX, OBJECTNESS, Schema

BATCH_CELLS = 2**18
_FREE_DEPTH = 16


@dataclass(frozen=True)
class Batch:
    """``vectors`` is (scenes, objects, width) and ``mask`` marks the real objects; the
    vectors of the others are 0.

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

    @classmethod
    def padded(cls, vectors: Tensor, mask: Tensor | None, schema: Schema) -> Batch:
        """From a user's tensor. With no mask, an objectness of 0 marks padding."""
        if not isinstance(vectors, Tensor):
            raise RulesightError(f"Object vectors must be a tensor, not {type(vectors).__name__}.")
        if vectors.dim() != 3 or vectors.shape[-1] != schema.width:
            expected = f"(scenes, objects, {schema.width})"
            raise RulesightError(f"Object vectors must be {expected}, not {tuple(vectors.shape)}.")
        mask = vectors[..., OBJECTNESS] != 0 if mask is None else mask.to(vectors.device).bool()
        if mask.shape != vectors.shape[:2]:
            expected = f"(scenes, objects), here {tuple(vectors.shape[:2])}"
            raise RulesightError(f"The mask must be {expected}, not {tuple(mask.shape)}.")
        if vectors.shape[1] == 0:
            vectors, mask = pad(vectors, (0, 0, 0, 1)), pad(mask, (0, 1))
        vectors = vectors if vectors.is_floating_point() else vectors.float()
        vectors = vectors if mask.all() else vectors.masked_fill(~mask[..., None], 0)
        schema.check(vectors.detach())
        return cls(vectors, mask)

    def pieces(self) -> Iterator[Batch]:
        """Runs of scenes that are small enough for their blocks to stay in the cache."""
        scenes, objects = self.mask.shape
        size = max(1, BATCH_CELLS // objects**2)
        for start in range(0, max(scenes, 1), size):
            rows = slice(start, start + size)
            relations = {name: related[rows] for name, related in self.relations.items()}
            yield Batch(self.vectors[rows], self.mask[rows], relations)

    @cached_property
    def by_column(self) -> Tensor:
        """``vectors`` with each column contiguous, which is how built-in predicates read it."""
        return self.vectors.permute(2, 0, 1).contiguous().permute(1, 2, 0)

    @cached_property
    def placed(self) -> Tensor:
        """Marks the real objects that have a box."""
        return self.mask & (self.by_column[..., BOX].permute(2, 0, 1).abs().sum(0) > 0)


def batch_indexes(counts: np.ndarray, arity: int = 2, depth: int = 1) -> Iterator[np.ndarray]:
    """Groups scenes of like size, so that a block over ``arity`` objects stays small.

    ``depth`` is the most combinations of constants that a block has.
    """
    order = np.argsort(counts, kind="stable")
    cells = np.maximum(counts[order], 1).astype(float) ** arity * max(1, depth / _FREE_DEPTH)
    start = 0
    while start < len(order):
        window = cells[start : start + int(BATCH_CELLS / cells[start]) + 1]
        size = max(1, int((window * np.arange(1, len(window) + 1) <= BATCH_CELLS).sum()))
        yield order[start : start + size]
        start += size

"""Scenes as padded tensors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from rulesight.errors import RulesightError
from rulesight.scenes.cutouts import NO_PICTURES
from rulesight.scenes.scenes import Scenes, spans
from rulesight.scenes.schema import BOX, OBJECTNESS, Schema
from rulesight.valuation.crops import Crops, Distortion
from rulesight.valuation.numbers import split

BATCH_CELLS = 2**18
_FREE_DEPTH = 16


@dataclass(frozen=True)
class Batch:
    """``vectors`` is (scenes, objects, width) and ``mask`` marks the real objects; the
    vectors of the others are 0.

    Each relation is (scenes, objects, objects). ``remainders`` hold what float32 loses of the
    vectors, and ``scene_vectors`` is the scenes' own, followed by their remainders.
    """

    vectors: Tensor
    mask: Tensor
    relations: Mapping[str, Tensor] = field(default_factory=dict)
    remainders: Tensor | None = None
    scene_vectors: Tensor | None = None
    crops: Crops | None = None

    @classmethod
    def of(
        cls, scenes: Scenes, device: torch.device | str = "cpu", distort: Distortion | None = None
    ) -> Batch:
        """``distort`` changes the crops for training, anew each time that they are read."""
        most = int(scenes.counts.max(initial=1))
        mask = np.arange(most) < scenes.counts[:, None]
        cells = spans(np.arange(len(scenes)) * most, scenes.counts)
        vectors = scenes.vectors
        if len(vectors) < mask.size:
            vectors = np.zeros((mask.size, scenes.schema.width), dtype=vectors.dtype)
            vectors[cells] = scenes.vectors
        relations = {}
        for name, pairs in scenes.relations.items():
            related = np.zeros((mask.size, most), dtype=np.float32)
            related[cells[pairs[:, 0]], cells[pairs[:, 1]] % most] = 1
            relations[name] = torch.as_tensor(related, device=device).view(-1, most, most)
        vectors, remainders, whole = vectors.reshape(*mask.shape, scenes.schema.width), None, None
        if vectors.dtype == np.float64:
            vectors, *smaller = split(vectors)
            remainders = torch.as_tensor(np.concatenate(smaller, -1), device=device)
        if scenes.schema.scene_attributes:
            whole = torch.as_tensor(np.concatenate(split(scenes.scene_vectors), -1), device=device)
        padded, real = (torch.as_tensor(one, device=device) for one in (vectors, mask))
        objects = scenes.starts[:, None] + np.arange(most)
        crops = Crops(scenes.cutouts, objects, distort) if scenes.cutouts else None
        return cls(padded, real, relations, remainders, whole, crops)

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
            remainders, whole = (
                one if one is None else one[rows] for one in (self.remainders, self.scene_vectors)
            )
            crops = self.crops and replace(self.crops, objects=self.crops.objects[rows])
            yield Batch(self.vectors[rows], self.mask[rows], relations, remainders, whole, crops)

    def pixels(self, cells: Tensor, side: int) -> Tensor:
        """The crops of real objects, by their indexes in the flattened (scenes, objects)."""
        if self.crops is None:
            raise RulesightError(NO_PICTURES.format("this data has"))
        return self.crops.of_cells(cells, side).to(self.vectors.dtype)

    @cached_property
    def exact(self) -> Tensor:
        """``vectors``, followed by their remainders."""
        parts = [self.vectors] if self.remainders is None else [self.vectors, self.remainders]
        return torch.cat(parts, -1) if len(parts) > 1 else self.vectors

    @cached_property
    def by_column(self) -> Tensor:
        """``exact`` with each column contiguous, which is how built-in predicates read it."""
        return self.exact.permute(2, 0, 1).contiguous().permute(1, 2, 0)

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

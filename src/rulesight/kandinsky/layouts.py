"""Many figures at once as arrays, and the random edits that move them about."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from rulesight.kandinsky.drawing import HEIGHTS
from rulesight.scenes.schema import Schema
from rulesight.valuation.batch import Batch

GAP = 0.008
X, Y, SIDE, VALUES = 0, 1, 2, slice(3, None)


@dataclass(frozen=True)
class Layouts:
    """``objects`` is (figures, places, 3 + attributes): centre, side and each value's index.

    A figure fills its first ``counts`` places. ``choices`` are the indexes each attribute may take.
    """

    objects: np.ndarray
    counts: np.ndarray
    choices: Sequence[np.ndarray]

    @classmethod
    def random(
        cls, counts: np.ndarray, most: int, choices: Sequence[np.ndarray], rng: np.random.Generator
    ) -> Layouts:
        layouts = cls(np.zeros((len(counts), most, 3 + len(choices)), np.float32), counts, choices)
        for place in range(most):
            pending = np.flatnonzero(counts > place)
            while len(pending):
                fresh = layouts._fresh(pending, rng)
                layouts.objects[pending, place] = fresh
                earlier = layouts.objects[pending, :place]
                pending = pending[_overlap(fresh[:, None], earlier).any(1)]
        return layouts

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, which: np.ndarray) -> Layouts:
        return Layouts(self.objects[which], self.counts[which], self.choices)

    @property
    def mask(self) -> np.ndarray:
        return np.arange(self.objects.shape[1]) < self.counts[:, None]

    def _fresh(self, figures: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One random object for each of these figures, smaller where they are crowded."""
        largest = np.minimum(0.2, 0.4 / np.sqrt(self.counts[figures]))
        side = largest * np.exp(rng.uniform(np.log(0.3), 0, len(figures)))
        centre = side[:, None] / 2 + rng.random((len(figures), 2)) * (1 - side[:, None])
        values = [rng.choice(allowed, len(figures)) for allowed in self.choices]
        return np.column_stack([centre, side, *values])

    def edited(
        self, rng: np.random.Generator, lines: Sequence[int] = (), line_rate: float = 0.15
    ) -> Layouts:
        """Each figure after one random edit, or as it was where objects would collide.

        ``lines`` are the numbers of objects that an edit puts on one line, at ``line_rate``.
        """
        every, width = np.arange(len(self)), self.objects.shape[2]
        chosen = rng.integers(self.counts)
        partner = self.objects[
            every, (chosen + 1 + rng.integers(np.maximum(self.counts - 1, 1))) % self.counts
        ]
        new, fresh = self.objects[every, chosen], self._fresh(every, rng)

        # Redraw one column, or nearly copy it from a partner; move anywhere; move near a partner.
        kind, column = rng.random(len(self)), rng.integers(width, size=len(self))
        spread = np.zeros((len(self), width))
        spread[:, :SIDE], spread[:, SIDE] = 0.02, 0.05 * partner[:, SIDE]
        copied = partner + spread * rng.normal(size=new.shape)
        source = np.where((kind < 0.5)[:, None], fresh, copied)
        single = kind < 0.75
        new[single, column[single]] = source[single, column[single]]
        anywhere, near = ~single & (kind < 0.87), kind >= 0.87
        new[anywhere, :SIDE] = fresh[anywhere, :SIDE]
        distance = (new[:, SIDE] + partner[:, SIDE]) * rng.uniform(0.5, 1.2, len(self))
        beside = partner[:, :SIDE] + distance[:, None] * _directions(len(self), rng)
        new[near, :SIDE] = beside[near]

        objects = self.objects.copy()
        objects[every, chosen] = new
        others = self.mask & (np.arange(objects.shape[1]) != chosen[:, None])
        wrong = _outside(new) | (_overlap(new[:, None], objects) & others).any(1)
        for number in lines:
            lined = np.flatnonzero((rng.random(len(self)) < line_rate) & (self.counts >= number))
            objects[lined], wrong[lined] = self[lined]._lined_up(number, rng)
        objects[wrong] = self.objects[wrong]
        return Layouts(objects, self.counts, self.choices)

    def _lined_up(self, number: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """With ``number`` objects along a random line, and where that made objects collide."""
        objects, figures = self.objects.copy(), np.arange(len(self))[:, None]
        places = np.argsort(rng.random(self.mask.shape) + ~self.mask, axis=1)[:, :number]
        along = np.linspace(-0.38, 0.38, number) * rng.uniform(0.8, 1.1, (len(self), 1))
        along = along[:, : places.shape[1]] + rng.normal(0, 0.015, places.shape)
        through = rng.uniform(0.35, 0.65, (len(self), 1, 2))
        scatter = rng.choice([0.003, 0.003, 0.05], (len(self), 1, 1))
        centres = through + along[..., None] * _directions(len(self), rng)[:, None]
        objects[figures, places, :SIDE] = centres + scatter * rng.normal(size=centres.shape)
        pairs = np.triu(self.mask[:, :, None] & self.mask[:, None], 1)
        collide = (_overlap(objects[:, :, None], objects[:, None]) & pairs).any((1, 2))
        return objects, collide | (_outside(objects) & self.mask).any(1)

    def shaken(self, rng: np.random.Generator) -> Layouts:
        """With every box off by as much as a detector's might be."""
        objects = self.objects.copy()
        objects[..., :SIDE] += 0.003 * rng.choice([-1, 1], objects[..., :SIDE].shape)
        objects[..., SIDE] *= 1 + 0.03 * rng.choice([-1, 1], objects.shape[:2])
        return Layouts(objects, self.counts, self.choices)

    def vectors(self, schema: Schema, blur: float = 0) -> np.ndarray:
        """(figures, places, width). ``blur`` is the probability left to each wrong value."""
        centre, half = self.objects[..., :SIDE], self.objects[..., SIDE, None] / 2
        reach, parts = half, []
        for i, attribute in enumerate(schema.attributes):
            values = self.objects[..., VALUES][..., i].astype(int)
            chances = np.eye(attribute.width, dtype=np.float32) * (1 - 2 * blur) + blur
            parts.append(chances[values])
            if attribute.name == "shape":
                extents = [(1, HEIGHTS.get(shape, 1)) for shape in attribute.values]
                reach = half * np.array(extents, np.float32)[values]
        columns = [centre - reach, centre + reach, *parts, np.ones_like(half)]
        return np.concatenate(columns, axis=-1) * self.mask[..., None]

    def batch(self, schema: Schema, blur: float = 0) -> Batch:
        return Batch(torch.from_numpy(self.vectors(schema, blur)), torch.from_numpy(self.mask))


def _directions(count: int, rng: np.random.Generator) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi, count)
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _overlap(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    reach = (one[..., SIDE] + other[..., SIDE]) / 2 + GAP
    return (abs(one[..., X] - other[..., X]) < reach) & (abs(one[..., Y] - other[..., Y]) < reach)


def _outside(objects: np.ndarray) -> np.ndarray:
    return abs(objects[..., :SIDE] - 0.5).max(-1) + objects[..., SIDE] / 2 > 0.5

"""The facts and quantities of some scenes, as flat arrays over scenes, objects or pairs."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rulesight.reasoning.chaining import Chaining
from rulesight.reasoning.conjunctions import WEAKEST_LINK
from rulesight.scenes.scenes import Scenes, spans
from rulesight.scenes.schema import OBJECTNESS, TRUE_ABOVE
from rulesight.search import tuning
from rulesight.search.bits import plain
from rulesight.search.columns import Cutoff, Fact, Measured
from rulesight.search.ladders import rungs_of
from rulesight.search.lexicon import Lexicon
from rulesight.search.operators import Pairs, Runs
from rulesight.valuation import numbers
from rulesight.valuation.batch import Batch, batch_indexes
from rulesight.valuation.tensor import Valuation

_TINY = 1e-30


def present_only(scenes: Scenes) -> Scenes:
    present = scenes.vectors[:, OBJECTNESS] > TRUE_ABOVE
    return scenes if present.all() else scenes.with_objects(present)


class Facts:
    """Everything is grounded when it is first asked for. Without ``with_pairs``, the scenes are too
    crowded for anything about two objects."""

    def __init__(self, scenes: Scenes, lexicon: Lexicon, with_pairs: bool = True) -> None:
        self.scenes, self.lexicon, self.with_pairs = present_only(scenes), lexicon, with_pairs
        self.objects = Runs(self.scenes.counts)
        self._embeddings: dict[int, dict[Any, Tensor]] = defaultdict(dict)
        self._blocks: dict[tuple[str, tuple[Cutoff, ...]], np.ndarray] = {}
        self._numbers: dict[tuple[str, bool], np.ndarray] = {}
        self._tuples: dict[tuple[int, bool], np.ndarray] = {}
        self._extents: dict[tuple[str, bool], tuple[float, float]] = {}
        self._rungs: dict[tuple[str, bool], np.ndarray] = {}

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self.objects)

    def items(self, arity: int) -> int:
        if arity == 2:
            return int((self.scenes.counts**2).sum())
        return len(self.scenes.vectors if arity else self.scenes)

    def truths(self, fact: Fact) -> np.ndarray:
        """As -1 and 0. For three or more objects, the items are ``tuples_of`` the fact."""
        if (key := (fact.predicate, fact.depends_on)) not in self._blocks:
            with self._thresholds(fact.depends_on):
                truths = plain(self._predicate(fact.predicate, self.tuples_of(fact)) > TRUE_ABOVE)
            self._blocks[key] = truths & self.pairs.apart if fact.arity == 2 else truths
        return self._blocks[key][
            self.lexicon.program.language.position(fact.predicate, fact.constants)
        ]

    def values(self, number: Measured) -> np.ndarray:
        """NaN where there is none."""
        if (key := (number.name, number.confidence)) not in self._numbers:
            if number.confidence:
                truths = self._predicate(number.name, self.tuples_of(number))
                values = np.log((truths + _TINY) / (1 - truths + _TINY))
            else:
                values = self._quantity(number)
            if number.arity == 2:
                values[..., self.pairs.apart == 0] = np.nan
            self._numbers[key] = values
        values = self._numbers[key]
        return (
            values[self.lexicon.program.language.position(number.name, number.constants)]
            if number.confidence
            else values
        )

    def rungs(self, cutoff: Cutoff) -> np.ndarray:
        """The values at which cutoffs of this name are first tried, rising."""
        if (key := (cutoff.name, cutoff.pinned)) not in self._rungs:
            dial = self.lexicon.dial(cutoff)
            values = np.concatenate([self.values(number) for number in dial.numbers])
            self._rungs[key] = rungs_of(values, dial, len(self.scenes))
        return self._rungs[key]

    def extent(self, cutoff: Cutoff) -> tuple[float, float]:
        """The range over which cutoffs of this name make a difference, and are allowed."""
        if (key := (cutoff.name, cutoff.pinned)) not in self._extents:
            dial = self.lexicon.dial(cutoff)
            values = np.concatenate([*map(self.values, dial.numbers), [cutoff.value]])
            low, high = np.clip([np.nanmin(values), np.nanmax(values)], *dial.within).tolist()
            self._extents[key] = low, high
        return self._extents[key]

    def is_unordered(self, source: Fact | Measured) -> bool:
        if isinstance(source, Measured) and not source.confidence:
            return self.lexicon.quantities[source.name].symmetric
        name = source.predicate if isinstance(source, Fact) else source.name
        return name in self.lexicon.described and self.lexicon.described[name].symmetric

    def tuples_of(self, source: Fact | Measured) -> np.ndarray | None:
        """For three or more objects: the (arity, n) tuples on which it is grounded, by scene.

        They are those of the smallest scenes, and none unless that is nearly all scenes.
        """
        if source.arity <= 2:
            return None
        if (key := (source.arity, self.is_unordered(source))) not in self._tuples:
            self._tuples[key] = self._affordable_tuples(*key)
        return self._tuples[key]

    def _affordable_tuples(self, arity: int, unordered: bool) -> np.ndarray:
        counts, found = self.scenes.counts, [np.zeros((arity, 0), dtype=np.intp)]
        sizes, scenes = np.unique(counts, return_counts=True)
        each = [float((math.comb if unordered else math.perm)(n, arity)) for n in sizes.tolist()]
        affordable = np.cumsum(scenes * np.array(each)) <= tuning.MOST_WIDE_TUPLES
        if scenes[affordable].sum() < 0.8 * len(counts):
            return found[0]
        choose = itertools.combinations if unordered else itertools.permutations
        for size in sizes[affordable & (sizes >= arity)].tolist():
            local = np.array([*choose(range(size), arity)]).T
            starts = self.objects.starts[counts == size]
            found.append((local[:, None] + starts[:, None]).reshape(arity, -1))
        tuples = np.hstack(found)
        return tuples[:, np.argsort(self.objects.owner[tuples[0]], kind="stable")]

    @cached_property
    def _valuations(self) -> list[tuple[np.ndarray, Batch]]:
        device = self.lexicon.grounding.device
        parts = map(np.sort, batch_indexes(self.scenes.counts, 2 if self.with_pairs else 1))
        return [(part, Batch.of(self.scenes[part], device)) for part in parts]

    @contextmanager
    def _thresholds(self, cutoffs: tuple[Cutoff, ...]) -> Iterator[None]:
        logistics = self.lexicon.grounding.logistics if cutoffs else {}
        before = [logistics[cutoff.name].threshold for cutoff in cutoffs]
        try:
            for cutoff in cutoffs:
                logistics[cutoff.name].move_threshold(cutoff.value)
            yield
        finally:
            for cutoff, threshold in zip(cutoffs, before, strict=True):
                logistics[cutoff.name].move_threshold(threshold)

    def _predicate(self, name: str, tuples: np.ndarray | None) -> np.ndarray:
        program = self.lexicon.program
        signature = program.signatures[name]

        def compute(valuation: Valuation, rows: list[Tensor]) -> Tensor:
            if rows and signature.neural:
                return valuation.rows(name, rows[0], rows[1:])
            if signature.neural and signature.objects == 2:
                return valuation.distinct_pairs(name)
            block = Chaining(program, valuation, conjunction=WEAKEST_LINK).block(name)
            cells: tuple[Any, ...] = (..., *rows)
            return block[cells]

        sizes = [len(program.language.domains[type_]) for type_ in signature.constant_types]
        return self._ground(compute, signature.objects, tuples, sizes)

    def _quantity(self, number: Measured) -> np.ndarray:
        parts = 1 if self.lexicon.quantities[number.name].geometric else numbers.PARTS

        def compute(valuation: Valuation, rows: list[Tensor]) -> Tensor:
            if rows:
                return valuation.measured_rows(number.name, rows[0], rows[1:])
            return valuation.measured(number.name)

        known, *own = self._ground(compute, number.arity, self.tuples_of(number), [1 + parts])
        return np.where(known > 0, np.sum(own, 0, np.float64) if parts > 1 else own[0], np.nan)

    @torch.no_grad()
    def _ground(
        self,
        compute: Callable[[Valuation, list[Tensor]], Tensor],
        arity: int,
        tuples: np.ndarray | None,
        leading: list[int],
    ) -> np.ndarray:
        """(*leading, items). ``compute`` gives a block, or the values on a scene and objects."""
        items = self.items(arity) if tuples is None else tuples.shape[1]
        grounded = np.zeros((*leading, items), dtype=np.float32)
        for number, (part, batch) in enumerate(self._valuations if items else ()):
            valuation = Valuation(self.lexicon.grounding, batch, self._embeddings[number])
            if tuples is None:
                sizes = self.scenes.counts**arity
                places, real = (
                    spans((np.cumsum(sizes) - sizes)[part], sizes[part]),
                    _real(batch, arity),
                )
                grounded[..., places] = compute(valuation, []).cpu().numpy()[..., real]
                continue
            places = np.flatnonzero(np.isin(self.objects.owner[tuples[0]], part))
            scene = self.objects.owner[tuples[0, places]]
            rows = [np.searchsorted(part, scene), *(tuples[:, places] - self.objects.starts[scene])]
            on_device = [torch.as_tensor(one, device=batch.mask.device) for one in rows]
            grounded[..., places] = compute(valuation, on_device).cpu().numpy()
        return grounded


def _real(batch: Batch, arity: int) -> np.ndarray:
    mask = batch.mask.cpu().numpy()
    return mask[:, :, None] & mask[:, None] if arity == 2 else mask if arity else mask[:, 0] | True

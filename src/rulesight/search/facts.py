"""The crisp facts of a set of scenes, as flat arrays over its objects and pairs of objects."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rulesight.reasoning.chaining import Chaining
from rulesight.scenes.scenes import Scenes, spans
from rulesight.scenes.schema import OBJECTNESS
from rulesight.search.patterns import Feature
from rulesight.search.vocabulary import Vocabulary
from rulesight.valuation.batch import Batch, batch_indexes
from rulesight.valuation.functions import Logistic, Relationship
from rulesight.valuation.grounding import spread

RUNGS = 13
WIDE_TUPLES = 600_000
_LOGIT_MARGIN = 1e-30


class Facts:
    """Objects are numbered through all scenes, and the pair (a, b) is at ``row[a] + b``.

    A graded predicate's values are quantities, true below a threshold; the search tries the
    thresholds in its ladder. ``fixed`` thresholds are the only ones tried for their predicates.
    """

    def __init__(
        self, scenes: Scenes, vocabulary: Vocabulary, fixed: Mapping[str, float] | None = None
    ) -> None:
        self.scenes = scenes = scenes.with_objects(scenes.vectors[:, OBJECTNESS] > 0.5)
        self.vocabulary, self.size, self.fixed = vocabulary, len(scenes), dict(fixed or {})
        self.counts, self.starts = scenes.counts, scenes.starts
        self.owner = np.repeat(np.arange(self.size), self.counts)
        partners = self.counts[self.owner]
        self.first_pair = np.cumsum(partners) - partners
        self.row = self.first_pair - self.starts[self.owner]
        self.left = np.repeat(np.arange(len(self.owner)), partners)
        self.right = spans(self.starts[self.owner], partners)
        self.mirror = self.row[self.right] + self.left
        self.distinct = self.left != self.right

        self._values: dict[Feature, np.ndarray] = {}
        self.wide: dict[Feature, tuple[np.ndarray, np.ndarray]] = {}
        self._ground()
        self.ladders = self._ladders()
        self.symmetric = {
            feature
            for feature, values in self._values.items()
            if feature.arity == 2 and np.array_equal(values, values[self.mirror])
        } | {feature for feature in self.wide if self._is_symmetric(feature.predicate)}

    def features(self, arity: int) -> list[Feature]:
        """Those that are true somewhere."""
        return [
            feature
            for feature in self.vocabulary.features
            if feature.arity == arity
            and (feature.predicate in self.ladders or self._values[feature].any())
            and (
                feature.predicate not in self.vocabulary.graded or feature.predicate in self.ladders
            )
        ]

    def values(self, feature: Feature) -> np.ndarray:
        """Truths or quantities, whatever the feature's negation."""
        feature = feature._replace(negated=False)
        if feature not in self._values:
            assert feature.partner is not None
            related = self._values[feature.relation]
            related = related[self.mirror] if feature.swapped else related
            fits = self.having(feature.partner)[self.right] & self.distinct
            if related.dtype == bool:
                self._values[feature] = np.logical_or.reduceat(related & fits, self.first_pair)
            else:
                nearest = np.minimum.reduceat(np.where(fits, related, np.inf), self.first_pair)
                self._values[feature] = nearest
        return self._values[feature]

    def truths(
        self, feature: Feature, thresholds: Mapping[str, float], at: np.ndarray | None = None
    ) -> np.ndarray:
        values = self.values(feature) if at is None else self.values(feature).take(at)
        truths = values if values.dtype == bool else values < thresholds[feature.predicate]
        return ~truths if feature.negated else truths

    def having(self, features: tuple[Feature, ...]) -> np.ndarray:
        """The objects with all of these ungraded features."""
        every = np.ones(len(self.owner), dtype=bool)
        for feature in features:
            every &= self.truths(feature, {})
        return every

    def tuples(self, feature: Feature, threshold: float | None) -> tuple[np.ndarray, np.ndarray]:
        """The (arity, n) tuples where a feature of three or more objects holds, and its values."""
        objects, values = self.wide[feature]
        kept = values if threshold is None else values < threshold
        objects, values = objects[:, kept], values[kept]
        if feature not in self.symmetric:
            return objects, values
        orders = np.array([*itertools.permutations(range(feature.arity))])
        ordered = objects[orders].transpose(1, 2, 0).reshape(feature.arity, -1)
        return ordered, np.repeat(values, len(orders))

    def _is_symmetric(self, predicate: str) -> bool:
        return getattr(self.vocabulary.grounding.functions.get(predicate), "symmetric", False)

    @torch.no_grad()
    def _ground(self) -> None:
        by_predicate: dict[str, list[Feature]] = defaultdict(list)
        for feature in self.vocabulary.features + self.vocabulary.prescribed:
            by_predicate[feature.predicate].append(feature)
            if feature.arity <= 2:
                size = (self.size, len(self.owner), len(self.left))[feature.arity]
                graded = feature.predicate in self.vocabulary.graded
                self._values[feature] = np.zeros(size, dtype=np.float32 if graded else bool)
        wide: dict[Feature, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        grounding, squares = self.vocabulary.grounding, self.counts**2
        within = {name: self._within_effort(one[0]) for name, one in by_predicate.items()}
        for part in batch_indexes(self.counts):
            batch = Batch.of(self.scenes[part], grounding.device)
            chaining = Chaining(self.vocabulary.program, grounding(batch))
            mask = batch.mask.cpu().numpy()
            real = [np.arange(len(part)), np.flatnonzero(mask)]
            real.append(np.flatnonzero(mask[:, :, None] & mask[:, None]))
            places = [part, spans(self.starts[part], self.counts[part])]
            places.append(spans((np.cumsum(squares) - squares)[part], squares[part]))
            for name, features in by_predicate.items():
                arity = features[0].arity
                if arity <= 2:
                    block = self._block(chaining, name).cpu().numpy()
                    for feature in features:
                        values = block[self.position(feature)].ravel().take(real[arity])
                        self._values[feature][places[arity]] = values
                elif within[name][part].any():
                    scene, local = self._candidates(features[0], part, within[name][part])
                    called = self._call(chaining, name, scene, local).cpu().numpy()
                    for feature in features:
                        objects = local + self.starts[part][scene]
                        wide[feature].append((objects, called[self.position(feature)]))
        for feature, values in self._values.items():
            if feature.arity == 2:
                values[~self.distinct] = False if values.dtype == bool else np.inf
        for feature, parts in wide.items():
            objects = np.concatenate([one[0] for one in parts], axis=1)
            order = np.argsort(self.owner[objects[0]], kind="stable")
            self.wide[feature] = objects[:, order], np.concatenate([p[1] for p in parts])[order]

    def position(self, feature: Feature) -> tuple[int, ...]:
        language = self.vocabulary.program.language
        types = language.signatures[feature.predicate].constant_types
        pairs = zip(types, feature.constants, strict=True)
        return tuple(language.domains[type_].index(name) for type_, name in pairs)

    def _block(self, chaining: Chaining, name: str) -> Tensor:
        function, batch = self.vocabulary.grounding.functions.get(name), chaining.batch
        if not (isinstance(function, Logistic) and name in self.vocabulary.graded):
            return self._crisp(name, chaining.block(name))
        arity = chaining.program.signatures[name].objects
        z = spread(batch.by_column, arity)
        placed = math.prod(spread(batch.placed, arity)) if function.geometric else 1
        defined = torch.as_tensor(function.measure.known(*z) * placed, device=batch.mask.device) > 0
        return torch.where(defined, function.quantity(*z), torch.inf)

    def _crisp(self, name: str, truths: Tensor) -> Tensor:
        """The user's learnable predicates are graded by their own confidence."""
        if name in self.vocabulary.graded:
            return ((1 - truths + _LOGIT_MARGIN) / (truths + _LOGIT_MARGIN)).log()
        return truths > 0.5

    def _within_effort(self, feature: Feature) -> np.ndarray:
        """The scenes on which a wide predicate is called: none, unless that is nearly all."""
        count = math.comb if self._is_symmetric(feature.predicate) else math.perm
        tuples = np.array([float(count(n, feature.arity)) for n in self.counts.tolist()])
        order = np.argsort(tuples, kind="stable")
        within = np.zeros(self.size, dtype=bool)
        within[order[np.cumsum(tuples[order]) <= WIDE_TUPLES]] = True
        affordable = within.mean() >= 0.8 and feature.arity <= self.vocabulary.variables
        return within & (tuples > 0) & affordable

    def _candidates(
        self, feature: Feature, part: np.ndarray, wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        symmetric = self._is_symmetric(feature.predicate)
        choose = itertools.combinations if symmetric else itertools.permutations
        scenes, tuples = [], []
        for count in np.unique(self.counts[part][wanted]):
            same = np.flatnonzero(wanted & (self.counts[part] == count))
            local = np.array([*choose(range(count), feature.arity)]).T
            scenes.append(np.repeat(same, local.shape[1]))
            tuples.append(np.tile(local, len(same)))
        return np.concatenate(scenes), np.concatenate(tuples, axis=1)

    def _call(self, chaining: Chaining, name: str, scene: np.ndarray, local: np.ndarray) -> Tensor:
        device, function = chaining.batch.mask.device, self.vocabulary.grounding.functions.get(name)
        rows, objects = torch.as_tensor(scene, device=device), torch.as_tensor(local, device=device)
        if function is None or isinstance(function, Relationship):
            cells: tuple[Any, ...] = (..., rows, *objects)
            return chaining.block(name)[cells] > 0.5
        if isinstance(function, Logistic) and name in self.vocabulary.graded:
            return chaining.valuation.rows(name, rows, [*objects], through=function.quantity)
        return self._crisp(name, chaining.valuation.rows(name, rows, [*objects]))

    def _ladders(self) -> dict[str, np.ndarray]:
        ladders = {}
        for name in sorted(self.vocabulary.graded):
            features = [one for one in (*self._values, *self.wide) if one.predicate == name]
            if features and len(rungs := self._rungs(features)):
                ladders[name] = np.array([self.fixed[name]]) if name in self.fixed else rungs
        return ladders

    def _rungs(self, features: list[Feature]) -> np.ndarray:
        """Thresholds between the quantities that occur, closer together where truth is rare."""
        first = features[0]
        builtin = isinstance(self.vocabulary.grounding[first.predicate], Logistic)
        levels = np.linspace(0, 1, RUNGS + 2)[1:-1]
        if first.arity > 2:
            quantities = np.full(self.size, np.inf)
            for objects, values in map(self.wide.__getitem__, features):
                np.minimum.at(quantities, self.owner[objects[0]], values)
        else:
            quantities = np.concatenate([self._values[feature] for feature in features])
        if first.arity == 2:
            rarest = min(0.01, 0.3 * self.size / max(len(self.left), 1))
            levels = np.geomspace(rarest, 0.7, RUNGS)
            levels = levels if builtin else np.concatenate([levels, 1 - levels])
        if len(quantities) > 50_000:
            quantities = np.random.default_rng(0).choice(quantities, 50_000)
        quantities = np.sort(quantities[np.isfinite(quantities)]).astype(np.float64)
        distinct = np.unique(quantities)
        between = (distinct[1:] + distinct[:-1]) / 2
        if len(between) > 2 * RUNGS:
            above = np.searchsorted(between, quantities[(levels * len(quantities)).astype(int)])
            above = np.unique(np.minimum(above, len(between) - 1))
            # A gap near a rung is a likelier boundary than the rung itself.
            reach = np.diff(above, prepend=0, append=len(between)) // 3
            gaps = np.diff(distinct)
            lows, highs = above - reach[:-1], above + reach[1:] + 1
            widest = [low + gaps[low:high].argmax() for low, high in zip(lows, highs, strict=True)]
            between = between[np.unique(widest)]
        return between if builtin else np.union1d(between, [0.0])

"""First guesses at concepts. The search picks among them, and a network takes each over."""

import operator
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, normalize, one_hot, pad

from rulesight.learning import clustering
from rulesight.scenes.scenes import Scenes
from rulesight.valuation.concepts import SIDE, WIDTH, Concept

Features = Callable[[Tensor], Tensor]

# How many clusters are made of each kind of feature. Nobody knows how many kinds there are.
CLUSTERS: dict[Features, tuple[int, ...]] = {
    clustering.layout: (3, 6, 10, 16),
    clustering.texture: (2, 4, 7),
}
MORE_FOR_PAIRS = (4, 8)  # sameness needs the number of kinds more exactly than one kind does
LEANING_SHARES = (0.1, 0.3)  # of the objects, at each end of their bearing on the labels
RIDGE = 0.1
LOOKED_AT, VARIETY, COLOUR_VARIETY = 400, 0.15, 0.08
NAMED_COLOURS = 0.92  # of the objects; under one colour in ten may have no name
_CROPS_AT_ONCE = 500


class Sorter(nn.Module):
    """In place of an embedding, gives a crop's group in each of some partitions: that of the most
    alike crop among those that were sorted, whose features are ``described``."""

    axes: Tensor
    points: Tensor
    groups: Tensor

    def __init__(self, features: Features, crops: Tensor) -> None:
        super().__init__()
        self.features = features
        self.described = torch.cat([features(part / 255) for part in crops.split(_CROPS_AT_ONCE)])
        self.register_buffer("mean", self.described.mean(0))
        self.register_buffer("axes", clustering.principal_axes(self.described))
        self.register_buffer("points", self._place(self.described))
        self.register_buffer("groups", torch.zeros(len(crops), 0))

    def _place(self, described: Tensor) -> Tensor:
        points = (described - self.get_buffer("mean")) @ self.axes
        return normalize(points) if self.features is clustering.layout else points

    def add(self, groups: Tensor) -> int:
        """Returns the partition's number."""
        self.groups = torch.cat([self.groups, groups[:, None].to(self.groups)], 1)
        return self.groups.shape[1] - 1

    def forward(self, crops: Tensor) -> Tensor:
        alike = clustering.nearest(self._place(self.features(crops)), self.points, 1)[:, 0]
        return pad(self.groups[alike], (0, WIDTH - self.groups.shape[1]))


class Seed(Concept):
    """A concept with nothing to learn: ``holds`` says on which embeddings it is true."""

    def __init__(self, encoder: nn.Module, arity: int, holds: Callable[..., Tensor]) -> None:
        nn.Module.__init__(self)
        self.encoder, self.arity, self.holds = encoder, arity, holds

    def forward(self, *embeddings: Tensor) -> Tensor:
        return self.holds(*embeddings).to(embeddings[0].dtype)


class Seedbed:
    """The objects of some scenes, sorted in several ways. ``partitions`` are the clusterings."""

    def __init__(self, scenes: Scenes, colour_blind: bool) -> None:
        self.scenes, self.crops = scenes, torch.from_numpy(scenes.crops(SIDE))
        self.partitions: list[Tensor] = []
        self.seeds: list[Seed] = []
        self.sorters = []
        for features, sizes in CLUSTERS.items():
            self.sorters.append(sorter := Sorter(features, self.crops))
            more = MORE_FOR_PAIRS if features is clustering.layout else ()
            found = clustering.clusterings(_unexplained(sorter.points, scenes), sizes + more)
            for number, groups in enumerate(found):
                self._add_seeds(sorter, groups, only_pairs=number >= len(sizes))
        if not colour_blind:
            self.sorters.append(sorter := Sorter(clustering.colour, self.crops))
            self._add_seeds(sorter, clustering.shades(sorter.described))

    def _add_seeds(self, sorter: Sorter, groups: Tensor, only_pairs: bool = False) -> None:
        partition = sorter.add(groups)
        if not only_pairs:
            self.partitions.append(groups)
            self.seeds += [_in_group(sorter, partition, kind) for kind in groups.unique().tolist()]
        self.seeds.append(_in_one_group(sorter, partition))

    def leaning(self, residuals: np.ndarray) -> list[Seed]:
        """The objects that go most with too low a verdict, and those that go with too high a one.

        These can span many clusters, as "an even digit" does. ``residuals`` has one for each scene.
        """
        clusters = [one_hot(groups).float() for groups in self.partitions]
        points = [one.points.cpu() / one.points.std().clamp(min=1e-6).cpu() for one in self.sorters]
        features = torch.cat([*clusters, *(0.1 * one for one in points)], 1)
        features -= features.mean(0)
        totals = features.new_zeros(len(residuals), features.shape[1])
        totals.index_add_(0, torch.from_numpy(self.scenes.owners), features)
        gram = totals.T @ totals + RIDGE * len(totals) * torch.eye(totals.shape[1])
        scores = features @ torch.linalg.solve(gram, totals.T @ torch.tensor(residuals).float())
        sorter = self.sorters[0]
        return [
            _in_group(sorter, sorter.add(side > side.quantile(1 - share)), 1)
            for side in (scores, -scores)
            for share in LEANING_SHARES
        ]


def looks_vary(scenes: Scenes) -> bool:
    """Whether the objects differ in more than their attributes account for."""
    some = scenes[: int(scenes.counts.cumsum().searchsorted(LOOKED_AT)) + 1]
    crops = avg_pool2d(torch.from_numpy(some.crops(SIDE)) / 255, 2)
    if not has_named_colours(some) and clustering.colour(crops).std(0).max() > COLOUR_VARIETY:
        return True
    slopes = torch.hypot(*torch.gradient(crops, dim=(2, 3)))
    edges = normalize(avg_pool2d(slopes.sum(1), 2).flatten(1))
    rest = _unexplained(edges, some)
    return bool(rest.norm(dim=1).quantile(0.95) > VARIETY)


def has_named_colours(scenes: Scenes) -> bool:
    """Then a concept has no need to see colour."""
    colours = scenes.vectors[:, scenes.schema.columns.get("color", slice(0))]
    return bool((colours.sum(1) > 0.5).mean() >= NAMED_COLOURS)


def mergers(concepts: Sequence[Concept]) -> Iterator[Seed]:
    """Two concepts may be the halves of one, or one may correct the other."""

    def merged(one: Concept, other: Concept, join: Callable[[Tensor, Tensor], Tensor]) -> Seed:
        return Seed(one.encoder, 1, lambda crop: join(one(crop) > 0.5, other(crop) > 0.5))

    for pair in combinations([concept for concept in concepts if concept.arity == 1], 2):
        for join in (operator.or_, operator.and_, operator.gt, operator.lt):
            yield merged(*pair, join)


def _unexplained(features: Tensor, scenes: Scenes) -> Tensor:
    """What is left of the objects' features once their named shape is allowed for."""
    shape = scenes.schema.by_name.get("shape")
    named = np.ones((len(features), 1), np.float32)
    if shape is not None and shape.kind == "name":
        named = np.hstack([named, scenes.vectors[:, scenes.schema.columns["shape"]]])
    known = torch.from_numpy(named).to(features)
    # Names that explain little are a detector's guesses at things that have none.
    rest = features - known @ torch.linalg.pinv(known.T @ known) @ (known.T @ features)
    centred = features - features.mean(0)
    return rest if (named[:, 1:].sum(1) > 0.5).mean() > 0.9 else centred


def _in_one_group(sorter: Sorter, partition: int) -> Seed:
    return Seed(sorter, 2, lambda one, other: one[..., partition] == other[..., partition])


def _in_group(sorter: Sorter, partition: int, group: int) -> Seed:
    return Seed(sorter, 1, lambda crop: crop[..., partition] == group)

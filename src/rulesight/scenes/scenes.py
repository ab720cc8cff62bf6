"""A set of scenes: the object vectors of each, with labels, splits and names."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from rulesight.errors import RulesightError
from rulesight.scenes.cutouts import NO_PICTURES, Cutouts
from rulesight.scenes.labels import TEST, TRAIN
from rulesight.scenes.schema import BOX, KANDINSKY, OBJECTNESS, Attribute, Columns, Schema

MAX_OBJECTS = 2000
_OPTIONAL = ("labels", "splits", "names", "images")
_PER_SCENE = (*_OPTIONAL, "scene_vectors")


def column(values: Sequence[Any]) -> np.ndarray:
    """One Python value per scene, as an array that can be indexed like the others."""
    return np.fromiter(values, dtype=object, count=len(values))


def rank_within(labels: np.ndarray) -> np.ndarray:
    """How many earlier items have each item's label. Sorting by it takes the labels in turn."""
    rank = np.zeros(len(labels), dtype=int)
    for label in np.unique(labels):
        rank[labels == label] = np.arange((labels == label).sum())
    return rank


def spans(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges ``start .. start + count``, one after another."""
    before = np.cumsum(counts) - counts
    return np.repeat(starts - before, counts) + np.arange(counts.sum())


def check_counts(counts: np.ndarray, names: Sequence[str] | np.ndarray) -> None:
    if counts.max(initial=0) > MAX_OBJECTS:
        raise RulesightError(
            f"{names[int(counts.argmax())]} has {counts.max()} objects, "
            f"over the limit of {MAX_OBJECTS} in a scene."
        )


@dataclass(frozen=True, eq=False)
class Scenes:
    """``vectors`` is (objects, schema.width), scene after scene, with ``counts`` in each.

    A relation is an (n, 2) array of rows of ``vectors``. A label is a ``Label``, a split a string
    and an image a path or an array; each may be None. ``scene_vectors`` has the scenes' own keys.
    ``cutouts`` lead to the objects' crops, and are shared by all slices and joins.
    """

    schema: Schema
    vectors: np.ndarray
    counts: np.ndarray
    labels: np.ndarray
    splits: np.ndarray
    names: np.ndarray
    images: np.ndarray
    scene_vectors: np.ndarray
    relations: Mapping[str, np.ndarray] = field(default_factory=dict)
    cutouts: Cutouts | None = None

    def __post_init__(self) -> None:
        check_counts(self.counts, self.names)

    @classmethod
    def of(
        cls,
        vectors: np.ndarray,
        counts: Any,
        schema: Schema = KANDINSKY,
        **per_scene: Sequence[Any],
    ) -> Scenes:
        """From flat vectors; ``labels``, ``splits``, ``names`` and ``images`` are optional."""
        counts = np.asarray(counts, dtype=np.int64)
        if "names" not in per_scene:
            per_scene["names"] = [f"scene {i}" for i in range(len(counts))]
        columns: dict[str, Any] = {
            key: column(per_scene[key]) if key in per_scene else np.full(len(counts), None)
            for key in _OPTIONAL
        }
        columns["scene_vectors"] = np.zeros((len(counts), schema.scene_width))
        return cls(schema, np.asarray(vectors, dtype=schema.dtype), counts, **columns)

    @classmethod
    def from_padded(cls, vectors: np.ndarray, schema: Schema = KANDINSKY) -> Scenes:
        """From (scenes, objects, width), where an objectness of 0 marks padding."""
        real = vectors[..., OBJECTNESS] != 0
        flat = vectors.reshape(-1, schema.width)
        flat = flat if real.all() else flat[real.ravel()]
        schema.check(flat)
        return cls.of(flat, real.sum(1), schema)

    @classmethod
    def join(cls, parts: Sequence[Scenes]) -> Scenes:
        """The scenes of all parts, in a schema that holds them all."""
        schema = reduce(Schema.union, (part.schema for part in parts), parts[0].schema)
        parts = [part.conform(schema) for part in parts]
        if len(parts) == 1:
            return parts[0]
        firsts = np.cumsum([0] + [len(part.vectors) for part in parts])
        relations = {
            name: np.concatenate([part.relations[name] + firsts[i] for i, part in enumerate(parts)])
            for name in schema.relations
        }
        joined = {
            key: np.concatenate([getattr(part, key) for part in parts])
            for key in ("vectors", "counts", *_PER_SCENE)
        }
        cutouts = None
        if any(part.cutouts for part in parts):
            own = [part.cutouts or Cutouts.of(None, len(part.vectors)) for part in parts]
            cutouts = Cutouts.join(own)
        return cls(schema, relations=relations, cutouts=cutouts, **joined)

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> np.ndarray:
        """The first row of each scene."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def owners(self) -> np.ndarray:
        """The scene of each row."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def labelled(self) -> np.ndarray:
        return np.array([label is not None for label in self.labels], dtype=bool)

    @property
    def has_pictures(self) -> bool:
        """Whether every object has a box, in an image that exists."""
        return self.cutouts is not None and self.cutouts.complete

    def crops(self, side: int) -> np.ndarray:
        """(objects, 3, side, side) uint8 RGB, in the order of ``vectors``."""
        if self.cutouts is None and len(self.vectors):
            raise RulesightError(NO_PICTURES.format(f"{self.names[0]} has"))
        return (self.cutouts or Cutouts.of(None, 0)).crops(side)

    def objects(self, scene: int) -> np.ndarray:
        return self.vectors[self.starts[scene] :][: self.counts[scene]]

    def pairs(self, relation: str, scene: int) -> np.ndarray:
        """(n, 2): the pairs of one scene's objects, numbered from 0, that are related."""
        firsts, pairs = self._sorted_relations[relation]
        start = self.starts[scene]
        low, high = firsts.searchsorted([start, start + self.counts[scene]])
        return pairs[low:high] - start

    @cached_property
    def _sorted_relations(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {
            name: (np.sort(pairs[:, 0]), pairs[pairs[:, 0].argsort(kind="stable")])
            for name, pairs in self.relations.items()
        }

    def __getitem__(self, which: Any) -> Scenes:
        """The scenes at these distinct indexes, in this slice, or where this mask is true."""
        counts = self.counts[which]
        per_scene = {key: getattr(self, key)[which] for key in _PER_SCENE}
        return self._with_rows(spans(self.starts[which], counts), counts=counts, **per_scene)

    def split(self, name: str) -> Scenes:
        """The labelled scenes of a split. Those with no split are for training."""
        return self[self.labelled & self.in_split(name)]

    def in_split(self, name: str) -> np.ndarray:
        return np.array([(split or TRAIN) == name for split in self.splits], dtype=bool)

    def with_objects(self, keep: np.ndarray) -> Scenes:
        """The same scenes with only the objects where ``keep`` is true."""
        counts = np.bincount(self.owners[keep], minlength=len(self))
        return self._with_rows(np.flatnonzero(keep), counts=counts)

    def _with_rows(self, rows: np.ndarray, **changes: Any) -> Scenes:
        relations = {}
        if self.relations:
            moved = np.full(len(self.vectors), -1)
            moved[rows] = np.arange(len(rows))
            for name, pairs in self.relations.items():
                pairs = moved[pairs]
                relations[name] = pairs[(pairs >= 0).all(1)]
        vectors, cutouts = self.vectors.take(rows, 0), self.cutouts and self.cutouts[rows]
        return replace(self, vectors=vectors, relations=relations, cutouts=cutouts, **changes)

    def conform(self, schema: Schema) -> Scenes:
        """In another schema's layout. Attributes go by name; what it lacks is left out."""
        if schema == self.schema:
            return self
        own, vectors = self.schema, np.zeros((len(self.vectors), schema.width), schema.dtype)
        vectors[:, BOX], vectors[:, OBJECTNESS] = self.vectors[:, BOX], self.vectors[:, OBJECTNESS]
        _copy(own.attributes, self.vectors, own.columns, vectors, schema.columns)
        whole = np.zeros((len(self), schema.scene_width))
        _copy(
            own.scene_attributes, self.scene_vectors, own.scene_columns, whole, schema.scene_columns
        )
        none = np.zeros((0, 2), dtype=np.int64)
        relations = {name: self.relations.get(name, none) for name in schema.relations}
        return replace(
            self, schema=schema, vectors=vectors, scene_vectors=whole, relations=relations
        )

    def digest(self) -> str:
        """Tells data sets apart, by their labelled scenes' content, labels and splits."""
        test_last = np.argsort(self.in_split(TEST), kind="stable")
        own = self[test_last[self.labelled[test_last]]]
        digest = hashlib.sha256(repr([own.labels.tolist(), own.splits.tolist()]).encode())
        relations = (pairs[np.lexsort(pairs.T)] for pairs in own.relations.values())
        for array in (own.vectors, own.counts, own.scene_vectors, *relations):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]


def _copy(
    attributes: Iterable[Attribute],
    source: np.ndarray,
    source_columns: Columns,
    target: np.ndarray,
    target_columns: Columns,
) -> None:
    for key in (key for attribute in attributes for key in attribute.keys):
        if key in target_columns:
            target[:, target_columns[key]] = source[:, source_columns[key]]

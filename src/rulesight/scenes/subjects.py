"""What one example is: a scene, an object of it, or an ordered pair of two of its objects.

Examples stand scene after scene. Pairs stand by their first object, then by their second.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulesight.scenes.scenes import Scenes, spans
from rulesight.scenes.schema import Schema


class Subjects(NamedTuple):
    """Each example's scene, and its (arity, examples) objects, numbered within the scene."""

    scene: np.ndarray
    objects: np.ndarray


def examples_per_scene(counts: np.ndarray, arity: int) -> np.ndarray:
    return (np.ones_like(counts), counts, counts * (counts - 1))[arity]


def subjects_of(counts: np.ndarray, arity: int) -> Subjects:
    sizes = examples_per_scene(counts, arity)
    scene, rank = np.repeat(np.arange(len(counts)), sizes), spans(np.zeros_like(sizes), sizes)
    if arity < 2:
        return Subjects(scene, rank[None][:arity])
    first, second = np.divmod(rank, counts[scene] - 1)
    return Subjects(scene, np.stack([first, second + (second >= first)]))


def example_rows(counts: np.ndarray, arity: int, which: np.ndarray) -> np.ndarray:
    """The examples of the scenes at these indexes, or where this mask is true."""
    sizes = examples_per_scene(counts, arity)
    return spans((np.cumsum(sizes) - sizes)[which], sizes[which])


def target_arity(schema: Schema, target: str | None) -> int:
    """1 for a truth-valued attribute of objects, 2 for a relationship, and else 0."""
    if target in schema.relations:
        return 2
    return int(target in schema.by_name and schema.by_name[target].kind == "truth value")


def without_key(schema: Schema, key: str) -> Schema:
    attributes = tuple(one for one in schema.attributes if one.name != key)
    relations = tuple(name for name in schema.relations if name != key)
    own = tuple(one for one in schema.scene_attributes if one.name != key)
    return replace(schema, attributes=attributes, relations=relations, scene_attributes=own)


def example_name(scene: str, objects: Sequence[int]) -> str:
    """The scene's name, and after it the example's objects, as in ``a.png (obj0, obj2)``."""
    return f"{scene} ({', '.join(f'obj{one}' for one in objects)})" if objects else scene


def example_names(scenes: Scenes, arity: int) -> list[str]:
    subjects = subjects_of(scenes.counts, arity)
    return [*map(example_name, scenes.names[subjects.scene], subjects.objects.T.tolist())]


def given_truths(scenes: Scenes, key: str, arity: int) -> np.ndarray:
    """What the scenes say of each object or pair under this key: 1, 0, or NaN for nothing."""
    subjects = subjects_of(scenes.counts, arity)
    if target_arity(scenes.schema, key) != arity:
        return np.full(len(subjects.scene), np.nan)
    if arity == 1:
        truths, known = (scenes.vectors[:, scenes.schema.columns[key] + i] for i in (0, 1))
        return np.where(known > 0, truths > 0.5, np.nan)
    first, second = subjects.objects + scenes.starts[subjects.scene]
    listed = scenes.relations[key] @ np.array([len(scenes.vectors), 1])
    return np.isin(first * len(scenes.vectors) + second, listed).astype(float)

"""Which keys and values some scenes really show, whatever their schema has room for."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import BOX, Attribute, Columns, Schema

MAX_NUMBER_CONSTANTS = 16


def number_constants(numbers: np.ndarray) -> tuple[str, ...]:
    """A few whole numbers can be named in clauses, as in ``legs(O,4)``."""
    distinct = np.unique(numbers)
    few = len(distinct) <= MAX_NUMBER_CONSTANTS and not (distinct % 1).any()
    return tuple(str(int(number)) for number in distinct) if few else ()


def shown_schema(scenes: Scenes, above: float) -> Schema:
    """With only the keys that are given, and the names that have a chance ``above`` this."""
    schema = scenes.schema
    return Schema.of(
        _shown(schema.attributes, scenes.vectors, schema.columns, above),
        [name for name, pairs in scenes.relations.items() if len(pairs)],
        schema.boxes and bool(scenes.vectors[:, BOX].any()),
        _shown(schema.scene_attributes, scenes.scene_vectors, schema.scene_columns, above),
    )


def _shown(
    attributes: tuple[Attribute, ...], vectors: np.ndarray, columns: Columns, above: float
) -> Iterator[Attribute]:
    for attribute in attributes:
        given, own = _given(attribute, vectors, columns), vectors[:, columns[attribute.name]]
        values: tuple[str, ...] = ()
        if attribute.kind == "name":
            values = _names_in(own, attribute, above)
        elif attribute.kind == "number":
            values = number_constants(own[given])
        if given.any():
            narrowed = replace(attribute, values=()).including(values)
            yield narrowed if narrowed.width else attribute


def shown_names(scenes: Scenes, key: str) -> tuple[str, ...]:
    """Those that occur under this key. A schema may list all the classic ones regardless."""
    schema = scenes.schema
    attribute = schema.every_attribute.get(key)
    if attribute is None or attribute.kind != "name":
        return ()
    if key in schema.by_name:
        return _names_in(scenes.vectors[:, schema.columns[key]], attribute, 0)
    return _names_in(scenes.scene_vectors[:, schema.scene_columns[key]], attribute, 0)


def _names_in(chances: np.ndarray, attribute: Attribute, above: float) -> tuple[str, ...]:
    return tuple(np.compress(chances.max(0, initial=0) > above, attribute.values).tolist())


def _given(attribute: Attribute, vectors: np.ndarray, columns: Columns) -> np.ndarray:
    if attribute.kind == "name":
        return vectors[:, columns[attribute.name]].sum(1) > 0
    return vectors[:, columns[f"{attribute.name}.known"]] > 0


def scenes_lacking(scenes: Scenes, key: str) -> np.ndarray:
    """Where a scene, or one of its objects, has no box or attribute under this key."""
    schema = scenes.schema
    for attribute in schema.scene_attributes:
        if attribute.name == key:
            return ~_given(attribute, scenes.scene_vectors, schema.scene_columns)
    if key == "box":
        given = scenes.vectors[:, BOX].any(1)
    else:
        given = _given(schema.by_name[key], scenes.vectors, schema.columns)
    return np.bincount(scenes.owners[~given], minlength=len(scenes)) > 0

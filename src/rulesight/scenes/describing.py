"""Turns object vectors back into what a scenes file says."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import BOX, OBJECTNESS, Attribute, Columns, Schema


def describe_scene(scenes: Scenes, index: int) -> dict[str, Any]:
    """One scene's attributes, objects and relationships, as a scenes file holds them."""
    schema, count = scenes.schema, scenes.counts[index]
    own = _shortest(scenes.scene_vectors[[index]], schema.scene_attributes, schema.scene_columns)
    record = _describe(own[0], schema.scene_attributes, schema.scene_columns)
    vectors = _shortest(scenes.objects(index), schema.attributes, schema.columns)
    record["objects"] = [_describe_object(one, schema) for one in vectors]
    for name in scenes.relations:
        pairs = scenes.pairs(name, index)
        rows = [pairs[pairs[:, 1] == i, 0].tolist() for i in range(count)]
        record.setdefault("relationships", {})[name] = rows
    return record


def _shortest(exact: np.ndarray, attributes: Sequence[Attribute], columns: Columns) -> list[Any]:
    """Through text, each 32-bit number gets the fewest digits that read back the same."""
    vectors = exact.astype(np.float32).astype(str).astype(np.float64)
    for attribute in attributes:
        if attribute.kind == "number":
            vectors[:, columns[attribute.name]] = exact[:, columns[attribute.name]]
    return vectors.tolist()


def _describe_object(vector: list[float], schema: Schema) -> dict[str, Any]:
    described: dict[str, Any] = {"box": vector[BOX]} if any(vector[BOX]) else {}
    described |= _describe(vector, schema.attributes, schema.columns)
    return described | ({"objectness": vector[OBJECTNESS]} if vector[OBJECTNESS] < 1 else {})


def _describe(vector: Any, attributes: Sequence[Attribute], columns: Columns) -> dict[str, Any]:
    described: dict[str, Any] = {}
    for attribute in attributes:
        name, value = attribute.name, vector[columns[attribute.name]]
        if attribute.kind == "name":
            chances = {word: p for word, p in zip(attribute.values, value, strict=True) if p}
            if chances:
                described[name] = next(iter(chances)) if [*chances.values()] == [1] else chances
        elif vector[columns[f"{name}.known"]]:
            described[name] = bool(value) if attribute.kind == "truth value" else value
    return described

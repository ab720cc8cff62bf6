"""Turns object vectors back into what a scenes file says."""

from typing import Any

import numpy as np

from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import BOX, OBJECTNESS, Schema


def describe_scene(scenes: Scenes, index: int) -> dict[str, Any]:
    """One scene's objects and relationships, as a scenes file holds them."""
    schema, count = scenes.schema, scenes.counts[index]
    # Through text, each number gets the fewest digits that read back the same.
    exact = scenes.objects(index)
    vectors = exact.astype(np.float32).astype(str).astype(np.float64)
    numbers = [schema.columns[one.name] for one in schema.attributes if one.kind == "number"]
    vectors[:, numbers] = exact[:, numbers]
    record: dict[str, Any] = {
        "objects": [_describe_object(one, schema) for one in vectors.tolist()]
    }
    for name in scenes.relations:
        own = scenes.pairs(name, index)
        rows = [own[own[:, 1] == i, 0].tolist() for i in range(count)]
        record.setdefault("relationships", {})[name] = rows
    return record


def _describe_object(vector: list[float], schema: Schema) -> dict[str, Any]:
    described: dict[str, Any] = {"box": vector[BOX]} if any(vector[BOX]) else {}
    for attribute in schema.attributes:
        name, value = attribute.name, vector[schema.columns[attribute.name]]
        if attribute.kind == "name":
            chances = {word: p for word, p in zip(attribute.values, value, strict=True) if p}
            if chances:
                described[name] = next(iter(chances)) if [*chances.values()] == [1] else chances
        elif vector[schema.columns[f"{name}.known"]]:
            described[name] = bool(value) if attribute.kind == "truth value" else value
    return described | ({"objectness": vector[OBJECTNESS]} if vector[OBJECTNESS] < 1 else {})

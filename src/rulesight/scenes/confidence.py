"""Makes a hesitant detector's scenes fit for long clauses.

A body is a product, so seven facts of 0.9 come out false. Sharpening moves each attribute's
likeliest value towards 1, and objectness towards 0 or 1.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import OBJECTNESS, Schema

CONFIDENT, HESITANT_SHARE = 0.97, 0.1
POWER = 8.0


def _distributions(schema: Schema) -> Iterator[slice]:
    yield from (schema.columns[one.name] for one in schema.attributes if one.kind == "name")
    yield slice(OBJECTNESS, None)


def sharpening_for(scenes: Scenes) -> float:
    """The power that these scenes need; 1 if their probabilities are decisive as they are."""
    objects = scenes.vectors[scenes.vectors[:, OBJECTNESS] > 0.5]
    hesitant = np.zeros(len(objects), dtype=bool)
    for columns in _distributions(scenes.schema):
        likeliest = objects[:, columns].max(1, initial=0)
        hesitant |= (likeliest > 0) & (likeliest < CONFIDENT)
    return POWER if hesitant.sum() > HESITANT_SHARE * len(objects) else 1.0


def sharpened(scenes: Scenes, power: float) -> Scenes:
    if power == 1:
        return scenes
    vectors = scenes.vectors.copy()
    for columns in _distributions(scenes.schema):
        rest = (1 - vectors[:, columns].sum(1, keepdims=True)).clip(0)
        raised = vectors[:, columns].astype(np.float64) ** power
        vectors[:, columns] = raised / (raised.sum(1, keepdims=True) + rest**power)
    return replace(scenes, vectors=vectors)

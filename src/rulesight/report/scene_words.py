"""Objects and scenes, as a scenes file has them, in words."""

from collections.abc import Mapping
from typing import Any

from rulesight.logic.syntax import number_text, quote
from rulesight.scenes.schema import likeliest

UNCERTAIN = "uncertain"


def _value_of(attribute: Any) -> Any:
    """A value that is merely the likeliest is no fact, and a proof fails on it."""
    doubtful = isinstance(attribute, dict) and max(attribute.values(), default=1) <= 0.5
    return UNCERTAIN if doubtful else likeliest(attribute)


def object_in_words(attributes: Mapping[str, Any]) -> str:
    """``red triangle, mass 3``, for an object of a scenes file."""
    values = {key: _value_of(value) for key, value in attributes.items() if key != "box"}
    named = [
        key
        for key in ("color", "shape")
        if isinstance(values.get(key), str) and values[key] != UNCERTAIN
    ]
    parts = [" ".join(quote(values.pop(key)) for key in named)] if named else []
    for key, value in values.items():
        if not isinstance(value, float):
            text = quote(value) if isinstance(value, str) else str(value).lower()
            parts.append(f"{quote(key)} {text}")
        elif key != "objectness" or value < 0.9:
            parts.append(f"{quote(key)} {number_text(value)}")
    return ", ".join(parts) or "no attributes"


def relations_in_words(scene: Mapping[str, Any]) -> list[str]:
    return [
        ", ".join(f"{quote(name)}(obj{j},obj{i})" for i, row in enumerate(rows) for j in row)
        for name, rows in scene.get("relationships", {}).items()
        if any(rows)
    ]


def scene_in_words(scene: Mapping[str, Any]) -> list[str]:
    lines = []
    for i, one in enumerate(scene.get("objects", ())):
        box = one.get("box")
        place = f" at ({(box[0] + box[2]) / 2:.2f}, {(box[1] + box[3]) / 2:.2f})" if box else ""
        lines.append(f"obj{i}: {object_in_words(one)}{place}")
    own = {key: value for key, value in scene.items() if key not in ("objects", "relationships")}
    opening = [f"scene: {object_in_words(own)}"] if own else []
    return [*opening, *(lines or ["no objects"]), *relations_in_words(scene)]

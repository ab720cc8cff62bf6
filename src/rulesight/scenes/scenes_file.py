"""Reads and writes scenes files: CLEVR's scene JSON, with labels."""

import json
import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rulesight.errors import Location, RulesightError, suggest
from rulesight.files import read_text, replacing
from rulesight.scenes.attributes import Values, read_attribute, read_boxes, read_objectness
from rulesight.scenes.labels import SPLIT_NAMES, UNLABELLED, classes_of, truth_of
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import BOX, OBJECTNESS, Schema

FORMAT_VERSION = 1
MAX_BYTES = 2**30
MAX_KEYS = 200
_SIGNATURE = '{"generator": "rulesight"'
_KEYS = ("objects", "label", "split", "image_filename", "relationships")


def read_scenes(path: Path) -> Scenes:
    try:
        document = json.loads(read_text(path, MAX_BYTES))
    except json.JSONDecodeError as error:
        where = Location(str(path), error.lineno, error.colno)
        raise RulesightError(f"this is not valid JSON: {error.msg}.", where) from None
    except RulesightError:
        raise
    except (RecursionError, ValueError):
        raise RulesightError(f"{path} nests too deeply, or holds too long a number.") from None
    return parse_scenes(document, str(path), path.parent)


def parse_scenes(document: Any, source: str = "<scenes>", folder: Path = Path()) -> Scenes:
    """From a scenes file's content, or from its list of scenes alone."""
    records = document.get("scenes") if isinstance(document, dict) else document
    if not isinstance(records, list) or not records:
        raise RulesightError(
            f'{source} holds no scenes. Write {{"scenes": [{{"objects": [...]}}]}}.'
        )
    if isinstance(document, dict) and document.get("rulesight_format", 1) != FORMAT_VERSION:
        raise RulesightError(f"{source} was written by a later rulesight. Upgrade to read it.")

    def each(read: Callable[[dict[str, Any]], Any]) -> list[Any]:
        results: list[Any] = []
        try:
            for record in records:
                results.append(read(record))
        except RulesightError as error:
            raise RulesightError(f"{source}, scene {len(results)}: {error}") from None
        return results

    counts = each(_count_objects)
    starts = np.cumsum(counts) - counts

    def place(row: int) -> str:
        scene = int(np.searchsorted(starts, row, side="right")) - 1
        return f"{source}, scene {scene}, object {row - starts[scene]}"

    schema, vectors = _read_objects([one for record in records for one in record["objects"]], place)
    pairs: dict[str, list[np.ndarray]] = defaultdict(list)
    for start, relationships in zip(starts, each(_read_relationships), strict=True):
        for name, local in relationships.items():
            pairs[name].append(local + start)
    filenames = each(_read_filename)
    scenes = Scenes.of(
        vectors,
        counts,
        replace(schema, relations=tuple(sorted(pairs))),
        labels=each(lambda record: label_text(record.get("label"))),
        splits=each(_read_split),
        names=[name or f"{source}#{i}" for i, name in enumerate(filenames)],
        images=[folder / name.replace("\\", "/") if name else None for name in filenames],
    )
    return replace(scenes, relations={name: np.concatenate(pairs[name]) for name in sorted(pairs)})


def label_text(label: Any) -> str | None:
    """A label as it is stored: ``true``, ``"True"`` and ``1`` are all read by ``truth_of``."""
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    if not isinstance(label, str | int | None):
        raise RulesightError(f"the label {str(label)[:80]} must be true, false or a class name.")
    text = "" if label is None else str(label).strip()
    return None if text.lower() in ("", *UNLABELLED) else text


def _count_objects(record: Any) -> int:
    if not isinstance(record, dict):
        raise RulesightError('a scene must look like {"objects": [...]}.')
    for key in record.keys() - _KEYS:
        meant = key.strip().lower()
        if (meant in _KEYS or (meant := meant.removesuffix("s")) in _KEYS) and meant not in record:
            raise RulesightError(f"the key '{key}' should be '{meant}'.")
    objects = record.get("objects")
    if not isinstance(objects, list) or not set(map(type, objects)) <= {dict}:
        raise RulesightError('it needs "objects": a list such as [{"color": "red"}].')
    return len(objects)


def _read_objects(
    objects: list[dict[str, Any]], place: Callable[[int], str]
) -> tuple[Schema, np.ndarray]:
    keys = set().union(*objects)
    if len(keys) > MAX_KEYS:
        raise RulesightError(f"{place(0)}: objects have over {MAX_KEYS} different keys.")

    def values(key: str) -> Values:
        return Values(key, [one.get(key) for one in objects], place)

    given = (values(key) for key in sorted(keys - {"box", "objectness"}))
    columns = dict(read_attribute(one) for one in given if one.given)
    boxes = values("box")
    schema = Schema.of(columns, boxes=bool(boxes.given))
    parts = [columns[attribute] for attribute in schema.attributes]
    return schema, np.hstack([read_boxes(boxes), *parts, read_objectness(values("objectness"))])


def _read_relationships(record: dict[str, Any]) -> dict[str, np.ndarray]:
    relationships = record.get("relationships") or {}
    if not isinstance(relationships, dict):
        raise RulesightError('"relationships" must look like {"touches": [[1], [0]]}.')
    count, found = len(record["objects"]), {}
    for name, rows in relationships.items():
        if not (type(rows) is list and len(rows) in (0, count) and {*map(type, rows)} <= {list}):
            raise RulesightError(f"the relationship '{name}' needs one list for each object.")
        pairs = [(j, i) for i, row in enumerate(rows) for j in row]
        if not all(type(j) is int and 0 <= j < count for j, _ in pairs):
            raise RulesightError(f"the relationship '{name}' must list objects 0 to {count - 1}.")
        found[name] = np.array(pairs, dtype=np.int64).reshape(-1, 2)
    return found


def _read_split(record: dict[str, Any]) -> str | None:
    if (split := record.get("split")) in (None, ""):
        return None
    if (name := str(split).strip().lower()) not in SPLIT_NAMES:
        raise RulesightError(f"the split '{split}' is unknown. {suggest(name, SPLIT_NAMES)}")
    return SPLIT_NAMES[name]


def _read_filename(record: dict[str, Any]) -> str | None:
    if not isinstance(name := record.get("image_filename"), str | None):
        raise RulesightError('"image_filename" must be a path in quotes.')
    return name


def check_scenes_destination(path: Path) -> None:
    """Only a scenes file that rulesight wrote may be replaced."""
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(_SIGNATURE)) != _SIGNATURE.encode():
                raise RulesightError(
                    f"{path} exists, and rulesight did not write it. Move it away."
                )


def write_scenes(scenes: Scenes, path: Path) -> None:
    """Writes one scene a line."""
    check_scenes_destination(path)
    binary = not classes_of(scenes.labels)
    lines = []
    for i, (label, image) in enumerate(zip(scenes.labels, scenes.images, strict=True)):
        record = {
            "image_filename": _relative(image, path.parent) if isinstance(image, Path) else None,
            "split": scenes.splits[i],
            "label": truth_of(label) if binary and label is not None else label,
            **describe_scene(scenes, i),
        }
        lines.append(json.dumps({key: item for key, item in record.items() if item is not None}))
    opening = f'{_SIGNATURE}, "rulesight_format": {FORMAT_VERSION}, "scenes": [\n'
    with replacing(path) as scratch:
        scratch.write_text(opening + ",\n".join(lines) + "\n]}\n", encoding="utf-8")


def _relative(image: Path, folder: Path) -> str:
    return Path(os.path.relpath(image.parent.resolve() / image.name, folder.resolve())).as_posix()


def describe_scene(scenes: Scenes, index: int) -> dict[str, Any]:
    """One scene's objects and relationships, as a scenes file holds them."""
    schema, first, count = scenes.schema, scenes.starts[index], scenes.counts[index]
    vectors = scenes.objects(index).astype(np.float64).round(6).tolist()
    record: dict[str, Any] = {"objects": [_describe_object(vector, schema) for vector in vectors]}
    for name, pairs in scenes.relations.items():
        own = pairs[(pairs[:, 0] >= first) & (pairs[:, 0] < first + count)] - first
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

"""Reads and writes scenes files: CLEVR's scene JSON, with labels."""

import gc
import json
import os
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from rulesight.data.attributes import (
    MAX_CELLS,
    MixedKindsError,
    Values,
    is_structure,
    read_attribute,
    read_boxes,
    read_objectness,
)
from rulesight.data.scene_keys import read_scene_attributes
from rulesight.data.spelling import (
    RESERVED,
    check_apart,
    check_object_keys,
    check_predicate_names,
    check_scene_keys,
)
from rulesight.errors import Location, RulesightError, RulesightWarning, abridge
from rulesight.files import SEAL, check_own, read_text, write_own
from rulesight.scenes.describing import describe_scene
from rulesight.scenes.labels import (
    TEST,
    UNLABELLED,
    check_classes,
    classes_of,
    split_named,
    truth_of,
)
from rulesight.scenes.scenes import Scenes, check_counts, spans
from rulesight.scenes.schema import Schema

FORMAT_VERSION = 1
MAX_BYTES = 2**30
MAX_KEYS = 200
# What a detector saw must never take the place of the true objects that were drawn.
DRAWN, DETECTED = '{"generator": "rulesight"', '{"generator": "rulesight detect"'


def read_scenes(path: Path) -> Scenes:
    return read_parts(path, test_apart=False)[0]


def read_parts(path: Path, test_apart: bool) -> list[Scenes]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            values = abridge(str(value)[:40] for other, value in pairs if other == key)
            raise RulesightError(f"{path}: the key '{key}' is given twice ({values}). Keep one.")
        return found

    with _no_garbage_collection():
        try:
            document = json.loads(read_text(path, MAX_BYTES), object_pairs_hook=without_repeats)
        except json.JSONDecodeError as error:
            where = Location(str(path), error.lineno, error.colno)
            raise RulesightError(f"this is not valid JSON: {error.msg}.", where) from None
        except RulesightError:
            raise
        except (RecursionError, ValueError):
            raise RulesightError(f"{path} nests too deeply, or holds too long a number.") from None
        parts = parse_parts(document, test_apart, str(path), path.parent)
        del document  # or the next collection would still walk it
    return parts


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """JSON has no cycles, and looking for them in a large file takes as long as parsing it."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def parse_scenes(document: Any, source: str = "<scenes>", folder: Path = Path()) -> Scenes:
    """From a scenes file's content, or from its list of scenes alone."""
    return parse_parts(document, False, source, folder)[0]


def parse_parts(
    document: Any, test_apart: bool, source: str = "<scenes>", folder: Path = Path()
) -> list[Scenes]:
    """With ``test_apart``, the test scenes are read as a file of their own would be, so that they
    have no say in how the others are read. Otherwise there is one part."""
    records = document.get("scenes") if isinstance(document, dict) else document
    if not isinstance(records, list) or not records:
        raise RulesightError(
            f'{source} holds no scenes. Write {{"scenes": [{{"objects": [...]}}]}}.'
        )
    if isinstance(document, dict) and document.get("rulesight_format", 1) != FORMAT_VERSION:
        raise RulesightError(f"{source} was written by a later rulesight. Upgrade to read it.")

    parts: dict[bool, dict[int, Any]] = {False: {}, True: {}}
    for number, record in enumerate(records):
        apart = test_apart and isinstance(record, dict) and _read_split(record) == TEST
        parts[apart][number] = record
    if not all(parts.values()):
        return [_parse(parts[False] or parts[True], source, folder)]
    others = _parse(parts[False], source, folder)
    try:
        return [others, _parse(parts[True], source, folder)]
    except MixedKindsError as error:
        warnings.warn(f"The test scenes are left out. {error}", RulesightWarning, 2)
        return [others]


def _parse(numbered: dict[int, Any], source: str, folder: Path) -> Scenes:
    numbers, records = [*numbered], [*numbered.values()]

    def scene_place(scene: int) -> str:
        return f"{source}, scene {numbers[scene]}"

    def each(read: Callable[[dict[str, Any]], Any]) -> list[Any]:
        results: list[Any] = []
        try:
            for record in records:
                results.append(read(record))
        except RulesightError as error:
            raise RulesightError(f"{scene_place(len(results))}: {error}") from None
        return results

    seen: set[tuple[str, ...]] = set()
    counts = np.array(each(lambda record: _count_objects(record, seen)))
    starts = np.cumsum(counts) - counts
    filenames = each(_read_filename)
    names = [name or f"{source}#{i}" for i, name in zip(numbers, filenames, strict=True)]
    check_counts(counts, names)

    def place(row: int) -> str:
        scene = int(np.searchsorted(starts, row, side="right")) - 1
        return f"{scene_place(scene)}, object {row - starts[scene]}"

    objects = [one for record in records for one in record["objects"]]
    schema, vectors = _read_objects(objects, source, place)
    relations = _join_relationships(each(_read_relationships), starts, source)
    check_predicate_names(schema.by_name, relations, source)
    taken = {*schema.by_name, *relations, RESERVED, "box"}
    own = read_scene_attributes(records, taken, scene_place)
    schema = Schema.of(schema.attributes, relations, schema.boxes, own)
    labels = each(lambda record: label_text(record.get("label", record.get("class_id"))))
    check_classes(labels, source)
    splits, images = each(_read_split), _image_paths(filenames, folder)
    scenes = Scenes.of(
        vectors, counts, schema, labels=labels, splits=splits, names=names, images=images
    )
    columns = [np.zeros((len(records), 0)), *(own[one] for one in schema.scene_attributes)]
    return replace(scenes, relations=relations, scene_vectors=np.hstack(columns))


def _image_paths(filenames: list[str | None], folder: Path) -> list[Path | None]:
    """Relative to the file, unless they are in ``images`` beside it, as CLEVR-Hans has them."""
    paths = [name.replace("\\", "/") if name else None for name in filenames]
    first = next(filter(None, paths), None)
    if first and not os.path.isfile(folder / first) and os.path.isfile(folder / "images" / first):  # noqa: PTH113
        folder = folder / "images"
    return [folder / path if path else None for path in paths]


def label_text(label: Any) -> str | None:
    """A label as it is stored: ``true``, ``"True"`` and ``1`` are all read by ``truth_of``."""
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    if not isinstance(label, str | int | None):
        raise RulesightError(f"the label {str(label)[:80]} must be true, false or a class name.")
    text = "" if label is None else normalize("NFC", str(label).strip())
    return None if text.lower() in ("", *UNLABELLED) else text


def _count_objects(record: Any, checked_keys: set[tuple[str, ...]]) -> int:
    if not isinstance(record, dict):
        raise RulesightError('a scene must look like {"objects": [...]}.')
    if (keys := tuple(record)) not in checked_keys:
        _check_keys(keys, "the scene")
        check_scene_keys(record)
        checked_keys.add(keys)
    objects = record.get("objects")
    if not isinstance(objects, list) or not set(map(type, objects)) <= {dict}:
        raise RulesightError('it needs "objects": a list such as [{"color": "red"}].')
    return len(objects)


def _check_keys(keys: Collection[Any], subject: str) -> None:
    if len(keys) > MAX_KEYS:
        raise RulesightError(f"{subject} has over {MAX_KEYS} different keys.")
    if not all(isinstance(key, str) for key in keys):
        raise RulesightError(f"{subject} has a key that is not a name in quotes.")


def _read_objects(
    objects: list[dict[str, Any]], source: str, place: Callable[[int], str]
) -> tuple[Schema, np.ndarray]:
    samples = dict(zip(map(tuple, objects), objects, strict=True))
    examples = {key: value for one in samples.values() for key, value in one.items()}
    _check_keys(examples, f"{source}: the set of objects")
    check_object_keys(examples, source)
    check_apart(samples, source)

    def values(key: str) -> Values:
        return Values(
            key, [one.get(key) for one in objects] if key in examples else [], len(objects), place
        )

    columns, room, passed_over = {}, MAX_CELLS // max(1, len(objects)), []
    for key in sorted(examples.keys() - {"box", "objectness"}):
        if (given := values(key)).given and is_structure(given):
            passed_over.append(f"'{key}'")
        elif given.given:
            attribute, columns[attribute] = read_attribute(given, room)
            room -= attribute.width
    if passed_over:
        message = (
            f"{source}: passed over {abridge(passed_over)}. An attribute is a name, probabilities "
            "by name, a truth value, a number, or a list of numbers of one length."
        )
        warnings.warn(message, RulesightWarning, 2)
    boxes = values("box")
    schema = Schema.of(columns, boxes=bool(boxes.given))
    parts = [columns[attribute] for attribute in schema.attributes]
    return schema, np.hstack([read_boxes(boxes), *parts, read_objectness(values("objectness"))])


def _read_relationships(record: dict[str, Any]) -> dict[str, list[list[int]]]:
    relationships = record.get("relationships") or {}
    if not isinstance(relationships, dict):
        raise RulesightError('"relationships" must look like {"touches": [[1], [0]]}.')
    count = len(record["objects"])
    for name, rows in relationships.items():
        subject = f"the relationship '{name}'"
        if not (type(rows) is list and len(rows) in (0, count) and {*map(type, rows)} <= {list}):
            raise RulesightError(f"{subject} needs one list for each object.")
        listed = [*chain.from_iterable(rows)]
        if listed and not (
            {*map(type, listed)} == {int} and 0 <= min(listed) <= max(listed) < count
        ):
            raise RulesightError(f"{subject} must list whole numbers from 0 to {count - 1}.")
        if count > 2 and len(listed) == count**2 and max(listed) <= 1:
            problem = f"{subject} looks like a matrix of 0 and 1."
            raise RulesightError(f"{problem} List the numbers of the related objects instead.")
    return relationships


def _join_relationships(
    per_scene: list[dict[str, list[list[int]]]], starts: np.ndarray, source: str
) -> dict[str, np.ndarray]:
    """Each relationship as pairs of rows of the object vectors."""
    groups = set(map(tuple, per_scene))
    names = {name for group in groups for name in group}
    _check_keys(names, f"{source}: the set of relationships")
    check_apart(groups, source)
    relations = {}
    for name in sorted(names):
        tables = [one.get(name, []) for one in per_scene]
        heights = np.array([*map(len, tables)])
        rows = [*chain.from_iterable(tables)]
        lengths = np.array([*map(len, rows)], dtype=np.int64)
        related = np.fromiter(chain.from_iterable(rows), np.int64)
        related += starts.repeat(heights).repeat(lengths)
        relations[name] = np.column_stack([related, spans(starts, heights).repeat(lengths)])
    return relations


def _read_split(record: dict[str, Any]) -> str | None:
    return None if (split := record.get("split")) is None else split_named(str(split))


def _read_filename(record: dict[str, Any]) -> str | None:
    if not isinstance(name := record.get("image_filename"), str | None):
        raise RulesightError('"image_filename" must be a path in quotes.')
    return name


def check_scenes_destination(path: Path, signature: str = DRAWN) -> None:
    """Only a scenes file that is as the same command wrote it may be replaced."""
    check_own(path, signature)


def write_scenes(scenes: Scenes, path: Path, signature: str = DRAWN) -> None:
    """Writes one scene a line."""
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
    opening = f'{signature}, "rulesight_format": {FORMAT_VERSION}, "seal": "{SEAL}", "scenes": [\n'
    write_own(path, (opening + ",\n".join(lines) + "\n]}\n").encode(), signature)


def _relative(image: Path, folder: Path) -> str:
    absolute = image.parent.resolve() / image.name
    try:
        return Path(os.path.relpath(absolute, folder.resolve())).as_posix()
    except ValueError:  # Windows has no path from one drive to another
        return absolute.as_posix()

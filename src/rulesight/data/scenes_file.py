"""Reads and writes scenes files: CLEVR's scene JSON, with labels."""

import gc
import json
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rulesight.data.attributes import (
    MAX_CELLS,
    MixedKindsError,
    Values,
    is_structure,
    passes_for_another_kind,
    read_attribute,
    read_boxes,
    read_objectness,
)
from rulesight.data.records import SceneRecords
from rulesight.data.scene_keys import read_scene_attributes
from rulesight.data.spelling import (
    check_apart,
    check_object_keys,
    check_predicate_names,
    check_scene_keys,
)
from rulesight.errors import Location, RulesightError, abridge, warn
from rulesight.files import SEAL, read_text, write_own
from rulesight.logic.language import IN
from rulesight.scenes.describing import describe_scene
from rulesight.scenes.labels import (
    TEST,
    Label,
    LabelSet,
    check_classes,
    classes_of,
    read_label,
    split_named,
    truth_of,
)
from rulesight.scenes.scenes import Scenes, check_counts, spans
from rulesight.scenes.schema import Schema

FORMAT_VERSION = 1
MAX_BYTES = 2**30
MAX_KEYS = 200
LABEL_KEYS = ("label", "labels", "class_id")
# What a detector saw must never take the place of the true objects that were drawn.
DRAWN, DETECTED = '{"generator": "rulesight"', '{"generator": "rulesight detect"'


def read_scenes(path: Path) -> Scenes:
    with no_garbage_collection():
        return parse_scenes(read_json(path), str(path), path.parent)


def read_json(path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            values = abridge(str(value)[:40] for other, value in pairs if other == key)
            raise RulesightError(f"{path}: the key '{key}' is given twice ({values}). Keep one.")
        return found

    try:
        return json.loads(read_text(path, MAX_BYTES), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        where = Location(str(path), error.lineno, error.colno)
        raise RulesightError(f"this is not valid JSON: {error.msg}.", where) from None
    except RulesightError:
        raise
    except (RecursionError, ValueError):
        raise RulesightError(f"{path} nests too deeply, or holds too long a number.") from None


@contextmanager
def no_garbage_collection() -> Iterator[None]:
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
    return parse_parts(records_in(document, source, folder), test_apart=False)[0]


def records_in(document: Any, source: str = "<scenes>", folder: Path = Path()) -> SceneRecords:
    records = document.get("scenes") if isinstance(document, dict) else document
    if not isinstance(records, list) or not records:
        raise RulesightError(
            f'{source} holds no scenes. Write {{"scenes": [{{"objects": [...]}}]}}.'
        )
    if isinstance(document, dict) and document.get("rulesight_format", 1) != FORMAT_VERSION:
        raise RulesightError(f"{source} was written by a later rulesight. Upgrade to read it.")
    for number, record in enumerate(records):
        if not isinstance(record, dict):
            problem = 'a scene must look like {"objects": [...]}.'
        elif not isinstance(record.get("image_filename"), str | None):
            problem = '"image_filename" must be a path in quotes.'
        else:
            continue
        raise RulesightError(f"{source}, scene {number}: {problem}")
    filenames = [record.get("image_filename") for record in records]
    return SceneRecords(records, source, _image_paths(filenames, folder))


def parse_parts(given: SceneRecords, test_apart: bool) -> list[Scenes]:
    """With ``test_apart``, the test scenes are read as a file of their own would be, so that they
    have no say in how the others are read. Otherwise there is one part."""
    parts: dict[bool, list[int]] = {False: [], True: []}
    for number, record in enumerate(given.records):
        parts[test_apart and read_split(record) == TEST].append(number)
    if not all(parts.values()):
        return [_parse(given, parts[False] or parts[True])]
    others = _parse(given, parts[False])
    try:
        return [others, _parse(given, parts[True])]
    except MixedKindsError as error:
        warn(f"The test scenes are left out. {error}")
        return [others]


def _parse(given: SceneRecords, numbers: list[int]) -> Scenes:
    source, records = given.source, [given.records[number] for number in numbers]

    def scene_place(scene: int) -> str:
        return given.where(numbers[scene])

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
    names = [*map(given.name, numbers)]
    check_counts(counts, names)

    def place(row: int) -> str:
        scene = int(np.searchsorted(starts, row, side="right")) - 1
        return given.where(numbers[scene], int(row - starts[scene]))

    objects = [one for record in records for one in record["objects"]]
    schema, vectors = _read_objects(objects, source, place)
    relations = _join_relationships(each(_read_relationships), starts, source)
    check_predicate_names(schema.by_name, relations, source)
    taken = {*schema.by_name, *relations, IN, "box"}
    own = read_scene_attributes(records, taken, scene_place)
    schema = Schema.of(schema.attributes, relations, schema.boxes, own)
    labels = each(_read_label)
    check_classes(labels, source)
    splits, images = each(read_split), [given.images[number] for number in numbers]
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


def _read_label(record: dict[str, Any]) -> Label | None:
    return read_label(next((record[key] for key in LABEL_KEYS if key in record), None))


def _count_objects(record: dict[str, Any], checked_keys: set[tuple[str, ...]]) -> int:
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
        listed = [one.get(key) for one in objects] if key in examples else []
        return Values(key, listed, len(objects), place)

    columns, room, passed_over = {}, MAX_CELLS // max(1, len(objects)), []
    for key in sorted(examples.keys() - {"box", "objectness"}):
        if (given := values(key)).given and is_structure(given):
            passed_over.append(f"'{key}'")
        elif given.given:
            attribute, columns[attribute] = read_attribute(given, room)
            room -= attribute.width
    if passed_over:
        warn(
            f"{source}: passed over {abridge(passed_over)}. An attribute is a name, probabilities "
            "by name, a truth value, a number, or a list of numbers of one length."
        )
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


def read_split(record: dict[str, Any]) -> str | None:
    return None if (split := record.get("split")) is None else split_named(str(split))


def write_scenes(scenes: Scenes, path: Path, signature: str = DRAWN) -> None:
    """Writes one scene a line."""
    binary = not classes_of(scenes.labels)
    lines = []
    for i, (label, image) in enumerate(zip(scenes.labels, scenes.images, strict=True)):
        described = describe_scene(scenes, i)
        record = {
            "image_filename": _relative(image, path.parent) if isinstance(image, Path) else None,
            "split": scenes.splits[i],
            "label": _as_written(label, binary),
            **_names_kept(described),
            "objects": [*map(_names_kept, described["objects"])],
        }
        lines.append(json.dumps({key: item for key, item in record.items() if item is not None}))
    opening = f'{signature}, "rulesight_format": {FORMAT_VERSION}, "seal": "{SEAL}", "scenes": [\n'
    write_own(path, (opening + ",\n".join(lines) + "\n]}\n").encode(), signature)


def _names_kept(attributes: dict[str, Any]) -> dict[str, Any]:
    """A name such as ``1.5`` is written with its probability, so that it reads as a name again."""
    return {
        key: {value: 1} if isinstance(value, str) and passes_for_another_kind(value) else value
        for key, value in attributes.items()
    }


def _as_written(label: Label | None, binary: bool) -> Any:
    if isinstance(label, LabelSet):
        return label.to_json()
    return truth_of(label) if binary and label is not None else label


def _relative(image: Path, folder: Path) -> str:
    absolute = image.parent.resolve() / image.name
    try:
        return Path(os.path.relpath(absolute, folder.resolve())).as_posix()
    except ValueError:  # Windows has no path from one drive to another
        return absolute.as_posix()

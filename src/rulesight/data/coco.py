"""Reads COCO annotations, as Roboflow, CVAT, Label Studio and others export them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rulesight.data.coco_masks import corners_around
from rulesight.data.locating import find_pictures
from rulesight.data.records import KIND, Hints, SceneRecords, Size, as_name, box_from_pixels
from rulesight.data.scene_keys import is_bookkeeping
from rulesight.errors import RulesightError, abridge, warn

CROWD, SUPERCATEGORY = "crowd", "supercategory"
_NO_ATTRIBUTES = {
    *("bbox", "bbox_mode", "segmentation", "area", "iscrowd", "ignore", "score", "attributes"),
    *("keypoints", "num_keypoints", "keyframe", "category", "box", "objectness", KIND),
}
_SCENE_KEYS = ("label", "labels", "split")

Entry = dict[str, Any]


def is_coco(document: Any) -> bool:
    keys = document.keys() if isinstance(document, dict) else set()
    return "scenes" not in keys and "images" in keys and bool(keys & {"annotations", "categories"})


def read_coco(document: Entry, path: Path | None, hints: Hints) -> SceneRecords:
    """Every image is a scene, also one with no annotation."""
    source = str(path or "<annotations>")
    images, categories = (_by_id(document, key, source) for key in ("images", "categories"))
    if not images:
        raise RulesightError(f'{source} lists no "images".')
    names = [str(one.get("file_name") or one.get("coco_url") or id_) for id_, one in images.items()]
    pictures = find_pictures(names, path or Path("annotations"))
    annotations: dict[str, list[Entry]] = {id_: [] for id_ in images}
    orphans: list[Entry] = []
    for annotation in _annotations(document, source):
        annotations.get(str(annotation.get("image_id")), orphans).append(annotation)
    if orphans:
        ids = abridge(dict.fromkeys(str(one.get("image_id")) for one in orphans))
        warn(f"{source}: {len(orphans)} annotations are about images that it lacks: {ids}.")
    listed = [*annotations.values()]

    def place(scene: int, number: int | None) -> str:
        own = "" if number is None else f", annotation {listed[scene][number].get('id', number)}"
        return f"{source}, image {names[scene]}{own}"

    by_category = _category_attributes(categories, hints)
    no_crowd = {CROWD: False} if CROWD in hints.schema.by_name else {}
    records: list[Entry] = []
    for scene, image in enumerate(images.values()):
        objects: list[Entry] = []
        try:
            size = _size(image, pictures[scene]) if listed[scene] else (1, 1)
            for annotation in listed[scene]:
                crowd = {CROWD: True} if _is_crowd(annotation) else no_crowd
                objects.append(_object(annotation, by_category, size) | crowd)
        except RulesightError as error:
            raise RulesightError(f"{place(scene, len(objects))}: {error}") from None
        own = {k: one for k, one in _flat(image) if k in _SCENE_KEYS or not is_bookkeeping(k)}
        records.append(own | {"image_filename": names[scene], "objects": objects})
    # Labelling tools store what was typed as text, numbers too.
    keys = frozenset(key for record in records for one in record["objects"] for key in one)
    return SceneRecords(records, source, pictures, [*images], place, keys - {KIND, SUPERCATEGORY})


def _entries(document: Entry, key: str, source: str) -> list[Entry]:
    entries = document.get(key) or []
    if not isinstance(entries, list) or not {*map(type, entries)} <= {dict}:
        raise RulesightError(f'{source}: "{key}" must be a list such as [{{"id": 1, ...}}].')
    return entries


def _by_id(document: Entry, key: str, source: str) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    for entry in _entries(document, key, source):
        if entry.get("id") is None:
            raise RulesightError(f'{source}: each of the "{key}" needs an "id".')
        if found.setdefault(str(entry["id"]), entry) != entry:
            raise RulesightError(f'{source}: two of the "{key}" have the id {entry["id"]}.')
    return found


def _annotations(document: Entry, source: str) -> Iterator[Entry]:
    """A panoptic annotation holds all the objects of its image."""
    for annotation in _entries(document, "annotations", source):
        if "segments_info" in annotation:
            image = {"image_id": annotation.get("image_id")}
            yield from (one | image for one in _entries(annotation, "segments_info", source))
        else:
            yield annotation


def _category_attributes(categories: dict[str, Entry], hints: Hints) -> dict[str, Entry]:
    """Supercategories count only if they group the categories. Many tools fill in a constant."""
    groups = {id_: str(one.get(SUPERCATEGORY) or "none") for id_, one in categories.items()}
    groups = {id_: name for id_, name in groups.items() if name.lower() != "none"}
    if not (1 < len({*groups.values()}) < len(groups) or SUPERCATEGORY in hints.schema.by_name):
        groups = {}
    return {
        id_: {KIND: as_name(str(one.get("name", id_)))}
        | ({SUPERCATEGORY: as_name(groups[id_])} if id_ in groups else {})
        for id_, one in categories.items()
    }


def _is_crowd(annotation: Entry) -> bool:
    return annotation.get("iscrowd") in (1, "1")


def _size(image: Entry, picture: Path | None) -> Size:
    try:
        size = float(image["width"]), float(image["height"])
        if all(0 < side < float("inf") for side in size):
            return size
    except (LookupError, TypeError, ValueError, OverflowError):
        pass
    if picture is None:
        raise RulesightError('its image has no "width" and "height", and no picture. Add either.')
    from rulesight.perception.images import image_size

    return image_size(picture)


def _flat(entry: Entry) -> Iterator[tuple[str, Any]]:
    """Its keys and values, and those of its ``attributes``."""
    inner = entry.get("attributes")
    for key, value in (entry | inner if isinstance(inner, dict) else entry).items():
        yield str(key), value


def _object(annotation: Entry, by_category: dict[str, Entry], size: Size) -> Entry:
    if (category := by_category.get(str(annotation.get("category_id")))) is None:
        found = str(annotation.get("category_id"))[:80]
        raise RulesightError(f'its "category_id" is {found}, which is none of the "categories".')
    described = {
        key: value
        for key, value in _flat(annotation)
        if key not in _NO_ATTRIBUTES and not is_bookkeeping(key)
    }
    if corners := _corners(annotation):
        described["box"] = box_from_pixels(corners, size)
    return described | category | {"objectness": annotation.get("score")}


def _corners(annotation: Entry) -> list[float] | None:
    try:
        x, y, width, height = map(float, annotation.get("bbox") or (0, 0, 0, 0))
    except (TypeError, ValueError, OverflowError):
        raise RulesightError('its "bbox" must be four numbers: x, y, width, height.') from None
    if x or y or width or height:  # a box that was drawn backwards has a negative size
        return [min(x, x + width), min(y, y + height), max(x, x + width), max(y, y + height)]
    try:
        return corners_around(outline) if (outline := annotation.get("segmentation")) else None
    except (LookupError, TypeError, ValueError, OverflowError):
        raise RulesightError('its "segmentation" is neither polygons nor run lengths.') from None

"""Reads a table with a row for each object, and a column that names its image."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rulesight.data.cells import is_missing, numbers_in, read_numbers
from rulesight.data.label_columns import holds_truths, read_label_column, read_label_sets
from rulesight.data.locating import find_pictures
from rulesight.data.records import KIND, Hints, SceneRecords, as_name
from rulesight.data.table_boxes import boxes_of
from rulesight.data.tables import Table, header_key
from rulesight.errors import RulesightError, warn
from rulesight.scenes.labels import TEST, meaning_of

_KIND_HEADERS = (
    *(KIND, "category", "categoryname", "class", "classname", "objectclass", "objectlabel"),
    *("objectname", "labelname", "name", "categoryid", "classid"),
)
_SCENE_LABEL_HEADERS = ("imagelabel", "scenelabel", "imagelabels", "scenelabels")
_LABEL_HEADERS = ("label", "labels", "target", "kp")
_CONFIDENCE_HEADERS = ("objectness", "confidence", "conf", "score")
_ONE_OF_SEVERAL = "label_"
_SUMS = ("total", "totals", "grand_total", "sum", "average", "mean")
_BOOKKEEPING = re.compile(
    r"(.*_)?(id|idx|index|uuid|file|filename|path|url)|(object|obj|row|annotation)(id|_no|_number)?"
    r"|comments?|notes?|remarks?|annotator|segmentation|(image|img)_(width|height)"
)


def read_object_table(table: Table, hints: Hints) -> SceneRecords:
    """Scenes are in the order of their first rows. A row with only an image's name, label and
    split stands for a scene with no objects."""
    if not (image_header := table.image_header()):
        raise table.lacks("that names each object's image", "Call it 'image'.")
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(names := table.image_names(image_header)):
        rows_of[name].append(row)
    if header_key(names[-1]) in _SUMS:
        problem = f"'{names[-1]}' would be read as an image. Remove this row."
        raise RulesightError(f"{table.where(len(names) - 1)}: {problem}")
    found = find_pictures([*rows_of], table.path or Path("table"))
    pictures = dict(zip(rows_of, found, strict=True))
    boxes, box_headers = boxes_of(table, [pictures[name] for name in names])

    splits = _one_for_each_image(table, table.splits(), rows_of, "split")
    deciding = [row for name, rows in rows_of.items() if splits[name] != TEST for row in rows]
    taken = {image_header, table.split_header(), *box_headers}
    label_header = _label_header(table, taken, names, deciding, hints)
    labels = {}
    if label_header:
        column = read_label_column(table, label_header, hints)
        labels = _one_for_each_image(table, column, rows_of, "label")
    elif several := {
        one: one.removeprefix(_ONE_OF_SEVERAL)
        for one in table.columns
        if _is_one_of_several(table, one)
    }:
        labels = _one_for_each_image(table, read_label_sets(table, several), rows_of, "label")
        taken |= {*several}
    keys = _attribute_keys(table, taken | {label_header}, bool(box_headers), hints)
    if not keys and not box_headers:
        remedy = "If it only has labels, give the images as the data, and this as --labels."
        raise table.lacks("about objects", remedy)

    objects: list[dict[str, Any]] = [{} for _ in names]
    for row in np.flatnonzero(~np.isnan(boxes[:, 0])).tolist():
        objects[row]["box"] = boxes[row].tolist()
    for header, key in keys.items():
        for one, value in zip(objects, _values(table, header, key), strict=True):
            if value is not None:
                one[key] = value
    filled = _object_rows(objects, rows_of.values())
    records = [
        {"image_filename": name, "label": labels.get(name), "split": splits[name]}
        | {"objects": [objects[row] for row in rows]}
        for name, rows in zip(rows_of, filled, strict=True)
    ]
    first_rows = [rows[0] for rows in rows_of.values()]

    def place(scene: int, number: int | None) -> str:
        return table.where(first_rows[scene] if number is None else filled[scene][number])

    return SceneRecords(records, table.source, found, (), place, frozenset(keys.values()) - {KIND})


def _is_one_of_several(table: Table, header: str) -> bool:
    return (
        header.startswith(_ONE_OF_SEVERAL) and holds_truths(table, header) and header != "label_id"
    )


def _object_rows(objects: list[dict[str, Any]], scenes: Iterable[list[int]]) -> list[list[int]]:
    """Where objects have a box or a kind, an image's only row that has neither is no object."""
    defining = {key for key in ("box", KIND) if any(key in one for one in objects)}
    return [
        [row for row in rows if objects[row]]
        if len(rows) > 1 or not defining or defining & objects[rows[0]].keys()
        else []
        for rows in scenes
    ]


def _one_for_each_image(
    table: Table, values: Sequence[Any], rows_of: Mapping[str, list[int]], what: str
) -> dict[str, Any]:
    """It is enough to give it in one of an image's rows."""
    result = {}
    for name, rows in rows_of.items():
        given = [row for row in rows if values[row] is not None]
        result[name] = values[given[0]] if given else None
        others = (row for row in given if meaning_of(values[row]) != meaning_of(values[given[0]]))
        for row in others:
            remedy = " If the column says what each object is, call it 'kind'." * (what == "label")
            raise RulesightError(
                f"{table.where(row)}: {name} has the {what} '{values[row]}' here, and "
                f"'{result[name]}' in an earlier row. An image has one {what}.{remedy}"
            )
    return result


def _label_header(
    table: Table, taken: set[str | None], names: list[str], deciding: list[int], hints: Hints
) -> str | None:
    """That of the images' labels. Many tools call an object's category its label, too."""

    def varies_in_an_image(header: str) -> bool:
        texts = table.columns[header]
        pairs = {(names[row], texts[row]) for row in deciding if not is_missing(texts[row])}
        return len(pairs) > len({name for name, _ in pairs})

    chosen = header_key(hints.target or "")
    if chosen in table.columns.keys() - taken:
        about_objects = hints.target in hints.schema.by_name or varies_in_an_image(chosen)
        if not about_objects or chosen in _LABEL_HEADERS:
            return None if about_objects else chosen
    if header := table.find(*_SCENE_LABEL_HEADERS):
        return header
    header = table.find(*_LABEL_HEADERS)
    if header != "label" or table.find(*_KIND_HEADERS):
        return header
    truths = holds_truths(table, header)
    if KIND in hints.schema.by_name:
        return None
    if varies_in_an_image(header):
        return header if truths and not hints.labels_elsewhere else None
    if hints.labels_elsewhere and not truths:  # as a kind, it might give the label away
        warn(
            f"{table.source}: 'label' is the same for all objects of an image, so it is taken for "
            "the image's label, which the other labels replace. If it says what each object is, "
            "call it 'kind'."
        )
    return header


def _attribute_keys(
    table: Table, taken: set[str | None], has_boxes: bool, hints: Hints
) -> dict[str, str]:
    """Each remaining header, with its key in a scenes file."""
    keys = {one: one for one in table.columns if not _BOOKKEEPING.fullmatch(one)}
    if kind := next((one for one in map(table.find, (*_KIND_HEADERS, "label")) if one), None):
        keys = {one: one for one in keys if one != "name" or kind == "name"} | {kind: KIND}
    if (confidence := table.find(*_CONFIDENCE_HEADERS)) and has_boxes:
        chances = numbers_in(table.columns[confidence], table.place_in(confidence)).values()
        if chances and all(0 <= one <= 1 for one in chances):
            keys[confidence] = "objectness"
    for name in (*hints.schema.by_name, hints.target or ""):
        if (header := header_key(name)) in table.columns:
            keys[header] = name
    return {header: key for header, key in keys.items() if header not in taken}


def _values(table: Table, header: str, key: str) -> list[Any]:
    """None where one is missing. What most texts mean waits until the splits are settled."""
    texts = table.columns[header]
    if key == "objectness":
        numbers = read_numbers(texts, table.place_in(header))
        return [None if np.isnan(number) else number for number in numbers]
    read = as_name if key == KIND else str
    values = {text: read(text) for text in {*texts} if not is_missing(text)}
    return [*map(values.get, texts)]

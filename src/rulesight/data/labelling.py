"""Puts labels that were given apart from the data onto it: by position, or from a table's rows."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rulesight.data.detecting import LabelledImage
from rulesight.data.inputs import Input
from rulesight.data.label_columns import read_labels
from rulesight.data.label_table import LabelRow, NamedExample, match_rows
from rulesight.data.records import Hints, SceneRecords
from rulesight.data.scenes_file import read_split
from rulesight.data.tables import is_frame, table_of_frame
from rulesight.errors import RulesightError
from rulesight.scenes.labels import read_label
from rulesight.scenes.scenes import Scenes, column


def plain_values(labels: Any, hints: Hints) -> list[Any]:
    """One for each example, from a list, an array, a tensor or a data frame.

    A matrix of 0 and 1 has a column for each of several labels, as in scikit-learn.
    """
    if is_frame(labels):
        return read_labels(table_of_frame(labels), (), hints)
    if not hasattr(labels, "__iter__"):
        raise RulesightError("Give the labels as a list, a table, or the path of a CSV file.")
    listed = labels.tolist() if hasattr(labels, "tolist") else labels
    values = [one.tolist() if hasattr(one, "tolist") else one for one in listed]
    if {*map(type, values)} != {list} or len({*map(len, values)}) > 1:
        return values
    if getattr(labels, "ndim", None) == 2 and len(values[0]) == 1 and not hints.label_names:
        return [row[0] for row in values]
    if len(values[0]) < 2 or any(one not in (0, 1) for row in values for one in row):
        return values
    width = len(values[0])
    names = hints.label_names or [f"label_{i:0{len(str(width - 1))}}" for i in range(width)]
    if len(names) != width:
        raise RulesightError(f"The labels have {width} columns, and the model {len(names)}.")
    return [dict(zip(names, row, strict=True)) for row in values]


def with_labels(parts: list[Scenes], labels: Any, hints: Hints) -> list[Scenes]:
    if labels is None:
        return parts
    values, count = plain_values(labels, hints), sum(map(len, parts))
    if len(values) != count:
        raise RulesightError(f"There are {len(values)} labels for {count} examples.")
    texts = map(read_label, values)
    return [replace(one, labels=column([*itertools.islice(texts, len(one))])) for one in parts]


def with_rows(inputs: Sequence[Input], rows: Sequence[LabelRow]) -> list[Input]:
    """The table's labels take the place of the data's own. So do its splits, where it has any."""
    examples = [[*_examples_in(one)] for one in inputs]
    matched = iter(match_rows(rows, [*itertools.chain.from_iterable(examples)]))
    result: list[Input] = []
    for one, own in zip(inputs, examples, strict=True):
        found = [*itertools.islice(matched, len(own))]
        labels = [row and row.label for row in found]
        splits = [(row and row.split) or old.split for row, old in zip(found, own, strict=True)]
        if isinstance(one, LabelledImage):
            result.append(LabelledImage(one.pixels, labels[0], splits[0]))
        elif isinstance(one, SceneRecords):
            changes = zip(one.records, labels, splits, strict=True)
            records = [old | {"label": label, "split": split} for old, label, split in changes]
            result.append(replace(one, records=records))
        else:
            result.append(replace(one, labels=column(labels), splits=column(splits)))
    return result


def _examples_in(given: Input) -> Iterator[NamedExample]:
    def path_of(image: Any) -> Path | None:
        return image if isinstance(image, Path) else None

    if isinstance(given, LabelledImage):
        path = path_of(given.pixels)
        yield NamedExample(str(path or "an image array"), path, given.split)
    elif isinstance(given, SceneRecords):
        for i, (record, image) in enumerate(zip(given.records, given.images, strict=True)):
            own_id = given.ids[i] if given.ids else None
            yield NamedExample(given.name(i), path_of(image), read_split(record), own_id)
    else:
        yield from map(NamedExample, given.names, map(path_of, given.images), given.splits)


def how_to_label(scenes: Scenes) -> str:
    """The remedy for missing labels. It names a table of them that lies with the images."""
    image = next((one for one in scenes.images if isinstance(one, Path)), None)
    folders = (image.parent, image.parent.parent) if image else ()
    for table in (one for folder in folders for one in sorted(folder.glob("*.[ct]sv"))):
        if "label" in table.name.lower():
            return f"If the labels are in {table}, add: --labels {table}"
    return (
        'Put images in folders true and false, give each scene a "label" (in a table of objects, '
        "a column), or list the labels in a table of their own: --labels labels.csv"
    )

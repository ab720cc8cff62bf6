"""Gives examples the labels and splits that a table lists beside their names."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize
from urllib.parse import unquote

from rulesight.data.cells import without_zero_decimals
from rulesight.data.label_columns import read_labels
from rulesight.data.locating import TABLE_SUFFIXES, splits_of
from rulesight.data.records import Hints
from rulesight.data.tables import Table, is_frame, read_table, table_of_frame
from rulesight.errors import RulesightError, abridge, warn
from rulesight.files import IMAGE_SUFFIXES
from rulesight.scenes.labels import TEST, Label, meaning_of, read_label

# Roboflow writes a.png as a_png.rf.HASH.jpg, and Label Studio as HASH-a.png.
_ROBOFLOW = re.compile(r"(.+?)(_(?:png|jpe?g|bmp|webp|tiff?))?\.rf\.\w+")
_LABEL_STUDIO = re.compile(r"^[0-9a-f]{8}-")

PathParts = tuple[str, ...]


class LabelRow(NamedTuple):
    name: str
    label: Label | None
    split: str | None
    where: str
    folder: Path | None = None
    """That of the table, from which the name may count."""
    is_id: bool = False


class NamedExample(NamedTuple):
    """An example that a row may be about."""

    name: str
    picture: Path | None
    split: str | None
    id: str | None = None


def goes_by_name(labels: Any) -> bool:
    """True for CSV files, a mapping, or a data frame that names images; not for labels in order."""
    if is_frame(labels):
        return table_of_frame(labels).image_header(vague=True) is not None
    if isinstance(labels, list | tuple):
        return bool(labels) and all(map(_is_table, labels))
    return isinstance(labels, str | os.PathLike | Mapping)


def label_rows(labels: Any, hints: Hints) -> list[LabelRow] | None:
    """None for labels that go by position."""
    if not goes_by_name(labels):
        return None
    if isinstance(labels, Mapping):
        return [
            LabelRow(str(name), read_label(label), None, f"the label of {name}")
            for name, label in labels.items()
        ]
    if is_frame(labels):
        return _rows_of(table_of_frame(labels), hints, None)
    paths = labels if isinstance(labels, list | tuple) else [labels]
    return [
        row
        for path, split in zip(paths, splits_of(paths), strict=True)
        for row in _rows_of(read_table(Path(path)), hints, split)
    ]


def _is_table(label: Any) -> bool:
    return isinstance(label, os.PathLike) or str(label).lower().endswith(TABLE_SUFFIXES)


def _rows_of(table: Table, hints: Hints, split: str | None) -> list[LabelRow]:
    if not (header := table.image_header(vague=True)):
        raise table.lacks("of file names", "Call it 'file'.")
    labels = read_labels(table, (header, table.split_header()), hints)
    columns = zip(table.image_names(header), labels, table.splits(), strict=True)
    folder = table.path and table.path.parent
    return [
        LabelRow(name, label, own or split, table.where(row), folder, header.endswith("id"))
        for row, (name, label, own) in enumerate(columns)
    ]


def match_rows(rows: Sequence[LabelRow], examples: Sequence[NamedExample]) -> list[LabelRow | None]:
    """Each example's row. Examples with no label, and labels with no example, are named.

    Names match exactly if they can, else without case, suffix and what exporting tools add.
    """
    matched: dict[int, LabelRow] = {}
    left = [*rows]
    by_id = {one.id: i for i, one in enumerate(examples) if one.id}
    ids = [without_zero_decimals(row.name) for row in rows]
    # The image with the id 1 may well be called 0.png, so ids go first where they are meant.
    are_ids = all(row.is_id for row in rows) and {*ids} <= by_id.keys()
    if not (are_ids and len(by_id) == len(examples)):
        for spelling in (str, _loosely):
            left = _match_names(left, examples, matched, spelling) if left else left
    if not matched and len(by_id) == len(examples):
        left = [row for row, id_ in zip(rows, ids, strict=True) if id_ not in by_id]
        for row, id_ in zip(rows, ids, strict=True):
            if id_ in by_id:
                _assign(matched, by_id[id_], row, examples)
    if not matched:
        raise RulesightError(
            f"No label is about an image of the data. The labels name "
            f"{abridge((row.name for row in rows), 2)}, and the data has "
            f"{abridge((one.name for one in examples), 2)}."
        )
    result = [matched.get(i) for i in range(len(examples))]
    pairs = [*zip(examples, result, strict=True)]
    _warn("{} no label", "image", [one.name for one, row in pairs if not (row and row.label)])
    _warn("{} no image in the data", "label", [f"{row.name} ({row.where})" for row in left])
    moved = [
        one.name
        for one, row in pairs
        if one.split == TEST and row and row.split not in (TEST, None)
    ]
    _warn("{} another split in the labels, which counts", "test image", moved)
    return result


def _warn(problem: str, noun: str, names: Sequence[str]) -> None:
    if names:
        subject = f"1 {noun} has" if len(names) == 1 else f"{len(names)} {noun}s have"
        warn(f"{problem.format(subject)}: {abridge(names, 10)}.")


def _match_names(
    rows: Sequence[LabelRow],
    examples: Sequence[NamedExample],
    matched: dict[int, LabelRow],
    spelling: Callable[[str], str],
) -> list[LabelRow]:
    """Adds to ``matched``, and returns the rows that are left.

    A row's folders count as far as the data has such folders. The rest may be another machine's.
    """
    by_ending: dict[PathParts, list[int]] = defaultdict(list)
    folders: set[PathParts] = {()}
    for i, example in enumerate(examples):
        paths = {example.name, os.path.abspath(example.picture or example.name)}  # noqa: PTH100
        spelt = [_parts(path, spelling) for path in (paths if example.picture else [example.name])]
        for ending in {parts[start:] for parts in spelt for start in range(len(parts))}:
            folders.add(ending[:-1])
            by_ending[ending] += [] if i in matched else [i]

    def ending_of(row: LabelRow) -> PathParts:
        parts = _parts(row.name, spelling)
        return next(parts[start:] for start in range(len(parts)) if parts[start:-1] in folders)

    left = []
    for row, ending in zip(rows, map(ending_of, rows), strict=True):
        if not by_ending.get(ending):
            left.append(row)
        for i in _meant_by(row, by_ending.get(ending, []), examples):
            _assign(matched, i, row, examples)
    return left


def _meant_by(row: LabelRow, found: list[int], examples: Sequence[NamedExample]) -> list[int]:
    """Of the examples with the row's name, the one that it means, or the copies of that one."""
    if len(found) < 2:
        return found
    place = row.folder and (row.folder / row.name.replace("\\", "/")).absolute()
    at_place = [i for i in found if (own := examples[i].picture) and own.absolute() == place]
    in_split = [i for i in found if row.split and examples[i].split == row.split]
    found = at_place or in_split or found
    same = len({(examples[i].name, examples[i].picture, examples[i].split) for i in found}) == 1
    if not (same or all(".rf." in examples[i].name for i in found)):
        meanings = abridge((examples[i].picture or examples[i].name for i in found), 3)
        raise RulesightError(
            f"{row.where}: '{row.name}' could be any of {meanings}. Write its folder and suffix "
            "too, or give its split."
        )
    return found


def _assign(
    matched: dict[int, LabelRow], example: int, row: LabelRow, examples: Sequence[NamedExample]
) -> None:
    earlier = matched.setdefault(example, row)
    labels = {one.label and meaning_of(one.label) for one in (earlier, row)}
    if len(labels) > 1 or earlier.split != row.split:
        remedy = "Keep one row, with several labels written as 'a;b'."
        raise RulesightError(
            f"{row.where}: {examples[example].name} already has another "
            f"{'label' if len(labels) > 1 else 'split'}, from {earlier.where}. {remedy}"
        )


def _parts(path: str, spelling: Callable[[str], str]) -> PathParts:
    parts = re.split(r"[/\\]+", normalize("NFC", path))
    *folders, name = [part for part in parts if part not in ("", ".", "..")] or [""]
    return *(folders if spelling is str else map(str.casefold, folders)), spelling(name)


def _loosely(name: str) -> str:
    name = unquote(name).casefold()
    if name.endswith(IMAGE_SUFFIXES):
        name = name.rpartition(".")[0]
    if exported := _ROBOFLOW.fullmatch(name):
        name = exported[1]
    name = without_zero_decimals(_LABEL_STUDIO.sub("", name))
    return (name.lstrip("0") or "0") if name.isdecimal() else name  # spreadsheets drop zeros

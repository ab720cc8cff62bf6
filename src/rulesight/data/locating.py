"""What the names and places of annotation files tell: their splits, and where the pictures are."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from rulesight.errors import abridge, warn
from rulesight.scenes.labels import SPLIT_NAMES

BINARY_TABLE_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".feather")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *BINARY_TABLE_SUFFIXES)
_PICTURE_FOLDERS = ("images", "data", "JPEGImages", "img", "imgs", "pictures", "photos")
_ADDED_SUFFIXES = ("", ".png", ".jpg", ".jpeg")
_TRIED_NAMES, _TRIED_FOLDERS = 10, 50


def splits_of(inputs: Sequence[Any]) -> list[str | None]:
    """Among several inputs, one that is called "test" must not be trained on."""
    paths = [Path(one) if isinstance(one, str | os.PathLike) else None for one in inputs]
    if len(paths) < 2:
        return [None] * len(paths)
    mentioned = [_split_mentioned(path) if path else None for path in paths]
    if len({*mentioned}) == 1:  # a word that they all share tells nothing
        mentioned = [None] * len(paths)
    return [
        (_split_named(path) if path else None) or other
        for path, other in zip(paths, mentioned, strict=True)
    ]


def _is_annotation_file(path: Path) -> bool:
    return path.suffix.lower() in (".json", *TABLE_SUFFIXES)


def _split_named(path: Path) -> str | None:
    """That of a folder such as ``test``, or of a file such as ``CLEVR_HANS_scenes_test.json``."""
    name = re.split("[_-]", path.stem)[-1] if _is_annotation_file(path) else path.name
    return SPLIT_NAMES.get(name.lower())


def _split_mentioned(path: Path) -> str | None:
    """That of ``instances_val2017.json``, ``test_labels.csv`` or ``valid/_annotations.json``."""
    if not _is_annotation_file(path):
        return None
    for words in (re.findall("[a-z]+", path.stem.lower()), [path.parent.name.lower()]):
        if len(named := {SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES}) == 1:
            return named.pop()
    return None


def find_pictures(names: Sequence[str], annotations: Path) -> list[Path | None]:
    """The pictures that a file names, in the nearby folder that has most of them.

    A name may have folders that only the exporting machine had, or lack its suffix.
    """
    written = [PurePosixPath(name.replace("\\", "/")) for name in names]
    sample = written[:: len(written) // _TRIED_NAMES + 1]

    def held_by(folder: Path) -> int:
        return sum(_picture_in(folder, name) is not None for name in sample)

    folder = max(filter(os.path.isdir, _usual_folders(annotations)), key=held_by, default=Path())
    if not held_by(folder):
        holding = [one for one in _other_folders(annotations) if held_by(one)]
        if len(holding) != 1:
            return [None] * len(names)
        (folder,) = holding
    pictures = [_picture_in(folder, name) for name in written]
    if missing := [name for name, found in zip(names, pictures, strict=True) if not found]:
        warn(f"{annotations}: {folder} has no picture for {abridge(missing, 3)}.")
    return pictures


def _picture_in(folder: Path, name: PurePosixPath) -> Path | None:
    # A folder that names a split is never dropped, since each split may have its own 0.png.
    shortest = next((i for i, part in enumerate(name.parts) if part.lower() in SPLIT_NAMES), None)
    for start in range(len(name.parts) if shortest is None else shortest + 1):
        for suffix in _ADDED_SUFFIXES:
            path = os.path.join(folder, *name.parts[start:]) + suffix  # noqa: PTH118
            if os.path.isfile(path):  # noqa: PTH113 (Path's own raises for too long a name)
                return Path(path)
    return None


def _usual_folders(annotations: Path) -> Iterator[Path]:
    """The likeliest first: ``instances_val2017.json`` is about ``val2017``."""
    own, above = annotations.parent, annotations.absolute().parent.parent
    words = annotations.stem.split("_")
    subsets = [words[-1], *(word for word in words if word.lower() in SPLIT_NAMES), ""]
    for subset in subsets:
        for root in (own, above):
            yield from (root / inner / subset for inner in ("", *_PICTURE_FOLDERS))
            yield root / subset / "images"
    yield above / "images" / own.name


def _other_folders(annotations: Path) -> list[Path]:
    """Those beside the file, and those beside a folder that is only for annotations."""
    own = annotations.absolute().parent
    roots = [own, own.parent] if own.name.lower().startswith(("ann", "label")) else [own]
    folders = (one for root in roots for one in root.iterdir() if os.path.isdir(one))  # noqa: PTH112
    return sorted(folders)[:_TRIED_FOLDERS]

"""Finds the images in a folder, with the label and split that their place gives them."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rulesight.errors import RulesightError, abridge, warn
from rulesight.files import IMAGE_SUFFIXES
from rulesight.scenes.labels import SPLIT_NAMES, UNLABELLED, check_classes, truth_of

_OTHER_IMAGES = (".gif", ".heic", ".heif", ".svg", ".jfif", ".ppm", ".psd", ".pdf")


class ImageFile(NamedTuple):
    path: Path
    label: str | None = None
    split: str | None = None


def list_images(folder: Path) -> list[ImageFile]:
    """Every image below ``folder``, in a fixed order."""
    parts = _subfolders(folder)
    if len(parts) == 1 and _is_wrapper(parts[0]) and not any(_images(folder, deep=False)):
        return list_images(parts[0])
    splits = {part: SPLIT_NAMES.get(_name(part).lower()) for part in parts}
    if any(splits.values()):
        examples = [ImageFile(path) for path in _images(folder, deep=False)]
        for part, split in splits.items():
            if split:
                if not (listed := _list_classes(part, split)):
                    warn(f"The split folder {part} holds no images.")
                examples += listed
            elif (found := list(_images(part))) and _name(part).lower() not in UNLABELLED:
                raise RulesightError(
                    f"{part} holds images, but stands beside split folders. "
                    "Rename it to train, val, test or unlabelled, or move it."
                )
            else:
                examples += map(ImageFile, found)
    else:
        examples = _list_classes(folder, None)
    if not examples:
        raise RulesightError(
            f"{folder} holds no images ({', '.join(IMAGE_SUFFIXES)}). "
            "Put them in train/true, train/false and so on."
        )
    unlabelled = (one.path for one in examples if one.label is None)
    loose = [one for one in unlabelled if not {*map(str.lower, one.parts)} & {*UNLABELLED}]
    if loose and any(example.label for example in examples):
        warn(f"In no class folder, so without a label: {abridge(loose, 3)}.")
    check_classes((example.label for example in examples), folder)
    return examples


def list_unlabelled(folder: Path) -> list[ImageFile]:
    """For labels that come from elsewhere: a folder's name is then a split, or says nothing."""
    examples = []
    for path in _images(folder):
        names = (name.strip().lower() for name in path.relative_to(folder).parts[:-1])
        split = next((SPLIT_NAMES[name] for name in names if name in SPLIT_NAMES), None)
        examples.append(ImageFile(path, split=split))
    if not examples:
        raise RulesightError(f"{folder} holds no images ({', '.join(IMAGE_SUFFIXES)}).")
    return examples


def _list_classes(folder: Path, split: str | None) -> list[ImageFile]:
    examples = [ImageFile(path, None, split) for path in _images(folder, deep=False)]
    for part in _subfolders(folder):
        label = None if _name(part).lower() in UNLABELLED else _name(part)
        found = [
            ImageFile(path, label, split or _split_below(part, path)) for path in _images(part)
        ]
        if label and not found:
            warn(f"The class folder {part} holds no images.")
        examples += found
    return examples


def _is_wrapper(folder: Path) -> bool:
    """Unzipping often leaves a data set inside one more folder."""
    own, inner = _name(folder).lower(), [_name(part).lower() for part in _subfolders(folder)]
    if own in (*SPLIT_NAMES, *UNLABELLED) or truth_of(own) is not None:
        return False
    return any(name in SPLIT_NAMES or truth_of(name) is not None for name in inner)


def _name(folder: Path) -> str:
    return unicodedata.normalize("NFC", folder.name.strip())


def _split_below(class_folder: Path, image: Path) -> str | None:
    """The split of an image in a layout such as ``true/test/0.png``."""
    return SPLIT_NAMES.get(image.parts[len(class_folder.parts)].strip().lower())


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as found:
        visible = [entry for entry in found if not entry.name.startswith((".", "__MACOSX"))]
    return sorted(visible, key=lambda entry: entry.name)


def _subfolders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _entries(folder) if entry.is_dir()]


def _images(
    folder: Path, deep: bool = True, above: frozenset[Path] = frozenset()
) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back to a folder that is being read
        return
    above = above | {real, *(() if above else real.parents)}
    unsupported = []
    for entry in _entries(folder):
        if entry.is_dir():
            yield from _images(folder / entry.name, deep, above) if deep else ()
        elif entry.name.lower().endswith(IMAGE_SUFFIXES):
            yield folder / entry.name
        elif entry.name.lower().endswith(_OTHER_IMAGES):
            unsupported.append(entry.name)
        elif entry.is_symlink() and not entry.is_file():
            warn(f"The link {entry.path} leads nowhere.")
    if unsupported:
        warn(f"Not read from {folder}: {abridge(unsupported)}. Convert them to PNG or JPEG.")

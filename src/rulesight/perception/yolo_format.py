"""Reads a data set in ultralytics' format, without running or rewriting any of it."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs

from rulesight.errors import Location, RulesightError, warn
from rulesight.files import IMAGE_SUFFIXES, read_text, read_yaml

MAX_CLASSES = 100_000
_MAX_LIST_BYTES = 64 * 2**20
_UNREADABLE_SUFFIXES = (".dng", ".heic", ".heif")  # Ultralytics takes them for images too.
_OVERHANG = 0.01  # Of the image; labelling tools round.


class LabelRows(NamedTuple):
    """The objects of one image."""

    classes: np.ndarray
    """(objects,): indexes into the data set's names."""
    boxes: np.ndarray
    """(objects, 4): x1, y1, x2, y2 as fractions of the image's width and height."""


class YoloDataSet:
    """A ``data.yaml``. Its ``content`` has numbers and truth values as the text that was typed."""

    def __init__(self, data_yaml: Path) -> None:
        self.source = data_yaml
        self.content = read_yaml(data_yaml, as_written=True)
        self.names = _class_names(self.content, data_yaml)
        self._keypoint_numbers = _keypoint_numbers(self.content.get("kpt_shape"), data_yaml)

    def images(self, split: str) -> list[Path]:
        """The images of ``train``, ``val`` or ``test``, each once; none if it is not named."""
        entries = self.content.get(split)
        if split == "val":
            entries = entries or self.content.get("validation")
        if not entries:
            return []
        images: list[Path] = []
        for entry in entries if isinstance(entries, list) else [entries]:
            place = self._locate(str(entry))
            images += sorted(_images_under(place)) if place.is_dir() else self._listed(place)
        for image in images:
            if image.suffix.lower() in _UNREADABLE_SUFFIXES:
                raise RulesightError(f"{image}: this format cannot be read. Convert it to JPEG.")
        return list(dict.fromkeys(images))

    def label_rows(self, image: Path) -> LabelRows:
        """An image with no label file has no objects. A repeated row counts once."""
        path = label_path(image)
        lines = read_text(path).splitlines() if path.exists() else []
        rows = dict.fromkeys(
            self._row(line, Location(str(path), number))
            for number, line in enumerate(lines, 1)
            if line.strip()
        )
        table = np.array(list(rows)).reshape(-1, 5)
        return LabelRows(table[:, 0].astype(int), table[:, 1:])

    def _row(self, line: str, where: Location) -> tuple[float, ...]:
        """The class and corners of a box, of a box with keypoints, or around a polygon."""
        expected = "expected five numbers, class x y width height, or a class and a polygon."
        try:
            label, *numbers = map(float, line.split())
        except ValueError:
            raise RulesightError(expected, where) from None
        if len(numbers) in (4, 4 + self._keypoint_numbers):
            x, y, width, height = numbers = numbers[:4]
            corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        elif len(numbers) >= 6 and len(numbers) % 2 == 0:
            xs, ys = numbers[::2], numbers[1::2]
            corners = min(xs), min(ys), max(xs), max(ys)
        else:
            raise RulesightError(expected, where)
        if not (label.is_integer() and 0 <= label < len(self.names)):
            raise RulesightError(f"the class must be from 0 to {len(self.names) - 1}.", where)
        if corners[2] < corners[0] or corners[3] < corners[1]:
            raise RulesightError("a box's width and height cannot be negative.", where)
        if not all(-_OVERHANG <= number <= 1 + _OVERHANG for number in numbers):
            raise RulesightError("a box must be in fractions of the image, not in pixels.", where)
        return label, *corners

    def _roots(self) -> list[Path]:
        """Where ``path`` may lead: from this file, or from where ultralytics counts it."""
        path = Path(str(self.content.get("path") or "")).expanduser()
        starts = [self.source.parent]
        if self.content.get("path"):
            starts += [Path.cwd(), *_ultralytics_datasets_folder()]
        return [start.resolve() / path for start in starts]

    def _locate(self, entry: str) -> Path:
        # Roboflow writes ../train/images for the folder train/images beside the file.
        for spelling in (entry, entry.removeprefix("../")):
            places = [Path(os.path.normpath(root / spelling)) for root in self._roots()]
            if found := [place for place in places if place.exists()]:
                for other in found:
                    if not other.samefile(found[0]):
                        message = (
                            f"{self.source}: '{entry}' is read as {found[0]}, but could mean "
                            f"{other}. Make 'path' absolute."
                        )
                        warn(message)
                return found[0]
        raise RulesightError(
            f"{self.source}: {places[0]} does not exist. Paths count from this file's folder or "
            "the working folder, and nothing is downloaded."
        )

    def _listed(self, listing: Path) -> Iterator[Path]:
        """The images that a text file names, one a line."""
        if _is_image(listing):
            yield listing
            return
        starts = [listing.parent, Path.cwd(), *self._roots()]
        for number, line in enumerate(read_text(listing, _MAX_LIST_BYTES).splitlines(), 1):
            written = Path(line.strip().replace("\\", "/"))
            if _is_image(written):
                places = (Path(os.path.normpath(start / written)) for start in starts)
                image = next(filter(Path.is_file, places), None)
                if image is None:
                    where = Location(str(listing), number)
                    raise RulesightError(f"there is no image {written}.", where)
                yield image


def label_path(image: Path) -> Path:
    """In ``labels`` in place of the innermost ``images`` folder, or else beside the image.

    Where the image's folder is a link, the labels may be at either end of it.
    """
    places = [_under_labels(image), _under_labels(image.parent.resolve() / image.name), image]
    files = [place.with_suffix(".txt") for place in places]
    return next(filter(Path.exists, files), files[0])


def _under_labels(image: Path) -> Path:
    for folder in image.parents:
        if folder.name == "images":
            return folder.with_name("labels") / image.relative_to(folder)
    return image


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES + _UNREADABLE_SUFFIXES


def _images_under(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Follows links, though not in circles, and passes over hidden files and folders."""
    if (real := folder.resolve()) in ancestors:
        return
    for entry in folder.iterdir():
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _images_under(entry, (*ancestors, real))
        elif _is_image(entry):
            yield entry


def _class_names(content: dict[str, Any], source: Path) -> list[str]:
    names, count = content.get("names"), content.get("nc")
    if count is not None:
        count = _count(count, "nc", source)
        if names is None:
            names = [f"class_{number}" for number in range(count)]
    if isinstance(names, dict) and names.keys() == set(map(str, range(len(names)))):
        names = [names[str(number)] for number in range(len(names))]
    if not isinstance(names, list) or not names:
        raise RulesightError(f"{source}: 'names' must list the classes, numbered from 0.")
    if count not in (None, len(names)):
        raise RulesightError(f"{source}: 'nc' is {count}, but there are {len(names)} names.")
    return ["null" if name is None else str(name) for name in names]


def _keypoint_numbers(shape: object, source: Path) -> int:
    """How many numbers follow the box in a row of a pose data set."""
    if not isinstance(shape, list):
        return 0
    return int(np.prod([_count(length, "kpt_shape", source) for length in shape]))


def _count(written: object, key: str, source: Path) -> int:
    digits = str(written).removesuffix(".0")
    if not digits.isdecimal() or not 0 < float(digits) <= MAX_CLASSES:
        raise RulesightError(f"{source}: '{key}' must be a whole number from 1 to {MAX_CLASSES}.")
    return int(digits)


def _ultralytics_datasets_folder() -> list[Path]:
    """The folder in the user's own ultralytics settings, if there are any."""
    home = os.environ.get("YOLO_CONFIG_DIR") or platformdirs.user_config_dir(roaming=True)
    try:
        settings = json.loads(Path(home, "Ultralytics", "settings.json").read_bytes())
        return [Path(settings["datasets_dir"])]
    except (OSError, ValueError, KeyError, TypeError):
        return []

"""What every format of annotations is turned into: the records of a scenes file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rulesight.scenes.schema import Kind, Schema

KIND = "kind"

Size = tuple[float, float]
"""A picture's width and height."""


@dataclass
class SceneRecords:
    """The scenes of one input, not yet checked. ``images`` has the picture of each, or None.

    ``ids`` are other names that a table of labels may use for the scenes. ``place`` says where a
    scene, or an object of it, stands in a source that is not a scenes file.
    """

    records: list[Any]
    source: str
    images: Sequence[Any]
    ids: Sequence[str] = ()
    place: Callable[[int, int | None], str] | None = None
    text_keys: frozenset[str] = frozenset()
    """The objects' keys whose texts may mean numbers or truths."""

    def name(self, scene: int) -> str:
        return self.records[scene].get("image_filename") or f"{self.source}#{scene}"

    def where(self, scene: int, object_number: int | None = None) -> str:
        if self.place:
            return self.place(scene, object_number)
        within = "" if object_number is None else f", object {object_number}"
        return f"{self.source}, scene {scene}{within}"


@dataclass(frozen=True)
class Hints:
    """What settles the cases that a file leaves open, such as whether a 1 is true or a number.

    ``schema`` and ``label_names`` are those of the model that the data is for.
    """

    target: str | None = None
    schema: Schema = field(default_factory=lambda: Schema(()))
    label_names: tuple[str, ...] = ()
    labels_elsewhere: bool = False

    def kind_of(self, key: str) -> Kind | None:
        return self.schema.by_name[key].kind if key in self.schema.by_name else None


def as_name(text: str) -> str | dict[str, int]:
    """A value that stays a name, even if it reads like a number or a truth value."""
    text = " ".join(text.split())
    return text if text[:1].isalpha() and text.lower() not in ("true", "false") else {text: 1}


def box_from_pixels(corners: Sequence[float], size: Size) -> list[float]:
    return [number / max(size) for number in corners]


def box_from_shares(corners: Sequence[float], size: Size) -> list[float]:
    """From fractions of the width and the height, to fractions of the longer side."""
    return [number * side / max(size) for number, side in zip(corners, size * 2, strict=True)]

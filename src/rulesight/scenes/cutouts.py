"""Where each object's crop comes from. A crop is cut once, when it is first wanted."""

from __future__ import annotations

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from rulesight.errors import RulesightError

BYTES_IN_MEMORY = 2**26  # of the crops of one size; more go to a temporary file
IMAGES_PER_TASK, MOST_THREADS = 32, 8
NO_PICTURES = (
    "A predicate looks at the objects' pixels, but {} no picture. Give images, or scenes that "
    'have an "image_filename" and a "box" for each object.'
)

Cutter = Callable[[Any, np.ndarray, int], np.ndarray]
"""From an image, (n, 4) boxes and a side to (n, 3, side, side) uint8."""


class _Shelf:
    """The crops of one size. ``places`` says where each object's lies in the file, or is -1."""

    def __init__(self, objects: int, side: int) -> None:
        self.side, self.places = side, np.full(objects, -1)
        self._crop_bytes, self._lock = 3 * side * side, threading.Lock()
        # A mapped file would count towards the process's memory as it is read.
        self._file: Any = tempfile.SpooledTemporaryFile(BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, rows: np.ndarray, crops: np.ndarray) -> None:
        with self._lock:
            first = self._file.seek(0, os.SEEK_END) // self._crop_bytes
            self._file.write(crops.tobytes())
            self.places[rows] = first + np.arange(len(rows))

    def get(self, rows: np.ndarray) -> np.ndarray:
        crops = np.empty((len(rows), 3, self.side, self.side), np.uint8)
        places = self.places[rows]
        starts = np.flatnonzero(np.diff(places, prepend=-2) != 1).tolist()
        with self._lock:
            for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
                self._file.seek(int(places[start]) * self._crop_bytes)
                self._file.readinto(crops[start:end].data)
        return crops


class CropStore:
    """The crops of the scenes of one input. ``boxes`` is (objects, 4), scene after scene."""

    def __init__(
        self,
        images: np.ndarray,
        names: np.ndarray,
        counts: np.ndarray,
        boxes: np.ndarray,
        cutter: Cutter,
    ) -> None:
        self.images, self.names, self.counts = images, names, counts
        self.boxes, self.cutter = boxes, cutter
        self._owners = np.repeat(np.arange(len(counts)), counts)
        self._starts = np.cumsum(counts) - counts
        self._shelves: dict[int, _Shelf] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy cuts its own crops, since an open file cannot be pickled."""
        return CropStore, (self.images, self.names, self.counts, self.boxes, self.cutter)

    @cached_property
    def pictured(self) -> np.ndarray:
        """Marks the objects that have a box, in an image that exists."""
        found = [one.is_file() if isinstance(one, Path) else one is not None for one in self.images]
        return np.array(found, dtype=bool)[self._owners] & self.boxes.any(1)

    def crops(self, rows: np.ndarray, side: int) -> np.ndarray:
        if side not in self._shelves:
            self._shelves[side] = _Shelf(len(self.boxes), side)
        shelf = self._shelves[side]
        if len(uncut := rows[shelf.places[rows] < 0]):
            if len(lacking := uncut[~self.pictured[uncut]]):
                raise self._why_not_pictured(lacking[0])
            scenes = np.unique(self._owners[uncut])
            tasks = np.array_split(scenes, -(-len(scenes) // IMAGES_PER_TASK))
            with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads:
                list(threads.map(partial(self._cut, shelf), tasks))
        return shelf.get(rows)

    def _cut(self, shelf: _Shelf, scenes: np.ndarray) -> None:
        for scene in scenes:
            rows = self._starts[scene] + np.arange(self.counts[scene])
            rows = rows[self.pictured[rows]]
            shelf.put(rows, self.cutter(self.images[scene], self.boxes[rows], shelf.side))

    def _why_not_pictured(self, row: int) -> RulesightError:
        scene = self._owners[row]
        image, name = self.images[scene], self.names[scene]
        if image is None:
            return RulesightError(NO_PICTURES.format(f"{name} has"))
        problem = f'object {row - self._starts[scene]} of {name} has no "box". Give it one.'
        if self.boxes[row].any():
            problem = f'there is no file {image}. Correct the "image_filename" of its scene.'
        return RulesightError(f"A predicate looks at the objects' pixels, but {problem}")


@dataclass(frozen=True, eq=False)
class Cutouts:
    """For each of some objects, which of the ``stores`` holds its crop, and in which row.

    Objects whose store is None have no picture.
    """

    stores: tuple[CropStore | None, ...]
    store_of: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, store: CropStore | None, objects: int) -> Cutouts:
        return cls((store,), np.zeros(objects, dtype=np.int32), np.arange(objects))

    @classmethod
    def join(cls, parts: Sequence[Cutouts]) -> Cutouts:
        stores = dict.fromkeys(store for part in parts for store in part.stores)
        numbers = {store: number for number, store in enumerate(stores)}
        store_of = [np.array([*map(numbers.get, part.stores)])[part.store_of] for part in parts]
        rows = np.concatenate([part.rows for part in parts])
        return cls((*stores,), np.concatenate(store_of), rows)

    def __getitem__(self, objects: Any) -> Cutouts:
        return Cutouts(self.stores, self.store_of[objects], self.rows[objects])

    @property
    def complete(self) -> bool:
        """Whether every object has a crop."""
        return all(store and store.pictured[self.rows[own]].all() for store, own in self._groups())

    def crops(self, side: int) -> np.ndarray:
        """(objects, 3, side, side) uint8 RGB."""
        crops = np.empty((len(self.rows), 3, side, side), np.uint8)
        for store, own in self._groups():
            if store is None:
                raise RulesightError(NO_PICTURES.format("some scenes have"))
            if len(own) == len(crops):
                return store.crops(self.rows, side)
            crops[own] = store.crops(self.rows[own], side)
        return crops

    def _groups(self) -> list[tuple[CropStore | None, np.ndarray]]:
        used = np.unique(self.store_of)
        return [(self.stores[one], np.flatnonzero(self.store_of == one)) for one in used]

"""The box around a COCO segmentation, for annotations that have no box of their own."""

from collections.abc import Iterator
from typing import Any

import numpy as np

_LONGEST_RUN_BITS = 60


def corners_around(segmentation: Any) -> list[float] | None:
    """x1, y1, x2, y2 in pixels, or None if it is empty. Raises ValueError and its like."""
    if isinstance(segmentation, dict):
        return _around_runs(segmentation["counts"], int(segmentation["size"][0]))
    polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
    points = np.concatenate([np.array(one, dtype=float).reshape(-1, 2) for one in polygons])
    return [*points.min(0).tolist(), *points.max(0).tolist()] if len(points) else None


def _around_runs(counts: list[int] | str, height: int) -> list[float] | None:
    """Runs go down each column in turn, and every second one is inside the mask."""
    lengths = np.array([*_unpacked(counts)] if isinstance(counts, str) else counts, dtype=np.int64)
    if height < 1 or lengths.ndim != 1 or (lengths < 0).any():
        raise ValueError
    ends, inside = np.cumsum(lengths)[1::2], lengths[1::2]
    ends, inside = ends[inside > 0], inside[inside > 0]
    if not len(ends):
        return None
    (left, top), (right, bottom) = np.divmod(ends - inside, height), np.divmod(ends - 1, height)
    if (left < right).any():  # a run that goes on in the next column touches both edges
        top, bottom = np.array([0]), np.array([height - 1])
    return [*map(float, (left.min(), top.min(), right.max() + 1, bottom.max() + 1))]


def _unpacked(text: str) -> Iterator[int]:
    """A length takes five bits from each of its characters, and a sixth says that more follow.

    From the fourth on, it is the signed difference from the length two before.
    """
    lengths: list[int] = []
    value = bits = 0
    for code in (ord(character) - ord("0") for character in text):
        if not 0 <= code < 64 or bits > _LONGEST_RUN_BITS:
            raise ValueError
        value, bits = value | (code & 0b11111) << bits, bits + 5
        if not code & 0b100000:
            value -= (1 << bits) if code & 0b10000 else 0
            lengths.append(value + (lengths[-2] if len(lengths) > 2 else 0))
            yield lengths[-1]
            value = bits = 0

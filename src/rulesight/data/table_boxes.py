"""Finds the columns of a table that place its objects, and turns them into boxes."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from rulesight.data.cells import is_missing, read_numbers
from rulesight.data.records import Size
from rulesight.data.tables import Table
from rulesight.errors import RulesightError
from rulesight.scenes.schema import LARGEST_FRACTION

CORNERS, CORNER_AND_SIZE, CENTRE_AND_SIZE, POINT = "corners", "corner", "centre", "point"
_SIZES = (("w", "h"), ("width", "height"))
_CORNERS = (("x1", "y1"), ("xmin", "ymin"), ("left", "top"), ("x", "y"))
_CENTRES = (
    *(("cx", "cy"), ("xc", "yc"), ("xcenter", "ycenter"), ("centerx", "centery")),
    *(("xcentre", "ycentre"), ("centrex", "centrey")),
)
_LAYOUTS: list[tuple[str, tuple[str, ...]]] = [
    (CORNERS, ("x1", "y1", "x2", "y2")),
    (CORNERS, ("x0", "y0", "x1", "y1")),
    (CORNERS, ("xmin", "ymin", "xmax", "ymax")),
    (CORNERS, ("minx", "miny", "maxx", "maxy")),
    (CORNERS, ("left", "top", "right", "bottom")),
    (CORNERS, ("xtl", "ytl", "xbr", "ybr")),
    *((CENTRE_AND_SIZE, (*centre, *size)) for centre in _CENTRES for size in _SIZES),
    *((CORNER_AND_SIZE, (*corner, *size)) for corner in _CORNERS for size in _SIZES),
    *((POINT, centre) for centre in (*_CENTRES, ("x", "y"))),
]
_IMAGE_SIZES = (("imagewidth", "imageheight"), ("imgwidth", "imgheight"), ("imgw", "imgh"))
_ROUNDING = 0.01


def boxes_of(table: Table, pictures: Sequence[Path | None]) -> tuple[np.ndarray, list[str]]:
    """(rows, 4) fractions of the longer side, NaN for a row with no box; and the headers read.

    ``pictures`` has that of each row.
    """
    layout, headers, numbers = _coordinates(table)
    if not headers:
        return np.full((len(pictures), 4), np.nan), []
    gaps = np.isnan(numbers)
    if len(partial := np.flatnonzero(gaps.any(1) & ~gaps.all(1))):
        where = table.where(partial[0], headers[gaps[partial[0]].argmax() % len(headers)])
        raise RulesightError(f"{where}: a part of the box is missing. Give all of it, or none.")
    corners = _corners(layout, numbers)
    sizes, size_headers = _image_sizes(table, headers, corners, pictures)
    known, longer = ~np.isnan(sizes).any(1), sizes.max(1, keepdims=True)
    if (abs(corners) > LARGEST_FRACTION).any():
        if len(unsized := np.flatnonzero(~known & ~gaps.all(1))):
            if layout == POINT:  # numbers on a scale of their own, which stay attributes
                return np.full((len(pictures), 4), np.nan), []
            raise RulesightError(
                f"{table.where(unsized[0])}: the boxes are in pixels, but the size of this image "
                "is unknown. Add the columns 'image_width' and 'image_height', put the pictures "
                "beside the table, or give fractions of the image's longer side."
            )
        return corners / longer, headers + size_headers
    extent = np.where(known[:, None], np.tile(sizes / longer, 2), 1)
    of_each_side = layout == CENTRE_AND_SIZE or (corners > extent + _ROUNDING).any()
    return corners * extent if of_each_side else corners, headers + size_headers


def _coordinates(table: Table) -> tuple[str, list[str], np.ndarray]:
    for layout, names in _LAYOUTS:
        found = [table.find(name, f"box{name}", f"bbox{name}") for name in names]
        if None not in found:
            headers = [*filter(None, found)]
            return layout, headers, _numbers(table, headers)
    if not (header := table.find("box", "bbox", "boundingbox")):
        return CORNERS, [], np.zeros((0, 4))
    cells = []
    for row, text in enumerate(table.columns[header]):
        own = [""] * 4 if is_missing(text) else text.strip("[]()").replace(",", " ").split()
        if len(own) != 4:
            raise RulesightError(f"{table.where(row, header)}: write a box as [x1, y1, x2, y2].")
        cells += own
    numbers = np.reshape(read_numbers(cells, lambda cell: table.where(cell // 4, header)), (-1, 4))
    # COCO's bbox is a corner and a size. That shows wherever an object lies past its own size.
    sized = header != "box" and (numbers[:, 2:] < numbers[:, :2]).any()
    return CORNER_AND_SIZE if sized else CORNERS, [header], numbers.astype(float)


def _numbers(table: Table, headers: Sequence[str]) -> np.ndarray:
    columns = [read_numbers(table.columns[one], table.place_in(one)) for one in headers]
    return np.array(columns, dtype=float).T


def _corners(layout: str, numbers: np.ndarray) -> np.ndarray:
    start, size = numbers[:, :2], numbers[:, 2:]
    if layout == POINT:
        return np.hstack([start, start])
    if layout == CENTRE_AND_SIZE:
        return np.hstack([start - size / 2, start + size / 2])
    return numbers if layout == CORNERS else np.hstack([start, start + size])


def _image_sizes(
    table: Table, taken: Sequence[str], corners: np.ndarray, pictures: Sequence[Path | None]
) -> tuple[np.ndarray, list[str]]:
    """(rows, 2) with NaN where unknown, from two columns or else from the pictures."""
    for names in (*_IMAGE_SIZES, ("width", "height")):
        headers = [one for one in map(table.find, names) if one and one not in taken]
        if len(headers) == 2:
            sizes = _numbers(table, headers)
            # A plain width and height may be the object's own. The image's hold its boxes.
            middles = (corners[:, :2] + corners[:, 2:]) / 2
            if names in _IMAGE_SIZES or not ((middles > sizes).any() or (sizes < 2).any()):
                return np.where(sizes > 0, sizes, np.nan), headers

    @cache
    def size_of(picture: Path | None) -> Size:
        if picture is None:
            return np.nan, np.nan
        from rulesight.perception.images import image_size

        return image_size(picture)

    return np.array([*map(size_of, pictures)], dtype=float), []

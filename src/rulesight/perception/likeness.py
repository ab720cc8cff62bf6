"""Numbers by which to compare the objects of one image, where names do not tell which are alike.

Two objects are alike when their numbers are less than 1 apart.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from rulesight.perception.palette import Rgb, hsv_of

_NOTICEABLE = 10  # Distance in CIELAB.
_SAME_HUE = 25  # Degrees.
_GREYS = ("black", "grey", "white")
_RGB_TO_WHITE_XYZ = np.array(
    [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]]
)


def color_looks(paints: Sequence[Rgb], names: Sequence[str | None]) -> np.ndarray | None:
    """(objects, 3), or None if the names say it all.

    Some figures vary each object's shade at random, and then light and dark red are both just
    red. Others choose from a palette, in which they are two colours. A palette shows itself by
    shades that have no name, or by shades that occur again exactly: two of one name, or most.
    """
    repeated = {paint for paint, count in Counter(paints).items() if count > 1}
    if 2 * sum(paint in repeated for paint in paints) > len(paints):
        repeated = {*paints}
    shades: dict[str | None, set[Rgb]] = {}
    for paint, name in zip(paints, names, strict=True):
        shades.setdefault(name, set()).add(paint)
    if None in shades or any(
        _differ(own & repeated) or (name not in _GREYS and _differ_in_hue(own))
        for name, own in shades.items()
    ):
        return _lab(paints) / _NOTICEABLE
    return None


def shape_looks(forms: np.ndarray, shapes: Sequence[int | None]) -> np.ndarray | None:
    """The reader's embedding of each nameless shape; a place far from all for each named one."""
    if None not in shapes:
        return None
    places = np.array([0 if shape is None else 2 * (1 + shape) for shape in shapes])
    return np.column_stack([places, forms * (places == 0)[:, None]])


def _differ(paints: set[Rgb]) -> bool:
    return len(paints) > 1 and math.hypot(*np.ptp(_lab([*paints]), axis=0)) > _NOTICEABLE


def _differ_in_hue(paints: set[Rgb]) -> bool:
    hues = np.array([hsv_of(paint)[0] for paint in paints])
    return bool(np.ptp((hues - hues[0] + 180) % 360) > _SAME_HUE)


def _lab(paints: Sequence[Rgb]) -> np.ndarray:
    levels = np.array(paints) / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    xyz = linear @ _RGB_TO_WHITE_XYZ.T
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])

"""Names a measured colour."""

import colorsys
import functools

import numpy as np

Rgb = tuple[int, int, int]

# Libraries draw this for "brown", though the red of the public Kandinsky sets is (173, 35, 35).
CSS_BROWN = (165, 42, 42)


def is_mid_grey(background: Rgb) -> bool:
    """On such a background dim shades keep their names: olive and teal need a light surround."""
    return all(112 <= level <= 138 for level in background)


@functools.lru_cache(4096)
def color_name(rgb: Rgb, on_mid_grey: bool = False) -> str | None:
    """None for a shade between names, such as olive, teal or beige."""
    hue, saturation, value = hsv_of(rgb)
    if saturation * value < (0.11 if value > 0.88 else 0.14) or value < 0.2:
        return "black" if value < 0.23 else "white" if value > 0.89 else "grey"
    if saturation < 0.19:
        return None
    if contrast(rgb, CSS_BROWN) <= (0 if on_mid_grey else 4):
        return "brown"
    if hue < 15 or hue >= 342:
        return _reddish(hue, saturation, value, on_mid_grey)
    if hue < 42.5:
        if value < (0.76 if saturation > 0.75 else 0.81):
            return "brown"
        return "orange" if saturation > 0.45 else None
    dim = value < (0.51 if on_mid_grey else 0.64)
    if hue < (78 if on_mid_grey else 72):
        return None if dim else "yellow"
    if hue < 165:
        return "green"
    if hue < (194 if on_mid_grey else 184 if dim else 187.2):
        return None if dim else "cyan"
    return "blue" if hue < 255 else _purplish(hue, saturation, value, on_mid_grey)


def contrast(one: Rgb, other: Rgb) -> int:
    """The greatest difference in any channel."""
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]), abs(one[2] - other[2]))


def median_color(pixels: np.ndarray) -> Rgb:
    """Of an image, or of a list of pixels."""
    red, green, blue = np.median(pixels.reshape(-1, 3), axis=0).astype(int).tolist()
    return red, green, blue


def hsv_of(rgb: Rgb) -> tuple[float, float, float]:
    """Hue in degrees; saturation and value from 0 to 1."""
    hue, saturation, value = colorsys.rgb_to_hsv(*(level / 255 for level in rgb))
    return hue * 360, saturation, value


def _reddish(hue: float, saturation: float, value: float, on_mid_grey: bool) -> str | None:
    if saturation < (0.38 if on_mid_grey else 0.48) and value > 0.76:
        return "pink"
    is_dull = saturation < (0.66 if value < 0.53 else 0.57) and value < 0.66
    if value < 0.38 or (6 < hue < 15 and is_dull):
        return "brown"
    return "red" if saturation > 0.35 else None


def _purplish(hue: float, saturation: float, value: float, on_mid_grey: bool) -> str:
    if hue < (285 if on_mid_grey else 292) or value < (0.51 if on_mid_grey else 0.68):
        return "red" if hue > 330 else "purple"
    if hue < (314 if saturation < 0.7 else 322):
        return "magenta" if saturation > 0.35 else "pink"
    return "pink"

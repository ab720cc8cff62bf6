"""The outlines of training's objects: named shapes in all their variety, and things with no name.

An outline is a list of closed contours, filled by the even-odd rule, with y pointing down.
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rulesight.perception.opencv import cv2

Contours = list[np.ndarray]

DIGITS = "0123456789"
LETTERS = "ABCDEFGHJKLMNPQRSTUVWYZabcdefghijkmnpqrstuvwyz"
_OTHER_LETTERS = "ÄÅÆÇÉÑÖØÜåðøþłŋœĐĦŒБДЁЗИЙЛФЦЧШЪЫЭЮЂЉЊЋбвджлфшыюαβγεηθκμρστφχω¢©®±÷="
_SHAPE_LIKE = "IOXlox"  # Alone, these are a rectangle, an ellipse or a cross.
_SYMBOLS = "♠♠♣♣♪♫☂☎☘✂✈✓✿❀☀☁⚑⚓⚙♞♜♟☯☺➔↺§&?%#@$€πΩλΣΨ∞"
SIGNS = frozenset(DIGITS + LETTERS + _OTHER_LETTERS + _SYMBOLS)
_SANS_FONTS = ("DejaVuSans", "DejaVuSans-Bold")
_FONTS = (*_SANS_FONTS, "DejaVuSerif", "DejaVuSerif-Bold", "DejaVuSansMono-Oblique")
_WORLD_FONTS = (*_FONTS, "DejaVuSerif-BoldItalic", "STIXGeneralItalic", "STIXGeneralBolIta")
_LATIN_FONTS = (*_WORLD_FONTS, "DejaVuSansMono-Bold", "cmb10")
_VARIANTS = 300  # Of each kind of thing; they are costly to trace, and so are kept.
_TRACED_SIDE = 192

# The paths of a pen through each digit, as x and y from 0 to 9.
_HANDWRITING = (
    ("50 12 17 49 87 82 50 31", "40 13 18 59 86 81 51", "60 23 08 39 76 91 50 42"),
    ("32 50 50 55 59", "50 53 46 49", "50 55 59", "32 50 50 59 59 29 29 89"),
    ("12 40 81 74 19 19 58 99", "21 60 83 58 19 06 45 98", "10 70 73 27 18 98"),
    ("11 60 82 44 44 86 69 18", "20 70 72 34 34 74 97 59 07"),
    ("40 15 15 95 95 75 71 71 79", "10 04 35 74 74 80 80 69", "60 06 06 96 96 66 60 60 69"),
    ("80 20 20 24 24 74 87 59 18", "90 41 23 65 68 29 07"),
    ("70 23 17 49 87 65 26", "50 14 18 59 96 64 37 49"),
    ("10 80 80 64 39", "13 10 10 80 80 59", "10 80 80 55 25 25 85 85 55 49"),
    ("71 40 12 55 87 49 17 54 71", "60 20 23 66 59 19 26 63 90"),
    ("72 40 12 35 73 71 71 76 59", "71 30 03 35 73 71 71 79", "72 40 12 35 82 87 49 18"),
)


class Form(NamedTuple):
    """An outline whose longer side is 1, and which is centred on the origin."""

    contours: Contours
    name: str
    """A shape's name, or else what tells this thing from others."""


def named_form(shape: str, tilted: bool, rng: Generator) -> Form:
    """One of the outlines that go by a shape's name."""
    corners = _NAMED[shape](rng)
    angle = rng.uniform(0, 360) if tilted else rng.choice([0, 90, 180, 270], p=[0.7, 0.1, 0.1, 0.1])
    if shape == "square":  # On its corner it would be a diamond.
        angle = rng.uniform(-39, 39) * tilted
    elif shape == "diamond" and np.ptp(corners[:, 0]) > 0.82 * np.ptp(corners[:, 1]):
        angle = rng.uniform(-3, 3) * tilted
    elif shape == "cross" and not tilted:
        angle = rng.choice([0, 45])
    return Form(_normalised([_turned(corners, angle)]), shape)


def nameless_form(tilted: bool, rng: Generator) -> Form:
    """A sign, a symbol, a familiar shape outside the vocabulary, or a random one."""
    kind = rng.random()
    if kind < 0.25:
        return sign_form(rng, tilt=20 * tilted)
    if kind < 0.4:
        name = pick(_SYMBOLS, rng)
        contours = glyph(name, pick(_SANS_FONTS, rng))
        name = {"♠": "spade", "♣": "club"}.get(name, name)
    else:
        name, variant = pick(_THING_NAMES, rng), int(rng.integers(_VARIANTS))
        contours = _thing(name, variant)
        name += str(variant) * (name in ("blob", "shard", "clump", "scribble"))
    angle = rng.uniform(0, 360) if tilted else rng.choice([0, 90, 180, 270], p=[0.7, 0.1, 0.1, 0.1])
    return Form(_normalised([_turned(contour, angle) for contour in contours]), name)


def sign_form(rng: Generator, tilt: float = 0, alone: bool = True) -> Form:
    """A letter or a digit, printed or handwritten, that stands ``alone`` or on a tile."""
    kind = rng.random()
    if kind < 0.45:
        sign = pick(DIGITS, rng)
        contours = _handwritten(int(sign), int(rng.integers(_VARIANTS)))
    elif kind < 0.76:
        sign = pick(DIGITS + LETTERS + ("" if alone else _SHAPE_LIKE), rng)
        contours = glyph(sign, pick(_LATIN_FONTS, rng))
    else:
        sign = pick(_OTHER_LETTERS, rng)
        contours = glyph(sign, pick(_WORLD_FONTS, rng))
    stretch, angle = (rng.uniform(0.85, 1.15), 1), rng.uniform(-tilt, tilt)
    return Form(_normalised([_turned(contour * stretch, angle) for contour in contours]), sign)


def arrow_form(rng: Generator) -> Form:
    angle = 45 * int(rng.integers(8)) if rng.random() < 0.8 else rng.uniform(0, 360)
    contours = _thing("arrow", int(rng.integers(_VARIANTS)))
    return Form(_normalised([_turned(contour, angle) for contour in contours]), "arrow")


def pick(options: Sequence[str], rng: Generator) -> str:
    return options[int(rng.random() * len(options))]


@functools.cache
def glyph(text: str, font: str = _FONTS[0]) -> Contours:
    """Text in one of the fonts that come with matplotlib, at a size of 1."""
    import matplotlib
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextPath

    file = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{font}.ttf")
    path = TextPath((0, 0), text, size=100, prop=FontProperties(fname=file))
    return [np.asarray(contour) * (0.01, -0.01) for contour in path.to_polygons()]


def around(radii: np.ndarray | list[float]) -> np.ndarray:
    """Points at even angles and these distances from the origin, starting straight up."""
    angles = np.arange(len(radii)) * (2 * np.pi / len(radii))
    return np.column_stack([np.sin(angles), -np.cos(angles)]) * np.asarray(radii)[:, None]


def heart_curve() -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    heights = np.cos(np.outer(angles, [1, 2, 3, 4])) @ [-13, 5, 2, 1]
    return np.column_stack([16 * np.sin(angles) ** 3, heights]) / 16


_CIRCLE = around([1] * 64)
_SQUARE = np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)])


def _turned(points: np.ndarray, degrees: float) -> np.ndarray:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ np.array([[cos, sin], [-sin, cos]])


def _normalised(contours: Contours) -> Contours:
    points = np.concatenate(contours)
    low, high = points.min(axis=0), points.max(axis=0)
    return [(contour - (low + high) / 2) / (high - low).max() for contour in contours]


def _sometimes_stretched(points: np.ndarray, most: float, rng: Generator) -> np.ndarray:
    return points * (most ** rng.uniform(-1, 1), 1) if rng.random() < 0.3 else points


def _box(height: float, rng: Generator) -> np.ndarray:
    """A rectangle, now and then with rounded corners."""
    corners = _SQUARE * (1, height)
    if rng.random() > 0.1:
        return corners
    radius = rng.uniform(0.1, 0.4) * height
    arcs = np.roll(_CIRCLE, 16, axis=0).reshape(4, 16, 2)[:, ::3] * radius
    return ((corners - _SQUARE * radius)[:, None] + arcs).reshape(-1, 2)


def _triangle(rng: Generator) -> np.ndarray:
    side = rng.choice([-1, 1])
    usual = [(0, 3**0.5), (0, 2), (side, 2)]
    odd = [(0, rng.uniform(0.9, 3.4)), (side, rng.uniform(1, 3))]
    odd.append((rng.uniform(-1.2, 1.2), rng.uniform(1, 2.6)))
    apex, height = [*usual, *odd][rng.choice(6, p=[0.3, 0.3, 0.08, 0.12, 0.08, 0.12])]
    return np.array([(apex, -height), (1, 0), (-1, 0)], float)


def _star(rng: Generator) -> np.ndarray:
    points = rng.choice([5, 4, 6, 7, 8], p=[0.8, 0.04, 0.1, 0.02, 0.04])
    return around([1, rng.uniform(0.33, 0.45 if points == 4 else 0.6)] * points)


def _cross(rng: Generator) -> np.ndarray:
    arm = rng.uniform(0.09, 0.45)
    quarter = np.array([(-arm, -1), (arm, -1), (arm, -arm)])
    corners = np.vstack([_turned(quarter, angle) for angle in (0, 90, 180, 270)])
    if rng.random() < 0.06:
        corners[corners[:, 1] > 0.99, 1] = rng.uniform(1.2, 1.8)
    return corners


def _heart(rng: Generator) -> np.ndarray:
    kind = rng.random()
    if kind < 0.5:
        return heart_curve()
    if kind < 0.6:
        return glyph(pick("♥❤", rng))[0]
    return _thing("lobed heart", int(rng.integers(_VARIANTS)))[0]


_NAMED: dict[str, Callable[[Generator], np.ndarray]] = {
    "square": lambda rng: _sometimes_stretched(_box(1, rng), 1.1, rng),
    "circle": lambda rng: _sometimes_stretched(_CIRCLE, 1.08, rng),
    "triangle": _triangle,
    "rectangle": lambda rng: _box(0.78 - 0.6 * rng.random() ** 1.4, rng),
    "ellipse": lambda rng: _CIRCLE * (1, 0.8 - 0.52 * rng.random() ** 1.2),
    "diamond": lambda rng: around([1, min(1, rng.uniform(0.45, 1.25))] * 2),
    "pentagon": lambda rng: _sometimes_stretched(around([1] * 5), 1.15, rng),
    "hexagon": lambda rng: _sometimes_stretched(_turned(around([1] * 6), 30), 1.18, rng),
    "star": lambda rng: _sometimes_stretched(_star(rng), 1.12, rng),
    "cross": lambda rng: _sometimes_stretched(_cross(rng), 1.12, rng),
    "heart": lambda rng: _sometimes_stretched(_heart(rng), 1.25, rng),
}


def _traced(parts: Contours, holes: Sequence[np.ndarray] = (), line: float = 0) -> Contours:
    """The outline of the union of polygons, or of lines of this width, within 2 of the origin."""
    canvas, scale = np.zeros((_TRACED_SIDE,) * 2, np.uint8), _TRACED_SIDE / 4
    for index, part in enumerate([*parts, *holes]):
        points = [np.rint((part + 2) * scale).astype(np.int32)]
        if line:
            cv2.polylines(canvas, points, False, 255, round(line * scale))
        else:
            cv2.fillPoly(canvas, points, 255 * (index < len(parts)))
    contours, _ = cv2.findContours(canvas, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    simplified = [cv2.approxPolyDP(contour, 0.8, True)[:, 0] / scale - 2 for contour in contours]
    return sorted((contour for contour in simplified if len(contour) > 2), key=len, reverse=True)


def _smoothed(path: np.ndarray) -> np.ndarray:
    """With its corners cut, except where a point is given twice."""
    for _ in range(3):
        cuts = np.stack([0.75 * path[:-1] + 0.25 * path[1:], 0.25 * path[:-1] + 0.75 * path[1:]], 1)
        path = np.vstack([path[0], cuts.reshape(-1, 2), path[-1]])
    return path


@functools.cache
def _handwritten(digit: int, variant: int) -> Contours:
    rng = np.random.default_rng([digit, variant])
    cells = np.array([[*cell] for cell in pick(_HANDWRITING[digit], rng).split()], int)
    wobble = rng.normal(0, rng.uniform(0.2, 0.7), (10, 10, 2))[cells[:, 0], cells[:, 1]]
    slant = np.array([[rng.uniform(0.45, 1.1), 0], [rng.uniform(-0.5, 0.2), 1]])
    path = _smoothed((cells + wobble - 4.5) / 3.6 @ slant)
    return _traced([path], line=rng.uniform(0.15, 0.62))


def _mirrored(right_half: list[tuple[float, float]]) -> Contours:
    half = np.array(right_half, float)
    return [np.vstack([half, half[::-1] * (-1, 1)])]


def _stem(rng: Generator) -> np.ndarray:
    foot, length = rng.uniform(0.12, 0.45), rng.uniform(1.1, 1.4)
    return _mirrored([(0.08, 0), (0.1, 0.8), (foot, length)])[0]


def _lobed_heart(rng: Generator) -> Contours:
    radius, tip = rng.uniform(0.48, 0.6), rng.uniform(1.1, 1.6)
    lobes = [_CIRCLE * radius + (side * (1 - radius), 0) for side in (-1, 1)]
    if rng.random() < 0.4:
        return _traced([*lobes, np.array([(-1, 0.05), (1, 0.05), (0, tip)])])
    hulls = [cv2.convexHull(np.vstack([lobe, (0, tip)]).astype(np.float32)) for lobe in lobes]
    return _traced([hull[:, 0] for hull in hulls])


def _spade_leaf(rng: Generator) -> np.ndarray:
    return _normalised([_heart(rng)])[0] * (rng.uniform(1.7, 2.1), -2) - (0, 0.15)


def _club(rng: Generator) -> Contours:
    radius, core, top = rng.uniform((0.38, 0.05, 0.5), (0.54, 0.3, 0.8))
    leaves = [_CIRCLE * radius + centre for centre in around([top, 0.56, 0.56])]
    return _traced([*leaves, _CIRCLE * core, _stem(rng)])


def _arrow(rng: Generator) -> Contours:
    head, neck = rng.uniform((0.25, -0.55), (0.9, 0.2))
    if rng.random() < 0.3:
        strokes = [[(0, 1), (0, -1)], [(-head, neck), (0, -1), (head, neck)]]
        return _traced([np.array(one) for one in strokes], line=rng.uniform(0.08, 0.35))
    shaft, barb = head * rng.uniform(0.1, 0.55), rng.choice([0, 0, 0, 0.15])
    return _mirrored([(0, -1), (head, neck + barb), (shaft, neck), (shaft, 1)])


def _blob(rng: Generator) -> Contours:
    waves = np.arange(2, 7)[:, None] * np.linspace(0, 2 * np.pi, 64) + rng.uniform(0, 7, (5, 1))
    ripple = rng.uniform((0, 0.3, 0.3, 0, 0), 1) @ np.sin(waves)
    return [around(1 + ripple / np.abs(ripple).max() * rng.uniform(0.3, 0.55))]


def _shard(rng: Generator) -> Contours:
    radii = rng.uniform(0.7, 1.1, rng.integers(6, 11))
    radii[rng.choice(len(radii), rng.integers(1, 3))] = rng.uniform(0.1, 0.3)
    return [around(radii) + rng.normal(0, 0.08, (len(radii), 2))]


def _piece(cells: str) -> Callable[[Generator], Contours]:
    """Joined squares, each given as its x and y."""
    squares = [_SQUARE / 2 + np.array([*cell], int) - 1 for cell in cells.split()]
    return lambda rng: _traced(squares)


def _corner(rng: Generator) -> Contours:
    width, arm = rng.uniform((0.6, 0.22), (1, 0.45))
    return [np.array([(0, 0), (arm, 0), (arm, 1 - arm), (width, 1 - arm), (width, 1), (0, 1)])]


def _clump(rng: Generator) -> Contours:
    """Many small parts, as in an icon. Two or three would be objects that overlap."""
    parts = [
        _turned([_CIRCLE, _SQUARE][rng.integers(2)] * rng.uniform((0.5, 0.1), (0.8, 0.3)), angle)
        + _turned(np.array([0.45, rng.uniform(-0.2, 0.2)]), angle)
        for angle in rng.uniform(0, 180, 4)
    ]
    return _traced([*parts, *(part * (-1, 1) for part in parts), _CIRCLE * 0.4])


def _petals(count: int, depth: float) -> Contours:
    return [around(1 - depth + depth * np.abs(np.cos(np.arange(96) * np.pi * count / 96)))]


def _bolt(rng: Generator) -> Contours:
    half = np.array([(0.4, -1), (-0.6, 0.2), (-0.05, 0.2)]) + rng.normal(0, 0.05, (3, 2))
    return [np.vstack([half, -half])]


_THINGS: dict[str, Callable[[Generator], Contours]] = {
    "lobed heart": _lobed_heart,
    "spade": lambda rng: _traced([_spade_leaf(rng), _stem(rng)]),
    "club": _club,
    "arrow": _arrow,
    "blob": _blob,
    "shard": _shard,
    "L": _corner,
    "T": _piece("00 10 20 11 12"),
    "U": _piece("00 01 02 12 22 21 20"),
    "step": _piece("10 20 01 11"),
    "clump": _clump,
    "bolt": _bolt,
    "scribble": lambda rng: _traced(
        [_smoothed(rng.uniform(-1.5, 1.5, (7, 2)))], line=rng.uniform(0.12, 0.35)
    ),
    "flower": lambda rng: _petals(int(rng.integers(4, 9)), rng.uniform(0.18, 0.55)),
    "gear": lambda rng: [around(([1.0] * 3 + [rng.uniform(0.65, 0.8)] * 3) * rng.integers(6, 11))],
    "pie": lambda rng: [
        np.vstack([_CIRCLE[: 49 if rng.random() < 0.5 else rng.integers(44, 57)], [(0, 0)]])
    ],
    "half disc": lambda rng: [_CIRCLE[:33]],
    "sector": lambda rng: [np.vstack([_CIRCLE[: rng.integers(16, 23)], (0, 0)])],
    "crescent": lambda rng: _traced(
        [_CIRCLE], [_CIRCLE * rng.uniform(0.8, 1) + (rng.uniform(0.4, 0.8), 0)]
    ),
    "drop": lambda rng: [np.vstack([_CIRCLE[10:55], (0, -rng.uniform(1.6, 2.2))])],
    "trapezium": lambda rng: _mirrored([(rng.uniform(0.35, 0.7), 0), (1, rng.uniform(0.8, 1.9))]),
    "parallelogram": lambda rng: [
        _SQUARE
        @ np.array([[1, 0], [rng.uniform(0.25, 0.45), rng.uniform(0.35, 0.6)]])
        * (rng.choice([-1, 1]), 1)
    ],
    "hourglass": lambda rng: _mirrored(
        [(width := rng.uniform(0.6, 1), -1), (rng.uniform(0.04, 0.3), 0), (width, 1)]
    ),
    "chevron": lambda rng: _mirrored(
        [(0, -1), (1, 0), (1, depth := rng.uniform(0.3, 0.9)), (0, depth - 1)]
    ),
    "heptagon": lambda rng: [around([1] * 7)],
    "octagon": lambda rng: [_turned(around([1] * 8), 22.5)],
}
_THING_NAMES = (*[*_THINGS][1:], "spade", "club", "arrow", "pie", "blob", "shard", "shard", "clump")


@functools.cache
def _thing(name: str, variant: int) -> Contours:
    return _THINGS[name](np.random.default_rng(variant))

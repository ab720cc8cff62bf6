"""What lies behind training's objects, and what happens to an image on its way to us."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rulesight.kandinsky.forms import DIGITS, LETTERS, glyph, pick
from rulesight.perception.images import blank_image
from rulesight.perception.opencv import cv2
from rulesight.perception.palette import Rgb


@dataclass(frozen=True)
class Backdrop:
    image: np.ndarray
    color: Rgb
    room: np.ndarray
    """The box in which objects belong."""
    furniture: np.ndarray
    """255 on axes, grid lines and captions."""


def random_backdrop(height: int, width: int, rng: Generator) -> Backdrop:
    """A plain or gently shaded ground; or a plot, with its margin, axes and labels."""
    if min(height, width) >= 200 and rng.random() < 0.2:
        return _plot(height, width, rng)
    color = _ground_color(rng)
    image = blank_image(height, width, color)
    if rng.random() < 0.04:
        corners = (color + rng.uniform(-25, 25, (2, 2, 1))).clip(0, 255).astype(np.uint8)
        image = cv2.resize(corners, (width, height))
    whole = np.array([0, 0, width, height])
    backdrop = Backdrop(image, color, whole, np.zeros((height, width), np.uint8))
    if rng.random() < 0.03:
        _grid(backdrop, whole, _grey(np.mean(color) + rng.choice([-1, 1]) * 45), rng)
    if rng.random() < 0.03:
        _frame(backdrop, whole - (0, 0, 1, 1), _grey(rng.uniform(0, 255)), int(rng.integers(1, 6)))
    return backdrop


def random_color(rng: Generator) -> Rgb:
    red, green, blue = rng.integers(256, size=3).tolist()
    return red, green, blue


def _grey(level: float) -> Rgb:
    level = int(min(max(level, 0), 255))
    return level, level, level


def _ground_color(rng: Generator) -> Rgb:
    kind = rng.random()
    if kind < 0.06:
        return random_color(rng)
    level = rng.uniform(115, 300) if kind < 0.78 else rng.uniform(-70, 115)
    red, green, blue = (level + rng.uniform(-18, 18, 3) * (rng.random() < 0.3)).clip(0, 255)
    return int(red), int(green), int(blue)


def _plot(height: int, width: int, rng: Generator) -> Backdrop:
    dark = rng.random() < 0.12
    paper = _grey(rng.uniform(-40, 40) if dark else rng.uniform(235, 350))
    ink = _grey(rng.uniform(180, 300) if dark else rng.uniform(-80, 100))
    color = paper if rng.random() < 0.55 else _grey(rng.uniform(*(0, 60) if dark else (140, 245)))
    margins = rng.uniform((0.03, 0.02, 0.01, 0.03), (0.14, 0.13, 0.11, 0.13)) * (
        [width, height] * 2
    )
    if width > height and rng.random() < 0.6:  # Equal scales make the axes square.
        margins[[0, 2]] = (width - height + margins[1] + margins[3]) / 2
    room = (margins * (1, 1, -1, -1) + (0, 0, width, height)).astype(int)
    left, top, right, bottom = room.tolist()
    image = blank_image(height, width, paper)
    image[top:bottom, left:right] = color
    backdrop = Backdrop(image, color, room, np.zeros((height, width), np.uint8))
    if rng.random() < 0.5:
        pale = color != paper and rng.random() < 0.6
        _grid(backdrop, room, paper if pale else _grey(rng.uniform(120, 225)), rng)
    spines, thickness = rng.random(), int(rng.choice([1, 1, 2]))
    if color != paper:
        _frame(backdrop, room, color, 1)
    if spines < 0.7:
        _frame(backdrop, room, ink, thickness)
    elif spines < 0.85:
        _line(backdrop, [(left, top), (left, bottom), (right, bottom)], ink, thickness)
    size = max(7, rng.uniform(0.018, 0.04) * height)
    if rng.random() < 0.8:
        _ticks(backdrop, ink, size, rng)
    captions = [((left + right) / 2, top - size), ((left + right) / 2, bottom + 3 * size)]
    for x, y in [*captions, (left - 3.8 * size, (top + bottom) / 2)]:
        if rng.random() < 0.4:
            length = rng.integers(1, 18 if x > left else 3)
            _text(
                backdrop, [pick(LETTERS + "aeiou .", rng) for _ in range(length)], x, y, size, ink
            )
    return backdrop


def _ticks(backdrop: Backdrop, ink: Rgb, size: float, rng: Generator) -> None:
    left, top, right, bottom = backdrop.room.tolist()
    pattern, length = (
        pick(("#.#", "#", "##", "###", "#.##", "-#.#"), rng),
        rng.choice([0, size / 3, size / 3, -size / 3]),
    )

    def label() -> list[str]:
        return [pick(DIGITS, rng) if sign == "#" else sign for sign in pattern]

    inset = rng.choice([0, rng.uniform(0, 0.1)])
    for share in np.linspace(inset, 1 - inset, rng.integers(3, 10)):
        x, y = left + share * (right - left), top + share * (bottom - top)
        _line(backdrop, [(x, bottom), (x, bottom + length)], ink, 1)
        _line(backdrop, [(left, y), (left - length, y)], ink, 1)
        _text(backdrop, label(), x, bottom + 1.1 * size, size, ink)
        _text(backdrop, label(), left - (0.7 + 0.3 * len(pattern)) * size, y, size, ink)


def _grid(backdrop: Backdrop, room: np.ndarray, color: Rgb, rng: Generator) -> None:
    left, top, right, bottom = room.tolist()
    thickness, bare = int(rng.choice([1, 1, 2])), backdrop.image.copy()
    for share in np.linspace(0, 1, rng.integers(4, 12))[1:-1]:
        x, y = left + share * (right - left), top + share * (bottom - top)
        _line(backdrop, [(x, top), (x, bottom)], color, thickness)
        _line(backdrop, [(left, y), (right, y)], color, thickness)
    if rng.random() < 0.4:  # Dashed or dotted.
        period = int(rng.integers(3, 9))
        for gap in range(rng.integers(1, period // 2 + 1)):
            for row in range(period):
                gaps = np.s_[row::period, (row + gap) % period :: period]
                backdrop.image[gaps] = bare[gaps]


def _frame(backdrop: Backdrop, box: np.ndarray, color: Rgb, thickness: int) -> None:
    corners = box[[0, 1, 2, 1, 2, 3, 0, 3, 0, 1]].reshape(-1, 2)
    _line(backdrop, corners.tolist(), color, thickness)


def _line(backdrop: Backdrop, path: list[tuple[float, float]], color: Rgb, thickness: int) -> None:
    points = [np.array(path).astype(np.int32)]
    cv2.polylines(backdrop.image, points, False, color, thickness)
    cv2.polylines(backdrop.furniture, points, False, 255, thickness + 2)


def _text(backdrop: Backdrop, signs: list[str], x: float, y: float, size: float, ink: Rgb) -> None:
    """Centred on a point."""
    half, fine = np.array([0.32 * len(signs) + 0.2, 0.7]) * size, 3
    left, top = int(x - half[0]), int(y - half[1])
    across, down = (2 * half).astype(int).tolist()
    contours = [
        ((contour + np.array([0.15 + 0.62 * index, 1.05])) * size * fine).astype(np.int32)
        for index, sign in enumerate(signs)
        for contour in (glyph(sign) if sign != " " else [])
    ]
    area = np.s_[top : top + down, left : left + across]
    if min(left, top) >= 0 and backdrop.furniture[area].shape == (down, across) and contours:
        mask = cv2.fillPoly(np.zeros((down * fine, across * fine), np.uint8), contours, 215)
        share = cv2.resize(mask, (across, down), interpolation=cv2.INTER_AREA)[..., None] / 255
        backdrop.image[area] = backdrop.image[area] * (1 - share) + share * ink
        backdrop.furniture[area] = 255


def degraded(image: np.ndarray, smallest: float, rng: Generator) -> np.ndarray:
    """Blur, ringing, noise and JPEG's artefacts, each now and then."""
    kind = rng.random()
    if kind < 0.1:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.3, min(1.5, smallest / 10)))
    elif kind < 0.2:  # As after Lanczos resampling.
        image = cv2.addWeighted(image, 1.3, cv2.blur(image, (3, 3)), -0.3, 0)
    elif kind < 0.23 and smallest > 20:  # As an enlarged small image.
        shrink = rng.uniform(max(0.25, 9 / smallest), 0.6)
        small = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        method = cv2.INTER_LINEAR if rng.random() < 0.5 else cv2.INTER_NEAREST_EXACT
        image = cv2.resize(small, image.shape[1::-1], interpolation=method)
    if rng.random() < 0.05:
        noise = rng.integers(0, spread := rng.integers(4, 30), image.shape, np.uint8)
        image = cv2.addWeighted(image, 1, noise, 1, -spread / 2)
    if rng.random() < 0.14:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40 if smallest > 9 else 65, 96))]
        image = np.asarray(cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR))
    return image


def texture(side: int, rng: Generator) -> np.ndarray:
    """Shading and edges at every scale, as photographs have, with no object in them."""
    saturation, roughness = rng.random(), rng.uniform(0.5, 0.95)

    def cloud() -> np.ndarray:
        total = np.full((side, side, 3), rng.uniform(40, 210), np.float32)
        for octave in range(6):
            grid = rng.normal(size=(2 + 2 ** (octave + 1),) * 2 + (4,)).astype(np.float32)
            layer = cv2.resize(grid[..., :1] + saturation * grid[..., 1:], (side, side))
            total += layer * 35 * roughness**octave
        return total

    image = np.where(cloud()[..., :1] > 125, cloud(), cloud()) if rng.random() < 0.6 else cloud()
    return image.clip(0, 255).astype(np.uint8)

"""An endless stream of labelled figures, far more varied than any one data set."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from rulesight.kandinsky.drawing import (
    COLORS,
    POLYGONS,
    SHAPES,
    Rgb,
    check_drawable,
    fill_unit_box,
    paint,
    random_background,
    random_shade,
)
from rulesight.perception.examples import INPUT_SIDE, OTHER, Example
from rulesight.perception.images import blank_image
from rulesight.perception.opencv import cv2

# Each kind of figure: its share, its range of sizes in the network's pixels, its most objects.
_KINDS = np.array(
    [
        (0.28, 4.5, 16, 30),
        (0.13, 8.0, 30, 36),
        (0.18, 10.0, 45, 12),
        (0.10, 3.5, 80, 12),
        (0.08, 12.0, 110, 6),
        (0.06, 35.0, 115, 3),
        (0.10, 3.3, 9, 36),
        (0.07, 1.3, 5, 60),
    ]
)
_SMALLEST_DRAWN = 5.0  # Below this many pixels of the image itself, a shape is none.
_SMALLEST_STRANGER = 9 / INPUT_SIDE
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def training_figures(colors: Sequence[str], shapes: Sequence[str], seed: int) -> Iterator[Example]:
    """Figures whose labels index ``colors`` and ``shapes``, in that order.

    A few hold other colours and shapes, or are no figures at all, so that a detector learns to
    say when it is out of its depth.
    """
    check_drawable(colors, shapes)
    rng = np.random.default_rng(seed)
    return (
        _foreign_image(rng) if rng.random() < 0.025 else _figure(colors, shapes, rng)
        for _ in itertools.count()
    )


def _figure(colors: Sequence[str], shapes: Sequence[str], rng: np.random.Generator) -> Example:
    sizes = _random_sizes(rng)
    resolution = _log_uniform(rng, 56, 200) if rng.random() < 0.4 else rng.uniform(256, 640)
    side = int(max(resolution, _SMALLEST_DRAWN / sizes.min()))
    strangers = (rng.random() < 0.25) * (sizes > _SMALLEST_STRANGER)
    sameness = rng.random()
    object_colors = _random_names(colors, COLORS, strangers * 0.25, sameness < 0.3, rng)
    object_shapes = _random_names(shapes, SHAPES, strangers * 0.15, sameness < 0.15, rng)
    polygons, extents = _random_forms(object_shapes, sizes, rng)
    placed, boxes = _arrange(polygons, extents, rng)

    dark = rng.random() < 0.06 and "black" not in object_colors
    background = random_background(rng, 0, 140) if dark else random_background(rng)
    image = blank_image(side, side, background)
    palette = {color: _visible_shade(color, background, rng) for color in sorted({*object_colors})}
    smooth, mixed_shades = rng.random(2) < (0.5, 0.2)
    outline = rng.uniform(0.002, 0.014) * side * (rng.random() < 0.15)
    ink = random_background(rng, 0, 90)

    def paint_outlined(polygon: np.ndarray, box: np.ndarray, shade: Rgb) -> None:
        if outline:
            paint(image, polygon, box, ink, smooth)
            box = box + min(outline, (box[2] - box[0]) / 9) * np.array([1, 1, -1, -1])
        paint(image, polygon, box, shade, smooth)

    if rng.random() < 0.08:
        # Part of a shape too large to name, as a closer look at a figure meets them.
        size = _log_uniform(rng, 1.15, 3)
        corner = rng.uniform(0.2 - size, 0.8, 2)
        giant = np.r_[corner, corner + size] * side
        paint_outlined(polygons[0], giant, palette[object_colors[0]])
        clear = _on_background(image, boxes, background)
        placed, boxes = list(itertools.compress(placed, clear)), boxes[clear]
    for index, box in zip(placed, boxes * side, strict=True):
        color = object_colors[index]
        shade = _visible_shade(color, background, rng) if mixed_shades else palette[color]
        paint_outlined(polygons[index], box, shade)

    labels = [
        (_label(object_colors[index], colors), _label(object_shapes[index], shapes))
        for index in placed
    ]
    image = _degrade(image, sizes.min() * side, rng)
    return Example(image, boxes, np.array(labels, int).reshape(-1, 2))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _label(name: str, vocabulary: Sequence[str]) -> int:
    return vocabulary.index(name) if name in vocabulary else OTHER


def _random_sizes(rng: np.random.Generator) -> np.ndarray:
    """Fractions of the side, the largest first, since those are hardest to place."""
    _, low, high, most = rng.choice(_KINDS, p=_KINDS[:, 0])
    count = rng.integers(most // 3, most + 1) if rng.random() < 0.9 else rng.integers(1, 4)
    spread = np.full(count, rng.random()) if rng.random() < 0.2 else np.sort(rng.random(count))
    return high * (low / high) ** spread / INPUT_SIDE


def _random_names(
    known: Sequence[str],
    drawable: Sequence[str],
    strange: np.ndarray,
    alike: bool,
    rng: np.random.Generator,
) -> list[str]:
    """A name for each object, which is an unknown one with that object's chance in ``strange``."""
    others = [name for name in drawable if name not in known] or known
    usual = [known[int(rng.integers(len(known)))]] if alike else known
    pools = [others if rng.random() < chance else usual for chance in strange]
    return [pool[int(rng.integers(len(pool)))] for pool in pools]


def _random_forms(
    shapes: Sequence[str], sizes: np.ndarray, rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each object's polygon in the unit square, and its width and height."""
    stretched, turned, equilateral = rng.random(3) < (0.15, 0.1, 0.55)
    heights = np.exp(rng.uniform(-0.22, 0.22, len(shapes)) * stretched)
    polygons = [POLYGONS[shape] for shape in shapes]
    for index in np.flatnonzero(np.array(shapes) == "triangle"):
        heights[index] *= np.sqrt(0.75) if equilateral else 1
        if turned:
            angle = rng.choice([np.pi, np.pi / 2, -np.pi / 2, rng.uniform(0, 2 * np.pi)])
            turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
            corners = polygons[index] * (1, heights[index]) @ turn
            polygons[index] = fill_unit_box(corners)
            heights[index] = np.ptp(corners[:, 1]) / np.ptp(corners[:, 0])
    return polygons, np.minimum(np.stack([sizes, sizes * heights], 1), 0.95)


def _arrange(
    polygons: Sequence[np.ndarray], extents: np.ndarray, rng: np.random.Generator
) -> tuple[list[int], np.ndarray]:
    """The objects that found room, and their boxes. Many touch, and some overlap a little."""
    touching = rng.choice([0.0, 0.4, 1.0], p=[0.4, 0.3, 0.3])
    solid = rng.uniform(0.8, 1) if rng.random() < 0.12 else 1.0
    widest_gap = rng.choice([0.0, 0.3])
    overhang = 0.12 * (rng.random() < 0.1)
    # How far each object reaches from its centre in each direction, and in the opposite one.
    corners = [(polygon - 0.5) * extent for polygon, extent in zip(polygons, extents, strict=True)]
    reach = np.array([(points @ _DIRECTIONS).max(axis=0) for points in corners]) * solid
    back = np.roll(reach, len(_ANGLES) // 2, axis=1)
    placed: list[int] = []
    centres = np.zeros_like(extents)
    for index, extent in enumerate(extents):
        margin = extent * (0.5 - overhang)
        tries = rng.uniform(margin, 1 - margin, (8, 2))
        if placed and rng.random() < touching:
            neighbour = placed[-1] if rng.random() < 0.5 else placed[rng.integers(len(placed))]
            gap = widest_gap * rng.random() * extent[0]
            tries[:6] = centres[neighbour] + _contacts(reach[neighbour] + back[index] + gap, rng)
        fronts = centres[placed] @ _DIRECTIONS + reach[placed]
        clearance = (tries @ _DIRECTIONS - back[index])[:, None] - fronts
        free = (clearance.max(axis=2) > -1e-9).all(axis=1)
        free &= (np.abs(tries - 0.5) <= 0.5 - margin).all(axis=1)
        if free.any():
            centres[index] = tries[free.argmax()]
            placed.append(index)
    return placed, np.hstack([centres - extents / 2, centres + extents / 2])[placed]


def _contacts(joint_reach: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Six offsets between two objects' centres at which the objects just touch."""
    angles = rng.uniform(0, 2 * np.pi, 6)
    rays = np.stack([np.cos(angles), np.sin(angles)], 1)
    return rays * (joint_reach / np.maximum(rays @ _DIRECTIONS, 1e-6)).min(axis=1, keepdims=True)


def _visible_shade(color: str, background: Rgb, rng: np.random.Generator) -> Rgb:
    while True:
        shade = random_shade(color, rng)
        if max(abs(ours - theirs) for ours, theirs in zip(shade, background, strict=True)) > 60:
            return shade


def _on_background(image: np.ndarray, boxes: np.ndarray, background: Rgb) -> np.ndarray:
    """Whether the middle and the corners of each box are still unpainted."""
    x1, y1, x2, y2 = (boxes * len(image)).clip(0, len(image) - 1).astype(int).T
    probes = image[[y1, y1, y2, y2, (y1 + y2) // 2], [x1, x2, x1, x2, (x1 + x2) // 2]]
    return (probes == background).all(axis=(0, 2))


def _degrade(image: np.ndarray, smallest: float, rng: np.random.Generator) -> np.ndarray:
    """Blur, noise and JPEG's artefacts, each now and then."""
    if rng.random() < 0.1:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.3, min(1.2, smallest / 10)))
    if rng.random() < 0.06:
        noise = rng.integers(0, rng.integers(4, 30), image.shape, np.uint8)
        image = cv2.addWeighted(image, 1, noise, 1, -float(noise[0].mean()))
    if rng.random() < (0.35 if len(image) < 200 else 0.1):
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35 if smallest > 9 else 65, 96))]
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), quality)[1]
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))[..., ::-1].copy()
    return image


def _foreign_image(rng: np.random.Generator) -> Example:
    """Shading, texture and edges at every scale, as photographs have."""
    shape = (INPUT_SIDE, INPUT_SIDE)
    saturation, roughness = rng.random(), rng.uniform(0.5, 0.95)

    def cloud() -> np.ndarray:
        total = np.zeros((*shape, 3), np.float32) + rng.uniform(40, 210)
        for octave in range(6):
            grid = rng.normal(size=(2 + 2 ** (octave + 1),) * 2 + (4,)).astype(np.float32)
            layer = cv2.resize(grid[..., :1] + saturation * grid[..., 1:], shape)
            total += layer * 35 * roughness**octave
        return total

    image = cloud()
    for _ in range(rng.integers(3)):
        image = np.where(cloud()[..., :1] > 125, cloud(), image)
    pixels = image.clip(0, 255).astype(np.uint8)
    return Example(pixels, np.zeros((0, 4)), np.zeros((0, 2), int), foreign=True)

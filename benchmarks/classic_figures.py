"""Sparse and crowded figures of the classic three colours and shapes, drawn with Pillow."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from unseen_figures import Figure

COLORS = ("red", "yellow", "blue")
SHAPES = ("square", "circle", "triangle")
PALETTES = [
    ("red", "yellow", "blue"),
    ("firebrick", "gold", "royalblue"),
    ("crimson", "#f0e442", "#0072b2"),
    ("#d62728", "#e6c619", "#16738f"),
]


@dataclass(frozen=True)
class Family:
    counts: tuple[int, int]
    sizes: tuple[float, float]
    sides: tuple[int, int] = (600, 600)
    touching: bool = False
    rough: bool = False
    """With outlines or JPEG artefacts, and not square."""


FAMILIES = {
    "2 to 9 objects of 2.7% to 54%": (400, Family((2, 9), (0.027, 0.54), (300, 640))),
    "the same, rough": (400, Family((2, 9), (0.027, 0.54), (300, 640), rough=True)),
    "40 to 120 objects of 1.3% to 4%": (40, Family((40, 120), (0.0134, 0.04))),
    "120 objects of 8 px": (20, Family((120, 120), (0.0134, 0.0134))),
    "100 touching circles of one colour": (40, Family((100, 100), (0.0134, 0.07), touching=True)),
}


def scatter(family: Family, height: float, rng: np.random.Generator) -> np.ndarray:
    """Square boxes that do not overlap, or whose inscribed circles touch."""
    count = rng.integers(*family.counts, endpoint=True)
    centres, radii = np.zeros((0, 2)), np.zeros(0)
    for _ in range(50 * count):
        radius = np.exp(rng.uniform(*np.log(family.sizes))) / 2
        centre = rng.uniform(0, (1, height))
        if family.touching and len(radii):
            other, angle = rng.integers(len(radii)), rng.uniform(0, 2 * np.pi)
            centre = centres[other] + (radii[other] + radius) * np.r_[np.cos(angle), np.sin(angle)]
        apart = np.linalg.norm(centres - centre, 2 if family.touching else np.inf, axis=1)
        inside = (centre > radius).all() and (centre + radius < (1, height)).all()
        if inside and (apart > radii + radius - 1e-9).all():
            centres, radii = np.vstack([centres, centre]), np.r_[radii, radius]
        if len(radii) == count:
            break
    return np.hstack([centres - radii[:, None], centres + radii[:, None]])


def drawn_figure(family: Family, rng: np.random.Generator) -> Figure:
    width = int(rng.integers(*family.sides, endpoint=True))
    height = int(width * rng.uniform(0.6, 1)) if family.rough else width
    boxes = scatter(family, height / width, rng)
    labels = rng.integers(3, size=(len(boxes), 2))
    if family.touching:
        labels[:] = rng.integers(3), SHAPES.index("circle")
    fine = int(rng.choice([1, 3]))
    outlined = family.rough and rng.random() < 0.5
    image = Image.new("RGB", (width * fine, height * fine), (int(rng.integers(150, 256)),) * 3)
    pen, palette = ImageDraw.Draw(image), PALETTES[rng.integers(len(PALETTES))]
    corners = np.rint(boxes * width * fine) - (0, 0, 1, 1)
    for (x1, y1, x2, y2), (color, shape) in zip(corners.tolist(), labels, strict=True):
        style = (palette[color], "black" if outlined else None, fine)
        if SHAPES[shape] == "triangle":
            pen.polygon([(x1, y2), (x2, y2), ((x1 + x2) / 2, y1)], *style)
        else:
            (pen.ellipse if SHAPES[shape] == "circle" else pen.rectangle)((x1, y1, x2, y2), *style)
    image = image.resize((width, height), Image.Resampling.LANCZOS)
    if family.rough and not outlined:
        image.save(jpeg := io.BytesIO(), "JPEG", quality=int(rng.integers(50, 90)))
        image = Image.open(jpeg)
    colors, shapes = [COLORS[i] for i in labels[:, 0]], [SHAPES[i] for i in labels[:, 1]]
    return Figure(np.asarray(image), boxes, colors, shapes)


def drawn_figures(family: Family, count: int, seed: int = 0) -> list[Figure]:
    rng = np.random.default_rng(seed)
    return [drawn_figure(family, rng) for _ in range(count)]

"""The detector's accuracy and speed: python benchmarks/detector.py PUBLIC_DATA_FOLDER

The unseen figures are drawn here with Pillow, by code that shares nothing with training's.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from PIL import Image, ImageDraw

from rulesight.kandinsky.drawing import draw, encode_png
from rulesight.perception import Detector, load_detector

COLORS = ("red", "yellow", "blue")
SHAPES = ("square", "circle", "triangle")
PALETTES = [
    ("red", "yellow", "blue"),
    ("firebrick", "gold", "royalblue"),
    ("crimson", "#f0e442", "#0072b2"),
    ("#d62728", "#e6c619", "#16738f"),
]


@dataclass(frozen=True)
class Figure:
    image: Path | np.ndarray
    boxes: np.ndarray
    labels: np.ndarray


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


def public_figures(public: Path) -> list[Figure]:
    figures = []
    for path in sorted((public / "objects").glob("*.json")):
        for scene in json.loads(path.read_text())["scenes"]:
            objects = scene["objects"]
            labels = [(COLORS.index(one["color"]), SHAPES.index(one["shape"])) for one in objects]
            boxes = np.array([one["box"] for one in objects])
            figures.append(Figure(path.parent / scene["image_filename"], boxes, np.array(labels)))
    return figures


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
    return Figure(np.asarray(image), boxes, labels)


def drawn_figures(family: Family, count: int, seed: int = 0) -> list[Figure]:
    rng = np.random.default_rng(seed)
    return [drawn_figure(family, rng) for _ in range(count)]


def score(detector: Detector, figures: Sequence[Figure]) -> dict[str, float]:
    """An object is right when a box within a quarter of its size has its colour and shape."""
    detections = detector.detect([figure.image for figure in figures])
    perfect, extras, least, centre_errors, size_errors = 0, 0, [], [], []
    for figure, vectors in zip(figures, detections.vectors, strict=True):
        right = 0
        for box, label in zip(figure.boxes, figure.labels, strict=True) if len(vectors) else ():
            found = vectors[np.abs(vectors[:, :4] - box).max(axis=1).argmin()]
            error, size = found[:4] - box, box[2] - box[0]
            chances = found[[4 + label[0], 7 + label[1], 10]]
            if np.abs(error).max() < size / 4 and chances.min() > 0.5:
                right += 1
                least.append(chances.min())
                centre_errors.append(np.hypot(*(error[:2] + error[2:]) / 2))
                size_errors.append(np.abs(error[2:] - error[:2]).mean() / size)
        extras += len(vectors) - right
        perfect += right == len(vectors) == len(figure.boxes)
    objects = sum(len(figure.boxes) for figure in figures)
    figures_of_merit = {
        "figures": perfect / len(figures),
        "objects": len(least) / objects,
        "extras": extras / objects,
        "over 0.99": np.sum(np.array(least) >= 0.99) / objects,
        "over 0.999": np.sum(np.array(least) >= 0.999) / objects,
        "centre": np.mean(centre_errors),
        "size": np.mean(size_errors),
        "unfamiliar": detections.unfamiliar.mean(),
    }
    return {name: round(float(value), 5) for name, value in figures_of_merit.items()}


def accuracy_rows(public: Path) -> list[tuple[str, str, str]]:
    detector = load_detector()
    result = score(detector, public_figures(public))
    rows = [
        ("Public figures with every object right", f"{result['figures']:.2%}", "99.5%"),
        (
            "Public objects that score 0.99; 0.999",
            f"{result['over 0.99']:.2%}; {result['over 0.999']:.2%}",
            "every clear object 0.99",
        ),
        (
            "Mean error of a public box's centre; of its size",
            f"{result['centre']:.4f} of the side; {result['size']:.1%}",
            "",
        ),
    ]
    for name, (count, family) in FAMILIES.items():
        result = score(detector, drawn_figures(family, count))
        measured = "{objects:.2%} of objects, {figures:.1%} of figures, {extras:.2%} wrong or extra"
        rows.append((f"Unseen figures: {name}", measured.format(**result), "99% of objects"))
    return rows


def seconds_of(code: str, *arguments: object) -> tuple[float, str]:
    """How long a new interpreter takes over some code, and what it prints."""
    started = time.perf_counter()
    command = [sys.executable, "-c", code, *map(str, arguments)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - started, printed


DETECT = """
import sys, time
from pathlib import Path
from rulesight.perception import load_detector
paths = sorted(Path(sys.argv[1]).glob(sys.argv[2]))
detector = load_detector()
detector.detect(paths[:1])
started = time.perf_counter()
detector.detect(paths)
peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(time.perf_counter() - started, int(peak) / 1024)
"""


def speed_rows(folder: Path, count: int) -> list[tuple[str, str, str]]:
    rng = np.random.default_rng(0)
    paths = [folder / f"{number:05}.png" for number in range(count)]
    for path in paths:
        boxes = scatter(Family((2, 9), (0.05, 0.27)), 1, rng)
        colors, shapes = (rng.choice(names, len(boxes)).tolist() for names in (COLORS, SHAPES))
        path.write_bytes(encode_png(draw(boxes, colors, shapes, rng, 640)))

    started = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda path: cv2.imread(str(path)).shape, paths))
    decoding = time.perf_counter() - started

    def detect(pattern: str, cache: str) -> tuple[float, ...]:
        with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(folder / cache)):
            whole, printed = seconds_of(DETECT, folder, pattern)
        return whole, *map(float, printed.split())

    _, cold, peak = detect("*.png", "all")
    _, warm, _ = detect("*.png", "all")
    _, _, tenth_peak = detect("*0.png", "tenth")
    one = min(detect("00000.png", f"one{attempt}")[0] for attempt in range(3))
    torch_import = min(seconds_of("import torch")[0] for _ in range(3))
    return [
        (
            f"Detecting {count:,} PNGs of 640 px",
            f"{count / cold:.0f} a second, {decoding / cold:.2f} of decoding alone",
            "0.7 of decoding",
        ),
        ("Peak memory for a tenth of them; for all", f"{tenth_peak:.0f}; {peak:.0f} MB", "flat"),
        ("The same folder again", f"{warm:.2f} s", "1 s"),
        (
            "Detecting one new image, imports included",
            f"{one:.2f} s, {one / torch_import:.2f} times import torch",
            "1.5 times",
        ),
    ]


def measure(public: Path, count: int = 10_000) -> list[tuple[str, str, str]]:
    """Rows of work, measured figure and target."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, XDG_CACHE_HOME=folder),
    ):
        return accuracy_rows(public) + speed_rows(Path(folder), count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public", type=Path, help="the folder with kandinsky/ and objects/")
    parser.add_argument("--images", type=int, default=10_000, help="how many PNGs to time")
    options = parser.parse_args()
    for row in measure(options.public, options.images):
        print("|", " | ".join(row), "|")

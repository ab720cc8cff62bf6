"""The detector's accuracy and speed: python benchmarks/detector.py PUBLIC_DATA_FOLDER"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import unnamed_things
import unseen_figures
from classic_figures import COLORS, FAMILIES, SHAPES, Family, drawn_figures, scatter
from PIL import ImageColor
from unseen_figures import Figure

from rulesight.kandinsky.drawing import draw, encode_png
from rulesight.perception import load_detector
from rulesight.perception.sighting import box_overlaps, shares_within

FIGURES_OF_A_STYLE = 300
SEED = 1  # The figures of seed 0 were looked at while the detector was made.
ELVIS_BACKGROUND = (211, 211, 211)


def listed_figures(paths):
    """The figures of scenes files that name their images."""
    return [
        Figure(
            path.parent / scene["image_filename"],
            np.array([one["box"] for one in scene["objects"]]),
            *([one[key] for one in scene["objects"]] for key in ("color", "shape")),
        )
        for path in sorted(paths)
        for scene in json.loads(path.read_text())["scenes"]
    ]


def matches(boxes, vectors, least_overlap):
    """For the true objects that were found, the row of each; the best overlaps pair first."""
    overlaps, pairs = box_overlaps(boxes, vectors[:, :4]), {}
    for true, found in sorted(np.argwhere(overlaps > least_overlap), key=lambda at: -overlaps[*at]):
        if true not in pairs and found not in pairs.values():
            pairs[true] = found
    return pairs


def names_of(vector, vocabulary):
    """A colour and a shape, each None if no name has a probability over a half."""
    parts = np.split(vector[4:-1], [len(vocabulary["color"])])
    return tuple(
        names[part.argmax()] if part.max() > 0.5 else None
        for names, part in zip(vocabulary.values(), parts, strict=True)
    )


def score(detector, figures):
    """An object is right when a box with an IoU over a half has its colour and shape."""
    detections, counts = detector.detect([figure.image for figure in figures]), Counter()
    errors = []
    for figure, vectors, flagged in zip(
        figures, detections.vectors, detections.unfamiliar, strict=True
    ):
        pairs = matches(figure.boxes, vectors, 0.5)
        right = sum(
            names_of(vectors[row], detector.vocabulary) == (figure.colors[i], figure.shapes[i])
            for i, row in pairs.items()
        )
        perfect = right == len(vectors) == len(figure.boxes)
        counts.update(right=right, true=len(figure.boxes), extra=len(vectors) - right)
        counts.update(perfect=int(perfect), silent=int(not perfect and not flagged))
        counts.update(alarms=int(perfect and flagged))
        errors += [np.abs(vectors[row, :4] - figure.boxes[i]).mean() for i, row in pairs.items()]
    by_figure = {key: counts[key] / len(figures) for key in ("perfect", "silent", "alarms")}
    by_object = {key: counts[key] / counts["true"] for key in ("right", "extra")}
    return by_figure | by_object | {"box": np.mean(errors)}


def classic_rows(detector, public):
    result = score(detector, listed_figures((public / "objects").glob("*.json")))
    measured = "{perfect:.2%} right, {alarms:.2%} flagged; box edges off by {box:.4f} of the side"
    yield "Public Kandinsky figures", measured.format(**result), "100%"
    for name, (count, family) in FAMILIES.items():
        result = score(detector, drawn_figures(family, count, SEED))
        measured = "{right:.2%} of objects, {perfect:.1%} of figures, {extra:.2%} wrong or extra"
        yield f"Classic: {name}", measured.format(**result), "99% of objects"


def style_rows(detector):
    for name in unseen_figures.STYLES | unseen_figures.FURTHER_STYLES:
        result = score(detector, unseen_figures.figures(name, FIGURES_OF_A_STYLE, SEED))
        kind = "Further" if name in unseen_figures.FURTHER_STYLES else "Style"
        measured = "{perfect:.1%}; {silent:.1%}; {alarms:.1%}".format(**result)
        yield f"{kind}: {name}", measured, "95%; 1%; 2%"


def whole_share(detector, figures):
    """Of the true objects, those that came out as one object, with their box and colour."""
    right = 0
    found = detector.detect([figure.image for figure in figures]).vectors
    for figure, vectors in zip(figures, found, strict=True):
        parts = (shares_within(vectors[:, :4], figure.boxes) > 0.5).sum(axis=0)
        right += sum(
            parts[i] <= 1 and names_of(vectors[row], detector.vocabulary)[0] == figure.colors[i]
            for i, row in matches(figure.boxes, vectors, 0.5).items()
        )
    return right / sum(len(figure.boxes) for figure in figures)


def thing_rows(detector, count=100):
    shares = {}
    for thing, manner in unnamed_things.kinds():
        figures = unnamed_things.figures(thing, manner, count, SEED)
        shares.setdefault(thing, []).append(whole_share(detector, figures))
    for thing, own in shares.items():
        measured = f"{np.mean(own):.1%}; {min(own):.1%} in the worst manner"
        yield f"One object each: {thing}", measured, "99% of objects"


def alike(detections, vocabulary, index, attribute, one, other):
    """What same_color_pair or same_shape_pair says of two rows."""
    if (looks := detections.looks[index].get(attribute)) is not None:
        return np.linalg.norm(looks[one] - looks[other]) < 1
    names = [names_of(detections.vectors[index][row], vocabulary) for row in (one, other)]
    return len({pair[attribute == "shape"] for pair in names}) == 1


def is_half_covered(figure, index):
    """Whether half of its box lies in that of another object of its colour."""
    alike = [
        i for i, name in enumerate(figure.colors) if name == figure.colors[index] and i != index
    ]
    return bool((shares_within(figure.boxes[[index]], figure.boxes[alike]) >= 0.5).any())


def elvis_rows(detector, public):
    """An object stands out if it differs from the background by 30 levels in some channel."""
    figures = listed_figures((public / "elvis").glob("*/scenes.json"))
    detections = detector.detect([figure.image for figure in figures])
    found, found_in_the_open = [], []
    verdicts = {key: [] for key in itertools.product(("color", "shape"), (True, False))}
    for index, figure in enumerate(figures):
        pairs = matches(figure.boxes.clip(0, 1), detections.vectors[index], 0.3)
        shades = np.array([ImageColor.getrgb(name) for name in figure.colors])
        visible = np.flatnonzero(np.abs(shades - ELVIS_BACKGROUND).max(axis=1) >= 30)
        found += [one in pairs for one in visible]
        found_in_the_open += [one in pairs for one in visible if not is_half_covered(figure, one)]
        shapes = [shape.replace("plus", "cross") for shape in figure.shapes]
        for one, other in itertools.pairwise(one for one in visible if one in pairs):
            truths = (shades[one] == shades[other]).all(), shapes[one] == shapes[other]
            for name, truth in zip(("color", "shape"), truths, strict=True):
                said = alike(detections, detector.vocabulary, index, name, pairs[one], pairs[other])
                verdicts[name, truth].append(said == truth)
    measured = f"{np.mean(found):.1%}; {detections.unfamiliar.mean():.0%} of figures flagged"
    yield "ELVIS: objects that stand out and are found", measured, "97%"
    yield (
        "ELVIS: those not half covered by their own colour",
        f"{np.mean(found_in_the_open):.1%}",
        "",
    )
    for name in ("color", "shape"):
        measured = f"{np.mean(verdicts[name, True]):.1%}; {np.mean(verdicts[name, False]):.1%}"
        yield f"ELVIS: `same_{name}_pair` right on like pairs; on unlike ones", measured, ""


def accuracy_rows(public):
    detector = load_detector()
    return [
        *classic_rows(detector, public),
        *style_rows(detector),
        *thing_rows(detector),
        *elvis_rows(detector, public),
    ]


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
            "0.6 of decoding",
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
    parser.add_argument("public", type=Path, help="the folder with kandinsky/, objects/ and elvis/")
    parser.add_argument("--images", type=int, default=10_000, help="how many PNGs to time")
    options = parser.parse_args()
    for row in measure(options.public, options.images):
        print("|", " | ".join(row), "|")

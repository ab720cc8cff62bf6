"""Whole commands on crowded images, and on labels that no rule fits exactly."""

import json
import random
import tempfile
from pathlib import Path

import everyday
import numpy as np
from harness import RULESIGHT, timed
from PIL import Image, ImageDraw

from rulesight import sample_scenes
from rulesight.data.scenes_file import write_scenes

SIDE, RADIUS, CIRCLES = 640, 14, 100
COLORS = ("red", "yellow", "blue")
SHAPES = ("square", "circle", "triangle")
TWO_CLAUSES = """
kp(X) :- in(A,X), in(B,X), color(A,red), shape(A,circle), left_of(A,B), color(B,blue).
kp(X) :- in(A,X), in(B,X), shape(A,triangle), closeby(A,B), same_color_pair(A,B).
"""


def circles(rng):
    """Centres, of which any two touch or are well apart, and whether each pair touches."""
    centres = rng.uniform(RADIUS, SIDE - RADIUS, (1, 2))
    while len(centres) < CIRCLES:
        turn = rng.uniform(0, 2 * np.pi)
        new = rng.choice(centres) + 2 * RADIUS * np.array([np.cos(turn), np.sin(turn)])
        new = new if rng.random() < 0.75 else rng.uniform(0, SIDE, 2)
        gaps = np.linalg.norm(centres - new, axis=1) - 2 * RADIUS
        if (abs(new - SIDE / 2) < SIDE / 2 - RADIUS).all() and ((abs(gaps) < 1) | (gaps > 8)).all():
            centres = np.vstack([centres, new])
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    return centres, (distances > 0) & (distances < 2 * RADIUS + 1)


def draw_circles(folder, train=400, test=100):
    """True if some red circle touches at least three blue ones."""
    rng = np.random.default_rng(0)
    for number in range(train + test):
        wanted, label = number % 2 == 1, None
        while label != wanted:
            (centres, touching), colors = circles(rng), rng.choice(COLORS, CIRCLES)
            label = bool((touching[colors == "red"][:, colors == "blue"].sum(1) >= 3).any())
        image = Image.new("RGB", (SIDE, SIDE), "lightgrey")
        for centre, color in zip(centres, colors, strict=True):
            ImageDraw.Draw(image).circle(tuple(centre), RADIUS, str(color))
        place = folder / ("train" if number < train else "test") / str(label).lower()
        place.mkdir(parents=True, exist_ok=True)
        image.save(place / f"{number}.png")
    return folder


def randomly_labelled(count, sizes, labels, attributes=0):
    """Objects lie anywhere, and may have further attributes of three values each."""
    rng = random.Random(0)

    def thing():
        side = rng.uniform(0.02, 0.1)
        x, y = rng.uniform(0, 1 - side), rng.uniform(0, 1 - side)
        looks = {"color": rng.choice(COLORS), "shape": rng.choice(SHAPES)}
        further = {f"key{number}": rng.choice("abc") for number in range(attributes)}
        return {"box": [x, y, x + side, y + side], **looks, **further}

    return [
        {"objects": [thing() for _ in range(rng.choice(sizes))], "label": rng.choice(labels)}
        for _ in range(count)
    ]


def flipped(scenes):
    wrong = random.Random(0).sample(range(len(scenes)), len(scenes) // 10)
    return [one | {"label": one["label"] != (i in wrong)} for i, one in enumerate(scenes)]


def smallest_flipped():
    rule = next(one for one in everyday.RULES if one.name.startswith("the_smallest_is_in_the"))
    return flipped(everyday.draw(rule, random.Random(0), 600, everyday.USUAL_SIZES))


def two_clauses_flipped(folder):
    write_scenes(sample_scenes(TWO_CLAUSES, 600, 0, 0)[0], folder / "exact.json")
    return flipped(json.loads((folder / "exact.json").read_text())["scenes"])


def learned(folder, data):
    if isinstance(data, list):
        (folder / "scenes.json").write_text(json.dumps(data))
        data = folder / "scenes.json"
    return timed(*RULESIGHT, "learn", "-o", folder / "run", "--json", data)


def crowded_rows(folder):
    timing = learned(folder, draw_circles(folder / "circles"))
    result = json.loads(timing.output)
    print(*(one["clause"] for one in result["program"]), result["seconds"])
    figure = f"{timing.seconds:.0f} s, {timing.gigabytes:.2f} GB"
    figure += f", accuracy {result['accuracy']['test']:.3f}"
    yield "A red circle touches three blue ones, 400 images of 100", figure, "30 s, 2 GB"


def inexact_rows(folder):
    for work, scenes, target in (
        ("600 scenes, two clauses, a tenth flipped", two_clauses_flipped(folder), "2.5"),
        ("The same for a rule about the smallest object", smallest_flipped(), ""),
        (
            "1,000 scenes of 10 to 16 objects, random labels",
            randomly_labelled(1000, range(10, 17), (True, False)),
            "6",
        ),
        ("500 scenes, 30 random classes", randomly_labelled(500, range(4, 9), range(30)), "8"),
    ):
        timing = learned(folder, scenes)
        figure = f"{timing.seconds:.1f} s, {timing.imports:.1f} imports, {timing.gigabytes:.2f} GB"
        yield work, figure, target


def scaling_rows(folder):
    """From 1,000 scenes of 6 objects with 2 attributes, and 3 random classes."""
    usual = {"count": 1000, "sizes": [6], "labels": range(3)}
    seconds = learned(folder, randomly_labelled(**usual)).seconds
    for name, change in (
        ("scenes", {"count": 10_000}),
        ("objects", {"sizes": [60]}),
        ("attributes", {"attributes": 18}),
        ("classes", {"labels": range(30)}),
    ):
        timing = learned(folder, randomly_labelled(**usual | change))
        figure = f"{timing.seconds / seconds:.1f} times {seconds:.1f} s, {timing.gigabytes:.2f} GB"
        yield f"Ten times the {name}", figure, "10 times, 4 GB"


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [*crowded_rows(folder), *inexact_rows(folder), *scaling_rows(folder)]

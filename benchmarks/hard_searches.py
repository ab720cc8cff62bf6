"""Whole commands on crowded images, and on labels that no rule fits exactly."""

import json
import random
import tempfile
from pathlib import Path

import everyday
import numpy as np
from everyday_scenes import record, scattered
from harness import RULESIGHT, timed
from PIL import Image, ImageDraw

SIDE, RADIUS, CIRCLES = 640, 14, 100
COLORS = ("red", "yellow", "blue")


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


def randomly_labelled(count, sizes, labels):
    rng = random.Random(0)
    figures = (scattered(rng, rng.choice(sizes)) for _ in range(count))
    return [record(things, things, None) | {"label": rng.choice(labels)} for things in figures]


def two_clauses_flipped():
    rule = next(one for one in everyday.RULES if one.name.startswith("the_smallest_is_in_the"))
    scenes = everyday.draw(rule, random.Random(0), 600, everyday.USUAL_SIZES)
    return [one | {"label": one["label"] != (i % 10 == 0)} for i, one in enumerate(scenes)]


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        learn = (*RULESIGHT, "learn", "-o", folder / "run", "--json")
        timing = timed(*learn, draw_circles(folder / "circles"))
        result = json.loads(timing.output)
        print(*(one["clause"] for one in result["program"]), result["seconds"])
        figure = f"{timing.seconds:.0f} s, {timing.gigabytes:.2f} GB"
        figure += f", accuracy {result['accuracy']['test']:.3f}"
        rows = [("A red circle touches three blue ones, 400 images of 100", figure, "30 s, 2 GB")]
        for work, scenes, target in (
            ("600 scenes, two clauses, a tenth flipped", two_clauses_flipped(), 2.5),
            (
                "1,000 scenes of 10 to 16 objects, random labels",
                randomly_labelled(1000, range(10, 17), (True, False)),
                6,
            ),
            ("500 scenes, 30 random classes", randomly_labelled(500, range(4, 9), range(30)), 8),
        ):
            (folder / "scenes.json").write_text(json.dumps(scenes))
            timing = timed(*learn, folder / "scenes.json")
            figure = (
                f"{timing.seconds:.1f} s, {timing.imports:.1f} imports, {timing.gigabytes:.2f} GB"
            )
            rows.append((work, figure, f"{target} imports"))
        return rows

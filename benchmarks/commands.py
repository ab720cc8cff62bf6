"""Whole commands, on small and on large inputs."""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

from harness import RULESIGHT, timed

from rulesight import sample_scenes
from rulesight.data.scenes_file import write_scenes
from rulesight.kandinsky.drawing import encode_png
from rulesight.kandinsky.folder import draw_scene

OPENING = "kp(X) :- in(A,X), in(B,X), color(A,red), shape(A,triangle), closeby(A,B), color(B,blue)"
CROWDED_RULES = {
    "two": f"{OPENING}, shape(B,square).",
    "three": f"{OPENING}, in(C,X), closeby(B,C), color(C,yellow).",
}
FIGURES = 10_000


def encoding_seconds(count):
    """What every core needs just to encode that many figures."""
    scenes, _ = sample_scenes("red-triangle", 500, 0, 0)
    images = [draw_scene(scenes, i, 0, 640) for i in range(len(scenes))]
    start = time.perf_counter()
    with ThreadPoolExecutor(cpu_count()) as pool:
        encoded = sum(1 for _ in pool.map(encode_png, images * 4))
    return (time.perf_counter() - start) * count / encoded


def image_rows(folder):
    figures, run, cache = folder / "figures", folder / "run", folder / "cache"
    sizes = ("--train", FIGURES - 1000, "--val", 0, "--test", 1000, "--size", 640)
    drawn = timed(*RULESIGHT, "generate", "red-triangle", "-o", figures, *sizes)
    figure = f"{drawn.seconds:.1f} s; encoding alone {encoding_seconds(FIGURES):.1f} s"
    yield "`generate`, 10,000 figures of 640 px", figure, "limited by encoding"
    for state in ("cold", "warm"):
        timing = timed(*RULESIGHT, "learn", figures, "-o", run, cache_home=cache)
        yield (
            f"`learn` on them, {state} cache",
            f"{timing.seconds:.1f} s, {timing.gigabytes:.2f} GB",
            "",
        )
    page = folder / "report.html"
    timing = timed(*RULESIGHT, "report", run, figures, "-o", page, cache_home=cache)
    figure = f"{timing.seconds:.1f} s, {page.stat().st_size / 1e6:.1f} MB"
    yield "`report` on them, warm cache", figure, "20 s, 20 MB"

    cold = timed(*RULESIGHT, "report", run, figures, "-o", page)
    detection = timed(*RULESIGHT, "detect", figures, "-o", folder / "detected.json")
    figure = f"{cold.seconds:.1f} s: `detect` and {cold.imports - detection.imports:.1f} imports"
    yield "`report` on them, cold cache", figure, "detection and 5 imports"

    image = next(figures.rglob("*.png"))
    for name, arguments, target in (
        ("`--help`", ["--help"], 0.25),
        ("`show`", ["show", run], 0.25),
        ("`predict`, one new image", ["predict", run, image], 1.5),
        ("`explain`, one new image", ["explain", run, image], 1.5),
    ):
        yield name, f"{timed(*RULESIGHT, *arguments, rounds=5).imports:.2f} imports", f"{target}"


def learning_row(folder, work, target, pattern, count, **options):
    path = folder / "scenes.json"
    write_scenes(sample_scenes(pattern, count, 0, 200, seed=1000, **options)[0], path)
    timing = timed(*RULESIGHT, "learn", path, "-o", folder / "run", "--json")
    accuracy = json.loads(timing.output)["accuracy"]["test"]
    return (
        work,
        f"{timing.seconds:.1f} s, {timing.gigabytes:.2f} GB, accuracy {accuracy:.3f}",
        target,
    )


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [*image_rows(folder)]
        for count, target in ((10_000, "5 s"), (100_000, "12 times that, 4 GB")):
            work = f"`learn`, {count:,} scenes of 6 objects"
            rows.append(learning_row(folder, work, target, "red-triangle", count))
        for objects, radius, target in ((30, 0.1, "10 s"), (100, 0.045, "60 s, 4 GB")):
            for size, rule in CROWDED_RULES.items():
                work = f"`learn`, a {size}-object rule, 1,000 scenes of {objects} objects"
                options = {"objects": [objects], "thresholds": {"closeby": radius}}
                rows.append(learning_row(folder, work, target, rule, 1000, **options))
        return rows

"""Draws labelled scenes into an image folder."""

import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from os import cpu_count
from pathlib import Path

import numpy as np

from rulesight.data.scenes_file import write_scenes
from rulesight.errors import RulesightError
from rulesight.kandinsky.drawing import draw, encode_png
from rulesight.progress import progress
from rulesight.scenes.labels import UNLABELLED
from rulesight.scenes.scenes import Scenes, column
from rulesight.scenes.schema import BOX

SCENES, RULES = "scenes.json", "rules.pl"


def check_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise RulesightError(f"{folder} exists and is not empty. Choose another folder.")


def draw_scene(scenes: Scenes, index: int, seed: int, size: int | None = None) -> np.ndarray:
    """The RGB figure of one scene. Its shades depend only on the seed and the index."""
    vectors, schema = scenes.objects(index), scenes.schema
    colors, shapes = (
        [schema.by_name[name].values[i] for i in vectors[:, schema.columns[name]].argmax(1)]
        for name in ("color", "shape")
    )
    return draw(vectors[:, BOX], colors, shapes, np.random.default_rng([seed, index]), size)


def write_folder(scenes: Scenes, rules: str, folder: Path, seed: int, size: int | None) -> None:
    """The folder appears whole or not at all, with the true objects and rules beside the images."""
    check_folder(folder)
    folder = folder.resolve()
    scratch = folder.with_name(f".{folder.name}-{uuid.uuid4().hex[:8]}")
    paths = [
        scratch / (Path(split, label) if label else UNLABELLED[0]) / f"{i:06}.png"
        for i, (split, label) in enumerate(zip(scenes.splits, scenes.labels, strict=True))
    ]
    pool = ThreadPoolExecutor(cpu_count())
    try:
        for parent in {path.parent for path in paths}:
            parent.mkdir(parents=True, exist_ok=True)

        def write(index: int) -> None:
            paths[index].write_bytes(encode_png(draw_scene(scenes, index, seed, size)))

        with progress("Drawing figures", len(scenes)) as advance:
            for _ in pool.map(write, range(len(scenes))):
                advance(1)
        write_scenes(replace(scenes, images=column(paths)), scratch / SCENES)
        (scratch / RULES).write_text(rules, encoding="utf-8")
        if folder.exists():  # it may be the working folder, or a mount point
            for entry in sorted(scratch.iterdir()):
                shutil.move(entry, folder)
        else:
            scratch.rename(folder)
    finally:
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(scratch, ignore_errors=True)

"""detect and generate."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulesight.cli.options import (
    Colors,
    Detector,
    Device,
    Inputs,
    Json,
    Labels,
    Plugins,
    Seed,
    Shapes,
    Thresholds,
    given,
    load_plugins,
    output,
    parse_thresholds,
    split_names,
)
from rulesight.errors import RulesightError
from rulesight.files import check_own


def detect(
    paths: Inputs,
    out: Annotated[Path, Option("--out", "-o", help="The scenes file to write.")],
    labels: Labels = None,
    detector: Detector = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Find the objects in images, and write them as a scenes file."""
    from rulesight.data.loader import Loader
    from rulesight.data.scenes_file import DETECTED, write_scenes

    with output(as_json) as emit:
        check_own(out, DETECTED)
        scenes = Loader(detector, device or "auto").load(paths, labels)
        write_scenes(scenes, out, DETECTED)
        emit(
            {"output": str(out), "scenes": len(scenes), "objects": len(scenes.vectors)},
            f"Wrote {len(scenes.vectors)} objects of {len(scenes)} images to {out}",
        )


def generate(
    pattern: Annotated[
        str,
        Argument(
            metavar="PATTERN",
            help="A rules file, or twopairs, threepairs, closeby, red-triangle, online-pair or "
            "nine-circles.",
        ),
    ],
    out: Annotated[Path, Option("--out", "-o", help="A new folder, or a .json scenes file.")],
    train: Annotated[int, Option(help="Training figures, both labels together.")] = 400,
    val: int = 100,
    test: int = 100,
    unlabelled: int = 0,
    objects: Annotated[str | None, Option(help="Objects in a figure: 6, or 4-8.")] = None,
    colors: Colors = None,
    shapes: Shapes = None,
    threshold: Thresholds = None,
    size: Annotated[int | None, Option(min=64, max=4096, help="Pixels. [default: varied]")] = None,
    seed: Seed = 0,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Draw a labelled image folder, in which most negatives are near misses."""
    with output(as_json) as emit:
        from rulesight.devices import pick_device
        from rulesight.generation import generate as write

        pick_device(device or "cpu", heavy=False)
        sizes = {"train": train, "val": val, "test": test, "unlabelled": unlabelled}
        scenes = write(
            pattern,
            out,
            *sizes.values(),
            size=size,
            objects=_object_counts(objects),
            palette=given(color=split_names(colors), shape=split_names(shapes)),
            thresholds=parse_thresholds(threshold),
            predicates=load_plugins(plugin),
            seed=seed,
        )
        emit(
            {"output": str(out), "figures": len(scenes), **sizes},
            f"Wrote {len(scenes)} figures to {out}",
        )


def _object_counts(text: str | None) -> range | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d{1,4})(?:\s*-\s*(\d{1,4}))?\s*", text)
    if not match or not (counts := range(int(match[1]), int(match[2] or match[1]) + 1)):
        raise RulesightError(f"Write --objects as a number or a range such as 4-8, not '{text}'.")
    return counts

"""train-detector."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rulesight.cli.options import Colors, Device, Json, Seed, Shapes, output, split_names
from rulesight.errors import RulesightError


def train_detector(
    out: Annotated[Path, Option("--out", "-o", help="The detector folder to write.")],
    data: Annotated[Path | None, Option(help="The YAML file of a YOLO-format data set.")] = None,
    colors: Colors = None,
    shapes: Shapes = None,
    steps: Annotated[int | None, Option(help="Batches of images to train on.")] = None,
    seed: Seed = 0,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Train the YOLO, on drawn figures or on your own labelled images.

    If it is interrupted, the same command goes on from where it was.
    """
    with output(as_json) as emit:
        if data and (colors or shapes):
            raise RulesightError(
                "--colors and --shapes are for drawn figures. Leave out either them or --data."
            )
        from rulesight.devices import pick_device
        from rulesight.kandinsky.drawing import COLORS, SHAPES
        from rulesight.kandinsky.training_figures import TrainingFigures
        from rulesight.perception.training import train_detector as train
        from rulesight.perception.yolo_data import read_yolo_data

        device = pick_device(device or "auto", heavy=True)
        if data:
            results = train(*read_yolo_data(data, seed), out, steps, seed, device)
        else:
            vocabulary = {
                "color": tuple(split_names(colors) or COLORS),
                "shape": tuple(split_names(shapes) or SHAPES),
            }
            draw = TrainingFigures(vocabulary["color"], vocabulary["shape"])
            results = train(draw, vocabulary, out, steps, seed, device)
        emit(results, f"Saved the detector in {out}. Use it with --detector {out}")

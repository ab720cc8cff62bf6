"""train-detector."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rulesight.cli.data import Colors, Seed, Shapes
from rulesight.cli.options import Device, Json, given, output, split_names
from rulesight.errors import RulesightError


def train_detector(
    out: Annotated[Path, Option("--out", "-o", help="The detector folder to write.")],
    data: Annotated[Path | None, Option(help="The YAML file of a YOLO-format data set.")] = None,
    colors: Colors = None,
    shapes: Shapes = None,
    steps: Annotated[int | None, Option(help="Batches of 16 images.")] = None,
    seed: Seed = 0,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Train the YOLO, on drawn figures or on your own labelled images."""
    with output(as_json) as emit:
        if data and (colors or shapes):
            raise RulesightError(
                "--colors and --shapes are for drawn figures. Leave out them or --data."
            )
        from rulesight.devices import pick_device
        from rulesight.kandinsky.training_figures import training_figures
        from rulesight.perception.training import train_detector as train
        from rulesight.perception.yolo_data import read_yolo_data
        from rulesight.scenes.schema import STANDARD_VALUES

        if data:
            examples, vocabulary = read_yolo_data(data, seed)
        else:
            chosen = given(color=split_names(colors), shape=split_names(shapes))
            vocabulary = STANDARD_VALUES | {name: tuple(values) for name, values in chosen.items()}
            examples = training_figures(vocabulary["color"], vocabulary["shape"], seed)
        figures = train(examples, vocabulary, out, steps, seed, pick_device(device or "auto", True))
        emit(figures, f"Saved the detector in {out}. Use it with --detector {out}")

"""A user's program: detects with rulesight, trains with ultralytics, and detects with the result.

It runs in an empty folder, and writes what it saw to seen.json. No call reaches the network.
"""

import io
import json
import logging
import os
import sys
import warnings
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

SIDE = 64
MODEL = """
backbone: [[-1, 1, Conv, [8, 3, 2]], [-1, 1, Conv, [16, 3, 2]], [-1, 1, Conv, [16, 3, 2]]]
head: [[[-1], 1, Detect, [nc]]]
nc: 2
"""
seen, network_calls = {}, []


def refuse_the_network(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        network_calls.append(event)
        raise OSError("There is no network.")


def process_state():
    logger = logging.getLogger("ultralytics")
    return {
        "logger": (logger.level, logger.propagate, [*logger.handlers]),
        "environment": dict(os.environ),
        "warning filters": [*warnings.filters],
        "print options": np.get_printoptions(),
        "patches": (Image.open, torch.save),
        "threads": (torch.get_num_threads(), cv2.getNumThreads()),
        "safe globals": set(torch.serialization.get_safe_globals()),
        "generator": torch.get_rng_state().tolist(),
        "module": sys.modules.get("ultralytics"),
        "settings": [path.read_text() for path in Path("settings").rglob("*.json")],
        "network calls": len(network_calls),
    }


@contextmanager
def watched(step):
    before = process_state()
    with redirect_stdout(io.StringIO()) as printed:
        yield
    after = process_state()
    seen[step] = {"changed": [key for key in before if before[key] != after[key]]}
    seen[step]["printed"] = printed.getvalue()


def draw_data_set():
    """In each grey image, a bright square and a dark one."""
    rng = np.random.default_rng(0)
    for folder in ("images", "labels"):
        Path(folder).mkdir()
    for number in range(16):
        image, rows = np.full((SIDE, SIDE), 128, np.uint8), []
        for label, left in enumerate(rng.permutation([4, 36])):
            x, y = left + rng.integers(8), rng.integers(4, 44)
            image[y : y + 16, x : x + 16] = (255, 0)[label]
            rows.append(f"{label} {(x + 8) / SIDE} {(y + 8) / SIDE} 0.25 0.25")
        Image.fromarray(image).save(f"images/{number}.png")
        Path(f"labels/{number}.txt").write_text("\n".join(rows))
    Path("data.yaml").write_text("{train: images, val: images, channels: 1, names: [on, off]}")


def main():
    sys.addaudithook(refuse_the_network)
    draw_data_set()
    images = sorted(Path("images").iterdir())[:4]
    with watched("before ultralytics"):
        from rulesight.perception import load_detector

        load_detector().detect(images)

    import ultralytics

    seen["their settings"] = str(ultralytics.settings.file)
    seen["their flags"] = [ultralytics.utils.VERBOSE, ultralytics.utils.AUTOINSTALL]
    seen["their logging"] = ultralytics.utils.LOGGER.isEnabledFor(logging.INFO)
    (ultralytics.settings.file.parent / "Arial.ttf").touch()  # or its trainer would fetch one
    Path("tiny.yaml").write_text(MODEL)
    model = ultralytics.YOLO("tiny.yaml", task="detect")
    quick = {"optimizer": "Adam", "lr0": 0.02, "warmup_epochs": 0, "nbs": 8, "batch": 8}
    plain = {"mosaic": 0, "scale": 0, "hsv_v": 0, "amp": False, "plots": False, "val": False}
    where = {"project": Path.cwd(), "name": "run", "device": "cpu", "workers": 0}
    model.train(data="data.yaml", imgsz=SIDE, epochs=25, **quick, **plain, **where)
    results = model.predict(images, iou=0.6, agnostic_nms=True, device="cpu")
    seen["theirs"] = [torch.cat([r.boxes.xyxyn, r.boxes.cls[:, None]], 1).tolist() for r in results]

    Path("detector.yaml").write_text("{checkpoint: run/weights/best.pt, classes: [on, off]}")
    with watched("after ultralytics"):
        found = load_detector(Path("detector.yaml")).detect(images).vectors
        with suppress(ValueError):
            load_detector().detect([Path("data.yaml")])  # not an image
    seen["ours"] = [np.c_[rows[:, :4], rows[:, 4:6].argmax(1)].tolist() for rows in found]
    Path("seen.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    main()

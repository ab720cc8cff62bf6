"""One small data set, written in the formats of other tools."""

import csv
import json
import random

import numpy as np
from PIL import Image

from rulesight.data.loader import Loader
from rulesight.scenes.describing import describe_scene
from rulesight.scenes.labels import meaning_of

WIDTH, HEIGHT = 80, 40
KINDS = ("cat", "dog", "traffic light")


def pets(count=30):
    """Scenes with boxes in pixels, true where there is a cat and a dog. The last third is test."""
    rng, scenes = random.Random(0), []
    for number in range(count):
        places = [(rng.randrange(60), rng.randrange(30)) for _ in range(number % 5)]
        objects = [{"kind": rng.choice(KINDS), "box": [x, y, x + 20, y + 10]} for x, y in places]
        label = {"cat", "dog"} <= {one["kind"] for one in objects}
        split = "test" if number >= count * 2 / 3 else "train"
        scenes.append(
            {"name": f"p{number:02}.png", "objects": objects, "label": label, "split": split}
        )
    return scenes


def as_records(scenes):
    return [
        {"label": scene["label"], "split": scene["split"]}
        | {"objects": [one | {"box": [x / WIDTH for x in one["box"]]} for one in scene["objects"]]}
        for scene in scenes
    ]


def content(data, labels=None):
    """What was read, without the scenes' names."""
    scenes = Loader().load(data, labels)
    labels = [label and meaning_of(label) for label in scenes.labels]
    return [(describe_scene(scenes, i), labels[i], scenes.splits[i]) for i in range(len(scenes))]


def write_pictures(scenes, folder):
    """Each object is a white rectangle."""
    folder.mkdir(parents=True, exist_ok=True)
    for scene in scenes:
        pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        for x1, y1, x2, y2 in (one["box"] for one in scene["objects"]):
            pixels[y1:y2, x1:x2] = 255
        Image.fromarray(pixels).save(folder / scene["name"])


def write_csv(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def write_labels(scenes, path):
    rows = [[scene["name"], scene["label"], scene["split"]] for scene in scenes]
    return write_csv(path, [["file", "label", "split"], *rows])


def coco(scenes):
    size = {"width": WIDTH, "height": HEIGHT, "license": 0, "date_captured": 0, "flickr_url": ""}
    annotations = [
        {"image_id": number, "category_id": KINDS.index(one["kind"]) + 1, "iscrowd": 0, "area": 200}
        | {"bbox": [*one["box"][:2], 20, 10], "segmentation": []}
        for number, scene in enumerate(scenes, 100)
        for one in scene["objects"]
    ]
    return {
        "images": [{"id": i, "file_name": one["name"]} | size for i, one in enumerate(scenes, 100)],
        "annotations": [one | {"id": i} for i, one in enumerate(annotations)],
        "categories": [{"id": 0, "name": "pets", "supercategory": "none"}]
        + [{"id": i, "name": kind, "supercategory": "pets"} for i, kind in enumerate(KINDS, 1)],
    }


def write_json(document, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def write_yolo(scenes, folder):
    for split in ("train", "test"):
        own = [scene for scene in scenes if scene["split"] == split]
        write_pictures(own, folder / split / "images")
        (folder / split / "labels").mkdir()
        for scene in (scene for scene in own if scene["objects"]):
            lines = [
                f"{KINDS.index(one['kind'])} {(one['box'][0] + 10) / WIDTH} "
                f"{(one['box'][1] + 5) / HEIGHT} {20 / WIDTH} {10 / HEIGHT}\n"
                for one in scene["objects"]
            ]
            (folder / split / "labels" / scene["name"]).with_suffix(".txt").write_text(
                "".join(lines)
            )
    (folder / "data.yaml").write_text(
        f"train: ../train/images\nval: ../train/images\ntest: ../test/images\nnames: {[*KINDS]}\n"
    )
    return folder / "data.yaml"


def object_rows(scenes):
    header = [
        "filename",
        "width",
        "height",
        "class",
        "xmin",
        "ymin",
        "xmax",
        "ymax",
        "label",
        "split",
    ]
    return [header] + [
        [scene["name"], WIDTH, HEIGHT, one.get("kind"), *one["box"], scene["label"], scene["split"]]
        for scene in scenes
        for one in scene["objects"] or [{"box": [None] * 4}]
    ]

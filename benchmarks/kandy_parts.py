"""Rules about stacks and rows, learned from 250 images in KANDY's style."""

import random
import time

import everyday
import numpy as np
from unseen_figures import kandy_picture

from rulesight import RuleLearner

SIDE, TRAIN, TEST = 224, 250, 300
RULES = (
    "some_part_is_a_triangle_on_a_square_of_its_size",
    "all_parts_share_a_colour",
    "if_a_house_then_a_car",
)


def picture(scene, rng):
    """Each object is up to a pixel larger or smaller than it should be."""
    objects = []
    for one in scene["objects"]:
        left, top, right, bottom = SIDE * np.array(one["box"])
        size = round(right - left) + int(rng.integers(-1, 2))
        objects.append(((left + right) / 2, (top + bottom) / 2, size, one["color"], one["shape"]))
    return kandy_picture(objects, rng).image


def measure():
    rows, rng = [], np.random.default_rng(0)
    for rule in (one for one in everyday.RULES if one.name in RULES):
        scenes = everyday.draw(rule, random.Random(0), TRAIN + TEST, everyday.USUAL_SIZES)
        images, labels = [picture(one, rng) for one in scenes], [one["label"] for one in scenes]
        start = time.perf_counter()
        model = RuleLearner().fit(images[:TRAIN], labels[:TRAIN])
        seconds = time.perf_counter() - start
        accuracy = everyday.balanced_accuracy(labels[TRAIN:], model.predict(images[TRAIN:]))
        model.show(brief=True)
        rows.append((rule.name.replace("_", " "), f"{accuracy:.3f}, {seconds:.0f} s", "0.97"))
    return rows

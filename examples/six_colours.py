"""From pixels to a rule in a vocabulary that the shipped detector lacks: six colours, two sizes.

python examples/six_colours.py OUT_FOLDER [--steps N]
"""

import argparse
from pathlib import Path

import numpy as np

from rulesight import RuleLearner, sample_scenes
from rulesight.kandinsky.drawing import draw
from rulesight.perception.examples import Example
from rulesight.perception.training import train_detector

VOCABULARY = {
    "color": ("red", "yellow", "blue", "green", "purple", "orange"),
    "shape": ("square", "circle", "triangle"),
    "size": ("small", "large"),
}
SIDES = {"small": (0.07, 0.11), "large": (0.17, 0.24)}
RULE = """kp(X) :- in(O1,X), in(O2,X), color(O1,green), size(O1,large),
                   color(O2,purple), size(O2,small), same_shape_pair(O1,O2)."""
GRID = 4


def figure(objects, rng):
    """Draws (colour, shape, size) triples, each somewhere in a cell of its own."""
    colors, shapes, sizes = zip(*objects, strict=True)
    sides = np.array([[rng.uniform(*SIDES[size])] for size in sizes])
    cells = np.column_stack(np.divmod(rng.choice(GRID**2, len(objects), replace=False), GRID))
    corners = cells / GRID + rng.random((len(objects), 2)) * (1 / GRID - sides)
    boxes = np.hstack([corners, corners + sides])
    return draw(boxes, colors, shapes, rng, size=256), boxes


def labelled_figures(rng):
    values = [*VOCABULARY.values()]
    while True:
        labels = rng.integers([len(one) for one in values], size=(rng.integers(2, 10), len(values)))
        objects = [[one[i] for one, i in zip(values, row, strict=True)] for row in labels]
        yield Example(*figure(objects, rng), labels)


def main(out, steps=600, figures=400, **settings):
    rng = np.random.default_rng(0)
    train_detector(labelled_figures(rng), VOCABULARY, out / "detector", steps)

    scenes, _ = sample_scenes(RULE, 2 * figures, 0, 0, palette=VOCABULARY, objects=[4, 5, 6])
    images = []
    for i in range(len(scenes)):
        named = [
            np.array(one.values)[scenes.objects(i)[:, scenes.schema.columns[one.name]].argmax(1)]
            for one in scenes.schema.attributes
        ]
        images.append(figure([*zip(*named, strict=True)], rng)[0])

    model = RuleLearner(detector=out / "detector", **settings)
    model.fit(images[:figures], scenes.labels[:figures])
    model.save(out / "run")
    return model, model.score(images[figures:], scenes.labels[figures:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=600)
    model, accuracy = main(**vars(parser.parse_args()))
    print(f"{model.program}\nAccuracy on fresh figures: {accuracy:.3f}")

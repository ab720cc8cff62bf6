"""Pictures of the scenes on which rivals disagree with the learned program."""

import numpy as np

from rulesight.kandinsky.drawing import COLORS, SHAPES, draw, encode_png
from rulesight.learning.summary import Summary
from rulesight.report.pictures import drawn_boxes
from rulesight.scenes.schema import likeliest

FIGURE_SIDE = 400


def draw_rivals(summary: Summary) -> dict[str, bytes]:
    """A picture of each scene on which a rival disagrees, if its objects can be drawn."""
    figures = {}
    for number, rival in enumerate(summary.rivals, start=1):
        objects = rival.scene["objects"]
        colors, shapes = (
            [likeliest(one.get(key)) for one in objects] for key in ("color", "shape")
        )
        drawable = all(one in COLORS for one in colors) and all(one in SHAPES for one in shapes)
        # A picture cannot show the attributes of the scene itself.
        drawable = drawable and rival.scene.keys() <= {"objects", "relationships"}
        if drawable and len(placed := drawn_boxes(objects)) == len(objects):
            boxes = np.array([*placed.values()]).reshape(-1, 4)
            rival.figure = f"rival-{number}.png"
            image = draw(boxes, colors, shapes, np.random.default_rng(0), FIGURE_SIDE)
            figures[rival.figure] = encode_png(image)
    return figures

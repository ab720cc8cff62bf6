"""The three spatial predicates that alphaILP's CLEVR-Hans rules need.

rulesight predict LANGUAGE_FOLDER CLEVR_scenes.json --plugin examples/clevr_hans.py
"""

from rulesight import neural_predicate

MIDDLE = 240  # CLEVR's images are 480 pixels wide
X, DEPTH = 0, 2


@neural_predicate("leftside", "object")
def leftside(z, columns):
    return z[:, columns["pixel_coords"]][:, X] < MIDDLE


@neural_predicate("rightside", "object")
def rightside(z, columns):
    return z[:, columns["pixel_coords"]][:, X] >= MIDDLE


@neural_predicate("front", "object", "object")
def front(z1, z2, columns):
    """Nearer to the camera. This replaces the scenes' own relationship of that name."""
    return z1[:, columns["pixel_coords"]][:, DEPTH] < z2[:, columns["pixel_coords"]][:, DEPTH]

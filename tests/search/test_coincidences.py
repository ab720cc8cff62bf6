"""With few examples, an order that the positives share beats an accident that is shorter."""

import numpy as np

from rulesight import RuleLearner

COLORS = ["red", "blue", "green", "yellow", "pink", "brown", "black", "white"]


def scene(rng, colors, star=False):
    corners = rng.uniform(0, 0.9, (12, 2))
    objects = [
        {"box": [*corner, *(corner + 0.04)], "color": colors[i % len(colors)], "shape": "circle"}
        for i, corner in enumerate(corners)
    ]
    objects[0]["shape"] = "star" if star else "circle"
    return {"objects": objects}


def some(rng, count):
    return rng.permutation(COLORS)[:count].tolist()


def test_two_colours_beat_a_star_that_the_positives_happen_to_have():
    rng = np.random.default_rng(0)
    scenes = [scene(rng, some(rng, 2), star=True) for _ in range(3)]
    scenes += [scene(rng, some(rng, count)) for count in (3, 5, 6)]
    model = RuleLearner().fit(scenes, [True] * 3 + [False] * 3)
    assert model.summary.tentative
    fresh = [scene(rng, some(rng, 2)), scene(rng, some(rng, 5), star=True)]
    assert model.predict(fresh).tolist() == [True, False]


def test_an_order_that_some_negatives_have_too_is_offered_as_tentative():
    rng = np.random.default_rng(0)
    scenes = [scene(rng, some(rng, count)) for count in [3] * 32 + [2, 4, 5, 6] * 2]
    model = RuleLearner().fit(scenes, [True] * 20 + [False] * 20)
    assert model.summary.tentative
    assert model.predict(scenes).tolist() == [True] * 32 + [False] * 8


def test_a_boundary_that_the_positives_only_just_keep_is_not_believed():
    rng = np.random.default_rng(0)

    def spread(sizes, reach):
        corners = rng.uniform(0, 1, (8, 2)) * (reach, 0.9)
        corners[0, 0] = reach
        return {
            "objects": [
                {"box": [*one, *(one + size)]} for one, size in zip(corners, sizes, strict=True)
            ]
        }

    def mixed():
        return rng.permutation([0.03, 0.09] * 4)

    scenes = [spread([size] * 8, 0.6) for size in (0.03, 0.06, 0.09)]
    scenes += [spread(mixed(), 0.66) for _ in range(3)]
    model = RuleLearner().fit(scenes, [True] * 3 + [False] * 3)
    fresh = [spread([0.05] * 8, 0.9), spread(mixed(), 0.4)]
    assert model.predict(fresh).tolist() == [True, False]

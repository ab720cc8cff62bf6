"""Nested conditions."""

from everyday_scenes import (
    clustered,
    packed,
    scattered,
)
from everyday_words import (
    colors,
    has,
    near,
    those,
    touches,
)

from .listing import rule


@rule(clustered)
def every_square_is_near_an_object_of_its_own_colour(scene):
    return all(
        any(near(a, b) and a.color == b.color for b in scene) for a in those(scene, "square")
    )


@rule(packed)
def no_square_touches_three_others(scene):
    return all(sum(touches(a, b) for b in scene) < 3 for a in those(scene, "square"))


@rule(scattered)
def every_red_object_has_a_blue_one_above_it(scene):
    return all(any(b.y < a.y for b in those(scene, "blue")) for a in those(scene, "red"))


@rule(scattered)
def if_there_is_a_red_circle_there_is_a_blue_square(scene):
    return not those(scene, "red", "circle") or bool(those(scene, "blue", "square"))


@rule(scattered)
def some_object_has_a_colour_of_its_own(scene):
    return any(len(those(scene, thing.color)) == 1 for thing in scene)


@rule(clustered)
def a_circle_with_nothing_near_it(scene):
    return any(not any(near(a, b) for b in scene) for a in those(scene, "circle"))


@rule(scattered)
def a_triangle_or_a_yellow_object_but_not_both(scene):
    return bool(those(scene, "triangle")) != bool(those(scene, "yellow"))


@rule(packed)
def a_red_object_touches_only_circles(scene):
    return any(all(has(b, "circle") for b in scene if touches(a, b)) for a in those(scene, "red"))


@rule(scattered)
def objects_of_one_shape_share_a_colour(scene):
    return all(len(colors(those(scene, thing.shape))) == 1 for thing in scene)

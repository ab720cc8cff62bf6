"""Absolute position and size; several cuts on one quantity."""

from itertools import combinations
from math import hypot

from everyday_scenes import (
    distance,
    scattered,
    weighed,
)
from everyday_words import (
    those,
)

from .listing import rule


@rule(scattered)
def a_red_object_in_the_upper_left(scene):
    return any(thing.x < 0.5 and thing.y < 0.5 for thing in those(scene, "red"))


@rule(scattered)
def one_pair_very_near_and_another_far_apart(scene):
    apart = [distance(a, b) for a, b in combinations(scene, 2)]
    return min(apart) < 0.13 and max(apart) > 0.9


@rule(scattered)
def every_circle_is_in_the_lower_half(scene):
    return all(thing.y > 0.5 for thing in those(scene, "circle"))


@rule(scattered)
def a_big_blue_object(scene):
    return any(thing.size > 0.1 for thing in those(scene, "blue"))


@rule(weighed)
def a_square_of_middling_mass(scene):
    return any(4 < thing.mass < 6 for thing in those(scene, "square"))


@rule(scattered)
def a_triangle_near_the_middle(scene):
    return any(hypot(thing.x - 0.5, thing.y - 0.5) < 0.25 for thing in those(scene, "triangle"))


@rule(weighed)
def a_very_light_and_a_very_heavy_object(scene):
    return any(thing.mass < 1 for thing in scene) and any(thing.mass > 8 for thing in scene)


@rule(scattered)
def nothing_yellow_in_the_right_third(scene):
    return not any(thing.x > 2 / 3 for thing in those(scene, "yellow"))


@rule(scattered)
def a_tiny_circle_and_a_big_square(scene):
    return any(thing.size < 0.06 for thing in those(scene, "circle")) and any(
        thing.size > 0.1 for thing in those(scene, "square")
    )

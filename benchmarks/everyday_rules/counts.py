"""Counts compared, parity, distinct values and majorities."""

from everyday_scenes import (
    colorful,
    scattered,
)
from everyday_words import (
    colors,
    those,
)

from .listing import rule


@rule(scattered)
def more_red_than_blue(scene):
    return len(those(scene, "red")) > len(those(scene, "blue"))


@rule(scattered)
def an_even_number_of_squares(scene):
    return len(those(scene, "square")) % 2 == 0


@rule(scattered)
def as_many_circles_as_triangles(scene):
    return len(those(scene, "circle")) == len(those(scene, "triangle"))


@rule(colorful)
def all_colours_differ(scene):
    return len(colors(scene)) == len(scene)


@rule(scattered)
def most_objects_are_red(scene):
    return len(those(scene, "red")) > len(scene) / 2


@rule(scattered)
def exactly_two_different_shapes(scene):
    return len({thing.shape for thing in scene}) == 2


@rule(scattered)
def exactly_two_colours(scene):
    return len(colors(scene)) == 2


@rule(scattered)
def exactly_three_yellow_objects(scene):
    return len(those(scene, "yellow")) == 3


@rule(scattered)
def an_odd_number_of_blue_circles(scene):
    return len(those(scene, "blue", "circle")) % 2 == 1


@rule(scattered)
def more_red_squares_than_circles(scene):
    return len(those(scene, "red", "square")) > len(those(scene, "circle"))

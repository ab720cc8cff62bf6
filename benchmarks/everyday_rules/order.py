"""Extremes and order."""

from itertools import combinations

from everyday_scenes import (
    distance,
    row,
    scattered,
    weighed,
)
from everyday_words import (
    from_left,
    has,
    largest,
    nearest,
    others,
    side_by_side,
    those,
)

from .listing import rule


@rule(scattered)
def the_largest_is_a_circle(scene):
    return has(largest(scene), "circle")


@rule(scattered)
def the_leftmost_is_red(scene):
    return has(from_left(scene)[0], "red")


@rule(scattered)
def the_topmost_and_the_lowest_share_a_colour(scene):
    from_top = sorted(scene, key=lambda thing: thing.y)
    return from_top[0].color == from_top[-1].color


@rule(scattered)
def the_nearest_neighbour_of_a_red_object_is_blue(scene):
    return any(has(nearest(scene, thing), "blue") for thing in those(scene, "red"))


@rule(row)
def sizes_grow_from_left_to_right(scene):
    return all(a.size < b.size for a, b in side_by_side(scene))


@rule(row)
def a_square_comes_right_after_a_circle(scene):
    return any(has(a, "circle") and has(b, "square") for a, b in side_by_side(scene))


@rule(row)
def colours_read_the_same_from_both_ends(scene):
    order = [thing.color for thing in from_left(scene)]
    return order == order[::-1]


@rule(row)
def neighbours_in_the_row_differ_in_colour(scene):
    return all(a.color != b.color for a, b in side_by_side(scene))


@rule(weighed)
def the_heaviest_is_yellow(scene):
    return has(max(scene, key=lambda thing: thing.mass), "yellow")


@rule(scattered)
def the_closest_two_share_a_shape(scene):
    a, b = min(combinations(scene, 2), key=lambda pair: distance(*pair))
    return a.shape == b.shape


@rule(row)
def the_second_largest_is_blue(scene):
    return has(largest(others(scene, largest(scene))), "blue")


@rule(row)
def every_red_object_is_left_of_every_blue_one(scene):
    return all(a.x < b.x for a in those(scene, "red") for b in those(scene, "blue"))

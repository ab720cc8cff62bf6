"""Rules of several kinds at once."""

from everyday_scenes import (
    clustered,
    nested,
    packed,
    scattered,
    weighed,
)
from everyday_words import (
    cluster,
    from_left,
    has,
    inside,
    largest,
    nearest,
    smallest,
    those,
    touches,
)

from .listing import rule


@rule(scattered)
def the_largest_is_red_and_circles_outnumber_squares(scene):
    return has(largest(scene), "red") and len(those(scene, "circle")) > len(those(scene, "square"))


@rule(scattered)
def more_objects_on_the_left_than_on_the_right(scene):
    return sum(thing.x < 0.5 for thing in scene) > sum(thing.x > 0.5 for thing in scene)


@rule(scattered)
def the_smallest_is_in_the_upper_half_or_is_blue(scene):
    return smallest(scene).y < 0.5 or has(smallest(scene), "blue")


@rule(packed)
def an_even_number_of_objects_touch_a_red_one(scene):
    return sum(any(touches(a, b) for b in those(scene, "red")) for a in scene) % 2 == 0


@rule(clustered)
def the_leftmost_and_the_rightmost_are_in_one_cluster(scene):
    return from_left(scene)[-1] in cluster(scene, from_left(scene)[0])


@rule(nested)
def the_largest_holds_a_red_object(scene):
    return any(inside(thing, largest(scene)) for thing in those(scene, "red"))


@rule(weighed)
def at_least_two_heavy_circles_and_nothing_blue(scene):
    return sum(thing.mass > 5 for thing in those(scene, "circle")) >= 2 and not those(scene, "blue")


@rule(scattered)
def the_leftmost_red_object_is_a_square(scene):
    return any(has(thing, "square") for thing in from_left(those(scene, "red"))[:1])


@rule(scattered)
def every_triangle_has_the_colour_of_its_nearest_neighbour(scene):
    return all(nearest(scene, thing).color == thing.color for thing in those(scene, "triangle"))

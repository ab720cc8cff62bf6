"""Inside, touching, between and mirrored."""

from itertools import combinations, permutations

from everyday_scenes import (
    lined_up,
    mirrored,
    nested,
    packed,
)
from everyday_words import (
    between,
    inside,
    mirrors,
    those,
    touches,
)

from .listing import rule


@rule(nested)
def a_circle_inside_a_square(scene):
    return any(inside(a, b) for a in those(scene, "circle") for b in those(scene, "square"))


@rule(packed)
def a_red_object_touches_a_blue_one(scene):
    return any(touches(a, b) for a in those(scene, "red") for b in those(scene, "blue"))


@rule(nested)
def something_inside_an_object_of_its_own_colour(scene):
    return any(inside(a, b) and a.color == b.color for a, b in permutations(scene, 2))


@rule(lined_up)
def a_yellow_object_between_two_red_ones(scene):
    return any(
        between(middle, a, b)
        for middle in those(scene, "yellow")
        for a, b in combinations(those(scene, "red"), 2)
    )


@rule(mirrored)
def positions_are_mirrored_left_to_right(scene):
    return all(any(mirrors(a, b) for b in scene) for a in scene)


@rule(packed)
def no_touching_objects_share_a_shape(scene):
    return not any(touches(a, b) and a.shape == b.shape for a, b in combinations(scene, 2))


@rule(mirrored)
def every_object_has_a_mirror_image_of_its_colour(scene):
    return all(any(mirrors(a, b) and a.color == b.color for b in scene) for a in scene)


@rule(packed)
def a_triangle_right_above_a_square(scene):
    return any(
        touches(a, b) and a.x == b.x and a.y < b.y
        for a in those(scene, "triangle")
        for b in those(scene, "square")
    )


@rule(nested)
def an_object_holds_exactly_two_others(scene):
    return any(sum(inside(a, b) for a in scene) == 2 for b in scene)

"""Wholes made of parts: clusters, stacks and rows, outlines, lines and symmetry."""

from itertools import pairwise

from everyday_groups import FITTING, clumps, crossing, groups, outlined, parts, strokes, symmetric
from everyday_words import colors, has, those

from .listing import rule


def stacked(scene, upper, lower):
    pairs = (pair for part in groups(scene, "stack") for pair in pairwise(part))
    return [(a, b) for a, b in pairs if has(a, upper) and has(b, lower)]


def side_by_side(scene, shape):
    pairs = (pair for part in groups(scene, "row") for pair in pairwise(part))
    return [(a, b) for a, b in pairs if has(a, shape) and has(b, shape)]


@rule(clumps)
def every_cluster_holds_a_red_triangle(scene):
    return all(those(group, "red", "triangle") for group in groups(scene))


@rule(parts)
def some_part_is_a_triangle_on_a_square_of_its_size(scene):
    return any(a.size == b.size for a, b in stacked(scene, "triangle", "square"))


@rule(parts)
def all_parts_share_a_colour(scene):
    return bool(set.intersection(*map(colors, groups(scene))))


@rule(parts)
def if_a_house_then_a_car(scene):
    return not stacked(scene, "triangle", "square") or bool(side_by_side(scene, "circle"))


@rule(crossing)
def an_outlines_form_decides_its_colours_and_shapes(scene):
    return all(t.color in FITTING[t.form][0] and t.shape in FITTING[t.form][1] for t in scene)


@rule(clumps)
def some_cluster_is_all_squares(scene):
    return any(len(those(group, "square")) == len(group) for group in groups(scene))


@rule(outlined)
def a_red_object_on_a_circles_outline(scene):
    return any(those(group, "red") for group in groups(scene, "circle"))


@rule(symmetric)
def symmetric_in_some_mirror(scene):
    return scene[0].form == "mirror"


@rule(parts)
def every_part_holds_a_circle(scene):
    return all(those(part, "circle") for part in groups(scene))


@rule(strokes)
def some_curve_is_of_one_colour(scene):
    return any(len(colors(group)) == 1 for group in groups(scene))


@rule(symmetric)
def symmetric_under_a_turn_colours_included(scene):
    return scene[0].form == "turn" and all(len(colors(group)) == 1 for group in groups(scene))


@rule(outlined)
def every_outline_holds_a_blue_square(scene):
    return all(those(group, "blue", "square") for group in groups(scene))


@rule(clumps)
def all_clusters_are_as_large(scene):
    return len({*map(len, groups(scene))}) == 1


@rule(parts)
def some_part_is_of_one_colour(scene):
    return any(len(colors(part)) == 1 for part in groups(scene))


@rule(strokes)
def a_yellow_triangle_on_a_straight_line(scene):
    return any(those(group, "yellow", "triangle") for group in groups(scene, "line"))


@rule(parts)
def every_part_has_something_on_top_of_a_square(scene):
    return all(p[0].form == "stack" and those(p[1:], "square") for p in groups(scene))


@rule(clumps)
def the_leftmost_cluster_holds_a_blue_object(scene):
    return bool(those(min(groups(scene), key=lambda group: min(t.x for t in group)), "blue"))


@rule(symmetric)
def mirror_partners_share_their_colour(scene):
    return scene[0].form == "mirror" and all(len(colors(group)) == 1 for group in groups(scene))


@rule(clumps)
def exactly_two_clusters_hold_a_red_object(scene):
    return sum(bool(those(group, "red")) for group in groups(scene)) == 2


@rule(parts)
def at_least_two_parts_are_of_one_shape(scene):
    return sum(len({thing.shape for thing in part}) == 1 for part in groups(scene)) >= 2


@rule(clumps)
def exactly_one_cluster_has_three_members(scene):
    return sum(len(group) == 3 for group in groups(scene)) == 1


@rule(clumps)
def an_odd_number_of_clusters_hold_a_square(scene):
    return sum(bool(those(group, "square")) for group in groups(scene)) % 2 == 1


@rule(outlined)
def exactly_one_outline_holds_a_yellow_circle(scene):
    return sum(bool(those(group, "yellow", "circle")) for group in groups(scene)) == 1


@rule(parts)
def more_parts_hold_red_than_blue(scene):
    return sum(bool(those(p, "red")) - bool(those(p, "blue")) for p in groups(scene)) > 0

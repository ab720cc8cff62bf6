"""More rules of every kind, most of which combine two."""

from collections import Counter
from itertools import combinations, pairwise, permutations

from everyday_scenes import (
    clustered,
    distance,
    family,
    graph,
    nested,
    packed,
    row,
    scattered,
    weighed,
)
from everyday_words import (
    cluster,
    clusters,
    colors,
    downstream,
    from_left,
    has,
    inside,
    largest,
    linked,
    near,
    nearest,
    others,
    side_by_side,
    smallest,
    those,
    touches,
)

from .listing import rule


@rule(scattered)
def red_is_the_commonest_colour(scene):
    reds = len(those(scene, "red"))
    return reds > len(those(scene, "blue")) and reds > len(those(scene, "yellow"))


@rule(scattered)
def more_colours_than_shapes(scene):
    return len(colors(scene)) > len({thing.shape for thing in scene})


@rule(scattered)
def twice_as_many_circles_as_squares_or_more(scene):
    return len(those(scene, "circle")) >= 2 * len(those(scene, "square"))


@rule(scattered)
def some_colour_occurs_exactly_twice(scene):
    return 2 in Counter(thing.color for thing in scene).values()


@rule(scattered)
def the_circles_have_at_least_two_colours(scene):
    return len(colors(those(scene, "circle"))) >= 2


@rule(scattered)
def an_odd_number_of_objects_in_the_upper_half(scene):
    return sum(thing.y < 0.5 for thing in scene) % 2 == 1


@rule(scattered)
def more_red_objects_above_the_middle_than_below(scene):
    reds = those(scene, "red")
    return sum(thing.y < 0.5 for thing in reds) > sum(thing.y > 0.5 for thing in reds)


@rule(scattered)
def the_largest_is_left_of_the_smallest(scene):
    return largest(scene).x < smallest(scene).x


@rule(scattered)
def the_nearest_neighbour_of_the_largest_is_a_triangle(scene):
    return has(nearest(scene, largest(scene)), "triangle")


@rule(scattered)
def the_largest_circle_is_larger_than_every_square(scene):
    squares = those(scene, "square")
    return any(all(a.size > b.size for b in squares) for a in those(scene, "circle"))


@rule(scattered)
def the_farthest_two_differ_in_colour(scene):
    a, b = max(combinations(scene, 2), key=lambda pair: distance(*pair))
    return a.color != b.color


@rule(scattered)
def the_smallest_has_a_shape_of_its_own(scene):
    return all(thing.shape != smallest(scene).shape for thing in others(scene, smallest(scene)))


@rule(row)
def three_in_a_row_of_one_colour(scene):
    order = from_left(scene)
    return any(len(colors(order[i : i + 3])) == 1 for i in range(len(order) - 2))


@rule(row)
def every_red_object_is_followed_by_a_blue_one(scene):
    followed = [a for a, b in side_by_side(scene) if has(b, "blue")]
    return all(thing in followed for thing in those(scene, "red"))


@rule(row)
def the_first_and_the_last_share_a_shape_but_not_a_colour(scene):
    first, *_, last = from_left(scene)
    return first.shape == last.shape and first.color != last.color


@rule(row)
def the_third_from_the_left_is_a_circle(scene):
    return has(from_left(scene)[2], "circle")


@rule(scattered)
def the_circles_grow_from_left_to_right(scene):
    return all(a.size < b.size for a, b in pairwise(from_left(those(scene, "circle"))))


@rule(nested)
def every_circle_is_inside_something(scene):
    return all(any(inside(a, b) for b in scene) for a in those(scene, "circle"))


@rule(nested)
def a_square_holds_two_objects_of_one_colour(scene):
    return any(
        inside(a, frame) and inside(b, frame) and a.color == b.color
        for frame in those(scene, "square")
        for a, b in combinations(scene, 2)
    )


@rule(packed)
def every_red_object_touches_a_square_that_touches_a_blue_one(scene):
    squares = [
        a for a in those(scene, "square") if any(touches(a, b) for b in those(scene, "blue"))
    ]
    return all(any(touches(a, b) for b in squares) for a in those(scene, "red"))


@rule(packed)
def the_object_that_touches_the_most_is_yellow(scene):
    counts = {thing: sum(touches(thing, other) for other in scene) for thing in scene}
    return any(counts[thing] == max(counts.values()) for thing in those(scene, "yellow"))


@rule(clustered)
def most_objects_have_a_neighbour_of_their_shape(scene):
    paired = sum(any(near(a, b) and a.shape == b.shape for b in scene) for a in scene)
    return paired > len(scene) / 2


@rule(clustered)
def every_cluster_holds_a_triangle(scene):
    return all(those(one, "triangle") for one in clusters(scene))


@rule(clustered)
def the_largest_is_in_a_cluster_with_a_red_circle(scene):
    return bool(those(cluster(scene, largest(scene)), "red", "circle"))


@rule(scattered)
def if_the_leftmost_is_red_the_rightmost_is_a_square(scene):
    return not has(from_left(scene)[0], "red") or has(from_left(scene)[-1], "square")


@rule(weighed)
def every_circle_is_heavier_than_some_square_or_is_red(scene):
    squares = those(scene, "square")
    return all(
        has(a, "red") or any(a.mass > b.mass for b in squares) for a in those(scene, "circle")
    )


@rule(graph)
def two_objects_link_to_each_other(scene):
    return any(a in linked(scene, b) and b in linked(scene, a) for a, b in permutations(scene, 2))


@rule(graph)
def every_blue_object_can_be_reached_from_a_red_one(scene):
    reached = [thing for start in those(scene, "red") for thing in downstream(scene, start)]
    return all(thing in reached for thing in those(scene, "blue"))


@rule(family)
def cousin(scene, a, b):
    return any(
        a in linked(scene, x) and b in linked(scene, y)
        for elder in scene
        for x, y in permutations(linked(scene, elder), 2)
    )


@rule(family)
def has_a_red_descendant(scene, thing):
    return bool(those(downstream(scene, thing), "red"))


@rule(clustered)
def has_more_red_neighbours_than_blue(scene, thing):
    around = [other for other in scene if near(thing, other)]
    return len(those(around, "red")) > len(those(around, "blue"))


@rule(scattered)
def mutual_nearest_neighbours(scene, a, b):
    return nearest(scene, a) is b and nearest(scene, b) is a


@rule(family)
def has_a_parent_but_no_child(scene, thing):
    return not thing.links and any(thing in linked(scene, other) for other in scene)

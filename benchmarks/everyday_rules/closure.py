"""Chains, paths and clusters."""

from everyday_scenes import (
    clustered,
    graph,
    packed,
)
from everyday_words import (
    clusters,
    colors,
    downstream,
    those,
    touches,
)

from .listing import rule


@rule(clustered)
def a_chain_of_near_objects_joins_red_to_blue(scene):
    return any({"red", "blue"} <= colors(group) for group in clusters(scene))


@rule(clustered)
def exactly_two_clusters(scene):
    return len(clusters(scene)) == 2


@rule(packed)
def all_objects_hang_together_by_touch(scene):
    return len(clusters(scene, touches)) == 1


@rule(clustered)
def every_cluster_is_of_one_colour(scene):
    return all(len(colors(group)) == 1 for group in clusters(scene))


@rule(graph)
def a_path_of_links_from_a_circle_to_a_square(scene):
    return any(those(downstream(scene, thing), "square") for thing in those(scene, "circle"))


@rule(clustered)
def a_cluster_of_at_least_four(scene):
    return any(len(group) >= 4 for group in clusters(scene))


@rule(graph)
def the_links_form_a_cycle(scene):
    return any(thing in downstream(scene, thing) for thing in scene)


@rule(clustered)
def a_cluster_of_several_that_is_all_red(scene):
    return any(len(group) > 1 and colors(group) == {"red"} for group in clusters(scene))

"""Rules about objects and about pairs."""

from everyday_scenes import (
    clustered,
    family,
    graph,
    packed,
    scattered,
)
from everyday_words import (
    cluster,
    downstream,
    largest,
    linked,
    nearest,
    others,
    those,
    touches,
)

from .listing import rule


@rule(scattered)
def odd_one_out(scene, a):
    return len(those(scene, a.color)) == 1


@rule(family)
def grandparent(scene, a, b):
    return any(b in linked(scene, child) for child in linked(scene, a))


@rule(family)
def sibling(scene, a, b):
    return any({a, b} <= set(linked(scene, parent)) for parent in scene)


@rule(family)
def ancestor(scene, a, b):
    return b in downstream(scene, a)


@rule(graph)
def reachable_from_red(scene, a):
    return any(a in downstream(scene, start) for start in others(those(scene, "red"), a))


@rule(scattered)
def largest_of_its_colour(scene, a):
    return a is largest(those(scene, a.color))


@rule(packed)
def touches_two_or_more(scene, a):
    return sum(touches(a, b) for b in scene) >= 2


@rule(scattered)
def nearest_neighbour(scene, a, b):
    return b is nearest(scene, a)


@rule(clustered)
def in_one_cluster(scene, a, b):
    return b in cluster(scene, a)

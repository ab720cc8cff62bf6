"""The everyday words in which the everyday rules are written."""

from itertools import pairwise

from everyday_scenes import distance, gap


def those(scene, *looks):
    """The things that have all these colours and shapes."""
    return [thing for thing in scene if has(thing, *looks)]


def has(thing, *looks):
    return all(look in (thing.color, thing.shape) for look in looks)


def others(scene, thing):
    return [other for other in scene if other is not thing]


def near(a, b):
    return a is not b and distance(a, b) < 0.2


def touches(a, b):
    return a is not b and gap(a, b) < 0.005


def inside(a, b):
    return a is not b and max(abs(a.x - b.x), abs(a.y - b.y)) + a.size / 2 <= b.size / 2


def between(middle, a, b):
    """Going by way of the middle one is hardly a detour."""
    ends = middle is a or middle is b
    return not ends and distance(a, middle) + distance(middle, b) < 1.005 * distance(a, b)


def mirrors(a, b):
    return a is not b and abs(a.x + b.x - 1) < 0.02 and abs(a.y - b.y) < 0.02


def largest(things):
    return max(things, key=lambda thing: thing.size)


def smallest(things):
    return min(things, key=lambda thing: thing.size)


def nearest(scene, thing):
    return min(others(scene, thing), key=lambda other: distance(thing, other))


def from_left(things):
    return sorted(things, key=lambda thing: thing.x)


def side_by_side(scene):
    return pairwise(from_left(scene))


def colors(things):
    return {thing.color for thing in things}


def reached(start, step):
    """What one or more steps lead to."""
    found, frontier = [], [start]
    while frontier:
        fresh = [thing for thing in step(frontier.pop()) if thing not in found]
        found += fresh
        frontier += fresh
    return found


def cluster(scene, thing, joined=near):
    return {thing, *reached(thing, lambda a: [b for b in scene if joined(a, b)])}


def clusters(scene, joined=near):
    found = []
    for thing in scene:
        if not any(thing in known for known in found):
            found.append(cluster(scene, thing, joined))
    return found


def linked(scene, thing):
    return [scene[i] for i in thing.links]


def downstream(scene, thing):
    return reached(thing, lambda one: linked(scene, one))

"""The scenes of the everyday benchmark: layouts that draw them, and small edits to them.

A scene is a list of things. A layout is a function of a random generator and a number of things.
"""

import math
from dataclasses import dataclass, replace

COLORS = ("red", "yellow", "blue")
MANY_COLORS = (*COLORS, "green", "cyan", "magenta", "purple", "orange", "pink", "brown", "black",
               "grey", "white")  # fmt: skip
SHAPES = ("square", "circle", "triangle")
SMALLEST, LARGEST = 0.04, 0.12


@dataclass(eq=False)
class Thing:
    x: float
    y: float
    size: float
    color: str
    shape: str
    mass: float | None = None
    links: list[int] | None = None  # the places of the things that it points to


def distance(a, b):
    return math.hypot(a.x - b.x, a.y - b.y)


def gap(a, b):
    """Between the boxes; negative where they overlap."""
    return max(abs(a.x - b.x), abs(a.y - b.y)) - (a.size + b.size) / 2


def palette(rng, values, count):
    """Values in proportions of the scene's own, so that large scenes can be uniform too."""
    weights = [rng.random() ** 3 for _ in values] if rng.random() < 0.6 else None
    return rng.choices(values, weights, k=count)


def dressed(rng, places):
    """Things of random colour and shape, at the given (x, y, size)."""
    looks = zip(palette(rng, COLORS, len(places)), palette(rng, SHAPES, len(places)), strict=True)
    return [Thing(*place, *look) for place, look in zip(places, looks, strict=True)]


def is_free(place, places, room=0.015):
    x, y, size = place
    if min(x, y) < size / 2 or max(x, y) > 1 - size / 2:
        return False
    return all(max(abs(x - a), abs(y - b)) > (size + s) / 2 + room for a, b, s in places)


def free_place(rng, places):
    while True:
        place = (rng.random(), rng.random(), rng.uniform(SMALLEST, LARGEST))
        if is_free(place, places):
            return place


def scattered(rng, count):
    places = []
    while len(places) < count:
        places.append(free_place(rng, places))
    return dressed(rng, places)


def colorful(rng, count):
    things = scattered(rng, count)
    for thing, color in zip(things, rng.sample(MANY_COLORS, count), strict=True):
        thing.color = color
    for _ in range(rng.choice((0, 0, 1, 2))):
        rng.choice(things).color = rng.choice(things).color
    return things


def weighed(rng, count):
    things, heaviest = scattered(rng, count), rng.uniform(5, 10)
    for thing in things:
        thing.mass = round(rng.uniform(0, heaviest), 2)
    return things


def clustered(rng, count):
    """A few clumps, each grown by short steps and often of one colour."""
    clumps = [[] for _ in range(rng.choice((1, 2, 2, 3, 4, count // 2, count - 2)))]
    places = []
    while len(places) < count:
        clump = clumps[len(places)] if len(places) < len(clumps) else rng.choice(clumps)
        x, y = rng.random(), rng.random()
        if clump:
            start, step = places[rng.choice(clump[-2:])], rng.uniform(0.09, 0.18)
            angle = rng.uniform(0, math.tau)
            x, y = start[0] + step * math.cos(angle), start[1] + step * math.sin(angle)
        place = (x, y, rng.uniform(SMALLEST, 0.08))
        if is_free(place, places):
            clump.append(len(places))
            places.append(place)
        elif rng.random() < 0.02:  # it may be hemmed in
            clump.clear()
    things = dressed(rng, places)
    for clump in clumps:
        if rng.random() < 0.4:
            color = rng.choice(COLORS)
            for i in clump:
                things[i].color = color
    return things


def packed(rng, count):
    """Things of one size in cells of a grid, so that they share a side or stand well apart."""
    size, cells = rng.uniform(0.06, 0.09), []
    clinging = rng.uniform(0.3, 1)
    while len(cells) < count:
        column, line = rng.randrange(10), rng.randrange(10)
        if cells and rng.random() < clinging:
            (a, b), (across, down) = rng.choice(cells), rng.choice(((0, 1), (1, 0)))
            sign = rng.choice((-1, 1))
            column, line = a + sign * across, b + sign * down
        if 0 <= column < 10 and 0 <= line < 10 and (column, line) not in cells:
            cells.append((column, line))
    return dressed(rng, [((a + 1) * size, (b + 1) * size, size) for a, b in cells])


def nested(rng, count):
    """Large things, and small ones that lie within one of them or clear of all."""
    frames = []
    for x, y in rng.sample([(a, b) for a in (0.25, 0.75) for b in (0.25, 0.75)], rng.randint(1, 3)):
        jitter = rng.uniform(-0.05, 0.05), rng.uniform(-0.05, 0.05)
        frames.append((x + jitter[0], y + jitter[1], rng.uniform(0.26, 0.38)))
    small, enclosed = [], rng.random()
    while len(frames) + len(small) < count:
        if rng.random() < enclosed:
            x, y, size = rng.choice(frames)
            reach = size / 2 - 0.045
            x, y = x + rng.uniform(-reach, reach), y + rng.uniform(-reach, reach)
            place, obstacles = (x, y, rng.uniform(0.03, 0.06)), small
        else:
            place, obstacles = (rng.random(), rng.random(), rng.uniform(0.03, 0.06)), small + frames
        if is_free(place, obstacles, room=0.005):
            small.append(place)
    return dressed(rng, frames + small)


def row(rng, count):
    """Things side by side, from the left; often in a pattern, so that patterns are not rare."""
    step, y = rng.uniform(0.072, 0.95 / count), rng.uniform(0.2, 0.8)
    left = rng.uniform(0, 1 - step * count) + step / 2
    sizes = [0.02 + 0.05 * i / 15 for i in rng.sample(range(16), count)]
    if rng.random() < 0.3:
        sizes.sort(reverse=rng.random() < 0.3)
    things = dressed(rng, [(left + i * step, y, size) for i, size in enumerate(sizes)])
    name, values = rng.choice((("color", COLORS), ("shape", SHAPES)))
    pattern = rng.choice(("none", "mirror", "changing", "sorted"))
    looks = [getattr(thing, name) for thing in things]
    if pattern == "mirror":
        looks = [looks[min(i, count - 1 - i)] for i in range(count)]
    elif pattern == "sorted":
        looks.sort(key=rng.sample(values, 3).index)
    elif pattern == "changing":
        for i in range(1, count):
            looks[i] = rng.choice([value for value in values if value != looks[i - 1]])
    for thing, look in zip(things, looks, strict=True):
        setattr(thing, name, look)
    return things


def mirrored(rng, count):
    """Pairs on both sides of the upright middle line; some scenes are then disturbed."""
    places = []
    while len(places) < count - count % 2:
        x, y, size = free_place(rng, places)
        if abs(x - 0.5) > size:
            places += [(x, y, size), (1 - x, y, size)]
    things = dressed(rng, [(x, y, rng.uniform(SMALLEST, size)) for x, y, size in places])
    alike = rng.random() < 0.7
    for one, other in zip(things[::2], things[1::2], strict=True):
        if alike or rng.random() < 0.5:
            other.color, other.shape = one.color, one.shape
    for thing in rng.sample(things, rng.choice((0, 0, 1, 2, len(things)))):
        slide(rng, things, thing)
    return things


def lined_up(rng, count):
    """Scattered things, of which some lie halfway between two others."""
    things = scattered(rng, count)
    for _ in range(rng.randint(1, 3)):
        a, b, middle = rng.sample(things, 3)
        share = rng.uniform(0.35, 0.65)
        x, y = a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)
        if is_free((x, y, middle.size), [(t.x, t.y, t.size) for t in things if t is not middle]):
            middle.x, middle.y = x, y
    return things


def graph(rng, count):
    things, density = scattered(rng, count), rng.uniform(0.5, 1.8) / count
    for i, thing in enumerate(things):
        thing.links = [j for j in range(count) if j != i and rng.random() < density]
    return things


def family(rng, count):
    """A forest, whose links lead from parent to child."""
    things = scattered(rng, count)
    for i, thing in enumerate(things):
        thing.links = []
        if i and rng.random() < 0.85:
            things[rng.randrange(max(0, i - 3), i)].links.append(i)
    return things


def recolor(rng, things, thing):
    thing.color = rng.choice([*COLORS, rng.choice(things).color])


def reshape(rng, things, thing):
    thing.shape = rng.choice(SHAPES)


def move(rng, things, thing, across=True, down=True):
    others = [(other.x, other.y, other.size) for other in things if other is not thing]
    for _ in range(50):
        x, y = rng.random() if across else thing.x, rng.random() if down else thing.y
        if is_free((x, y, thing.size), others):
            thing.x, thing.y = x, y
            return


def slide(rng, things, thing):
    """Along one axis, so that sharing a row does not give a mirror image away."""
    across = rng.random() < 0.6
    move(rng, things, thing, across, down=not across)


def trade_places(rng, things, thing):
    other = rng.choice(things)
    thing.x, thing.y, other.x, other.y = other.x, other.y, thing.x, thing.y


def trade_looks(rng, things, thing):
    other = rng.choice(things)
    thing.color, thing.shape, other.color, other.shape = (
        other.color, other.shape, thing.color, thing.shape,
    )  # fmt: skip


def reweigh(rng, things, thing):
    thing.mass = round(rng.uniform(0, 10), 2)


def relink(rng, things, thing):
    toggled = rng.choice([i for i, other in enumerate(things) if other is not thing])
    thing.links = sorted({*thing.links} ^ {toggled})


LOOKS = (recolor, reshape, trade_looks)
# The edits that keep a scene typical of its layout, where moving a thing anywhere would not.
EDITS = {
    row: (*LOOKS, trade_places),
    mirrored: (*LOOKS, slide, slide),
    packed: LOOKS,
    nested: LOOKS,
    weighed: (*LOOKS, reweigh, reweigh),
    graph: (*LOOKS, relink, relink),
    family: LOOKS,
}


def edited(rng, layout, things):
    """A copy with one small change."""
    things = [replace(thing) for thing in things]
    rng.choice(EDITS.get(layout, (*LOOKS, move, move)))(rng, things, rng.choice(things))
    return things


def relationship(things, holds):
    """As a scenes file has it: row i lists each j for which holds(j, i)."""
    return [[j for j, a in enumerate(things) if a is not b and holds(a, b)] for b in things]


def record(things, ordered, link_name):
    """The scene as a scenes file has it, with the things in the order of ``ordered``."""
    objects = []
    for thing in ordered:
        half = thing.size / 2
        box = (thing.x - half, thing.y - half, thing.x + half, thing.y + half)
        one = {"box": [round(edge, 5) for edge in box], "color": thing.color, "shape": thing.shape}
        objects.append(one if thing.mass is None else one | {"mass": thing.mass})
    if things[0].links is None:
        return {"objects": objects}
    links = relationship(ordered, lambda a, b: things.index(b) in a.links)
    return {"objects": objects, "relationships": {link_name: links}}

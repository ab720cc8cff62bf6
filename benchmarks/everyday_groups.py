"""Layouts whose things form groups. Each thing knows the group that it was drawn in."""

import cmath
import math
from dataclasses import dataclass, replace

from everyday_scenes import COLORS, EDITS, LOOKS, SHAPES, Thing, is_free, palette

FORMS = ("circle", "triangle", "square")
# The two colours and the two shapes that belong on each form.
FITTING = {
    "circle": (("yellow", "blue"), ("square", "triangle")),
    "triangle": (("yellow", "red"), ("square", "circle")),
    "square": (("blue", "red"), ("circle", "triangle")),
}


@dataclass(eq=False)
class Member(Thing):
    """``group`` is None for a stray thing."""

    group: int | None = None
    form: str = ""


def groups(scene, *forms):
    found = {}
    for thing in scene:
        if thing.group is not None and (thing.form in forms or not forms):
            found.setdefault(thing.group, []).append(thing)
    return [*found.values()]


def members(rng, points, size, group=None, form=""):
    """Often of one colour or of one shape."""
    looks = [
        [rng.choice(values)] * len(points)
        if rng.random() < 0.3
        else palette(rng, values, len(points))
        for values in (COLORS, SHAPES)
    ]
    return [
        Member(point.real, point.imag, size, color, shape, group=group, form=form)
        for point, color, shape in zip(points, *looks, strict=True)
    ]


def jittered(rng, points, spread):
    return [point + complex(rng.gauss(0, spread), rng.gauss(0, spread)) for point in points]


def with_strays(rng, things, count):
    for _ in range(count):
        place = (rng.random(), rng.random(), things[0].size)
        if is_free(place, [(one.x, one.y, one.size) for one in things], room=0.06):
            things += members(rng, [complex(*place[:2])], place[2])
    return things


def spots(rng, count, apart, margin):
    while True:
        found = [complex(*(rng.uniform(margin, 1 - margin) for _ in "xy")) for _ in range(count)]
        if all(abs(a - b) > apart for i, a in enumerate(found) for b in found[:i]):
            return found


def clumps(rng, count):
    """Two to four clumps of one to five things."""
    things = []
    for group, spot in enumerate(spots(rng, rng.randint(2, 4), 0.42, 0.12)):
        points, size = [spot], rng.randint(1, 3 + count // 6)
        while len(points) < size:
            point = rng.choice(points) + cmath.rect(rng.uniform(0.06, 0.09), rng.uniform(0, 7))
            if abs(point - spot) < 0.1 and all(abs(point - one) > 0.055 for one in points):
                points.append(point)
        things += members(rng, points, 0.04, group)
    return things


def parts(rng, count):
    """Two to four stacks or rows of two or three things, some of them houses and cars."""
    things = []
    quarters = rng.sample([complex(x, y) for x in (0.25, 0.75) for y in (0.25, 0.75)], 4)
    for group, spot in enumerate(quarters[: rng.randint(2 + count // 10, 4)]):
        form, length = rng.choice(("stack", "row")), rng.choice((2, 2, 3))
        own = members(rng, [spot] * length, 0, group, form)
        if rng.random() < 0.4:
            own[0].shape, own[1].shape = (
                ("triangle", "square") if form == "stack" else ["circle"] * 2
            )
        sizes = [rng.choice((0.05, 0.1)) for _ in own]
        reach = -(sum(sizes) + 0.01 * (length - 1)) / 2
        spot += complex(rng.uniform(-0.03, 0.03), rng.uniform(-0.03, 0.03))
        for thing, size in zip(own, sizes, strict=True):
            point = spot + (reach + size / 2) * (1j if form == "stack" else 1)
            thing.x, thing.y, thing.size = point.real, point.imag, size
            reach += size + 0.01
        things += own
    return things


def outline(rng, form, count, radius, tilt=0.0):
    """Evenly spaced points, which need not include the corners."""
    centre = complex(*(rng.uniform(radius + 0.02, 0.98 - radius) for _ in "xy"))
    sides = {"circle": 360, "triangle": 3, "square": 4}[form]
    first = tilt + (math.pi / 4 if form == "square" else -math.pi / 2)
    corners = [centre + cmath.rect(radius, first + math.tau * i / sides) for i in range(sides + 1)]
    start = rng.choice((0, rng.random()))
    places = (divmod((i + start) * sides / count, 1) for i in range(count))
    return [corners[int(i)] * (1 - part) + corners[int(i) + 1] * part for i, part in places]


def outlined(rng, count):
    """One or two tilted outlines, which may cross, and some stray things."""
    things = []
    for group in range(rng.randint(1, 2)):
        form, radius = rng.choice(FORMS), rng.uniform(0.2, 0.35)
        points = outline(rng, form, 12 + count // 2, radius, rng.uniform(0, 7))
        things += members(rng, jittered(rng, points, 0.002), 0.025, group, form)
    return with_strays(rng, things, count // 2)


def crossing(rng, count):
    """Two crossing outlines of about 25 things each, whose looks fit their forms."""
    while True:
        things = []
        for group, form in enumerate(rng.sample(FORMS, 2)):
            points = outline(rng, form, rng.randint(22, 28), rng.uniform(0.28, 0.42))
            things += members(rng, jittered(rng, points, 0.002), 0.02, group, form)
        for thing in things:
            thing.color, thing.shape = map(rng.choice, FITTING[thing.form])
        one, other = groups(things)
        if 0.012 < min(math.hypot(a.x - b.x, a.y - b.y) for a in one for b in other) < 0.04:
            break
    if rng.random() < 0.5:
        exchange_a_dozen(rng, things, None)
    return things


def strokes(rng, count):
    """Two or three lines or arcs, which may cross, and some stray things."""
    things = []
    while len(groups(things)) < 2 + (count > 7):
        form, length = rng.choice(("line", "arc")), rng.randint(7, 9)
        turn = rng.choice((-1, 1)) * rng.uniform(0.15, 0.3) * (form == "arc")
        points, step = (
            spots(rng, 1, 0, 0.05),
            cmath.rect(rng.uniform(0.06, 0.09), rng.uniform(0, 7)),
        )
        for i in range(length - 1):
            points.append(points[-1] + step * cmath.rect(1, turn * i))
        taken = [(one.x, one.y, one.size) for one in things]
        if all(is_free((point.real, point.imag, 0.025), taken, 0.005) for point in points):
            things += members(rng, jittered(rng, points, 0.002), 0.025, len(groups(things)), form)
    return with_strays(rng, things, count // 3)


def symmetric(rng, count):
    """Sets of partners, in a mirror at any angle or under a turn; or the same, disturbed."""
    form, folds = rng.choice((("mirror", 2), ("turn", rng.randint(2, 4))))
    centre, axis = spots(rng, 1, 0, 0.4)[0], cmath.rect(1, rng.uniform(0, 7))
    things, alike = [], rng.random() < 0.6
    while len(things) < max(count, 3 * folds):
        point = cmath.rect(rng.uniform(0.08, 0.36), rng.uniform(0, 7))
        turned = [point * cmath.rect(1, math.tau * i / folds) for i in range(folds)]
        images = [point, point.conjugate()] if form == "mirror" else turned
        points = jittered(rng, [centre + axis * one for one in images], 0.002)
        others = [complex(one.x, one.y) for one in things] + points[1:]
        if all(abs(points[0] - one) > 0.06 for one in others):
            own = members(rng, points, 0.04, len(things), form)
            things += [replace(one, color=own[0].color) for one in own] if alike else own
    if rng.random() < 0.3:
        disturb(rng, things, rng.choice(things))
    return things


def disturb(rng, things, thing):
    shift = cmath.rect(rng.uniform(0.08, 0.12), rng.uniform(0, 7))
    thing.x, thing.y = thing.x + shift.real, thing.y + shift.imag
    for one in things:
        one.form = "disturbed"


def exchange_a_dozen(rng, things, thing):
    for a, b in zip(*(rng.sample(group, 6) for group in groups(things)), strict=True):
        a.color, a.shape, b.color, b.shape = b.color, b.shape, a.color, a.shape


EDITS |= dict.fromkeys((clumps, parts, outlined, strokes), LOOKS)
EDITS |= {crossing: (exchange_a_dozen,), symmetric: (*LOOKS, disturb)}

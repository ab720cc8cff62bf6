"""Figures for judging the detector, drawn with Pillow and matplotlib.

Nothing here is imported from rulesight, so no outline, shade or layout is shared with training.
"""

import colorsys
import io
import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib import patches, style
from matplotlib.figure import Figure as Plot
from PIL import Image, ImageColor, ImageDraw, ImageFont

SHADES = {
    "red": ("red", "#d62728", "crimson"),
    "yellow": ("yellow", "gold", "#f0e442"),
    "blue": ("blue", "#1f77b4", "royalblue"),
    "green": ("green", "#2ca02c", "lime"),
    "cyan": ("cyan", "#17becf", "#00e5e5"),
    "magenta": ("magenta", "#e020e0", "#ff00cc"),
    "purple": ("purple", "#9467bd", "rebeccapurple"),
    "orange": ("orange", "#ff7f0e", "darkorange"),
    "pink": ("pink", "hotpink", "#ff9ec4"),
    "brown": ("saddlebrown", "#8c564b", "brown"),
    "black": ("black", "#111111", "#202020"),
    "grey": ("grey", "#7f7f7f", "darkgrey"),
    "white": ("white", "#fafafa", "white"),
}
KANDY_HUES = {"red": 0, "yellow": 60, "green": 120, "cyan": 180, "blue": 240, "magenta": 300}
LIGHT, DARK = ("white", "#eeeeee", "lightgrey", "#fdf6e3"), ("black", "#1e1e1e", "#10203a")
FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")


def ring(count, start=-90, radii=(1,)):
    angles = np.radians(start + 360 * np.arange(count) / count)
    return np.c_[np.cos(angles), np.sin(angles)] * np.resize(radii, count)[:, None]


def heart():
    t = np.linspace(0, 2 * np.pi, 80)
    y = 13 * np.cos(t) - 5 * np.cos(2 * t) - 2 * np.cos(3 * t) - np.cos(4 * t)
    return np.c_[16 * np.sin(t) ** 3, -y - 2.5] / 17


def cross(arm):
    quarter = np.array([(-arm, -1), (arm, -1), (arm, -arm)])
    return np.vstack([turned(quarter, angle) for angle in (0, 90, 180, 270)]) * 0.93


def turned(points, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ np.array([[cos, sin], [-sin, cos]])


# Each gives a polygon within the unit circle.
NAMED = {
    "square": lambda rng: ring(4, 45),
    "circle": lambda rng: ring(90),
    "triangle": lambda rng: [
        ring(3),
        np.array([(0, -0.7), (0.7, 0.7), (-0.7, 0.7)]),
        np.array([(-0.7, -0.7), (0.7, 0.7), (-0.7, 0.7)]),
    ][rng.integers(3)],
    "rectangle": lambda rng: ring(4, 45) * (1.2, rng.uniform(0.45, 0.75)),
    "ellipse": lambda rng: ring(90) * (1, rng.uniform(0.45, 0.68)),
    "diamond": lambda rng: ring(4) * (rng.uniform(0.55, 0.72), 1),
    "pentagon": lambda rng: ring(5),
    "hexagon": lambda rng: ring(6, rng.choice([0, 30])),
    "star": lambda rng: ring(10, radii=(1, rng.uniform(0.38, 0.5))),
    "cross": lambda rng: cross(rng.uniform(0.2, 0.36)),
    "heart": lambda rng: heart(),
}
NAMELESS = {
    "arrow": [(-1, -0.3), (0.1, -0.3), (0.1, -0.7), (1, 0), (0.1, 0.7), (0.1, 0.3), (-1, 0.3)],
    "trapezium": [(-0.4, -0.5), (0.4, -0.5), (0.85, 0.5), (-0.85, 0.5)],
    "half disc": ring(60, 0)[:31] - (0, 0.3),
    "moon": np.vstack([ring(60)[:31], (ring(60) * (0.4, 1))[30::-1]]) - (0.3, 0),
    "corner": np.array([(-1, -1), (-0.2, -1), (-0.2, 0.2), (1, 0.2), (1, 1), (-1, 1)]) * 0.7,
    "bolt": [(0.3, -0.95), (-0.6, 0.15), (-0.1, 0.15), (-0.3, 0.95), (0.6, -0.2), (0.1, -0.2)],
    "flower": ring(120) * (0.78 + 0.22 * np.abs(np.cos(np.arange(120) * np.pi / 20)))[:, None],
    "hourglass": [(-0.6, -0.8), (0.6, -0.8), (0.12, 0), (0.6, 0.8), (-0.6, 0.8), (-0.12, 0)],
}


@dataclass(frozen=True)
class Item:
    """One object. ``points`` are pixels; ``form`` tells apart the shapes that have no name."""

    points: np.ndarray
    rgb: tuple
    color: str | None
    shape: str | None
    form: str = ""

    @property
    def box(self):
        return np.r_[self.points.min(axis=0), self.points.max(axis=0)]


@dataclass(frozen=True)
class Figure:
    image: Path | np.ndarray
    boxes: np.ndarray
    """Fractions of the longer side."""
    colors: list
    shapes: list
    forms: list | None = None


@dataclass(frozen=True)
class Style:
    layout: str = "apart"
    tilted: bool = False
    outlined: bool = False
    backgrounds: tuple = LIGHT
    nameless: float = 0
    axes: tuple = ()
    """The matplotlib styles of which one draws axes around the figure."""
    jpeg: bool = False


def figure_of(image, items):
    height, width = image.shape[:2]
    boxes = np.array([item.box for item in items]).clip(0, [width, height] * 2)
    described = zip(*((item.color, item.shape, item.form) for item in items), strict=True)
    return Figure(image, boxes / max(height, width), *map(list, described))


def pick(options, rng):
    return list(options)[rng.integers(len(options))]


def stands_out(rgb, ground):
    return np.abs(np.subtract(rgb, ground)).max() > 60


def random_item(centre, radius, ground, look, rng):
    while True:
        color = pick(SHADES, rng)
        if stands_out(rgb := ImageColor.getrgb(pick(SHADES[color], rng)), ground):
            break
    if rng.random() < look.nameless:
        shape, form = None, pick(NAMELESS, rng)
        points = np.array(NAMELESS[form])
    else:
        shape = form = pick(NAMED, rng)
        points = NAMED[shape](rng)
    if look.tilted:  # A square on its corner is a diamond.
        points = turned(points, rng.uniform(-35, 35) if shape == "square" else rng.uniform(0, 360))
    return Item(points * radius + centre, rgb, color, shape, form)


def silhouette(item, side):
    """On a canvas with a margin of ``side`` all round."""
    mask = Image.new("1", (3 * side, 3 * side))
    ImageDraw.Draw(mask).polygon((item.points + side).ravel().tolist(), 1)
    return np.asarray(mask)


def arrange(side, ground, look, rng):
    """Sites that do not meet, each with one object, or two or three that nest or overlap."""
    items, sites = [], []
    grouped = look.layout in ("nested", "overlapping")
    wanted = rng.integers(1, 4) if grouped else rng.integers(2, 9)
    for _ in range(200):
        reach = side * (rng.uniform(0.14, 0.3) if grouped else rng.uniform(0.045, 0.13))
        centre = rng.uniform(reach, side - reach, 2)
        if look.layout == "cut" and len(sites) < 2:
            centre[rng.integers(2)] = pick([0.45 * reach, side - 0.45 * reach], rng)
        if any(np.hypot(*(centre - other)) < reach + its + 4 for other, its in sites):
            continue
        site = {"nested": nest, "overlapping": pile}.get(look.layout, single)
        if group := site(centre, reach, side, ground, look, rng):
            items += group
            sites.append((centre, reach))
        if len(sites) == wanted:
            break
    return items


def single(centre, reach, side, ground, look, rng):
    item = random_item(centre, reach, ground, look, rng)
    if look.layout != "cut":
        return [item]
    mask = silhouette(item, side)
    return [item] * int(mask[side : 2 * side, side : 2 * side].sum() > mask.sum() * 2 / 3)


def nest(centre, reach, side, ground, look, rng):
    items = [random_item(centre, reach, ground, look, rng)]
    for _ in range(pick([1, 1, 2], rng)):
        reach *= rng.uniform(0.3, 0.6)
        centre = centre + rng.uniform(-0.4, 0.4, 2) * reach * rng.integers(2)
        inner = random_item(centre, reach, ground if look.outlined else items[-1].rgb, look, rng)
        padded = replace(inner, points=(inner.points - centre) * 1.15 + centre)
        if reach < 11 or (silhouette(padded, side) & ~silhouette(items[-1], side)).any():
            break
        items.append(inner)
    return items * (len(items) > 1)


def pile(centre, reach, side, ground, look, rng):
    spots = centre + ring(pick([2, 2, 3], rng), rng.uniform(0, 360)) * reach * rng.uniform(0.3, 0.5)
    items = [random_item(spot, reach * rng.uniform(0.4, 0.55), ground, look, rng) for spot in spots]
    masks = [silhouette(item, side) for item in items]
    hidden = [
        (mask & np.any(masks[index + 1 :], axis=0)).sum() / mask.sum()
        for index, mask in enumerate(masks[:-1])
    ]
    return items * int(0.08 < max(hidden) <= 1 / 3)


def with_pillow(items, side, ground, look, rng):
    fine = pick([1, 1, 2, 4], rng)
    image = Image.new("RGB", (side * fine,) * 2, ground)
    pen, width = ImageDraw.Draw(image), int(rng.integers(2, 5)) * fine
    for item in items:
        corners = (item.points * fine).ravel().tolist()
        if look.outlined:
            pen.line(corners + corners[:4], item.rgb, width, "curve")
        else:
            pen.polygon(corners, item.rgb)
    return figure_of(np.asarray(image.resize((side, side), Image.Resampling.LANCZOS)), items)


def with_matplotlib(items, side, ground, look, rng):
    with style.context(pick(look.axes or ["default"], rng)):
        if look.axes:
            plot = Plot(pick([(6.4, 4.8), (5, 5), (6, 6)], rng), 100)
            axes = plot.add_subplot(aspect="equal", title=pick(["", "Figure 12", "scene"], rng))
            axes.set_axisbelow(True)
        else:
            plot = Plot((side / 100, side / 100), 100, facecolor=np.divide(ground, 255))
            axes = plot.add_axes((0, 0, 1, 1))
            axes.axis("off")
        unit = pick([1, 10, 100], rng) / side
        axes.set(xlim=(0, side * unit), ylim=(0, side * unit))
        edge, width = pick(["none", "none", "black"], rng), rng.uniform(1, 3)
        placed = [(item.points * (1, -1) + (0, side)) * unit for item in items]
        for item, points in zip(items, placed, strict=True):
            rgb = np.divide(item.rgb, 255)
            paint = {"fc": "none", "ec": rgb, "lw": width} if look.outlined else {"fc": rgb}
            axes.add_patch(patches.Polygon(points, **({"ec": edge, "lw": 1} | paint)))
        plot.savefig(file := io.BytesIO(), format="png", dpi=100)
    image = np.asarray(Image.open(file).convert("RGB"))
    moved = [axes.transData.transform(points) * (1, -1) + (0, len(image)) for points in placed]
    return figure_of(image, [replace(a, points=b) for a, b in zip(items, moved, strict=True)])


def styled(look, rng):
    side, ground = pick([256, 320, 400, 512, 640], rng), pick(look.backgrounds, rng)
    ground = ImageColor.getrgb(ground)
    items = arrange(side, ground, look, rng)
    draw = with_matplotlib if look.axes or rng.random() < 0.35 else with_pillow
    figure = draw(items, side, ground, look, rng)
    if look.jpeg:
        Image.fromarray(figure.image).save(file := io.BytesIO(), "JPEG", quality=75)
        figure = replace(figure, image=np.asarray(Image.open(file)))
    return figure


def kandy_picture(objects, rng):
    """Draws (x, y, size, colour, shape) on mid grey, in widely varied shades."""
    image = Image.new("RGB", (224, 224), (127, 127, 127))
    pen, items = ImageDraw.Draw(image), []
    for x, y, size, color, shape in objects:
        hue = (KANDY_HUES[color] / 360 + rng.normal(0, 0.01)) % 1
        shade = colorsys.hsv_to_rgb(hue, *rng.normal(1, 0.2, 2).clip(0.55, 1))
        rgb = tuple(int(255 * part) for part in shade)
        left, top = int(x - size / 2), int(y - size / 2)
        right, bottom = left + size - 1, top + size - 1
        if shape == "triangle":
            pen.polygon([(left, bottom), (right, bottom), ((left + right) / 2, top)], rgb)
        else:
            (pen.ellipse if shape == "circle" else pen.rectangle)((left, top, right, bottom), rgb)
        items.append(Item(np.array([(left, top), (right + 1, bottom + 1)]), rgb, color, shape))
    return figure_of(np.asarray(image), items)


def kandy(rng):
    """Rows, stacks and diagonals of small objects, which sometimes overlap."""
    objects = []
    for corner in rng.permutation([(56, 56), (168, 56), (56, 168), (168, 168)])[
        : rng.integers(1, 5)
    ]:
        sizes = [
            pick([7, 10, 25], rng) + int(rng.integers(-2, 3)) for _ in range(rng.integers(1, 4))
        ]
        steps = [(a + b) / 2 * rng.uniform(0.8, 1.4) for a, b in itertools.pairwise(sizes)]
        along = np.cumsum([0, *steps]) - sum(steps) / 2
        direction = np.array(pick([(1, 0), (0, 1), (1, 1), (1, -1)], rng))
        for distance, size in zip(along, sizes, strict=True):
            names = pick(KANDY_HUES, rng), pick(["square", "circle", "triangle"], rng)
            objects.append((*(corner + direction * distance), size, *names))
    return kandy_picture(objects, rng)


def lettered(rng, tiles, signs="2345679ABEFGKMRSZ"):
    """Signs that stand alone; or tiles that carry a sign or stripes."""
    image = Image.new("RGB", (384, 384), ground := ImageColor.getrgb(pick(LIGHT, rng)))
    pen, items = ImageDraw.Draw(image), []
    font = FONTS / pick(["STIXGeneralBol.ttf", "cmss10.ttf", "cmtt10.ttf"], rng)
    font = font if signs.isascii() else FONTS / "STIXGeneralBol.ttf"
    for cell in rng.choice(16, rng.integers(2, 7), replace=False):
        centre = np.array(divmod(cell, 4)) * 96 + 48 + rng.uniform(-8, 8, 2)
        radius, sign = rng.uniform(24, 38), pick(signs, rng)
        item = random_item(centre, radius, ground, Style(), rng)
        if not tiles:
            text = {"font": ImageFont.truetype(font, int(1.8 * radius)), "anchor": "mm"}
            pen.text(tuple(centre), sign, item.rgb, **text)
            corners = np.reshape(pen.textbbox(tuple(centre), sign, **text), (2, 2))
            items.append(Item(corners, item.rgb, item.color, None, sign))
            continue
        shape = pick(["square", "circle", "hexagon"], rng)
        item = replace(item, points=NAMED[shape](rng) * radius + centre, shape=shape, form=shape)
        face = Image.new("RGB", image.size, item.rgb)
        marker, ink = ImageDraw.Draw(face), "black" if sum(item.rgb) > 380 else "white"
        if rng.random() < 0.5:
            marker.text(tuple(centre), sign, ink, ImageFont.truetype(font, int(radius)), "mm")
        else:
            slant = pick([0, 384], rng)
            for x in range(0, 768, int(rng.integers(9, 14))):
                marker.line((x, 0, x - slant, 384), ink, 2)
        image.paste(face, mask=Image.fromarray(silhouette(item, 384)[384:768, 384:768]))
        items.append(item)
    return figure_of(np.asarray(image), items)


def markers(rng):
    """A scatter plot, whose shapes are matplotlib's own."""
    shapes = {"o": "circle", "s": "square", "^": "triangle", "v": "triangle", "D": "diamond"}
    shapes |= {"d": "diamond", "p": "pentagon", "h": "hexagon", "*": "star", "P": "cross"}
    plot, items = Plot((5, 5), 100), []
    axes = plot.add_subplot(xlim=(0, 5), ylim=(0, 5), xlabel="x", ylabel="y")
    for cell in rng.choice(25, rng.integers(3, 10), replace=False):
        spot, marker = np.add(divmod(cell, 5), rng.uniform(0.4, 0.6, 2)), pick(shapes, rng)
        item, points = random_item(0, 1, (255, 255, 255), Style(), rng), rng.uniform(14, 28)
        drawn = axes.scatter(*spot, points**2, [np.divide(item.rgb, 255)], marker=marker)
        corners = axes.transData.transform(spot) + drawn.get_paths()[0].vertices * points / 0.72
        items.append(Item(corners * (1, -1) + (0, 500), item.rgb, item.color, shapes[marker]))
    plot.savefig(file := io.BytesIO(), format="png")
    return figure_of(np.asarray(Image.open(file).convert("RGB")), items)


def _in(**look):
    return lambda rng: styled(Style(**look), rng)


STYLES = {
    "plain": _in(),
    "tilted": _in(tilted=True),
    "outlined": _in(outlined=True),
    "nested": _in(layout="nested"),
    "overlapping": _in(layout="overlapping"),
    "KANDY's style": kandy,
    "cut by the edge": _in(layout="cut"),
    "on a dark background": _in(backgrounds=DARK, tilted=True),
    "in matplotlib's axes": _in(axes=("default",), backgrounds=("white",)),
    "shapes with no name": _in(nameless=0.5),
    "letters and digits": lambda rng: lettered(rng, tiles=False),
    "striped and lettered tiles": lambda rng: lettered(rng, tiles=True),
}
# These combine difficulties, or lie beyond what training draws.
FURTHER_STYLES = {
    "a scatter plot's markers": markers,
    "ornate signs never trained on": lambda rng: lettered(rng, False, "ΓΘΞΠΦδζξψЖЯЩ£¥¶ßæ"),
    "axes with a grid": _in(axes=("ggplot", "seaborn-v0_8", "bmh"), backgrounds=("#e8e8e8",)),
    "tilted outlines, nested": _in(layout="nested", outlined=True, tilted=True),
    "tilted and overlapping, as JPEG": _in(layout="overlapping", tilted=True, jpeg=True),
}


def figures(name, count, seed=0):
    rng = np.random.default_rng(seed)
    return [(STYLES | FURTHER_STYLES)[name](rng) for _ in range(count)]

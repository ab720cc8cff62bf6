"""Chooses the manner, the layout and the objects of one training figure, and paints them."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.random import Generator

from rulesight.kandinsky import backdrops
from rulesight.kandinsky.canvas import Canvas, Paints
from rulesight.kandinsky.drawing import COLORS, SHAPES, random_shade
from rulesight.kandinsky.forms import (
    SIGNS,
    Form,
    arrow_form,
    named_form,
    nameless_form,
    pick,
    sign_form,
)
from rulesight.kandinsky.sprites import PENS, SCANNED, Sprite, make_sprite
from rulesight.perception.examples import Finish
from rulesight.perception.palette import Rgb, contrast

# Each kind of figure: its share, its objects' least and greatest size as fractions of the side,
# and the most objects.
_KINDS = np.array(
    [
        (0.25, 0.025, 0.13, 16),
        (0.25, 0.06, 0.28, 12),
        (0.20, 0.12, 0.45, 7),
        (0.10, 0.025, 0.6, 10),
        (0.07, 0.3, 0.95, 3),
        (0.08, 0.02, 0.07, 40),
        (0.05, 0.011, 0.035, 40),
    ]
)
_LAYOUTS = ("apart", "touching", "heap", "lattice", "rows", "chains", "overlapping", "nested")
_LAYOUT_SHARES = (0.12, 0.05, 0.07, 0.01, 0.1, 0.1, 0.35, 0.2)
_MOST_HIDDEN = 0.42
_MOST_HIDDEN_IN_A_CHAIN = 0.68
# The pixels across that a shape needs, to differ from the others. Any that is not listed needs 10.
_LEGIBLE = {"square": 4.5, "circle": 4.5, "triangle": 4.5, "cross": 7, "star": 8, "diamond": 8}
_LEGIBLE |= {
    "rectangle": 12,
    "ellipse": 12,
    "pentagon": 11,
    "hexagon": 12,
    "heptagon": 26,
    "octagon": 26,
    "gear": 18,
}
_CLASSIC_SHAPES = SHAPES[:3]


def _log_uniform(low: float, high: float, rng: Generator) -> float:
    return low * (high / low) ** rng.random()


def _random_color(rng: Generator) -> Rgb:
    kind = rng.random()
    if kind < 0.7:
        return random_shade(pick(COLORS, rng), rng)
    red, green, blue = backdrops.random_color(rng)
    return (red, green, blue) if kind < 0.9 else (255 - red // 4, 255 - green // 4, 255 - blue // 4)


class Painter:
    """Chooses one figure's manner, and then its objects."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.side, low, high, most = self._scale()
        shorter = int(self.side * rng.uniform(0.55, 1)) if rng.random() < 0.2 else self.side
        height, width = (shorter, self.side) if rng.random() < 0.8 else (self.side, shorter)
        self.backdrop = backdrops.random_backdrop(height, width, rng)
        self.canvas = Canvas(self.backdrop.image, self.backdrop.color)
        self.painted: list[tuple[Form, Rgb]] = []

        self.room = min(self.backdrop.room[2:] - self.backdrop.room[:2])
        self.sizes = np.minimum([low * self.side, high * self.side], 0.95 * self.room)
        if rng.random() < 0.2:
            self.sizes[:] = self._size()
        self.count = int(rng.integers(max(1, most // 4), most + 1))
        self.layout = _LAYOUTS[rng.choice(len(_LAYOUTS), p=_LAYOUT_SHARES)]
        self.most_hidden = _MOST_HIDDEN if rng.random() < 0.82 else 0.62
        self.may_be_cut = rng.random() < 0.25 and self.room == min(height, width)

        self.pen = pick(PENS, rng)
        self.tilted_share = rng.choice([0, 0.5, 1], p=[0.5, 0.15, 0.35])
        self.nameless_share = rng.choice([0, 0.3, 0.9], p=[0.5, 0.35, 0.15])
        self.hollow_share = rng.choice([0, 0.4, 1], p=[0.76, 0.08, 0.16])
        self.marked_share = rng.choice([0, 0.5, 1], p=[0.84, 0.1, 0.06])
        self.edged = rng.random() < 0.18
        self.line_width = _log_uniform(0.9, max(2.5, self.side / 55), rng)
        self.line_color = pick(("black", "black", "black", "white", "grey", "darker", "any"), rng)
        self.opacity = rng.uniform(0.55, 0.9) if rng.random() < 0.04 else 1.0
        self.faintest = 14 if rng.random() < 0.25 else 35
        self.shapes = _CLASSIC_SHAPES if rng.random() < 0.2 else SHAPES
        if rng.random() < 0.12:
            self.shapes = (pick(self.shapes, rng),)
        self.palette = [_random_color(rng) for _ in range(rng.choice([1, 2, 3, 12, 12, 12, 12]))]
        self.shade_spread = rng.choice([0, 0.4], p=[0.85, 0.15])
        if self.layout in ("overlapping", "nested") and rng.random() < 0.75:
            self.nameless_share = self.marked_share = 0
        if self.layout == "nested" and rng.random() < 0.2:
            self.hollow_share = 1
        if self.layout == "overlapping" and self.most_hidden > _MOST_HIDDEN:
            self.palette = self.palette[: rng.choice([1, 12])]

    def _scale(self) -> tuple[int, float, float, int]:
        """The figure's side; its objects' least and greatest share of that; the most objects."""
        rng = self.rng
        _, low, high, most = _KINDS[rng.choice(len(_KINDS), p=_KINDS[:, 0])]
        side = _log_uniform(64, 224, rng) if rng.random() < 0.25 else _log_uniform(200, 640, rng)
        return int(max(side, _LEGIBLE["square"] / low)), low, high, int(most)

    def fill(self) -> None:
        rng = self.rng
        if self.layout == "heap":
            self._add_heap()
            return
        if self.layout == "lattice":
            self._add_lattice()
            return
        if self.layout == "chains":
            self._add_chains()
            return
        if self.layout == "rows":
            while (remaining := self.count) > 0:
                self.count -= self._add_row(min(remaining, int(rng.integers(2, 9))))
        elif self.layout == "nested":
            for _ in range(1 + self.count // 5):
                size = _log_uniform(min(self.sizes[1], 0.2 * self.room), 0.97 * self.room, rng)
                if self._add(size, self._anywhere(size), may_be_marked=False):
                    self._add_nested(len(self.painted))
        if self.layout == "nested":
            self.count //= 5
        for _ in range(self.count):
            size = self._size()
            if self.layout in ("touching", "overlapping") and self.painted and rng.random() < 0.8:
                overlap = self.layout == "overlapping"
                self._add(size, self._beside(size, overlap), self.most_hidden if overlap else 0.02)
            else:
                self._add(size, self._anywhere(size))

    def _size(self) -> float:
        return _log_uniform(self.sizes[0], self.sizes[1], self.rng)

    def _add_heap(self) -> None:
        """Touching circles, mostly of one colour, between which only the gaps show."""
        rng = self.rng
        self.shapes, self.nameless_share, self.marked_share = ("circle",), 0, 0
        self.palette = self.palette[: 1 if rng.random() < 0.8 else 3]
        self.edged, self.hollow_share, self.shade_spread, self.faintest = False, 0, 0, 14
        largest = max(12, _log_uniform(0.03, 0.2, rng) * self.side)
        smallest = max(6, largest / rng.choice([1, 2, 5, 5]))
        centres, radii = next(self._anywhere(largest))[None], np.array([largest / 2])
        tries = rng.choice([4, 40])  # The spot nearest the middle wins, so more tries pack tighter.
        self._add(largest, centres)
        for _ in range(rng.integers(10, 90)):
            radius, angles = _log_uniform(smallest, largest, rng) / 2, rng.uniform(0, 7, tries)
            beside = rng.integers(len(radii), size=len(angles))
            rays = np.column_stack([np.cos(angles), np.sin(angles)])
            spots = centres[beside] + (radii[beside, None] + radius) * rays
            gaps = np.linalg.norm(spots[:, None] - centres, axis=2) - radii - radius
            spots = spots[(gaps > -0.01).all(axis=1)]
            for spot in spots[np.linalg.norm(spots - centres[0], axis=1).argsort()[:1]]:
                if self._fits(spot, 2 * radius) and self._add(2 * radius, [spot], _MOST_HIDDEN):
                    centres, radii = np.vstack([centres, spot]), np.append(radii, radius)

    def _add_lattice(self) -> None:
        """Like objects in rows and columns, which are no dotted tile even where they touch."""
        rng = self.rng
        self.shapes = (pick(("circle", "circle", *_CLASSIC_SHAPES), rng),)
        self.nameless_share = self.marked_share = self.tilted_share = 0
        self.palette = self.palette[: 1 if rng.random() < 0.7 else 3]
        size = max(9, _log_uniform(0.025, 0.12, rng) * self.side)
        step = size + (
            rng.uniform(2, size / 2) if self.shapes == ("square",) else rng.choice([0, 2])
        )
        counts = rng.integers(2, 11, 2)
        corner = next(self._anywhere(min(self.room, step * counts.max()))) - step * (counts - 1) / 2
        for cell in np.ndindex(*counts):
            if self._fits(centre := corner + step * np.array(cell), size):
                self._add(size, [centre], _MOST_HIDDEN)

    def _add_chains(self) -> None:
        """Objects along curves, mostly alike, so close that their paint runs together."""
        rng = self.rng
        self.shapes = tuple(pick(self.shapes, rng) for _ in range(rng.choice([1, 1, 3])))
        self.palette = self.palette[: rng.choice([1, 1, 2])]
        self.hollow_share = self.marked_share = self.nameless_share = self.shade_spread = 0
        self.edged = False
        for _ in range(rng.integers(1, 4)):
            size = max(12, _log_uniform(0.03, 0.15, rng) * self.side)
            centre, heading = next(self._anywhere(size)), rng.uniform(0, 2 * np.pi)
            bend, spread = rng.normal(0, 0.25), rng.choice([0, 0.3])
            for _ in range(rng.integers(4, 14)):
                own = size * (1 + spread * rng.uniform(-1, 1))
                if self._fits(centre, own):
                    self._add(own, [centre], _MOST_HIDDEN_IN_A_CHAIN)
                heading += bend + rng.normal(0, 0.15)
                step = size * rng.uniform(0.4, 1.1)
                centre = centre + step * np.array([np.cos(heading), np.sin(heading)])

    def _add_row(self, length: int) -> int:
        rng = self.rng
        angle = rng.choice([0, 0, np.pi / 2, np.pi / 2, np.pi / 4, -np.pi / 4, rng.uniform(0, 7)])
        direction = np.array([np.cos(angle), np.sin(angle)])
        direction /= np.abs(direction).max()
        sizes = [self._size() for _ in range(length)]
        gap = rng.choice([0, rng.uniform(0, 3), rng.uniform(-0.3, 0.6) * min(sizes)])
        centre = next(self._anywhere(sizes[0])) - direction * sum(sizes) * rng.uniform(0, 0.5)
        for size in sizes:
            centre = centre + direction * (size + gap) / 2
            if self._fits(centre, size):
                self._add(size, [centre], _MOST_HIDDEN)
            centre = centre + direction * (size + gap) / 2
        return length

    def _add_nested(self, parent: int) -> None:
        """One object in the middle of another, or several smaller ones anywhere in it."""
        rng, host = self.rng, self.canvas.placed[parent - 1]
        box = host.box
        extent, several = box[2:] - box[:2], rng.random() < 0.25
        middle = np.concatenate(host.sprite.contours).mean(axis=0) + host.corner
        for attempt in range(rng.integers(2, 10) if several else 4):
            share = (
                _log_uniform(0.04, 0.35, rng) if several else rng.uniform(0.25, 0.8) * 0.85**attempt
            )
            size = share * np.sqrt(extent.prod())
            spread = (extent - size) / 2 * (1 if several else rng.choice([0, 0.5]))
            centres = (middle + spread * rng.uniform(-1, 1, 2) for _ in range(3))
            added = size > 5 and self._add(size, centres, 0.1, parent, may_be_nameless=several)
            if added and not several:
                if self.canvas.placed[-1].sprite.finish != Finish.MARKED and rng.random() < 0.65:
                    self._add_nested(len(self.painted))
                return

    def _fits(self, centre: np.ndarray, size: float) -> bool:
        (left, top, right, bottom), (x, y) = self.backdrop.room.tolist(), centre.tolist()
        margin = 0 if self.may_be_cut else size / 2
        return left + margin <= x <= right - margin and top + margin <= y <= bottom - margin

    def _anywhere(self, size: float) -> Iterator[np.ndarray]:
        low, high = self.backdrop.room[:2], self.backdrop.room[2:]
        for _ in range(5):
            centre = low + size / 2 + self.rng.random(2) * (high - low - size)
            if self.may_be_cut and self.rng.random() < 0.35:
                axis, inset = self.rng.integers(2), self.rng.uniform(-0.03, 0.5) * size
                centre[axis] = inset if self.rng.random() < 0.5 else high[axis] - inset
            yield centre

    def _beside(self, size: float, overlap: bool) -> Iterator[np.ndarray]:
        """Further and further from an earlier object."""
        box = self.canvas.placed[self.rng.integers(len(self.painted))].box
        reach = (size + (box[2:] - box[:2]).mean()) / 2
        for _ in range(2):
            angle = self.rng.uniform(0, 2 * np.pi)
            nearest = self.rng.uniform(0.3, 0.7) if overlap else self.rng.choice([0.7, 0.9, 1])
            for distance in (nearest + 0.1 * np.arange(5)) * reach:
                centre = (box[:2] + box[2:]) / 2 + distance * np.array(
                    [np.cos(angle), np.sin(angle)]
                )
                if self._fits(centre, size):
                    yield centre

    def _add(
        self,
        size: float,
        centres: Iterable[np.ndarray],
        most_hidden: float = 0,
        parent: int = 0,
        may_be_marked: bool = True,
        may_be_nameless: bool = True,
    ) -> bool:
        """Paints a new object at the first of these centres that has room for it."""
        form = self._form(size, may_be_nameless)
        sprite = self._sprite(form, size, may_be_marked)
        paints = self._paints(self.canvas.ground_of(parent), sprite)
        if any(self.canvas.place(sprite, one, paints, most_hidden, parent) for one in centres):
            self.painted.append((form, paints.body))
            return True
        return False

    def _form(self, size: float, may_be_nameless: bool) -> Form:
        rng = self.rng
        tilted = rng.random() < self.tilted_share and size > 9
        if rng.random() < self.nameless_share:
            form = nameless_form(tilted, rng)
        else:
            form = named_form(pick(self.shapes, rng), tilted, rng)
        # A lone nameless thing in the middle of an object would be its mark.
        if size < _LEGIBLE.get(form.name, 10) or not (form.name in SHAPES or may_be_nameless):
            return named_form(pick(_CLASSIC_SHAPES, rng), False, rng)
        return form

    def _sprite(self, form: Form, size: float, may_be_marked: bool) -> Sprite:
        rng, finish = self.rng, Finish.FILLED
        roomy = form.name not in SIGNS | {"star", "cross"}
        line_width = min(self.line_width, size / (9 if roomy else 18))
        if size > 13 and form.name not in SIGNS and rng.random() < self.hollow_share:
            finish = Finish.HOLLOW
            if form.name in ("circle", "square") and rng.random() < 0.1:
                line_width = size * rng.uniform(0.08, 0.24)
        elif size > 18 and roomy and may_be_marked and rng.random() < self.marked_share:
            finish = Finish.MARKED
        if finish != Finish.HOLLOW and not (self.edged and size > (8 if roomy else 16)):
            line_width = 0
        return make_sprite(form, size, finish, line_width, self.pen, rng)

    def _paints(self, ground: Rgb, sprite: Sprite) -> Paints:
        rng = self.rng
        faintest = 50 if sprite.finish == Finish.HOLLOW else self.faintest
        body = self.palette[int(rng.integers(len(self.palette)))]
        paler, darker = self.shade_spread * rng.random(2) ** 2
        red, green, blue = (int((one + paler * (max(body) - one)) * (1 - darker)) for one in body)
        body = red, green, blue
        while contrast(body, ground) * self.opacity < faintest:
            body = _random_color(rng)
        line = self._second_color(self.line_color, body)
        marks = body
        while sprite.marks is not None and contrast(marks, body) < 50:
            kind = pick(("black", "white", "darker", "any", "ground"), rng)
            marks = ground if kind == "ground" else self._second_color(kind, body)
        return Paints(body, line, marks, self.opacity)

    def _second_color(self, kind: str, body: Rgb) -> Rgb:
        if kind == "darker":
            return body[0] // 2, body[1] // 2, body[2] // 2
        return _random_color(self.rng) if kind == "any" else random_shade(kind, self.rng)


class SignPainter(Painter):
    """A few digits, letters or arrows, alone or on tiles, as in small images made from scans."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(rng)
        self.layout, self.count = "apart", int(rng.integers(3, 9))
        self.may_be_cut, self.hollow_share, self.faintest = False, 0, 60
        self.marked_share = float(rng.random() < 0.45)
        self.edged = self.edged and bool(self.marked_share)
        if rng.random() < 0.55:
            self.pen, self.edged = SCANNED, False
        if rng.random() < 0.4:
            self.palette = [random_shade(name, rng) for name in ("black", "white")]

    def fill(self) -> None:
        """Now and then side by side, with hardly a gap."""
        rng, smallest = self.rng, max(20, self.sizes[0])
        across = min(int(self.room / (smallest + 2)), 3)
        if across < 2 or rng.random() < 0.7:
            super().fill()
            return
        step = min(self.room / across, 1.7 * smallest)
        corner = next(self._anywhere(step * across)) - step * (across - 1) / 2
        for cell in np.ndindex(across, across):
            size = (step - 2) * rng.uniform(0.85, 1)
            self._add(size, [corner + step * np.array(cell) + rng.uniform(-0.5, 0.5, 2)])

    def _scale(self) -> tuple[int, float, float, int]:
        side = _log_uniform(56, 384, self.rng)
        low = _log_uniform(15, min(70, side / 2.2), self.rng) / side
        return int(side), low, min(1.6 * low, 0.48), 8

    def _form(self, size: float, may_be_nameless: bool) -> Form:
        rng, kind = self.rng, self.rng.random()
        if self.marked_share:
            return named_form("square" if kind < 0.75 else pick(SHAPES, rng), False, rng)
        if kind < 0.7 or self.pen == SCANNED:
            return sign_form(rng, tilt=12 * self.tilted_share)
        return arrow_form(rng) if kind < 0.9 else nameless_form(False, rng)

    def _sprite(self, form: Form, size: float, may_be_marked: bool) -> Sprite:
        if self.pen == SCANNED and self.marked_share and form.name in ("star", "cross"):
            return make_sprite(form, size, Finish.FILLED, 0, "exact", self.rng)
        return super()._sprite(form, max(size, 19 * self.marked_share), may_be_marked)

"""The built-in Kandinsky patterns."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class KandinskyPattern:
    """A rule, how many objects its figures have, and which attribute values they draw from."""

    rules: str
    objects: int
    palette: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


def _rule(objects: int, *literals: str) -> str:
    return f"kp(X) :- {', '.join([*(f'in(O{i + 1},X)' for i in range(objects)), *literals])}."


_ONE_COLOUR_PAIR = "same_shape_pair(O1,O2), same_color_pair(O1,O2)"
_TWO_COLOUR_PAIR = "same_shape_pair({0}), diff_color_pair({0})"
_THREE = "at_least(3, O, (in(O,X), color(O,{})))"

PATTERNS = {
    "twopairs": KandinskyPattern(_rule(4, _ONE_COLOUR_PAIR, _TWO_COLOUR_PAIR.format("O3,O4")), 4),
    "threepairs": KandinskyPattern(
        _rule(6, _ONE_COLOUR_PAIR, *map(_TWO_COLOUR_PAIR.format, ("O3,O4", "O5,O6"))), 6
    ),
    "closeby": KandinskyPattern(_rule(2, "closeby(O1,O2)"), 4),
    "red-triangle": KandinskyPattern(
        _rule(
            2,
            "color(O1,red), shape(O1,triangle)",
            "diff_color_pair(O1,O2), diff_shape_pair(O1,O2), closeby(O1,O2)",
        ),
        6,
    ),
    "online-pair": KandinskyPattern(_rule(5, "online(O1,O2,O3,O4,O5)", _ONE_COLOUR_PAIR), 5),
    "nine-circles": KandinskyPattern(
        _rule(0, *map(_THREE.format, ("red", "yellow", "blue"))), 9, {"shape": ("circle",)}
    ),
}

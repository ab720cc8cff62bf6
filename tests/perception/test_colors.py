import colorsys

import numpy as np
import pytest
from PIL import ImageColor

from rulesight.kandinsky.drawing import COLORS, random_shade
from rulesight.perception.likeness import color_looks, shape_looks
from rulesight.perception.palette import color_name

USUAL = {
    "red": "#d62728 #ad2323 firebrick crimson darkred",
    "yellow": "gold #f0e442 #ffee33",
    "blue": "#1f77b4 #16738f navy skyblue royalblue",
    "green": "#2ca02c lime darkgreen seagreen",
    "cyan": "#17becf turquoise",
    "magenta": "#e020e0",
    "purple": "#9467bd indigo darkviolet",
    "orange": "#ff7f0e darkorange",
    "pink": "#e377c2 hotpink deeppink",
    "brown": "#8c564b saddlebrown sienna",
    "black": "#202020",
    "grey": "silver dimgrey lightgrey",
    "white": "ivory whitesmoke",
    None: "olive teal tan wheat",
}


@pytest.mark.parametrize("name", USUAL)
def test_the_usual_shades_have_their_names(name):
    shades = [*USUAL[name].split(), *[name] * bool(name)]
    assert [color_name(ImageColor.getrgb(shade)) for shade in shades] == [name] * len(shades)


@pytest.mark.parametrize("name", COLORS)
def test_generated_shades_are_read_as_they_were_meant(name):
    rng = np.random.default_rng(0)
    assert {color_name(random_shade(name, rng)) for _ in range(500)} == {name}


def test_pale_and_dim_primaries_keep_their_names_on_mid_grey():
    rng = np.random.default_rng(0)
    for sixth, name in enumerate(["red", "yellow", "green", "cyan", "blue", "magenta"]):
        for turn, *rest in rng.uniform((-0.015, 0.5, 0.53), (0.015, 1, 1), (100, 3)):
            shade = colorsys.hsv_to_rgb((sixth / 6 + turn) % 1, *rest)
            assert color_name(tuple(round(255 * level) for level in shade), True) == name


def looks_of(shades):
    paints = [ImageColor.getrgb(shade) for shade in shades.split()]
    return color_looks(paints, [color_name(paint) for paint in paints])


@pytest.mark.parametrize(
    ("shades", "groups"),
    [
        ("olive #828203 teal red", [0, 0, 1, 2]),
        ("lime darkgreen lime darkgreen", [0, 1, 0, 1]),
        ("skyblue navy green", [0, 1, 2]),
    ],
)
def test_the_shades_of_a_palette_are_compared_as_measured(shades, groups):
    looks = looks_of(shades)
    alike = np.linalg.norm(looks[:, None] - looks, axis=2) < 1
    assert (alike == np.equal.outer(groups, groups)).all()


def test_names_decide_among_shades_that_vary_at_random():
    assert looks_of("#00ff00 #00ff00 #20a025 #70f070 #ff00ff #b030b0") is None


def test_a_nameless_shape_is_like_no_named_one():
    assert shape_looks(np.zeros((2, 3)), [0, 1]) is None
    looks, groups = shape_looks(np.zeros((5, 3)), [0, 0, 1, None, None]), [0, 0, 1, 2, 2]
    alike = np.linalg.norm(looks[:, None] - looks, axis=2) < 1
    assert (alike == np.equal.outer(groups, groups)).all()

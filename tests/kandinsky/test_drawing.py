import io

import numpy as np
import pytest
from PIL import Image

from rulesight.errors import RulesightError
from rulesight.kandinsky.drawing import COLORS, SHAPES, draw, encode_png

BOX = np.array([[0.1, 0.4, 0.4, 0.7]])


def painted(shape, seed):
    image = draw(BOX, ["blue"], [shape], np.random.default_rng(seed), 400).astype(int)
    contrast = np.abs(image - image[0, 0]).sum(axis=2)
    return contrast > contrast.max() / 2


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_fills_its_box(shape):
    for seed in range(4):
        rows, columns = np.nonzero(painted(shape, seed))
        extent = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        np.testing.assert_allclose(extent, BOX[0] * 400, atol=1.5)


@pytest.mark.parametrize(
    ("shape", "share"), [("square", 1), ("circle", np.pi / 4), ("triangle", 0.5), ("cross", 5 / 9)]
)
def test_shapes_have_their_areas(shape, share):
    assert painted(shape, 0).sum() / 120**2 == pytest.approx(share, rel=0.03)


def test_resolution_background_and_shade_vary():
    rng = np.random.default_rng(0)
    images = [draw(BOX, ["blue"], ["square"], rng) for _ in range(150)]
    sides = [len(image) for image in images]
    greys = [image[0, 0].mean() for image in images]
    shades = np.array([image[len(image) // 2, len(image) // 4] for image in images], int)
    assert min(sides) < 220 < 620 < max(sides)
    assert min(greys) < 150 < 245 < max(greys)
    assert (shades.argmax(axis=1) == 2).all()
    greenness = shades[:, 1] / shades[:, 2]
    assert greenness.min() < 0.05 < 0.6 < greenness.max()


def test_a_seed_fixes_the_figure_and_png_keeps_it():
    boxes = np.array([[x, 0.1, x + 0.1, 0.2] for x in np.arange(len(COLORS)) / len(COLORS)])
    first, second = (
        draw(boxes, COLORS, ["circle"] * len(COLORS), np.random.default_rng(3)) for _ in range(2)
    )
    assert np.array_equal(Image.open(io.BytesIO(encode_png(first))), second)


def test_a_figure_may_be_empty():
    image = draw(np.zeros((0, 4)), [], [], np.random.default_rng(0), 64)
    assert (image == image[0, 0]).all()


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(RulesightError, match="Did you mean 'green'"):
        draw(BOX, ["gren"], ["circle"], np.random.default_rng(0))

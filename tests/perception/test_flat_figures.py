"""The shipped detector, on figures that Pillow and matplotlib draw."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from benchmarks import unseen_figures
from rulesight.perception import check
from rulesight.perception.examples import Finish
from rulesight.perception.pyramid import Pyramid
from rulesight.perception.sifting import distinct_by_pixels
from rulesight.perception.sighting import box_overlaps
from rulesight.perception.things import Thing

WHITE = (255, 255, 255)
TRIANGLE = [(200, 150), (250, 250), (150, 250)]


def picture(*strokes, background="white"):
    image = Image.new("RGB", (400, 400), background)
    for method, *arguments in strokes:
        getattr(ImageDraw.Draw(image), method)(*arguments)
    return np.asarray(image)


def sign(text, x, y, color, size=60):
    return "text", (x, y), text, color, ImageFont.load_default(size), "mm"


def described(detector, vectors):
    names = np.concatenate([*detector.vocabulary.values()])
    return [" ".join(names[vector[4:-1] > 0.5]) for vector in vectors]


STRIPES = [("line", (x, 100, x, 200), "white", 4) for x in range(110, 200, 14)]
CASES = {
    "a tilted square": ([("regular_polygon", (200, 200, 50), 4, 20, "red")], ["red square"]),
    "a square on its corner": ([("regular_polygon", (99, 99, 50), 4, 45, "red")], ["red diamond"]),
    "a hexagon": ([("regular_polygon", (200, 200, 50), 6, 0, "cyan")], ["cyan hexagon"]),
    "a right angle": ([("polygon", [(99, 99), (99, 200), (200, 200)], "red")], ["red triangle"]),
    "brown": ([("polygon", TRIANGLE, "brown")], ["brown triangle"]),
    "a shade with no name": ([("polygon", TRIANGLE, "olive")], ["triangle"]),
    "white on black": (
        [("rectangle", (0, 0, 400, 400), "black"), ("polygon", TRIANGLE, "white")],
        ["white triangle"],
    ),
    "an outline": ([("ellipse", (50, 50, 250, 150), None, "green", 1)], ["green ellipse"]),
    "cut by the edge": ([("ellipse", (-30, 99, 70, 199), "blue")], ["blue circle"]),
    "one inside another": (
        [("ellipse", (100, 100, 300, 300), "yellow"), ("polygon", TRIANGLE, "red")],
        ["red triangle", "yellow circle"],
    ),
    "one behind another": (
        [("polygon", TRIANGLE, "red"), ("ellipse", (205, 180, 305, 280), "blue")],
        ["blue circle", "red triangle"],
    ),
    "a square with a side out of sight": (
        [("rectangle", (100, 100, 180, 180), "red"), ("rectangle", (160, 70, 300, 210), "blue")],
        ["blue square", "red square"],
    ),
    "a tilted rectangle in front of a circle": (
        [
            ("ellipse", (190, 80, 350, 240), "blue"),
            ("polygon", [(120, 140), (150, 110), (220, 190), (190, 220)], "red"),
        ],
        ["blue circle", "red rectangle"],
    ),
    "shapes within shapes on a dark square": (
        [
            ("rectangle", (60, 60, 340, 340), "black"),
            ("regular_polygon", (200, 200, 90), 6, 0, "red"),
            ("ellipse", (175, 175, 225, 225), "green"),
        ],
        ["black square", "green circle", "red hexagon"],
    ),
    "two of one colour that overlap": (
        [("ellipse", (125, 150, 225, 250), "red"), ("ellipse", (200, 150, 300, 250), "red")],
        ["red circle", "red circle"],
    ),
    "two of one colour that overlap far": (
        [("ellipse", (125, 150, 225, 250), "red"), ("ellipse", (180, 150, 280, 250), "red")],
        ["red circle", "red circle"],
    ),
    "a ring of the background's colour": (
        [
            ("regular_polygon", (200, 200, 150), 5, 0, "magenta"),
            ("ellipse", (110, 110, 290, 290), "white"),
            ("polygon", TRIANGLE, "cyan"),
        ],
        ["cyan triangle", "magenta pentagon", "white circle"],
    ),
    "a bar that another cuts in two": (
        [("rectangle", (100, 180, 300, 240), "red"), ("ellipse", (170, 130, 230, 290), "blue")],
        ["blue ellipse", "red rectangle"],
    ),
    "two bars of one colour, nearly in line": (
        [("rectangle", (100, 100, 200, 150), "red"), ("rectangle", (180, 110, 280, 160), "red")],
        ["red rectangle", "red rectangle"],
    ),
    "outlines within outlines": (
        [
            ("regular_polygon", (200, 200, 150), 4, 10, None, "green"),
            ("regular_polygon", (200, 200, 80), 5, 17, None, "purple"),
            ("ellipse", (165, 180, 235, 220), None, "blue", 3),
        ],
        ["blue ellipse", "green square", "purple pentagon"],
    ),
    "a fine outline on a filled shape": (
        [("ellipse", (60, 60, 340, 340), "yellow"), ("polygon", TRIANGLE, None, "blue", 2)],
        ["blue triangle", "yellow circle"],
    ),
    "a thin arrow": (
        [
            ("line", (100, 200, 170, 200), "red", 8),
            ("polygon", [(160, 180), (200, 200), (160, 220)], "red"),
        ],
        ["red"],
    ),
    "a coloured letter on a black tile": (
        [("rectangle", (150, 150, 250, 250), "black"), sign("R", 200, 200, "cyan")],
        ["cyan square"],
    ),
    "digits": ([sign("3", 99, 99, "black"), sign("8", 250, 200, "purple")], ["black", "purple"]),
    "a digit on a shape": (
        [("rectangle", (150, 150, 250, 250), "blue"), sign("5", 200, 200, "white")],
        ["blue square"],
    ),
    "stripes": ([("rectangle", (100, 100, 200, 200), "red"), *STRIPES], ["red square"]),
}


@pytest.mark.parametrize("case", CASES)
def test_it_reads(detector, case):
    strokes, expected = CASES[case]
    detections = detector.detect([picture(*strokes)])
    assert sorted(described(detector, detections.vectors[0])) == expected
    assert not detections.unfamiliar[0]


@pytest.mark.parametrize("style", unseen_figures.STYLES)
def test_figures_of_other_code_are_read(detector, style):
    figures = unseen_figures.figures(style, 8, seed=2)
    detections, right = detector.detect([figure.image for figure in figures]), 0
    for figure, vectors in zip(figures, detections.vectors, strict=True):
        found = vectors[box_overlaps(figure.boxes, vectors[:, :4]).argmax(axis=1)]
        names = zip(figure.colors, figure.shapes, strict=True)
        expected = [" ".join(filter(None, pair)) for pair in names]
        right += len(vectors) == len(found) and described(detector, found) == expected
    assert right >= 7


@pytest.mark.parametrize("enlarging", [Image.Resampling.NEAREST, Image.Resampling.BICUBIC])
@pytest.mark.parametrize(
    ("ground", "tile", "ink", "expected"),
    [
        ("black", None, "white", "white"),
        ("white", None, "red", "red"),
        ("white", "blue", "white", "blue square"),
    ],
)
def test_each_scanned_digit_is_one_object(detector, enlarging, ground, tile, ink, expected):
    from sklearn.datasets import load_digits

    image, digits = Image.new("RGB", (256, 128), ground), load_digits().images[:10] * 255 / 16
    for place, digit in enumerate(digits.astype(np.uint8)):
        left, top = 8 + 50 * (place % 5), 12 + 60 * (place // 5)
        box = (left, top, left + 40, top + 40)
        image.paste(tile or ground, box)
        image.paste(ink, box, Image.fromarray(digit).resize((40, 40), enlarging))
    detections = detector.detect([np.asarray(image)])
    assert described(detector, detections.vectors[0]) == [expected] * 10
    assert not detections.foreign[0]


def test_nameless_shapes_and_shades_can_be_compared(detector):
    signs = [("4", "olive", 50), ("G", "teal", 60), ("4", "teal", 80), ("G", "olive", 45)]
    strokes = [sign(text, 200, 50 + 95 * row, *rest) for row, (text, *rest) in enumerate(signs)]
    (looks,) = detector.detect([picture(*strokes)]).looks
    for attribute, groups in (("shape", [0, 1, 0, 1]), ("color", [0, 1, 1, 0])):
        alike = np.linalg.norm(looks[attribute][:, None] - looks[attribute], axis=2) < 1
        assert (alike == np.equal.outer(groups, groups)).all()


def test_compression_and_noise_raise_no_alarm(detector):
    clean = picture(("polygon", TRIANGLE, "red"), background="lightgrey")
    Image.fromarray(clean).save(file := io.BytesIO(), "JPEG", quality=40)
    noisy = (clean + np.random.default_rng(0).normal(0, 8, clean.shape)).clip(0, 255)
    detections = detector.detect([np.asarray(Image.open(file)), noisy.astype(np.uint8)])
    assert [described(detector, one) for one in detections.vectors] == [["red triangle"]] * 2
    assert not detections.unfamiliar.any()


def test_what_is_no_object_is_flagged_and_a_photograph_is_foreign(detector):
    from sklearn.datasets import load_sample_images

    wave = [(x, 330 + 30 * np.sin(x / 20)) for x in range(0, 401, 4)]
    landscape = picture(
        ("polygon", TRIANGLE, "red"), ("polygon", [*wave, (400, 400), (0, 400)], "green")
    )
    detections = detector.detect([landscape, *load_sample_images().images])
    assert detections.unfamiliar.all()
    assert detections.foreign.tolist() == [False, True, True]


def square(left, top, side, objectness=1.0):
    """A red square as the reader would give it."""
    ink, outline = np.zeros((32, 32), bool), np.zeros((32, 32), np.uint8)
    ink[4:28, 4:28], outline[3:29, 3:29] = True, 255
    outline[5:27, 5:27] = 0
    box = np.array([left, top, left + side, top + side], float)
    window = np.array([left - side / 6, top - side / 6, side * 4 / 3])
    points = box[:2] + side * np.random.default_rng(0).uniform(0.1, 0.9, (32, 2))
    colors = {"paint": (255, 0, 0), "many_colored": False, "ground": WHITE, "finish": Finish.FILLED}
    chances = [np.array([1.0, 0])]
    return Thing(
        box,
        window,
        objectness,
        chances,
        objectness,
        box,
        outline,
        ink,
        points,
        **colors,
        rank=objectness,
    )


def test_the_check_shows_a_missed_object_and_a_wrong_shape():
    known = ("rectangle", (50, 50, 199, 199), "red")

    def places(*strokes):
        return check.unexplained(Pyramid(picture(*strokes)), [square(50, 50, 150)], None, 128).edges

    assert len(places(known)) == 0
    for box in [(300, 300, 308, 308), (110, 110, 130, 130)]:
        np.testing.assert_allclose(places(known, ("ellipse", box, "blue")), [box], atol=5)
    assert len(places(("ellipse", *known[1:]))) == 4


def test_a_doubled_object_and_a_part_go_but_a_nested_one_stays():
    whole, double, part = square(0, 0, 90), square(2, 2, 90, 0.9), square(0, 0, 40, 0.9)
    nested = replace(square(30, 30, 30, 0.85), paint=(0, 0, 255))
    image = picture(("rectangle", (0, 0, 89, 89), "red"), ("rectangle", (30, 30, 59, 59), "blue"))
    assert distinct_by_pixels([double, part, whole, nested], Pyramid(image)) == [whole, nested]


def test_a_gap_between_objects_goes_since_it_has_no_edge_of_its_own():
    corners = [(100, 140), (180, 140), (140, 100), (140, 180)]
    image = picture(*(("rectangle", (x, y, x + 39, y + 39), "red") for x, y in corners))
    walls = [square(x, y, 40) for x, y in corners]
    gap = replace(square(139, 139, 42), paint=(240, 240, 240))
    assert distinct_by_pixels([*walls, gap], Pyramid(image)) == walls


def test_the_check_shows_a_nested_object_that_is_nearly_the_backgrounds_colour():
    image = picture(
        ("rectangle", (50, 50, 199, 199), "red"), ("rectangle", (58, 58, 191, 191), "ivory")
    )
    assert len(check.unexplained(Pyramid(image), [square(50, 50, 150)], None, 128).edges)


def test_a_figure_of_objects_too_faint_to_find_is_flagged(detector):
    faint = picture(("ellipse", (100, 100, 140, 140), (250, 250, 250)))
    assert detector.detect([faint, picture()]).unfamiliar.tolist() == [True, False]


def test_where_two_translucent_shapes_overlap_is_no_third_one(detector):
    image = Image.new("RGB", (400, 400), "white")
    pen = ImageDraw.Draw(image, "RGBA")
    pen.rectangle((100, 100, 220, 220), (255, 0, 0, 150))
    pen.rectangle((170, 160, 290, 280), (0, 0, 255, 150))
    detections = detector.detect([np.asarray(image)])
    assert len(detections.vectors[0]) == 2


def test_the_bands_of_a_gradient_are_no_objects(detector):
    image = np.full((400, 400, 3), 255, np.uint8)
    image[100:200, 100:300] = np.linspace((255, 0, 0), (120, 0, 0), 200)
    assert len(detector.detect([image]).vectors[0]) == 1

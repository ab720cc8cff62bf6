"""Exact shapes are fitted to figures that Pillow draws, with no network."""

import numpy as np
import pytest
from matplotlib.path import Path as Polygon
from PIL import Image, ImageDraw

from benchmarks.unseen_figures import NAMED, NAMELESS, turned
from rulesight.perception.blots import blots_of
from rulesight.perception.exact.fitting import fits_of
from rulesight.perception.exact.poses import Poses, Rim
from rulesight.perception.exact.segmenting import patches_of
from rulesight.perception.exact.templates import TEMPLATES

WHITE, RED = (255, 255, 255), (255, 0, 0)


def patches_in(*polygons):
    image = Image.new("RGB", (200, 200), WHITE)
    for points, color in polygons:
        ImageDraw.Draw(image).polygon(np.ravel(points).tolist(), color)
    (blot,) = blots_of(np.asarray(image), WHITE, WHITE)
    return patches_of(blot, 200, 200)


def red_fits(*polygons):
    return fits_of(next(patch for patch in patches_in(*polygons) if patch.paint == RED))


def random_poses(rng):
    count = len(TEMPLATES)
    centres, tilts, warps = rng.normal(size=(3, count)) + 1j * rng.normal(size=(3, count))
    arrays = 5 * centres, tilts / np.abs(tilts) / 40, 0.05 * warps
    variants = rng.integers(2, 30, count).astype(np.float32) / 32
    return Poses(np.arange(count), *(one.astype(np.complex64) for one in arrays), variants)


@pytest.mark.parametrize("seed", range(3))
def test_the_sign_of_a_distance_agrees_with_a_polygon_test(seed):
    rng = np.random.default_rng(seed)
    poses, points = random_poses(rng), rng.uniform(-70, 70, (500, 2))
    for outline, own in zip(poses.outlines(), poses.distances(points @ (1, 1j)), strict=True):
        inside = Polygon(np.c_[outline.real, outline.imag]).contains_points(points)
        assert np.array_equal((own < 0)[np.abs(own) > 1], inside[np.abs(own) > 1])


def test_steps_bring_each_template_back_to_its_own_outline():
    true = random_poses(np.random.default_rng(0))
    for row, outline in enumerate(true.outlines(8).astype(np.complex64)):
        pose = true[[row]]
        pose.centres[:] += 3 - 2j
        pose.shrinks[:] *= 1.1 + 0.05j
        for _ in range(10):
            pose = pose.improved(Rim(outline, np.ones(len(outline), bool)), 2, 0.02)
        assert np.abs(pose.distances(outline)).mean() < 0.1, TEMPLATES[row].name


@pytest.mark.parametrize("shape", NAMED)
def test_a_tilted_shape_is_named_and_measured_though_part_of_it_is_hidden(shape):
    rng = np.random.default_rng(1)
    points = turned(NAMED[shape](rng), 20) * 55 + 100
    cover = NAMED["circle"](rng) * 30 + points[points[:, 0].argmax()] + (8, 0)
    best = red_fits((points, RED), (cover, "blue"))[0]
    assert best.name == shape
    assert best.pose.outlines().real.max() == pytest.approx(points[:, 0].max(), abs=2.5)


@pytest.mark.parametrize("form", NAMELESS)
def test_no_shape_fits_a_thing_that_has_no_name(form):
    assert red_fits((np.array(NAMELESS[form]) * 55 + 100, RED)) == []


@pytest.mark.parametrize(("shown", "name"), [(60, "square"), (40, "rectangle")])
def test_a_rectangle_with_a_side_out_of_sight_is_a_square_if_enough_shows(shown, name):
    def box(left, top, right, bottom):
        return [(left, top), (right, top), (right, bottom), (left, bottom)]

    fits = red_fits((box(20, 60, 100, 140), RED), (box(20 + shown, 30, 180, 170), "blue"))
    assert fits[0].name == name


def test_a_texture_of_many_patches_is_left_alone():
    cells = np.indices((20, 20)).sum(axis=0).repeat(8, 0).repeat(8, 1) % 3
    image = np.array([RED, (0, 0, 255), (0, 160, 0)], np.uint8)[cells]
    (blot,) = blots_of(image, WHITE, WHITE)
    assert patches_of(blot, 160, 160) == []

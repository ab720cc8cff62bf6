"""What whole figures show: clusters, lines, curves, outlines, symmetry, and the user's groups."""

from dataclasses import replace

import numpy as np
import pytest

from rulesight import RuleLearner, RulesightError, grouping
from rulesight.valuation.groups import catalogue, clusters, symmetry
from rulesight.valuation.groups.curves import curves_of
from rulesight.valuation.groups.figure import distances, figure_of
from rulesight.valuation.groups.lines import lines_of
from rulesight.valuation.groups.outlines import outlines_of

SIDES = {"circle": 200, "triangle": 3, "square": 4}


def outline(form, count, centre, radius, tilt=0.0):
    corners = centre + radius * np.exp(1j * (tilt + np.linspace(0, 2 * np.pi, SIDES[form] + 1)))
    return np.interp(np.arange(count) * SIDES[form] / count, np.arange(len(corners)), corners)


def scattered(rng, count):
    return rng.uniform(0.05, 0.95, count) + 1j * rng.uniform(0.05, 0.95, count)


def shaken(rng, *parts, spread=0.002):
    points = np.concatenate(parts)
    return points + rng.normal(0, spread, len(points)) + 1j * rng.normal(0, spread, len(points))


def boxes(points, size=0.02):
    return np.stack([points.real, points.imag] * 2, 1) + np.array([-1, -1, 1, 1]) * size / 2


def figure(points):
    return figure_of(np.hstack([boxes(points), np.ones((len(points), 1))]))[0]


def scene(points, colors=None):
    colors = colors or ["red"] * len(points)
    pairs = zip(boxes(np.array(points)).tolist(), colors, strict=True)
    return {"objects": [{"box": box, "color": color} for box, color in pairs]}


def holds(rules, *scenes, predicates=()):
    return RuleLearner.from_rules(rules, predicates).predict([*scenes]).tolist()


def test_a_clusters_step_is_the_least_that_joins_it():
    lengths = distances(scattered(np.random.default_rng(0), 15))
    least = lengths.copy()
    for via in range(len(lengths)):
        least = np.minimum(least, np.maximum(least[:, [via]], least[via]))
    assert np.array_equal(clusters.longest_steps(lengths), least)


@pytest.mark.parametrize("forms", ["circle square", "triangle circle", "square triangle"])
def test_crossing_outlines_are_told_apart_among_strays(forms):
    rng, (one, other) = np.random.default_rng(0), forms.split()
    for tilt in rng.uniform(0, 7, 5):
        drawn = (
            outline(one, 24, 0.4 + 0.45j, 0.3, tilt),
            outline(other, 25, 0.6 + 0.55j, 0.33, -tilt),
        )
        found = outlines_of(shaken(rng, *drawn, scattered(rng, 6)))
        members = {group.form: {*group.members.tolist()} for group in found}
        assert len(found) == 2
        assert len(members[one] ^ {*range(24)}) + len(members[other] ^ {*range(24, 49)}) <= 4


def test_an_arc_is_a_curve_but_neither_a_line_nor_an_outline():
    points = shaken(np.random.default_rng(0), outline("circle", 20, 0.5 + 0.5j, 0.3)[:10])
    assert [len(one.members) for one in curves_of(points)] == [10]
    assert not outlines_of(points) and not lines_of(points)


def test_crossing_strokes_keep_their_own_members():
    along = np.linspace(0.1, 0.9, 12)
    wave, line = along + 1j * (0.5 + 0.1 * np.sin(7 * along)), 0.4 + along / 4 + 1j * along
    points = shaken(np.random.default_rng(0), wave, line)
    curves = sorted(sorted(one.members.tolist()) for one in curves_of(points))
    assert curves == [[*range(12)], [*range(12, 24)]]
    assert lines_of(points)[0].members.tolist() == [*range(12, 24)]


def test_scattered_objects_seldom_show_anything():
    rng = np.random.default_rng(0)
    figures = [figure(scattered(rng, count)) for count in rng.integers(6, 25, 40)]
    for shown in {entry.shown for entry in catalogue.ENTRIES if entry.group != "cluster"}:
        assert sum(map(shown, figures)) <= 4, shown


@pytest.mark.parametrize("degrees", [0, 30, 90, 135])
def test_a_mirror_is_found_at_any_angle(degrees):
    rng = np.random.default_rng(degrees)
    half = (scattered(rng, 5) - 0.5) / 3
    turn = np.exp(-1j * np.radians(degrees))
    points = shaken(rng, 0.4 + 0.6j + turn * half, 0.4 + 0.6j + turn * half.conj(), spread=0.001)
    assert symmetry.of_figure(figure(points), "mirror") < 0.004
    assert symmetry.mirror_axis(figure(points)) == pytest.approx(degrees, abs=1)
    moved = points + 0.1 * (np.arange(10) == 0)
    assert holds("kp(X) :- mirror_symmetric(X).", scene(points), scene(moved)) == [True, False]


def test_of_several_symmetries_partners_follow_the_looks():
    ring, rule = outline("circle", 6, 0.5 + 0.5j, 0.3), r"\+ ({0}(A,B), diff_color_pair(A,B))"
    scenes = [scene(ring, [*colors]) for colors in ("ababab", "abccba", "aabbcd")]
    assert holds(f"kp(X) :- {rule.format('rotation_partners')}.", *scenes) == [True, False, False]
    assert holds(f"kp(X) :- {rule.format('mirror_partners')}.", *scenes) == [True, True, False]


def test_a_cluster_can_be_symmetric_in_a_figure_that_is_not():
    kite, crooked = (
        np.array([0, 0.06 + 0.04j, 0.06 - 0.04j, 0.15]),
        np.array([0, 0.07, 0.14, 0.06j]),
    )
    both = scene([*kite + 0.1 + 0.2j, *crooked + 0.7 + 0.8j], [*"aaaabbbb"])
    for color, symmetric in (("a", True), ("b", False)):
        rule = f"kp(X) :- color(A,{color}), in_mirror_symmetric_cluster(A)."
        assert holds(rule, both) == [symmetric]
    assert holds("kp(X) :- mirror_symmetric(X).", both) == [False]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("entry", catalogue.ENTRIES, ids=lambda entry: entry.predicate)
def test_degenerate_figures_are_surveyed_without_complaint(entry):
    grid = (np.arange(1, 4)[:, None] + 1j * np.arange(1, 4)).ravel() / 5
    row, heap = np.linspace(0.1, 0.9, 7) + 0.5j, np.full(8, 0.5 + 0.5j)
    for points in (grid[:1], grid[:2], grid, row, heap, np.tile(grid, 2)):
        assert entry.survey(figure(points)).shape == (len(points),) * entry.objects
        assert entry.shown(figure(points)) in (True, False)


def test_groups_do_not_depend_on_order_padding_or_absent_objects():
    rng = np.random.default_rng(0)
    points = shaken(rng, outline("square", 16, 0.5 + 0.5j, 0.3), scattered(rng, 3))
    shuffled = scene(rng.permutation(points))
    shuffled["objects"] += [{"color": "red"}, {"box": [0.5, 0.2, 0.52, 0.22], "objectness": 0.2}]
    rule = "kp(X) :- exactly(16, O, outlines_square(O))."
    assert holds(rule, scene(points), shuffled, {"objects": []}) == [True, True, False]


def test_explanations_list_and_draw_the_groups(tmp_path):
    two = scene([0.1 + 0.1j, 0.8 + 0.8j, 0.2 + 0.1j, 0.3 + 0.1j, 0.9 + 0.8j, 0.5 + 0.5j])
    grouped = RuleLearner.from_rules("kp(X) :- in_same_cluster(A,B).").explain(two)
    assert grouped.groups == grouped.to_dict()["groups"] == [[0, 2, 3], [1, 4]]
    for picture in (tmp_path / "a.png", tmp_path / "a.svg"):
        drawn = grouped.save(picture).read_bytes()
        assert drawn != replace(grouped, group_trees=[]).save(picture).read_bytes()
    ring = scene([*outline("circle", 9, 0.5 + 0.5j, 0.2), 0.9 + 0.9j])
    explained = RuleLearner.from_rules("kp(X) :- outlines_circle(A).").explain(ring)
    assert explained.groups == [[*range(9)]]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda objects: [0, 1], "Return a list of rows for each group"),
        (lambda objects: None, "Return a list of rows for each group"),
        (lambda objects: [[0, 2]], "row 2 for 2 objects"),
        (lambda objects: (1 / 0 for _ in objects), "ZeroDivisionError"),
        (lambda one, other: [], "must take one argument"),
    ],
)
def test_a_faulty_grouping_is_named(function, message):
    with pytest.raises(RulesightError, match=f"in_same_pile.*{message}"):
        marked = grouping("pile")(function)
        holds("kp(X) :- in_same_pile(A,B).", scene([0.1 + 0.1j, 0.5 + 0.5j]), predicates=[marked])

"""One rule of each kind is learned, and holds on scenes with more objects than any in training."""

import random
import sys
from pathlib import Path

import pytest

from rulesight import RuleLearner
from rulesight.report.overview import overview

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
import everyday

RULES = {rule.name: rule for rule in everyday.RULES}


def drawn(name, count, sizes=range(4, 7)):
    return everyday.draw(RULES[name], random.Random(count), count, sizes)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("more_red_than_blue", "more red objects than blue ones"),
        ("a_red_object_in_the_upper_left", "upper left"),
        ("the_largest_is_a_circle", "the largest object is a circle"),
        ("a_red_object_touches_a_blue_one", "touches"),
        ("every_square_is_near_an_object_of_its_own_colour", "every square is close to"),
        ("exactly_two_clusters", "exactly two clusters"),
        ("more_red_objects_above_the_middle_than_below", "most red objects"),
        ("odd_one_out", "the only one"),
        ("ancestor", "a chain"),
    ],
)
def test_a_rule_is_recovered_and_said(name, words):
    rule = RULES[name]
    model = RuleLearner(target=name if rule.arity else None).fit(drawn(name, 200))
    assert len(model.program) <= everyday.MOST_CLAUSES
    assert everyday.accuracy(model, rule, drawn(name, 60, range(8, 10))) >= 0.95
    assert words in overview(model._model.run)


def test_five_grades_of_one_number():
    def parts(seed):
        lengths = (random.Random(f"{seed} {i}").uniform(0, 100) for i in range(300))
        return [{"objects": [{"length": one}], "label": "abcde"[int(one / 20)]} for one in lengths]

    assert RuleLearner().fit(parts(0)).score(parts(1)) >= 0.97


def test_many_thresholds_do_not_explain_coin_flips():
    rng = random.Random(0)
    objects = ([{f"n{i}": rng.random() for i in range(30)} for _ in range(2)] for _ in range(100))
    model = RuleLearner().fit([{"objects": one, "label": rng.random() < 0.5} for one in objects])
    assert not model.program


def test_a_rule_from_few_examples_is_offered_as_tentative():
    model = RuleLearner().fit(drawn("more_red_than_blue", 14))
    assert model.summary.tentative or model.summary.candidates
    assert "few examples" in overview(model._model.run)


def test_two_relationships_that_are_permutations_are_told_apart():
    def scenes(seed):
        rng = random.Random(seed)
        for _ in range(120):
            colors, rings = rng.choices(["red", "blue", "yellow"], k=5), {}
            for name in ("follows", "faces"):
                order = rng.sample(range(5), 5)
                rings[name] = [[order[order.index(i) - 1]] for i in range(5)]
            faced = {(colors[j], colors[i]) for i, (j,) in enumerate(rings["faces"])}
            objects = [{"color": one} for one in colors]
            yield {"objects": objects, "relationships": rings, "label": ("red", "blue") in faced}

    assert RuleLearner().fit([*scenes(0)]).score([*scenes(1)]) == 1


def test_the_threshold_of_a_recursive_background_rule_is_searched(tmp_path):
    rules = "joined(A,B) :- closeby(A,B).\njoined(A,B) :- closeby(A,C), joined(C,B).\n"
    (tmp_path / "bk_clauses.txt").write_text(rules)
    name = "a_chain_of_near_objects_joins_red_to_blue"
    model = RuleLearner(lang=tmp_path).fit(drawn(name, 160))
    assert "joined(" in str(model.program[0])
    assert model.score(drawn(name, 100)) >= 0.97


def test_two_short_tests_win_over_a_long_pattern_that_nearly_fits():
    name = "mirror_partners_share_their_colour"
    (clause,) = RuleLearner().fit(drawn(name, 200, range(4, 9))).program
    assert "mirror_symmetric(X)" in str(clause) and "O3" not in str(clause)

import itertools

import numpy as np
import pytest

from rulesight import Reasoner, RulesightError, sample_scenes
from rulesight.kandinsky.patterns import PATTERNS
from rulesight.logic.clauses import parse_clauses
from rulesight.logic.syntax import Clause
from tests.support import scenes_of


@pytest.mark.parametrize("name", PATTERNS)
def test_labels_follow_the_rule_and_every_literal_matters(name):
    scenes, (rule,) = scenes_of(name), parse_clauses(PATTERNS[name].rules)
    labels = scenes.labels == "true"
    assert labels.mean() == labels[scenes.in_split("test")].mean() == 0.5
    assert ((Reasoner([rule]).truths(scenes)[:, 0] > 0.5) == labels).all()

    near = np.zeros(len(scenes), dtype=bool)
    for literal in (one for one in rule.body if getattr(one, "predicate", "") != "in"):
        weaker = Clause(rule.head, tuple(one for one in rule.body if one != literal))
        wrong = (Reasoner([weaker]).truths(scenes)[:, 0] > 0.5) != labels
        assert wrong.sum() >= 20, literal
        near |= wrong
    assert near[~labels].mean() > 0.8


def test_objects_stay_inside_and_apart():
    scenes = scenes_of("online-pair")
    assert scenes.vectors[:, :4].min() >= 0 and scenes.vectors[:, :4].max() <= 1
    for i in range(100):
        for a, b in itertools.combinations(scenes.objects(i), 2):
            assert (np.minimum(a[2:4], b[2:4]) < np.maximum(a[:2], b[:2])).any()


def test_a_rule_too_rare_for_chance_is_reached_by_edits():
    rule = "kp(X) :- at_least(5, O, (in(O,X), color(O,red), shape(O,circle)))."
    scenes, _ = sample_scenes(rule, 20, 0, 0, objects=[5])
    red_circles = (scenes.vectors[:, 4] * scenes.vectors[:, 8]).reshape(20, 5).sum(1)
    assert ((red_circles == 5) == (scenes.labels == "true")).all() and (
        red_circles == 5
    ).sum() == 10


def test_the_number_of_objects_is_one_at_which_the_rule_can_fail():
    scenes, _ = sample_scenes("kp(X) :- in(A,X), in(B,X), same_color_pair(A,B).", 40, 0, 0)
    assert {*scenes.counts} == {2, 3}


def test_an_impossible_rule_is_refused():
    with pytest.raises(RulesightError, match="too few figures with the label 'true'"):
        sample_scenes("kp(X) :- in(O,X), color(O,red), color(O,blue).", objects=[2])


def test_the_seed_decides_the_scenes():
    first, again, other = (sample_scenes("closeby", 20, 0, 0, seed=s)[0] for s in (1, 1, 2))
    assert (first.vectors == again.vectors).all() and (first.vectors != other.vectors).any()

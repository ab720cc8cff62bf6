"""Columns about groups mean what their clauses do, and are tried only where scenes show groups."""

import numpy as np
import pytest

from rulesight import RuleLearner
from rulesight.search.bits import unpack
from rulesight.search.columns import Holds, InEveryGroup, Pattern
from tests.search.samples import expander_of, plain_object, reasoned
from tests.search.test_columns import program_of

QUARTERS = [(0.1, 0.1), (0.1, 0.6), (0.6, 0.1), (0.6, 0.6)]


def parts(rng):
    """Two to four stacks or rows of one to three objects."""
    found = []
    for corner in rng.permutation(QUARTERS)[: rng.integers(2, 5)]:
        step, start = rng.permutation([0, 0.07]), corner + rng.uniform(0, 0.1, 2)
        places = [start + i * step for i in range(rng.choice([1, 2, 2, 3, 3]))]
        found.append([plain_object(rng) | {"box": [*one, *(one + 0.06)]} for one in places])
    return found


def record(groups):
    return {"objects": [one for group in groups for one in group]}


@pytest.fixture(scope="module")
def expander():
    rng = np.random.default_rng(0)
    return expander_of([record(parts(rng)) for _ in range(30)])


@pytest.mark.parametrize(("kind", "every"), [(Holds, False), (Holds, True), (InEveryGroup, None)])
def test_group_columns_are_written_as_they_are_computed(expander, kind, every):
    bank = expander.derivation.stocks(1)[1].bank
    using = [
        (index, column)
        for index, column in enumerate(bank.columns())
        if isinstance(column, kind) and getattr(column, "every", None) == every
    ]
    assert using
    for number, (index, column) in enumerate(using[:: max(len(using) // 8, 1)]):
        truths = unpack(bank.sets[:, index], bank.items)
        assert np.array_equal(expander.sample.evaluation(column) != 0, truths), column
        hypothesis = program_of(Pattern(0).plus(column, (0,)), absent=number % 2 == 1)
        clauses, verdicts = reasoned(expander, hypothesis)
        assert np.array_equal(expander.sample.verdicts(hypothesis), verdicts), [*map(str, clauses)]


def test_only_the_groupings_that_the_scenes_show_are_tried(expander):
    tried = {one.number.name for one in expander.derivation.grouping.literals[2].columns()[:1]}
    assert tried <= {"cluster_step", "part_gap", "stack_gap", "row_gap"} and tried
    rng = np.random.default_rng(0)
    cells = [(x / 5, y / 5) for x in range(5) for y in range(5)]
    spread = [rng.permutation(cells)[:8] + rng.uniform(0, 0.15, (8, 2)) for _ in range(40)]
    records = [record([[{"box": [*one, *(one + 0.04)]} for one in own]]) for own in spread]
    assert not any(map(len, expander_of(records).derivation.grouping.literals))


def test_a_rule_about_every_part_is_learned_with_parts_of_one_object():
    rng = np.random.default_rng(1)
    figures = [parts(rng) for _ in range(300)]
    labels = [all(any(one["color"] == "red" for one in part) for part in own) for own in figures]
    scenes = [*map(record, figures)]
    model = RuleLearner().fit(scenes[:150], labels[:150])
    assert model.predict(scenes[150:]).tolist() == labels[150:]
    assert "has_red" in str(model.program[0])


def test_groups_of_a_kind_are_counted_though_their_members_tie_for_a_place():
    rng = np.random.default_rng(2)
    figures = [parts(rng) for _ in range(300)]
    reds = [sum(any(one["color"] == "red" for one in part) for part in own) for own in figures]
    scenes, labels = [*map(record, figures)], [count == 2 for count in reds]
    model = RuleLearner().fit(scenes[:200], labels[:200])
    assert model.predict(scenes[200:]).tolist() == labels[200:]
    assert "first_of" in str(model.program[0])

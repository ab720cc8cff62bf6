"""The search's bit arithmetic, held to the reasoner on the clauses that it would print."""

import numpy as np
import pytest

from rulesight import Grounding, Reasoner
from rulesight.kandinsky.layouts import Layouts
from rulesight.logic.program import Program
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import KANDINSKY
from rulesight.search.bits import unpack
from rulesight.search.budget import Budget, Clock
from rulesight.search.clauses import Writer
from rulesight.search.facts import Facts
from rulesight.search.lattice import Lattice
from rulesight.search.patterns import ABSENT, EXISTS, Hypothesis
from rulesight.search.quantified import count_pool, helper_pools
from rulesight.search.scoring import Scorer, Slot
from rulesight.search.tables import cover, covers_along
from rulesight.search.vocabulary import Limits, Vocabulary


@pytest.fixture(scope="module")
def facts():
    rng = np.random.default_rng(0)
    layouts = Layouts.random(rng.integers(0, 8, 90), 7, [np.arange(3)] * 2, rng)
    grounding = Grounding()
    vocabulary = Vocabulary(Program(grounding.language, []), grounding, Limits())
    return Facts(Scenes.from_padded(layouts.vectors(KANDINSKY)), vocabulary)


@pytest.fixture(scope="module")
def offered(facts):
    """Some tests of every pool, each with its thresholds and its packed cover."""
    rng = np.random.default_rng(1)
    lattice = Lattice(facts, Budget(1e9, Clock()), thorough=True)
    labels, every = rng.random(facts.size) < 0.5, np.ones(facts.size, dtype=bool)
    lattice.search(Slot(Scorer(labels, ~labels), ~every, every, 0), False, 4, np.inf)
    pools = [
        pool
        for pool in (*lattice.levels[1:6], count_pool(facts), *helper_pools(facts))
        if pool.size
    ]
    assert len(pools) == 8
    picks = [(pool, int(i)) for pool in pools for i in rng.integers(pool.size, size=15)]
    wide = [i for i in range(lattice.levels[1].size) if "online" in dict(lattice.levels[1][i][1])]
    picks += [(lattice.levels[1], i) for i in wide[::4]]
    return [(*pool[i], unpack(pool.covers[:, i], facts.size)) for pool, i in picks]


def test_pools_and_tables_cover_what_the_reasoner_derives(facts, offered):
    for number, (test, thresholds, packed) in enumerate(offered):
        if test.quantifier == EXISTS and number % 2:
            test, packed = test._replace(quantifier=ABSENT), ~packed
        program = Writer(facts.vocabulary.program).program(Hypothesis(((test,),)), "kp")
        reasoner = Reasoner(program)
        for name, threshold in thresholds:
            reasoner.grounding[name].set_threshold(threshold, slope=1e9)

        assert (cover(facts, test, dict(thresholds)) == packed).all(), program
        assert ((reasoner.truths(facts.scenes)[:, 0] > 0.5) == packed).all(), program


def test_a_sweep_equals_one_evaluation_for_each_threshold(facts, offered):
    graded = [(test, dict(thresholds)) for test, thresholds, _ in offered if thresholds]
    assert len(graded) > 40
    for test, thresholds in graded:
        name = min(thresholds)
        grid = np.linspace(0.2, 1.5, 64) * thresholds[name]
        swept = covers_along(facts, test, thresholds, name, grid)
        for i in (0, 20, 63):
            assert (swept[:, i] == cover(facts, test, {**thresholds, name: grid[i]})).all()

"""What the search computes on bits is what the reasoner makes of the clauses that it writes."""

import numpy as np
import pytest

from rulesight.search import columns, tuning
from rulesight.search.bits import unpack
from rulesight.search.columns import Pattern
from rulesight.search.hypotheses import Hypothesis
from rulesight.search.hypotheses import Test as PatternTest
from tests.search.samples import expander_of, random_records, reasoned, rich_object

OPERATORS = "Thresholded Negated Exists Least Next Opposite Closure Groups Reaches Odd Exceeds"
DEEPEST = tuning.EFFORTS[-1]


@pytest.fixture(scope="module")
def expander():
    return expander_of(random_records(np.random.default_rng(0), 40, rich_object, 6, linked=True))


def some_columns(expander, count):
    """Triples of an arity, a derived column, and the truths that its bank holds."""
    rng = np.random.default_rng(1)
    for arity, (bank, _) in enumerate(expander.derivation.stocks(DEEPEST.depth)):
        for index in rng.permutation(len(bank))[:count].tolist():
            yield arity, bank.build(index), unpack(bank.sets[:, index], bank.items)


def program_of(pattern, absent=False):
    return Hypothesis(((PatternTest(pattern, absent),),))


def test_banks_hold_what_their_columns_mean(expander):
    for _, column, truths in some_columns(expander, 1000):
        assert np.array_equal(expander.sample.evaluation(column) != 0, truths), column


@pytest.mark.parametrize("operator", [*OPERATORS.split(), "Equals", "Most"])
def test_each_operator_is_written_as_it_is_computed(expander, operator):
    using = [
        Pattern(0).plus(column, tuple(range(arity)))
        for arity, column, _ in some_columns(expander, 3000)
        if any(isinstance(part, getattr(columns, operator)) for part in column.parts())
    ]
    assert using
    for number, pattern in enumerate(using[:: max(len(using) // 30, 1)]):
        hypothesis = program_of(pattern, absent=number % 2 == 1)
        clauses, verdicts = reasoned(expander, hypothesis)
        assert np.array_equal(expander.sample.verdicts(hypothesis), verdicts), [*map(str, clauses)]


def test_refinements_cover_what_their_patterns_do(expander):
    rng, sample = np.random.default_rng(2), expander.sample
    for _ in range(10):
        pattern = Pattern(0)
        for _ in range(3):
            if expander.identity(pattern) is None:
                break
            found = expander.refinements(pattern, tuning.EFFORTS[1], exactly=True)
            for index in rng.permutation(len(found.costs))[:20].tolist():
                covered = unpack(found.covers[:, index], len(sample))
                assert np.array_equal(covered, sample.verdicts(program_of(found.build(index))))
            pattern = found.build(int(rng.choice(np.flatnonzero(np.isfinite(found.burdens)))))


def test_a_sweep_equals_one_evaluation_for_each_value(expander):
    graded = [(arity, one) for arity, one, _ in some_columns(expander, 40) if one.cutoffs]
    assert graded
    for arity, column in graded:
        hypothesis, cutoff = program_of(Pattern(0).plus(column, (0, 1)[:arity])), column.cutoffs[0]
        grid = np.linspace(*expander.facts.extent(cutoff), 7)
        one_by_one = [expander.sample.verdicts(hypothesis.moved({cutoff: at})) for at in grid]
        swept = expander.sample.verdicts_along(hypothesis, cutoff, grid)
        assert np.array_equal(swept.T, one_by_one), column


def test_a_partner_that_stands_only_in_a_negation_is_written_as_some_object(expander):
    unlike = columns.Negated(columns.Fact("same_color_pair", (), 2))
    has_unlike = columns.Exists(columns.pattern_of(2, (unlike, (0, 1))), 1)
    hypothesis = program_of(Pattern(0).plus(has_unlike, (0,)))
    _, verdicts = reasoned(expander, hypothesis)
    assert verdicts.any() and np.array_equal(expander.sample.verdicts(hypothesis), verdicts)

"""On problems small enough to list every program, the search finds one with the best score."""

from itertools import combinations, permutations

import numpy as np
import pytest

from rulesight.search.climbing import EMPTY, Climber
from rulesight.search.columns import Applied, Negated, Pattern
from rulesight.search.hypotheses import Hypothesis
from rulesight.search.hypotheses import Test as PatternTest
from rulesight.search.scoring import Scorer
from rulesight.search.searching import Quest, search
from tests.search.samples import expander_of, plain_object, random_records

VARIABLES, LITERALS, SCENES = 2, 2, 80


def every_test(lexicon):
    """Each pattern of up to two literals on up to two objects, present or absent."""
    signed = [*lexicon.literals, *(Negated(one) for one in lexicon.literals)]
    for size in range(1, VARIABLES + 1):
        literals = [
            Applied(column, variables)
            for column in signed
            for variables in permutations(range(size), column.arity)
        ]
        for length in range(1, LITERALS + 1):
            for body in combinations(literals, length):
                if len({variable for one in body for variable in one.variables}) == size:
                    yield from (PatternTest(Pattern(size, body), sign) for sign in (False, True))


def every_program(expander):
    """One test, or two joined by "and" or by "or". Of tests that agree, the cheapest stands."""
    tests = sorted(every_test(expander.lexicon), key=expander.costs, reverse=True)
    tests = [*{expander.sample.passing((test,)).tobytes(): test for test in tests}.values()]
    yield EMPTY
    yield from (Hypothesis(((test,),)) for test in tests)
    for first, second in combinations(tests, 2):
        yield Hypothesis(((first, second),))
        yield Hypothesis(((first,), (second,)))


@pytest.fixture(scope="module")
def problem():
    records = random_records(np.random.default_rng(0), SCENES, plain_object, 4)
    expander = expander_of(records, variables=VARIABLES, literals=LITERALS, counting=False)
    programs = [*every_program(expander)]
    verdicts = np.array([expander.sample.verdicts(one) for one in programs])
    return expander, verdicts, np.array([*map(expander.costs, programs)])


@pytest.mark.parametrize("seed", range(24))
def test_no_listed_program_scores_better(problem, seed):
    expander, verdicts, costs = problem
    rng = np.random.default_rng(seed)
    balanced = verdicts[abs(verdicts.mean(1) - 0.5) < 0.2]
    labels = rng.choice(balanced) ^ (rng.random(SCENES) < 0.05 * (seed % 2))
    scorer = Scorer(labels, ~labels)
    quest = Quest(Climber(expander), scorer, scorer)
    search([quest])
    best = (scorer.table[scorer.tally(verdicts.T)] + scorer.price * costs).min()
    assert quest.climber.score(quest.best, scorer) <= best + 1e-3

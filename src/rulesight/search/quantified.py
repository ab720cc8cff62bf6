"""Tests about one kind of object: how many there are, and what they have near them."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from rulesight.search.bits import pack, transpose, unpack
from rulesight.search.columns import Column, Columns, rungs
from rulesight.search.facts import Facts
from rulesight.search.patterns import Feature, Pattern, Test, Thresholds, Use
from rulesight.search.pool import Pool
from rulesight.search.tables import cover, quantify
from rulesight.search.vocabulary import HELPER, NEGATION, TEST, VARIABLE, quantifier_cost

MAX_KINDS = 400
MAX_HELPER_TESTS = 150_000
COUNTED_HELPERS_UP_TO = 4

Kind = tuple[Feature, ...]


def kinds(facts: Facts, longest: int, most: int) -> list[tuple[Kind, np.ndarray]]:
    """Conjunctions of plain attributes, shortest first, each with the objects that have it."""
    plain = [one for one in facts.features(1) if one.predicate not in facts.vocabulary.graded]
    level: list[tuple[Kind, np.ndarray]] = [((), facts.having(()))]
    found = {level[0][1].tobytes(): level[0]}
    for _ in range(longest):
        start = len(found)
        for (kind, members), feature in itertools.product(level, plain):
            if len(found) < most and (both := members & facts.truths(feature, {})).any():
                found.setdefault(both.tobytes(), ((*kind, feature), both))
        level = [*found.values()][start:]
    return [*found.values()]


def _pattern(kind: Kind) -> Pattern:
    return Pattern(1, tuple(Use(feature, (0,)) for feature in kind))


def _quantifiers(most: int) -> Iterator[Test]:
    """Counts that say more than "exists" or "absent"."""
    for number in range(1, most + 1):
        bounds = ("exactly", "at_most", "at_least")[: 2 + (number > 1)]
        yield from (Test(Pattern(1), bound, number) for bound in bounds)


def _add_counts(
    pool: Pool,
    counts: np.ndarray,
    costs: np.ndarray,
    subject: Callable[[int], tuple[Kind, Thresholds]],
    graded: np.ndarray,
    most: int,
) -> None:
    """``counts`` is (subjects, scenes)."""
    for quantifier in _quantifiers(most):
        able = np.flatnonzero(counts.max(1) >= quantifier.number)

        def build(
            i: int, test: Test = quantifier, able: np.ndarray = able
        ) -> tuple[Test, Thresholds]:
            kind, thresholds = subject(able[i])
            return test._replace(pattern=_pattern(kind)), thresholds

        covers = pack(quantify(quantifier, counts[able])).T
        pool.add(covers, costs[able] + quantifier_cost(quantifier), build, graded=graded[able])


def count_pool(facts: Facts) -> Pool:
    """Bounds on the number of objects of each kind."""
    pool, vocabulary = Pool(-(-facts.size // 64)), facts.vocabulary
    if not vocabulary.limits.counting:
        return pool
    plain = kinds(facts, 3, MAX_KINDS)
    subjects: list[tuple[Kind, Thresholds, np.ndarray]] = [(kind, (), of) for kind, of in plain]
    for feature in facts.features(1):
        graded = feature.predicate in facts.ladders
        if not (graded or vocabulary.negatable(feature)):
            continue
        extra = feature if graded else ~feature
        for thresholds, (kind, members) in itertools.product(rungs(facts, feature), plain[:8]):
            if len(kind) < 2 and len(subjects) < 2 * MAX_KINDS:
                truths = members & facts.truths(extra, dict(thresholds))
                subjects.append(((*kind, extra), thresholds, truths))
    counts = np.array([np.bincount(facts.owner[of], minlength=facts.size) for *_, of in subjects])
    costs = np.array([vocabulary.pattern_cost(_pattern(kind)) for kind, *_ in subjects])
    named = [(kind, thresholds) for kind, thresholds, _ in subjects]
    thresholded = np.array([bool(thresholds) for _, thresholds in named])
    _add_counts(
        pool, counts.astype(np.int16), costs, named.__getitem__, thresholded, int(counts.max())
    )
    return pool


def scene_pool(facts: Facts) -> Pool:
    """Background predicates about the whole scene."""
    pool = Pool(-(-facts.size // 64))
    tests = [Test(Pattern(0, (Use(feature, ()),))) for feature in facts.features(0)]
    if tests:
        covers = pack(np.array([cover(facts, test, {}) for test in tests])).T
        costs = np.array([TEST + facts.vocabulary.pattern_cost(test.pattern) for test in tests])
        pool.add(covers, costs, lambda i: (tests[i], ()))
    return pool


class _Helped:
    """A kind of object together with each helper: a relation to a partner of some kind."""

    def __init__(self, kind: Kind, partners: list[Kind], relations: list[Column], negated: bool):
        self.kind, self.partners, self.relations, self.negated = kind, partners, relations, negated

    def subject(self, index: int) -> tuple[Kind, Thresholds]:
        partner, relation = divmod(index, len(self.relations))
        feature, swapped, thresholds = self.relations[relation]
        helper = Feature(*feature[:2], 1, self.negated, self.partners[partner], swapped)
        return (*self.kind, helper), thresholds

    def exists(self, index: int) -> tuple[Test, Thresholds]:
        kind, thresholds = self.subject(index)
        return Test(_pattern(kind)), thresholds


def helper_pools(facts: Facts) -> tuple[Pool, Pool]:
    """Objects that lack a partner, and counts of objects that have or lack one."""
    words, vocabulary = -(-facts.size // 64), facts.vocabulary
    lacking, counted = Pool(words), Pool(words)
    packed = Columns(facts, 2, thorough=False)
    relations = [column for column in packed.columns if not column.feature.negated]
    if not relations:
        return lacking, counted
    every = kinds(facts, 2, int((MAX_HELPER_TESTS / len(relations)) ** 0.5))
    partners, simple = [kind for kind, _ in every], sum(len(kind) < 2 for kind, _ in every)
    used = packed.words[: -(-len(relations) // 64)]
    has = np.array(
        [
            [np.bitwise_or.reduceat(word * members[facts.right], facts.first_pair) for word in used]
            for _, members in every
        ]
    )
    bits = (np.arange(len(every))[:, None] * 64 * len(used) + np.arange(len(relations))).ravel()
    kind_costs = np.array([sum(map(vocabulary.feature_cost, kind)) for kind in partners])
    relation_costs = [vocabulary.feature_cost(column.feature) for column in relations]
    costs = (kind_costs[:, None] + relation_costs).ravel() + VARIABLE + HELPER
    related = [column.feature for column in relations]
    roundabout = {
        one: [vocabulary.is_roundabout(one, kind) for kind in partners] for one in {*related}
    }
    costs[np.array([roundabout[one] for one in related]).T.ravel()] = np.inf

    graded = np.tile([bool(column.thresholds) for column in relations], len(every))
    for i, (kind, members) in enumerate(every):
        present, first = np.unique(facts.owner[members], return_index=True)
        own = has[..., members].reshape(len(every) * len(used), -1)
        if vocabulary.limits.negation:
            somewhere = np.zeros((len(own), 64 * words), dtype=np.uint64)
            somewhere[:, present] = np.bitwise_or.reduceat(~own, first, axis=1)
            build = _Helped(kind, partners, relations, negated=True).exists
            lacking.add(
                transpose(somewhere)[:, bits],
                costs + kind_costs[i] + NEGATION + TEST,
                build,
                graded=graded,
            )
        if vocabulary.limits.counting and i < simple:
            few = slice(simple * len(relations))
            truths = unpack(own[: simple * len(used)].T, simple * len(used) * 64)[:, bits[few]]
            counts = np.zeros((truths.shape[1], facts.size), dtype=np.int16)
            counts[:, present] = np.add.reduceat(truths, first, dtype=np.int16).T
            subjects = _Helped(kind, partners, relations, negated=False).subject
            _add_counts(
                counted,
                counts,
                costs[few] + kind_costs[i],
                subjects,
                graded[few],
                COUNTED_HELPERS_UP_TO,
            )
    return lacking, counted

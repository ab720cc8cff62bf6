"""Scenes and comparisons that several test modules share."""

import itertools
from functools import cache

from rulesight import sample_scenes
from rulesight.kandinsky.patterns import PATTERNS
from rulesight.logic.clauses import parse_clauses
from rulesight.logic.syntax import variables

RED_TRIANGLE = PATTERNS["red-triangle"].rules


@cache
def scenes_of(pattern, train=400, val=0, test=400, unlabelled=0, radius=None, objects=None):
    thresholds = {"closeby": radius} if radius else {}
    options = {"thresholds": thresholds, "objects": objects}
    return sample_scenes(pattern, train, val, test, unlabelled, **options)[0]


def up_to_renaming(clause):
    """The same for clauses that differ only in variable names and the order of literals and of
    the arguments of symmetric predicates."""
    clause = parse_clauses(clause)[0] if isinstance(clause, str) else clause
    objects = [one for one in variables(clause.body) if one.name != "X"]

    def written(order):
        for literal in clause.body:
            terms = [str(order.index(one)) if one in order else one.name for one in literal.terms]
            symmetric = literal.predicate.endswith(("_pair", "closeby", "online"))
            yield literal.predicate, *(sorted(terms) if symmetric else terms)

    return min(sorted(written(order)) for order in itertools.permutations(objects))


def is_rule(model, rule):
    return [*map(up_to_renaming, model.program)] == [up_to_renaming(rule)]


def coloured(count, **keys):
    """Scenes of one object each, true where it is red."""
    colours = itertools.islice(itertools.cycle(["red", "blue", "yellow"]), count)
    return [{"objects": [{"color": one}], "label": one == "red", **keys} for one in colours]

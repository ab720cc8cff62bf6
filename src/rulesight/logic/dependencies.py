"""Which predicates use which, as far as that shows in clauses that are not yet checked."""

from collections.abc import Iterable, Sequence

from rulesight.logic.language import DEFAULT_TARGET
from rulesight.logic.syntax import Clause, atoms


def needed_by(predicates: Iterable[str], clauses: Sequence[Clause]) -> set[str]:
    """These predicates, and all that they depend on."""
    needed = {*predicates}
    while more := _used_by(one for one in clauses if one.head.predicate in needed) - needed:
        needed |= more
    return needed


def possible_targets(clauses: Sequence[Clause], background: Sequence[Clause]) -> list[str]:
    """``kp``, or else the heads that no other predicate uses. Those about an image are targets."""
    heads = dict.fromkeys(clause.head.predicate for clause in clauses)
    if DEFAULT_TARGET in heads:
        return [DEFAULT_TARGET]
    every = (*clauses, *background)
    needed = needed_by(heads, every)
    used = _used_by(one for one in every if one.head.predicate in needed)
    return [head for head in heads if head not in used]


def _used_by(clauses: Iterable[Clause]) -> set[str]:
    """A clause's use of its own head does not count."""
    uses = ((clause.head, one) for clause in clauses for one in atoms(clause.body))
    return {one.predicate for head, one in uses if one.predicate != head.predicate}

"""The order in which a rule's variables are bound and its conditions applied."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from rulesight.logic.language import Language, is_presence
from rulesight.logic.program import Condition, Rule
from rulesight.logic.syntax import Atom, Differ, Leaf, Variable

_NEGATION_WEIGHT = 0.3  # a negation rules out fewer bindings than an atom does


@dataclass(frozen=True)
class Step:
    """Binds ``variable``, if any, and applies the conditions that this completes.

    After each condition, nothing needs the axes in its entry of ``closing``. ``depth`` is the
    most combinations of constants that are open at once.
    """

    variable: Variable | None
    conditions: tuple[Condition, ...]
    closing: tuple[tuple[int, ...], ...]
    depth: int


_plans: WeakKeyDictionary[Rule, dict[tuple[Variable, ...], list[Step]]] = WeakKeyDictionary()


def plan(rule: Rule, bound: Sequence[Variable], language: Language) -> list[Step]:
    """The steps that follow once the ``bound`` variables have objects. Made once for a rule."""
    made, key = _plans.setdefault(rule, {}), tuple(bound)
    if key not in made:
        made[key] = _steps(rule, _order(rule, bound, language), language)
    return made[key]


def is_wide(test: Leaf, language: Language) -> bool:
    """A neural predicate of three or more objects has no block: it is called on the survivors."""
    signature = language.signatures[test.predicate] if isinstance(test, Atom) else None
    return signature is not None and signature.neural and signature.objects > 2


def _order(
    rule: Rule, bound: Sequence[Variable], language: Language
) -> dict[Variable | None, list[Condition]]:
    """Binds next the variable that completes the most conditions, to keep few rows alive."""
    needs = {c: {*c.test.terms} & {*rule.objects} for c in rule.conditions}
    known = {*bound}

    def weight(condition: Condition) -> float:
        test = condition.test
        free = isinstance(test, Differ) or is_presence(test)
        return 0 if free else _NEGATION_WEIGHT if condition.negated else 1

    def promise(variable: Variable) -> tuple[float, float]:
        touched = [c for c in needs if variable in needs[c]]
        now = sum(weight(c) for c in touched if needs[c] <= known | {variable})
        return now, sum(weight(c) / len(needs[c]) for c in touched)

    order: dict[Variable | None, list[Condition]] = {}
    variable = None
    while True:
        ready = [c for c in needs if needs[c] <= known]
        order[variable] = sorted(ready, key=lambda condition: is_wide(condition.test, language))
        needs = {c: need for c, need in needs.items() if not need <= known}
        if not (unbound := [one for one in rule.objects if one not in known]):
            return order
        variable = max(unbound, key=promise)
        known.add(variable)


def _steps(
    rule: Rule, order: dict[Variable | None, list[Condition]], language: Language
) -> list[Step]:
    sizes = [len(language.domains[rule.types[name]]) for name in rule.axes]
    last_use = {term: c for ready in order.values() for c in ready for term in c.test.terms}
    for term in rule.head.terms:
        last_use.pop(term, None)
    steps = []
    opened: set[int] = set()
    for variable, ready in order.items():
        closing, depth = [], math.prod(sizes[i] for i in opened)
        for condition in ready:
            opened |= {i for i, name in enumerate(rule.axes) if name in condition.test.terms}
            depth = max(depth, math.prod(sizes[i] for i in opened))
            closing.append(tuple(i for i in opened if last_use.get(rule.axes[i]) is condition))
            opened -= {*closing[-1]}
        steps.append(Step(variable, tuple(ready), tuple(closing), depth))
    return steps

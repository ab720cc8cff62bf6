"""Two slow and independent evaluators of a random program on one scene."""

import itertools
import math
import operator
from collections import defaultdict

import clingo

from rulesight.logic.syntax import (
    Atom,
    Comparison,
    Constant,
    Count,
    Differ,
    Leaf,
    Not,
    NumberOf,
    variables,
)
from rulesight.scenes.schema import STANDARD_VALUES
from tests.reasoning.random_programs import EXACT, LETTERS, NEURAL

TYPES = {letter: type_ for type_, letters in LETTERS.items() for letter in letters} | {
    "N": "object",
    "K": "color",
}
ORDERS = {
    "<": operator.lt,
    "=<": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=:=": operator.eq,
    "=\\=": operator.ne,
}
BOUNDS = {"at_least": ">=", "at_most": "=<", "exactly": "=:="}


def type_of(variable):
    return TYPES[variable.name[0]]


def domains_of(record):
    return {**STANDARD_VALUES, "object": range(len(record["objects"])), "image": ["img"]}


def facts_of(record):
    """The truth of every ground neural atom, straight from a scenes file's record."""
    objects = record["objects"]

    def has(key, i, name):
        value = objects[i][key]
        return value.get(name, 0) if isinstance(value, dict) else float(value == name)

    x, there = [one["box"][0] for one in objects], [one["objectness"] for one in objects]
    functions = {
        "in": lambda i, _: there[i],
        "color": lambda i, c: has("color", i, c),
        "shape": lambda i, s: has("shape", i, s),
        "left_of": lambda i, j: x[i] < x[j],
        "touches": lambda j, i: j in record["relationships"]["touches"][i],
        "redder": lambda i, j: has("color", i, "red") * (1 - has("color", j, "red")),
        "either": lambda i, c, j: max(has("color", i, c), has("color", j, c) * there[j]),
        "between": lambda i, j, k: (x[i] <= x[j] <= x[k]) * there[j],
        "matching": lambda i, s, j, k: (
            has("shape", i, s) * (1 - has("color", j, "red") * has("color", k, "yellow"))
        ),
    }
    domains = domains_of(record)
    return {
        (name, arguments): float(functions[name](*arguments))
        for name, types in NEURAL.items()
        for arguments in itertools.product(*(domains[type_] for type_ in types))
    }


def measure(record, name, places):
    """A quantity's value, or None."""
    if name in EXACT:
        return (record if name == "temperature" else record["objects"][places[0]]).get(name)
    a, *others = (complex(*record["objects"][i]["box"][:2]) + 0.0625 + 0.0625j for i in places)
    if name != "segment_distance":
        return abs(a - others[0]) if others else a.real
    start, end = others
    along = ((a - start) / (end - start)).real if end != start else 0
    return abs(a - start - min(max(along, 0.05), 0.95) * (end - start))


def compared(record, comparison, binding):
    """The truth of a comparison of quantities."""
    sides = [
        side
        if isinstance(side, float)
        else measure(record, side.predicate, [binding[one] for one in side.terms])
        for side in comparison.sides
    ]
    if None in sides:
        return 0.0
    if len(sides) == 1:
        return float(sides[0] % 2 == (comparison.sign == "odd"))
    excess = round(sides[0] - sides[1], 9)
    if comparison.sides[0].predicate in EXACT or not excess or comparison.sign in ("=:=", "=\\="):
        return float(ORDERS[comparison.sign](excess, 0))
    return (1 + math.tanh((excess if ">" in comparison.sign else -excess) / 0.004)) / 2


def counts_compared(literal):
    """The sign and the sides of either way to write a count."""
    if isinstance(literal, Count):
        return BOUNDS[literal.bound], (NumberOf((literal.counted,), literal.body), literal.number)
    return literal.sign, literal.sides


def scope_of(body, given):
    """The variables that a body binds itself, after those that it is given."""
    plain = [literal for literal in body if isinstance(literal, Atom | Differ | Comparison)]
    return [*dict.fromkeys([*given, *variables(plain)])]


class BruteForce:
    """Tries every binding of every clause until nothing changes.

    For ``verdicts``, a body is as true as its weakest literal and its least certain object.
    """

    def __init__(self, program, record, verdicts=False):
        self.record, self.verdicts = record, verdicts
        self.there = [one["objectness"] if verdicts else 1 for one in record["objects"]]
        self.domains, self.truths = domains_of(record), defaultdict(float, facts_of(record))
        for names in program.strata:
            clauses = [clause for clause in program.clauses if clause.head.predicate in names]
            while sum(map(self._apply, clauses)):
                pass

    def _apply(self, clause):
        grew = False
        for binding, truth in self.bindings(clause.body, {}, variables([clause.head])):
            if truth > self.truths[key := self._ground(clause.head, binding)]:
                self.truths[key], grew = truth, True
        return grew

    def bindings(self, body, given, also=()):
        names = scope_of(body, [*given, *also])
        choices = [[given[one]] if one in given else self.domains[type_of(one)] for one in names]
        literals = [*dict.fromkeys(body)]
        for values in itertools.product(*choices):
            objects = [value for value in values if isinstance(value, int)]
            if len({*objects}) == len(objects):
                binding = dict(zip(names, values, strict=True))
                truths = [self._truth(literal, binding) for literal in literals]
                yield binding, self._all([*truths, *(self.there[one] for one in objects)])

    def _all(self, truths):
        return min(truths, default=1) if self.verdicts else math.prod(truths)

    def _ground(self, literal, binding):
        values = (t.name if isinstance(t, Constant) else binding[t] for t in literal.terms)
        return getattr(literal, "predicate", None), tuple(values)

    def _truth(self, literal, binding):
        if isinstance(literal, Atom):
            return self.truths[self._ground(literal, binding)]
        if isinstance(literal, Differ):
            return len({*self._ground(literal, binding)[1]}) - 1
        if isinstance(literal, Comparison):
            return compared(self.record, literal, binding)
        shared = {one: binding[one] for one in variables(literal.body) if one in binding}
        if isinstance(literal, Not):
            only, *others = literal.body
            if not others and scope_of([only], []) == [*shared] and isinstance(only, Leaf):
                return 1 - self._truth(only, binding)  # it has no objects of its own to doubt
            return 1 - max((truth for _, truth in self.bindings(literal.body, shared)), default=0)
        sign, sides = counts_compared(literal)
        left, *right = (self._levels(one, binding) for one in sides if isinstance(one, NumberOf))
        if len(sides) == 1:
            return max(self._all([left[n], 1 - left[n + 1]]) for n in range(sign == "odd", 11, 2))
        right = right[0] if right else None
        if right:
            more, fewer = (
                max(self._all([a[n], 1 - b[n]]) for n in range(12))
                for a, b in ((left, right), (right, left))
            )
        else:
            more = next(left[n] for n in range(12) if n > sides[1])
            fewer = 1 - next(left[n] for n in range(12) if n >= sides[1])
        equal = self._all([1 - more, 1 - fewer])
        return dict(zip(ORDERS, (fewer, 1 - more, more, 1 - fewer, equal, 1 - equal), strict=True))[
            sign
        ]

    def _levels(self, count, binding):
        """The truths of "at least 0", "at least 1" and so on."""
        shared = {one: binding[one] for one in variables(count.body) if one in binding}
        best = defaultdict(float)
        for inner, truth in self.bindings(count.body, shared, count.counted):
            key = frozenset(inner[one] for one in count.counted)
            best[key] = max(best[key], truth)
        members = best.values() if len(count.counted) == 1 else self._groups(best, shared.values())
        return [
            max(map(self._all, itertools.combinations(members, n)), default=0) for n in range(12)
        ]

    def _groups(self, links, taken):
        """How far each object is there and is joined to no surer one."""
        objects = sorted({*self.domains["object"]} - {*taken}, key=lambda one: -self.there[one])
        paths = [path for n in range(2, 5) for path in itertools.permutations(objects, n)]
        joined = defaultdict(float)
        for path in paths:
            if objects.index(path[-1]) < objects.index(path[0]):
                weakest = min(links[frozenset(step)] for step in itertools.pairwise(path))
                joined[path[0]] = max(joined[path[0]], weakest)
        return [min(self.there[one], 1 - joined[one]) for one in objects]


def answer_set(program, record, verdicts=False):
    """The true atoms in clingo's only model of the facts above a half.

    For ``verdicts``, there are only the objects whose objectness is above a half.
    """
    domains = domains_of(record)
    if verdicts:
        domains["object"] = [
            i for i, one in enumerate(record["objects"]) if one["objectness"] > 0.5
        ]
    lines = [f"is_{t}({one})." for t, domain in domains.items() for one in domain]
    lines += [f"{_call(*key)}." for key, truth in facts_of(record).items() if truth > 0.5]
    for clause in program.clauses:
        _add_rule(lines, record, str(clause.head), variables([clause.head]), clause.body)
    control = clingo.Control(["0", "--warn=none"])
    control.add("base", [], "\n".join(lines))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        (symbols,) = [model.symbols(atoms=True) for model in models]
    return {str(symbol) for symbol in symbols}


def _call(name, terms):
    return f"{name}({','.join(map(str, terms))})"


def _ranges(own):
    objects = [one for one in own if type_of(one) == "object"]
    parts = [f"is_{type_of(one)}({one})" for one in own]
    return parts + [f"{a} != {b}" for a, b in itertools.combinations(objects, 2)]


def _fresh(lines):
    lines.append("")
    return f"goal{len(lines)}"


def _add_rule(lines, record, head, given, body):
    own = scope_of(body, given)
    parts = _ranges(own)
    for literal in body:
        if isinstance(literal, Atom | Differ):
            parts.append(str(literal).replace("\\=", "!="))
        elif isinstance(literal, Comparison):
            name, terms = _fresh(lines), variables([literal])
            for values in itertools.product(*(domains_of(record)[type_of(one)] for one in terms)):
                if compared(record, literal, dict(zip(terms, values, strict=True))) > 0.5:
                    lines.append(f"{_call(name, values)}.")
            parts.append(_call(name, terms))
        elif isinstance(literal, Not):
            terms = [one for one in variables(literal.body) if one in own]
            goal = _call(_fresh(lines), terms)
            _add_rule(lines, record, goal, terms, literal.body)
            parts.append(f"not {goal}")
        else:
            parts += _compare_counts(lines, record, own, *counts_compared(literal))
    lines.append(f"{head} :- {', '.join(parts) or '#true'}.")


def _compare_counts(lines, record, own, sign, sides):
    doubled, parts = [], []  # clingo has no halves
    for side in sides:
        if not isinstance(side, NumberOf):
            doubled.append(int(2 * side))
            continue
        shared, name = [one for one in variables(side.body) if one in own], _fresh(lines)
        member = _call(name, [*shared, *side.counted])
        _add_rule(lines, record, member, [*shared, *side.counted], side.body)
        if len(side.counted) == 2:
            member = _add_groups(lines, name, shared, side.counted[0])
        parts.append(f"Size{name} = #count {{ {side.counted[0]} : {member} }}")
        doubled.append(f"2 * Size{name}")
    if len(sides) == 1:
        return [*parts, f"({doubled[0]}) \\ 4 = {2 * (sign == 'odd')}"]
    written = {"=<": "<=", "=:=": "=", "=\\=": "!="}.get(sign, sign)
    return [*parts, f"{doubled[0]} {written} {doubled[1]}"]


def _add_groups(lines, link, shared, counted):
    """Gives the atom that holds of the first object of each group."""

    def atom(suffix, *terms):
        return _call(link + suffix, [*shared, *terms])

    objects = ", ".join(_ranges([*shared, counted]))
    lines += [
        f"{atom('path', 'P', 'Q')} :- {atom('', 'P', 'Q')}.",
        f"{atom('path', 'Q', 'P')} :- {atom('path', 'P', 'Q')}.",
        f"{atom('path', 'P', 'R')} :- {atom('path', 'P', 'Q')}, {atom('path', 'Q', 'R')}.",
        f"{atom('later', 'Q')} :- {atom('path', 'P', 'Q')}, P < Q.",
        f"{atom('first', counted)} :- {objects}, not {atom('later', counted)}.",
    ]
    return atom("first", counted)

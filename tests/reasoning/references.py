"""Two slow and independent evaluators of a random program on one scene."""

import itertools
import math
from collections import defaultdict

import clingo

from rulesight.logic.syntax import Atom, Constant, Count, Differ, Not, variables
from rulesight.scenes.schema import STANDARD_VALUES
from tests.reasoning.random_programs import LETTERS, NEURAL

TYPES = {letter: type_ for type_, letters in LETTERS.items() for letter in letters} | {
    "N": "object"
}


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


def scope_of(body, given):
    """The variables that a body binds itself, after those that it is given."""
    plain = [literal for literal in body if isinstance(literal, Atom | Differ)]
    return [*dict.fromkeys([*given, *variables(plain)])]


class BruteForce:
    """Tries every binding of every clause until nothing changes."""

    def __init__(self, program, record):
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
                yield binding, math.prod(self._truth(literal, binding) for literal in literals)

    def _ground(self, literal, binding):
        values = (t.name if isinstance(t, Constant) else binding[t] for t in literal.terms)
        return getattr(literal, "predicate", None), tuple(values)

    def _truth(self, literal, binding):
        if isinstance(literal, Atom):
            return self.truths[self._ground(literal, binding)]
        if isinstance(literal, Differ):
            return len({*self._ground(literal, binding)[1]}) - 1
        shared = {one: binding[one] for one in variables(literal.body) if one in binding}
        if isinstance(literal, Not):
            return 1 - max((truth for _, truth in self.bindings(literal.body, shared)), default=0)
        best = defaultdict(float)
        for inner, truth in self.bindings(literal.body, shared, [literal.counted]):
            best[inner[literal.counted]] = max(best[inner[literal.counted]], truth)
        enough, too_many = (
            max(map(math.prod, itertools.combinations(best.values(), number)), default=0)
            for number in (literal.number, literal.number + 1)
        )
        bounds = {"at_least": enough, "at_most": 1 - too_many, "exactly": enough * (1 - too_many)}
        return bounds[literal.bound]


def answer_set(program, record):
    """The true atoms in clingo's only model."""
    lines = [f"is_{t}({one})." for t, domain in domains_of(record).items() for one in domain]
    lines += [f"{_call(*key)}." for key, truth in facts_of(record).items() if truth]
    for clause in program.clauses:
        _add_rule(lines, str(clause.head), variables([clause.head]), clause.body)
    control = clingo.Control(["0", "--warn=none"])
    control.add("base", [], "\n".join(lines))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        (symbols,) = [model.symbols(atoms=True) for model in models]
    return {str(symbol) for symbol in symbols}


def _call(name, terms):
    return f"{name}({','.join(map(str, terms))})"


def _add_rule(lines, head, given, body):
    own = scope_of(body, given)
    objects = [one for one in own if type_of(one) == "object"]
    parts = [f"is_{type_of(one)}({one})" for one in own]
    parts += [f"{a} != {b}" for a, b in itertools.combinations(objects, 2)]
    for literal in body:
        if isinstance(literal, Atom | Differ):
            parts.append(str(literal).replace("\\=", "!="))
            continue
        terms = [one for one in variables(literal.body) if one in own]
        terms += [literal.counted] if isinstance(literal, Count) else []
        goal = _call(f"goal{len(lines)}", terms)
        lines.append("")  # keeps the next goal's name apart
        _add_rule(lines, goal, terms, literal.body)
        if isinstance(literal, Not):
            parts.append(f"not {goal}")
        else:
            sign = {"at_least": ">=", "at_most": "<=", "exactly": "="}[literal.bound]
            parts.append(f"#count {{ {literal.counted} : {goal} }} {sign} {literal.number}")
    lines.append(f"{head} :- {', '.join(parts) or '#true'}.")

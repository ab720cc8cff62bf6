"""Translates a program's rules into Prolog, whose semantics differ from the reasoner's.

Prolog needs to be told that object variables differ, that they belong to one scene, and what a
variable ranges over before it is negated. Recursion needs tabling.
"""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from rulesight.logic.language import IMAGE, IN, OBJECT
from rulesight.logic.program import Condition, Counting, Program, Rule
from rulesight.logic.syntax import (
    Atom,
    Comparison,
    Constant,
    Differ,
    Leaf,
    NumberOf,
    Sign,
    Term,
    Variable,
    number_text,
    quote,
    variables,
)
from rulesight.reasoning.plan import plan
from rulesight.valuation.descriptions import Quantity

# What SWI-Prolog does not let a file define, reads as an operator or calls as a hook, and what
# the export itself defines or calls.
_RESERVED = """
    abolish acyclic_term arg as asserta assertz at_end_of_stream atom atom_chars atom_codes
    atom_concat atom_length atomic bagof call callable catch char_code char_conversion clause close
    compare compound copy_term current_char_conversion current_input current_op current_output
    current_predicate current_prolog_flag discontiguous div divmod dynamic end_of_file exception
    expand_answer expand_query fail false file_search_path findall float flush_output functor
    get_byte get_char get_code goal_expansion ground halt initialization integer is keysort length
    library_directory main message_hook message_property meta_predicate mod module
    module_transparent multifile nl nonvar not number number_chars number_codes numbervars once op
    open peek_byte peek_char peek_code phrase portray predicate_property public put_byte put_char
    put_code rational rdiv read read_term rem repeat resource retract retractall set_input
    set_output set_prolog_flag set_stream_position setof sort stream_property string sub_atom
    subsumes_term table term_expansion term_variables throw tnot true unify_with_occurs_check var
    volatile with_mutex write write_canonical write_term writeq xor
    encoding forall format memberchk msort print style_check writeln
    given_label group_count outside_group predicted scene scene_name some_scene truest type_value
"""
_RESERVED_NAMES = frozenset(_RESERVED.split())
_RESERVED_STARTS = ("message_queue_", "mutex_", "prolog_", "thread_")


def constant(name: str) -> str:
    return quote(name.encode(errors="backslashreplace").decode())  # Prolog refuses surrogates


def operand(name: str) -> str:
    """A constant beside an operator, in brackets if it might be one itself."""
    plain = name.isalnum() and (name not in _RESERVED_NAMES or name in ("true", "false"))
    return constant(name) if plain else f"({constant(name)})"


def call(name: str, arguments: Sequence[str]) -> str:
    return f"{name}({','.join(arguments)})" if arguments else name


def is_unordered(quantity: Quantity) -> bool:
    """Such a quantity has one fact for each set of objects, not one for each order."""
    return quantity.symmetric and len(quantity.types) > 2


def _arithmetic(sign: Sign, sides: Sequence[str], tie: float = 0) -> str:
    """Sides within ``tie`` of each other are equal."""
    if sign in ("even", "odd"):
        return f"{sides[0]} - 2 * floor({sides[0]} / 2) =:= {int(sign == 'odd')}"
    left, right = sides
    if not tie:
        return f"{left} {sign} {right}"
    if sign in ("=:=", "=\\="):
        return f"abs({left} - {right}) {'=<' if sign == '=:=' else '>'} {number_text(tie)}"
    return f"{left} {sign} {right} {'-' if sign in ('<', '>=') else '+'} {number_text(tie)}"


class Translator:
    """``names`` gives each needed predicate's name in Prolog, quoted, and ``measures`` that of
    the facts which hold each needed quantity's values."""

    def __init__(
        self, program: Program, targets: Sequence[str], quantities: Mapping[str, Quantity]
    ) -> None:
        self.program, self.quantities = program, quantities
        hidden = {
            condition.test.predicate
            for rules in program.rules.values()
            for rule in rules
            for condition in rule.conditions
            if isinstance(condition.test, Atom) and _is_nested(condition)
        } | {one.predicate for own in program.countings.values() for one in own.sources}
        needed = program.needs(targets) - hidden | {IN}
        ordered = dict.fromkeys([*targets, *program.rules, *program.signatures])
        self._taken = {*program.signatures}
        self.names = {name: self._usable(name) for name in ordered if name in needed}
        measured = sorted(program.measures(targets))
        self.measures = {name: self.fresh(f"value_of_{name}") for name in measured}
        self.enumerated: set[str] = set()
        self.counts_groups = False

    def fresh(self, wanted: str) -> str:
        while wanted in self._taken:
            wanted += "_"
        self._taken.add(wanted)
        return quote(wanted)

    def _usable(self, name: str) -> str:
        if not name[:1].isalpha():
            return self.fresh(f"p_{name}")
        reserved = name in _RESERVED_NAMES or name.startswith(_RESERVED_STARTS)
        return self.fresh(f"{name}_") if reserved else quote(name)

    def needs_scene(self, name: str) -> bool:
        """Whether a predicate differs between scenes, though none of its arguments says which."""
        signatures = self.program.signatures
        placed = [{OBJECT, IMAGE} & {*signatures[one].types} for one in self.program.needs([name])]
        differs = any(placed) or bool(self.program.measures([name]))
        return differs and not {OBJECT, IMAGE} & {*signatures[name].types}

    def indicator(self, name: str) -> str:
        arity = len(self.program.signatures[name].types) + self.needs_scene(name)
        return f"{self.names[name]}/{arity}"

    def clause(self, rule: Rule) -> str:
        return _ClauseWriter(self, rule).text()


def _is_nested(condition: Condition) -> bool:
    """Whether the condition's test is a predicate that stands for a negated or counted goal."""
    written = condition.written
    return condition.test not in (written, *getattr(written, "body", ()))


class _ClauseWriter:
    def __init__(self, translator: Translator, rule: Rule) -> None:
        self.translator, self.program, self.rule = translator, translator.program, rule
        every = variables((rule.head, *rule.clause.body))
        taken = {one.name for one in every}
        self._fresh = (f"V{i}" for i in itertools.count(1) if f"V{i}" not in taken)
        self._names = {
            one: one.name if re.fullmatch(r"[A-Z][A-Za-z0-9_]*", one.name) else next(self._fresh)
            for one in every
        }
        images = [one for one, type_ in rule.types.items() if type_ == IMAGE]
        unnamed = "Scene" if "Scene" not in taken else next(self._fresh)
        self.scene = self._names[images[0]] if images else unnamed
        self._scene_known = False

    def text(self) -> str:
        head, goals = self._atom(self.rule.head, self.rule), [*self._body(self.rule, set())]
        needs_scene = self.translator.needs_scene(self.rule.head.predicate)
        if needs_scene or IMAGE in self.rule.types.values():
            goals += self._know_scene()
        return head + (" :-\n    " + ",\n    ".join(goals) if goals else "") + "."

    def _term(self, term: Term, rule: Rule) -> str:
        if isinstance(term, Constant):
            return constant(term.name)
        return self.scene if rule.types[term] == IMAGE else self._names[term]

    def _atom(self, atom: Atom, rule: Rule) -> str:
        scene = [self.scene] * self.translator.needs_scene(atom.predicate)
        terms = [self._term(term, rule) for term in atom.terms]
        return call(self.translator.names[atom.predicate], [*scene, *terms])

    def _know_scene(self) -> list[str]:
        known, self._scene_known = self._scene_known, True
        return [] if known else [f"some_scene({self.scene})"]

    def _body(self, rule: Rule, bound: set[Variable]) -> Iterator[str]:
        objects = [one for one in rule.objects if one in bound]
        waiting: list[Condition] = []
        for step in plan(rule, tuple(objects), self.program.language):
            conditions, waiting = [*step.conditions, *waiting], []
            if (new := step.variable) is not None:
                present = [one for one in conditions if _is_presence(one, new)]
                conditions = [one for one in conditions if one not in present]
                name, self._scene_known = self._names[new], True
                yield ", ".join([self._any_object(name), *self._apart(new, objects)])
                objects.append(new)
                bound.add(new)
            for condition in sorted(conditions, key=lambda one: not _generates(one)):
                if _generates(condition) or bound >= {*rule.axes} & {*condition.test.terms}:
                    yield from self._condition(condition, rule, bound)
                else:  # a later atom may bind its constants, which saves trying them all
                    waiting.append(condition)
        for condition in waiting:
            yield from self._condition(condition, rule, bound)
        yield from self._enumerate(rule.head, rule, bound)

    def _any_object(self, name: str) -> str:
        return f"in({name},{self.scene})"

    def _apart(self, new: Variable, others: Sequence[Variable]) -> list[str]:
        return [f"{self._names[new]} \\== {self._names[other]}" for other in others]

    def _enumerate(self, test: Leaf, rule: Rule, bound: set[Variable]) -> Iterator[str]:
        for variable in variables([test]):
            if variable not in bound and (type_ := rule.types[variable]) not in (OBJECT, IMAGE):
                self.translator.enumerated.add(type_)
                bound.add(variable)
                yield f"type_value({constant(type_)},{self._names[variable]})"

    def _condition(self, condition: Condition, rule: Rule, bound: set[Variable]) -> Iterator[str]:
        test = condition.test
        about_scene = isinstance(test, Atom) and (
            self.translator.needs_scene(test.predicate)
            or IMAGE in self.program.signatures[test.predicate].types
        )
        about_scene |= isinstance(test, Comparison) and not rule.objects
        yield from self._know_scene() if about_scene else ()
        if isinstance(test, Atom) and _generates(condition):
            open_ = {*variables([test])} & {*rule.axes} - bound
            bound |= open_
            goal = self._atom(test, rule)
            yield f"once({goal})" if not open_ and self._has_many_proofs(test.predicate) else goal
            return
        yield from self._enumerate(test, rule, bound)
        if isinstance(test, Differ):
            sign = " == " if condition.negated else " \\== "
            yield sign.join(
                operand(term.name) if isinstance(term, Constant) else self._term(term, rule)
                for term in test.terms
            )
        elif isinstance(test, Comparison):
            goals = ", ".join(self._compare(test, rule))
            yield f"\\+ ({goals})" if condition.negated else goals
        elif counting := self.program.countings.get(test.predicate):
            yield from self._compare_counts(counting)
        elif _is_nested(condition):
            yield f"\\+ ({self._inner(self.program.rules[test.predicate][0])})"
        else:
            yield f"\\+ {self._atom(test, rule)}"

    def _compare(self, test: Comparison, rule: Rule) -> Iterator[str]:
        sides, tie = [], 0.0
        for side in test.sides:
            if not isinstance(side, Atom):
                sides.append(number_text(side))
                continue
            quantity = self.translator.quantities[side.predicate]
            terms = [self._term(term, rule) for term in side.terms]
            if is_unordered(quantity):
                listed, terms = ",".join(terms), [next(self._fresh)]
                yield f"msort([{listed}],{terms[0]})"
            sides.append(next(self._fresh))
            tie = max(tie, quantity.tie)
            yield call(self.translator.measures[side.predicate], [*terms, sides[-1]])
        yield _arithmetic(test.sign, sides, tie)

    def _compare_counts(self, counting: Counting) -> Iterator[str]:
        comparison, sides = counting.comparison, []
        for count, source in zip(comparison.counts, counting.sources, strict=True):
            sides.append(next(self._fresh))
            yield from self._count(count, self.program.rules[source.predicate][0], sides[-1])
        sides += [number_text(side) for side in comparison.sides if isinstance(side, float)]
        yield _arithmetic(comparison.sign, sides)

    def _count(self, count: NumberOf, goal: Rule, size: str) -> Iterator[str]:
        """Binds ``size``. The head of ``goal`` ends with the counted variables."""
        taken = [one for one in goal.objects_in(goal.head) if one not in count.counted]
        ranges = []
        for variable in count.counted:
            name, type_ = self._names[variable], goal.types[variable]
            if type_ == OBJECT:
                ranges.append(", ".join([self._any_object(name), *self._apart(variable, taken)]))
                taken.append(variable)
            else:
                self.translator.enumerated.add(type_)
                ranges.append(f"type_value({constant(type_)},{name})")
        names, found = [self._names[one] for one in count.counted], next(self._fresh)
        goals = ", ".join([*ranges, f"once(({self._inner(goal)}))"])
        yield f"findall({'-'.join(names)}, ({goals}), {found})"
        if len(names) == 1:
            yield f"length({found},{size})"
        else:
            self.translator.counts_groups, objects = True, next(self._fresh)
            yield f"findall({names[0]}, ({ranges[0]}), {objects})"
            yield f"group_count({objects},{found},{size})"

    def _has_many_proofs(self, name: str) -> bool:
        """Backtracking into such a helper would multiply the time that a failure takes."""
        rules = self.program.rules.get(name, ())
        searches = any({*one.objects} - {*one.head.terms} for one in rules)
        return searches and not self.program.is_recursive(name)

    def _inner(self, rule: Rule) -> str:
        return ", ".join(self._body(rule, {*variables([rule.head])})) or "true"


def _generates(condition: Condition) -> bool:
    return isinstance(condition.written, Atom)


def _is_presence(condition: Condition, variable: Variable) -> bool:
    written = condition.written
    return isinstance(written, Atom) and written.predicate == IN and written.terms[0] == variable

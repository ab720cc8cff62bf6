"""Writes hypotheses as clauses, with a named helper for each derived column that needs one."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rulesight.logic.language import IN
from rulesight.logic.syntax import (
    Atom,
    Clause,
    Comparison,
    Constant,
    Count,
    CountComparison,
    Differ,
    Literal,
    Not,
    NumberOf,
    Sign,
    Variable,
    atom,
    atoms,
    variables,
)
from rulesight.search.columns import (
    ANYTHING,
    LEADING_ORDERS,
    Applied,
    Closure,
    Column,
    Equals,
    Exceeds,
    Exists,
    Fact,
    Groups,
    Holds,
    HowMany,
    InEveryGroup,
    Leads,
    Least,
    Most,
    Negated,
    Next,
    Odd,
    Opposite,
    Pattern,
    Reaches,
    Thresholded,
    pattern_of,
)
from rulesight.search.costs import is_apt
from rulesight.search.hypotheses import Hypothesis, Test
from rulesight.search.lexicon import Lexicon
from rulesight.search.naming import helper_name
from rulesight.valuation.descriptions import Order

X, A, B, C, D = map(Variable, "XABCD")
Variables = Sequence[Variable]


class Writer:
    """``thresholds`` gathers the value that each predicate's name stands for. Any other cutoff of
    its quantity is written as a comparison."""

    def __init__(
        self,
        lexicon: Lexicon,
        taken: Iterable[str] = (),
        thresholds: Mapping[str, float] | None = None,
    ) -> None:
        self.lexicon, self.signatures = lexicon, lexicon.program.signatures
        self._taken = {*self.signatures, *lexicon.grounding.schema.by_name, *taken}
        self.thresholds = dict(thresholds or {})
        self._names: dict[Column, str] = {}
        self.helpers: list[Clause] = []

    def start_over(self, hypotheses: Iterable[Hypothesis]) -> None:
        """Lets the predicates' names stand for the cutoffs of these programs."""
        self.thresholds, self._names = (
            {},
            {k: name for k, name in self._names.items() if not k.cutoffs},
        )
        self._name_cutoffs(hypotheses)

    def _name_cutoffs(self, hypotheses: Iterable[Hypothesis]) -> None:
        """A predicate stands for its pinned cutoff, or else for the apt one that is used most."""
        hypotheses = [*hypotheses]
        for cutoff in (cutoff for one in hypotheses for cutoff in one.cutoffs if cutoff.pinned):
            self.thresholds.setdefault(cutoff.name, cutoff.value)
        uses = Counter(
            one for own in hypotheses for one in own.parts() if isinstance(one, Thresholded)
        )
        cutoffs = Counter(cutoff.name for cutoff in {column.cutoff for column in uses})
        for column, _ in uses.most_common():
            for cut in () if column.cutoff.pinned else self.lexicon.cuts_of(column.number.name):
                # Of several grades of one number, none is simply "low" or "high".
                if is_apt(cut, column) and (cut.geometric or cutoffs[column.cutoff.name] == 1):
                    self.thresholds.setdefault(cut.name, column.cutoff.value)

    def clauses(self, hypothesis: Hypothesis, target: str, arity: int = 0) -> list[Clause]:
        """The target's clauses. The helpers that they need gather in ``helpers``."""
        subjects = _objects(1, arity)
        if [len(test.pattern.literals) for test in hypothesis.tests] == [1] and arity == 2:
            (test,), (only,) = hypothesis.tests, hypothesis.tests[0].pattern.literals
            if isinstance(only.column, Closure) and test == Test(Pattern(2, (only,))):
                return self._closure(target, pattern_of(2, (only.column.relation, only.variables)))
        head = atom(target, *subjects or [X])
        return [Clause(head, (*self._rule(rule, subjects),)) for rule in hypothesis.rules]

    def program(self, hypothesis: Hypothesis, target: str, arity: int = 0) -> list[Clause]:
        """A program of its own: the target's clauses, and then their helpers."""
        self._name_cutoffs([hypothesis])
        clauses = self.clauses(hypothesis, target, arity)
        return [*clauses, *needed_helpers(clauses, self.helpers)]

    def _rule(self, tests: Sequence[Test], subjects: Variables) -> Iterator[Literal]:
        arity, bound = len(subjects), [*subjects]
        tests = sorted(
            tests, key=lambda one: (one.absent, one.pattern.size == 0, -len(one.pattern.literals))
        )
        yield from (atom(IN, one, X) for one in subjects)
        for test in tests:
            pattern = _tidy(test.pattern, arity)
            new = _objects(len(bound) + 1, pattern.size - arity)
            if test.absent:
                yield self._absence(pattern, subjects, new)
            elif new and len(bound) > arity:  # its objects may be those of an earlier test
                yield self._call(Exists(pattern, arity), subjects)
            else:
                bound += new
                yield from (atom(IN, one, X) for one in new)
                yield from self._body(pattern, [*subjects, *new])

    def _absence(self, pattern: Pattern, subjects: Variables, new: Variables) -> Literal:
        if not new and len(pattern.literals) == 1:
            (only,) = pattern.literals
            return self._negation(only.column, [subjects[i] for i in only.variables])
        used = {variable for one in pattern.literals for variable in one.variables}
        apart = [Differ((new[0], one)) for i, one in enumerate(subjects) if new and i not in used]
        present = [atom(IN, one, X) for one in new]
        return Not((*present, *apart, *self._body(pattern, [*subjects, *new])))

    def _body(self, pattern: Pattern, objects: Variables) -> tuple[Literal, ...]:
        return tuple(
            self._literal(one.column, [objects[i] for i in one.variables], objects)
            for one in pattern.literals
        )

    def _literal(self, column: Column, objects: Variables, scope: Variables = ()) -> Literal:
        match column:
            case Fact(predicate, constants):
                return self._atom(predicate, constants, objects)
            case Thresholded():
                return self._cut(column, objects)
            case Negated(inner):
                return self._negation(inner, objects, scope)
            case Reaches() | Odd() | Exceeds() | Equals():
                return self._counting(column, objects, scope, holds=True)
        return self._call(column, objects)

    def _negation(self, column: Column, objects: Variables, scope: Variables = ()) -> Literal:
        if isinstance(column, Negated):
            return self._literal(column.column, objects, scope)
        if isinstance(column, Reaches | Odd | Exceeds | Equals):
            return self._counting(column, objects, scope, holds=False)
        return Not((self._literal(column, objects, scope),))

    def _atom(self, predicate: str, constants: Sequence[str], objects: Variables) -> Atom:
        return atom(
            predicate, *self.signatures[predicate].arranged(objects, map(Constant, constants), X)
        )

    def _cut(self, column: Thresholded, objects: Variables) -> Literal:
        number, cutoff = column.number, column.cutoff
        if cutoff.pinned:
            return self._atom(cutoff.name, number.constants, objects)
        for cut in self.lexicon.cuts_of(number.name):
            if is_apt(cut, column) and self.thresholds.get(cut.name) == cutoff.value:
                return atom(cut.name, *objects or [X])
        return Comparison(
            "<" if column.below else ">", (atom(number.name, *objects or [X]), cutoff.value)
        )

    def _counting(
        self,
        column: Reaches | Odd | Exceeds | Equals,
        objects: Variables,
        scope: Variables,
        holds: bool,
    ) -> Literal:
        count = self._number_of(column.count, objects, scope)
        if isinstance(column, Odd):
            return CountComparison("odd" if holds else "even", (count,))
        if isinstance(column, Exceeds | Equals):
            signs: tuple[Sign, Sign] = (
                ("=<", ">") if isinstance(column, Exceeds) else ("=\\=", "=:=")
            )
            return CountComparison(
                signs[holds], (count, self._number_of(column.other, objects, scope))
            )
        number = column.number - (not holds and not column.exactly)
        if isinstance(column.count, Groups) or (column.exactly and not holds):
            signs = ("=\\=", "=:=") if column.exactly else ("=<", ">=")
            return CountComparison(signs[holds], (count, float(number)))
        if column.exactly:
            return Count("exactly", number, count.counted[0], count.body)
        return Count("at_least" if holds else "at_most", number, count.counted[0], count.body)

    def _number_of(self, count: HowMany | Groups, objects: Variables, scope: Variables) -> NumberOf:
        if isinstance(count, Groups):
            return NumberOf((A, B), self._body(pattern_of(2, (count.relation, (0, 1))), [A, B]))
        counted = next(one for one in map(Variable, "OPQRSTU") if one not in (*scope, *objects))
        present = () if objects else (atom(IN, counted, X),)
        return NumberOf((counted,), (*present, *self._body(count.pattern, [*objects, counted])))

    def _call(self, column: Column, objects: Variables) -> Atom:
        if column not in self._names:
            wanted = helper_name(column, self.lexicon)
            numbered = (f"{wanted}_{i}" if i > 1 else wanted for i in itertools.count(1))
            name = self._names[column] = next(one for one in numbered if one not in self._taken)
            self._taken.add(name)
            definition = self._definition(name, column)
            self.helpers += definition
        return atom(self._names[column], *objects or [X])

    def _definition(self, name: str, column: Column) -> list[Clause]:
        head, body = atom(name, *[A, B][: column.arity] or [X]), tuple[Literal, ...]()
        match column:
            case Closure(relation):
                return self._closure(name, pattern_of(2, (relation, (0, 1))))
            case Holds(kind, group, every=False):
                own = pattern_of(1, (kind, (0,)))
                other = pattern_of(2, (group, (0, 1)), (kind, (1,)))
                return [Clause(head, self._body(one, [A, B])) for one in (own, other)]
            case Holds(kind, group):
                exception = self._literal(group, [A, B]), self._negation(kind, [B], [A])
                body = (*self._body(pattern_of(1, (kind, (0,))), [A]), Not(exception))
            case InEveryGroup(group, likeness):
                by_another = self._literal(group, [B, C]), self._literal(likeness, [A, C])
                apart = (self._negation(one, [A, B]) for one in (group, likeness))
                body = (Not((atom(IN, B, X), *apart, Not(by_another))),)
            case Leads(group):
                left_of, above = LEADING_ORDERS
                fellow, level = self._literal(group, [A, B]), Not((atom(left_of, A, B),))
                body = Not((fellow, atom(left_of, B, A))), Not((fellow, atom(above, B, A), level))
            case Exists(pattern, 0):
                objects = _objects(1, pattern.size)
                body = (*(atom(IN, one, X) for one in objects), *self._body(pattern, objects))
            case Exists(pattern, arity):
                objects = [*map(Variable, "ABCDEFGHIJKL"[: pattern.size])]
                body = self._body(pattern, objects)
                # A variable that stood only in a negation or a count would be local to that.
                bound = variables(one for one in body if isinstance(one, Atom | Comparison))
                body = (*(atom(IN, one, X) for one in objects[arity:] if one not in bound), *body)
            case Next(order):
                between = self._literal(order, [A, C]), self._literal(order, [C, B])
                body = self._literal(order, [A, B]), Not(between)
            case Opposite(order):
                before, after = (
                    NumberOf((C,), (self._literal(order, one),)) for one in ([C, A], [B, C])
                )
                body = (CountComparison("=:=", (before, after)),)
            case Most(count):
                theirs, ours = (self._number_of(count, [one], []) for one in (B, A))
                body = (
                    Not((Differ((B, A)), atom(IN, B, X), CountComparison(">", (theirs, ours)))),
                )
            case Least():
                body = self._least(column)
        return [Clause(head, body)]

    def _closure(self, name: str, step: Pattern) -> list[Clause]:
        further = (*self._body(step, [A, C]), atom(name, C, B))
        return [Clause(atom(name, A, B), body) for body in (self._body(step, [A, B]), further)]

    def _least(self, column: Least) -> tuple[Literal, ...]:
        def beats(theirs: Variables, ours: Variables) -> Literal:
            sign: Sign = ">" if column.greatest else "<"
            for order in self.lexicon.described.values():
                if isinstance(order, Order) and order.quantity.name == name and not order.symmetric:
                    return atom(
                        order.name, *((*theirs, *ours) if order.sign == sign else (*ours, *theirs))
                    )
            return Comparison(sign, (atom(name, *theirs), atom(name, *ours)))

        def of_kind(one: Variable) -> tuple[Literal, ...]:
            return self._body(pattern_of(1, (column.kind, (0,))), [one])

        name = column.number.name
        if column.overall:
            own = Least(column.number, column.greatest, ANYTHING)
            other = self._call(own, [C, D]), beats([C, D], [A, B])
            return self._call(own, [A, B]), self._call(own, [B, A]), Not(other)
        if column.arity == 2:
            return (*of_kind(B), Not((*of_kind(C), beats([A, C], [A, B]))))
        return (*of_kind(A), Not((*of_kind(B), beats([B], [A]))))


def needed_helpers(clauses: Iterable[Clause], helpers: Sequence[Clause]) -> list[Clause]:
    """The helpers that the clauses use, directly or through each other."""
    needed, pending = [], [*clauses]
    while pending:
        used = {one.predicate for one in atoms(pending.pop(0).body)}
        found = [one for one in helpers if one.head.predicate in used and one not in needed]
        needed += found
        pending += found
    return needed


def _objects(first: int, count: int) -> list[Variable]:
    return [Variable(f"O{first + i}") for i in range(count)]


def _tidy(pattern: Pattern, kept: int) -> Pattern:
    """The best described object first, and each object's attributes before the relations."""
    described = [
        sum(one.variables == (v,) for one in pattern.literals) for v in range(pattern.size)
    ]
    order = [*range(kept), *sorted(range(kept, pattern.size), key=lambda v: -described[v])]
    renamed = [
        Applied(one.column, tuple(map(order.index, one.variables))) for one in pattern.literals
    ]

    def position(literal: Applied) -> tuple[object, ...]:
        column = literal.column
        name = column.predicate if isinstance(column, Fact) else ""
        late = not name, isinstance(column, Negated), not name.endswith("_pair")
        return column.arity, sorted(literal.variables), *late, name, repr(column)

    return Pattern(pattern.size, tuple(sorted(renamed, key=position)))

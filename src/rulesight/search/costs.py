"""How many bits it takes to write a column, a test or a program down."""

import math

from rulesight.search import tuning
from rulesight.search.columns import (
    Closure,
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
    Measured,
    Most,
    Negated,
    Next,
    Node,
    Odd,
    Opposite,
    Pattern,
    Reaches,
    Thresholded,
    negated,
)
from rulesight.search.hypotheses import Hypothesis, Test, negations
from rulesight.search.lexicon import Lexicon
from rulesight.valuation.descriptions import BOX, Cut, Order, Quantity


class Costs:
    """``arity`` is how many objects an example has."""

    def __init__(self, lexicon: Lexicon, arity: int = 0) -> None:
        self.lexicon, self.arity = lexicon, arity
        schema, described = lexicon.grounding.schema, lexicon.described
        keys = {one.reads for one in described.values()} | {
            q.reads for q in lexicon.quantities.values()
        }
        defaults = {clause.head.predicate for clause in lexicon.program.language.defaults}
        self._own = {*lexicon.program.signatures} - {*described} - defaults
        count = len(keys - {BOX, None}) + len(self._own & {*lexicon.offered})
        self._key = tuning.KEY + math.log2(max(count, 2))
        self._few_values = {one.name: len(one.values) for one in schema.attributes if one.values}
        self._narrow = {dial.name for dial in lexicon.dials.values() if dial.within[1] < math.inf}
        self._known: dict[Node, float] = {}

    def __call__(self, node: Node) -> float:
        """Each different cutoff is paid for once."""
        return self.structure(node) + sum(self._cutoff(cutoff.name) for cutoff in node.cutoffs)

    def structure(self, node: Node) -> float:
        if node not in self._known:
            self._known[node] = self._structure(node)
        return self._known[node]

    def _structure(self, node: Node) -> float:
        of = self.structure
        match node:
            case Fact():
                return self._predicate(node.predicate)
            case Measured(confidence=True):
                return self._predicate(node.name)
            case Measured():
                return self._quantity(self.lexicon.quantities[node.name])
            case Thresholded():
                return of(node.number) + self._written_out(node)
            case Negated():
                return tuning.NEGATION + of(node.column)
            case Pattern():
                further = tuning.FURTHER_NEGATION * max(negations(node) - 1, 0)
                # A literal of many objects leaves no choice about its variables.
                given = sum(max(len(literal.variables) - 2, 0) for literal in node.literals)
                return (
                    further
                    - tuning.VARIABLE * given
                    + sum(of(literal.column) for literal in node.literals)
                )
            case Exists():
                new = node.pattern.size - node.arity
                return of(node.pattern) + (tuning.OPERATOR + tuning.VARIABLE * new) * bool(new)
            case Least():
                return tuning.OPERATOR + of(node.number) + of(node.kind) + node.overall
            case Opposite():
                return tuning.OPERATOR + tuning.WRITTEN_OUT + of(node.relation)
            case Next() | Closure() | Groups():
                return tuning.OPERATOR + of(node.relation)
            case Holds():
                return tuning.MEMBER + of(node.group) + of(node.kind)
            case InEveryGroup():
                return tuning.OPERATOR + tuning.VARIABLE + of(node.group) + of(node.likeness)
            case Leads():  # the rest of its count names the group
                return tuning.OPERATOR
            case HowMany():
                return tuning.VARIABLE + of(node.pattern)
            case Reaches():
                return of(node.count) + bound_cost(node.number, node.exactly)
            case Odd() | Most():
                return of(node.count) + tuning.COUNT + 1
            case Exceeds() | Equals():
                return of(node.count) + self._beside(node.other, node.count) + tuning.COUNT
            case Test():
                variables = tuning.VARIABLE * (node.pattern.size - self.arity)
                return tuning.TEST + tuning.NEGATION * node.absent + variables + of(node.pattern)
            case Hypothesis():
                tests = dict.fromkeys(node.tests)
                repeats = tuning.REPEAT * (len(node.tests) - len(tests))
                helpers = sum(max(sum(map(self._binds, rule)) - 1, 0) for rule in node.rules)
                rules = tuning.RULE * max(len(node.rules) - 1, 0)
                return rules + repeats + tuning.OPERATOR * helpers + sum(map(of, tests))
        raise TypeError(node)

    def _beside(self, count: HowMany | Groups, first: HowMany | Groups) -> float:
        """The second of two counts, in which the first one's literals are cheap, also negated."""
        if isinstance(count, Groups) or isinstance(first, Groups):
            return self.structure(count) - tuning.VARIABLE
        known = {one.column for one in first.pattern.literals}
        return sum(
            tuning.REPEAT
            if {one.column, negated(one.column)} & known
            else self.structure(one.column)
            for one in count.pattern.literals
        )

    def _binds(self, test: Test) -> bool:
        """Of a rule's tests that do, all but one need a helper."""
        return not test.absent and test.pattern.size > self.arity

    def _predicate(self, name: str) -> float:
        language, description = self.lexicon.program.language, self.lexicon.described.get(name)
        if isinstance(description, Cut | Order) and description.geometric:
            return self._quantity(description.quantity)
        signature = language.signatures[name]
        values = math.prod(len(language.domains.get(one, "?")) for one in signature.constant_types)
        choice = tuning.PAIR_OF_VALUES if signature.objects > 1 else 0
        choice = max(choice + math.log2(values), math.log2(3))
        return self._key + choice + tuning.OWN_PREDICATE * (name in self._own)

    def _quantity(self, quantity: Quantity) -> float:
        if not quantity.geometric:
            return self._key + 1
        if quantity.survey:
            return tuning.GROUPING
        return (
            tuning.BOXES + tuning.RARE * quantity.rare + tuning.SPECIALISED * quantity.specialised
        )

    def _cutoff(self, name: str) -> float:
        if name in self._narrow:
            return tuning.NARROW_CUTOFF
        return min(tuning.CUTOFF, math.log2(max(self._few_values.get(name, math.inf) - 1, 2)))

    def _written_out(self, column: Thresholded) -> float:
        cuts = self.lexicon.cuts_of(column.number.name)
        if column.cutoff.pinned or any(is_apt(cut, column) for cut in cuts):
            return 0
        absolute = not cuts and self.lexicon.quantities[column.number.name].geometric
        return tuning.ABSOLUTE if absolute else tuning.WRITTEN_OUT


def bound_cost(number: int, exactly: bool) -> float:
    return tuning.COUNT + math.log2(max(number, 2)) + tuning.LOOSE_BOUND * (not exactly)


def is_apt(cut: Cut, column: Thresholded) -> bool:
    """Whether the predicate's name says what the column means."""
    return column.below == (cut.sign > 0) and cut.apt[0] < column.cutoff.value <= cut.apt[1]

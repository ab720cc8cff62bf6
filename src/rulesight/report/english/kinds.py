"""Which variables stand for objects, where the types of the user's predicates are not at hand."""

from collections.abc import Collection, Sequence

from rulesight.logic.language import IMAGE, OBJECT
from rulesight.logic.syntax import Clause, Constant, Variable, atoms, quantities, variables
from rulesight.report.english.phrasebook import Phrasebook

VALUE = "value"


class KindFinder:
    def __init__(
        self, phrasebook: Phrasebook, clauses: Sequence[Clause], targets: Collection[str]
    ) -> None:
        self._phrasebook = phrasebook
        typed = {name: one.types for name, one in phrasebook.described.items()}
        typed |= {name: one.types for name, one in phrasebook.files.signatures.items()}
        typed |= dict.fromkeys(targets if phrasebook.arity else (), (OBJECT,) * phrasebook.arity)
        self._slots = {
            (name, i): type_ if type_ in (OBJECT, IMAGE) else VALUE
            for name, types in typed.items()
            for i, type_ in enumerate(types)
        }
        every = (*phrasebook.files.background, *clauses)
        self._spread(every)
        # A lone argument that nothing types is the image, as it is for the reasoner.
        heads = [one.head for one in clauses if len(one.head.terms) == 1]
        used = {term for one in clauses for term in variables(one.body)}
        for head in heads:
            if head.predicate in targets or head.terms[0] not in used:
                self._slots.setdefault((head.predicate, 0), IMAGE)
        self._spread(every)

    def of(self, clause: Clause) -> dict[Variable, str]:
        """A variable that nothing types is an object, as the user's predicates take by default."""
        return dict.fromkeys(variables((clause.head, *clause.body)), OBJECT) | self._known(clause)

    def _spread(self, clauses: Sequence[Clause]) -> None:
        before = None
        while before != len(self._slots):
            before = len(self._slots)
            for clause in clauses:
                self._known(clause)

    def _known(self, clause: Clause) -> dict[Variable, str]:
        places = [
            (term, (one.predicate, i))
            for one in atoms((clause.head, *clause.body))
            for i, term in enumerate(one.terms)
        ]
        found: dict[Variable, str] = {}
        for term, slot in places:
            if isinstance(term, Constant):
                self._slots.setdefault(slot, VALUE)
            elif slot in self._slots:
                found.setdefault(term, self._slots[slot])
        for quantity in quantities(clause.body):
            if self._phrasebook.is_known(quantity.predicate):
                kind = self._phrasebook.quantity(quantity.predicate).types[0]
                found = dict.fromkeys(variables([quantity]), kind) | found
        for term, slot in places:
            if isinstance(term, Variable) and term in found:
                self._slots.setdefault(slot, found[term])
        return found

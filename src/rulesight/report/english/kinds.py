"""Which variables stand for objects, where the types of the user's predicates are not at hand."""

from collections.abc import Collection, Sequence

from rulesight.logic.checks import Position, arguments_of, spread_types
from rulesight.logic.language import IMAGE, OBJECT
from rulesight.logic.syntax import Clause, Constant, Variable, quantities, variables
from rulesight.report.english.phrasebook import Phrasebook

VALUE = "value"


def kinds_by_clause(
    phrasebook: Phrasebook, clauses: Sequence[Clause], targets: Collection[str]
) -> dict[Clause, dict[Variable, str]]:
    """A variable that nothing types is an object, as the user's predicates take by default."""
    typed = {name: one.types for name, one in phrasebook.described.items()}
    typed |= {name: one.types for name, one in phrasebook.files.signatures.items()}
    typed |= dict.fromkeys(targets if phrasebook.arity else (), (OBJECT,) * phrasebook.arity)
    known: dict[Position, str] = {
        (name, i): type_ if type_ in (OBJECT, IMAGE) else VALUE
        for name, types in typed.items()
        for i, type_ in enumerate(types)
    }
    every = (*clauses, *phrasebook.files.background)
    for number, clause in enumerate(every):
        for position, term in arguments_of(clause):
            if isinstance(term, Constant):
                known.setdefault(position, VALUE)
        for one in (one for one in quantities(clause.body) if phrasebook.is_known(one.predicate)):
            kind = phrasebook.quantity(one.predicate).types[0]
            known |= {(number, variable): kind for variable in variables([one])}
    # A lone argument that nothing types is the image, as it is for the reasoner.
    used = {term for one in clauses for term in variables(one.body)}
    lone: dict[Position, str] = {
        (head.predicate, 0): IMAGE
        for head in (one.head for one in clauses)
        if len(head.terms) == 1 and (head.predicate in targets or head.terms[0] not in used)
    }
    kinds = spread_types(every, known, lone)
    return {
        clause: {v: kinds.get((number, v), OBJECT) for v in variables((clause.head, *clause.body))}
        for number, clause in enumerate(clauses)
    }

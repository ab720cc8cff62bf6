"""Reads the user's clauses as patterns for the search to start from."""

from rulesight.errors import RulesightError
from rulesight.logic.language import IMAGE, IN, OBJECT
from rulesight.logic.program import Program
from rulesight.logic.syntax import Atom, Clause, Comparison, Constant, Literal, Not, variables
from rulesight.search.columns import Column, Negated, Pattern, Thresholded
from rulesight.search.lexicon import Lexicon


def read_pattern(clause: Clause, lexicon: Lexicon) -> Pattern:
    background = lexicon.program
    program = Program(background.language, [*background.clauses, clause])
    types = program.rules[clause.head.predicate][-1].types
    objects = [one for one in variables([clause.head, *clause.body]) if types.get(one) == OBJECT]
    pattern = Pattern(len(objects))
    for literal in clause.body:
        inner = literal.body[0] if isinstance(literal, Not) and len(literal.body) == 1 else literal
        if isinstance(literal, Atom) and literal.predicate == IN:
            continue
        terms = inner.terms if isinstance(inner, Atom | Comparison) else ()
        own = tuple(objects.index(term) for term in terms if term in objects)
        fixed = sum(isinstance(term, Constant) or types.get(term) == IMAGE for term in terms)
        wide = [one for one in pattern.literals if len(one.variables) > 2]
        column = _column(inner, lexicon)
        if (
            not column
            or len({*own}) + fixed != len(terms)
            or (len(own) > 2 and (wide or inner is not literal))
        ):
            raise RulesightError(
                f"the search cannot start from {literal}. Move it into a background rule, and "
                "use that rule's head here.",
                clause.head.where,
            )
        pattern = pattern.plus(column if inner is literal else Negated(column), own)
    return pattern


def _column(literal: Literal, lexicon: Lexicon) -> Column | None:
    match literal:
        case Atom(predicate, terms):
            constants = tuple(term.name for term in terms if isinstance(term, Constant))
            return lexicon.column(predicate, constants)
        case Comparison("<" | ">" as sign, (Atom(name), float(value))):
            number = lexicon.number(lexicon.quantities[name])
            return Thresholded(number, sign == "<", lexicon.dials[name, False].at(value))
    return None

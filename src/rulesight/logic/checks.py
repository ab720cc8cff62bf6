"""Small passes that find mistakes in clauses before anything is evaluated."""

from collections.abc import Iterable, Mapping, Sequence

from rulesight.errors import Location, RulesightError, suggest
from rulesight.logic.language import IMAGE, OBJECT, Language, Signature
from rulesight.logic.syntax import Atom, Clause, Constant, Differ, Term, Variable, atoms, leaves


def check_defined(clauses: Sequence[Clause], language: Language) -> None:
    """Every predicate in a body has a valuation function, a rule or a fact."""
    neural = {name for name, signature in language.signatures.items() if signature.neural}
    usable = {clause.head.predicate for clause in clauses} | (neural - language.unregistered)
    for clause in clauses:
        if clause.head.predicate in neural:
            raise RulesightError(
                f"'{clause.head.predicate}' is a neural predicate, so a rule cannot define it. "
                "Choose another name.",
                clause.head.where,
            )
        for atom in atoms(clause.body):
            if (name := atom.predicate) in usable:
                continue
            if name in neural:
                problem = "has no valuation function. Supply one with --plugin or predicates=[...]."
            elif name in language.signatures:
                problem = "is declared, but no rule or fact defines it."
            else:
                problem = "is neither declared nor defined."
            raise RulesightError(f"'{name}' {problem} {suggest(name, usable)}", atom.where)


def infer_signatures(clauses: Sequence[Clause], language: Language) -> dict[str, Signature]:
    """The declared signatures, and those of the other heads as their use implies them."""
    slots: dict[str, list[str | None]] = {
        name: list(signature.types) for name, signature in language.signatures.items()
    }
    for clause in clauses:
        slots.setdefault(clause.head.predicate, [None] * len(clause.head.terms))
    for clause in clauses:
        for atom in atoms((clause.head, *clause.body)):
            if len(atom.terms) != (arity := len(slots[atom.predicate])):
                problem = f"'{atom.predicate}' takes {arity} arguments, not {len(atom.terms)}"
                raise RulesightError(f"{problem} as in {atom}.", atom.where)

    untyped = [clause for clause in clauses if None in slots[clause.head.predicate]]
    while any([_spread_types(clause, slots, {}) for clause in clauses]) or any(
        _spread_types(clause, slots, language.domains) for clause in untyped
    ):
        pass

    signatures = dict(language.signatures)
    for clause in untyped:
        name, types = clause.head.predicate, slots[clause.head.predicate]
        if types == [None] and isinstance(clause.head.terms[0], Variable):
            types = [IMAGE]
        if None in types:
            problem = f"the argument types of '{name}' do not follow from its use."
            raise RulesightError(f"{problem} Declare it in preds.txt.", clause.head.where)
        signatures[name] = Signature(name, tuple(map(str, types)))
    return signatures


def _spread_types(
    clause: Clause, slots: dict[str, list[str | None]], domains: Mapping[str, tuple[str, ...]]
) -> bool:
    """Fills unknown argument types from the clause's known ones; says whether it filled any."""
    used = list(atoms((clause.head, *clause.body)))
    places = [
        (term, slots[atom.predicate], i) for atom in used for i, term in enumerate(atom.terms)
    ]
    known = {term: types[i] for term, types, i in places if types[i] and isinstance(term, Variable)}
    filled = False
    for term, types, i in places:
        if types[i] is None:
            holders = [type_ for type_, names in domains.items() if term.name in names]
            types[i] = known.get(term) or (holders[0] if len(holders) == 1 else None)
            filled |= types[i] is not None
    return filled


def variable_types(clause: Clause, language: Language) -> dict[Variable, str]:
    """Checks the clause's terms against the signatures, and gives each variable's type."""
    types: dict[Variable, str] = {}
    for atom in atoms((clause.head, *clause.body)):
        _check_atom(atom, language, types)
    for differ in leaves(clause.body):
        if isinstance(differ, Differ):
            known = [types[term] for term in differ.terms if term in types]
            if not known:
                problem = f"in {differ}, no side is a variable that a predicate uses."
                raise RulesightError(problem, differ.where)
            for term in differ.terms:
                _check_term(term, known[0], language, types, differ.where)
    images = [variable.name for variable, type_ in types.items() if type_ == IMAGE]
    if len(named := [name for name in images if not name.startswith("_")]) > 1:
        problem = f"a clause is about one image, but this one has {' and '.join(named)}."
        raise RulesightError(f"{problem} Use one variable for it.", clause.head.where)
    return types


def _check_atom(atom: Atom, language: Language, types: dict[Variable, str]) -> None:
    for term, type_ in zip(atom.terms, language.signatures[atom.predicate].types, strict=True):
        if type_ not in (OBJECT, IMAGE, *language.domains):
            known: Iterable[str] = (OBJECT, IMAGE, *language.domains)
            raise RulesightError(
                f"the type '{type_}' of '{atom.predicate}' has no constants. "
                f"List them in consts.txt. {suggest(type_, known)}",
                language.signatures[atom.predicate].where or atom.where,
            )
        _check_term(term, type_, language, types, atom.where)


def _check_term(
    term: Term, type_: str, language: Language, types: dict[Variable, str], where: Location | None
) -> None:
    if not isinstance(term, Constant):
        if types.setdefault(term, type_) != type_:
            problem = f"{term} is used as type '{types[term]}' and as type '{type_}'."
            raise RulesightError(f"{problem} Check the order of the arguments.", where)
    elif type_ in (OBJECT, IMAGE):
        problem = f"'{term.name}' stands where an {type_} belongs."
        raise RulesightError(f"{problem} Use a variable, with a capital letter.", where)
    elif term.name not in language.domains[type_]:
        hint = suggest(term.name, language.domains[type_])
        raise RulesightError(f"'{term.name}' is not a constant of type '{type_}'. {hint}", where)

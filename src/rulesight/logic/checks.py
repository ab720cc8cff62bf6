"""Small passes that find mistakes in clauses before anything is evaluated."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence

from rulesight.errors import Location, RulesightError, suggest
from rulesight.logic.language import IMAGE, OBJECT, Language, Signature
from rulesight.logic.syntax import (
    Atom,
    Clause,
    Constant,
    Differ,
    Term,
    Variable,
    atoms,
    leaves,
    quantities,
)

MAX_ARGUMENTS = 16

# A predicate and an argument's position, or a clause's number and one of its variables.
Position = tuple[str, int] | tuple[int, Variable]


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
            elif name in language.quantities:
                problem = f"is a number. Compare it, as in {atom} < 0.5."
            else:
                problem = "is neither declared nor defined."
            raise RulesightError(f"'{name}' {problem} {suggest(name, usable)}", atom.where)
        for quantity in quantities(clause.body):
            if (name := quantity.predicate) not in language.quantities:
                hint = suggest(name, language.quantities)
                raise RulesightError(f"'{name}' is not a number to compare. {hint}", quantity.where)
            _check_arity(quantity, len(language.quantities[name].types))


def infer_signatures(clauses: Sequence[Clause], language: Language) -> dict[str, Signature]:
    """The declared signatures, and those of the other heads as their use implies them."""
    signatures = dict(language.signatures)
    heads = {c.head.predicate: c.head for c in clauses[::-1] if c.head.predicate not in signatures}
    for atom in (atom for clause in clauses for atom in atoms((clause.head, *clause.body))):
        name = atom.predicate
        _check_arity(atom, len(heads[name].terms if name in heads else signatures[name].types))
    types = _infer_types(clauses, heads, language) if heads else {}
    for name, head in reversed(heads.items()):
        if any((name, i) not in types for i in range(len(head.terms))):
            problem = f"the argument types of '{name}' do not follow from its use."
            raise RulesightError(f"{problem} Declare it in preds.txt.", head.where)
        own = tuple(types[name, i] for i in range(len(head.terms)))
        signatures[name] = Signature(name, own, where=head.where)
    return signatures


def _check_arity(atom: Atom, arity: int) -> None:
    if len(atom.terms) > MAX_ARGUMENTS:
        problem = f"'{atom.predicate}' is over the limit of {MAX_ARGUMENTS} arguments."
        raise RulesightError(f"{problem} Split it.", atom.where)
    if len(atom.terms) != arity:
        problem = f"'{atom.predicate}' takes {arity} arguments, not {len(atom.terms)}"
        raise RulesightError(f"{problem} as in {atom}.", atom.where)


def _infer_types(
    clauses: Sequence[Clause], heads: Mapping[str, Atom], language: Language
) -> dict[Position, str]:
    """First the declared types, then those of constants, and last ``image`` for a lone variable
    that nothing else types."""
    declared: dict[Position, str] = {}
    by_constant: dict[Position, str] = {}
    holders: dict[str, list[str]] = defaultdict(list)
    for type_, names in language.domains.items():
        for name in names:
            holders[name].append(type_)
    for number, clause in enumerate(clauses):
        for quantity in quantities(clause.body):
            typed = zip(quantity.terms, language.quantities[quantity.predicate].types, strict=True)
            declared |= {(number, t): type_ for t, type_ in typed if isinstance(t, Variable)}
        for (name, i), term in arguments_of(clause):
            if name not in heads:
                declared[name, i] = language.signatures[name].types[i]
            if isinstance(term, Constant) and len(holders[term.name]) == 1:
                by_constant.setdefault((name, i), holders[term.name][0])
    lone: dict[Position, str] = {
        (name, 0): IMAGE
        for name, head in heads.items()
        if len(head.terms) == 1 and isinstance(head.terms[0], Variable)
    }
    return spread_types(clauses, declared, by_constant, lone)


def arguments_of(clause: Clause) -> list[tuple[tuple[str, int], Term]]:
    every = atoms((clause.head, *clause.body))
    return [((one.predicate, i), term) for one in every for i, term in enumerate(one.terms)]


def spread_types(clauses: Sequence[Clause], *known: Mapping[Position, str]) -> dict[Position, str]:
    """Types spread between positions that share a variable. Earlier ``known`` ones go first."""
    linked: dict[Position, list[Position]] = defaultdict(list)
    for number, clause in enumerate(clauses):
        for argument, term in arguments_of(clause):
            if isinstance(term, Variable):
                linked[argument].append((number, term))
                linked[number, term].append(argument)
    types: dict[Position, str] = {}
    for seeds in known:
        pending = deque(seeds.items())
        while pending:
            position, type_ = pending.popleft()
            if position not in types:
                types[position] = type_
                pending.extend((other, type_) for other in linked[position])
    return types


def variable_types(clause: Clause, language: Language) -> dict[Variable, str]:
    """Checks the clause's terms against the signatures, and gives each variable's type."""
    types: dict[Variable, str] = {}
    for atom in atoms((clause.head, *clause.body)):
        _check_atom(atom, language.signatures[atom.predicate], language, types)
    for quantity in quantities(clause.body):
        _check_atom(quantity, language.quantities[quantity.predicate], language, types)
    for differ in leaves(clause.body):
        if isinstance(differ, Differ):
            known = [types[t] for t in differ.terms if isinstance(t, Variable) and t in types]
            if not known:
                problem = f"in {differ}, no side is a variable that a predicate uses."
                raise RulesightError(problem, differ.where)
            for term in differ.terms:
                _check_term(term, known[0], language, types, differ.where)
    terms = [term for leaf in leaves((clause.head, *clause.body)) for term in leaf.terms]
    for variable, type_ in types.items():
        meant = variable.name.lower()
        if (
            len(meant) > 1
            and meant in language.domains.get(type_, ())
            and terms.count(variable) == 1
        ):
            problem = f"{variable} is a variable, so it matches any {type_}."
            raise RulesightError(f"{problem} Write {meant}, or _ for any.", clause.head.where)
    images = [variable.name for variable, type_ in types.items() if type_ == IMAGE]
    if len(named := [name for name in images if not name.startswith("_")]) > 1:
        problem = f"a clause is about one image, but this one has {' and '.join(named)}."
        raise RulesightError(f"{problem} Use one variable for it.", clause.head.where)
    return types


def _check_atom(
    atom: Atom, signature: Signature, language: Language, types: dict[Variable, str]
) -> None:
    for term, type_ in zip(atom.terms, signature.types, strict=True):
        if type_ not in (OBJECT, IMAGE) and type_ not in language.domains:
            known: Iterable[str] = (OBJECT, IMAGE, *language.domains)
            raise RulesightError(
                f"the type '{type_}' of '{atom.predicate}' has no constants. "
                f"List them in consts.txt. {suggest(type_, known)}",
                signature.where or atom.where,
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

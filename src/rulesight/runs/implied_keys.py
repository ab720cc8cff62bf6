"""What rules say of the keys and values of their data, where no data shows them."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from rulesight.logic.language import IN, OBJECT
from rulesight.logic.language_files import LanguageFiles
from rulesight.logic.syntax import Atom, Clause, Constant, Term, Variable, atoms, quantities
from rulesight.runs.run_folder import Run
from rulesight.scenes.schema import STANDARD_VALUES, Attribute, Schema
from rulesight.valuation.descriptions import predicates_of, quantities_of

_MISSPELT = 0.8
_IMAGE_NAMES = ("X", "Img", "Image", "Scene")
_PAIR, _LEVEL = re.compile("(?:same|diff)_(.+)_pair"), re.compile("(?:low|high)_(.+)")
_ANY_VALUE = "any"  # An attribute needs a value, though the rules may name none.


def image_terms(clauses: Sequence[Clause]) -> set[Term]:
    used = (one for clause in clauses for one in atoms(clause.body))
    images = {one.terms[-1] for one in used if one.predicate == IN and one.terms}
    return images | {*map(Variable, _IMAGE_NAMES)}


def meant_by(name: str, known: Collection[str]) -> str | None:
    """The known name that this unknown one seems to misspell."""
    shuffled = [one for one in sorted(known) if sorted(one) == sorted(name)]
    return next(iter(shuffled or difflib.get_close_matches(name, known, 1, _MISSPELT)), None)


def with_implied_keys(schema: Schema, run: Run, plugins: Collection[str]) -> Schema:
    """With a key for each undefined name whose use shows its kind, unless it seems misspelt."""
    clauses = run.files.all_clauses
    images, defined = image_terms(clauses), {*plugins, *(one.head.predicate for one in clauses)}
    used = [one for clause in clauses for one in atoms(clause.body)]

    def is_new(name: str, known: Collection[str]) -> bool:
        return name not in known and not meant_by(name, known)

    def add(attribute: Attribute, subject: Term | None = None) -> Schema:
        if subject in images:
            return schema.union(Schema((), (), False, (attribute,)))
        return schema.union(Schema((attribute,), (), False))

    for one in (one for clause in clauses for one in quantities(clause.body)):
        if len(one.terms) == 1 and one.predicate not in quantities_of(schema):
            schema = add(Attribute(one.predicate, "number"), one.terms[0])
    for name in run.thresholds.keys() - predicates_of(schema).keys():
        if level := _LEVEL.fullmatch(name):
            schema = add(Attribute(level[1], "number"))

    named = _constants_by_predicate(run.files)
    for key in STANDARD_VALUES.keys() - defined - run.files.constants.keys():
        new = [name for name in named[key] if is_new(name, STANDARD_VALUES[key])]
        schema = schema.including({key: new})

    built_in = {*predicates_of(schema), *defined}
    unknown = [one for one in used if is_new(one.predicate, built_in)]
    unknown = [one for one in unknown if one.predicate not in schema.every_attribute]
    relations = {*_relating_objects(clauses, schema, run.record.targets.values())}
    for one in unknown:
        name, terms = one.predicate, one.terms
        if len(terms) == 1:
            schema = add(Attribute(name, "truth value"), terms[0])
        elif len(terms) == 2 and isinstance(terms[1], Constant):
            schema = add(Attribute(name, values=(terms[1].name,)), terms[0])
        elif name in relations and not _PAIR.fullmatch(name):
            schema = replace(schema, relations=tuple(sorted({*schema.relations, name})))
    for pair in filter(None, (_PAIR.fullmatch(one.predicate) for one in unknown)):
        if is_new(pair[1], schema.by_name):
            schema = add(Attribute(pair[1], values=(_ANY_VALUE,)))
    return schema


def _relating_objects(
    clauses: Sequence[Clause], schema: Schema, targets: Collection[str]
) -> Iterator[str]:
    """Predicates of two places whose second argument is known to be an object."""
    described = predicates_of(schema)

    def objects_of(atom: Atom) -> Sequence[Term]:
        if atom.predicate in described:
            typed = zip(atom.terms, described[atom.predicate].types, strict=False)
            return [term for term, type_ in typed if type_ == OBJECT]
        return atom.terms if _PAIR.fullmatch(atom.predicate) else atom.terms[:1]

    heads = {clause.head.predicate for clause in clauses}
    for clause in clauses:
        facts = [one for one in atoms(clause.body) if one.predicate not in heads]
        objects = {term for one in facts for term in objects_of(one)}
        objects |= {term for one in quantities(clause.body) for term in one.terms}
        objects |= {*clause.head.terms} if clause.head.predicate in targets else set()
        yield from (
            one.predicate for one in facts if len(one.terms) == 2 and one.terms[1] in objects
        )


def with_mentioned_numbers(schema: Schema, run: Run) -> Schema:
    """``legs(O,3)`` is false, and no mistake, where nothing has three legs."""
    named = _constants_by_predicate(run.files)

    def widened(attribute: Attribute) -> Attribute:
        whole = (name for name in named[attribute.name] if name.lstrip("-").isdecimal())
        return attribute.including(whole) if attribute.kind == "number" else attribute

    own = tuple(map(widened, schema.scene_attributes))
    return replace(schema, attributes=tuple(map(widened, schema.attributes)), scene_attributes=own)


def mentioned_values(
    files: LanguageFiles, among: Mapping[str, Collection[str]]
) -> dict[str, set[str]]:
    """Which of these values of attributes the rules name."""
    named = _constants_by_predicate(files)
    return {name: named[name] & {*values} for name, values in among.items()}


def _constants_by_predicate(files: LanguageFiles) -> dict[str, set[str]]:
    named: dict[str, set[str]] = defaultdict(set)
    for one in (one for clause in files.all_clauses for one in atoms(clause.body)):
        named[one.predicate] |= {term.name for term in one.terms if isinstance(term, Constant)}
    return named

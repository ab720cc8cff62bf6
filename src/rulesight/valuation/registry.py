"""Gathers the predicates of a schema, of language files and of the user into one language."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import nn

from rulesight.errors import RulesightError, suggest
from rulesight.logic.language import IMAGE, IN, OBJECT, Language, Signature
from rulesight.logic.language_files import NEURAL_PREDS, PREDS, LanguageFiles
from rulesight.logic.syntax import Clause, Differ, Variable, atom
from rulesight.scenes.schema import Schema
from rulesight.valuation.custom import Custom, OwnGrouping, mark_of
from rulesight.valuation.descriptions import (
    ONE,
    TWO,
    Cut,
    Likeness,
    predicates_of,
    quantities_of,
    value_type,
)
from rulesight.valuation.functions import function_for

MAX_COMBINATIONS = 100_000


class Entry(NamedTuple):
    name: str
    types: tuple[str, ...]
    function: nn.Module


def pair_rules(name: str) -> tuple[Clause, Clause]:
    """``same_color_pair`` and ``diff_color_pair``, for any named attribute."""
    a, b, v, w = map(Variable, "ABVW")
    same = (atom(name, a, v), atom(name, b, v))
    different = (atom(name, a, v), atom(name, b, w), Differ((v, w)))
    same_pair, diff_pair = (atom(f"{word}_{name}_pair", a, b) for word in ("same", "diff"))
    return Clause(same_pair, same), Clause(diff_pair, different)


def assemble(
    schema: Schema, files: LanguageFiles, predicates: Sequence[Any], device: torch.device
) -> tuple[Language, dict[str, nn.Module]]:
    """The language, and the valuation function of each of its neural predicates."""
    declared = files.signatures
    entries = {
        name: Entry(name, one.types, function_for(one, schema))
        for name, one in predicates_of(schema).items()
    }
    own = _custom_entries(predicates, schema, declared, entries, device)
    # A likeness takes the place of a default pair rule, wherever that would exist.
    likenesses = {k: one for k, one in predicates_of(schema).items() if isinstance(one, Likeness)}
    heads = {clause.head.predicate for clause in files.background + files.clauses}
    ruled = heads | {name for name, signature in declared.items() if not signature.neural}
    ruled -= {name for name in likenesses if name not in heads}
    wanted = {*declared} if NEURAL_PREDS in files.texts else {*entries}
    if PREDS not in files.texts:
        wanted |= {name for name, one in likenesses.items() if one.reads in wanted}
    entries = {
        name: entry
        for name, entry in entries.items()
        if name == IN or (name in wanted and name not in ruled)
    } | own

    signatures = {name: Signature(name, entry.types, True) for name, entry in entries.items()}
    for name, signature in declared.items():
        if name not in entries:
            signatures[name] = signature
        elif signature.types != entries[name].types and not _fits(entries[name], signature):
            problem = f"the valuation function of '{name}' takes other types."
            raise RulesightError(f"{problem} Write {signatures[name]}.", signature.where)
        else:
            signatures[name] = Signature(name, signature.types, True, signature.where)

    defaults = tuple(
        rule
        for one in schema.attributes
        if one.kind == "name" and one.name in entries
        if signatures[one.name].types == (OBJECT, value_type(one))
        for rule in pair_rules(one.name)
        if _has_room(rule.head.predicate, signatures, must_be_declared=PREDS in files.texts)
    )
    domains = files.constants | {
        value_type(one): one.values
        for one in (*schema.scene_attributes, *schema.attributes)
        if one.values
    }
    for name in own:
        _check_types(signatures[name], domains)
    unregistered = frozenset(name for name, one in signatures.items() if one.neural) - {*entries}
    quantities = {name: Signature(name, one.types) for name, one in quantities_of(schema).items()}
    language = Language(signatures, domains, files.background, defaults, unregistered, quantities)
    return language, {name: entry.function for name, entry in entries.items()}


def _has_room(pair: str, signatures: dict[str, Signature], must_be_declared: bool) -> bool:
    """Whether a default pair rule may define this predicate."""
    if pair not in signatures:
        return not must_be_declared
    return not signatures[pair].neural and signatures[pair].types == TWO


def _check_types(signature: Signature, domains: dict[str, tuple[str, ...]]) -> None:
    subject = f"The predicate '{signature.name}'"
    for type_ in signature.constant_types:
        if type_ not in domains:
            hint = suggest(type_, (OBJECT, IMAGE, *domains))
            raise RulesightError(f"{subject} has the unknown type '{type_}'. {hint}")
    if math.prod(len(domains[type_]) for type_ in signature.constant_types) > MAX_COMBINATIONS:
        raise RulesightError(f"{subject} has over {MAX_COMBINATIONS:,} combinations of constants.")


def _fits(entry: Entry, signature: Signature) -> bool:
    """``online`` works for any number of objects from three up."""
    only_objects = signature.objects == len(signature.types)
    description = getattr(entry.function, "description", None)
    online = isinstance(description, Cut) and description.collinear
    return online and only_objects and signature.objects > 2


def _custom_entries(
    predicates: Sequence[Any],
    schema: Schema,
    declared: dict[str, Signature],
    builtins: dict[str, Entry],
    device: torch.device,
) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for target in predicates:
        mark = mark_of(target)
        function = (OwnGrouping if mark.groups else Custom)(target, schema.columns, device)
        if mark.name in entries:
            raise RulesightError(f"Two valuation functions are named '{mark.name}'. Keep one.")
        builtin = builtins.get(mark.name)
        replaced = builtin if builtin and function.takes(len(builtin.types)) else None
        known = declared.get(mark.name) or replaced
        types = mark.types or (known.types if known else ONE * function.arity)
        if mark.name == IN and types != (OBJECT, IMAGE):
            raise RulesightError(f"The predicate '{IN}' must have the types object and image.")
        if OBJECT not in types:
            raise RulesightError(f"The predicate '{mark.name}' needs an argument of type 'object'.")
        function.check_arguments(len(types))
        entries[mark.name] = Entry(mark.name, types, function)
    return entries

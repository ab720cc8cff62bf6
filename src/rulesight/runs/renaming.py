"""Gives an invented concept the name that the user has for it."""

import copy
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import safetensors.torch

from rulesight.errors import RulesightError, suggest
from rulesight.learning.summary import RivalSummary, SizeRow, Summary
from rulesight.logic.language import DEFAULT_TARGET, IMAGE, OBJECT
from rulesight.logic.syntax import quote
from rulesight.runs.portraits import figure_name
from rulesight.runs.run_folder import Run
from rulesight.scenes.schema import KANDINSKY
from rulesight.valuation.descriptions import predicates_of, quantities_of
from rulesight.valuation.grounding import module_name
from rulesight.valuation.registry import pair_rules

LONGEST_NAME = 60
_RESERVED = {DEFAULT_TARGET, IMAGE, OBJECT, "true", "false", "number_of", "number_of_groups"}
# A predicate stands before a bracket, or before its arity in a declaration. Comments stay.
_WORDS = re.compile(
    r"%[^\n]*|/\*.*?\*/|(?P<name>\w+|'(?:[^'\\\n]|\\.)*')(?P<is_predicate>(?=\s*\(|\s*:\s*\d+\s*:))?",
    re.DOTALL,
)
Value = TypeVar("Value")


def renamed(run: Run, old: str, new: str) -> Run:
    """A copy. Helpers that were named after the concept follow it."""
    _check(run, old, new)
    names = _helper_names(run, old, new) | {old: new}
    record, figures = copy.deepcopy(run.record), dict(run.figures)
    record.concepts = _with_keys(record.concepts, names)
    record.portraits = _with_keys(record.portraits, names)
    if (portrait := record.portraits.get(new)) and portrait.figure in figures:
        content = figures.pop(portrait.figure)
        portrait.figure = figure_name(new, figures)
        figures[portrait.figure] = content
    record.language = {file: _in_text(text, names) for file, text in record.language.items()}
    record.knowledge_base = record.knowledge_base and _in_text(record.knowledge_base, names)
    if record.summary:
        _rename_in_summary(record.summary, names)

    before, after = (f"{module_name(name)}." for name in (old, new))
    parameters = {
        after + key.removeprefix(before) if key.startswith(before) else key: tensor
        for key, tensor in safetensors.torch.load(run.parameters).items()
    }
    return replace(
        run,
        record=record,
        program=_in_text(run.program, names),
        parameters=safetensors.torch.save(parameters),
        figures=figures,
    )


def _check(run: Run, old: str, new: str) -> None:
    concepts = run.record.concepts
    if old in run.record.plugins:
        raise RulesightError(f"'{old}' is a predicate of your own, which its plug-in names.")
    if old not in concepts:
        hint = suggest(old, concepts) if concepts else "It has none."
        raise RulesightError(f"The model has no invented concept '{old}'. {hint}")
    if not new[:1].isalpha() or quote(new) != new or len(new) > LONGEST_NAME:
        raise RulesightError(
            f"{quote(new[:80])} cannot name a concept. Use a word such as three or same_digit: a "
            f"small letter, then letters, digits or underscores, up to {LONGEST_NAME} in all. "
            "Words of the language, such as not, are taken."
        )
    if new != old and new in _taken(run):
        raise RulesightError(f"'{new}' already means something in this model. Choose another name.")


def _taken(run: Run) -> set[str]:
    record, files, schema = run.record, run.files, run.schema or KANDINSKY
    clauses = [*files.all_clauses]
    clauses += [rule for one in schema.attributes for rule in pair_rules(one.name)]
    return {
        *_RESERVED,
        *predicates_of(schema),
        *quantities_of(schema),
        *schema.every_attribute,
        *files.signatures,
        *(clause.head.predicate for clause in clauses),
        *run.named,
        *record.plugins,
        *record.concepts,
        *record.targets.values(),
    }


def _helper_names(run: Run, old: str, new: str) -> dict[str, str]:
    """``has_concept_1`` becomes ``has_three``, unless that is taken."""
    heads = {clause.head.predicate for clause in run.files.clauses} - {*run.record.targets.values()}
    part, taken = re.compile(f"(?<![^_]){re.escape(old)}(?![^_])"), _taken(run)
    names = {head: part.sub(new, head) for head in heads if quote(head) == head}
    return {head: name for head, name in names.items() if name not in taken}


def _rename_in_summary(summary: Summary, names: Mapping[str, str]) -> None:
    summary.parameters = _with_keys(summary.parameters, names)
    summary.weights = {_in_text(clause, names): own for clause, own in summary.weights.items()}
    for one in summary.program:
        one.clause = _in_text(one.clause, names)
    for axiom in summary.axioms:
        axiom.formula = _in_text(axiom.formula, names)
    others: list[SizeRow | RivalSummary] = [*summary.sizes, *summary.candidates, *summary.rivals]
    for other in others:
        other.clauses = [_in_text(clause, names) for clause in other.clauses]


def _with_keys(entries: Mapping[str, Value], names: Mapping[str, str]) -> dict[str, Value]:
    return {names.get(key, key): value for key, value in entries.items()}


def _in_text(text: str, names: Mapping[str, str]) -> str:
    def new_word(word: re.Match[str]) -> str:
        is_predicate = word["is_predicate"] is not None
        return names.get(word["name"].strip("'"), word[0]) if is_predicate else word[0]

    return _WORDS.sub(new_word, text)

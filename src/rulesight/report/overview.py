"""A run as text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rulesight.learning.summary import Summary
from rulesight.logic.syntax import quote
from rulesight.report.english.grammar import several
from rulesight.report.english.phrasebook import is_unnamed
from rulesight.report.findings import SPLIT_TITLES, UNITS, Findings, SaidClause
from rulesight.report.portraits import in_half_blocks
from rulesight.runs.run_folder import Run

if TYPE_CHECKING:
    from rich.console import Console

SUSPECTS_SHOWN = 20
CONTRADICTED = "Suspect labels, or else cases that the program lacks a concept for"


def overview(run: Run, brief: bool = False, console: Console | None = None) -> str:
    """Concepts are drawn for the ``console``, if there is one."""
    findings = Findings(run)
    summary = findings.summary
    parameters = [f"{name}: {meaning}" for name, meaning in summary.parameters.items()]
    sections: list[Iterable[str]] = [
        [*_program(findings.program, brief), *findings.thresholds, *findings.in_one_sentence],
        [findings.otherwise] if findings.otherwise and not brief else [],
        [*parameters, *_accuracy(summary, run.record.arity)],
        [*findings.cross_validation, *_fold_programs(summary)],
        _portraits(findings, console),
        findings.notices,
        _candidates(summary),
    ]
    if brief:
        sections.append(_pointers(summary))
    else:
        sections += [_sizes(summary), _rivals(findings), _suspects(summary), _axioms(summary)]
    return "\n\n".join(filter(None, map("\n".join, sections)))


def _program(program: Sequence[SaidClause], brief: bool) -> Iterator[str]:
    for said in program:
        yield said.clause
        if said.needed or not brief:
            yield f"    {said.sentence}"
        if said.reliability and not brief:
            yield f"    {said.reliability}"


def _portraits(findings: Findings, console: Console | None) -> Iterator[str]:
    for one in findings.portraits:
        said = filter(None, [one.how_often, one.path and f"pictured in {one.path}"])
        if line := ", and ".join(said) or (console and "pictured here"):
            yield f"{one.name} is {line}"
        yield from in_half_blocks(one, console) if console else ()
    if unnamed := [name for name in findings.run.record.concepts if is_unnamed(name)]:
        yield f"To name it: rulesight rename {findings.run.folder or 'RUN'} {unnamed[0]} NAME"


def _accuracy(summary: Summary, arity: int) -> Iterator[str]:
    for split, accuracy in summary.accuracy.items():
        count = several(summary.examples.get(split, 0), UNITS[arity])
        if repeated := summary.repeated.get(split):
            count += f", of which {repeated} repeat training examples"
        yield f"{SPLIT_TITLES.get(split, split)} accuracy {accuracy:.3f} on {count}"
        each = summary.label_accuracy
        if own := [
            f"{quote(name)} {each[name][split]:.3f}" for name in each if split in each[name]
        ]:
            yield f"    that is with every label right; each alone: {', '.join(own)}"
    if summary.held_out is not None:
        yield f"held-out accuracy {summary.held_out:.3f}, on labels that no network trained on"
    measured = "test" in summary.accuracy or summary.cross_validation
    if summary.estimate is not None and not measured:
        yield f"estimated accuracy on new data {summary.estimate:.2f}, by cross-validation"


def _fold_programs(summary: Summary) -> Iterator[str]:
    programs = summary.cross_validation.programs if summary.cross_validation else []
    for one in (one for one in programs if not one.same_as_learned):
        yield f"    fold{'s' * (len(one.folds) > 1)} {', '.join(map(str, one.folds))}:"
        yield from (f"        {line}" for line in one.clauses or ["no rule"])


def _candidates(summary: Summary) -> Iterator[str]:
    if summary.candidates:
        yield "The best candidates:"
    for number, row in enumerate(summary.candidates, start=1):
        yield f"    {number}. " + "\n       ".join(row.clauses)


def _pointers(summary: Summary) -> Iterator[str]:
    if summary.rivals:
        yield (
            f"The data cannot tell this program from {several(len(summary.rivals), 'rival')}. "
            "'rulesight show' says which example to add."
        )
    if summary.suspects:
        first = [one.input for one in summary.suspects[:2]]
        more = summary.contradicted - len(first)
        names = ", ".join(first) + f" and {more} more" * (more > 0)
        yield f"{CONTRADICTED}: {names}"


def _sizes(summary: Summary) -> Iterator[str]:
    if summary.sizes:
        yield "Accuracy against size, on training data:"
        yield "    literals  accuracy  examples  best program"
    for row in summary.sizes:
        program = f"\n{' ' * 34}".join(row.clauses) or f"({row.target} is never true)"
        yield f"    {row.literals:8}  {row.accuracy:8.3f}  {row.examples:8}  {program}"


def _rivals(findings: Findings) -> Iterator[str]:
    if findings.rivals:
        yield "Rivals: these fit equally well, so the data cannot tell them from the program."
    for number, rival in enumerate(findings.rivals, start=1):
        yield f"\n  Rival {number}"
        yield from (f"    {line}" for line in _program(rival.program, brief=True))
        yield from (f"    {line}" for line in rival.thresholds)
        yield (
            f"    They disagree on {rival.figure or 'the scene below'}: the program says "
            f"{rival.program_says}, the rival says {rival.rival_says}. Add such examples."
        )
        yield from () if rival.figure else (f"        {line}" for line in rival.scene_in_words)


def _suspects(summary: Summary) -> Iterator[str]:
    if summary.suspects:
        yield f"{CONTRADICTED} (training and validation data):"
    for one in summary.suspects[:SUSPECTS_SHOWN]:
        yield f"    {one.input}: labelled {one.label_text}, probability {one.probability:.3f}"
    if (more := summary.contradicted - SUSPECTS_SHOWN) > 0:
        yield f"    and {more} more; --json lists the first {len(summary.suspects)}"


def _axioms(summary: Summary) -> Iterator[str]:
    if summary.axioms:
        yield "Axioms, with their satisfaction on the training data:"
    for axiom in summary.axioms:
        weight = f" (weight {axiom.weight:g})" if axiom.weight != 1 else ""
        yield f"    {axiom.satisfaction:.3f}  {axiom.name}{weight}: {axiom.formula}"
        for name, truth in axiom.violations:
            yield f"           violated by {name} ({truth:.2f})"

"""Takes one label out of a run that has several, as a true-or-false run of its own."""

from dataclasses import asdict, replace

from rulesight.errors import RulesightError, suggest
from rulesight.learning.summary import Summary
from rulesight.logic.language_files import LanguageFiles
from rulesight.logic.syntax import Clause, atoms
from rulesight.runs.record import TRUE, Record


def one_label(record: Record, files: LanguageFiles, label: str) -> tuple[Record, list[Clause]]:
    """Its record, and the clauses that it needs."""
    if label not in record.per_label:
        raise RulesightError(f"The model has no label '{label}'. {suggest(label, record.targets)}")
    target, needed = record.targets[label], {record.targets[label]}
    while more := _used_by(needed, files.all_clauses) - needed:
        needed |= more
    clauses = [clause for clause in files.clauses if clause.head.predicate in needed]
    others = {str(clause) for clause in files.clauses} - {*map(str, clauses)}
    own = replace(
        record,
        **asdict(record.per_label[label]),
        targets={TRUE: target},
        per_label={},
        settings=record.settings | {"target": label},
        summary=record.summary and _summary_of(record.summary, label, target, others),
    )
    return own, clauses


def _used_by(predicates: set[str], clauses: tuple[Clause, ...]) -> set[str]:
    bodies = (clause.body for clause in clauses if clause.head.predicate in predicates)
    return {one.predicate for body in bodies for one in atoms(body)}


def _summary_of(summary: Summary, label: str, target: str, other_clauses: set[str]) -> Summary:
    suspects = [replace(one, about=None) for one in summary.suspects if one.about == label]
    return replace(
        summary,
        program=[one for one in summary.program if one.clause not in other_clauses],
        accuracy=summary.label_accuracy.get(label, {}),
        sizes=[row for row in summary.sizes if row.target == target],
        candidates=[row for row in summary.candidates if row.target == target],
        rivals=[rival for rival in summary.rivals if rival.target == target],
        suspects=suspects,
        contradicted=len(suspects),
        label_accuracy={},
        estimate=None,
        cross_validation=None,
        held_out=None,
        data_digest=None,
    )

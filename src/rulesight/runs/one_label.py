"""Takes one label out of a run that has several, as a true-or-false run of its own."""

from dataclasses import asdict, replace

from rulesight.errors import RulesightError, suggest
from rulesight.learning.summary import Summary
from rulesight.logic.dependencies import needed_by
from rulesight.logic.language_files import LanguageFiles
from rulesight.logic.syntax import Clause
from rulesight.runs.record import Record
from rulesight.scenes.labels import TRUE


def one_label(record: Record, files: LanguageFiles, label: str) -> tuple[Record, list[Clause]]:
    """Its record, and the clauses that it needs."""
    if label not in record.per_label:
        raise RulesightError(f"The model has no label '{label}'. {suggest(label, record.targets)}")
    target = record.targets[label]
    needed = needed_by([target], files.all_clauses)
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

"""A run as text."""

from rulesight.model.run_folder import Run


def overview(run: Run, brief: bool = False) -> str:
    summary = run.record.summary
    accuracy = summary.accuracy.items() if summary else ()
    return "\n".join(
        [*map(str, run.files.clauses), *(f"{k} accuracy {v:.3f}" for k, v in accuracy)]
    )

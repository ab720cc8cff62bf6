"""learn and demo."""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rulesight.cli.options import (
    Data,
    Detector,
    Device,
    Json,
    Labels,
    Plugins,
    Target,
    Thresholds,
    given,
    load_plugins,
    output,
    parse_thresholds,
)
from rulesight.errors import warn

if TYPE_CHECKING:
    from rulesight.runs.run_folder import Run

DEMO_PATTERN, DEMO_SIZES = "red-triangle", (160, 20, 40)


def learn(
    data: Data,
    out: Annotated[Path, Option("--out", "-o", help="The run folder to write.")],
    labels: Labels = None,
    config: Annotated[Path | None, Option(help="A YAML file of settings.")] = None,
    lang: Annotated[Path | None, Option(help="A folder of language files.")] = None,
    objective: Annotated[str | None, Option(help="bce or ltn. [default: bce]")] = None,
    kb: Annotated[Path | None, Option(help="A file of axioms; implies ltn.")] = None,
    seed: Annotated[int | None, Option(help="[default: 0]")] = None,
    folds: Annotated[int | None, Option(help="Also cross-validate, with this many folds.")] = None,
    forbid: Annotated[list[str] | None, Option(help="A literal not to use: color(_,red)")] = None,
    require: Annotated[list[str] | None, Option(help="A literal for every clause.")] = None,
    rules: Annotated[Path | None, Option(help="Keep these rules; train only predicates.")] = None,
    search: Annotated[bool | None, Option(help="Without, weigh those of clauses.txt.")] = None,
    concept: Annotated[str | None, Option(help="Train only this predicate.")] = None,
    pretrained: Annotated[Path | None, Option(help="Start from this run's predicates.")] = None,
    frozen: Annotated[list[str] | None, Option(help="A predicate not to train.")] = None,
    threshold: Thresholds = None,
    max_variables: Annotated[int | None, Option(help="Objects in a clause. [default: 6]")] = None,
    time_limit: Annotated[float | None, Option(help="Seconds for search and training.")] = None,
    allow_unfamiliar: Annotated[
        bool | None, Option("--allow-unfamiliar", help="Learn even from foreign images.")
    ] = None,
    target: Target = None,
    detector: Detector = None,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Learn a program, print it, and save it."""
    arguments = dict(locals())  # most are settings, under the same names
    from rulesight.learning.settings import Settings
    from rulesight.runs.run_folder import check_destination, is_run
    from rulesight.search.budget import INTERRUPTED

    settings = {name: arguments[name] for name in arguments.keys() & Settings.model_fields.keys()}
    options = given(**settings, thresholds=parse_thresholds(threshold))
    with output(as_json) as emit:
        Settings.of(options, config)
        check_destination(out)
        from rulesight.learner import RuleLearner
        from rulesight.report.overview import overview

        learner = RuleLearner(load_plugins(plugin), config, **options).fit(data, labels)
        if learner.summary and learner.summary.stopped == INTERRUPTED and is_run(out):
            out = Path(f"{out.resolve()}-interrupted")  # the finished run stays
        elif learner.model.run.would_lose_rules(out):
            warn(f"No rule was found, so the program in {out} is kept.")
            out = Path(f"{out.resolve()}-no-rule")
        learner.save(out)
        emit(
            _document(learner.model.run) | {"output": str(out)},
            f"{overview(learner.model.run, brief=True)}\nSaved in {out}",
        )


def _document(run: "Run") -> dict[str, Any]:
    assert run.record.summary is not None
    summary = asdict(run.record.summary)
    short = {key: summary[key] for key in summary if key not in ("loss", "weights", "sizes")}
    return short | {"thresholds": run.thresholds, "fallback": run.record.fallback}


def demo(
    out: Annotated[
        Path | None, Option("--out", "-o", help="Keep the figures and run here.")
    ] = None,
    seed: int = 0,
    plugin: Plugins = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Draw figures by a hidden rule, learn the rule from their pixels, and show it."""
    with output(as_json) as emit, tempfile.TemporaryDirectory() as scratch:
        from rulesight.generation import generate
        from rulesight.learner import RuleLearner
        from rulesight.report.overview import overview

        folder = out or Path(scratch)
        learner = RuleLearner(load_plugins(plugin), **given(seed=seed, device=device))
        generate(DEMO_PATTERN, folder / "figures", *DEMO_SIZES, seed=seed)
        learner.fit(folder / "figures")
        if out:
            learner.save(folder / "run")
        opening = f"Drew {sum(DEMO_SIZES)} figures by a hidden rule, and learned from their pixels:"
        run = learner.model.run
        emit(_document(run), f"{opening}\n\n{overview(run, brief=True)}")

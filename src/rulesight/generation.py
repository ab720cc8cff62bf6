"""Makes a labelled data set from a built-in pattern or from any model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rulesight.data.scenes_file import DRAWN, write_scenes
from rulesight.errors import RulesightError, suggest
from rulesight.files import check_own
from rulesight.kandinsky.drawing import check_drawable
from rulesight.kandinsky.folder import check_folder, write_folder
from rulesight.kandinsky.patterns import PATTERNS
from rulesight.kandinsky.sampling import Sampler
from rulesight.logic.syntax import Threshold
from rulesight.runs.implied_keys import mentioned_values
from rulesight.runs.model import Model
from rulesight.runs.run_folder import Run
from rulesight.scenes.labels import SPLITS
from rulesight.scenes.scenes import Scenes, rank_within
from rulesight.scenes.schema import DRAWN_VALUES, STANDARD_VALUES, Attribute, Schema

MAX_FIGURES = 1_000_000


def sample_scenes(
    pattern: str | Path,
    train: int = 400,
    val: int = 100,
    test: int = 100,
    unlabelled: int = 0,
    *,
    objects: Sequence[int] | None = None,
    palette: Mapping[str, Sequence[str]] | None = None,
    thresholds: Mapping[str, float] | None = None,
    predicates: Sequence[Any] = (),
    seed: int = 0,
) -> tuple[Scenes, str]:
    """Scenes labelled by a pattern, and its rules. ``pattern`` is a built-in name, the path of a
    model, or rules as text. ``palette`` gives the values that attributes may take."""
    sizes = (train, val, test, unlabelled)
    if min(sizes) < 0 or not 2 <= sum(sizes) <= MAX_FIGURES:
        raise RulesightError(f"Ask for 2 to {MAX_FIGURES:,} figures in all.")
    palette = dict(palette or {})
    if built_in := PATTERNS.get(str(pattern)):
        run = Run.of_rules(built_in.rules, f"<{pattern}>")
        objects, palette = objects or [built_in.objects], {**built_in.palette, **palette}
    elif ":-" in str(pattern):
        run = Run.of_rules(str(pattern), "<rules>")
    elif Path(pattern).exists():
        run = Run.open(Path(pattern))
    else:
        hint = suggest(str(pattern), PATTERNS)
        raise RulesightError(f"'{pattern}' is neither a built-in pattern nor a rules file. {hint}")

    model = Model(run, predicates, "cpu")
    named = mentioned_values(run.files, DRAWN_VALUES)
    chosen = (Attribute(name, values=(*values,)) for name, values in {**named, **palette}.items())
    schema = model.default_schema.union(Schema(tuple(chosen)))
    if schema.relations or any(one.kind != "name" for one in schema.attributes):
        raise RulesightError("Figures can only be made for rules about boxes and named attributes.")
    reasoner = model.reasoner(schema)
    reasoner.grounding.set_thresholds(thresholds or {})
    scenes = Sampler(reasoner, objects, palette, seed).sample(sum(sizes))

    # Taking the labels in turn gives every split equally many of each.
    labels = scenes.labels.astype(str)
    scenes = scenes[np.lexsort((labels, rank_within(labels)))]
    scenes.splits[:] = np.repeat(np.array([*SPLITS, None]), sizes)
    scenes.labels[len(scenes) - unlabelled :] = None
    in_force = run.thresholds | dict(thresholds or {})
    lines = [
        *run.files.background,
        *run.files.clauses,
        *map(Threshold, in_force, in_force.values()),
    ]
    return scenes, "".join(f"{line}\n" for line in lines)


def generate(
    pattern: str | Path, out: str | Path, *sizes: int, size: int | None = None, **options: Any
) -> Scenes:
    """Writes an image folder, or just a scenes file if ``out`` ends in ``.json``.

    ``size`` is the images' side in pixels; by default it varies. The other arguments are those of
    ``sample_scenes``.
    """
    out = Path(out)
    as_file = out.suffix.lower() == ".json"
    if as_file:
        check_own(out, DRAWN)
    else:
        check_folder(out)
    scenes, rules = sample_scenes(pattern, *sizes, **options)
    if as_file:
        write_scenes(scenes, out)
    else:
        check_drawable(*(scenes.schema.by_name[name].values for name in STANDARD_VALUES))
        write_folder(scenes, rules, out, options.get("seed", 0), size)
    return scenes

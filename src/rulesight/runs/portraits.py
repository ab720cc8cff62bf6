"""Pictures each predicate that looks at pixels by the crops on which it is most and least true."""

import itertools
import re
from collections.abc import Collection

import numpy as np
import torch

from rulesight.runs.contact_sheet import TILE, Row, draw_sheet, examples_per_row
from rulesight.runs.record import Portrait
from rulesight.runs.run_folder import Run
from rulesight.scenes.scenes import Scenes
from rulesight.valuation.batch import Batch
from rulesight.valuation.grounding import Grounding

MOST_SCENES, MOST_TUPLES, MOST_ROWS = 500, 2000, 26


def add_portraits(run: Run, grounding: Grounding, names: Collection[str], train: Scenes) -> None:
    rng = np.random.default_rng(0)
    scenes = train[rng.permutation(len(train))[:MOST_SCENES]]
    for name in grounding.crop_sides if scenes.has_pictures else ():
        arity = grounding.language.signatures[name].objects
        if name in names and scenes.counts.max() >= arity:
            scene, objects = _some_tuples(scenes.counts, arity, rng)
            rows, share = _rows(grounding, name, scenes, scene, objects)
            figure = figure_name(name, run.figures)
            run.figures[figure] = draw_sheet(rows, arity)
            run.record.portraits[name] = Portrait(figure, arity, [one.title for one in rows], share)


def figure_name(predicate: str, taken: Collection[str]) -> str:
    stem = re.sub(r"[^a-z0-9_]+", "_", predicate.lower())[:60]
    names = (f"looks-{stem}{f'-{n}' * (n > 1)}.png" for n in itertools.count(1))
    return next(name for name in names if name not in taken)


def _some_tuples(
    counts: np.ndarray, arity: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Scenes (n,) and their objects (n, arity). No object is in two, so that none fills a row."""
    tuples = [
        (scene, *objects)
        for scene, count in enumerate(counts.tolist())
        for objects in rng.permutation(count)[: count - count % arity].reshape(-1, arity).tolist()
    ]
    chosen = np.array(tuples[:MOST_TUPLES])
    return chosen[:, 0], chosen[:, 1:]


@torch.no_grad()
def _rows(
    grounding: Grounding, name: str, scenes: Scenes, scene: np.ndarray, objects: np.ndarray
) -> tuple[list[Row], float | None]:
    """The sheet's rows, and how often the predicate is true, unless it takes constants."""
    scenes = scenes[: scene.max() + 1]
    valuation = grounding(Batch.of(scenes, grounding.device))
    scene_rows, *columns = torch.tensor(np.vstack([scene, objects.T]), device=grounding.device)
    truths = valuation.rows(name, scene_rows, columns).reshape(-1, len(scene)).cpu().numpy()
    arity, cutouts = objects.shape[1], scenes.cutouts
    assert cutouts is not None

    def row(title: str, own: np.ndarray, sign: int) -> Row:
        first = np.argsort(sign * own, kind="stable")[: examples_per_row(arity)]
        crops = cutouts[(objects[first] + scenes.starts[scene[first], None]).ravel()].crops(TILE)
        return Row(title, crops.reshape(-1, arity, 3, TILE, TILE), own[first].tolist())

    if not (types := grounding.language.signatures[name].constant_types):
        rows = [row("most true", truths[0], -1), row("least true", truths[0], 1)]
        return rows, round(float((truths > 0.5).mean()), 4)
    choices = itertools.product(*(grounding.language.domains[one] for one in types))
    titled = zip(choices, truths[:MOST_ROWS], strict=False)
    return [row(f"most true for {', '.join(choice)}", own, -1) for choice, own in titled], None

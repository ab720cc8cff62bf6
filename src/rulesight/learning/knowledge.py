"""A knowledge base on scenes: the labels it implies, and how well a program meets it."""

import numpy as np
import torch
from torch import Tensor

from rulesight.learning.axioms import SceneAxioms
from rulesight.learning.examples import Examples
from rulesight.learning.objectives import label_axioms
from rulesight.learning.summary import AxiomSummary
from rulesight.reasoning.reasoner import Reasoner
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.subjects import example_names
from rulesight.valuation.batch import Batch, batch_indexes

CREDIBLE = 0.8  # an axiom that more labels than this contradict implies none of its own
WORST = 5


@torch.no_grad()
def axiom_truths(
    axioms: SceneAxioms, reasoner: Reasoner, scenes: Scenes, assumed: np.ndarray | None = None
) -> Tensor:
    """(axioms, scenes), with the targets' (scenes, targets) truths ``assumed`` if given."""
    truths = torch.ones(len(axioms.names), len(scenes))
    for part in batch_indexes(scenes.counts):
        chaining = reasoner.chain(Batch.of(scenes[part], reasoner.grounding.device))
        if assumed is not None:
            for target, column in zip(reasoner.targets, assumed[part].T, strict=True):
                chaining.assume(target, chaining.batch.vectors.new_tensor(column))
        truths[:, part] = axioms.scene_truths(chaining.block, chaining.batch.mask).cpu()
    return truths


def implied(
    axioms: SceneAxioms, reasoner: Reasoner, scenes: Scenes, labelled: Examples
) -> Examples:
    """The scenes that the axioms allow only one label for, with that label.

    Objects and pairs get none, since a broken axiom does not say which of them is to blame.
    """
    if labelled.arity:
        return labelled[np.arange(0)]
    credible = (axiom_truths(axioms, reasoner, labelled.scenes, labelled.truths) > 0.5).float()
    weights = torch.tensor(axioms.weights) * (credible.mean(1) >= CREDIBLE)
    count = len(reasoner.targets)
    options = np.eye(count) if count > 1 else np.array([[0.0], [1.0]])
    if not labelled.exclusive:  # the combinations that the labelled examples show
        options = np.unique(np.nan_to_num(labelled.truths), axis=0)
    broken = np.array(
        [
            weights
            @ (axiom_truths(axioms, reasoner, scenes, np.tile(one, (len(scenes), 1))) < 0.5).float()
            for one in options
        ]
    )
    allowed = broken == broken.min(0)
    share = (allowed.T @ options) / allowed.sum(0)[:, None]
    truths = np.where((share == 0) | (share == 1), share, np.nan).astype(np.float32)
    if not labelled.exclusive:  # that two labels were only seen together implies nothing
        truths[:, ~np.isin(reasoner.targets, [*reasoner.program.needs(axioms.predicates)])] = np.nan
    return Examples(scenes, truths)[np.flatnonzero(~np.isnan(truths).all(1))]


def summarise(
    axioms: SceneAxioms | None, reasoner: Reasoner, examples: Examples
) -> list[AxiomSummary]:
    """Each axiom's satisfaction under a program, those that the labels make first."""
    names, labels = example_names(examples.scenes, examples.arity), torch.tensor(examples.truths)
    truths = torch.tensor(reasoner.truths(examples.scenes))
    summaries, values = [], iter(label_axioms(truths, labels).tolist())
    for label, wording in ((1, "every positive is {}"), (0, "no negative is {}")):
        for column, target in enumerate(reasoner.targets):
            met = (1 - (truths[:, column] - label).abs()).where(labels[:, column] == label, 1)
            worst = [
                (names[i], float(met[i])) for i in met.argsort()[:WORST].tolist() if met[i] < 0.5
            ]
            name = f"{target}_{'positives' if label else 'negatives'}"
            summaries.append(AxiomSummary(name, wording.format(target), 1.0, next(values), worst))
    if axioms:
        per_scene = axiom_truths(axioms, reasoner, examples.scenes)
        results = zip(
            axioms.over_scenes(per_scene).tolist(), axioms.violations(per_scene, WORST), strict=True
        )
        for axiom, (value, violations) in zip(axioms.axioms, results, strict=True):
            worst = [(examples.scenes.names[i], truth) for i, truth in violations]
            summaries.append(
                AxiomSummary(axiom.name, str(axiom.formula), axiom.weight, value, worst)
            )
    return summaries

"""The lines that show the groups and the symmetry of which a program speaks."""

import numpy as np
import torch

from rulesight.reasoning.reasoner import Reasoner
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import TRUE_ABOVE
from rulesight.valuation.batch import Batch
from rulesight.valuation.custom import OwnGrouping
from rulesight.valuation.groups.catalogue import ENTRIES
from rulesight.valuation.groups.figure import distances, figure_of, spanning_tree
from rulesight.valuation.tensor import Valuation

# A group, as the pairs of objects that the shortest lines through all its members join.
Tree = list[tuple[int, int]]


def drawn_predicates(reasoner: Reasoner) -> list[str]:
    needed = reasoner.program.needs(reasoner.targets)
    functions, described = reasoner.grounding.functions, reasoner.grounding.descriptions
    own = [name for name, one in functions.items() if isinstance(one, OwnGrouping)]
    built_in = [one.predicate for one in ENTRIES if one.predicate in described]
    return [name for name in (*built_in, *own) if name in needed]


@torch.no_grad()
def group_trees(reasoner: Reasoner, scene: Scenes) -> list[Tree]:
    """For each group of two or more objects in one scene."""
    if not (names := drawn_predicates(reasoner)):
        return []
    valuation = reasoner.grounding(Batch.of(scene, reasoner.grounding.device))
    figure, rows = figure_of(scene.vectors)
    groups: dict[frozenset[tuple[int, int]], Tree] = {}
    for name in names:
        joined = _joined(valuation, name)[np.ix_(rows, rows)]
        for tree in _trees(np.where(joined | joined.T, distances(figure.points), np.inf)):
            pairs = [(int(rows[a]), int(rows[b])) for a, b in tree]
            groups.setdefault(frozenset(pairs), pairs)
    return [*groups.values()]


def _joined(valuation: Valuation, predicate: str) -> np.ndarray:
    """The pairs to draw. A predicate about one object or the figure borrows those of its kind."""
    holds = (valuation.block(predicate)[0] > TRUE_ABOVE).cpu().numpy()
    if holds.ndim == 2:
        return holds
    (entry,) = (one for one in ENTRIES if one.predicate == predicate)
    figure, rows = figure_of(valuation.batch.vectors[0].cpu().numpy())
    joined = np.zeros((valuation.batch.mask.shape[1],) * 2, bool)
    for other in ENTRIES if len(rows) else ():
        if other.objects == 2 and other.shown == entry.shown:
            joined[np.ix_(rows, rows)] = np.isfinite(other.survey(figure))
    return joined & holds


def _trees(lengths: np.ndarray) -> list[Tree]:
    """The shortest spanning tree of each set that finite lengths join."""
    trees: list[Tree] = []
    for new, via, length in spanning_tree(lengths):
        if np.isfinite(length):
            trees[-1].append((via, new))
        else:
            trees.append([])
    return [tree for tree in trees if tree]

"""Runs what looks at a whole scene, on each scene of a batch."""

import numpy as np
from torch import Tensor

from rulesight.valuation.batch import Batch
from rulesight.valuation.groups.catalogue import Survey
from rulesight.valuation.groups.figure import figure_of


def surveyed(survey: Survey, arity: int, batch: Batch) -> Tensor:
    """(2, scenes, *objects): where the quantity is known, and its value. It has no gradient."""
    vectors = batch.vectors.detach().cpu().numpy()
    values = np.full((len(vectors), *[vectors.shape[1]] * arity), np.nan)
    for scene, own in enumerate(vectors):
        figure, rows = figure_of(own)
        if len(rows):
            values[scene, ...][np.ix_(*[rows] * arity)] = survey(figure)
    known = np.isfinite(values)
    return batch.vectors.new_tensor(np.stack([known, np.where(known, values, 0)]))

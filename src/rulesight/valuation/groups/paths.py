"""What lines, curves and outlines alike say of the objects on them."""

import numpy as np

from rulesight.valuation.groups.curves import curves_of
from rulesight.valuation.groups.figure import Figure
from rulesight.valuation.groups.lines import lines_of
from rulesight.valuation.groups.outlines import outlines_of

_FINDERS = {"line": lines_of, "curve": curves_of, "outline": outlines_of}
# The share of the objects that are on them in a figure that shows them. Chance finds more curves.
_SHOWN = {"line": 1 / 3, "curve": 1 / 2, "outline": 1 / 3}


def error_of_each(figure: Figure, kind: str, form: str | None = None) -> np.ndarray:
    """The error of each object's path, if it is on one of this kind, and perhaps of this form."""
    errors = np.full(len(figure.points), np.nan)
    for group in _FINDERS[kind](figure.points):
        if form in (None, group.form):
            errors[group.members] = group.error
    return errors


def error_of_pairs(figure: Figure, kind: str) -> np.ndarray:
    """The error of the path that two objects share."""
    errors = np.full((len(figure.points),) * 2, np.nan)
    for group in _FINDERS[kind](figure.points):
        errors[np.ix_(group.members, group.members)] = group.error
    return errors


def shows(figure: Figure, kind: str) -> bool:
    return bool(np.isfinite(error_of_each(figure, kind)).mean() > _SHOWN[kind])

"""Objects that outline a circle, a triangle or a square, at any tilt.

Outlines may cross and have stray objects about them. The clearest is taken first, then the clearest
among the objects that are left, and at last each object goes to the outline that it fits best.
"""

from typing import NamedTuple

import numpy as np

from rulesight.valuation.groups import evidence
from rulesight.valuation.groups.figure import TINY, Group, remembered
from rulesight.valuation.groups.forms import Circles, Forms, circles_through, polygons_along

_WIDEST_OPENING = 0.26  # of the perimeter; with a wider gap, it is an arc or an angle
_SHORTLIST = 100  # of each form: those whose spacing is looked at
_REACH = 4.0  # how many typical errors a member may be off
_LEAST_ERROR = 0.0007


class _Outline(NamedTuple):
    form: Forms
    members: np.ndarray
    evidence: float


@remembered
def outlines_of(points: np.ndarray) -> list[Group]:
    """The error is the root mean square distance of the members from the form."""
    if len(points) < Circles.fewest:
        return []
    tried: list[Forms] = [circles_through(points), *polygons_along(points)]
    offsets = [forms.offsets(points) for forms in tried]
    found, free = [], np.ones(len(points), bool)
    while free.sum() >= Circles.fewest:
        each = (_clearest(*own, points, free) for own in zip(tried, offsets, strict=True))
        best = max(filter(None, each), key=lambda one: one.evidence, default=None)
        if best is None:
            break
        found.append(_refined(best, points, free))
        free[best.members] = free[found[-1].members] = False
    return _shared_out(found, points) if found else []


def _clearest(
    forms: Forms, offsets: np.ndarray, points: np.ndarray, free: np.ndarray
) -> _Outline | None:
    """Only free objects speak for a form, but any may close its gaps."""
    surroundings = forms.perimeters / (4 * np.pi)
    found, tolerances = evidence.alignment(offsets[:, free], surroundings, forms.fitted)
    kept = np.argsort(-found, kind="stable")[: min(_SHORTLIST, (found > 0).sum())]
    near = offsets[kept] < tolerances[kept, None]
    gaps = _gaps(np.where(near, forms.take(kept).places(points), np.nan))
    own = near & free
    found = found[kept] + evidence.evenness(gaps) * own.sum(1) / near.sum(1)
    found -= evidence.price_of_choosing(forms.fitted, len(points))
    found[(np.fmax.reduce(gaps, 1) > _WIDEST_OPENING) | (near.sum(1) < forms.fewest)] = 0
    found[3 * own.sum(1) < 2 * near.sum(1)] = 0
    if found.max(initial=0) <= 0:
        return None
    best = found.argmax()
    return _Outline(forms.take(kept[[best]]), np.flatnonzero(own[best]), float(found[best]))


def _gaps(places: np.ndarray) -> np.ndarray:
    """Between successive places in each row, all the way round. NaN stands for no place."""
    places = np.sort(places, 1)
    closing = 1 + places[:, :1] - np.fmax.reduce(places, 1, keepdims=True)
    return np.hstack([closing, np.diff(places, axis=1)])


def _refined(outline: _Outline, points: np.ndarray, free: np.ndarray) -> _Outline:
    """A form laid through a few members misses some of the others."""
    form, members = outline.form, outline.members
    for _ in range(3):
        form = form.refitted(points[members])
        offsets = form.offsets(points)[0]
        # The members so far were picked for their nearness, and would understate the error.
        about = free & (offsets <= max(form.perimeters[0] / 100, offsets[members].max()))
        near = np.flatnonzero(free & (offsets < _reach(form, offsets[about])))
        if len(near) < Circles.fewest or np.array_equal(near, members):
            break
        members = near
    return _Outline(form, members, outline.evidence)


def _reach(form: Forms, offsets: np.ndarray) -> float:
    typical = max(1.5 * np.median(offsets), _LEAST_ERROR)
    return float(min(_REACH * typical, form.perimeters[0] / 30))


def _shared_out(outlines: list[_Outline], points: np.ndarray) -> list[Group]:
    """An object on two outlines goes to the one that it is nearer to, and has a place for it."""
    offsets = np.array([one.form.offsets(points)[0] for one in outlines])
    reaches = [_reach(one.form, offsets[i, one.members]) for i, one in enumerate(outlines)]
    misfits = _REACH * offsets / np.array(reaches)[:, None]
    near = misfits < _REACH
    costs = np.where(near, misfits**2, np.inf)
    for cost, outline, sure in zip(costs, outlines, near & (near.sum(0) == 1), strict=True):
        if sure.sum() >= Circles.fewest:
            cost += _out_of_step(outline.form.places(points)[0], sure) ** 2
    owners = np.where(near.any(0), costs.argmin(0), -1)
    groups = []
    for index, outline in enumerate(outlines):
        if len(members := np.flatnonzero(owners == index)):
            error = np.sqrt(np.mean(offsets[index, members] ** 2))
            groups.append(Group(members, outline.form.form, float(error)))
    return groups


def _out_of_step(places: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """How far each place is from a whole number of steps beyond the nearest sure member, in typical
    errors of a step. It is small everywhere if the members are not evenly spaced."""
    gaps = _gaps(places[None, sure])[0]
    step = np.median(gaps) + TINY
    spread = max(1.5 * np.median(abs(gaps / step - 1)), 0.05)
    steps = abs((places[:, None] - places[sure] + 0.5) % 1 - 0.5).min(1) / step
    return np.minimum(abs(steps - np.maximum(steps.round(), 1)) / spread, 2 * _REACH)

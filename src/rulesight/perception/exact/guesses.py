"""Which patches of a blot are which shapes: each one whole, cut in two, or several as one."""

import itertools
from typing import NamedTuple

import numpy as np

from rulesight.perception.exact.fitting import Fit, fits_of, noise_of
from rulesight.perception.exact.patches import WIDEST_EDGE, Patch, joined
from rulesight.perception.pyramid import Pyramid
from rulesight.perception.sifting import under
from rulesight.perception.sighting import box_overlaps
from rulesight.perception.things import CERTAIN, Thing, boxes_of

LARGE = 24
"""The pixels across a patch from which its rim may contradict a sure reading."""

_MOST_PIECES = 5
_MOST_SEEN_IN_TWINS = 3  # Objects. More are a heap, which one cut does not part.
_LOOSE_RIM = 0.15  # The share of a rim that may be on no outline.
_CLOSE = 2  # Pixels from an outline.
_SAME_BOX = 0.8  # IoU.
# Costs, in nats.
_OBJECT, _NO_FIT, _SEEN_SO, _WHOLE_RIM = 1, 8, -2.5, 20


class Guess(NamedTuple):
    """That a patch is one object."""

    patch: Patch
    fits: list[Fit]
    """Best first. None, if no named shape accounts for it."""
    is_crossing: bool = False
    """Whether it is just where two translucent shapes overlap."""

    @property
    def cost(self) -> float:
        return _OBJECT + (self.fits[0].cost if self.fits else _NO_FIT)


def guesses_for(patches: list[Patch], seen: list[Thing], pyramid: Pyramid) -> list[Guess]:
    """``seen`` is what the networks found in and around the patches."""
    guesses = [
        guess
        for paint in dict.fromkeys(patch.paint for patch in patches)
        for guess in _of_one_paint([patch for patch in patches if patch.paint == paint], seen)
    ]
    fitted = [guess for guess in guesses if guess.fits]
    kept = [thing for thing in seen if not any(guess.patch.shows(thing) for guess in fitted)]
    # Each is judged beside its neighbours' best fits, which the first round may change.
    beside = [_beside(guess, fitted, kept, pyramid) for guess in fitted]
    leading = [new if new.fits else old for new, old in zip(beside, fitted, strict=True)]
    guesses = [_beside(guess, leading, kept, pyramid) for guess in guesses]
    failed_cuts = {guess.patch.whole for guess in guesses if guess.patch.whole and not guess.fits}
    whole = [Guess(patch, []) for patch in failed_cuts]
    return whole + [guess for guess in guesses if guess.patch.whole not in failed_cuts]


def _guess(patch: Patch) -> Guess:
    return Guess(patch, fits_of(patch))


def _of_one_paint(patches: list[Patch], seen: list[Thing]) -> list[Guess]:
    """What lies in front of an object may leave several pieces of it."""
    apart = {patch: _whole_or_halves(patch, seen) for patch in patches}
    pieces = [one for one in patches if not any(other.encloses(one) for other in patches)]
    guesses = []
    for count in range(len(pieces), 1, -1) if len(pieces) <= _MOST_PIECES else ():
        for some in itertools.combinations(pieces, count):
            if not all(piece in apart for piece in some) or not _may_be_one(some):
                continue
            whole = _guess(joined(some))
            was_seen = (box_overlaps(whole.patch.box[None], boxes_of(seen)) > _SAME_BOX).any()
            cost_apart = sum(guess.cost for piece in some for guess in apart[piece])
            if whole.fits and whole.cost + _SEEN_SO * was_seen < cost_apart:
                guesses.append(whole)
                apart = {patch: own for patch, own in apart.items() if patch not in some}
    return guesses + [guess for own in apart.values() for guess in own]


def _may_be_one(pieces: tuple[Patch, ...]) -> bool:
    """Whether little but covers lies between the largest and each of the others."""
    centres = [piece.box.reshape(2, 2).mean(axis=0) @ (1, 1j) for piece in pieces]
    paths = np.linspace(centres[0], centres[1:], 24)
    return bool(pieces[0].at(pieces[0].covers, paths).mean(axis=0).min() > 0.7)


def _whole_or_halves(patch: Patch, seen: list[Thing]) -> list[Guess]:
    """An arrow is a triangle and a rectangle too, so only what was seen as shapes is cut."""
    whole = _guess(patch)
    shown = [thing for thing in seen if patch.shows(thing)]
    is_settled = len(shown) > 1 and all(thing.certainty > CERTAIN for thing in shown)
    may_be_twins = len(shown) <= _MOST_SEEN_IN_TWINS and any(thing.named for thing in shown)
    if may_be_twins and patch.side >= LARGE and not (whole.fits or is_settled or patch.is_line):
        for smaller, larger in patch.halves():
            if (first := _guess(smaller)).fits and (second := _guess(larger)).fits:
                return [first, second]
    return [whole]


def _beside(guess: Guess, fitted: list[Guess], kept: list[Thing], pyramid: Pyramid) -> Guess:
    """With the cost of the rim that neither a fit's outline nor another object's runs along."""
    patch, points = guess.patch, guess.patch.rim.points
    places = np.column_stack([points.real, points.imag])
    room = np.minimum(places, (pyramid.width, pyramid.height) - places)
    explained = room.min(axis=1) < _CLOSE
    for thing in kept:
        explained |= under(thing.outline > 0, thing.window, places)
    others = [
        other
        for other in fitted
        if other.patch is not patch and box_overlaps(patch.surroundings, other.patch.surroundings)
    ]
    distances = np.reshape(
        [one.fits[0].pose.distances(points) for one in others], (-1, len(points))
    )
    around = distances[(distances < _CLOSE).all(axis=1)]
    if len(around) > 1 and (around > -_CLOSE).any(axis=0).mean() > 1 - _LOOSE_RIM:
        return Guess(patch, [], is_crossing=True)
    for other, own in zip(others, distances, strict=True):
        is_twin = patch.whole is not None and other.patch.whole is patch.whole
        explained |= (own < WIDEST_EDGE + 1) & (is_twin | (own > -_CLOSE))
    fits = []
    for fit in guess.fits:
        is_own = fit.pose.distances(points)[0] > -0.5 - 2 * noise_of(patch)
        if (loose := 1 - np.mean(explained | is_own)) < _LOOSE_RIM:
            fits.append(fit._replace(cost=fit.cost + _WHOLE_RIM * loose))
    return Guess(patch, sorted(fits, key=lambda fit: fit.cost))

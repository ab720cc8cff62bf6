"""Beam search over patterns, from general to specific, for the tests that best fill a slot."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rulesight.search import tuning
from rulesight.search.columns import Pattern
from rulesight.search.expansion import Candidates, Expander
from rulesight.search.hypotheses import Test
from rulesight.search.scoring import Slot


class Offer(NamedTuple):
    """``hope`` is the score that the test might reach once its cutoffs are tuned."""

    score: float
    hope: float
    test: Test


class _Level:
    """The refinements of several patterns that could matter to a slot, side by side."""

    def __init__(
        self, parents: list[Candidates], seen: list[tuple[np.ndarray, np.ndarray]]
    ) -> None:
        self.parents = parents
        self.parent = np.repeat(np.arange(len(parents)), [len(indexes) for indexes, _ in seen])
        self.index, self.outcomes = (np.concatenate(part) for part in zip(*seen, strict=True))
        self.costs, self.burdens, self.graded = (
            np.concatenate(
                [getattr(one, key).take(own) for one, (own, _) in zip(parents, seen, strict=True)]
            )
            for key in ("costs", "burdens", "graded")
        )

    def family(self, i: int) -> tuple[int, int]:
        return self.parent.item(i), self.parents[self.parent.item(i)].families.item(
            self.index.item(i)
        )

    def pattern(self, i: int) -> Pattern:
        return self.parents[self.parent.item(i)].build(self.index.item(i))


class Beam:
    """Offers tests that score under ``bound``. With ``rooted``, they extend their start as it is
    written, and are never negated."""

    def __init__(
        self,
        expander: Expander,
        slot: Slot,
        effort: tuning.Effort,
        bound: float,
        rooted: bool = False,
        most: int = tuning.OFFERS,
    ) -> None:
        self.expander, self.slot, self.effort, self.rooted = expander, slot, effort, rooted
        self.most = most
        self.bound, self.price = bound, np.float32(slot.scorer.price)
        self.signs = (False, True) if expander.lexicon.limits.negation and not rooted else (False,)
        self._offers: dict[Test, Offer] = {}
        self._seen = WeakKeyDictionary[Candidates, tuple[np.ndarray, np.ndarray]]()

    def offers(self) -> list[Offer]:
        """The best as they stand, and then the best of the others by hope."""
        offers = sorted(self._offers.values(), key=lambda offer: offer.score)
        sure = [one for one in offers[: self.most] if one.score < self.bound + tuning.NEAR]
        hopeful = [
            one for one in offers if one.hope < min(self.bound, one.score) and one not in sure
        ]
        return sure + sorted(hopeful, key=lambda one: one.hope + one.score / 10)[: tuning.OFFERS]

    def search(self, starts: Sequence[Pattern], absent: bool, steps: int) -> None:
        """Adds up to ``steps`` literals, guided by what the pattern's presence or absence tells."""
        expander, seen = self.expander, set[Hashable]()
        starts = [one for one in starts if expander.identity(one) is not None]
        frontier = [expander.refinements(one, self.effort, exactly=True) for one in starts]
        self._descend(frontier, absent, steps, seen)
        if Pattern(0) in starts:
            # Patterns of many objects have many bindings, and would lose every comparison.
            for pattern in self._telling_wide_patterns(absent):
                self.search([pattern], absent, steps - 1)

    def _telling_wide_patterns(self, absent: bool) -> list[Pattern]:
        wide = self.expander.of_wide_literals()
        level = _Level([wide], [self._look_at(wide)])
        self._note_offers(level, absent)
        rankings, best = self._rankings(level, absent, by_burden=False)
        if best < 0:
            return []
        return [*{level.family(i): level.pattern(i) for i in [*rankings[1]][::-1]}.values()]

    def _descend(
        self, frontier: list[Candidates], absent: bool, steps: int, seen: set[Hashable]
    ) -> None:
        expander = self.expander
        best, stalled = -np.inf, 0
        for step in range(steps):
            level = _Level(frontier, [*map(self._look_at, frontier)]) if frontier else None
            if level is None or not len(level.index):
                return
            expander.budget.spend(40 * len(level.index) + 100 * tuning.CALL_CELLS)
            for sign in self.signs:
                self._note_offers(level, sign)
            rankings, evidence = self._rankings(level, absent, by_burden=not step)
            stalled = 0 if evidence > best + 1 else stalled + 1
            best = max(best, evidence)
            if step + 1 == steps or stalled > tuning.PATIENCE + (evidence > 0):
                return
            frontier = self._next(level, rankings, seen)

    def _look_at(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        """The indexes and outcomes of those that are short enough, and clear their hurdle."""
        if candidates not in self._seen:
            outcomes = self.slot.outcomes(candidates.covers)
            able = candidates.costs < (self.bound + tuning.NEAR) / self.price - self.slot.cost
            able &= abs(self.slot.gains.take(outcomes)) >= candidates.hurdles * min(self.price, 1)
            indexes = able.nonzero()[0]
            self.expander.budget.spend(candidates.covers.size + 10 * tuning.CALL_CELLS)
            self._seen[candidates] = indexes, outcomes.take(indexes)
        return self._seen[candidates]

    def _note_offers(self, level: _Level, absent: bool) -> None:
        slot = self.slot
        outcomes = slot.bits.size - 1 - level.outcomes if absent else level.outcomes
        price = self.price * (level.costs + np.float32(tuning.NEGATION * absent))
        scores = slot.bits.take(outcomes) + price
        hopes = np.where(level.graded, slot.hopes.take(outcomes) + price, scores)
        for keys, limit in ((scores, self.bound + tuning.NEAR), (hopes + scores / 10, np.inf)):
            among = (
                np.minimum(hopes, scores) < limit if keys is scores else hopes < self.bound
            ).nonzero()[0]
            families: set[Hashable] = set()
            for i in ranked(keys, among, 8 * self.most):
                if len(families) < self.most and level.family(i) not in families:
                    test = Test(level.pattern(i), absent)
                    if self.expander.lexicon.allows(test.pattern):
                        families.add(level.family(i))
                        self._offers[test] = Offer(scores.item(i), hopes.item(i), test)
                        if self.most == tuning.OFFERS:  # rivals need not beat each other
                            self.bound = min(self.bound, scores.item(i))

    def _rankings(
        self, level: _Level, absent: bool, by_burden: bool
    ) -> tuple[list[Iterator[int]], float]:
        """Orders in which to refine the patterns, and the best evidence among them."""
        slot, width = self.slot, self.effort.width
        p, n = np.divmod(level.outcomes, slot.negatives + 1)
        # A refinement covers no more, so at best it sheds just what it should not cover.
        wanted, unwanted = (n, p) if absent else (p, n)
        ideal = slot.bits[-1, ::-1] if absent else slot.bits[:, 0]
        shortest = level.costs + np.float32(tuning.KEY + 2 + tuning.NEGATION * absent)
        able = (
            (ideal.take(wanted) + self.price * shortest < self.bound)
            & (wanted > 0)
            & (unwanted > 0)
        )
        alive = (able & np.isfinite(level.burdens)).nonzero()[0]
        if not len(alive):
            return [], -np.inf
        gains = slot.gains.take(level.outcomes) * (-1 if absent else 1)
        potential = (-slot.gains[0] if absent else slot.gains[:, 0]).take(wanted)
        # One order follows the evidence. The next keeps what is wanted, for when the evidence only
        # shows once most of a rule is in place.
        keys = [level.burdens - gains, level.burdens - gains - 0.2 * potential]
        rankings = [ranked(one, alive, 16 * width) for one in keys]
        if by_burden:
            rankings += [ranked(level.burdens, alive, 16 * width)] * (5 if self.effort.depth else 2)
        return rankings, float(-keys[0].take(alive).min())

    def _next(
        self, level: _Level, rankings: list[Iterator[int]], seen: set[Hashable]
    ) -> list[Candidates]:
        frontier, siblings = list[Candidates](), Counter[int]()
        most = max(2, self.effort.width // 3) if len(level.parents) > 2 else np.inf
        for ranking in rankings:
            wanted, families = len(frontier) + self.effort.width // 2, set[Hashable]()
            for i in ranking:
                if len(frontier) == wanted or self.expander.budget.exhausted:
                    break
                if (family := level.family(i)) in families or siblings[family[0]] >= most:
                    continue
                families.add(family)
                pattern = level.pattern(i).unified()
                if (
                    identity := self.expander.identity(pattern)
                ) is not None and identity not in seen:
                    seen.add(identity)
                    siblings[family[0]] += 1
                    frontier.append(self.expander.refinements(pattern, self.effort, self.rooted))
        return frontier


def ranked(keys: np.ndarray, among: np.ndarray, most: int) -> Iterator[int]:
    """The indexes with the lowest keys first; equal keys keep their order."""
    keys = keys.take(among)
    if len(among) > most:
        kept = (keys <= np.partition(keys, most)[most]).nonzero()[0]
        among, keys = among.take(kept), keys.take(kept)
    return iter(among.take(np.argsort(keys, kind="stable")[:most]).tolist())

"""Finds figures on which some rules hold and others fail.

Random figures come first, since they are unbiased and cheap. Where too few meet the demand, figures
are edited step by step, and the rules' truths on a blurred copy tell good edits from bad.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from rulesight.kandinsky.layouts import Layouts
from rulesight.reasoning.reasoner import Reasoner

DOUBT, SHAKES = 0.1, 2  # a clear truth is this near 0 or 1, also after so many shakes of the boxes
FIRST_DRAW, RAREST = 512, 0.003  # where fewer random figures meet a demand, editing takes over
BLUR, BLURRED_SLOPE, TEMPERATURE = 0.08, 1.5, 0.2
CHAINS, ROUNDS, CHECK_EVERY = 128, 160, 8
PAIRS_AT_ONCE = 2**19


@dataclass(frozen=True)
class Demand:
    """The rules that must hold on a figure, and those that must fail."""

    holds: tuple[Reasoner, ...] = ()
    fails: tuple[Reasoner, ...] = ()


class FigureFinder:
    """``palette`` limits an attribute to some of its values."""

    def __init__(
        self, reasoner: Reasoner, palette: Mapping[str, Sequence[str]], rng: np.random.Generator
    ) -> None:
        self.grounding, self.schema, self.rng = reasoner.grounding, reasoner.grounding.schema, rng
        self.choices = [
            np.array([*map(one.values.index, palette.get(one.name, one.values))])
            for one in self.schema.attributes
        ]
        self.blurred = copy.deepcopy(self.grounding)
        for function in self.blurred.logistics.values():
            function.set_threshold(function.threshold, slope=BLURRED_SLOPE)
        needed = reasoner.program.needs(reasoner.targets)
        self.lines = [
            self.grounding.language.signatures[name].objects
            for name, description in sorted(self.grounding.descriptions.items())
            if name in needed and description.collinear
        ]

    @torch.no_grad()
    def find(self, demand: Demand, counts: np.ndarray, most: int) -> np.ndarray:
        """(figures, most, width) vectors: a figure for each object count, if one is found."""
        at_once, wanted = max(PAIRS_AT_ONCE // most**2, 1), np.bincount(counts)
        found, tried, met = [np.zeros((0, most, self.schema.width), np.float32)], 0, 0
        while wanted.any() and (tried < 4 * min(FIRST_DRAW, at_once) or met > RAREST * tried):
            size = max(FIRST_DRAW, 1.3 * wanted.sum() * (tried + 1) / (met + 1))
            size = int(min(size, at_once, 8 * tried + FIRST_DRAW))
            drawn_counts = self.rng.choice(len(wanted), size, p=wanted / wanted.sum())
            layouts = self._random(drawn_counts, most)
            layouts = layouts[self._meeting(demand, layouts)]
            before = wanted.sum()
            for count in np.flatnonzero(wanted):
                taken = np.flatnonzero(layouts.counts == count)[: wanted[count]]
                found.append(layouts[taken].vectors(self.schema))
                wanted[count] -= len(taken)
            tried, met = tried + size, met + before - wanted.sum()
        left = self.rng.permutation(np.repeat(np.arange(len(wanted)), wanted))
        # A small first batch finds out cheaply that a demand cannot be met.
        for part in np.split(left, np.arange(min(CHAINS, at_once), len(left), at_once)):
            if len(part):
                found.append(self._climb(demand, part, most, at_once).vectors(self.schema))
                if not len(found[-1]):
                    break
        return np.concatenate(found)

    def _random(self, counts: np.ndarray, most: int) -> Layouts:
        layouts = Layouts.random(counts, most, self.choices, self.rng)
        return layouts.edited(self.rng, self.lines, line_rate=0.8) if self.lines else layouts

    def _meeting(self, demand: Demand, layouts: Layouts) -> np.ndarray:
        """The figures that clearly meet the demand, and still do with their boxes a little off."""
        met = np.arange(len(layouts))
        for shake in range(SHAKES + 1):
            seen = layouts.shaken(self.rng) if shake else layouts
            for rule in (*demand.holds, *demand.fails):
                if len(met):
                    truths = rule(self.grounding(seen[met].batch(self.schema))).numpy()
                    met = met[truths > 1 - DOUBT if rule in demand.holds else truths < DOUBT]
        return met

    def _climb(self, demand: Demand, counts: np.ndarray, most: int, at_once: int) -> Layouts:
        """Several chains of edits race to make each figure."""
        chains = max(1, min(CHAINS, at_once) // len(counts))
        owner = np.repeat(np.arange(len(counts)), chains)
        current = self._random(counts[owner], most)
        result, done = current[np.arange(len(counts)) * chains], np.zeros(len(counts), dtype=bool)
        height = self._height(demand, current)
        for step in range(1, ROUNDS + 1):
            edited = current.edited(self.rng, self.lines)
            new = self._height(demand, edited)
            better = new - height >= TEMPERATURE * np.log(self.rng.random(len(new)))
            current.objects[better], height[better] = edited.objects[better], new[better]
            if step % CHECK_EVERY == 0:
                met = self._meeting(demand, current)
                result.objects[owner[met]], done[owner[met]] = current.objects[met], True
                going = ~done[owner]
                current, height, owner = current[going], height[going], owner[going]
                if done.all():
                    break
        return result[done]

    def _height(self, demand: Demand, layouts: Layouts) -> np.ndarray:
        valuation = self.blurred(layouts.batch(self.schema, BLUR))
        pull = 0.5 / max(1, len(demand.fails)) if demand.holds else 1
        height = np.zeros(len(layouts))
        for rule in demand.holds:
            height += np.log(rule(valuation).numpy() + 1e-12)
        for rule in demand.fails:
            height -= pull * np.log(rule(valuation).numpy() + 1e-6)
        return height

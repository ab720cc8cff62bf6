"""Trains the predicates that look at pixels, through given rules and axioms.

The rate stays high while labels that are held out gain from it. Training then goes back to its
best state, and cools down from there.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from rulesight.fuzzy.descent import descend
from rulesight.learning.examples import Examples
from rulesight.learning.objectives import LABEL_DOUBT, cross_entropy
from rulesight.learning.training import (
    STEEP_SLOPE,
    Trainer,
    parameters_of,
    set_slopes,
)
from rulesight.progress import progress
from rulesight.reasoning.chaining import Chaining
from rulesight.reasoning.conjunctions import POOLED
from rulesight.reasoning.reasoner import Reasoner
from rulesight.scenes.scenes import Scenes
from rulesight.search.budget import INTERRUPTED
from rulesight.valuation.batch import Batch
from rulesight.valuation.crops import jitter
from rulesight.valuation.grounding import Grounding

if TYPE_CHECKING:
    from rulesight.learning.induction import Induction

CROPS_PER_STEP, PIXELS_PER_STEP, FEWEST_SCENES_PER_STEP = 128, 2**20, 4
MOST_STEPS, WARM_UP, CHECK_EVERY, PATIENCE = 1500, 20, 50, 300
SLOWEST_START = 600  # steps that it may take before a network gets any hold on the labels
COOLING = 0.5  # as a share of the steps before it
AXIOMS_AFTER = 200  # steps until axioms have their full weight; a constant often satisfies them
HELD_OUT_SHARE, FEWEST_HELD_OUT, MOST_HELD_OUT = 0.2, 20, 200
NEARLY_PERFECT, NOTICEABLE = 0.001, 0.002  # squared errors
OVERFITTING_GAP = 0.1  # between the accuracies on trained and on held-out labels
SOFT_SLOPE, OTHER_RATE, STATISTICS_RATE = 15.0, 0.02, 0.1


def networks_of(trainer: Trainer, reasoner: Reasoner) -> dict[str, nn.Module]:
    """The pixel predicates that training this reasoner would change."""
    seeing = reasoner.grounding.crop_sides
    return {name: one for name, one in trainer.changing(reasoner).items() if name in seeing}


def train_networks(
    induction: Induction,
    reasoner: Reasoner,
    steps: int | None = None,
    split: tuple[Examples, Examples] | None = None,
) -> None:
    """Trains all that the rules and axioms can change, and notes how well that generalises.

    Where a target has no clause yet, the axioms read its labels. ``split`` is from ``hold_out``.
    """
    train, held_out = split or hold_out(induction)
    lessons = _Lessons(induction, reasoner, train)
    descent = _Descent(induction, lessons, held_out)
    try:
        descent.run(induction.settings.steps or steps)
    except KeyboardInterrupt:
        induction.clock.stopped = INTERRUPTED
    set_slopes(descent.logistics, STEEP_SLOPE)
    if not lessons.unruled:
        judge_held_out(induction, reasoner, train, held_out)


def judge_held_out(
    induction: Induction, reasoner: Reasoner, train: Examples, held_out: Examples
) -> None:
    """Notes the accuracy on labels that no network trained on, and whether it is far lower."""
    trained = train[np.sort(induction.rng.permutation(len(train))[:MOST_HELD_OUT])]
    own, other = (_are_right(reasoner, one) for one in (trained, held_out))
    if len(own) and len(other):
        gap, chance = own.mean() - other.mean(), 2 * other.std() / math.sqrt(len(other))
        induction.summary.held_out = round(float(other.mean()), 4)
        induction.summary.overfitted = bool(gap > max(OVERFITTING_GAP, chance))


def hold_out(induction: Induction) -> tuple[Examples, Examples]:
    """The examples to train on, and those to judge by: ``val``, or else some training examples."""
    train, val, rng = induction.task.train, induction.task.val, induction.rng
    if len(val) >= FEWEST_HELD_OUT or len(train) < 5 * FEWEST_HELD_OUT:
        return train, val[np.sort(rng.permutation(len(val))[:MOST_HELD_OUT])]
    held = induction.is_held_out
    if not held.any():  # once chosen, they stay held out from every network
        count = int(np.clip(HELD_OUT_SHARE * len(train), FEWEST_HELD_OUT, MOST_HELD_OUT))
        # Every so many of each label, so that a rare one is not held out entirely.
        order = rng.permutation(len(train))
        order = order[np.argsort(_label_numbers(train)[order], kind="stable")]
        held[order[((np.arange(count) + 0.5) * len(train) / count).astype(int)]] = True
    return train[np.flatnonzero(~held)], Examples.join(train[np.flatnonzero(held)], val)


def _label_numbers(examples: Examples) -> np.ndarray:
    """One for each scene. Where the labels are about objects, scenes have none of their own."""
    if examples.arity:
        return np.zeros(len(examples), dtype=int)
    return np.unique(np.nan_to_num(examples.truths, nan=-1), axis=0, return_inverse=True)[1].ravel()


def _are_right(reasoner: Reasoner, examples: Examples) -> np.ndarray:
    """For each example that has a label."""
    truths, labelled = reasoner.truths(examples.scenes), ~np.isnan(examples.truths).all(1)
    wrong = examples.wrong(truths)
    if truths.shape[1] > 1 and examples.exclusive:
        wrong = truths.argmax(1) != examples.truths.argmax(1)
    return ~wrong[labelled]


def scenes_per_step(grounding: Grounding, networks: Iterable[str], scenes: Scenes) -> int:
    """Fewer where the crops are large, or where a network must see both crops of every pair."""
    counts = scenes.counts.astype(float)
    pixels = 0.0
    for name in networks:
        arity = 1 if name in grounding.concepts else grounding.language.signatures[name].objects
        pixels += arity * np.mean(counts**arity) * grounding.crop_sides[name] ** 2
    size = min(CROPS_PER_STEP / max(counts.mean(), 1), PIXELS_PER_STEP / max(pixels, 1))
    return max(round(size), FEWEST_SCENES_PER_STEP)


class _Lessons:
    """Draws mini-batches, and says how far the rules and axioms are from holding on them."""

    def __init__(self, induction: Induction, reasoner: Reasoner, train: Examples) -> None:
        self.reasoner, self.axioms, self.rng = reasoner, induction.axioms, induction.rng
        self.train, self.unlabelled = train, induction.task.unlabelled
        self.unruled = [one for one in reasoner.targets if one not in reasoner.program.rules]
        networks = networks_of(induction.trainer, reasoner)
        size = scenes_per_step(reasoner.grounding, networks, train.scenes)
        self.size = min(size, induction.settings.batch_size)
        labels = _label_numbers(train)
        self._cumulative = np.cumsum(np.bincount(labels)[labels] ** -0.5)

    def loss(self, step: int) -> Tensor:
        """Rare labels are drawn more often than their share."""
        draws = self.rng.random(self.size) * self._cumulative[-1]
        examples = self.train[np.unique(self._cumulative.searchsorted(draws))]
        if self.axioms and len(self.unlabelled):
            draws = self.rng.integers(len(self.unlabelled), size=self.size)
            examples = Examples.join(examples, self.unlabelled[np.unique(draws)])
        chaining, labels = self._chain(examples, training=True)
        loss = cross_entropy(self.reasoner.read(chaining), labels)
        if self.axioms:
            weight = 1 if self.unruled else min(step / AXIOMS_AFTER, 1)
            loss = loss + weight * self._violations(chaining, labels, _surprise).mean()
        return loss

    @torch.no_grad()
    def error(self, examples: Examples) -> float:
        """A squared error, which a few confident mistakes cannot swamp as they do the loss."""
        total = 0.0
        for part in self.reasoner.batches(examples.scenes):
            chaining, labels = self._chain(examples[part], training=False)
            squares = (self.reasoner.read(chaining) - labels).square().nansum(1)
            if self.unruled:
                squares = self._violations(chaining, labels, lambda own: (1 - own).square()).sum()
            total += float(squares.mean().nan_to_num()) * len(part)
        return total / len(examples)

    def _chain(self, examples: Examples, training: bool) -> tuple[Chaining, Tensor]:
        reasoner, grounding = self.reasoner, self.reasoner.grounding
        batch = Batch.of(examples.scenes, grounding.device, jitter if training else None)
        chaining = Chaining(
            reasoner.program, grounding(batch), reasoner.weights, conjunction=POOLED
        )
        labels = batch.vectors.new_tensor(examples.truths)
        for target, column in zip(reasoner.targets, labels.T, strict=True):
            if target in self.unruled and not examples.arity:
                chaining.assume(target, column.nan_to_num())
        return chaining, labels

    def _violations(
        self, chaining: Chaining, labels: Tensor, cost: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """For each axiom. One that reads a label says nothing where there is none."""
        assert self.axioms is not None
        axioms, mask, needs = self.axioms, chaining.batch.mask, self.reasoner.program.needs
        truths = axioms.scene_truths(chaining.block, mask, pooled=True)
        costs = []
        for own, universal, mentions in zip(truths, axioms.universal, axioms.mentions, strict=True):
            if needs(mentions) & {*self.unruled}:
                own = own[:0] if self.reasoner.arity else own[~labels[:, 0].isnan()]
            costs.append(cost(own if universal else own.max()).mean() if len(own) else own.sum())
        return torch.stack(costs) * truths.new_tensor(axioms.weights)


def _surprise(truths: Tensor) -> Tensor:
    return -(LABEL_DOUBT + (1 - LABEL_DOUBT) * truths).log()


class _Descent:
    def __init__(self, induction: Induction, lessons: _Lessons, held_out: Examples) -> None:
        self.lessons, self.held_out, self.clock = lessons, held_out, induction.clock
        self.reasoner, self.trainer = lessons.reasoner, induction.trainer
        networks = networks_of(self.trainer, self.reasoner)
        changing = self.trainer.changing(self.reasoner)
        others = [one for name, one in changing.items() if name not in networks]
        self.networks = [*networks.values()]
        self.logistics = [
            one for one in self.reasoner.grounding.logistics.values() if one in others
        ]
        rates = dict.fromkeys([self.reasoner.logits, *parameters_of(others)], OTHER_RATE)
        for network in self.networks:
            rates |= dict.fromkeys(parameters_of([network]), rate_for(network))
        self.groups = [
            ([one for one in rates if rates[one] == rate], rate) for rate in {*rates.values()}
        ]
        self.steps = 0

    def run(self, steps: int | None) -> None:
        """A number of ``steps`` that the user gave is taken in full."""
        set_slopes(self.logistics, SOFT_SLOPE)
        if steps or len(self.held_out) < FEWEST_HELD_OUT:
            self._descend(steps or MOST_STEPS // 2, cooling=True)
            return
        least, improved_at = self.lessons.error(self.held_out), 0
        best, best_at = copy.deepcopy(self.reasoner.state_dict()), 0

        def has_levelled_off() -> bool:
            nonlocal least, improved_at, best, best_at
            error = self.lessons.error(self.held_out)
            if error <= least + 1 / len(self.held_out):  # within one example, later is better
                best, best_at = copy.deepcopy(self.reasoner.state_dict()), self.steps
            if error < least - NOTICEABLE:
                least, improved_at = error, self.steps
            stalled = self.steps >= max(improved_at + PATIENCE, SLOWEST_START)
            return error < NEARLY_PERFECT or stalled

        if least >= NEARLY_PERFECT:
            self._descend(MOST_STEPS, cooling=False, should_stop=has_levelled_off)
        if not self.clock.over:
            self.reasoner.load_state_dict(best)
            self._descend(round(COOLING * best_at), cooling=True)

    def _descend(
        self, steps: int, cooling: bool, should_stop: Callable[[], bool] = lambda: False
    ) -> None:
        def loss(_: int) -> Tensor:
            with in_training(self.networks):
                return self.lessons.loss(self.steps)

        with progress("Training networks", steps) as advance:

            def after_step(_: int, value: float) -> bool:
                advance(1)
                self.steps += 1
                self.trainer.record(self.reasoner, value)
                return self.clock.over or (self.steps % CHECK_EVERY == 0 and should_stop())

            warm_up = min(WARM_UP, steps // 10)
            descend(loss, self.groups, steps, decay=cooling, warm_up=warm_up, after_step=after_step)


@contextmanager
def in_training(networks: Sequence[nn.Module]) -> Iterator[None]:
    """Dropout and batch statistics act only here. A frozen part keeps its statistics."""
    for module in (one for network in networks for one in network.modules()):
        own = [*module.parameters()]
        module.training = not own or any(one.requires_grad for one in own)
        if (seen := getattr(module, "num_batches_tracked", None)) is not None:
            # Statistics that are set to adapt over long trainings would still be the first ones.
            module.momentum = max(STATISTICS_RATE, 1 / (int(seen) + 1))  # type: ignore[assignment]
    try:
        yield
    finally:
        for network in networks:
            network.eval()


def rate_for(network: nn.Module) -> float:
    """A large network, which is usually pretrained, takes smaller steps."""
    size = sum(one.numel() for one in parameters_of([network]))
    return float(np.clip(0.7 / math.sqrt(size), 1e-4, OTHER_RATE))

"""Maximising satisfaction, from several starts."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from rulesight.errors import RulesightError
from rulesight.fuzzy.descent import descend
from rulesight.ltn.reach import State, needs_real_tensors
from rulesight.ltn.side_by_side import Trial, side_by_side
from rulesight.progress import progress

Learner = nn.Module | Tensor


@dataclass(frozen=True)
class Fit:
    """``restarts`` has each start's final satisfaction; ``history``, the best one's by step."""

    satisfaction: float
    restarts: tuple[float, ...]
    history: tuple[float, ...]

    def __repr__(self) -> str:
        spread = f"{len(self.restarts)} start(s), the worst {min(self.restarts):.4f}"
        return f"Fit(satisfaction={self.satisfaction:.4f}, {spread})"


def fit(
    satisfaction: Callable[[], Tensor],
    learners: Iterable[Learner],
    steps: int,
    *,
    rate: float = 0.001,
    restarts: int = 1,
    decay: bool = False,
    score: Callable[[], Tensor] | None = None,
) -> Fit:
    """Trains modules and tensors to raise ``satisfaction()``, and keeps the best of the starts.

    The first start is from the weights as they are. The others call ``reset_parameters`` on each
    layer that has it and is not frozen. ``score``, if given, judges the starts in place of
    ``satisfaction``, which may see only a batch.
    """
    if steps < 1 or restarts < 1:
        raise RulesightError(f"steps and restarts must be at least 1, not {steps} and {restarts}.")
    learners = list(learners)
    modules = nn.ModuleList(learner for learner in learners if isinstance(learner, nn.Module))
    parameters = trainable(learners)
    if not parameters:
        raise RulesightError("There is nothing to learn: no predicate or tensor has a gradient.")
    state = [*parameters, *modules.buffers()]
    scores: list[float] = []
    with progress("Satisfying", steps * restarts) as advance:
        training = _Training(satisfaction, learners, parameters, state, steps, rate, decay, advance)
        for history in training.each(_starts(state, modules, restarts), restarts):
            with torch.no_grad():
                scores.append((score or satisfaction)().item())
            if len(scores) == 1 or scores[-1] > max(scores[:-1]):
                best, best_history = _copies(state), history
    _restore(state, best)
    return Fit(max(scores), tuple(scores), tuple(best_history))


@dataclass(frozen=True)
class _Training:
    """``state`` is the parameters, and then the buffers."""

    satisfaction: Callable[[], Tensor]
    learners: list[Learner]
    parameters: list[Tensor]
    state: list[Tensor]
    steps: int
    rate: float
    decay: bool
    advance: Callable[[int], None]

    def each(self, starts: Iterable[list[Tensor]], count: int) -> Iterator[list[float]]:
        """Leaves the state as each start ends, and gives its satisfaction at each step."""
        code = [self.satisfaction, self.learners]
        if count == 1 or needs_real_tensors(code):
            return self._in_turn(starts)
        before = State(code)
        with torch.enable_grad(), Trial(self.state, count) as trial:
            first = self.satisfaction()
        if not trial.passed or before.has_changed():
            return self._in_turn(starts, first)
        starts = list(starts)
        # vmap cannot run all code. A real error comes again when the starts take turns.
        with suppress(Exception):
            return self._all_at_once(starts)
        return self._in_turn(starts)

    def _in_turn(self, starts: Iterable[list[Tensor]], *computed: Tensor) -> Iterator[list[float]]:
        """``computed`` serves the first step, so that code with a state runs no extra time."""
        waiting = list(computed)

        def loss() -> Tensor:
            return 1 - (waiting.pop() if waiting else self.satisfaction())

        for start in starts:
            if not waiting:
                _restore(self.state, start)
            yield [1 - value for value in self._descend(loss, self.parameters, 1)]

    def _all_at_once(self, starts: list[list[Tensor]]) -> Iterator[list[float]]:
        stacks = [torch.stack(tensors) for tensors in zip(*starts, strict=True)]
        learned = [stack.requires_grad_() for stack in stacks[: len(self.parameters)]]
        by_step = []

        def loss() -> Tensor:
            values = side_by_side(self.satisfaction, self.state, stacks)
            by_step.append(values.tolist())
            return -values.sum()

        def take_up(number: int) -> list[float]:
            _restore(self.state, [stack[number] for stack in stacks])
            return [values[number] for values in by_step]

        @torch.no_grad()
        def check_against_turns() -> None:
            """They differ where the code reads a weight by another name, such as a view of it."""
            for number, value in enumerate(side_by_side(self.satisfaction, self.state, stacks)):
                take_up(number)
                if not abs(self.satisfaction() - value) < 1e-5:
                    raise RuntimeError("A start has another satisfaction when it is alone.")

        check_against_turns()
        self._descend(loss, learned, len(starts))
        check_against_turns()
        return map(take_up, range(len(starts)))

    def _descend(
        self, loss: Callable[[], Tensor], learned: list[Tensor], width: int
    ) -> list[float]:
        return descend(
            lambda _: loss(),
            [(learned, self.rate)],
            self.steps,
            decay=self.decay,
            after_step=lambda *_: self.advance(width),
        )


def _starts(state: list[Tensor], modules: nn.Module, count: int) -> Iterator[list[Tensor]]:
    initial = _copies(state)

    def redrawn() -> list[Tensor]:
        _restore(state, initial)
        _redraw(modules)
        return _copies(state)

    return itertools.chain([initial], (redrawn() for _ in range(count - 1)))


def _copies(state: list[Tensor]) -> list[Tensor]:
    return [tensor.detach().clone() for tensor in state]


def trainable(learners: Iterable[Learner]) -> list[Tensor]:
    """The parameters that are not frozen, each once."""
    found: list[Tensor] = []
    for learner in learners:
        found += learner.parameters() if isinstance(learner, nn.Module) else [learner]
    return list(dict.fromkeys(t for t in found if t.requires_grad and t.is_leaf))


def minibatches(size: int, /, **domains: Tensor) -> Iterator[dict[str, Tensor]]:
    """Endless batches of the same rows of each tensor, shuffled anew in every epoch."""
    lengths = {len(tensor) for tensor in domains.values()}
    if size < 1 or len(lengths) != 1 or 0 in lengths:
        raise RulesightError("minibatches needs a positive size and tensors of one length, not 0.")

    def batches(length: int) -> Iterator[dict[str, Tensor]]:
        while True:
            for rows in torch.randperm(length).split(size):
                yield {name: tensor[rows] for name, tensor in domains.items()}

    return batches(lengths.pop())


@torch.no_grad()
def _restore(state: list[Tensor], saved: list[Tensor]) -> None:
    for tensor, value in zip(state, saved, strict=True):
        tensor.copy_(value)


def _redraw(modules: nn.Module) -> None:
    for layer in modules.modules():
        reset = getattr(layer, "reset_parameters", None)
        learning = [parameter.requires_grad for parameter in layer.parameters()]
        if reset and learning and all(learning):
            reset()

"""Maximising satisfaction, from several starts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from rulesight.errors import RulesightError
from rulesight.fuzzy.descent import descend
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
    initial = best = [tensor.detach().clone() for tensor in state]
    scores: list[float] = []
    history: list[float] = []
    with progress("Satisfying", steps * restarts) as advance:
        for start in range(restarts):
            if start:
                _restore(state, initial)
                _redraw(modules)
            losses = descend(
                lambda _: 1 - satisfaction(),
                [(parameters, rate)],
                steps,
                decay=decay,
                after_step=lambda *_: advance(1),
            )
            with torch.no_grad():
                scores.append((score or satisfaction)().item())
            if not start or scores[-1] > max(scores[:-1]):
                best = [tensor.detach().clone() for tensor in state]
                history = [1 - loss for loss in losses]
    _restore(state, best)
    return Fit(max(scores), tuple(scores), tuple(history))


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

"""The training loop of both the rule learner and the knowledge bases."""

import math
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


class _AdamGroup:
    """Parameters that share a learning rate, with Adam's state for each.

    Constructing a ``torch.optim.Optimizer`` imports torch's compiler, which takes longer than
    learning most rules; the functional form does not.
    """

    def __init__(self, parameters: Iterable[Tensor], rate: float) -> None:
        self.rate = rate
        self.states = {
            parameter: (torch.zeros_like(parameter), torch.zeros_like(parameter), torch.zeros(()))
            for parameter in parameters
        }
        # The fused step takes a third of the time, but reads memory as one block of real numbers.
        self.fused = all(p.is_cpu and p.is_contiguous() and not p.is_complex() for p in self.states)

    def clear_gradients(self) -> None:
        for parameter in self.states:
            parameter.grad = None

    @torch.no_grad()
    def step(self, rate_factor: float) -> None:
        rows = [(p, p.grad, *state) for p, state in self.states.items() if p.grad is not None]
        if not rows:
            return
        parameters, gradients, means, squares, counts = map(list, zip(*rows, strict=True))
        adam(
            parameters,
            gradients,
            means,
            squares,
            [],
            counts,
            foreach=not self.fused,
            fused=self.fused,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.rate * rate_factor,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )


def descend(
    loss: Callable[[int], Tensor],
    groups: Sequence[tuple[Iterable[Tensor], float]],
    steps: int,
    *,
    decay: bool = False,
    warm_up: int = 0,
    after_step: Callable[[int, float], bool | None] | None = None,
) -> list[float]:
    """Minimises ``loss(step)`` with Adam, and returns each step's loss.

    Each group is some parameters and their learning rate; those that a step's loss does not
    reach stay as they are. ``decay`` lowers the rates towards 0 along a cosine, and over
    the first ``warm_up`` steps they rise from 0.
    ``after_step(step, loss)`` ends the descent by returning True.
    """
    optimisers = [_AdamGroup(parameters, rate) for parameters, rate in groups]
    losses: list[float] = []
    for step in range(steps):
        for optimiser in optimisers:
            optimiser.clear_gradients()
        with torch.enable_grad():
            value = loss(step)
        if value.requires_grad:
            value.backward()
        rate_factor = (1 + math.cos(math.pi * step / steps)) / 2 if decay else 1.0
        rate_factor *= min((step + 1) / (warm_up + 1), 1)
        for optimiser in optimisers:
            optimiser.step(rate_factor)
        losses.append(value.item())
        if after_step and after_step(step, losses[-1]):
            break
    return losses

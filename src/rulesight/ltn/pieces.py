"""A large sum and its gradient, taken a piece at a time.

Each piece is differentiated as soon as it is computed, and then forgotten. Memory stays that
of one piece, which fits the processor's cache, and nothing is computed twice.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

PIECE_SIZE = 2**17
# An accelerator pays for each operation more than for each element.
ACCELERATOR_PIECE_SIZE = 2**24

Share = Callable[[Tensor], Tensor]
Pieces = Callable[[Share], Iterator[Tensor]]


def piece_size(device: torch.device) -> int:
    return PIECE_SIZE if device.type == "cpu" else ACCELERATOR_PIECE_SIZE


@functools.cache
def keep_freed_memory() -> None:
    """glibc keeps twice the largest block yet freed, and hands the rest back to the system.

    Without this block, which is never touched, each piece would fault its memory in anew.
    """
    torch.empty(2**24, dtype=torch.uint8, device="cpu")


def sum_pieces(pieces: Pieces) -> Tensor:
    """The differentiable sum of the scalars that ``pieces(share)`` yields.

    A piece uses ``share(tensor)`` in place of any tensor computed for several pieces or
    beforehand, so that the gradient passes through that computation only once.
    """
    keep_freed_memory()
    detached: dict[Tensor, Tensor] = {}

    def share(tensor: Tensor) -> Tensor:
        if not tensor.requires_grad:
            return tensor
        if tensor not in detached:
            detached[tensor] = tensor.detach().requires_grad_()
        return detached[tensor]

    # Sums grow in place: small tensors that outlive their piece would fragment the heap.
    total = None
    gradients: dict[Tensor, Tensor] = {}
    for piece in pieces(share):
        total = piece.detach().clone() if total is None else total.add_(piece.detach())
        if leaves := _leaves(piece):
            # The graph is kept for the parts that a predicate's closure shares with other pieces.
            with _without_hooks(leaves):
                found = torch.autograd.grad(
                    piece, leaves, retain_graph=True, materialize_grads=True
                )
            for leaf, gradient in zip(leaves, found, strict=True):
                if leaf in gradients:
                    gradients[leaf] += gradient
                else:
                    gradients[leaf] = gradient.clone()
        del piece
    origins = {copy: tensor for tensor, copy in detached.items()}
    inputs = [origins.get(leaf, leaf) for leaf in gradients]
    again = pieces if all(leaf in origins for leaf in gradients) else None
    result: Tensor = _KnownGradient.apply(total, list(gradients.values()), again, *inputs)
    return result


def _leaves(output: Tensor) -> list[Tensor]:
    """The tensors in which a backward pass from ``output`` would end."""
    leaves, seen = [], set()
    waiting: list[Any] = [output.grad_fn]
    while waiting:
        node = waiting.pop()
        if node is not None and node not in seen:
            seen.add(node)
            waiting.extend(source for source, _ in node.next_functions)
            if hasattr(node, "variable"):
                leaves.append(node.variable)
    return leaves


@contextmanager
def _without_hooks(leaves: list[Tensor]) -> Iterator[None]:
    """A weight's hooks are for its whole gradient, which they get in the final backward pass."""
    saved = [(hooks, hooks.copy()) for leaf in leaves if (hooks := leaf._backward_hooks)]
    for hooks, _ in saved:
        hooks.clear()
    try:
        yield
    finally:
        for hooks, before in saved:
            hooks.update(before)


class _KnownGradient(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, total: Tensor, gradients: list[Tensor], again: Pieces | None, *inputs: Tensor
    ) -> Tensor:
        ctx.gradients, ctx.again, ctx.inputs = gradients, again, inputs
        return total.clone()

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        gradients = ctx.gradients
        if torch.is_grad_enabled():  # create_graph=True: the gradient needs a graph of its own
            if ctx.again is None:
                raise RuntimeError("An axiom this large has no second derivative; use batches.")
            aliases = {tensor: tensor.view_as(tensor) for tensor in ctx.inputs}
            total = torch.stack(list(ctx.again(lambda tensor: aliases.get(tensor, tensor)))).sum()
            gradients = torch.autograd.grad(total, list(aliases.values()), create_graph=True)
        return None, None, None, *(outer * gradient for gradient in gradients)

"""The optimiser: orthogonalised momentum (Muon) for hidden layers, Adam for the rest."""

import torch

_MUON_RATE = 0.015
_ADAM_RATE = 0.003
_MOMENTUM = 0.92
_DECAY = 0.02
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # The published coefficients of Muon's iteration.


class Optimiser:
    """`torch.optim.Muon` takes no convolutions, and works in bfloat16, which is slow on CPUs."""

    def __init__(self, model: torch.nn.Module) -> None:
        named = {name: one for name, one in model.named_parameters() if one.requires_grad}
        hidden = [name for name in named if name.endswith(("conv.weight", "hidden.weight"))]
        self._kernels = [named.pop(name) for name in hidden]
        self._velocities = [torch.zeros_like(kernel) for kernel in self._kernels]
        self._others = list(named.values())
        self._adam = torch.optim.Adam(self._others, betas=(0.9, 0.99), fused=True)

    @torch.no_grad()
    def step(self, pace: float) -> None:
        """Follows the gradients at ``pace`` times the full learning rates, and clears them."""
        self._adam.param_groups[0]["lr"] = _ADAM_RATE * pace
        self._adam.step()
        self._adam.zero_grad()
        # Kernels with equally many rows share a batch, since a GPU waits on each call's overhead.
        batches: dict[int, list[tuple[torch.nn.Parameter, torch.Tensor]]] = {}
        for kernel, velocity in zip(self._kernels, self._velocities, strict=True):
            assert kernel.grad is not None
            velocity.lerp_(kernel.grad, 1 - _MOMENTUM)
            gradient = kernel.grad.lerp(velocity, _MOMENTUM).flatten(1)
            batches.setdefault(len(kernel), []).append((kernel, gradient.T))
            kernel.grad = None
        for batch in batches.values():
            padded = torch.nn.utils.rnn.pad_sequence([columns for _, columns in batch], True)
            for (kernel, columns), direction in zip(batch, _orthogonalise(padded.mT), strict=True):
                kernel.mul_(1 - _MUON_RATE * pace * _DECAY)
                kernel.sub_(
                    direction[:, : len(columns)].view(kernel.shape), alpha=_MUON_RATE * pace
                )

    def state(self) -> dict[str, torch.Tensor]:
        """All that it remembers of earlier steps."""
        state = {f"velocity.{index}": one for index, one in enumerate(self._velocities)}
        for index, own in self._adam.state_dict()["state"].items():
            state |= {f"adam.{index}.{name}": tensor for name, tensor in own.items()}
        return state

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        adam = self._adam.state_dict()
        for key, tensor in state.items():
            kind, index, *name = key.split(".")
            if kind == "velocity":
                self._velocities[int(index)].copy_(tensor)
            else:
                own = adam["state"].setdefault(int(index), {})
                # The fused step pairs a parameter with its moments by their places in memory.
                like = self._others[int(index)]
                own[name[0]] = torch.empty_like(like).copy_(tensor) if tensor.ndim else tensor
        self._adam.load_state_dict(adam)


def _orthogonalise(matrices: torch.Tensor) -> torch.Tensor:
    """Wide matrices with their singular values all brought near 1."""
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        mixed = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, mixed, matrices, beta=linear)
    return matrices

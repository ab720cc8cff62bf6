"""The optimiser: orthogonalised momentum (Muon) for hidden convolutions, Adam for the rest."""

import torch

_MUON_RATE = 0.02
_ADAM_RATE = 0.01
_MOMENTUM = 0.92
_DECAY = 0.02
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # The published coefficients of Muon's iteration.


class Optimiser:
    """`torch.optim.Muon` takes no convolutions, and works in bfloat16, which is slow on CPUs."""

    def __init__(self, model: torch.nn.Module) -> None:
        named = dict(model.named_parameters())
        self._kernels = [named.pop(name) for name in list(named) if name.endswith("conv.weight")]
        self._velocities = [torch.zeros_like(kernel) for kernel in self._kernels]
        self._adam = torch.optim.Adam(named.values(), betas=(0.9, 0.99))

    @torch.no_grad()
    def step(self, pace: float) -> None:
        """Follows the gradients at ``pace`` times the full learning rates, and clears them."""
        self._adam.param_groups[0]["lr"] = _ADAM_RATE * pace
        self._adam.step()
        self._adam.zero_grad()
        for kernel, velocity in zip(self._kernels, self._velocities, strict=True):
            assert kernel.grad is not None
            velocity.lerp_(kernel.grad, 1 - _MOMENTUM)
            direction = _orthogonalise(kernel.grad.lerp(velocity, _MOMENTUM).flatten(1))
            kernel.mul_(1 - _MUON_RATE * pace * _DECAY)
            kernel.sub_(direction.view(kernel.shape), alpha=_MUON_RATE * pace)
            kernel.grad = None


def _orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    """A wide matrix with its singular values all brought near 1."""
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, cubic * gram + quintic * gram @ gram, matrix, beta=linear)
    return matrix

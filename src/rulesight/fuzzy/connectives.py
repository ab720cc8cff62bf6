"""Fuzzy connectives of the Gödel, product and Łukasiewicz families, under LTNtorch's names.

Operands are tensors of truths that broadcast against each other. The stable forms move an
operand off 0 or 1, where the gradient would vanish or explode.
"""

from typing import Any

import torch
from torch import Tensor

eps = 1e-4

# A Python number would be made a tensor anew in each operation. These go with any device.
_ONE, _MINUS_ONE, _EPS, _SCALED_EPS = torch.tensor([1, -1, eps, (1 - eps) * eps], device="cpu")


def pi_0(x: Tensor) -> Tensor:
    """Maps [0, 1] onto [eps, 1]."""
    return torch.add(_EPS, x, alpha=1 - eps)


def pi_1(x: Tensor) -> Tensor:
    """Maps [0, 1] onto [0, 1 - eps]."""
    return (1 - eps) * x


def falsity(x: Tensor, stable: bool) -> Tensor:
    """``1 - x``, or ``1 - pi_1(x)`` in the stable form."""
    return torch.add(_ONE, x, alpha=eps - 1 if stable else -1)


def _unless_false(x: Tensor, y: Tensor, stable: bool) -> Tensor:
    """``1 - x * falsity(y)``. The sign goes into a factor, which is smaller than the product."""
    return (x * torch.add(_MINUS_ONE, y, alpha=1 - eps if stable else 1)).add_(_ONE)


class Operator:
    """Prints as the call that would make it."""

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({settings})"


class Stabilisable:
    """An operator with a stable form, which one call can switch on or off."""

    def __init__(self, stable: bool = True) -> None:
        self.stable = stable

    def _is_stable(self, stable: bool | None) -> bool:
        return self.stable if stable is None else stable


class ConnectiveOperator(Operator):
    def __call__(self, *args: Any, **kwargs: Any) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__.")


class UnaryConnectiveOperator(ConnectiveOperator):
    """The base of connectives with one operand."""


class BinaryConnectiveOperator(ConnectiveOperator):
    """The base of connectives with two operands."""


class NotStandard(UnaryConnectiveOperator):
    def __call__(self, x: Tensor) -> Tensor:
        return 1.0 - x


class NotGodel(UnaryConnectiveOperator):
    def __call__(self, x: Tensor) -> Tensor:
        return (x == 0).float()


class AndMin(BinaryConnectiveOperator):
    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.minimum(x, y)


class AndProd(Stabilisable, BinaryConnectiveOperator):
    def __call__(self, x: Tensor, y: Tensor, stable: bool | None = None) -> Tensor:
        return pi_0(x) * pi_0(y) if self._is_stable(stable) else x * y


class AndLuk(BinaryConnectiveOperator):
    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.maximum(x + y - 1.0, x.new_zeros(()))


class OrMax(BinaryConnectiveOperator):
    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.maximum(x, y)


class OrProbSum(Stabilisable, BinaryConnectiveOperator):
    def __call__(self, x: Tensor, y: Tensor, stable: bool | None = None) -> Tensor:
        stable = self._is_stable(stable)
        return _unless_false(falsity(x, stable), y, stable)


class OrLuk(BinaryConnectiveOperator):
    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.minimum(x + y, x.new_ones(()))


class ImpliesKleeneDienes(BinaryConnectiveOperator):
    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.maximum(1.0 - x, y)


class ImpliesGodel(BinaryConnectiveOperator):
    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.where(x <= y, 1.0, y)


class ImpliesReichenbach(Stabilisable, BinaryConnectiveOperator):
    def __call__(self, x: Tensor, y: Tensor, stable: bool | None = None) -> Tensor:
        stable = self._is_stable(stable)
        return _unless_false(pi_0(x) if stable else x, y, stable)


class ImpliesGoguen(Stabilisable, BinaryConnectiveOperator):
    def __call__(self, x: Tensor, y: Tensor, stable: bool | None = None) -> Tensor:
        if self._is_stable(stable):
            x = pi_0(x)
        # A division by 0 in the branch not taken would still put NaN into the gradient.
        return torch.where(x <= y, 1.0, y / x.masked_fill(x == 0, 1))


class ImpliesLuk(BinaryConnectiveOperator):
    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.minimum(1.0 - x + y, x.new_ones(()))


class Equiv(BinaryConnectiveOperator):
    """Implication both ways."""

    def __init__(self, and_op: ConnectiveOperator, implies_op: ConnectiveOperator) -> None:
        self.and_op = and_op
        self.implies_op = implies_op

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        both, implies = self.and_op, self.implies_op
        stable_product = type(both) is AndProd and both.stable
        if stable_product and type(implies) is ImpliesReichenbach and implies.stable:
            return _pi_0_of_implication(x, y) * _pi_0_of_implication(y, x)
        return both(implies(x, y), implies(y, x))


def _pi_0_of_implication(x: Tensor, y: Tensor) -> Tensor:
    """Of Reichenbach's stable one. That only scales ``pi_0(x)``, which is the smaller tensor."""
    premise = torch.add(_SCALED_EPS, x, alpha=(1 - eps) ** 2)
    return _unless_false(premise, y, stable=True)


def is_built_in(operator: ConnectiveOperator) -> bool:
    """Whether it is known to broadcast, to keep no state and to stay within [0, 1]."""
    if type(operator) is Equiv:
        return is_built_in(operator.and_op) and is_built_in(operator.implies_op)
    return type(operator).__module__ == __name__


def connect(operator: ConnectiveOperator, *operands: Tensor, **options: Any) -> Tensor:
    """Applies any operator to operands that broadcast. A user's own gets them as equal vectors."""
    if is_built_in(operator):
        return operator(*operands, **options)
    expanded = torch.broadcast_tensors(*operands)
    vectors = [operand.flatten() for operand in expanded]
    return operator(*vectors, **options).reshape(expanded[0].shape)

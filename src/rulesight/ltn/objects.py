"""Terms and formulas: tensors whose leading axes are named after their free variables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

import torch
from torch import Tensor

if TYPE_CHECKING:
    from rulesight.ltn.deferred import Deferred
    from rulesight.ltn.diagonal import Diagonal

DIAGONAL_PREFIX = "diag_"
_unchecked: ContextVar[list[Tensor] | None] = ContextVar("unchecked", default=None)


class LTNObject:
    """``value`` has one axis for each of ``free_vars``, then the axes of one individual."""

    _value: Tensor
    # Large results of connectives stay uncomputed until read, for a quantifier to take in pieces.
    _deferred: Deferred | None = None
    # Set where the values are known to lie in [0, 1], which saves checking them again.
    _holds_truths = False
    # The diagonals that this was computed under, to be undone if an error cuts them short.
    _diagonals: tuple[Diagonal, ...] = ()

    def __init__(self, value: Tensor, var_labels: list[str]) -> None:
        if not isinstance(value, Tensor):
            raise TypeError(f"Expected a torch.Tensor, not {type(value).__name__}.")
        if not isinstance(var_labels, list) or not all(isinstance(v, str) for v in var_labels):
            raise TypeError(f"var_labels must be a list of strings, not {var_labels!r}.")
        self.value = value
        self.free_vars = var_labels

    @property
    def value(self) -> Tensor:
        if self._deferred is not None:
            self._value, self._deferred = self._deferred.compute_whole(), None
        return self._value

    @value.setter
    def value(self, value: Tensor) -> None:
        self._value, self._deferred, self._holds_truths = value, None, False

    def shape(self) -> torch.Size:
        if self._deferred is not None:
            return torch.Size(self._deferred.sizes.values())
        return self._value.shape

    def __repr__(self) -> str:
        return f"{type(self).__name__}(value={self.value!r}, free_vars={self.free_vars})"


class Constant(LTNObject):
    """One individual. A trainable one is learned by giving its ``value`` to the optimiser."""

    def __init__(self, value: Tensor, trainable: bool = False) -> None:
        super().__init__(value, [])
        if trainable:
            self.value = value.float()
            self.value.requires_grad = True


class Variable(LTNObject):
    """A sequence of individuals, along the first axis.

    With ``add_batch_dim``, a vector of n numbers becomes n individuals of shape (1,).
    """

    def __init__(self, var_label: str, individuals: Tensor, add_batch_dim: bool = True) -> None:
        super().__init__(individuals, [var_label])
        if var_label.startswith(DIAGONAL_PREFIX):
            raise ValueError(f"Labels that start with '{DIAGONAL_PREFIX}' are kept for ltn.diag.")
        self.value = as_individuals(individuals, add_batch_dim)
        self.latent_var = var_label
        self._diagonals = ()  # as undiag leaves it, so that using diag changes no state


def as_individuals(rows: Tensor, add_batch_dim: bool = True) -> Tensor:
    rows = rows.float() if rows.dtype == torch.float64 else rows
    return rows.unsqueeze(1) if add_batch_dim and rows.dim() == 1 else rows


def derive(
    content: Tensor | Deferred,
    free_vars: list[str],
    sources: Sequence[LTNObject],
    holds_truths: bool,
) -> LTNObject:
    """The result of an operation on ``sources``."""
    result = LTNObject.__new__(LTNObject)
    if isinstance(content, Tensor):
        result._value = content
    else:
        result._deferred = content
    result.free_vars = free_vars
    result._holds_truths = holds_truths
    for source in sources:
        for diagonal in source._diagonals:
            if all(diagonal is not known for known in result._diagonals):
                result._diagonals += (diagonal,)
    return result


def require_objects(candidates: Sequence[object], role: str, kind: type = LTNObject) -> None:
    for candidate in candidates:
        if not isinstance(candidate, kind):
            raise TypeError(f"{role} must be ltn.{kind.__name__}s, not {type(candidate).__name__}.")


def check_values(*values: Tensor, role: str = "Truth values") -> None:
    """Raises ValueError unless every value lies in [0, 1]. NaN does not."""
    if (later := _unchecked.get()) is not None:
        later += values
        return
    for tensor in values:
        if tensor.numel() and not tensor.is_meta:
            low, high = _bounds(tensor)
            if not (low >= 0 and high <= 1):
                raise ValueError(f"{role} must lie in [0, 1], but run from {low:g} to {high:g}.")


def _bounds(tensor: Tensor) -> tuple[float, float]:
    if tensor.numel() == 1:
        return tensor.item(), tensor.item()
    low, high = tensor.detach().aminmax()
    return low.item(), high.item()


@contextmanager
def unchecked_truths() -> Iterator[list[Tensor]]:
    """Lists the truths in place of checking them, since ``vmap`` lets no number be read."""
    truths: list[Tensor] = []
    token = _unchecked.set(truths)
    try:
        yield truths
    finally:
        _unchecked.reset(token)


def check_formula(formula: LTNObject, role: str) -> None:
    if not formula._holds_truths:
        check_values(formula.value, role=role)


def is_plain(tensor: Tensor) -> bool:
    """Whether it is of no subclass with a behaviour of its own."""
    return type(tensor) in (Tensor, torch.nn.Parameter)

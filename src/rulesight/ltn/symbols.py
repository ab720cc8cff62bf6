"""Predicates and functions: models applied to every combination of their arguments' variables."""

import functools
import math
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, Literal

import torch
from torch import Tensor, nn

from rulesight.ltn.axes import Sizes, align, as_rows, joint_sizes
from rulesight.ltn.deferred import Deferred
from rulesight.ltn.diagonal import undiag_on_error
from rulesight.ltn.objects import LTNObject, check_values, derive, require_objects
from rulesight.ltn.recording import Recording, record


class LambdaModel(nn.Module):
    """A plain function as a module."""

    def __init__(self, func: Callable[..., Tensor]) -> None:
        super().__init__()
        self.func = func

    def forward(self, *x: Tensor, **kwargs: Any) -> Tensor:
        return self.func(*x, **kwargs)


class _Symbol(nn.Module):
    def __init__(
        self, model: nn.Module | None = None, func: Callable[..., Tensor] | None = None
    ) -> None:
        super().__init__()
        if (model is None) == (func is None):
            raise ValueError(f"Give a {type(self).__name__} either a model or a func.")
        if isinstance(func, FunctionType):
            model = LambdaModel(func)
        if not isinstance(model, nn.Module):
            raise TypeError("Give a torch.nn.Module as model=, or a def or a lambda as func=.")
        self.model = model

    def __repr__(self) -> str:
        return f"{type(self).__name__}(model={self.model!r})"

    def _as_floats(self, output: object) -> Tensor:
        if not isinstance(output, Tensor):
            raise TypeError(f"{self.model!r} must return a tensor, not {type(output).__name__}.")
        return output if output.dtype == torch.float32 else output.float()


class Function(_Symbol):
    """Maps individuals to an individual: (rows, ...) for each argument -> (rows, ...)."""

    @undiag_on_error
    def forward(self, *inputs: LTNObject, **kwargs: Any) -> LTNObject:
        require_objects(inputs, "The arguments of a Function")
        sizes = joint_sizes(inputs)
        output = self._as_floats(self.model(*(as_rows(one, sizes) for one in inputs), **kwargs))
        output = output.reshape((*sizes.values(), *output.shape[1:]))
        return derive(output, list(sizes), inputs, holds_truths=False)


class Predicate(_Symbol):
    """Maps individuals to a truth: (rows, ...) for each argument -> (rows,) in [0, 1]."""

    @staticmethod
    def from_logits(
        classifier: nn.Module, activation: Literal["softmax", "sigmoid"] = "softmax"
    ) -> "Predicate":
        """``P(x, ..., label)`` from a model that gives (rows, classes) logits for ``x, ...``.

        A label is a class number or a one-hot vector. Softmax makes the classes exclude each
        other. The model runs once for each ``x``, however many labels there are.
        """
        return _Classifier(classifier, activation)

    @undiag_on_error
    def forward(self, *inputs: LTNObject, **kwargs: Any) -> LTNObject:
        require_objects(inputs, "The arguments of a Predicate")
        sizes = joint_sizes(inputs)
        truths = self._truths(inputs, sizes, kwargs)
        return derive(truths, list(sizes), inputs, holds_truths=True)

    def _truths(
        self, inputs: Sequence[LTNObject], sizes: Sizes, options: dict[str, Any]
    ) -> Tensor | Deferred:
        model = functools.partial(self.model, **options) if options else self.model
        output = record(model, inputs, sizes, self._checked)
        if isinstance(output, Recording):
            return Deferred.of(output, sizes)
        truths, shape = self._as_floats(output), tuple(sizes.values())
        if truths.numel() != math.prod(shape):
            raise RuntimeError(
                f"A predicate must give one truth for each of its {math.prod(shape)} rows, but "
                f"gave shape {tuple(truths.shape)}. For class scores, use Predicate.from_logits."
            )
        return self._checked(truths if truths.shape == shape else truths.reshape(shape))

    def _checked(self, output: Tensor) -> Tensor:
        truths = self._as_floats(output)
        check_values(truths, role="The outputs of a predicate")
        return truths


class _Classifier(Predicate):
    def __init__(self, classifier: nn.Module, activation: str) -> None:
        super().__init__(classifier)
        if activation not in ("softmax", "sigmoid"):
            raise ValueError(f"The activation is 'softmax' or 'sigmoid', not {activation!r}.")
        self.activation = activation

    def _truths(self, inputs: Sequence[LTNObject], sizes: Sizes, options: dict[str, Any]) -> Tensor:
        if len(inputs) < 2:
            raise TypeError("A predicate made from logits takes the model's inputs, then a label.")
        *subjects, label = inputs
        own = joint_sizes(subjects)
        logits = self._as_floats(self.model(*(as_rows(one, own) for one in subjects), **options))
        if logits.dim() != 2:
            raise RuntimeError("The classifier must give logits of shape (rows, classes).")
        classes = logits.shape[1]
        chances = logits.softmax(1) if self.activation == "softmax" else logits.sigmoid()
        chances = align(chances.reshape(*own.values(), classes), list(own), sizes)
        chosen = align(_one_hot(label, classes), label.free_vars, sizes)
        return self._checked((chances * chosen).sum(-1))


def _one_hot(label: LTNObject, classes: int) -> Tensor:
    rank = len(label.free_vars)
    individual = tuple(label.value.shape[rank:])
    if individual == (classes,) and classes > 1:
        return label.value
    if individual in ((), (1,)):
        numbers = label.value.reshape((*label.value.shape[:rank], 1))
        one_hot = numbers == torch.arange(classes, device=numbers.device)
        if one_hot.any(-1).all():
            return one_hot
    raise ValueError(f"A label is a number from 0 to {classes - 1}, or one-hot of size {classes}.")

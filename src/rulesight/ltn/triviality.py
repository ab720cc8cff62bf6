"""Finds the learned predicates that satisfy their axioms as well without looking at their input."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from rulesight.logic.formulas import Formula, walk
from rulesight.logic.syntax import Atom
from rulesight.ltn.evaluation import Evaluator, Semantics
from rulesight.ltn.grounding import Symbols, TensorWorld
from rulesight.ltn.objects import LTNObject
from rulesight.ltn.scope import Scope
from rulesight.ltn.symbols import Predicate
from rulesight.ltn.training import trainable

_SATISFIED = 0.9
_AS_WELL = 0.01  # The truth that a stand-in may lose against the trained predicate.


def trivial_predicates(
    formulas: Sequence[Formula], symbols: Symbols, semantics: Semantics
) -> list[str]:
    """For each such predicate, a message that says why, and what the axioms lack."""

    def truth(formula: Formula, **replaced: Predicate) -> float:
        world = TensorWorld(Symbols(symbols.tensors, {**symbols.predicates, **replaced}))
        return Evaluator(world, semantics).truth(formula, Scope()).item()

    def satisfies(formula: Formula, **replaced: Predicate) -> bool:
        found = truth(formula, **replaced)
        return found >= _SATISFIED and found >= truth(formula) - _AS_WELL

    messages = []
    with torch.no_grad(), _evaluating(nn.ModuleList(symbols.predicates.values())):
        for name, predicate in symbols.predicates.items():
            using = [formula for formula in formulas if _arities(name, formula)]
            if not using or not trainable([predicate]):
                continue
            arity = min(arity for formula in using for arity in _arities(name, formula))
            for stand_in, behaviour, remedy in _stand_ins(predicate, arity):
                if all(satisfies(formula, **{name: stand_in}) for formula in using):
                    messages.append(
                        f"The axioms are satisfied by a constant '{name}' that {behaviour}, so "
                        f"training need not teach it to tell individuals apart. Add {remedy}."
                    )
                    break
    return messages


def _arities(name: str, formula: Formula) -> list[int]:
    atoms = (part for part, _ in walk(formula) if isinstance(part, Atom))
    return [len(atom.terms) for atom in atoms if atom.predicate == name]


def _stand_ins(predicate: Predicate, arity: int) -> Iterator[tuple[Predicate, str, str]]:
    if arity == 1:
        yield _constant(1.0), "is true of everything", "an axiom that says where it is false"
        yield _constant(0.0), "is false of everything", "an axiom that says where it is true"
    elif arity > 1:
        # A classifier cannot be true of every class at once, but can give everything one class.
        remedy = "negative examples, or examples of other classes"
        yield _Blind(predicate), "ignores its first argument", remedy


def _constant(truth: float) -> Predicate:
    return Predicate(func=lambda rows, *_: torch.full((len(rows),), truth, device=rows.device))


class _Blind(Predicate):
    """Answers for every first argument as the predicate does for the first one that it meets."""

    _first: Tensor | None = None

    def forward(self, *inputs: LTNObject, **kwargs: Any) -> LTNObject:
        subject, *others = inputs
        axes = subject.shape()[: len(subject.free_vars)]
        if self._first is None and axes.numel():
            self._first = subject.value[(0,) * len(axes)]
        if self._first is not None:
            subject = LTNObject(self._first.expand((*axes, *self._first.shape)), subject.free_vars)
        return self.model(subject, *others, **kwargs)


@contextmanager
def _evaluating(modules: nn.Module) -> Iterator[None]:
    """So that the check draws no random numbers, and moves no running statistics."""
    modes = {module: module.training for module in modules.modules()}
    modules.eval()
    try:
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode

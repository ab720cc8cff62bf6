"""The world of a Python knowledge base: names bound to tensors and to predicates."""

import inspect
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from rulesight.errors import Location, RulesightError, suggest
from rulesight.logic.formulas import Binder, Formula, Quantified, walk, with_domains
from rulesight.logic.syntax import Atom, Constant, Differ
from rulesight.ltn.axes import align
from rulesight.ltn.evaluation import Argument
from rulesight.ltn.objects import LTNObject, Variable
from rulesight.ltn.pieces import piece_size
from rulesight.ltn.scope import Individuals, Scope
from rulesight.ltn.symbols import LambdaModel, Predicate

_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")


@dataclass(frozen=True)
class Symbols:
    tensors: Mapping[str, Tensor]
    predicates: Mapping[str, Predicate]

    @classmethod
    def of(cls, meanings: Mapping[str, Any]) -> Self:
        tensors, predicates = {}, {}
        for name, meaning in meanings.items():
            if isinstance(meaning, Predicate):
                predicates[name] = meaning
            elif callable(meaning):
                model = meaning if isinstance(meaning, nn.Module) else LambdaModel(meaning)
                predicates[name] = Predicate(model)
            elif isinstance(meaning, LTNObject):
                tensors[name] = meaning.value
            elif isinstance(meaning, Tensor | np.ndarray | list | tuple | int | float):
                tensors[name] = torch.as_tensor(meaning)
            else:
                kind = type(meaning).__name__
                raise RulesightError(f"'{name}' must be a tensor or a predicate, not a {kind}.")
        return cls(tensors, predicates)

    def resolve(self, formula: Formula) -> Formula:
        """The formula with every domain written, once all its names are found to be bound."""
        formula = with_domains(formula, self._domain)
        for part, _ in walk(formula):
            if isinstance(part, Atom):
                self._check_predicate(part)
            for term in part.terms if isinstance(part, Atom | Differ) else ():
                if isinstance(term, Constant) and not _WHOLE_NUMBER.fullmatch(term.name):
                    _check_known("constant", term.name, self.tensors, getattr(part, "where", None))
        return formula

    def _domain(self, quantified: Quantified, binder: Binder) -> str:
        domain = quantified.written_domain(binder)
        if domain is None:
            message = f"say what {binder} ranges over, as in '{binder} in points'."
            raise RulesightError(message, binder.where)
        _check_known("domain", domain, self.tensors, binder.where)
        if not self.tensors[domain].dim():
            raise RulesightError(f"'{domain}' is one number, not a domain.", binder.where)
        return domain

    def _check_predicate(self, atom: Atom) -> None:
        _check_known("predicate", atom.predicate, self.predicates, atom.where)
        predicate = self.predicates[atom.predicate]
        model = predicate.model
        function = model.func if isinstance(model, LambdaModel) else model.forward
        if type(predicate) is Predicate and (
            inspect.isfunction(function) or inspect.ismethod(function)
        ):
            signature = inspect.signature(function)
            try:
                signature.bind(*atom.terms)
            except TypeError:
                expected = f"{atom.predicate}({', '.join(signature.parameters)})"
                raise RulesightError(f"{atom} does not match {expected}.", atom.where) from None


def _check_known(kind: str, name: str, known: Mapping[str, object], where: Location | None) -> None:
    if name not in known:
        raise RulesightError(f"no {kind} is bound to '{name}'. {suggest(name, known)}", where)


class TensorWorld:
    """Serves one evaluation, since it keeps the tables that it computes."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._tables: dict[object, Tensor] = {}
        self._domains: dict[object, Tensor] = {}
        devices = (t.device for t in symbols.tensors.values() if t.device.type != "cpu")
        self.device = next(devices, torch.device("cpu"))

    def size(self, domain: str) -> int:
        return len(self._symbols.tensors[domain])

    def truths(self, atom: Atom, arguments: Sequence[Argument], scope: Scope) -> Tensor:
        """Looks them up in the predicate's whole table, where that takes fewer rows in all."""
        columns = [argument for argument in arguments if isinstance(argument, Individuals)]
        positions = tuple(column.positions for column in columns)
        rows = torch.broadcast_tensors(*positions)[0].numel() if positions else 1
        affordable = min(rows * scope.pieces, piece_size(self.device))
        if math.prod(self.size(column.domain) for column in columns) > affordable:
            return self._call(atom, arguments, scope)
        signature = tuple(a.domain if isinstance(a, Individuals) else a for a in arguments)
        key = (atom.predicate, signature, torch.is_grad_enabled())
        if key not in self._tables:
            self._tables[key] = self._call(atom, self._everything(arguments), Scope())
        table = scope.share(self._tables[key])
        return table[positions] if positions else table

    def differ(self, left: Argument, right: Argument) -> Tensor:
        """Two variables of one domain differ by position; anything else differs by value."""
        match left, right:
            case Individuals(domain, ours), Individuals(other, theirs) if domain == other:
                return ours != theirs
        first, second = (self._vectors(argument) for argument in (left, right))
        if first.shape[-1] != second.shape[-1]:
            return torch.ones((), dtype=torch.bool, device=self.device)
        return (first != second).any(-1)

    def _vectors(self, argument: Argument) -> Tensor:
        if isinstance(argument, Constant):
            return self._constant(argument).flatten()
        return self._domain(argument.domain).flatten(1)[argument.positions]

    def _constant(self, constant: Constant) -> Tensor:
        if constant.name not in self._symbols.tensors:
            return torch.tensor(int(constant.name), device=self.device)
        value = self._symbols.tensors[constant.name]
        return value.float() if value.dtype == torch.float64 else value

    def _domain(self, name: str) -> Tensor:
        key = (name, torch.is_grad_enabled())
        if key not in self._domains:
            self._domains[key] = Variable("domain", self._symbols.tensors[name]).value
        return self._domains[key]

    def _everything(self, arguments: Sequence[Argument]) -> list[Argument]:
        """The arguments with each variable running through its domain on an axis of its own."""
        later = sum(isinstance(argument, Individuals) for argument in arguments)
        whole = []
        for argument in arguments:
            if isinstance(argument, Individuals):
                later -= 1
                positions = torch.arange(self.size(argument.domain), device=self.device)
                argument = Individuals(argument.domain, positions.reshape(-1, *[1] * later))
            whole.append(argument)
        return whole

    def _call(self, atom: Atom, arguments: Sequence[Argument], scope: Scope) -> Tensor:
        rank = max((a.positions.dim() for a in arguments if isinstance(a, Individuals)), default=0)
        axes = [f"axis {number}" for number in range(rank)]
        objects = []
        for argument in arguments:
            if isinstance(argument, Constant):
                objects.append(LTNObject(scope.share(self._constant(argument)), []))
                continue
            positions = argument.positions
            own = zip(axes[rank - positions.dim() :], positions.shape, strict=True)
            values = scope.share(self._domain(argument.domain))
            chosen = values.index_select(0, positions.flatten())
            chosen = chosen.reshape((*positions.squeeze().shape, *values.shape[1:]))
            objects.append(LTNObject(chosen, [axis for axis, size in own if size != 1]))
        try:
            result = self._symbols.predicates[atom.predicate](*objects)
        except Exception as error:
            error.add_note(f"{atom.where}: while computing {atom}")
            raise
        return align(result.value, result.free_vars, axes).contiguous()

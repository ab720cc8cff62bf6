"""The world of a Python knowledge base: names bound to tensors and to predicates."""

import functools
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
from rulesight.ltn.objects import LTNObject, as_individuals
from rulesight.ltn.pieces import piece_size
from rulesight.ltn.recording import at_once
from rulesight.ltn.scope import Individuals, Scope
from rulesight.ltn.symbols import LambdaModel, Predicate

_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")

# A predicate's arguments, with its domain in place of each variable.
TableArguments = tuple[str | Constant, ...]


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
    """Serves one evaluation, since it keeps the tables that it computes.

    A table has a predicate's truths on whole domains, with an axis for each variable argument.
    """

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._tables: dict[tuple[str, TableArguments, bool], Tensor] = {}
        self._domains: dict[object, Tensor] = {}
        devices = (t.device for t in symbols.tensors.values() if not t.is_cpu)
        self.device = next(devices, torch.device("cpu"))

    def size(self, domain: str) -> int:
        return self._symbols.tensors[domain].shape[0]

    def truths(self, atom: Atom, arguments: Sequence[Argument], scope: Scope) -> Tensor:
        """Looks them up in the predicate's whole table, where that takes fewer rows in all."""
        columns = [argument for argument in arguments if isinstance(argument, Individuals)]
        signature = tuple([a.domain if isinstance(a, Individuals) else a for a in arguments])
        key = (atom.predicate, signature, torch.is_grad_enabled())
        if key not in self._tables:
            rows = math.prod(_lengths(columns).values())
            if self._rows(signature) > min(rows * scope.pieces, piece_size(self.device)):
                return self._on_own_rows(atom, arguments, scope)
            self._tables[key] = self._call(atom, self._individuals(signature)).value
        return _look_up(scope.share(self._tables[key]), columns)

    def _individuals(self, signature: TableArguments) -> list[LTNObject]:
        """The arguments that give a whole table."""
        return [
            LTNObject(self._constant(item), [])
            if isinstance(item, Constant)
            else LTNObject(self._domain(item), [str(number)])
            for number, item in enumerate(signature)
        ]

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
            self._domains[key] = as_individuals(self._symbols.tensors[name])
        return self._domains[key]

    def _rows(self, signature: TableArguments) -> int:
        return math.prod([self.size(item) for item in signature if isinstance(item, str)])

    def _on_own_rows(self, atom: Atom, arguments: Sequence[Argument], scope: Scope) -> Tensor:
        objects = []
        for argument in arguments:
            if isinstance(argument, Constant):
                objects.append(LTNObject(scope.share(self._constant(argument)), []))
                continue
            values, lengths = scope.share(self._domain(argument.domain)), _lengths([argument])
            chosen = values.index_select(0, argument.positions.flatten())
            chosen = chosen.reshape((*lengths.values(), *values.shape[1:]))
            objects.append(LTNObject(chosen, list(lengths)))
        result = self._call(atom, objects)
        return align(result.value, result.free_vars, _axes(len(scope.shape))).contiguous()

    def _call(self, atom: Atom, objects: Sequence[LTNObject]) -> LTNObject:
        try:
            with at_once():
                result: LTNObject = self._symbols.predicates[atom.predicate](*objects)
        except Exception as error:
            error.add_note(f"{atom.where}: while computing {atom}")
            raise
        return result


@functools.cache
def _axes(rank: int) -> list[str]:
    """Names for a tensor's axes, counted from the last as broadcasting does."""
    return [f"axis {number}" for number in range(-rank, 0)]


def _lengths(columns: Sequence[Individuals]) -> dict[str, int]:
    """The axes along which the positions vary."""
    return {
        axis: length
        for column in columns
        for axis, length in zip(_axes(column.positions.dim()), column.positions.shape, strict=True)
        if length != 1
    }


def _look_up(table: Tensor, columns: Sequence[Individuals]) -> Tensor:
    """By slicing where it can, whose gradient is far cheaper than that of indexing."""
    ranks = [column.positions.dim() for column in columns]
    spans = [column.span for column in columns if column.span is not None]
    if len(spans) < len(columns) or len(set(ranks)) < len(ranks):
        return table[tuple(column.positions for column in columns)]
    for axis, span in enumerate(spans):
        if len(span) < table.shape[axis]:
            table = table.narrow(axis, span.start, len(span))
    names = [_axes(rank)[0] for rank in ranks]
    return align(table, names, _axes(max(ranks, default=0))).contiguous()

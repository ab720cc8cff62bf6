"""A knowledge base written as text, over tensors and predicates given by name."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from rulesight.errors import RulesightError, abridge, suggest, warn
from rulesight.fuzzy.aggregators import satisfaction
from rulesight.fuzzy.connectives import pi_1
from rulesight.logic.formulas import parse_axioms, read_axioms
from rulesight.ltn import training
from rulesight.ltn.evaluation import Evaluator, Semantics
from rulesight.ltn.grounding import Symbols, TensorWorld
from rulesight.ltn.saving import SavedKnowledge
from rulesight.ltn.scope import Scope
from rulesight.ltn.triviality import trivial_predicates


class KnowledgeBase:
    """Axioms, given as text or a ``Path``, and a meaning for each name in them.

    A tensor serves as a domain, with an individual in each row, or as a constant. A module or
    a function stands for the ``Predicate`` made from it.
    """

    def __init__(
        self, text: str | Path, /, *, semantics: Semantics | None = None, **meanings: Any
    ) -> None:
        self.axioms = read_axioms(text) if isinstance(text, Path) else parse_axioms(text)
        self.semantics = semantics or Semantics()
        self._symbols = Symbols.of(meanings)
        self._formulas = [self._symbols.resolve(axiom.formula) for axiom in self.axioms]

    def __str__(self) -> str:
        return "\n".join(map(str, self.axioms))

    def truths(self, /, **batch: Any) -> dict[str, Tensor]:
        """Each axiom's truth. ``batch`` gives names another meaning for this call."""
        symbols = self._rebound(batch) if batch else self._symbols
        evaluator = Evaluator(TensorWorld(symbols), self.semantics)
        truths = (evaluator.truth(formula, Scope()) for formula in self._formulas)
        return {axiom.name: truth for axiom, truth in zip(self.axioms, truths, strict=True)}

    def satisfaction(self, /, **batch: Any) -> Tensor:
        """What ``SatAgg`` gives for the axioms, each counted as often as its weight."""
        truths = torch.stack(list(self.truths(**batch).values()))
        weights = [axiom.weight for axiom in self.axioms]
        uneven = truths.new_tensor(weights) if len(set(weights)) > 1 else None
        return satisfaction(pi_1(truths), uneven, self.semantics.p)

    def parameters(self) -> list[Tensor]:
        """The predicates' parameters, and the tensors that require a gradient."""
        return training.trainable(self._learners())

    def fit(
        self,
        steps: int,
        *,
        rate: float = 0.001,
        restarts: int = 1,
        decay: bool = False,
        batches: Iterable[Mapping[str, Any]] | None = None,
    ) -> training.Fit:
        """Trains as ``ltn.fit`` does, a batch a step. Starts are judged on the whole domains."""
        stream = None if batches is None else _repeated(batches)
        fit = training.fit(
            self.satisfaction if stream is None else lambda: self.satisfaction(**next(stream)),
            self._learners(),
            steps,
            rate=rate,
            restarts=restarts,
            decay=decay,
            score=self.satisfaction,
        )
        for message in trivial_predicates(self._formulas, self._symbols, self.semantics):
            warn(message)
        return fit

    def save(self, path: str | Path) -> None:
        """Writes the axioms, the tensors and the predicates' weights to one safetensors file."""
        states = {name: one.state_dict() for name, one in self._symbols.predicates.items()}
        own_semantics = repr(self.semantics) != repr(Semantics())
        SavedKnowledge(str(self), own_semantics, self._symbols.tensors, states).write(Path(path))

    @classmethod
    def load(
        cls, path: str | Path, /, *, semantics: Semantics | None = None, **meanings: Any
    ) -> Self:
        """Code is not saved, so give the predicates again; they take the saved weights.

        A tensor that is given takes the place of the saved one, or takes its values if it was
        learned.
        """
        saved = SavedKnowledge.read(Path(path))
        missing = sorted(saved.states.keys() - Symbols.of(meanings).predicates.keys())
        missing += ["semantics"] if saved.own_semantics and semantics is None else []
        if missing:
            arguments = abridge(f"{name}=..." for name in missing)
            raise RulesightError(f"{path} holds no code. Give load the arguments {arguments}")
        knowledge = cls(saved.text, semantics=semantics, **{**saved.tensors, **meanings})
        saved.restore(knowledge._symbols, Path(path))
        return knowledge

    def _learners(self) -> list[training.Learner]:
        return [*self._symbols.predicates.values(), *self._symbols.tensors.values()]

    def _rebound(self, batch: Mapping[str, Any]) -> Symbols:
        old, new = self._symbols, Symbols.of(batch)
        for given, known in ((new.tensors, old.tensors), (new.predicates, old.predicates)):
            for name in given.keys() - known.keys():
                raise RulesightError(
                    f"'{name}' replaces nothing of its kind. {suggest(name, known)}"
                )
        return Symbols({**old.tensors, **new.tensors}, {**old.predicates, **new.predicates})


def _repeated(batches: Iterable[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    """Epoch after epoch. Unlike ``cycle`` it keeps no batch, and lets a loader shuffle again."""
    while True:
        epoch = iter(batches)
        if (first := next(epoch, None)) is None:
            raise RulesightError("The batches ran out. Give a list, a loader or ltn.minibatches.")
        yield first
        yield from epoch

"""One call of a predicate for all its small tables, where that cannot change a result."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from torch import nn

from rulesight.ltn.grounding import Signature, TensorWorld
from rulesight.ltn.state import Memo, State
from rulesight.ltn.symbols import Predicate


class Merger(Memo):
    """Learns from one evaluation which tables the next ones need, and which may share a call.

    They may if the evaluation changed no state and drew no random number, and the predicate uses
    only operations that treat each row alone. A call of ``train`` or ``eval`` starts this anew.
    """

    def __init__(self, predicates: Mapping[str, Predicate]) -> None:
        self._predicates = predicates
        self._modules = list(nn.ModuleList(predicates.values()).modules())[1:]
        self._plans: dict[tuple[bool, ...], dict[str, Sequence[Signature]]] = {}

    @contextmanager
    def serving(self, world: TensorWorld) -> Iterator[None]:
        modes = tuple([module.training for module in self._modules])
        if modes in self._plans:
            for name, signatures in self._plans[modes].items():
                with suppress(Exception):  # the atom at fault raises it again, with its place
                    world.fill_tables(name, signatures)
            yield
            return
        states = {name: State(predicate) for name, predicate in self._predicates.items()}
        yield
        self._plans[modes] = {
            name: signatures
            for name, predicate in self._predicates.items()
            if len(signatures := world.tables_of(name)) > 1
            and not states[name].has_changed()
            and predicate._treats_rows_alone(world.individuals(signatures[0]))
        }

"""The valuation tensor: the truths of the neural predicates on a batch of scenes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from rulesight.errors import RulesightError
from rulesight.logic.language import Language, Signature, look_up
from rulesight.logic.syntax import Atom, Constant
from rulesight.scenes.schema import BOX
from rulesight.valuation.batch import Batch
from rulesight.valuation.concepts import SIDE, WIDTH, Concept
from rulesight.valuation.crops import MAX_GRADIENT_PIXELS, in_calls
from rulesight.valuation.custom import Custom, OwnGrouping
from rulesight.valuation.functions import Builtin, HasValue, Logistic, Relationship
from rulesight.valuation.groups.catalogue import ENTRIES
from rulesight.valuation.surveying import surveyed

if TYPE_CHECKING:
    from rulesight.valuation.grounding import Grounding

CALL_ROWS = 2**17
MAX_BLOCK_CELLS = 2**28


class Valuation:
    """The valuation tensor: one block per predicate, computed when it is first needed.

    A block is (*constant arguments, scenes, *object arguments), and 0 on padding.
    """

    def __init__(
        self, grounding: Grounding, batch: Batch, embeddings: dict[nn.Module, Tensor] | None = None
    ) -> None:
        self.grounding, self.batch = grounding, batch
        self.language: Language = grounding.language
        self._blocks: dict[str, Tensor] = {}
        self._distinct: dict[str, Tensor] = {}
        self._measured: dict[str, Tensor] = {}
        self._embeddings = {} if embeddings is None else embeddings

    def block(self, predicate: str) -> Tensor:
        if predicate not in self._blocks:
            self._blocks[predicate] = self._compute(predicate)
        return self._blocks[predicate]

    def measured(self, quantity: str) -> Tensor:
        """(1 + parts, scenes, *objects): where a quantity is known, and then its parts."""
        if quantity not in self._measured:
            measure = self.grounding.measures[quantity]
            signature = self.language.quantities[quantity]
            self.shape(signature)
            if survey := measure.quantity.survey:
                measured = surveyed(survey, signature.objects, self.batch)
            elif signature.objects:
                mask = self.batch.placed if measure.quantity.geometric else self.batch.mask
                real = math.prod(spread(mask, signature.objects))
                measured = measure(*spread(self.batch.by_column, signature.objects)) * real
            else:
                measured = measure(self._scene_vectors())
            self._measured[quantity] = measured
        return self._measured[quantity]

    def measured_rows(self, quantity: str, scene: Tensor, objects: Sequence[Tensor]) -> Tensor:
        """Like ``measured``, for just these tuples of real objects: (1 + parts, rows)."""
        measure, batch = self.grounding.measures[quantity], self.batch
        if measure.quantity.survey:
            return self.measured(quantity).movedim(0, -1)[(scene, *objects)].T
        if not measure.quantity.geometric:
            return measure(*(batch.exact[scene, one] for one in objects))
        # A vector may have hundreds of columns, and gathering them is most of the work.
        boxes, placed = batch.by_column[..., BOX].flatten(0, 1).T, batch.placed.flatten()
        cells = [scene * batch.mask.shape[1] + one for one in objects]
        measured = measure(*(boxes.index_select(1, one).T for one in cells))
        return measured * math.prod(placed.index_select(0, one) for one in cells)

    def embeddings(self, encoder: nn.Module) -> Tensor:
        """(scenes, objects, WIDTH), computed once for all concepts that share the encoder."""
        if encoder not in self._embeddings:
            mask, blank = self.batch.mask, self.batch.vectors.new_zeros(0, WIDTH)
            parts = in_calls(mask.flatten().nonzero()[:, 0], SIDE**2)
            real = torch.cat([blank, *(encoder(self.batch.pixels(one, SIDE)) for one in parts)])
            padded = blank.new_zeros(*mask.shape, WIDTH)
            self._embeddings[encoder] = padded.masked_scatter(mask[..., None], real)
        return self._embeddings[encoder]

    def _surveyed_for(self, function: nn.Module) -> Tensor | None:
        """(scenes, *objects, 2): what a cut of a surveyed quantity is called on."""
        if isinstance(function, Logistic) and function.measure.quantity.survey:
            return self.measured(function.measure.quantity.name).movedim(0, -1)
        return None

    def _scene_vectors(self) -> Tensor:
        if self.batch.scene_vectors is not None:
            return self.batch.scene_vectors
        return self.batch.vectors.new_zeros(len(self.batch.mask), self.grounding.schema.scene_width)

    def distinct_pairs(self, predicate: str) -> Tensor:
        """The block of a two-object predicate, for a caller that does not read its diagonal.

        The user's function is not called there, where a distance has no finite gradient.
        """
        if isinstance(self.grounding[predicate], Builtin | OwnGrouping):
            return self.block(predicate)
        if predicate not in self._distinct:
            first, second = spread(self.batch.mask, 2)
            apart = self.one_hots(self.batch.mask.shape[1]) == 0
            self._distinct[predicate] = self._call_on(predicate, first & second & apart)
        return self._distinct[predicate]

    def forget(self, predicates: Iterable[str]) -> None:
        """Drops the blocks of predicates whose parameters changed."""
        for predicate in predicates:
            self._blocks.pop(predicate, None)
            self._distinct.pop(predicate, None)
            if isinstance(concept := self.grounding.functions.get(predicate), Concept):
                self._embeddings.pop(concept.encoder, None)

    def shape(self, signature: Signature) -> tuple[int, ...]:
        scenes, objects = self.batch.mask.shape
        sizes = (len(self.language.domains[type_]) for type_ in signature.constant_types)
        shape = (*sizes, scenes, *[objects] * signature.objects)
        if math.prod(shape) > MAX_BLOCK_CELLS:
            raise RulesightError(
                f"'{signature.name}' has {math.prod(shape):,} ground atoms on {scenes} scenes of "
                f"{objects} objects, over the limit of {MAX_BLOCK_CELLS:,}. "
                "Give it fewer arguments.",
                signature.where,
            )
        return shape

    def rows(
        self,
        predicate: str,
        scene: Tensor,
        objects: Sequence[Tensor],
        through: Callable[..., Tensor] | None = None,
    ) -> Tensor:
        """The truths of just these tuples of real objects: (*constant arguments, rows).

        ``through`` is called in place of the valuation function.
        """
        function, signature = self.grounding[predicate], self.language.signatures[predicate]
        if isinstance(function, Relationship | OwnGrouping):
            return self.block(predicate)[scene, objects[0], objects[1]]
        if (ready := self._surveyed_for(function)) is not None:
            return (through or function)(ready[(scene, *objects)])
        if not objects:
            return self.block(predicate)[..., scene]
        vectors = self.batch.exact if isinstance(function, Builtin) else self.batch.vectors
        if isinstance(function, Concept):
            vectors = self.embeddings(function.encoder)
        elif isinstance(function, Logistic) and function.geometric:
            vectors = vectors[..., BOX]
        vectors = vectors.flatten(0, 1)
        sizes = [len(self.language.domains[type_]) for type_ in signature.constant_types]
        choices = torch.tensor([*itertools.product(*map(range, sizes))], device=vectors.device)
        cells = torch.stack(list(objects)) + scene * self.batch.mask.shape[1]
        parts = [vectors[:0, 0].expand(len(choices), 0)]  # in the graph even with no rows
        if isinstance(function, Custom) and function.pixels:
            parts += self._look(function, function.pixels, cells, choices)
            return torch.cat(parts, 1).view(*sizes, len(scene))
        for part in cells.split(CALL_ROWS // len(choices) + 1, dim=1) if len(scene) else ():
            z = [vectors.index_select(0, one.repeat(len(choices))) for one in part]
            a = [
                self.one_hots(size)[choices[:, i]].repeat_interleave(part.shape[1], 0)
                for i, size in enumerate(sizes)
            ]
            truths = (through or function)(*signature.arranged(z, a))
            parts.append(truths.to(vectors.dtype).view(len(choices), -1))
        truths = torch.cat(parts, 1)
        if getattr(function, "geometric", False) and through is None:
            truths = truths * self.batch.placed.flatten()[cells].all(0)
        return truths.view(*sizes, len(scene))

    def _look(
        self, function: Custom, side: int, cells: Tensor, choices: Tensor
    ) -> Iterator[Tensor]:
        """A pixel predicate's (choices of constants, rows) truths, a few rows at a time."""
        signature = self.language.signatures[function.name]
        sizes = [len(self.language.domains[type_]) for type_ in signature.constant_types]
        one_hots = [self.one_hots(size)[choices[:, i], None] for i, size in enumerate(sizes)]
        learning = torch.is_grad_enabled() and function.name in self.grounding.learnable
        if learning and cells.numel() * side**2 > MAX_GRADIENT_PIXELS:
            raise RulesightError(
                f"Training '{function.name}' needs the gradients of {cells.numel():,} crops at "
                f"once, over the limit of {MAX_GRADIENT_PIXELS // side**2:,} of this size. Use "
                "fewer pixels, a smaller batch, or scenes with fewer objects."
            )
        for part in in_calls(cells, side**2 * len(cells)):
            arguments = partial(signature.arranged, [self.batch.pixels(one, side) for one in part])
            if one_hots:
                repeated = [one.repeat(1, part.shape[1], 1) for one in one_hots]
                yield function.for_each_choice(arguments, repeated)
            else:
                yield function(*arguments(()))[None]

    def one_hots(self, size: int) -> Tensor:
        return torch.eye(size, dtype=self.batch.vectors.dtype, device=self.batch.vectors.device)

    def _compute(self, predicate: str) -> Tensor:
        function, batch = self.grounding[predicate], self.batch
        signature = self.language.signatures[predicate]
        shape = self.shape(signature)
        if isinstance(function, Relationship):
            related = batch.relations.get(predicate)
            return batch.vectors.new_zeros(shape) if related is None else related
        if (ready := self._surveyed_for(function)) is not None:
            return function(ready).to(batch.vectors.dtype)
        if isinstance(function, OwnGrouping):
            return function.together(batch.vectors)
        if isinstance(function, HasValue):
            subjects = batch.by_column if signature.objects else self._scene_vectors()
            return function.chances(subjects).movedim(-1, 0)
        if not signature.objects:
            return function(self._scene_vectors())
        mask = batch.placed if getattr(function, "geometric", False) else batch.mask
        if isinstance(function, Builtin) and signature.objects <= 2:
            z = spread(batch.by_column, signature.objects)
            truths = function(*signature.arranged(z, ())).to(batch.vectors.dtype)
            return truths if mask.all() else truths * math.prod(spread(mask, signature.objects))
        return self._call_on(predicate, reduce(torch.logical_and, spread(mask, signature.objects)))

    def _call_on(self, predicate: str, wanted: Tensor) -> Tensor:
        """A block that is 0 except where ``wanted``, of (scenes, *objects), is true."""
        block = self.batch.vectors.new_zeros(self.shape(self.language.signatures[predicate]))
        scene, *objects = wanted.nonzero(as_tuple=True)
        return block.masked_scatter(wanted, self.rows(predicate, scene, objects))

    def matrix(self, predicates: Iterable[str] | None = None) -> tuple[Tensor, list[str]]:
        """alphaILP's (scenes, ground atoms) form, and the atoms' names.

        By default it holds the neural predicates of up to two objects, but none about groups.
        """
        neural = {name: self.language.signatures[name] for name in self.grounding.functions}
        if predicates is None:
            about_groups = {entry.predicate for entry in ENTRIES} & {*self.grounding.descriptions}
            predicates = [
                k for k, one in neural.items() if one.objects < 3 and k not in about_groups
            ]
        return ground_atoms(self.block, look_up(predicates, neural), self)


def spread(per_object: Tensor, arity: int) -> list[Tensor]:
    """Views of a (scenes, objects, ...) tensor that broadcast to all tuples of objects."""
    return [
        per_object[(slice(None), *(slice(None) if j == i else None for j in range(arity)))]
        for i in range(arity)
    ]


def ground_atoms(
    block: Callable[[str], Tensor], signatures: Iterable[Signature], valuation: Valuation
) -> tuple[Tensor, list[str]]:
    """Lays blocks side by side as (scenes, ground atoms), and names the atoms."""
    objects = [f"obj{i}" for i in range(valuation.batch.mask.shape[1])]
    columns, names = [valuation.batch.vectors[:, 0, :0]], []
    for signature in signatures:
        domains = [valuation.language.domains[type_] for type_ in signature.constant_types]
        columns.append(block(signature.name).movedim(len(domains), 0)[..., None].flatten(1))
        for choice in itertools.product(*domains, *[objects] * signature.objects):
            terms = signature.arranged(choice[len(domains) :], choice[: len(domains)])
            constants = tuple(Constant("img" if term is None else term) for term in terms)
            names.append(str(Atom(signature.name, constants)))
    return torch.cat(columns, 1), names

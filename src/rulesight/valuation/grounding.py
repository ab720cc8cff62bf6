"""The valuation functions of one model, which ground its neural predicates."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import torch
from torch import Tensor, nn

from rulesight.errors import RulesightError, suggest
from rulesight.logic.language import OBJECT, Signature
from rulesight.logic.language_files import LanguageFiles
from rulesight.logic.syntax import Threshold
from rulesight.scenes.schema import KANDINSKY, Schema
from rulesight.valuation.batch import Batch
from rulesight.valuation.concepts import SIDE, Concept
from rulesight.valuation.custom import Custom
from rulesight.valuation.descriptions import Description, quantities_of
from rulesight.valuation.functions import Builtin, Logistic, Measure
from rulesight.valuation.registry import assemble
from rulesight.valuation.tensor import Valuation


class Grounding(nn.Module):
    """One model's registry of valuation functions. Calling it gives the valuation tensor.

    ``lang`` is a folder of language files, and ``predicates`` are marked by ``neural_predicate``.
    """

    _anchor: Tensor

    def __init__(
        self,
        schema: Schema = KANDINSKY,
        lang: LanguageFiles | Path | str | None = None,
        predicates: Sequence[Any] = (),
        device: torch.device | str = "cpu",
    ) -> None:
        super().__init__()
        files = LanguageFiles.read(Path(lang)) if isinstance(lang, Path | str) else lang
        self.files = files or LanguageFiles()
        self.schema, self.predicates = schema, tuple(predicates)
        self.language, self.functions = assemble(
            schema, self.files, self.predicates, torch.device(device)
        )
        for name, function in self.functions.items():
            self.add_module(module_name(name), function)
        self.measures = {name: Measure(one, schema) for name, one in quantities_of(schema).items()}
        self.register_buffer("_anchor", torch.zeros(()), persistent=False)
        self.to(device)
        self.use_thresholds(self.files.thresholds, keep_slopes=False)

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    def __getitem__(self, predicate: str) -> nn.Module:
        if predicate not in self.functions:
            hint = suggest(predicate, self.functions)
            raise RulesightError(f"There is no neural predicate '{predicate}'. {hint}")
        return self.functions[predicate]

    @property
    def learnable(self) -> dict[str, nn.Module]:
        """The valuation functions that have parameters to train."""
        return {
            name: function
            for name, function in self.functions.items()
            if any(parameter.requires_grad for parameter in function.parameters())
        }

    @property
    def logistics(self) -> dict[str, Logistic]:
        """The predicates that have a threshold."""
        return {name: one for name, one in self.functions.items() if isinstance(one, Logistic)}

    @property
    def descriptions(self) -> dict[str, Description]:
        """Of the built-in predicates that are in force."""
        functions = self.functions.items()
        return {name: one.description for name, one in functions if isinstance(one, Builtin)}

    @property
    def concepts(self) -> dict[str, Concept]:
        """The invented predicates."""
        return {name: one for name, one in self.functions.items() if isinstance(one, Concept)}

    @property
    def crop_sides(self) -> dict[str, int]:
        """The predicates that look at pixels, each with the side of its crops."""
        own = {k: one.pixels for k, one in self.functions.items() if isinstance(one, Custom)}
        return {k: side for k, side in own.items() if side} | dict.fromkeys(self.concepts, SIDE)

    def add_concept(self, name: str, concept: Concept) -> None:
        """A ``Program`` that was made before does not know it."""
        signatures = dict(self.language.signatures)
        signature = Signature(name, (OBJECT,) * concept.arity, True)
        taken = name in self.functions or name in self.language.quantities
        if taken or signatures.setdefault(name, signature) != signature:
            raise RulesightError(
                f"The concept '{name}' has the name of another predicate. Give it a new one "
                f"with: rulesight rename RUN {name} NEW"
            )
        self.functions[name] = concept.to(self.device).train(self.training)
        self.add_module(module_name(name), concept)
        unregistered = self.language.unregistered - {name}
        self.language = replace(self.language, signatures=signatures, unregistered=unregistered)

    def remove_concepts(self, names: Iterable[str]) -> None:
        signatures = dict(self.language.signatures)
        for name in [*names]:
            del self.functions[name], signatures[name]
            delattr(self, module_name(name))
        self.language = replace(self.language, signatures=signatures)

    def set_thresholds(self, thresholds: Mapping[str, float]) -> None:
        self.use_thresholds([Threshold(*pair) for pair in thresholds.items()], keep_slopes=False)

    def use_thresholds(self, thresholds: Iterable[Threshold], keep_slopes: bool) -> None:
        for one in thresholds:
            name, logistics = one.predicate, self.logistics
            if name not in logistics:
                problem = f"The predicate '{name}' has no threshold to set."
                if name not in self.functions:
                    problem = f"There is no neural predicate '{name}'. {suggest(name, logistics)}"
                raise RulesightError(problem, one.where)
            function = logistics[name]
            if not math.isfinite(one.value) or one.value <= function.description.apt[0] == 0:
                raise RulesightError(f"The threshold of '{name}' cannot be {one.value}.", one.where)
            (function.move_threshold if keep_slopes else function.set_threshold)(one.value)

    def forward(self, vectors: Tensor | Batch, mask: Tensor | None = None) -> Valuation:
        """``vectors`` is (scenes, objects, width). With no mask, objectness 0 marks padding."""
        if isinstance(vectors, Batch):
            return Valuation(self, vectors)
        return Valuation(self, Batch.padded(vectors, mask, self.schema))


def module_name(predicate: str) -> str:
    """``v_closeby`` for ``closeby``: the name of its parameters in a state dictionary."""
    return "v_" + quote(predicate, errors="surrogatepass").replace(".", "%2E")

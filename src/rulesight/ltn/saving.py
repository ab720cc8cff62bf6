"""A knowledge base as one safetensors file, which holds numbers and text but no code."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from rulesight.errors import RulesightError, abridge
from rulesight.files import write_own
from rulesight.ltn.grounding import Symbols

FORMAT_VERSION = 1
_KIND = "rulesight knowledge base"


@dataclass(frozen=True)
class SavedKnowledge:
    """``states`` has each predicate's parameters and buffers. Learned tensors require gradients."""

    text: str
    own_semantics: bool
    tensors: Mapping[str, Tensor]
    states: Mapping[str, Mapping[str, Tensor]]

    def write(self, path: Path) -> None:
        header = {
            "kind": _KIND,
            "format_version": FORMAT_VERSION,
            "axioms": self.text,
            "own_semantics": self.own_semantics,
            "learned": {name: t.requires_grad and t.is_leaf for name, t in self.tensors.items()},
            "predicates": {name: list(state) for name, state in self.states.items()},
        }
        named = {f"tensors/{name}": tensor for name, tensor in self.tensors.items()}
        for name, state in self.states.items():
            named |= {f"predicates/{name}/{key}": tensor for key, tensor in state.items()}
        # safetensors refuses tensors that share memory, as a domain and its rows do.
        copies = {key: t.detach().cpu().contiguous().clone() for key, t in named.items()}
        write_own(path, safetensors.torch.save(copies, {"rulesight": json.dumps(header)}), _KIND)

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise RulesightError(f"There is no file {path}.")
        try:
            with safetensors.safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["rulesight"])
                if (version := header["format_version"]) != FORMAT_VERSION:
                    raise RulesightError(
                        f"{path} has format version {version}, and this release reads version "
                        f"{FORMAT_VERSION}. Upgrade rulesight."
                    )
                tensors = {
                    name: file.get_tensor(f"tensors/{name}").clone().requires_grad_(learned)
                    for name, learned in header["learned"].items()
                }
                states = {
                    name: {key: file.get_tensor(f"predicates/{name}/{key}") for key in keys}
                    for name, keys in header["predicates"].items()
                }
                return cls(header["axioms"], header["own_semantics"], tensors, states)
        except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError):
            raise RulesightError(f"{path} is damaged, or is not a saved KnowledgeBase.") from None

    @torch.no_grad()
    def restore(self, symbols: Symbols, source: Path) -> None:
        """Puts what was learned into these predicates and tensors, if it fits them all."""
        learned = {name: tensor for name, tensor in self.tensors.items() if tensor.requires_grad}
        for name, state in self.states.items():
            _check_fit(name, state, symbols.predicates[name].state_dict(), source)
        for name, tensor in learned.items():
            _check_fit(name, {name: tensor}, {name: symbols.tensors.get(name)}, source)
        for name, state in self.states.items():
            symbols.predicates[name].load_state_dict(state)
        for name, tensor in learned.items():
            symbols.tensors[name].copy_(tensor)


def _check_fit(name: str, saved: Mapping[str, Any], given: Mapping[str, Any], source: Path) -> None:
    def shape(state: Mapping[str, Any], key: str) -> object:
        return getattr(state.get(key), "shape", None)

    if misfits := [key for key in {**saved, **given} if shape(saved, key) != shape(given, key)]:
        raise RulesightError(
            f"'{name}' differs from the one in {source}, in {abridge(misfits)}. "
            "Build it as it was built for training."
        )

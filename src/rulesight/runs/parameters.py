"""The trained state of valuation functions: to and from safetensors, and in words."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import safetensors.torch
from safetensors import SafetensorError
from torch import nn

from rulesight.errors import RulesightError, abridge, warn
from rulesight.reasoning.reasoner import Reasoner
from rulesight.runs.record import ConceptRecord
from rulesight.runs.run_folder import Run
from rulesight.valuation.concepts import Concept, Encoder
from rulesight.valuation.custom import Custom
from rulesight.valuation.grounding import Grounding, module_name

SHARP = 1e-15
FEW_PARAMETERS = 8


def dump_parameters(grounding: Grounding) -> bytes:
    state = grounding.state_dict().items()
    return safetensors.torch.save({key: one.cpu().contiguous().clone() for key, one in state})


def concept_records(grounding: Grounding, used: Collection[str]) -> dict[str, ConceptRecord]:
    concepts = {name: one for name, one in grounding.concepts.items() if name in used}
    encoders = [*dict.fromkeys(one.encoder for one in concepts.values())]
    return {
        name: ConceptRecord(1 if one.arity == 1 else 2, encoders.index(one.encoder))
        for name, one in concepts.items()
    }


def add_concepts(grounding: Grounding, run: Run) -> None:
    """Makes room for the run's concepts, which ``load_parameters`` then fills."""
    encoders: dict[int, Encoder] = defaultdict(Encoder)
    for name, concept in run.record.concepts.items():
        grounding.add_concept(name, Concept(encoders[concept.encoder], concept.arity))


def load_parameters(grounding: Grounding, run: Run, only: Collection[str] | None = None) -> None:
    """A function takes the saved state of its name, if that came from its own kind of function."""
    try:
        saved = safetensors.torch.load(run.parameters) if run.parameters else {}
    except SafetensorError as error:
        raise RulesightError(f"The parameters of {run.folder} are damaged: {error}.") from None
    for name, function in grounding.functions.items():
        prefix = f"{module_name(name)}."
        state = {
            key.removeprefix(prefix): one for key, one in saved.items() if key.startswith(prefix)
        }
        own = run.record.plugins if isinstance(function, Custom) else run.record.thresholds
        wanted = name in (run.record.concepts if isinstance(function, Concept) else own)
        if wanted and (only is None or name in only):
            try:
                function.load_state_dict(state)
            except RuntimeError as error:
                raise RulesightError(
                    f"The saved parameters of '{name}' do not fit its valuation function. Supply "
                    f"the one that it was learned with. {' '.join(str(error).split()[6:])}"
                ) from None


def use_thresholds(grounding: Grounding, run: Run) -> None:
    """Moves each threshold to where the run has it. A learned slope stays."""
    for name, function in grounding.logistics.items():
        if (threshold := run.thresholds.get(name)) is None:
            continue
        if name in run.record.thresholds or function.geometric:
            function.move_threshold(threshold)
        else:  # nothing says how far from a written number is near, so the cut is sharp
            function.set_threshold(threshold, scale=SHARP * (abs(threshold) or 1))


def start_from(grounding: Grounding, run: Run) -> set[str]:
    """Takes over what another model has learned, and returns the names of those predicates."""
    if missing := sorted({*run.record.plugins} - grounding.functions.keys()):
        warn(f"Not taken from the pretrained run, for lack of its plug-in: {abridge(missing)}.")
    described = run.record.summary.parameters if run.record.summary else {}
    learned = {*described, *run.record.concepts, *run.thresholds}
    add_concepts(grounding, run)
    load_parameters(grounding, run, only=learned)
    use_thresholds(grounding, run)
    return learned


def can_memorise(reasoner: Reasoner) -> bool:
    """Whether the program uses a trained network, which is too sure of its training examples."""
    used, learnable = reasoner.program.needs(reasoner.targets), reasoner.grounding.learnable
    return any(_size(learnable[name]) > FEW_PARAMETERS for name in used & learnable.keys())


def _size(function: nn.Module) -> int:
    return sum(one.numel() for one in function.parameters())


def describe_parameters(trained: Collection[str], reasoner: Reasoner) -> dict[str, str]:
    """In human terms, for each predicate of the program that has parameters."""
    used, described = reasoner.program.needs(reasoner.targets), {}
    for name, function in reasoner.grounding.functions.items():
        if name not in used and name not in trained:
            continue
        own: Any = getattr(function, "function", function)
        parameters = {k.removeprefix("function."): one for k, one in function.named_parameters()}
        if name in reasoner.grounding.logistics or hasattr(own, "describe"):
            described[name] = str(own.describe())
        elif name in reasoner.grounding.concepts:
            described[name] = "an invented concept"
        elif (count := _size(function)) > FEW_PARAMETERS:
            described[name] = f"{count} learned parameters"
        elif parameters:
            described[name] = ", ".join(
                f"{key} = {' '.join(f'{value:.3g}' for value in one.flatten().tolist())}"
                for key, one in parameters.items()
            )
    return described

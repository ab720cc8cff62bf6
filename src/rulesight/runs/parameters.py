"""The trained state of valuation functions, to and from safetensors."""

from collections import defaultdict
from collections.abc import Collection

import safetensors.torch
from safetensors import SafetensorError

from rulesight.errors import RulesightError
from rulesight.runs.record import ConceptRecord
from rulesight.runs.run_folder import Run
from rulesight.valuation.concepts import Concept, Encoder
from rulesight.valuation.custom import Custom
from rulesight.valuation.grounding import Grounding, module_name

SHARP = 1e-15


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

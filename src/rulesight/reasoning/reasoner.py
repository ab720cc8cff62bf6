"""The differentiable reasoner, as a module."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rulesight.errors import RulesightError
from rulesight.logic.clauses import parse_statements
from rulesight.logic.language import DEFAULT_TARGET, subject_types
from rulesight.logic.program import Program, Rule
from rulesight.logic.syntax import Clause, Threshold
from rulesight.reasoning.chaining import Chaining
from rulesight.reasoning.conjunctions import WEAKEST_LINK
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.subjects import example_rows, examples_per_scene
from rulesight.valuation.batch import Batch, batch_indexes
from rulesight.valuation.grounding import Grounding
from rulesight.valuation.tensor import Valuation

WrittenRules = str | Sequence[str | Clause]


def _read(rules: WrittenRules) -> tuple[list[Clause], list[Threshold]]:
    parts = [rules] if isinstance(rules, str) else rules
    parsed = [parse_statements(part) if isinstance(part, str) else ((part,), ()) for part in parts]
    return [one for own, _ in parsed for one in own], [one for _, own in parsed for one in own]


class Reasoner(nn.Module):
    """Maps object vectors to the truth of the targets.

    ``rules`` always hold. Each of ``slots`` slots is a softmax over the ``candidates`` and an
    empty clause, and the slots combine by soft or. In training mode, ``sharpness`` smooths the
    maximum over bindings. A target with no clause is false. ``targets`` are about the image, or
    about ``arity`` objects.
    """

    def __init__(
        self,
        rules: WrittenRules = (),
        candidates: WrittenRules = (),
        *,
        slots: int = 1,
        grounding: Grounding | None = None,
        targets: Sequence[str] | None = None,
        sharpness: float | None = None,
        arity: int = 0,
    ) -> None:
        super().__init__()
        if slots < 1 or (sharpness is not None and not sharpness >= 1):
            raise RulesightError("Both slots and sharpness must be at least 1.")
        self.grounding = Grounding() if grounding is None else grounding
        language = self.grounding.language.declaring(targets or (), arity)
        (clauses, thresholds), (weighted, more) = _read(rules), _read(candidates)
        self.program = Program(language, clauses, weighted)
        written = getattr(rules, "thresholds", ())  # a learner's program carries its own
        self.grounding.use_thresholds([*written, *thresholds, *more], keep_slopes=False)
        self.targets = self.program.implied_targets() if targets is None else tuple(targets)
        self.sharpness = sharpness
        self.arity = arity
        for target in self.targets:
            if self.program.signatures[target].types != subject_types(arity):
                about = ("the image as its argument", "one object", "two objects")[arity]
                raise RulesightError(f"The target '{target}' must have {about}.")
        count = len(self.program.candidates)
        logits = torch.zeros(slots, count + 1, device=self.grounding.device)
        for slot in range(slots if slots > 1 else 0):  # equal slots would stay equal
            logits[slot, slot:count:slots] = 0.5
        self.logits = nn.Parameter(logits, requires_grad=count > 0)

    @property
    def weights(self) -> Tensor:
        """(slots, candidates); what is missing from 1 in a slot belongs to the empty clause."""
        return self.logits.softmax(1)[:, :-1]

    def chosen(self) -> dict[Clause, float]:
        """The clause that each slot favours, with its weight."""
        weights, indexes = self.logits.detach().softmax(1).max(1)
        ranked = sorted(zip(indexes.tolist(), weights.tolist(), strict=True))
        candidates = self.program.candidates
        return {candidates[index]: weight for index, weight in ranked if index < len(candidates)}

    def chain(self, objects: Tensor | Batch | Valuation, mask: Tensor | None = None) -> Chaining:
        """Gives access to the truths of every predicate, through ``block`` and ``matrix``."""
        valuation = objects if isinstance(objects, Valuation) else self.grounding(objects, mask)
        sharpness = self.sharpness if self.training else None
        return Chaining(self.program, valuation, self.weights, sharpness)

    def judge(self, batch: Batch) -> Chaining:
        """Like ``chain``, for verdicts: a body is as true as its weakest literal."""
        return Chaining(self.program, self.grounding(batch), self.weights, conjunction=WEAKEST_LINK)

    def forward(self, objects: Tensor | Batch | Valuation, mask: Tensor | None = None) -> Tensor:
        """(scenes, objects, width) -> (scenes,), or (scenes, targets) for several targets."""
        if not torch.is_grad_enabled() and not isinstance(objects, Valuation):
            pieces = self.grounding(objects, mask).batch.pieces()
            return torch.cat([self.read(self.chain(piece)) for piece in pieces]).squeeze(1)
        truths = self.read(self.chain(objects, mask)).squeeze(1)
        if torch.is_grad_enabled() and (idle := self._maybe_idle(truths)):
            truths = truths + torch.cat([parameter.flatten()[:0] for parameter in idle]).sum()
        return truths

    def _maybe_idle(self, truths: Tensor) -> list[nn.Parameter]:
        """Parameters that must get a gradient, if only 0, though this batch may not reach them.

        DistributedDataParallel waits for one on every parameter, and ``backward`` needs some.
        """
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return [parameter for parameter in self.parameters() if parameter.requires_grad]
        if truths.requires_grad:
            return []
        needed = self.program.needs(self.targets) & self.grounding.functions.keys()
        return [one for name in needed for one in self.grounding[name].parameters()]

    def read(self, chaining: Chaining) -> Tensor:
        """(examples, targets)."""
        if not self.targets:
            raise RulesightError(f"The rules have no target. Define {DEFAULT_TARGET}(X).")
        return self._by_example(chaining, [chaining.block(target) for target in self.targets])

    def _by_example(self, chaining: Chaining, columns: list[Tensor]) -> Tensor:
        blocks, real = torch.stack(columns, -1), chaining.batch.mask
        if self.arity == 2:
            apart = ~torch.eye(real.shape[1], dtype=torch.bool, device=real.device)
            real = real[:, :, None] & real[:, None] & apart
        return blocks[real] if self.arity else blocks

    def batches(self, scenes: Scenes) -> Iterator[np.ndarray]:
        """Indexes of scenes whose blocks fit in memory together."""
        domains = self.program.language.domains
        needed = [self.program.signatures[name] for name in self.program.needs(self.targets)]
        arity = max([2, *(one.objects for one in needed if not one.neural)])
        arity += any(  # two counts are compared level by level
            len(self.program.countings[one.name].sources) > 1 and one.objects == arity
            for one in needed
            if one.name in self.program.countings
        )
        depth = max([1, *(math.prod(len(domains[t]) for t in s.constant_types) for s in needed)])
        return batch_indexes(scenes.counts, arity, depth)

    @property
    def target_clauses(self) -> list[Clause]:
        return [rule.clause for rule in self._target_rules()]

    def _target_rules(self) -> list[Rule]:
        return [rule for target in self.targets for rule in self.program.rules.get(target, ())]

    def truths(self, scenes: Scenes) -> np.ndarray:
        """(examples, targets) verdicts for any number of scenes, in batches of bounded memory."""
        return self._verdicts(scenes, self.read, len(self.targets))

    def truths_by_clause(self, scenes: Scenes) -> tuple[np.ndarray, np.ndarray]:
        """``truths``, and the (examples, target clauses) verdicts that they are the greatest of."""
        rules, targets = self._target_rules(), len(self.targets)

        def read(chaining: Chaining) -> Tensor:
            blocks = [chaining.block(target) for target in self.targets]
            return self._by_example(chaining, blocks + [chaining.derive(rule) for rule in rules])

        verdicts = self._verdicts(scenes, read, targets + len(rules))
        return verdicts[:, :targets], verdicts[:, targets:]

    @torch.no_grad()
    def _verdicts(
        self, scenes: Scenes, read: Callable[[Chaining], Tensor], width: int
    ) -> np.ndarray:
        scenes = scenes.conform(self.grounding.schema)
        examples = examples_per_scene(scenes.counts, self.arity).sum()
        truths = np.zeros((examples, width), dtype=np.float32)
        for part in self.batches(scenes):
            batch = Batch.of(scenes[part], self.grounding.device)
            rows = example_rows(scenes.counts, self.arity, part) if self.arity else part
            truths[rows] = read(self.judge(batch)).cpu().numpy()
        return truths

    def extra_repr(self) -> str:
        return "\n".join(map(str, (*self.program.clauses, *self.program.candidates)))

"""Forward chaining on one batch: stratum by stratum, and only over what a query needs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce

import torch
from torch import Tensor

from rulesight.logic.language import IMAGE, OBJECT
from rulesight.logic.program import Program, Rule, Tally
from rulesight.logic.syntax import Constant, Variable
from rulesight.reasoning.join import Bindings, Join
from rulesight.valuation.grounding import Valuation, ground_atoms

WEIGHTED_ROUNDS = 50
_UNDERFLOW = 1e-20


class Chaining:
    """Derives the block of any predicate, laid out as in the valuation tensor.

    ``weights`` is (slots, candidates). With ``sharpness``, the maximum over bindings is smoothed.
    """

    def __init__(
        self,
        program: Program,
        valuation: Valuation,
        weights: Tensor | None = None,
        sharpness: float | None = None,
    ) -> None:
        self.program, self.valuation, self.batch = program, valuation, valuation.batch
        self.weights, self.sharpness = weights, sharpness
        self._blocks: dict[str, Tensor] = {}
        self._derived: dict[Rule, Tensor] = {}
        self._focus: dict[Rule, Bindings] = {}

    def block(self, predicate: str) -> Tensor:
        if self.program.signatures[predicate].neural:
            return self.valuation.block(predicate)
        if predicate not in self._blocks:
            for stratum in self.program.strata(predicate):
                if stratum[0] not in self._blocks:
                    self._solve(stratum)
        return self._blocks[predicate] if predicate in self._blocks else self._false(predicate)

    def assume(self, predicate: str, block: Tensor) -> None:
        """Takes these truths in place of what the rules would derive."""
        self._blocks[predicate] = block

    def matrix(self, predicates: Iterable[str]) -> tuple[Tensor, list[str]]:
        """These predicates as (scenes, ground atoms), and the atoms' names."""
        signatures = [self.program.signatures[name] for name in predicates]
        return ground_atoms(self.block, signatures, self.valuation)

    def join(self, rule: Rule) -> Join:
        return Join(rule, self.program.language, self.valuation, self.block)

    def refresh(self, changed: set[str], weights: Tensor | None = None) -> None:
        """Forgets what depends on the ``changed`` neural predicates or on the rule weights."""
        self.weights = weights
        self.valuation.forget(changed)
        stale = changed | {clause.head.predicate for clause in self.program.candidates}
        needs = self.program.needs
        self._blocks = {
            name: one for name, one in self._blocks.items() if not needs([name]) & stale
        }
        self._derived = {
            rule: one for rule, one in self._derived.items() if not needs(rule.uses) & stale
        }

    @torch.no_grad()
    def focus(self, changing: set[str], most: int) -> None:
        """From now on, evaluates the rules about a whole scene that use ``changing`` predicates
        on only their ``most`` best bindings in each scene, which carry the maximum's gradient.
        """
        self._focus = {}
        self.refresh(changing, self.weights)
        self._focus = {
            rule: self.best_bindings(rule, most)[0]
            for name, rules in self.program.rules.items()
            if self.program.signatures[name].types == (IMAGE,)
            and not self.program.is_recursive(name)
            for rule in rules
            if rule.objects and self.program.needs(rule.uses) & changing
        }
        self.refresh(changing, self.weights)

    def best_bindings(
        self, rule: Rule, most: int = 1, start: Bindings | None = None
    ) -> tuple[Bindings, Tensor]:
        """The best bindings of all of a rule's objects in each scene, and their truths."""
        join = self.join(rule)
        none = self.batch.mask.new_zeros(0, dtype=torch.int64)
        best, values = Bindings(none, dict.fromkeys(rule.objects, none)), join.floor[:0]
        for rows, last, truths in join.run(start):
            truths = truths.flatten(0, -3).amax(0) if join.axes else truths
            kept, objects = truths.nonzero(as_tuple=True)
            rows = rows.extend(kept, last, objects)
            both = {
                name: torch.cat([best.objects[name], rows.objects[name]]) for name in rule.objects
            }
            scene = torch.cat([best.scene, rows.scene])
            values = torch.cat([values, truths[kept, objects]])
            order = values.argsort(descending=True, stable=True)
            ranked, within = scene[order].sort(stable=True)
            rank = torch.arange(len(ranked), device=ranked.device) - torch.searchsorted(
                ranked, ranked
            )
            chosen = order[within[rank < most]]
            best, values = Bindings(scene, both).take(chosen), values[chosen]
            full = order[within[rank == most - 1]]
            join.floor[scene[full]] = values[(rank[rank < most] == most - 1)].detach()
        return best, values

    def _false(self, predicate: str) -> Tensor:
        return self.batch.vectors.new_zeros(
            self.valuation.shape(self.program.signatures[predicate])
        )

    def _solve(self, stratum: Sequence[str]) -> None:
        if not self.program.is_recursive(stratum[0]):
            self._blocks[stratum[0]] = self._infer(stratum[0])
            return
        rules = [rule for name in stratum for rule in self.program.rules[name]]
        # A maximum of products settles after finitely many rounds. A weighted mixture only
        # converges, and a smoothed maximum need not, so recursion is never smoothed.
        weighted = any(rule.candidate is not None for rule in rules)
        sharpness, self.sharpness = self.sharpness, None
        self._blocks |= {name: self._false(name) for name in stratum}
        settled, rounds = False, 0
        while not settled and not (
            weighted and rounds > WEIGHTED_ROUNDS + self.batch.mask.shape[1]
        ):
            for rule in rules:
                if rule.uses & {*stratum}:
                    self._derived.pop(rule, None)
            blocks = {name: self._infer(name) for name in stratum}
            settled = all(torch.equal(blocks[name], self._blocks[name]) for name in stratum)
            self._blocks |= blocks
            rounds += 1
        self.sharpness = sharpness

    def _infer(self, predicate: str) -> Tensor:
        if tally := self.program.tallies.get(predicate):
            return _count(tally, self.block(tally.source))
        facts, parts, candidates = [], [], {}
        for rule in self.program.rules[predicate]:
            if rule.candidate is not None and self.weights is not None:
                candidates[rule.candidate] = self.derive(rule)
            elif rule.conditions or rule.types:
                parts.append(self.derive(rule))
            else:
                facts.append(rule)
        if facts:
            parts.append(self._assert(predicate, facts))
        if candidates and self.weights is not None:
            stacked = torch.stack([*candidates.values()])
            slots = torch.tensordot(self.weights[:, [*candidates]].to(stacked), stacked, dims=1)
            parts.append(reduce(lambda a, b: a + b - a * b, slots).clamp(0, 1))
        return reduce(torch.maximum, parts)

    def _assert(self, predicate: str, facts: list[Rule]) -> Tensor:
        types, domains = self.program.signatures[predicate].types, self.program.language.domains
        block = self._false(predicate)
        places = [{name: i for i, name in enumerate(domains[type_])} for type_ in types]
        index = [
            [place[fact.head.terms[i].name] for fact in facts] for i, place in enumerate(places)
        ]
        block[(*index, ...)] = 1
        return block

    def derive(self, rule: Rule) -> Tensor:
        """What one rule contributes to its head's block."""
        if rule not in self._derived:
            self._derived[rule] = self._derive(rule)
        return self._derived[rule]

    def _derive(self, rule: Rule) -> Tensor:
        join, (scenes, most) = self.join(rule), self.batch.mask.shape
        self.valuation.shape(self.program.signatures[rule.head.predicate])
        kept = [term for term in rule.head.terms if rule.types.get(term) == OBJECT]  # type: ignore[arg-type]
        cells, values = [], []
        for rows, last, truths in join.run(self._focus.get(rule)):
            if last not in kept:
                truths = truths.amax(-1, keepdim=True)
            cell = rows.scene[:, None]
            for term in kept:
                every = torch.arange(most, device=cell.device)
                cell = cell * most + (every if term == last else rows.objects[term][:, None])  # type: ignore[index]
            cells.append(cell.flatten())
            values.append(truths.flatten(-2))
            if not kept and not join.axes and not truths.requires_grad and self.sharpness is None:
                join.floor.scatter_reduce_(0, cells[-1], values[-1], "amax")
        merged = self._maximum(torch.cat(values, -1), torch.cat(cells), scenes * most ** len(kept))
        return self._to_head(rule, join.axes, merged).unflatten(-1, (scenes, *[most] * len(kept)))

    def _maximum(self, values: Tensor, cells: Tensor, size: int) -> Tensor:
        """The largest value in each cell; smoothed, a mean that leans towards it."""
        zeros, index = values.new_zeros(*values.shape[:-1], size), cells.expand_as(values)
        largest = zeros.scatter_reduce(-1, index, values, "amax")
        if self.sharpness is None:
            return largest
        lean = (values / largest.gather(-1, index).clamp(min=_UNDERFLOW)) ** self.sharpness
        total = zeros.scatter_add(-1, index, lean).clamp(min=1)
        return zeros.scatter_add(-1, index, lean * values) / total

    def _to_head(self, rule: Rule, axes: list[Variable], merged: Tensor) -> Tensor:
        """Moves truths from the body's constant variables to the head's constant arguments."""
        signature, domains = (
            self.program.signatures[rule.head.predicate],
            self.program.language.domains,
        )
        if not signature.constant_types:
            return merged.reshape(-1)
        sizes = [len(domains[type_]) for type_ in signature.constant_types]
        typed = zip(rule.head.terms, signature.types, strict=True)
        terms = [(term, type_) for term, type_ in typed if type_ not in (OBJECT, IMAGE)]
        grids = torch.meshgrid(
            [torch.arange(size).to(merged.device) for size in sizes], indexing="ij"
        )
        index, matches = [torch.zeros_like(grids[0])] * len(axes), torch.ones_like(grids[0]).bool()
        seen: dict[Variable, Tensor] = {}
        for (term, type_), grid in zip(terms, grids, strict=True):
            if isinstance(term, Constant):
                matches &= grid == domains[type_].index(term.name)
            else:
                matches &= grid == seen.setdefault(term, grid)
                index[axes.index(term)] = grid % merged.shape[axes.index(term)]
        return merged[tuple(index)] * matches[..., None]


def _count(tally: Tally, truths: Tensor) -> Tensor:
    """At least n is the product of the n largest truths, just as with n distinct variables."""

    def at_least(number: int) -> Tensor:
        if number > truths.shape[-1]:
            return truths.new_zeros(truths.shape[:-1])
        return truths.topk(number).values.prod(-1)

    bound, number = tally.count.bound, tally.count.number
    if bound == "at_least":
        return at_least(number)
    at_most = 1 - at_least(number + 1)
    return at_most if bound == "at_most" else at_most * at_least(number)

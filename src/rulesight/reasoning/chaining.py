"""Forward chaining on one batch: stratum by stratum, and only over what a query needs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from itertools import count

import torch
from torch import Tensor

from rulesight.fuzzy.aggregators import pooled
from rulesight.logic.language import IMAGE, IN, OBJECT, look_up
from rulesight.logic.program import Program, Rule
from rulesight.logic.syntax import Constant, Variable
from rulesight.reasoning.conjunctions import PRODUCT, WEAKEST_LINK, Conjunction, decided
from rulesight.reasoning.counting import compare_counts
from rulesight.reasoning.join import Bindings, Join
from rulesight.reasoning.maximum import Maximum, Pool
from rulesight.valuation.tensor import Valuation, ground_atoms

WEIGHTED_ROUNDS = 50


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
        conjunction: Conjunction = PRODUCT,
    ) -> None:
        self.program, self.valuation, self.batch = program, valuation, valuation.batch
        self.weights, self.sharpness, self.conjunction = weights, sharpness, conjunction
        self._blocks: dict[str, Tensor] = {}
        self._derived: dict[Rule, Tensor] = {}
        self._focus: dict[Rule, Bindings] = {}

    def block(self, predicate: str) -> Tensor:
        if look_up([predicate], self.program.signatures)[0].neural:
            return self.valuation.block(predicate)
        if predicate not in self._blocks:
            for stratum in self.program.strata(predicate):
                if unsolved := [name for name in stratum if name not in self._blocks]:
                    self._solve(unsolved)
        return self._blocks[predicate] if predicate in self._blocks else self._false(predicate)

    def assume(self, predicate: str, block: Tensor) -> None:
        """Takes these truths in place of what the rules would derive."""
        self._blocks[predicate] = block

    def matrix(self, predicates: Iterable[str]) -> tuple[Tensor, list[str]]:
        """These predicates as (scenes, ground atoms), and the atoms' names."""
        signatures = look_up(predicates, self.program.signatures)
        return ground_atoms(self.block, signatures, self.valuation)

    @cached_property
    def present(self) -> Tensor:
        """(scenes, objects). In a verdict, no variable stands for an object that is not there."""
        if self.conjunction is WEAKEST_LINK:
            return decided(self.valuation.block(IN))
        return self.batch.mask.to(self.batch.vectors.dtype)

    def join(self, rule: Rule) -> Join:
        return Join(rule, self)

    def refresh(self, changed: set[str], weights: Tensor | None) -> None:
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
        best = Bindings(none, dict.fromkeys(rule.objects, none))
        values = self.batch.vectors.new_zeros(0)
        for rows, last, truths in join.run(start):
            truths = join.best(truths)
            if most == 1:
                top, objects = truths.max(-1, keepdim=True)
            else:
                top, objects = truths.topk(min(most, truths.shape[-1]))
            kept, places = join.survivors(top[(None,) * len(join.axes)], rows.scene)
            best = best.followed_by(rows.extend(kept, last, objects[kept, places]))
            values = torch.cat([values, top[kept, places]])
            order, rank = rank_in_scene(best.scene, values)
            worst = order[rank == most - 1]
            join.floor[best.scene[worst]] = values.detach()[worst]
            best, values = best.take(order[rank < most]), values[order[rank < most]]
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
        rounds = range(WEIGHTED_ROUNDS + self.batch.mask.shape[1]) if weighted else count()
        self._blocks |= {name: self._false(name) for name in stratum}
        grown = {*stratum}
        for number in rounds:
            stale = [rule for rule in rules if not grown.isdisjoint(rule.uses)]
            for rule in stale:
                self._derived.pop(rule, None)
            heads = dict.fromkeys(rule.head.predicate for rule in stale) if number else stratum
            blocks = {name: self._infer(name) for name in heads}
            grown = {name for name in blocks if (blocks[name] > self._blocks[name]).any()}
            self._blocks |= blocks
            if not grown:
                break

    def _infer(self, predicate: str) -> Tensor:
        if counting := self.program.countings.get(predicate):
            signatures = self.program.signatures
            self.valuation.shape(signatures[predicate])  # refuses a block that is too large
            return compare_counts(counting, signatures, self.block, self.present, self.conjunction)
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
        if self.conjunction.pools and len(parts) > 1 and not self.program.is_recursive(predicate):
            return pooled(torch.stack(parts), 0)
        return reduce(torch.maximum, parts)

    def _assert(self, predicate: str, facts: list[Rule]) -> Tensor:
        types, domains = self.program.signatures[predicate].types, self.program.language.domains
        block = self._false(predicate)
        places = [{name: i for i, name in enumerate(domains[type_])} for type_ in types]
        index = [
            [place[fact.head.terms[i].name] for fact in facts] for i, place in enumerate(places)
        ]
        block[tuple(torch.tensor(one, device=block.device) for one in index)] = 1
        return block

    def derive(self, rule: Rule) -> Tensor:
        """What one rule contributes to its head's block."""
        if rule not in self._derived:
            self._derived[rule] = self._derive(rule)
        return self._derived[rule]

    def _derive(self, rule: Rule) -> Tensor:
        join, (scenes, most) = self.join(rule), self.batch.mask.shape
        self.valuation.shape(self.program.signatures[rule.head.predicate])  # refuses one too large
        kept, every = rule.objects_in(rule.head), torch.arange(most, device=join.mask.device)
        recursive = self.program.is_recursive(rule.head.predicate)
        size, sharpness = scenes * most ** len(kept), None if recursive else self.sharpness
        maximum = Pool(size) if join.pools else Maximum(size, sharpness)
        every_binding = join.pools or sharpness
        only_best = not (kept or every_binding or {*rule.axes} & {*rule.head.terms})
        start = self._focus.get(rule)
        if start is None and only_best and join.crowded and torch.is_grad_enabled():
            start = self._winners(rule)
        for rows, last, truths in join.run(start):
            if last not in kept and not every_binding:
                truths = truths.amax(-1, keepdim=True)
            cell = rows.scene[:, None]
            for term in kept:
                cell = cell * most + (every if term == last else rows.objects[term][:, None])
            maximum.add(cell.expand(truths.shape[-2:]).flatten(), truths.flatten(-2))
            if only_best and not truths.requires_grad:
                join.floor.scatter_reduce_(0, rows.scene, truths.flatten(), "amax")
        merged = self._to_head(rule, join.axes, maximum.result())
        return merged.unflatten(-1, (scenes, *[most] * len(kept)))

    def _winners(self, rule: Rule) -> Bindings:
        """Each scene's best binding, found without recording the gradients of all the others."""
        none = self.batch.mask.new_zeros(0, dtype=torch.int64)
        # A run on no rows computes the blocks that the rule reads, with their gradients.
        next(self.join(rule).run(Bindings(none, {})))
        with torch.no_grad():
            return self.best_bindings(rule)[0]

    def _to_head(self, rule: Rule, axes: list[Variable], merged: Tensor) -> Tensor:
        """Moves truths from the body's constant variables to the head's constant arguments."""
        signature = self.program.signatures[rule.head.predicate]
        domains = self.program.language.domains
        if not signature.constant_types:
            return merged.reshape(-1)
        sizes = [len(domains[type_]) for type_ in signature.constant_types]
        typed = zip(rule.head.terms, signature.types, strict=True)
        terms = [(term, type_) for term, type_ in typed if type_ not in (OBJECT, IMAGE)]
        ranges = [torch.arange(size, device=merged.device) for size in sizes]
        grids = torch.meshgrid(ranges, indexing="ij")
        index, matches = [torch.zeros_like(grids[0])] * len(axes), torch.ones_like(grids[0]).bool()
        seen: dict[Variable, Tensor] = {}
        for (term, type_), grid in zip(terms, grids, strict=True):
            if isinstance(term, Constant):
                matches &= grid == domains[type_].index(term.name)
            else:
                matches &= grid == seen.setdefault(term, grid)
                index[axes.index(term)] = grid % merged.shape[axes.index(term)]
        return merged[tuple(index)] * matches[..., None]


def rank_in_scene(scene: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """The rows by scene and then from best to worst, and each one's place within its scene."""
    order = values.argsort(descending=True, stable=True)
    scene, by_scene = scene[order].sort(stable=True)
    first = torch.searchsorted(scene, scene)
    return order[by_scene], torch.arange(len(scene), device=scene.device) - first

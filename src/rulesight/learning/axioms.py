"""Knowledge bases about scenes.

Within a scene, "exists" is the best binding and "for all" the worst, so on facts of 0 and 1 an
axiom is exactly as true as in classical logic. Across scenes "for all" is the p-mean error,
which lets every scene that violates the axiom carry a gradient.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

import torch
from torch import Tensor

from rulesight.errors import RulesightError, suggest
from rulesight.fuzzy import aggregators
from rulesight.fuzzy.connectives import AndProd, ImpliesReichenbach, OrProbSum
from rulesight.fuzzy.quantifiers import AggregMax, AggregMin, ExistsPooled, ForallPooled
from rulesight.logic.checks import check_defined, infer_signatures, variable_types
from rulesight.logic.formulas import (
    Axiom,
    Binder,
    Connected,
    Formula,
    Negation,
    Quantified,
    rewrite_quantifiers,
    walk,
    with_domains,
)
from rulesight.logic.language import IMAGE, OBJECT, Language, Signature
from rulesight.logic.syntax import Atom, Clause, Constant, Differ, Variable
from rulesight.ltn.evaluation import Argument, Evaluator, Semantics
from rulesight.ltn.scope import Individuals, Scope

Block = Callable[[str], Tensor]

BINDINGS_AT_ONCE = 2**22

_SEMANTICS = Semantics(
    conjunction=AndProd(stable=False),
    disjunction=OrProbSum(stable=False),
    implication=ImpliesReichenbach(stable=False),
    forall=AggregMin(),
    exists=AggregMax(),
)
_POOLED = replace(_SEMANTICS, forall=ForallPooled(), exists=ExistsPooled())
_NOT_PADDING = "#real"
_IN_SCOPE = "#scope"


@dataclass(frozen=True)
class _AboutOneScene:
    """What an axiom says of every scene (or else of some scene) that passes the guard."""

    of_every_scene: bool
    body: Formula
    guard: Formula | None = None
    image: Variable | None = None


class SceneAxioms:
    """Axioms checked against a language, such as ``Program.language``.

    ``defined`` names the predicates that have rules, such as ``Program.rules``. An axiom
    cannot mention one that is only declared, since that would be false everywhere.
    """

    def __init__(
        self, axioms: Sequence[Axiom], language: Language, defined: Collection[str]
    ) -> None:
        self.axioms, self.language = tuple(axioms), language
        self.names = tuple(axiom.name for axiom in axioms)
        self.weights = tuple(axiom.weight for axiom in axioms)
        each = [[one for one, _ in walk(a.formula) if isinstance(one, Atom)] for a in axioms]
        used = [atom for own in each for atom in own]
        self.mentions = tuple(frozenset(atom.predicate for atom in own) for own in each)
        self.predicates = frozenset(atom.predicate for atom in used)
        _check_predicates(used, language, defined)
        self._parts = [_about_one_scene(_typed(axiom.formula, language)) for axiom in axioms]
        self.universal = tuple(part.of_every_scene for part in self._parts)

    def scene_truths(self, block: Block, mask: Tensor, pooled: bool = False) -> Tensor:
        """(axioms, scenes). Those of several batches can be joined along the scenes.

        ``block(name)`` is (*constant arguments, scenes, *object arguments), and ``mask`` marks
        the real objects. ``pooled`` quantifiers pass a gradient to every binding.
        """
        block, semantics = cache(block), _POOLED if pooled else _SEMANTICS
        return torch.stack(
            [self._in_each_scene(one, block, mask, semantics) for one in self._parts]
        )

    def over_scenes(self, scene_truths: Tensor) -> Tensor:
        """(axioms, scenes) -> (axioms,): each axiom's satisfaction."""
        every = aggregators.p_mean_error(scene_truths, _SEMANTICS.p, dim=1)
        some = aggregators.maximum(scene_truths, dim=1)
        return every.where(torch.tensor(self.universal, device=every.device), some)

    def truths(self, block: Block, mask: Tensor) -> Tensor:
        """(axioms,): each axiom's satisfaction on one batch."""
        return self.over_scenes(self.scene_truths(block, mask))

    def violations(self, scene_truths: Tensor, most: int = 5) -> list[list[tuple[int, float]]]:
        """For each axiom, the scenes in which its truth is below one half, the worst first.

        No one scene is to blame for an axiom that says that some image exists.
        """
        truths, scenes = (rows[:, :most].tolist() for rows in scene_truths.sort(stable=True))
        return [
            [pair for pair in zip(*rows, strict=True) if pair[1] < 0.5 and part.of_every_scene]
            for part, *rows in zip(self._parts, scenes, truths, strict=True)
        ]

    def _in_each_scene(
        self, part: _AboutOneScene, block: Block, mask: Tensor, semantics: Semantics
    ) -> Tensor:
        world = _SceneWorld(self.language, block, mask, torch.arange(len(mask), device=mask.device))
        width = max(map(Evaluator(world, _SEMANTICS).width, filter(None, (part.body, part.guard))))
        results = []
        for scenes in world.scenes.split(max(1, BINDINGS_AT_ONCE // max(width, 1))):
            evaluator = Evaluator(replace(world, scenes=scenes), semantics)
            bindings = {part.image: Individuals(IMAGE, scenes)} if part.image else {}
            scope = Scope((len(scenes),), bindings)
            truths = evaluator.truth(part.body, scope)
            if part.guard:
                truths = truths.where(
                    evaluator.holds(part.guard, scope), float(part.of_every_scene)
                )
            results.append(truths.expand(len(scenes)))
        return torch.cat(results)


@dataclass
class _SceneWorld:
    """Some ``scenes`` of a batch, which lie along the last axis of every result."""

    language: Language
    block: Block
    mask: Tensor
    scenes: Tensor

    @property
    def device(self) -> torch.device:
        return self.mask.device

    def size(self, domain: str) -> int:
        return self.mask.shape[1] if domain == OBJECT else len(self.language.domains[domain])

    def truths(self, atom: Atom, arguments: Sequence[Argument], scope: Scope) -> Tensor:
        if atom.predicate == _NOT_PADDING:
            return self.mask[self.scenes, self._place(arguments[0], OBJECT)].float()
        typed = list(zip(arguments, self.language.signatures[atom.predicate].types, strict=True))
        values = [self._place(a, type_) for a, type_ in typed if type_ not in (OBJECT, IMAGE)]
        objects = [self._place(a, type_) for a, type_ in typed if type_ == OBJECT]
        return self.block(atom.predicate)[(*values, self.scenes, *objects)]

    def differ(self, left: Argument, right: Argument) -> Tensor:
        type_ = next(side.domain for side in (left, right) if isinstance(side, Individuals))
        return self._place(left, type_) != self._place(right, type_)

    def _place(self, argument: Argument, type_: str) -> Tensor:
        if isinstance(argument, Constant):
            return self.scenes.new_tensor([self.language.domains[type_].index(argument.name)])
        return argument.positions


def _check_predicates(used: Sequence[Atom], language: Language, defined: Collection[str]) -> None:
    """Puts the atoms through the checks of clauses, as the body of one."""
    heads = [
        Clause(Atom(name, ()))
        for name, signature in language.signatures.items()
        if not signature.neural and "#" not in name and name in defined
    ]
    clauses = [Clause(Atom(_IN_SCOPE, ()), tuple(used))]
    check_defined([*heads, *clauses], language)
    infer_signatures(clauses, language)


def _typed(formula: Formula, language: Language) -> Formula:
    """The formula with each variable's type as its domain, once all its uses agree with that."""

    def type_of(quantified: Quantified, binder: Binder) -> str:
        if len(quantified.groups) < len(quantified.binders):
            raise RulesightError("diag has no meaning in an axiom about scenes.", quantified.where)
        uses = (
            type_
            for part, _ in walk(quantified)
            if isinstance(part, Atom)
            for term, type_ in zip(
                part.terms, language.signatures[part.predicate].types, strict=True
            )
            if term == binder.variable
        )
        type_ = binder.domain or next(uses, None) or quantified.written_domain(binder)
        if type_ is None:
            problem = f"no predicate shows the type of {binder}."
            raise RulesightError(f"{problem} Write it, as in '{binder} in object'.", binder.where)
        known = (IMAGE, OBJECT, *language.domains)
        for spelling in (type_, type_.removesuffix("s")):
            if spelling in known:
                return spelling
        raise RulesightError(f"'{type_}' is not a type. {suggest(type_, known)}", binder.where)

    formula = with_domains(formula, type_of)
    for part, scope in walk(formula):
        if isinstance(part, Atom | Differ):
            # Checked as the body of a clause whose head fixes the types of the variables.
            own = tuple(dict.fromkeys(term for term in part.terms if isinstance(term, Variable)))
            head = Signature(_IN_SCOPE, tuple(str(scope[variable].domain) for variable in own))
            extended = replace(language, signatures={**language.signatures, _IN_SCOPE: head})
            variable_types(Clause(Atom(_IN_SCOPE, own, part.where), (part,)), extended)
    return formula


def _about_one_scene(formula: Formula) -> _AboutOneScene:
    """Takes the image out of the outermost quantifier. With no image, it holds of every one."""
    if isinstance(formula, Negation):
        inner = _about_one_scene(formula.body)
        of_every_scene = not inner.of_every_scene if inner.image else True
        return replace(inner, of_every_scene=of_every_scene, body=Negation(inner.body))
    binders = formula.binders if isinstance(formula, Quantified) else ()
    image = next((binder for binder in binders if binder.domain == IMAGE), None)
    if image is None or not isinstance(formula, Quantified):
        return _AboutOneScene(True, _guard_objects(formula))
    if others := tuple(group for group in formula.groups if group != (image,)):
        body, guard = _guard_objects(replace(formula, groups=others)), None
    else:
        body, guard = _guard_objects(formula.body), formula.guard and _guard_objects(formula.guard)
    return _AboutOneScene(formula.universal, body, guard, image.variable)


def _guard_objects(formula: Formula) -> Formula:
    """Restricts each object variable to real objects that no other one in scope stands for."""

    def guarded(quantified: Quantified, outer: tuple[Binder, ...]) -> Quantified:
        taken = [binder.variable for binder in outer if binder.domain == OBJECT]
        conditions: list[Formula] = []
        for binder in quantified.binders:
            if binder.domain == IMAGE:
                raise RulesightError(
                    "an axiom has one image variable, in its outermost quantifier. "
                    f"Move {binder.variable} there, or split the axiom in two.",
                    binder.where,
                )
            if binder.domain == OBJECT:
                conditions.append(Atom(_NOT_PADDING, (binder.variable,)))
                conditions += [Differ((binder.variable, other)) for other in taken]
                taken.append(binder.variable)
        conditions += [quantified.guard] if quantified.guard else []
        return replace(
            quantified, guard=Connected("and", tuple(conditions)) if conditions else None
        )

    return rewrite_quantifiers(formula, guarded)

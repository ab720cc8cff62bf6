"""Finds the mistakes in a program that show without any data. Only an edited run needs torch."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from rulesight.errors import RulesightError, suggest, warn
from rulesight.logic.checks import infer_signatures
from rulesight.logic.dependencies import possible_targets
from rulesight.logic.language import DEFAULT_TARGET, IMAGE, OBJECT, Language, Signature
from rulesight.logic.syntax import Atom, Constant, atoms, quantities
from rulesight.runs.implied_keys import image_terms, meant_by
from rulesight.runs.run_folder import Run
from rulesight.scenes.labels import TRUE, targets_by_class
from rulesight.scenes.schema import KANDINSKY, STANDARD_VALUES
from rulesight.valuation.descriptions import TWO, predicates_of, quantities_of

_VALUE = "value"


def checked(run: Run, predicates: Sequence[Any]) -> Run:
    """Raises what ``evaluate`` would. Written rules come back with their targets recorded."""
    if run.record.summary is None:
        return _with_targets(run)
    if run.edited and (predicates or not run.record.plugins):
        from rulesight.runs.model import Model

        Model(run, predicates, "cpu").reasoner()
    return run


def no_target(run: Run) -> RulesightError:
    heads = {clause.head.predicate for clause in run.files.clauses}
    target = next(iter(run.record.targets.values()), DEFAULT_TARGET)
    hint = f" {suggest(target, heads)}" if heads else ""
    if heads and not run.record.targets:
        hint += " If the target is about objects, name it with --target."
    return RulesightError(f"{run.source} has no clause for {target}(X).{hint}")


def _with_targets(run: Run) -> Run:
    signatures, record = _signatures(run), run.record
    if record.targets:
        if not (run.has_rule or record.fallback or record.per_label):
            raise no_target(run)
        target = signatures.get(record.targets.get(TRUE, ""))
        return replace(run, record=replace(record, arity=min(target.objects, 2))) if target else run
    possible = possible_targets(run.files.clauses, run.files.background)
    if possible == [DEFAULT_TARGET] or not signatures:
        return run
    if not (names := [name for name in possible if signatures[name].types == (IMAGE,)]):
        raise no_target(run)
    return replace(run, record=replace(record, targets=targets_by_class(names)))


def _signatures(run: Run) -> dict[str, Signature]:
    """Those of written rules; none where only their data could tell.

    A name that is not built in may be a key of the data, so it is no mistake yet.
    """
    clauses = run.files.all_clauses
    literals = [literal for clause in clauses for literal in clause.body]
    heads = {clause.head.predicate for clause in clauses}
    types = {name: one.types for name, one in predicates_of(KANDINSKY).items()}
    types |= {f"{word}_{name}_pair": TWO for word in ("same", "diff") for name in STANDARD_VALUES}
    types = {name: own for name, own in types.items() if name not in heads}
    types |= {name: one.types for name, one in run.files.signatures.items()}
    images = image_terms(clauses)

    def guessed(atom: Atom) -> tuple[str, ...]:
        own = (IMAGE if term in images else OBJECT for term in atom.terms)
        return tuple(
            _VALUE if isinstance(t, Constant) else k for t, k in zip(atom.terms, own, strict=True)
        )

    known = {*types, *heads}
    for atom in atoms(literals):
        _warn_if_misspelt(atom.predicate, known, atom)
        for term in atom.terms if atom.predicate in STANDARD_VALUES else ():
            if isinstance(term, Constant):
                _warn_if_misspelt(term.name, STANDARD_VALUES[atom.predicate], atom)
        if atom.predicate not in heads:
            types.setdefault(atom.predicate, guessed(atom))
    measured = {one.predicate: guessed(one) for one in quantities(literals)}
    measured |= {name: one.types for name, one in quantities_of(KANDINSKY).items()}
    language = Language(_signed(types), {}, quantities=_signed(measured))
    try:
        return infer_signatures(clauses, language)
    except RulesightError:
        return {}


def _signed(types: dict[str, tuple[str, ...]]) -> dict[str, Signature]:
    return {name: Signature(name, own) for name, own in types.items()}


def _warn_if_misspelt(name: str, known: Collection[str], atom: Atom) -> None:
    if name not in known and (meant := meant_by(name, known)):
        message = f"{atom.where}: this runs only on data that has '{name}'."
        warn(f"{message} Did you mean '{meant}'?")

"""Works out from the data, the language files and the settings what is to be learned."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rulesight.data.labelling import how_to_label
from rulesight.errors import RulesightError, abridge, warn
from rulesight.learning.examples import Examples
from rulesight.learning.settings import Settings
from rulesight.logic.clauses import parse_clauses
from rulesight.logic.language import DEFAULT_TARGET, IMAGE, IN, Signature
from rulesight.logic.language_files import CLAUSES, NEURAL_PREDS, LanguageFiles
from rulesight.logic.program import Program
from rulesight.logic.syntax import Atom, Clause, Constant, Literal, Variable, atom, atoms, quote
from rulesight.scenes.labels import (
    TEST,
    TRAIN,
    TRUE,
    VAL,
    classes_of,
    label_names,
)
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.subjects import target_arity
from rulesight.search.facts import present_only
from rulesight.valuation.grounding import Grounding

MAX_CLASSES = 100
X = Variable("X")


def language_files(settings: Settings) -> LanguageFiles:
    files = LanguageFiles.read(settings.lang) if settings.lang else LanguageFiles()
    if settings.neural_preds:
        files = files.with_file(NEURAL_PREDS, settings.neural_preds)
    if isinstance(settings.rules, str) and ":-" in settings.rules:
        return files.with_text(CLAUSES, settings.rules, "<rules>")
    return files.with_file(CLAUSES, Path(settings.rules)) if settings.rules else files


@dataclass(frozen=True)
class Task:
    """``targets`` maps each class or label to its predicate. ``given`` are the user's clauses
    for them: where the search starts, the candidates to weigh, or the fixed program."""

    targets: Mapping[str, str]
    background: Program
    given: tuple[Clause, ...]
    train: Examples
    val: Examples
    unlabelled: Examples

    @property
    def arity(self) -> int:
        """How many objects an example has."""
        return self.train.arity

    @classmethod
    def of(cls, scenes: Scenes, grounding: Grounding, settings: Settings) -> Task:
        if missing := sorted(grounding.language.unregistered):
            warn(f"{abridge(missing)}: declared, but left out for lack of a valuation function.")
        written = grounding.files.clauses
        for text in settings.candidates:
            written += parse_clauses(_terminated(text), "<candidates>")
        arity = target_arity(scenes.schema, settings.target)
        several: tuple[str, ...] = ()
        if arity:
            targets = {TRUE: str(settings.target)}
            parts = [present_only(scenes[scenes.in_split(one)]) for one in (TRAIN, VAL)]
            parts.append(scenes[:0])  # any scene may have objects with labels
        else:
            unlabelled = scenes[~scenes.labelled & ~scenes.in_split(TEST)]
            parts = [scenes.split(TRAIN), scenes.split(VAL), unlabelled]
            program = Program(grounding.language, written)
            several = label_names(parts[0].labels)
            targets = _targets(several or classes_of(parts[0].labels), program, grounding, settings)
        heads = {*targets.values()}
        given = tuple(clause for clause in written if clause.head.predicate in heads)
        background = Program(grounding.language, [one for one in written if one not in given])
        subjects = _objects(arity) or [X]
        if settings.concept:
            body = _concept(settings.concept, grounding)
            given = tuple(Clause(atom(head, *subjects), body) for head in targets.values())
        required = [one for text in settings.require for one in read_literals(text, background)]
        if required:
            given = given or tuple(Clause(atom(head, *subjects)) for head in targets.values())
            given = tuple(Clause(c.head, (*dict.fromkeys([*c.body, *required]),)) for c in given)
        labelled = (Examples.of(part, targets, arity, not several) for part in parts)
        splits = (replace(one, scenes=one.scenes.conform(grounding.schema)) for one in labelled)
        task = cls(targets, background, given, *splits)
        task._check_labels(scenes)
        return task

    def _check_labels(self, scenes: Scenes) -> None:
        if not len(self.train):
            found = "no labels" if not scenes.labelled.any() else "no labelled training split"
            raise RulesightError(f"The data has {found}. {how_to_label(scenes)}")
        truths = self.train.truths[~np.isnan(self.train.truths).all(1)]
        if not ((truths == 0).any(0) & (truths == 1).any(0)).any():
            label = str(truths.any()).lower() if self.arity else self.train.scenes.labels[0]
            raise RulesightError(
                f"All {len(truths)} training examples are labelled '{label}'. Learning a rule "
                f"needs positive and negative examples. {how_to_label(scenes)}"
            )
        if not len(self.train.scenes.vectors):
            raise RulesightError(
                "No training example has any object, so there is nothing to learn."
            )


def _targets(
    classes: tuple[str, ...], written: Program, grounding: Grounding, settings: Settings
) -> dict[str, str]:
    if len(classes) > MAX_CLASSES:
        raise RulesightError(
            f"The data has {len(classes)} classes or labels; the limit is {MAX_CLASSES}."
        )
    language, heads = grounding.language, written.implied_targets()
    taken = {
        name for name, one in written.signatures.items() if one.types != (IMAGE,) or one.neural
    }
    taken |= {clause.head.predicate for clause in language.background}
    if classes:
        return class_predicates(classes, taken)
    declared = [mode.predicate for mode in grounding.files.modes if mode.kind == "modeh"]
    implied = declared or (heads if len(heads) == 1 else [DEFAULT_TARGET])
    target = settings.target or implied[0]
    if target in taken:
        raise RulesightError(f"The target '{target}' is already a predicate. Set another target.")
    return {TRUE: target}


def class_predicates(classes: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """A predicate for each class: its name, as far as that makes a plain and unused word."""
    used, predicates = {*taken, "not", "at_least", "at_most", "exactly"}, {}
    for label in classes:
        name = re.sub(r"\W+", "_", re.sub("^-", "minus_", label.lower())).strip("_")
        while name in used or not name[:1].isalpha():
            name = f"class_{name}"
        used.add(name)
        predicates[label] = name
    return predicates


def _terminated(text: str) -> str:
    return text if text.rstrip().endswith(".") else f"{text}."


def _concept(name: str, grounding: Grounding) -> tuple[Literal, ...]:
    """The body that says "some objects have this property"."""
    if grounding[name] not in grounding.learnable.values():
        raise RulesightError(f"The predicate '{name}' has nothing to train.")
    signature = grounding.language.signatures[name]
    if signature.constant_types:
        raise RulesightError(f"'{name}' takes constants. Train it through fixed rules instead.")
    return (*(atom(IN, one, X) for one in _objects(signature.objects)), _general(signature))


def _general(signature: Signature, constants: Iterable[Constant] = ()) -> Atom:
    """The predicate about O1, O2 and so on, with these constants and then with any."""
    values = itertools.chain(constants, itertools.repeat(Variable("_")))
    terms = signature.arranged(_objects(signature.objects), values, X)
    return Atom(signature.name, tuple(terms))


def _objects(count: int) -> list[Variable]:
    return [Variable(f"O{i + 1}") for i in range(count)]


def read_literals(text: str, background: Program) -> tuple[Literal, ...]:
    """Literals as typed in a setting. A bare name, or ``color(red)``, is about O1, O2 and so on."""
    signatures = background.signatures
    text = quote(text) if text in signatures else text

    def completed(literal: Literal) -> Literal:
        if not isinstance(literal, Atom) or not (signature := signatures.get(literal.predicate)):
            return literal
        if len(literal.terms) >= len(signature.types):
            return literal
        constants = [term for term in literal.terms if isinstance(term, Constant)]
        return replace(_general(signature, constants), where=literal.where)

    clauses = parse_clauses(_terminated(f"setting :- {text}"), f"the setting '{text}'")
    return tuple(map(completed, clauses[0].body))


def read_forbidden(text: str, background: Program, grounding: Grounding) -> list[Atom]:
    """An attribute's name stands for every predicate that reads the attribute."""
    if text in grounding.schema.by_name:
        readers = [one.name for one in grounding.descriptions.values() if one.reads == text]
        return [atom(name) for name in dict.fromkeys([text, *readers])]
    return [*atoms(read_literals(text, background))]

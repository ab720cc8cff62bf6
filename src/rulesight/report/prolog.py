"""A model, and on request the facts of its scenes, as a file for SWI-Prolog."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch

from rulesight.files import SEAL
from rulesight.learning.examples import TRUE
from rulesight.logic.language import IMAGE, IN, OBJECT
from rulesight.logic.syntax import quote
from rulesight.reasoning.conjunctions import TRUE_ABOVE
from rulesight.reasoning.reasoner import Reasoner
from rulesight.report.crisp import FactFinder
from rulesight.report.findings import class_names
from rulesight.report.prolog_rules import Translator, call, constant, operand
from rulesight.report.writing import SIGNATURE
from rulesight.runs.model import Model, Predictions
from rulesight.valuation.batch import Batch

_OPENING = f"""\
% {SIGNATURE} ({SEAL}).
%
%   ?- predicted(Scene, Label).    the model's label for each scene
%   ?- scene_name(Scene, Name).    the image or scene that it stands for
%   ?- given_label(Scene, Label).  its label in the data
%
% A scene of your own is scene(s), in(o,s) for each object o, and the other dynamic predicates.
:- encoding(utf8).
:- style_check(-singleton).
:- style_check(-no_effect).
:- style_check(-discontiguous).
:- dynamic scene/1, scene_name/2, given_label/2, truest/2.
"""
_SUPPORT = """
some_scene(Scene) :- ( nonvar(Scene) -> true ; scene(Scene) )."""


def export(model: Model, predictions: Predictions | None = None) -> str:
    reasoner = predictions.reasoner if predictions else model.reasoner()
    writer = _Writer(reasoner, model.targets(reasoner))
    lines = [*writer.program(), *(writer.facts(predictions) if predictions else ())]
    return "\n".join(lines) + "\n"


def _text(name: str) -> str:
    """Always an atom, even for a name of digits."""
    quoted = constant(name)
    return quoted if quoted.startswith("'") else f"'{quoted}'"


class _Writer:
    def __init__(self, reasoner: Reasoner, targets: Mapping[str, str]) -> None:
        self.reasoner, self.targets = reasoner, targets
        self.translator = Translator(reasoner.program, reasoner.targets)
        self.finder = FactFinder(reasoner)
        self.stored = {
            name: self.translator.fresh(f"{name}_set")
            if self.finder.is_unordered(name)
            else self.translator.names[name]
            for name in (IN, *self.finder.predicates)
        }

    def program(self) -> Iterator[str]:
        translator, program = self.translator, self.reasoner.program
        yield _OPENING
        for name, written in translator.names.items():
            if written != quote(name):
                yield f"% {quote(name)} is called {written} here, since its name is taken."
            if self.stored.get(name, written) != written:
                yield f":- dynamic {self.stored[name]}/1."
            elif name not in program.rules:
                yield f":- dynamic {translator.indicator(name)}."
            elif program.is_recursive(name):
                yield f":- table {translator.indicator(name)}."
        for name, written in translator.names.items():
            for rule in program.rules.get(name, ()):
                yield f"\n% {rule.clause}\n" * bool(rule.conditions) + translator.clause(rule)
            if self.stored.get(name, written) != written:
                objects = ",".join(f"O{i}" for i in range(program.signatures[name].objects))
                yield f"\n{written}({objects}) :- msort([{objects}],Set), {self.stored[name]}(Set)."
        for type_ in sorted(translator.enumerated):
            for value in program.language.domains[type_]:
                yield f"type_value({constant(type_)},{constant(value)})."
        yield _SUPPORT
        yield self._prediction()

    def _prediction(self) -> str:
        names, labels = self.translator.names, [*self.targets]
        tests = [
            f"{names[target]}(Scene) -> Found = {operand(label)}"
            for label, target in self.targets.items()
        ]
        if labels == [TRUE]:
            tests.append("Found = false")
        else:
            tests = ["truest(Scene,Found) -> true", *tests, f"Found = {operand(labels[0])}"]
        choice = "\n    ; ".join(tests)
        body = ",\n    ".join(["some_scene(Scene)", f"( {choice} )", "Label = Found"])
        return f"\npredicted(Scene,Label) :-\n    {body}."

    @torch.no_grad()
    def facts(self, predictions: Predictions) -> Iterator[str]:
        scenes, verdicts = predictions.scenes, predictions.truths > 0.5
        classes = class_names(predictions)
        given = predictions.expected
        lines = [
            [f"\nscene(s{i}).", f"scene_name(s{i},{_text(name)})."]
            + [f"given_label(s{i},{constant(classes[given[i]])})."] * int(given[i] >= 0)
            for i, name in enumerate(scenes.names)
        ]
        if not predictions.binary:
            # Where the rules of several classes hold, or of none, only the truths decide.
            for i in np.flatnonzero(verdicts.sum(1) != 1):
                lines[i].append(
                    f"truest(s{i},{constant(classes[predictions.truths[i].argmax()])})."
                )
        for part in self.reasoner.batches(scenes):
            batch = Batch.of(scenes[part], self.reasoner.grounding.device)
            for index, fact in self._batch_facts(batch, part.tolist()):
                lines[index].append(fact)
        return (line for own in lines for line in own)

    def _batch_facts(self, batch: Batch, indexes: list[int]) -> Iterator[tuple[int, str]]:
        valuation, language = self.reasoner.grounding(batch), self.reasoner.program.language
        for name, stored in self.stored.items():
            signature, unordered = language.signatures[name], self.finder.is_unordered(name)
            domains = [[*map(constant, language.domains[one])] for one in signature.constant_types]
            for scene, objects, truths in self.finder.truths(valuation, name):
                *choices, rows = (truths > TRUE_ABOVE).nonzero(as_tuple=True)
                columns = (scene[rows], objects[rows], *choices)
                for place, own, *chosen in zip(*(one.tolist() for one in columns), strict=True):
                    index = indexes[place]
                    named = [f"s{index}_obj{one}" for one in own]
                    sources = {
                        OBJECT: iter(named),
                        IMAGE: iter([f"s{index}"] * len(signature.types)),
                    }
                    values = map(list.__getitem__, domains, chosen)
                    terms = [next(sources.get(type_, values)) for type_ in signature.types]
                    terms = [f"[{','.join(sorted(named))}]"] if unordered else terms
                    yield index, f"{call(stored, terms)}."

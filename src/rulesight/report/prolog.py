"""A model, and on request the facts of its scenes, as a file for SWI-Prolog."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch

from rulesight.errors import RulesightError, abridge, warn
from rulesight.files import SEAL
from rulesight.logic.language import IN
from rulesight.logic.syntax import number_text, quote
from rulesight.reasoning.reasoner import Reasoner
from rulesight.report.prolog_facts import FactFinder
from rulesight.report.prolog_rules import Translator, call, constant, is_unordered, operand
from rulesight.report.writing import SIGNATURE
from rulesight.runs.implied_keys import with_implied_keys, with_mentioned_numbers
from rulesight.runs.model import Model
from rulesight.runs.predictions import Judged, LabelPredictions, Predictions
from rulesight.scenes.labels import TRUE
from rulesight.scenes.schema import TRUE_ABOVE
from rulesight.valuation.batch import Batch
from rulesight.valuation.custom import mark_of
from rulesight.valuation.tensor import Valuation

_OPENING = f"""\
% {SIGNATURE} ({SEAL}).
%
%   ?- predicted({{example}}, Label).    the model's label for each {{unit}}
%   ?- given_label({{example}}, Label).  its label in the data
%   ?- scene_name(Scene, Name).  the image or scene that a scene stands for
%
% A scene of your own is scene(s), in(o,s) for each object o, and the other dynamic predicates.
:- encoding(utf8).
:- style_check(-singleton).
:- style_check(-no_effect).
:- style_check(-discontiguous).
:- dynamic scene/1, scene_name/2, given_label/{{arguments}}, truest/2.
"""
_SUPPORT = """
some_scene(Scene) :- ( nonvar(Scene) -> true ; scene(Scene) )."""
_GROUPS = """
:- use_module(library(lists), []).
group_count([], _, 0).
group_count([First|Rest], Links, Count) :-
    outside_group([First], Rest, Links, Others),
    group_count(Others, Links, Fewer),
    Count is Fewer + 1.
outside_group([], Others, _, Others).
outside_group([A|Queue], Rest, Links, Others) :-
    findall(B, (lists:member(B,Rest), once((memberchk(A-B,Links) ; memberchk(B-A,Links)))), New),
    lists:subtract(Rest, New, Left),
    lists:append(New, Queue, Longer),
    outside_group(Longer, Left, Links, Others)."""
# For each number of objects that a target is about: its name, and the variables of an example.
_EXAMPLES = (("scene", ["Scene"]), ("object", ["Scene", "O"]), ("pair", ["Scene", "A", "B"]))


def export(model: Model, predictions: Judged | None = None) -> str:
    if predictions is None and model.schema is None:
        return _export_written(model)
    writer = _Writer(model, predictions.reasoner if predictions else model.reasoner())
    writer.several |= isinstance(predictions, LabelPredictions)
    lines = [*writer.program(), *(writer.facts(predictions) if predictions else ())]
    return "\n".join(lines) + "\n"


def _export_written(model: Model) -> str:
    """With neither data nor a run's schema, only the rules tell what keys the data will have."""
    known, plugins = model.default_schema, [mark_of(one).name for one in model.predicates]
    schema = with_implied_keys(known, model.run, plugins)
    keys = sorted({*schema.every_attribute, *schema.relations} - {*known.every_attribute})
    try:
        writer = _Writer(model, model.reasoner(with_mentioned_numbers(schema, model.run)))
    except RulesightError as error:
        hint = "With --facts DATA, the rules may use any key of that data."
        raise RulesightError(f"{error} {hint}") from None
    text = "\n".join(writer.program()) + "\n"
    if unlisted := sorted(writer.translator.enumerated & {*keys}):
        raise RulesightError(
            f"The rules go through every value of {abridge(unlisted)}, which only data can list. "
            "Add --facts DATA."
        )
    if keys:
        warn(f"Taken to be keys of your data, whose facts you assert: {abridge(keys)}.")
    return text


def _text(name: str) -> str:
    """Always an atom, even for a name of digits."""
    quoted = constant(name)
    return quoted if quoted.startswith("'") else f"'{quoted}'"


def _objects(scene: int, places: Iterable[int]) -> list[str]:
    return [f"s{scene}_obj{place}" for place in places]


def _set(objects: Sequence[str]) -> str:
    return f"[{','.join(sorted(objects))}]"


class _Writer:
    def __init__(self, model: Model, reasoner: Reasoner) -> None:
        self.reasoner, self.targets = reasoner, model.targets(reasoner)
        self.fallback, self.several = model.fallback, bool(model.run.record.per_label)
        self.always = {label for label in self.targets if model.fallback_of(label) == TRUE}
        quantities = {name: one.quantity for name, one in reasoner.grounding.measures.items()}
        self.translator = Translator(reasoner.program, reasoner.targets, quantities)
        self.finder = FactFinder(reasoner)
        self.stored = {
            name: self.translator.fresh(f"{name}_set")
            if self.finder.is_unordered(name)
            else self.translator.names[name]
            for name in (IN, *self.finder.predicates)
        }

    def program(self) -> Iterator[str]:
        translator, program = self.translator, self.reasoner.program
        unit, example = _EXAMPLES[self.reasoner.arity]
        yield _OPENING.format(unit=unit, example=", ".join(example), arguments=len(example) + 1)
        for name, written in translator.measures.items():
            quantity = translator.quantities[name]
            subjects = 1 if is_unordered(quantity) else len(quantity.types)
            yield f":- dynamic {written}/{subjects + 1}."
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
        yield _SUPPORT + _GROUPS * translator.counts_groups
        yield self._label_predictions() if self.several else self._prediction()

    def _label_predictions(self) -> str:
        """``predicted`` has an answer for each label that holds."""
        clauses = []
        for label, target in self.targets.items():
            goals = ["some_scene(Scene)"]
            if label not in self.always:
                goals.append(f"once({call(self.translator.names[target], ['Scene'])})")
            clauses.append(f"\npredicted(Scene,{constant(label)}) :- {', '.join(goals)}.")
        return "".join(clauses)

    def _prediction(self) -> str:
        names, labels = self.translator.names, [*self.targets]
        scene, *objects = _EXAMPLES[self.reasoner.arity][1]
        tests = [
            f"{call(names[target], objects or [scene])} -> Found = {operand(label)}"
            for label, target in self.targets.items()
        ]
        if labels != [TRUE]:
            tests.insert(0, "truest(Scene,Found) -> true")
        otherwise = "false" if labels == [TRUE] else labels[0]
        tests.append(f"Found = {operand(otherwise if self.fallback is None else self.fallback)}")
        goals = ["some_scene(Scene)", *(f"in({one},Scene)" for one in objects)]
        goals += [" \\== ".join(objects)] * (len(objects) == 2)
        goals += ["( {} )".format("\n    ; ".join(tests)), "Label = Found"]
        body = ",\n    ".join(goals)
        return f"\n{call('predicted', [scene, *objects, 'Label'])} :-\n    {body}."

    @torch.no_grad()
    def facts(self, judged: Judged) -> Iterator[str]:
        scenes = judged.scenes
        lines = [
            [f"\nscene(s{i}).", f"scene_name(s{i},{_text(name)})."]
            for i, name in enumerate(scenes.names)
        ]
        for predictions in judged.parts:
            for index, fact in self._labels(predictions):
                lines[index].append(fact)
        for part in self.reasoner.batches(scenes):
            batch = Batch.of(scenes[part], self.reasoner.grounding.device)
            valuation = self.reasoner.grounding(batch)
            for lister in (self._truths, self._values):
                for index, fact in lister(valuation, part.tolist()):
                    lines[index].append(fact)
        return (line for own in lines for line in own)

    def _labels(self, predictions: Predictions) -> Iterator[tuple[int, str]]:
        classes = [*map(constant, predictions.class_titles)]
        subjects, given = predictions.subjects, predictions.expected
        for row in np.flatnonzero(given >= 0 if predictions.label is None else given == 1):
            scene = subjects.scene[row]
            terms = [f"s{scene}", *_objects(scene, subjects.objects[:, row]), classes[given[row]]]
            yield scene, f"{call('given_label', terms)}."
        if not predictions.binary:
            # Where the rules of several classes hold, or of none with no class to fall back on,
            # only the truths decide.
            holding, indexes = (predictions.truths > TRUE_ABOVE).sum(1), predictions.indexes
            for i in np.flatnonzero((holding > 1) | ((holding == 0) & (self.fallback is None))):
                yield int(i), f"truest(s{i},{classes[indexes[i]]})."

    def _values(self, valuation: Valuation, indexes: list[int]) -> Iterator[tuple[int, str]]:
        for name, stored in self.translator.measures.items():
            unordered = is_unordered(self.translator.quantities[name])
            for columns in self.finder.values(valuation, name):
                for place, own, value in zip(*(one.tolist() for one in columns), strict=True):
                    index = indexes[place]
                    terms = _objects(index, own) or [f"s{index}"]
                    terms = [_set(terms)] if unordered else terms
                    yield index, f"{call(stored, [*terms, number_text(value)])}."

    def _truths(self, valuation: Valuation, indexes: list[int]) -> Iterator[tuple[int, str]]:
        language = self.reasoner.program.language
        for name, stored in self.stored.items():
            signature, unordered = language.signatures[name], self.finder.is_unordered(name)
            domains = [[*map(constant, language.domains[one])] for one in signature.constant_types]
            for scene, objects, truths in self.finder.truths(valuation, name):
                *choices, rows = (truths > TRUE_ABOVE).nonzero(as_tuple=True)
                columns = (scene[rows], objects[rows], *choices)
                for place, own, *chosen in zip(*(one.tolist() for one in columns), strict=True):
                    index = indexes[place]
                    named = _objects(index, own)
                    values = map(list.__getitem__, domains, chosen)
                    terms = signature.arranged(named, values, f"s{index}")
                    terms = [_set(named)] if unordered else terms
                    yield index, f"{call(stored, terms)}."

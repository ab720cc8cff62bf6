"""Holds new data against what a program reads, since a mismatch would quietly give wrong labels."""

import difflib
from collections.abc import Collection
from dataclasses import replace

from rulesight.errors import RulesightError, abridge, suggest, warn
from rulesight.logic.syntax import atoms
from rulesight.reasoning.reasoner import Reasoner
from rulesight.scenes.contents import scenes_lacking, shown_names
from rulesight.scenes.scenes import Scenes
from rulesight.scenes.schema import Attribute, Schema
from rulesight.valuation.custom import Custom
from rulesight.valuation.descriptions import BOX, predicates_of, quantities_of


def keys_read(reasoner: Reasoner) -> set[str]:
    """The keys that the targets depend on through built-in predicates and quantities."""
    program, grounding = reasoner.program, reasoner.grounding
    predicates, quantities = predicates_of(grounding.schema), quantities_of(grounding.schema)
    neural = program.needs(reasoner.targets) & grounding.functions.keys()
    built_in = [predicates[name] for name in neural if name in grounding.descriptions]
    measured = {quantities[name].reads for name in program.measures(reasoner.targets)}
    return {one.reads for one in built_in if one.reads} | measured


def _keys_with_named_values(reasoner: Reasoner) -> set[str | None]:
    """A key that is only compared between objects works with any values."""
    program, descriptions = reasoner.program, reasoner.grounding.descriptions
    needed = program.needs(reasoner.targets)
    written = (*program.language.background, *program.clauses)
    named = {one.predicate for c in written if c.head.predicate in needed for one in atoms(c.body)}
    return {
        descriptions[name].reads
        for name in named & descriptions.keys()
        if program.signatures[name].constant_types
    }


def uses_plugins(reasoner: Reasoner) -> bool:
    """Whether the targets need a function of the user's that reads object vectors."""
    needed, functions = reasoner.program.needs(reasoner.targets), reasoner.grounding.functions
    return any(isinstance(one := functions.get(name), Custom) and not one.pixels for name in needed)


def shared_part(data: Schema, learned: Schema) -> Schema:
    """The data's attributes that the run knows, in the same place and of the same kind."""

    def shared(own: tuple[Attribute, ...], known: tuple[Attribute, ...]) -> tuple[Attribute, ...]:
        forms = {replace(one, values=()) for one in known}
        return tuple(one for one in own if replace(one, values=()) in forms)

    attributes = shared(data.attributes, learned.attributes)
    return Schema(attributes, (), False, shared(data.scene_attributes, learned.scene_attributes))


def clashing(data: Schema, learned: Schema) -> list[str]:
    """The attributes that both have, but in different forms."""
    both = data.every_attribute.keys() & learned.every_attribute.keys()
    return sorted(both - shared_part(data, learned).every_attribute.keys())


def check_kinds(data: Schema, reasoner: Reasoner) -> None:
    learned, read = reasoner.grounding.schema, keys_read(reasoner)
    for name in clashing(data, learned):
        if name in read or uses_plugins(reasoner):
            here, there = (_form(name, schema) for schema in (data, learned))
            raise RulesightError(
                f"'{name}' is {here} here, but the run learned it as {there}. Make them agree."
            )


def _form(name: str, schema: Schema) -> str:
    attribute = schema.every_attribute[name]
    length = f" of length {attribute.size}" * (attribute.kind == "list of numbers")
    return f"a {attribute.kind}{length} of {'objects' if name in schema.by_name else 'scenes'}"


def check_values(learned: Schema, scenes: Scenes, reasoner: Reasoner) -> None:
    """``reasoner`` has room for the values that only the data has."""
    wider, read = reasoner.grounding.schema, _keys_with_named_values(reasoner)
    if wider.width != learned.width and uses_plugins(reasoner):
        new = sorted(wider.columns.keys() - learned.columns.keys())
        raise RulesightError(
            f"The data has values that the run has no column for ({abridge(new)}), so "
            "your own predicates would misread it. Learn again with them in consts.txt."
        )
    for name, known in learned.every_attribute.items():
        added = {*wider.every_attribute[name].values} - {*known.values}
        if not (added and name in read and known.kind == "name"):
            continue
        if unseen := sorted(added & {*shown_names(scenes, name)}):
            listed = abridge(f"'{value}'" for value in unseen)
            message = f"The program reads '{name}', and training never saw it be {listed}."
            warn(f"{message} {suggest(unseen[0], known.values)}")


def check_keys(scenes: Scenes, reasoner: Reasoner, optional: Collection[str]) -> None:
    """``optional`` keys were missing in some training scenes too."""
    data, known = scenes.schema, reasoner.grounding.schema
    given = {*data.every_attribute, *data.relations, *[BOX] * data.boxes}
    others = sorted(given - {*known.every_attribute, *known.relations, BOX})
    of_scenes = {one.name for one in known.scene_attributes}
    read = keys_read(reasoner)
    for key in sorted(read if len(scenes.vectors) else read & of_scenes):
        if key == BOX and key not in given:
            raise RulesightError('The program needs positions, but no object has a "box".')
        instead = f" The data also has {abridge(others)}." if others else ""
        if key not in given:
            problem = f"The program reads '{key}', which no scene here has."
            if difflib.get_close_matches(key, others):
                raise RulesightError(f"{problem} They have {abridge(others)}: rename it.")
            warn(problem + instead)
        elif (
            key not in (*optional, *data.relations) and (gaps := scenes_lacking(scenes, key)).any()
        ):
            names = abridge(scenes.names[gaps], 3)
            problem = f"The program reads '{key}', which is missing in {names}."
            warn(problem + instead)

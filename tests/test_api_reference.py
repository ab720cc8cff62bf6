"""docs/api.md names all that is public, nothing else, and each signature as it is."""

import dataclasses
import inspect
import re
from functools import reduce
from pathlib import Path

import pytest

import rulesight
from rulesight.learning.settings import Settings
from rulesight.learning.summary import Summary
from rulesight.report.explanation import Explanation

DOCS = Path(__file__).parents[1] / "docs"
ROOTS = {name: getattr(rulesight, name) for name in rulesight.__all__}
ROOTS |= {"Summary": Summary, "Explanation": Explanation}
MENTIONS = [
    (name, arguments)
    for name, arguments in re.findall(r"`([\w.]+)(\(.*?\))?`", (DOCS / "api.md").read_text())
    if name.split(".")[0] in ROOTS
]


def field_names(owner):
    return (
        [one.name for one in dataclasses.fields(owner)] if dataclasses.is_dataclass(owner) else []
    )


def signature_of(function):
    """Without types and ``self``, and with dots for a default that is an object."""
    parameters = [
        one.replace(annotation=one.empty, default=... if field_names(one.default) else one.default)
        for name, one in inspect.signature(function).parameters.items()
        if name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


@pytest.mark.parametrize(("name", "arguments"), dict.fromkeys(MENTIONS))
def test_what_the_page_names_exists_with_that_signature(name, arguments):
    *path, last = name.split(".")
    owner = reduce(getattr, path[1:], ROOTS[path[0]]) if path else None
    if last not in field_names(owner):
        found = getattr(owner, last) if path else ROOTS[last]
        assert not arguments or arguments == signature_of(found)


def test_all_that_is_public_is_on_the_page():
    public = {*rulesight.__all__, *(f"ltn.{name}" for name in rulesight.ltn.__all__)}
    public |= {f"RuleLearner.{name}" for name in vars(rulesight.RuleLearner) if name[0] != "_"}
    public |= {f"Summary.{name}" for name in field_names(Summary)}
    named = {name for name, _ in MENTIONS}
    assert public - named - {name.split(".")[0] for name in named} == set()


def test_every_setting_is_described():
    table = (DOCS / "commands.md").read_text().split("## Settings")[1]
    assert [name for name in Settings.model_fields if f"`{name}`" not in table] == []

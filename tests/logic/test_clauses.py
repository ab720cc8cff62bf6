"""Parsing and checking clauses."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulesight import Grounding, RulesightError
from rulesight.logic.clauses import parse_clauses
from rulesight.logic.language_files import LanguageFiles
from rulesight.logic.program import Program
from rulesight.logic.syntax import Clause, Constant, Differ, Variable, atom, variables

FILES = {"neural_preds.txt": "color:2:object,color\ncloseby:2:object,object\nfront:1:object"}
LANGUAGE = Grounding(lang=LanguageFiles(FILES | {"preds.txt": "later:1:object"})).language


def program(text):
    return Program(LANGUAGE, parse_clauses(text))


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.text("aZ_9-' \\é\n\x00%\ud800")
    | st.sampled_from(["not", "exactly", "9" * 19, "-0", "\U0010ffff", "a'b\\"])
)
def test_any_name_prints_so_that_it_parses_back(name):
    literals = atom(name, Constant(name)), Differ((Constant(name), Variable("V")))
    clause = Clause(atom(name), literals)
    assert parse_clauses(str(clause)) == (clause,)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffkp(X):-in(A,X),\\+color(A,red).",
        "% note\r\n\r\nkp( X ) :-\r\n\tin(A, X), % here\r\n  not(color(A, 'red')) .\r\n",
        "/* a\nnote */ kp(X) :-\u00a0in(A,X), not color(A,red).",
    ],
)
def test_layout_changes_nothing(text):
    assert [*map(str, parse_clauses(text))] == ["kp(X) :- in(A,X), \\+ color(A,red)."]


def test_each_underscore_is_a_variable_of_its_own():
    (clause,) = parse_clauses("p :- q(_, _G1, _, _G3).")
    assert len(variables(clause.body)) == 4


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("closby(A,B)", "'closby' is neither declared nor defined. Did you mean 'closeby'"),
        ("\\+ colour(A,red)", "Did you mean 'color'"),
        ("at_least(1, O, fronts(O))", "'fronts' is neither"),
        ("front(A)", "'front' has no valuation function"),
        ("later(A)", "declared, but no rule or fact defines it"),
        ("color(A,rde)", "not a constant of type 'color'. Did you mean 'red'"),
        ("color(A)", "takes 2 arguments, not 1"),
        ("color(X,A)", "used as type"),
        ("color(obj1,red)", "Use a variable"),
        ("U \\= V", "no side is a variable that a predicate uses"),
        ("at_least(-1, O, in(O,X))", "cannot be negative"),
        ("at_least(1, A, in(A,X))", "occurs only in the count's goal"),
        ("\\+ kp(X)", "cannot pass through a negation"),
        ("at_most(1, O, (in(O,X), kp(X)))", "cannot pass through a negation or a count"),
        ("color(A,red); color(A,blue)", "a clause of its own"),
        ('color(A,"red")', "single quotes"),
        ("A != B", "only comparison"),
        ("color(A,red", "unexpected '.'"),
    ],
)
def test_a_mistake_is_named_with_its_line(body, message):
    with pytest.raises(RulesightError, match=f"<rules>, line 3, column .*{message}"):
        program(f"% rules\nkp(X) :- in(A,X),\n  {body}.")


def test_types_follow_from_use():
    signatures = program(
        "a(X,C) :- b(X), c(C). b(X) :- on. c(C) :- warm(C). warm(red). on.\n"
        "d(A) :- e(A). e(B) :- closeby(B,_)."
    ).signatures
    found = [signatures[name].types for name in ("a", "warm", "on", "d")]
    assert found == [("image", "color"), ("color",), (), ("object",)]
    with pytest.raises(RulesightError, match=r"Declare it in preds\.txt"):
        program("p(A,B).")


def test_strata_come_after_what_they_use():
    text = "kp(X) :- odd(X). odd(X) :- even(X). even(X) :- odd(X), base(X). base(X). idle(X)."
    assert program(text).strata("kp") == [("base",), ("even", "odd"), ("kp",)]


def listed(pattern, count, between=","):
    return between.join(pattern.format(i) for i in range(count))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p :- " + "\\+ " * 60 + "p.", "100 levels"),
        ("p :- " + "\\+ " * 10**6 + "p.", "20000 words and signs"),
        (f"p :- {listed('q', 201)}.", "200 literals"),
        (f"p :- {listed('in(O{},X)', 17)}.", "16 object variables"),
        (f"p :- {listed('color(O,C{})', 17)}.", "16 attribute variables"),
        (f"p({listed('red', 17)}).", "16 arguments"),
        (listed("p{}.", 2001, " "), "2000 predicates"),
    ],
    ids=lambda value: value[:20],
)
def test_limits(text, message):
    with pytest.raises(RulesightError, match=message):
        program(text)

import pytest

from rulesight.report.findings import Findings
from rulesight.runs.run_folder import Record, Run

SCHEMA = {
    "attributes": [
        {"name": "closed", "kind": "truth value"},
        {"name": "mass", "kind": "number"},
        {"name": "roof type", "kind": "name"},
    ],
    "relations": ["load_of", "sees"],
}
TWO = "in(A,X), in(B,X)"
NEAR = "near(A,X) :- in(B,X), closeby(A,B)"

SENTENCES = {
    f"{TWO}, color(A,red), shape(A,triangle), diff_color_pair(A,B), diff_shape_pair(A,B), "
    "closeby(B,A)": "a red triangle is close to an object of another colour and another shape",
    f"\\+ lonely(X). lonely(X) :- in(A,X), shape(A,square), \\+ near(A,X). {NEAR}": (
        "every square has something close by"
    ),
    f"in(A,X), color(A,red), \\+ near(A,X). {NEAR}, shape(B,circle)": (
        "there is a red object that is not close to any circle"
    ),
    "\\+ (in(O,X), color(O,blue), shape(O,circle))": "there is no blue circle",
    "\\+ (in(O,X), shape(O,circle), \\+ color(O,red))": "every circle is red",
    f"\\+ ({TWO}, same_row(A,B), diff_shape_pair(A,B))": (
        "no object is in the same row as an object of another shape"
    ),
    f"{TWO}, same_shape_pair(A,B), diff_color_pair(A,B)": (
        "two objects have the same shape and different colours"
    ),
    f"{TWO}, shape(A,square), left_of(B,A)": "a square is right of another object",
    "exactly(3, O, (in(O,X), color(O,red))), at_most(1, O, shape(O,square))": (
        "there are exactly three red objects, and there is at most one square"
    ),
    f"at_least(2, O, (in(O,X), near(O,X))). {NEAR}": (
        "there are at least two objects that have something close by"
    ),
    f"{TWO}, in(C,X), closeby(A,B), closeby(B,C), color(C,red)": (
        "there are three different objects A, B and C such that A is close to B, B is close to C, "
        "and C is red"
    ),
    f"{TWO}, shape(A,square), \\+ closeby(A,B)": (
        "there are two different objects A and B such that A is a square, and A is not close to B"
    ),
    "in(A,X), at_least(2, B, closeby(A,B))": (
        "there is an object A such that there are at least two objects B (other than A) such "
        "that (A is close to B)"
    ),
    f"{TWO}, color(A,C), color(B,C)": (
        "there are two different objects A and B and some V1 such that A has colour = V1, and "
        "B has colour = V1"
    ),
    f"{TWO}, closed(A), load_of(B,A), high_mass(B)": (
        "an object (that is closed) has as its load an object with a high mass"
    ),
    f"{TWO}, 'roof type'(A,'a b'), sees(B,A)": (
        "an object has the relation sees to an object with 'roof type' = 'a b'"
    ),
    "in(A,X), color(A,red), big(A)": "there is a red object that satisfies big",
    "\\+ (shape(A,square), \\+ left_of(A,B))": "every square is left of another object",
    "\\+ (shape(A,square), \\+ color(B,red))": (
        "it is false that (there is a square, and there is no red object)"
    ),
    "color(A,red), color(B,red), color(C,red)": "there are at least three red objects",
    "color(A,red), shape(B,square)": "there are two different objects (a red object and a square)",
    "online(A,B,C,D,E)": "five objects are on one line",
}


def said(rules, **record):
    return Findings(Run(Record(**record), rules)).program


@pytest.mark.parametrize("body", SENTENCES)
def test_a_clause_reads_as_a_person_would_say_it(body):
    target, *helpers = said(f"kp(X) :- {body}.", schema=SCHEMA)
    assert target.english == SENTENCES[body]
    assert not any(helper.needed for helper in helpers)


def test_a_helper_that_cannot_be_worded_in_place_gets_its_own_sentences():
    target, base, step = said(
        "kp(X) :- color(A,red), color(B,blue), linked(A,B). linked(A,B) :- closeby(A,B)."
        "linked(A,B) :- closeby(A,C), linked(C,B)."
    )
    assert target.english == "a red object has the relation linked to a blue object"
    assert base.sentence == "linked(A,B) holds for different objects A and B if A is close to B."
    assert "an object C (other than A and B)" in step.english
    assert base.needed and step.needed


def test_a_built_in_name_that_the_program_redefines_loses_its_words():
    target, _ = said("kp(X) :- in(A,X), in(B,X), above(A,B). above(A,B) :- closeby(A,B).")
    assert "is above" not in target.english


def test_each_class_is_named():
    rules = "warm(X) :- in(O,X), color(O,red). other(X) :- \\+ warm(X)."
    program = said(rules, targets={"Warm one": "warm", "other": "other"})
    assert [one.sentence for one in program] == [
        "'Warm one' if there is a red object.",
        "other if warm(X) does not hold.",
    ]

from pathlib import Path

import pytest

from rulesight.report.english import English
from rulesight.report.findings import Findings
from rulesight.runs.run_folder import Record, Run
from tests.reasoning.random_programs import RandomProgram


def attributes(**kinds):
    return [{"name": name, "kind": kind, "values": ["a"]} for name, kind in kinds.items()]


SCHEMA = {
    "attributes": attributes(
        color="name", shape="name", closed="truth value", mass="number", legs="number"
    ),
    "scene_attributes": attributes(weather="name", temperature="number"),
    "relations": ["load_of", "sees", "parent", "link"],
    "boxes": True,
}
HELPERS = r"""
near_same_color(A) :- closeby(A,B), same_color_pair(A,B).
has_blue_circle(X) :- in(O1,X), color(O1,blue), shape(O1,circle).
near_red(A) :- closeby(A,B), color(B,red).
same_color(A) :- same_color_pair(A,B).
largest(A) :- \+ larger(_,A).
leftmost(A) :- \+ left_of(_,A).
rightmost(A) :- \+ left_of(A,_).
heaviest(A) :- \+ less_mass(A,_).
top(A) :- \+ (larger(B,A), same_color_pair(A,B)).
leftmost_red(A) :- color(A,red), \+ (color(B,red), left_of(B,A)).
innermost(A) :- \+ (distance_from_middle(B) < distance_from_middle(A)).
nearest(A,B) :- \+ (distance(A,C) < distance(A,B)).
farthest(A,B) :- \+ (distance(A,C) > distance(A,B)).
closest_pair(A,B) :- nearest(A,B), nearest(B,A), \+ (nearest(C,D), distance(C,D) < distance(A,B)).
next_right(A,B) :- left_of(A,B), \+ (left_of(A,C), left_of(C,B)).
opposite(A,B) :- number_of(C, left_of(C,A)) =:= number_of(C, left_of(B,C)).
connected(A,B) :- closeby(A,B).
connected(A,B) :- closeby(A,C), connected(C,B).
reach(A,B) :- reach(A,C), link(C,B).
reach(A,B) :- link(A,B).
has_red_square(A) :- color(A,red), shape(A,square).
has_red_square(A) :- in_same_cluster(A,B), color(B,red), shape(B,square).
first(A) :- \+ (in_same_cluster(A,B), left_of(B,A)),
    \+ (in_same_cluster(A,B), above(B,A), \+ left_of(A,B)).
has_leftmost(A) :- leftmost(A).
has_leftmost(A) :- in_same_cluster(A,B), leftmost(B).
has_blue(A) :- color(A,blue).
has_blue(A) :- in_same_outline(A,B), color(B,blue).
all_circles(A) :- shape(A,circle), \+ (in_same_part(A,B), \+ shape(B,circle)).
mixed(A) :- in_same_curve(A,B), diff_color_pair(A,B).
fullest(A) :- \+ (number_of(O, in_same_part(B,O)) > number_of(O, in_same_part(A,O)), in(B,_)).
shared(A) :- \+ (\+ in_same_part(A,B), \+ same_color_pair(A,B), in(B,_),
    \+ (in_same_part(B,C), same_color_pair(A,C))).
"""


def sentences():
    """Each paragraph of the file is a body, and then its sentence, indented by four."""
    for paragraph in Path(__file__).with_name("sentences.txt").read_text("utf-8").split("\n\n"):
        yield tuple(" ".join(part.split()) for part in paragraph.split("\n    ", 1))


def said(rules, **record):
    return Findings(Run(Record(**record), rules)).program


@pytest.mark.parametrize(("body", "sentence"), [*sentences()])
def test_a_clause_reads_as_a_person_would_say_it(body, sentence):
    target, *helpers = said(f"kp(X) :- {body}. {HELPERS}", schema=SCHEMA)
    assert target.english == sentence
    assert not any(helper.needed for helper in helpers)


@pytest.mark.parametrize(
    ("clause", "sentence"),
    [
        (r"t(A) :- in(A,X), \+ same_color(A).", "the object is the only one of its colour"),
        (
            "t(A) :- color(B,red), reach(B,A).",
            "the object is reached by a chain of links from a red object",
        ),
        (
            "t(A,B) :- parent(A,C), parent(C,B).",
            "the first object is a parent of a parent of the second",
        ),
        (
            "t(A,B) :- parent(C,A), parent(C,B).",
            "some object is a parent of both the first object and the second",
        ),
        ("t(A,B) :- nearest(A,B).", "the first object has the second as its nearest neighbour"),
    ],
)
def test_a_target_about_objects_or_pairs(clause, sentence):
    assert said(clause + HELPERS, schema=SCHEMA, targets={"true": "t"})[0].english == sentence


@pytest.mark.parametrize(
    ("rules", "sentence"),
    [
        (
            r"t(X) :- color(_,red). t(X) :- \+ shape(_,square).",
            "if there is a square, then there is a red object",
        ),
        (
            "t(X) :- color(_,red). t(X) :- shape(_,square).",
            "either there is a red object, or there is a square",
        ),
        (
            "t(A,B) :- parent(A,B). t(A,B) :- parent(A,C), t(C,B).",
            "a chain of parent links leads from the first object to the second",
        ),
        ("t(X) :- color(_,red).", None),
    ],
)
def test_several_clauses_as_one_sentence(rules, sentence):
    run = Run(Record(schema=SCHEMA, targets={"true": "t"}), rules)
    assert English(run, run.files.clauses).whole("t") == sentence


@pytest.mark.parametrize(
    ("helper", "idiom"),
    [
        (r"h(A,B) :- left_of(A,B), \+ (left_of(A,C), above(C,B)).", "immediately"),
        (r"h(A,B) :- \+ (distance(B,C) < distance(A,C)).", "nearest"),
        (r"h(A,B) :- closeby(A,B), \+ (color(C,red), larger(C,A)).", "largest"),
        ("h(A,B) :- closeby(A,B). h(A,B) :- touching(A,C), h(C,B).", "chain"),
        ("h(A,B) :- number_of(C, left_of(C,A)) =:= number_of(C, left_of(C,B)).", "counterpart"),
    ],
)
def test_what_only_looks_like_an_idiom_is_not_called_one(helper, idiom):
    assert not any(idiom in one.english for one in said(f"kp(X) :- in(A,X), h(A,B). {helper}"))


def test_a_helper_that_cannot_be_worded_in_place_gets_its_own_sentences():
    target, base, step = said(
        "kp(X) :- color(A,red), color(B,blue), feeds(A,B). feeds(A,B) :- closeby(A,B)."
        "feeds(A,B) :- above(A,C), feeds(C,B)."
    )
    assert target.english == "a red object feeds a blue one"
    assert base.sentence == "feeds(A,B) holds for different objects A and B if A is close to B."
    assert step.english.endswith("if A is above an object that feeds B")
    assert base.needed and step.needed


def test_a_built_in_name_that_the_program_redefines_loses_its_words():
    target, _ = said("kp(X) :- in(A,X), in(B,X), above(A,B). above(A,B) :- closeby(A,B).")
    assert "is above" not in target.english


def test_a_threshold_on_an_attribute_is_said_with_its_number():
    (target,) = said(":- threshold(high_mass, 20). kp(X) :- high_mass(_).", schema=SCHEMA)
    assert target.english == "there is an object with a mass above 20"


def test_each_class_is_named():
    rules = "warm(X) :- in(O,X), color(O,red). other(X) :- \\+ warm(X)."
    program = said(rules, targets={"Warm one": "warm", "other": "other"})
    assert [one.sentence for one in program] == [
        "'Warm one' if there is a red object.",
        "other if warm(X) does not hold.",
    ]


def test_any_program_is_said_with_its_brackets_closed():
    for seed in range(60):
        for one in said(RandomProgram(seed).text):
            assert one.english.count("(") == one.english.count(")"), one.clause
            assert "it is false" not in one.english and "None" not in one.english


def test_a_program_that_nests_to_the_limit_is_said_in_full():
    goal = "".join(f"\\+ (closeby(O{i},O{i + 1}), " for i in range(45)) + "in(O45,X)" + ")" * 45
    doubling = " ".join(f"h{i}(A) :- h{i + 1}(A), \\+ h{i + 1}(_)." for i in range(30))
    nested, *_ = said(f"kp(X) :- in(O0,X), {goal}. kp(X) :- h0(_). {doubling}")
    assert nested.english.count(" close ") == 45


@pytest.mark.parametrize(
    ("literal", "phrase"),
    [
        ("diagonal(O)", "is diagonal"),
        ("touches_edge(O)", "touches edge"),
        ("not_hollow(O)", "that is not hollow"),
        ("p2(O)", "satisfies p2"),
    ],
)
def test_a_predicate_of_the_users_is_said_by_its_name(literal, phrase):
    (target,) = said(f"kp(X) :- in(O,X), color(O,red), {literal}.", schema=SCHEMA)
    assert target.english.endswith(f"red object {phrase}")

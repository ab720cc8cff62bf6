import random

import pytest

from rulesight import Grounding, Reasoner, RuleLearner, RulesightWarning
from rulesight.data.scenes_file import parse_scenes
from rulesight.reasoning.proofs import prove
from rulesight.scenes.subjects import subjects_of
from tests.reasoning.random_programs import RandomProgram, random_scenes

CONNECTED = """
kp(X) :- in(A,X), in(B,X), color(A,red), color(B,blue), connected(A,B).
connected(A,B) :- closeby(A,C), connected(C,B).
connected(A,B) :- closeby(A,B).
"""
PROGRAMS = [
    "kp(X) :- in(A,X), in(B,X), color(A,red), diff_shape_pair(A,B), closeby(A,B).",
    "kp(X) :- in(A,X), in(B,X), color(A,C), color(B,D), C \\= D, shape(A,S), shape(B,S).",
    "kp(X) :- in(A,X), \\+ (in(B,X), left_of(A,B), color(B,red)), \\+ shape(A,circle),"
    "color(A,blue).",
    "kp(X) :- exactly(2, O, (in(O,X), color(O,red)))."
    "kp(X) :- in(A,X), has(A,blue), shape(A,square)."
    "has(A,C) :- color(B,C), closeby(A,B).",
    "kp(X) :- online(A,B,C,D,E), color(A,red).",
    CONNECTED,
]


def thing(color, shape="circle", x=0.5, y=0.5):
    return {"color": color, "shape": shape, "box": [x - 0.02, y - 0.02, x + 0.02, y + 0.02]}


def proofs(rules, *scenes):
    found = RuleLearner.from_rules(rules).predictions([{"objects": one} for one in scenes])
    proved = dict(prove(found.reasoner, found.scenes))
    return [proved[i][0] for i in range(len(scenes))], found.truths[:, 0]


def proof(rules, *objects):
    return proofs(rules, [*objects])[0][0]


def failing(tree):
    return [node.literal for node in tree.failures()]


@pytest.mark.parametrize("rules", PROGRAMS)
def test_every_true_atom_is_as_true_as_its_weakest_literal_and_every_false_one_has_a_reason(rules):
    rng = random.Random(0)

    def doubtful():
        first, second = rng.sample(["red", "blue", "yellow"], 2)
        chance = rng.choice([1, 1, 0.9, 0.7])
        color, shape = {first: chance, second: 1 - chance}, rng.choice(["circle", "square"])
        return thing(color, shape, rng.uniform(0.1, 0.7), rng.uniform(0.45, 0.52))

    trees, truths = proofs(rules, *([doubtful() for _ in range(n % 7)] for n in range(70)))
    assert [tree.truth for tree in trees] == pytest.approx(truths, abs=1e-6)
    assert {tree.holds for tree in trees} == {True, False}
    for tree in trees:
        assert tree.children or tree.note
        for _, node in tree.walk():
            if node.children and not node.counts and not node.alternatives:
                weakest = min(child.truth for child in node.children)
                if node.literal.startswith("\\+"):
                    assert 1 - weakest == pytest.approx(node.truth, abs=1e-5)
                elif node.holds:
                    assert weakest == pytest.approx(node.truth, abs=1e-5)
                else:
                    assert weakest <= node.truth + 1e-5


def test_the_nearest_binding_has_the_fewest_failures_though_facts_are_exactly_zero():
    rules = "kp(X) :- in(A,X), in(B,X), color(A,red), shape(A,triangle), color(B,blue), above(A,B)."
    tree = proof(rules, thing("yellow", y=0.1), thing("blue", y=0.9), thing("red", "square", y=0.3))
    assert tree.truth == 0
    assert failing(tree) == ["shape(obj2,triangle)"]


def test_of_bindings_that_fail_alike_the_closest_pair_is_nearest():
    objects = [thing("red", x=x) for x in (0.05, 0.6, 0.9)]
    (failure,) = proof("kp(X) :- closeby(A,B).", *objects).failures()
    assert sorted(failure.objects) == [1, 2]


def test_a_crowded_scene_is_searched_with_bounded_effort():
    rules = (
        "kp(X) :- color(A,red), color(B,blue), color(C,yellow), color(D,yellow), shape(E,square)."
    )
    objects = [thing("yellow")] * 60 + [thing("red"), thing("blue")]
    (failure,) = failing(proof(rules, *objects))
    assert failure.startswith("shape(")


def test_a_failing_negation_names_the_offender():
    tree = proof(
        "kp(X) :- \\+ bad(X). bad(X) :- in(O,X), color(O,blue).", thing("red"), thing("blue")
    )
    (failure,) = tree.failures()
    assert (failure.literal, failure.objects) == ("\\+ bad(img)", (1,))
    assert [child.literal for child in failure.children] == ["in(obj1,img)", "color(obj1,blue)"]


def test_a_count_lists_what_it_counted():
    rules = "kp(X) :- at_most(1, O, (in(O,X), color(O,red)))."
    (failure,) = proof(rules, thing("red"), thing("blue"), thing("red")).failures()
    assert (failure.objects, failure.note) == ((0, 2), "counted 2: obj0, obj2")


def test_a_recursive_proof_ends_in_facts():
    colors = ["red", "yellow", "yellow", "yellow", "blue"]
    chain = [thing(color, x=0.1 + i / 10) for i, color in enumerate(colors)]
    tree = proof(CONNECTED.replace("closeby(A,C)", "closeby(A,C), in(C,X)"), *chain)
    links = [node.objects for _, node in tree.walk() if node.predicate == "closeby"]
    assert links == [(0, 1), (1, 2), (2, 3), (3, 4)]


def test_each_clause_of_a_false_target_is_shown_and_the_nearest_comes_first():
    rules = "kp(X) :- color(A,blue), shape(A,square). kp(X) :- color(A,red), shape(A,square)."
    tree = proof(rules, thing("red"))
    assert [child.literal for child in tree.children] == ["clause 2", "clause 1"]
    assert failing(tree) == ["shape(obj0,square)"]


def test_too_few_objects_and_too_much_doubt_are_said():
    assert "needs 2 different objects" in proof("kp(X) :- closeby(A,B).", thing("red")).note
    ghost = thing("red") | {"objectness": 0.3}
    assert "probably not there" in proof("kp(X) :- color(A,red).", ghost).note


def test_a_comparison_shows_its_values():
    rules = "kp(X) :- mass(A) > mass(B), distance(A,B) < 0.1, segment_distance(C,A,B) < 0.1."
    objects = [thing("red", x=0.1) | {"mass": 16777217}, thing("red") | {"mass": 16777216}]
    middle = thing("red", x=0.3, y=0.55) | {"mass": 16777217}
    assert [node.note for node in proof(rules, *objects, middle).children] == [
        "mass(obj0) is 16777217, mass(obj1) is 16777216",
        "distance(obj0,obj1) is 0.4",
        "segment_distance(obj2,obj0,obj1) is 0.05",
    ]
    rules = "kp(X) :- color(A,blue), mass(A) < 9."
    with pytest.warns(RulesightWarning, match="missing"):
        (failure,) = proof(rules, thing("blue"), *objects).failures()
    assert failure.note == "mass(obj0) is not given"


@pytest.mark.parametrize(
    ("literal", "note"),
    [
        (
            "number_of(O, color(O,blue)) > number_of(O, color(O,red))",
            "counted 1: obj1; against 2: obj0, obj2",
        ),
        ("exactly(3, C, color(_,C))", "counted 2: red, blue"),
        ("odd(number_of_groups(A, B, closeby(A,B)))", "counted 2: (obj0, obj1), obj2"),
    ],
)
def test_a_comparison_of_counts_shows_each(literal, note):
    objects = thing("red", x=0.1), thing("blue", x=0.2), thing("red", x=0.8)
    assert [one.note for one in proof(f"kp(X) :- {literal}.", *objects).failures()] == [note]


@pytest.mark.parametrize(
    ("arity", "rules"),
    [
        (1, r"p(A) :- in(A,X), \+ same_color_pair(A,_)."),
        (2, "p(A,B) :- closeby(A,B). p(A,B) :- closeby(A,C), p(C,B)."),
    ],
)
def test_a_target_about_objects_has_a_proof_for_each_example(arity, rules):
    row = [thing(color, x=x) for color, x in (("red", 0.1), ("red", 0.2), ("blue", 0.3))]
    scenes = parse_scenes([{"objects": one} for one in ([*row, thing("red", x=0.9)], [], row[1:])])
    reasoner = Reasoner(rules, grounding=Grounding(scenes.schema), targets=["p"], arity=arity)
    trees = [tree for _, own in sorted(prove(reasoner, scenes)) for tree in own]
    subjects = subjects_of(scenes.counts, arity).objects.T.tolist()
    assert [[*tree.objects] for tree in trees] == subjects
    assert [tree.truth for tree in trees] == reasoner.truths(scenes)[:, 0].tolist()
    assert all(tree.children for tree in trees)
    assert trees[0].literal == ("p(obj0)", "p(obj0,obj1)")[arity - 1]


@pytest.mark.parametrize("seed", range(30))
def test_a_random_programs_proofs_bear_out_its_verdicts(seed):
    reasoner, scenes = RandomProgram(seed).reasoner(random_scenes(seed, soft=True))
    truths = reasoner.truths(scenes)[:, 0]
    for index, (tree,) in prove(reasoner, scenes):
        assert tree.truth == truths[index]
        for _, node in tree.walk():
            if node.holds:
                assert all(child.holds for child in node.children)
        assert (
            tree.holds
            or tree.note
            or not all(child.holds for child in tree.children)
            or tree.alternatives
        )


def test_a_binding_that_fails_a_fact_is_nearer_than_one_that_fails_a_helper():
    rules = "kp(X) :- wanted(A), above(A,B). wanted(A) :- color(A,red), shape(A,square)."
    tree = proof(rules, thing("blue", y=0.1), thing("red", "square", y=0.9))
    assert failing(tree) == ["above(obj1,obj0)"]

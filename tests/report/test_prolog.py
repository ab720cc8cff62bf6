import json
import random
import shutil
import subprocess
import warnings

import pytest

from rulesight import RuleLearner, RulesightError, RulesightWarning, neural_predicate
from rulesight.logic.syntax import quote
from tests.reasoning import random_programs

pytestmark = [
    pytest.mark.skipif(not shutil.which("swipl"), reason="SWI-Prolog is not installed"),
    pytest.mark.filterwarnings("error::rulesight.RulesightWarning"),
    pytest.mark.filterwarnings("ignore:.*(No rule applies|has no rule|two different labels)"),
]

PROGRAMS = {
    "distinct": "kp(X) :- in(A,X), in(B,X), color(A,red), color(B,red), closeby(A,B).",
    "pairs": "kp(X) :- in(A,X), in(B,X), diff_color_pair(A,B), same_shape_pair(A,B), above(A,B).",
    "for all": "kp(X) :- \\+ (in(A,X), shape(A,square), \\+ (in(B,X), closeby(A,B))).",
    "only in a negation": "kp(X) :- \\+ color(_,red), \\+ (shape(A,S), shape(B,S), left_of(A,B)).",
    "only in a head": "kp(X) :- color(A,red), other(A,B,C), color(B,C), \\+ closeby(A,B)."
    "other(A,B,C) :- C \\= red, shape(A,square).",
    "counts": "kp(X) :- exactly(1, O, color(O,red)), at_most(2, O, (in(O,X), shape(O,square)))."
    "kp(X) :- in(A,X), at_least(2, B, (closeby(A,B), \\+ color(B,blue))).",
    "left recursion": "kp(X) :- color(A,red), shape(B,square), linked(A,B)."
    "linked(A,B) :- linked(A,C), closeby(C,B). linked(A,B) :- closeby(A,B).",
    "no scene argument": "kp(X) :- shown(C), warm(C), \\+ crowded. shown(C) :- color(_,C)."
    "warm(red). warm(yellow). crowded :- closeby(A,B).",
    "one object twice": "kp(X) :- in(A,X), closeby(A,A), color(A,red), \\+ same_color_pair(A,A).",
    "online": "kp(X) :- online(A,B,C,D,E), color(C,red).",
    "classes": "number(X) :- color(_,red), shape(_,square). table(X) :- closeby(A,B).",
    "wide quantity": "kp(X) :- line_error(A,B,C,D,E) < 0.02, \\+ (x(C) >= 0.1).",
    "clusters": "kp(X) :- number_of_groups(A, B, closeby(A,B)) =:= number_of(C, color(_,C)).",
    "groups": "kp(X) :- color(A,red), in_same_cluster(A,B), \\+ in_same_line(A,B), \\+ in_line(B)."
    "kp(X) :- mirror_symmetric(X), mirror_partners(A,B), color(A,red), mirror_axis(X) > 60."
    "kp(X) :- cluster_step(A,B) > 0.3, rotation_error(X) < 0.02, shape(A,circle).",
    "own predicate": "kp(X) :- between(A,B,C), color(B,red), color(A,blue).",
}


@neural_predicate("between", "object", "object", "object")
def between(a, b, c):
    return ((a[:, 0] < b[:, 0]) & (b[:, 0] < c[:, 0])).float()


def random_scenes(count=70):
    rng = random.Random(1)

    def thing():
        x, y, chance = rng.uniform(0, 0.6), rng.uniform(0.4, 0.5), rng.choice([1, 1, 0.9, 0.72])
        first, second = rng.sample(["red", "yellow", "blue"], 2)
        return {
            "box": [x, y, x + 0.05, y + 0.05],
            "color": {first: chance, second: 1 - chance},
            "shape": rng.choice(["square", "circle"]),
            "objectness": rng.choice([1, 1, 1, 0.8, 0.3]),
        }

    return [{"objects": [thing() for _ in range(i % 7)]} for i in range(count)]


def ask(path, goal):
    done = subprocess.run(
        ["swipl", "-q", "-g", goal, "-t", "halt", str(path)],
        capture_output=True,
        encoding="utf-8",
        stdin=subprocess.DEVNULL,
        timeout=60,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def agreed_labels(learner, scenes, folder, example="_"):
    learner.export(folder / "rules.pl", scenes)
    labels = [str(label).lower() for label in learner.predict(scenes)]
    assert ask(folder / "rules.pl", f"forall(predicted({example},L), writeln(L))") == labels
    return labels


@pytest.mark.parametrize("kind", PROGRAMS)
def test_prolog_gives_the_models_predictions(kind, tmp_path):
    learner = RuleLearner.from_rules(PROGRAMS[kind], [between])
    assert len({*agreed_labels(learner, random_scenes(), tmp_path)}) == 2


def test_a_doubtful_fact_is_true_above_a_half(tmp_path):
    learner = RuleLearner.from_rules("kp(X) :- color(A,red), shape(A,circle).")
    scenes = [{"objects": [{"color": {"red": p}, "shape": {"circle": p}}]} for p in (0.5, 0.6)]
    assert agreed_labels(learner, scenes, tmp_path) == ["false", "true"]


def test_online_has_one_fact_for_a_set_of_objects():
    line = [{"box": [i / 10, 0, i / 10 + 0.05, 0.05], "color": "red"} for i in range(6)]
    text = RuleLearner.from_rules(PROGRAMS["online"]).export(data={"objects": line})
    assert text.count("\nonline_set(") == 6


@pytest.mark.parametrize(
    "name", ["length", "name", "is", ":-", "term_expansion", "scene", "a').\n:- halt(3). %é"]
)
def test_users_names_stay_text(name, tmp_path):
    scenes = [
        {"objects": [{name: value}], "image_filename": name} for value in (name, "dynamic", "-")
    ]
    rules = f"kp(X) :- {quote(name)}(A,V), V \\= dynamic, V \\= '-'."
    assert agreed_labels(RuleLearner.from_rules(rules), scenes, tmp_path) == [
        "true",
        "false",
        "false",
    ]
    codes = ask(tmp_path / "rules.pl", "scene_name(s0,N), atom_codes(N,C), writeln(C)")
    assert codes == [str([*map(ord, name)]).replace(" ", "")]


def test_an_export_without_facts_answers_about_the_users_own(tmp_path):
    RuleLearner.from_rules(PROGRAMS["for all"]).export(tmp_path / "rules.pl")
    facts = "assertz(in(a,mine)), assertz(shape(a,square))"
    goal = f"{facts}, forall((member(S,[mine,empty]), predicted(S,L)), writeln(L))"
    assert ask(tmp_path / "rules.pl", goal) == ["false", "true"]


def test_background_knowledge_and_relationships(tmp_path):
    language = tmp_path / "language"
    language.mkdir()
    (language / "bk.txt").write_text("warm(red).")
    (language / "bk_clauses.txt").write_text("hot(A) :- color(A,C), warm(C).")
    (language / "clauses.txt").write_text("kp(X) :- hot(A), on(A,B).")
    objects = [{"color": "red"}, {"color": "blue"}]
    scenes = [
        {"objects": objects, "relationships": {"on": rows}} for rows in ([[], [0]], [[1], []])
    ]
    assert agreed_labels(RuleLearner.load(language), scenes, tmp_path) == ["true", "false"]


def test_a_target_with_no_clause_is_false(tmp_path):
    scenes = [{"objects": [{"color": "red"}]}] * 8
    learner = RuleLearner().fit(scenes, [True, False] * 4)
    assert not learner.program
    assert agreed_labels(learner, scenes, tmp_path) == ["false"] * 8


def agrees_on_a_random_program(seed, folder):
    """Whether the program gave both labels."""
    program = random_programs.RandomProgram(seed)
    (folder / "preds.txt").write_text(program.declared)
    (folder / "clauses.txt").write_text(program.text)
    scenes = random_programs.random_scenes(seed, soft=True, counts=(0, 1, *[2, 3, 4] * 6))
    learner = RuleLearner.load(folder, predicates=random_programs.PREDICATES)
    return len({*learner.predict(scenes)}) == 2 and bool(agreed_labels(learner, scenes, folder))


def test_prolog_agrees_on_random_programs(tmp_path):
    with warnings.catch_warnings(action="ignore"):  # some objects lack attributes, on purpose
        assert sum(agrees_on_a_random_program(seed, tmp_path) for seed in range(40)) > 20


def stored(rules, **record):
    return RuleLearner.from_rules(f"% task: {json.dumps(record)}\n{rules}")


@pytest.mark.parametrize(
    ("rules", "example"),
    [
        ("t(A) :- in(A,X), \\+ (same_color_pair(A,B), x(B) < x(A)).", "_,_"),
        ("t(A,B) :- closeby(A,B), left_of(A,B). t(A,B) :- t(A,C), t(C,B).", "_,_,_"),
    ],
)
def test_a_target_about_objects_or_pairs(rules, example, tmp_path):
    scenes = random_scenes(14)
    for scene in scenes:
        count = len(scene["objects"])
        for i, one in enumerate(scene["objects"]):
            one.update({"objectness": 1} | ({"t": i == 0} if example == "_,_" else {}))
        if example != "_,_":
            scene["relationships"] = {"t": [[0] if i else [] for i in range(count)]}
    learner = stored(rules, targets={"true": "t"}, arity=example.count(","))
    labels = agreed_labels(learner, scenes, tmp_path, example)
    given = ask(tmp_path / "rules.pl", f"forall(given_label({example},L), writeln(L))")
    assert given == [("false", "true")[one] for one in learner.predictions(scenes).expected]
    assert len({*labels}) == len({*given}) == 2


def test_where_no_rule_applies_prolog_falls_back_as_the_model_does(tmp_path):
    targets = {"a": "a", "b": "b", "c": "c"}
    learner = stored("a(X) :- color(_,red). b(X) :- color(_,blue).", targets=targets, fallback="c")
    assert {*agreed_labels(learner, random_scenes(), tmp_path)} == {*targets}
    learner.export(tmp_path / "bare.pl")
    assert ask(tmp_path / "bare.pl", "predicted(mine,L), writeln(L)") == ["c"]
    majority = stored("", targets={"true": "kp"}, fallback="true")
    assert agreed_labels(majority, random_scenes(3), tmp_path) == ["true"] * 3


def test_written_rules_about_keys_of_the_data_need_no_facts(tmp_path):
    rules = """kp(X) :- weight(A) > weight(B), same_kind_pair(A,B), color(A,green), on(A,B),
                        material(B,glass), \\+ padded(B), weather(X,rain)."""
    with pytest.warns(RulesightWarning, match="keys of your data.*: kind, material, on, padded"):
        text = RuleLearner.from_rules(rules).export()
    facts = """scene(s). in(a,s). in(b,s). value_of_weight(a,3). value_of_weight(b,2). on(a,b).
        kind(a,box). kind(b,box). color(a,green). material(b,glass). weather(s,rain)."""
    (tmp_path / "rules.pl").write_text(f"{text}{facts}\n")
    label = "predicted(s,L{0}), writeln(L{0})".format
    goal = f"{label(1)}, assertz(padded(b)), {label(2)}"
    assert ask(tmp_path / "rules.pl", goal) == ["true", "false"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("colour(A,red)", "Did you mean 'color'"),
        ("color(A,rde)", "Did you mean 'red'"),
        ("kind(A,K), kind(B,K)", "--facts"),
        ("kind(A,box), number_of(K, kind(_,K)) > 2", "every value of kind"),
    ],
)
def test_what_the_rules_do_not_show_is_not_guessed(body, message):
    with pytest.raises(RulesightError, match=message):
        RuleLearner.from_rules(f"kp(X) :- {body}.").export()

"""How language files, forbidden and required literals, and axioms steer the search."""

import pytest

from rulesight import RuleLearner, RulesightError
from tests.support import RED_TRIANGLE, is_rule, scenes_of

# Red and triangle always go together, so the labels cannot tell which of them matters.
CONFOUNDED = [
    {"label": label, "objects": [first, {"color": "blue", "shape": shape}]}
    for shape in ("square", "circle")
    for label, first in (
        (True, {"color": "red", "shape": "triangle"}),
        (False, {"color": "yellow", "shape": "circle"}),
        (False, {"color": "blue", "shape": "square"}),
    )
] * 8
RED, TRIANGLE = "kp(X) :- in(O,X), color(O,red).", "kp(X) :- in(O,X), shape(O,triangle)."


def language(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.txt").write_text(text)
    return folder


@pytest.mark.parametrize("literal", ["color", "color(_,red)", "color(O,red)", "color(red)"])
def test_forbidding_a_confounder(literal):
    assert is_rule(RuleLearner().fit(CONFOUNDED), RED)
    assert is_rule(RuleLearner(forbid=literal).fit(CONFOUNDED), TRIANGLE)


def test_a_required_literal_stands_though_it_could_not_be_added():
    model = RuleLearner(require="diff_color_pair(A,B)", forbid="color").fit(CONFOUNDED)
    assert "diff_color_pair" in model.program and "color(" not in model.program


def test_requiring_a_literal():
    assert is_rule(RuleLearner(require="shape(O,triangle)").fit(CONFOUNDED), TRIANGLE)


@pytest.mark.parametrize("setting", ["forbid", "require"])
@pytest.mark.parametrize(("literal", "meant"), [("colr", "color"), ("color(O,rde)", "red")])
def test_a_misspelt_literal_is_an_error(setting, literal, meant):
    with pytest.raises(RulesightError, match=f"Did you mean '{meant}'"):
        RuleLearner(**{setting: literal}).fit(CONFOUNDED)


def test_modes_choose_the_literals_and_the_target(tmp_path):
    modes = "modeh(1, good(+image)).\nmodeb(1, shape(+object, #shape))."
    model = RuleLearner(lang=language(tmp_path, modes=modes)).fit(CONFOUNDED)
    assert str(model.program) == "good(X) :- in(O1,X), shape(O1,triangle)."


def test_the_search_starts_from_clauses_txt_and_uses_background_rules(tmp_path):
    lang = language(
        tmp_path,
        clauses="kp(X) :- in(O1,X), in(O2,X), color(O1,red).",
        bk_clauses="unlike(A,B) :- diff_color_pair(A,B), diff_shape_pair(A,B).",
    )
    model = RuleLearner(lang=lang).fit(scenes_of("red-triangle"))
    assert "unlike(O1,O2)" in model.program and model.summary.accuracy["test"] == 1


def test_axioms_choose_between_rules_that_fit_the_labels(tmp_path):
    (tmp_path / "kb").write_text("pointed: forall X: kp(X) -> exists O: shape(O,triangle).")
    model = RuleLearner(kb=tmp_path / "kb").fit(CONFOUNDED)
    assert "triangle" in model.program
    assert [one.name for one in model.summary.axioms] == ["kp_positives", "kp_negatives", "pointed"]
    assert min(one.satisfaction for one in model.summary.axioms) > 0.99


def test_an_axiom_that_the_labels_contradict_lists_its_violations(tmp_path):
    (tmp_path / "kb").write_text("never_blue: forall X: kp(X) -> not exists O: color(O,blue).")
    scenes = scenes_of("red-triangle")
    model = RuleLearner(kb=tmp_path / "kb").fit(scenes)
    axiom = model.summary.axioms[-1]
    assert is_rule(model, RED_TRIANGLE) and axiom.satisfaction < 0.6 and len(axiom.violations) == 5
    for name, _ in axiom.violations:
        assert scenes[scenes.names == name].vectors[:, 6].any()


def test_axioms_train_a_predicate_on_unlabelled_scenes(tmp_path):
    (tmp_path / "kb").write_text("forall A, B: same_row(A,B) and same_column(A,B) -> closeby(A,B).")
    settings = {"rules": RED, "kb": tmp_path / "kb", "frozen": ["same_row", "same_column"]}
    thresholds = {"same_row": 0.2, "same_column": 0.2, "closeby": 0.15}
    model = RuleLearner(**settings, thresholds=thresholds).fit(scenes_of(RED, 8, 0, 0, 200))
    assert model.reasoner.grounding["closeby"].threshold > 0.24


def test_a_bad_axiom_is_reported_with_its_place(tmp_path):
    (tmp_path / "kb").write_text("% a comment\nforall X: kp(X) -> exists O: colr(O,red).")
    with pytest.raises(RulesightError, match="line 2, column 30"):
        RuleLearner(kb=tmp_path / "kb").fit(CONFOUNDED)


def test_axioms_go_with_a_target_about_objects(tmp_path):
    (kb := tmp_path / "hot.kb").write_text("forall O: hot(O) -> color(O,red).")
    colours = ("blue", "yellow", "red")
    records = [{"objects": [{"color": c, "hot": c == "red"} for c in colours]} for _ in range(30)]
    records[-1]["objects"][2]["hot"] = False
    model = RuleLearner(target="hot", kb=kb).fit(records)
    assert "color(O1,red)" in model.program
    _, negatives, axiom = model.summary.axioms
    assert [name for name, _ in negatives.violations] == ["<scenes>#29 (obj2)"]
    assert axiom.satisfaction > 0.99


def test_axioms_imply_no_label_that_they_do_not_mention(tmp_path):
    (kb := tmp_path / "red.kb").write_text("forall X: r(X) <-> exists O: color(O,red).")
    labelled = [
        {"objects": [{"color": one} for one in colours], "label": [*{one[0] for one in colours}]}
        for colours in (("red", "blue"), ("red", "red"), ("blue", "blue"))
    ] * 12
    yellow = {"objects": [{"color": "yellow"}] * 2}
    assert not RuleLearner(kb=kb).fit(labelled + [yellow] * 30).predict(yellow).any()

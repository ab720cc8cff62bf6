import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

from rulesight import RuleLearner, RulesightError
from rulesight.data.scenes_file import write_scenes
from rulesight.kandinsky.patterns import PATTERNS
from rulesight.report.overview import overview
from rulesight.scenes.scenes import Scenes
from rulesight.search import budget
from rulesight.search.climbing import Climber
from tests.support import RED_TRIANGLE, is_rule, scenes_of


@pytest.mark.parametrize("wrong", [0, 1])
def test_one_wrong_label_is_listed_as_suspect(wrong):
    train = scenes_of("red-triangle").split("train")[:200]
    labels = train.labels == "true"
    labels[wrong] ^= True
    model = RuleLearner().fit(train, labels)
    assert is_rule(model, RED_TRIANGLE)
    assert [(one.input, one.label) for one in model.summary.suspects] == [
        (train.names[wrong], labels[wrong])
    ]


@pytest.mark.parametrize("allowed", [4, 6])
def test_spare_variables_change_nothing(allowed):
    scenes = scenes_of("twopairs", objects=(5, 6))
    assert is_rule(RuleLearner(max_variables=allowed).fit(scenes), PATTERNS["twopairs"].rules)


def test_two_processes_learn_the_same(tmp_path):
    write_scenes(scenes_of("red-triangle", 40, 0, 0), tmp_path / "scenes.json")
    script = (
        "import rulesight; s = rulesight.RuleLearner(seed=3).fit('scenes.json').summary;"
        "print(s.program, s.parameters, s.rivals)"
    )
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", script],
            cwd=tmp_path,
            env=os.environ | {"PYTHONHASHSEED": seed},
            stdout=subprocess.PIPE,
        )
        for seed in "12"
    ]
    first, second = (process.communicate()[0] for process in processes)
    assert b"kp(X)" in first and first == second


def test_of_two_rules_that_fit_the_shorter_wins_and_the_other_is_a_rival():
    def scene(label, *objects):
        return {
            "label": label,
            "objects": [dict(zip(("color", "shape"), one, strict=True)) for one in objects],
        }

    others = [*itertools.product(("yellow", "blue"), ("square", "circle"))]
    others.remove(("blue", "circle"))
    pairs = [*itertools.product(others, repeat=2)] * 3
    scenes = [scene(True, ("red", "square"), ("blue", "circle"), one) for one, _ in pairs]
    scenes += [scene(False, *pair, ("yellow", "triangle")) for pair in pairs]
    model = RuleLearner().fit(scenes)

    assert is_rule(model, "kp(X) :- in(O,X), color(O,red).")
    assert any("circle" in rival.clauses[0] for rival in model.summary.rivals)
    for rival in model.summary.rivals:
        other = RuleLearner.from_rules(" ".join(rival.clauses))
        assert other.score(scenes) == 1
        assert other.predict(rival.scene)[0] == rival.verdict != model.predict(rival.scene)[0]


def test_weak_negatives_reveal_the_four_object_rule_as_a_rival():
    shortcut = "kp(X) :- in(A,X), in(B,X), same_shape_pair(A,B), diff_color_pair(A,B)."
    strict, weak = scenes_of("twopairs"), scenes_of(shortcut, 40, 0, 0, objects=(4,))
    model = RuleLearner().fit(
        Scenes.join([strict[strict.labels == "true"][:20], weak[weak.labels == "false"]])
    )
    assert is_rule(model, shortcut)
    rival = model.summary.rivals[0]
    assert RuleLearner.from_rules(rival.clauses[0]).score(strict) == 1
    assert model.model.run.figures[rival.figure].startswith(b"\x89PNG")


def test_random_labels_give_no_rule():
    train = scenes_of("red-triangle").split("train")[:60]
    model = RuleLearner().fit(train, np.random.default_rng(0).permutation(60) % 2)
    assert not model.program and not model.predict(train).any()
    assert "No rule" in overview(model.model.run)


def test_one_label_alone_is_an_error():
    scenes = scenes_of("closeby")
    with pytest.raises(RulesightError, match="positive and negative"):
        RuleLearner().fit(scenes[scenes.labels == "true"])


@pytest.mark.parametrize("positives", [1, 8])
def test_one_positive_in_fifty_gets_a_rule(positives):
    scenes = scenes_of("red-triangle", 800, 0, 0)
    true, false = (np.flatnonzero(scenes.labels == label) for label in ("true", "false"))
    model = RuleLearner().fit(scenes[np.r_[true[:positives], false[: 49 * positives]]])
    assert model.program and model.summary.accuracy["train"] == 1


def test_a_time_limit_gives_the_best_so_far():
    with pytest.raises(RulesightError, match="time_limit"):
        RuleLearner(time_limit=0)
    model = RuleLearner(time_limit=1e-9).fit(scenes_of("closeby"))
    assert model.summary.stopped == budget.TIME_LIMIT
    assert "closeby" in model.program and "best program so far" in overview(model.model.run)


def test_an_interrupt_keeps_the_best_so_far(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(Climber, "mend", interrupt)
    model = RuleLearner().fit(scenes_of("red-triangle"))
    assert model.summary.stopped == budget.INTERRUPTED
    assert model.summary.accuracy["test"] > 0.7


def test_test_data_has_no_say():
    scenes = scenes_of("red-triangle", 60, 20, 60)
    spoiled = np.where(scenes.in_split("test"), scenes.labels == "false", scenes.labels == "true")
    learned = [RuleLearner().fit(*data) for data in ((scenes, spoiled), (scenes[:80],))]
    assert learned[0].program == learned[1].program
    assert learned[0].model.run.parameters == learned[1].model.run.parameters

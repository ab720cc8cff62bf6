import copy
import itertools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from rulesight import RuleLearner, RulesightError, neural_predicate
from rulesight.report.overview import overview
from rulesight.runs.run_folder import Run
from tests.support import coloured, scenes_of

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def models():
    return [RuleLearner().fit(scenes_of(name)) for name in ("closeby", "red-triangle")]


def state(model):
    return model.program, model.model.run.parameters, model.model.run.record.summary


def test_a_run_comes_back_whole(models, tmp_path):
    models[1].save(tmp_path / "run")
    loaded, scenes = RuleLearner.load(tmp_path / "run"), scenes_of("red-triangle")
    assert state(loaded) == state(models[1])
    assert (loaded.predict_proba(scenes) == models[1].predict_proba(scenes)).all()
    assert RuleLearner(config=tmp_path / "run" / "settings.yaml").settings == models[1].settings


@pytest.mark.parametrize("version", sorted(STORED.glob("format-*")), ids=lambda path: path.name)
def test_stored_files_of_every_format_still_open(version):
    model = RuleLearner.load(version / "run")
    assert (
        model.evaluate(version / "scenes.json")["accuracy"] == model.summary.accuracy["test"] == 1
    )
    assert (
        f"{model.reasoner.grounding['closeby'].threshold:.3g}"
        in model.summary.parameters["closeby"]
    )
    assert "red triangle" in overview(model.model.run)


def test_a_crash_at_any_step_leaves_the_old_run_or_the_new(models, tmp_path, monkeypatch):
    class Crash(BaseException):
        pass

    for allowed in itertools.count():
        folder, steps = tmp_path / str(allowed), itertools.count()
        models[0].save(folder)

        def crashing(function, steps=steps, allowed=allowed):
            def call(*arguments, **options):
                if next(steps) >= allowed:
                    raise Crash
                return function(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            for name in ("write_bytes", "rename", "replace", "rmdir"):
                patch.setattr(Path, name, crashing(getattr(Path, name)))
            patch.setattr(shutil, "rmtree", lambda *arguments, **options: None)
            try:
                models[1].save(folder)
                break
            except Crash:
                pass
        assert state(RuleLearner.load(folder)) in map(state, models)
        models[1].save(folder)
        assert state(RuleLearner.load(folder)) == state(models[1])
    assert allowed > 8


def test_saving_again_keeps_the_users_files_and_edits(models, tmp_path):
    models[0].save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "program.pl").write_text("kp(X) :- in(O,X).\n")
    assert RuleLearner.load(tmp_path).summary is None
    assert RuleLearner.load(tmp_path).predict(scenes_of("closeby")).all()

    models[1].save(tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert [one.read_text() for one in tmp_path.glob("program.edited-*")] == ["kp(X) :- in(O,X).\n"]


def test_a_folder_of_other_things_is_refused(models, tmp_path):
    (tmp_path / "thesis.tex").write_text("")
    with pytest.raises(RulesightError, match="not a run"):
        models[0].save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", '{"format": 3}', "Upgrade"),
        ("run.json", '{"format": 1, "targ', "damaged"),
        ("run.json", '{"format": 1, "targets": 3}', "damaged"),
        ("run.json", json.dumps({"format": 1, "files": {"../x.png": ""}}), "not written by"),
        ("parameters.safetensors", "nonsense", "damaged"),
        ("program.pl", "kp(X) :- closby(A,B).", "line 1.*Did you mean 'closeby'"),
        ("program.pl", "pk(X) :- in(A,X).", "no clause for kp"),
    ],
)
def test_damage_is_named(models, tmp_path, name, content, message):
    models[0].save(tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(RulesightError, match=message):
        RuleLearner.load(tmp_path).predict(scenes_of("closeby"))


def test_a_run_names_the_plugin_that_it_needs(tmp_path):
    @neural_predicate("closeby")
    class Near(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.radius = torch.nn.Parameter(torch.tensor(0.4))

        def forward(self, a, b):
            distance = (a[:, :2] + a[:, 2:4] - b[:, :2] - b[:, 2:4]).norm(dim=1) / 2
            return torch.sigmoid(50 * (self.radius - distance))

    RuleLearner(predicates=[Near]).fit(scenes_of("closeby")).save(tmp_path)
    with pytest.raises(RulesightError, match=r"closeby.*--plugin"):
        RuleLearner.load(tmp_path)
    assert RuleLearner.load(tmp_path, predicates=[Near]).score(scenes_of("closeby")) == 1


@pytest.mark.parametrize("content", ["empty", "foreign"])
def test_parameters_of_another_run_are_refused(models, tmp_path, cli, content):
    models[0].save(tmp_path)
    other = b"" if content == "empty" else models[1].model.run.parameters
    (tmp_path / "parameters.safetensors").write_bytes(other)
    outcome = cli("show", tmp_path)
    assert outcome.code == 2 and "from another run" in outcome.err


def test_the_text_carries_the_thresholds_and_can_be_edited(tmp_path, cli):
    scenes = scenes_of("closeby", 100, 0, 100, radius=0.35)
    model = RuleLearner().fit(scenes)
    model.save(run := tmp_path / "run")
    shutil.copy(run / "program.pl", tmp_path / "copy.pl")
    for same in (
        RuleLearner.load(tmp_path / "copy.pl"),
        RuleLearner.from_rules(str(model.program)),
        RuleLearner(config=run / "settings.yaml").fit(scenes),
    ):
        assert (same.predict(scenes) == model.predict(scenes)).all()

    (run / "program.pl").write_text(f"{model.program[0]}\n")
    assert RuleLearner.load(run).summary and RuleLearner.load(run).score(scenes) == 1
    (run / "program.pl").write_text(f"{model.program[0]}\n:- threshold(closeby, 0.05).\n")
    shown = cli("show", run).out
    assert "nearer than 0.05 " in shown and "edited" in shown and "accuracy 1" not in shown
    assert RuleLearner.load(run).score(scenes) < 0.7


def test_a_threshold_on_a_number_is_migrated_with_its_sign(tmp_path):
    old = STORED / "format-1"
    model, scenes = RuleLearner.load(old / "parcels-run"), old / "parcels.json"
    expected = json.loads((old / "parcels-predictions.json").read_text())
    model.save(tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["format"] == 2
    copied = RuleLearner.from_rules((tmp_path / "program.pl").read_text())
    for same in (model, RuleLearner.load(tmp_path), copied):
        assert same.predict(scenes).tolist() == expected
    assert RuleLearner.load(tmp_path).summary.parameters["high_mass"].startswith("mass above 2")


def test_saves_and_reads_at_once(models, tmp_path):
    def work(number):
        copy.deepcopy(models[number % 2].model.run).save(tmp_path / "run")
        return Run.open(tmp_path / "run").edited

    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(work, range(24)))
    assert state(RuleLearner.load(tmp_path / "run")) in map(state, models)
    assert not [*(tmp_path / "run").glob("*edited*"), *(tmp_path / "run").glob(".sav*")]


@pytest.mark.filterwarnings("ignore:.*two different labels")
def test_no_rule_never_replaces_a_program(models, tmp_path, cli):
    models[0].save(run := tmp_path / "run")
    scenes = coloured(4, label=True) + coloured(4, label=False)
    (tmp_path / "noise.json").write_text(json.dumps(scenes))
    outcome = cli("learn", tmp_path / "noise.json", "-o", run, "--json")
    assert "is kept" in outcome.err and outcome.json["output"].endswith("run-no-rule")
    with pytest.raises(RulesightError, match="is kept"):
        RuleLearner().fit(scenes).save(run)
    assert state(RuleLearner.load(run)) == state(models[0])

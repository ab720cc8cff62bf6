import itertools
import json
import shutil
from pathlib import Path

import pytest
import torch

from rulesight import RuleLearner, RulesightError, neural_predicate
from rulesight.report.overview import overview
from tests.support import scenes_of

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

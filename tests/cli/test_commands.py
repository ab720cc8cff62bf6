import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import rulesight
from rulesight import Grounding
from rulesight.logic.language_files import NEURAL_PREDS, LanguageFiles
from rulesight.search.climbing import Climber
from tests.support import RED_TRIANGLE

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "data" / "sample"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_from_images_to_a_rule_and_back(cli):
    learned = cli("learn", SAMPLE, "-o", "run", "--json").json
    assert [one["clause"] for one in learned["program"]] == [RED_TRIANGLE]
    assert learned["accuracy"] == {"train": 1, "val": 1, "test": 1}
    assert {"detect", "search", "train"} <= learned["seconds"].keys()
    assert json.loads(Path("run/run.json").read_text())["detector"]["fingerprint"]

    metrics = cli("evaluate", "run", SAMPLE, "--json").json
    assert (metrics["accuracy"], metrics["examples"], metrics["true_positives"]) == (1, 20, 10)
    assert "1.000 on 20 test examples" in cli("evaluate", "run", SAMPLE).out

    assert cli("detect", SAMPLE / "test", "-o", "found/test.json", "--json").json["objects"] == 120
    from_images = cli("predict", "run", SAMPLE / "test", "--json").json
    from_file = cli("predict", "run", "found/test.json", "--json").json
    assert [one["label"] for one in from_images] == [False] * 10 + [True] * 10
    for a, b in zip(from_images, from_file, strict=True):
        assert a["probability"] == pytest.approx(b["probability"], abs=1e-3)


@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.stem)
def test_the_shipped_configs(cli, config):
    learned = cli("learn", SAMPLE, "-o", "run", "--config", config, "--json").json
    assert learned["accuracy"]["train"] == 1 and learned["accuracy"]["test"] >= 0.9


def test_neural_preds_txt_lists_the_built_in_predicates():
    declared = LanguageFiles().with_file(NEURAL_PREDS, ROOT / NEURAL_PREDS).signatures
    assert declared == Grounding().language.signatures


def test_several_scenes_files_are_one_data_set(cli):
    for seed in (0, 1):
        cli(
            "generate", "closeby", "-o", f"{seed}.json", "--train", 40, "--test", 10, "--seed", seed
        )
    learned = cli("learn", "0.json", "1.json", "-o", "run", "--json").json
    assert learned["examples"] == {"train": 80, "val": 200, "test": 20}


def test_generate_draws_a_rules_file_with_its_own_predicate(cli):
    Path("plugin.py").write_text(
        "from rulesight import neural_predicate\n"
        "print('loading')\n"
        "@neural_predicate('low')\n"
        "def low(z):\n"
        "    return z[:, 1] > 0.6\n"
    )
    Path("rule.pl").write_text("kp(X) :- in(O,X), color(O,red), low(O).")
    sizes = ("--train", 12, "--val", 0, "--test", 8, "--unlabelled", 2)
    assert cli("generate", "rule.pl", "-o", "out", *sizes, "--plugin", "plugin.py", "--json").json

    assert [
        len([*Path("out", one).iterdir()]) for one in ("train/true", "test/false", "unlabelled")
    ] == [6, 4, 2]
    assert len({Image.open(path).size for path in Path("out").rglob("*.png")}) > 3
    for data in ("out", "out/scenes.json"):
        assert (
            cli("evaluate", "rule.pl", data, "--plugin", "plugin.py", "--json").json["accuracy"]
            == 1
        )


def test_train_detector_writes_one_that_detect_can_use(cli):
    assert cli("train-detector", "-o", "own", "--colors", "red,green", "--steps", 2, "--json").json
    assert (
        cli("detect", SAMPLE / "test", "--detector", "own", "-o", "s.json", "--json").json["scenes"]
        == 20
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["learn", "nowhere"], "no file or folder nowhere"),
        (["learn", "broken"], "cut.png"),
        (["learn", SAMPLE, "--lang", "lang"], "preds.txt, line 2"),
        (["learn", SAMPLE, "--config", "typo.yaml"], "line 2: there is no setting 'sede'"),
        (["learn", SAMPLE, "--objective", "mse"], "'bce' or 'ltn'"),
        (["learn", SAMPLE, "--device", "abacus"], "abacus"),
        (["learn", SAMPLE, "--plugin", "typo.yaml"], "no Python file"),
        (["learn", SAMPLE, "--time-limit", 0], "greater than 0"),
        (["generate", "closeby"], "not empty"),
    ],
)
def test_a_mistake_is_named_and_harms_no_earlier_run(cli, arguments, message):
    cli("learn", SAMPLE / "scenes.json", "-o", "run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    Path("broken/true").mkdir(parents=True)
    Path("broken/true/cut.png").write_bytes(next(SAMPLE.rglob("*.png")).read_bytes()[:200])
    Path("lang").mkdir()
    Path("lang/preds.txt").write_text("kp:1:image\nnear:two\n")
    Path("typo.yaml").write_text("search: true\nsede: 1\n")

    outcome = cli(*arguments, "-o", "run", "--json")

    assert (outcome.code, outcome.out) == (2, "") and message in outcome.err
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before


def test_a_misspelt_pattern_gets_the_nearest_name(cli):
    assert "Did you mean 'red-triangle'" in cli("generate", "red-triangel", "-o", "out").err


def test_detect_does_not_overwrite_someone_elses_file(cli):
    Path("mine.json").write_text("{}")
    assert cli("detect", SAMPLE / "test", "-o", "mine.json").code == 2
    assert Path("mine.json").read_text() == "{}"


@pytest.mark.parametrize(
    "command", [("detect", SAMPLE / "test"), ("export", SAMPLE / "rules.pl")], ids=lambda c: c[0]
)
def test_own_output_is_replaced_until_it_is_edited(cli, command):
    assert cli(*command, "-o", "out").code == cli(*command, "-o", "out").code == 0
    edited = Path("out").read_text().replace("true", "false") + " "
    Path("out").write_text(edited)
    assert "edited" in cli(*command, "-o", "out").err and Path("out").read_text() == edited


def test_an_interrupted_run_does_not_replace_a_finished_one(cli, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    cli("learn", SAMPLE / "scenes.json", "-o", "run")
    monkeypatch.setattr(Climber, "mend", interrupt)
    assert "Saved in" in cli("learn", SAMPLE / "scenes.json", "-o", "run").out
    assert "best program so far" in cli("show", "run-interrupted").out
    assert "best program so far" not in cli("show", "run").out


OFFLINE = """
import runpy, sys
attempts = []
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        attempts.append(event)
        raise OSError("blocked")
sys.addaudithook(refuse)
for command in sys.argv[1:]:
    sys.argv = ["rulesight", *command.split()]
    try:
        runpy.run_module("rulesight", run_name="__main__")
    except SystemExit as exit:
        assert not exit.code, command
assert not attempts, attempts
"""


def test_no_command_touches_the_network(tmp_path):
    """In a process of its own, since ultralytics behaves itself only under pytest."""
    environment = {
        k: v for k, v in os.environ.items() if not k.startswith(("PYTEST", "YOLO", "CI"))
    }
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path / "home")}
    commands = [
        "demo -o demo --json",
        "report demo/run demo/figures/test -o report.html",
        "export demo/run -o run.pl",
        "train-detector -o detector --steps 1",
    ]
    done = subprocess.run(
        [sys.executable, "-c", OFFLINE, *commands], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.split("\n")[0])["accuracy"]["test"] >= 0.95


def test_detect_does_not_overwrite_the_true_objects(cli):
    cli("generate", "closeby", "-o", "out", "--train", 2, "--val", 0, "--test", 0)
    before = Path("out/scenes.json").read_text()
    assert cli("detect", "out", "-o", "out/scenes.json").code == 2
    assert Path("out/scenes.json").read_text() == before


def test_show_refuses_what_evaluate_refuses(cli):
    cli("learn", SAMPLE / "scenes.json", "-o", "run")
    Path("run/program.pl").write_text("kp(X) :- in(O,X), color(O,rde).")
    Path("helper.pl").write_text("near(A) :- closeby(A,B).")
    for model in ("run", "helper.pl"):
        shown, evaluated = cli("show", model), cli("evaluate", model, SAMPLE / "scenes.json")
        assert (shown.code, shown.err) == (2, evaluated.err)
    Path("helper.pl").write_text("near(A) :- closeby(A,B).\nsome(X) :- in(O,X), color(O,rde).")
    shown = cli("show", "helper.pl", "--json")
    assert [one["label"] for one in shown.json["program"]] == [None, "true"]
    assert "Did you mean 'red'" in shown.err


SIGNALLED = """
import os, runpy, sys
def signal_once(event, arguments):
    if event == "{event}" and "{part}" in str(arguments[0]) and not sent:
        sent.append(True)
        os.kill(os.getpid(), {number})
sent = []
sys.addaudithook(signal_once)
runpy.run_module("rulesight", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("event", "part", "number"),
    [
        ("import", "typer", 2),
        ("import", "torch._C", 2),
        ("open", "000001.png", 15),
        ("open", "000001.png", 1),
    ],
)
def test_a_signal_leaves_no_traceback_and_no_scratch_files(event, part, number):
    script = SIGNALLED.format(event=event, part=part, number=number)
    command = [sys.executable, "-c", script, "generate", "closeby", "-o", "out", "--train", "20"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 128 + number and "Traceback" not in done.stderr
    assert not [*Path().iterdir()]


def test_a_report_is_not_written_under_the_name_of_a_pdf(cli):
    Path("rules.pl").write_text(RED_TRIANGLE)
    assert "is HTML" in cli("report", "rules.pl", "scenes.json", "-o", "page.pdf").err


def test_the_version_is_printed(cli):
    assert cli("--version").out.strip() == rulesight.__version__


@pytest.mark.parametrize("images", ["flat", "flat/images"])
def test_a_table_of_labels_among_the_images_is_suggested(cli, images):
    Path(images).mkdir(parents=True)
    shutil.copy(min((SAMPLE / "test/true").iterdir()), images)
    Path("flat/labels.csv").write_text("file,label\n")
    assert f"--labels {Path('flat/labels.csv')}" in cli("learn", "flat", "-o", "run").err


def test_generated_rules_give_the_labels_that_were_drawn():
    scenes, rules = rulesight.sample_scenes("closeby", 40, 0, 0, thresholds={"closeby": 0.3})
    assert rulesight.RuleLearner.from_rules(rules).score(scenes) == 1


def test_a_copy_of_a_program_is_pretrained_like_its_run(cli):
    Path("copy.pl").write_text("kp(X) :- closeby(A,B). :- threshold(closeby, 0.31).")
    cli("generate", "copy.pl", "-o", "near.json", "--train", 40, "--val", 0, "--test", 0)
    options = ("--pretrained", "copy.pl", "--frozen", "closeby", "--json")
    assert cli("learn", "near.json", "-o", "run", *options).json["thresholds"] == {"closeby": 0.31}


@pytest.mark.parametrize("option", ["--kb", "--pretrained"])
def test_a_missing_file_is_named_before_any_data_is_read(cli, option):
    assert "nowhere" in cli("learn", "no-data", "-o", "run", option, "nowhere").err

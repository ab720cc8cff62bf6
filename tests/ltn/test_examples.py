import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, *arguments):
    return runpy.run_path(str(EXAMPLES / name))["main"]([*map(str, arguments), "--short"])


@pytest.mark.parametrize("options", [[], ["--minibatch"]])
def test_proximity(options, tmp_path):
    fit = run("ltn_proximity.py", tmp_path, *options)
    assert fit.history[0] < 0.7 and fit.satisfaction > 0.9
    assert len(list(tmp_path.glob("proximity*.png"))) == 1


def test_digits(tmp_path):
    pytest.importorskip("sklearn")
    assert run("ltn_digits.py", tmp_path) > 0.85
    assert (tmp_path / "digits.png").exists()

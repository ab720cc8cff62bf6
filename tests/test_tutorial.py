"""Runs the notebook's cells in order, and renders each result as a notebook would."""

import ast
import json
from pathlib import Path

NOTEBOOK = Path(__file__).parents[1] / "examples/tutorial.ipynb"


def test_the_tutorial_learns_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, shown = {}, []
    for cell in json.loads(NOTEBOOK.read_text())["cells"]:
        if cell["cell_type"] == "code":
            *statements, last = ast.parse("".join(cell["source"])).body
            assert isinstance(last, ast.Expr), "each cell ends in what it shows"
            exec(compile(ast.Module(statements, []), NOTEBOOK.name, "exec"), names)
            result = eval(compile(ast.Expression(last.value), NOTEBOOK.name, "eval"), names)
            shown.append(getattr(result, "_repr_html_", result.__repr__)())
    assert names["model"].summary.accuracy["test"] == 1
    assert "color(O1,red), shape(O1,triangle), closeby(O1,O2)" in shown[1] and "<img" in shown[2]
    assert names["checked"].summary.cross_validation.folds_agree
    assert names["streets"].score(names["scenes"], names["labels"]) == 1
    assert {"why.pdf", "report.html", "run"} <= {path.name for path in Path("tutorial").iterdir()}

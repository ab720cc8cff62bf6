"""Explanations and charts as SVG and PDF."""

import re
from xml.etree import ElementTree

import pytest

from rulesight import RuleLearner, RulesightError
from tests.data.exports import as_records, pets, write_json, write_pictures

ODD = "$a^$ <b>&"


def texts_in(path):
    return " ".join(one.text or "" for one in ElementTree.parse(path).findall(".//{*}text"))


def is_whole_pdf(path):
    content = path.read_bytes()
    index = int(re.search(rb"startxref\n(\d+)\n%%EOF\s*$", content)[1])
    return content.startswith(b"%PDF") and content[index:].startswith(b"xref")


def test_an_explanation_keeps_its_text_and_replaces_only_its_like(tmp_path):
    write_pictures(pets(2), tmp_path)
    scene = {"objects": [{"kind": ODD, "box": [0.1, 0.1, 0.3, 0.3]}]}
    model = RuleLearner.from_rules(f"kp(X) :- in(A,X), kind(A,'{ODD}').")
    for picture in (None, str(tmp_path / "p01.png")):
        why = model.explain(scene | {"image_filename": picture})
        assert f"kind(obj0,'{ODD}')" in texts_in(why.save(tmp_path / "why.svg"))
        assert ("<image" in (tmp_path / "why.svg").read_text()) == bool(picture)
        assert is_whole_pdf(why.save(tmp_path / "why.pdf"))
    (tmp_path / "paper.pdf").write_bytes(b"%PDF-1.4 my paper")
    with pytest.raises(RulesightError, match="did not write it"):
        why.save(tmp_path / "paper.pdf")


@pytest.mark.filterwarnings("ignore::rulesight.RulesightWarning")
def test_the_report_writes_each_chart_in_both_formats(cli, tmp_path):
    records = [one | {"split": None} for one in as_records(pets(40))]
    data, charts = write_json({"scenes": records}, tmp_path / "scenes.json"), tmp_path / "charts"
    rules = "kp(X) :- in(A,X), in(B,X), closeby(A,B)."
    RuleLearner(rules=rules, folds=2, steps=3).fit(data).save(tmp_path / "run")
    assert (
        cli("report", tmp_path / "run", data, "-o", tmp_path / "page.html", "--charts", charts).code
        == 0
    )
    names = {path.stem for path in charts.iterdir()}
    assert names >= {"confusion-train", "closeby", "cross-validation"}
    assert all(is_whole_pdf(charts / f"{name}.pdf") for name in names)
    assert "examples labelled true" in texts_in(charts / "closeby.svg")
    assert "cross-validated accuracy" in (tmp_path / "page.html").read_text()

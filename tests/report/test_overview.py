from dataclasses import replace

from rulesight.learning.summary import Summary
from rulesight.report.findings import Findings
from rulesight.report.overview import overview
from rulesight.runs.run_folder import Record, Run


def test_the_brief_form_has_a_line_for_each_warning(full_run):
    text = overview(full_run, brief=True)
    for part in (
        "a red object has something close by",
        "closeby: centres nearer than 0.165",
        "training accuracy 0.925 on 40 examples",
        "the best program so far",
        "from 1 rival.",
        "odd.png",
    ):
        assert part in text
    assert "weight" not in text


def test_the_full_form_has_everything(full_run):
    text = overview(full_run)
    for part in (
        "right in 95% of the 20 training examples that it covers",
        "0.625",
        "there is a blue object",
        "the program says false, the rival says true",
        "obj0: blue, mass 2",
        "on(obj1,obj0)",
        "odd.png: labelled false",
        "0.811  tidy (weight 2)",
        "violated by untidy.png",
    ):
        assert part in text


def test_a_rivals_stored_figure_is_pointed_to(full_run, tmp_path):
    full_run.record.summary.rivals[0].figure = "rival-1.png"
    full_run.figures["rival-1.png"] = b"picture"
    full_run.save(tmp_path)
    assert str(tmp_path / "rival-1.png") in overview(Run.open(tmp_path))


def test_an_edited_run_shows_no_stale_figure(full_run):
    edited = replace(full_run, program="kp(X) :- closeby(A,B).")
    for shown in (overview(edited), str(Findings(edited).to_dict())):
        assert "was edited" in shown
        assert not any(stale in shown for stale in ("0.925", "0.97", "odd.png", "tidy", "blue"))


def test_an_empty_program_says_what_to_try():
    text = overview(Run(Record({"true": "kp"}, summary=Summary()), ""), brief=True)
    assert text.startswith("No rule was found") and "--plugin" in text

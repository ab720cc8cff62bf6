"""Fills the HTML templates. Every value is escaped, so users' names stay text."""

from functools import cache
from typing import Any

import jinja2

from rulesight.report.english.grammar import several
from rulesight.report.findings import SPLIT_TITLES, Findings
from rulesight.report.pictures import data_url
from rulesight.runs.run_folder import Run


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("rulesight.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals |= {"split_titles": SPLIT_TITLES, "data_url": data_url, "several": several}
    return templates


def render(template: str, **values: Any) -> str:
    text = _templates().get_template(f"{template}.jinja").render(values)
    return text.encode(errors="backslashreplace").decode()  # a file's name need not be Unicode


def run_html(run: Run) -> str:
    """For notebooks."""
    return render("run.html", findings=Findings(run))

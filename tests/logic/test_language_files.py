"""Language folders and mode declarations."""

import pytest

from rulesight import Grounding, RulesightError
from rulesight.logic.language_files import LanguageFiles
from rulesight.logic.modes import check_modes, modes_from_types, parse_modes

TEXTS = {
    "neural_preds.txt": "in:2:object,image\ncolor:2:object,color\n",
    "preds.txt": "kp:1:image\nwarm:1:color\n",
    "consts.txt": "object:a,b\ncolor:red,'light #1'\n",
    "bk.txt": "warm(red).\n",
    "bk_clauses.txt": "hot(O):-color(O,C),warm(C).\n",
    "clauses.txt": "kp(X):-in(O,X),hot(O).\n",
    "modes.txt": "modeb(1,color(+object,#color)).\n",
}
SIGNATURES = Grounding().language.signatures


def content(files):
    return files.signatures, files.constants, files.background, files.clauses, files.modes


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n% don't mind this\n" + text.replace("\n", "  % or this\n\n"),
        lambda text: text.replace(",", " , "),
        str.rstrip,
    ],
)
def test_files_as_people_save_them(tmp_path, retype):
    for name, text in (TEXTS | {"vars.txt": "A,B", "clauses_old.txt": "?"}).items():
        (tmp_path / name.capitalize()).write_bytes(retype(text).encode())
    files = LanguageFiles.read(tmp_path)
    assert content(files) == content(LanguageFiles(TEXTS))
    assert files.constants == {"color": ("red", "light #1")}


@pytest.mark.parametrize("name", ["bk.txt.txt", "bk.pl", "modes", "mode.txt", "neural_pred.txt"])
def test_a_misnamed_file_is_not_passed_over(tmp_path, name):
    (tmp_path / "clauses.txt").touch()
    (tmp_path / name).touch()
    with pytest.raises(RulesightError, match=f"{name} would not be read"):
        LanguageFiles.read(tmp_path)


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("consts.txt", "color:red blue", "type:a,b,c"),
        ("consts.txt", "color:red;blue", "type:a,b,c"),
        ("consts.txt", "color", "type:a,b,c"),
        ("consts.txt", "n:" + ",".join(map(str, range(1001))), "1000 constants"),
        ("preds.txt", "p:2:object", "1 types follow"),
        ("preds.txt", "p/1", "name:arity:type"),
        ("preds.txt", "kp:1:object", "declared differently"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_line_is_named(name, line, message):
    with pytest.raises(RulesightError, match=f"{name}, line 3: .*{message}"):
        content(LanguageFiles({name: TEXTS[name] + line}))


def test_the_modes_that_follow_from_types_are_valid_and_parse_back():
    modes = modes_from_types(SIGNATURES.values())
    check_modes(modes, SIGNATURES)
    assert parse_modes("\n".join(f":- {mode}." for mode in modes)) == modes


@pytest.mark.parametrize(
    ("mode", "problem"),
    [
        ("modeb(1, shape(object, #shape))", "is partial"),
        ("modeb(1, shape(+object))", "is partial"),
        ("modeb(1, shape(+object, #color))", "contradicts the predicate's types"),
        ("modeb(1, shape(+object, #shape, +object))", "contradicts the predicate's types"),
        ("modeb(2, color(+object, #color))", "contradicts modeb(1, color(+object, #color)) at"),
        ("modeb(0, shape(+object, #shape))", "has a recall below 1"),
        ("modeb(1, shape(#object, #shape))", "cannot be searched"),
        ("modeb(1, shape(+object, -shape))", "cannot be searched"),
        ("modeb(1, shap(+object, #shape))", "names an unknown predicate. Did you mean 'shape'"),
        ("modeh(1, kp(+object))", "is not about an image"),
        ("modeh(1, kp(image))", "is not about an image"),
    ],
)
def test_partial_and_contradictory_modes_are_named(mode, problem):
    with pytest.raises(RulesightError) as error:
        check_modes(parse_modes(f"{TEXTS['modes.txt']}{mode}."), SIGNATURES)
    assert f"line 2, column 1: {mode} {problem}" in str(error.value)

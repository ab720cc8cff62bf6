import pytest

from rulesight.errors import RulesightError
from rulesight.files import read_text, read_yaml, replacing


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a file.yaml"


def test_text_loses_its_mark_and_carriage_returns(path):
    path.write_bytes("\ufeffé\r\nb".encode())
    assert read_text(path) == "é\nb"


def test_unreadable_text_is_named(path):
    with pytest.raises(RulesightError, match=r"^Cannot read .*a file"):
        read_yaml(path)
    path.write_bytes("a\né".encode("latin-1"))
    with pytest.raises(RulesightError, match="line 2: this is not UTF-8"):
        read_text(path)
    with pytest.raises(RulesightError, match="over the limit"):
        read_text(path, limit=2)


def test_yaml_may_be_empty_or_share_values(path):
    path.write_text("# nothing")
    assert read_yaml(path) == {}
    path.write_text("a: &base {x: 1}\nb: {<<: *base, x: 2}")
    assert read_yaml(path) == {"a": {"x": 1}, "b": {"x": 2}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nsteps: 2\nseed: 3", "line 3: .*'seed' is given twice"),
        ("a:\n  b: 1\n  'b': 2", "line 3: .*'b' is given twice"),
        ("a: &a [1]\nb: [" + "*a," * 21 + "]", "over 20 aliases"),
        ("- " * 600, "nests too deeply"),
        ("a: !!python/name:os.getcwd", "line 1: this is not valid YAML"),
        ("a: !!bool maybe", "not valid YAML"),
        ("a: 2020-13-45", "not valid YAML"),
        ("seed = 1", "key: value"),
    ],
    ids=lambda value: value[:16],
)
def test_faulty_yaml_is_named(path, text, message):
    path.write_text(text)
    with pytest.raises(RulesightError, match=message):
        read_yaml(path)


def test_a_failed_write_leaves_the_old_file_alone(path):
    with replacing(path) as scratch:
        scratch.write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as scratch:
        scratch.write_text("ne")
        raise OSError("full")
    assert [one.read_text() for one in path.parent.iterdir()] == ["old"]

"""Reads the user's text, YAML and Python files, and writes files whole, but only over our own."""

import hashlib
import importlib.util
import re
import sys
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from rulesight.errors import Location, RulesightError

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".mpo", ".webp"),
    *(".bmp", ".tif", ".tiff", ".avif", ".jp2"),
)
MAX_TEXT_BYTES = 4 * 2**20
MAX_ALIASES = 20
SEAL = "sha256:" + "0" * 16  # a file's opening may hold this, to be filled in by write_own
_SEALED = re.compile(rb"sha256:[0-9a-f]{16}")
_OPENING = 256  # bytes


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file's text, without its byte-order mark and with plain newlines."""
    try:
        if path.stat().st_size > limit:
            raise RulesightError(f"{path} is over the limit of {limit // 2**20} MB for its kind.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise RulesightError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        where = Location(str(path), error.object[: error.start].count(b"\n") + 1)
        raise RulesightError("this is not UTF-8 text. Save the file as UTF-8.", where) from None


def read_yaml(path: Path, as_written: bool = False) -> dict[str, Any]:
    """The keys and values of a YAML file. With ``as_written``, `off` and `007` stay text."""
    import yaml

    class Loader(yaml.SafeLoader):
        aliases = 0

        def fetch_alias(self) -> None:
            self.aliases += 1
            if self.aliases > MAX_ALIASES:  # each one can double the content
                raise refusal(f"it has over {MAX_ALIASES} aliases", self.get_mark())
            super().fetch_alias()

        def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
            node, seen = super().compose_mapping_node(anchor), set()
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen:
                        raise refusal(f"the key '{key.value}' is given twice", key.start_mark)
                    seen.add(key.value)
            return node

    for kind in ("bool", "int", "float", "timestamp") if as_written else ():
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", lambda _, node: node.value)

    def refusal(problem: str, mark: Any) -> yaml.YAMLError:
        return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)

    text = read_text(path)
    try:
        content = yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        where = Location(str(path), error.problem_mark.line + 1 if error.problem_mark else 1)
        raise RulesightError(f"this is not valid YAML: {error.problem}.", where) from None
    except RecursionError:
        raise RulesightError(f"{path} nests too deeply.") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # PyYAML lets the last three out for a value that does not fit its tag.
        raise RulesightError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict | None):
        raise RulesightError(f"{path} must hold lines of the form 'key: value'.")
    return content or {}


def run_python_file(path: Path, role: str) -> ModuleType:
    """Runs a file that the user has named as their plug-in or their detector."""
    spec = importlib.util.spec_from_file_location(f"rulesight_plugin_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise RulesightError(f"There is no Python file {path} to use as a {role}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == spec.origin]
        where = Location(str(path), (lines[-1] if lines else getattr(error, "lineno", 1)) or 1)
        raise RulesightError(f"the {role} raised {type(error).__name__}: {error}", where) from error
    return module


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of ``path`` when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_own(path: Path, signature: str) -> None:
    """A file may be replaced only if it opens with our signature, and its seal is unbroken."""
    if path.is_dir():
        raise RulesightError(f"{path} is a folder. Name a file.")
    if not path.exists():
        return
    with path.open("rb") as file:
        opening = signed = file.read(_OPENING)
        if opening.startswith(b"%PDF"):  # it has no room for a comment but at its end
            file.seek(max(path.stat().st_size - _OPENING, 0))
            signed = file.read()
    if signature.encode() not in signed:
        problem = "exists, and this command did not write it"
    elif _SEALED.search(opening) and _sealed(content := path.read_bytes()) != content:
        problem = "has been edited since rulesight wrote it"
    else:
        return
    raise RulesightError(f"{path} {problem}. Choose another name, or move it away.")


def write_own(path: Path, content: bytes, signature: str) -> None:
    """``content`` must open with the signature, so that it can be replaced in its turn."""
    check_own(path, signature)
    with replacing(path) as scratch:
        scratch.write_bytes(_sealed(content))


def _sealed(content: bytes) -> bytes:
    if not (seal := _SEALED.search(content, 0, _OPENING)):
        return content
    before, after = content[: seal.start()], content[seal.end() :]
    return before + f"sha256:{hashlib.sha256(before + after).hexdigest()[:16]}".encode() + after

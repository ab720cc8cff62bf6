"""Reading text within a size limit, and writing so that a crash leaves no half of a file."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rulesight.errors import Location, RulesightError

MAX_TEXT_BYTES = 4 * 2**20


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file's text, without its byte-order mark and with plain newlines."""
    try:
        if path.stat().st_size > limit:
            raise RulesightError(
                f"{path} is over the limit of {limit // 2**20} MB for such a file."
            )
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise RulesightError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        where = Location(str(path), error.object[: error.start].count(b"\n") + 1)
        raise RulesightError("this is not UTF-8 text. Save the file as UTF-8.", where) from None


def read_yaml(path: Path) -> dict[str, Any]:
    """The keys and values of a YAML file."""
    import yaml

    try:
        content = yaml.safe_load(read_text(path))
    except yaml.MarkedYAMLError as error:
        where = Location(str(path), error.problem_mark.line + 1 if error.problem_mark else 1)
        raise RulesightError(f"this is not valid YAML: {error.problem}.", where) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise RulesightError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict | None):
        raise RulesightError(f"{path} must hold lines of the form 'key: value'.")
    return content or {}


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

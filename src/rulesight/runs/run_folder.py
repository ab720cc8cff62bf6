"""The run folder: text, safetensors and pictures. Reading one runs no code and needs no torch.

A save is first written to a hidden folder, which one rename marks as complete; its files then
move into place. A reader prefers that folder's files, so a crash leaves the old run or the new.
"""

from __future__ import annotations

import hashlib
import json
import shutil
import tempfile
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from rulesight.errors import RulesightError
from rulesight.files import read_text
from rulesight.learning.summary import Summary
from rulesight.logic.language_files import CLAUSES, LanguageFiles

FORMAT_VERSION = 1
RECORD, PROGRAM, PARAMETERS, SETTINGS = (
    "run.json",
    "program.pl",
    "parameters.safetensors",
    "settings.yaml",
)
MAX_RECORD_BYTES, MAX_PARAMETER_BYTES = 2**26, 2**31
_COMPLETE, _PARTIAL = ".saved", ".saving-"


@dataclass
class DetectorRecord:
    """``path`` is None for the shipped detector."""

    fingerprint: str
    path: str | None = None


@dataclass
class Record:
    """The content of ``run.json``.

    ``targets`` maps each class to its predicate, ``language`` holds the language files' texts,
    ``plugins`` names the predicates that need the user's code, and ``files`` holds a hash of each
    other file as it was written. ``labels`` spells the classes as the data did, where that is not
    as names or truth values. ``fallback`` is the class of examples to which no rule applies.
    """

    targets: dict[str, str] = field(default_factory=dict)
    schema: dict[str, Any] | None = None
    language: dict[str, str] = field(default_factory=dict)
    knowledge_base: str | None = None
    plugins: list[str] = field(default_factory=list)
    detector: DetectorRecord | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    summary: Summary | None = None
    files: dict[str, str] = field(default_factory=dict)
    labels: list[bool | int | float | str] | None = None
    fallback: str | None = None
    format: int = FORMAT_VERSION


@dataclass
class Run:
    """A model as it is stored. Written rules are a run with no summary, schema or parameters."""

    record: Record
    program: str
    source: str = "<program>"
    parameters: bytes = b""
    figures: dict[str, bytes] = field(default_factory=dict)
    folder: Path | None = None
    written: LanguageFiles | None = None

    @cached_property
    def files(self) -> LanguageFiles:
        """The language, with the program as its clauses."""
        files = self.written or LanguageFiles(self.record.language)
        return files.with_text(CLAUSES, self.program, self.source)

    @property
    def edited(self) -> bool:
        """Whether the program differs from the learned one, which the summary describes."""
        learned = (
            [one.clause for one in self.record.summary.program] if self.record.summary else None
        )
        return learned is not None and learned != [str(clause) for clause in self.files.clauses]

    @classmethod
    def open(cls, path: Path) -> Run:
        """A run folder, a file of rules, or a folder of language files with a ``clauses.txt``."""
        if not path.exists():
            raise RulesightError(f"There is no model {path}. Give a run folder or a rules file.")
        if not path.is_dir():
            if path.name in (PROGRAM, RECORD) and is_run(path.parent):
                return cls._read(path.parent)
            return cls(Record(), read_text(path), str(path))
        if is_run(path):
            return cls._read(path)
        if not any(one.name.lower() == CLAUSES for one in path.iterdir()):
            raise RulesightError(f"{path} is no model: it has neither {RECORD} nor {CLAUSES}.")
        files = LanguageFiles.read(path)
        record = Record(language={k: text for k, text in files.texts.items() if k != CLAUSES})
        return cls(record, files.texts[CLAUSES], files.sources[CLAUSES], written=files)

    @classmethod
    def _read(cls, folder: Path) -> Run:
        record = _read_record(folder)
        blobs = {
            name: _read_bytes(_current(folder, name))
            for name in record.files
            if name == PARAMETERS or (name.endswith(".png") and _current(folder, name).exists())
        }
        parameters = blobs.pop(PARAMETERS, b"")
        program = read_text(_current(folder, PROGRAM))
        return cls(record, program, str(folder / PROGRAM), parameters, blobs, folder)

    def save(self, folder: Path) -> None:
        """Replaces an earlier run there. Files that the user added or edited are kept."""
        import yaml

        check_destination(folder)
        folder.mkdir(parents=True, exist_ok=True)
        _finish_save(folder)
        contents = {
            PROGRAM: self.program.encode(),
            SETTINGS: yaml.safe_dump(self.record.settings, allow_unicode=True).encode(),
            **({PARAMETERS: self.parameters} if self.parameters else {}),
            **self.figures,
        }
        self.record.files = {name: _digest(content) for name, content in contents.items()}
        contents[RECORD] = json.dumps(asdict(self.record), indent=1).encode()
        earlier = _read_record(folder).files if is_run(folder) else {}
        partial = Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=folder))
        try:
            for name, content in contents.items():
                (partial / name).write_bytes(content)
            stale = _keep_edits(folder, earlier, contents)
            partial.rename(folder / _COMPLETE)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        _finish_save(folder)
        for path in stale:
            path.unlink()
        self.folder = folder


def is_run(folder: Path) -> bool:
    return _current(folder, RECORD).is_file()


def check_destination(folder: Path) -> None:
    """A run goes into a new folder, an empty one, or that of an earlier run."""
    if is_run(folder):
        _read_record(folder)
    elif folder.exists() and (
        not folder.is_dir() or any(not one.name.startswith(".") for one in folder.iterdir())
    ):
        raise RulesightError(f"{folder} exists and is not a run. Choose a new or empty folder.")


def _current(folder: Path, name: str) -> Path:
    return saved if (saved := folder / _COMPLETE / name).exists() else folder / name


def _finish_save(folder: Path) -> None:
    if (folder / _COMPLETE).is_dir():
        for path in sorted((folder / _COMPLETE).iterdir()):
            path.replace(folder / path.name)
        (folder / _COMPLETE).rmdir()


def _keep_edits(folder: Path, earlier: dict[str, str], contents: dict[str, bytes]) -> list[Path]:
    """Copies aside the user's files that would be replaced. Returns our own that are outdated."""
    stale = []
    for name in sorted({*earlier, *contents} - {RECORD}):
        if not (path := folder / name).is_file():
            continue
        digest = _digest(path.read_bytes())
        if digest == earlier.get(name):
            stale += [path] if name not in contents else []
        elif name in contents and digest != _digest(contents[name]):
            shutil.copyfile(path, path.with_suffix(f".edited-{digest[:6]}{path.suffix}"))
    return stale


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_bytes(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size > MAX_PARAMETER_BYTES:
        raise RulesightError(f"The run's file {path} is missing, or is over 2 GB.")
    return path.read_bytes()


def _read_record(folder: Path) -> Record:
    from pydantic import TypeAdapter, ValidationError

    path = _current(folder, RECORD)
    text = read_text(path, MAX_RECORD_BYTES)
    try:
        version = TypeAdapter(dict).validate_json(text).get("format")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise RulesightError(
                f"{folder} has run format {version}. Upgrade rulesight to open it."
            )
        record = TypeAdapter(Record).validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise RulesightError(f"{path} is damaged: {place} {first['msg']}.") from None
    if version is None or any(Path(name).name != name for name in record.files):
        raise RulesightError(f"{path} was not written by rulesight.")
    return record

"""The run folder: text, safetensors and pictures. Reading one runs no code and needs no torch.

A save is first written to a hidden folder, which one rename marks as complete; its files then
move into place. A reader prefers that folder's files, so a crash leaves the old run or the new.
Saves take turns, by a lock.
"""

from __future__ import annotations

import hashlib
import json
import shutil
import tempfile
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

from rulesight.errors import RulesightError
from rulesight.files import read_text
from rulesight.logic.language_files import CLAUSES, LanguageFiles
from rulesight.logic.syntax import Threshold, atoms
from rulesight.runs.migration import from_format_1
from rulesight.runs.one_label import one_label
from rulesight.runs.record import (
    FORMAT_VERSION,
    Record,
    check_weights,
    is_consistent,
    task_line,
    with_task_of,
)
from rulesight.scenes.labels import TRUE
from rulesight.scenes.schema import Schema

RECORD, PROGRAM = "run.json", "program.pl"
PARAMETERS, SETTINGS = "parameters.safetensors", "settings.yaml"
MAX_RECORD_BYTES, MAX_PARAMETER_BYTES = 2**26, 2**31
READ_ATTEMPTS = 5
_COMPLETE, _PARTIAL, _LOCK = ".saved", ".saving-", ".lock"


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

    @cached_property
    def schema(self) -> Schema | None:
        return Schema.from_json(self.record.schema) if self.record.schema else None

    @cached_property
    def thresholds(self) -> dict[str, float]:
        """Those in force. Where the text says nothing, the learned one holds."""
        return self.record.thresholds | {one.predicate: one.value for one in self.files.thresholds}

    @property
    def directives(self) -> tuple[Threshold, ...]:
        return tuple(Threshold(*pair) for pair in self.thresholds.items())

    @cached_property
    def named(self) -> set[str]:
        """The predicates that the bodies of the program and the background mention."""
        return {one.predicate for clause in self.files.all_clauses for one in atoms(clause.body)}

    @property
    def has_rule(self) -> bool:
        heads = {clause.head.predicate for clause in self.files.clauses}
        return bool(heads & ({*self.record.targets.values()} or heads))

    @property
    def edited(self) -> bool:
        """Whether the program differs from the learned one, which the summary describes."""
        if self.record.summary is None:
            return False
        learned = [one.clause for one in self.record.summary.program]
        same_clauses = learned == [str(clause) for clause in self.files.clauses]
        return not same_clauses or self.thresholds != self.record.thresholds

    @classmethod
    def of_rules(cls, program: str, source: str) -> Run:
        return cls(with_task_of(program, source, Record()), program, source)

    def about(self, target: str | None) -> Run:
        """Written rules with this as their target. A run has its own, or else several labels, of
        which this picks one."""
        if target is not None and self.record.per_label:
            return self._about_label(target)
        if target is None or self.record.targets:
            return self
        return replace(self, record=replace(self.record, targets={TRUE: target}))

    def _about_label(self, label: str) -> Run:
        record, clauses = one_label(self.record, self.files, label)
        lines = (*clauses, *self.directives, task_line(record))
        program = "".join(f"{line}\n" for line in lines if line)
        return replace(self, record=record, program=program)

    @classmethod
    def open(cls, path: Path) -> Run:
        """A run folder, a file of rules, or a folder of language files with a ``clauses.txt``."""
        if not path.exists():
            raise RulesightError(f"There is no model {path}. Give a run folder or a rules file.")
        if not path.is_dir():
            if path.name in (PROGRAM, RECORD) and is_run(path.parent):
                return cls._read(path.parent)
            return cls.of_rules(read_text(path), str(path))
        if is_run(path):
            return cls._read(path)
        if not any(one.name.lower() == CLAUSES for one in path.iterdir()):
            raise RulesightError(
                f"{path} is not a run folder: it has neither {RECORD} nor {CLAUSES}."
            )
        files = LanguageFiles.read(path)
        record = Record(language=files.language_texts)
        program, source = files.texts[CLAUSES], files.sources[CLAUSES]
        return cls(with_task_of(program, source, record), program, source, written=files)

    @classmethod
    def _read(cls, folder: Path) -> Run:
        """A save may replace the files while they are read. Then they are read again."""
        for _ in range(READ_ATTEMPTS - 1):
            with suppress(RulesightError, OSError):
                before = _read_record(folder)
                run = cls._read_once(folder)
                if before.files == run.record.files == _read_record(folder).files:
                    return run
        return cls._read_once(folder)

    @classmethod
    def _read_once(cls, folder: Path) -> Run:
        record = _read_record(folder)
        check_weights(record, folder / RECORD)
        blobs = {
            name: _read_bytes(_current(folder, name))
            for name in record.files
            if name == PARAMETERS or (name.endswith(".png") and _current(folder, name).exists())
        }
        parameters = blobs.pop(PARAMETERS, b"")
        if PARAMETERS in record.files and _digest(parameters) != record.files[PARAMETERS]:
            raise RulesightError(
                f"{folder / PARAMETERS} is damaged, or comes from another run. "
                "Restore it, or learn again."
            )
        program = read_text(_current(folder, PROGRAM))
        run = cls(record, program, str(folder / PROGRAM), parameters, blobs, folder)
        if record.format > 1:
            return run
        record = from_format_1(record, parameters, run.named)
        unsaid = record.thresholds.keys() - run.thresholds.keys()
        lines = "".join(f"{Threshold(name, record.thresholds[name])}\n" for name in sorted(unsaid))
        return replace(run, record=record, program=f"{program.rstrip()}\n{lines}")

    def would_lose_rules(self, folder: Path) -> bool:
        """Whether this run has no rule, and the one in the folder may have."""
        try:
            return not self.has_rule and is_run(folder) and Run._read(folder).has_rule
        except RulesightError:  # a program that is half edited is worth keeping too
            return True

    def save(self, folder: Path) -> None:
        """Replaces an earlier run there. Files that the user added or edited are kept."""
        check_destination(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with _lock(folder):
            if self.would_lose_rules(folder):
                raise RulesightError(
                    f"No rule was found, so the program in {folder} is kept. Save elsewhere."
                )
            _finish_save(folder)
            for abandoned in folder.glob(f"{_PARTIAL}*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            self._write(folder)
        self.folder = folder

    def _write(self, folder: Path) -> None:
        import yaml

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


def is_run(folder: Path) -> bool:
    return any((place / RECORD).is_file() for place in (folder / _COMPLETE, folder))


def check_destination(folder: Path) -> None:
    """A run goes into a new folder, an empty one, or that of an earlier run."""
    with _lock(folder) if (folder / _LOCK).exists() else nullcontext():
        if is_run(folder):
            _read_record(folder)
        elif folder.exists() and (
            not folder.is_dir() or any(not one.name.startswith(".") for one in folder.iterdir())
        ):
            raise RulesightError(f"{folder} exists and is not a run. Choose a new or empty folder.")


def _lock(folder: Path) -> AbstractContextManager[object]:
    from filelock import FileLock

    return FileLock(folder / _LOCK)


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
    try:
        if record.schema:
            Schema.from_json(record.schema)
    except (KeyError, TypeError) as error:
        raise RulesightError(f"The schema in {path} is damaged: {error}.") from None
    if not is_consistent(record):
        raise RulesightError(f"{path} is damaged: its labels are not those of its targets.")
    return record

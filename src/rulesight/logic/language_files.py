"""Reads a folder of alphaILP language files."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from rulesight.errors import Location, RulesightError
from rulesight.files import read_text
from rulesight.logic.clauses import parse_statements
from rulesight.logic.language import IMAGE, OBJECT, Signature
from rulesight.logic.modes import Mode, parse_modes
from rulesight.logic.parsing import unquote
from rulesight.logic.syntax import Clause, Threshold

NEURAL_PREDS, PREDS, CONSTS = "neural_preds.txt", "preds.txt", "consts.txt"
FACTS, RULES, CLAUSES, MODES = "bk.txt", "bk_clauses.txt", "clauses.txt", "modes.txt"
FILE_NAMES = (NEURAL_PREDS, PREDS, CONSTS, FACTS, RULES, CLAUSES, MODES)
MAX_CONSTANTS = 1000

_NAME = re.compile(r"\w[\w-]*|-\d+|'[^'\\]+'")
_CONTENT = re.compile(r"(?:'[^']*'|[^%#])*")
_MISSPELT = 0.85
_TEXT_SUFFIXES = ("", "txt", "txt.txt", "pl", "text", "rtf")


@dataclass(frozen=True)
class LanguageFiles:
    """The text of each file that is there, by its standard name, and what it declares."""

    texts: Mapping[str, str] = field(default_factory=dict)
    sources: Mapping[str, str] = field(default_factory=dict, compare=False)
    _parsed: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def read(cls, folder: Path) -> LanguageFiles:
        if not folder.is_dir():
            raise RulesightError(f"There is no language folder {folder}.")
        present = {path.name.lower(): path for path in folder.iterdir()}
        files = cls()
        for name in FILE_NAMES:
            if name in present:
                files = files.with_file(name, present[name])
        absent = {Path(name).stem: name for name in FILE_NAMES if name not in present}
        for name in sorted(present.keys() - {*FILE_NAMES}):
            stem, _, suffixes = name.partition(".")
            meant = difflib.get_close_matches(stem, absent, n=1, cutoff=_MISSPELT)
            if meant and suffixes in _TEXT_SUFFIXES and present[name].is_file():
                raise RulesightError(
                    f"{present[name]} would not be read. Rename it to {absent[meant[0]]}, "
                    "or move it away."
                )
        if not files.texts:
            raise RulesightError(f"{folder} holds none of {', '.join(FILE_NAMES)}.")
        return files

    def check_syntax(self) -> None:
        """Parses every file now, and not when it is first needed."""
        for part in ("signatures", "constants", "background", "clauses", "modes"):
            getattr(self, part)

    def with_file(self, name: str, path: Path) -> LanguageFiles:
        return self.with_text(name, read_text(path), str(path))

    def with_text(self, name: str, text: str, source: str) -> LanguageFiles:
        return LanguageFiles({**self.texts, name: text}, {**self.sources, name: source})

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        found: dict[str, Signature] = {}
        for file in (NEURAL_PREDS, PREDS):
            for line, where in self._lines(file):
                signature = _signature(line, file == NEURAL_PREDS, where)
                earlier = found.setdefault(signature.name, signature)
                if earlier != signature:
                    problem = f"'{signature.name}' is declared differently at {earlier.where}."
                    raise RulesightError(f"{problem} Keep one declaration.", where)
        return found

    @cached_property
    def constants(self) -> dict[str, tuple[str, ...]]:
        """Constants by type. Those of objects and images set no limit, and are left out."""
        found: dict[str, dict[str, None]] = {}
        for line, where in self._lines(CONSTS):
            type_, colon, listed = line.partition(":")
            names = _names(listed)
            if not (colon and names and _NAME.fullmatch(type_ := type_.strip())):
                problem = f"write 'type:a,b,c', not {line[:80]!r}."
                raise RulesightError(f"{problem} A name with spaces needs single quotes.", where)
            if (type_ := unquote(type_)) not in (OBJECT, IMAGE):
                found.setdefault(type_, {}).update(dict.fromkeys(names))
                if len(found[type_]) > MAX_CONSTANTS:
                    problem = f"'{type_}' is over the limit of {MAX_CONSTANTS} constants."
                    raise RulesightError(problem, where)
        return {type_: tuple(names) for type_, names in found.items()}

    @cached_property
    def background(self) -> tuple[Clause, ...]:
        return self._statements(FACTS)[0] + self._statements(RULES)[0]

    @cached_property
    def clauses(self) -> tuple[Clause, ...]:
        return self._statements(CLAUSES)[0]

    @property
    def all_clauses(self) -> tuple[Clause, ...]:
        return self.clauses + self.background

    @property
    def language_texts(self) -> dict[str, str]:
        """All but the program's."""
        return {name: text for name, text in self.texts.items() if name != CLAUSES}

    @cached_property
    def thresholds(self) -> tuple[Threshold, ...]:
        """Those of the program come last, and so overrule those of the background."""
        return tuple(one for name in (FACTS, RULES, CLAUSES) for one in self._statements(name)[1])

    @cached_property
    def modes(self) -> tuple[Mode, ...]:
        return parse_modes(self.texts[MODES], self._source(MODES)) if MODES in self.texts else ()

    def _source(self, name: str) -> str:
        return self.sources.get(name, name)

    def _statements(self, name: str) -> tuple[tuple[Clause, ...], tuple[Threshold, ...]]:
        if name not in self._parsed:
            text = self.texts.get(name)
            self._parsed[name] = parse_statements(text, self._source(name)) if text else ((), ())
        return self._parsed[name]

    def _lines(self, name: str) -> Iterator[tuple[str, Location]]:
        for number, line in enumerate(self.texts.get(name, "").split("\n"), start=1):
            if content := _CONTENT.findall(line)[0].strip().removesuffix("."):
                yield content, Location(self._source(name), number)


def _names(listed: str) -> tuple[str, ...]:
    """The comma-separated names, or none if one of them is malformed."""
    names = [name for part in listed.split(",") if (name := part.strip())]
    return tuple(map(unquote, names)) if all(map(_NAME.fullmatch, names)) else ()


def _signature(line: str, neural: bool, where: Location) -> Signature:
    fields = [part.strip() for part in line.split(":")]
    if len(fields) != 3 or not _NAME.fullmatch(fields[0]) or not (types := _names(fields[2])):
        raise RulesightError(f"write 'name:arity:type,type', not {line[:80]!r}.", where)
    if fields[1] != str(len(types)):
        problem = f"the arity of '{fields[0]}' is given as {fields[1]!r}"
        raise RulesightError(f"{problem}, but {len(types)} types follow. Make them agree.", where)
    return Signature(unquote(fields[0]), types, neural, where)

"""Reads a CSV file or a data frame as columns of text, under headers in one spelling."""

import csv
import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unicodedata import normalize

from rulesight.data.cells import CellLocator, is_missing, truth_in
from rulesight.data.locating import BINARY_TABLE_SUFFIXES
from rulesight.errors import Location, RulesightError, abridge, suggest
from rulesight.files import IMAGE_SUFFIXES, read_text
from rulesight.scenes.labels import SPLIT_NAMES, SPLITS, split_named

MAX_BYTES = 2**28
MAX_COLUMNS = 1000
SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # rows

# Without underscores, and the most telling first.
_IMAGE_HEADERS = (
    *("imagefilename", "filename", "filepath", "imagepath", "imgpath", "imagefile", "imgfile"),
    *("imagename", "imgname", "file", "path", "image", "img", "fname", "picture", "photo"),
    *("filenames", "files", "images", "imageid", "imgid", "fileid", "scene", "sceneid"),
    *("scenename", "figure", "frame", "frameid", "example", "sample", "sampleid"),
)
_VAGUE_IMAGE_HEADERS = ("id", "name")
_SPLIT_HEADERS = ("split", "subset", "partition", "datasplit", "traintest")
_VAGUE_SPLIT_HEADERS = ("set", "dataset", "fold", "phase", "stage", "usage", "mode", "group")
_SPLIT_FLAGS = {
    "isvalid": ("train", "val"),
    "isval": ("train", "val"),
    "istest": ("train", "test"),
    "istrain": ("test", "train"),
    "istraining": ("test", "train"),
}
_UNNAMED = re.compile(r"|unnamed_\d+")

Row = tuple[int, list[str]]
"""A line number, and the cells."""


@dataclass(frozen=True)
class Table:
    """``columns`` go by their headers in small letters, with underscores between words, and
    ``titles`` have those as they were typed.

    ``path`` is None for a data frame, whose ``lines`` are its rows, from 0.
    """

    path: Path | None
    columns: dict[str, list[str]]
    lines: Sequence[int]
    titles: dict[str, str]

    @property
    def source(self) -> str:
        return str(self.path or "The data frame")

    def where(self, row: int, header: str | None = None) -> str:
        column = f", column '{header}'" if header else ""
        return f"{self.source}, {'line' if self.path else 'row'} {self.lines[row]}{column}"

    def place_in(self, header: str) -> CellLocator:
        return partial(self.where, header=header)

    def find(self, *spellings: str) -> str | None:
        """The header with the first of these spellings, which have no underscores."""
        headers = {header.replace("_", ""): header for header in self.columns}
        return next((headers[one] for one in spellings if one in headers), None)

    def image_header(self, vague: bool = False) -> str | None:
        """That of the column that names the images. A ``vague`` one, such as ``id``, may do."""
        named = [header for one in _IMAGE_HEADERS if (header := self.find(one))]
        with_files = (one for one in (*named, *self.columns) if _is_file(self.columns[one][0]))
        fallback = self.find(*_VAGUE_IMAGE_HEADERS) if vague else None
        return next(itertools.chain(with_files, named), fallback)

    def image_names(self, header: str) -> list[str]:
        if "" in (names := self.columns[header]):
            where = self.where(names.index(""), header)
            raise RulesightError(
                f"{where}: this row names no image. Fill it in, or remove the row."
            )
        return names

    def split_header(self) -> str | None:
        def holds_splits(header: str) -> bool:
            """A column that has "train" beside "bus" and "car" is about transport."""
            named = {split_named(text) for text in {*self.columns[header]} if text}
            return len(named & {*SPLITS}) >= min(len(named), 2) > 0

        def holds_only_splits(header: str) -> bool:
            given = {text.lower() for text in self.columns[header] if text}
            return bool(given) and given <= SPLIT_NAMES.keys() and len(given) > 1

        vague = filter(holds_splits, filter(None, map(self.find, _VAGUE_SPLIT_HEADERS)))
        others = itertools.chain(vague, filter(holds_only_splits, self.columns))
        return self.find(*_SPLIT_HEADERS, *_SPLIT_FLAGS) or next(others, None)

    def splits(self) -> list[str | None]:
        """Taken for training data, a misspelt test split would leak into the program."""
        if not (header := self.split_header()):
            return [None] * len(self.lines)
        texts, flagged = self.columns[header], _SPLIT_FLAGS.get(header.replace("_", ""))
        splits: dict[str, str | None] = {}
        for text in dict.fromkeys(texts):
            splits[text] = None if is_missing(text) else split_named(text)
            if flagged and (truth := truth_in(text)) is not None:
                splits[text] = flagged[truth]
            if splits[text] not in (*SPLITS, None):
                problem = f"the split '{text[:80]}' is unknown. {suggest(text.lower(), SPLITS)}"
                raise RulesightError(f"{self.where(texts.index(text))}: {problem}")
        return [splits[text] for text in texts]

    def lacks(self, what: str, remedy: str) -> RulesightError:
        found = abridge((f"'{header[:40]}'" for header in self.columns), 12)
        return RulesightError(f"{self.source} has no column {what}, only {found}. {remedy}")


def header_key(text: str) -> str:
    return re.sub(r"\W+", "_", text.lower()).strip("_").replace("colour", "color")


def is_frame(data: Any) -> bool:
    """Whether it is a data frame of pandas or polars, without importing either."""
    return hasattr(type(data), "columns") and hasattr(data, "shape")


def table_of_frame(frame: Any) -> Table:
    if any(getattr(getattr(frame, "index", None), "names", ())):
        frame = frame.reset_index(allow_duplicates=True)
    headers = [*map(str, frame.columns)]
    rows = frame.iter_rows() if hasattr(frame, "iter_rows") else frame.itertuples(index=False)
    return _table(None, headers, enumerate([*map(_cell_text, row)] for row in rows))


def _cell_text(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    if isinstance(value, list | tuple | set):
        return repr([one.item() if hasattr(one, "item") else one for one in value])
    return "" if value is None or str(value) == "<NA>" else _tidy(str(value))


def read_table(path: Path) -> Table:
    """Titles above the header, empty rows and repeats of the header are passed over."""
    if path.suffix.lower() in BINARY_TABLE_SUFFIXES:
        raise RulesightError(f"{path} is not read. Save it as CSV, or in Python pass a data frame.")
    text = read_text(path, MAX_BYTES)
    openings = {one: _opening(text, one, path) for one in SEPARATORS}
    for find_header in (_named_header, _header_above_files, _widest_header):
        found = {one: header for one, rows in openings.items() if (header := find_header(rows))}
        if found:
            separator = max(found, key=lambda one: len(found[one][1]))
            line, headers = found[separator]
            rows = (row for row in _rows(text, separator, path, strict=True) if row[0] > line)
            return _table(path, headers, rows)
    raise RulesightError(
        f"{path} is not a table. It needs a row of headers, such as 'file,label', with commas, "
        "semicolons or tabs between the columns."
    )


def _rows(text: str, separator: str, path: Path, strict: bool) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line, quotes_checked = 1, False
    try:
        for cells in reader:
            if strict and not quotes_checked and reader.line_num > line:
                _check_quotes(text, separator)
                quotes_checked = True
            if any(cells := [*map(_tidy, cells)]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            problem = f"this row cannot be read ({error}). Check its quotation marks."
            raise RulesightError(problem, Location(str(path), line)) from None


def _check_quotes(text: str, separator: str) -> None:
    """A quotation mark that is never closed would swallow the rows below it."""
    for _ in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True):
        pass


def _opening(text: str, separator: str, path: Path) -> list[Row]:
    """The first rows that have several cells."""
    rows = itertools.islice(_rows(text, separator, path, strict=False), HEADER_WITHIN)
    return [(line, cells) for line, cells in rows if sum(map(bool, cells)) > 1]


def _tidy(cell: str) -> str:
    return cell.strip() if cell.isascii() else normalize("NFC", cell).strip().strip("\ufeff\u200b")


def _is_file(cell: str) -> bool:
    return cell.lower().endswith(IMAGE_SUFFIXES) and not any(one in cell for one in ";\t|")


def _named_header(rows: list[Row]) -> Row | None:
    known = {*_IMAGE_HEADERS, *_VAGUE_IMAGE_HEADERS}
    for row, below in itertools.zip_longest(rows, rows[1:]):
        if any(map(_is_file, row[1])):
            return None
        spans_the_table = below is None or len(row[1]) > len([*filter(None, below[1])]) / 2
        if spans_the_table and known & {header_key(cell).replace("_", "") for cell in row[1]}:
            return row
    return None


def _header_above_files(rows: list[Row]) -> Row | None:
    """The row above the first that names an image. A plain list of labels needs no header."""
    for number, (line, cells) in enumerate(rows):
        if any(map(_is_file, cells)):
            if number:
                return rows[number - 1]
            headers = [
                "file" if _is_file(cell) else "split" if cell.lower() in SPLIT_NAMES else "label"
                for cell in cells
            ]
            return (line - 1, headers) if len({*headers}) == len(headers) else None
    return None


def _widest_header(rows: list[Row]) -> Row | None:
    return max(rows, key=lambda row: len(row[1]), default=None)


def _has_other_separator(cells: list[str], width: int) -> bool:
    """Such a row would be read as one long name of an image."""
    splits = (cells[0].split(one) for one in SEPARATORS if len(cells) == 1 and one in cells[0])
    return any(_is_file(parts[0]) or len(parts) >= max(width, 3) for parts in splits)


def _table(path: Path | None, headers: list[str], rows: Iterable[Row]) -> Table:
    source, keys = path or "The data frame", [*map(header_key, headers)]
    if len(keys) > MAX_COLUMNS:
        raise RulesightError(f"{source} has {len(keys)} columns; the limit is {MAX_COLUMNS}.")
    for key, count in Counter(keys).items():
        if key and count > 1:
            raise RulesightError(f"{source} has {count} columns called '{key}'. Keep one.")
    lines, body = [], []
    for line, cells in rows:
        is_comment = bool(path) and cells[0].startswith(("#", "```")) and not any(cells[1:])
        if is_comment or cells == headers or not any(cells):
            continue
        if any(cells[len(keys) :]):
            problem = (
                f"this row has {len(cells)} cells, but the header has {len(keys)}. Put quotation "
                "marks around a cell that holds the separator."
            )
            raise RulesightError(problem, Location(str(source), line))
        if path and _has_other_separator(cells, len(keys)):
            problem = "this row has another separator than the header. Use one throughout."
            raise RulesightError(problem, Location(str(source), line))
        lines.append(line)
        body.append(cells + [""] * (len(keys) - len(cells)))
    if not body:
        raise RulesightError(f"{source} has no rows below its header.")
    columns = {}
    for key, column in zip(keys, zip(*body, strict=False), strict=False):
        if not _UNNAMED.fullmatch(key):
            columns[key] = [*column]
        elif _is_file(column[0]):  # the index of a data frame is saved with no header
            columns.setdefault("file", [*column])
    return Table(path, columns, lines, dict(zip(keys, headers, strict=True)))

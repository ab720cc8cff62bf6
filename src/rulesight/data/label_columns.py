"""Finds the columns of a table that hold labels, and reads them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from rulesight.data.cells import is_missing, label_truth_in, structure_in, without_zero_decimals
from rulesight.data.records import Hints
from rulesight.data.scene_keys import is_bookkeeping
from rulesight.data.tables import Table, header_key
from rulesight.errors import RulesightError, abridge, warn
from rulesight.scenes.labels import Label, LabelSet, check_classes, read_label

MOSTLY = 0.75  # of a column are truth values, and so the other cells are mistakes
LIST_HEADERS = ("labels", "tags", "classes", "categories", "targets")
_LABEL_HEADERS = (
    *("label", "imagelabel", "scenelabel", "labelname", "class", "classname", "classlabel"),
    *("target", "category", "groundtruth", "truth", "gt", "y", "kp", *LIST_HEADERS, "tag"),
    *("labelid", "classid", "categoryid"),
)
_NUMBERED = re.compile(r"(label|class|tag)_?\d+")
_SEPARATOR = re.compile(r"[;|,]")


def read_labels(table: Table, taken: Collection[str | None], hints: Hints) -> list[Label | None]:
    """Each row's label, from the columns that are not ``taken`` for something else."""
    free = [one for one, texts in table.columns.items() if one not in taken and any(texts)]
    known = {header_key(name): name for name in hints.label_names if header_key(name) in free}
    if (chosen := header_key(hints.target or "")) in free and not known:
        return read_label_column(table, chosen, hints)
    if known:
        return read_label_sets(table, known)
    if (header := table.find(*_LABEL_HEADERS)) in free:
        _name_unread([one for one in free if one != header and holds_truths(table, one)], table)
        return read_label_column(table, header, hints)
    free = [one for one in free if not _is_bookkeeping(table, one)]
    truths = [one for one in free if _share_of_truths(table, one) > MOSTLY]
    if len(truths) > 1:
        _name_unread([one for one in free if one not in truths], table)
        return read_label_sets(table, {one: table.titles[one] for one in truths})
    if len(free) > 1 and all(map(_NUMBERED.fullmatch, free)):
        rows = zip(*(table.columns[one] for one in free), strict=True)
        return [_listed(names, table.where(row)) for row, names in enumerate(rows)]
    if len(truths or free) != 1:
        raise table.lacks("of labels", "Call it 'label', or name it with --target.")
    _name_unread([one for one in free if truths and one not in truths], table)
    return read_label_column(table, (truths or free)[0], hints)


def read_label_column(table: Table, header: str, hints: Hints) -> list[Label | None]:
    """Truth values, classes, or lists of labels."""
    texts = table.columns[header]
    first_rows = {text: row for row, text in reversed([*enumerate(texts)])}
    given = [text for text in first_rows if not is_missing(text)]
    labels: dict[str, Label | None]
    if holds_truths(table, header):
        labels = {text: _as_truth(text) for text in given}
    elif hints.label_names or _holds_lists(given, header):
        spaced = header == "tags" and not any(map(_SEPARATOR.search, given))
        labels = {
            text: _listed(_names_in(text, spaced), table.where(row))
            for text, row in first_rows.items()
            if text in given or not text  # in a list, an empty cell says that none holds
        }
    else:
        _refuse_strays(table, header)
        labels = {text: read_label(without_zero_decimals(text)) for text in given}
        check_classes(labels.values(), table.source)
    return [labels.get(text) for text in texts]


def _as_truth(text: str) -> str:
    """A 0 or a 1 stays as it is, since they may be two of a model's classes."""
    text = without_zero_decimals(text)
    return text if text.isdecimal() else str(label_truth_in(text)).lower()


def _is_bookkeeping(table: Table, header: str) -> bool:
    """A column such as ``seed`` may also be a label, if it says true and false."""
    texts = table.columns[header]
    decides = holds_truths(table, header) and 1 < len({*texts}) < len(texts)
    return is_bookkeeping(header) and not (decides or _NUMBERED.fullmatch(header))


def holds_truths(table: Table, header: str) -> bool:
    return _share_of_truths(table, header) == 1


def _share_of_truths(table: Table, header: str) -> float:
    counts = {k: n for k, n in Counter(table.columns[header]).items() if not is_missing(k)}
    truths = sum(count for text, count in counts.items() if label_truth_in(text) is not None)
    return truths / max(sum(counts.values()), 1)


def _refuse_strays(table: Table, header: str) -> None:
    """One slip among true and false must not turn the task into one of three classes."""
    texts = table.columns[header]
    counts = Counter(text for text in texts if not is_missing(text))
    strays = [text for text in counts if label_truth_in(text) is None]
    both = {*map(label_truth_in, counts)} >= {True, False}
    is_class_number = all(without_zero_decimals(text).isdecimal() for text in counts)
    if len(strays) == 1 and counts[strays[0]] == 1 and both and not is_class_number:
        raise RulesightError(
            f"{table.where(texts.index(strays[0]))}: the label '{strays[0][:80]}' is neither true "
            "nor false, as all others are. Correct it, or leave the cell empty."
        )


def _holds_lists(texts: Sequence[str], header: str) -> bool:
    """A class may have a comma in its name, but then its parts are not in other cells too."""
    if any(text.startswith("[") and text.endswith("]") for text in texts):
        return True
    lists = [_names_in(text, header == "tags") for text in texts]
    shared = any(count > 1 for count in Counter(name for one in lists for name in {*one}).values())
    return any(len(one) > 1 for one in lists) and (shared or header in LIST_HEADERS)


def _names_in(text: str, spaced: bool) -> list[str]:
    if isinstance(listed := structure_in(text), list):
        return [*map(str, listed)]
    text = text.strip("[]")
    return [one.strip(" '\"") for one in (text.split() if spaced else _SEPARATOR.split(text))]


def _listed(names: Sequence[str], where: str) -> Label | None:
    try:
        return read_label(
            [*{one for one in names if not is_missing(one) and one.lower() != "none"}]
        )
    except RulesightError as error:
        raise RulesightError(f"{where}: {error}") from None


def read_label_sets(table: Table, names: dict[str, str]) -> list[Label | None]:
    """From a column of truths for each label. ``names`` go by the headers."""
    columns = []
    read_label([*names.values()])  # refuses a header that is no name
    for header in names:
        texts = table.columns[header]
        truths = {text: label_truth_in(text) for text in dict.fromkeys(texts)}
        for text in (one for one in truths if truths[one] is None and not is_missing(one)):
            where = table.where(texts.index(text), header)
            raise RulesightError(f"{where}: '{text[:80]}' is neither true nor false.")
        columns.append([truths[text] for text in texts])
    rows = [*zip(*columns, strict=True)]
    sets = {row: LabelSet.of(dict(zip(names.values(), row, strict=True))) for row in {*rows}}
    return [sets[row] for row in rows]


def _name_unread(headers: Sequence[str], table: Table) -> None:
    if headers:
        listed = abridge(f"'{header}'" for header in headers)
        warn(f"{table.source}: not read as labels: {listed}. To learn one, use --target.")

"""Reads the texts of a table's column as what they mean: truths, numbers, lists or names."""

import ast
import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any

from rulesight.data.records import as_name
from rulesight.errors import RulesightError
from rulesight.scenes.labels import truth_of
from rulesight.scenes.schema import Kind

NUMERIC_SHARE = 0.8  # with this share of numbers, the other cells are mistakes and not names
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "-", "–", "—", "?"}
# Initials, and what spreadsheets write in other languages.
_TRUE = ("true", "yes", "1", "y", "t", "wahr", "vrai", "verdadero", "vero", "✓", "✔")
_FALSE = ("false", "no", "0", "n", "f", "falsch", "faux", "falso", "✗", "✘")
_TRUTHS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}")
_WITH_POINT = re.compile(r"[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[-+]?\d+)?")
_WITH_COMMA = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?(e[-+]?\d+)?")
_WITH_UNIT = re.compile(r"[-+(]?[$€£¥] ?-?[\d.,]+\)?|-?[\d.,]+ ?[%$€£]|-?\d+[.,]\d+ ?[a-zµ°]{1,3}")
_GROUPING = re.compile(r"(?<=\d)[ '\u2019\xa0\u202f](?=\d{3}(\D|$))")
_LONGEST_NUMBER = 100

CellLocator = Callable[[int], str]
"""Says where a column's cell is, by its index."""


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def without_zero_decimals(text: str) -> str:
    """A column of whole numbers with a gap comes out of pandas as 1.0 and 0.0."""
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def truth_in(text: str) -> bool | None:
    return _TRUTHS.get(without_zero_decimals(text).lower())


def label_truth_in(text: str) -> bool | None:
    """Labels have more spellings, such as ``positive``."""
    return truth_of(text) if (truth := truth_in(text)) is None else truth


def structure_in(text: str) -> Any:
    """The list or dictionary that a cell spells out, or None."""
    if text[:1] + text[-1:] not in ("[]", "()", "{}"):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return [*value] if isinstance(value, tuple) else value if type(value) in (list, dict) else None


def numbers_in(texts: Sequence[str], place: CellLocator) -> dict[str, float]:
    """The number that each distinct text is, if it is one. A column has one decimal sign."""
    plain = {
        text: _GROUPING.sub("", text.lower().replace("−", "-"))
        for text in dict.fromkeys(texts)
        if len(text) < _LONGEST_NUMBER
    }
    with_point = {text: one for text, one in plain.items() if _WITH_POINT.fullmatch(one)}
    with_comma = {text: one for text, one in plain.items() if _WITH_COMMA.fullmatch(one)}
    only_point = [text for text in with_point if text not in with_comma]
    only_comma = [text for text in with_comma if text not in with_point]
    if only_point and only_comma:
        raise RulesightError(
            f"{place(texts.index(only_comma[0]))}: '{only_comma[0]}' has a decimal comma, but "
            f"'{only_point[0]}' in the same column has a point. Use one of them."
        )
    if only_comma:
        return {k: _number(one.replace(".", "").replace(",", ".")) for k, one in with_comma.items()}
    if not only_point and (unclear := next((one for one in with_point if "," in one), None)):
        raise RulesightError(
            f"{place(texts.index(unclear))}: the comma in '{unclear}' may mark decimals or "
            "thousands. Write a decimal point, and no other sign."
        )
    return {text: _number(one.replace(",", "")) for text, one in with_point.items()}


def _number(text: str) -> float:
    return int(text) if text.lstrip("+-").isdecimal() else float(text)


def read_numbers(texts: Sequence[str], place: CellLocator) -> list[float]:
    """For a column that can only hold numbers. A missing one is NaN."""
    numbers = numbers_in(texts, place)
    for text in dict.fromkeys(texts):
        if not (math.isfinite(numbers.get(text, math.nan)) or is_missing(text)):
            raise RulesightError(f"{place(texts.index(text))}: '{text[:80]}' is not a number.")
    return [numbers.get(text, math.nan) for text in texts]


def read_values(
    texts: Sequence[str], deciding: Counter[str], kind: Kind | None, place: CellLocator
) -> list[Any]:
    """An attribute's values as a scenes file has them; None where one is missing.

    Unless the ``kind`` is known, the ``deciding`` cells tell it. Those of test scenes must not.
    """
    distinct = [text for text in dict.fromkeys(texts) if not is_missing(text)]
    numbers = {} if kind == "name" else numbers_in(texts, place)
    given = Counter({text: deciding[text] for text in distinct if text in deciding})
    kind = kind or _kind_of(given or Counter(distinct), numbers)
    if kind == "name" and distinct and all(map(_WITH_UNIT.fullmatch, distinct)):
        problem = f"'{distinct[0]}' would be read as a name. Write the number without its unit."
        raise RulesightError(f"{place(texts.index(distinct[0]))}: {problem}")

    def value_of(text: str) -> Any:
        if (structure := structure_in(text)) is not None:
            return structure
        if kind == "name":
            return as_name(text)
        if kind == "truth value" and (truth := truth_in(text)) is not None:
            return truth
        if text.lower() == "none":
            return None
        if text not in numbers and text in deciding:
            problem = f"'{text[:80]}' is not a {kind}, as the rest of its column is."
            raise RulesightError(f"{place(texts.index(text))}: {problem}")
        return numbers.get(text, text)

    values = {text: value_of(text) for text in distinct}
    return [values.get(text) for text in texts]


def _kind_of(counts: Counter[str], numbers: Collection[str]) -> Kind:
    distinct = {text for text in counts if text.lower() != "none"}
    initials = len(distinct) == 1 and all(len(one) == 1 and one.isalpha() for one in distinct)
    if distinct and not initials and all(truth_in(text) is not None for text in distinct):
        return "truth value"
    counted = sum(count for text, count in counts.items() if text in numbers)
    all_numbers = distinct and all(text in numbers for text in distinct)
    return "number" if all_numbers or counted > NUMERIC_SHARE * counts.total() else "name"

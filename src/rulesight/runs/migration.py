"""Brings a run of format 1 up to date as it is read. The folder itself stays as it is."""

import struct
from collections.abc import Collection
from dataclasses import replace
from urllib.parse import unquote

import safetensors

from rulesight.learning.summary import Summary
from rulesight.runs.record import FORMAT_VERSION, Record
from rulesight.scenes.labels import FALSE, TRUE, is_binary
from rulesight.scenes.schema import Schema
from rulesight.valuation.descriptions import Cut, predicates_of


def from_format_1(record: Record, parameters: bytes, named: Collection[str]) -> Record:
    """Format 1 has thresholds only among its parameters, and no fallback class.

    ``named`` are the predicates that its rules mention.
    """
    summary = record.summary or Summary()
    summary.contradicted = len(summary.suspects)
    record = replace(record, format=FORMAT_VERSION)
    if record.schema and parameters:
        cuts = {
            name: one
            for name, one in predicates_of(Schema.from_json(record.schema)).items()
            if isinstance(one, Cut) and name not in record.plugins
            if name in summary.parameters or (name in named and one.start is not None)
        }
        record.thresholds = _stored_thresholds(cuts, parameters)
    if is_binary(record.targets) and not summary.program and "train" in summary.accuracy:
        _take_majority(record, summary)
    return record


def _stored_thresholds(cuts: dict[str, Cut], parameters: bytes) -> dict[str, float]:
    scalars = {
        unquote(key): struct.unpack("<f", one["data"])[0]
        for key, one in safetensors.deserialize(parameters)
        if one["dtype"] == "F32" and not one["shape"]
    }
    return {
        name: _shortest(cut.sign * scalars[f"v_{name}.position"] * scalars[f"v_{name}.scale"])
        for name, cut in cuts.items()
        if f"v_{name}.position" in scalars
    }


def _shortest(number: float) -> float:
    """The fewest digits that give the same 32-bit float."""
    rounded = (float(f"{number:.{digits}g}") for digits in range(1, 18))
    return next(one for one in rounded if struct.pack("<f", one) == struct.pack("<f", number))


def _take_majority(record: Record, summary: Summary) -> None:
    """With no rule, format 1 always said false, so its accuracy is the share of that label."""
    false = summary.accuracy["train"]
    record.fallback_chances = {FALSE: false, TRUE: 1 - false}
    record.fallback = TRUE if false < 0.5 else FALSE
    if record.fallback == TRUE:
        summary.accuracy = {split: 1 - share for split, share in summary.accuracy.items()}

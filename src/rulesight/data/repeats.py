"""Finds scenes that are copies of each other, whatever the order of their objects."""

import numpy as np

from rulesight.errors import abridge, warn
from rulesight.scenes.labels import TEST, TRAIN, VAL, meaning_of
from rulesight.scenes.scenes import Scenes, column, spans


def count_repeats(scenes: Scenes, quietly: bool) -> dict[str, int]:
    """How many scenes of each other split are copies of training scenes."""
    prints, training = fingerprints(scenes), np.flatnonzero(scenes.in_split(TRAIN))
    original = dict(zip(prints[training][::-1].tolist(), training[::-1].tolist(), strict=True))
    originals = np.array([original.get(one, -1) for one in prints.tolist()], dtype=int)

    def report(problem: str, copies: np.ndarray) -> None:
        if len(copies) and not quietly:
            pairs = (f"{scenes.names[i]} = {scenes.names[originals[i]]}" for i in copies)
            warn(f"{problem}: {abridge(pairs, 3)}.")

    repeated = {}
    for split in (VAL, TEST):
        members = scenes.in_split(split)
        if len(copies := np.flatnonzero(members & (originals >= 0))):
            repeated[split] = len(copies)
        report(
            f"{len(copies)} of {members.sum()} {split} scenes repeat a training scene, so they say "
            "nothing about new data",
            copies,
        )
    classes = column([label and meaning_of(label) for label in scenes.labels])
    differing = training[classes[training] != classes[originals[training]]]
    report("The same scene has two different labels", differing)
    return repeated


def fingerprints(scenes: Scenes) -> np.ndarray:
    """A 64-bit hash of each scene: the sum of those of its attributes, objects and pairs."""
    owners = scenes.owners
    prints, columns = _hashed([*scenes.scene_vectors.T], len(scenes)), [*scenes.vectors.T]
    places = spans(np.zeros_like(scenes.counts), scenes.counts)
    if scenes.relations:  # objects that look alike are then told apart by their places
        columns.append(places)
    np.add.at(prints, owners, _hashed(columns, len(owners)))
    for number, pairs in enumerate(scenes.relations.values()):
        ends = [*places[pairs].T, np.full(len(pairs), number)]
        np.add.at(prints, owners[pairs[:, 0]], _hashed(ends, len(pairs)))
    return prints


def _hashed(columns: list[np.ndarray], rows: int) -> np.ndarray:
    hashes = np.ones(rows, dtype=np.uint64)
    for numbers in columns:
        hashes ^= numbers.astype(np.float64).view(np.uint64)
        for shift in (32, 29):
            hashes = (hashes ^ (hashes >> shift)) * np.uint64(0x9E3779B97F4A7C15)
    return hashes

"""The fuzzer's harnesses on seeded edits of their samples: only our own errors may come out."""

import random
import warnings

import pytest

from benchmarks.fuzz import HARNESSES


@pytest.mark.parametrize("harness", HARNESSES.values(), ids=HARNESSES)
def test_an_edited_sample_is_read_or_refused(harness):
    with warnings.catch_warnings(action="error"):
        for sample in harness.samples:
            harness.read(sample)
    chance = random.Random(0)
    for _ in range(100):
        harness.run(harness.edited(chance.choice(harness.samples), chance))

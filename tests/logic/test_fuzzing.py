"""The fuzzer's harnesses on seeded edits of their samples: only our own errors may come out."""

import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.fuzz import HARNESSES


@pytest.mark.parametrize("harness", HARNESSES.values(), ids=HARNESSES)
def test_an_edited_sample_is_read_or_refused(harness):
    pieces = harness.pieces
    words = st.sampled_from(pieces + harness.words.split()) | st.text(max_size=2)
    edit = st.tuples(st.integers(0, len(pieces)), st.integers(0, 2), words)

    @settings(derandomize=True, database=None, deadline=None, max_examples=100)
    @given(st.lists(edit, min_size=1, max_size=3))
    def run(edits):
        edited = [*pieces]
        for start, length, word in edits:
            edited[start : start + length] = [word]
        harness.run("".join(edited))

    with warnings.catch_warnings(action="error"):
        harness.read("".join(pieces))
    run()

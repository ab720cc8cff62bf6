import numpy as np
import pytest

from rulesight.search.bits import count_within, pack, to_sets, to_words, unpack


@pytest.mark.parametrize(("items", "columns"), [(1, 1), (64, 64), (65, 130), (700, 3)])
def test_both_orientations_hold_the_same_truths(items, columns):
    truths = np.random.default_rng(0).random((items, columns)) < 0.5
    sets = np.ascontiguousarray(pack(truths.T).T)
    words = to_words(sets, items)
    assert np.array_equal(unpack(words.T, columns), truths)
    assert np.array_equal(to_sets(words, columns), sets)
    members = np.arange(items) % 3 == 0
    assert count_within(sets, pack(members)).tolist() == truths[members].sum(0).tolist()

import numpy as np
import pytest

from rulesight.search.bits import count_within, pack, transpose, unpack, words_of


@pytest.mark.parametrize(("properties", "items"), [(1, 64), (64, 128), (150, 192)])
def test_packed_sets_agree_with_plain_arrays(properties, items):
    rng = np.random.default_rng(properties)
    truths, members = rng.random((properties, items)) < 0.4, rng.random(items) < 0.5

    sets = transpose(words_of([*truths], items))[:, :properties]

    assert (unpack(sets.T, items) == truths).all()
    assert (count_within(sets, pack(members)) == (truths & members).sum(1)).all()

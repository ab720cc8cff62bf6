"""What the scores of one cell of the network's grid mean."""

import itertools

from rulesight.perception.examples import Vocabulary

OBJECTNESS = 0
"""An object's centre lies in this cell."""
STRANGER = 1
"""That object has a value outside the vocabulary."""
FOREIGN = 2
"""The cell is part of an image of another kind altogether."""
FIRST_VALUE = 3


def channel_count(vocabulary: Vocabulary) -> int:
    """The scores in one cell."""
    return FIRST_VALUE + sum(map(len, vocabulary.values()))


def attribute_channels(vocabulary: Vocabulary) -> list[slice]:
    """For each attribute, the scores over which its softmax runs."""
    edges = itertools.accumulate(map(len, vocabulary.values()), initial=FIRST_VALUE)
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]

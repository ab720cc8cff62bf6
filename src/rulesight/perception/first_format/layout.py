"""The network's layers, and what the scores of one cell of its grid mean."""

import itertools

from rulesight.perception.examples import AttributeValues

STRIDE = 8
BACKBONE = [
    [-1, 1, "Conv", [16, 3, 2]],
    [-1, 1, "Conv", [32, 3, 2]],
    [-1, 1, "Conv", [48, 3, 2]],
    [-1, 1, "Conv", [48, 3, 1]],  # 3: stride 8
    [-1, 1, "Conv", [64, 3, 2]],
    [-1, 1, "Conv", [64, 3, 1]],  # 5: stride 16
    [-1, 1, "Conv", [64, 3, 2]],
    [-1, 1, "Conv", [64, 3, 1]],
]
HEAD = [
    [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
    [[-1, 5], 1, "Concat", [1]],
    [-1, 1, "Conv", [48, 1, 1]],
    [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
    [[-1, 3], 1, "Concat", [1]],
    [-1, 1, "Conv", [32, 1, 1]],
    [[-1], 1, "Detect", ["nc"]],
]

OBJECTNESS = 0
"""An object's centre lies in this cell."""
STRANGER = 1
"""That object has a value outside the vocabulary."""
FOREIGN = 2
"""The cell is part of an image of another kind altogether."""
FIRST_VALUE = 3


def channel_count(vocabulary: AttributeValues) -> int:
    """The scores in one cell."""
    return FIRST_VALUE + sum(map(len, vocabulary.values()))


def attribute_channels(vocabulary: AttributeValues) -> list[slice]:
    """For each attribute, the scores over which its softmax runs."""
    edges = itertools.accumulate(map(len, vocabulary.values()), initial=FIRST_VALUE)
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]

"""Truths packed into bits, in two orientations.

*Sets* are (item words, columns): each column's items, 64 to a word. *Words* are (column words,
items): each item's truths for 64 columns, or for 64 cutoffs, in one word. Words are signed, so a
plain truth held as an int8 of -1 or 0 combines with them as it is.
"""

import numpy as np

_CACHED_SQUARES = 500
_SWAPS = [
    (shift, np.uint64(shift), np.uint64((2**64 - 1) // (2**shift + 1)))
    for shift in (32, 16, 8, 4, 2, 1)
]


def plain(truths: np.ndarray) -> np.ndarray:
    """Booleans as -1 and 0."""
    return -truths.view(np.int8)


def pack(members: np.ndarray) -> np.ndarray:
    """(..., n) truth values -> (..., words)."""
    packed = np.packbits(members, axis=-1, bitorder="little")
    padded = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8) * 8), dtype=np.uint8)
    padded[..., : packed.shape[-1]] = packed
    return padded.view("<u8")


def unpack(words: np.ndarray, size: int) -> np.ndarray:
    """(..., words) -> (..., size) truth values."""
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=size, bitorder="little").view(bool)


def to_sets(words: np.ndarray, columns: int) -> np.ndarray:
    return _transpose(words.view(np.uint64))[:, :columns]


def to_words(sets: np.ndarray, items: int) -> np.ndarray:
    return np.ascontiguousarray(_transpose(sets)[:, :items]).view(np.int64)


def _transpose(words: np.ndarray) -> np.ndarray:
    """(a, b) -> (b / 64, 64 * a), as matrices of bits. Each 64 by 64 square swaps ever smaller
    blocks across its diagonal."""
    rows, blocks = len(words), -(-words.shape[1] // 64)
    if spare := 64 * blocks - words.shape[1]:
        words = np.hstack([words, np.zeros((rows, spare), words.dtype)])
    squares, turned = words.reshape(rows, blocks, 64), np.empty((blocks, rows, 64), words.dtype)
    step = max(_CACHED_SQUARES // max(blocks, 1), 1)
    for start in range(0, rows if blocks else 0, step):
        part = squares[start : start + step].transpose(2, 1, 0).copy()
        for half, shift, mask in _SWAPS:
            halves = part.reshape(32 // half, 2, -1)
            upper, lower = halves[:, 0], halves[:, 1]
            moved = upper >> shift
            moved ^= lower
            moved &= mask
            lower ^= moved
            moved <<= shift
            upper ^= moved
        turned[:, start : start + step] = part.transpose(1, 2, 0)
    return turned.reshape(blocks, rows * 64)


def count_within(sets: np.ndarray, members: np.ndarray) -> np.ndarray:
    """How many of ``members`` (words,) each of ``sets`` (words, n) holds."""
    used = members.nonzero()[0]
    span = slice(used[0], used[-1] + 1) if len(used) else slice(0)
    return np.bitwise_count(sets[span] & members[span, None]).sum(0, dtype=np.uint16)

"""Sets as rows of 64-bit words."""

import numpy as np

_SWAPS = [
    (shift, np.uint64(shift), np.uint64((2**64 - 1) // (2**shift + 1)))
    for shift in (32, 16, 8, 4, 2, 1)
]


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


def transpose(words: np.ndarray) -> np.ndarray:
    """Turns a word of 64 properties per item into a set of items per property.

    (groups, items) -> (item words, groups * 64), where items is a multiple of 64.
    """
    groups, items = words.shape
    square = words.reshape(groups, items // 64, 64).transpose(2, 1, 0).copy()
    for half, shift, mask in _SWAPS:
        blocks = square.reshape(32 // half, 2, -1)
        upper, lower = blocks[:, 0], blocks[:, 1]
        moved = ((upper >> shift) ^ lower) & mask
        lower ^= moved
        upper ^= moved << shift
    return square.transpose(1, 2, 0).reshape(items // 64, groups * 64)


def count_within(sets: np.ndarray, members: np.ndarray) -> np.ndarray:
    """How many of ``members`` (words,) each of ``sets`` (words, n) holds."""
    total = np.zeros(sets.shape[1], dtype=np.uint16)
    for word in np.flatnonzero(members):
        total += np.bitwise_count(sets[word] & members[word])
    return total.astype(np.intp)


def words_of(columns: list[np.ndarray], items: int) -> np.ndarray:
    """Truth columns -> (words, items), with column i in bit i % 64 of word i // 64."""
    octets = np.zeros((-(-len(columns) // 64) * 8, items), dtype=np.uint8)
    for i, column in enumerate(columns):
        octets[i // 8] |= column.view(np.uint8) * np.uint8(1 << i % 8)
    return octets.reshape(-1, 8, items).transpose(0, 2, 1).copy().view("<u8")[..., 0]

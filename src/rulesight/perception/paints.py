"""Measures objects' colours in the image's own pixels, where the reader says that their ink is."""

import numpy as np

from rulesight.perception.palette import Rgb, hsv_of

POINTS = 32
# Irregular steps, which no stripes keep time with.
_SPREAD = (np.arange(POINTS) + np.arange(POINTS) * 0.618 % 1) / POINTS
_SAME_PAINT = 24  # Levels.
_SECOND_PAINT_SHARE = 0.3


def ink_points(ink: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """(objects, `POINTS`, 2) places in the image, from masks of logits that cover the windows."""
    logits = ink.reshape(len(ink), -1)
    surest = logits >= np.minimum(logits.max(axis=1, keepdims=True) - 1.5, 2.5)
    counts = surest.sum(axis=1, keepdims=True)
    chosen = counts.cumsum(axis=0) - counts + (_SPREAD * counts).astype(int)
    side = ink.shape[-1]
    rows, columns = np.divmod(np.flatnonzero(surest)[chosen] % side**2, side)
    cells = np.stack([columns, rows], axis=-1) + 0.5
    return windows[:, None, :2] + cells * (windows[:, None, 2:] / side)


def grounds_of(crops: np.ndarray) -> np.ndarray:
    """(objects, 3): the median colour on the rim of each crop."""
    sides = crops[:, 0, ::4], crops[:, -1, ::4], crops[:, ::4, 0], crops[:, ::4, -1]
    rims = np.sort(np.concatenate(sides, axis=1), axis=1)
    return rims[:, rims.shape[1] // 2].astype(int)


def line_pixels(
    image: np.ndarray, points: np.ndarray, reach: float, ground: np.ndarray
) -> np.ndarray:
    """Near each point, the pixel least like the ground: a line can be finer than a mask shows."""
    steps = np.arange(-int(reach), int(reach) + 1)[:, None]
    places = points[:, None].astype(int) + np.vstack([steps * (1, 0), steps * (0, 1)])
    places = places.clip(0, np.array(image.shape[1::-1]) - 1)
    probes = image[places[..., 1], places[..., 0]]
    return probes[np.arange(len(points)), np.abs(probes - ground).sum(axis=2).argmax(axis=1)]


def plain_paints(samples: np.ndarray, grounds: np.ndarray) -> np.ndarray:
    """(objects, 3) from (objects, `POINTS`, 3). Antialiasing mixes some with the ground."""
    samples = samples.astype(int)
    order = np.abs(samples - grounds[:, None]).sum(axis=2).argsort(axis=1)
    pure = samples[np.arange(len(samples)), order[:, POINTS * 2 // 3]][:, None]
    alike = np.abs(samples - pure).max(axis=2, keepdims=True) < _SAME_PAINT
    return np.sort(np.where(alike, samples, pure), axis=1)[:, POINTS // 2]


def marked_paint(samples: np.ndarray, ground: np.ndarray) -> tuple[Rgb, bool]:
    """The colour of an object with stripes or a sign, and whether it has two of equal right.

    Marks that are black, white, the ground's colour or a shade of the object's do not count.
    """
    samples = samples.astype(int)
    differences = np.abs(samples[:, None] - samples).max(axis=2)
    votes = (differences < _SAME_PAINT).sum(axis=1)
    rivals = np.where(differences[votes.argmax()] > 2 * _SAME_PAINT, votes, 0)
    first, second = (tuple(samples[counts.argmax()].tolist()) for counts in (votes, rivals))
    paints = [first, second] if rivals.max() > _SECOND_PAINT_SHARE * votes.max() else [first]
    paints = [one for one in paints if np.abs(one - ground).max() > _SAME_PAINT] or paints
    colorful = [one for one in paints if max(one) - min(one) > 2 * _SAME_PAINT]
    if len(colorful) < 2:
        return (colorful or paints)[0], False
    turn = abs(hsv_of(first)[0] - hsv_of(second)[0])
    if 20 < turn < 340:
        return first, bool(rivals.max() > 2 * _SECOND_PAINT_SHARE * votes.max())
    return max(colorful, key=lambda one: max(one) - min(one)), False

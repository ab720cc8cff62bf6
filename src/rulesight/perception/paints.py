"""Measures objects' colours in the image's own pixels, where the reader says that their ink is."""

import numpy as np

from rulesight.perception.opencv import cv2
from rulesight.perception.palette import CSS_BROWN, Rgb, contrast, hsv_of

POINTS = 32
MANY_POINTS = 192
"""Enough to hit a thin sign on a tile."""
_SAME_PAINT = 24  # Levels.
_FLAT = 12
_SECOND_PAINT_SHARE = 0.3


def ink_points(ink: np.ndarray, windows: np.ndarray, count: int = POINTS) -> np.ndarray:
    """(objects, ``count``, 2) places in the image, from masks of logits that cover the windows."""
    logits = ink.reshape(len(ink), -1)
    surest = logits >= np.minimum(logits.max(axis=1, keepdims=True) - 1.5, 2.5)
    counts = surest.sum(axis=1, keepdims=True)
    # Irregular steps, which no stripes keep time with.
    spread = (np.arange(count) + np.arange(count) * 0.618 % 1) / count
    chosen = counts.cumsum(axis=0) - counts + (spread * counts).astype(int)
    side = ink.shape[-1]
    rows, columns = np.divmod(np.flatnonzero(surest)[chosen] % side**2, side)
    cells = np.stack([columns, rows], axis=-1) + 0.5
    return windows[:, None, :2] + cells * (windows[:, None, 2:] / side)


def filled(pixels: np.ndarray) -> np.ndarray:
    """A mask with all that it encloses."""
    contours, _ = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros_like(pixels), contours, -1, 255, cv2.FILLED)


def are_blends(colors: np.ndarray, paint: Rgb, ground: Rgb) -> np.ndarray:
    """Which of the colours are this paint on this ground, put on more or less thickly."""
    ray, offsets = np.subtract(paint, ground), colors - np.array(ground)
    thickness = (offsets @ ray / max(1, ray @ ray)).clip(-0.1)
    return np.abs(offsets - thickness[:, None] * ray).max(axis=1) < _SAME_PAINT


def is_blend(color: Rgb, paint: Rgb, ground: Rgb) -> bool:
    return bool(are_blends(np.array([color]), paint, ground)[0])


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


def line_paint(color: np.ndarray, ground: np.ndarray) -> Rgb:
    """Resampling leaves a thin line a little paler or darker, which only CSS's brown minds."""
    ray = CSS_BROWN - ground
    thickness = np.clip((color - ground) @ ray / max(1, ray @ ray), 0.8, 1.2)
    is_brown = np.abs(color - ground - thickness * ray).max() <= 4
    return CSS_BROWN if is_brown else tuple(color.tolist())


def at_full_ink(paint: Rgb, ground: Rgb) -> Rgb:
    """A faint scan falls a little short of its pen's colour, which is at the end of a channel."""
    ray = np.subtract(paint, ground)
    channel = np.abs(ray).argmax()
    reach = ((255 if ray[channel] > 0 else 0) - ground[channel]) / ray[channel]
    return tuple((ground + reach * ray).clip(0, 255).astype(int).tolist()) if reach < 1.3 else paint


def is_flat(samples: np.ndarray, paint: Rgb) -> bool:
    return bool((np.abs(samples.astype(int) - paint).max(axis=1) < _FLAT).mean() > 0.6)


def stroke_paint(samples: np.ndarray, paint: Rgb, ground: Rgb) -> Rgb:
    """Scanned strokes are of uneven thickness, and only where it is greatest is the paint pure."""
    blends = map(tuple, samples[are_blends(samples, paint, ground)].tolist())
    return max([paint, *blends], key=lambda one: contrast(one, ground))


def marked_paint(samples: np.ndarray, ground: np.ndarray) -> tuple[Rgb, bool]:
    """The colour of an object with stripes or a sign, and whether it has two of equal right.

    Black, white, the ground's colour and shades of the object's own count only if it has no other.
    """
    samples = samples.astype(int)
    differences = np.abs(samples[:, None] - samples).max(axis=2)
    votes = (differences < _FLAT).sum(axis=1) + (differences == 0).sum(axis=1) / 4
    rivals = np.where(differences[votes.argmax()] > 2 * _SAME_PAINT, votes, 0)
    first, second = (tuple(samples[counts.argmax()].tolist()) for counts in (votes, rivals))
    paints = [first, second] if rivals.max() > _SECOND_PAINT_SHARE * votes.max() else [first]
    paints = [one for one in paints if np.abs(one - ground).max() > _SAME_PAINT] or paints
    colorful = [one for one in paints if _chroma(one) > 2 * _SAME_PAINT]
    if not colorful:
        return _sign_paint(samples, ground) or paints[0], False
    turn = abs(hsv_of(first)[0] - hsv_of(second)[0])
    if len(colorful) == 2 and 20 < turn < 340:
        return first, bool(rivals.max() > 2 * _SECOND_PAINT_SHARE * votes.max())
    return max(colorful, key=_chroma), False


def _sign_paint(samples: np.ndarray, ground: np.ndarray) -> Rgb | None:
    """That of a thin, colourful sign on a black, white or grey tile."""
    own = samples[np.abs(samples - ground).max(axis=1) > _SAME_PAINT]
    colorful = own[np.ptp(own, axis=1) > 2 * _SAME_PAINT].tolist()
    return max(map(tuple, colorful), key=_chroma) if len(colorful) > 1 else None


def _chroma(color: Rgb) -> int:
    return max(color) - min(color)

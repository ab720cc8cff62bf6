"""The poses from which a fit starts."""

import math
from dataclasses import replace

import numpy as np

from rulesight.perception.exact.poses import Poses, Rim
from rulesight.perception.exact.templates import FREE, TEMPLATES
from rulesight.perception.opencv import cv2

_TURN = 30  # Degrees between the tilts that are tried.
_TEMPLATES, _TILTS = np.array(
    [
        (index, tilt)
        for index, one in enumerate(TEMPLATES)
        for tilt in np.linspace(0, one.period, math.ceil(one.period / _TURN), endpoint=False)
    ]
).T
_IS_FREE = np.array([(one.stretch, one.skew) for one in TEMPLATES])[_TEMPLATES.astype(int)] == FREE


def starts_for(rim: Rim) -> Poses:
    """Every template at several tilts, with the centre, the size and the slant of the rim."""
    centre, slant = _moments(rim.points)
    turns = np.exp(1j * np.radians(_TILTS))
    warps = -slant / 2 * turns**2
    poses = Poses(
        _TEMPLATES.astype(int),
        np.full(len(turns), centre, np.complex64),
        turns.astype(np.complex64),
        (warps.real * _IS_FREE[:, 0] + 1j * warps.imag * _IS_FREE[:, 1]).astype(np.complex64),
        np.full(len(turns), 0.4, np.float32),
    )
    sizes = np.abs(poses.outlines(20) - centre).mean(axis=1) / np.abs(rim.points - centre).mean()
    poses = replace(poses, shrinks=(turns * sizes).astype(np.complex64))
    if rim.bare.all():
        return poses
    # As many again reach towards where something may be hidden.
    poses = poses[np.tile(np.arange(len(turns)), 2)]
    poses.centres[len(turns) :] += 0.35 * (rim.points[~rim.bare] - centre).mean()
    poses.shrinks[len(turns) :] /= 1.15
    return poses


def _moments(points: np.ndarray) -> tuple[complex, complex]:
    """Their hull's centre; and how oblong it is, from 0 to 1, at twice its long axis's angle."""
    moments = cv2.moments(cv2.convexHull(np.column_stack([points.real, points.imag])))
    if moments["m00"] < 1:
        return complex(points.mean()), 0
    slant = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
    centre = complex(moments["m10"], moments["m01"]) / moments["m00"]
    return centre, 0.99 * slant / (moments["mu20"] + moments["mu02"])

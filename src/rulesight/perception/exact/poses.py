"""Templates laid over an image, many at once, and moved until they fit the rim of a patch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulesight.perception.exact.templates import (
    DIRECTIONS,
    TEMPLATES,
    VARIANTS,
    directions,
    dot,
    sides,
)

_SPREADS = np.array([(one.stretch, one.skew) for one in TEMPLATES], np.float32)
_MOST_WARP = 0.75
_LONGEST_STEP = 0.3
_DAMPING = 0.002
_SLIGHT_PULL = 0.05


class Rim(NamedTuple):
    """Points around a patch of one paint."""

    points: np.ndarray
    bare: np.ndarray
    """Where the ground lies beyond, so that the outline must be there. Elsewhere the object may
    go on behind another."""


@dataclass(frozen=True)
class Poses:
    """Each array has a row for each pose. Points are complex numbers, in the image's pixels."""

    templates: np.ndarray
    centres: np.ndarray
    shrinks: np.ndarray
    """The factors that undo a pose's size and tilt."""
    warps: np.ndarray
    """Stretch, plus i times skew."""
    variants: np.ndarray

    def __len__(self) -> int:
        return len(self.templates)

    def __getitem__(self, rows: np.ndarray | list[int]) -> "Poses":
        return Poses(*(array[rows] for array in vars(self).values()))

    @property
    def strain(self) -> np.ndarray:
        """What it costs to say that they are so warped, in nats."""
        stretch, skew = _SPREADS[self.templates].T
        return ((self.warps.real / stretch) ** 2 + (self.warps.imag / skew) ** 2) / 2

    def outlines(self, step: int = 1) -> np.ndarray:
        """(poses, points), in every `step`-th direction."""
        normals = sides().normals[self.templates, self._variant_numbers, ::step]
        points = directions()[::step] / dot(normals, directions()[::step])
        warps = self.warps[:, None]
        upright = (points - warps * points.conj()) / (1 - np.abs(warps) ** 2)
        return self.centres[:, None] + upright / self.shrinks[:, None]

    def distances(self, points: np.ndarray) -> np.ndarray:
        """(poses, points): how far outside each outline they are, in pixels."""
        return self._measure(points)[0]

    def improved(self, rim: Rim, reach: float, precision: float) -> "Poses":
        """After one step of Gauss and Newton.

        A point that may be hidden pulls only if it is within `reach` of the outline. The rim is
        known to `precision` pixels, which decides how much evidence a warp takes.
        """
        distances, upright, numbers = self._measure(rim.points)
        slopes = self._slopes(distances, upright, numbers)
        must_pull = rim.bare | (distances > 0)
        nearness = 1 / (1 + (distances / reach) ** 2)
        weights = np.where(must_pull, np.sqrt(nearness), _SLIGHT_PULL * nearness**2)
        weighted = slopes * (weights / (len(rim.points) * precision**2))[..., None]
        curvature = weighted.transpose(0, 2, 1) @ slopes
        gradient = (distances[:, None] @ weighted)[:, 0]

        stiffness = _SPREADS[self.templates] ** -2
        diagonal = np.einsum("pii->pi", curvature)
        diagonal += _DAMPING * diagonal.mean(axis=1, keepdims=True) + 1e-6
        diagonal[:, 4:6] += stiffness
        gradient[:, 4:6] += stiffness * self.warps[:, None].view(np.float32)
        steps = -np.linalg.solve(curvature, gradient[..., None])[..., 0]
        return self._moved(steps.clip(-_LONGEST_STEP, _LONGEST_STEP).astype(np.float32))

    def _moved(self, steps: np.ndarray) -> "Poses":
        shift, shrink, warp = (steps[:, 0:6:2] + 1j * steps[:, 1:6:2]).T
        warps = self.warps + warp
        return Poses(
            self.templates,
            self.centres - shift / self.shrinks,
            self.shrinks * np.exp(shrink),
            warps / np.maximum(1, np.abs(warps) / _MOST_WARP),
            (self.variants + steps[:, 6]).clip(0, 1),
        )

    @property
    def _variant_numbers(self) -> np.ndarray:
        return np.rint(self.variants * (VARIANTS - 1)).astype(int)

    def _measure(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        """The distances; the points with place, size and tilt undone; and their sides' numbers."""
        upright = (points - self.centres[:, None]) * self.shrinks[:, None]
        plain = upright + self.warps[:, None] * upright.conj()
        turns = np.arctan2(plain.imag, plain.real) * (DIRECTIONS / 2 / np.pi) + DIRECTIONS / 2
        first = (self.templates * VARIANTS + self._variant_numbers) * DIRECTIONS
        numbers = first[:, None] + turns.astype(int) % DIRECTIONS
        normals = sides().normals.take(numbers)
        steepness = np.abs(normals + self.warps[:, None] * normals.conj())
        distances = (dot(normals, plain) - 1) / (steepness * np.abs(self.shrinks)[:, None])
        return distances, upright, numbers

    def _slopes(
        self, distances: np.ndarray, upright: np.ndarray, numbers: np.ndarray
    ) -> np.ndarray:
        """(poses, points, 7): of the distances, by two numbers each for shift, shrink and warp,
        and by the variant."""
        warps, scales = self.warps[:, None], np.abs(self.shrinks)[:, None]
        normals = sides().normals.take(numbers)
        uphill = normals + warps * normals.conj()
        steepness = np.abs(uphill)
        feet = upright - uphill * (distances * scales / steepness)
        by_variant = dot(sides().changes.take(numbers), feet + warps * feet.conj())
        slopes = np.stack([uphill, uphill * feet.conj(), normals * feet, by_variant], axis=-1)
        return slopes.view(np.float32)[..., :7] / (steepness * scales)[..., None]

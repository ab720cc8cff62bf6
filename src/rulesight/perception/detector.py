"""From images to object vectors: through the cache, else through the network on every core."""

import functools
import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rulesight.errors import RulesightError
from rulesight.perception.cache import DetectionCache
from rulesight.perception.checkpoint_config import CheckpointConfig, read_checkpoint_config
from rulesight.perception.examples import AttributeValues
from rulesight.perception.folder import SHIPPED, SavedDetector, read_folder
from rulesight.perception.images import as_rgb, decode_image, read_image_bytes
from rulesight.perception.sighting import Network, Sighting
from rulesight.perception.workers import results_of
from rulesight.progress import progress

_BATCH = 16
_SAVE_EVERY = 512  # Images; an interrupted run loses no more than these.


@dataclass(frozen=True)
class Detections:
    """What was found, with one entry for each image."""

    vectors: list[np.ndarray]
    """(objects, 4 + attribute values + 1) float32: box, probabilities, objectness."""
    unfamiliar: np.ndarray
    """Whether the objects leave part of the image unexplained, or one of them is in doubt."""
    foreign: np.ndarray
    """Whether the image is of a kind that the detector is not meant for, such as a photograph."""
    looks: list[Mapping[str, np.ndarray]]
    """By attribute, where names do not tell which objects are alike: a row for each object.
    Objects are alike if their rows are less than 1 apart."""
    digests: list[str]
    """A hash of the image's content."""


class Detector:
    """Finds objects and their attributes. `load_detector` makes one."""

    def __init__(self, source: SavedDetector | CheckpointConfig, device: str) -> None:
        self.vocabulary: AttributeValues = source.vocabulary
        self.fingerprint: str = source.fingerprint
        self.drawn = isinstance(source, SavedDetector) and source.drawn
        """Whether it is for flat figures, in which a name that fits nothing is exactly 0."""
        self._source = source
        self._device = device

    def __getstate__(self) -> dict[str, object]:
        """A copy builds its own network, whose classes cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "_network"}

    def detect(self, images: Sequence[Path | np.ndarray]) -> Detections:
        """The objects in image files or RGB arrays. Each result depends on its image alone."""
        cache = DetectionCache(self.fingerprint, 5 + sum(map(len, self.vocabulary.values())))
        with progress("Detecting objects", len(images)) as advance:
            digests = [_digest(_content(image)) for image in images]
            known = cache.get(digests)
            missing = {
                digest: image
                for digest, image in zip(digests, images, strict=True)
                if digest not in known
            }
            advance(len(images) - len(missing))
            if missing:
                known |= self._detect_new(list(missing.items()), cache, advance)
        sightings = [known[digest] for digest in digests]
        return Detections(
            [sighting.vectors for sighting in sightings],
            np.array([sighting.unfamiliar for sighting in sightings], bool),
            np.array([sighting.foreign for sighting in sightings], bool),
            [sighting.looks for sighting in sightings],
            digests,
        )

    def _detect_new(
        self,
        images: list[tuple[str, Path | np.ndarray]],
        cache: DetectionCache,
        advance: Callable[[float], None],
    ) -> dict[str, Sighting]:
        network = self._network

        def look(number: int) -> dict[str, Sighting]:
            batch = images[number * _BATCH : (number + 1) * _BATCH]
            sightings = network(_decode(image, digest) for digest, image in batch)
            return {digest: seen for (digest, _), seen in zip(batch, sightings, strict=True)}

        found: dict[str, Sighting] = {}
        unsaved: dict[str, Sighting] = {}
        try:
            with results_of(look, math.ceil(len(images) / _BATCH), self._device) as batches:
                for sightings in batches:
                    found |= sightings
                    unsaved |= sightings
                    advance(len(sightings))
                    if len(unsaved) >= _SAVE_EVERY:
                        cache.put(unsaved)
                        unsaved.clear()
        finally:
            cache.put(unsaved)
        return found

    @functools.cached_property
    def _network(self) -> Network:
        from rulesight.perception.checkpoint import CheckpointNetwork
        from rulesight.perception.first_format.network import FirstFormatNetwork
        from rulesight.perception.network import TrainedNetwork

        if not isinstance(self._source, SavedDetector):
            return CheckpointNetwork(self._source, self._device)
        if self._source.format_version == 1:
            return FirstFormatNetwork(self._source, self._device)
        return TrainedNetwork(self._source, self._device)


def load_detector(path: Path | None = None, device: str = "cpu") -> Detector:
    """The shipped detector, a folder that training wrote, or a YAML file naming a checkpoint."""
    path = Path(path or SHIPPED)
    if path.is_dir():
        return Detector(read_folder(path), device)
    if not path.exists():
        raise RulesightError(f"There is no detector at {path}.")
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise RulesightError(
            f"{path} is not a detector. Give a folder that train-detector wrote, or a YAML file "
            "with a line such as 'checkpoint: best.pt'."
        )
    return Detector(read_checkpoint_config(path), device)


def _content(image: Path | np.ndarray) -> bytes | np.ndarray:
    return as_rgb(image) if isinstance(image, np.ndarray) else read_image_bytes(Path(image))


def _digest(content: bytes | np.ndarray) -> str:
    if isinstance(content, np.ndarray):
        content = f"{content.shape}".encode() + content.tobytes()
    return hashlib.sha256(content).hexdigest()


def _decode(image: Path | np.ndarray, digest: str) -> np.ndarray:
    if isinstance(image, np.ndarray):
        return as_rgb(image)
    content = read_image_bytes(Path(image))
    if _digest(content) != digest:
        raise RulesightError(f"{image} changed while it was being read. Run the command again.")
    return decode_image(content, image)

"""The YAML file that makes a user's ultralytics checkpoint a detector."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from rulesight.errors import RulesightError, suggest
from rulesight.files import read_yaml
from rulesight.perception.classes import ClassTable, read_classes
from rulesight.perception.examples import Vocabulary

_NUMBERS = {"image_size": (640, 32, 4096), "confidence": (0.25, 0.001, 0.999)}
_KEYS = ("checkpoint", "classes", *_NUMBERS)


@dataclass(frozen=True)
class CheckpointConfig:
    """A checkpoint, and how to read its output."""

    checkpoint: Path
    classes: ClassTable
    image_size: int
    confidence: float
    fingerprint: str

    @property
    def vocabulary(self) -> Vocabulary:
        return self.classes.vocabulary


def read_checkpoint_config(path: Path) -> CheckpointConfig:
    """Reads and checks the file. The checkpoint is hashed, but not yet opened as a model."""
    content = read_yaml(path)
    for key in map(str, content):
        if key not in _KEYS:
            raise RulesightError(f"{path}: unknown key '{key}'. {suggest(key, _KEYS)}")
    if not isinstance(content.get("checkpoint"), str):
        raise RulesightError(f"{path} needs a line such as 'checkpoint: best.pt'.")
    checkpoint = path.parent / content["checkpoint"]
    if not checkpoint.is_file():
        raise RulesightError(f"{path}: there is no checkpoint at {checkpoint}.")
    classes = read_classes(content.get("classes"), path)
    numbers = {key: content.get(key, default) for key, (default, _, _) in _NUMBERS.items()}
    for key, (_, low, high) in _NUMBERS.items():
        if not isinstance(numbers[key], int | float) or not low <= numbers[key] <= high:
            raise RulesightError(f"{path}: '{key}' must be a number from {low} to {high}.")
    try:
        with checkpoint.open("rb") as file:
            fingerprint = hashlib.file_digest(file, "sha256")
    except OSError as error:
        raise RulesightError(f"Cannot read {checkpoint}: {error.strerror}.") from None
    fingerprint.update(repr((classes.vocabulary, classes.labels, numbers)).encode())
    image_size, confidence = int(numbers["image_size"]), numbers["confidence"]
    return CheckpointConfig(checkpoint, classes, image_size, confidence, fingerprint.hexdigest())

"""The YAML file that makes a user's ultralytics checkpoint a detector."""

import hashlib
import math
import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rulesight.errors import RulesightError, suggest
from rulesight.files import read_yaml
from rulesight.perception.classes import ClassTable, read_classes
from rulesight.perception.examples import AttributeValues

_KEYS = ("checkpoint", "classes", "image_size", "confidence")
_RANGES = {"image_size": (32, 4096), "confidence": (0.001, 0.999)}
_USUAL_SIZE, _USUAL_CONFIDENCE = 640, 0.25  # Ultralytics' defaults.


@dataclass(frozen=True)
class CheckpointConfig:
    """A checkpoint, and how to read its output."""

    checkpoint: Path
    classes: ClassTable
    image_size: int
    confidence: float
    fingerprint: str

    @property
    def vocabulary(self) -> AttributeValues:
        return self.classes.vocabulary


def read_checkpoint_config(path: Path) -> CheckpointConfig:
    """Reads and checks the file. The checkpoint is hashed, but not yet opened as a model."""
    content = read_yaml(path, as_written=True)
    for key in map(str, content):
        if key not in _KEYS:
            raise RulesightError(f"{path}: unknown key '{key}'. {suggest(key, _KEYS)}")
    if not isinstance(content.get("checkpoint"), str):
        raise RulesightError(f"{path} needs a line such as 'checkpoint: best.pt'.")
    checkpoint = path.parent / content["checkpoint"]
    if not checkpoint.is_file():
        raise RulesightError(f"{path}: there is no checkpoint at {checkpoint}.")
    classes = read_classes(content.get("classes"), path)
    written = {key: _number(content[key], key, path) for key in _RANGES if key in content}
    image_size = int(written.get("image_size") or _trained_size(checkpoint))
    confidence = written.get("confidence", _USUAL_CONFIDENCE)
    try:
        with checkpoint.open("rb") as file:
            fingerprint = hashlib.file_digest(file, "sha256")
    except OSError as error:
        raise RulesightError(f"Cannot read {checkpoint}: {error.strerror}.") from None
    numbers = {"image_size": image_size, "confidence": confidence}
    fingerprint.update(repr((classes.vocabulary, classes.labels, numbers)).encode())
    return CheckpointConfig(checkpoint, classes, image_size, confidence, fingerprint.hexdigest())


def _number(written: Any, key: str, source: Path) -> float:
    low, high = _RANGES[key]
    try:
        number = float(written)
    except (TypeError, ValueError):
        number = math.nan
    if not low <= number <= high:
        raise RulesightError(f"{source}: '{key}' must be a number from {low} to {high}.")
    return number


def _trained_size(checkpoint: Path) -> float:
    """The image size in a checkpoint's training arguments.

    It is part of the fingerprint, so it is read without torch, which cached images do not need.
    """
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            (name,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
            size = _PlainValues(archive.open(name)).load()["train_args"]["imgsz"]
    except Exception:  # None is stored, or the file is damaged, which loading the model reports.
        return _USUAL_SIZE
    longer = max(size, default=None) if isinstance(size, list | tuple) else size
    return _number(longer, "image_size", checkpoint)


class _Ignored(dict[Any, Any]):
    """Takes the place of every class and function that a pickle names."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _PlainValues(pickle.Unpickler):
    """Reads the numbers, texts and containers in a pickle, and imports and runs nothing."""

    def find_class(self, module: str, name: str) -> type:
        return _Ignored

    def persistent_load(self, tensor_storage: Any) -> None:
        return None

"""A trained detector on disk: a folder with a config and weights. Neither can hold code."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rulesight.errors import RulesightError
from rulesight.files import read_text, replacing
from rulesight.perception.examples import AttributeValues

FORMAT_VERSION = 2
CONFIG = "detector.json"
WEIGHTS = "weights.safetensors"
SHIPPED = Path(__file__).with_name("shipped")
_KIND = "rulesight detector"


@dataclass(frozen=True)
class SavedDetector:
    """The content of a detector's folder."""

    folder: Path
    vocabulary: AttributeValues
    weights: bytes
    """In safetensors' format."""
    fingerprint: str
    format_version: int
    drawn: bool
    """Whether it was trained on drawn figures, and so can check itself against the pixels."""


def read_folder(folder: Path) -> SavedDetector:
    """Reads a folder that training wrote."""
    config = _read_config(folder)
    version = config.get("format_version", 0)
    if version not in range(1, FORMAT_VERSION + 1):
        raise RulesightError(
            f"{folder / CONFIG} has format version {version}, and this release reads "
            f"up to version {FORMAT_VERSION}. Upgrade rulesight, or train it again."
        )
    try:
        weights = (folder / WEIGHTS).read_bytes()
    except OSError as error:
        raise RulesightError(f"Cannot read {folder / WEIGHTS}: {error.strerror}.") from None
    if hashlib.sha256(weights).hexdigest() != config.get("weights_sha256"):
        raise RulesightError(
            f"{folder / WEIGHTS} is damaged, or does not belong to {CONFIG}. Train it again."
        )
    vocabulary = check_vocabulary(config.get("vocabulary"), str(folder / CONFIG))
    fingerprint = hashlib.sha256(json.dumps(config).encode()).hexdigest()
    return SavedDetector(
        folder, vocabulary, weights, fingerprint, version, bool(config.get("drawn"))
    )


def check_vocabulary(vocabulary: object, source: str) -> AttributeValues:
    """Requires attributes that each list distinct names."""
    if not isinstance(vocabulary, dict) or not vocabulary:
        raise RulesightError(f"{source}: the vocabulary must list the values of each attribute.")
    for attribute, values in vocabulary.items():
        names = isinstance(values, list | tuple) and all(isinstance(name, str) for name in values)
        if not names or not values or len(set(values)) < len(values):
            raise RulesightError(f"{source}: '{attribute}' must list one or more distinct names.")
    return {attribute: tuple(values) for attribute, values in vocabulary.items()}


def claim_folder(folder: Path) -> None:
    """Creates the folder; refuses one that holds anything but an earlier detector."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(not entry.name.startswith(".") for entry in folder.iterdir()):
            _read_config(folder)
    except OSError as error:
        raise RulesightError(f"Cannot write to {folder}: {error.strerror}.") from None
    except RulesightError:
        raise RulesightError(
            f"{folder} holds files that are not a detector's. Choose a new or empty folder."
        ) from None


def write_folder(
    folder: Path, vocabulary: AttributeValues, weights: bytes, training: dict[str, Any], drawn: bool
) -> None:
    """Saves a detector. Both files are whole before either replaces an earlier one."""
    claim_folder(folder)
    config = {
        "kind": _KIND,
        "format_version": FORMAT_VERSION,
        "vocabulary": vocabulary,
        "drawn": drawn,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "training": training,
    }
    try:
        with replacing(folder / WEIGHTS) as new_weights, replacing(folder / CONFIG) as new_config:
            new_weights.write_bytes(weights)
            new_config.write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise RulesightError(f"Cannot write to {folder}: {error.strerror}.") from None


def _read_config(folder: Path) -> dict[str, Any]:
    path = folder / CONFIG
    if not path.is_file():
        raise RulesightError(f"{folder} has no {CONFIG}. Give a folder that train-detector wrote.")
    try:
        config = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise RulesightError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(config, dict) or config.get("kind") != _KIND:
        raise RulesightError(f"{path} was not written by train-detector.")
    return config

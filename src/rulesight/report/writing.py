"""Writes pages, pictures and exports, but never over a file that is not one of them."""

from pathlib import Path

from rulesight.errors import RulesightError
from rulesight.files import replacing

SIGNATURE = "Written by rulesight for inspection"
_SIGNED_WITHIN = 256  # bytes from the start of a file


def check_destination(path: Path) -> None:
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            if SIGNATURE.encode() in file.read(_SIGNED_WITHIN):
                return
    raise RulesightError(
        f"{path} exists, and is no report, export or picture that rulesight wrote. "
        "Choose another name, or move it away."
    )


def write(path: Path, content: bytes) -> Path:
    """``content`` must carry the signature, so that it can be replaced in its turn."""
    check_destination(path)
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    return path

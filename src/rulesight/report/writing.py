"""Writes pages, pictures and exports, but never over a file that is not one of them."""

from pathlib import Path

from rulesight.files import check_own, write_own

SIGNATURE = "Written by rulesight for inspection"


def check_destination(path: Path) -> None:
    check_own(path, SIGNATURE)


def write(path: Path, content: bytes) -> Path:
    write_own(path, content, SIGNATURE)
    return path

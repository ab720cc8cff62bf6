"""Detections on disk, by detector and image content. SQLite's transactions keep them whole."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress

import numpy as np
import platformdirs

from rulesight.errors import warn
from rulesight.perception.sighting import Sighting

# Raise this with any change to the code that alters what a detector finds in an image.
_PIPELINE_VERSION = 9
_KEYS_PER_QUERY = 500
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS sightings (digest TEXT PRIMARY KEY, content BLOB, checksum INTEGER)
"""


class DetectionCache:
    """A cache that cannot be used costs time and a warning, never a result."""

    def __init__(self, fingerprint: str, vector_length: int) -> None:
        folder = platformdirs.user_cache_path("rulesight") / "detections"
        self.path = folder / f"{fingerprint[:32]}-{_PIPELINE_VERSION}.sqlite"
        self._vector_length = vector_length
        self._warned = False

    def get(self, digests: Sequence[str]) -> dict[str, Sighting]:
        """The sightings that are stored, and sound, for these images."""
        found = {}
        with self._surviving_faults(), closing(self._connect()) as database:
            for start in range(0, len(digests), _KEYS_PER_QUERY):
                keys = digests[start : start + _KEYS_PER_QUERY]
                query = f"SELECT * FROM sightings WHERE digest IN ({','.join('?' * len(keys))})"
                for digest, content, checksum in database.execute(query, keys):
                    if isinstance(content, bytes) and checksum == _checksum(str(digest), content):
                        found[digest] = _decode(content, self._vector_length)
        return found

    def put(self, sightings: Mapping[str, Sighting]) -> None:
        """Stores all of these, or none."""
        rows = []
        for digest, sighting in sightings.items():
            content = _encode(sighting)
            rows.append((digest, content, _checksum(digest, content)))
        with self._surviving_faults(), closing(self._connect()) as database, database:
            database.executemany("INSERT OR REPLACE INTO sightings VALUES (?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self.path, timeout=10)
        try:
            database.execute(_SCHEMA)
        except BaseException:
            database.close()
            raise
        return database

    @contextmanager
    def _surviving_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
            if _is_damage(error):
                with suppress(OSError):
                    self.path.unlink()
            elif not self._warned:
                self._warned = True
                message = f"Detections are not being cached in {self.path.parent}: {error}."
                warn(message)


def _encode(sighting: Sighting) -> bytes:
    """A line of JSON, and then a row of numbers for each object: its vector and its looks."""
    lengths = {name: looks.shape[1] for name, looks in sighting.looks.items()}
    heading = json.dumps([bool(sighting.unfamiliar), bool(sighting.foreign), lengths])
    rows = np.hstack([sighting.vectors, *sighting.looks.values()])
    return f"{heading}\n".encode() + rows.astype("<f4").tobytes()


def _decode(content: bytes, vector_length: int) -> Sighting:
    heading, _, numbers = content.partition(b"\n")
    unfamiliar, foreign, lengths = json.loads(heading)
    rows = np.frombuffer(numbers, "<f4").reshape(-1, vector_length + sum(lengths.values()))
    looks, start = {}, vector_length
    for name, length in lengths.items():
        looks[name] = rows[:, start : start + length]
        start += length
    return Sighting(rows[:, :vector_length].copy(), unfamiliar, foreign, looks)


def _is_damage(error: Exception) -> bool:
    """Whether the file is at fault, and not the disk or another process."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    damaged = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return not isinstance(error, OSError) and code in damaged


def _checksum(digest: str, content: bytes) -> int:
    return zlib.crc32(digest.encode() + content)

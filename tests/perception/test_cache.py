import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from rulesight.errors import RulesightWarning
from rulesight.perception.cache import DetectionCache
from rulesight.perception.sighting import Sighting

VECTORS, LOOKS = np.arange(22, dtype=np.float32).reshape(2, 11), np.eye(2, 3)
SIGHTING = Sighting(VECTORS, unfamiliar=True, looks={"color": LOOKS})


@pytest.fixture
def cache():
    cache = DetectionCache("detector", 11)
    cache.put({"image": SIGHTING})
    return cache


def test_sightings_come_back_only_for_their_image_and_detector(cache, private_cache):
    found = cache.get(["image", "another"])
    assert list(found) == ["image"]
    assert np.array_equal(found["image"].vectors, SIGHTING.vectors)
    assert np.array_equal(found["image"].looks["color"], LOOKS)
    assert found["image"].unfamiliar and not found["image"].foreign
    assert DetectionCache("another", 11).get(["image"]) == {}
    assert cache.path.is_relative_to(private_cache)


def test_a_changed_image_of_the_same_size_and_date_is_detected_again(detector, figure, tmp_path):
    path = tmp_path / "figure.bmp"
    counts = []
    for image in (figure, np.full_like(figure, 200)):
        Image.fromarray(image).save(path)
        os.utime(path, (0, 0))
        counts.append(len(detector.detect([path]).vectors[0]))
    assert counts == [3, 0]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"rubbish" * 1000,
        lambda content: content[:5000],
        lambda content: content.replace(b"checksum", b"check,um"),
        lambda content: content.replace(VECTORS[0].tobytes(), bytes(44)),
    ],
)
def test_damage_is_never_served_and_is_mended(cache, damage):
    cache.path.write_bytes(damage(cache.path.read_bytes()))
    assert cache.get(["image"]) == {}
    cache.put({"image": SIGHTING})
    assert np.array_equal(cache.get(["image"])["image"].vectors, SIGHTING.vectors)


def test_a_full_disk_warns_and_keeps_what_was_stored(cache, monkeypatch):
    connect = sqlite3.connect

    def connect_without_room(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 1")
        return database

    monkeypatch.setattr(sqlite3, "connect", connect_without_room)
    with pytest.warns(RulesightWarning, match="full"):
        cache.put({str(number): SIGHTING for number in range(500)})
    assert list(cache.get(["image", "0"])) == ["image"]


def test_an_unusable_folder_costs_only_a_warning(detector, figure, private_cache):
    private_cache.write_text("a file where the folder should be")
    with pytest.warns(RulesightWarning, match="not being cached"):
        assert len(detector.detect([figure]).vectors[0]) == 3


DIE_WHILE_WRITING = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE sightings SET content = zeroblob(1000000)")
os._exit(1)
"""


def test_a_writer_that_dies_leaves_the_cache_whole(cache):
    subprocess.run([sys.executable, "-c", DIE_WHILE_WRITING, cache.path])
    assert cache.path.stat().st_size > 500_000
    assert np.array_equal(cache.get(["image"])["image"].vectors, SIGHTING.vectors)


def test_writers_can_share_the_cache():
    def write(name):
        cache = DetectionCache("detector", 11)
        for number in range(10):
            cache.put({f"{name}{number}": SIGHTING})
        return cache.path

    with ThreadPoolExecutor() as pool:
        (path,) = set(pool.map(write, "abc"))
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM sightings").fetchone() == (30,)

"""Many images go to forked processes, and a few to threads."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from rulesight.errors import RulesightError
from rulesight.perception import workers


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "core_count", lambda: 2)
    for number in range(40):
        image = Image.new("RGB", (128, 128), "white")
        ImageDraw.Draw(image).ellipse((number, 20, number + 40, 60), "red")
        image.save(tmp_path / f"{number:02}.png")
    return sorted(tmp_path.glob("*.png"))


def test_processes_find_what_threads_do(detector, paths, tmp_path, monkeypatch):
    found = []
    for fewest in (1, 99):
        monkeypatch.setattr(workers, "FEWEST_JOBS_TO_FORK", fewest)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / f"cache-{fewest}"))
        found.append(np.stack(detector.detect(paths).vectors))
    assert found[0].shape[:2] == (40, 1)
    np.testing.assert_array_equal(*found)


def test_a_process_names_a_damaged_image(detector, paths, monkeypatch):
    monkeypatch.setattr(workers, "FEWEST_JOBS_TO_FORK", 1)
    paths[30].write_bytes(paths[30].read_bytes()[:99])
    with pytest.raises(RulesightError, match=r"30\.png is cut off"):
        detector.detect(paths)

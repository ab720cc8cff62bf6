import numpy as np
import pytest

from rulesight.kandinsky.drawing import draw
from rulesight.perception import load_detector


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def detector():
    return load_detector()


@pytest.fixture
def boxes():
    return np.array([[0.1, 0.05, 0.3, 0.25], [0.6, 0.2, 0.68, 0.28], [0.4, 0.35, 0.55, 0.5]])


@pytest.fixture
def figure(boxes):
    """A red square, a yellow circle and a blue triangle, from top to bottom in the upper half."""
    names = ["red", "yellow", "blue"], ["square", "circle", "triangle"]
    return draw(boxes, *names, np.random.default_rng(0), 400)

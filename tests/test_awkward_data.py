"""Learning from small random data sets of awkward shapes."""

import contextlib
import random

import numpy as np
import pytest

from rulesight import RuleLearner, RulesightError

pytestmark = pytest.mark.filterwarnings("ignore::rulesight.RulesightWarning")
LAYOUTS = {
    "scattered": lambda rng: (rng.uniform(0, 0.8), rng.uniform(0, 0.8)),
    "in a row": lambda rng: (rng.uniform(0, 0.8), 0.4),
    "on a diagonal": lambda rng: (rng.uniform(0, 0.8),) * 2,
    "coinciding": lambda rng: (0.4, 0.4),
}


def random_scenes(rng, count, labels, strange=False):
    """``strange`` scenes have values and keys that the others never do."""
    place, missing = rng.choice([*LAYOUTS.values()]), rng.choice([0, 0, 0.3])
    keys = ["color", *rng.sample(["box", "box", "shape", "legs", "mass", "sealed"], 3)]

    def thing():
        (x, y), side = place(rng), rng.choice([0, 0.1, 0.1])
        values = {
            "box": [x, y, x + side, y + side],
            "color": rng.choice(["red", "blue", "green" if strange else {"red": 0.6, "blue": 0.3}]),
            "shape": rng.choice(["square", "star" if strange else "circle"]),
            "legs": rng.choice([2, 2.5 if strange else 4]),
            "mass": rng.uniform(0, 1000 if strange else 10),
            "sealed": rng.choice(["true", "maybe" if strange else "false"]),
        }
        return {key: values[key] for key in keys if rng.random() >= missing}

    related, weather, scenes = rng.random() < 0.3, rng.random() < 0.3, []
    for _ in range(count):
        objects = [thing() for _ in range(rng.randint(0, 8))]
        red = any(one.get("color") == "red" for one in objects[:2])
        scene = {
            "objects": objects,
            "label": labels[-red] if rng.random() < 0.8 else labels[1 % len(labels)],
        }
        if related:
            rows = [rng.sample(range(len(objects)), rng.randint(0, 1)) for _ in objects]
            scene["relationships"] = {"on": rows}
        if weather:
            scene["weather"] = rng.choice(["rain", "fog" if strange else "sun"])
        scenes.append(scene | ({"split": "test"} if strange else {}))
    return scenes


def outcome(scenes, target):
    try:
        return RuleLearner(target=target).fit(scenes)
    except RulesightError:
        return None


@pytest.mark.parametrize("seed", range(24))
def test_any_valid_data_gives_a_model_or_our_own_error(seed, tmp_path):
    rng = random.Random(seed)
    labels = rng.choice([[False, True]] * 4 + [["a", "b", "c"], [True]])
    scenes = random_scenes(rng, rng.choice([1, 2, 5, 9, 12, 12, 12]), labels)
    keys = {key for scene in scenes for one in scene["objects"] for key in one}
    keys |= {key for scene in scenes for key in scene.get("relationships", ())}
    target = min(keys & {"on", "sealed"}, default=None) if seed % 3 == 0 else None
    model = outcome(scenes, target)

    tests = random_scenes(rng, 4, [*labels, "other"], strange=True)
    for added in (tests, tests[:1]):
        other = outcome([added[0], *scenes, *added[1:]], target)
        assert (model is None) == (other is None)
        if model:
            assert str(other.program) == str(model.program)
            assert other.summary.program == model.summary.program
            assert other.model.schema == model.model.schema
    if model is None:
        return
    model.save(tmp_path)
    loaded = RuleLearner.load(tmp_path)
    assert np.array_equal(loaded.predict_proba(scenes), model.predict_proba(scenes))
    assert loaded.score(scenes) == model.summary.accuracy["train"]
    loaded.show()
    loaded.report(scenes, tmp_path / "page.html")
    for scene in (scenes[0], tests[0]):
        with contextlib.suppress(RulesightError):
            assert loaded.explain(scene).label == max(model.predict(scene))

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np


def test_we_run_what_its_trainer_wrote_and_leave_its_process_as_it_was(tmp_path):
    (settings := tmp_path / "settings").mkdir()
    environment = {key: value for key, value in os.environ.items() if not key.startswith("YOLO_")}
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("beside_ultralytics.py")],
        cwd=tmp_path,
        env=environment | {"YOLO_CONFIG_DIR": str(settings)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads((tmp_path / "seen.json").read_text())

    untouched = {"changed": [], "printed": ""}
    assert seen["before ultralytics"] == seen["after ultralytics"] == untouched
    assert Path(seen["their settings"]).is_relative_to(settings)
    assert seen["their flags"] == [True, True] and seen["their logging"]

    assert sum(map(len, seen["theirs"])) >= 4
    for ours, theirs in zip(seen["ours"], seen["theirs"], strict=True):
        np.testing.assert_allclose(sorted(ours), sorted(theirs), atol=1e-3)

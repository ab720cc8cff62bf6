"""Runs the main commands with each light dependency at the oldest version that we allow.

The old versions go into a scratch folder, which is searched before the installed packages.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
HEAVY = {"torch", "ultralytics", "opencv-python"}  # These stay as they are installed.


def oldest_light_dependencies() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = []
    for requirement in map(Requirement, project["dependencies"]):
        (bound,) = (spec.version for spec in requirement.specifier if spec.operator == ">=")
        if requirement.name not in HEAVY:
            pins.append(f"{requirement.name}=={bound}")
    return pins


def main() -> None:
    pins = oldest_light_dependencies()
    print("At the lower bounds:", *pins, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        packages, run, page = (Path(scratch, name) for name in ("packages", "run", "report.html"))
        install = ["install", "--quiet", "--no-compile", "--only-binary=:all:"]
        install += ["--no-warn-conflicts", "--target", packages]
        subprocess.run([sys.executable, "-m", "pip", *install, *pins], check=True)
        search_path = os.pathsep.join(map(str, [packages, ROOT / "src"]))
        environment = {**os.environ, "PYTHONPATH": search_path, "XDG_CACHE_HOME": scratch}
        scenes = ROOT / "data/sample/scenes.json"
        for arguments in (
            ["--help"],
            ["learn", "--help"],
            ["learn", scenes, "-o", run],
            ["show", run],
            ["report", run, scenes, "-o", page],
        ):
            command = [sys.executable, "-m", "rulesight", *arguments]
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    print("The commands work.")


if __name__ == "__main__":
    main()

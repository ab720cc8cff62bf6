"""ELVIS's tasks of Gestalt grouping: a folder for each, with its figures and their true objects.

    python benchmarks/elvis.py FOLDER [--images] [--examples 3] [--only SUBSTRING] [--held-out]

Every third task is left out unless --held-out is given.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

from everyday import balanced_accuracy

from rulesight import RuleLearner, RulesightError


def split(folder, name, each, images):
    """The first examples of each label, and their labels."""
    scenes = json.loads((folder / "scenes.json").read_text())["scenes"]
    chosen = [
        scene
        for label in (True, False)
        for scene in [one for one in scenes if (one["split"], one["label"]) == (name, label)][:each]
    ]
    examples = [
        folder / scene["image_filename"] if images else {"objects": scene["objects"]}
        for scene in chosen
    ]
    return examples, [scene["label"] for scene in chosen]


def solve(folder, each=None, images=False, verbose=False):
    """The balanced test accuracy, and the CPU seconds of learning."""
    start, model = time.process_time(), RuleLearner()
    try:
        model.fit(*split(folder, "train", each, images))
    except RulesightError as error:
        print(f"0.500  {folder.name}: {error}", flush=True)
        return 0.5, time.process_time() - start
    seconds = time.process_time() - start
    examples, labels = split(folder, "test", None, images)
    accuracy = balanced_accuracy(labels, model.predict(examples))
    print(f"{accuracy:.3f}  {seconds:4.1f} s CPU  {folder.name}", flush=True)
    if verbose:
        print(*(f"         {clause}" for clause in model.program), sep="\n", flush=True)
    return accuracy, seconds


def summarise(outcomes):
    accuracies, seconds = zip(*outcomes, strict=True)
    return (
        f"{statistics.mean(accuracies):.3f} on {len(outcomes)} tasks; "
        f"median {statistics.median(seconds):.1f} s CPU, slowest {max(seconds):.1f} s"
    )


def tasks_in(folder):
    return sorted(path.parent for path in folder.glob("*/scenes.json"))


def measure(public: Path):
    rows, tasks = [], tasks_in(public / "elvis")
    for name, each, images, target in (
        ("ELVIS, from the true objects", None, False, "0.93; median 3 s, slowest 30 s"),
        ("ELVIS, from the images", None, True, "0.88"),
        ("ELVIS, from three images a label", 3, True, "0.75"),
    ):
        outcomes = [solve(task, each, images) for task in tasks]
        rows.append((name, summarise(outcomes), target))
        rows.append((f"{name}: those held out", summarise(outcomes[2::3]), ""))
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", action="store_true", help="and not the true objects")
    parser.add_argument("--examples", type=int, help="of each label, to learn from")
    parser.add_argument("--only", default="", help="part of a task's name")
    parser.add_argument("--held-out", action="store_true", help="run the held-out tasks too")
    parser.add_argument("--verbose", action="store_true", help="show each program")
    given = parser.parse_args()
    chosen = [
        task
        for place, task in enumerate(tasks_in(given.folder))
        if given.only in task.name and (given.held_out or place % 3 != 2)
    ]
    if not chosen:
        parser.error(f"{given.folder} has no such task")
    print(summarise([solve(task, given.examples, given.images, given.verbose) for task in chosen]))

"""Prints the tables of docs/benchmarks.md: python benchmarks/run.py PUBLIC_DATA [PART...]"""

import argparse
import importlib
import inspect
import subprocess
import sys
from pathlib import Path

PARTS = (
    "public",
    "patterns",
    "elvis",
    "kandy_parts",
    "everyday",
    "few_examples",
    "random_labels",
    "calibration",
    "recovery",
    "commands",
    "hard_searches",
    "detector",
    "reasoner",
    "ltn_speed",
)


def print_table(part, public):
    measure = importlib.import_module(part).measure
    rows = measure(public) if "public" in inspect.signature(measure).parameters else measure()
    print(f"\n{part}\n\n| Work | Measured | Target |\n| --- | --- | --- |")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "public", type=Path, help="holds kandinsky, objects, elvis, lang and relational"
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}")
    given = parser.parse_args()
    if len(given.parts) == 1:
        print_table(given.parts[0], given.public)
    else:  # a process for each, or one part's peak memory would show in the next one's
        for part in given.parts or PARTS:
            subprocess.run([sys.executable, __file__, given.public, part], check=True)

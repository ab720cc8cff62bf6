"""Prints the tables of docs/benchmarks.md: python benchmarks/run.py PUBLIC_DATA [PART...]"""

import argparse
import importlib
import inspect
from pathlib import Path

PARTS = ("public", "patterns", "recovery", "commands", "detector", "reasoner", "ltn_speed")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public", type=Path, help="holds kandinsky, objects, lang and relational")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}")
    given = parser.parse_args()
    for part in given.parts or PARTS:
        measure = importlib.import_module(part).measure
        rows = (
            measure(given.public)
            if "public" in inspect.signature(measure).parameters
            else measure()
        )
        print(f"\n{part}\n\n| Work | Measured | Target |\n| --- | --- | --- |")
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)

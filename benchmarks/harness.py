"""Times whole commands."""

import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache

RULESIGHT = (sys.executable, "-m", "rulesight")
# A child's peak memory starts at its parent's, so a small process does the launching.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
output = subprocess.check_output(sys.argv[1:], text=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)
print(output)
"""


@dataclass
class Timing:
    seconds: float
    gigabytes: float
    output: str

    @property
    def imports(self):
        """In units of importing torch."""
        return self.seconds / import_seconds()


def timed(*command, cache_home=None, rounds=1):
    """The median of several runs. With no ``cache_home``, each starts with an empty cache."""
    timings = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cold:
            environment = os.environ | {"XDG_CACHE_HOME": str(cache_home or cold)}
            launch = [sys.executable, "-c", LAUNCHER, *map(str, command)]
            printed = subprocess.check_output(launch, env=environment, text=True)
        figures, _, output = printed.partition("\n")
        timings.append(Timing(*map(float, figures.split()), output))
    median = statistics.median_low(timing.seconds for timing in timings)
    return next(timing for timing in timings if timing.seconds == median)


@cache
def import_seconds():
    return timed(sys.executable, "-c", "import torch", rounds=5).seconds

"""Times whole commands."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache

RULESIGHT = (sys.executable, "-m", "rulesight")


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
        with tempfile.TemporaryDirectory() as cold, tempfile.TemporaryFile("w+") as output:
            environment = os.environ | {"XDG_CACHE_HOME": str(cache_home or cold)}
            start = time.perf_counter()
            process = subprocess.Popen([*map(str, command)], stdout=output, env=environment)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            if status:
                raise RuntimeError(f"{command} failed")
            output.seek(0)
            timings.append(Timing(seconds, usage.ru_maxrss / 1e6, output.read()))
    median = statistics.median_low(timing.seconds for timing in timings)
    return next(timing for timing in timings if timing.seconds == median)


@cache
def import_seconds():
    return timed(sys.executable, "-c", "import torch", rounds=5).seconds

"""Clocks, and the row that a benchmark prints."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

# A child's peak memory starts from its parent's, so a small process stands between it and this one.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(time.perf_counter() - began, peak)
"""
STRIPEWISE = [sys.executable, "-m", "stripewise"]


@dataclass
class Row:
    job: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    megabytes: float | None = None

    def __str__(self):
        memory = "" if self.megabytes is None else f"{self.megabytes:.0f}"
        text = f"{self.job:58}{_duration(self.ours):>10}{memory:>9}"
        if self.theirs is not None:
            text += f"  {self.peer:20}{_duration(self.theirs):>10}{self.theirs / self.ours:>7.1f}x"
        return text


def _duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def median_seconds(function, repeats):
    """After one call to warm up."""
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        function()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def run_process(arguments, repeats=1):
    """The median seconds and peak megabytes of a command."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, arguments)]
    runs = [subprocess.run(launch, capture_output=True, text=True, check=True).stdout.split() for _ in range(repeats)]
    return tuple(statistics.median(map(float, column)) for column in zip(*runs, strict=True))

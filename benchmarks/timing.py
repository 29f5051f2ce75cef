"""Clocks for the benchmarks."""

import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

HERE = Path(__file__).resolve().parent
DATA = HERE.parents[1] / "shared" / "data"
SYLVAMETRY = [sys.executable, "-m", "sylvametry"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float = float("nan")

    def __str__(self):
        time = f"{self.seconds:.3g} s" if self.seconds >= 0.1 else f"{1000 * self.seconds:.3g} ms"
        return time + (f", {self.megabytes:,.0f} MB" if self.megabytes > 0 else "")


def call(function, repeats=3):
    """The best of a few calls, and the last one's result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - began)
    return Cost(min(times)), result


def process(*command, repeats=1, **more):
    """A whole process, start to exit, with its peak resident memory sampled every 10 ms."""

    def run():
        with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **more) as job:
            peak = 0
            while job.poll() is None:
                peak = max(peak, job.memory_info().rss)
                time.sleep(0.01)
        if job.returncode:
            raise SystemExit(f"Failed: {' '.join(map(str, command))}")
        return peak / 1e6

    cost, peak = call(run, repeats)
    return Cost(cost.seconds, peak)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))

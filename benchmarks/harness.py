"""Timing and printing for the benchmarks. A row holds our time and the peer's, taken in the same run."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    seconds: float
    megabytes: float | None = None


@dataclass
class Row:
    work: str
    ours: Cost
    peer_name: str = ""
    peer: Cost | None = None
    note: str = ""


def timed(function, *, per=1, budget=0.6, memory=True):
    """Median seconds of the calls that fit the budget, over `per`, and the peak that Python and NumPy allocate.

    The first call warms up, and counts only if it takes over 5 s.
    """
    times = []
    while len(times) < 2 or (sum(times[1:]) < budget and len(times) < 200):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
        if times[0] > 5:
            return Cost(times[0] / per)
    cost = Cost(statistics.median(times[1:]) / per)
    if memory:
        tracemalloc.start()
        function()
        cost.megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    return cost


# A child inherits its parent's peak memory, so a small launcher stands between us and the command.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


def process(*args, repeat=3, cwd=None, statuses=(0,)):
    """Median wall time and peak resident memory of `python ARGS...`, start-up included."""
    runs = []
    for _ in range(repeat):
        command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, args)]
        with tempfile.TemporaryDirectory() as empty:
            done = subprocess.run(command, cwd=cwd or empty, capture_output=True, text=True, check=True)
        seconds, kilobytes, status = done.stdout.split()
        if int(status) not in statuses:
            raise RuntimeError(f"{args} exited with {status}: {done.stderr[-2000:]}")
        runs.append((float(seconds), int(kilobytes) / 1e3))
    return Cost(*map(statistics.median, zip(*runs)))


def real_data():
    return Path(os.environ.get("RANKAGG_DATA") or sys.exit("set RANKAGG_DATA to the folder of public data sets"))


def _cell(cost):
    if cost is None:
        return ""
    unit, scale = next(pair for pair in [("s", 1), ("ms", 1e-3), ("µs", 0)] if cost.seconds >= pair[1])
    text = f"{cost.seconds / (scale or 1e-6):.3g} {unit}"
    return f"{text}, {cost.megabytes:.0f} MB" if (cost.megabytes or 0) >= 1 else text


def show(rows):
    """Print the rows as a Markdown table, as they come."""
    print("| work | rankagg | peer | peer's cost | ratio | note |\n|---|---|---|---|---|---|")
    for row in rows:
        ratio = ""
        if row.peer:
            times = row.peer.seconds / row.ours.seconds
            ratio = f"{times:,.0f}×" if times >= 10 else f"{times:.1f}×"
        print(f"| {row.work} | {_cell(row.ours)} | {row.peer_name} | {_cell(row.peer)} | {ratio} | {row.note} |")
        sys.stdout.flush()

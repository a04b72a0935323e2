"""The clock and the memory gauge."""

import re
import statistics
import time
from collections import defaultdict
from pathlib import Path

BUDGET_S = 0.2
"""About how long a quick call is repeated for."""
LONG_S = 1.5


class Stopwatch:
    """Calls a function, and keeps its time under a name."""

    def __init__(self):
        self.seconds = defaultdict(list)

    def __call__(self, name, function, *arguments):
        started = time.perf_counter()
        result = function(*arguments)
        self.seconds[name].append(time.perf_counter() - started)
        return result


def seconds(function, *arguments, repeats=1):
    """The median of that many calls."""
    timed = Stopwatch()
    for _ in range(repeats):
        timed(function, function, *arguments)
    return statistics.median(timed.seconds[function])


def warm_seconds(function, *arguments):
    """The first call pays for imports, which matter unless it is long."""
    if (first := seconds(function, *arguments)) > LONG_S:
        return first
    second = seconds(function, *arguments)
    repeats = int(BUDGET_S / second)
    return seconds(function, *arguments, repeats=repeats) if repeats > 1 else second


def peak_megabytes(server):
    """The most that a one-worker server, and its worker, have held since they started."""
    statuses = (
        Path(f"/proc/{p.pid}/status").read_text() for p in (server.process, *server.workers())
    )
    return [int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6 for status in statuses]

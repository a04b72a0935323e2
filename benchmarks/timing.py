"""The clock, the memory gauge, and their figures as Markdown."""

import operator
import re
import statistics
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

COMPARISONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}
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


class Target(NamedTuple):
    measure: str
    value: float
    comparison: str
    limit: float


def figure(value):
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def span(values):
    low, high = figure(min(values)), figure(max(values))
    return low if low == high else f"{low} to {high}"


def print_table(title, caption, header, rows):
    """Each row is printed as soon as it has been measured."""
    print(f"\n## {title}\n\n{caption}\n")
    _print_row(header)
    print("|---" * len(header) + "|")
    for row in rows:
        _print_row(row)


def print_targets(targets):
    rows = (
        (measure, value, f"{word} {limit}", "met" if COMPARISONS[word](value, limit) else "missed")
        for measure, value, word, limit in targets
    )
    caption = "`.ci/check-install` measures the installed size."
    print_table("Targets", caption, ["Measure", "Measured", "Target", "Verdict"], rows)


def _print_row(cells):
    texts = (figure(cell) if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)

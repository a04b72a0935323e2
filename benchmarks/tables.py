"""Figures as Markdown."""

import operator
from typing import NamedTuple

COMPARISONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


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

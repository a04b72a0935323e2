"""Prints text and tables that may hold users' words."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from octdr.evaluation.report import Report
    from octdr.evaluation.tables import Table

PIPED_WIDTH = 160


def print_report(report: Report) -> None:
    from octdr.evaluation.tables import report_tables

    print(printable(report.method))
    for table in report_tables(report, full=False):
        print_table(table)
    for warning in report.warnings:
        print(printable(f"Warning: {warning}"))


def print_table(table: Table) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid

    grid = Grid(*table.header, title=table.title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in table.rows:
        grid.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else PIPED_WIDTH
    Console(markup=False, emoji=False, width=width).print(grid)


def printable(text: str) -> str:
    """A file's name could otherwise move the cursor, or pass for another line."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)

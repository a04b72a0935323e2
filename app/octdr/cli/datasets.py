"""Options and output that the commands over labelled scans share."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from octdr.bundle import Bundle
    from octdr.evaluation.report import Report
    from octdr.evaluation.tables import Table
    from octdr.training.cohort import Cohort
    from octdr.training.running import Runner

DEFAULT_CACHE = Path("~/.cache/octdr")
PIPED_WIDTH = 160

ManifestPath = Annotated[Path, Argument(help="A CSV with path, patient and diagnosis columns.")]
Cache = Annotated[
    Path, Option(metavar="DIR", envvar="OCTDR_CACHE", help="Where measured markers are kept.")
]
TestOnlySites = Annotated[
    list[str] | None,
    Option("--test-only", metavar="SITE", help="Never fit to this site's dr and no_dr labels."),
]
Pools = Annotated[
    list[str] | None, Option("--pool", metavar="GLOB", help="Also report these sites together.")
]
LayersFolder = Annotated[Path, Argument(help="A folder of NAME.png, each with NAME.csv.")]
Match = Annotated[str, Option(metavar="GLOB", help="Use only the scans with such names.")]
BundleOut = Annotated[Path, Option(metavar="DIR", help="Where the bundle goes.")]


def base_bundle(models: Path | None, out: Path) -> Bundle:
    """The bundle whose other parts are kept: --models, else the one in --out, else the shipped."""
    from octdr.bundle import Bundle, existing_manifest

    replaced = out if existing_manifest(out) else None
    return Bundle.load(models or replaced)


def runner_for(cache: Path, workers: int | None) -> Runner:
    from octdr.training.running import Runner

    return Runner(cache.expanduser(), workers or -1)


def load_cohort(
    manifest: Path,
    bundle: Bundle,
    runner: Runner,
    test_only: list[str] | None,
    stress: bool = False,
) -> Cohort:
    from octdr.training.extraction import extract_cohort
    from octdr.training.manifest import read_manifest

    sites = [site.casefold() for site in test_only or []]
    cohort = extract_cohort(read_manifest(manifest), bundle, runner, sites, stress)
    ungraded = cohort.rows(~cohort.gradable)
    for path, problem in zip(ungraded.paths, ungraded.problems, strict=True):
        print(printable(f"No verdict for {path}: {problem}"), file=sys.stderr)
    return cohort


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
    Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else PIPED_WIDTH).print(
        grid
    )


def printable(text: str) -> str:
    """A file's name could otherwise move the cursor, or pass for another line."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)

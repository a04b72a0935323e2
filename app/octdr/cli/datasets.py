"""Options and inputs that the commands over labelled scans share."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from octdr.cli.printing import printable

if TYPE_CHECKING:
    from octdr.bundle import Bundle
    from octdr.training.cohort import Cohort
    from octdr.training.running import Runner

DEFAULT_CACHE = Path("~/.cache/octdr")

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
    pools: list[str] | None,
    stress: bool = False,
) -> Cohort:
    from octdr.evaluation.groups import require_pools
    from octdr.training.extraction import extract_cohort
    from octdr.training.manifest import read_manifest

    entries = read_manifest(manifest)
    require_pools(pools or [], {entry.site for entry in entries if entry.diagnosis})
    sites = [site.casefold() for site in test_only or []]
    cohort = extract_cohort(entries, bundle, runner, sites, stress)
    ungraded = cohort.rows(~cohort.gradable)
    for path, problem in zip(ungraded.paths, ungraded.problems, strict=True):
        print(printable(f"Not fitted to {path}: {problem}"), file=sys.stderr)
    return cohort

"""Options and inputs that the commands over labelled scans share."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from octdr.cli.printing import printable

if TYPE_CHECKING:
    from octdr.bundle import Bundle, Part
    from octdr.training.cohort import Cohort
    from octdr.training.manifest import Entry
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


def require_torch() -> None:
    if not (find_spec("torch") and find_spec("onnx")):
        raise BadParameter("This needs the segmenter extra: see docs/training.md.")


def save_networks(base: Bundle, networks: dict[Part, bytes], out: Path) -> None:
    """Without the classifier or its figures: it would answer wrongly on other networks' output."""
    from octdr.bundle import Bundle, Part

    figures = {"figures": [], "outcomes": [], "method": "", "warnings": [], "calibrations": []}
    card = base.manifest.card.model_copy(update=figures)
    Bundle.of(base.parts | networks | {Part.CLASSIFIER: b""}, base.manifest.version, card).save(out)
    print(f"Wrote {out}. Now fit its classifier: octdr train MANIFEST --out {out}")


def runner_for(cache: Path, workers: int | None) -> Runner:
    from octdr.training.running import Runner

    return Runner(cache.expanduser(), workers or -1)


def read_entries(manifest: Path, pools: list[str] | None) -> list[Entry]:
    from octdr.evaluation.groups import require_pools
    from octdr.training.manifest import read_manifest

    entries = read_manifest(manifest)
    require_pools(pools or [], {entry.site for entry in entries if entry.diagnosis})
    return entries


def load_cohort(
    entries: list[Entry],
    bundle: Bundle,
    runner: Runner,
    test_only: list[str] | None = None,
    **measuring: Any,
) -> Cohort:
    """`measuring` holds options of `measure_cohort`."""
    from octdr.training.extraction import labelled_cohort, measure_cohort

    sites = [site.casefold() for site in test_only or []]
    cohort = measure_cohort(labelled_cohort(entries, sites), bundle, runner, **measuring)
    ungraded = cohort.rows(~cohort.gradable)
    for path, problem in zip(ungraded.paths, ungraded.problems, strict=True):
        print(printable(f"Not fitted to {path}: {problem}"), file=sys.stderr)
    return cohort

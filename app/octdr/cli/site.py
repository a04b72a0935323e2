"""The commands with which a site tests and adapts a bundle: evaluate, calibrate and train."""

from __future__ import annotations

import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from octdr.cli.common import Models, Workers, printable
from octdr.errors import DatasetError
from octdr.options import Method

if TYPE_CHECKING:
    from octdr.bundle import Bundle
    from octdr.evaluation.display import Table
    from octdr.evaluation.evaluate import Evaluation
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
BundleOut = Annotated[Path, Option(metavar="DIR", help="Where the bundle goes.")]


def evaluate(
    manifest: ManifestPath,
    folds: Annotated[
        str | None,
        Option(metavar="N|loso|site|pool|disease", help="Refit and cross-validate instead."),
    ] = None,
    prevalence: Annotated[
        float, Option(min=0.001, max=0.999, help="The share with DR, for predictive values.")
    ] = 0.1,
    out: Annotated[Path, Option(metavar="DIR", help="Where the reports go.")] = Path("evaluation"),
    stress: Annotated[
        bool, Option("--stress", help="Also test copies altered as viewers alter them.")
    ] = False,
    compare: Annotated[
        bool, Option("--compare", help="Also measure the papers' methods and their variants.")
    ] = False,
    seed: Annotated[int | None, Option(min=0, help="Deals the patients into other folds.")] = None,
    test_only: TestOnlySites = None,
    pools: Pools = None,
    models: Models = None,
    workers: Workers = None,
    cache: Cache = DEFAULT_CACHE,
) -> None:
    """Score a bundle on labelled scans, and write report.json and report.html."""
    from octdr.bundle import Bundle
    from octdr.evaluation import comparison, display
    from octdr.evaluation.evaluate import cross_validate, evaluate_bundle
    from octdr.evaluation.predictions import Scheme
    from octdr.training.views import TRAINING_VIEWS, VIEWS

    if folds is None and (compare or test_only or seed is not None):  # These only concern fitting.
        folds = "4"
    if compare and folds == "disease":
        raise DatasetError("--folds disease holds out no DR for --compare to score. Drop either.")
    scheme = None if folds is None else Scheme(folds, seed or 0, pools or [])
    bundle, runner = Bundle.load(models), runner_for(cache, workers)
    cohort = _read_cohort(manifest, pools, test_only)
    if scheme is None:
        evaluation = evaluate_bundle(cohort, bundle, runner, pools or [], stress, prevalence)
        for scan in filter(lambda scan: scan.problem, evaluation.scans):
            print(printable(f"No verdict for {scan.path}: {scan.problem}"), file=sys.stderr)
    else:
        cohort = _measure(cohort, bundle, runner, views=list(VIEWS if stress else TRAINING_VIEWS))
        evaluation = cross_validate(cohort, scheme, bundle, runner, prevalence=prevalence)
        if compare:
            compared = comparison.compare(cohort, scheme.held_out_sets(cohort), runner)
            evaluation = evaluation.model_copy(update={"comparison": compared})
    _print_evaluation(evaluation)
    page = display.evaluation_page(evaluation, display.error_pictures(evaluation, bundle))
    figures = evaluation.model_dump_json(indent=1, exclude=None if compare else {"comparison"})
    out.mkdir(parents=True, exist_ok=True)
    (out / "report.json").write_text(figures, encoding="utf-8")
    (out / "report.html").write_text(page, encoding="utf-8")
    print(f"Wrote {out / 'report.json'} and {out / 'report.html'}.")


def calibrate(
    manifest: ManifestPath,
    out: BundleOut,
    version: Annotated[str | None, Option(help="The new bundle's name.")] = None,
    models: Models = None,
    workers: Workers = None,
    cache: Cache = DEFAULT_CACHE,
) -> None:
    """Adapt a bundle to one scanner, from about 30 healthy eyes and any DR scans.

    It starts from --models, else from a bundle in --out, else from the shipped one.
    """
    from octdr.evaluation.adaptation import calibrate_bundle

    base, runner = base_bundle(models, out), runner_for(cache, workers)
    markers = base.classifier.marker_version
    cohort = _measure(
        _read_cohort(manifest), base, runner, views=["original"], marker_version=markers
    )
    name = version or f"{base.manifest.version}, calibrated {date.today().isoformat()}"
    bundle = calibrate_bundle(base, cohort, name)
    bundle.save(out)
    print(printable(bundle.manifest.card.calibrations[-1]))
    print(f"Wrote {out}. Serve it with: octdr serve --models {out}")


def train(
    manifest: ManifestPath,
    out: BundleOut,
    folds: Annotated[str, Option(metavar="N", help="Folds for the model card's figures.")] = "4",
    method: Annotated[
        Method, Option(help="The default, or one of the two papers' own classifiers.")
    ] = Method.DEFAULT,
    version: Annotated[str | None, Option(help="The bundle's name. [default: today]")] = None,
    sources: Annotated[
        Path | None, Option(metavar="FILE", help="JSON that credits the data, for the model card.")
    ] = None,
    test_only: TestOnlySites = None,
    pools: Pools = None,
    models: Models = None,
    workers: Workers = None,
    cache: Cache = DEFAULT_CACHE,
) -> None:
    """Train a bundle on a site's own labelled scans.

    The networks, and whatever these scans are too few to refit, come from --models, else from a
    bundle in --out, else from the shipped one.
    """
    from octdr.evaluation.adaptation import marker_version, read_sources, train_bundle
    from octdr.evaluation.display import old_against_new
    from octdr.evaluation.predictions import Scheme

    scheme = Scheme(folds, pools=pools or [])
    if folds == "disease":
        raise BadParameter("--folds disease gives no figures for DR. Use it with octdr evaluate.")
    base, runner = base_bundle(models, out), runner_for(cache, workers)
    credits = read_sources(sources) if sources else base.manifest.card.segmenter_sources()
    cohort = _read_cohort(manifest, pools, test_only)
    cohort = _measure(cohort, base, runner, marker_version=marker_version(base))
    print("Fitting the classifier", file=sys.stderr)
    name = version or date.today().isoformat()
    bundle, new, old = train_bundle(base, cohort, method, scheme, runner, name, credits)
    bundle.save(out)
    if new and old:
        print_table(old_against_new(new, old))
    if new:
        _print_evaluation(new)
    for part in bundle.manifest.card.kept:
        print(f"Kept {part}: these scans are too few to refit that.")
    for lack in bundle.manifest.card.lacks:
        print(printable(f"This bundle lacks {lack}"))
    print(f"Wrote {out}. Serve it with: octdr serve --models {out}")


def base_bundle(models: Path | None, out: Path) -> Bundle:
    """The bundle whose other parts are kept: --models, else the one in --out, else the shipped."""
    from octdr.bundle import Bundle, existing_manifest

    replaced = out if existing_manifest(out) else None
    return Bundle.load(models or replaced)


def runner_for(cache: Path, workers: int | None) -> Runner:
    from octdr.training.running import Runner

    return Runner(cache.expanduser(), workers or -1)


def print_table(table: Table) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid

    title = printable(table.title)
    grid = Grid(*table.header, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in table.rows:
        grid.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else PIPED_WIDTH
    Console(markup=False, emoji=False, width=width).print(grid)


def _print_evaluation(evaluation: Evaluation) -> None:
    from octdr.evaluation.display import evaluation_tables

    print(printable(evaluation.method))
    for table in evaluation_tables(evaluation, full=False):
        print_table(table)
    for warning in evaluation.warnings:
        print(printable(f"Warning: {warning}"))


def _read_cohort(
    manifest: Path, pools: list[str] | None = None, test_only: list[str] | None = None
) -> Cohort:
    from octdr.evaluation.predictions import in_pool
    from octdr.training.extraction import labelled_cohort
    from octdr.training.manifest import canonical, read_manifest

    entries = read_manifest(manifest)
    for pool in pools or []:
        if not in_pool(pool, {entry.site for entry in entries if entry.diagnosis}).any():
            raise DatasetError(f"--pool {pool!r} matches no site with labelled scans.")
    return labelled_cohort(entries, [canonical(site) for site in test_only or []])


def _measure(cohort: Cohort, bundle: Bundle, runner: Runner, **options: Any) -> Cohort:
    """`measure_cohort`, with a line for each scan that cannot be fitted to."""
    from octdr.training.extraction import measure_cohort

    cohort = measure_cohort(cohort, bundle, runner, **options)
    ungraded = cohort.rows(~cohort.gradable)
    for path, problem in zip(ungraded.paths, ungraded.problems, strict=True):
        print(printable(f"Not fitted to {path}: {problem}"), file=sys.stderr)
    return cohort

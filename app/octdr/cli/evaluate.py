"""`octdr evaluate`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from octdr.cli import datasets
from octdr.cli.options import Models, Workers
from octdr.cli.printing import print_report, print_table, printable

MAX_PICTURES = 60


def evaluate(
    manifest: datasets.ManifestPath,
    folds: Annotated[
        str | None,
        Option(metavar="2|4|10|loso|site|disease", help="Refit and cross-validate instead."),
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
    test_only: datasets.TestOnlySites = None,
    pools: datasets.Pools = None,
    models: Models = None,
    workers: Workers = None,
    cache: datasets.Cache = datasets.DEFAULT_CACHE,
) -> None:
    """Score a bundle on labelled scans, and write report.json and report.html."""
    from octdr.bundle import Bundle
    from octdr.evaluation import comparison as comparisons
    from octdr.evaluation import report as reports
    from octdr.evaluation.page import report_page
    from octdr.evaluation.schemes import describe_scheme
    from octdr.evaluation.served import pictures
    from octdr.training.views import TRAINING_VIEWS, VIEWS

    if folds is None and (compare or test_only or seed is not None):  # These only concern fitting.
        folds = "4"
    if folds is not None:
        describe_scheme(folds)
        if compare:
            comparisons.require_comparable(folds)
    bundle, runner = Bundle.load(models), datasets.runner_for(cache, workers)
    entries, tables = datasets.read_entries(manifest, pools), []
    if folds is None:
        report = reports.evaluate_bundle(entries, bundle, runner, pools or [], stress, prevalence)
        for scan in filter(lambda scan: scan.problem, report.scans):
            print(printable(f"No verdict for {scan.path}: {scan.problem}"), file=sys.stderr)
    else:
        views = list(VIEWS if stress else TRAINING_VIEWS)
        cohort = datasets.load_cohort(entries, bundle, runner, test_only, views=views)
        report = reports.evaluate(
            cohort, folds, runner, pools or [], seed or 0, prevalence=prevalence
        )
        report = reports.with_network_warning(report, cohort, bundle, folds)
        if compare:
            comparison = comparisons.compare(cohort, folds, runner, seed or 0)
            report = comparisons.ComparedReport(**dict(report), comparison=comparison)
            tables = comparisons.comparison_tables(comparison)
    print_report(report)
    for table in tables:
        print_table(table)
    errors = [scan.path for scan in report.scans if scan.is_error][:MAX_PICTURES]
    page = report_page(report, tables, pictures(errors, bundle))
    out.mkdir(parents=True, exist_ok=True)
    (out / "report.json").write_text(report.model_dump_json(indent=1), encoding="utf-8")
    (out / "report.html").write_text(page, encoding="utf-8")
    print(f"Wrote {out / 'report.json'} and {out / 'report.html'}.")

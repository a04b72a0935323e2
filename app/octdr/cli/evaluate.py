"""`octdr evaluate`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from octdr.cli import datasets
from octdr.cli.options import Models, Workers
from octdr.cli.printing import print_report, print_table


def evaluate(
    manifest: datasets.ManifestPath,
    folds: Annotated[
        str, Option(metavar="2|4|10|loso|site|disease", help="How scans are held out.")
    ] = "4",
    out: Annotated[Path, Option(metavar="DIR", help="Where the reports go.")] = Path("evaluation"),
    stress: Annotated[
        bool, Option("--stress", help="Also test mirrored, resized, re-toned and JPEG copies.")
    ] = False,
    compare: Annotated[
        bool, Option("--compare", help="Also measure the papers' methods and their variants.")
    ] = False,
    seed: Annotated[int, Option(min=0, help="Deals the patients into other folds.")] = 0,
    test_only: datasets.TestOnlySites = None,
    pools: datasets.Pools = None,
    models: Models = None,
    workers: Workers = None,
    cache: datasets.Cache = datasets.DEFAULT_CACHE,
) -> None:
    """Cross-validate training on labelled scans, and write report.json and report.html."""
    from octdr.bundle import Bundle
    from octdr.evaluation import comparison as comparisons
    from octdr.evaluation import report as reports
    from octdr.evaluation.page import report_page
    from octdr.evaluation.schemes import describe_scheme

    describe_scheme(folds)
    if compare:
        comparisons.require_comparable(folds)
    runner = datasets.runner_for(cache, workers)
    cohort = datasets.load_cohort(manifest, Bundle.load(models), runner, test_only, pools, stress)
    report = reports.evaluate(cohort, folds, runner, pools or [], seed)
    print_report(report)
    tables = []
    if compare:
        comparison = comparisons.compare(cohort, folds, runner, seed)
        report = comparisons.ComparedReport(**dict(report), comparison=comparison)
        tables = comparisons.comparison_tables(comparison)
    for table in tables:
        print_table(table)
    out.mkdir(parents=True, exist_ok=True)
    (out / "report.json").write_text(report.model_dump_json(indent=1), encoding="utf-8")
    (out / "report.html").write_text(report_page(report, tables), encoding="utf-8")
    print(f"Wrote {out / 'report.json'} and {out / 'report.html'}.")

"""`octdr train`"""

import sys
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from octdr.cli import datasets
from octdr.cli.options import Models, Workers
from octdr.cli.printing import print_report, print_table, printable
from octdr.errors import DatasetError
from octdr.options import Method


def train(
    manifest: datasets.ManifestPath,
    out: datasets.BundleOut,
    folds: Annotated[
        str, Option(metavar="N", help="Folds for the figures in the model card.")
    ] = "4",
    method: Annotated[
        Method, Option(help="The default, or one of the two papers' own classifiers.")
    ] = Method.DEFAULT,
    version: Annotated[
        str | None, Option(help="The bundle's name; today's date by default.")
    ] = None,
    sources: Annotated[
        Path | None, Option(metavar="FILE", help="JSON that credits the data, for the model card.")
    ] = None,
    test_only: datasets.TestOnlySites = None,
    pools: datasets.Pools = None,
    models: Models = None,
    workers: Workers = None,
    cache: datasets.Cache = datasets.DEFAULT_CACHE,
) -> None:
    """Train a bundle on a site's own labelled scans.

    The networks, and whatever these scans are too few to refit, come from --models, else from a
    bundle in --out, else from the shipped one.
    """
    from octdr.bundle import Bundle, Part
    from octdr.classification.npz import classifier_to_bytes
    from octdr.evaluation.report import (
        evaluate,
        evaluate_bundle,
        with_network_warning,
        worse_figures,
    )
    from octdr.evaluation.schemes import describe_scheme
    from octdr.evaluation.tables import side_by_side
    from octdr.markers import MARKER_VERSION
    from octdr.training.classifier import fit_classifier
    from octdr.training.description import describe, read_sources

    describe_scheme(folds)
    if folds == "disease":
        raise BadParameter("--folds disease gives no figures for DR. Use it with octdr evaluate.")
    base, runner = datasets.base_bundle(models, out), datasets.runner_for(cache, workers)
    credits = read_sources(sources) if sources else base.manifest.card.segmenter_sources()
    entries = datasets.read_entries(manifest, pools)
    old = base.classifier if base.parts.get(Part.CLASSIFIER) else None
    # The parts that are kept read the markers that they were fitted on.
    marker_version = old.marker_version if old else MARKER_VERSION
    cohort = datasets.load_cohort(entries, base, runner, test_only, marker_version=marker_version)
    fit = partial(fit_classifier, method=method, base=old)
    print("Fitting the classifier", file=sys.stderr)
    classifier = replace(fit(cohort), marker_version=marker_version)
    card = describe(classifier, cohort, credits, old)
    try:
        report = evaluate(cohort, folds, runner, pools or [], fit=fit)
    except DatasetError as error:
        card = card.model_copy(update={"lacks": [*card.lacks, f"measured figures: {error}"]})
    else:
        report = with_network_warning(report, cohort, base, folds)
        if old:
            before = evaluate_bundle(entries, base, runner, pools or [])
            print_table(side_by_side(report, before))
            warnings = [*report.warnings, *worse_figures(report, before)]
            if card.kept and not set(old.trained_on).isdisjoint(cohort.short_digests):
                warnings.append("The old bundle, and so the parts kept, learned from these scans.")
            report = report.model_copy(update={"warnings": warnings})
        print_report(report)
        measured = ("method", "figures", "outcomes", "warnings")
        card = card.model_copy(update={name: getattr(report, name) for name in measured})
    parts = base.parts | {Part.CLASSIFIER: classifier_to_bytes(classifier)}
    Bundle.of(parts, version or date.today().isoformat(), card).save(out)
    for part in card.kept:
        print(f"Kept {part}: these scans are too few to refit that.")
    for lack in card.lacks:
        print(printable(f"This bundle lacks {lack}"))
    print(f"Wrote {out}. Serve it with: octdr serve --models {out}")

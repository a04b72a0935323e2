"""`octdr train`"""

import sys
from datetime import date
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from octdr.cli import datasets
from octdr.cli.options import Models, Workers
from octdr.cli.printing import print_report, printable
from octdr.errors import DatasetError


def train(
    manifest: datasets.ManifestPath,
    out: datasets.BundleOut,
    folds: Annotated[
        str, Option(metavar="N", help="Folds for the figures in the model card.")
    ] = "4",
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

    The segmenters are copied from --models, else from a bundle in --out, else the shipped one.
    """
    from octdr.bundle import Bundle, Part
    from octdr.classification.storage import classifier_to_bytes
    from octdr.evaluation.report import evaluate
    from octdr.evaluation.schemes import describe_scheme
    from octdr.training.classifier import fit_classifier
    from octdr.training.description import describe, read_sources

    describe_scheme(folds)
    if folds == "disease":
        raise BadParameter("--folds disease gives no figures for DR. Use it with octdr evaluate.")
    base, runner = datasets.base_bundle(models, out), datasets.runner_for(cache, workers)
    credits = read_sources(sources) if sources else base.manifest.card.segmenter_sources()
    cohort = datasets.load_cohort(manifest, base, runner, test_only, pools)
    print("Fitting the classifier", file=sys.stderr)
    classifier = fit_classifier(cohort)
    card = describe(classifier, cohort, credits)
    try:
        report = evaluate(cohort, folds, runner, pools or [])
    except DatasetError as error:
        card = card.model_copy(update={"lacks": [*card.lacks, f"measured figures: {error}"]})
    else:
        print_report(report)
        measured = ("method", "figures", "outcomes", "warnings")
        card = card.model_copy(update={name: getattr(report, name) for name in measured})
    parts = base.parts | {Part.CLASSIFIER: classifier_to_bytes(classifier)}
    Bundle.of(parts, version or date.today().isoformat(), card).save(out)
    for lack in card.lacks:
        print(printable(f"This bundle lacks {lack}"))
    print(f"Wrote {out}. Serve it with: octdr serve --models {out}")

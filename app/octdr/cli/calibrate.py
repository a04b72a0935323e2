"""`octdr calibrate`"""

from datetime import date
from typing import Annotated

from typer import Option

from octdr.cli import datasets
from octdr.cli.options import Models, Workers
from octdr.cli.printing import printable


def calibrate(
    manifest: datasets.ManifestPath,
    out: datasets.BundleOut,
    version: Annotated[str | None, Option(help="The new bundle's name.")] = None,
    models: Models = None,
    workers: Workers = None,
    cache: datasets.Cache = datasets.DEFAULT_CACHE,
) -> None:
    """Adapt a bundle to one scanner, from about 30 healthy eyes and any DR scans.

    It starts from --models, else from a bundle in --out, else from the shipped one.
    """
    from octdr.bundle import Bundle, Part
    from octdr.classification.npz import classifier_to_bytes
    from octdr.evaluation.calibration import calibrate_and_measure

    base, runner = datasets.base_bundle(models, out), datasets.runner_for(cache, workers)
    cohort = datasets.load_cohort(
        datasets.read_entries(manifest, None),
        base,
        runner,
        views=["original"],
        marker_version=base.classifier.marker_version,
    )
    classifier, summary = calibrate_and_measure(base.classifier, cohort)
    card = base.manifest.card
    card = card.model_copy(update={"calibrations": [*card.calibrations, summary]})
    name = version or f"{base.manifest.version}, calibrated {date.today().isoformat()}"
    Bundle.of(base.parts | {Part.CLASSIFIER: classifier_to_bytes(classifier)}, name, card).save(out)
    print(printable(summary))
    print(f"Wrote {out}. Serve it with: octdr serve --models {out}")

"""`octdr train-segmenter`"""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from octdr.cli import datasets
from octdr.cli.options import Models


def train_segmenter(
    out: datasets.BundleOut,
    drawn: Annotated[
        Path | None, Option(metavar="DIR", help="Scans with drawn boundaries.")
    ] = None,
    match: Annotated[
        str, Option(metavar="GLOB", help="The drawn scans to train on; the rest are held out.")
    ] = "*",
    fluid: Annotated[
        Path | None, Option(metavar="DIR", help="Fluid masks, named like the drawn scans.")
    ] = None,
    axial_um: Annotated[
        float, Option(min=0.5, help="The drawn scans' pixel size in depth.")
    ] = 3.87,
    lateral_um: Annotated[float, Option(min=0.5, help="Their pixel size across.")] = 11.4,
    unlabelled: Annotated[
        Path | None,
        Option(metavar="MANIFEST", help="Scans to model-label. Half of the no_dr are negatives."),
    ] = None,
    effort: Annotated[float, Option(min=0, help="Scales the number of steps.")] = 1,
    models: Models = None,
) -> None:
    """Copy a bundle, and train its segmentation networks further. Resumes if interrupted.

    Needs the segmenter extra, and about an hour of CPU. Run octdr train on the result.
    """
    datasets.require_torch()
    from joblib import Memory

    from octdr.bundle import Part
    from octdr.training.drawn import read_drawn_scans
    from octdr.training.manifest import read_manifest
    from octdr.training.segmenter.loop import train_networks
    from octdr.training.segmenter.scans import real_scans

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    base = datasets.base_bundle(models, out)
    every = read_drawn_scans(drawn) if drawn else {}
    chosen = read_drawn_scans(drawn, match, fluid) if drawn else {}
    checkpoints = out / "segmenter-checkpoints"
    scans = Memory(checkpoints, verbose=0).cache(real_scans, ignore=["teacher"])(
        [replace(scan, axial_um=axial_um, lateral_um=lateral_um) for scan in chosen.values()],
        read_manifest(unlabelled) if unlabelled else [],
        held_out=[scan.pixels for name, scan in every.items() if name not in chosen],
        teacher=base.network_segmenter,
    )
    locator, tracer = train_networks(
        scans, base.parts[Part.LOCATOR], base.parts[Part.TRACER], checkpoints, effort
    )
    datasets.save_networks(base, {Part.LOCATOR: locator, Part.TRACER: tracer}, out)
    shutil.rmtree(checkpoints)  # A later run must not take them for its own.

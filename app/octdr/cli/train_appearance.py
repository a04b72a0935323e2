"""`octdr train-appearance`"""

from typing import Annotated

from typer import Option

from octdr.cli import datasets
from octdr.cli.options import Models, Workers


def train_appearance(
    manifest: datasets.ManifestPath,
    out: datasets.BundleOut,
    effort: Annotated[float, Option(min=0, help="Scales the number of steps.")] = 1,
    models: Models = None,
    workers: Workers = None,
    cache: datasets.Cache = datasets.DEFAULT_CACHE,
) -> None:
    """Copy a bundle, with a newly trained image network. Resumes if interrupted.

    Needs the segmenter extra, and hundreds of scans. Run octdr train on the result.
    """
    datasets.require_torch()
    from octdr.bundle import Part
    from octdr.training.appearance.network import train_ensemble
    from octdr.training.appearance.strips import gather_strips
    from octdr.training.manifest import read_manifest

    base, runner = datasets.base_bundle(models, out), datasets.runner_for(cache, workers)
    strips = gather_strips(read_manifest(manifest), base, runner, effort)
    datasets.save_networks(base, {Part.APPEARANCE: train_ensemble(strips, runner, effort)}, out)

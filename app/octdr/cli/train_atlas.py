"""`octdr train-atlas`"""

from octdr.cli import datasets
from octdr.cli.options import Models
from octdr.errors import DatasetError


def train_atlas(
    folder: datasets.LayersFolder,
    out: datasets.BundleOut,
    match: datasets.Match = "*",
    models: Models = None,
) -> None:
    """Copy a bundle, with an atlas built from about a dozen drawn scans."""
    from octdr.bundle import Bundle, Part
    from octdr.training.atlas import build_database
    from octdr.training.drawn import read_drawn_scans

    base, scans = datasets.base_bundle(models, out), read_drawn_scans(folder, match)
    try:
        atlas = build_database(list(scans.values())).to_bytes()
    except DatasetError as error:
        raise DatasetError(f"{error} Scans are counted in the order of their names.") from error
    Bundle.of(base.parts | {Part.ATLAS: atlas}, base.manifest.version, base.manifest.card).save(out)
    print(f"Wrote {out}.")

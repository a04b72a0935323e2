"""`octdr score-layers`"""

from typing import Annotated

from typer import BadParameter, Option

from octdr.cli import datasets
from octdr.cli.options import Models
from octdr.cli.printing import print_table


def score_layers(
    folder: datasets.LayersFolder,
    match: datasets.Match = "*",
    segmenter: Annotated[str, Option(metavar="network|atlas")] = "network",
    json: Annotated[bool, Option("--json", help="Print JSON, not tables.")] = False,
    models: Models = None,
) -> None:
    """Score a segmenter against drawn boundaries."""
    from octdr.bundle import Bundle
    from octdr.evaluation import layers
    from octdr.options import SegmenterName
    from octdr.training.drawn import read_drawn_scans

    if segmenter not in list(SegmenterName):
        raise BadParameter(f"--segmenter is one of {', '.join(SegmenterName)}.")
    bundle = Bundle.load(models)
    chosen = (
        bundle.atlas_segmenter if segmenter == SegmenterName.ATLAS else bundle.network_segmenter
    )
    scores = layers.score_layers(chosen, read_drawn_scans(folder, match).values())
    if json:
        print(scores.model_dump_json())
        return
    print(
        f"Mean boundary error: {scores.mean_error_px:.3f} px over {scores.scans} scans, "
        f"with {scores.traced_share:.1%} of the drawn points traced."
    )
    for table in scores.tables():
        print_table(table)

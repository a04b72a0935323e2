"""`octdr score-layers`"""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from octdr.cli import datasets
from octdr.cli.options import Models
from octdr.cli.printing import print_table


def score_layers(
    folder: datasets.LayersFolder,
    match: datasets.Match = "*",
    fluid: Annotated[
        Path | None, Option(metavar="DIR", help="Fluid masks, named like the scans.")
    ] = None,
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
    if fluid and segmenter == SegmenterName.ATLAS:
        raise BadParameter("The atlas outlines no fluid. Leave out --fluid.")
    bundle = Bundle.load(models)
    chosen = (
        bundle.atlas_segmenter if segmenter == SegmenterName.ATLAS else bundle.network_segmenter
    )
    scans = read_drawn_scans(folder, match, fluid).values()
    scores = layers.score_layers(chosen, scans)
    if fluid:
        dice = layers.fluid_dice(bundle.network_segmenter, scans)
        scores = scores.model_copy(update={"fluid_dice": dice})
    if json:
        print(scores.model_dump_json())
        return
    print(
        f"Mean boundary error: {scores.mean_error_px:.3f} px over {scores.scans} scans, "
        f"with {scores.traced_share:.1%} of the drawn points traced."
    )
    if scores.fluid_dice is not None:
        print(f"Fluid, pooled Dice: {scores.fluid_dice:.3f}.")
    for table in scores.tables():
        print_table(table)

"""`octdr train-panels`"""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from octdr.cli import datasets


def train_panels(
    manifest: Annotated[Path, Argument(help="Plain B-scans, as image files. Labels are ignored.")],
    out: Annotated[Path, Option(metavar="FILE", help="The ONNX file to write.")],
    effort: Annotated[float, Option(min=0, help="Scales the number of steps.")] = 1,
) -> None:
    """Train the reader's network that finds B-scans in screenshots.

    Needs the segmenter extra, and about 20 minutes of one core.
    """
    datasets.require_torch()
    from octdr.training import panels

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    learned, held_out = panels.split_scans(manifest)
    panels.train_panels(learned, out, effort)
    print(f"Wrote {out}.")
    if held_out:
        print("On the scans of held-out patients, and on screenshots drawn from them:")
        for check, passed in sorted(panels.score_panels(out.read_bytes(), held_out).items()):
            print(f"  {check}: {sum(passed)} of {len(passed)}")

"""Times each feature through each interface, and prints Markdown tables. Needs Linux."""

import argparse
import random
import tempfile
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from benchmarks import features, request
from benchmarks.inputs import SIZES, Inputs
from benchmarks.timing import print_targets

PARTS = {
    "request": request.against_resnet,
    "encodings": features.encodings,
    "outputs": features.outputs,
    "volumes": features.volumes,
    "start": features.start,
    "folders": features.folders,
    "training": features.training,
}
"""Each takes the inputs, prints a table, and returns the targets that it measured, if any."""


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("manifest", type=Path, nargs="?", help="real scans for the request part")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: new")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    parser.add_argument(
        "--against",
        type=lambda checkout: Path(checkout, ".venv/bin/octdr").absolute(),
        metavar="CHECKOUT",
        help="another checkout, after make install, whose service gets the same requests",
    )
    arguments, targets = parser.parse_args(), []
    if arguments.against and not arguments.against.is_file():
        parser.error(f"there is no {arguments.against}. Run make install in that checkout.")
    print(f"Seed {arguments.seed}. Times are medians.")
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        sizes = SIZES[:1] if arguments.small else SIZES
        inputs = Inputs(Path(folder), arguments.seed, sizes, arguments.manifest, arguments.against)
        for name in arguments.parts:
            targets += PARTS[name](inputs) or []
    if targets:
        print_targets(targets)


if __name__ == "__main__":
    main()

"""Times each feature through each interface, and prints Markdown tables. Needs Linux."""

import argparse
import random
import tempfile
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from benchmarks import commands, features, request
from benchmarks.inputs import SIZES, Inputs
from benchmarks.tables import print_targets

PARTS = {
    "request": request.against_resnet,
    "encodings": features.encodings,
    "outputs": features.outputs,
    "volumes": features.volumes,
    "start": commands.start,
    "folders": commands.folders,
    "training": commands.training,
}
"""Each takes the inputs, prints a table, and returns the targets that it measured, if any."""


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("manifest", type=Path, nargs="?", help="real scans for the request part")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: new")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    arguments, targets = parser.parse_args(), []
    print(f"Seed {arguments.seed}. Times are medians.")
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        sizes = SIZES[:1] if arguments.small else SIZES
        inputs = Inputs(Path(folder), arguments.seed, sizes, arguments.manifest)
        for name in arguments.parts:
            targets += PARTS[name](inputs) or []
    if targets:
        print_targets(targets)


if __name__ == "__main__":
    main()

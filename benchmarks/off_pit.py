"""What scans get as they pass further from the pit: python -m benchmarks.off_pit [LAYERS]

Healthy eyes are simulated. Disease is not, since the simulator draws it on the scan line wherever
that lies: with the public `layers` folder, its Duke stacks of oedema are used.
"""

import argparse
from pathlib import Path

import numpy as np

from octdr.bundle import Bundle
from octdr.pipeline import Pipeline
from octdr.simulation import Scanner, random_eye, scan_eye
from tests.scans import encode

EYES = 60
OFFSETS_UM = (0, 200, 400, 600, 900, 1200, 1600, 2200)


def scan(seed, offset_um):
    rng = np.random.default_rng(seed)
    return encode(scan_eye(random_eye(rng), Scanner(), rng, aim_um=(0, offset_um)).pixels)


def show(name, pipeline, files):
    results = [pipeline.diagnose(data) for data in files]
    refers = [result.refer for result in results]
    missed = sum(result.scan.through_fovea is False for result in results)
    print(
        f"{name}: {refers.count(False)} no_dr, {refers.count(True)} referred, "
        f"{refers.count(None)} ungradable; {missed} said to miss the pit"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layers", type=Path, nargs="?")
    layers, pipeline = parser.parse_args().layers, Pipeline(Bundle.load())
    for offset in OFFSETS_UM:
        show(f"healthy, {offset} µm", pipeline, [scan(seed, offset) for seed in range(EYES)])
    stacks = sorted(layers.glob("duke_*.png")) if layers else []
    for away in range(6 if stacks else 0):
        files = [path.read_bytes() for path in stacks if abs(int(path.stem[-2:]) - 5) == away]
        show(f"oedema, {away} scans from the foveal one", pipeline, files)


if __name__ == "__main__":
    main()

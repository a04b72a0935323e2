"""What simulated scans get as they pass further from the pit: python -m benchmarks.off_pit

Healthy eyes only: the simulator draws a disease on the scan line wherever that lies, so it
cannot show what a scan beside the pit would miss.
"""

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


def main():
    pipeline = Pipeline(Bundle.load())
    print(f"Of {EYES} healthy eyes:\noffset, µm  no_dr  referred  ungradable  said to miss the pit")
    for offset in OFFSETS_UM:
        results = [pipeline.diagnose(scan(seed, offset)) for seed in range(EYES)]
        refers = [result.refer for result in results]
        missed = sum(result.scan.through_fovea is False for result in results)
        print(
            f"{offset:10}{refers.count(False):7}{refers.count(True):10}{refers.count(None):12}{missed:22}"
        )


if __name__ == "__main__":
    main()

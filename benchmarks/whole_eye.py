"""How whole volumes are judged: python -m benchmarks.whole_eye [DATA] [--seed N] [--cubes N]

Cubes are simulated. With the folder of public data, its two real volumes are used as well, alone
and with Duke's frames of oedema spliced in.
"""

import argparse
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from joblib import Parallel, delayed

from octdr import diagnose
from octdr.anatomy import CENTRE_RADIUS_UM
from octdr.findings import FLUID
from octdr.simulation.volume import Oedema, Volume
from tests.dicoms import to_bytes
from tests.scans import encode
from tests.volumes import frames_of, real_dataset, real_forms, volume_dataset

FRAME_COUNTS = (25, 25, 25, 31, 31, 49, 49, 61, 97, 128)
SCANNER_ZONES = {
    "C0": "centre",
    **{
        f"{side[0].upper()}{number}": f"{ring}_{side}"
        for number, ring in ((1, "inner"), (2, "outer"))
        for side in ("superior", "nasal", "inferior", "temporal")
    },
}


def judge_cube(seed, swollen):
    """Whether it was referred, and whether `centre_involving` was right."""
    rng, oedema = np.random.default_rng(seed), None
    if swollen:
        distance, angle = rng.uniform(0, 3000), rng.uniform(0, 2 * np.pi)
        centre = distance * np.cos(angle), distance * np.sin(angle)
        oedema = Oedema(centre, rng.uniform(500, 1200), rng.uniform(100, 300))
    frames = int(rng.choice(FRAME_COUNTS[:7] if swollen else FRAME_COUNTS))
    fovea_um = tuple(rng.normal(0, 150, 2))
    volume = Volume(seed, frames, rng.choice(["R", "L"]).item(), fovea_um, oedema=oedema)
    result = diagnose(to_bytes(volume_dataset(volume, frames_of.__wrapped__(volume))))
    central = [finding.centre_involving for finding in result.findings if finding.code in FLUID]
    right = bool(oedema and central) and any(central) == (
        oedema.fluid_distance_um <= CENTRE_RADIUS_UM
    )
    return result.outcome.value, right, result.reasons[:1]


def simulated(seed, count):
    for name, swollen, cubes in (("with oedema", True, count), ("healthy", False, 2 * count)):
        seeds = range(seed + count * (not swollen), seed + count * (not swollen) + cubes)
        judged = Parallel(-1)(delayed(judge_cube)(each, swollen) for each in seeds)
        outcomes, right, reasons = zip(*judged, strict=True)
        centre = f"; centre_involving right in {sum(right)}" if swollen else ""
        first = Counter(str(reason) for each in reasons for reason in each)
        print(f"{cubes} cubes, {name}: {dict(Counter(outcomes))}, for {dict(first)}{centre}")


def scanner_grid(folder):
    zones = ElementTree.parse(next(folder.glob("*.xml"))).findall(".//ThicknessGrid/Zone")
    return {
        SCANNER_ZONES[z.findtext("Name")]: 1000 * float(z.findtext("AvgThickness")) for z in zones
    }


def real(data):
    for folder in sorted((data / "volumes").iterdir()):
        results = [
            diagnose(form, include=["thickness_map"]) for form in real_forms(folder).values()
        ]
        grids = [result.thickness_map.etdrs["retina"] for result in results]
        gaps = [um - scanner_grid(folder)[name] for name, um in grids[0] if um]
        print(
            f"{folder.name}: {[result.outcome.value for result in results]}; equal grids: "
            f"{grids[1:] == grids[:-1]}; against the scanner's {len(gaps)} subfields, "
            f"{np.abs(gaps).mean():.1f} µm off and {np.mean(gaps):+.1f} on average"
        )
    dataset = real_dataset(data / "volumes" / "healthy_1")
    healthy, refers = dataset.pixel_array.copy(), []
    alone = Counter(diagnose(encode(frame)).outcome.value for frame in healthy)
    print(f"healthy_1's frames, each alone: {dict(alone)}")
    for patient, place in enumerate(np.linspace(0, len(healthy) - 3, 8).astype(int), 1):
        frames = healthy.copy()
        for offset in range(3):
            duke = cv2.imread(str(data / f"layers/duke_{patient:02}_{4 + offset:02}.png"), 0)
            frames[place + offset] = cv2.resize(duke, frames.shape[:0:-1])
        dataset.PixelData = frames.tobytes()
        refers.append(diagnose(to_bytes(dataset)).refer)
    print(f"healthy_1 with three of a Duke patient's frames: {sum(refers)} of 8 referred")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--seed", type=int, default=5000)
    parser.add_argument("--cubes", type=int, default=100, help="with oedema; twice as many healthy")
    arguments = parser.parse_args()
    if arguments.data:
        real(arguments.data)
    if arguments.cubes:
        simulated(arguments.seed, arguments.cubes)


if __name__ == "__main__":
    main()

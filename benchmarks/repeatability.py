"""How far an unchanged eye's thickness moves: python -m benchmarks.repeatability [DATA]

Each scan is compared with copies of itself that are shifted, tilted and given new noise. Simulated
eyes are scanned anew, aimed differently. With the public data's folder, real scans are used too.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from octdr.bundle import Bundle
from octdr.pipeline import Pipeline
from octdr.pipeline.change import compare
from octdr.simulation import Condition, simulate
from octdr.simulation.volume import Oedema, Volume
from tests.dicoms import opt_dicom, to_bytes
from tests.volumes import real_dataset, volume_dataset

LINES, CUBES, COPIES = 12, 8, 4
AIM_UM = 100
"""The standard deviation of where the patient looks."""


def disturbed(frames, rng):
    """One shift, tilt and gain for all the frames, and new noise in each."""
    height, width = frames[0].shape
    tilt, gain = rng.normal(0, 0.02), rng.uniform(0.85, 1.1)
    move = np.array([[1, 0, rng.normal(0, 9)], [tilt, 1, rng.normal(0, 12) - tilt * width / 2]])
    moved = [
        cv2.warpAffine(f, move, (width, height), borderMode=cv2.BORDER_REFLECT) for f in frames
    ]
    noisy = gain * np.array(moved) + rng.normal(0, 8, (len(frames), height, width))
    return noisy.clip(0, 255).astype(np.uint8)


def copies_of_line(pixels, rng, *sizes_um):
    scans = [pixels, *(disturbed([pixels], rng) for _ in range(COPIES))]
    return [opt_dicom(scan, "R", *sizes_um) for scan in scans]


def copies_of_cube(dataset, rng):
    shape = (-1, dataset.Rows, dataset.Columns)
    frames, files = np.frombuffer(dataset.PixelData, np.uint8).reshape(shape), [to_bytes(dataset)]
    for _ in range(COPIES):
        dataset.PixelData = disturbed(frames, rng).tobytes()
        files.append(to_bytes(dataset))
    return files


def eyes(data, rng):
    """Each is a group's name, and files of one unchanged eye."""
    for seed in range(LINES):
        for condition in Condition.HEALTHY, Condition.OEDEMA:
            scan = simulate(seed, condition)
            sizes = scan.axial_um, scan.lateral_um
            yield f"simulated lines, {condition}", copies_of_line(scan.pixels, rng, *sizes)
    for seed in range(CUBES):
        eye = Volume(seed, oedema=Oedema(tuple(rng.normal(0, 500, 2))) if seed % 2 else None)
        aims = [replace(eye, fovea_um=tuple(rng.normal(0, AIM_UM, 2))) for _ in range(3)]
        frames = [disturbed([aim.scan(i).pixels for i in range(aim.frames)], rng) for aim in aims]
        files = [to_bytes(volume_dataset(*pair)) for pair in zip(aims, frames, strict=True)]
        yield f"simulated cubes, {'oedema' if eye.oedema else 'healthy'}", files
    for path in sorted(data.glob("layers/duke_*_05.png")) if data else []:
        pixels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        yield "real lines, oedema", copies_of_line(pixels, rng, 3.87, 11.4)
    for folder in sorted(data.glob("volumes/*/")) if data else []:
        yield "real cubes", copies_of_cube(real_dataset(folder), rng)


def changes(group, today, earlier):
    """Each is a name, a change in µm, and whether it was called within repeatability."""
    change = compare([today], [earlier])
    yield f"{group}: centre", change.central_thickness_um, change.within_repeatability
    for subfield, um in list(change.etdrs or ())[1:]:
        yield f"{group}: other subfields", um, change.etdrs_within_repeatability[subfield]
    if today.maps:
        yield from changes(f"{group}, foveal line alone", replace(today, maps=None), earlier)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    pipeline, rows = Pipeline(Bundle.load()), defaultdict(list)
    for group, files in eyes(parser.parse_args().data, np.random.default_rng(0)):
        first, *others = map(pipeline.examine, files)
        for other in others:
            for name, *row in changes(group, other, first):
                rows[name].append(row)
    for name, pairs in rows.items():
        um, within = np.array([pair for pair in pairs if pair[0] is not None], float).T
        print(
            f"{name}: {len(um)} of {len(pairs)} compared, 95% under "
            f"{np.percentile(np.abs(um), 95):.1f} µm, largest {np.abs(um).max():.1f} µm; "
            f"{within.sum():.0f} called within repeatability"
        )


if __name__ == "__main__":
    main()

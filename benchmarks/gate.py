"""Counts the verdicts given to images that must get none.

    python -m benchmarks.gate MANIFEST [--seed N]

Unusable images are made from the manifest's scans, from the simulator and from the photographs
that scikit-image ships. The gate's limits were set on seeds 0 and 1, so measure on another.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
import skimage.data

from octdr.bundle import Bundle
from octdr.pipeline import Pipeline
from octdr.reading import open_recording
from octdr.simulation import random_eye, scan_eye
from octdr.simulation.scanner import random_scanner
from octdr.training.manifest import read_manifest
from octdr.training.views import resized

EACH = 20


def upside_down(pixels, traced, rng):
    return pixels[::-1]


def on_its_side(pixels, traced, rng):
    return np.rot90(pixels, rng.choice([1, 3]))


def top_cut_off(pixels, traced, rng):
    return pixels[int(np.nanmedian(traced.boundaries.rows[rng.integers(3, 7)])) :]


def bottom_cut_off(pixels, traced, rng):
    return pixels[: int(np.nanmedian(traced.boundaries.rows[rng.integers(4, 9)]))]


def choroid_alone(pixels, traced, rng):
    return pixels[min(int(np.nanmax(traced.boundaries.rows)), len(pixels) - 40) :]


def narrow(pixels, traced, rng):
    half = rng.uniform(250, 600) / traced.overview.estimated_lateral_um
    return pixels[:, max(int(traced.fovea_column - half), 0) : int(traced.fovea_column + half)]


def one_side(pixels, traced, rng):
    gap = rng.uniform(200, 800) / traced.overview.estimated_lateral_um
    if traced.fovea_column < pixels.shape[1] / 2:
        return pixels[:, int(traced.fovea_column + gap) :]
    return pixels[:, : int(traced.fovea_column - gap)]


def blink(pixels, traced, rng):
    distance = np.abs(np.arange(pixels.shape[1]) - traced.fovea_column)
    lost = distance * traced.overview.estimated_lateral_um < rng.uniform(600, 1500)
    return np.where(lost, rng.normal(np.percentile(pixels, 25), 6, pixels.shape), pixels)


def drowned(pixels, traced, rng):
    small = resized(pixels, 512 / pixels.shape[1], 1)
    return 30 + small * rng.uniform(0.04, 0.1) + rng.normal(0, 14, small.shape)


def smeared(pixels, traced, rng):
    sigma = rng.uniform(25, 45) / traced.overview.estimated_axial_um
    return cv2.GaussianBlur(pixels, (0, 0), sigma) + rng.normal(0, 5, pixels.shape)


def thumbnail(pixels, traced, rng):
    return cv2.resize(pixels, (int(rng.integers(48, 100)),) * 2, interpolation=cv2.INTER_AREA)


SPOILERS = [
    upside_down,
    on_its_side,
    top_cut_off,
    bottom_cut_off,
    choroid_alone,
    narrow,
    one_side,
    blink,
    drowned,
    smeared,
    thumbnail,
]


def unusable_images(manifest, segmenter, seed):
    half, rng = seed % 2, np.random.default_rng(seed)
    entries = read_manifest(manifest)[half::2]
    for spoil in SPOILERS:
        for entry in rng.choice(entries, EACH, replace=False):
            pixels = open_recording(entry.path.read_bytes()).scan(0).pixels
            traced = segmenter.segment(pixels)
            if traced.boundaries.present.any():
                diseased = ", diseased" if entry.diagnosis in ("dr", "other") else ""
                yield spoil.__name__ + diseased, spoil(pixels, traced, rng)
    for path in sorted(Path(skimage.data.data_dir).glob("*.[pj][np]g"))[half::2]:
        photo = cv2.imread(str(path))
        for image in (photo, np.rot90(photo), photo[: len(photo) // 2, :, 1]):
            yield "photograph", image
    for _ in range(EACH):
        shape = rng.integers(200, 900, 2)
        yield "noise or blank", rng.normal(rng.uniform(0, 255), rng.choice([0, 5, 60]), shape)
        eye = random_eye(rng, nasal_angle=0)
        yield (
            "disc",
            scan_eye(eye, random_scanner(rng), rng, aim_um=(rng.normal(4900, 200), 0)).pixels,
        )
        aim = (0, rng.uniform(2500, 4000))
        yield "periphery", scan_eye(eye, random_scanner(rng), rng, aim_um=aim).pixels


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--seed", type=int, default=2)
    arguments, bundle = parser.parse_args(), Bundle.load()
    pipeline, answers = Pipeline(bundle), defaultdict(Counter)
    for kind, image in unusable_images(
        arguments.manifest, bundle.network_segmenter, arguments.seed
    ):
        _, png = cv2.imencode(".png", np.clip(image, 0, 255).astype(np.uint8))
        result = pipeline.diagnose(png.tobytes())
        if result.findings and kind.endswith(
            "diseased"
        ):  # Plain disease is referred, as it must be.
            answers[kind]["referred for a finding"] += 1
        else:
            answers[kind][next((p.code for p in result.quality.problems), "VERDICT")] += 1
    for kind, counts in answers.items():
        print(f"{kind:26}{dict(counts)}")
    total = sum(answers.values(), Counter())
    print(f"{total['VERDICT']} verdicts on {total.total()} unusable images")
    print(
        f"{total['referred for a finding']} more were of diseased eyes, and referred for a finding"
    )


if __name__ == "__main__":
    main()

"""Endless streams of training batches, mixed from simulated and real scans."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from octdr.anatomy import Boundary
from octdr.labelled import LabelledScan
from octdr.simulation import random_scan
from octdr.training.segmenter import augment, examples
from octdr.training.segmenter.examples import Example
from octdr.training.segmenter.scans import RealScans

TRACER_BATCH = 8
LOCATOR_BATCH = 16
BLANKS_IN_BATCH = 2
REUSE = 12
"""Simulating a scan costs more than learning from it, so each gives this many examples."""
TRACER_MIX = (0.34, 0.27, 0.13, 0.26)
LOCATOR_MIX = (0.46, 0.08, 0.08, 0.38)
"""Shares of simulated, drawn, healthy and other scans; a missing kind's share is spread."""
TURNED_SHARE = 0.12


def tracer_batches(real: RealScans, rng: Generator) -> Iterator[list[Example]]:
    """A batch has one height, so crops are sorted first to spend little on empty rows."""
    scans = _scan_stream(real, TRACER_MIX, rng)
    while True:
        crops = [examples.random_crop(next(scans), rng) for _ in range(4 * TRACER_BATCH)]
        crops.sort(key=lambda crop: crop.window.height)
        for start in rng.permutation(range(0, len(crops), TRACER_BATCH)):
            group = crops[start : start + TRACER_BATCH]
            height = group[-1].window.height
            yield [examples.tracer_example(crop.heightened(height, rng), rng) for crop in group]


def locator_batches(real: RealScans, rng: Generator) -> Iterator[list[Example]]:
    scans = _scan_stream(real, LOCATOR_MIX, rng)
    while True:
        pictures = [examples.other_picture(rng) for _ in range(BLANKS_IN_BATCH)]
        yield [examples.blank_example(picture) for picture in pictures] + [
            examples.locator_example(next(scans), rng) for _ in range(LOCATOR_BATCH - len(pictures))
        ]


def _scan_stream(real: RealScans, mix: Sequence[float], rng: Generator) -> Iterator[LabelledScan]:
    simulated = deque([_simulate(rng)], maxlen=400)
    sources = (simulated, real.drawn, real.healthy, real.others)
    shares = np.array(mix) * [bool(source) for source in sources]
    while True:
        source = sources[rng.choice(len(sources), p=shares / shares.sum())]
        if source is simulated and rng.random() < max(1 / REUSE, 1 - len(simulated) / 100):
            simulated.append(_simulate(rng))
        scan = source[int(rng.integers(len(source)))]
        if _is_outlined(scan) and rng.random() < TURNED_SHARE:
            scan = augment.turned(scan, rng)
        if _is_outlined(scan):
            yield scan


def _simulate(rng: Generator) -> LabelledScan:
    while np.isnan((scan := random_scan(rng)).boundaries).mean() > 0.8:
        pass
    return scan


def _is_outlined(scan: LabelledScan) -> bool:
    return not np.isnan(scan.boundaries[[Boundary.ILM, Boundary.BM]]).all(axis=1).any()

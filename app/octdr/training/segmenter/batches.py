"""Endless streams of training batches, mixed from simulated and real scans."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from octdr.anatomy import Boundary
from octdr.labelled import LabelledScan
from octdr.simulation import random_scan
from octdr.simulation.disease import DISEASES, Condition, small_cysts, small_drusen
from octdr.simulation.graft import can_graft, graft
from octdr.training.segmenter import augment, examples
from octdr.training.segmenter.examples import Example
from octdr.training.segmenter.scans import RealScans

TRACER_BATCH = 8
LOCATOR_BATCH = 16
BLANKS_IN_BATCH = 2
REUSE = 12
"""Simulating a scan costs more than learning from it, so each gives this many examples."""
TRACER_MIX = (0.26, 0.17, 0.27, 0.12, 0.18)
LOCATOR_MIX = (0.48, 0.02, 0.08, 0.08, 0.34)
"""Shares of simulated, grafted, drawn, healthy and other scans."""
GRAFTS = [small_drusen, small_drusen, small_cysts, small_cysts, DISEASES[Condition.EARLY_DR]]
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
    hosts = [scan for scan in real.healthy if can_graft(scan)]
    makers = [
        lambda: _simulate(rng),
        lambda: graft(hosts[rng.integers(len(hosts))], GRAFTS[rng.integers(len(GRAFTS))], rng),
    ]
    made = [deque[LabelledScan](maxlen=400) for _ in makers]
    sources = (*made, real.drawn, real.healthy, real.others)
    shares = np.array(mix) * [True, bool(hosts), *map(bool, sources[len(made) :])]
    while True:
        kind = rng.choice(len(sources), p=shares / shares.sum())
        if kind < len(made) and rng.random() < max(1 / REUSE, 1 - len(made[kind]) / 100):
            made[kind].append(makers[kind]())
        scan = sources[kind][rng.integers(len(sources[kind]))]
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

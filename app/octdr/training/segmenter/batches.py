"""Endless streams of training batches, mixed from simulated and real scans."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from octdr.labelled import LabelledScan
from octdr.segmentation.views import OVERVIEW_SHAPE
from octdr.simulation import random_scan
from octdr.simulation.clutter import random_picture
from octdr.training.segmenter import examples
from octdr.training.segmenter.examples import Example

TRACER_BATCH = 8
LOCATOR_BATCH = 20
BLANKS_IN_BATCH = 2
REUSE = 12
"""Simulating a scan costs more than learning from it, so each gives this many examples."""
MIX = (0.5, 0.18, 0.32)
"""Shares of simulated, drawn and model-labelled scans; a missing kind's share is spread."""


def scan_stream(
    drawn: Sequence[LabelledScan], model_labelled: Sequence[LabelledScan], rng: Generator
) -> Iterator[LabelledScan]:
    simulated: deque[LabelledScan] = deque(maxlen=400)
    simulated.append(_simulate(rng))
    sources = (simulated, drawn, model_labelled)
    shares = np.array(MIX) * [bool(source) for source in sources]
    while True:
        source = sources[rng.choice(len(sources), p=shares / shares.sum())]
        if source is simulated and rng.random() < max(1 / REUSE, 1 - len(simulated) / 100):
            simulated.append(_simulate(rng))
        yield source[int(rng.integers(len(source)))]


def tracer_batches(scans: Iterator[LabelledScan], rng: Generator) -> Iterator[list[Example]]:
    """A batch has one height, so crops are sorted first to spend little on empty rows."""
    while True:
        crops = [examples.random_crop(next(scans), rng) for _ in range(4 * TRACER_BATCH)]
        crops.sort(key=lambda crop: crop.window.height)
        for start in rng.permutation(range(0, len(crops), TRACER_BATCH)):
            group = crops[start : start + TRACER_BATCH]
            height = group[-1].window.height
            yield [examples.tracer_example(crop.heightened(height, rng), rng) for crop in group]


def locator_batches(scans: Iterator[LabelledScan], rng: Generator) -> Iterator[list[Example]]:
    while True:
        pictures = [random_picture(rng, OVERVIEW_SHAPE) for _ in range(BLANKS_IN_BATCH)]
        yield [examples.blank_example(picture) for picture in pictures] + [
            examples.locator_example(next(scans), rng) for _ in range(LOCATOR_BATCH - len(pictures))
        ]


def _simulate(rng: Generator) -> LabelledScan:
    while np.isnan((scan := random_scan(rng)).boundaries).mean() > 0.8:
        pass
    return scan

"""Trains the network that finds B-scans in screenshots."""

import itertools
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from zlib import crc32

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from octdr.arrays import Floats, Pixels
from octdr.inference import open_session
from octdr.reading.pictures.cropping import (
    CORE_SHARE,
    MAP_SHAPE,
    MIN_SIZE,
    Box,
    find_b_scans,
    overview,
)
from octdr.simulation import random_scan
from octdr.training.manifest import read_manifest
from octdr.training.networks import Schedule, as_batch, conv_block, export, fit
from octdr.training.screenshots import Viewer

WIDTHS = (16, 24, 32, 48)
SCHEDULE = Schedule(steps=11_000, peak_rate=6e-3, weight_decay=0.02)
SETTLED_SHARE = 0.85
"""From here on, batch statistics are frozen."""
BATCH, FRESH_IN_BATCH, REMEMBERED = 24, 6, 4000
"""Drawing a screenshot costs more than learning from it, so each is used about four times."""
SIMULATED_SCANS = 400
TEST_SCREENSHOTS = 600
TOLERANCE_PX = 3


class PanelNet(nn.Module):
    """A U-Net from `overview` to the logits of two maps: the panels, and their cores."""

    def __init__(self) -> None:
        super().__init__()
        pairs = list(itertools.pairwise(WIDTHS))
        self.stem = conv_block(2, WIDTHS[0], kernel=6, stride=4)
        self.down = nn.ModuleList(
            nn.Sequential(conv_block(fine, coarse, stride=2), conv_block(coarse, coarse))
            for fine, coarse in pairs
        )
        # A panel's sides run on through black, where only distant parts of them show.
        self.across = nn.ModuleList(nn.Conv2d(coarse, coarse, 1) for _, coarse in pairs)
        self.along = nn.ModuleList(nn.Conv2d(coarse, coarse, 1) for _, coarse in pairs)
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs)
        self.up = nn.ModuleList(conv_block(fine, fine) for fine, _ in pairs)
        self.head = nn.Sequential(nn.Conv2d(WIDTHS[0], 2 * 4, 1), nn.PixelShuffle(2))

    def forward(self, image: Tensor) -> Tensor:
        levels = [self.stem(image)]
        for down, across, along in zip(self.down, self.across, self.along, strict=True):
            level = down(levels[-1])
            levels.append(level + across(level.mean(3, True)) + along(level.mean(2, True)))
        level = levels.pop()
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            level = up(levels.pop() + functional.interpolate(narrow(level), scale_factor=2))
        logits: Tensor = self.head(level)
        return logits


def train_panels(real: Sequence[Pixels], out: Path, effort: float = 1) -> None:
    """Writes the network to `out`, as ONNX."""
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    count = max(round(SIMULATED_SCANS * min(effort, 1)), 1)
    viewer = Viewer([*real, *(random_scan(rng).pixels for _ in range(count))], rng, 2 * count)
    network, settled = PanelNet(), SETTLED_SHARE * SCHEDULE.steps_at(effort)
    fit("Panels", network, lambda _: _losses(network, viewer, rng, settled), SCHEDULE, effort)
    shape = 1, *overview(np.zeros((1, 1), np.uint8)).shape
    out.write_bytes(export(nn.Sequential(network, nn.Sigmoid()), "overview", shape))


def _losses(network: PanelNet, viewer: Viewer, rng: Generator, settled: float) -> Iterator[Tensor]:
    recent: deque[tuple[Floats, ...]] = deque(maxlen=REMEMBERED)
    for step in itertools.count(1):
        for _ in range(FRESH_IN_BATCH):
            image, boxes = viewer.screenshot()
            recent.append((overview(image), *_targets(boxes, image.shape)))
        chosen, mirrors = rng.integers(len(recent), size=BATCH), rng.choice([1, -1], BATCH)
        views, maps, weights = (
            [recent[index][part][..., ::way] for index, way in zip(chosen, mirrors, strict=True)]
            for part in range(3)
        )
        logits = network.train(step < settled)(as_batch(views))
        yield functional.binary_cross_entropy_with_logits(logits, as_batch(maps), as_batch(weights))


def _targets(boxes: list[Box], shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The share of each cell that panels cover, and that their cores do; then its weight.

    A small panel counts for more than its area, since missing it drops a B-scan.
    """

    def cover(start: int, stop: int, axis: int, share: float) -> Floats:
        cut = (1 - share) / 2 * (stop - start)
        ends = np.array([[start + cut], [stop - cut]]) * MAP_SHAPE[axis] / shape[axis]
        return np.asarray(np.diff((ends - np.arange(MAP_SHAPE[axis])).clip(0, 1), axis=0))

    maps, weights = np.zeros((2, *MAP_SHAPE), np.float32), np.ones((1, *MAP_SHAPE), np.float32)
    for box in boxes:
        panel, core = (
            cover(box.top, box.bottom, 0, down).T * cover(box.left, box.right, 1, across)
            for across, down in ((1, 1), CORE_SHARE)
        )
        maps += panel, core
        weights += panel * min(0.2 / panel.mean(), 6)
    return maps.clip(0, 1), weights


def split_scans(manifest: Path) -> tuple[list[Pixels], list[Pixels]]:
    """The scans to learn from, and those of a fifth of the patients, to measure on.

    They are not opened by the reader, which would crop them with the network being replaced.
    """
    learned: list[Pixels] = []
    held_out: list[Pixels] = []
    for entry in read_manifest(manifest):
        with Image.open(entry.path) as image:
            pixels = np.asarray(image.convert("L"))
        (learned if crc32(entry.patient.encode()) % 5 else held_out).append(pixels)
    return learned, held_out


def score_panels(
    onnx: bytes, scans: Sequence[Pixels], screenshots: int = TEST_SCREENSHOTS
) -> dict[str, list[bool]]:
    """For each check, whether each image passed it."""
    network, passed = open_session(onnx), defaultdict(list)
    for scan in scans:
        found = find_b_scans(scan, network)
        passed["Plain scans left whole"].append(found in ([], [(0, 0, *scan.shape[::-1])]))
    viewer = Viewer(scans, np.random.default_rng(1), screenshots // 4 + 1)
    for index in range(screenshots):
        image, boxes = viewer.strip() if index % 2 else viewer.window()
        large = [box for box in boxes if box.width >= MIN_SIZE[0] and box.height >= MIN_SIZE[1]]
        found = find_b_scans(image, network)
        if not boxes:
            passed["No B-scan: none found"].append(not found)
        elif len(large) > 1:
            passed["Several B-scans: several found"].append(len(found) > 1)
        elif large:
            errors = np.abs(np.subtract(found[0], large[0])) if found else np.full(4, np.inf)
            passed["One B-scan: one found"].append(len(found) == 1)
            passed["One B-scan: left and right placed"].append(errors[::2].max() <= TOLERANCE_PX)
            passed["One B-scan: all sides placed"].append(errors.max() <= TOLERANCE_PX)
    return passed

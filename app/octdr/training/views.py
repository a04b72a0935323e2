"""Altered copies of a scan: to train on, and to test that an outcome survives them."""

from collections.abc import Callable

import cv2
import numpy as np

from octdr.arrays import Pixels
from octdr.simulation.randomness import log_uniform
from octdr.simulation.scanner import speckle

View = Callable[[Pixels], Pixels]


def original(pixels: Pixels) -> Pixels:
    return pixels


def mirrored(pixels: Pixels) -> Pixels:
    return np.ascontiguousarray(pixels[:, ::-1])


def resized(pixels: Pixels, across: float, down: float) -> Pixels:
    method = cv2.INTER_AREA if across * down < 1 else cv2.INTER_CUBIC
    size = (max(round(pixels.shape[1] * across), 1), max(round(len(pixels) * down), 1))
    return np.asarray(cv2.resize(pixels, size, interpolation=method))


def with_gamma(pixels: Pixels, gamma: float) -> Pixels:
    tones = np.rint(255 * (np.arange(256) / 255) ** gamma).astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, tones))


def as_jpeg(pixels: Pixels, quality: int) -> Pixels:
    _, encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))


def grainier(pixels: Pixels) -> Pixels:
    """As from a scanner that averages fewer frames, mirrored."""
    rng = _seeded_by(pixels)
    small = resized(mirrored(pixels), min(rng.uniform(500, 800) / pixels.shape[1], 1), 1)
    noise = speckle(rng, small.shape, (rng.uniform(1, 1.6), rng.uniform(1, 1.4)))
    bright = float(np.percentile(small[small < 250], 99)) if small.min() < 250 else 0
    noisy = small + rng.uniform(0.05, 0.14) * bright * noise
    return with_gamma(np.clip(noisy, 0, 255).astype(np.uint8), log_uniform(rng, 0.7, 1.4))


def softer(pixels: Pixels) -> Pixels:
    """As from a coarser scanner, or a smaller export."""
    rng = _seeded_by(pixels[::-1])
    small = resized(pixels, rng.uniform(0.5, 0.9), rng.uniform(0.65, 1))
    return as_jpeg(with_gamma(small, log_uniform(rng, 0.65, 1.5)), int(rng.integers(65, 96)))


def _seeded_by(pixels: Pixels) -> np.random.Generator:
    return np.random.default_rng(pixels.sum(axis=1))


TRAINING_VIEWS: dict[str, View] = {"original": original, "grainier": grainier, "softer": softer}
STRESS_VIEWS: dict[str, View] = {
    "mirrored": mirrored,
    "resized to 75%": lambda pixels: resized(pixels, 0.75, 0.75),
    "resized to 130% by 150%": lambda pixels: resized(pixels, 1.3, 1.5),
    "gamma 0.8": lambda pixels: with_gamma(pixels, 0.8),
    "gamma 1.25": lambda pixels: with_gamma(pixels, 1.25),
    "JPEG quality 70": lambda pixels: as_jpeg(pixels, 70),
}
VIEWS = TRAINING_VIEWS | STRESS_VIEWS
